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
    if both negative, draw a rise that is lopsided the wrong way. `in_auto` is false for a model that
    repeats another, or that belongs to one field and would only win on other data by chance.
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
    two_sided: tuple[str, ...] = ()  # parameters each of whose signs has a good fit of its own
    in_auto: bool = True


_POSITIVE = (0.0, math.inf)
_PEAK = (("height", "center", "fwhm"),)
_HILL_FORM = ("top - bottom", "hill")
# Olivero and Longbothum's half width is good to 2e-4. A step of Newton's method on logarithms refines it,
# with a slope that runs from the Lorentzian's 1 to the Gaussian's 2*log(2).
_ROUGH = "(0.5346*gamma + sqrt(0.4654^2*gamma^2 + 2*log(2)*sigma^2))"
_VOIGT_FWHM = (
    f"2*{_ROUGH}*(2*voigt_profile({_ROUGH}, abs(sigma), gamma)/voigt_profile(0, abs(sigma), gamma))"
    f"^(1/(1 + (2*log(2) - 1)*2*log(2)*sigma^2/{_ROUGH}^2))"
)
# The two sides are equal, but each overflows where the other is used.
_LEAD = "(sigma/tau - (x - center)/sigma)/sqrt(2)"
_EMG = (
    f"height*where(x - center < sigma^2/tau, exp(-((x - center)/sigma)^2/2)*erfcx({_LEAD}), "
    f"exp((sigma/tau)^2/2 - (x - center)/tau)*erfc({_LEAD}))*sqrt(pi/2)*sigma/tau"
)
_TMAX = "1/(ke*exprel(log(ka/ke)))"


def _effective_doses(ec50: str) -> dict[str, str]:
    """The doses that give 10% and so on of the whole change, whether the curve rises or falls."""
    return {f"ec{share}": f"{ec50}*({share}/{100 - share})^(1/abs(hill))" for share in (10, 20, 80, 90)}


def _bound_share(total: str, constant: str) -> str:
    """The root of the quadratic of mass action, in the form that does not cancel."""
    return (
        f"2*x/(x + {total} + {constant} + sqrt((x - {total})^2 + {constant}*({constant} + 2*(x + {total}))))"
    )


