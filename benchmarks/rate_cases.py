"""Synthetic cases of differential equations, in random units."""

import re
from dataclasses import dataclass

import numpy as np

import gradfit


@dataclass
class Case:
    name: str
    model: str
    data: dict
    truth: dict
    options: dict


def lines(text):
    return text.strip().splitlines()


def draw_case(line, random, decades=6):
    """The noise is from 0.3% to 3% of each output's range."""
    name, outputs, model, times, parameters = (part.strip() for part in line.split("|"))
    units, truth = {unit: 10 ** random.uniform(-decades, decades) for unit in "TYZ"}, {}
    for parameter in parameters.split(","):
        symbol, low, high, unit = parameter.split()
        value = random.uniform(float(low), float(high)) * eval(unit, units.copy())
        if symbol[0] == "!":
            model = re.sub(rf"\b{symbol[1:]}\b", repr(value), model)
        else:
            truth[symbol] = value
    data = _design(model, *times.split(), units, random)
    blank = data | dict.fromkeys(outputs.split(), np.ones(len(data["t"])))
    exact = gradfit.fit(model, data=blank, fixed=truth, weights=1)
    share = 10 ** random.uniform(-2.5, -1.5)
    for output in outputs.split():
        clean = exact.parts[output].predict(data["t"])
        data[output] = clean + random.normal(0, share * np.ptp(clean), len(clean))
    return Case(name, model, data, truth, {})


def _design(model, end, rows, spacing, units, random):
    end, rows = float(end) * units["T"], int(rows)
    shares = {
        "even": np.linspace(0, 1, rows),
        "random": np.append(0, np.sort(random.random(rows - 1))),
        "log": np.logspace(-6, 0, rows),
        "log3": np.logspace(-3, 0, rows),
    }[spacing]
    data = {"t": end * shares}
    if "amt" in model:
        data["amt"] = np.where(np.diff(shares * 5 // 1, prepend=-1) > 0, units["Y"], np.nan)
    if re.search(r"\bu\b", model):
        data["u"] = units["Y"] * (1 + np.sin(9 * shares + random.uniform(0, 6)) / 2)
    return data


def is_solved(fit, case):
    """As low as the minimum next to the truth. With several outputs, their noise levels are part of the fit."""
    near = gradfit.fit(case.model, data=case.data, start=case.truth, **case.options)
    outputs = [name for name in near.parts if name in case.data]
    ratios = [
        np.sum(fit.parts[name].residuals ** 2) / np.sum(near.parts[name].residuals ** 2) for name in outputs
    ]
    return np.prod(ratios) <= 1 + 1e-3 * len(outputs)
