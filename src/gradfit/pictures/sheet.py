"""The options that every still picture takes: its file, size, resolution and words."""

import math
import re
from collections.abc import Iterable
from contextlib import AbstractContextManager
from numbers import Real
from typing import Any, NamedTuple

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpec

from gradfit.errors import InputError
from gradfit.files import PathLike
from gradfit.pictures import style
from gradfit.pictures.figures import format_of, off_screen, on_screen, write
from gradfit.text import listing

_PER_INCH = {"mm": 25.4, "cm": 2.54, "in": 1.0, "pt": 72.0}
_LENGTH = r"(\d+\.?\d*|\.\d+)\s*(mm|cm|in|pt)?"
_SIZE = re.compile(rf"{_LENGTH}(?:\s*[x×,]\s*{_LENGTH})?")
_SHORTEST, _LONGEST = 1.0, 50.0  # inches
_PAGE = 8.0  # inches: a figure up to this width is taken to be printed at its size
_SQUEEZE = 0.7  # of a panel's least size, down to which a size that was asked for is still drawn
_MOST_SETTLED = 30  # axes
_DPI = 30, 2400
_EXAMPLES = "'85mm', '8.5x6cm' or (3.5, 2.5), which is in inches"


class Cell(NamedTuple):
    """The inches that one panel of a grid gets where there is room, and the least that keep it legible."""

    width: float
    height: float
    least_width: float
    least_height: float


class Sheet:
    """One picture's options, checked once. What is None is left to the picture."""

    def __init__(
        self,
        path: PathLike | None = None,
        *,
        size: Any = None,
        dpi: float | None = None,
        xlabel: str | None = None,
        ylabel: str | None = None,
        title: str | None = None,
        **unknown: Any,
    ) -> None:
        if unknown:
            raise InputError(
                f"This picture takes no {listing(list(unknown))}. Leave that out. "
                "All pictures take xlabel, ylabel, title, size and dpi."
            )
        if path is not None:
            format_of(path)
        if dpi is not None and not (isinstance(dpi, Real) and _DPI[0] <= dpi <= _DPI[1]):
            raise InputError(
                f"dpi must be a number from {_DPI[0]} to {_DPI[1]}, not {dpi!r}. Print needs 300."
            )
        self.path, self.dpi, self.title = path, dpi, "" if title is None else str(title)
        self.xlabel, self.ylabel = (None if label is None else str(label) for label in (xlabel, ylabel))
        self.width: float | None = None
        self.height: float | None = None
        if size is not None:
            self.width, self.height = inches(size)

    def styled(self) -> AbstractContextManager[None]:
        return style.house(for_print=self.width is not None and self.width <= _PAGE)

    def names(self, x: str, y: str) -> tuple[str, str]:
        """The user's labels, or else these."""
        return x if self.xlabel is None else self.xlabel, y if self.ylabel is None else self.ylabel

    def new_figure(self, width: float, height: float) -> Figure:
        figure = on_screen(width, height, self.dpi) if self.path is None else off_screen(width, height)
        figure.may_grow = self.width is not None and self.height is None
        return figure

    def grid(self, count: int, across: int, cell: Cell, together: int = 1) -> tuple[Figure, GridSpec]:
        """A figure for `count` panels, `across` in a row if they fit. Rows keep `together` panels side by side."""
        across, width, height = self._layout(count, across, cell, together)
        figure = self.new_figure(width, height)
        return figure, figure.add_gridspec(math.ceil(count / across), across)

    def _layout(self, count: int, across: int, cell: Cell, together: int) -> tuple[int, float, float]:
        width, height = self.width, self.height
        if width is None and count == 1 and style.is_users("figure.figsize"):
            width, height = rcParams["figure.figsize"]
        elif width is None:
            width, height = across * cell.width, math.ceil(count / across) * cell.height
        else:
            across = self._across(count, across, cell, together)
        down = math.ceil(count / across)
        if height is None:
            shaped = cell.height * min(width / across / cell.width, 1 if width <= _PAGE else math.inf)
            height = down * max(shaped, 1.3 * cell.least_height)
        return across, width, height

    def _across(self, count: int, wanted: int, cell: Cell, together: int) -> int:
        assert self.width
        width, height = self.width, self.height or _LONGEST

        def room(across: int, needs: tuple[float, float]) -> float:
            return min(width / across / needs[0], height / math.ceil(count / across) / needs[1])

        fitting = [across for across in range(1, count + 1) if room(across, cell[2:]) >= 1]
        tightest = max(range(1, count + 1), key=lambda across: room(across, cell[2:]))
        if room(tightest, cell[2:]) < _SQUEEZE:
            needs = wanted * cell.least_width, math.ceil(count / wanted) * cell.least_height
            enough = "x".join(str(math.ceil(length * _PER_INCH["mm"]) + 1) for length in needs)
            raise InputError(
                f"At that size the picture would not be legible. Give a larger one, such as '{enough}mm', "
                "or only a width."
            )
        fitting = [across for across in fitting if across % together == 0] or fitting or [tightest]
        if self.height:
            return max(fitting, key=lambda across: room(across, cell[:2]))
        return min(fitting, key=lambda across: abs(across - wanted))

    def figure(self, cell: Cell) -> Figure:
        """One that is not a grid."""
        return self.new_figure(*self._layout(1, 1, cell, 1)[1:])

    def axes(self, cell: Cell) -> Axes:
        return style.tidy(self.figure(cell).subplots())

    def entitle(self, figure: Figure) -> None:
        if self.title:
            style.caption(figure.suptitle(self.title))

    def check_own_axes(self) -> None:
        if self.width is not None:
            raise InputError("With ax, the figure is yours and keeps its size. Leave out either size or ax.")

    def deliver(self, figure: Figure, inputs: Iterable[PathLike] = ()) -> Figure:
        # Small axes change their ticks as they are laid out, so the layout that drawing makes needs a head start.
        if self.width and 1 < len(figure.axes) <= _MOST_SETTLED and (layout := figure.get_layout_engine()):
            layout.execute(figure)
        if self.path is not None:
            write(figure, self.path, self.dpi, inputs)
        return figure


def inches(size: Any) -> tuple[float, float | None]:
    """The width, and the height if it is given."""
    lengths = _read(size) if isinstance(size, str) else list(size) if isinstance(size, Iterable) else [size]
    if len(lengths) not in (1, 2) or not all(isinstance(length, Real) for length in lengths):
        raise InputError(
            f"Cannot read the size {size!r}. Give a width, or a width and a height: {_EXAMPLES}."
        )
    if not all(_SHORTEST <= length <= _LONGEST for length in lengths):
        shown = " × ".join(f"{float(length):.3g}" for length in lengths)
        raise InputError(
            f"The size {size!r} is {shown} inches, but a side must have {_SHORTEST:g} to {_LONGEST:g}. "
            f"Check its unit, as in {_EXAMPLES}."
        )
    return float(lengths[0]), float(lengths[1]) if len(lengths) == 2 else None


def _read(text: str) -> list[float]:
    """One unit serves both numbers, and with none they are inches."""
    if not (match := _SIZE.fullmatch(text.strip().lower())):
        return []
    width, width_unit, height, height_unit = match.groups()
    pairs = (width, width_unit or height_unit), (height, height_unit or width_unit)
    return [float(number) / _PER_INCH[unit or "in"] for number, unit in pairs if number]
