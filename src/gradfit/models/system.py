"""A model of several statements, as one expression that the engine can run.

Each output gives a real curve, or two if it is complex. Their rows are stacked, and a last input picks the curve.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple, cast

import numpy as np

from gradfit.data.binding import Binding, Names, check_parameters, without_constraints
from gradfit.data.complex_columns import parts_of
from gradfit.data.inputs import with_numeric_names
from gradfit.data.placing import Placed, apart, joined, place
from gradfit.data.rows import Rows
from gradfit.data.selection import Selection
from gradfit.data.stack import CURVE, Member, StackBinding, Tables
from gradfit.errors import InputError
from gradfit.formula.catalogue import Entry
from gradfit.formula.complex import IMAGINARY, in_parts
from gradfit.formula.graph import Node, graft, names_in
from gradfit.formula.hints import hints_of
from gradfit.formula.naming import X_RANGE, is_plain, renamed
from gradfit.formula.parser import Formula, parse
from gradfit.formula.printing import node_text, number_text, statement_text
from gradfit.formula.structure import linear_parameters
from gradfit.formula.system import Output, System, own_names
from gradfit.models.constraints import Constraints
from gradfit.models.evaluator import Evaluator
from gradfit.models.formula import FormulaModel, TapeEvaluator, in_best_basis
from gradfit.models.lowering import Lowering, ratio_of
from gradfit.models.model import Model
from gradfit.models.parameters import Parameters
from gradfit.models.setup import Setup, x_range
from gradfit.tables.table import Table
from gradfit.text import listing


class Curve(NamedTuple):
    """One real series of rows. `left` gives its y, or is None where that is the `part` of a complex column."""

    name: str
    output: Output
    left: Node | None
    part: str
    symbols: Names


class SystemModel(Model):
    """`symbols` are all of its names for inputs. Its `columns` are those of its rows, which curves share."""

    def __init__(self, text: str, symbols: Names, parameters: Names, entry: Entry, setup: Setup) -> None:
        self.system, self.symbols, self.setup = System(text), symbols, setup
        self.curves = [curve for output in self.system.outputs for curve in self._curves_of(output)]
        self.shapes = [curve for curve in self.curves if not curve.output.left]
        self.has_shape, self.is_complex = bool(self.shapes), any(curve.part for curve in self.curves)
        self.is_stacked = len(self.curves) > 1 or self.has_shape
        self.slots = _shared_slots(map(self.inputs_of, self.curves))
        firsts = {slot: name for name, slot in reversed(self.slots.items())}
        columns = [firsts[slot] for slot in sorted(firsts)] + [CURVE] * self.is_stacked
        super().__init__(text, tuple(columns), parameters, entry)
        self.symbols, self.curve_count, self.output_count = (
            symbols,
            len(self.curves),
            len(self.system.outputs),
        )
        self.depends_on_data |= Setup.is_needed_by(self.system) or X_RANGE[0] in parameters

    def __reduce__(self) -> tuple[Any, ...]:
        return system_model, (type(self), self.text, self.symbols, self.parameters, self.entry, self.setup)

    def _curves_of(self, output: Output) -> list[Curve]:
        is_alone = len(self.system.outputs) == 1  # a lone constant is still drawn along a column
        symbols, name = self.symbols_in(output.value) or self.symbols[:is_alone], output.name
        left = output.left and in_parts(output.left)
        if left and not left.is_real:
            if not output.is_complex:
                raise InputError(
                    f"{name} is complex, but its model is real. Write 1j in it, or fit abs({name})."
                )
            labels = [
                part.value if part.op == "name" else f"{f}({name})" for f, part in zip(("re", "im"), left)
            ]
            return [
                Curve(label, output, side, part, symbols) for label, side, part in zip(labels, left, _PARTS)
            ]
        if not output.is_complex:
            return [Curve(name, output, left and left.re, "", symbols)]
        if name not in output.targets:
            raise InputError(
                f"{name} is real, but its model is complex. Take re, im, abs or arg of the model."
            )
        return [Curve(f"{part[:2]}({name})", output, None, part, symbols) for part in _PARTS]

    def symbols_in(self, root: Node) -> Names:
        used = set(names_in(root))
        return tuple(name for name in self.symbols if name in used)

    def inputs_of(self, curve: Curve) -> Names:
        """A shape also reads how noisy each column is, beside its last."""
        return (*curve.symbols, *[ratio_of(name) for name in curve.symbols[:-1] if not curve.output.left])

    # From the user's call

    @staticmethod
    def accepts(given: Any) -> bool:
        return isinstance(given, list | tuple) or (isinstance(given, str) and not is_plain(given))

    @classmethod
    def bind(
        cls, given: Any, table: Table, x: Names, y: Names, constraints: Constraints, aside: Iterable[Any] = ()
    ) -> tuple[Table, Model, Binding]:
        if isinstance(given, str) != (not isinstance(table, Tables)):
            raise InputError("Only gradfit.fit takes a list of models, so give one model here.")
        texts, parts = (given, table.parts) if isinstance(table, Tables) else ([given], [(table, x, y)])
        placer = partial(place, is_alone=isinstance(given, str))
        placed: tuple[Placed, ...] = ()
        for number, (text, part) in enumerate(zip(texts, parts)):
            try:
                placed += (with_numeric_names(placer, text, *part, constraints.names, aside),)
            except InputError as error:
                error.table = number
                raise
        if placed[0].is_plain:
            return FormulaModel.bind(given, table, x, y, constraints, aside)
        return table, *_bound(cast(Any, cls), placed, constraints.names)

    def suited_to(
        self, table: Table, selection: Selection, groups: np.ndarray | None = None, rows: Rows | None = None
    ) -> Model:
        text, entry, parameters = self.text, self.entry, self.parameters
        setup = Setup.of(self.system, table, selection, None if self.curve_count > 1 else rows)
        if X_RANGE[0] in parameters:
            text, entry = _with_range(self, x_range(self.system, table, selection))
            parameters = tuple(name for name in parameters if name not in X_RANGE)
        return system_model(cast(Any, type(self)), text, self.symbols, parameters, entry, setup)

    # For the solver

    @cached_property
    def lowering(self) -> Lowering:
        return Lowering(self.system, self.symbols, self.setup)

    def value_of(self, curve: Curve) -> Node:
        return self.lowering.of(curve.output.value)[curve.part == "imag"]

    @cached_property
    def likely_positive(self) -> Names:
        """In a circuit, all; beside named models, what only the ties use, such as the splitting of a doublet."""
        if any(IMAGINARY in names_in(output.value) for output in self.system.outputs):
            return self.parameters
        own = {name for formula in self.entry.parts.values() for name in parse(formula).names}
        tied = {name for s in self.system.statements if s.name in own for name in s.names}
        return tuple(name for name in self.parameters if name in tied - own)

    def curves_with(self, parameter: str) -> list[int]:
        leaf = self.system.graph.name(parameter)
        return [number for number, curve in enumerate(self.curves) if self.value_of(curve).uses & leaf.uses]

    def _stacked(self, nodes: Sequence[Node]) -> Node:
        """From a node for each curve, in the curve's own symbols."""
        graph = self.system.graph
        slots = {graph.name(name): graph.name(self.columns[slot]) for name, slot in self.slots.items()}
        *others, whole = graft(nodes, graph, slots)
        for number, node in reversed(list(enumerate(others))):
            whole = whole if node is whole else (graph.name(CURVE) - number).apply("where", whole, node)
        return whole

    def new_evaluator(self, fixed: Names, as_written: bool) -> Evaluator:
        graph, free = self.system.graph, [name for name in self.parameters if name not in fixed]
        # A shape explains its last column, which gives sums such as R² a meaning.
        expression = self._stacked(
            [
                graph.name(c.symbols[-1]) - self.value_of(c) if c in self.shapes else self.value_of(c)
                for c in self.curves
            ]
        )
        stand_ins = self.setup.stand_ins(self.system, self.symbols)
        hints = self._stacked([hints_of(curve.output.value, stand_ins) for curve in self.curves])
        if hints is expression:
            return TapeEvaluator(self, in_best_basis(self, expression, fixed, as_written))
        linear = linear_parameters(expression, free)
        return TapeEvaluator(
            self, Parameters(self.parameters, fixed, linear, expression, self.columns, hints)
        )

    # For the results

    def meaning_of(self, root: Node) -> tuple[Node, ...]:
        value = self.lowering.of(self.system.written_out(root))
        return value[:1] if value.is_real else value

    @cached_property
    def defined(self) -> dict[str, tuple[Node, ...]]:
        own = {name: self.meaning_of(self.system.graph.name(name)) for name in self.system.definitions}
        return own | {name: value for name, value in super().defined.items() if name not in own}

    @property
    def shown(self) -> str:
        return self.written({})

    @property
    def printed(self) -> Sequence[Formula]:
        return self.system.statements

    def written(self, replacements: Mapping[str, str]) -> str:
        return "; ".join(statement_text(statement, replacements, "=") for statement in self.printed)

    def equation(self, left: str, values: Mapping[str, str], columns: Mapping[str, str]) -> str:
        """Curves may share a symbol and not its column, so a stack keeps the model's own names."""
        names = dict(values)
        if not self.is_stacked:
            output = self.system.outputs[0]
            names |= {**columns, **({output.name: left} if output.name in output.targets else {})}
        return "\n".join(statement_text(statement, names, "=") for statement in self.printed)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"system": {"symbols": self.symbols, **self.setup.to_json()}}

    @classmethod
    def from_json(cls, saved: dict[str, Any], text: str, parameters: Names, entry: Entry) -> "SystemModel":
        model = cls(text, tuple(map(str, saved["symbols"])), parameters, entry, Setup.from_json(saved))
        model.check_saved()
        return model

    def check_saved(self) -> None:
        if {*self.symbols, *self.parameters, *dict(self.setup.responses)} != set(self.system.names):
            raise ValueError("wrong formula")


