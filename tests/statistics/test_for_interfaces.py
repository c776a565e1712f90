"""What a program needs to put a face on the library: remedies, points, trials, progress, typesetting."""

import pickle
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import xlsxwriter

import gradfit
from gradfit import InputError

EXAMPLES = Path(__file__).parents[2] / "examples"
X = np.linspace(0, 10, 200)
CURVE = 10 * np.exp(-X / 3) + 1
NOISE = np.random.default_rng(0).normal(size=200)
DRIFT = np.convolve(np.random.default_rng(0).normal(size=230), 0.75 ** np.arange(31), "valid")
HOURS = np.array([0.25, 0.5, 1, 2, 4, 6, 9, 12, 24])


def changed(arguments, changes):
    new = arguments | changes
    for name, value in changes.items():
        if isinstance(value, dict):
            merged = arguments.get(name, {}) | value
            new[name] = {key: own for key, own in merged.items() if own is not None}
    return new


@pytest.mark.filterwarnings("ignore::gradfit.errors.FitWarning")
@pytest.mark.parametrize(
    "code, arguments",
    [
        ("misfit", {"model": "line", "fixed": {"b": 8}}),
        ("uneven_noise", {"y": CURVE * (1 + 0.05 * NOISE)}),
        ("correlated_noise", {"y": CURVE + 0.1 * DRIFT}),
        ("chi2", {"sigma": 0.01}),
        ("at_bound", {"bounds": {"tau": (0.5, 2.95)}}),
        ("undetermined", {"model": "a*b*exp(-x/tau) + c"}),
        ("prior_conflict", {"priors": {"tau": (2.7, 0.03)}}),
        ("start_replaced", {"model": "gaussian", "start": {"center": 900, "sigma": 1, "height": 1}}),
        ("diverged", {"model": "line", "method": gradfit.GD(1.0)}),
        ("overdispersed", {"y": np.round(100 * CURVE * (1 + 0.2 * NOISE)), "loss": "poisson"}),
        (
            "equivalent",
            {
                "model": "ka/(V*(ka - ke))*(exp(-ke*x) - exp(-ka*x))",
                "x": HOURS,
                "y": 9 * (np.exp(-0.1 * HOURS) - np.exp(-1.5 * HOURS)),
            },
        ),
    ],
)
def test_each_remedy_of_a_note_ends_that_note(code, arguments):
    arguments = {"model": "decay", "x": X, "y": CURVE + 0.1 * NOISE} | arguments
    note = next(note for note in gradfit.fit(**arguments).notes if note.code == code)
    assert note.remedies and pickle.loads(pickle.dumps(note)).remedies == note.remedies
    for changes in note.remedies.values():
        assert code not in [note.code for note in gradfit.fit(**changed(arguments, changes)).notes]


@pytest.mark.parametrize(
    "code, arguments",
    [
        ("columns", {"model": "line"}),
        ("columns", {"model": "b = line"}),
        ("columns", {"model": "b' = -k*b"}),
        ("columns", {"model": "(x - p)^2 + (y - q)^2 = r^2"}),
        ("no_parameter", {"model": "b = w*a", "fixed": {"tau": 1}}),
        ("no_parameter", {"model": "b = w*a; half = w/2", "bounds": {"half": (0, 1)}}),
        ("no_parameter", {"model": "poly", "x": "a", "y": "b", "start": {"w": 1}}),
    ],
)
def test_the_remedy_of_a_refusal_leads_to_a_fit(code, arguments):
    arguments = {"data": {"a": X, "b": CURVE, "c": NOISE}} | arguments
    with pytest.raises(InputError) as refusal:
        gradfit.fit(**arguments)
    (changes,) = refusal.value.remedies.values()
    assert refusal.value.code == code and gradfit.fit(**changed(arguments, changes)).converged


@pytest.mark.parametrize(
    "text, readings",
    [
        ("a;b\n1,234;1\n2,500;2\n", [2500.0, 2.5]),
        ("a,b\n01/02/2024,1\n03/04/2024,2\n", [np.datetime64("2024-04-03"), np.datetime64("2024-03-04")]),
        ("a,b\n1,1\n2,2\n3,3\nSecond\na,b\n4,1\n5,2\n6,3\n", [2, 5, 2]),
    ],
)
def test_what_a_file_leaves_open_comes_with_its_answers(text, readings, tmp_path):
    (path := tmp_path / "open.csv").write_text(text)
    with pytest.raises(InputError) as refusal:
        gradfit.read(path)["a"]
    assert [gradfit.read(path, **options)["a"][1] for options in refusal.value.remedies.values()] == readings


