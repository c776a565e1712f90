"""The models of the speed benchmarks, with synthetic data and a start some way from the truth."""

from dataclasses import dataclass

import numpy as np

from benchmarks.starts import as_function


@dataclass
class Model:
    formula: str
    truth: dict
    start: dict

    @property
    def function(self):
        return as_function(self.formula, self.truth)

    def data(self, rows, seed=0):
        x = np.linspace(0.1, 10, rows)
        clean = self.function(x, **self.truth)
        return x, clean + np.random.default_rng(seed).normal(0, 0.02 * np.ptp(clean), rows)


def model(formula, **pairs):
    return Model(formula, *[{name: float(pair[k]) for name, pair in pairs.items()} for k in (0, 1)])


MODELS = {
    "peak": model("a*exp(-(x - m)^2/(2*s^2)) + c", a=(3, 2.4), m=(4.5, 4.9), s=(0.8, 1), c=(1, 0.8)),
    "decay": model("a*exp(-x/tau) + c", a=(5, 4), tau=(2, 2.6), c=(1, 0.8)),
    "oscillation": model("a*exp(-g*x)*sin(w*x + p)", a=(2, 1.6), g=(0.2, 0.25), w=(3, 3.1), p=(0.5, 0.3)),
    "power law": model("a*x^b + c", a=(2, 1.6), b=(0.6, 0.75), c=(1, 0.8)),
    "rational": model("(a + b*x)/(1 + c*x + d*x^2)", a=(1, 0.8), b=(3, 2.4), c=(0.4, 0.5), d=(0.2, 0.25)),
}
OTHERS = {
    "tanh step": model("a*tanh((x - m)/w) + c", a=(2, 1.6), m=(5, 5.5), w=(1, 1.3), c=(1, 0.8)),
    "erf edge": model("a*erf((x - m)/w) + c", a=(2, 1.6), m=(5, 5.5), w=(1, 1.3), c=(1, 0.8)),
    "arctangent": model("a*arctan(k*(x - m)) + c", a=(2, 1.6), k=(2, 1.5), m=(5, 5.5), c=(1, 0.8)),
    "Hill": model("b + t/(1 + (k/x)^n)", b=(1, 0.8), t=(4, 3.3), k=(2, 2.6), n=(2, 1.5)),
}
