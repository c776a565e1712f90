"""How often 95% intervals and bands hold the truth, in seeded simulations."""

import warnings

import numpy as np

import gradfit

MODELS = {
    "w*x + b": ({"w": 6.0, "b": 10.0}, "w", lambda x, w, b: w * x + b),
    "a*exp(-x/tau) + c": (
        {"a": 60.0, "tau": 1.5, "c": 12.0},
        "tau",
        lambda x, a, tau, c: a * np.exp(-x / tau) + c,
    ),
}
NOISE = {
    "squares": lambda random, mean: random.normal(mean, 1.5),
    "huber": lambda random, mean: random.normal(mean, 1.5),
    "cauchy": lambda random, mean: random.normal(mean, 1.5),
    "relative": lambda random, mean: mean * random.normal(1, 0.06, np.shape(mean)),
    "poisson": lambda random, mean: random.poisson(mean) * 1.0,
}


def coverage(model, loss, rows, trials, seed=0):
    """Of the profile interval, the confidence band and the prediction band."""
    truth, name, function = MODELS[model]
    random, x, place = np.random.default_rng(seed), np.linspace(0, 6, rows), 2.2
    mean, hits = function(place, **truth), np.zeros(3)
    for _ in range(trials):
        fit = gradfit.fit(model, x, NOISE[loss](random, function(x, **truth)), start=truth, loss=loss)
        ranges = fit.interval(name), fit.band(place), fit.band(place, "prediction")
        hits += [
            low <= value <= high
            for (low, high), value in zip(ranges, (truth[name], mean, NOISE[loss](random, mean)))
        ]
    return hits / trials


def run(trials=4000):
    print("| loss | rows | model | interval | confidence band | prediction band |\n|---|---|---|---|---|---|")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for loss in NOISE:
            for rows in (8 if loss == "squares" else 20, 100):
                for model in MODELS:
                    shares = " | ".join(f"{share:.1%}" for share in coverage(model, loss, rows, trials))
                    print(f"| {loss} | {rows} | `{model}` | {shares} |", flush=True)