_PARTS = ("real", "imag")


@lru_cache(maxsize=128)
def system_model(kind: Any, *fields: Any) -> SystemModel:
    """One for each, so that its evaluators are made once."""
    return kind(*fields)


@lru_cache(maxsize=64)
def _with_range(model: SystemModel, ends: tuple[float, float]) -> tuple[str, Entry]:
    numbers = dict(zip(X_RANGE, map(number_text, ends)))
    text = "; ".join(statement_text(statement, numbers) for statement in model.system.statements)
    return text, renamed(model.entry, numbers, {})


def _shared_slots(curves: Iterable[Names]) -> dict[str, int]:
    """Each symbol takes the first place among the inputs that no symbol beside it in a curve has."""
    groups, slots = list(curves), dict[str, int]()
    for name in dict.fromkeys(name for group in groups for name in group):
        taken = {slots.get(other) for group in groups if name in group for other in group}
        slots[name] = min(set(range(len(taken) + 1)) - taken)
    return slots


@lru_cache(maxsize=128)
def _bound(kind: Any, placed: tuple[Placed, ...], given: Names) -> tuple[SystemModel, Binding]:
    placed = apart(placed) if len(placed) > 1 else placed
    text, entry = joined(placed) if len(placed) > 1 else (placed[0].text, placed[0].entry)
    symbols, system = tuple(dict.fromkeys(name for own in placed for name in own.inputs)), System(text)
    columns = {*symbols, *[name for own in placed for name in own.responses]}
    parameters = tuple(name for name in system.names if name not in columns)
    _check_names(system, parameters, given)
    model = system_model(kind if system.states else SystemModel, text, symbols, parameters, entry, Setup())
    tables = {
        output.name: k
        for output, k in zip(system.outputs, [k for k, own in enumerate(placed) for _ in own.system.outputs])
    }
    members = tuple(
        _member(model, c, tables[c.output.name], placed[tables[c.output.name]]) for c in model.curves
    )
    if not model.is_stacked:
        return model, members[0].binding
    known = {name: column for own in reversed(placed) for name, column in own.inputs.items()}
    return model, StackBinding(
        "0",
        entry,
        model.columns,
        tuple(known.get(name, name) for name in model.columns),
        parameters,
        tuple(target for member in members for target in member.binding.targets),
        tuple(note for own in placed for note in own.notes),
        members=members,
    )


