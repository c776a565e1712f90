"""The pictures of many fits. All data is synthetic."""

import itertools

import numpy as np
import pytest
import xarray
from matplotlib import pyplot
from matplotlib.colors import LogNorm
from matplotlib.legend import Legend

import gradfit
from gradfit.pictures.parameter_maps import plot_maps
from gradfit.pictures.sheet import Sheet

DOSES = np.repeat([0, 10, 20, 40, 80, 160, 320, 640.0], 3)
TIME = np.linspace(0, 10, 20)


def response(dose, p):
    return p["bottom"] + (p["top"] - p["bottom"]) * dose ** p["hill"] / (
        p["ec50"] ** p["hill"] + dose ** p["hill"]
    )


def assay(ec50s):
    random = np.random.default_rng(0)
    curves = [response(DOSES, {"bottom": 1, "top": 5, "hill": 2, "ec50": ec50}) for ec50 in ec50s.values()]
    y = np.concatenate(curves) + random.normal(0, 0.1, len(DOSES) * len(ec50s))
    return {"drug": np.repeat(list(ec50s), len(DOSES)), "dose": np.tile(DOSES, len(ec50s)), "y": y}


def fit_assay(table, **options):
    return gradfit.fit_many("hill", "dose", "y", data=table, by="drug", **options)


def decays(rates):
    noise = np.random.default_rng(0).normal(0, 1e-4, (*np.shape(rates), len(TIME)))
    return np.exp(-np.multiply.outer(rates, TIME)) + noise


def legend(figure):
    [own] = figure.findobj(Legend)
    return own.get_title().get_text(), [text.get_text() for text in own.get_texts()]


def curves(ax):
    return [line for line in ax.lines if line.get_gid() == "fit"]


def markers(ax):
    return [line for line in ax.lines if line.get_linestyle() == "None" and line.get_marker() != "_"]


@pytest.fixture(scope="module")
def drugs():
    return fit_assay(assay({"_a": 30, "$b_$": 90}))


def test_each_curve_gets_a_panel_by_default(tmp_path):
    table = assay({"$a_$": 30, "empty": np.nan})
    figure = fit_assay(table).plot(tmp_path / "all.png", band="confidence")
    fitted, failed = figure.axes
    assert [ax.get_title("left") for ax in figure.axes] == ["$a_$", "empty"]
    np.testing.assert_array_equal(fitted.lines[0].get_ydata(), table["y"][: len(DOSES)])
    assert len(fitted.collections) == 1 and failed.texts[0].get_text() == "not fitted"
    assert (figure.get_supxlabel(), figure.get_supylabel()) == ("dose", "y")


def test_long_names_break_into_lines_and_stay_distinct():
    names = [f"a rather long treatment, number {k}" for k in range(6)]
    axes = fit_assay(assay(dict.fromkeys(names, 50))).plot(size="85mm").axes
    assert [ax.get_title("left").replace("\n", " ") for ax in axes] == names
    assert all("\n" in ax.get_title("left") for ax in axes)


def test_panels_too_small_for_their_own_ticks_share_their_scales():
    fits = gradfit.fit_many("a*exp(-k*x)", TIME, decays(np.linspace(0.2, 2, 12)) * np.arange(1, 13)[:, None])
    axes = fits.plot(size="85mm").axes
    assert len({ax.get_ylim() for ax in axes}) == 1 and axes[0].get_ylim()[1] > 12
    assert [bool(ax.get_yticklabels()) for ax in axes] == [True, False, False] * 4
    assert [bool(ax.get_xticklabels()) for ax in axes] == [False] * 9 + [True] * 3
    assert len({ax.get_ylim() for ax in fits.plot().axes}) == 12


@pytest.mark.parametrize("rows, is_on_top", [(10, False), (100, True), (1_000, True)])
def test_crowded_rows_do_not_hide_a_small_panels_curve(rows, is_on_top):
    x = np.linspace(0, 10, rows)
    y = np.exp(-x) + np.random.default_rng(0).normal(0, 0.01, (4, rows))
    ax = gradfit.fit_many("decay", x, y).plot(size="85mm").axes[0]
    assert (curves(ax)[0].get_zorder() > markers(ax)[0].get_zorder()) == is_on_top


def test_small_panels_of_shapes_share_equal_axes(caplog):
    radii = np.repeat(np.arange(1.0, 7), len(TIME))
    table = {"size": radii, "x": radii * np.tile(np.cos(TIME), 6), "y": radii * np.tile(np.sin(TIME), 6)}
    figure = gradfit.fit_many("x^2 + y^2 = r^2", data=table, by="size").plot(size="85mm")
    figure.canvas.draw()
    views = np.array([(*ax.get_xlim(), *ax.get_ylim()) for ax in figure.axes])
    assert np.ptp(views, axis=0).max() < 0.2 and np.abs(views).min() > 6 and not caplog.records


