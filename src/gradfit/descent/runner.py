"""Setting up the compiled driver, and leading a run at a given learning rate."""

import math
from functools import partial

import numpy as np

from gradfit import progress
from gradfit.data.rows import Rows
from gradfit.descent.methods import Descent
from gradfit.engine.epochs import EPOCHS_KEPT, record_epoch, run_epochs
from gradfit.engine.interpreter import Job, aligned, padded
from gradfit.engine.rules import RULES, Run
from gradfit.engine.state import DIVERGED, EPOCHS_DONE, RUNNING, STOPPED
from gradfit.engine.sweep import summary_size
from gradfit.engine.tape import Tape, build_tape
from gradfit.formula.structure import terms
from gradfit.jit.lanes import WIDTH
from gradfit.models.formula import TapeEvaluator
from gradfit.models.program import point_at
from gradfit.solvers.blocks import Penalty
from gradfit.solvers.problem import SLICE, Problem, Watcher

DEFAULT_EPOCHS = 1_000
_CACHED_CELLS = 250_000  # past this, the losses in the history are estimates, and rows are shuffled in runs
_RUN_LENGTH = 16  # neighbouring rows that stay together in such a shuffle
_BLOW_UP = 1e8  # times the first loss
_SEED_MIXER = 2_654_435_761  # Knuth's multiplicative hash, which sets near seeds far apart


def ridge_weights(problem: Problem, ridge: float) -> np.ndarray:
    parameters = problem.parameters
    bare = {node.value for _, node in terms(parameters.expression)} if ridge else set()
    return np.array([0.0 if name in bare else ridge for name in parameters.free])


def with_ridge(problem: Problem, ridge: float) -> Problem:
    """The problem whose loss, summed over the rows, includes the penalty."""
    if not ridge:
        return problem
    roots = np.sqrt(ridge_weights(problem, ridge) * problem.source.count)
    return problem.but(further=(Penalty(partial(_ridge_rows, roots)),))


def _ridge_rows(roots: np.ndarray, point: np.ndarray) -> np.ndarray:
    return np.column_stack([np.diag(roots), -roots * point[: len(roots)]])


def _row_tape(evaluator: TapeEvaluator) -> tuple[Tape, np.ndarray]:
    """A tape of a linear model's offset and derivatives, less those that are plain columns; and those columns."""
    if "rows" not in evaluator.cache:
        parameters = evaluator.parameters
        places = {name: k for k, name in enumerate(parameters.columns)}
        plain = [places.get(column.value, -1) for column in evaluator.jacobian]
        computed = [column if k < 0 else column.graph.zero for k, column in zip(plain, evaluator.jacobian)]
        tape = build_tape([evaluator.offset, *computed], parameters.inputs, parameters.columns, 128)
        evaluator.cache["rows"] = tape, np.array([*plain, -1], np.int64)
    return evaluator.cache["rows"]


def _adjacent(rows: Rows, plain_columns: np.ndarray) -> int:
    """How many of the first columns are neighbours in one matrix, so that a row of them is copied at once."""
    layout = np.frombuffer(rows.packed, np.int64).reshape(-1, 2)[plain_columns]
    in_step = (layout - layout[0] == np.outer(np.arange(len(layout)), [8, 0])).all(axis=1)
    in_step &= plain_columns >= 0
    return int(in_step.argmin()) if in_step[:WIDTH].sum() == WIDTH else 0


