"""Whether parameters differ between groups."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gradfit.data.labels import labels_to_list
from gradfit.errors import InputError
from gradfit.inference.collection import Collection
from gradfit.inference.comparison import Comparison, compare, p_text
from gradfit.inference.groups.contrasts import wald_test
from gradfit.inference.groups.derived import derive_all, is_vague, quantity_of
from gradfit.inference.groups.dispersion import extra_scatter
from gradfit.inference.groups.pooling import score_of_all
from gradfit.inference.quality import Score
from gradfit.noise import SQUARES
from gradfit.text import for_terminal, listing

_SIGNIFICANT = 0.05


class Difference(Comparison):
    """The groups' fit compared with the one in which they share the parameters: a positive ΔAICc favours the first."""

    sentence: str

    def __str__(self) -> str:
        return for_terminal(self.sentence)

    __repr__ = __str__


def differs(curves: Collection, asked: Sequence[str]) -> Difference:
    """By fitting again with them shared. Where that cannot answer, by Wald's test on the errors."""
    texts, has_fit = list(asked) or curves.own, curves.outcomes.has_fit
    owns = [[name for name in quantity_of(curves, text).free if name in curves.own] for text in texts]
    if not texts:
        raise InputError("The groups share every parameter, so none can differ. Share fewer.")
    for text in [text for text, own in zip(texts, owns) if not own]:
        raise InputError(
            f"{text} is shared or fixed, so it cannot differ. Use one of: {listing(curves.own)}."
        )
    if has_fit.sum() < 2:
        raise InputError("Fewer than two curves have a fit, so nothing can differ. Check the groups.")
    vague = is_vague(*derive_all(curves, texts)).any(axis=0)
    if curves.noise.is_robust or curves.source.is_fitted_alone or max(map(len, owns)) > 1:
        found = Difference(math.nan, *wald_test(curves, texts))
        p_value, figures, caution = found.p_value, f"Wald test on the errors, {p_text(found.p_value)}", ""
    else:
        apart, together = score_of_all(curves), _score_together(curves, {name for (name,) in owns})
        compared = compare(apart, together)
        found, figures = Difference(*compared), f"{compared.test}, ΔAICc = {compared.delta_aicc:.1f}"
        p_value, caution = _allowing_for_the_noise(curves, texts, apart, together)
        p_value = max(found.p_value, p_value)
    names, groups = " or ".join(texts), f"the {has_fit.sum():,} groups"
    claim = f"{names} differs between {groups}" if asked else f"the curves of {groups} differ"
    if math.isnan(p_value):
        found.sentence = f"The data cannot show whether {claim}."
    elif p_value < _SIGNIFICANT:
        found.sentence = f"{claim if asked else claim.capitalize()}: {figures}.{caution}"
    else:
        found.sentence = f"The data do not show that {claim}: {figures}.{caution}"
    if vague.any():
        labels = listing(np.array(labels_to_list(curves.key_columns))[vague].tolist(), 6)
        found.sentence += (
            f" The data of {labels} hardly determine {names}, so the test says little about those."
        )
    return found


def _score_together(curves: Collection, names: set[str]) -> Score:
    common, apart = curves.source.sharing(sorted(names)), score_of_all(curves)
    if (common.outcomes.has_fit != curves.outcomes.has_fit).any():
        raise InputError(
            f"Some curves have no fit with {listing(sorted(names))} shared. Leave them out, or use ratio."
        )
    fewer = len(names) * (
        int(curves.outcomes.has_fit.sum()) - 1
    )  # whether or not every curve determines them
    return replace(score_of_all(common), dof=apart.dof + fewer, counted=apart.counted - fewer)


def _allowing_for_the_noise(
    curves: Collection, texts: Sequence[str], apart: Score, together: Score
) -> tuple[float, str]:
    """Another p value with its words, where the noise is not as the test assumes."""
    if curves.noise.is_absolute and (scatter := extra_scatter(curves)):
        p_value = SQUARES.nested_test(
            max(together.merit - apart.merit, 0.0), together.dof - apart.dof, *scatter
        )[1]
        return p_value, f" Allowing for {scatter[0]:.2g} times the variance of counts, {p_text(p_value)}."
    if curves.outcomes.is_allowed_for.any() and (p_value := wald_test(curves, texts)[1]) >= 0:
        return p_value, f" Allowing for the uneven or correlated noise that was found, {p_text(p_value)}."
    return 0.0, ""