@pytest.mark.parametrize("shared", [(), ("top", "bottom")])
def test_an_overlay_holds_each_groups_rows_and_curve(shared):
    table = assay({"_a": 30, "$b_$": 90})
    fits = fit_assay(table, shared=shared)
    [ax] = fits.plot(kind="overlay").axes
    assert legend(ax.figure) == ("drug", ["_a", "$b_$"]) and ax.get_xscale() == "symlog"
    for key, rows, curve in zip(fits.keys, markers(ax), curves(ax), strict=True):
        np.testing.assert_array_equal(rows.get_ydata(), table["y"][table["drug"] == key])
        x, y = curve.get_xydata()[curve.get_xdata() >= 10].T
        np.testing.assert_allclose(y, response(x, fits[key].params))
    assert ax.get_ylim()[0] < table["y"].min() and table["y"].max() < ax.get_ylim()[1]


def test_groups_differ_in_grey_print():
    [ax] = gradfit.fit_many("exp(-k*x)", TIME, decays(np.linspace(0.2, 2, 24))).plot(kind="overlay").axes
    shapes = [(line.get_marker(), line.get_markerfacecolor() == "none") for line in markers(ax)]
    assert len(set(shapes)) == 24
    assert len({str(line._unscaled_dash_pattern) for line in curves(ax)[:6]}) == 6


def test_a_legend_samples_more_groups_than_it_could_tell_apart():
    figure = gradfit.fit_many("exp(-k*x)", TIME, decays(np.linspace(0.2, 2, 51))).plot(kind="overlay")
    assert len(curves(figure.axes[0])) == 51
    assert legend(figure) == ("(6 of 51)", ["0", "10", "20", "30", "40", "50"])


def test_an_overlay_names_a_failed_group_and_explains_bars_and_bands():
    table = assay({"bad": 20, "blank": np.nan, "a": 30, "unwanted": 60})
    table["y"][0] = np.inf
    fits = fit_assay(table, where="drug != 'unwanted'")
    figure = fits.plot(kind="overlay", replicates="sd", band="confidence")
    assert legend(figure)[1] == ["bad (not fitted)", "a", "mean ± SD", "95% confidence band"]
    with pytest.raises(gradfit.InputError, match="No curve could be fitted"):
        fit_assay(assay({"empty": np.nan, "void": np.nan})).plot(kind="overlay")


@pytest.mark.parametrize("kind", ["curves", "overlay"])
def test_one_group_without_positive_values_keeps_y_plain_for_all(kind):
    x = np.geomspace(1, 1e4, 12)
    figure = gradfit.fit_many("power_law", x, np.outer([1, 2, -1], x**1.5)).plot(kind=kind)
    assert {(ax.get_xscale(), ax.get_yscale()) for ax in figure.axes} == {("log", "linear")}


def test_groups_with_other_doses_share_one_break():
    table = assay({"weak": 50, "strong": 50})
    table["dose"] = table["dose"] / np.where(table["drug"] == "strong", 1000, 1)
    [ax] = fit_assay(table).plot(kind="overlay").axes
    gaps = [line.get_xdata()[np.isnan(line.get_ydata())] for line in curves(ax)]
    assert gaps[0] == gaps[1] < 0.01


def test_curves_without_rows_are_overlaid(drugs, tmp_path):
    drugs.save(tmp_path / "fits.json")
    [ax] = gradfit.load(tmp_path / "fits.json").plot(kind="overlay", replicates="sd").axes
    assert not markers(ax) and ax.get_xscale() == "symlog" and legend(ax.figure)[1] == drugs.keys
    x, y = curves(ax)[1].get_xydata()[-100:].T
    np.testing.assert_allclose(y, response(x, drugs["$b_$"].params))


def test_an_overlay_has_a_panel_for_each_output_and_takes_the_users_axes(drugs):
    falling = decays(np.array([0.3, 0.9])).ravel()
    table = {
        "run": np.repeat(["u", "v"], len(TIME)),
        "t": np.tile(TIME, 2),
        "A": falling,
        "B": 2 - 2 * falling,
    }
    table["B"] = table["B"] + np.random.default_rng(1).normal(0, 1e-3, len(falling))
    figure = gradfit.fit_many("A = exp(-k*t); B = c*(1 - A)", data=table, by="run").plot(kind="overlay")
    assert [(ax.get_ylabel(), len(curves(ax))) for ax in figure.axes] == [("A", 2), ("B", 2)]
    own, ax = pyplot.subplots()
    assert drugs.plot(kind="overlay", ax=ax) is own and len(curves(ax)) == 2


