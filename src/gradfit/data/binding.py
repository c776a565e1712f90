"""Deciding which of a formula's names are columns of the table, and which column is to be explained."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from gradfit import limits
from gradfit.data.matching import Columns, near_misses
from gradfit.errors import InputError, Note
from gradfit.formula.catalogue import CATALOGUE, Entry
from gradfit.formula.naming import named_model, suggestion
from gradfit.formula.parser import Formula, parse
from gradfit.formula.structure import terms
from gradfit.formula.system import own_names
from gradfit.formula.tokens import quote
from gradfit.text import listing

Names = tuple[str, ...]
_BARE_COLUMN = "is a column of the data, so it is added and not fitted. If you meant a parameter, rename it."
_BARE_MODEL = "is taken as a parameter. If you meant the model, give it a count: {}[1]."


class NeedsNumericNames(Exception):
    """A request to be told which columns are numeric. Finding that out costs time, so it is made late."""


@dataclass(frozen=True, eq=False)
class Binding:
    """A formula's names, sorted into parameters and `symbols`, which stand for the table's `columns`.

    Each of `targets` maps the names of the left side to columns; several targets are replicates.
    """

    formula: str
    entry: Entry | None
    symbols: Names
    columns: Names
    parameters: Names
    targets: tuple[dict[str, str], ...]
    notes: tuple[Note, ...] = ()
    label: str = ""  # for the left side, where the formula is not the user's own
    responses: Mapping[str, str] = field(default_factory=dict)  # columns that are not inputs, by symbol

    @property
    def left_formula(self) -> Formula | None:
        """The formula, if its left side is more than a column."""
        formula = parse(self.formula)
        return formula if formula.left and formula.left.op != "name" else None

    @property
    def target_label(self) -> str:
        """The left side, as the user would recognise it."""
        if self.label or (formula := self.left_formula):
            return self.label or formula.left_text  # type: ignore[union-attr]
        return next(iter(self.targets[0].values())) if len(self.targets) == 1 else "y"


@functools.lru_cache(maxsize=256)
def bind(text: str, names: Names, numeric: Names | None, x: Names, y: Names, parameters: Names) -> Binding:
    """`x` and `y` are the columns that the caller named, and `parameters` the names given values or bounds."""
    entry = named_model(text, len(x))
    return bind_formula(parse(entry.formula if entry else text), entry, names, numeric, x, y, parameters)


def bind_formula(
    formula: Formula,
    entry: Entry | None,
    names: Names,
    numeric: Names | None,
    x: Names,
    y: Names,
    parameters: Names,
) -> Binding:
    columns = Columns(names)
    x, y = tuple(map(columns.require, x)), tuple(map(columns.require, y))
    left, unplaced = _left_side(formula, columns, y)
    explained = {*left.values(), *y}
    candidates = [name for name in formula.names if name not in parameters]
    if entry:
        if len(x) > 1 and "w1*x1" not in entry.formula:
            raise InputError(
                f"{entry.about} takes one input column, not {len(x)}. Name one, or write a formula."
            )
        candidates = [f"x{k}" for k in range(1, len(x) + 1)] if "w1*x1" in entry.formula else ["x"]
    right = named_inputs(candidates, x) if x else found_inputs(candidates, columns, explained)
    lacks_x = not x and "x" in candidates and "x" not in right and (not right or bool(entry))

    if not explained and (y_column := columns.find(unplaced[0])) and y_column not in right.values():
        explained, y = {y_column}, (y_column,)
    if lacks_x or not explained:
        if numeric is None:
            raise NeedsNumericNames
        spare = [name for name in numeric if name not in explained and name not in right.values()]
        lacking = [axis for axis, lacks in (("x", lacks_x), ("y", not explained)) if lacks]
        if len(spare) != len(lacking) and (right or lacks_x):
            raise with_guess(_cannot_tell(lacking, numeric), lacking, spare)
        if lacks_x:
            right["x"] = spare.pop(0)
        y = y if explained else tuple(spare[:1])

    found = tuple(name for name in formula.names if name not in right)
    if not entry:
        unused = [] if x else [name for name in names if name not in {*right.values(), *y, *explained}]
        _check_formula(formula, right, [name for name in found if name not in parameters], unused, names)
    check_parameters(found, parameters)
    for name, column in right.items():
        if column in explained or column in y:
            raise InputError(
                f"{name} is the column to be explained, so it cannot stand on the right side too. "
                "If it is a parameter, rename it or name the input column with x= (--x). For a shape, write 0 = …."
            )
    inputs = tuple(name for name in candidates if name in right)
    targets = tuple({**left, unplaced[0]: column} for column in y) if unplaced else (left,)
    notes = () if entry else _bare_terms(formula, right)
    return Binding(formula.text, entry, inputs, tuple(right[name] for name in inputs), found, targets, notes)


def _left_side(formula: Formula, columns: Columns, y: Names) -> tuple[dict[str, str], list[str]]:
    """The left side's names that are columns, and the one that stands for `y`, if any."""
    if formula.left is None:
        return {}, ["y"]
    names = own_names(formula.left)
    if not names:
        raise InputError("The left side has no column. Write the column to be explained there.")
    if y and len(names) == 1:
        return {}, list(names)
    found = {name: column for name in names if (column := columns.find(name))}
    unplaced = [name for name in names if name not in found]
    if unplaced and not (unplaced == ["y"] and (y or not found)):
        raise InputError(
            f"{unplaced[0]} on the left side is not a column. Use one of: {listing(columns.names)}; "
            "parameters belong on the right side. For a shape, write 0 = …."
        )
    return found, unplaced


