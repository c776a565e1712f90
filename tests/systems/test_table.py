"""Every kind of model against every feature: each cell works, or is refused in one sentence."""

import pickle
import re
from dataclasses import dataclass, field

import numpy as np
import pandas
import pytest
from matplotlib import pyplot
from scipy import optimize, special

import gradfit
from gradfit import InputError

SIGMA = 0.02
X = np.linspace(0, 10, 60)


@dataclass
class Kind:
    """`measured` are the columns that get noise. The first of `truth` is the parameter that the features ask about."""

    model: object
    clean: dict
    truth: dict
    measured: tuple = ("y",)
    at: object = field(default_factory=lambda: np.array([2.0, 3.0]))
    single_y: float = 0.0  # that a curve with peaks reaches only once

    def data(self, seed=0):
        random, data = np.random.default_rng(seed), dict(self.clean)
        for name in self.measured:
            turn = 1j if np.iscomplexobj(data[name]) else 0
            data[name] = data[name] + SIGMA * (random.normal(size=len(X)) + turn * random.normal(size=len(X)))
        return data

    def fit(self, data=None, **options):
        data = data or self.data()
        if isinstance(self.model, list):
            data = [{"x": X, "y": data[name]} for name in self.measured]
        return gradfit.fit(self.model, data=data, **options)

    def fit_many(self, **options):
        tables = [self.data(seed) | {"run": np.full(len(X), seed)} for seed in range(3)]
        data = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
        return gradfit.fit_many(self.model, data=data, by="run", **options), tables

    @property
    def name(self):
        return next(iter(self.truth))

    def check(self, fit, tolerance=0.05):
        assert fit.converged
        assert {name: fit.params[name] for name in self.truth} == pytest.approx(self.truth, rel=tolerance)
        assert all(0 < fit.errors[name] < np.inf for name in self.truth if name not in fit.fixed)
        assert not re.search(r"  curve|ratio of|~", str(fit))
        return fit


def decay(a=3.0, k=0.4):
    return a * np.exp(-k * X) + 1


def peak(center):
    return np.exp(-((X - center) ** 2) / 0.98)


LAGGED = 3 * np.exp(0.02 - 0.4 * (X - 2) + special.log_ndtr((X - 2) / 0.5 - 0.2)) + 1
ARC = 1 + 3 / (1 + 0.4j * X)
PAIR = {"x": X, "A": decay(), "B": 6 - decay(2.0)}
KINDS = {
    "formula": Kind("a*exp(-k*x) + c", {"x": X, "y": decay()}, {"k": 0.4, "a": 3}),
    "definitions": Kind("y = a*f + c; f = exp(-k*x); tau = 1/k", {"x": X, "y": decay()}, {"k": 0.4, "a": 3}),
    "tied peaks": Kind(
        "gaussian[2] + line; center2 = center1 + 3; sigma2 = sigma1",
        {"x": X, "y": 3 * peak(4) + 2 * peak(7) + 1 + X / 10},
        {"center1": 4, "height2": 2},
        single_y=1.1,
    ),
    "spline": Kind(
        "gaussian + spline4",
        {"x": X, "y": 3 * peak(4) + 1 + X**2 / 100},
        {"center": 4, "height": 3},
        single_y=1.02,
    ),
    "outputs": Kind("A = a*exp(-k*x) + c; B = d - b*exp(-k*x)", PAIR, {"k": 0.4, "b": 2}, ("A", "B")),
    "tables": Kind(["a*exp(-k*x) + c", "d - b*exp(-k*x)"], PAIR, {"k": 0.4, "b": 2}, ("A", "B")),
    "complex column": Kind("y = c + a/(1 + 1j*k*x)", {"x": X, "y": ARC}, {"k": 0.4, "a": 3}),
    "complex pair": Kind(
        "u + 1j*v = c + a/(1 + 1j*k*x)",
        {"x": X, "u": ARC.real, "v": ARC.imag},
        {"k": 0.4, "a": 3},
        ("u", "v"),
    ),
    "implicit": Kind(
        "y = a - k*x*y^2",
        {"x": X, "y": np.array([optimize.brentq(lambda y, x=x: 3 - 0.4 * x * y * y - y, 0, 4) for x in X])},
        {"k": 0.4, "a": 3},
    ),
    "shape": Kind(
        "(x - a)^2 + (y - b)^2 = r^2",
        {"x": 3 + 2 * np.cos(X / 2), "y": 4 + 2 * np.sin(X / 2)},
        {"r": 2, "a": 3},
        ("x", "y"),
        {"x": [2.0, 3.0], "y": [1.0, 1.0]},
    ),
    "convolution": Kind(
        "y = convolve(a*exp(-k*x), irf) + c",
        {"x": X, "y": LAGGED, "irf": np.exp(-2 * (X - 2) ** 2)},
        {"k": 0.4, "a": 3},
    ),
    "differential": Kind("y' = k*(c - y); y(0) = a", {"x": X, "y": decay()}, {"k": 0.4, "a": 4}),
    "states": Kind("A' = k*(c - A); B' = q*(A - c); A(0) = a", PAIR, {"k": 0.4, "a": 4}, ("A", "B")),
}


