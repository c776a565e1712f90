"""What a parameter's row can do to a recipe."""

import math
import re
from typing import Any

from gradfit.workbench.remedies import remedied
from gradfit.workbench.solving import Solved
from gradfit.workbench.work import Recipe

STOPS = 200  # of a slider
_CHOOSER = re.compile(r"(?i)\b(auto|poly)\s*$")
_OPEN_COUNT = re.compile(r"(\w+)\[\s*auto\s*\]")


def with_model(recipe: Recipe, number: int, model: str, solved: Solved | None) -> Recipe:
    """A model that was picked, not typed. It names no columns, so it keeps those that the last one found."""
    recipe, dataset = recipe.unconstrained(), recipe.datasets[number]
    if solved and len(solved.opened[number].numeric) > 2:
        parts = solved.fit().parts
        first = next(parts[name] for name in solved.fit().outputs if parts[name].table == number)
        found = [first.target] if first.target in solved.opened[number].names else []
        recipe = recipe.with_dataset(number, x=dataset.x or first.inputs, y=dataset.y or found)
    return recipe.with_dataset(number, model=model)


def with_choice(recipe: Recipe, chosen: str) -> Recipe:
    """With one of the models that `auto`, `poly` or `[auto]` compared written out."""
    counts = dict(re.findall(r"(\w+)\[([0-9]+)\]", chosen))
    model = _OPEN_COUNT.sub(lambda found: f"{found[1]}[{counts.get(found[1], 1)}]", recipe.datasets[0].model)
    return recipe.with_dataset(0, model=_CHOOSER.sub(chosen, model))


def constrained(recipe: Recipe, solved: Solved, kind: str, name: str, value: Any) -> Recipe:
    """`kind` is fixed, bounds, start, priors or shared, and None takes it away. It settles a choice of model."""
    if ranking := solved.fit().ranking:
        recipe = with_choice(solved.recipe, ranking[0].model)
    if kind == "shared":
        return recipe.but(shared=[*[own for own in recipe.shared if own != name], *[name] * bool(value)])
    return remedied(recipe, {kind: {name: None if value == (None, None) else value}})


def slider_ends(value: float, error: float, bounds: tuple[float | None, float | None]) -> tuple[float, float]:
    """Far enough to see the curve move, and within the bounds."""
    low, high = bounds
    if low is not None and high is not None and low < high:
        return low, high
    size = abs(value)
    reach = max(min(30 * error, max(size, 4 * error)), size / 50) if 0 < error < math.inf else size / 2 or 1.0
    return max(value - reach, -math.inf if low is None else low), min(
        value + reach, math.inf if high is None else high
    )


def at_stop(ends: tuple[float, float], stop: int) -> float:
    """With the digits that tell neighbouring stops apart."""
    step = (ends[1] - ends[0]) / STOPS or 1.0
    return min(max(round(ends[0] + stop * step, 1 - math.floor(math.log10(step))), ends[0]), ends[1])
