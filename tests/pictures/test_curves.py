import io
import math
import shutil
import warnings

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.font_manager import fontManager

import gradfit

X = np.linspace(0, 10, 50)
NOISE = np.random.default_rng(0).normal(0, 0.1, 50)


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_data_curve_and_residuals(houses, examples):
    table = gradfit.read(examples / "houses.csv")
    above, below = houses.plot().axes
    rows, curve = above.lines
    np.testing.assert_array_equal(rows.get_data(), [table["area"], table["price"]])
    np.testing.assert_allclose(curve.get_ydata(), houses.predict(curve.get_xdata()))
    np.testing.assert_allclose(below.lines[-1].get_ydata(), houses.residuals)
    assert (below.get_xlabel(), above.get_ylabel()) == ("area", "price")


@pytest.mark.parametrize("kind", ["confidence", "prediction"])
def test_the_band_is_the_fits_own(houses, kind):
    ax = houses.plot(band=kind, level=0.9).axes[0]
    x, y = ax.collections[0].get_paths()[0].vertices.T
    low, high = houses.band(x, kind, 0.9)
    assert (np.isclose(y, low) | np.isclose(y, high)).all()
    assert f"90% {kind} band" in legend(ax)


def test_the_band_can_be_left_out(houses):
    assert not houses.plot(band=None).axes[0].collections


def test_sigma_gives_error_bars_and_scaled_residuals():
    sigma = 0.1 + X / 50
    fit = gradfit.fit("line", X, X + NOISE, sigma=sigma)
    above, below = fit.plot(band="prediction").axes
    bars = np.array(above.collections[0].get_segments())
    np.testing.assert_allclose(bars[:, 1, 1] - bars[:, 0, 1], 2 * sigma)
    np.testing.assert_allclose(below.lines[-1].get_ydata(), fit.residuals / sigma)
    assert "95% prediction band" in legend(above)


def test_peaks_are_drawn_on_their_baseline(examples):
    fit = gradfit.fit("gaussian + gaussian + line", data=examples / "spectrum.csv")
    _, curve, first, second = fit.plot().axes[0].lines
    baseline = fit.params["w"] * curve.get_xdata() + fit.params["b"]
    np.testing.assert_allclose(first.get_ydata() + second.get_ydata() - baseline, curve.get_ydata())
    assert len(fit.plot(components=False).axes[0].lines) == 2


def test_terms_that_are_not_peaks_are_drawn_only_on_request():
    fit = gradfit.fit("double_decay", X, 5 * np.exp(-X / 0.5) + 3 * np.exp(-X / 4))
    assert [len(fit.plot(components=wish).axes[0].lines) for wish in (None, True)] == [2, 4]


def test_doses_get_a_log_axis_that_keeps_zero(examples):
    fit = gradfit.fit("hill", "dose", "response", data=examples / "plate.csv", where="well == 'A1'")
    ax = fit.plot().axes[0]
    assert ax.get_xscale() == "symlog" and ax.get_xlim()[0] < 0 and 0 in ax.get_xticks()
    assert fit.plot(log_x=False).axes[0].get_xscale() == "linear"


@pytest.mark.parametrize(("model", "scale"), [("power_law", "log"), ("line", "linear")])
def test_decades_get_log_axes_unless_the_model_is_a_line(model, scale):
    x = np.geomspace(1, 1e4, 20)
    ax = gradfit.fit(model, x, 3 * x).plot().axes[0]
    assert (ax.get_xscale(), ax.get_yscale()) == (scale, scale)


def test_several_columns_are_observed_against_predicted():
    data = {"u": X, "v": np.sin(X), "y": X + 2 * np.sin(X) + NOISE}
    fit = gradfit.fit("y = a*u + b*v", data=data)
    above, below = fit.plot().axes
    np.testing.assert_allclose(above.lines[0].get_data(), [fit.predict(data), data["y"]])
    assert (below.get_xlabel(), above.get_ylabel()) == ("predicted y", "observed y")


def test_dates_stay_dates():
    days = np.datetime64("2024-01-01") + np.arange(50)
    fit = gradfit.fit("line", "day", "y", data={"day": days, "y": X + NOISE})
    np.testing.assert_array_equal(fit.plot().axes[0].lines[0].get_xdata(), days)
    with pytest.raises(gradfit.InputError, match="dates"):
        fit.plot(log_x=True)


