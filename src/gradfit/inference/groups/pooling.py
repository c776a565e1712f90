"""The quality of many curves' fits, taken as one."""

from dataclasses import replace

import numpy as np

from gradfit.engine.estimate import Estimate
from gradfit.errors import InputError
from gradfit.inference.collection import Collection
from gradfit.inference.quality import Score


def score_of_all(curves: Collection) -> Score:
    """Curves that were fitted apart are taken to have one size of noise, as those of a shared fit have."""
    if curves.source.saved_score:
        return curves.source.saved_score
    outcomes, noise = curves.outcomes, curves.noise
    fitted = outcomes.estimates.take(outcomes.has_fit)
    if not outcomes.has_fit.any():
        raise InputError("No curve has a fit, so there is no quality to give. See their status.")
    totals = Estimate.blank(np.empty(0), 0)
    totals.sums[:], totals.pearson, totals.merit = (
        fitted.sums.sum(axis=0),
        fitted.pearson.sum(),
        fitted.merit.sum(),
    )
    variation = float(fitted.variation.sum())
    r2 = 1 - totals.rss / variation if variation > 0 else 1.0
    if outcomes.joint:
        score = Score.of(outcomes.joint, _marks(curves, totals))
        return replace(score, r2=r2) if curves.own else score  # with all shared, there is only one curve
    counted = int(fitted.rank.max()) * len(fitted.rank)  # a flat curve's parameters were fitted too
    dof = totals.rows - counted
    deviance, own = noise.deviance(totals), 0
    if curves.source.is_fitted_alone:
        scores = [
            Score.of(one)
            for one in map(curves.source.solution_of, np.flatnonzero(outcomes.has_fit).tolist())
            if one
        ]
        deviance, noise = sum(score.deviance for score in scores), scores[0].noise
        own = sum(score.noise_counted for score in scores) + (len(scores) - 1) * (not noise.is_known)
    else:
        for _, batch in curves.source.batches(outcomes.has_fit) if noise.weighting or noise.power else ():
            rows = batch.gathered(0).source
            deviance += noise.likelihood_constant(rows.y, rows.weights)
    numbers = totals.rss, totals.merit, noise.chi2(totals), deviance, r2
    return Score(
        noise,
        curves.source.noisy_inputs,
        _marks(curves, totals),
        totals.rows,
        dof,
        counted + own,
        own,
        *numbers,
    )


def _marks(curves: Collection, totals: Estimate) -> dict[str, float]:
    """Outputs with a noise of their own are weighted anew in each fit."""
    marks = Score.marks_of(totals, curves.noise)
    return {"rows": marks["rows"]} if curves.model.output_count > 1 else marks
