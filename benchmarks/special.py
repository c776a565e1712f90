"""Voigt peaks beside `curve_fit`, with errors; and how often the specialised named models need no start."""

import warnings

import numpy as np
from scipy import special, stats
from scipy.optimize import curve_fit

import gradfit
from benchmarks.fits import ours
from benchmarks.timing import check_same, heading, race

ROWS, CASES = 10_000, 100
PEAKS = [(5.0, 5.0, 0.3, 0.2), (3.0, 2.5, 0.2, 0.25), (4.0, 7.5, 0.35, 0.15)]


def voigt(x, height, center, sigma, gamma):
    return height / special.voigt_profile(0, sigma, gamma) * special.voigt_profile(x - center, sigma, gamma)


def spectrum(x, *values):
    return (
        sum(voigt(x, *values[k : k + 4]) for k in range(0, len(values) - 2, 4)) + values[-2] * x + values[-1]
    )


def against_curve_fit(count):
    peaks, x = np.array(sorted(PEAKS[:count], key=lambda peak: peak[1])), np.linspace(0, 10, ROWS)
    y = spectrum(x, *peaks.ravel(), 0.1, 1.0) + np.random.default_rng(0).normal(0, 0.05, ROWS)
    values = [*(peaks * [0.8, 1.02, 1.3, 0.7]).ravel(), 0.08, 1.2]
    numbers = range(1, count + 1) if count > 1 else [""]
    names = [f"{name}{k}" for k in numbers for name in ("height", "center", "sigma", "gamma")]
    start = dict(zip([*names, "w", "b"], values))

    def job():
        return ours("voigt + " * count + "line", x, y, start=start)

    def theirs():
        found, covariance = curve_fit(spectrum, x, y, values)
        return found, np.sqrt(np.diag(covariance))

    for mine, other in zip(job(), theirs()):
        check_same(mine, other, 1e-3)
    race(f"{count} × Voigt and a line, {ROWS:,} rows", job, {"`curve_fit`": theirs}, 8)


def bound_share(x, total, constant):
    return (total + x + constant - np.sqrt((total + x + constant) ** 2 - 4 * total * x)) / (2 * total)


def pearson7(x, height, center, hwhm, shape):
    """Student's t has this shape."""
    dof = 2 * shape - 1
    scale = hwhm / np.sqrt(dof * (2 ** (1 / shape) - 1))
    return height * stats.t.pdf((x - center) / scale, dof) / stats.t.pdf(0, dof)


def doniach(x, height, center, gamma, alpha):
    return (
        height * ((1 - 1j * (x - center) / gamma) ** (alpha - 1) * 1j**alpha).real / np.cos(np.pi * alpha / 2)
    )


# Each model written without gradfit. The arguments are in the order of its parameters, less any offset.
CURVES = {
    "voigt": voigt,
    "pearson7": pearson7,
    "emg": lambda x, h, c, s, tau: h * s * np.sqrt(2 * np.pi) * stats.exponnorm.pdf(x, tau / s, c, s),
    "fano": lambda x, h, c, g, q: h / (1 + q**2) * np.abs(1 + (q - 1j) / ((x - c) / g + 1j)) ** 2,
    "doniach": doniach,
    "asymmetric_hill": lambda x, low, top, knee, n, s: (
        low + (top - low) * special.expit(n * np.log(x / knee)) ** s
    ),
    "substrate_inhibition": lambda x, vmax, km, ki: vmax / (1 + km / x + x / ki),
    "tight_binding": lambda x, size, total, kd: size * bound_share(x, total, kd),
    "morrison": lambda x, v0, total, ki: v0 * (1 - bound_share(x, total, ki)),
    "oral_dose": lambda x, c0, ka, ke: c0 * ka / (ka - ke) * (np.exp(-ke * x) - np.exp(-ka * x)),
}


def case(name, random):
    """Rows in random units, the true values, and the true curve."""

    def between(low, high):
        return np.exp(random.uniform(np.log(low), np.log(high)))

    unit, size, side = between(1e-6, 1e6), between(1e-6, 1e6), random.choice([-1, 1])
    x, offset = unit * np.linspace(0, 1, 200), size * random.uniform(-1, 3)
    origin, width = unit * random.choice([0, between(0.1, 100)]), unit * between(0.01, 0.06)
    center = origin + unit * random.uniform(0.25, 0.65)
    peaks = {
        "voigt": [size, center, width, width * between(0.1, 3)],
        "pearson7": [size, center, width, between(0.7, 5)],
        "emg": [size, center, width, width * between(0.5, 5)],
        "fano": [size, center, width, side * between(0.2, 8)],
        "doniach": [size, center, side * width, random.uniform(0.03, 0.4)],
    }
    if name in peaks:
        return origin + x, [*peaks[name], offset], CURVES[name](origin + x, *peaks[name]) + offset
    middle, total, rate = unit * between(0.3, 3), unit * random.uniform(0.1, 0.5), between(1.5, 6) / unit
    doses = unit * np.geomspace(1e-3, 1e3, 48)
    x, values = {
        "asymmetric_hill": (doses, [offset, offset + size, middle, side * between(0.7, 3), between(0.3, 3)]),
        "substrate_inhibition": (doses, [size, middle, middle * between(2, 100)]),
        "tight_binding": (x[::5], [side * size, total, total * between(0.02, 1)]),
        "morrison": (x[::5], [size, total, total * between(0.02, 1)]),
        "oral_dose": (x[::5], [size, rate * between(1.5, 15), rate]),
    }[name]
    offsets = [offset] * (name == "tight_binding")
    return x, values + offsets, CURVES[name](x, *values) + sum(offsets)


def is_found(name, seed):
    """Whether a fit with no start is as good as one from the true values."""
    random = np.random.default_rng([seed, len(name)])
    x, values, curve = case(name, random)
    y = random.normal(curve, 0.01 * np.ptp(curve))
    with warnings.catch_warnings(action="ignore"):
        fit = gradfit.fit(name, x, y)
        best = gradfit.fit(name, x, y, start=dict(zip(fit.params, values)))
    is_in_order = name != "oral_dose" or fit.params["ka"] >= fit.params["ke"] * (1 - 1e-3)
    return fit.rss <= min(best.rss * (1 + 1e-4), np.sum((y - curve) ** 2)) and is_in_order


def run():
    heading()
    for count in (1, 2, 3):
        against_curve_fit(count)
    print("\n| model | found with no start |\n|---|---|")
    for name in CURVES:
        print(f"| {name} | {sum(is_found(name, seed) for seed in range(CASES))} of {CASES} |", flush=True)
