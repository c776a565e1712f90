"""Which field a refusal is about, so that it can be shown there."""

from gradfit.errors import InputError
from gradfit.workbench.call import BY_ROW, CONSTRAINTS, SETTINGS
from gradfit.workbench.work import Recipe

Culprit = tuple[str, str]  # a field of the recipe, and for a constraint its parameter's name

WITH_A_MESSAGE = ("where", "noise", *BY_ROW, *CONSTRAINTS)  # these have room for one beside them
_MARKED = (*WITH_A_MESSAGE, "span", *SETTINGS)


def blamed(error: InputError, recipe: Recipe, last_good: Recipe | None) -> set[Culprit]:
    """The field that the refusal names, or the only one changed since the last good fit; else nothing."""
    where = recipe.where.strip()
    if error.place and where and (error.place[0] == where or error.place[0].startswith(f"({where}) and ")):
        return {("where", "")}
    if recipe.loss == "binomial" and "to its trials" in str(error):
        return {("trials", "")}
    if last_good is None or error.code == "cancelled":
        return set()
    changed: set[Culprit] = set()
    for field in Recipe.model_fields:
        new, old = getattr(recipe, field), getattr(last_good, field)
        if field in CONSTRAINTS:
            changed |= {(field, name) for name, _ in new.items() ^ old.items()}
        elif new != old:
            changed.add((field, ""))
    is_one_place = len({name or field for field, name in changed}) == 1
    return changed if is_one_place and all(field in _MARKED for field, _ in changed) else set()
