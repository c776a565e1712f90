"""Unequal weights that follow from x or y, as 1/y² does, and so give the noise of a new point too."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gradfit.data.rows import Columns, Rows
from gradfit.data.selection import Selection
from gradfit.formula.graph import evaluate, names_in
from gradfit.formula.parser import parse_expression

_Y = -1
_LEAST_VALUES = 4  # fewer could follow a power by chance
_ROUNDING = 0.006  # of weights that a spreadsheet shows to three digits


class NoiseRule(NamedTuple):
    """A formula for one over the root of a row's weight. `places` are its names' inputs, or -1 for y.

    One that `is_typed` is the user's own. Others were recognised in the weights' values.
    """

    text: str
    places: dict[str, int]
    is_typed: bool

    def at(self, inputs: Columns, y: np.ndarray) -> np.ndarray:
        values = {name: [*inputs, y][place] for name, place in self.places.items()}
        return np.abs(evaluate(parse_expression(self.text).right, values))

    @classmethod
    def from_json(cls, saved: dict[str, Any], inputs: int) -> "NoiseRule":
        rule = cls(
            saved["text"], {name: int(at) for name, at in saved["places"].items()}, bool(saved["is_typed"])
        )
        is_placed = set(names_in(parse_expression(rule.text).right)) <= rule.places.keys()
        if not (is_placed and all(_Y <= place < inputs for place in rule.places.values())):
            raise ValueError("wrong noise_rule")
        return rule


@np.errstate(all="ignore")
def rule_of(selection: Selection, rows: Rows) -> NoiseRule | None:
    """The first that gives those rows their weights."""
    for rule in (*_typed(selection), *_powers(rows)):
        if np.allclose(rule.at(rows.x, rows.y) * rows.weights, 1, rtol=_ROUNDING):
            return rule
    return None


def _typed(selection: Selection) -> Iterator[NoiseRule]:
    text, binding = selection.uncertainty, selection.binding
    if not isinstance(text, str) or text in selection.extras[text]:  # the latter is a column's name
        return
    known = dict.fromkeys(binding.targets[0].values(), _Y) | {
        name: k for k, name in enumerate(binding.columns)
    }
    if set(selection.extras[text].values()) <= known.keys():
        places = {name: known[column] for name, column in selection.extras[text].items()}
        yield NoiseRule(text if selection.has_sigma else f"1/sqrt({text})", places, True)


def _powers(rows: Rows) -> Iterator[NoiseRule]:
    sizes = -np.log(rows.weights)
    for place, column in [(_Y, rows.y), *enumerate(rows.x)]:
        logarithms = np.log(np.abs(column))
        if np.isfinite(logarithms).all() and len(np.unique(logarithms)) >= _LEAST_VALUES:
            logarithms, middle = logarithms - logarithms.mean(), logarithms.mean()
            if power := np.round(sizes @ logarithms / (logarithms @ logarithms), 2):
                factor = float(np.exp(sizes.mean() - power * middle))
                yield NoiseRule(f"{factor!r}*abs(v)^({power})", {"v": place}, False)
