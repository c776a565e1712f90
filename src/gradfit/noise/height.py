"""What lets the descent methods minimise a formula that has no data."""

from gradfit.jit.lanes import Lanes, broadcast
from gradfit.noise.base import Noise, Terms


class Height(Noise):
    """A loss that is the formula's own value."""

    @staticmethod
    def row_terms(y: Lanes, f: Lanes, w: Lanes, scale: float) -> Terms:
        return w, -0.5 * w, f * w, broadcast(0.0)
