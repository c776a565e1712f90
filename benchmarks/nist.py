"""NIST's certified regression problems, from their starts and from none."""

import json
import time
from pathlib import Path

import numpy as np

import gradfit

PROBLEMS = Path(__file__).parents[2] / "shared" / "nist" / "problems.json"


def problems(kind):
    return [p for p in json.loads(PROBLEMS.read_text()) if p["kind"] == kind] if PROBLEMS.exists() else []


def digits(found, certified):
    worst = max(abs(found[name] - value) / (abs(value) or 1.0) for name, value in certified.items())
    return float(np.clip(-np.log10(worst + 1e-300), 0, 11))


def run():
    if not PROBLEMS.exists():
        print("Skipped: NIST's files are not in ../shared/nist.")
        return
    values, errors, times, solved = [], [], [], 0
    gradfit.fit("line", [0, 1, 2], [0, 1, 3])
    for problem in problems("nonlinear"):
        began = time.perf_counter()
        fit = gradfit.fit(problem["model"], data=problem["data"])
        times.append(time.perf_counter() - began)
        solved += fit.rss <= problem["rss"] * (1 + 1e-8) + 1e-24
        for start in problem["starts"]:
            fit = gradfit.fit(problem["model"], data=problem["data"], start=start, noise="white")
            values.append(digits(fit.params, problem["params"]))
            errors += [digits(fit.errors, problem["errors"])] * (problem["name"] != "Lanczos1")
    linear = [digits(gradfit.fit(p["model"], data=p["data"]).params, p["params"]) for p in problems("linear")]
    print("| problems | result |\n|---|---|")
    print(
        f"| {len(values)} nonlinear runs, digits of the values | least {min(values):.1f}, mean {np.mean(values):.1f} |"
    )
    print(f"| the same, digits of the standard errors (Lanczos1 aside) | least {min(errors):.1f} |")
    print(f"| {len(linear)} linear problems, digits of the values | least {min(linear):.1f} |")
    speed = f"median {1e3 * np.median(times):.1f} ms, slowest {1e3 * max(times):.0f} ms"
    print(f"| {len(times)} nonlinear problems with no start | {solved} solved; {speed} |")
