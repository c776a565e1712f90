"""Doses, inputs and constants, in one experiment and in many."""

import itertools
import json
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad

import gradfit
from gradfit import InputError

ORAL = "dG/dt = -ka*G; dA/dt = ka*G - ke*A; G(0) = 0; A(0) = 0; G += amt; V = v*Wt; conc = A/V"
TRUTH = {"ka": 1.2, "ke": 0.2, "v": 0.5}
TIMES = np.array([0, 0.5, 1, 2, 4, 8, 12, 13, 14, 16, 20, 24.0])


def after_doses(t, times, amounts, ka=1.2, ke=0.2):
    since = np.maximum(np.subtract.outer(t, times), 0)
    return ka / (ka - ke) * (np.exp(-ke * since) - np.exp(-ka * since)) @ amounts


def subject(number):
    dose, weight, t = 100.0 + 20 * number, 50.0 + 3 * number, TIMES * (1 + number % 3)
    conc = after_doses(t, t[[0, 6]], [dose, dose]) / (0.5 * weight)
    return {
        "id": np.full(12, number),
        "t": t,
        "amt": np.where(np.isin(TIMES, (0, 12)), dose, np.nan),
        "Wt": np.full(12, weight),
        "conc": conc + np.random.default_rng(number).normal(0, 0.02, 12),
    }


def study(count):
    return {name: np.concatenate([subject(k)[name] for k in range(count)]) for name in subject(0)}


@settings(max_examples=20)
@given(
    st.lists(
        st.tuples(st.floats(0, 30), st.floats(0.1, 10)), min_size=1, max_size=8, unique_by=lambda d: d[0]
    )
)
def test_doses_add_up_in_any_order(doses):
    times, amounts = np.transpose(doses)
    blank, none = np.full(len(times), np.nan), np.full(12, np.nan)
    data = {
        "t": [*times, *TIMES],
        "amt": [*amounts, *none],
        "Wt": [2, *blank, *none[1:]],
        "conc": [*blank, *TIMES],
    }
    t = np.linspace(0, 40, 50)
    found = gradfit.fit(ORAL, data=data, fixed=TRUTH).predict(t)
    np.testing.assert_allclose(found, after_doses(t, times, amounts), rtol=1e-7, atol=1e-9)


def test_a_row_at_the_time_of_a_dose_sees_it():
    data = {"t": [0, 1, 2, 2, 3], "amt": [4, 0, 1, 1, 0], "A": [4, 1, 2, 2, 1]}
    fit = gradfit.fit("dA/dt = -k*A; A(0) = 0; A += F*amt", data=data, fixed={"k": 1, "F": 0.5})
    assert fit.predict([-1, 0, 2]) == pytest.approx([0, 2, 2 / np.e**2 + 1])


def test_a_dose_may_depend_on_a_parameter_and_on_the_state():
    t = np.arange(20.0)
    y = 5 * np.exp(-0.05 * t) * 0.7 ** ((t >= 5) * 1 + (t >= 12)) + np.random.default_rng(0).normal(
        0, 0.02, 20
    )
    data = {"t": t, "y": y, "cut": np.where(np.isin(t, (5, 12)), 1, np.nan)}
    fit = gradfit.fit("dy/dt = -k*y; y += -f*y*cut", data=data)
    plain = gradfit.fit("y_0*exp(-k*t)*(1 - f)^((t >= 5) + (t >= 12))", data=data, start=fit.params)
    assert fit.params == pytest.approx(plain.params, rel=1e-7)
    assert fit.errors == pytest.approx(plain.errors, rel=1e-6)


@pytest.mark.parametrize("kind", ["held", "interpolated"])
def test_an_input_drives_a_state_and_may_stand_in_an_output(kind):
    t, u = np.array([0, 1, 2.5, 3, 5, 6, 8]), np.array([np.nan, 2, np.nan, 5, 5, 1, np.nan])
    knots, values = t[u == u], u[u == u]

    def level(time):
        return np.interp(time, knots, values) if kind != "held" else values[max(np.sum(knots <= time) - 1, 0)]

    model = f"dA/dt = {kind}(u) - k*A; A(0) = 0; y = A + {kind}(u)"
    fit, at = gradfit.fit(model, data={"t": t, "u": u, "y": t}, fixed={"k": 0.5}), [0.5, 2, 4, 5.5, 10]
    for end in at:
        filled = quad(
            lambda s, end=end: level(s) * np.exp(-0.5 * (end - s)), 0, end, points=knots[knots < end]
        )
        assert fit.predict(end) == pytest.approx(filled[0] + level(end), rel=1e-8)