def test_names_are_not_read_as_mathematics():
    name, drawing = "<b>$x_$", io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure = gradfit.fit("line", name, "y", data={name: X, "y": X + NOISE}).plot()
        figure.savefig(drawing, format="svg")
    assert ">&lt;b&gt;$x_$</text>" in drawing.getvalue()


@pytest.mark.skipif(not any("CJK" in name for name in fontManager.get_font_names()), reason="no CJK font")
def test_chinese_names_find_a_font(tmp_path):
    fit = gradfit.fit("line", "面积", "价格", data={"面积": X, "价格": X + NOISE})
    with warnings.catch_warnings(action="error"):  # Matplotlib warns of each missing glyph
        assert fit.plot(tmp_path / "fit.png").axes[0].get_ylabel() == "价格"


def test_a_million_rows_keep_their_outlier_and_their_narrow_peak():
    random = np.random.default_rng(1)
    x = random.uniform(0, 100, 1_000_000)
    y = 5 * np.exp(-(((x - 40) / 0.002) ** 2)) + 0.1 * x + random.normal(0, 0.05, len(x))
    y[1234] -= 1
    fit = gradfit.fit("h*exp(-((x - 40)/0.002)^2) + w*x", x, y)
    rows, curve = fit.plot().axes[0].lines
    assert len(rows.get_xdata()) < 25_000 and y[1234] in rows.get_ydata()
    for line in (rows, curve):
        assert line.get_ydata()[abs(line.get_xdata() - 40) < 0.1].max() > 8.8


def test_a_function_that_sums_along_its_rows_is_drawn_at_those_rows():
    def running_total(x, a, k):
        return a * np.cumsum([math.exp(-k * value) for value in x])

    y = running_total(X, 1.0, 0.5) + NOISE
    fit = gradfit.fit(running_total, X, y, start={"a": 1, "k": 1})
    np.testing.assert_allclose(fit.plot().axes[0].lines[1].get_data(), [X, y - fit.residuals])


def test_a_loaded_fit_draws_its_curve_and_band(houses, tmp_path):
    houses.save(tmp_path / "fit.json")
    (ax,) = gradfit.load(tmp_path / "fit.json").plot().axes
    assert legend(ax) == ["fit", "95% confidence band"]
    np.testing.assert_allclose(ax.lines[0].get_ydata(), houses.predict(ax.lines[0].get_xdata()))


def test_two_fits_share_the_users_axes():
    figure, ax = pyplot.subplots()
    for level in (0, 100):
        assert gradfit.fit("line", X, X + NOISE + level).plot(ax=ax) is figure
    assert figure.axes == [ax] and ax.get_ylim()[0] < 0 < 110 < ax.get_ylim()[1]
    assert ax.lines[1].get_color() != ax.lines[3].get_color()


@pytest.mark.parametrize(("suffix", "mark"), [("png", b"PNG"), ("svg", b"<?xml"), ("PDF", b"%PDF")])
def test_a_file_leaves_pyplot_as_it_was(houses, tmp_path, suffix, mark):
    settings, path = dict(matplotlib.rcParams), tmp_path / f"fit.{suffix}"
    houses.plot(path)
    assert mark in path.read_bytes()[:8]
    assert not pyplot.get_fignums() and dict(matplotlib.rcParams) == settings


def test_pyplot_holds_a_figure_until_a_notebook_shows_it(houses):
    figure = houses.plot()
    assert pyplot.get_fignums() == [figure.number]
    assert figure._repr_html_() is None and figure._repr_png_().startswith(b"\x89PNG")
    assert not pyplot.get_fignums()


@pytest.mark.parametrize(
    ("options", "words"),
    [({"path": "fit.xyz"}, r"\.png"), ({"band": "wide"}, "prediction"), ({"log_y": True}, "positive")],
)
def test_bad_options_are_refused(options, words):
    with pytest.raises(gradfit.InputError, match=words):
        gradfit.fit("line", X, NOISE - X - 1).plot(**options)


def test_the_data_file_is_never_overwritten(examples, tmp_path):
    path = shutil.copy(examples / "houses.csv", tmp_path / "houses.png")
    with pytest.raises(gradfit.InputError, match="is an input"):
        gradfit.fit("line", data=path).plot(path)
