"""Fit curves to data, with no start values and honest error bars.

    result = gradfit.fit("a*exp(-x/tau) + c", x, y)

Each name is imported when it is first used, so that importing gradfit, or asking for help, is quick.
"""

import concurrent.futures.thread  # noqa: F401  (now, since it cannot be imported once the main thread has ended)
import gc
import importlib
from typing import TYPE_CHECKING, Any

from gradfit.errors import FitWarning, InputError

if TYPE_CHECKING:
    from gradfit.calculus.public import directional_derivative, gradient, minimize, taylor
    from gradfit.compat.curve_fit import curve_fit
    from gradfit.descent.methods import GD, SGD, Adagrad, Adam, Momentum, Nesterov, RMSprop
    from gradfit.fitting.many.call import fit_many
    from gradfit.fitting.single import fit
    from gradfit.formula.gallery import named_models
    from gradfit.formula.mathml import typeset
    from gradfit.progress import on_progress
    from gradfit.results.either import compare, load
    from gradfit.results.fit import Fit
    from gradfit.tables.outline import tables_in
    from gradfit.tables.reading import read

__version__ = "0.1.0"
__all__ = [
    "GD", "SGD", "Adagrad", "Adam", "Fit", "FitWarning", "InputError", "Momentum", "Nesterov", "RMSprop", "compare",
    "curve_fit", "directional_derivative", "fit", "fit_many", "gradient", "load", "minimize", "named_models",
    "on_progress", "read", "tables_in", "taylor", "typeset",
]  # fmt: skip

_HOMES = {
    "calculus.public": ("directional_derivative", "gradient", "minimize", "taylor"),
    "compat.curve_fit": ("curve_fit",),
    "fitting.single": ("fit",),
    "fitting.many.call": ("fit_many",),
    "results.fit": ("Fit",),
    "results.either": ("compare", "load"),
    "descent.methods": ("GD", "SGD", "Adagrad", "Adam", "Momentum", "Nesterov", "RMSprop"),
    "tables.reading": ("read",),
    "tables.outline": ("tables_in",),
    "formula.gallery": ("named_models",),
    "formula.mathml": ("typeset",),
    "progress": ("on_progress",),
}


def _import(home: str) -> Any:
    """Modules make many objects and little garbage, so the collector would search them again and again in vain."""
    if not gc.isenabled():
        return importlib.import_module(f"gradfit.{home}")
    gc.disable()
    try:
        return importlib.import_module(f"gradfit.{home}")
    finally:
        gc.enable()


def __getattr__(name: str) -> Any:
    if name == "sklearn":
        return importlib.import_module("gradfit.sklearn")
    for home, names in _HOMES.items():
        if name in names:
            return globals().setdefault(name, getattr(_import(home), name))
    raise AttributeError(f"module 'gradfit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