CATALOGUE = {
    "constant": Entry("c", "a level, for use in a sum", in_auto=False),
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
    "voigt": Entry(
        "height*voigt_profile(x - center, abs(sigma), gamma)/voigt_profile(0, abs(sigma), gamma)",
        "a Gaussian peak convolved with a Lorentzian of half width gamma",
        "offset",
        {"fwhm": _VOIGT_FWHM, "area": "height/voigt_profile(0, abs(sigma), gamma)"},
        ranges={"gamma": _POSITIVE},
        peaks=_PEAK,
        in_auto=False,
    ),
    "pearson7": Entry(
        "height/(1 + ((x - center)/hwhm)^2*(2^(1/shape) - 1))^shape",
        "a peak that is Lorentzian at shape 1, and nears a Gaussian as shape grows",
        "offset",
        {
            "fwhm": "2*abs(hwhm)",
            "area": "height*abs(hwhm)*sqrt(pi/expm1(log(2)/shape))*exp(lgamma(shape - 0.5) - lgamma(shape))",
        },
        ranges={"shape": (0.5, math.inf)},
        peaks=_PEAK,
        in_auto=False,
    ),
    "emg": Entry(
        _EMG,
        "a Gaussian peak of that height, drawn out to the right by an exponential tail",
        "offset",
        {"area": "height*sigma*sqrt(2*pi)", "mean": "center + tau", "sd": "sqrt(sigma^2 + tau^2)"},
        ranges={"sigma": _POSITIVE, "tau": _POSITIVE},
        peaks=(("height", "center", "sd"),),
        in_auto=False,
    ),
    "fano": Entry(
        "height*((x - center)/gamma + q)^2/((1 + q^2)*(1 + ((x - center)/gamma)^2))",
        "a resonance that interferes with a continuum",
        "offset",
        {"linewidth": "2*gamma", "peak_at": "center + gamma/q", "dip_at": "center - gamma*q"},
        ranges={"height": _POSITIVE, "gamma": _POSITIVE},
        in_auto=False,
    ),
    "doniach": Entry(
        "height*(1 + ((x - center)/gamma)^2)^((alpha - 1)/2)"
        "*cos(pi*alpha/2 + (1 - alpha)*atan((x - center)/gamma))/cos(pi*alpha/2)",
        "a Doniach-Sunjic line, whose tail is on the left, or for a negative gamma on the right",
        "offset",
        {"linewidth": "2*abs(gamma)", "peak_at": "center - gamma*tan(pi*alpha/(4 - 2*alpha))"},
        ranges={"alpha": (0.0, 1.0)},
        peaks=(("height", "center", "linewidth"),),
        in_auto=False,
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
        {"log_ec50": "log10(ec50)", **_effective_doses("ec50")},
        _HILL_FORM,
    ),
    "hill_log": Entry(
        "bottom + (top - bottom)/(1 + 10^((log_ec50 - x)*hill))",
        "the same, where x is log10 of the dose",
        "",
        {"ec50": "10^log_ec50", **_effective_doses("10^log_ec50")},
        _HILL_FORM,
        in_auto=False,
    ),
    "asymmetric_hill": Entry(
        "bottom + (top - bottom)/(1 + (knee/x)^hill)^asymmetry",
        "a lopsided response to a dose, the five-parameter logistic",
        "",
        {"ec50": "knee/(2^(1/asymmetry) - 1)^(1/hill)"},
        ranges={"asymmetry": _POSITIVE},
        two_sided=("hill",),
        in_auto=False,
    ),
    "michaelis_menten": Entry(
        "vmax*x/(km + x)",
        "enzyme kinetics or binding",
        "",
        {"efficiency": "vmax/km"},
        ranges={"km": _POSITIVE},
    ),
    "substrate_inhibition": Entry(
        "vmax*x/(km + x + x^2/ki)",
        "enzyme kinetics that slow again at much substrate",
        "",
        {"optimum": "sqrt(km*ki)", "peak_rate": "vmax/(1 + 2*sqrt(km/ki))"},
        ranges={"km": _POSITIVE, "ki": _POSITIVE},
        in_auto=False,
    ),
    "tight_binding": Entry(
        f"amplitude*{_bound_share('receptor', 'kd')}",
        "binding that depletes the ligand, whose total is x",
        "offset",
        {"ec50": "kd + receptor/2"},
        ranges={"receptor": _POSITIVE, "kd": _POSITIVE},
        in_auto=False,
    ),
    "morrison": Entry(
        f"v0*(1 - {_bound_share('enzyme', 'ki')})",
        "the rate that a tightly binding inhibitor leaves; ki is the apparent one",
        "",
        {"ic50": "ki + enzyme/2"},
        ranges={"enzyme": _POSITIVE, "ki": _POSITIVE},
        in_auto=False,
    ),
    "oral_dose": Entry(
        "c0*ka*x*exp(-ke*x)*exprel(-(ka - ke)*x)",
        "one compartment after a dose by mouth; c0 is the absorbed dose over the volume",
        "",
        {"tmax": _TMAX, "cmax": f"c0*exp(-ke*{_TMAX})", "auc": "c0/ke", "half_life": "log(2)/ke"},
        ranges={"ka": _POSITIVE, "ke": _POSITIVE},
        in_auto=False,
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
    "5pl": "asymmetric_hill",
    "pearson_vii": "pearson7",
    "exgaussian": "emg",
    "breit_wigner_fano": "fano",
    "doniach_sunjic": "doniach",
    "haldane": "substrate_inhibition",
    "quadratic_binding": "tight_binding",
    "bateman": "oral_dose",
    "exponential": "decay",
    "power": "power_law",
    "gauss": "gaussian",
    "boltzmann": "sigmoid",
}
