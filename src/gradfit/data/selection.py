"""How a table becomes rows: which columns, which condition, which weights, and what is dropped or refused."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from gradfit.data.binding import Binding
from gradfit.data.censoring import CENSORED, open_sides
from gradfit.data.clock import SHIFT, Clock
from gradfit.data.conditions import KeptRows, column_values, columns_of, in_unit_of_y, selected
from gradfit.data.noisy_inputs import by_place
from gradfit.data.rows import CHUNK_ROWS, COPY_CELLS, Rows, Surroundings
from gradfit.errors import InputError
from gradfit.formula.graph import evaluate
from gradfit.noise import Noise
from gradfit.tables.table import Table, as_numbers


class HoldsLimits(InputError):
    """Some cells of y are limits, so the rows must be read again as censored ones."""


class Selection:
    """How a table becomes rows.

    `uncertainty` is sigma or the weights, as the noise says: a number, an array, a column's name or a formula in
    the columns. So is each of `asides`, by name: what else the noise needs of a row. They follow the weights.
    Unless `rows_independent`, the rows keep their surroundings.
    """

    lenient = False  # whether a row that would be refused is only noted, so that it spoils one curve of many
    rows_before = 0  # in the tables before its own, through which nth counts

    def __init__(
        self,
        binding: Binding,
        names: tuple[str, ...],
        noise: Noise,
        uncertainty: Any,
        where: Any,
        rows_independent: bool,
        sigma_x: Mapping[str, Any],
        asides: Mapping[str, Any] = {},
    ) -> None:
        self.binding, self.noise, self.uncertainty, self.where = binding, noise, uncertainty, where
        self.rows_independent, self.has_sigma = rows_independent, noise.weighting in ("sigma", "scaled")
        self.asides, self.uncertainty_name = asides, "sigma" if self.has_sigma else noise.weighting
        self.clocks: dict[str, Clock] = {}
        self.extras: dict[str, dict[str, str]] = {}
        self.sigma_x = by_place(sigma_x, binding) if sigma_x else {}
        for text in (uncertainty, where, *self.sigma_x.values(), *asides.values()):
            if isinstance(text, str):
                aliases = dict(zip(binding.symbols, binding.columns)) | binding.targets[0]
                self.extras[text] = columns_of(text, names, aliases)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns of the table that are read as x."""
        return self.binding.columns

    @property
    def compared(self) -> list[str]:
        """Those that may be compared as text."""
        return [c for text, own in self.extras.items() if re.search("[=!]=", text) for c in own.values()]

    @property
    def needed(self) -> list[str]:
        mappings = (*self.binding.targets, self.binding.responses, *self.extras.values())
        return list(dict.fromkeys([*self.binding.columns, *[c for m in mappings for c in m.values()]]))

    @property
    def target_label(self) -> str:
        return self.binding.target_label

    def tolerant(self, table: Table, first: int | None = None) -> Table:
        """The table, in which a word does no harm if `where` leaves its row out."""
        return table if self.where is None else KeptRows(table, partial(self.kept, table, first))

    def rows(self, table: Table, first: int | None = None) -> Rows:
        """`first` is the position of a piece in its table, for sigma or weights given as an array."""
        binding, uncertainty, table = self.binding, self.uncertainty, self.tolerant(table, first)
        if self.has_sigma:
            uncertainty = in_unit_of_y(uncertainty, self.extras, table, self.target_label)
        columns = [self.input(table, name) for name in binding.columns]
        ys, sides = map(list, zip(*[self._target(table, target, first) for target in binding.targets]))
        size = len(ys[0])
        for column in columns + ys:
            if len(column) != size:
                raise InputError(
                    f"x has {len(column):,} values and y has {size:,}. Give one of each for every row."
                )
        extra = []
        if self.uncertainty is not None:
            extra = [self._per_row(uncertainty, self.uncertainty_name, table, first, size)]
        extra += [
            self._per_row(given, name, table, first, size)
            for name, given in self.asides.items()
            if name != CENSORED
        ]
        extra += [self._noise_of_input(place, table, first, size) for place in self.sigma_x]
        keep = table.keep(size) if isinstance(table, KeptRows) else None
        if len(ys) > 1:
            columns, extra = [np.tile(c, len(ys)) for c in columns], [np.tile(c, len(ys)) for c in extra]
            if isinstance(uncertainty, str) and binding.targets[0].keys() & self.extras[uncertainty].keys():
                own = [self.extras[uncertainty] | target for target in binding.targets]  # as in 1/y^2
                extra[0] = np.concatenate([column_values(uncertainty, each, table) for each in own])
            ys, keep = [np.concatenate(ys)], keep if keep is None else np.tile(keep, len(ys))
        if CENSORED in self.asides:
            extra.insert(1, np.concatenate(sides))
        columns.append(self.noise.target(ys[0], extra[0] if extra else None))
        if extra:
            with np.errstate(all="ignore"):
                columns.append(1 / extra[0] if self.has_sigma else np.sqrt(extra[0]))
            columns += extra[1:]

        rows = _hold(columns, len(binding.columns)) if keep is None and size else None
        if rows is None or not self.is_clean(rows):
            rows = self._cleaned(columns, extra, keep, table)
        if not self.rows_independent and (rows.count != size or len(binding.targets) > 1):
            rows.around = _surroundings([column[:size] for column in columns[: rows.inputs]], rows)
        rows.locate = table.place if len(binding.targets) == 1 else lambda index: table.place(index % size)
        return rows

    def is_clean(self, rows: Rows) -> bool:
        if not rows.all_finite() or (rows.weighted and not rows.extent[rows.inputs + 1, 0] > 0):
            return False
        if self.sigma_x and rows.extent[-len(self.sigma_x) :, 0].min() < 0:
            return False
        return self.noise.allows_negative or rows.extent[rows.inputs, 0] >= 0

    def input(self, table: Table, name: str) -> np.ndarray:
        values = table.numbers(name)
        if values.dtype.kind == "f":
            return values
        if name not in self.clocks:
            known = values[values == values]
            if not len(known):
                return np.full(len(values), np.nan)
            self.clocks[name] = Clock.spanning(known.min(), known.max(), table.zone(name))
        if SHIFT + name in table.names:
            values = values - table.numbers(SHIFT + name)
        return self.clocks[name].numbers(values)

    def _target(self, table: Table, target: dict[str, str], first: int | None) -> tuple[np.ndarray, Any]:
        """y, and if rows may be censored, the side that each leaves open."""
        values, marks = {}, {}
        for name, column in target.items():
            values[name], marks[name] = self._measurements(table, column)
        formula = self.binding.left_formula
        left, y = formula.left if formula else None, values[name]
        if left:
            y = evaluate(left, values)
            # Infinity marks a left side that has no value although its columns do: it is refused, not dropped.
            y = np.where(np.isnan(y) & ~np.isnan(sum(values.values())), np.inf, y)
        elif len(values) > 1:  # one part of a complex y, which counts only beside the other
            y = np.where(np.isnan(sum(values.values())), np.nan, y)
        if CENSORED not in self.asides:
            return y, None
        stated = self._per_row(self.asides[CENSORED], CENSORED, table, first, len(y))
        return y, open_sides(stated, marks, left, values)

    def _measurements(self, table: Table, column: str) -> tuple[np.ndarray, Any]:
        try:
            return _measured(table.numbers(column), column), 0.0
        except InputError:
            if (limits := table.limits(column)) is None:
                raise
        if CENSORED not in self.asides:
            raise HoldsLimits(f"{column} holds limits, such as <0.1, which need gradfit.fit. Leave them out.")
        return limits

    def _noise_of_input(self, place: int, table: Table, first: int | None, size: int) -> np.ndarray:
        column = self.binding.columns[place]
        given = in_unit_of_y(self.sigma_x[place], self.extras, table, column)
        return self._per_row(given, "sigma_x", table, first, size, self.clocks.get(column))

    def _per_row(
        self, given: Any, name: str, table: Table, first: int | None, size: int, clock: Clock | None = None
    ) -> np.ndarray:
        if isinstance(given, Mapping):
            raise InputError(f"{name} by output needs a model of several outputs. Give it without the dict.")
        if isinstance(given, float) and size <= CHUNK_ROWS:  # the commonest case, in a tenth of the time
            return np.full(size, given)
        if isinstance(given, str):
            values = column_values(given, self.extras[given], table)
        else:
            single = np.isscalar(given) or getattr(given, "ndim", 1) == 0
            values = as_numbers(
                [given] if single else given if first is None else given[first : first + size], name
            )
            values = values[0] if single else values
        if np.ndim(values) and len(values) != size:
            raise InputError(f"{name} has {len(values):,} values and y has {size:,}. Give one for every row.")
        if clock and np.asarray(values).dtype.kind == "m":
            values = Clock("", clock.unit).numbers(values)
        return np.broadcast_to(_measured(np.asarray(values), name), size)

    def kept(self, table: Table, first: int | None, size: int) -> np.ndarray:
        if isinstance(self.where, str):
            before = self.rows_before + (first or 0)
            meets = selected(self.where, self.extras[self.where], table, self.clocks, before, size)
            return np.broadcast_to(meets, size)
        mask = self._per_row(self.where, "where", table, first, size)
        if not np.isin(np.nan_to_num(mask), (0, 1)).all():
            raise InputError('where must be a condition such as "x > 2", or true or false for each row.')
        return mask == 1

    def _cleaned(self, columns: list[np.ndarray], extra: list[np.ndarray], keep: Any, table: Table) -> Rows:
        inputs, total = len(self.binding.columns), len(columns[0])
        wanted = np.ones(total, bool) if keep is None else keep.copy()
        if extra and not self.has_sigma:
            wanted &= extra[0] != 0
        used, spoiled = wanted.copy(), np.zeros(total, bool)
        raw = columns[: inputs + 1] + extra
        for column in raw:
            used &= column == column
        names = *self.binding.columns, self.target_label, self.uncertainty_name
        names += (*self.asides, *["sigma_x"] * len(self.sigma_x))
        for k, (name, column) in enumerate(zip(names, raw)):
            wrong = used & (np.isinf(column) | (column <= 0) if k == inputs + 1 else np.isinf(column))
            if k > inputs + 1 + len(self.asides) or (k == inputs and not self.noise.allows_negative):
                wrong |= used & (column < 0)
            if self.lenient:
                spoiled |= wrong
            elif wrong.any():
                index = int(wrong.argmax())
                place = table.place(index % (total // len(self.binding.targets)))
                fault = "is not finite" if np.isinf(column[index]) else f"is {column[index]:g}"
                rule = "" if np.isinf(column[index]) else "; counts cannot be negative"
                if k == inputs and self.noise.y_rule:
                    fault = self.noise.y_rule
                elif k == inputs + 1 or k > inputs + 1 + len(self.asides):
                    rule = "; it must be above zero" if k == inputs + 1 else "; it must be zero or more"
                raise InputError(
                    f"{name} {fault} in {place}{rule}. Correct that row, or leave it out with where."
                )
        kept = np.flatnonzero(used & ~spoiled)
        rows = Rows(np.empty((len(columns), len(kept))), inputs)
        for column, out in zip(columns, rows.columns):
            column.take(kept, out=out, mode="clip")
        rows.kept, rows.read, rows.excluded = kept, total, total - int(wanted.sum())
        rows.spoiled, rows.unwanted = np.flatnonzero(spoiled), np.flatnonzero(~wanted)
        rows.missing = total - rows.excluded - rows.count
        return rows


def _surroundings(columns: list[np.ndarray], rows: Rows) -> Surroundings:
    """Every row of the table that has its x. Replicates share theirs."""
    has_x: Any = np.isfinite(columns).all(axis=0)
    kept = np.arange(rows.count) if rows.kept is None else rows.kept
    places = has_x.cumsum()[kept % len(has_x)] - 1
    return Surroundings([column[has_x] for column in columns], places, table_rows=np.flatnonzero(has_x))


def _hold(columns: Sequence[np.ndarray], inputs: int) -> Rows:
    if len(columns) * len(columns[0]) <= COPY_CELLS:
        return Rows(np.array(columns), inputs)
    return Rows([column if column.flags.aligned else column.copy() for column in columns], inputs)


def _measured(values: np.ndarray, name: str) -> np.ndarray:
    if values.dtype.kind == "M":
        raise InputError(f"{name} holds dates, which can only be an input. Name the columns with x= and y=.")
    return values / np.timedelta64(1, "s") if values.dtype.kind == "m" else values
