"""A model with differential equations. Its one input is the time; all else comes with its experiments."""

import math
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from gradfit.data.binding import Names
from gradfit.data.experiments import Experiments
from gradfit.data.rows import Rows, Source
from gradfit.data.selection import Selection
from gradfit.errors import InputError
from gradfit.formula.dynamics import Dynamics, Signal, context_in, in_signals
from gradfit.formula.graph import Node, names_in, walk
from gradfit.formula.operations import JUMPS, KINKS, PERIODIC
from gradfit.formula.parser import Formula
from gradfit.formula.printing import number_text, statement_text
from gradfit.formula.state_sides import sides_of
from gradfit.formula.statements import split
from gradfit.formula.structure import linear_parameters
from gradfit.formula.system import System
from gradfit.formula.tokens import quote
from gradfit.models.evaluator import Evaluator
from gradfit.models.formula import TapeEvaluator
from gradfit.models.integration import FULL, Accuracy, Integration, Signals, trouble_of
from gradfit.models.lowering import Lowering
from gradfit.models.model import Model
from gradfit.models.parameters import EXPERIMENT, Parameters
from gradfit.models.program import Program
from gradfit.models.readings import read_experiments
from gradfit.models.setup import Setup
from gradfit.models.system import SystemModel, system_model
from gradfit.tables.table import Table

_SWEEP_COST = 40  # rough nanoseconds a row, for each state and sensitivity


class StateModel(SystemModel):
    """With several experiments, a point ends in the number of its own."""

    has_states = depends_on_data = True

    @staticmethod
    def accepts(given: Any) -> bool:
        texts = given if isinstance(given, list | tuple) else [given]
        return any(isinstance(text, str) and _has_rate(text) for text in texts)

    @cached_property
    def dynamics(self) -> Dynamics:
        known = {*self.symbols, *self.parameters}
        return _dynamics(self.text, tuple(name for name in self.system.names if name not in known))

    @property
    def reads_events(self) -> bool:  # type: ignore[override]
        return len(self.dynamics.signals) > 1

    @property
    def experiments(self) -> Experiments:
        assert self.setup.experiments
        return self.setup.experiments

    def symbols_in(self, root: Node) -> Names:
        return self.symbols

    def suited_to(
        self, table: Table, selection: Selection, groups: np.ndarray | None = None, rows: Rows | None = None
    ) -> Model:
        setup = Setup.of(self.system, table, selection) if self._has_roots else self.setup
        return self._with(setup, read_experiments(self.dynamics, table, selection, groups))

    @cached_property
    def _has_roots(self) -> bool:
        return any(output.value.op == "root" for output in self.system.outputs)

    def for_curve(self, number: int) -> Model:
        return self._with(self.setup, self.experiments.one(number)) if len(self.experiments) > 1 else self

    def check_shared(self, shared: Names) -> None:
        firsts = self.unwritten_starts
        for state, name in self.system.equations.unstated.items():
            if name in shared and len(firsts) and firsts.min() < firsts.max():
                raise InputError(
                    f"{name} is the value at each experiment's first row, and those lie at different times. "
                    f"Write {state}({firsts.min():.12g}) = {name} to share the value at one time."
                )

    @cached_property
    def unwritten_starts(self) -> np.ndarray:
        """The experiments' first times, if the model names no initial time."""
        if Signal("first row") not in self.dynamics.signals:
            return np.empty(0)
        times = self.experiments.events[:, 1 + self.dynamics.signals.index(Signal("first row"))]
        return np.unique(times[np.isfinite(times)])

    def _with(self, setup: Setup, experiments: Experiments) -> Model:
        setup = Setup(setup.responses, setup.sizes, experiments)
        return system_model(StateModel, self.text, self.symbols, self.parameters, self.entry, setup)

    @cached_property
    def pooled(self) -> "StateModel":
        """One point for all experiments. Their rows must stay together, and a second input says whose each is."""
        model = StateModel(self.text, self.symbols, self.parameters, self.entry, self.setup)
        model.columns, model.rows_independent = (self.columns[0], EXPERIMENT, *self.columns[1:]), False
        return model

    # For the solver

    @cached_property
    def lowering(self) -> Lowering:
        return self._lowering(FULL)

    def _lowering(self, accuracy: Accuracy) -> Lowering:
        graph, dynamics, system = self.system.graph, self.dynamics, self.system
        time = graph.name(self.symbols[0])
        where = [time, graph.name(EXPERIMENT) if len(self.experiments) > 1 else graph.zero]
        states, signals = (
            Integration(dynamics, self.experiments, accuracy).states(*where),
            Signals(self.experiments),
        )
        known = {system.meanings[name]: node for name, node in states.items()}

        def value_of(signal: Signal) -> Node:
            return graph.call(signals, dynamics.signals.index(signal), where)

        for node in context_in(system.shown_values(dynamics.columns), dynamics.columns):
            known[node] = in_signals(node, value_of, lambda knot: time - knot)
        return Lowering(system, self.symbols, self.setup, known)

    def expression(self, accuracy: Accuracy) -> Node:
        lowering = self.lowering if accuracy == FULL else self._lowering(accuracy)
        return Integration.picked(
            [lowering.of(curve.output.value)[curve.part == "imag"] for curve in self.curves], self._stacked
        )

    def new_evaluator(self, fixed: Names, as_written: bool) -> Evaluator:
        expression, graph = self.expression(FULL), self.system.graph
        linear = linear_parameters(expression, [name for name in self.parameters if name not in fixed])
        # These hints only say which parameters are scales. The search for states reads the equations themselves.
        hints = math.prod(map(graph.name, self._scales()), start=graph.name(self.symbols[0])).apply("log")
        return StateEvaluator(self, StateParameters(self, fixed, linear, expression, hints), FULL)

    def column_sizes(self, number: float | None) -> dict[str, float]:
        """The largest value of each column in that experiment, or in all."""
        experiments = self.experiments if number is None else self.experiments.one(int(number))
        sizes = np.fmax.reduce(np.abs(experiments.events[:, 1:])).tolist()
        pairs = zip(self.dynamics.signals, sizes)
        return {
            signal.column: size
            for signal, size in pairs
            if signal.column and signal.kind not in ("slope", "knot")
        }

    def trouble(self, evaluator: Evaluator, rows: Rows, point: np.ndarray) -> str:
        assert isinstance(evaluator, StateEvaluator)
        program = Program(evaluator.tape)
        program.evaluate(rows.x, point)
        return next(filter(None, map(trouble_of, program.callees())), "").format(time=self.symbols[0])

    def _scales(self) -> list[str]:
        """Rates and the like, as against initial values, lags, levels and phases."""
        system = self.system
        nodes = walk(*[state.rate for state in system.states], *system.unsolved_outputs)
        others = {name for node in nodes if node.op in JUMPS | KINKS | PERIODIC for name in names_in(node)}
        others |= {arg.value for node in nodes if node.op == "sub" for arg in node.args}
        return [node.value for node in nodes if node.value in self.parameters and node.value not in others]

    # For the results

    @cached_property
    def defined(self) -> dict[str, tuple[Node, ...]]:
        names = self.system.shown_names(self.dynamics.columns)
        return {name: self.meaning_of(self.system.graph.name(name)) for name in names}

    @property
    def printed(self) -> list[Formula]:
        """A state that is fitted as it stands needs no statement to say so."""
        return [s for s in self.system.statements if not (s.sign == "~" and s.left is s.right and s.name)]

    def equation(self, left: str, values: Mapping[str, str], columns: Mapping[str, str]) -> str:
        """In the model's own names, with the initial values that it left open."""
        lines = [statement_text(statement, values, "=") for statement in self.printed]
        for name, parameter in self.system.equations.unstated.items():
            if parameter in values:
                base = name.rstrip("'")
                lines.append(f"{quote(base)}{name[len(base) :]}({self._since(values)}) = {values[parameter]}")
        return "\n".join(lines)

    def _since(self, values: Mapping[str, str]) -> str:
        if (first := Signal("first row")) in self.dynamics.signals:
            return number_text(self.experiments.events[0, 1 + self.dynamics.signals.index(first)])
        return self.system.equations.since_text(values)

    def check_saved(self) -> None:
        experiments, dynamics = self.setup.experiments, self.dynamics
        if not experiments or experiments.events.shape[1] != 1 + len(dynamics.signals):
            raise ValueError("wrong experiments")
        if experiments.columns != dynamics.columns or self.symbols != (self.system.equations.time,):
            raise ValueError("wrong formula")


