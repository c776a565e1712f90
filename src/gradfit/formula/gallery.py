"""The named models, each with a sketch of its shape."""

from typing import NamedTuple

import numpy as np

from gradfit.formula.catalogue import CATALOGUE
from gradfit.formula.graph import evaluate
from gradfit.formula.naming import named_model
from gradfit.formula.parser import parse

_FAMILIES = {"poly2": "a parabola", "poly3": "a cubic", "spline5": "a smooth curve through five even knots"}

# Values that show a shape well for x from 0 to 10: by parameter, then by model. Any other parameter is 1.
_USUAL: dict[str, float] = {
    "center": 5,
    "midpoint": 5,
    "knot": 5,
    "inflection": 3,
    "tau": 2.5,
    "eta": 0.5,
    "frequency": 0.3,
}
_USUAL |= {"bottom": 0, "ec50": 4, "log_ec50": 5, "hill": 4, "phase": 0, "x_from": 0, "x_to": 10}
_OWN: dict[str, dict[str, float]] = {
    "double_decay": {"tau1": 0.3, "tau2": 6},
    "stretched_decay": {"beta": 0.5},
    "growth": {"rate": 0.35},
    "power_law": {"exponent": 0.5},
    "arrhenius": {"energy": 120},
    "lorentzian": {"gamma": 0.6},
    "voigt": {"sigma": 0.6, "gamma": 0.5},
    "pearson7": {"shape": 2},
    "emg": {"center": 2.5, "sigma": 0.5, "tau": 2},
    "fano": {"gamma": 0.5},
    "doniach": {"center": 7, "gamma": 0.4, "alpha": 0.3},
    "lognormal": {"center": 2.5, "sigma": 0.55},
    "sigmoid": {"width": 0.6},
    "hill_log": {"hill": 0.5},
    "asymmetric_hill": {"knee": 6, "hill": 12, "asymmetry": 0.2},
    "substrate_inhibition": {"ki": 3},
    "tight_binding": {"receptor": 4, "kd": 0.1},
    "morrison": {"enzyme": 4, "ki": 0.1},
    "oral_dose": {"ka": 1.5, "ke": 0.3},
    "damped_sine": {"tau": 4, "frequency": 0.4},
    "broken_line": {"slope2": 0.1},
    "poly2": {"a1": -10},
    "poly3": {"a1": 62, "a2": -15},
    "spline5": {"s2": 3, "s3": 2, "s4": 2.6, "s5": 1.2},
}


class NamedModel(NamedTuple):
    """A model's formula and description, and a `sketch`: its y at typical values, along an even x."""

    formula: str
    about: str
    sketch: np.ndarray


def named_models() -> dict[str, NamedModel]:
    """The catalogue, then examples of the polynomials and splines."""
    found, x = {}, np.linspace(0.1, 10, 100)
    for name, about in ({name: entry.about for name, entry in CATALOGUE.items()} | _FAMILIES).items():
        entry = named_model(name)
        assert entry
        formula = parse(entry.formula)
        values = dict.fromkeys(formula.names, 1.0) | _USUAL | _OWN.get(name, {}) | {"x": x}
        with np.errstate(all="ignore"):
            found[name] = NamedModel(entry.formula, about, evaluate(formula.right, values) + 0 * x)
    return found
