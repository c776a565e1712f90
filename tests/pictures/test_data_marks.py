"""Replicates, error bars, the break at zero, and dense rows. All data is synthetic."""

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from scipy import stats

import gradfit

RANDOM = np.random.default_rng
ONE_SIGMA = stats.norm.cdf(1) - stats.norm.cdf(-1)


def bars(ax, which=0):
    """Each bar's two ends, as [bar, end, x or y]."""
    return np.array([own for own in ax.collections[which].get_segments() if len(own)])


def rows_and_curve(ax):
    at = next(k for k, line in enumerate(ax.lines) if line.get_gid() == "fit")
    return ax.lines[at - 1], ax.lines[at]


@pytest.mark.parametrize("repeats", [4, 6000])
@pytest.mark.parametrize(("spread", "measure"), [("sd", stats.tstd), ("sem", stats.sem)])
def test_replicates_become_their_mean_and_its_bar(spread, measure, repeats):
    x = np.tile([0.1, 0.2, 0.7, 1.3], (repeats, 1))
    y = 3 * x + RANDOM(0).normal(0, 1, x.shape)
    above, below = gradfit.fit("line", np.r_[x.ravel(), 2], np.r_[y.ravel(), 6]).plot(replicates=spread).axes
    np.testing.assert_allclose(rows_and_curve(above)[0].get_data(), [[*x[0], 2], [*y.mean(axis=0), 6]])
    np.testing.assert_allclose(np.ptp(bars(above)[:, :, 1], axis=1), 2 * measure(y, axis=0))
    assert above.get_legend().get_texts()[0].get_text() == f"mean ± {spread.upper()}"
    assert len(below.lines[-1].get_ydata()) == y.size + 1


def test_without_replicates_the_legend_claims_no_mean():
    x = np.arange(9.0)
    ax = gradfit.fit("line", x, np.sin(x)).plot(replicates="sd").axes[0]
    assert ax.figure.findobj(lambda artist: getattr(artist, "get_text", str)() == "data")
    assert not ax.figure.findobj(lambda artist: "SD" in getattr(artist, "get_text", str)())


def test_a_limit_is_not_averaged_with_measurements():
    x, y = np.repeat([1.0, 2, 3], 3), np.array([1, 1.4, 0.5, 2, 2.2, 2.1, 3, 3.1, 2.6])
    fit = gradfit.fit("line", x, y, censored=np.where(y == 0.5, -1, 0), sigma=0.3)
    ax = fit.plot(replicates="sd").axes[0]
    np.testing.assert_allclose(rows_and_curve(ax)[0].get_ydata(), [1.2, 2.1, 2.9])
    assert [line.get_xydata().tolist() for line in ax.lines if line.get_gid() == "limits"] == [[[1, 0.5]]]


def test_counts_get_their_exact_intervals():
    counts = np.array([10, 3, 2, 1, 0])
    ax = gradfit.fit("a*exp(-k*x)", np.arange(5), counts, loss="poisson").plot().axes[0]
    low, high = bars(ax)[:, :, 1].T
    np.testing.assert_allclose(stats.poisson.cdf(counts, high), (1 - ONE_SIGMA) / 2)
    np.testing.assert_allclose(stats.poisson.sf(counts - 1, low)[:-1], (1 - ONE_SIGMA) / 2)
    assert low[-1] == 0


def test_shares_get_wilsons_intervals_unless_each_is_one_trial():
    hits, trials = np.array([0, 3, 9, 12]), np.array([10, 11, 15, 12])
    fit = gradfit.fit("expit(a + b*x)", np.arange(4), hits, loss="binomial", trials=trials)
    expected = [stats.binomtest(*pair).proportion_ci(ONE_SIGMA, "wilson") for pair in zip(hits, trials)]
    np.testing.assert_allclose(bars(fit.plot().axes[0])[:, :, 1], expected, atol=1e-12)
    single = gradfit.fit("expit(a + b*x)", np.arange(6), [0, 0, 1, 0, 1, 1], loss="binomial")
    assert not single.plot(band=None).axes[0].collections


def test_complex_rows_get_bars_in_every_panel():
    f, noise = np.geomspace(1, 1e3, 20), RANDOM(0).normal(0, 2, (2, 20))
    z = 50 + 200 / (1 + 0.05j * f) + noise[0] + 1j * noise[1]
    plane, magnitude, phase, _ = (
        gradfit.fit("Z = a + b/(1 + 1j*f*t)", data={"f": f, "Z": z}, sigma=2).plot().axes
    )
    np.testing.assert_allclose(np.sort(bars(plane)[:, :, 1]), np.c_[-z.imag - 2, -z.imag + 2])
    np.testing.assert_allclose(bars(plane, 1)[:, :, 0], np.c_[z.real - 2, z.real + 2])
    np.testing.assert_allclose(np.ptp(bars(magnitude)[:, :, 1], axis=1), 4)
    np.testing.assert_allclose(np.ptp(bars(phase)[:, :, 1], axis=1), np.degrees(4 / np.abs(z)))


@pytest.mark.parametrize("unit", [1e-9, 1, 1e6])
def test_a_zero_dose_stands_beyond_a_break(unit):
    dose = np.array([0, 10, 20, 40, 80, 160, 320]) * unit
    y = 1 / (1 + (dose / (30 * unit)) ** 0.7) + RANDOM(0).normal(0, 0.003, 7)
    fit = gradfit.fit("top/(1 + (x/ec50)^h)", dose, y)
    above, below = fit.plot().axes
    x, heights = rows_and_curve(above)[1].get_data()
    [gap] = np.flatnonzero(np.isnan(heights))
    np.testing.assert_allclose(heights[:gap], fit.params["top"])  # level, where a hook would bend
    assert x[0] < 0 < x[gap - 1] < x[gap + 1] < dose[1] and above.get_xlim()[0] < x[0]
    steps = np.diff(above.transData.transform(np.c_[dose, y])[1:, 0])
    np.testing.assert_allclose(steps, steps[0])
    for ax in (above, below):
        middle = ax.transData.inverted().transform(ax.patches[0].get_window_extent().corners().mean(axis=0))[
            0
        ]
        assert x[gap - 1] < middle < x[gap + 1]


def test_a_short_series_is_logarithmic_only_for_a_dose():
    x = 2.0 ** np.arange(6)
    y = x / (5 + x) + RANDOM(0).normal(0, 0.01, 6)
    models = ["hill", "t/(1 + exp(b*(log(x) - m)))", "michaelis_menten"]
    assert [gradfit.fit(model, x, y).plot().axes[0].get_xscale() for model in models] == [
        "log",
        "log",
        "linear",
    ]


def test_few_rows_lie_on_the_curve_and_many_show_on_both_sides_of_it():
    def drawn(count):
        x = np.linspace(0, 1, count)
        return rows_and_curve(gradfit.fit("line", x, x + RANDOM(0).normal(0, 1e-4, count)).plot().axes[0])

    rows, curve = drawn(20)
    assert rows.get_zorder() > curve.get_zorder()
    rows, curve = drawn(5000)
    assert rows.get_zorder() < curve.get_zorder() and rows.get_markersize() > 2 * curve.get_linewidth()
    pale, dark = (np.dot(to_rgb(line.get_color()), [0.3, 0.59, 0.11]) for line in (rows, curve))
    assert pale - dark > 0.25
