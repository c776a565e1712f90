"""Differential equations: fits with no start, and fits from a start beside other integrators."""

import json
import re
import time
import warnings

import numpy as np

import gradfit
from benchmarks.nist import PROBLEMS
from benchmarks.rate_cases import Case, draw_case, is_solved, lines
from benchmarks.rate_laws import FAMILIAR, FURTHER
from benchmarks.rate_peers import OTHERS, System, odeint, tuned
from benchmarks.timing import best_times, duration, heading, row

REFERENCE = PROBLEMS.parents[1] / "reference" / "differential.json"
SUBJECTS, PEER_SUBJECTS = 1_000, 100
ORAL = "dG/dt = -ka*G; dA/dt = ka*G - ke*A; G(0) = Dose; A(0) = 0; conc = A/V"


def published():
    """Each case, with its least sum of squares."""
    for problem in json.loads(REFERENCE.read_text()) if REFERENCE.exists() else ():
        data = {name: np.array(column, float) for name, column in problem["data"].items()}
        name = problem["name"] + ", stiff" * problem["stiff"]
        yield Case(name, problem["model"], data, problem["params"], problem["options"]), problem["rss"]


def synthetic():
    """Those that the peers can read, with each output in units of its range."""
    for number, line in enumerate(lines(FAMILIAR)):
        if not re.search(r"'|\+=|where|lag", line):
            case = draw_case(line, np.random.default_rng(number), decades=0)
            case.options = {"sigma": {name: float(np.ptp(y)) for name, y in case.data.items() if name != "t"}}
            case.options = case.options if len(case.data) > 2 else {}
            best = gradfit.fit(case.model, data=case.data, start=case.truth, **case.options)
            case.truth = best.params
            yield case, best.rss


def timed(job):
    began = time.perf_counter()
    return job(), time.perf_counter() - began


def published_without_start():
    print("| published problem, no start | rss over the minimum | time |\n|---|---|---|")
    times = []
    for case, rss in published():
        fit, seconds = timed(lambda case=case: gradfit.fit(case.model, data=case.data, **case.options))
        times.append(seconds)
        print(f"| {case.name} | 1 {fit.rss / rss - 1:+.0e} | {duration(seconds)} |")
    print(
        f"| median | | {duration(np.median(times))} |\n"
        if times
        else "| they are not in ../shared/reference |\n"
    )


def synthetic_without_start(seeds=(20, 5)):
    print("| systems, no start, random units | solved | median | longest | missed |\n|---|---|---|---|---|")
    for title, text, count in zip(("20 familiar", "10 further"), (FAMILIAR, FURTHER), seeds):
        times, missed = [], {}
        for number, line in enumerate(lines(text)):
            for seed in range(count):
                case = draw_case(line, np.random.default_rng([number, seed]))
                fit, seconds = timed(lambda case=case: gradfit.fit(case.model, data=case.data))
                times.append(seconds)
                if not is_solved(fit, case):
                    missed[case.name] = missed.get(case.name, 0) + 1
        solved, names = len(times) - sum(missed.values()), "; ".join(f"{k} {n}" for k, n in missed.items())
        print(
            f"| {title} | {solved} of {len(times)} | {duration(np.median(times))} | {duration(max(times))} | {names} |"
        )
    print()


