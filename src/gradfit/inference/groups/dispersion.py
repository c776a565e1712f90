"""Scatter beyond a noise that was stated, which would make any difference between groups look significant."""

from gradfit.inference.collection import Collection
from gradfit.noise.base import ratio_test

_SIGNS = 0.1  # a p value. It is lenient, since overlooking the scatter costs more than allowing for it


def extra_scatter(curves: Collection) -> tuple[float, int] | None:
    """The residuals' variance as a multiple of the stated one, and its degrees of freedom, if it is larger."""
    outcomes, fitted = curves.outcomes, curves.outcomes.estimates.take(curves.outcomes.has_fit)
    if not curves.noise.is_known or curves.noise.is_robust or curves.noise.has_own_likelihood:
        return None
    dof = int(fitted.rows.sum()) - len(fitted.rows) * len(curves.own) - len(curves.shared)
    squares = float(fitted.pearson.sum())
    is_allowed_for = outcomes.is_allowed_for[outcomes.has_fit].all()
    return (
        (squares / dof, dof)
        if dof > 0 and not is_allowed_for and ratio_test(squares, dof)[1] < _SIGNS
        else None
    )
