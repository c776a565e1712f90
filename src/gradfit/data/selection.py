"""How a table becomes rows: which columns, which condition, which weights, and what is dropped or refused."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from gradfit.data.binding import Binding
from gradfit.data.clock import Clock
from gradfit.data.conditions import KeptRows, column_values, columns_of, in_unit_of_y, selected
from gradfit.data.rows import COPY_CELLS, Rows
from gradfit.errors import InputError
from gradfit.formula.graph import evaluate
from gradfit.tables.table import Table, as_numbers


class Selection:
    """`uncertainty` is sigma or the weights: a number, an array, a column's name or a formula in the columns."""

    lenient = False  # whether a row that would be refused is only noted, so that it spoils one curve of many

    def __init__(
        self, binding: Binding, names: tuple[str, ...], sigma: Any, weights: Any, where: Any, counts: bool
    ) -> None:
        if sigma is not None and weights is not None:
            raise InputError("Give sigma or weights, not both: sigma if the noise is known, else weights.")
        self.binding, self.where, self.counts = binding, where, counts
        self.sigma_known = sigma is not None
        self.uncertainty = sigma if self.sigma_known else weights
        self.clocks: dict[str, Clock] = {}
        self.extras: dict[str, dict[str, str]] = {}
        for text in (self.uncertainty, where):
            if isinstance(text, str):
                aliases = dict(zip(binding.model.columns, binding.columns)) | binding.targets[0]
                self.extras[text] = columns_of(text, names, aliases)

    @property
    def needed(self) -> list[str]:
        mappings = (*self.binding.targets, *self.extras.values())
        return list(dict.fromkeys([*self.binding.columns, *[c for m in mappings for c in m.values()]]))

    @property
    def target_label(self) -> str:
        """The left side, as the user would recognise it."""
        model, targets = self.binding.model, self.binding.targets
        if not model.function and model.formula.left is not None and model.formula.left.op != "name":
            return model.formula.left_text
        return next(iter(targets[0].values())) if len(targets) == 1 else "y"

    def rows(self, table: Table, first: int | None = None) -> Rows:
        """`first` is the position of a piece in its table, for sigma or weights given as an array."""
        binding, uncertainty = self.binding, self.uncertainty
        if self.where is not None:
            table = KeptRows(table, partial(self._kept, table, first))
        if self.sigma_known:
            uncertainty = in_unit_of_y(uncertainty, self.extras, table, self.target_label)
        columns = [self._input(table, name) for name in binding.columns]
        ys = [self._target(table, target) for target in binding.targets]
        size = len(ys[0])
        for column in columns + ys:
            if len(column) != size:
                raise InputError(
                    f"x has {len(column):,} values and y has {size:,}. Give one of each for every row."
                )
        extra = (
            []
            if self.uncertainty is None
            else [self._per_row(uncertainty, self._uncertainty_name, table, first, size)]
        )
        keep = table.keep(size) if isinstance(table, KeptRows) else None
        if len(ys) > 1:
            columns, extra = [np.tile(c, len(ys)) for c in columns], [np.tile(c, len(ys)) for c in extra]
            ys, keep = [np.concatenate(ys)], keep if keep is None else np.tile(keep, len(ys))
        columns += ys
        if extra:
            with np.errstate(all="ignore"):
                columns.append(1 / extra[0] if self.sigma_known else np.sqrt(extra[0]))

        rows = _hold(columns, len(binding.columns)) if keep is None and size else None
        if rows is None or not self._is_clean(rows):
            rows = self._cleaned(columns, extra, keep, table)
        rows.locate = table.place if len(binding.targets) == 1 else lambda index: table.place(index % size)
        return rows

    def _is_clean(self, rows: Rows) -> bool:
        if not rows.all_finite() or (rows.weighted and not rows.extent[-1, 0] > 0):
            return False
        return not (self.counts and rows.extent[rows.inputs, 0] < 0)

    @property
    def _uncertainty_name(self) -> str:
        return "sigma" if self.sigma_known else "weights"

    def _input(self, table: Table, name: str) -> np.ndarray:
        values = table.numbers(name)
        if values.dtype.kind == "f":
            return values
        if name not in self.clocks:
            known = values[values == values]
            if not len(known):
                return np.full(len(values), np.nan)
            self.clocks[name] = Clock.spanning(known.min(), known.max())
        return self.clocks[name].numbers(values)

    def _target(self, table: Table, target: dict[str, str]) -> np.ndarray:
        values = {name: _measured(table.numbers(column), column) for name, column in target.items()}
        model = self.binding.model
        left = None if model.function else model.formula.left
        if left is None or left.op == "name":
            return values.popitem()[1]
        y = evaluate(left, values)
        # Infinity marks a left side that has no value although its columns do: it is refused, not dropped.
        return np.where(np.isnan(y) & ~np.isnan(sum(values.values())), np.inf, y)

    def _per_row(self, given: Any, name: str, table: Table, first: int | None, size: int) -> np.ndarray:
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
        return np.broadcast_to(_measured(np.asarray(values), name), size)

    def _kept(self, table: Table, first: int | None, size: int) -> np.ndarray:
        if isinstance(self.where, str):
            return np.broadcast_to(selected(self.where, self.extras[self.where], table, self.clocks), size)
        mask = self._per_row(self.where, "where", table, first, size)
        if not np.isin(np.nan_to_num(mask), (0, 1)).all():
            raise InputError('where must be a condition such as "x > 2", or true or false for each row.')
        return mask == 1

    def _cleaned(self, columns: list[np.ndarray], extra: list[np.ndarray], keep: Any, table: Table) -> Rows:
        inputs, total = len(self.binding.columns), len(columns[0])
        wanted = np.ones(total, bool) if keep is None else keep.copy()
        if extra and not self.sigma_known:
            wanted &= extra[0] != 0
        used, spoiled = wanted.copy(), np.zeros(total, bool)
        raw = columns[: inputs + 1] + extra
        for column in raw:
            used &= column == column
        for k, (name, column) in enumerate(
            zip((*self.binding.columns, self.target_label, self._uncertainty_name), raw)
        ):
            wrong = used & (np.isinf(column) | (column <= 0) if k > inputs else np.isinf(column))
            if self.counts and k == inputs:
                wrong |= used & (column < 0)
            if self.lenient:
                spoiled |= wrong
            elif wrong.any():
                index = int(wrong.argmax())
                place = table.place(index % (total // len(self.binding.targets)))
                fault = "is not finite" if np.isinf(column[index]) else f"is {column[index]:g}"
                rule = (
                    "; it must be above zero" if k > inputs else "; counts cannot be negative" * self.counts
                )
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


def _hold(columns: Sequence[np.ndarray], inputs: int) -> Rows:
    if len(columns) * len(columns[0]) <= COPY_CELLS:
        return Rows(np.array(columns), inputs)
    return Rows([column if column.flags.aligned else column.copy() for column in columns], inputs)


def _measured(values: np.ndarray, name: str) -> np.ndarray:
    if values.dtype.kind == "M":
        raise InputError(f"{name} holds dates, which can only be an input. Name the columns with x= and y=.")
    return values / np.timedelta64(1, "s") if values.dtype.kind == "m" else values
