"""From rows and options to findings, by the default solver or by a descent method."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gradfit.data.rows import Rows, Source
from gradfit.data.selection import Selection
from gradfit.descent.driver import descend_by, first_point, in_memory, stable_rate, tuned_start
from gradfit.descent.methods import Descent
from gradfit.engine.state import BUDGET_SPENT, DIVERGED
from gradfit.errors import InputError, Note
from gradfit.fitting.policy import Automatic
from gradfit.fitting.refusals import check_representable, undefined_everywhere
from gradfit.fitting.request import Options
from gradfit.inference.diagnosis import ENDINGS
from gradfit.inference.solution import Solution, Step
from gradfit.search.finder import PATIENCE
from gradfit.solvers.problem import Problem, Watcher

Callback = Callable[[Step], Any] | None


def solve(
    selection: Selection,
    source: Source,
    options: Options,
    callback: Callback = None,
    patience: int = PATIENCE,
) -> Solution:
    model = selection.binding.model
    check_enough_rows(source, len(model.parameters) - len(options.fixed))
    low, high = source.extent[source.inputs].tolist()
    if not (source.weighted or 1e-140 < (max(-low, high) or 1.0) < 1e140):
        raise InputError("The squares of y are beyond float64. Multiply or divide y by a power of ten.")
    if options.method and len(options.fixed) < len(model.parameters):
        found = _by_descent(selection, source, options, options.method, callback)
    else:
        found = _by_default(selection, options.problem(model, source), options, callback, patience)
        if found.plan.orthogonal and options.bounds and not _is_within(found, options):
            found = _by_default(selection, options.problem(model, source, False), options, callback, patience)
    found.selection = selection
    if options.method is None and not (type(source) is Rows and source.is_own):
        _ = (
            found.misfit,
            found.likelihood_constant,
            found.loss == "poisson" and found.dispersion,
        )  # now, while the caller's arrays are as they were
    return found


def check_enough_rows(source: Source, free: int) -> None:
    if source.count >= max(free, 1):
        return
    losses = [
        f"{count:,} {what}"
        for count, what in ((source.missing, "with a missing value"), (source.excluded, "left out"))
        if count
    ]
    why = f" (of {source.read:,}: {', '.join(losses)})" if losses else ""
    remedy = (
        "Add rows, fix some parameters, or use a simpler model."
        if source.count
        else "Check the data and where."
    )
    raise InputError(
        f"The model has {free} free parameters, but there are only {source.count} usable rows{why}. {remedy}"
    )


def _is_within(found: Solution, options: Options) -> bool:
    params = found.params()
    return all(low <= params[name] <= high for name, (low, high) in options.bounds.items())


def _watcher(problem: Problem, callback: Callback) -> Watcher | None:
    def watch(entry: np.ndarray) -> Any:
        assert callback
        return callback(Step(int(entry[0]), float(entry[1]), problem.plan.named(problem.point(entry[2:]))))

    return callback and watch


def _by_default(
    selection: Selection, problem: Problem, options: Options, callback: Callback, patience: int
) -> Solution:
    automatic = Automatic(problem, options.start, _watcher(problem, callback), patience)
    estimate = automatic.solve()
    if (
        automatic.searched or estimate.rank < estimate.size or estimate.loss == math.inf
    ) and patience == PATIENCE:
        check_representable(problem, estimate, selection.binding.columns)
    if not math.isfinite(estimate.loss):
        raise undefined_everywhere(problem, estimate.point)
    found = Solution(problem.plan, estimate, problem, [*selection.binding.notes, *automatic.notes])
    found.started = bool(automatic.start)
    if estimate.status >= BUDGET_SPENT:
        found.remarks = [*found.remarks, Note(estimate.status_name, ENDINGS[estimate.status])]
    return found


def _by_descent(
    selection: Selection, source: Source, options: Options, method: Descent, callback: Callback
) -> Solution:
    as_written = bool(method.learning_rate or method.ridge or options.bounds or options.start)
    problem = in_memory(options.problem(selection.binding.model, source, not as_written))
    plan = problem.plan
    scale = Automatic(problem, options.start).solve().robust_scale if problem.robust else 1.0
    if method.learning_rate or plan.linear == plan.size or len(options.start) == plan.size:
        start = first_point(problem, options.start, method.seed)
    else:
        start = tuned_start(problem, method, options.start, scale)
    estimate = descend_by(problem, method, start, scale, _watcher(problem, callback))
    if not len(estimate.history):
        if options.start:
            raise InputError("The loss is not finite at the start. Give another start, or leave it out.")
        raise undefined_everywhere(problem, start)
    found = Solution(problem.plan, estimate, problem, selection.binding.notes)
    found.method, found.started = method, bool(options.start)
    if estimate.status >= BUDGET_SPENT:
        text = ENDINGS[estimate.status]
        if estimate.status == DIVERGED and method.learning_rate:
            rate = stable_rate(problem, method, estimate.point, scale)
            text += f" The largest stable learning rate is about {rate:.3g}." if rate else ""
            text += " Use a lower rate, or leave it out and the method sets its own."
        found.remarks = [*found.remarks, Note(estimate.status_name, text)]
    return found
