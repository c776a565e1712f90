"""Values with their errors and intervals, as a table: for a program in full, and for a reader rounded."""

import importlib.util
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gradfit.data.labels import label_texts
from gradfit.errors import GOOD_ENDINGS, InputError
from gradfit.files import PathLike, check_output, replacing
from gradfit.results.text import with_error
from gradfit.tables.table import distinct
from gradfit.tables.typesetting import WRITERS, Figures

Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Results:
    """`numbers` holds values, errors, lows and highs, each with a row for each name and a column for each curve.

    `keys` label the curves. `is_approximate` says that intervals follow from the errors, for lack of rows.
    """

    names: Sequence[str]
    numbers: np.ndarray
    level: float
    keys: Mapping[str, np.ndarray]
    statuses: np.ndarray
    is_approximate: bool = False

    @property
    def _labels(self) -> Mapping[str, np.ndarray]:
        """If any curve did not reach a minimum, the table must say which."""
        failed = ~np.isin(self.statuses, GOOD_ENDINGS)
        status = np.where(failed, self.statuses, "").astype(object)
        return side_by_side([*self.keys.items(), ("failed", status)]) if failed.any() else self.keys

    def long(self) -> Columns:
        """A row for each quantity of each curve."""
        count = self.numbers.shape[2]
        own = {"name": np.tile(np.array(self.names, object), count)}
        own |= zip(("value", "error", "low", "high"), [part.T.ravel() for part in self.numbers])
        own |= (
            {"interval": np.full(len(own["name"]), "from the error", object)} if self.is_approximate else {}
        )
        labels = distinct([*own, *self._labels])[len(own) :]
        return {label: key.repeat(len(self.names)) for label, key in zip(labels, self._labels.values())} | own

    def wide(self) -> Columns:
        """A row for each curve."""
        pairs = [
            (name + suffix, part[k])
            for k, name in enumerate(self.names)
            for suffix, part in zip(("", "_error", "_low", "_high"), self.numbers)
        ]
        return side_by_side([*self._labels.items(), *pairs])

    def for_reading(self, is_wide: bool = False) -> list[list[str]]:
        """A heading, then the rows."""
        interval = f"{100 * self.level:g}% interval" + " (approximate)" * self.is_approximate
        labels = zip(*map(label_texts, self._labels.values())) if self._labels else [()]
        curves = [
            (key, [rounded(*own) for own in curve]) for key, curve in zip(labels, self.numbers.T.tolist())
        ]
        if is_wide:
            rows = [[*self._labels, *[title for name in self.names for title in (name, interval)]]]
            for key, cells in curves:
                rows.append([*key, *[cell for *pair, ends in cells for cell in (_joined(*pair), ends)]])
            return rows
        rows = [[*key, name, *own] for key, cells in curves for name, own in zip(self.names, cells)]
        return [[*self._labels, "name", "value", "error", interval], *rows]

    def write(self, path: PathLike, inputs: Iterable[PathLike], is_wide: bool = False) -> None:
        if is_for_reading(path):
            write_for_reading(path, self.for_reading(is_wide), inputs)
        else:
            from gradfit.tables.writing import write_table  # it imports Polars

            write_table(path, self.wide() if is_wide else self.long(), inputs)


def rounded(value: float, error: float, low: float, high: float) -> tuple[str, str, str]:
    """The value, its error and its interval, all to the error's second digit."""
    if math.isnan(value):
        return "", "", ""
    if error == 0 and low == high:
        return Figures(f"{value:.10g}"), "fixed", ""
    ends = [rounded_by(end, error) for end in (low, high)]
    shown, error_text = map(Figures, with_error(value, error))
    return shown, error_text, Figures(" to ".join(ends)) if low <= high else ""


def rounded_by(number: float, error: float) -> str:
    """To the error's second digit, or with no such error to three digits."""
    return with_error(number, error)[0] if 0 < error < math.inf else f"{number:.3g}"


def _joined(value: str, error: str) -> str:
    return Figures(f"{value} ± {error}") if isinstance(error, Figures) else value


def side_by_side(pairs: Sequence[tuple[str, Any]]) -> Columns:
    """Of two columns with one name, the later gets a number."""
    return dict(zip(distinct([name for name, _ in pairs]), [column for _, column in pairs]))


def is_for_reading(path: PathLike) -> bool:
    return Path(path).suffix.lower() in WRITERS


def write_for_reading(path: PathLike, rows: Sequence[Sequence[str]], inputs: Iterable[PathLike] = ()) -> None:
    with replacing(path, inputs) as scratch:
        scratch.write_text(WRITERS[scratch.suffix.lower()](rows), encoding="utf-8", errors="replace")


def check_table_output(path: PathLike, inputs: Iterable[PathLike]) -> None:
    """Before the intervals are worked out, which may take long."""
    from gradfit.tables.writing import check_table_path

    check_output(path, inputs)
    check_table_path(path)


def as_frame(columns: Columns, library: str | None) -> Any:
    """Of "pandas" or "polars"; by default of pandas where it is installed."""
    library = library or ("pandas" if importlib.util.find_spec("pandas") else "polars")
    if library not in ("pandas", "polars"):
        raise InputError(f"library must be 'pandas' or 'polars', not {library!r}.")
    plain = {name: column.tolist() if column.dtype == object else column for name, column in columns.items()}
    return importlib.import_module(library).DataFrame(plain)


def as_texts(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)