def from_a_start():
    """The other peers take long to compile, so they get ten problems."""
    peers, ratios = {"SciPy": odeint} | OTHERS, {}
    print(f"| from a start within 20% | gradfit | {' | '.join(peers)} |\n|---|---|{'---|' * len(peers)}")
    for number, (case, rss) in enumerate([*published(), *synthetic()]):
        system, random = System(case), np.random.default_rng(number)
        start = np.array([value or 0.01 for value in case.truth.values()]) * random.uniform(
            0.8, 1.2, len(case.truth)
        )
        start = start.clip(1.1 * system.bounds[0], 0.9 * system.bounds[1])

        named = dict(zip(case.truth, start.tolist()))

        def ours(case=case, named=named):
            fit = gradfit.fit(case.model, data=case.data, start=named, **case.options)
            return fit.rss, fit.errors

        assert abs(ours()[0] / rss - 1) < 1e-6, case.name
        jobs = {
            name: tuned(peer, system, start, rss)
            for name, peer in peers.items()
            if number < 10 or peer is odeint
        }
        theirs = {name: timed(job)[1] for name, job in jobs.items() if job}
        quick = [name for name, seconds in theirs.items() if seconds < 0.1]  # a slow one is timed just once
        own, *others = best_times(ours, *map(jobs.get, quick), seconds=0.0)
        theirs |= zip(quick, others)
        for name, seconds in theirs.items():
            ratios.setdefault(name, []).append(seconds / own)
        cells = [
            f"{duration(theirs[name])}, {theirs[name] / own:.3g}×"
            if name in theirs
            else "no six digits" * (name in jobs)
            for name in peers
        ]
        print(f"| {case.name} | {duration(own)} | {' | '.join(cells)} |", flush=True)
    for title, summary in (("median", np.median), ("least", min)):
        print(f"| {title} | | {' | '.join(f'{summary(ratios[name]):.3g}×' for name in peers)} |")
    print()


def subjects():
    random, t = np.random.default_rng(0), np.array([0.25, 0.5, 1, 2, 3.5, 5, 7, 9, 12, 24])
    typical = {"ka": 1.5, "ke": 0.08, "V": 0.45}
    ka, ke, volume = (value * random.uniform(0.8, 1.2, (SUBJECTS, 1)) for value in typical.values())
    dose = random.uniform(3, 6, (SUBJECTS, 1))
    conc = dose / volume * ka / (ka - ke) * (np.exp(-ke * t) - np.exp(-ka * t)) + random.normal(
        0, 0.2, (SUBJECTS, 10)
    )
    columns = {"id": np.arange(SUBJECTS)[:, None], "t": t, "Dose": dose, "conc": conc}
    data = {name: np.broadcast_to(column, conc.shape).ravel() for name, column in columns.items()}
    fits, start = gradfit.fit_many(ORAL, data=data, by="id", start=typical), np.array([*typical.values()])
    cases = [
        Case("", ORAL.replace("Dose", repr(float(dose[k, 0]))), {"t": t, "conc": conc[k]}, typical, {})
        for k in range(PEER_SUBJECTS)
    ]
    loop = [tuned(odeint, System(case), start, rss) for case, rss in zip(cases, fits.rss)]
    *ours, theirs = best_times(
        lambda: gradfit.fit_many(ORAL, data=data, by="id", start=typical).errors,
        lambda: gradfit.fit_many(ORAL, data=data, by="id").errors,
        lambda: [fit() for fit in loop],
    )
    heading()
    peer, theirs = f"SciPy from a start, timed on {PEER_SUBJECTS}", theirs * SUBJECTS / PEER_SUBJECTS
    row(f"{SUBJECTS:,} subjects, from a start", ours[0], peer, theirs, 50)
    row(f"{SUBJECTS:,} subjects, no start", ours[1], peer, theirs, 1)
    print()


def long_data():
    print("| rows of an epidemic, in random order | from a start | for each row |\n|---|---|---|")
    model, random = "dS/dt = -b*S*I; dI/dt = b*S*I - g*I; S(0) = 762; I(0) = 1", np.random.default_rng(0)
    curve = gradfit.fit(model, data={"t": [0, 14], "I": [1, 1]}, fixed={"b": 0.0022, "g": 0.45}).predict
    for count in (10_000, 100_000, 1_000_000):
        t = random.uniform(0, 14, count)
        data = {"t": t, "I": curve(t) + random.normal(0, 10, count)}
        (seconds,) = best_times(
            lambda data=data: gradfit.fit(model, data=data, start={"b": 0.002, "g": 0.5}).errors
        )
        print(f"| {count:,} | {duration(seconds)} | {seconds / count * 1e9:.0f} ns |")


def run():
    warnings.simplefilter("ignore")
    gradfit.fit("y' = -k*y", np.arange(5.0), np.exp(-np.arange(5.0)))
    for part in (published_without_start, synthetic_without_start, from_a_start, subjects, long_data):
        part()
