"""The panels of a surface on a grid: maps of the data, the model and the residuals."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize

from gradfit.errors import InputError
from gradfit.inference.prediction import curve
from gradfit.pictures import style
from gradfit.pictures.colour_maps import add_bar, draw_map, shape_of
from gradfit.pictures.curve_panel import CurvePanel
from gradfit.pictures.lattice import Lattice
from gradfit.pictures.legends import Keys
from gradfit.pictures.look import Look
from gradfit.pictures.panel import Panel
from gradfit.pictures.pens import Pen
from gradfit.pictures.points import rows_to_draw
from gradfit.pictures.sheet import Cell

_DIVERGING = "RdBu_r"


class MapPanel(Panel):
    """One map, with its colour bar above it. Only the first of a surface's maps names the y axis."""

    has_rows, has_residuals = True, False

    def __init__(
        self,
        plain: CurvePanel,
        lattice: Lattice,
        name: str,
        values: np.ndarray,
        norm: Normalize,
        colours: str | None = None,
        is_first: bool = False,
    ) -> None:
        self.plain, self.solution, self.name, self.is_first = plain, plain.solution, name, is_first
        self.values, self.norm, self.colours = values, norm, colours
        self.x, self.y = lattice.levels
        self.x_name, y_name = (plain.solution.label(plain.solution.columns[k]) for k in lattice.places)
        self.y_name = y_name if self.is_first else ""

    @property
    def alone(self) -> Panel:
        return self.plain

    def cell(self, usual: Cell) -> Cell:
        shape = shape_of(self.x, self.y)
        return Cell(3.2, 2.7 * shape + 1.1, 1.05, 0.65 * shape + 0.65)

    def rename(self, x: str | None, y: str | None) -> None:
        super().rename(x, y if self.is_first else None)

    def draw(self, ax: Axes, look: Look, pen: Pen) -> Keys:
        drawn = draw_map(ax, self.x, self.y, self.values, self.norm, self.colours)
        bar = add_bar(ax, drawn, self.values, above=True)
        style.literal(bar.ax.set_xlabel(self.name), 30)
        ax.tick_params(labelleft=self.is_first)
        return {}


def surface_maps(plain: CurvePanel, lattice: Lattice, look: Look) -> list[Panel]:
    """Data and model share their colours. Rows in one cell are averaged, and the model fills empty cells."""
    solution = plain.solution
    count = solution.with_rows("a map").source.count
    whole = (
        plain if len(plain.y) == count else CurvePanel(solution, rows_to_draw(solution, count), False, False)
    )
    cells, (residuals, residual_name) = lattice.cells(whole.table), whole.residuals()
    data, residuals = lattice.means(cells, whole.y), lattice.means(cells, residuals)
    inputs = [np.full(data.size, low) for low, _ in plain.extent]
    for place, values in zip(lattice.places, np.meshgrid(*lattice.levels)):
        inputs[place] = values.ravel()
    model = curve(solution, inputs).reshape(data.shape)
    norm = _shared_norm(np.r_[data[np.isfinite(data)], whole.fitted], bool(look.log_y))
    # One hot pixel must not bleach the pattern that the map is there to show.
    sizes = np.abs(residuals[np.isfinite(residuals)])
    reach = min(sizes.max(), 2 * np.quantile(sizes, 0.99)) or 1.0
    about_zero = Normalize(-reach, reach)
    return [
        MapPanel(plain, lattice, f"data: {solution.label(solution.target)}", data, norm, is_first=True),
        MapPanel(plain, lattice, "model", model, norm),
        MapPanel(plain, lattice, residual_name.replace("\n", " "), residuals, about_zero, _DIVERGING),
    ]


def _shared_norm(values: np.ndarray, is_log: bool) -> Normalize:
    if not is_log:
        return Normalize(values.min(), values.max())
    if values.max() <= 0:
        raise InputError("Logarithmic colours need positive values, and there are none. Leave log_y out.")
    return LogNorm(values[values > 0].min(), values.max(), clip=True)
