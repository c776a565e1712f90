"""The pictures of models of several statements. All data is synthetic."""

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.text import Text
from scipy import stats

import gradfit
from gradfit.pictures.figures import off_screen
from gradfit.pictures.scene import Scene
from gradfit.results.fit import plot_descents

T, F = np.linspace(0, 10, 40), np.geomspace(0.1, 1e4, 40)
X = np.linspace(0, 20, 200)
CIRCLE = "(x - a)^2 + (y - b)^2 = r^2"
KINETICS = "A = A0*exp(-k*t); B = c*(A0 - A); rate = k*A"
CIRCUIT = "Z = R0 + R1/(1 + 2j*pi*f*tau)"


def noise(count, size, seed=0):
    return np.random.default_rng(seed).normal(0, size, count)


def kinetics_table(t=T):
    left = np.exp(-0.5 * t)
    return {"t": t, "A": 5 * left + noise(len(t), 0.05), "B": 500 * (1 - left) + noise(len(t), 10, 1)}


def impedance(f, p):
    return p["R0"] + p["R1"] / (1 + 2j * np.pi * f * p["tau"])


def circuit_table(f=F):
    exact = impedance(f, {"R0": 10, "R1": 200, "tau": 0.01})
    return {"f": f, "Z": exact + noise(len(f), 0.5) + 1j * noise(len(f), 0.5, 1)}


def arc_table():
    angles, radii = np.linspace(0, 2.5, 30), 3 + noise(30, 0.02)
    return {"x": 1 + radii * np.cos(angles), "y": 2 + radii * np.sin(angles)}


def bump(centre, width=1.0):
    return np.exp(-((X - centre) ** 2) / (2 * width**2))


@pytest.fixture(scope="module")
def kinetics():
    return gradfit.fit(KINETICS, data=kinetics_table())


@pytest.fixture(scope="module")
def circuit():
    return gradfit.fit(CIRCUIT, data=circuit_table(), noise="white")


@pytest.fixture(scope="module")
def circle():
    return gradfit.fit(CIRCLE, data=arc_table(), start={"a": 1.5, "b": 2.5, "r": 2})


@pytest.fixture(params=["kinetics", "circuit", "circle"])
def any_kind(request):
    return request.getfixturevalue(request.param)


def fitted_line(ax):
    return next(line for line in ax.lines if line.get_gid() == "fit").get_xydata().T


def dashed(ax):
    return [line.get_xydata().T for line in ax.lines if line.get_linestyle() == "--"]


def test_each_output_has_its_curve_band_and_residuals(kinetics):
    first, below_first, second, below_second = kinetics.plot().axes
    p, table = kinetics.params, kinetics_table()
    assert (first.get_ylabel(), second.get_ylabel(), below_second.get_xlabel()) == ("A", "B", "t")
    t, b = fitted_line(second)
    np.testing.assert_allclose(b, p["c"] * p["A0"] * (1 - np.exp(-p["k"] * t)), atol=1e-9)
    np.testing.assert_array_equal(second.lines[0].get_ydata(), table["B"])
    left_over = table["A"] - p["A0"] * np.exp(-p["k"] * T)
    np.testing.assert_allclose(
        below_first.lines[-1].get_ydata(), left_over / kinetics.noise_params["sd_A"][0]
    )
    assert first.collections and second.collections and second.get_legend() is None


def test_own_axes_are_one_for_each_output(kinetics):
    figure, axes = pyplot.subplots(2)
    assert kinetics.plot(ax=axes) is figure and [ax.get_ylabel() for ax in axes] == ["A", "B"]
    with pytest.raises(gradfit.InputError, match="each of the 2 outputs"):
        kinetics.plot(ax=axes[0])


def test_tables_with_one_column_name_are_told_apart():
    table = kinetics_table()
    tables = [{"t": T, "$v$": table[name]} for name in "AB"]
    figure = gradfit.fit(["a*exp(-k*x)", "b*(1 - exp(-k*x))"], data=tables).plot()
    labels = [ax.yaxis.label for ax in figure.axes[::2]]
    assert [(ax.get_title("left"), ax.get_ylabel()) for ax in figure.axes[::2]] == [
        ("y1", "$v$"),
        ("y2", "$v$"),
    ]
    assert not any(label.get_parse_math() for label in labels)


def test_a_constant_output_is_drawn_row_by_row():
    *_, ax, below = gradfit.fit("A = a*exp(-k*t); B = c", data=kinetics_table()).plot().axes
    np.testing.assert_array_equal(ax.lines[0].get_xdata(), np.arange(len(T)) + 1)
    assert below.get_xlabel() == "row" and fitted_line(ax)[1] == pytest.approx(kinetics_table()["B"].mean())


