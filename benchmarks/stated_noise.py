"""With the right noise stated: how often 95% intervals and bands hold the truth, and how ar1's time grows."""

import time

import numpy as np
from scipy.signal import lfilter

import gradfit

# Each has its true values, and the parameter whose interval is tried.
MODELS = {
    "line": ("w*x + b", {"w": 6.0, "b": 10.0}, "w"),
    "decay": ("a*exp(-x/tau) + c", {"a": 60.0, "tau": 1.5, "c": 8.0}, "tau"),
    "peak": ("h*exp(-(x - m)^2/(2*w^2)) + c", {"h": 50.0, "m": 3.0, "w": 0.7, "c": 8.0}, "w"),
}
TOP = 80.0  # a binomial's probability is the curve over this
TRIALS_PER_ROW = 20
PLACES = np.array([0.5, 2.2, 3.5, 5.5])  # of the bands


def independent(noise, sd):
    return lambda random, mean: (mean + sd(mean) * random.normal(size=mean.shape), {"noise": noise})


def serial(rho):
    def draw(random, mean):
        new = random.normal(size=mean.shape) * np.append(1, np.full(len(mean) - 1, np.sqrt(1 - rho**2)))
        return mean + 1.5 * lfilter([1], [1, -rho], new), {"noise": "ar1"}

    return draw


def binomial(trials):
    return lambda random, mean: (random.binomial(trials, mean / TOP), {"loss": "binomial", "trials": trials})


def censored(random, mean):
    """Three rows in ten lie below the limit."""
    y, limit = random.normal(mean, 3.0), np.quantile(mean, 0.3)
    return np.maximum(y, limit), {"censored": np.where(y < limit, -1, 0)}


NOISES = {
    "proportional": independent("s*prediction", lambda mean: 0.08 * mean),
    "square-root": independent("s*sqrt(prediction)", lambda mean: 0.4 * np.sqrt(mean)),
    "power": independent("s*prediction^p", lambda mean: 0.2 * mean**0.75),
    "mixed": independent("sqrt(s0^2 + (s1*prediction)^2)", lambda mean: np.hypot(1.0, 0.06 * mean)),
    "serial-0.3": serial(0.3),
    "serial-0.6": serial(0.6),
    "serial-0.8": serial(0.8),
    "binomial": binomial(TRIALS_PER_ROW),
    "censored": censored,
}


def new_points(noise, random, means):
    if noise == "censored":
        return random.normal(means, 3.0)
    points = np.array([NOISES[noise](random, np.array([mean]))[0][0] for mean in means])
    return points / TRIALS_PER_ROW if noise == "binomial" else points


def coverage(model, noise, rows, trials, seed=0):
    """Of the profile interval, the confidence band and the prediction band; and the share of fits with a note."""
    formula, truth, name = MODELS[model]
    random, x, hits = np.random.default_rng(seed), np.linspace(0, 6, rows), np.zeros(4)
    true = gradfit.fit(formula, x, x, fixed=truth)
    curve, means, unit = true.predict(x), true.predict(PLACES), TOP if noise == "binomial" else 1.0
    for _ in range(trials):
        y, options = NOISES[noise](random, curve)
        fit = gradfit.fit(f"({formula})/{unit}", x, y, start=truth, **options)
        ranges = fit.interval(name), fit.band(PLACES), fit.band(PLACES, "prediction")
        values = truth[name], means / unit, new_points(noise, random, means)
        held = [np.mean((low <= value) & (value <= high)) for (low, high), value in zip(ranges, values)]
        hits += [*held, bool(fit.notes)]
    return hits / trials


def time_of_ar1(rows):
    x = np.linspace(0, 6, rows)
    y, options = serial(0.8)(np.random.default_rng(0), 60 * np.exp(-x / 1.5) + 8)
    began = time.process_time()
    gradfit.fit(MODELS["decay"][0], x, y, **options)
    return time.process_time() - began


def run(trials=500, rows=100, noises=NOISES):
    print(f"{trials:,} fits of {rows:,} rows each.\n")
    print(
        "| noise | model | interval | confidence band | prediction band | with a note |\n|---|---|---|---|---|---|"
    )
    for noise in noises:
        for model in MODELS:
            shares = " | ".join(f"{share:.1%}" for share in coverage(model, noise, rows, trials))
            print(f"| {noise} | {model} | {shares} |", flush=True)
    print("\n| rows under ar1 | CPU time for each row |\n|---|---|")
    time_of_ar1(100)
    for count in (10_000, 100_000, 1_000_000):
        print(f"| {count:,} | {1e6 * time_of_ar1(count) / count:.1f} µs |")
