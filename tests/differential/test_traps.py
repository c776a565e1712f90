"""Tables and statements that could be read in two ways: each gives the right numbers, or is refused."""

import pickle

import numpy as np
import pytest
from matplotlib import pyplot
from scipy.optimize import least_squares

import gradfit
from gradfit import InputError

T = np.arange(0, 48.0, 2)
DECAY = 5 * np.exp(-0.3 * T)
BOLUS = "dC/dt = -k*C; C(0) = 0; C += amt/V"
TRUTH = {"k": 0.1, "V": 10}
ORAL = "dG/dt = -ka*G; dA/dt = ka*G - ke*A; G(0) = Dose; A(0) = 0; conc = A/V"


def level(t, doses=(0, 12, 24)):
    return sum(np.where(t >= s, 10 * np.exp(-0.1 * (t - s)), 0) for s in doses)


def dosed(doses=(0, 12, 24), t=T, **more):
    table = {"t": t, "C": level(t, doses), "amt": np.where(np.isin(t, doses), 100, np.nan)}
    return table | {name: np.broadcast_to(value, len(t)) for name, value in more.items()}


def joined(*tables, by_time=False):
    table = {name: np.concatenate([own[name] for own in tables]) for name in tables[0]}
    order = table["t"].argsort(kind="stable") if by_time else slice(None)
    return {name: column[order] for name, column in table.items()}


def absorbed(t, ka=1.2, ke=0.1, lag=0.0):
    since = np.maximum(t - lag, 0)
    return 10 * ka / (ka - ke) * (np.exp(-ke * since) - np.exp(-ka * since))


@pytest.mark.parametrize(
    ("model", "data"),
    [
        ("dA/dt = -k*A", {"T": 300 + T / 2, "time": T}),
        ("dA/dt = -k*A", {"X": 300 + T / 2, "Time (h)": T}),
        ("A' = -k*A", {"X": 300 + T / 2, "t": T}),
        ("A' = -k*A", {"x": 300 + T / 2, "time": T}),
        ("dA/dt = -k*A", {"T": T}),
        ("dA/dT = -k*A", {"T": T, "time": 60 * T}),
        ("dA/dt = -k*A*T/310", {"T": 0 * T + 310, "hours": T}),
        ("dA/dt = -k*A*interpolated(T)/(300 + t)", {"T": 300 + T, "hours": T}),
    ],
)
def test_a_temperature_or_a_biomass_is_not_the_time(model, data):
    assert gradfit.fit(model, data=data | {"A": DECAY}).params["k"] == pytest.approx(0.3)


@pytest.mark.parametrize(
    "data", [{"hours": T, "X": T + 1, "A": DECAY}, {"T": T + 1, "min": T, "A": DECAY}, {"Y": DECAY, "X": T}]
)
def test_a_time_in_doubt_is_asked_for(data):
    with pytest.raises(InputError, match="x="):
        gradfit.fit("dA/dt = -k*A", data=data)


@pytest.mark.parametrize("time", [0, 12, 24])
@pytest.mark.parametrize("step", [1, -1])
def test_a_flag_cannot_take_a_dose_away(time, step):
    one = dosed(t=T[::step], bad=(T[::step] == time) * 1, id=1)
    two = joined(one, dosed(bad=0, id=2))
    for call in (
        lambda: gradfit.fit(BOLUS, data=one, where="bad == 0"),
        lambda: gradfit.fit(BOLUS, data=two, where="id == 1 and bad == 0"),
        lambda: gradfit.fit_many(BOLUS, data=two, by="id", where="bad == 0"),
    ):
        with pytest.raises(InputError, match="condition on bad would leave out doses"):
            call()


@pytest.mark.parametrize("rate", [np.where(T < 12, 5.0, 0), np.select([T == 0, T == 12], [5, 0], np.nan)])
def test_a_flag_cannot_take_the_end_of_an_infusion_away(rate):
    data = {"t": T, "C": DECAY, "rate": rate, "bad": (T == 12) * 1}
    with pytest.raises(InputError, match="condition on bad"):
        gradfit.fit("dC/dt = held(rate) - k*C; C(0) = 0", data=data, where="bad == 0")


@pytest.mark.parametrize(("others", "by_time"), [((0, 8), True), ((0, 8), False), ((2, 8), False)])
def test_a_subject_and_a_harmless_flag_may_be_picked(others, by_time):
    data = joined(dosed(others, id=1, bad=0), dosed(id=2, bad=(T == 6) * 1), by_time=by_time)
    assert gradfit.fit(BOLUS, data=data, where="id == 2 and bad == 0").params == pytest.approx(TRUTH)


@pytest.mark.parametrize("by_time", [False, True])
@pytest.mark.parametrize("share", [1, 1.2])
def test_replicates_and_subjects_do_not_multiply_the_dose(by_time, share):
    data = joined(dosed(), dosed() | {"amt": share * dosed()["amt"]}, by_time=by_time)
    with pytest.raises(InputError, match=r"second time at 0.*by=.*one row only"):
        gradfit.fit(BOLUS, data=data)
    once = joined(dosed(), dosed(amt=np.nan), by_time=by_time)
    assert gradfit.fit(BOLUS, data=once).params == pytest.approx(TRUTH)


