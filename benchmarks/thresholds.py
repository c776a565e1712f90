"""Jumps and kinks in long data, with no start, beside a decay in as many rows."""

import numpy as np

from benchmarks.fits import ours
from benchmarks.models import MODELS, model
from benchmarks.timing import best_times, check_same, heading, row

BREAKS = {
    "a step": model("where(x < t, a, b)", t=(3.7, 0), a=(1, 0), b=(2, 0)),
    "a level shift on a slope": model("where(x < t, a, b) + s*x", t=(6.1, 0), a=(1, 0), b=(3, 0), s=(0.3, 0)),
    "a jump in a decay": model("a*exp(-x/tau) + h*(x > t)", a=(5, 0), tau=(2, 0), h=(1, 0), t=(4.2, 0)),
    "a kink": model("c + s*max(x - t, 0)", c=(1, 0), s=(0.8, 0), t=(4.4, 0)),
}


def job(case, rows, is_shuffled=False):
    x, y = case.data(rows)
    if is_shuffled:
        order = np.random.default_rng(0).permutation(rows)
        x, y = x[order], y[order]
    found = ours(case.formula, x, y)[0]
    check_same([found[name] for name in case.truth], list(case.truth.values()), 1e-2)
    return lambda: ours(case.formula, x, y)


def run():
    heading()
    cases = [(name, case, False) for name, case in BREAKS.items()] + [
        ("a step, unsorted", BREAKS["a step"], True)
    ]
    decay = job(MODELS["decay"], 1_000_000)
    for name, case, is_shuffled in cases:
        jobs = [job(case, rows, is_shuffled) for rows in (1_000_000, 10_000_000)]
        short, peer = best_times(jobs[0], decay, least=7)
        row(f"{name}, 1,000,000 rows", short, "a decay", peer, 1 / 5)
        long, short = best_times(*jobs[::-1])
        row(f"{name}, 10,000,000 rows", long, "ten times that of 1,000,000", 10 * short, 1)