def test_a_slip_has_its_place():
    with pytest.raises(InputError) as refusal:
        gradfit.fit("k = 2\ny = a*x $ b", X, CURVE)
    text, place = refusal.value.place
    assert text[place] == "$"


def test_the_tables_of_a_file_and_of_a_workbook_are_listed(tmp_path):
    assert [table.place for table in gradfit.tables_in(EXAMPLES / "scans.txt")] == [
        "rows 7 to 18",
        "rows 23 to 34",
    ]
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        for name in "pq":
            sheet = book.add_worksheet(name.upper())
            for k, row in enumerate([["x", name], [1, 2], [2, 3], [3, 5]]):
                sheet.write_row(k, 0, row)
    found = gradfit.tables_in(path)
    assert [table.names for table in found] == [gradfit.read(path, **t.options).names for t in found]
    assert [table.names for table in found] == [("x", "p"), ("x", "q")]


def test_points_hold_the_rows_left_out_but_not_those_without_values(tmp_path):
    (path := tmp_path / "cells.csv").write_text(
        "t,c,e\n1,9,1\n2,,1\n3,BLQ,1\n4,5,2\n5,4,1\n6,<3,1\n7,3.5,1\n"
    )
    fit = gradfit.fit("log(c) = line", "t", data=path, sigma="e/10", where="not nth(3, 4)")
    points = fit.parts[fit.target].points(path)
    assert points.rows.tolist() == [0, 3, 4, 5, 6] and points.inputs["t"].tolist() == [1, 4, 5, 6, 7]
    assert points.y == pytest.approx(np.log([9, 5, 4, 3, 3.5]))
    assert points.sigma == pytest.approx([0.1, 0.2, 0.1, 0.1, 0.1])
    assert points.sides.tolist() == [0, 0, 0, -1, 0] and points.used.tolist() == [
        True,
        False,
        True,
        True,
        True,
    ]


@pytest.mark.parametrize(
    "name, model, options",
    [
        ("decay", "decay", {"sigma": 0.2, "sigma_x": 0.1}),
        ("decay", "decay", {"noise": "s*prediction"}),
        ("decay", "decay", {"loss": "huber"}),
        ("decay", "poly4", {}),
        ("epidemic", "logistic", {"loss": "binomial", "trials": 1000}),
        ("reaction", "A' = -k*A; B' = k*A - m*B; B(0) = 0", {}),
        ("impedance", "real + 1j*imag = R0 + R1/(1 + 1j*f*tau)", {}),
        ("lifetime", "counts = convolve(decay, irf) + c", {"x": "time"}),
    ],
)
def test_points_and_trials_agree_with_the_fit(name, model, options):
    table = gradfit.read(EXAMPLES / f"{name}.csv")
    fit = gradfit.fit(model, data=table, where="not nth(3)", **options)
    first = next(iter(fit.params))
    same, moved = fit.at({}), fit.at({first: fit.params[first] + 3 * fit.errors[first]})
    for part in [own for output in fit.outputs for own in fit.parts[output].real_parts]:
        points = part.points(table)
        assert points.rows[~points.used].tolist() == [2]
        assert (points.y - same.predict(points.inputs, part.name))[points.used] == pytest.approx(
            part.residuals
        )
    assert moved.loss > same.loss and moved.params[first] > fit.params[first]


def test_a_trial_has_the_curve_and_the_mean_square_of_its_values():
    fit = gradfit.fit("w*x + b", X + 2000, CURVE)
    trial, held = (
        fit.at({"w": 1, "b": 2}),
        gradfit.fit("w*x + b", X, CURVE, fixed={"b": 1}).at({"b": 5, "w": 0}),
    )
    assert trial.predict(2001) == pytest.approx(2003) and held.predict(3) == 5
    assert trial.loss == pytest.approx(np.mean((X + 2002 - CURVE) ** 2))
    assert fit.predict(2001) < 20
    with pytest.raises(InputError, match="'q' is not a parameter"):
        fit.at({"q": 1})


def test_the_map_of_a_descent_holds_its_loss_and_its_path():
    fit = gradfit.fit("w*x + b", X, CURVE, method=gradfit.GD(0.01, 50))
    found = fit.loss_map()
    w, b = found.axes[0, 5], found.axes[1, 9]
    assert found.names == ("w", "b") and found.heights[9, 5] == pytest.approx(
        np.mean((w * X + b - CURVE) ** 2)
    )
    assert found.path == pytest.approx(np.array([list(step.params.values()) for step in fit.history]))
    assert found.lowest == pytest.approx(np.polyfit(X, CURVE, 1))


