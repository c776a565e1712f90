"""How differential equations are written and placed in a table, and what is said when they cannot be fitted."""

import _thread
import signal
import threading

import numpy as np
import pytest
from matplotlib import pyplot

import gradfit
from gradfit import InputError

T = np.linspace(0, 10, 30)
Y = 3 * np.exp(-0.4 * T) + np.random.default_rng(0).normal(0, 0.02, 30)
RATE = gradfit.fit("a*exp(-k*x)", T, Y).params["k"]


@pytest.mark.parametrize(
    ("model", "data", "options"),
    [
        ("A' = -k*A", {"x": T, "y": Y}, {}),
        ("A′ = -k*A", {"time": T, "A": Y, "other": T * T}, {}),
        ("dx/dt = -k*x", {"t": T, "x": Y}, {}),
        ("dA/dt = -k*A", {"hours": T, "level": Y}, {}),
        ("dA/dt = -k*A", {"a": T, "b": Y, "c": Y}, {"x": "a", "y": ["b", "c"]}),
        ("dA / dTime = -k*A; conc = A", {"Time (h)": T, "Conc (mg/L)": Y}, {}),
        ("d`my level`/d`my time` = -k*`my level`", {"my time": T, "my level": Y}, {}),
        ("A(0) = a  # the start\n  dA/dt = -r\n  r = k*\n    A", {"t": T[::-1], "A": Y[::-1]}, {}),
        ("dA/dt = -k*y; y = 2*A", {"t": T / 2, "y": Y}, {}),
        ("dA/dt = -k*A; A(0) = 1; s*A", {"t": T, "y": Y}, {}),
        ("dA/dt = -k*A", {"t": np.datetime64("2024-01-01") + (T * 86400e6).astype("m8[us]"), "A": Y}, {}),
    ],
)
def test_ways_to_write_one_decay(model, data, options):
    assert gradfit.fit(model, data=data, **options).params["k"] == pytest.approx(RATE, rel=1e-6)


def test_the_printed_equation_is_a_model_that_draws_the_same_curve():
    data = {"t": T + 5, "y": np.cos(T) + Y}
    fit = gradfit.fit("y'' = -w*y - c*y' + b", data=data)
    assert list(fit.params) == ["w", "c", "b", "y_0", "dy_0"] and list(fit.parts) == ["y", "y'"]
    again = gradfit.fit(fit.equation.replace("y(5) =", "y(5) = z +"), data=data, fixed={"z": 0})
    np.testing.assert_allclose(again.predict(T + 5), fit.predict(T + 5), atol=1e-5)


def test_a_ratio_of_columns_is_still_a_formula():
    assert gradfit.fit("dose/dw = a*x", data={"dose": 6 * T, "dw": 0 * T + 2, "x": T}).params[
        "a"
    ] == pytest.approx(3)


def test_two_tables_have_their_own_states():
    tables = [{"t": T, "A": Y}, {"t": T, "A": 2 * Y[::-1]}]
    fit = gradfit.fit(["dA/dt = -k*A", "dA/dt = k*A"], data=tables)
    assert fit.params["k"] == pytest.approx(RATE, rel=1e-6) and fit.params["A1_0"] == pytest.approx(
        3, rel=0.01
    )


def test_a_flip_flop_is_named_and_a_start_chooses():
    model, y = "dG/dt = -ka*G; dA/dt = ka*G - ke*A; G(0) = 1; A(0) = 0; y = A/V", Y - 3 * np.exp(-2 * T)
    fit = gradfit.fit(model, T, y)
    assert fit.params["ka"] > fit.params["ke"] and [note.code for note in fit.notes] == ["equivalent"]
    other = gradfit.fit(model, T, y, start={"ka": 0.5, "ke": 2, "V": 0.1})
    assert other.params["ke"] == pytest.approx(fit.params["ka"], rel=1e-6)


def test_what_the_data_cannot_determine_is_named():
    fit = gradfit.fit("dA/dt = -k*A; y = A/V", T, Y)
    assert fit.errors["V"] == fit.errors["A_0"] == np.inf and fit.params["k"] == pytest.approx(RATE, rel=1e-6)
    assert "undetermined" in [note.code for note in fit.notes]


def test_a_poor_start_is_replaced():
    fit = gradfit.fit("y'' = -w*y; y(0) = 1; y'(0) = 0", T, np.cos(3 * T), start={"w": 4})
    assert fit.params["w"] == pytest.approx(9) and "start_replaced" in [note.code for note in fit.notes]


def test_past_a_blow_up_there_is_no_prediction():
    fit = gradfit.fit("dy/dt = k*y^2; y(0) = 1", T, 1 / (1 - T / 12))
    assert fit.predict(11.9) == pytest.approx(120, rel=1e-6) and np.isnan(fit.predict(12.1))


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("dA/dt = A^2 + k^2 + 1; A(0) = 1", "blow up"),
        ("dA/dt = k*sin(1e5*t); A(0) = 1", "20,000 steps"),
        ("dA/dt = -k*A; B(0) = 1", "B is not a state"),
        ("A += x", "A is not a state"),
        ("dA/dt = -k*A; A' = 1", "rate of A is given twice"),
        ("dA/dt = -k*A; A(0) = 1; A(1) = 2", "initial value of A is given twice"),
        ("dA/dt = -k*A; A = 2", "cannot be defined too"),
        ("dA/dt = -k*A; dB/ds = A; y = B", "share one time"),
        ("dA/dt = -k*A; A(0) = t", "cannot use a state or t"),
        ("dA/dt = -k*A; y = dA/dt", "To use the rate of A"),
        ("dA/dt = -k*B'", "not the derivative of a state"),
        ("dA/dt = -k*A; dB/dt = A", "nothing is fitted"),
        ("dA/dt = -k*A*x", "The time is written t"),
        ("dA/dt = 1j*k*A", "must be real"),
        ("dA/dt = -k*held(A)", "takes the name of a column"),
        ("dA/dt = -k*A; y = A + gaussian[1]", "Named models"),
        ("a*held(x)", "input of a differential equation"),
        ("a'*x", "A prime belongs to a state"),
        ("; ".join(f"dA{k}/dt = -A{k}" for k in range(101)), "at most 100 states"),
    ],
)
def test_refusals_name_the_cause(model, words):
    with pytest.raises(InputError, match=words):
        gradfit.fit(model, T, Y)


def test_a_long_search_can_be_interrupted(request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    t = np.linspace(0, 3000, 4000)
    model, timer = "y'' = -a*y - b*y^3 + F*cos(w*t)", threading.Timer(0.05, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        for _ in range(20):
            gradfit.fit(model, t, np.random.default_rng(0).normal(size=len(t)))


def test_the_plot_shows_every_state():
    fit = gradfit.fit("dA/dt = -k*A; dB/dt = k*A; B(0) = 0; y = A", T, Y)
    assert [ax.get_ylabel() for ax in fit.plot().axes] == ["y", "residual", "B"]
    assert len(fit.plot(components=False).axes) == 2
    pyplot.close("all")
