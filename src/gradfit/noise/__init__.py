"""The kinds of noise. Each is one class, which holds all that follows from it."""

from gradfit.noise.base import Noise
from gradfit.noise.height import Height
from gradfit.noise.poisson import Poisson
from gradfit.noise.relative import MixedRelative, Relative
from gradfit.noise.robust import Cauchy, Huber
from gradfit.noise.squares import Squares

KINDS: list[type[Noise]] = [Squares, Huber, Cauchy, Relative, Poisson]

LOSSES = {kind.name: kind for kind in KINDS}
COMPILED: list[type[Noise]] = [*KINDS, MixedRelative, Height]
for _code, _kind in enumerate(COMPILED):
    _kind.code = _code

SQUARES = Squares()
