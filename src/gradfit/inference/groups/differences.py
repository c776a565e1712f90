"""Whether parameters differ between groups."""

import math
from collections.abc import Sequence

from gradfit.errors import InputError
from gradfit.inference.collection import Collection
from gradfit.inference.groups.contrasts import wald_test
from gradfit.inference.groups.derived import quantity_of
from gradfit.inference.groups.pooling import score_of_all
from gradfit.inference.quality import Comparison, compare, nested_test_text, p_text
from gradfit.text import for_terminal, listing

_SIGNIFICANT = 0.05


class Difference(Comparison):
    """The groups' fit compared with the one in which they share the parameters: a positive ΔAICc favours the first."""

    sentence: str

    def __str__(self) -> str:
        return for_terminal(self.sentence)

    __repr__ = __str__


def differs(curves: Collection, texts: Sequence[str]) -> Difference:
    """By fitting again with them shared. Where that cannot answer, by Wald's test on the errors."""
    texts = list(texts) or [name for name in curves.model.parameters if name in curves.own]
    if not texts:
        raise InputError("The groups share every parameter, so none can differ. Share fewer.")
    quantities, count = [quantity_of(curves, text) for text in texts], int(curves.outcomes.has_fit.sum())
    for text, quantity in zip(texts, quantities):
        if not set(quantity.free) & set(curves.own):
            raise InputError(
                f"{text} is shared or fixed, so it cannot differ. Use one of: {listing(curves.own)}."
            )
    if count < 2:
        raise InputError("Fewer than two curves have a fit, so nothing can differ. Check the groups.")
    owns = [[name for name in quantity.free if name in curves.own] for quantity in quantities]
    caution = ""
    if curves.noise.is_robust or curves.source.is_fitted_alone or max(map(len, owns)) > 1:
        found = Difference(math.nan, *wald_test(curves, texts))
        p_value, figures = found.p_value, f"Wald test on the errors, {p_text(found.p_value)}"
    else:
        common = curves.source.sharing([name for (name,) in owns])
        if (common.outcomes.has_fit != curves.outcomes.has_fit).any():
            raise InputError(
                f"Some curves have no fit with {listing(texts)} shared. Leave them out, or use ratio."
            )
        apart, together = score_of_all(curves), score_of_all(common)
        found = Difference(*compare(apart, together))
        p_value, figures = (
            found.p_value,
            f"{nested_test_text(apart, together)}, ΔAICc = {found.delta_aicc:.1f}",
        )
        if curves.outcomes.is_allowed_for.any() and (allowed := wald_test(curves, texts)[1]) >= 0:
            p_value, caution = (
                allowed,
                f" Allowing for the uneven or correlated noise that was found, {p_text(allowed)}.",
            )
    names, groups = " or ".join(texts), f"the {count:,} groups"
    if math.isnan(p_value):
        found.sentence = f"The data cannot show whether {names} differs between {groups}: see the errors."
    elif p_value < _SIGNIFICANT:
        found.sentence = f"{names} differs between {groups}: {figures}.{caution}"
    else:
        found.sentence = f"The data do not show that {names} differs between {groups}: {figures}.{caution}"
    return found