@lru_cache(maxsize=256)
def _has_rate(text: str) -> bool:
    try:
        return any(sides_of(split(text), lambda _: False))
    except InputError:  # another kind will read it, or say what is wrong
        return False


@lru_cache(maxsize=128)
def _dynamics(text: str, columns: Names) -> Dynamics:
    system = System(text)
    if system.convolutions:
        raise InputError(
            "convolve does not mix with states. Give the response as an input: interpolated(irf)."
        )
    return Dynamics(system.states, system.doses, system.equations.time, columns, system.shown_values(columns))


class StateParameters(Parameters):
    """After the fixed values comes the experiment's number, if there are several."""

    def __init__(
        self, model: StateModel, fixed: Names, linear: Any, expression: Node, hints: Node | None
    ) -> None:
        super().__init__(model.parameters, fixed, linear, expression, model.columns, hints)
        if len(model.experiments) > 1 and EXPERIMENT not in model.columns:
            self.places[EXPERIMENT], self.inputs = len(self.inputs), (*self.inputs, EXPERIMENT)

    def settings(self, fixed: Mapping[str, float], source: Source) -> list[float]:
        return super().settings(fixed, source) + [0.0] * (EXPERIMENT in self.places)


class StateEvaluator(TapeEvaluator):
    """The tape of a model with states, whose derivatives are as precise as the integration."""

    most_sweeps, accuracy = 12, 1e-10

    def __init__(self, model: StateModel, parameters: Parameters, accuracy: Accuracy) -> None:
        super().__init__(model, parameters)
        self.precision = accuracy.tolerance
        work = len(model.dynamics.states) * (4 + parameters.size) * (1 + model.experiments.most_events // 100)
        self.cost += _SWEEP_COST * work // len(model.curves)
