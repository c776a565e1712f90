"""Fits in several columns: constant ones, families of curves, and surfaces on a grid. All data is synthetic."""

import numpy as np
import pytest
from matplotlib import pyplot

import gradfit

RANDOM = np.random.default_rng
PLANE = "z = a*u + b*v + c"


def plane(u, v, wobble=0.1):
    u, v = np.ravel(u).astype(float), np.ravel(v).astype(float)
    return {"u": u, "v": v, "z": 2 * u - 3 * v + 1 + RANDOM(0).normal(0, wobble, u.size)}


def curves(ax):
    return [line.get_data() for line in ax.lines if line.get_gid() == "fit"]


@pytest.mark.parametrize("model", ["z = a*u + b*v", "z = b*v + a*u"])
def test_a_constant_column_leaves_the_curve_and_its_band(model, tmp_path):
    fit = gradfit.fit(model, data=plane(np.arange(20), np.full(20, 4)))
    fit.save(tmp_path / "fit.json")
    for each in (fit, gradfit.load(tmp_path / "fit.json")):
        axes = each.plot().axes
        [(u, z)] = curves(axes[0])
        np.testing.assert_allclose(z, fit.params["a"] * u + 4 * fit.params["b"])
        assert (axes[-1].get_xlabel(), axes[0].get_ylabel()) == ("u", "z") and axes[0].collections


@pytest.mark.parametrize("model", [PLANE, "z = b*v + a*u + c"])
def test_an_input_with_few_levels_gives_a_curve_for_each(model):
    table = plane(RANDOM(1).uniform(0, 10, 30), np.tile([5, -1, 0.25], 10))
    fit = gradfit.fit(model, data=table)
    (above, below), p = fit.plot(band=None).axes, fit.params
    legend = above.get_legend()
    assert [text.get_text() for text in (legend.get_title(), *legend.get_texts())] == ["v", "−1", "0.25", "5"]
    for v, (u, z), dots in zip([-1, 0.25, 5], curves(above), below.lines[1:], strict=True):
        np.testing.assert_allclose(z, p["a"] * u + p["b"] * v + p["c"])
        np.testing.assert_allclose(dots.get_ydata(), fit.residuals[table["v"] == v], atol=1e-12)
    assert below.get_xlabel() == "u"


def test_a_family_explains_its_bars_once():
    fit = gradfit.fit(PLANE, data=plane(np.arange(21), np.repeat([1, 2, 3], [5, 7, 9])), sigma=0.1)
    labels = [text.get_text() for text in fit.plot(band=None).axes[0].get_legend().get_texts()]
    assert labels == ["1", "2", "3", "data ± σ"]


def test_a_grid_gives_maps_of_data_model_and_residuals(value_at):
    table = plane(*np.meshgrid(np.linspace(-1, 1, 21), np.linspace(10, 14, 9)))
    lost = np.isclose(table["u"], 0.5) | ((table["v"] == 11) & (table["u"] < -0.65))
    order = RANDOM(2).permutation(np.flatnonzero(~lost))
    fit = gradfit.fit(PLANE, data={name: column[order] for name, column in table.items()})
    (data, model, residuals), p = fit.plot().axes, fit.params
    [z] = table["z"][np.isclose(table["u"], -0.3) & (table["v"] == 13.5)]
    fitted = -0.3 * p["a"] + 13.5 * p["b"] + p["c"]
    assert [value_at(ax, -0.3, 13.5) for ax in (data, model, residuals)] == pytest.approx(
        [z, fitted, z - fitted]
    )
    assert data.images[0].get_array().mask.sum() == lost.sum()
    assert value_at(model, 0.5, 12) == pytest.approx(0.5 * p["a"] + 12 * p["b"] + p["c"])
    assert (
        data.images[0].get_clim() == model.images[0].get_clim() and sum(residuals.images[0].get_clim()) == 0
    )
    bars = [ax.images[0].colorbar.ax.get_xlabel() for ax in (data, model, residuals)]
    assert bars == ["data: z", "model", "residual"] and not data.yaxis_inverted()


@pytest.mark.parametrize("shape", [(7, 7), (150, 200)])
def test_an_image_is_drawn_whole_and_upright(shape):
    table = plane(*np.indices(shape)[::-1])
    ax = gradfit.fit(PLANE, data=table).plot().axes[0]
    np.testing.assert_array_equal(ax.images[0].get_array(), table["z"].reshape(shape))
    assert ax.yaxis_inverted() and ax.get_aspect() == 1


def test_an_uneven_grid_averages_its_replicates():
    u, v = np.meshgrid(np.geomspace(0.01, 100, 9), np.arange(10) ** 1.2)
    table = plane([u, u], [v, v])
    ax = gradfit.fit(PLANE, data=table).plot().axes[0]
    np.testing.assert_allclose(ax.collections[0].get_array(), table["z"].reshape(2, 10, 9).mean(axis=0))
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "linear")


def test_rows_on_a_line_or_on_ones_own_axes_are_observed_against_predicted():
    steps = np.tile(np.arange(12), 12)
    diagonal = gradfit.fit(PLANE, data=plane(steps, steps**2))
    assert diagonal.plot().axes[0].get_ylabel() == "observed z"
    _, ax = pyplot.subplots()
    gradfit.fit(PLANE, data=plane(*np.indices((9, 9)))).plot(ax=ax)
    assert ax.get_ylabel() == "observed z"
