"""What must hold once CONTRIBUTING's recipes are carried out. `test_recipes.py` runs this on such a copy."""

from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import pytest
import statsmodels.api as sm
from matplotlib import pyplot
from scipy.optimize import curve_fit
from scipy.special import erf

import gradfit
from gradfit.cli.app import main
from gradfit.descent.methods import METHODS

X = np.linspace(0.2, 6, 40)
NOISE = np.random.default_rng(0).normal(0, 0.02, (2, len(X)))


class Case(NamedTuple):
    """A use of one recipe. `reference(y)` gives the values and, if it knows them, the errors."""

    model: str
    curve: Any
    truth: dict[str, float]
    explained: str
    reference: Any = None
    options: Any = MappingProxyType({})
    flags: str = ""

    @property
    def data(self):
        return self.curve(X, *self.truth.values()) * (1 + NOISE)

    def expected(self, y):
        if self.reference:
            return self.reference(y)
        values, covariance = curve_fit(self.curve, X, y, list(self.truth.values()), xtol=1e-13, ftol=1e-13)
        return values, np.sqrt(np.diag(covariance))


def glm(y):
    return sm.GLM(y, sm.add_constant(X), sm.families.InverseGaussian(sm.families.links.Log())).fit(tol=1e-13)


def signed_steps(y):
    point, design = np.zeros(2), np.column_stack([X, np.ones_like(X)])
    for _ in range(30):
        point -= 0.125 * np.sign((design @ point - y) @ design)
    return point, None


def peak_area(x, height, center, sigma, offset):
    width = sigma * np.sqrt(2)
    return (
        height * width * np.sqrt(np.pi) / 2 * (erf((x - center) / width) + erf(center / width)) + offset * x
    )


CASES = {
    "loss": Case(
        "exp(a + b*x)",
        lambda x, a, b: np.exp(a + b * x),
        {"a": 1, "b": 0.3},
        "(f - y)/f³",
        lambda y: (glm(y).params, glm(y).bse),
        {"loss": "inverse_gaussian"},
        "--loss inverse_gaussian",
    ),
    "kind of model": Case(
        "integral of a*exp(-x/tau)",
        lambda x, a, tau: -a * tau * np.expm1(-x / tau),
        {"a": 3, "tau": 2},
        "f = integral of a*exp(-x/tau)",
    ),
    "kind of model around a name": Case(
        "integral of gaussian",
        peak_area,
        {"height": 2, "center": 3, "sigma": 0.8, "offset": 0.3},
        "∂f/∂center",
    ),
    "named model": Case(
        "weibull",
        lambda x, height, scale, shape: -height * np.expm1(-((x / scale) ** shape)),
        {"height": 4, "scale": 2, "shape": 1.7},
        "∂J/∂shape",
    ),
    "operation": Case("a*cbrt(x + b)", lambda x, a, b: a * np.cbrt(x + b), {"a": 2, "b": 0.5}, "∂J/∂b"),
    "descent rule": Case(
        "w*x + b",
        lambda x, w, b: w * x + b,
        {"w": 2, "b": 1},
        "rate*sign(g)",
        signed_steps,
        {"method": METHODS["signum"](learning_rate=0.125, epochs=30), "start": {"w": 0, "b": 0}},
        "--method signum --learning-rate 0.125 --epochs 30 --start w=0 --start b=0",
    ),
}
each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


@each_case
def test_fit_save_and_plot(case):
    y = case.data[0]
    values, errors = case.expected(y)
    fit = gradfit.fit(case.model, X, y, noise="white", **case.options)
    fit.save("fit.json")
    loaded = gradfit.load("fit.json")
    for found in (fit, loaded):
        assert found.params == pytest.approx(dict(zip(case.truth, values)), rel=1e-5)
        assert errors is None or list(found.errors.values()) == pytest.approx(errors, rel=1e-4)
        (line,) = [line for line in found.plot("fit.png").axes[0].lines if line.get_gid() == "fit"]
        assert line.get_ydata() == pytest.approx(case.curve(line.get_xdata(), *values), rel=1e-4)
    assert str(loaded) == str(fit) or fit.method
    assert np.array_equal(loaded.band(X, "prediction"), fit.band(X, "prediction"))


@each_case
def test_fit_many(case):
    fits = gradfit.fit_many(case.model, X, case.data, **case.options)
    for k, y in enumerate(case.data):
        assert [fits.params[name][k] for name in case.truth] == pytest.approx(case.expected(y)[0], rel=1e-5)
    assert len(fits.plot().axes) == 2


@each_case
def test_the_command_explains(case, capsys):
    np.savetxt("data.csv", np.column_stack([X, case.data[0]]), delimiter=",", header="x,y", comments="")
    with pytest.raises(SystemExit) as ended:
        main(["fit", "data.csv", case.model, "--explain", "--save", "fit.json", *case.flags.split()])
    printed = capsys.readouterr()
    assert not ended.value.code and case.explained in printed.out, printed
    values = list(gradfit.load("fit.json").params.values())
    assert values == pytest.approx(case.expected(case.data[0])[0], rel=1e-5)


def test_the_loss_has_its_likelihood():
    case = CASES["loss"]
    fit, reference = gradfit.fit(case.model, X, case.data[0], **case.options), glm(case.data[0])
    likelihood = reference.family.loglike(case.data[0], reference.mu, scale=reference.deviance / len(X))
    assert fit.bic == pytest.approx(-2 * likelihood + 2 * np.log(len(X)))


def test_the_kind_of_model_shares_parameters_and_takes_the_loss():
    case = CASES["kind of model"]
    fits = gradfit.fit_many(case.model, X, case.data, shared="tau")
    joint = curve_fit(
        lambda x, a, b, tau: np.r_[case.curve(x, a, tau), case.curve(x, b, tau)],
        X,
        case.data.ravel(),
        [3, 3, 2],
    )[0]
    assert [*fits.params["a"], fits.shared["tau"][0]] == pytest.approx(joint, rel=1e-5)
    exact = gradfit.fit(case.model, X, case.curve(X, 3, 2), loss="inverse_gaussian", fixed={"a": 3})
    assert exact.params == pytest.approx(case.truth)
    with pytest.raises(gradfit.InputError, match="needs a formula"):
        gradfit.fit(case.model, X, case.data[0], method="signum")
