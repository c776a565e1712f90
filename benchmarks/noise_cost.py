"""What the default test of the noise costs, beside the same fit under `noise="white"`. Errors are read."""

from functools import partial

import numpy as np

import gradfit
from benchmarks.noise import CURVES, NOISES
from benchmarks.timing import best_times, duration

SHAPES = ((100,), (10_000,), (1_000_000,), (20_000, 100))


def errors(x, y, noise):
    formula, truth, _ = CURVES["decay"]
    call = gradfit.fit if y.ndim == 1 else gradfit.fit_many
    return call(formula, x, y, start={name: 1.1 * value for name, value in truth.items()}, noise=noise).errors


def run():
    print('| noise | rows | `noise="white"` | default | ratio |\n|---|---|---|---|---|')
    for noise in ("white", "proportional", "serial 0.8"):
        for shape in SHAPES:
            (deviation, draw), x = NOISES[noise], np.linspace(0, 10, shape[-1])
            curve = 10 * np.exp(-x / 2) + 0.3
            y = curve + deviation(curve) * draw(np.random.default_rng(0), np.prod(shape)).reshape(shape)
            white, tested = best_times(*[partial(errors, x, y, each) for each in ("white", "auto")], least=5)
            rows = " curves of ".join(f"{size:,}" for size in shape)
            print(
                f"| {noise} | {rows} | {duration(white)} | {duration(tested)} | {tested / white:.3g} |",
                flush=True,
            )
