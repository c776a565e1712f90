"""An output, definition or component of a fitted model, seen as a solution of its own."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gradfit.data.rows import Columns, Rows
from gradfit.engine.estimate import Estimate
from gradfit.engine.tape import build_tape
from gradfit.errors import InputError
from gradfit.formula.derivatives import differentiate
from gradfit.formula.graph import Node, graft
from gradfit.formula.system import own_names
from gradfit.inference.series import Series
from gradfit.inference.solution import Counts, Solution
from gradfit.models.convolution import Response
from gradfit.models.evaluator import Evaluator
from gradfit.models.model import Model
from gradfit.models.program import Program
from gradfit.models.system import SystemModel
from gradfit.solvers.series import curve_numbers


def outputs_of(solution: Solution) -> dict[str, tuple[Solution, ...]]:
    """Each output's real curve, or its real and its imaginary one."""
    model = solution.model
    if not (isinstance(model, SystemModel) and model.is_stacked):
        return {solution.target: (solution,)}
    found: dict[str, tuple[Solution, ...]] = {}
    for number, curve in enumerate(model.curves):
        found[curve.output.name] = (*found.get(curve.output.name, ()), CurveSolution(solution, model, number))
    return found


def parts_of(solution: Solution) -> dict[str, tuple[Solution, ...]]:
    """The outputs, with the two curves of a complex one also apart; then all that the model defines."""
    found = outputs_of(solution)
    outputs = [curves[0] for curves in found.values()]
    if isinstance(model := solution.model, SystemModel):
        curves = [curve for output in found.values() for curve in output]
        found |= {curve.name: (own,) for curve, own in zip(model.curves, curves) if curve.name not in found}
    if not solution.parameters.as_written and len(model.entry.parts) == 1:  # raw powers would lose its digits
        found |= dict.fromkeys(model.entry.parts, (solution,))
    defined = {name: nodes for name, nodes in model.defined.items() if name not in found}
    return found | {name: _defined(solution, outputs, name, nodes) for name, nodes in defined.items()}


def whole_of(solution: Solution) -> Solution:
    return solution.whole if isinstance(solution, PartSolution) else solution


def is_measured(solution: Solution) -> bool:
    """Whether it was fitted to rows of its own, as an output was."""
    return not isinstance(solution, PartSolution) or solution.is_measured


def is_shape(solution: Solution) -> bool:
    return isinstance(solution, PartSolution) and solution.is_shape


def expression_of(solution: Solution) -> Node:
    """Of a compiled curve, in its model's columns."""
    evaluator = solution.evaluator
    return evaluator.root if isinstance(evaluator, PartEvaluator) else solution.parameters.expression


def responses_of(solution: Solution) -> dict[str, Response]:
    """The measured responses with which an output is convolved."""
    model = whole_of(solution).model
    if not isinstance(model, SystemModel) or not is_measured(solution):
        return {}
    curve = model.curves[solution.number if isinstance(solution, CurveSolution) else 0]
    return {name: own for name, own in model.setup.responses if name in own_names(curve.output.value)}


def with_states(solution: Solution) -> dict[str, tuple[Solution, ...]]:
    """The outputs, then the states that were not measured."""
    model = solution.model
    if not (isinstance(model, SystemModel) and model.has_states):
        return outputs_of(solution)
    found, parts = outputs_of(solution), parts_of(solution)
    measured = {node.value for node in model.system.unsolved_outputs}
    return found | {name: parts[name] for name in model.system.equations.names if name not in measured}


def _defined(
    solution: Solution, outputs: Sequence[Solution], name: str, nodes: Sequence[Node]
) -> tuple[Solution, ...]:
    """What the model defines under that name, on the columns that it uses or else those of the first output."""
    known: dict[str, tuple[str, Any]] = {}
    for output in reversed(outputs):
        known |= zip(output.model.columns, zip(output.columns, output.extent))
    used = set(own_names(*nodes)) - set(solution.parameters.names)
    symbols = [*[s for s in known if s in used], *sorted(used - known.keys())] or outputs[0].model.columns
    columns, extent = zip(*[known.get(symbol, (symbol, (np.nan, np.nan))) for symbol in symbols])
    labels = [name] if len(nodes) == 1 else [f"re({name})", f"im({name})"]
    return tuple(
        PartSolution(solution, node, tuple(symbols), label, columns, np.array(extent))
        for node, label in zip(nodes, labels)
    )


def _curve_of(whole: Solution, name: str) -> Solution:
    curves = [curve for own in parts_of(whole).values() for curve in own]
    return next(curve for curve in curves if isinstance(curve, PartSolution) and curve.name == name)


