"""First values for shared parameters: those on which the curves, fitted apart, agree.

Apart, each curve ends in its own standard form. A falling curve then has the opposite slope to a rising one, and a
common term comes first in one curve and second in the next. So the curves' forms are matched before any median.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gradfit.data.rows import Rows
from gradfit.engine.estimate import Estimate
from gradfit.fitting import policy
from gradfit.models.parameters import EXPERIMENT
from gradfit.models.states import StateModel
from gradfit.search.variants import variants
from gradfit.solvers.batch import Batch, is_weak
from gradfit.solvers.problem import Problem

_PILOTS, _ANCHORS, _JUDGES, _RIVALS, _POOLED_ROWS = 200, 12, 24, 3, 2_000
JointFit = Callable[[Batch, np.ndarray], Estimate]  # from those shared values


class Match(NamedTuple):
    """A choice of one form for each curve."""

    moved: int  # curves that leave their standard form
    negative: int  # of the values
    discord: float
    values: np.ndarray


def first_values(whole: Batch, common: list[int], fit_jointly: JointFit) -> list[np.ndarray]:
    """The start if there is one, else what curves fitted apart agree on, and one fit to all rows."""
    typical = {name: float(np.median(values)) for name, values in whole.start.items()}
    names = [whole.parameters.free[place] for place in common]
    if all(name in typical for name in names):
        return [np.array([typical[name] for name in names])]
    found = []
    if len(long_enough := np.flatnonzero(whole.rows_per_curve > whole.parameters.size)):
        pilots = whole.take(long_enough[_some(len(long_enough), _PILOTS)])
        apart = policy.solve(pilots)
        sound = np.flatnonzero(~is_weak(apart))
        if len(sound := sound if len(sound) else np.flatnonzero(apart.merit < math.inf)):
            pilots = pilots.take(sound)
            match = _best(pilots, _matches(pilots, apart.point[sound], common), fit_jointly)
            if match.moved:  # no one curve then stands for all
                return [match.values]
            found.append(match.values)
    return [*found, policy.solve(_pooled(whole).but(start=typical), patience=2).point[common]]


def _pooled(whole: Batch) -> Problem:
    """All rows as one curve. With states, each row keeps the doses and constants of its own experiment."""
    if EXPERIMENT not in whole.parameters.places:
        return whole.alone.but(source=whole.source).gathered(_POOLED_ROWS)
    assert isinstance(whole.model, StateModel)
    some = whole.take(_some(len(whole), _JUDGES)).gathered(0)
    columns = np.insert(some.source.columns, 1, some.settings[:, -1].repeat(some.rows_per_curve), axis=0)
    rows = Rows(columns, some.source.inputs + 1).sample(_POOLED_ROWS)
    return Problem(whole.model.pooled.evaluator(whole.parameters.fixed), rows, whole.noise, whole.constraints)


def _some(count: int, most: int) -> np.ndarray:
    """Not every so many, since the kinds of curve on a plate often alternate."""
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


@np.errstate(all="ignore")
def _matches(pilots: Batch, points: np.ndarray, common: list[int]) -> list[Match]:
    """The match nearest to the standard forms, then those in which the curves agree better."""
    forms = variants(pilots, points, common)
    values = np.array(forms)[:, :, common]
    if len(forms) == 1:
        return [Match(0, 0, 0.0, _middle(values[0]))]
    errors = np.array([pilots.descend(form, budget=20).errors[:, common] for form in forms])
    errors = np.nan_to_num(errors, nan=np.inf) + 1e-6 * np.abs(values) + 1e-300

    def discords(aim: np.ndarray) -> np.ndarray:
        return np.log(np.hypot(1, (values - aim) / errors)).sum(axis=2)

    # An upright model's names would lose their meaning if every curve were turned over.
    anchors = values[: 1 if pilots.model.entry.upright else None, _some(len(points), _ANCHORS)]
    choices = np.unique([discords(aim).argmin(axis=0) for aim in np.concatenate(anchors)], axis=0)
    curves, matches = np.arange(len(points)), []
    for choice in choices:
        middle = _middle(values[choice, curves])
        discord = discords(middle)[choice, curves].sum()
        matches.append(Match(int(np.count_nonzero(choice)), int((middle < 0).sum()), discord, middle))
    # Mirror images agree equally well. Of those, the one that most curves have on their own is kept.
    kept: list[Match] = []
    for match in sorted(matches, key=lambda match: match[:3]):
        if not kept or match.discord < 0.99 * kept[-1].discord - 0.1:
            kept.append(match)
    return kept[:1] + kept[1:][-_RIVALS:]


def _middle(values: np.ndarray) -> np.ndarray:
    """The median, but never one between two signs, where a slope or a rate would vanish."""
    low, high = np.sort(values, axis=0)[[(len(values) - 1) // 2, len(values) // 2]]
    return np.where((low < 0) & (high > 0), high, (low + high) / 2)


def _best(pilots: Batch, matches: list[Match], fit_jointly: JointFit) -> Match:
    """An earlier match gives way only to a gain beyond chance, so that noise does not decide which term is which."""
    best, *rivals = matches
    if not rivals:
        return best
    judges = pilots.take(_some(len(pilots), _JUDGES)).gathered(0)
    freedom = (len(judges) - 1) * len(best.values)
    chance = (4 + 6 * math.sqrt(freedom)) / judges.rows_per_curve.sum()
    lowest = fit_jointly(judges, best.values)
    for rival in rivals:
        if (estimate := fit_jointly(judges, rival.values)).is_better(lowest, min(chance, 0.5)):
            best, lowest = rival, estimate
    return best._replace(values=lowest.point[: len(best.values)]) if lowest.converged else best
