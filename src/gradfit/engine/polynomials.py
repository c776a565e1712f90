"""From Chebyshev coefficients in a centred variable to powers of the user's x."""

from gradfit.engine.native import Doubles, clear, kernel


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
