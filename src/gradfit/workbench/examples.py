"""The examples that the workbench offers. All of their data is synthetic."""

from importlib import resources
from typing import Any, NamedTuple

from gradfit.workbench.store import Store
from gradfit.workbench.work import Dataset, Recipe


class Example(NamedTuple):
    """`options` are further fields of its recipe."""

    title: str
    about: str
    file: str
    model: str
    options: dict[str, Any] = {}  # noqa: RUF012

    def recipe(self, store: Store) -> Recipe:
        content = (resources.files(__package__) / "example_files" / self.file).read_bytes()
        return Recipe(
            datasets=(Dataset(file=store.add(content, self.file), model=self.model),), **self.options
        )


_DOSES = "dG/dt = -ka*G; G(0) = 0; G += dose\ndA/dt = ka*G - ke*A; A(0) = 0\nconc = A/(v*weight)"
_SIR = "dS/dt = -beta*S*I/1000; S(0) = 997\ndI/dt = beta*S*I/1000 - gamma*I\nR0 = beta/gamma"
_ELLIPSE = "u = (x - xc)*cos(phi) + (y - yc)*sin(phi)\nv = (y - yc)*cos(phi) - (x - xc)*sin(phi)\n(u/a)^2 + (v/b)^2 = 1"
_RANDLES = "real + 1j*imag = R0 + parallel(R1 + W/sqrt(s), 1/(Q*s^n))\ns = 2j*pi*f"
_DIODE = "I = Iph - I0*(exp((V + I*Rs)/a) - 1) - (V + I*Rs)/Rsh"
_LIFETIMES = "counts = convolve(decay[2], irf, shift) + c"

EXAMPLES = (
    Example("Decay", "a formula", "decay.csv", "a*exp(-time/tau) + c"),
    Example("Dose and response", "six groups", "plate.csv", "hill", {"by": "well"}),
    Example("Two peaks", "a sum of named models", "spectrum.csv", "gaussian[2] + line"),
    Example("House prices", "a straight line", "houses.csv", "price = w*area + b"),
    Example("A wave", "a descent to watch", "wave.csv", "poly5", {"method": "sgd", "learning_rate": 0.1}),
    Example("A reaction", "two outputs", "reaction.csv", "dA/dt = -k1*A\ndB/dt = k1*A - k2*B; B(0) = 0"),
    Example("An epidemic", "counts, with Poisson noise", "epidemic.csv", _SIR, {"loss": "poisson"}),
    Example("Repeated doses", "shared parameters", "doses.csv", _DOSES, {"by": "subject", "shared": ("ka", "v")}),
    Example("Impedance", "complex data", "impedance.csv", _RANDLES, {"weights": "1/(real^2 + imag^2)"}),
    Example("A solar cell", "an implicit equation", "cell.csv", _DIODE),
    Example("An ellipse", "a shape", "outline.csv", _ELLIPSE),
    Example("Lifetimes", "a convolution", "lifetime.csv", _LIFETIMES, {"loss": "poisson"}),
)  # fmt: skip
