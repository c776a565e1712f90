"""Least squares."""

from gradfit.jit.lanes import Lanes, broadcast
from gradfit.noise.base import Noise, Terms


class Squares(Noise):
    """Normal noise, of even size or as sigma or the weights say."""

    name, minimised = "squares", "the sum of squared residuals"
    row_loss, row_psi = "(f - y)²", "(f - y)"
    is_quadratic = True

    @staticmethod
    def row_terms(y: Lanes, f: Lanes, w: Lanes, scale: float) -> Terms:
        r = w * (y - f)
        return w, r, r * r, broadcast(1.0)
