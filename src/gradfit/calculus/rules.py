"""The descent methods on a function: the driver of the fits, run on one row whose loss is the function."""

import numpy as np

from gradfit import noise
from gradfit.calculus import newton
from gradfit.calculus.newton import Path
from gradfit.calculus.objective import Objective
from gradfit.data.rows import Rows
from gradfit.descent.methods import Descent
from gradfit.descent.runner import new_run, run_textbook
from gradfit.descent.tuning import run_tuned
from gradfit.engine.state import BUDGET_SPENT, DIVERGED, EPOCHS_DONE, STATUSES, STOPPED
from gradfit.engine.sweep import Summary
from gradfit.errors import Note
from gradfit.models.constraints import Constraints
from gradfit.models.formula import FormulaModel
from gradfit.solvers.problem import Problem, Watcher

_CLOSE = 1e-10  # of each variable's length: where a self-tuned run may stop
_CLOSE_ENOUGH = 1e-5  # and where it still counts as having arrived

OVERSHOT = Note(
    "diverged",
    "The steps grew without limit, so the best point before that is reported. "
    "Use a lower learning rate, or leave it out and the method sets its own.",
)
NOT_A_MINIMUM = Note(
    "stalled",
    "The method could go no lower, yet its end is not a minimum: it may be a saddle or a kink. "
    "Try another start, or the default method.",
)


class ObjectiveProblem(Problem):
    """A function as a problem.

    Its summaries hold the triangle of a sum of squares that has the function's gradient and curvature.
    """

    def __init__(self, objective: Objective) -> None:
        function = objective.function
        evaluator = FormulaModel(function.text, (" row",), function.names).evaluator(as_written=True)
        super().__init__(evaluator, Rows(np.zeros((2, 1)), 1), noise.Height(), Constraints())
        self.objective, self.order = objective, [function.names.index(name) for name in self.parameters.free]
        self.bounds = objective.bounds[:, self.order]
        self._negligible: dict[float, float] = {}  # for each value that was summarised

    def summarise(self, point: np.ndarray, width: int, scale: float = 1.0, plain: int = 0) -> Summary:
        objective, iterate = self.objective, self.objective.at(point[self.parameters.order])
        rows = np.zeros((1, width + 1))
        if width and np.isfinite(iterate.value):
            units, gradient, hessian = objective.derivatives(iterate.point)
            curvatures, vectors = np.linalg.eigh(hessian)
            slopes, lengths = gradient @ vectors, objective.lengths(iterate.point) / units @ np.abs(vectors)
            # Where the function hardly curves, this keeps a step to the size of the variables,
            # unless a step of that size would be lost in the rounding of the value.
            damping = np.minimum(np.abs(slopes) / lengths, slopes**2 / (1e6 * iterate.rounding))
            roots = np.sqrt((np.abs(curvatures) + damping + 1e-14) / 2)
            rows = (roots[:, None] * vectors.T / units)[:, self.order]
            rows = np.column_stack([rows, -slopes / (2 * roots)])
            self._negligible[iterate.value] = float(np.sum((_CLOSE * roots * lengths) ** 2))
        return Summary.of(iterate.value, rows)

    def negligible_fall(self, loss: float) -> float:
        return self._negligible.get(loss, 0.0)


def descend_by(objective: Objective, method: Descent, start: np.ndarray, watcher: Watcher | None) -> Path:
    problem = ObjectiveProblem(objective)
    columns = [0, 1, *[2 + k for k in problem.parameters.order]]
    run = new_run(problem, method, start[problem.order], 1.0)

    def watch(entry: np.ndarray) -> object:
        objective.magnitudes = np.maximum(objective.magnitudes, np.abs(entry[columns[2:]]))
        return watcher and watcher(entry[columns])

    if method.learning_rate:
        run_textbook(problem, method, run, watcher and watch)
    else:
        run_tuned(problem, method, run, watch)
    history = run.arrays.history[: run.entries][:, columns]
    if run.status in (STOPPED, EPOCHS_DONE):
        return Path(history, STATUSES[run.status])

    # The default descent only judges the end. The point reported is the method's own.
    end = objective.at(history[history[:, 1].argmin() if run.status == DIVERGED else -1, 2:])
    lengths = objective.lengths(end.point)
    check = newton.descend(objective, end.point)
    if method.learning_rate:
        return Path(history, "diverged", OVERSHOT if check.status == "converged" else check.note)
    if check.status != "converged":
        return Path(history, check.status, check.note)
    minimum = objective.at(check.history[-1, 2:])
    distance, gap = np.abs((minimum.point - end.point) / lengths).max(), end.value - minimum.value
    is_flat_minimum = distance <= 1e-2 and gap <= 1e-14 * (history[0, 1] - end.value)
    if distance <= _CLOSE_ENOUGH or is_flat_minimum or gap <= 1e3 * (end.rounding + minimum.rounding):
        return Path(history, "converged")
    note = newton.OUT_OF_STEPS if run.status == BUDGET_SPENT else NOT_A_MINIMUM
    return Path(history, note.code, note)
