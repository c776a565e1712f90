"""The names of a model of several statements, placed in its table; and the models of several tables, as one."""

import functools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from gradfit.data.binding import (
    Names,
    NeedsNumericNames,
    bind_formula,
    found_inputs,
    named_inputs,
    with_guess,
)
from gradfit.data.matching import Columns
from gradfit.data.sorting import Sorter
from gradfit.data.state_sorting import StateSorter
from gradfit.errors import InputError, Note
from gradfit.formula.catalogue import Entry
from gradfit.formula.graph import walk
from gradfit.formula.naming import X_RANGE, renamed, together
from gradfit.formula.parser import parse, parse_statements
from gradfit.formula.printing import statement_text
from gradfit.formula.system import System, own_names
from gradfit.formula.tokens import quote
from gradfit.text import listing

_HIDDEN = "is a parameter, since x= names the inputs. To use the column, write x = … as a statement instead."


@dataclass(frozen=True, eq=False)
class Placed:
    """A model on one table. `text` is for a `System`, and the mappings lead from its names to the table's columns.

    There are several `targets` for replicates. `responses` are the columns that it is convolved with, or
    that give its states constants, doses and inputs.
    """

    text: str
    entry: Entry
    inputs: dict[str, str]
    responses: dict[str, str]
    targets: tuple[dict[str, str], ...]
    notes: tuple[Note, ...] = ()
    is_plain: bool = False  # whether it has turned out to be one explicit real formula, as it was written

    @functools.cached_property
    def system(self) -> System:
        return System(self.text)

    @property
    def parameters(self) -> Names:
        return tuple(name for name in self.system.names if name not in self.inputs | self.responses)


@functools.lru_cache(maxsize=256)
def place(
    text: str, names: Names, numeric: Names | None, x: Names, y: Names, given: Names, is_alone: bool
) -> Placed:
    """The arguments are those of `bind`, but `given` may hold names of other tables' models too."""
    columns = Columns(names)
    x, y = tuple(map(columns.require, x)), tuple(map(columns.require, y))
    statements = parse_statements(text, is_column=lambda name: bool(columns.find(name)))
    if any(statement.of_state for statement in statements):
        states = StateSorter(statements, names, numeric, x, y, given)
        time = {states.equations.time: states.time or ""}
        return Placed(states.text, Entry("", ""), time, states.context, states.targets)
    sorter = Sorter(statements, names, x, y, given)
    if sorter.is_plain and is_alone:
        return Placed(text, Entry("", ""), {}, {}, (), is_plain=True)
    text, entry, own = sorter.sorted()
    system = System(text)
    responses = _responses(system, columns)
    x, numeric = _without(x, responses), numeric and _without(numeric, responses)
    free = tuple(name for name in system.names if name not in responses)
    parameters = tuple(name for name in free if name in {*given, *own, *X_RANGE})
    if sorter.shapes:
        candidates = [name for name in free if name not in parameters]
        placed = Placed(text, entry, _shape_columns(candidates, columns, numeric, x, y), responses, ({},))
    else:
        lefts = [output.left for output in system.outputs if output.left]
        whole = replace(
            system.statements[0],
            left=sum(lefts[1:], lefts[0]),
            right=system.outputs[0].value,
            names=free,
            mentions=tuple(token for statement in system.statements for token in statement.mentions),
        )
        is_one_column = len(own_names(*lefts)) == 1
        binding = bind_formula(whole, None, names, numeric, x, y if is_one_column else (), parameters)
        inputs = dict(zip(binding.symbols, binding.columns))
        inputs |= {name: column for name, column in responses.items() if name in _beside_convolve(system)}
        unread = set(names).difference(inputs.values(), *[target.values() for target in binding.targets])
        hidden = [
            name for name in binding.parameters if name in unread and len(name) > 1 and name not in parameters
        ]
        notes = (*binding.notes, *[Note("bare_column", f"{name} {_HIDDEN}") for name in hidden])
        placed = Placed(text, entry, inputs, responses, binding.targets, notes)
    if entry.parts and "x" not in {*placed.inputs, *system.definitions}:
        raise InputError(
            "A named model is a curve in x. Name that column with x= (--x), or add a statement x = …."
        )
    placed.__dict__["system"] = system
    return placed


def _without(names: Names, responses: Mapping[str, str]) -> Names:
    return tuple(name for name in names if name not in responses.values())


def _beside_convolve(system: System) -> set[str]:
    """The names that are used other than as a response, as that of scattered light is."""
    nodes = walk(*[output.value for output in system.outputs])
    args = [arg for node in nodes for k, arg in enumerate(node.args) if (node.op, k) != ("convolve", 1)]
    return {arg.value for arg in args if arg.op == "name"}


