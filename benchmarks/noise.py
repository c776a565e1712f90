"""How often the default 95% intervals and bands hold the truth, on synthetic noise of several kinds."""

import numpy as np
from scipy.signal import lfilter

import gradfit

# Each formula with its true values and its range of x.
CURVES = {
    "line": ("a + b*x", {"a": 1.0, "b": 2.0}, (0, 10)),
    "decay": ("a*exp(-x/tau) + c", {"a": 10.0, "tau": 2.0, "c": 0.3}, (0, 10)),
    "saturation": ("v*x/(k + x)", {"v": 5.0, "k": 2.0}, (0.1, 20)),
    "peak": ("h*exp(-(x - m)^2/(2*w^2)) + c", {"h": 8.0, "m": 5.0, "w": 0.8, "c": 1.0}, (0, 10)),
    "growth": ("a*x^p", {"a": 0.5, "p": 1.6}, (0.5, 10)),
}
_SETTLING = 200  # rows of filtered noise that are thrown away


def _filtered(numerator, denominator):
    gain = np.linalg.norm(lfilter(numerator, denominator, np.eye(1, _SETTLING)[0]))
    return lambda random, rows: (
        lfilter(numerator, denominator, random.normal(size=rows + _SETTLING))[-rows:] / gain
    )


_WHITE, _BELL = _filtered([1], [1]), np.exp(-0.5 * (np.arange(-8, 9) / 2) ** 2)
# Each kind's standard deviation for a curve whose mean is 1, and its correlation.
NOISES = {
    "white": (lambda f: 0.03 + 0 * f, _WHITE),
    "proportional": (lambda f: 0.05 * f, _WHITE),
    "square root": (lambda f: 0.05 * np.sqrt(f), _WHITE),
    "floor and proportional": (lambda f: np.hypot(0.02, 0.05 * f), _WHITE),
    "serial 0.3": (lambda f: 0.03 + 0 * f, _filtered([1], [1, -0.3])),
    "serial 0.5": (lambda f: 0.03 + 0 * f, _filtered([1], [1, -0.5])),
    "serial 0.8": (lambda f: 0.03 + 0 * f, _filtered([1], [1, -0.8])),
    "mean of 5": (lambda f: 0.03 + 0 * f, _filtered(np.ones(5), [1])),
    "bell of 2": (lambda f: 0.03 + 0 * f, _filtered(_BELL, [1])),
    "proportional, serial 0.6": (lambda f: 0.05 * f, _filtered([1], [1, -0.6])),
}


def coverage(curve, noise, rows, fits, seed=0):
    """The shares that hold the truth: each parameter, then the two bands at five x; and the share changed."""
    (formula, truth, ends), (deviation, draw) = CURVES[curve], NOISES[noise]
    random, x = np.random.default_rng([seed, rows, len(curve)]), np.linspace(*ends, rows)
    exact = gradfit.fit(formula, x, x, fixed=truth).predict(x)
    sizes, probes = exact.mean() * deviation(exact / exact.mean()), np.linspace(0, rows - 1, 5).astype(int)
    held, changed = [], 0
    for _ in range(fits):
        y = exact + sizes * draw(random, rows)
        fit = gradfit.fit(formula, x, y, start=truth)
        changed += fit.errors != gradfit.fit(formula, x, y, start=truth, noise="white").errors
        intervals = np.array([fit.interval(name) for name in truth]).T
        bands = [fit.band(x[probes], kind=kind) for kind in ("confidence", "prediction")]
        low, high = np.hstack([intervals, *bands])
        wanted = np.hstack(
            [*truth.values(), exact[probes], exact[probes] + sizes[probes] * random.normal(size=5)]
        )
        held.append((low <= wanted) & (wanted <= high))
    shares = 100 * np.mean(held, axis=0)
    return shares[:-10], shares[-10:-5], shares[-5:], 100 * changed / fits


def run(fits=1000):
    """The least and the greatest share among the curves' parameters, and among their bands, each averaged over x."""
    print(
        "| noise | rows | intervals | confidence bands | prediction bands | fits changed |\n"
        + "|---" * 6
        + "|"
    )
    for noise in NOISES:
        for rows in (8, 30, 100, 1000) if noise == "white" else (30, 100, 1000):
            intervals, *bands, changed = zip(*[coverage(curve, noise, rows, fits) for curve in CURVES])
            ranges = [np.concatenate(intervals), *np.mean(bands, axis=2)]
            cells = " | ".join(f"{each.min():.1f}–{each.max():.1f}%" for each in ranges)
            print(f"| {noise} | {rows:,} | {cells} | {np.mean(changed):.1f}% |", flush=True)
