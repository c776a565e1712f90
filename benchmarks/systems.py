"""Models of several statements: found with no start, and from a start beside the code that a careful user writes."""

import time
import warnings

import lmfit
import numpy as np
from scipy import optimize, signal

import gradfit
from benchmarks.fits import ours
from benchmarks.system_cases import FAMILIES, circuit, diode, diode_current, lifetimes, outputs
from benchmarks.timing import check_same, heading, race

DRAWS = 50
CONVOLVED = 1e-2  # the closed form is not quite the convolution of a sampled response


def without_a_start(seed):
    print("| family | cases | solved | wrong in silence | median | slowest |\n|---|---|---|---|---|---|")
    for number, (name, draw) in enumerate(FAMILIES.items()):
        solved, silent, times = 0, 0, []
        for case in [draw(np.random.default_rng([seed, number, k])) for k in range(DRAWS)]:
            began = time.perf_counter()
            fit = gradfit.fit(case.model, data=case.data, **case.options)
            times.append(time.perf_counter() - began)
            slack = CONVOLVED if "convolve" in case.model else 1e-5
            is_solved = case.squares(fit.params) <= case.least_squares() * (1 + slack)
            solved += is_solved
            silent += not is_solved and fit.converged and not fit.notes
        middle, slowest = 1e3 * np.median(times), 1e3 * max(times[1:])
        print(
            f"| {name} | {DRAWS} | {solved / DRAWS:.0%} | {silent} | {middle:.1f} ms | {slowest:.0f} ms |",
            flush=True,
        )


def near(case):
    random = np.random.default_rng(1)
    return {name: value * random.uniform(0.9, 1.1) for name, value in case.truth.items()}


def with_errors(found):
    return found[0], np.sqrt(np.diag(found[1]))


def compete(work, case, peers, target, tolerance=1e-3, **options):
    start = near(case)

    def job():
        return ours(case.model, data=case.data, start=start, **case.options | options)

    for peer in peers.values():
        check_same([job()[0][name] for name in case.truth], peer(list(start.values()))[0], tolerance)
    race(
        work,
        job,
        {name: lambda peer=peer: peer(list(start.values())) for name, peer in peers.items()},
        target,
    )


def impedance(name, draw):
    case = draw(np.random.default_rng(3))

    def by_lmfit(start):
        parameters = lmfit.create_params(**dict(zip(case.truth, start)))
        found = lmfit.minimize(lambda p: case.residuals(*p.valuesdict().values()), parameters).params
        return [p.value for p in found.values()], [p.stderr for p in found.values()]

    compete(f"impedance, {name}, {len(case.data['f'])} rows", case, {"lmfit": by_lmfit}, 10)


def convolution(rows):
    case = lifetimes(np.random.default_rng(3), rows)
    t, counts, irf = case.data.values()
    irf = irf / irf.sum()
    trimmed = irf[: np.flatnonzero(irf > 1e-12)[-1] + 1]

    def by(convolve):
        def curve(t, amplitude1, tau1, amplitude2, tau2, shift, bg):
            decay = amplitude1 * np.exp(-t / tau1) + amplitude2 * np.exp(-t / tau2)
            decay[0] /= 2
            return np.interp(t - shift, t, convolve(decay, trimmed)[:rows]) + bg

        return lambda start: with_errors(
            optimize.curve_fit(curve, t, counts, start, case.options["sigma"], True)
        )

    peers = {
        "`curve_fit`, `np.convolve`": by(np.convolve),
        "`curve_fit`, `fftconvolve`": by(signal.fftconvolve),
    }
    compete(f"convolution, {rows:,} rows", case, peers, 4, tolerance=0.05)


def implicit(rows):
    case = diode(np.random.default_rng(3), rows)
    V, current = case.data.values()

    def solved(V, Iph, I0, Rs, Rsh, nVt):
        return optimize.newton(
            lambda i: Iph - I0 * np.expm1((V + i * Rs) / nVt) - (V + i * Rs) / Rsh - i,
            current,
            lambda i: -I0 * Rs / nVt * np.exp((V + i * Rs) / nVt) - Rs / Rsh - 1,
            tol=1e-12 * Iph,
        )

    def by(curve):
        return lambda start: with_errors(optimize.curve_fit(curve, V, current, start, maxfev=10_000))

    peers = {"`curve_fit`, closed form": by(diode_current), "`curve_fit`, `newton`": by(solved)}
    compete(f"implicit diode, {rows:,} rows", case, peers, 4)


def several_outputs(rows):
    case = outputs(np.random.default_rng(3), rows)
    t, *seen = case.data.values()
    y = np.concatenate(seen)

    def curves(_, a, k1, b, k2, c, w, phase):
        first, then = np.exp(-k1 * t), np.exp(-k2 * t)
        return np.concatenate([a * first, b * (then - first), c * then * np.sin(w * t + phase)])

    def stated(start):
        return with_errors(
            optimize.curve_fit(curves, t, y, start, np.repeat([*case.options["sigma"].values()], rows), True)
        )

    def reweighted(start):
        sds, values = np.std(seen, axis=1), start
        for _ in range(20):
            values, covariance = optimize.curve_fit(curves, t, y, values, sds.repeat(rows))
            before, sds = sds, np.sqrt(np.mean((y - curves(t, *values)).reshape(3, -1) ** 2, axis=1))
            if np.allclose(before, sds, rtol=1e-4, atol=0):
                break
        return with_errors((values, covariance))

    compete(f"three outputs with sigma, {rows:,} rows", case, {"`curve_fit`": stated}, 4)
    compete(
        f"three outputs, noise fitted, {rows:,} rows",
        case,
        {"`curve_fit`, reweighted": reweighted},
        4,
        sigma=None,
    )


def from_a_start():
    heading()
    impedance("Randles", circuit(1))
    impedance("constant phase and Warburg", circuit(1, is_depressed=True, has_warburg=True))
    impedance("three arcs", circuit(3))
    for rows in (256, 4_096):
        convolution(rows)
    for rows in (50, 10_000):
        implicit(rows)
    for rows in (50, 10_000):
        several_outputs(rows)


def run(seed=2):
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        without_a_start(seed)
        print()
        from_a_start()
