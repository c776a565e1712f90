"""States as the results of a routine, which integrates their equations once for each point."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from gradfit import limits
from gradfit.data.experiments import Experiments
from gradfit.engine.interpreter import Callee, Job, aligned, padded
from gradfit.engine.tape import Tape, build_tape
from gradfit.errors import InputError
from gradfit.formula.derivatives import differentiate
from gradfit.formula.dynamics import Dynamics
from gradfit.formula.graph import Node, Routine
from gradfit.jit.lanes import WIDTH

_BY_TIME = -1  # the number of a result that no tape may ask for
_FORCED_SHARE = 1 / 16  # of the span: the longest step, where a pulse in time might otherwise be missed
_RECORD_DOUBLES, _FEWEST_STEPS = 16_000_000, 1_000


class Accuracy(NamedTuple):
    """`tolerance` bounds the last term of a step's polynomial; the values' errors are a tenth of it, or less.

    `steps` may be tried, beside a few for each event.
    """

    tolerance: float
    steps: int


FULL = Accuracy(3e-9, limits.STEPS)


class Integration(Routine):
    """Its arguments are the time, the experiment's number, a shift of the state, then the parameters.

    Its results are the states, then the sensitivities of each in turn.
    """

    def __init__(
        self,
        dynamics: Dynamics,
        experiments: Experiments,
        accuracy: Accuracy = FULL,
        asked: Sequence[int] = (),
    ) -> None:
        self.dynamics, self.experiments, self.accuracy, self.asked = dynamics, experiments, accuracy, asked

    def states(self, time: Node, experiment: Node) -> dict[str, Node]:
        graph = time.graph
        args = [time, experiment, graph.zero, *map(graph.name, self.dynamics.parameters)]
        return {name: graph.call(self, k, args) for k, name in enumerate(self.dynamics.states)}

    @staticmethod
    def picked(nodes: Sequence[Node], pick: Callable[[Sequence[Node]], Node]) -> Node:
        """One of those in each row. If they are all states, a row reads just its own, and not every one."""
        if len(nodes) < 2 or not all(
            node.op == "call" and isinstance(node.value[0], Integration) for node in nodes
        ):
            return pick(nodes)
        graph, (time, experiment, _, *parameters) = nodes[0].graph, nodes[0].args
        shift = pick([graph.number(node.value[1]) for node in nodes])
        return graph.call(nodes[0].value[0], 0, [time, experiment, shift, *parameters])

    def partials(self, node: Node) -> Sequence[Node | float]:
        count, size, state = len(self.dynamics.states), len(self.dynamics.parameters), node.value[1]
        if not 0 <= state < count:
            raise _no_slope()
        results = [_BY_TIME, *range(count + state * size, count + (state + 1) * size)]
        by_time, *by_parameter = (node.graph.call(self, result, node.args) for result in results)
        return [by_time, 0, 0, *by_parameter]

    def giving(self, results: set[int]) -> Routine:
        if _BY_TIME in results:
            raise _no_slope()
        return Integration(self.dynamics, self.experiments, self.accuracy, sorted(results))

    def start(self, operands: Sequence[tuple[int, int]], block: int) -> Callee:
        from gradfit.engine.ode.reading import Reader, read_states

        count, size = len(self.dynamics.states), len(self.dynamics.parameters)
        values = [result for result in self.asked if result < count]
        pairs = [divmod(result - count, size) for result in self.asked[len(values) :]]
        wanted = sorted({parameter for _, parameter in pairs})
        components = values + [count + state * len(wanted) + wanted.index(j) for state, j in pairs]
        places = np.zeros(self.asked[-1] + 1, np.int64)
        places[self.asked] = range(len(components))
        stepper = self._stepper(tuple(self.dynamics.parameters[j] for j in wanted))
        reader = Reader(
            kernel=read_states.address,  # type: ignore[attr-defined]
            stepper=stepper,
            operands=np.array(operands, np.int64),
            parameters=size,
            width=len(wanted),
            places=places,
            components=np.array(components, np.int64),
            values=len(values),
            results=len(components),
            table=aligned(len(components) * block),
            events=self.experiments.events,
            first_events=self.experiments.edges * self.experiments.events.shape[1],
            spans=self.experiments.spans,
            experiments=len(self.experiments),
            experiment=-1,
        )
        reader.arrays.stepper = stepper
        return reader

    def _stepper(self, wanted: tuple[str, ...]) -> Any:
        from gradfit.engine.ode.radau import TABLES
        from gradfit.engine.ode.stepper import Stepper

        dynamics, (tape, layout) = self.dynamics, _laid_out(self.dynamics, wanted)
        count = len(dynamics.states)
        components = count * (1 + len(wanted))
        record_size = padded(components) + WIDTH * components
        # The records are only reserved: memory is taken as steps fill it.
        events, room = self.experiments.most_events, max(_RECORD_DOUBLES // record_size, _FEWEST_STEPS)
        steps = min(self.accuracy.steps + limits.STEPS_FOR_AN_EVENT * events, room + 2 * events)
        return Stepper(
            job=Job.of(tape),
            states=count,
            switches=len(dynamics.conditions),
            tolerance=self.accuracy.tolerance,
            signals=len(dynamics.signals),
            longest_share=_FORCED_SHARE if dynamics.is_forced else np.inf,
            most_attempts=steps,
            records=aligned((steps + 2) * record_size),
            record_size=record_size,
            stages=padded(components),
            begins=np.empty(steps + 3),
            lengths=np.empty(steps + 3),
            tables=TABLES,
            basis=aligned(WIDTH**2),
            rates=aligned(WIDTH * components),
            factors=aligned(WIDTH * count**2),
            peaks=np.empty(components),
            floors=np.empty(components),
            **layout,
        )


class Signals(Routine):
    """Its arguments are the time and the experiment's number, and its results the signals then."""

    def __init__(self, experiments: Experiments) -> None:
        self.experiments = experiments

    def start(self, operands: Sequence[tuple[int, int]], block: int) -> Callee:
        from gradfit.engine.ode.signals import SignalReader, read_signal

        return SignalReader(
            kernel=read_signal.address,  # type: ignore[attr-defined]
            operands=np.array(operands, np.int64),
            events=self.experiments.events,
            edges=self.experiments.edges,
            width=self.experiments.events.shape[1],
            experiments=len(self.experiments),
        )


