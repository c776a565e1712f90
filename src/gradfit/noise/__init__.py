"""The kinds of noise. Each is one class, which holds all that follows from it."""

from gradfit.noise.base import Noise
from gradfit.noise.binomial import Binomial
from gradfit.noise.censored import Censored
from gradfit.noise.covariance import Covariance
from gradfit.noise.formula import NoiseFormula
from gradfit.noise.height import Height
from gradfit.noise.poisson import Poisson
from gradfit.noise.relative import MixedRelative, Relative
from gradfit.noise.robust import Cauchy, Huber
from gradfit.noise.serial import Autoregressive
from gradfit.noise.squares import Squares

KINDS: list[type[Noise]] = [Squares, Huber, Cauchy, Relative, Poisson, Binomial]

LOSSES = {kind.name: kind for kind in KINDS}
COMPILED: list[type[Noise]] = [*KINDS, MixedRelative, Height]
for _code, _kind in enumerate(COMPILED):
    _kind.code = _code

# These are worked out in NumPy, and to the engine they are squares.
LIKELIHOODS = {kind.kind: kind for kind in (NoiseFormula, Autoregressive, Covariance, Censored)}

SQUARES = Squares()