def each(answer):
    return list(answer.values()) if isinstance(answer, dict) else [answer]


def with_option(tolerance=0.05, **options):
    return lambda kind, _: kind.check(kind.fit(**options), tolerance)


def constraints(kind, _):
    name, value = kind.name, kind.truth[kind.name]
    assert kind.check(kind.fit(fixed={name: value})).errors[name] == 0
    assert kind.fit(bounds={name + "*": (1.01 * value, 2 * value)}).params[name] >= 1.01 * value
    kind.check(kind.fit(start={name: 1.1 * value}))


def where(kind, _):
    assert kind.check(kind.fit(where="x > 1.2"), 0.15).rows["used"] < kind.fit().rows["used"]


def gaps(kind, _):
    data = kind.data()
    data[kind.measured[0]][5] = np.nan
    assert kind.check(kind.fit(data)).rows["used"] < kind.fit().rows["used"]


def priors(kind, _):
    plain, value = kind.fit(), kind.truth[kind.name]
    pulled = kind.fit(priors={kind.name: (1.01 * value, plain.errors[kind.name] / 100)})
    assert pulled.params[kind.name] == pytest.approx(1.01 * value, rel=1e-3)


def descent_method(kind, _):
    kind.check(kind.fit(method="adam"))


def callback(kind, _):
    steps = []
    kind.check(kind.fit(callback=steps.append))
    assert steps and kind.name in steps[-1].params


def intervals(kind, _):
    fit = kind.fit(noise="white")
    value, error = fit.params[kind.name], fit.errors[kind.name]
    assert fit.interval(kind.name) == pytest.approx((value - 2 * error, value + 2 * error), abs=0.2 * error)
    assert fit.derive(f"2*{kind.name}") == pytest.approx((2 * value, 2 * error))


def bootstrap(kind, _):
    fit = kind.fit(noise="white")
    assert fit.bootstrap(300).params[kind.name].std() == pytest.approx(fit.errors[kind.name], rel=0.2)


def bands(kind, _):
    fit = kind.fit(noise="white")
    for value, curve, point in zip(
        *map(each, (fit.predict(kind.at), fit.band(kind.at), fit.band(kind.at, "prediction")))
    ):
        assert (np.diff(np.real([point[0], curve[0], value, curve[1], point[1]]), axis=0) > 0).all()
        assert np.real(point[1] - value) == pytest.approx(2 * SIGMA, rel=0.4)


def invert(kind, _):
    fit = kind.fit(where="x > 2.7" if "irf" in kind.clean else None)
    y = kind.single_y or np.real(each(fit.predict(kind.at))[0])[-1]
    assert fit.predict(fit.invert(y)[0]) == pytest.approx(y)


def parts(kind, _):
    fit = kind.fit()
    assert fit.outputs and set(fit.outputs) <= fit.parts.keys()
    for part in fit.parts.values():
        low, high = part.band(kind.at)
        assert (np.real(low) <= np.real(part.predict(kind.at))).all() and np.isfinite(high).all()
    for name in fit.outputs:
        assert fit.parts[name].residual_sd == pytest.approx(SIGMA, rel=0.35)
        assert len(fit.parts[name].residuals) == len(X)