def test_a_dose_beside_every_measurement_is_a_constant():
    with pytest.raises(InputError, match=r"C\(0\) = amt"):
        gradfit.fit(BOLUS, data=dosed(T))
    apart = joined(dosed(T, amt=np.nan), dosed(T, C=np.nan))
    seldom = dosed(T, C=np.where(T % 8, np.nan, level(T, T)))
    for data in (apart, seldom):
        assert gradfit.fit(BOLUS, data=data).params == pytest.approx(TRUTH)


def test_a_dose_before_the_initial_time_is_refused():
    data = dosed((-12, 0, 12), T - 12, begin=0)
    for model in (BOLUS, BOLUS.replace("(0)", "(begin)")):
        with pytest.raises(InputError, match=r"C\(-12\) = 0"):
            gradfit.fit(model, data=data)
    assert gradfit.fit(BOLUS.replace("(0)", "(-12)"), data=data).params == pytest.approx(TRUTH)


def test_with_no_initial_value_the_first_dose_starts_the_states():
    fit = gradfit.fit("dC/dt = -k*C; C += amt/V", data=dosed(), where="t > 13")
    assert fit.predict(T) == pytest.approx(level(T), rel=1e-6)


def test_a_dose_with_no_time_is_placed():
    data = joined(dosed(id=1), dosed(id=2) | {"t": np.where(T == 12, np.nan, T)})
    with pytest.raises(InputError, match="row 30"):
        gradfit.fit_many(BOLUS, data=data, by="id")


@pytest.mark.parametrize(
    ("model", "column", "values"),
    [
        ("dC/dt = -k*C; C(0) = Dose", "Dose", 0 * T + 10),
        (BOLUS, "amt", dosed()["amt"]),
        (BOLUS, "amt", np.nan_to_num(dosed()["amt"])),
        ("dC/dt = held(u) - k*C; C(0) = 0", "u", 1 + T // 12),
        ("dC/dt = interpolated(u) - k*C; C(0) = 0", "u", 1 + T / 7),
    ],
)
def test_a_prediction_is_for_the_fitted_experiment(model, column, values, tmp_path):
    data = {"t": T, "C": level(T), column: values}
    fit = gradfit.fit(model, data=data)
    fit.save(tmp_path / "fit.json")
    for own in (fit, gradfit.load(tmp_path / "fit.json"), fit.parts["C"]):
        np.testing.assert_array_equal(own.predict(data), fit.predict(T))
        for other in (data | {column: 2 * values}, {"t": 1, column: 500}, {"t": 0, column: 0}):
            with pytest.raises(InputError, match=f"{column} differs"):
                own.predict(other)


def test_another_experiment_is_simulated_with_fixed_values():
    fit, other = gradfit.fit(BOLUS, data=dosed()), dosed((0, 6), C=0.0)
    assert gradfit.fit(BOLUS, data=other, fixed=fit.params).predict(T) == pytest.approx(level(T, (0, 6)))


@pytest.mark.parametrize("lag", ["lag", "0.6"])
def test_a_state_gives_nothing_before_its_time(lag):
    t = np.array([0, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8, 12, 24])
    model = ORAL.replace("G(0) = Dose", f"G({lag}) = 100")
    fit = gradfit.fit(model, data={"t": t, "conc": absorbed(t, lag=0.6)})
    assert {"lag": 0.6} | fit.params == pytest.approx({"ka": 1.2, "ke": 0.1, "V": 10, "lag": 0.6})


def test_nothing_is_known_before_a_start_that_was_not_written():
    data = {"t": T[2:], "A": DECAY[2:]}
    fit = gradfit.fit("dA/dt = -k*A; B = 2*A", data=data)
    assert np.isnan([fit.predict(0), *fit.band(0), fit.parts["B"].predict(3.9)]).all()
    assert fit.predict(4) == pytest.approx(DECAY[2])
    assert gradfit.fit("dA/dt = -k*A; A(0) = A0", data=data).predict(0) == pytest.approx(5)


def test_values_at_different_times_are_not_shared():
    data = joined(*[{"t": T[k:], "A": DECAY[k:], "id": 0 * T[k:] + k} for k in (0, 2)])
    with pytest.raises(InputError, match=r"A\(0\) = A_0"):
        gradfit.fit_many("dA/dt = -k*A", data=data, by="id", shared=["A_0"])
    fits = gradfit.fit_many("dA/dt = -k*A; A(0) = A_0", data=data, by="id", shared=["A_0"])
    assert fits.shared["A_0"][0] == pytest.approx(5)


def test_a_start_long_before_the_data_is_named_in_a_poor_fit():
    data = {"year": 1900 + T, "A": DECAY + 1}
    notes = gradfit.fit("dA/dt = -k*A; A(0) = 6", data=data).notes
    assert any("A(1900) = " in note for note in notes)


@pytest.mark.parametrize("ka", [1.2, 1e3])
def test_the_values_named_as_a_twin_draw_the_same_curve(ka):
    t = np.array([0.25, 0.5, 1, 2, 3, 4, 6, 8, 12, 24])
    data = {"t": t, "conc": absorbed(t, ka) + 0.05 * np.cos(9 * t), "Dose": 0 * t + 100}
    fit = gradfit.fit(ORAL, data=data)
    for note in [note for note in fit.notes if note.code == "equivalent"]:
        pairs = [
            pair.split(" = ") for pair in note.split(": ")[1].split(". ")[0].split("; or")[0].split(", ")
        ]
        twin = fit.params | {name: float(value) for name, value in pairs}
        assert absorbed(t, twin["ka"], twin["ke"]) * 10 / twin["V"] == pytest.approx(fit.predict(t), rel=1e-3)


@pytest.mark.parametrize("seed", range(10))
def test_a_shared_fit_with_lags_on_kinks_converges(seed):
    t, random = np.array([0, 0.3, 0.6, 1, 2, 3.5, 5, 7, 9, 12, 24]), np.random.default_rng(seed)
    truths = [(1.5, 0.1), (30, 0.25), (2.5, 0.3)]
    curves = [absorbed(t, ka, 0.1, lag) + random.normal(0, 0.3, len(t)) for ka, lag in truths]
    data = joined(*[{"t": t, "conc": y, "Dose": 0 * t + 100, "id": 0 * t + k} for k, y in enumerate(curves)])
    fits = gradfit.fit_many(ORAL.replace("(0)", "(lag)"), data=data, by="id", shared=["ke"])

    def residuals(p):
        own = zip(curves, *p[1:].reshape(3, 3))
        return np.concatenate([absorbed(t, ka, p[0], lag) * 10 / v - y for y, ka, lag, v in own])

    ke, error = fits.shared["ke"]
    theirs = least_squares(residuals, np.hstack([ke, *[fits.params[name] for name in ("ka", "lag", "V")]]))
    assert fits.converged.all() and abs(theirs.x[0] - ke) < 0.02 * error


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("A'' + 2*zeta*w*A' + w^2*A = 0", "alone on the left"),
        ("d^2A/dt^2 + w*A = 0", "alone on the left"),
        ("V*dA/dt = -k*A; A(0) = 5", "alone on the left"),
        ("-dA/dt = k*A", "alone on the left"),
        ("dAdt = -k*A", "alone on the left"),
        ("dA_dt = -k*A; A(0) = 5", "alone on the left"),
        ("dA(t)/dt = -k*A(t)", "alone on the left"),
        ("dB/dt = k; 2*A' = -k*A", "alone on the left"),
        ("dA/dt = -k*A(t)", "no brackets"),
        ("dA/dt = -k*A(t - tau)", "delays are not supported"),
        ("dA/dt = -k*A; A(t=0) = 5", r"A\(0\) = A_0"),
        ("dA/dt = -k*A; B = A(0) - A", "use A_0 elsewhere"),
        ("dA/dt = -k*A; A0 = 4", r"write A\(0\) = "),
        ("log(dose/dw) = k*t", "not a column"),
    ],
)
def test_the_notation_of_books_gets_its_remedy(model, words):
    with pytest.raises(InputError, match=words):
        gradfit.fit(model, data={"t": T, "A": DECAY})