@pytest.mark.parametrize("count", [4, 40])
def test_each_of_many_is_fitted_as_it_would_be_alone(count):
    order = np.random.default_rng(0).permutation(12 * count)
    fits = gradfit.fit_many(
        ORAL, data={name: column[order] for name, column in study(count).items()}, by="id"
    )
    assert fits.converged.all() and (fits.params["ka"] > fits.params["ke"]).all()
    for number in (0, 2, count - 1):
        alone = gradfit.fit(ORAL, data=subject(number))
        assert fits[number].params == pytest.approx(alone.params, rel=1e-6)
        assert fits[number].errors == pytest.approx(alone.errors, rel=1e-4)
        np.testing.assert_allclose(fits[number].band([3, 50]), alone.band([3, 50]), rtol=1e-5)


@pytest.mark.parametrize("options", [{}, {"loss": "huber"}, {"noise": "s"}])
def test_experiments_share_parameters(options):
    data = study(5)
    fits = gradfit.fit_many(ORAL, data=data, by="id", shared=["ka", "v"], **options)
    assert {name: fits.shared[name][0] for name in ("ka", "v")} == pytest.approx(
        {"ka": 1.2, "v": 0.5}, rel=0.02
    )
    np.testing.assert_allclose(fits[3].predict(subject(3)["t"]), subject(3)["conc"], atol=0.08)


def test_each_experiment_starts_at_its_own_first_row():
    t = np.concatenate([TIMES, TIMES + 100])
    data = {
        "run": np.repeat(["a", "b"], 12),
        "t": t,
        "A": np.tile(np.exp(-0.2 * TIMES), 2) * np.repeat([3, 5], 12),
    }
    fits = gradfit.fit_many("dA/dt = -k*A", data=data, by="run", shared="k")
    assert fits.params["A_0"] == pytest.approx([3, 5]) and fits["b"].predict(101) == pytest.approx(
        5 / np.e**0.2
    )


def test_where_picks_the_subject_and_keeps_its_doses():
    fit = gradfit.fit(ORAL, data=study(4), where="id == 2 and t > 1")
    alone = subject(2) | {"conc": np.where(subject(2)["t"] > 1, subject(2)["conc"], np.nan)}
    assert fit.params == pytest.approx(gradfit.fit(ORAL, data=alone).params, rel=1e-6)


def test_a_saved_curve_keeps_its_own_doses(tmp_path):
    fit, path = gradfit.fit_many(ORAL, data=study(3), by="id")[1], tmp_path / "fit.json"
    fit.save(path)
    for other in (gradfit.load(path), pickle.loads(pickle.dumps(fit))):
        assert str(other) == str(fit)
        np.testing.assert_array_equal(other.parts["G"].band([1, 30]), fit.parts["G"].band([1, 30]))
    whole = json.loads(path.read_text())
    events = whole["system"]["experiments"]["events"]
    for wrong in (events[:-1], events[1:], events[::-1], [row[:-1] for row in events], [], events + events):
        whole["system"]["experiments"]["events"] = wrong
        path.write_text(json.dumps(whole))
        with pytest.raises(InputError, match="damaged"):
            gradfit.load(path)


@pytest.mark.parametrize(
    ("model", "data", "options", "words"),
    [
        (ORAL, study(2), {}, "by="),
        ("dA/dt = -k*A; A(0) = Wt; conc = A", study(2), {}, r"held\(Wt\) or interpolated\(Wt\).*by="),
        ("dA/dt = held(Wt) - k*A; conc = A", study(2), {}, "several values at one time"),
        (ORAL, subject(0), {"where": TIMES > 1}, "leave out doses"),
        (ORAL, subject(0) | {"t": np.where(TIMES == 12, np.nan, TIMES)}, {}, "has no time"),
        (ORAL, subject(0) | {"Wt": np.full(12, np.nan)}, {}, "has no value"),
        (ORAL.replace("amt", "100"), subject(0), {}, "needs a column"),
    ],
)
def test_a_table_that_cannot_be_one_experiment_is_refused(model, data, options, words):
    with pytest.raises(InputError, match=words):
        gradfit.fit(model, data=data, **options)