def saving(kind, folder):
    fit = kind.fit()
    fit.save(folder / "fit.json")
    for other in (gradfit.load(folder / "fit.json"), pickle.loads(pickle.dumps(fit))):
        assert str(other) == str(fit) and other.parts.keys() == fit.parts.keys()
        for name, part in fit.parts.items():
            np.testing.assert_allclose(other.parts[name].band(kind.at), part.band(kind.at), rtol=1e-12)
        np.testing.assert_allclose(
            each(other.band(kind.at, "prediction")), each(fit.band(kind.at, "prediction"))
        )


def comparison(kind, _):
    held = kind.fit(fixed={kind.name: 1.2 * kind.truth[kind.name]})
    found = gradfit.compare(held, kind.fit())
    assert found.delta_aicc < -10 and found.p_value < 1e-3


def pictures(kind, folder):
    fit = kind.fit()
    for name, write in (("fit.png", fit.plot), ("fit.html", fit.report)):
        write(folder / name)
        assert (folder / name).stat().st_size > 5_000
    assert fit.contour(*kind.truth).axes[0].get_xlabel() == kind.name
    pyplot.close("all")


def explain(kind, _):
    assert f"∂J/∂{kind.name}" in kind.fit().explain()


def many(kind, _):
    fits, tables = kind.fit_many()
    for fit, value, table in zip(fits, fits.params[kind.name], tables):
        alone = kind.fit({name: column for name, column in table.items() if name != "run"})
        assert [value, fit.params[kind.name]] == pytest.approx([alone.params[kind.name]] * 2, rel=1e-5)


def shared(kind, _):
    fits, _ = kind.fit_many(shared=kind.name)
    assert np.ptp(fits.params[kind.name]) == 0 and kind.name in str(fits)
    assert kind.check(fits[0]).errors[kind.name] < 0.8 * kind.fit().errors[kind.name]


def regressor(kind, _):
    from gradfit.sklearn import GradientRegressor

    data = kind.data()
    features = pandas.DataFrame({name: data[name] for name in ("x", "irf") if name in data})
    fitted = GradientRegressor(model=kind.model).fit(features, data[kind.measured[-1]].real)
    np.testing.assert_allclose(
        pickle.loads(pickle.dumps(fitted)).predict(features), kind.fit().predict(X), 1e-6
    )


FEATURES = {
    "no start": with_option(),
    "sigma": with_option(sigma=SIGMA),
    "weights": with_option(weights=1),
    "scaled": with_option(sigma=1.0, noise="scaled"),
    "huber": with_option(loss="huber"),
    "cauchy": with_option(loss="cauchy"),
    "relative": with_option(loss="relative"),
    "poisson": with_option(loss="poisson"),
    "noise formula": with_option(noise="s*exp(g*x)"),
    "ar1": with_option(noise="ar1"),
    "covariance": with_option(sigma=SIGMA**2 * np.eye(len(X))),
    "censored": with_option(censored=np.arange(len(X)) // 59, sigma=SIGMA),
    "sigma_x": with_option(sigma=SIGMA, sigma_x=SIGMA),
} | {
    feature.__name__: feature
    for feature in (
        *(constraints, where, gaps, priors, descent_method, callback, intervals, bootstrap, bands, invert),
        *(parts, saving, comparison, pictures, explain, many, shared, regressor),
    )
}
COMPLEX = ("complex column", "complex pair")
STACKS = ("outputs", "tables", "states", *COMPLEX, "shape")
REFUSED = {
    "relative": (*COMPLEX, "shape"),
    "poisson": (*COMPLEX, "shape"),
    "ar1": STACKS,
    "covariance": STACKS,
    "sigma_x": ("outputs", "tables", "differential", "states", *COMPLEX),
    "invert": STACKS,
    "many": ("tables",),
    "shared": ("tables",),
    "regressor": STACKS,
}


@pytest.mark.parametrize("feature", FEATURES)
@pytest.mark.parametrize("kind", KINDS)
def test_a_cell_works_or_is_refused_in_a_sentence(kind, feature, tmp_path):
    if kind not in REFUSED.get(feature, ()):
        FEATURES[feature](KINDS[kind], tmp_path)
        return
    with pytest.raises(InputError) as refusal:
        FEATURES[feature](KINDS[kind], tmp_path)
    message = str(refusal.value)
    assert len(message) < 140 and not re.search(r"\. [A-Z]|\n", message), message