def test_a_plot_reaches_the_top_and_the_foot_of_each_dose():
    fit = gradfit.fit(BOLUS + "; dB/dt = -k*B; B(0) = 0; B += amt/V", data=dosed())
    for ax in (fit.plot().axes[0], fit.plot().axes[-1]):
        x, y = next(line for line in ax.lines if line.get_gid() == "fit").get_data()
        for time in (12, 24):
            near, top = y[abs(x - time) < 0.5], level(np.array(time))
            assert [near.min(), near.max()] == pytest.approx([top - 10, top], rel=1e-6)
    pyplot.close("all")


def test_states_and_outputs_share_their_axis_of_time():
    t = np.append(0, np.geomspace(5, 3000, 20))
    fit = gradfit.fit("dA/dt = -k*A; dB/dt = k*A; B(0) = 0", data={"t": t, "A": np.exp(-t / 300)})
    first, *_, last = fit.plot().axes
    assert first.get_xscale() == "symlog" and first.get_xlim() == pytest.approx(last.get_xlim())
    assert first.xaxis.get_transform().linthresh == last.xaxis.get_transform().linthresh
    pyplot.close("all")


@pytest.mark.parametrize("model", ["dA/dt = -k*A; A(0) = a; u = 2*A", "u = 2*a*exp(-k*t); A = u/2"])
def test_a_fit_and_its_parts_are_pickled_after_use(model):
    fit = gradfit.fit(model, data={"t": T, "A": DECAY})
    fit.parts["u"].band(T)
    for part in (pickle.loads(pickle.dumps(fit)).parts["u"], pickle.loads(pickle.dumps(fit.parts["u"]))):
        assert part.predict(T) == pytest.approx(2 * DECAY, abs=1e-7)
