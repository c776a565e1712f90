"""Profile intervals of many curves. Their walks go in step, so that each turn is one compiled loop of descents."""

import math
from typing import Any

import numpy as np

from gradfit import progress
from gradfit.inference import profile
from gradfit.inference.collection import Collection
from gradfit.inference.groups.derived import derive_all, quantity_of
from gradfit.inference.outcomes import Outcomes
from gradfit.inference.quantity import Quantity
from gradfit.inference.substitution import OPEN, in_place_of, is_plain, pivot_of, rewritten, through_parameter
from gradfit.inference.walk import Answer, first_step, lead, walk_to_end
from gradfit.noise.binomial import Binomial
from gradfit.search.approach import feasible
from gradfit.solvers.batch import Batch
from gradfit.solvers.bulk import descend_all, is_quick

_SWEEPS = 500  # to plan with: a few blank wells take most of the time, so the threads need small shares


class Intervals:
    """At one level. It keeps what it has found, since quantities share the work on their parameter."""

    def __init__(self, curves: Collection, level: float) -> None:
        self.curves, self.level, self.reach = curves, level, curves.outcomes.doubt.quantile(level)
        self.found: dict[str, np.ndarray] = {}

    def of(self, text: str) -> np.ndarray:
        """A row of lower ends and one of upper, as each curve's own fit gives them."""
        quantity = quantity_of(self.curves, text)
        if text not in self.found:
            self.found[text] = self._find(text, quantity)
        return self.found[text]

    def is_profiled(self, quantity: Quantity) -> bool:
        """Otherwise the interval is the value ± t errors."""
        curves = self.curves
        is_parabola = quantity.is_linear and curves.parameters.is_linear and curves.noise.is_quadratic
        is_parabola &= not (curves.ranges or curves.source.noisy_inputs)
        return bool(quantity.free) and not (is_parabola or curves.shared)

    @np.errstate(all="ignore")
    def by_errors(self, text: str) -> np.ndarray:
        (values,), (errors,) = derive_all(self.curves, [text])
        quantity = quantity_of(self.curves, text)
        ends = np.where(np.isfinite(values), quantity.around(values, errors, self.reach), values)
        return ends.clip(*self.curves.ranges.get(quantity.root.value, OPEN))

    def _find(self, text: str, quantity: Quantity) -> np.ndarray:
        curves, ends = self.curves, self.by_errors(text)
        if not self.is_profiled(quantity):
            return ends
        (values,), (errors,) = derive_all(curves, [text])
        waiting = np.isfinite(values) & (self.reach < math.inf)
        waiting &= curves.noise.is_known | ~curves.outcomes.estimates.is_exact
        params, found = dict(zip(curves.model.parameters, curves.outcomes.values)), np.full_like(ends, np.nan)
        if quantity.follows_one_parameter:
            found = through_parameter(quantity, params, self.of(quantity.free[0]))
        for places, batch in curves.source.batches(waiting & np.isnan(found[0])):
            name = quantity.root.value or pivot_of(batch, quantity)
            if name and _can_go_in_step(batch):
                batch = batch if quantity.root.value else in_place_of(name, batch, quantity)
                own = {key: column[places] for key, column in (params | {name: values}).items()}
                found[:, places] = _ends_in_step(
                    batch, name, own, curves.outcomes, places, errors[places], self.reach[places]
                )
        alone = np.flatnonzero(waiting & np.isnan(found).any(axis=0))
        for done, index in enumerate(alone.tolist()):
            if solution := curves.source.solution_of(index):
                found[:, index] = profile.interval(solution, text, self.level)
            progress.tick(done, len(alone))
        return np.where(waiting, found, ends)


def _can_go_in_step(batch: Batch) -> bool:
    """A robust loss has a scale for each curve, and a binomial one may have separated outcomes."""
    return (
        is_plain(batch)
        and is_quick(batch)
        and not (batch.noise.is_robust or isinstance(batch.noise, Binomial))
    )


@np.errstate(all="ignore")
def _ends_in_step(
    batch: Batch,
    name: str,
    params: dict[str, np.ndarray],
    outcomes: Outcomes,
    places: np.ndarray,
    errors: Any,
    reach: Any,
) -> np.ndarray:
    """Of a parameter. They are NaN for a curve whose rows are no longer those that were fitted."""
    parameters, best, values = batch.parameters, outcomes.estimates.take(places), params[name]
    points = np.column_stack([params[own] for own in parameters.inputs])
    allowed: Any = batch.noise.allowed_rise(reach, best)
    for k in np.flatnonzero(outcomes.is_allowed_for[places]).tolist():
        # The loss's rise is reckoned on the textbook's error.
        growth = errors[k] / batch.curve(k).assess(points[k]).errors[parameters.places[name]]
        allowed[k] *= growth**2 if 0 < growth < math.inf else 1.0
    allowed += best.rounding + 1e-300
    held, size = rewritten(batch, parameters.expression, (name, *parameters.fixed)), parameters.size - 1

    options = profile.holding(best.loss, allowed)

    def answer(walks: list[int], targets: Any, nears: Any) -> list[Answer]:
        owners, starts = np.array(walks) // 2, np.array(nears)
        starts[:, size] = targets
        part = held.take(owners).but(settings=starts[:, size:])
        ends = descend_all(part, feasible(part, starts), sweeps=_SWEEPS, projected=1, **options)
        rises = np.sqrt(np.maximum(ends.loss - best.loss[owners], 0.0) / allowed[owners])
        progress.tick()
        return list(zip(ends.point, targets, rises.tolist()))

    starts, limits = (
        np.column_stack([params[own] for own in held.parameters.inputs]),
        batch.ranges.get(name, OPEN),
    )
    spans = np.ptp(batch.x_ends, axis=0) * (name in parameters.roles.positions)
    steps = map(first_step, values.tolist(), (reach * errors).tolist(), spans.tolist())
    walks = [
        walk_to_end(start, value, side * step, limit, name in parameters.roles.scales and value != 0)
        for start, value, step in zip(starts, values.tolist(), steps)
        for side, limit in zip((-1, 1), limits)
    ]
    ends = np.reshape(lead(walks, answer), (-1, 2)).T.clip(*limits)
    is_same = np.abs(batch.loss_at(points) - best.loss) <= 1e-5 * np.abs(best.loss) + 1e4 * best.rounding
    return np.where(is_same, ends, np.nan)