def test_an_impedance_is_drawn_with_minus_im_upwards(circuit):
    plane, magnitude, phase, residuals = circuit.plot().axes
    p, z = circuit.params, circuit_table()["Z"]
    assert (plane.get_ylabel(), plane.get_aspect()) == ("−im(Z)", 1)
    x, y = fitted_line(plane)
    np.testing.assert_allclose(np.hypot(x - p["R0"] - p["R1"] / 2, y), p["R1"] / 2)  # a semicircle
    assert y.min() > 0 and (magnitude.get_xscale(), magnitude.get_yscale()) == ("log", "log")
    np.testing.assert_allclose(magnitude.lines[0].get_ydata(), np.abs(z))
    np.testing.assert_allclose(phase.lines[0].get_ydata(), np.angle(z, deg=True))
    np.testing.assert_allclose(residuals.lines[-1].get_ydata(), (z - impedance(F, p)).imag)


@pytest.mark.parametrize(("place", "measure"), [(1, np.abs), (2, lambda z: np.angle(z, deg=True))])
def test_the_bands_of_magnitude_and_phase_follow_from_the_covariance(circuit, place, measure):
    corners, p = circuit.plot().axes[place].collections[0].get_paths()[0].vertices, circuit.params
    f = corners[len(corners) // 4, 0]
    moved = [impedance(f, p | {name: value * (1 + 1e-7)}) for name, value in p.items()]
    slopes = (measure(np.array(moved)) - measure(impedance(f, p))) / (1e-7 * np.array([*p.values()]))
    reach = stats.t.ppf(0.975, circuit.dof) * np.sqrt(slopes @ circuit.covariance @ slopes)
    assert np.ptp(corners[corners[:, 0] == f, 1]) == pytest.approx(2 * reach, rel=1e-4)


def test_a_resonance_keeps_im_upwards_and_its_phase_does_not_jump():
    f = np.linspace(4, 6, 60)
    s = -1 + 0.8 / (1 + 10j * (f - 5)) + noise(60, 0.002)
    fit = gradfit.fit("S = -1 + d/(1 + 1j*w*(f - f0))", data={"f": f, "S": s}, start={"f0": 5, "w": 8})
    plane, _, phase, _ = fit.plot().axes
    assert plane.get_ylabel() == "im(S)" and np.abs(np.diff(phase.lines[0].get_ydata())).max() < 90


def test_the_two_parts_of_long_data_stay_paired():
    table = circuit_table(np.geomspace(0.1, 1e4, 25_000))
    x, y = gradfit.fit(CIRCUIT, data=table).plot().axes[0].lines[0].get_xydata().T
    assert len(x) == 20_000 and np.isin(x - 1j * y, table["Z"]).all()


def test_an_arc_shows_its_whole_circle_and_the_distances(circle):
    plane, below = circle.plot().axes
    (a, b, r), table = circle.params.values(), arc_table()
    x, y = fitted_line(plane)[:, :-1]
    np.testing.assert_allclose(np.hypot(x - a, y - b), r, rtol=1e-4)
    assert plane.get_aspect() == 1 and plane.get_ylim()[0] < b - r == pytest.approx(y.min(), abs=1e-3)
    distances = np.hypot(table["x"] - a, table["y"] - b) - r
    np.testing.assert_allclose(below.lines[-1].get_ydata(), distances, atol=1e-9)
    with pytest.raises(gradfit.InputError, match="equal axes"):
        circle.plot(log_y=True)


def test_a_sphere_shows_the_distances():
    points = noise((3, 50), 1)
    points *= (2 + noise(50, 0.01, 1)) / np.linalg.norm(points, axis=0)
    fit = gradfit.fit("x^2 + y^2 + z^2 = r^2", data=dict(zip("xyz", points)))
    expected = np.linalg.norm(points, axis=0) - abs(fit.params["r"])
    np.testing.assert_allclose(fit.plot().axes[0].lines[0].get_ydata(), expected, atol=1e-9)


def test_a_convolution_shows_its_response_on_a_log_axis():
    irf = bump(3, 0.3)
    counts = np.random.default_rng(0).poisson(300 * np.convolve(irf, np.exp(-X / 2))[: len(X)] + 5)
    table = {"x": X, "irf": irf, "n": counts}
    ax = gradfit.fit("n = convolve(a*exp(-x/tau), irf) + bg", data=table, loss="poisson").plot().axes[0]
    x, scaled = ax.lines[-1].get_xydata().T
    assert "log" in ax.get_yscale() and x[scaled.argmax()] == pytest.approx(X[irf.argmax()])
    assert scaled.max() == pytest.approx(fitted_line(ax)[1].max())


@pytest.mark.parametrize(
    ("model", "background", "factor"),
    [
        ("gaussian[2] + spline5; sigma2 = sigma1", 3 + np.sin(X / 6), 1),
        ("gaussian[2] + poly3", 3 + (X / 15) ** 3, 1),
        ("gaussian[2] + c; center2 = center1 + 3; sigma2 = sigma1; height2 = height1*0.6", 3, 1),
        ("(gaussian[2] + c)*exp(-x/30)", 3, np.exp(-X / 30)),
        ("y = p + q + c; p = g*exp(-(x - u)^2/w); q = h*exp(-(x - u - 3)^2/w)", 3, 1),
    ],
)
def test_peaks_stand_apart_on_their_baseline(model, background, factor):
    peaks = [10 * bump(8), 6 * bump(11)]
    fit = gradfit.fit(model, X, (sum(peaks) + background) * factor + noise(len(X), 0.01))
    drawn = sorted(dashed(fit.plot().axes[0]), key=lambda line: line[0, line[1].argmax()])
    for line, peak in zip(drawn, peaks, strict=True):
        np.testing.assert_allclose(np.interp(X, *line), (peak + background) * factor, atol=0.1)


def test_a_pseudo_voigt_is_one_peak():
    y = 5 * (0.5 * bump(8) + 0.5 / (1 + (X - 8) ** 2)) + noise(len(X), 0.01)
    fit = gradfit.fit("h*(e*exp(-(x - c)^2/(2*w^2)) + (1 - e)/(1 + ((x - c)/w)^2))", X, y)
    assert not dashed(fit.plot().axes[0])


def test_a_component_has_the_data_behind_it_and_a_definition_has_not(kinetics):
    y = 10 * bump(6) + 6 * bump(13) + 2 + noise(len(X), 0.01)
    [ax] = gradfit.fit("gaussian[2] + c", X, y).parts["gaussian2"].plot().axes
    np.testing.assert_allclose(np.interp(X, *fitted_line(ax)), 6 * bump(13), atol=0.02)
    np.testing.assert_array_equal(ax.lines[-1].get_ydata(), y)
    [ax], p = kinetics.parts["rate"].plot().axes, kinetics.params
    [(t, rate)] = [line.get_xydata().T for line in ax.lines]
    np.testing.assert_allclose(rate, p["k"] * p["A0"] * np.exp(-p["k"] * t))


def test_the_outline_moves_with_the_descent(circle):
    scene = Scene(off_screen(11, 4), [circle._solution])
    scene.show(0)
    x, y = scene.curves[0][0].get_xydata()[:-1].T
    np.testing.assert_allclose(np.hypot(x - 1.5, y - 2.5), 2, rtol=1e-3)


def test_the_loss_of_several_outputs_falls_although_their_weights_change(kinetics):
    *outputs, losses, _ = plot_descents([kinetics]).axes
    heights = losses.lines[-1].get_ydata()
    assert [ax.get_ylabel() for ax in outputs] == ["A", "B"]
    assert heights[-1] == pytest.approx(kinetics.mse) == heights.min()


def test_a_loaded_fit_draws_the_same_curve(any_kind, tmp_path):
    any_kind.save(tmp_path / "fit.json")
    fitted, loaded = (
        fitted_line(fit.plot().axes[0]) for fit in (any_kind, gradfit.load(tmp_path / "fit.json"))
    )
    for end in (np.nanmin, np.nanmax):
        np.testing.assert_allclose(end(loaded, axis=1), end(fitted, axis=1), rtol=1e-3)


def test_no_hidden_column_is_named(any_kind, tmp_path):
    any_kind.report(tmp_path / "page.html")
    figures = [any_kind.plot(), plot_descents([any_kind]), any_kind.contour(*list(any_kind.params)[:2])]
    labels = [text.get_text() for figure in figures for text in figure.findobj(Text)]
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    for text in (*labels, any_kind.explain(), page[page.index('class="gradfit"') : page.index("<h2>Curve")]):
        assert " curve" not in text and "ratio of" not in text


def test_groups_get_a_panel_for_each_output():
    table = {name: np.tile(column, 2) for name, column in kinetics_table().items()}
    figure = gradfit.fit_many(KINETICS, data=table | {"run": np.repeat(["u", "v"], len(T))}, by="run").plot()
    assert [ax.get_title("left") + ax.get_ylabel() for ax in figure.axes] == ["uA", "uB", "vA", "vB"]
