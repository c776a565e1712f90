"""The losses. Each turns a block of rows into the least-squares problem that matches it nearby.

Given y, the prediction f, the square root w of the row's weight and the residuals' scale, a loss returns
the factor for the row of the Jacobian, the working residual, the row's loss, and half its curvature.
"""

from gradfit.jit.elementary import clip, log, log1p
from gradfit.jit.kernels import choice, inline
from gradfit.jit.lanes import Lanes, broadcast, fabs, select, sqrt

Terms = tuple[Lanes, Lanes, Lanes, Lanes]

# With these widths, in units of the scale, both robust losses are 95% efficient on normal noise.
HUBER_WIDTH, CAUCHY_WIDTH = 1.345, 2.385
ROBUST_EFFICIENCY = 0.95
# The scale s solves mean(min((r/(1.041*s))^2, 1)) = 1/2, which withstands outliers in half of the rows.
SCALE_WIDTH = 1.041
_SOFT_ZERO = 1e-6  # counts


@inline
def _robust(w: Lanes, r: Lanes, share: Lanes, curvature: Lanes, loss: Lanes) -> Terms:
    """Newton's step, with a floor under the curvature. `share` is the part of r that pulls on the curve."""
    root = sqrt(select(curvature > 0.1 * share, curvature, 0.1 * share))
    return w * root, r * share / root, loss, curvature


def squares(y: Lanes, f: Lanes, w: Lanes, scale: float) -> Terms:
    r = w * (y - f)
    return w, r, r * r, broadcast(1.0)


def huber(y: Lanes, f: Lanes, w: Lanes, scale: float) -> Terms:
    r, edge = w * (y - f), HUBER_WIDTH * scale
    inside, held = fabs(r) <= edge, clip(r, -edge, edge)
    return _robust(w, r, select(inside, 1.0, held / r), select(inside, 1.0, 0.0), held * (2.0 * r - held))


def cauchy(y: Lanes, f: Lanes, w: Lanes, scale: float) -> Terms:
    r, edge = w * (y - f), CAUCHY_WIDTH * scale
    square = (r / edge) * (r / edge)
    share = 1.0 / (1.0 + square)
    return _robust(w, r, share, (1.0 - square) * share * share, edge * edge * log1p(square))


def relative(y: Lanes, f: Lanes, w: Lanes, scale: float) -> Terms:
    """The gamma deviance, whose gradient is that of squares with the weights 1/f^2 frozen."""
    is_blank = (y == 0.0) & (f == 0.0)  # a zero dose with no response says nothing
    w, f = select(is_blank, 0.0, w), select(is_blank, 1.0, f)
    excess = (y - f) / f
    logarithm = select(y == 0.0, -log(fabs(f)), log1p(select(excess > -1.0, excess, -2.0 - excess)))
    return w / fabs(f), w * (y - f) / fabs(f), 2.0 * w * w * (excess - logarithm), broadcast(1.0)


def poisson(y: Lanes, f: Lanes, w: Lanes, scale: float) -> Terms:
    """An empty bin pulls the curve down to zero, where a stiff spring holds it, so steps can slide along."""
    empty, below = y == 0.0, select(f < 0.0, f, 0.0)
    root = sqrt(select(empty & (f < _SOFT_ZERO), _SOFT_ZERO, f))
    excess = (y - f) / f
    logarithm = log1p(select(excess > -0.5, excess, (f - y) / y)) * select(excess > -0.5, 1.0, -1.0)
    deviance = select(empty, 2.0 * f + below * below / _SOFT_ZERO, 2.0 * (y * logarithm - (y - f)))
    residual = select(empty, -root * (1.0 + below / _SOFT_ZERO), (y - f) / root)
    return w / root, w * residual, w * w * deviance, broadcast(1.0)


def height(y: Lanes, f: Lanes, w: Lanes, scale: float) -> Terms:
    """The formula's own value, for `minimize`."""
    return w, -0.5 * w, f * w, broadcast(0.0)


_TABLE = (squares, huber, cauchy, relative, poisson, height)
LOSSES = {loss.__name__: code for code, loss in enumerate(_TABLE) if loss is not height}
SQUARES, HUBER, CAUCHY, RELATIVE, POISSON, HEIGHT = map(
    _TABLE.index, (squares, huber, cauchy, relative, poisson, height)
)
apply_loss = choice([inline(loss) for loss in _TABLE])


@inline
def is_robust(loss: int) -> bool:
    return HUBER <= loss <= CAUCHY
