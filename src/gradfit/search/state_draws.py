"""Candidates for a model with states, and the chart in which they descend."""

import math

import numpy as np

from gradfit.data.rows import Rows
from gradfit.formula.graph import names_in, walk
from gradfit.formula.operations import JUMPS, KINKS
from gradfit.formula.structure import terms
from gradfit.formula.system import own_names
from gradfit.models.charts import Chart
from gradfit.models.parameters import EXPERIMENT
from gradfit.models.states import StateModel
from gradfit.search.sizes import Balances, Sizer, logarithms_in, roots_of
from gradfit.solvers.problem import Problem

_EXPONENTS = (1.0, 2.0, 4.0, 0.5)  # with which powers are drawn
_REACH = 16.0  # of a coordinate from the middle of its draws: seven decades
_NEAR_ZERO = 0.03  # of a parameter's typical size, within which a chart that passes zero is straight


class StateSampler:
    """A source of values for the nonlinear parameters. Those that the problem's start holds are not drawn.

    Most are sizes. `moments` are times at which something happens, `seen` are initial values of measured states,
    and `signed` may well be negative.
    """

    def __init__(self, problem: Problem, rows: Rows) -> None:
        model, parameters = problem.model, problem.parameters
        assert isinstance(model, StateModel)
        self.system, self.names, self.start = model.system, parameters.nonlinear, problem.start
        self.low, self.high = problem.limits[:, parameters.linear :]
        self.random = np.random.default_rng(0)
        self.times = np.unique(rows.columns[0])
        self.first = min(self.times[0], model.dynamics.fixed_beginning)
        self.span = (self.times[-1] - self.first) or 1.0
        gaps = np.diff(self.times, prepend=self.first)
        self.shortest = np.quantile(gaps[gaps > 0], 0.05, method="lower") if gaps.any() else self.span
        numbers = rows.columns[rows.inputs - 1] if model.is_stacked else np.zeros(rows.count)
        curves = {curve.output.name: rows.y[numbers == k] for k, curve in enumerate(model.curves)}
        self._read_roles(curves)
        held = dict(zip(parameters.inputs[parameters.size :], np.asarray(problem.settings).tolist()))
        known = model.column_sizes(held.get(EXPERIMENT)) | held | problem.start
        known[self.system.equations.time] = self.span
        drawn = tuple(name for name in parameters.free if name not in problem.start)
        outputs = [curves[output.name] for output in self.system.outputs]
        self.balances = [
            Sizer(self.system, drawn, known, dict.fromkeys(self.exponents, power)).balances(outputs)
            for power in (_EXPONENTS if self.exponents else _EXPONENTS[:1])
        ]
        self.places = [(k, drawn.index(name)) for k, name in enumerate(self.names) if name in drawn]
        self.typical = np.median(np.abs(self.draw(63)), axis=0).clip(1e-300)

    def _read_roles(self, curves: dict[str, np.ndarray]) -> None:
        system, free = self.system, set(self.names) - self.start.keys()
        nodes, time = walk(*roots_of(system)), system.graph.name(system.equations.time)
        self.logarithms = logarithms_in(nodes)
        powers = {name for node in nodes if node.op == "pow" for name in names_in(node.args[1])}
        self.exponents = sorted((powers & free) - self.logarithms.keys())
        meetings = [node.args for node in nodes if node.op in JUMPS | KINKS | {"sub"} and time in node.args]
        self.moments = {arg.value for args in meetings for arg in args}
        self.moments |= {state.since.value for state in system.states if state.since}
        in_rates = (
            set(own_names(*[state.rate for state in system.states])) - self.moments - set(self.exponents)
        )
        self.rates = [k for k, name in enumerate(self.names) if name in in_rates & free]
        self.seen: dict[str, np.ndarray] = {}
        self.signed = {state.initial.value for state in system.states if state.name[-1] == "'"}
        measured = {
            value.value: curves[output.name] for value, output in zip(system.unsolved_outputs, system.outputs)
        }
        for state in system.states:
            if len(measured.get(state.name, ())) and state.initial.value in free:
                self.seen[state.initial.value] = measured[state.name]
        if any(y.min(initial=0.0) < -0.2 * y.max(initial=0.0) for y in curves.values()):
            self.signed |= {state.initial.value for state in system.states}
            self.signed |= {term.value for state in system.states for _, term in terms(state.rate)}

    def draw(self, count: int, negative_share: float = 0.0) -> np.ndarray:
        """A row for each candidate, within the bounds."""
        values, choices = (
            np.empty((count, len(self.names))),
            self.random.integers(len(self.balances), size=count),
        )
        logs = np.choose(choices[:, None], [self._logarithms(balances, count) for balances in self.balances])
        for k, place in self.places:
            values[:, k] = self._values(self.names[k], logs[:, place].clip(-690, 690), negative_share)
            if self.names[k] in self.exponents:
                values[:, k] = np.take(_EXPONENTS, choices)
        for name in self.start.keys() & set(self.names):
            values[:, self.names.index(name)] = self.start[name]
        values = np.where((values < self.low) | (values > self.high), -values, values)
        return self._within_bounds(np.where((values < self.low) | (values > self.high), -values, values))

    def _logarithms(self, balances: Balances, count: int) -> np.ndarray:
        """In some draws all terms act at one pace, as in an oscillator, and in others each at its own."""
        random, slowest = self.random, -math.log(2 * self.span)
        width = math.log(3 / self.shortest) - slowest
        common, own = random.random((count, 1)), random.random((count, len(balances.timed)))
        freedom = random.random((count, 1))
        paces = slowest + width * (common + freedom * (own - common))
        slack = np.where(balances.timed, paces, 0.0) + freedom * random.standard_normal(own.shape)
        scatter = (0.3 + 2 * freedom**2) * random.standard_normal((count, len(balances.centre)))
        return balances.centre + slack @ balances.response.T + scatter

    def _values(self, name: str, logs: np.ndarray, negative_share: float) -> np.ndarray:
        random, count = self.random, len(logs)
        if name in self.logarithms:
            return logs / self.logarithms[name]
        if name in self.moments:
            is_lag = any(state.since and state.since.value == name for state in self.system.states)
            edges = np.append(self.times[0] - self.shortest, self.times)
            shares = random.random(count) ** (3 if is_lag else 1)
            return np.interp(shares, np.linspace(0, 1, len(edges)), edges)
        values = np.copysign(
            np.exp(logs), random.random(count) - (0.5 if name in self.signed else negative_share)
        )
        if name in self.seen:
            y = self.seen[name]
            faint = (
                0.03 * np.ptp(y) * 10 ** random.uniform(-3, 0, count)
            )  # a first value may be lost in the noise
            near = (
                y[0]
                if y[0] > 0.05 * np.ptp(y) or name in self.signed
                else np.maximum(faint, y[0] * (logs % 1 < 0.5))
            )
            values = np.where(random.random(count) < 0.85, near, values)
        return values

    def _within_bounds(self, values: np.ndarray) -> np.ndarray:
        """A value past a bound goes a little way inside it."""
        with np.errstate(all="ignore"):
            edges = values.clip(self.low, self.high)
            room = np.fmin(self.high - self.low, np.abs(np.where(edges != 0, edges, values)))
        return edges + np.sign(edges - values) * room * self.random.random(values.shape) ** 2

    def chart(self, passes_zero: bool) -> tuple[Chart, np.ndarray]:
        """With the bounds of its coordinates. Unless it `passes_zero`, only parameters that may well be negative do."""
        chart = Chart(*np.zeros((4, len(self.names))))
        for k, name in enumerate(self.names):
            size, start = self.typical[k], self.start.get(name, 1.0)
            if name in self.logarithms:
                chart.centre[k], chart.slope[k] = np.median(self.draw(31)[:, k]), 1 / self.logarithms[name]
            elif name in self.moments:
                chart.centre[k], chart.slope[k] = self.times[0], self.span / 8
            elif name in self.signed or start == 0:
                size = np.abs(self.seen[name]).max() if name in self.seen else size if start else 1.0
                chart.rising[k], chart.falling[k] = size / 4, -size / 4
            elif passes_zero:
                chart.rising[k], chart.falling[k] = _NEAR_ZERO * size, -_NEAR_ZERO * size
            else:
                chart.rising[k] = -size if self.high[k] <= 0 or start < 0 else size
        bounds = np.sort(chart.coordinates(np.array([self.low, self.high])), axis=0)
        return chart, bounds.clip(np.minimum(bounds[1] - 1, -_REACH), np.maximum(bounds[0] + 1, _REACH))
