"""What Taylor series need of the special functions: their values to many digits, and the Faddeeva function's series."""

from collections.abc import Callable
from typing import Any

from gradfit.calculus.series import Series, Singular

# Those that mpmath knows by another name, or not at all.
VALUES: dict[str, Callable[..., Any]] = {
    "log2": lambda mp, x: mp.log(x, 2),
    "ndtr": lambda mp, x: mp.ncdf(x),
    "expit": lambda mp, x: mp.sigmoid(x),
    "lgamma": lambda mp, x: mp.re(mp.loggamma(x)),
    "i0": lambda mp, x: mp.besseli(0, x),
    "i1": lambda mp, x: mp.besseli(1, x),
    "i_n": lambda mp, n, x: mp.besseli(n, x),
    "j_n": lambda mp, n, x: mp.besselj(n, x),
    "polygamma": lambda mp, n, x: mp.psi(n, x) if mp.isint(n) and n >= 0 else mp.nan,
}


def wofz(a: Series, b: Series) -> tuple[Series, Series]:
    """The two parts of w(a + ib). Its equation, w' = 2i/√π - 2zw, gives each term from the earlier ones."""
    arithmetic, mp = a.arithmetic, a.arithmetic.mp
    z = mp.mpc(a.value(), b.value())
    if abs(z) > 1e8:
        raise Singular("its argument is too large to expand")
    arithmetic.spend(6000)
    value = mp.exp(-z * z) * mp.erfc(-1j * z)

    def part(first: Any, slopes: Callable[[], tuple[Series, Series]]) -> Series:
        def rule(k: int) -> Any:
            pairs = ((p[k - j], j * arg[j]) for p, arg in zip(slopes(), (a, b)) for j in range(1, k + 1))
            return arithmetic.dot(pairs) / k if k else first

        return Series(arithmetic, rule)

    real = part(value.real, lambda: (real_slope, -imag_slope))
    imag = part(value.imag, lambda: (imag_slope, real_slope))
    two = arithmetic.polynomial(2)
    real_slope: Series = two * (b * imag - a * real)
    imag_slope: Series = arithmetic.polynomial(2 / mp.sqrt(mp.pi)) - two * (a * imag + b * real)
    return real, imag


def voigt_profile(x: Series, sigma: Series, gamma: Series) -> Series:
    polynomial, mp = x.arithmetic.polynomial, x.arithmetic.mp
    if sigma.leading() is None:
        return gamma / (polynomial(mp.pi) * (x * x + gamma * gamma))
    if not sigma.value():
        raise Singular("the Gaussian width passes through zero")
    scale = polynomial(mp.sqrt(2)) * sigma
    return wofz(x / scale, gamma / scale)[0] / (polynomial(mp.sqrt(mp.pi)) * scale)


SERIES: dict[str, Callable[..., Series]] = {
    "wofz_re": lambda a, b: wofz(a, b)[0],
    "wofz_im": lambda a, b: wofz(a, b)[1],
    "erfcx": lambda x: wofz(x.arithmetic.polynomial(), x)[0],
    "voigt_profile": voigt_profile,
}
