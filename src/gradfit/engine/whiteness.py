"""A quick look at residuals: are neighbours alike, and does their size follow the curve or their place?

Each score is a z-score divided by its limit, so that 1 is the line between chance and a finding. There must
be more rows than lanes.
"""

import math
from typing import Any

from gradfit.jit.kernels import Doubles, at, inline, kernel
from gradfit.jit.lanes import WIDTH, Lanes, broadcast, count_from, fabs, fma, load, select, total

# Together these limits are passed by white noise in about one fit of 300. The usual faults get the lower ones.
SERIAL_LIMIT, ALTERNATING_LIMIT, DRIFT_LIMIT = 2.95, 4.1, 3.8
GROWING_LIMIT, UNEVEN_LIMIT = 3.25, 3.9
_BLOCKS, DRIFT_ROWS = 32, 400
_NORMAL_SKEW = 1.0  # of the size of normal noise


@inline
def per_correlation(count: int, dof: Any) -> Any:
    """The z-score of a correlation of 1 between neighbours. Few rows have thin tails, which this makes up for."""
    return (dof + 2.0) ** 0.5 * (1.0 + 8.0 / max(count, 100))


@inline
def _piece(values: Doubles, first: int, count: int) -> tuple[Lanes, Lanes, Lanes]:
    """The values from `first`, their places, and 1 where they are new: the last piece steps back to fit."""
    start = min(first, count - WIDTH)
    places = count_from(start)
    return load(values, start), places, select(places >= first, 1.0, 0.0)


@inline
def _unskewed(z: float, skew: float) -> float:
    """The normal score of a statistic with that skewness, by Wilson and Hilferty's cube root."""
    if abs(skew) < 1e-3 or z * skew < 0.0:
        return z
    return 6.0 / skew * ((1.0 + 0.5 * skew * z) ** (1.0 / 3.0) - 1.0) + skew / 6.0


@inline
def _trend(product: Lanes, squares: Lanes, cubes: Lanes, spread: float) -> float:
    """The score of the correlation between the residuals' sizes and a key, from the sums of the centred key."""
    size = total(squares)
    if not size > 1e-20:
        return 0.0
    z = total(product) / (spread * math.sqrt(size))
    return _unskewed(z, _NORMAL_SKEW * total(cubes) / (size * math.sqrt(size))) if abs(z) > 1.9 else z


@kernel
def uneven_score(key: Doubles, r: Doubles, count: int) -> float:
    """Glejser's test, against the key, its size, the rows' places and their distance from the middle."""
    sizes = keys = heights = broadcast(0.0)
    for first in range(0, count, WIDTH):
        k, _, new = _piece(key, first, count)
        sizes = fma(fabs(_piece(r, first, count)[0]), new, sizes)
        keys, heights = fma(k, new, keys), fma(fabs(k), new, heights)
    per_size, per_height = count / total(sizes), count / (total(heights) + 1e-300)
    mean_key, step = total(keys) * per_height / count, 2.0 / count
    spread = by_key = key2 = key3 = by_height = height2 = height3 = broadcast(0.0)
    by_place = place2 = by_edge = edge2 = edge3 = broadcast(0.0)
    for first in range(0, count, WIDTH):
        k, places, new = _piece(key, first, count)
        size = (fabs(_piece(r, first, count)[0]) * per_size - 1.0) * new
        signed, height = (k * per_height - mean_key) * new, (fabs(k) * per_height - 1.0) * new
        place = ((places + 0.5) * step - 1.0) * new
        edge = (place * place - 1.0 / 3.0) * new
        spread, by_place, place2 = (
            fma(size, size, spread),
            fma(place, size, by_place),
            fma(place, place, place2),
        )
        by_key, key2, key3 = (
            fma(signed, size, by_key),
            fma(signed, signed, key2),
            key3 + signed * signed * signed,
        )
        by_height, height2 = fma(height, size, by_height), fma(height, height, height2)
        by_edge, edge2 = fma(edge, size, by_edge), fma(edge, edge, edge2)
        height3, edge3 = height3 + height * height * height, edge3 + edge * edge * edge
    deviation = math.sqrt(total(spread) / count) + 1e-3
    growing = _trend(by_height, height2, height3, deviation)
    slope, bend = (
        _trend(by_place, place2, broadcast(0.0), deviation),
        _trend(by_edge, edge2, edge3, deviation),
    )
    along_x = math.sqrt(slope * slope + bend * bend) - 0.15  # two scores pass a limit more often than one
    other = max(
        -growing,
        abs(_trend(by_key, key2, key3, deviation)),
        along_x,
    )
    return max(growing / GROWING_LIMIT, other / UNEVEN_LIMIT)


@inline
def _drift(r: Doubles, count: int, fitted: int, squares: float) -> float:
    """The variance of long blocks' means, beside white noise's. A faint slow drift hides from neighbours."""
    between = 0.0
    for block in range(_BLOCKS):
        first, end, added = block * count // _BLOCKS, (block + 1) * count // _BLOCKS, broadcast(0.0)
        for i in range(0, end - first, WIDTH):
            values, _, new = _piece(at(r, first), i, end - first)
            added = fma(values, new, added)
        between += total(added) ** 2 / (end - first)
    return between / (_BLOCKS - min(fitted, 4)) / (squares / (count - fitted))


@kernel
def serial_score(r: Doubles, count: int, fitted: int, even_share: Doubles) -> float:
    """`even_share` gets the factor on a score of unevenness, since rows that are alike count as fewer."""
    squares = products = broadcast(0.0)
    for first in range(0, count - 1, WIDTH):
        this, _, new = _piece(r, first, count - 1)
        squares = fma(this * new, this, squares)
        products = fma(this * new, _piece(at(r, 1), first, count - 1)[0], products)
    rss, dof, even_share[0] = total(squares) + r[count - 1] ** 2, count - fitted, 0.0
    if not 1e-300 < rss < 1e300:
        return 0.0
    rho = total(products) / rss
    z = (rho + fitted / dof) * per_correlation(count, dof)  # a smooth curve takes some likeness out
    score, share = max(z / SERIAL_LIMIT, -z / ALTERNATING_LIMIT), 1.0 - rho * rho
    if count >= DRIFT_ROWS:
        drift, freedom = _drift(r, count, fitted, rss), _BLOCKS - min(fitted, 4)
        z = _unskewed((drift - 1.0) * math.sqrt(0.5 * freedom), math.sqrt(8.0 / freedom))
        score, share = max(score, z / DRIFT_LIMIT), min(share, 1.0 / (1.0 + 0.5 * rho * rho * drift))
    even_share[0] = math.sqrt(share) if score > 1.0 else 1.0
    return score
