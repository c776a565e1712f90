"""Hard minima with no start: uneven sampling, waves of waves, lines with one spacing, many peaks."""

import time
import warnings
from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

import gradfit
from benchmarks import hard_formulas
from benchmarks.starts import NAMESPACE, draw_truth

FUNCTIONS = NAMESPACE | {"asin": np.arcsin, "atan": np.arctan, "j0": special.j0, "j1": special.j1}


@dataclass
class Case:
    name: str
    formula: str
    columns: dict
    y: np.ndarray
    truth: dict
    loss: str

    def curve(self, values):
        code = compile(self.formula.replace("^", "**"), self.name, "eval")  # the text is this folder's own
        return eval(code, FUNCTIONS, self.columns | dict(zip(self.truth, values)))

    def residuals(self, values):
        """Their squares sum to the loss."""
        f, y = self.curve(values), self.y
        if self.loss == "squares":
            return (f - y) / np.ptp(y)
        deviance = special.xlogy(y, y / f) + f - y if self.loss == "poisson" else y / f - np.log(y / f) - 1
        return np.nan_to_num(np.sign(f - y) * np.sqrt(2 * np.abs(deviance)), nan=1e3)

    def squares(self, values):
        return float(np.nan_to_num(np.sum(self.residuals(values) ** 2), nan=np.inf))

    def reference(self):
        """What SciPy reaches from the truth."""
        truth = np.array(list(self.truth.values()))
        found = optimize.leastsq(
            lambda z: self.residuals(z * truth), np.ones(len(truth)), ftol=1e-12, xtol=1e-12
        )[0]
        return min(self.squares(found * truth), self.squares(truth))


def draw_inputs(random, low, high, flags, rows):
    if "nightly" in flags:  # a few rows in a third of each day that is clear
        nights = random.choice(int(high), min(int(high), rows // random.integers(2, 7)), replace=False)
        return [np.sort(random.choice(nights, rows) + random.uniform(0, 0.3, rows))]
    inputs = 3 if "space" in flags else 2 if "plane" in flags else 1
    side = round(rows ** (1 / inputs))
    shares = np.indices([side] * inputs).reshape(inputs, -1) / (side - 1)
    shares = shares if random.random() < 0.5 else random.random(shares.shape)
    return list(low * (high / low) ** shares if "log" in flags else low + (high - low) * shares)


def draw_case(line, random):
    name, formula, span, parameters = (part.strip() for part in line.split("|"))
    low, high, *flags, rows = span.split()
    unit, truth = draw_truth(parameters, flags, random)
    inputs = draw_inputs(random, float(low), float(high), flags, int(int(rows) * random.uniform(1, 2)))
    columns = {"x" if len(inputs) == 1 else f"x{k}": unit * x for k, x in enumerate(inputs, 1)}
    loss = "poisson" if "counts" in flags else "relative" if "relative" in flags else "squares"
    case = Case(name, formula, columns, None, truth, loss)
    clean, share = case.curve(truth.values()), 10 ** random.uniform(-2.5, -1.2)
    if loss == "squares":
        case.y = random.normal(clean, share * np.ptp(clean))
    else:
        case.y = (
            random.poisson(clean) * 1.0
            if loss == "poisson"
            else clean * random.lognormal(0, 2 * share, len(clean))
        )
    return case


def attempt(case):
    """Whether it was solved, whether a miss was flagged, and the time."""
    began = time.perf_counter()
    try:
        fit = gradfit.fit(case.formula, data=case.columns | {"y": case.y}, loss=case.loss)
    except gradfit.InputError:
        return False, True, time.perf_counter() - began
    took = time.perf_counter() - began
    is_solved = case.squares([fit.params[name] for name in case.truth]) <= case.reference() * (1 + 1e-5)
    return is_solved, not fit.converged or any(note.code == "misfit" for note in fit.notes), took


def score(text, draws, seed):
    lines, tally, times = text.strip().splitlines(), Counter(), []
    for number, line in enumerate(lines):
        for draw in range(draws):
            is_solved, is_flagged, took = attempt(
                draw_case(line, np.random.default_rng([seed, number, draw]))
            )
            tally.update(solved=is_solved, silent=not (is_solved or is_flagged))
            times.append(took)
    return (
        f"{len(lines)} | {len(times)} | {tally['solved'] / len(times):.1%} | {tally['silent'] / len(times):.2%} | "
        f"{1e3 * np.median(times):.1f} ms | {max(times):.1f} s"
    )


def run(seed=101, draws=15):
    print("| formulas | cases | solved | wrong in silence | median | slowest |\n|---|---|---|---|---|---|")
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        for text in (hard_formulas.TUNED, hard_formulas.FURTHER):
            print(f"| {score(text, draws, seed)} |", flush=True)
