"""The named models, one entry each."""

import math
from dataclasses import dataclass, field


@dataclass(frozen=True, eq=False)
class Entry:
    """A named model.

    `offset` names a constant added to the formula; a sum of models keeps at most one. `derived` holds
    quantities to report. `upright` is (an expression to keep positive, the parameter whose sign turns it), where a
    field prefers that form to a positive parameter. `ranges` hold parameters to what their names mean.
    Each of `peaks` names a height, its centre and its derived width. Each of `rises` names a size and a rate that,
    if both negative, draw a rise that is lopsided the wrong way.
    """

    formula: str
    about: str
    offset: str = ""
    derived: dict[str, str] = field(default_factory=dict)
    upright: tuple[str, str] | None = None
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    peaks: tuple[tuple[str, str, str], ...] = ()
    rises: tuple[tuple[str, str], ...] = ()
    parts: dict[str, str] = field(default_factory=dict)  # of a sum: each component's name and formula


_POSITIVE = (0.0, math.inf)
_PEAK = (("height", "center", "fwhm"),)
_HILL_FORM = ("top - bottom", "hill")
CATALOGUE = {
    "constant": Entry("c", "a level, for use in a sum"),
    "line": Entry("w*x + b", "a straight line"),
    "decay": Entry(
        "amplitude*exp(-x/tau)",
        "exponential decay",
        "offset",
        {"half_life": "tau*log(2)", "rate": "1/tau"},
        ranges={"tau": _POSITIVE},
    ),
    "double_decay": Entry(
        "amplitude1*exp(-x/tau1) + amplitude2*exp(-x/tau2)",
        "a fast and a slow decay",
        "offset",
        {"half_life1": "tau1*log(2)", "half_life2": "tau2*log(2)"},
        ranges={"tau1": _POSITIVE, "tau2": _POSITIVE},
    ),
    "stretched_decay": Entry(
        "amplitude*exp(-(x/tau)^beta)",
        "Kohlrausch relaxation",
        "offset",
        {"half_life": "tau*log(2)^(1/beta)"},
        ranges={"tau": _POSITIVE, "beta": _POSITIVE},
    ),
    "growth": Entry("amplitude*exp(rate*x)", "exponential growth", "", {"doubling_time": "log(2)/rate"}),
    "saturation": Entry(
        "plateau*(1 - exp(-x/tau))",
        "rise from zero to a plateau",
        "",
        {"half_time": "tau*log(2)"},
        ranges={"tau": _POSITIVE},
    ),
    "power_law": Entry("amplitude*x^exponent", "a power of x"),
    "logarithm": Entry("slope*log(x)", "a straight line in log(x)", "offset"),
    "arrhenius": Entry("prefactor*exp(-energy/(8.314462618*x))", "a rate against kelvins; energy in J/mol"),
    "gaussian": Entry(
        "height*exp(-(x - center)^2/(2*sigma^2))",
        "a Gaussian peak",
        "offset",
        {"fwhm": "2*sqrt(2*log(2))*abs(sigma)", "area": "height*abs(sigma)*sqrt(2*pi)"},
        peaks=_PEAK,
    ),
    "lorentzian": Entry(
        "height/(1 + ((x - center)/gamma)^2)",
        "a Lorentzian peak",
        "offset",
        {"fwhm": "2*abs(gamma)", "area": "pi*height*abs(gamma)"},
        peaks=_PEAK,
    ),
    "pseudo_voigt": Entry(
        "height*(eta/(1 + ((x - center)/hwhm)^2) + (1 - eta)*exp(-log(2)*((x - center)/hwhm)^2))",
        "a peak that is Lorentzian by the share eta, else Gaussian",
        "offset",
        {"fwhm": "2*abs(hwhm)", "area": "height*abs(hwhm)*(eta*pi + (1 - eta)*sqrt(pi/log(2)))"},
        ranges={"eta": (0.0, 1.0)},
        peaks=_PEAK,
    ),
    "lognormal": Entry(
        "height*exp(-log(x/center)^2/(2*sigma^2))",
        "a peak that is Gaussian in log(x)",
        "",
        {"fwhm": "2*center*sinh(sqrt(2*log(2))*abs(sigma))"},
        peaks=_PEAK,
    ),
    "logistic": Entry(
        "capacity/(1 + exp(-rate*(x - midpoint)))",
        "an S-curve from zero",
        "",
        {"steepest_slope": "capacity*rate/4"},
    ),
    "sigmoid": Entry(
        "height/(1 + exp(-(x - midpoint)/width))", "a Boltzmann step between two levels", "offset"
    ),
    "gompertz": Entry(
        "capacity*exp(-exp(-rate*(x - inflection)))",
        "a lopsided S-curve of growth",
        "",
        {"steepest_slope": "capacity*rate/exp(1)", "lag": "inflection - 1/rate"},
        rises=(("capacity", "rate"),),
    ),
    "hill": Entry(
        "bottom + (top - bottom)/(1 + (ec50/x)^hill)",
        "dose and response, the four-parameter logistic",
        "",
        {"log_ec50": "log10(ec50)"},
        _HILL_FORM,
    ),
    "hill_log": Entry(
        "bottom + (top - bottom)/(1 + 10^((log_ec50 - x)*hill))",
        "the same, where x is log10 of the dose",
        "",
        {"ec50": "10^log_ec50"},
        _HILL_FORM,
    ),
    "michaelis_menten": Entry(
        "vmax*x/(km + x)",
        "enzyme kinetics or binding",
        "",
        {"efficiency": "vmax/km"},
        ranges={"km": _POSITIVE},
    ),
    "sine": Entry(
        "amplitude*sin(2*pi*frequency*x + phase)", "a steady wave", "offset", {"period": "1/frequency"}
    ),
    "damped_sine": Entry(
        "amplitude*exp(-x/tau)*sin(2*pi*frequency*x + phase)",
        "a wave that dies away",
        "offset",
        {"period": "1/frequency", "quality_factor": "pi*frequency*tau"},
        ranges={"tau": _POSITIVE},
    ),
    "broken_line": Entry(
        "level + slope1*min(x - knot, 0) + slope2*max(x - knot, 0)", "two straight lines that meet"
    ),
}

NICKNAMES = {
    "linear": "line",
    "quadratic": "poly2",
    "cubic": "poly3",
    "4pl": "hill",
    "exponential": "decay",
    "power": "power_law",
    "gauss": "gaussian",
    "boltzmann": "sigmoid",
}
