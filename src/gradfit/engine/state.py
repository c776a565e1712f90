"""The state of the default solver, and the layout of what it returns."""

import numpy as np

from gradfit.engine.interpreter import Job
from gradfit.engine.sweep import SUMS, summary_size
from gradfit.jit.kernels import Doubles, Integers, Struct, struct

STATUSES = ("running", "converged", "epochs_done", "stopped", "budget_spent", "stalled", "diverged")
RUNNING, CONVERGED, EPOCHS_DONE, STOPPED, BUDGET_SPENT, STALLED, DIVERGED = range(7)

# A result is this header, a sweep's sums, then the values, their errors, which of them depend on the
# others, the rows of a root of their covariance, and the history.
STATUS, RANK, DOUBTFUL, ERROR_SCALE, ROBUST_SCALE, PEARSON, REJECTED_STEPS, HEADER = range(8)
VALUES = HEADER + SUMS
HISTORY_LENGTH = 256


@struct
class Solver(Struct):
    """The parameters that enter linearly come first, and the fixed ones follow the `size` free ones."""

    job: Job
    size: int
    linear: int
    lower: Doubles
    upper: Doubles
    bounded: int  # whether `lower` and `upper` may hold anything but infinities
    is_scale: Integers  # which parameters mean nothing once their error passes their value
    sigma_known: int
    least_scale: float  # of a robust loss
    elsewhere: int  # parameters that are fitted inside each sweep, and so use up rows
    projected: int  # whether the linear parameters go undamped: variable projection
    initial_radius: float  # the first trust radius, as a share of the usual one
    loss_tolerance: float  # a relative fall of the loss at which to stop short, for a search
    tolerance: float  # the relative error that may be left in a value
    precision: float  # of the derivatives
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
    crawls: int
    rejected_steps: int  # large steps that raised the loss
    radius: float
    noise: float  # a change of the loss that rounding alone could make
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
        names = (
            "point",
            "best",
            "lower",
            "upper",
            "norms",
            "metric",
            "step",
            "proposal",
            "feasible",
            "spare",
        )
        solver = cls(
            job=job,
            bounded=1,
            size=size,
            linear=linear,
            is_scale=is_scale,
            precision=2.0**-52,
            trial=np.zeros(summary_size(size)),
            kept=np.zeros(summary_size(size)),
            result=np.zeros(history_offset(size) + HISTORY_LENGTH * (size + 2)),
            held=np.zeros(size + 1, np.int64),
            work=np.zeros((size + 1) ** 2),
            **dict(zip(names, np.zeros((len(names), max(job.inputs, size) + 1)))),
        )
        solver.linked_job = job  # as Python sees it; the field is a pointer
        return solver


def history_offset(size: int) -> int:
    return VALUES + size * (3 + size)
