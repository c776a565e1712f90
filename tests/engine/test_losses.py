"""Each loss's compiled row terms, against its textbook formula and that formula's differences."""

import numpy as np
import pytest
from scipy.special import huber, kl_div

from gradfit.engine.losses import apply_loss
from gradfit.jit.kernels import Doubles, address, kernel
from gradfit.jit.lanes import WIDTH, load, store
from gradfit.noise import COMPILED, Binomial

SCALE = 0.7
Y = np.array([2.0, 2.0, 5.0, 0.3, 9.0, 1.0, 40.0, 3.0])
F = np.array([2.1, 1.7, 1.0, 4.0, 8.5, 0.2, 55.0, 3.4])
W = np.array([1.0, 0.5, 2.0, 1.0, 0.8, 3.0, 0.1, 1.0])


def gamma_deviance(y, f, w):
    return 2 * w**2 * (y / f - 1 - np.log(np.abs(y / f)))


TEXTBOOK = {
    "Squares": lambda y, f, w: (w * (y - f)) ** 2,
    "Huber": lambda y, f, w: 2 * huber(1.345 * SCALE, w * (y - f)),
    "Cauchy": lambda y, f, w: (2.385 * SCALE) ** 2 * np.log1p((w * (y - f) / (2.385 * SCALE)) ** 2),
    "Relative": gamma_deviance,
    "MixedRelative": lambda y, f, w: gamma_deviance(y, f, w) + np.where(y / f < 0, 20 * w**2, 0),
    "Poisson": lambda y, f, w: 2 * w**2 * kl_div(y, f),
    "Binomial": lambda y, f, w: 2 * w**2 * (kl_div(y, f) + kl_div(1 - y, 1 - f)),
    "Height": lambda y, f, w: w**2 * f,
}
# Further rows that only some losses admit: empty bins, and data or a curve below zero.
OTHER_ROWS = {
    "Poisson": (Y * [0, 1, 0, 1, 0, 1, 0, 1], F),
    "Relative": (-Y, -F),
    "MixedRelative": (-0.1 * Y, F),
}
SHARES = np.array([0, 0.3, 1, 0.5, 0.95, 0.02, 1, 0]), F / 60
each_loss = pytest.mark.parametrize("kind", COMPILED, ids=lambda kind: kind.__name__)


@pytest.fixture(scope="module")
def row_terms():
    @kernel
    def apply(code: int, table: Doubles) -> None:
        terms = apply_loss(code, (load(table, 0), load(table, WIDTH), load(table, 2 * WIDTH), SCALE))
        for k in range(4):
            store(table, k * WIDTH, terms[k])

    def terms_of(kind, y, f):
        table = np.array([y, f, weights_for(kind), np.zeros(WIDTH)])
        apply(kind.code, address(table))
        return table

    return terms_of


def weights_for(kind):
    return np.ones(WIDTH) if kind.__name__ == "Height" else W  # a formula with no data has no weights


def differences(kind, y, f):
    """The textbook's loss, with its first and second derivatives by f."""
    step = 1e-4 * np.abs(f)
    below, here, above = (TEXTBOOK[kind.__name__](y, f + k * step, weights_for(kind)) for k in (-1, 0, 1))
    return here, (above - below) / (2 * step), (above - 2 * here + below) / step**2


@each_loss
def test_the_loss_and_its_slope(kind, row_terms):
    for y, f in [SHARES] if kind is Binomial else [(Y, F), OTHER_ROWS.get(kind.__name__, (F, Y))]:
        factor, residual, loss, _ = row_terms(kind, y, f)
        expected, slope, _ = differences(kind, y, f)
        assert loss == pytest.approx(expected, rel=1e-12)
        assert -2 * factor * residual == pytest.approx(slope, rel=1e-5)


@each_loss
def test_the_curvature(kind, row_terms):
    """Where the noise depends on the curve, the solver takes the expected curvature: that at y = f."""
    y, f = SHARES if kind is Binomial else (Y, F)
    factor, _, _, rho_second = row_terms(kind, y, f)
    curvature = differences(kind, f if kind.power else y, f)[2] / 2
    unit = W if kind.is_robust else factor
    assert rho_second * unit**2 == pytest.approx(curvature, rel=1e-4, abs=1e-5)
    if kind.is_robust:  # Newton's step near the curve, and a positive curvature far from it
        is_near = np.abs(W * (Y - F)) < SCALE
        assert 0 < is_near.sum() < WIDTH and (factor > 0).all()
        assert factor[is_near] ** 2 == pytest.approx(curvature[is_near], rel=1e-4)
