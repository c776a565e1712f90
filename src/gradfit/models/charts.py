"""A model with states, roughly integrated, in coordinates in which a step of 1 is a natural one for each parameter."""

from typing import NamedTuple

import numpy as np

from gradfit.engine.state import Solver
from gradfit.formula.graph import substitute
from gradfit.models.integration import Accuracy
from gradfit.models.parameters import Parameters
from gradfit.models.states import StateEvaluator, StateModel

ROUGH = 1e-4  # a tolerance that leaves errors well below any noise that a search need tell apart


class Chart(NamedTuple):
    """For each nonlinear parameter, the value at the coordinate u is

        centre + slope*u + rising*exp(u) + falling*exp(-u)

    So it may be a plain shift, a logarithm, or a hyperbolic sine, which is a logarithm that can pass zero.
    """

    centre: np.ndarray
    slope: np.ndarray
    rising: np.ndarray
    falling: np.ndarray

    def values(self, coordinates: np.ndarray) -> np.ndarray:
        growth = np.exp(coordinates)
        return self.centre + self.slope * coordinates + self.rising * growth + self.falling / growth

    @np.errstate(all="ignore")
    def coordinates(self, values: np.ndarray) -> np.ndarray:
        """Minus infinity for a value that a logarithm cannot reach."""
        shift = values - self.centre
        curved = np.where(
            self.falling != 0, np.arcsinh(shift / (2 * self.rising)), np.log((shift / self.rising).clip(0))
        )
        return np.where(self.slope != 0, shift / self.slope, curved)


class ChartEvaluator(StateEvaluator):
    """Its points hold coordinates in place of the nonlinear parameters, and end in the numbers of a `Chart`."""

    def __init__(self, model: StateModel, whole: Parameters, steps: int) -> None:
        accuracy, graph, changes = Accuracy(ROUGH, steps), model.system.graph, {}
        settings = [[f" {field} of {name}" for name in whole.nonlinear] for field in Chart._fields]
        for name, *own in zip(whole.nonlinear, *settings):
            u, (centre, slope, rising, falling) = graph.name(name), map(graph.name, own)
            changes[u] = centre + slope * u + rising * u.apply("exp") + falling / u.apply("exp")
        held = (*whole.inputs[whole.size :], *[name for row in settings for name in row])
        expression = substitute(model.expression(accuracy), changes)
        parameters = Parameters(
            whole.free, held, whole.free[: whole.linear], expression, whole.columns, graph.one
        )
        super().__init__(model, parameters, accuracy)

    def new_solver(self) -> Solver:
        solver = super().new_solver()
        solver.is_isotropic, solver.precision = 1, 1e-8
        return solver
