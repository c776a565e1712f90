"""What every kind of model answers. The defaults suit a kind that is written as text around a formula."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from gradfit.data.binding import Binding, Names
from gradfit.data.inputs import bind_text
from gradfit.data.rows import Rows
from gradfit.data.selection import Selection
from gradfit.formula.catalogue import Entry
from gradfit.formula.graph import Node
from gradfit.formula.parser import Formula, parse
from gradfit.formula.printing import replace_names
from gradfit.formula.system import own_names
from gradfit.models.constraints import Constraints
from gradfit.models.evaluator import Evaluator
from gradfit.tables.table import Table

_UNNAMED = Entry("", "")


class Model:
    """A curve with named parameters. `columns` are its own names for its inputs; `entry` is a named model's."""

    rows_independent = True  # whether a row's value follows from that row alone
    depends_on_data = False  # whether it needs `suited_to`
    curve_count, has_shape, has_states, is_complex = 1, False, False, False
    output_count = 1
    reads_events = False  # whether it takes its start time, constants, doses or inputs from the rows
    is_stacked = False  # whether its rows are those of several curves, told apart by the last input

    def __init__(self, text: str, columns: Names, parameters: Names, entry: Entry | None = None) -> None:
        self.text, self.columns, self.parameters, self.entry = text, columns, parameters, entry or _UNNAMED
        self.symbols = columns  # all of its names for inputs, which a stack lays in fewer columns
        self._evaluators: dict[tuple[Names, bool], Evaluator] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.text, self.columns, self.parameters, self.entry)

    @staticmethod
    def accepts(given: Any) -> bool:
        """Whether what the user gave as the model is of this kind."""
        raise NotImplementedError

    @staticmethod
    def formula_in(text: str) -> str:
        """The part of the model's text that holds its names."""
        return text

    @classmethod
    def bind(
        cls, given: Any, table: Table, x: Names, y: Names, constraints: Constraints, aside: Iterable[Any] = ()
    ) -> tuple[Table, "Model", Binding]:
        """Sort the names into columns and parameters. `aside` names columns with another job, such as sigma."""
        binding = bind_text(cls.formula_in(given), table, x, y, constraints.names, aside)
        return table, cls.of(given, binding), binding

    @classmethod
    @lru_cache(maxsize=256)
    def of(cls, given: str, binding: Binding) -> "Model":
        """One model for each text and binding, so that its evaluators are made once."""
        text = given.replace(cls.formula_in(given), binding.formula, 1)
        return cls(text, binding.symbols, binding.parameters, binding.entry)

    def suited_to(
        self, table: Table, selection: Selection, groups: np.ndarray | None = None, rows: Rows | None = None
    ) -> "Model":
        """With what it must take from the data before it can be evaluated.

        `groups` holds each row's curve, and `rows` save reading them again.
        """
        return self

    def for_curve(self, number: int) -> "Model":
        """With only what it took for one of those curves."""
        return self

    def check_shared(self, shared: Names) -> None:
        """Refuse a parameter that has another meaning in each of its curves."""

    def trouble(self, evaluator: Evaluator, rows: Rows, point: np.ndarray) -> str:
        """Why it has no value in some rows at that point, if it can say more than the row."""
        return ""

    @cached_property
    def formula(self) -> Formula:
        """One graph for the model's life, whatever the parser's cache drops."""
        return parse(self.formula_in(self.text))

    def evaluator(self, fixed: Names = (), as_written: bool = False) -> Evaluator:
        """`as_written` keeps the user's own parameters as the solver's basis."""
        key = fixed, as_written
        return self._evaluators.get(key) or self._evaluators.setdefault(key, self.new_evaluator(*key))

    def new_evaluator(self, fixed: Names, as_written: bool) -> Evaluator:
        raise NotImplementedError

    @property
    def likely_positive(self) -> Names:
        """Parameters for whose positive values a second search is worth its time."""
        return ()

    def curves_with(self, parameter: str) -> list[int]:
        """The numbers of the curves that it changes."""
        return [0]

    @cached_property
    def peaks(self) -> list[tuple[str, str, str]]:
        """Those of its entry whose centre and width are plain numbers."""
        return [peak for peak in self.entry.peaks if set(peak) <= {*self.parameters, *self.derived}]

    def meaning_of(self, root: Node) -> tuple[Node, ...]:
        """A formula in the model's names, in columns and parameters alone: its value, or its two complex parts."""
        return (root,)

    @cached_property
    def defined(self) -> dict[str, tuple[Node, ...]]:
        """The meaning of each name that is neither a column nor a parameter."""
        texts = self.entry.derived | self.entry.parts
        return {name: self.meaning_of(parse(text).right) for name, text in texts.items()}

    @cached_property
    def derived(self) -> dict[str, Node]:
        """The quantities that use no column. A complex one counts as two."""
        found: dict[str, Node] = {}
        for name, nodes in self.defined.items():
            if set(own_names(*nodes)) <= set(self.parameters) and name not in self.entry.parts:
                found |= (
                    {name: nodes[0]} if len(nodes) == 1 else dict(zip((f"re({name})", f"im({name})"), nodes))
                )
        return found

    def equation(self, left: str, values: Mapping[str, str], columns: Mapping[str, str]) -> str:
        """With the table's name of the left side, and other text for the parameters and the columns."""
        return f"{left} = {self.written({**values, **columns})}"

    @property
    def shown(self) -> str:
        """The text for a report."""
        return self.text

    def written(self, replacements: Mapping[str, str]) -> str:
        """The right side, with other text for some names."""
        return self.text.replace(self.formula.text, replace_names(self.formula, replacements), 1)

    def derivatives(self, replacements: Mapping[str, str], names: Sequence[str]) -> dict[str, str]:
        """The derivatives by those parameters as formulas, if they have any."""
        return {}

    def to_json(self) -> dict[str, Any]:
        entry = self.entry
        return {
            "formula": self.text,
            "name": entry.about or None,
            "derived": entry.derived,
            "parts": entry.parts,
        }
