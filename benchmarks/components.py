"""Many peaks, counts that are left to the data, and sums that `auto` must find.

All but the powder pattern is synthetic.
"""

import time
import warnings

import numpy as np
from scipy import optimize, special

import gradfit
from benchmarks.nist import PROBLEMS

POWDER = PROBLEMS.parents[1] / "reference" / "SiC_Zn.dat"
SHAPES = {
    "gaussian": lambda u: np.exp(-0.5 * u**2),
    "lorentzian": lambda u: 1 / (1 + (u / 1.18) ** 2),
    "voigt": lambda u: special.voigt_profile(u, 0.75, 0.45) / special.voigt_profile(0, 0.75, 0.45),
}


def timed(*arguments, **options):
    began = time.perf_counter()
    fit = gradfit.fit(*arguments, **options)
    return fit, time.perf_counter() - began


def peaks(random, name, count, rows):
    """At least three widths apart, and ten times the noise."""
    gaps = 3 + random.exponential(6, count + 1)
    x = np.linspace(0, gaps.sum(), rows)
    shapes = np.array([random.uniform(1, 10, count), gaps.cumsum()[:-1], random.uniform(0.7, 1.1, count)])
    curve = sum(height * SHAPES[name]((x - centre) / width) for height, centre, width in shapes.T)
    return x, curve + 2 + random.uniform(-1, 1) * x / x[-1], 10 ** random.uniform(-1.7, -1), shapes