def new_run(problem: Problem, method: Descent, start: np.ndarray, scale: float) -> Run:
    evaluator, rows, size = problem.evaluator, problem.source, problem.parameters.size
    assert isinstance(rows, Rows) and isinstance(evaluator, TapeEvaluator)
    batch = method.batch_of(rows.count)
    by_rows = problem.parameters.is_linear and batch < 2 * WIDTH
    tape, plain_columns = _row_tape(evaluator) if by_rows else (evaluator.tape, np.full(size + 1, -1))
    job, scorer = Job.of(tape), Job.of(evaluator.tape)
    constrained = method.looks_ahead or method.ridge > 0 or problem.bounds is not None
    for each in (job, scorer):
        point_at(each, rows, (problem.noise.code, scale, 0, 0.0))
    shuffle = method.shuffle and batch < rows.count
    fits_cache = rows.count * len(rows.columns) <= _CACHED_CELLS
    run_length = 1 if fits_cache else 4 * _RUN_LENGTH if size > 100 else _RUN_LENGTH
    job.shuffled = shuffle
    job.attach("order", np.zeros(rows.count + job.block if shuffle else 1, np.int64))
    width = padded(size)
    vectors = ("point", "probe", "gradient", "step", "m", "v", "ridge", "lower", "upper")
    beta1, beta2, epsilon = method.memory
    run = Run(
        job=job,
        scorer=scorer,
        size=size,
        rows=rows.count,
        batch=batch,
        by_rows=by_rows,
        rule=RULES[method.rule],
        base_rate=method.learning_rate or 0.0,
        decay=method.decay,
        beta1=beta1,
        beta2=beta2,
        beta1_power=1.0,
        beta2_power=1.0,
        epsilon=epsilon,
        lookahead=method.lookahead,
        constrained=constrained,
        plain_columns=plain_columns,
        adjacent=_adjacent(rows, plain_columns),
        is_plain=batch == 1 and method.rule == "plain" and problem.noise.is_quadratic and not constrained,
        inputs=start.copy(),
        block=aligned(width * (job.block + 4) if by_rows else 0),
        columns=aligned(WIDTH * job.block),
        summary=aligned(max(summary_size(0), width)),
        shuffle=shuffle,
        runs=np.arange(-(-rows.count // run_length) + 1 if shuffle else 1),
        run_length=run_length,
        random=method.seed * _SEED_MIXER % 2**62 + 1,
        exact_loss=fits_cache or batch == rows.count,
        ceiling=math.inf,
        best=np.zeros(size + 2),
        history=np.empty((EPOCHS_KEPT, size + 2)),
        spacing=1,
        **dict(zip(vectors, aligned(len(vectors) * width).reshape(-1, width))),
    )
    run.jobs = job, scorer
    arrays = run.arrays
    arrays.lower[:size], arrays.upper[:size] = problem.limits
    arrays.ridge[:size] = ridge_weights(problem, method.ridge)
    arrays.point[:size] = arrays.probe[:size] = start[:size].clip(*problem.limits)
    return run


def position(problem: Problem, run: Run) -> np.ndarray:
    return problem.point(run.arrays.point[: run.size])


def rows_per_slice(problem: Problem, run: Run) -> int:
    whitening, tape = run.size**2 // 8 if run.whitened else 0, 0 if run.by_rows else problem.evaluator.cost
    return 1 + SLICE // (20 + run.size + whitening + tape)


def tell(watcher: Watcher | None, run: Run) -> None:
    if watcher and run.status == RUNNING and watcher(run.arrays.history[run.entries - 1]):
        run.status = STOPPED


def run_textbook(problem: Problem, method: Descent, run: Run, watcher: Watcher | None) -> None:
    epochs, rows = method.epochs or DEFAULT_EPOCHS, run.rows
    scored = problem
    if not run.exact_loss:
        scored = problem.but(source=problem.source.sample(_CACHED_CELLS // (run.size + 30)))
    summary = scored.summarise(position(problem, run), 0, run.jobs[0].scale)
    first = summary.loss / scored.source.count
    record_epoch(run, first)
    # Rules that divide by the gradient's size may leap far at first, and yet come back.
    growth = _BLOW_UP if not run.epsilon and problem.noise.is_quadratic else _BLOW_UP**3
    run.ceiling = growth * (abs(first) + summary.y_size / scored.source.count) or math.inf
    tell(watcher, run)
    while run.status == RUNNING and run.epoch < epochs:
        epoch = run.epoch
        run_epochs(run, epoch + 1 if watcher else epochs, rows_per_slice(problem, run))
        progress.tick(run.epoch * rows + run.position, epochs * rows)
        if run.epoch > epoch:
            tell(watcher, run)
    if run.status == RUNNING:
        losses = run.arrays.history[: run.entries, 1][-20:]
        is_growing = len(losses) > 5 and (np.diff(losses) > 0).all() and losses[-1] - first > 10 * abs(first)
        is_diverging = is_growing and losses[-1] - losses[-2] > losses[1] - losses[0]
        run.status = DIVERGED if is_diverging else EPOCHS_DONE