def trouble_of(callee: Callee) -> str:
    """Why an integration ended early, with {time} for the name of the time."""
    from gradfit.engine.ode.stepper import BLOWN_UP, CHATTERING, OUT_OF_STEPS

    if not (stepper := getattr(callee.arrays, "stepper", None)):
        return ""
    moment = f"{{time}} = {stepper.origin + stepper.arrays.begins[stepper.steps]:g}"
    return {
        BLOWN_UP: f"The states blow up, or their rates have no value, near {moment}. Check the equations",
        OUT_OF_STEPS: f"The states need over {stepper.most_attempts:,} steps to pass {moment}. Fit a shorter time",
        CHATTERING: f"A comparison in the rates flips back and forth at {moment}. Smooth it, as with tanh",
    }.get(stepper.ending, "")


def _no_slope() -> InputError:
    return InputError(
        "The time of a differential equation must be exact, so leave sigma_x out, and any shape."
    )


@lru_cache(maxsize=256)
def _laid_out(dynamics: Dynamics, wanted: tuple[str, ...]) -> tuple[Tape, dict[str, Any]]:
    """The tape, and the fields of a `Stepper` that say where its outputs lie."""
    count, zero, moving = len(dynamics.states), dynamics.graph.zero, dynamics.moving
    functions = [*dynamics.rates, *dynamics.gaps, *dynamics.jumps]
    slopes = [differentiate(function, [*moving, *wanted]) for function in functions]
    columns = [[k for k in range(count) if row[k] is not zero] for row in slopes]
    by_state = [row[k] for row, own in zip(slopes, columns) for k in own]
    by_parameter = [node for row in slopes for node in row[count + 1 :]]
    by_time = [row[count] for row in slopes[count : count + len(dynamics.gaps)]]
    row_starts = np.cumsum([0, *map(len, columns)], dtype=np.int64)
    parts = [
        dynamics.rates,
        by_state[: row_starts[count]],
        [*dynamics.conditions, *dynamics.gaps, *by_parameter[: count * len(wanted)]],
        [*functions, *by_state, *by_parameter, *by_time, dynamics.beginning],
    ]
    outputs = [node for part in parts for node in part]
    tape = build_tape(outputs, dynamics.inputs, moving, WIDTH)
    offsets = dict(zip(outputs, tape.outputs.tolist()))
    named = {
        "functions": functions,
        "by_state": by_state,
        "by_parameter": by_parameter,
        "by_time": by_time,
        "conditions": dynamics.conditions,
    }
    return tape, {
        name: np.array([*map(offsets.get, nodes), 0], np.int64) for name, nodes in named.items()
    } | {
        "stops": tape.stops[np.cumsum([*map(len, parts)]) - 1],
        "row_starts": row_starts,
        "columns": np.array([*[k for own in columns for k in own], 0], np.int64),
        "beginning": offsets[dynamics.beginning],
    }