def _member(model: SystemModel, curve: Curve, number: int, placed: Placed) -> Member:
    output, left, columns = curve.output, curve.left, tuple(placed.inputs[name] for name in curve.symbols)
    targets = tuple({name: target[name] for name in output.targets} for target in placed.targets)
    wholes: tuple[tuple[str, str], ...] = ()
    formula, label = "0", ""
    if not output.left:
        targets, label = ({curve.symbols[-1]: columns[-1]},), curve.name
    elif not left:
        wholes = tuple(pair for target in targets for pair in target.items())
        targets = tuple({curve.name: parts_of(column)[curve.part == "imag"]} for _, column in wholes)
    elif left.op == "name":  # of a pair of columns, its own comes last
        targets = tuple({n: target[n] for n in sorted(target, key=left.value.__eq__)} for target in targets)
        label = targets[0][left.value] if curve.part else ""
    else:
        formula, label = f"{node_text(left)} = 0", targets[0].get(curve.name, curve.name)
    parameters, responses = model.parameters, placed.responses
    binding = Binding(
        formula, model.entry, curve.symbols, columns, parameters, targets, placed.notes, label, responses
    )
    slots = tuple(model.slots[name] for name in model.inputs_of(curve))
    return Member(curve.name, output.name, number, binding, slots, wholes)


def _check_names(system: System, parameters: Names, given: Names) -> None:
    for name in set(given).intersection(system.definitions):
        error = InputError(f"A statement defines {name}, so it is not a parameter. Leave out one of the two.")
        raise without_constraints(error, [name])
    check_parameters(parameters, given)
    fitted = set(own_names(*[output.value for output in system.outputs]))
    for statement in [own for own in system.statements if own.name in system.definitions]:
        for name in [name for name in statement.names if name in parameters and name not in fitted]:
            raise InputError(
                f"{name}, in the definition of {statement.left_text}, is not a column, and no output depends on it. "
                f"Define it, as in {name} = 1, or use one of: {listing([n for n in parameters if n in fitted])}."
            )