class PartEvaluator(Evaluator):
    """An expression in the user's parameters, at the points of the whole model."""

    def __init__(self, whole: Evaluator, root: Node, symbols: tuple[str, ...]) -> None:
        parameters = whole.parameters
        super().__init__(Model("", symbols, parameters.names), parameters)
        self.root, self.cache = root, whole.cache

    @cached_property
    def program(self) -> Program:
        root, symbols, parameters = self.root, self.model.columns, self.parameters
        if (root, symbols) not in self.cache:
            tape = build_tape([root, *differentiate(root, parameters.free)], parameters.names, symbols)
            self.cache[root, symbols] = Program(tape)
        return self.cache[root, symbols]

    def evaluate(self, columns: Columns, point: np.ndarray, width: int = 0) -> np.ndarray:
        table = self.program.evaluate(columns, np.array([*self.parameters.named(point).values()]), width)
        if width:
            table[1:] = self.parameters.gradient(point, table[1:])
        return table


class PartSolution(Solution):
    """The estimate and its errors are those of the `whole`. It has no rows, and so no noise of its own."""

    can_profile, couples_rows, target_is_formula = False, False, True
    is_measured, is_shape, noise_rule = False, False, None

    def __init__(
        self,
        whole: Solution,
        root: Node,
        symbols: tuple[str, ...],
        target: str,
        columns: Any,
        extent: np.ndarray,
    ) -> None:
        self.whole, self.target, self.columns, self.extent = whole, target, tuple(columns), extent
        self.name = target  # in the model, where the target is in the table's words
        self.evaluator = PartEvaluator(whole.evaluator, root, symbols)
        self.model, self.parameters, self.estimate = self.evaluator.model, whole.parameters, whole.estimate
        self.origin, self.method, self.noise, self.dof = whole.origin, whole.method, whole.noise, whole.dof
        self.problem, self.common_weight, self.noisy_inputs, self.replicates = None, None, (), []

    def __reduce__(self) -> tuple[Any, ...]:
        """Its graph is quicker made again than sent."""
        return _curve_of, (self.whole, self.name)

    @cached_property
    def allowance(self) -> Any:
        return self.whole.allowance

    @property
    def assessed(self) -> Estimate:
        return self.whole.assessed

    def with_rows(self, purpose: str) -> Any:
        if self.problem is None and self.whole.problem is not None:
            raise InputError(f"{self.target} was not measured, so it lacks the rows that {purpose} needs.")
        return super().with_rows(purpose)

    @property
    def leftover(self) -> tuple[float, float]:
        raise InputError(f"{self.target} was not measured, so it has no residuals.")

    def noise_columns(self, columns: Any) -> Any:
        raise InputError(
            f"{self.target} was not measured, so it has no prediction band. Use the confidence band."
        )


class CurveSolution(PartSolution):
    """One curve of a stack, with its own rows. For a shape, the curve is the distance and y is zero."""

    is_measured = True

    def __init__(self, whole: Solution, model: SystemModel, number: int) -> None:
        curve, graph, self.number = model.curves[number], model.system.graph, number
        self.series: Series = whole.all_series[number]
        self.is_shape, self.slots = curve in model.shapes, [model.slots[name] for name in curve.symbols]
        ratios = {graph.name(name): graph.one for name in model.inputs_of(curve)[len(curve.symbols) :]}
        root, series = graft([model.value_of(curve)], graph, ratios)[0], self.series
        symbols = curve.symbols or model.columns[:1]  # a constant is drawn along the first column
        super().__init__(
            whole, root, symbols, series.target, series.columns or whole.columns[:1], series.extent
        )
        self.name, self.slots, self.common_weight = curve.name, self.slots or [0], series.common_weight
        self.counts = Counts(series.rows, series.rows, 0, 0)
        if whole.noise.levels:
            self.dof = next(
                max(level.dof, 1.0) for level in whole.noise.levels if level.name == curve.output.name
            )  # type: ignore[assignment]
        del self.problem

    @cached_property
    def problem(self) -> Any:  # type: ignore[override]
        if self.whole.problem is None:
            return None
        rows = self.whole.rows("a part")
        own = np.asarray(rows.columns)[:, curve_numbers(rows) == self.number]
        own[rows.inputs] *= not self.is_shape
        source = Rows(own[[*self.slots, *range(rows.inputs, len(own))]], len(self.slots))
        return self.whole.problem.but(source=source, evaluator=self.evaluator, model=self.model)

    @cached_property
    def gap(self) -> Evaluator:
        """Of a shape: the difference of its equation's two sides."""
        model = self.whole.model
        assert isinstance(model, SystemModel)
        root = model.lowering.of(model.curves[self.number].output.value.args[0]).re
        return PartEvaluator(self.whole.evaluator, root, self.model.columns)

    @property
    def leftover(self) -> tuple[float, float]:
        return self.series.squares, self.series.freedom

    def noise_columns(self, columns: Any) -> Any:
        inputs = np.zeros((len(self.whole.columns), len(columns[0])))
        inputs[self.slots], inputs[-1] = columns[: len(self.slots)], self.number
        return [*inputs, *columns[len(self.slots) :]]
