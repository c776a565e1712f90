"""A model: a formula, or a Python function, with its names sorted into columns and parameters."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from gradfit.formula.catalogue import Entry
from gradfit.formula.parser import Formula, parse


@dataclass(frozen=True, eq=False)
class Model:
    """`function(columns, parameters)` stands in for the formula where a Python function cannot be traced."""

    text: str
    columns: tuple[str, ...]
    parameters: tuple[str, ...]
    entry: Entry | None = None
    function: Callable[..., Any] | None = None
    jacobian: Callable[..., Any] | None = None
    plans: dict[Any, Any] = field(default_factory=dict, repr=False)

    @property
    def formula(self) -> Formula:
        if "formula" not in self.plans:  # one graph for the model's life, whatever the parser's cache drops
            self.plans["formula"] = parse(self.text)
        return self.plans["formula"]

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.text, self.columns, self.parameters, self.entry, self.function, self.jacobian)
