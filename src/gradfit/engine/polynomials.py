"""From Chebyshev coefficients in a centred variable to powers of the user's x."""

import math

from gradfit.engine.state import ERROR_SCALE, HEADER, VALUES
from gradfit.engine.sweep import Y_SIZE
from gradfit.engine.triangle import length
from gradfit.jit.kernels import Doubles, at, clear, kernel


@kernel
def chebyshev_to_powers(size: int, centre: float, stretch: float, out: Doubles) -> None:
    """Row k of `out` gets the coefficients of T_k((x - centre)*stretch), lowest power first."""
    clear(out, size * size)
    out[0] = 1.0
    for k in range(1, size):
        for j in range(k + 1):
            shifted = (out[(k - 1) * size + j - 1] if j else 0.0) - centre * out[(k - 1) * size + j]
            out[k * size + j] = (
                stretch * shifted if k == 1 else 2.0 * stretch * shifted - out[(k - 2) * size + j]
            )


@kernel
def user_form(size: int, result: Doubles, centre: float, stretch: float, out: Doubles) -> float:
    """Write the user's coefficients and their errors, for a result of full rank. `out` has room for size + 3 rows.

    Returns the largest share of a coefficient that the rounding of y could move.
    """
    errors, column, matrix = at(out, size), at(out, 2 * size), at(out, 3 * size)
    values, factor, worst = at(result, VALUES), at(result, VALUES + 3 * size), 0.0
    chebyshev_to_powers(size, centre, stretch, matrix)
    for j in range(size):
        out[j] = 0.0
        clear(column, size)
        for k in range(j, size):
            out[j] += values[k] * matrix[k * size + j]
            for i in range(k, size):
                column[i] += factor[i * size + k] * matrix[k * size + j]
        reach = length(column, 1, size)
        errors[j] = result[ERROR_SCALE] * reach
        worst = max(worst, 2e-16 * math.sqrt(result[HEADER + Y_SIZE]) * reach / (abs(out[j]) + 1e-300))
    return worst
