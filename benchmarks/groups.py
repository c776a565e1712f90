"""Plates, groups, unknowns and images, each beside what a SciPy, lmfit or xarray user would write."""

import lmfit
import numpy as np
import xarray as xr
from scipy.optimize import brentq, curve_fit

import gradfit
from benchmarks.timing import best_times, check_same, heading, race, row

DOSES = np.geomspace(0.001, 100, 10)
SAMPLED_WELLS, SAMPLED_SIDE = 6, 24  # on which the slow peers are timed


def hill(x, bottom, top, ec50, slope):
    return bottom + (top - bottom) / (1 + (ec50 / x) ** slope)


def decay(t, amplitude, tau, offset):
    return amplitude * np.exp(-t / tau) + offset


def plate(wells, blank_share, random):
    ec50, is_active = 10 ** random.uniform(-2, 1, (wells, 1)), random.random((wells, 1)) >= blank_share
    return hill(DOSES, 0, 100 * is_active, ec50, 1.2) + random.normal(0, 4, (wells, len(DOSES))), ec50


def derived(random):
    y, ec50 = plate(100_000, 0, random)

    def fitted():
        return gradfit.fit_many(
            "hill", DOSES, y, start={"bottom": 0, "top": 100, "ec50": ec50[:, 0], "hill": 1}
        )

    plain, more = best_times(fitted, lambda: fitted().derived)
    row("100,000 curves with five derived quantities", more, "1.2 times the fit alone", 1.2 * plain, 1)


def intervals(random):
    for share, words in ((0, "384 wells"), (0.15, "384 wells, of which 15% are blank")):
        y, _ = plate(384, share, random)
        for what, names in (("parameters", ["bottom", "top", "ec50", "hill"]), ("all nine quantities", None)):
            made = iter(
                [gradfit.fit_many("hill", DOSES, y) for _ in range(5)]
            )  # a batch keeps what it has found

            def profiled(made=made, names=names):
                fits = next(made)
                return [fits.interval(name) for name in names or [*fits.params, *fits.derived]]

            row(
                f"profile intervals of {what}, {words}",
                *best_times(profiled, seconds=0),
                "one second",
                1.0,
                1,
            )
    y, ec50 = plate(384, 0, random)

    def by_lmfit():
        for one, start in zip(y[:SAMPLED_WELLS], ec50[:, 0]):
            lmfit.Model(hill).fit(one, x=DOSES, bottom=0.1, top=100, ec50=start, slope=1).conf_interval(
                sigmas=[0.95]
            )

    def ours():
        fits = gradfit.fit_many("hill", DOSES, y)
        return [fits.interval(name) for name in fits.params]

    own, peer = best_times(ours, by_lmfit)
    row("384 wells with intervals, no start", own, "lmfit from a start", peer * 384 / SAMPLED_WELLS, 2)


def stack(random):
    time = xr.DataArray(np.linspace(0, 10, 100), dims="time")
    tau = xr.DataArray(random.uniform(1, 3, (256, 256)), dims=("row", "column"))
    array = (decay(time, 5, tau, 1) + random.normal(0, 0.1, (100, 256, 256))).assign_coords(time=time)
    start, corner = {"amplitude": 4.0, "tau": 2.0, "offset": 0.8}, array[:, :SAMPLED_SIDE, :SAMPLED_SIDE]
    jobs = (
        lambda **more: gradfit.fit_many("decay", x="time", data=array, start=start, **more).to_xarray(),
        lambda: corner.curvefit("time", decay, p0=start),
    )
    check_same(jobs[0]().tau[:SAMPLED_SIDE, :SAMPLED_SIDE], jobs[1]().curvefit_coefficients.sel(param="tau"))
    own, peer, plain = best_times(*jobs, lambda: jobs[0](noise="white"))
    for seconds, words in ((own, ""), (plain, ', with `noise="white"`')):
        row(
            f"a stack of 256 × 256 × 100{words}",
            seconds,
            "xarray's `curvefit`",
            peer * (256 / SAMPLED_SIDE) ** 2,
            50,
        )


def surface(side, random):
    def spot(grids, a, u, v, s, c):
        return a * np.exp(-((grids[0] - u) ** 2 + (grids[1] - v) ** 2) / (2 * s**2)) + c

    grids, truth = np.indices((side, side), float)[::-1], np.array([9, 0.6 * side, 0.4 * side, 0.1 * side, 1])
    image, start = spot(grids, *truth) + random.normal(0, 0.3, (side, side)), dict(zip("auvsc", 1.05 * truth))
    race(
        f"a spot in an image of {side} × {side}",
        lambda: gradfit.fit("a*exp(-((x1 - u)^2 + (x2 - v)^2)/(2*s^2)) + c", y=image, start=start).errors,
        {"`curve_fit`": lambda: curve_fit(spot, grids.reshape(2, -1), image.ravel(), list(start.values()))},
        2,
    )


def difference(groups, random):
    y, ec50 = plate(groups, 0, random)
    start = {"bottom": 0, "top": 100, "ec50": ec50[:, 0], "hill": 1}

    def by_scipy():
        def together(_, slope, *own):
            return hill(DOSES, *np.reshape(own, (3, -1, 1)), slope).ravel()

        apart = [curve_fit(hill, DOSES, one, [0, 100, own, 1])[0] for one, own in zip(y, ec50[:, 0])]
        return curve_fit(together, None, y.ravel(), [1, *np.transpose(apart)[:3].ravel()])

    race(
        f"does the slope differ in {groups} groups?",
        lambda: gradfit.fit_many("hill", DOSES, y, start=start).differs("hill"),
        {"`curve_fit`, apart and shared": by_scipy},
        2,
    )


def unknowns(random):
    y, readings = hill(DOSES, 0, 100, 1, 1.2) + random.normal(0, 1, 10), random.uniform(10, 90, 80)
    fit, (values, covariance) = gradfit.fit("hill", DOSES, y), curve_fit(hill, DOSES, y, [0, 100, 1, 1])
    reach, steps = 2.447, 1e-6 * np.eye(4)

    def excess(x, reading, side):
        slopes = (hill(x, *(values + steps).T) - hill(x, *values)) / 1e-6
        return (
            hill(x, *values)
            + side * reach * np.sqrt(slopes @ covariance @ slopes + fit.residual_sd**2)
            - reading
        )

    def by_scipy():
        return [[brentq(excess, 1e-3, 100, (reading, side)) for side in (0, 1, -1)] for reading in readings]

    check_same(np.transpose(fit.invert(readings, "prediction")), by_scipy(), 1e-3)
    race("80 unknowns with intervals", lambda: fit.unknowns(readings), {"`brentq` on the band": by_scipy}, 2)


def run():
    random = np.random.default_rng(0)
    heading()
    for part in (derived, stack, intervals, unknowns):
        part(random)
    for side in (16, 1024):
        surface(side, random)
    for groups in (2, 24):
        difference(groups, random)
