"""Descent at a given learning rate, and its animation."""

import tempfile
import warnings

import numpy as np
from sklearn.linear_model import SGDRegressor

import gradfit
from benchmarks.timing import best_times, check_same, heading, race, row

X = np.arange(100) / 100
WAVE = 3 * np.sin(5 * X) + 2 * X + 10 + np.random.default_rng(0).random(100)


def plain_loop():
    a, rows = [0.5] * 6, [([x**k for k in range(6)], y) for x, y in zip(X.tolist(), WAVE.tolist())]
    for _ in range(1000):
        for powers, y in rows:
            step = 0.1 * 2 * (sum(c * p for c, p in zip(a, powers)) - y)
            a = [c - step * p for c, p in zip(a, powers)]
    return a


def wave():
    method = gradfit.SGD(learning_rate=0.1, epochs=1000, shuffle=False)
    return gradfit.fit("poly5", X, WAVE, start={f"a{k}": 0.5 for k in range(6)}, method=method)


def epoch(rows, columns, shuffle, layout, target):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, columns))
    y = x @ random.normal(size=columns) + random.normal(size=rows)
    rate, names = 0.02 / columns, [f"x{k}" for k in range(columns)]
    method = gradfit.SGD(learning_rate=rate, epochs=1, shuffle=shuffle)
    peer = SGDRegressor(
        penalty=None, learning_rate="constant", eta0=2 * rate, max_iter=1, tol=None, shuffle=shuffle
    )
    data = dict(zip(names, x.T.copy()), y=y)
    arguments = {"x": x, "y": y} if layout == "a matrix" else {"x": names, "y": "y", "data": data}
    race(
        f"one SGD epoch, {rows:,} × {columns:,} as {layout}, {'shuffled' if shuffle else 'in order'}",
        lambda: gradfit.fit("line", method=method, **arguments).params,
        {"`SGDRegressor`": lambda: peer.fit(x, y)},
        target,
    )


def run():
    heading()
    check_same(wave().params, plain_loop(), 1e-9)
    race("the wave example by SGD", lambda: wave().errors, {"plain Python loop": plain_loop}, 50)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for rows, columns, target in ((1_000_000, 20, 2), (20_000, 1_000, 1)):
            for shuffle in (True, False):
                for layout in ("a matrix", "columns"):
                    epoch(rows, columns, shuffle, layout, target)
    with tempfile.TemporaryDirectory() as folder:
        row(
            "the wave example's GIF",
            *best_times(lambda: wave().animate(f"{folder}/wave.gif"), least=1),
            "the limit",
            5,
            1,
        )
