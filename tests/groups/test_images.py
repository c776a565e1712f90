"""Surfaces on grids, and stacks in xarray."""

import numpy as np
import pytest
import xarray as xr
from scipy.optimize import curve_fit

import gradfit
from gradfit import InputError

SPOT = "a*exp(-((x1 - u)^2 + (x2 - v)^2)/(2*s^2)) + c"
X, Y = np.meshgrid(np.arange(24.0), np.arange(16.0))
TIME = np.linspace(0, 8, 30)


def spot(grids, a, u, v, s, c):
    return a * np.exp(-((grids[0] - u) ** 2 + (grids[1] - v) ** 2) / (2 * s**2)) + c


@pytest.fixture
def image(random):
    return spot([X, Y], 9, 15, 6, 2, 1) + random.normal(0, 0.2, X.shape)


def labelled(image):
    return xr.DataArray(image, dims=("y", "x"))


FORMS = {
    "bare": lambda z: gradfit.fit(SPOT, y=z),
    "lists": lambda z: gradfit.fit(SPOT, y=z.tolist()),
    "grids": lambda z: gradfit.fit(SPOT, [X, Y], z),
    "stacked grids": lambda z: gradfit.fit(SPOT, np.array([X.T, Y.T]), z.T),
    "axes": lambda z: gradfit.fit(SPOT, [X[0], Y[:, 0]], z),
    "axes in index order": lambda z: gradfit.fit(SPOT, [X[0], Y[:, 0]], z.T),
    "sparse grids": lambda z: gradfit.fit(SPOT, (X[:1], Y[:, :1]), z),
    "named grids": lambda z: gradfit.fit(SPOT.replace("x1", "x").replace("x2", "y"), {"x": X, "y": Y}, z),
    "function": lambda z: gradfit.fit(spot, [X, Y], z),
    "xarray": lambda z: gradfit.fit(SPOT.replace("x1", "x").replace("x2", "y"), data=labelled(z).T),
    "xarray by position": lambda z: gradfit.fit(SPOT, y=labelled(z)),
    "dask": lambda z: gradfit.fit(SPOT, data=labelled(z).chunk(8).to_dataset(name="z")),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_surface_gives_scipys_fit_in_any_form(form, image):
    expected, covariance = curve_fit(spot, [X.ravel(), Y.ravel()], image.ravel(), [9, 15, 6, 2, 1])
    fit = FORMS[form](image)
    assert [fit.params[name] for name in "auvsc"] == pytest.approx(expected, rel=1e-6)
    assert [fit.errors[name] for name in "auvsc"] == pytest.approx(np.sqrt(np.diag(covariance)), rel=1e-4)


def test_masks_and_noise_have_the_images_shape(image):
    sigma, good = 0.1 + X / 50, (X + Y) % 5 > 0
    expected, _ = curve_fit(spot, [X[good], Y[good]], image[good], [9, 15, 6, 2, 1], sigma[good], ftol=1e-14)
    for fit in (
        gradfit.fit(SPOT, y=image, sigma=sigma, where=good),
        gradfit.fit(SPOT, y=np.ma.array(image, mask=~good), sigma=sigma),
        gradfit.fit(SPOT, data=labelled(image).where(good), sigma=labelled(sigma).T),
        gradfit.fit(
            SPOT, data=xr.Dataset({"z": labelled(image).where(good), "e": ("x", sigma[0])}), sigma="e"
        ),
    ):
        assert list(fit.params.values()) == pytest.approx(expected, rel=1e-5)
    np.testing.assert_allclose(fit.predict([X, Y]), spot([X, Y], *expected), 1e-4)
    with pytest.raises(InputError, match="shape"):
        gradfit.fit(SPOT, y=image, sigma=sigma.T)


@pytest.fixture
def stack(random):
    tau = xr.DataArray(random.uniform(1, 3, (4, 5)), {"y": [3.0, 2, 1, 0], "x": np.arange(5) * 10})
    time = xr.DataArray(TIME, {"time": TIME})
    return (5 * np.exp(-time / tau) + random.normal(0, 0.05, (30, 4, 5))).rename("signal")


CALLS = {
    "array": lambda s: gradfit.fit_many("a*exp(-x/tau)", x="time", data=s),
    "named in the model": lambda s: gradfit.fit_many("signal = a*exp(-time/tau)", data=s),
    "y on the left": lambda s: gradfit.fit_many("y = a*exp(-time/tau)", data=s),
    "dataset": lambda s: gradfit.fit_many(
        "a*exp(-x/tau)", "time", "signal", data=s.to_dataset().assign(other=s * 2)
    ),
    "dask": lambda s: gradfit.fit_many("a*exp(-x/tau)", x="time", data=s.chunk({"x": 2, "time": 10})),
    "arrays": lambda s: gradfit.fit_many("a*exp(-x/tau)", s.time, s),
    "a map of starts": lambda s: gradfit.fit_many(
        "a*exp(-x/tau)", "time", data=s, start={"tau": 1 + s[5].T / 5}
    ),
}


@pytest.mark.parametrize("call", CALLS)
def test_a_stack_gives_the_maps_of_xarrays_curvefit(call, stack):
    expected = stack.curvefit("time", lambda t, a, tau: a * np.exp(-t / tau), p0={"a": 5, "tau": 2})
    fits = CALLS[call](stack)
    maps = fits.to_xarray(derive="1/tau")
    tau = expected.curvefit_coefficients.sel(param="tau", drop=True)
    xr.testing.assert_allclose(maps.tau, tau, rtol=1e-5)
    xr.testing.assert_allclose(maps["1/tau"], 1 / tau, rtol=1e-5)
    assert fits.interval("tau")[0][1, 2] == pytest.approx(fits[1, 2].interval("tau")[0])
    assert fits.to_frame().iloc[7, :2].tolist() == [2, 20]


def test_coordinates_and_variables_serve_as_columns(stack):
    data = stack.assign_coords(gain=("y", [1.0, 2, 4, 8])).to_dataset().assign(err=0.05 + stack.x / 100)
    fits = gradfit.fit_many("gain*a*exp(-x/tau)", "time", data=data, sigma="err", where="time > 1")
    one = data.isel(y=2, x=3, time=TIME > 1)
    expected, covariance = curve_fit(
        lambda t, a, tau: 4 * a * np.exp(-t / tau), one.time, one.signal, [1, 2], float(one.err), True
    )
    assert (fits.params["a"][2, 3], fits.errors["a"][2, 3]) == pytest.approx(
        (expected[0], covariance[0, 0] ** 0.5), 1e-4
    )


def test_maps_keep_their_coordinates_when_saved(stack, tmp_path):
    fits = gradfit.fit_many("decay", x="time", data=stack)
    fits.save(tmp_path / "fits.json")
    xr.testing.assert_identical(gradfit.load(tmp_path / "fits.json").to_xarray(), fits.to_xarray())


def test_groups_become_dimensions(stack):
    table = stack.to_dataframe().reset_index()
    maps = gradfit.fit_many("decay", "time", "signal", data=table, by=["y", "x"]).to_xarray()
    expected = gradfit.fit_many("decay", "time", data=stack).to_xarray()
    xr.testing.assert_allclose(maps.tau.reindex_like(expected), expected.tau)
    assert gradfit.fit_many("decay", "time", data=stack, by="x").to_xarray().tau.dims == ("x",)


def test_each_frame_of_a_film_is_one_fit(image):
    film = xr.DataArray([image, image[::-1]], dims=("frame", "y", "x"))
    for fits in (
        gradfit.fit_many(SPOT, ["x", "y"], data=film),
        gradfit.fit_many(SPOT.replace("x1", "x").replace("x2", "y"), data=film),
    ):
        centre = gradfit.fit(SPOT, y=image).params["v"]
        assert fits.to_xarray().v.values == pytest.approx([centre, 15 - centre]) and list(fits.axes) == [
            "frame"
        ]
    with pytest.raises(InputError, match="one colour"):
        gradfit.fit(SPOT, y=np.dstack([image] * 3))


def test_coordinates_name_curves_as_text_and_a_ratio_refuses_a_number_that_is_both():
    y = np.outer([[1.0, 2, 4], [8, 16, 32]], TIME + np.sin(TIME)).reshape(2, 3, -1)
    array = xr.DataArray(y, {"site": ["north", "south"], "tree": [1, 2, 3], "time": TIME})
    both = gradfit.fit_many("w*x", x="time", data=array)
    assert both.ratio("w", ("south", 1), "north, 3")[0] == pytest.approx(2)
    assert both["south", 3].params == both[1, 2].params
    fits = gradfit.fit_many("w*x", x="time", data=array[0])
    assert fits.ratio("w", "3", "1")[0] == pytest.approx(4)
    for number in (2, 3):
        with pytest.raises(InputError, match=f"as text: '{number}'"):
            fits.ratio("w", number, "1")
    with pytest.raises(KeyError, match="Use one of: 1, 2, 3"):
        fits["4"]
