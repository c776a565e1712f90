"""Fits without a start, on synthetic data from random true values, noise, sampling and units."""

import os
import re
import time
import warnings
from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

import gradfit
from benchmarks import formulas

NAMESPACE = {**vars(np), "erf": special.erf, "erfc": special.erfc, "max": np.maximum, "min": np.minimum}


@dataclass
class Case:
    name: str
    formula: str
    x: np.ndarray
    y: np.ndarray
    truth: dict
    function: object


def as_function(formula, names, namespace=NAMESPACE):
    """The formula in NumPy, for the peers and for making data. The text is this folder's own."""
    return eval(f"lambda x, {', '.join(names)}: {formula.replace('^', '**')}", dict(namespace))


def draw_truth(parameters, flags, random):
    """The unit of x, and the true values."""
    units = {"X": 1.0 if "fixed" in flags else 10 ** random.uniform(-9, 9), "Y": 10 ** random.uniform(-9, 9)}
    truth = {}
    for parameter in parameters.split(","):
        symbol, least, most, unit = parameter.split()
        value = random.uniform(float(least), float(most))
        truth[symbol] = value + np.log(units["Y"]) if unit == "+Y" else value * eval(unit, units.copy())
    return units["X"], truth


def draw_case(line, random):
    name, formula, span, parameters = (part.strip() for part in line.split("|"))
    low, high, *flags = span.split()
    unit, truth = draw_truth(parameters, flags, random)
    rows = int(
        10
        ** random.uniform(np.log10(max(25, 12 * len(truth), 80 * bool(re.search("sin|cos", formula)))), 2.7)
    )
    share = np.linspace(0, 1, rows) if random.random() < 0.5 else random.random(rows)
    low, high = float(low), float(high)
    x = unit * (low * (high / low) ** share if "log" in flags else low + (high - low) * share)
    function = as_function(formula, truth)
    clean = function(x, *truth.values())
    y = clean + random.normal(0, np.ptp(clean) * 10 ** random.uniform(-3, -1.4), rows)
    return Case(name, formula, x, y, truth, function)


def squares(case, values):
    return float(np.nan_to_num(np.sum((case.function(case.x, *values) - case.y) ** 2), nan=np.inf))


def reference(case):
    """The sum of squares of SciPy's descent from the truth, in units of the truth."""
    truth, size = np.array(list(case.truth.values())), np.ptp(case.y)
    found = optimize.leastsq(
        lambda z: np.nan_to_num((case.function(case.x, *(z * truth)) - case.y) / size, nan=1e3),
        np.ones(len(truth)),
        ftol=1e-12,
        xtol=1e-12,
    )[0]
    return min(squares(case, found * truth), squares(case, truth))


def by_gradfit(case):
    try:
        fit = gradfit.fit(case.formula, case.x, case.y)
    except gradfit.InputError:
        return np.inf, True, True
    flagged = not fit.converged or any(note.code == "misfit" for note in fit.notes)
    return squares(case, [fit.params[name] for name in case.truth]), flagged, bool(fit.notes)


def by_curve_fit(case):
    try:
        return squares(case, optimize.curve_fit(case.function, case.x, case.y)[0]), False, False
    except (RuntimeError, ValueError):
        return np.inf, True, True


def by_evolution(case):
    """Bounds of ten times the true value on either side of zero."""
    sizes = np.abs(list(case.truth.values()))
    found = optimize.differential_evolution(
        lambda z: min(squares(case, z * sizes) / np.ptp(case.y) ** 2, 1e30),
        [(-10, 10)] * len(sizes),
        maxiter=300,
        seed=0,
    )
    return squares(case, found.x * sizes), not found.success, False


def score(lines, solver, draws, seed):
    tally, misses, noted, times = Counter(), Counter(), Counter(), []
    for number, line in enumerate(lines):
        for draw in range(draws):
            case = draw_case(line, np.random.default_rng([seed, number, draw]))
            began = time.perf_counter()
            found, flagged, has_notes = solver(case)
            times.append(time.perf_counter() - began)
            solved = found <= reference(case) * (1 + 1e-5)
            tally.update(
                cases=1, solved=solved, silent=not solved and not flagged, noted=solved and has_notes
            )
            misses[f"{case.name} {draw}"] += not solved
            noted[case.name] += solved and has_notes
    if solver is by_gradfit and os.environ.get("VERBOSE"):
        print("missed:", list(+misses), "\nnoted:", dict(+noted))
    cases = tally["cases"]
    needless = f"{tally['noted'] / tally['solved']:.1%}" if solver is by_gradfit else ""
    return (
        f"{cases} | {tally['solved'] / cases:.1%} | {tally['silent'] / cases:.2%} | {needless} | "
        f"{1e3 * np.median(times):.1f} ms | {1e3 * max(times):.0f} ms"
    )


def run(seed=0, draws=25, peers=True):
    print(
        "| formulas | solver | cases | solved | wrong in silence | solved, with a note | median | slowest |"
    )
    print("|---|---|---|---|---|---|---|---|")
    solvers = [
        ("gradfit", by_gradfit, draws),
        ("`curve_fit`", by_curve_fit, draws),
        ("differential evolution", by_evolution, 2),
    ]
    gradfit.fit("line", [0, 1, 2], [0, 1, 3])
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        for text in (formulas.FIRST, formulas.SECOND):
            lines = text.strip().splitlines()
            for name, solver, count in solvers[: 3 if peers else 1] * bool(lines):
                print(f"| {len(lines)} | {name} | {score(lines, solver, count, seed)} |", flush=True)
