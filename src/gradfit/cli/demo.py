"""Two examples on synthetic data, each by the textbook recipe and by the default solver."""

from pathlib import Path

import numpy as np

import gradfit
from gradfit.cli import commands
from gradfit.cli.terminal import say
from gradfit.descent.methods import SGD
from gradfit.errors import InputError
from gradfit.tables.writing import write_table
from gradfit.text import aligned

RECIPE = SGD(learning_rate=0.1, epochs=1000, shuffle=False)
RECIPE_OPTIONS = "--method sgd --learning-rate 0.1 --epochs 1000 --no-shuffle"
EXAMPLES = {
    "line": ("4*x + 5", lambda x: 4 * x + 5, "line"),
    "wave": ("3*sin(5*x) + 2*x + 10", lambda x: 3 * np.sin(5 * x) + 2 * x + 10, "poly5"),
}


def run_demo(command: commands.Demo) -> bool:
    target = Path(command.folder).expanduser()
    try:
        target.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {target}: {error.strerror}. Choose another.") from error
    x = np.arange(100) / 100
    for name, (truth, curve, model) in EXAMPLES.items():
        y = curve(x) + np.random.default_rng(0).random(len(x))
        data, still, film = (target / f"{name}.{ending}" for ending in ("csv", "png", "gif"))
        write_table(data, {"x": x, "y": y})
        by_recipe, by_default = gradfit.fit(model, x, y, method=RECIPE), gradfit.fit(model, x, y)
        rows = [["", *by_default.params, "mean squared error"]]
        for label, result in (("recipe", by_recipe), ("default", by_default)):
            rows.append([f"  {label}", *[f"{value:.5g}" for value in (*result.params.values(), result.mse)]])
        say(f"The {name}: synthetic data, y = {truth} + noise uniform in [0, 1), fitted by {model}\n")
        say(aligned(rows, left=1))
        say(
            f"\n  The recipe takes one row a step at a constant rate, and ends "
            f"{100 * (by_recipe.mse / by_default.mse - 1):.0f}% above the minimum.\n"
        )
        by_recipe.animate(film)
        say(f"  gradfit fit {data} {model} {RECIPE_OPTIONS} --animate {film}")
        by_default.plot(still)
        say(f"  gradfit fit {data} {model} --plot {still}\n")
    say(f"Those commands make the same pictures, which are now in {target}.")
    return True