def test_a_column_that_is_constant_in_each_group_leaves_them_curves():
    amounts = np.repeat([1.0, 3.0], len(TIME))
    table = {"amount": amounts, "t": np.tile(TIME, 2), "c": amounts * decays(np.array([0.5, 0.5])).ravel()}
    fits = gradfit.fit_many("c = amount*exp(-k*t)", data=table | {"who": amounts.astype(str)}, by="who")
    [ax] = fits.plot(kind="overlay").axes
    t, c = curves(ax)[1].get_data()
    np.testing.assert_allclose(c, 3 * np.exp(-0.5 * t), atol=1e-3)
    assert (ax.get_xlabel(), fits.plot().get_supxlabel()) == ("t", "t")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"kind": "all"}, "'overlay'"),
        ({"kind": "maps", "log_x": True}, "take no log_x"),
        ({"kind": "maps", "replicates": "sd"}, "take no replicates"),
        ({"replicates": "range"}, "'sd' or 'sem'"),
        ({"colour": "red"}, "takes no colour"),
    ],
)
def test_bad_options_are_refused(drugs, options, words):
    with pytest.raises(gradfit.InputError, match=words):
        drugs.plot(**options)


def test_a_map_is_not_washed_out_by_one_wild_value():
    values = np.arange(100.0).reshape(10, 10)
    values[0, 0], values[5, 5] = np.nan, 1e9
    [ax] = plot_maps({"tau": values}, {}, {}, Sheet()).axes
    [image] = ax.images
    assert image.get_clim() == (1, 99) and image.colorbar.extend == "max"
    assert image.get_array().mask.sum() == 1 and ax.yaxis_inverted()


def test_a_map_lies_on_its_coordinates(value_at):
    rates, axes = np.linspace(0.2, 2, 12).reshape(3, 4), {"north": [30, 20, 10], "east": [0.5, 1.0, 1.5, 2.0]}
    [ax] = (
        gradfit.fit_many("exp(-k*x)", "t", data=xarray.DataArray(decays(rates), axes | {"t": TIME}))
        .plot(kind="maps")
        .axes
    )
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("east", "north")
    assert (ax.get_xlim(), ax.get_ylim()) == ((0.25, 2.25), (5, 35))
    assert value_at(ax, 1.0, 30) == pytest.approx(rates[0, 1], rel=1e-2)


def test_coordinates_may_be_words_or_dates():
    axes = {"site": np.array(["$x", "y"]), "day": np.datetime64("2024-01-01") + np.arange(3)}
    [ax] = plot_maps({"k": np.arange(6.0).reshape(2, 3)}, {}, axes, Sheet()).axes
    assert [text.get_text() for text in ax.get_yticklabels()] == ["$x", "y"]
    assert ax.get_xticklabels()[2].get_text() == "2024-01-03"


def test_wells_are_laid_out_as_their_plate(value_at):
    wells = [f"{row}{column:02}" for column, row in itertools.product(range(2, 12), "BCDEFG")]
    values = np.geomspace(0.01, 100, len(wells))
    values[wells.index("C05")] = np.nan
    [ax] = plot_maps({"ec50": values}, {}, {"well": wells}, Sheet()).axes
    assert "".join(text.get_text() for text in ax.get_yticklabels()) == "ABCDEFGH" and ax.yaxis_inverted()
    assert value_at(ax, 6, 3) == values[wells.index("D07")] and isinstance(ax.images[0].norm, LogNorm)
    assert ax.lines[0].get_xydata().tolist() == [[4, 2]]
    samples = {"sample": [f"S{k + 1}" for k in range(30)]}
    assert not plot_maps({"k": np.ones(30)}, {"k": np.ones(30)}, samples, Sheet()).axes[0].images


def test_a_series_has_labels_error_bars_and_marks_for_failures(tmp_path):
    maps, errors = {"k": np.array([1, np.nan, 3])}, {"k": np.array([0.5, np.nan, np.inf])}
    (ax,) = plot_maps(maps, errors, {"run": ["A", "$B_$", "C"]}, Sheet(tmp_path / "k.png")).axes
    assert [text.get_text() for text in ax.get_xticklabels()] == ["A", "$B_$", "C"]
    np.testing.assert_allclose(ax.collections[0].get_segments()[0], [[0, 0.5], [0, 1.5]])
    assert list(ax.lines[-1].get_xdata()) == [1]


def test_more_dimensions_are_tiled():
    values = np.arange(60.0).reshape(3, 4, 5)
    axes = {"site": range(3), "year": range(4), "plot": range(5)}
    ax = plot_maps({"a": values}, {}, axes, Sheet()).axes[0]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("plot\n3 slices of site, row by row", "year")
    assert [gap.get_facecolor() for gap in ax.patches] == [ax.figure.get_facecolor()] * 2
    tiles = ax.images[0].get_array()
    np.testing.assert_array_equal(tiles[:4, 6:], values[1])
    assert sorted(tiles.compressed()) == list(range(60))


def test_a_panels_number_says_what_it_numbers():
    axes = fit_assay(assay({1: 30, 2: 90})).plot().axes
    assert [ax.get_title("left") for ax in axes] == ["drug 1", "drug 2"]
