"""The switch through which kernels reach each kind of noise, by its code."""

from gradfit.jit.kernels import choice, inline
from gradfit.noise import COMPILED

apply_loss = choice([inline(kind.row_terms) for kind in COMPILED])
_ROBUST = sum(1 << kind.code for kind in COMPILED if kind.is_robust)
_QUADRATIC = sum(1 << kind.code for kind in COMPILED if kind.is_quadratic)


@inline
def is_robust(loss: int) -> bool:
    return (_ROBUST >> loss) & 1 != 0


@inline
def is_quadratic(loss: int) -> bool:
    return (_QUADRATIC >> loss) & 1 != 0
