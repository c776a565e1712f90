"""The walk to one end of a profile interval.

A walk asks for the fit with its quantity held at a target, setting out from a fit that is `near`. It is sent that
fit, the value that the quantity reached, and the root of the loss's rise as a share of the allowed one. So one walk
can be led alone, and thousands in step.
"""

import math
from collections.abc import Callable, Generator, Sequence
from typing import Any

_SHORT_OF_THE_END = 0.99  # an excess that two steps towards a true end would have passed
_FAINT = 0.01  # an excess
_MOST_FALSE_ENDS = 3  # in a row, after which a level profile is taken to be open
_NEAR_ZERO = 1e-6  # as a share of the value

Answer = tuple[Any, float, float]
Walk = Generator[tuple[float, Any], Answer, float]


def first_step(value: float, reach: float, span: float = 0.0) -> float:
    """`reach` is that of the interval which the error would give. A position has the `span` of x."""
    step = reach if 0 < reach < math.inf else 0.1 * abs(value) or 1.0
    return max(step, 1e-6 * span) if abs(value) < step else step  # on the edge of a domain the error vanishes


def lead(walks: Sequence[Walk], answer: Callable[[list[int], Any, Any], Sequence[Answer]]) -> list[float]:
    """The end of each walk. `answer` gets the numbers of those under way, their targets, and their near fits."""
    ends, asked = [math.nan] * len(walks), dict(enumerate(map(next, walks)))
    while asked:
        numbers = list(asked)
        for number, found in zip(numbers, answer(numbers, *zip(*asked.values()))):
            try:
                asked[number] = walks[number].send(found)
            except StopIteration as ended:
                ends[number] = float(ended.value)
                del asked[number]
    return ends


def walk_to_end(
    near: Any,
    centre: float,
    step: float,
    limit: float,
    keeps_sign: bool,
    saturates: bool = False,
) -> Walk:
    """Walk outwards until the excess passes 1, then close in. A walk that never gets there ends at `limit`."""
    inner, inner_excess, inner_reached = centre, 0.0, centre
    outer, outer_excess = None, math.inf
    target, approaches, is_level, far = centre + 0.6 * step, 0, False, math.inf
    is_plateau = False  # whether the loss is level beyond the end, and so does not point to it
    false_ends = 0
    for turn in range(100):
        target = max(target, limit) if step < 0 else min(target, limit)
        if keeps_sign and outer is None and inner / centre > max(4 * target / centre, _NEAR_ZERO):
            target = inner / 4  # the curve may be singular at zero
        held, reached, rise = yield target, near
        if abs(rise - 1) < 1e-6:
            return reached
        if rise < 1:
            step = target - centre if inner == centre != target else step  # the first that was not too long
            slope = (rise - inner_excess) / (target - inner) if target != inner else 0.0
            # On the edge of a domain the first steps are tiny, so distance alone does not show an open end.
            is_level = rise <= inner_excess * (1 + 1e-3) or rise < 1e-6
            far = (1e7 if rise > 1e-6 else 1e14) * max(abs(step), abs(centre))
            near, inner, inner_excess, inner_reached = held, target, rise, reached
            if target == limit or ((is_level or false_ends) and abs(target - centre) > far):
                return limit
            approaches += 1
            if outer is not None and (saturates or (approaches % 2 == 0 and rise < _SHORT_OF_THE_END)):
                outer_excess = (yield outer, near)[2]
                if outer_excess < 1:  # that descent had set out from too far away
                    outer, false_ends = None, false_ends + 1 if is_level or rise < _FAINT else 0
                if false_ends == _MOST_FALSE_ENDS:
                    return 0.0 if keeps_sign and step * centre < 0 else limit
        elif is_level and abs(inner - centre) > far / 1000:  # so far out, the loss has risen only by rounding
            return limit
        elif keeps_sign and target / centre <= 0 and inner / centre <= _NEAR_ZERO:
            return 0.0
        else:
            is_plateau = abs(rise - outer_excess) < 0.02 * (rise - 1)
            outer, outer_excess, approaches = target, rise, 0
        if outer is None:
            farthest = (3 if inner_excess > _FAINT else 30) * (inner - centre)
            wanted = (1 - rise) / slope if slope * step > 0 else farthest
            target = inner + min(wanted, farthest, key=abs)
        elif abs(outer - inner) < _sharpness(outer_excess - inner_excess, inner, centre):
            break
        elif is_plateau:
            target = centre + _halfway(inner - centre, outer - centre)
        else:
            share = (1 - inner_excess) / (outer_excess - inner_excess)
            target = inner + (outer - inner) * (share if share > 0 and (turn < 8 or turn % 2) else 0.5)
    # Where probabilities round to 0 or 1, a jump of the loss shows only that the descent has lost its way.
    if saturates and inner_excess < 0.99:
        return 0.0 if keeps_sign and abs(inner) < 1e-3 * abs(centre) else limit
    return limit if outer is None else inner_reached


def _halfway(inner: float, outer: float) -> float:
    """In the logarithm of the distance, since a huge error makes the first step too long by many decades."""
    return outer * math.sqrt(max(inner / outer, 1e-4))


def _sharpness(jump: float, end: float, centre: float) -> float:
    """Where the loss leaps from one minimum to another, the end is only as good as the descents."""
    return (1e-4 if 0.01 < jump < math.inf else 1e-7) * abs(end - centre) + 1e-15 * abs(end)