def test_shared_fits_find_the_noise_of_each_output():
    random, t = np.random.default_rng(1), np.tile(np.linspace(0, 10, 40), 6)
    first = np.repeat(np.arange(1.0, 7), 40)
    left = first * np.exp(-0.4 * t)
    data = {
        "a": first,
        "t": t,
        "A": left + random.normal(0, 0.01, 240),
        "B": first - left + random.normal(0, 0.2, 240),
    }
    model = "dA/dt = -k*A; dB/dt = k*A; B(0) = 0"
    found = gradfit.fit_many(model, data=data, by="a", shared="k")
    told = gradfit.fit_many(model, data=data, by="a", shared="k", sigma={"A": 0.01, "B": 0.2})
    assert found.shared["k"][0] == pytest.approx(told.shared["k"][0], abs=0.05 * told.shared["k"][1])
    assert found.shared["k"][1] == pytest.approx(told.shared["k"][1], rel=0.12)
    levels = {name: value for name, (value, _) in found[2.0].noise_params.items()}
    assert levels == pytest.approx({"sd_A": 0.01, "sd_B": 0.2}, rel=0.12)


ROUGH = {
    "lag and doses": "dG/dt = -a*G; dA/dt = a*G - b*A; G(c) = 1; A(c) = 0; G += b*amt; y = A",
    "two initial times": "dG/dt = -a*G + 0.1*A; dA/dt = a*G - b*A; G(0) = c; A(b) = a; y = A",
    "thermostat and doses": "dy/dt = where(y < c, 2*a, 0) - b*y; y(0) = 0; y += amt/100",
    "friction and a force": "y'' = -a*y - b/4*sign(y') + c*sin(t/2); y(0) = 1; y'(0) = 0",
    "square wave": "dy/dt = where(sin(a*t + c) > 0, 1, 0) - b*y; y(0) = 0",
    "window and clip": "dy/dt = a*(abs(t - 6*c) < b) - min(y, 0.3); y(0) = 1",
}


@pytest.mark.parametrize("name", ROUGH)
@settings(max_examples=8)
@given(st.integers(0, 10_000))
def test_derivatives_across_events_are_those_of_the_values(name, seed):
    point = np.random.default_rng(seed).uniform(0.6, 1.4, 3)
    data = {"t": TIMES + 0.01, "amt": subject(0)["amt"], "y": TIMES}
    values = dict(zip("abc", point))

    def curve(**changes):
        return gradfit.fit(ROUGH[name], data=data, fixed=values | changes).predict(data["t"])

    fit = gradfit.fit(ROUGH[name], data=data | {"y": curve()}, start=values, sigma=1)
    jacobian = np.array([curve(**{k: v + 1e-5}) - curve(**{k: v - 1e-5}) for k, v in values.items()]) / 2e-5
    exact = fit._solution.evaluator.evaluate([data["t"]], fit._solution.estimate.point, 3)[1:]
    order = [fit._solution.parameters.places[k] for k in values]
    np.testing.assert_allclose(exact[order], jacobian, atol=1e-4 * np.abs(jacobian).max())


def test_curves_of_an_array_cannot_have_their_own_first_rows():
    t = np.array([TIMES, TIMES - 1])
    assert gradfit.fit_many("y' = -k*y; y(-1) = a", t, np.exp(-t / 9)).params["k"] == pytest.approx(
        [1 / 9] * 2
    )
    with pytest.raises(InputError, match="by="):
        gradfit.fit_many("y' = -k*y", t, np.exp(-t / 9))


def test_experiments_that_settle_nothing_alone_need_no_start_together():
    model = "dS/dt = -Vm*S/(Km*(1 + drug/Ki) + S); S(0) = first"
    truth, random, tables = {"Vm": 2e-7, "Km": 3e-6, "Ki": 5e-8}, np.random.default_rng(0), []
    for first, drug in itertools.product([1e-6, 3e-6, 1e-5], [0, 2e-8, 1e-7, 5e-7]):
        table = {"t": [10, 40], "first": [first] * 2, "drug": [drug] * 2}
        clean = gradfit.fit(model, data=table | {"S": [1, 1]}, fixed=truth).predict(table["t"])
        tables.append(table | {"S": clean + random.normal(0, 1e-8, 2)})
    data = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    fits = gradfit.fit_many(model, data=data, by=["first", "drug"], shared=list(truth))
    assert {name: value for name, (value, _) in fits.shared.items()} == pytest.approx(truth, rel=0.05)


def test_the_sign_of_an_input_at_rest_is_zero():
    data = {"t": [0, 1, 2, 3, 4], "u": [1, 0, 0, -1, 1], "y": [0] * 5}
    fit = gradfit.fit("dy/dt = k*sign(interpolated(u)); y(0) = 0", data=data, fixed={"k": 1})
    assert fit.predict([1, 2, 3.5, 4]) == pytest.approx([1, 1, -0.5, 0], abs=1e-9)
