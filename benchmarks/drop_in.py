"""`gradfit.curve_fit` in the place of SciPy's."""

import numpy as np
from scipy import optimize, special

import gradfit
from benchmarks.models import MODELS
from benchmarks.timing import check_same, heading, race

UNTRACEABLE = {  # because of np.asarray
    "a decay": (lambda x, a, tau, c: a * np.exp(np.asarray(-x / tau)) + c, [5, 2, 1], [4, 2.6, 0.8]),
    "a Bessel function": (
        lambda x, a, k, c: a * special.j0(np.asarray(k * x)) + c,
        [2, 1.1, 0.5],
        [1.7, 1.15, 0.3],
    ),
    "a Voigt profile": (
        lambda x, a, m, s, g: a * special.voigt_profile(np.asarray(x - m), s, g),
        [5, 5, 0.6, 0.4],
        [4, 5.2, 0.7, 0.3],
    ),
}


def drop_in(name, function, x, y, start, target):
    jobs = [lambda fit=fit: fit(function, x, y, start)[0] for fit in (gradfit.curve_fit, optimize.curve_fit)]
    check_same(jobs[0](), jobs[1](), 1e-3)
    race(f"`gradfit.curve_fit`, {name}, {len(x):,} rows", jobs[0], {"SciPy's": jobs[1]}, target)


def run():
    heading()
    for rows, target in ((100, 2), (1_000_000, 6)):
        for name, model in MODELS.items():
            drop_in(name, model.function, *model.data(rows), list(model.start.values()), target)
    for rows in (100, 10_000, 1_000_000):
        x = np.linspace(0.1, 10, rows)
        for name, (function, truth, start) in UNTRACEABLE.items():
            y = function(x, *truth) + np.random.default_rng(0).normal(0, 0.03, rows)
            drop_in(f"{name} that cannot be traced", function, x, y, start, 1)