def named_inputs(candidates: list[str], x: Names) -> dict[str, str]:
    """A named column answers to its own name, and to x, or to x1, x2, … if there are several."""
    named = Columns(x)
    found = {name: column for name in candidates if (column := named.find(name, len(name) > 1))}
    stand_ins = {"x": x[0]} if len(x) == 1 else {f"x{k}": column for k, column in enumerate(x, 1)}
    if len(x) == 1 and "x" in candidates:
        return stand_ins
    found = {name: stand_ins[name] for name in candidates if name in stand_ins} | found
    return found or {name: column for name in candidates if (column := named.find(name))}


def found_inputs(candidates: list[str], columns: Columns, explained: set[str]) -> dict[str, str]:
    def matches(any_case: bool) -> dict[str, str]:
        found = {name: columns.find(name, any_case or len(name) > 1) for name in candidates}
        return {name: c for name, c in found.items() if c and (c == name or c not in explained)}

    found = matches(False)
    if not found and "x" in candidates:
        return {"x": column} if (column := columns.find("x")) else {}
    return found or matches(True)


def _cannot_tell(lacking: list[str], numeric: Names) -> InputError:
    which, options = " and ".join(lacking), " and ".join(f"{axis}= (--{axis})" for axis in lacking)
    return InputError(
        f"Cannot tell which column is {which}; the numeric columns are: {listing(numeric) or 'none'}. "
        f"Say so with {options}, or write the columns' names in the formula."
    )


def with_guess(error: InputError, lacking: Sequence[str], spare: Sequence[str]) -> InputError:
    """Offers the first columns that have no other job."""
    guess = dict(zip(lacking, spare))
    words = ", ".join(f"{axis} is {column}" for axis, column in guess.items())
    return error.offering("columns", {words: guess}) if len(guess) == len(lacking) else error


def without_constraints(error: InputError, names: Iterable[str]) -> InputError:
    """Offers to leave out all that was said of names that turn out to be no parameters."""
    gone = dict.fromkeys(names)
    changes = dict.fromkeys(("start", "bounds", "fixed", "priors"), gone)
    return error.offering("no_parameter", {f"Leave out {listing(list(gone))}": changes})


def _check_formula(
    formula: Formula, right: dict[str, str], loose: list[str], unused: list[str], names: Names
) -> None:
    if slip := near_misses(loose, unused):
        raise InputError(
            f"{slip[0]} is not a column. Did you mean {quote(slip[1])}? "
            "If it is a parameter, give it a start, or name the input column with x= (--x)."
        )
    for token in formula.mentions:
        if token.kind == "quoted" and token.text in loose:
            raise InputError(f"There is no column {token.text!r}. Use one of: {listing(names)}.")
    if not right:
        remedy = f"Write it in x, or in: {listing(names)}."
        if any(name in CATALOGUE for name in loose):
            remedy = "To use a named model here, give it a count, as in gaussian[1]."
        elif len(loose) == 1 and len(loose[0]) > 3:
            remedy = suggestion(loose[0])
        raise InputError(f"The formula uses no column, so it draws no curve. {remedy}")


def check_parameters(found: Names, given: Names) -> None:
    if len(found) > limits.PARAMETERS:
        raise InputError(
            f"The model has {len(found):,} parameters, and the limit is {limits.PARAMETERS:,}. Use fewer."
        )
    for name in set(given).difference(found):
        error = InputError(f"{name!r} is not a parameter of the model. Use one of: {listing(found)}.")
        raise without_constraints(error, [name])


def _bare_terms(formula: Formula, right: dict[str, str]) -> tuple[Note, ...]:
    """Names that are added as they stand, where something else may have been meant."""
    notes, bare = [], {node.value for _, node in terms(formula.right) if node.op == "name"}
    for name in sorted(bare):
        if name in right and len(right) > 1:
            notes.append(Note("bare_column", f"{name} {_BARE_COLUMN}"))
    for name in formula.names:
        if (
            name not in right
            and (entry := CATALOGUE.get(name))
            and (entry.peaks or not entry.in_auto or name in bare - {"constant"})
        ):
            notes.append(Note("bare_model", f"{name} {_BARE_MODEL.format(name)}"))
    return tuple(notes)