def _responses(system: System, columns: Columns) -> dict[str, str]:
    found = {}
    for node in system.convolutions:
        name = node.args[1].value if node.args[1].op == "name" else ""
        if not (column := columns.find(name)):
            raise InputError(
                f"The second argument of convolve is the response's column. Use one of: {listing(columns.names)}."
            )
        found[name] = column
    return found


def _shape_columns(
    candidates: list[str], columns: Columns, numeric: Names | None, x: Names, y: Names
) -> dict[str, str]:
    if len(y) > 1:
        raise InputError(
            "A shape has no replicates. Name one y, or write the columns' names in the equation."
        )
    found = named_inputs(candidates, x) if x else found_inputs(candidates, columns, set(y))
    rest = [name for name in candidates if name not in found]
    if y:
        found |= dict.fromkeys([name for name in rest if name == "y" or Columns(y).find(name)][:1], y[0])
    else:
        found |= {name: c for name in rest if (c := columns.find(name, len(name) > 1 or name in "xy"))}
    if lacking := [name for name in ("x", "y") if name in candidates and name not in found]:
        if numeric is None:
            raise NeedsNumericNames
        if len(spare := _without(numeric, found)) != len(lacking):
            error = InputError(
                f"Cannot tell which column is {' and '.join(lacking)}; the numeric columns are: {listing(numeric)}. "
                "Say so with x= and y= (--x, --y), or write the columns' names in the equation."
            )
            raise with_guess(error, lacking, spare)
        found |= dict(zip(lacking, spare))
    if len(set(found.values())) < max(len(found), 2):
        raise InputError(f"A shape needs two different columns or more. Use: {listing(columns.names)}.")
    return {
        name: found[name] for name in sorted(found, key=lambda name: (name == "y", candidates.index(name)))
    }


@functools.lru_cache(maxsize=64)
def apart(models: tuple[Placed, ...]) -> tuple[Placed, ...]:
    """With the table's number after each name that means something else in another table's model."""
    taken = {name for model in models for name in (*model.system.names, *_local(model))}
    for name in {name for model in models for name in model.parameters}:
        if any(name in {*model.inputs, *model.responses, *model.targets[0]} for model in models):
            raise InputError(
                f"{name} is a column of one table and a parameter for another, so rename one of them."
            )
    meanings = Counter(name for name, _ in {pair for model in models for pair in _local(model).items()})
    meanings.update({name for model in models for name in model.inputs})
    # A definition that reads alike differs all the same if it uses one that differs.
    clashes = {name for name, count in meanings.items() if count > 1}
    uses = [(s.name or "", s.names) for model in models for s in model.system.statements if s.name]
    uses += [
        (name, parse(text).names) for m in models for name, text in (m.entry.derived | m.entry.parts).items()
    ]
    while more := {name for name, used in uses if clashes.intersection(used)} - clashes:
        clashes |= more
    clashes = {name for name in clashes if sum(name in {*_local(m), *m.inputs} for m in models) > 1}

    def own(name: str, number: int) -> str:
        return f"{name}_{number}" if name[-1].isdigit() or f"{name}{number}" in taken else f"{name}{number}"

    return tuple(
        _renamed(model, {name: own(name, number) for name in clashes.intersection(_local(model))})
        for number, model in enumerate(models, 1)
    )


def _local(model: Placed) -> dict[str, object]:
    """The names that a model gives a meaning, each with something that is equal only for an equal meaning."""
    texts = {
        s.name: "".join(s.text[s.right_begin : s.end].split()) for s in model.system.statements if s.name
    }
    return {**model.entry.derived, **model.entry.parts, **texts} | dict.fromkeys(
        [*model.targets[0], *model.responses, *model.system.equations.names], object()
    )


def _renamed(model: Placed, names: Mapping[str, str]) -> Placed:
    quoted = {name: quote(new) for name, new in names.items()}
    return replace(
        model,
        text="; ".join(statement_text(statement, quoted) for statement in model.system.statements),
        entry=renamed(model.entry, names, names),
        responses={names.get(name, name): column for name, column in model.responses.items()},
        targets=tuple({names.get(name, name): c for name, c in target.items()} for target in model.targets),
    )


@functools.lru_cache(maxsize=64)
def joined(models: Sequence[Placed]) -> tuple[str, Entry]:
    """The one text and entry of models that are `apart`. What several define alike is defined once."""
    lines: dict[object, str] = {}
    for model in models:
        for statement in parse_statements(model.text):
            lines.setdefault(statement.name or object(), statement_text(statement, {}))
    entry = together([model.entry for model in models])
    return "; ".join(lines.values()), replace(entry, peaks=tuple(dict.fromkeys(entry.peaks)))
