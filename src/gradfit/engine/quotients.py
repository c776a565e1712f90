"""Difference quotients of a called function, from its values at a point and at a step from it in each parameter."""

from gradfit.engine.triangle import dot
from gradfit.jit.kernels import Doubles, at, kernel
from gradfit.jit.lanes import WIDTH, broadcast, fma, load, store, total

# A step should change the curve by about its own relative size. These limits are on the square of that ratio.
FAINTEST, STRONGEST = 1e-6, 1e6


@kernel
def to_quotients(
    table: Doubles, width: int, count: int, relative: float, steps: Doubles, ratios: Doubles
) -> int:
    """Turn the `width` rows after the first into derivatives, and return how many of their steps were poor.

    `ratios` get the squares of each change, over those that a step of that `relative` size should bring.
    """
    wanted, whole, poor = dot(table, table, count) * relative * relative, count & -WIDTH, 0
    for k in range(width):
        row, step, by_lane = at(table, (k + 1) * count), steps[k], broadcast(0.0)
        for i in range(0, whole, WIDTH):
            changes = load(row, i) - load(table, i)
            by_lane = fma(changes, changes, by_lane)
            store(row, i, changes / step)
        squares = total(by_lane)
        for i in range(whole, count):
            change = row[i] - table[i]
            squares += change * change
            row[i] = change / step
        ratios[k] = squares / wanted
        poor += not FAINTEST < ratios[k] < STRONGEST
    return poor
