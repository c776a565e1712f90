"""The state of the default solver, and the layout of what it returns."""

import numpy as np

from gradfit.engine.interpreter import Job
from gradfit.engine.sweep import SUMS, summary_size
from gradfit.jit.kernels import Doubles, Integers, Struct, inline, struct

STATUSES: tuple[str, ...] = (
    "running",
    "converged",
    "epochs_done",
    "stopped",
    "budget_spent",
    "stalled",
    "diverged",
)
STATUSES += ("too_few_rows", "bad_data")  # of one curve among many, which alone would be refused
RUNNING, CONVERGED, EPOCHS_DONE, STOPPED, BUDGET_SPENT, STALLED, DIVERGED, TOO_FEW_ROWS, BAD_DATA = range(9)

# A result is this header, a sweep's sums, then the values, their errors, which of them depend on the
# others, the rows of a factor of their covariance, and the history.
STATUS, RANK, ILL_DETERMINED, ERROR_SCALE, ROBUST_SCALE, PEARSON, REJECTED_STEPS, MERIT = range(8)
START_REPLACED, AMBIGUOUS, UNEVEN, CORRELATED, HEADER = range(8, 13)  # marks that are left to the callers
VALUES = HEADER + SUMS
HISTORY_LENGTH = 256
EPSILON = 2.0**-52  # the precision of float64


@struct
class Solver(Struct):
    """Levenberg–Marquardt in progress. Its points hold the `linear` parameters first, and the fixed ones last."""

    job: Job
    size: int
    linear: int
    lower: Doubles
    upper: Doubles
    is_scale: Integers  # which parameters mean nothing once their error passes their value
    noise_known: int
    least_scale: float  # of a robust loss
    inner_size: int  # parameters that are fitted inside each sweep, and so use up rows
    projected: int  # whether the linear parameters go undamped: variable projection
    is_isotropic: (
        int  # whether a step's length is that in the nonlinear parameters themselves, as for logarithms
    )
    initial_radius: float  # the first trust radius, as a share of the usual one
    loss_tolerance: float  # a relative fall of the loss at which to stop short, for a search
    tolerance: float  # the relative error that may be left in a value
    precision: float  # of the derivatives
    accuracy: float  # of the values
    budget: int

    point: Doubles  # where the next sweep is wanted
    trial: Doubles  # that sweep's summary
    best: Doubles
    kept: Doubles  # the summary at `best`
    result: Doubles
    status: int
    phase: int
    sweeps: int
    steps: int
    moves: int
    corrections: int
    rescales: int
    slow_steps: int
    rejected_steps: int  # large steps that raised the loss
    radius: float
    rounding: float  # a change of the loss that rounding alone could make
    predicted_reduction: float  # the fall of the loss that the step under trial should bring
    full_reduction: float  # the fall that a full step from `best` should bring
    step_length: float
    damping: float

    norms: Doubles  # of the Jacobian's columns
    metric: Doubles  # the weights of the parameters in the length of a step
    step: Doubles
    proposal: Doubles
    feasible: Doubles
    held: Integers
    work: Doubles
    spare: Doubles

    @classmethod
    def of(cls, job: Job, size: int, linear: int, is_scale: np.ndarray) -> "Solver":
        points = ("point", "best", "lower", "upper", "proposal", "feasible")
        names = (*points, "norms", "metric", "step", "spare")
        solver = cls(
            job=job,
            size=size,
            linear=linear,
            is_scale=is_scale,
            precision=EPSILON,
            accuracy=EPSILON,
            trial=np.zeros(summary_size(size)),
            kept=np.zeros(summary_size(size)),
            result=np.zeros(history_offset(size) + HISTORY_LENGTH * (size + 2)),
            held=np.zeros(size + 1, np.int64),
            work=np.zeros((size + 1) ** 2),
            **dict(zip(names, np.zeros((len(names), max(job.inputs, size) + 1)))),
        )
        solver.linked_job = job  # as Python sees it; the field is a pointer
        solver.history_offset, solver.bounds = history_offset(size), ...  # those in `lower` and `upper`
        solver.options, solver.whole_point = None, solver.arrays.point[: job.inputs]
        return solver


@inline
def history_offset(size: int) -> int:
    return VALUES + size * (3 + size)