def test_terms_stand_on_the_baseline():
    fit = gradfit.fit("gaussian[2] + line", data=EXAMPLES / "spectrum.csv")
    x, parts = np.array([520.0, 540, 560]), fit.parts
    expected = [parts["line"].predict(x) + parts[f"gaussian{k}"].predict(x) for k in (1, 2)]
    assert np.array(parts[fit.target].terms(x)) == pytest.approx(np.array(expected))


def test_a_listener_hears_of_progress_and_can_cancel():
    shares = []

    def listen(share):
        shares.append(share)
        if share:
            raise TimeoutError

    with pytest.raises(TimeoutError), gradfit.on_progress(listen):
        gradfit.fit("line", X, CURVE, method=gradfit.SGD(1e-4, epochs=10**9))
    heard = len(shares)
    assert 0 < shares[-1] < 1 and gradfit.fit("auto", X, CURVE).converged and len(shares) == heard


@pytest.mark.parametrize(
    "model, written",
    [
        ("a*exp(-x/tau) + 2*pi", ["y=a·exp(−xτ)+2·π"]),
        ("(a + b)*x - (c - d)", ["y=(a+b)·x−(c−d)"]),
        ("(-x)^2 + 1e-20*k1 + 2j", ["y=(−x)2+1×10−20·k1+2j"]),
        ("line", ["y=w·x+b"]),
        ("growth[2] + c", ["y=growth[2]+c", "growth=amplitude·exp(rate·x)"]),
        ("dA/dt = -k*A; A(0) = 2; A += dose; p'' = -p", ["dAdt=−k·A", "A(0)=2", "A+=dose", "p′′=−p"]),
        ("`<b>&` = sqrt(x)", ["<b>&=x"]),
    ],
)
def test_typesetting_keeps_what_was_written(model, written):
    assert ["".join(ElementTree.fromstring(line).itertext()) for line in gradfit.typeset(model)] == written


def test_every_named_model_has_a_sketch_that_it_fits():
    for name, model in gradfit.named_models().items():
        assert np.isfinite(model.sketch).all() and (np.ptp(model.sketch) > 0) == (name != "constant"), name
        assert ElementTree.fromstring(gradfit.typeset(name)[0]).tag == "math"
    assert gradfit.fit("decay", np.arange(100), gradfit.named_models()["decay"].sketch).r2 == pytest.approx(1)


def test_residuals_are_scaled_by_the_noise_that_is_assumed():
    table = {"x": X, "y": np.round(10 * CURVE + NOISE), "e": 1 + X}
    for options, name in (({"sigma": "e"}, "residual / σ"), ({"loss": "poisson"}, "Pearson residual")):
        fit = gradfit.fit("decay", "x", "y", data=table, **options)
        part, predicted = fit.parts["y"], fit.predict(X)
        scaled, found = part.scaled(part.points(table), predicted)
        sizes = table["e"] if "sigma" in options else np.sqrt(predicted)
        assert found == name and scaled == pytest.approx(fit.residuals / sizes)


def test_residuals_under_a_noise_formula_are_plain_and_called_so():
    fit = gradfit.fit("decay", data=(table := {"x": X, "y": CURVE + NOISE}), noise="s")
    scaled, name = fit.parts["y"].scaled(fit.parts["y"].points(table), fit.predict(X))
    assert name == "residual" and scaled == pytest.approx(fit.residuals)


def test_an_output_knows_its_table_and_a_fit_its_hidden_states():
    tables = [EXAMPLES / "decay.csv", EXAMPLES / "product.csv"]
    both = gradfit.fit(["signal = a*exp(-time/tau) + c", "amount = b*(1 - exp(-time/tau))"], data=tables)
    assert [both.parts[name].table for name in ("signal", "amount")] == [0, 1] and not both.hidden_states
    chain = gradfit.fit(
        "A' = -k*A; B' = k*A - m*B; C' = m*B; B(0) = 0; C(0) = 0", data=EXAMPLES / "reaction.csv"
    )
    assert chain.hidden_states == ["C"]


@pytest.mark.parametrize("loss", ["huber", "cauchy"])
def test_a_trial_of_a_robust_descent_has_the_loss_of_its_history(loss):
    fit = gradfit.fit("line", X, CURVE + NOISE, loss=loss, method=gradfit.Adam(0.01, epochs=50))
    assert fit.at({}).loss == pytest.approx(fit.history[-1].loss)


@pytest.mark.parametrize("method", ["auto", gradfit.SGD(1e-6, epochs=2)])
def test_the_least_loss_is_that_of_the_minimum(method):
    fit = gradfit.fit("line", X, CURVE, method=method)
    assert fit.least_loss == pytest.approx(gradfit.fit("line", X, CURVE).mse)