def waves(random, count, rows):
    x, cycles = (
        np.linspace(0, 1, rows),
        2 + random.choice(rows // 8, count, replace=False) * 3 + random.random(count),
    )
    curve = sum(
        random.uniform(1, 4) * np.sin(2 * np.pi * turns * x + random.uniform(0, 7)) for turns in cycles
    )
    return x, curve + np.zeros(rows), 10 ** random.uniform(-1.3, -0.3)


def decays(random, count, rows):
    """Their times lie a factor of five or more apart."""
    times = np.cumprod(random.uniform(5, 9, count))
    x = np.geomspace(0.3, 4 * times.max(initial=5), rows)
    return (
        x,
        sum(random.uniform(1, 3) * np.exp(-x / tau) for tau in times) + np.ones(rows),
        10 ** random.uniform(-3, -2.3),
    )


def counted_case(random, name, count):
    """The model, and x and y in random units."""
    rows = int(random.uniform(1, 2) * (150 + 40 * count))
    if name in SHAPES:
        x, curve, noise, _ = peaks(random, name, count, rows)
    else:
        x, curve, noise = (waves if name == "sine" else decays)(random, count, rows)
    units = 10 ** random.uniform(-6, 6, 2)
    return (
        f"{name}[auto]" + " + line" * (name in SHAPES),
        units[0] * x,
        units[1] * random.normal(curve, noise),
    )


def counts(seed, draws):
    print(
        "| components | cases | right | of the wrong, in doubt | none in noise | median |\n"
        + "|---" * 6
        + "|"
    )
    for number, name in enumerate((*SHAPES, "sine", "decay")):
        found = []
        for count in [*range(1, 5 if name == "decay" else 13), *[0] * 10] * draws:
            fit, took = timed(*counted_case(np.random.default_rng([seed, number, len(found)]), name, count))
            found.append(
                [
                    count,
                    fit.ranking[0].model == f"{name}[{count}]",
                    "close_call" in [n.code for n in fit.notes],
                    took,
                ]
            )
        truth, is_right, is_doubted, times = np.transpose(found)
        some, doubted = truth > 0, is_doubted[is_right == 0]
        print(
            f"| `{name}` | {some.sum()} | {is_right[some].mean():.0%} | {doubted.sum():.0f} of {len(doubted)} | "
            f"{is_right[~some].sum():.0f} of {(~some).sum()} | {1e3 * np.median(times[some]):.0f} ms |",
            flush=True,
        )


def many_peaks(seed, draws):
    print("| work | cases | at the minimum | slowest | target |\n|---|---|---|---|---|")
    if POWDER.exists():
        x, y = np.loadtxt(POWDER).T
        fit, took = timed("pseudo_voigt[12] + poly4", x, y, sigma=np.sqrt(y), where="31 < x < 90")
        print(
            f"| 12 peaks of a powder pattern | 1 | χ² {fit.rss:.0f}; rough starts reach 3830 | {took:.2f} s | 2 s |"
        )
    solved, times = 0, []
    for draw in range(draws):
        random = np.random.default_rng([seed, draw])
        x, curve, noise, shapes = peaks(random, "gaussian", 30, 3_000)
        y = random.normal(curve, noise)

        def residuals(values, x=x, y=y):
            height, centre, width = values[2:].reshape(3, -1, 1)
            return (
                values[0]
                + values[1] * x
                + np.sum(height * SHAPES["gaussian"]((x - centre) / width), axis=0)
                - y
            )

        fit, took = timed("gaussian[30] + line", x, y)
        solved += fit.rss <= np.sum(
            residuals(optimize.leastsq(residuals, [2, 0, *shapes.ravel()], ftol=1e-7)[0]) ** 2
        ) * (1 + 1e-5)
        times.append(took)
    print(f"| 30 peaks on 3,000 rows | {draws} | {solved} | {max(times):.2f} s | 5 s |", flush=True)


def _between(random, low, high):
    return random.uniform(low, high) * random.choice([-1, 1])


TERMS = {  # each draws a curve on x from 0.1 to 10, and counts its parameters
    "line": lambda r, x: (_between(r, 0.2, 0.6) * x, 1),
    "decay": lambda r, x: (r.uniform(2, 6) * np.exp(-x / r.uniform(0.5, 2.5)), 2),
    "growth": lambda r, x: (r.uniform(2, 5) * np.exp(r.uniform(0.5, 1) * (x - 10)), 2),
    "power_law": lambda r, x: (r.uniform(0.5, 1.5) * x ** r.uniform(-0.9, -0.4), 2),
    "logarithm": lambda r, x: (_between(r, 0.7, 1.5) * np.log(x), 1),
    "gaussian": lambda r, x: (
        _between(r, 2, 5) * np.exp(-0.5 * ((x - r.uniform(2, 8)) / r.uniform(0.15, 0.7)) ** 2),
        3,
    ),
    "lorentzian": lambda r, x: (
        r.uniform(2, 5) / (1 + ((x - r.uniform(2, 8)) / r.uniform(0.1, 0.6)) ** 2),
        3,
    ),
    "sigmoid": lambda r, x: (
        _between(r, 2, 5) / (1 + np.exp(-(x - r.uniform(3, 7)) / r.uniform(0.1, 0.5))),
        3,
    ),
    "michaelis_menten": lambda r, x: (r.uniform(3, 8) * x / (r.uniform(0.3, 1.5) + x), 2),
    "sine": lambda r, x: (r.uniform(0.7, 2) * np.sin(r.uniform(2, 15) * x + r.uniform(0, 7)), 3),
    "damped_sine": lambda r, x: (
        r.uniform(2, 4) * np.exp(-x / r.uniform(2, 5)) * np.sin(r.uniform(3, 15) * x + 1),
        4,
    ),
}
SMOOTH = {"line", "decay", "growth", "power_law", "logarithm", "michaelis_menten"}


def _some_terms(random, size):
    """At most two are smooth backgrounds, and those unlike, since more cannot be told apart."""
    names = random.choice(list(TERMS), size).tolist()
    smooth = [name for name in names if name in SMOOTH]
    return names if len(smooth) <= min(2, len(set(smooth))) else _some_terms(random, size)


def sums(seed, draws):
    print(
        "| terms | cases | the same terms | or others that fit as well | median | slowest |\n"
        + "|---" * 6
        + "|"
    )
    for size in (2, 3):
        found = []
        while len(found) < draws:
            random = np.random.default_rng([seed, size, len(found)])
            names = _some_terms(random, size)
            x = np.linspace(0.1, 10, 500) if random.random() < 0.5 else random.uniform(0.1, 10, 500)
            curves, sizes = zip(*[TERMS[name](random, x) for name in names])
            noise = random.normal(0, 10 ** random.uniform(-2, -1.2), 500)
            fit, took = timed("auto", x, 3 + sum(curves) + noise)
            is_same = sorted(fit.ranking[0].model.removesuffix(" + constant").split(" + ")) == sorted(names)
            is_as_good = fit.rss <= noise @ noise and len(fit.params) <= sum(sizes) + 1
            found.append([is_same, is_same or is_as_good, took])
        same, as_good, times = np.transpose(found)
        print(
            f"| {size} | {draws} | {same.mean():.0%} | {as_good.mean():.0%} | "
            f"{np.median(times):.2f} s | {max(times):.2f} s |"
        )


def run(seed=100):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        gradfit.fit("gaussian", *peaks(np.random.default_rng(0), "gaussian", 1, 50)[:2])
        for table, draws in ((many_peaks, 8), (counts, 3), (sums, 60)):
            table(seed, draws)
            print()
