"""Timing gradfit beside a peer in the same run."""

import time

import numpy as np


def best_times(*jobs, seconds=0.6, least=3):
    """Each job's median of its three best turns. The jobs take turns, so that noise hits them alike."""
    repeats = []
    for job in jobs:
        job()
        began = time.perf_counter()
        job()
        repeats.append(max(1, int(0.005 / (time.perf_counter() - began))))
    times, began = [[] for _ in jobs], time.perf_counter()
    while len(times[0]) < least or time.perf_counter() - began < seconds:
        for job, count, own in zip(jobs, repeats, times):
            if count == 1:
                time.sleep(
                    0.15 * (time.perf_counter() - began > 0.1 * (1 + len(own)))
                )  # BLAS threads spin after a call
            start = time.perf_counter()
            for _ in range(count):
                job()
            own.append((time.perf_counter() - start) / count)
    return [float(np.median(sorted(own)[:3])) for own in times]


def duration(seconds):
    unit, size = next(pair for pair in (("s", 1), ("ms", 1e-3), ("µs", 0)) if seconds >= pair[1])
    return f"{float(f'{seconds / (size or 1e-6):.3g}'):g} {unit}"


def heading():
    print("| work | gradfit | peer | its time | ratio | target |\n|---|---|---|---|---|---|")


def row(work, ours, peer, theirs, target):
    missed = " **missed**" * (theirs / ours < target)
    print(
        f"| {work} | {duration(ours)} | {peer} | {duration(theirs)} | {theirs / ours:.3g}× | {target:.3g}×{missed} |",
        flush=True,
    )


def race(work, job, peers, target, **timing):
    """Against the fastest of `peers`, a dict of jobs by name."""
    ours, *theirs = best_times(job, *peers.values(), **timing)
    row(work, ours, list(peers)[int(np.argmin(theirs))], min(theirs), target)


def check_same(ours, theirs, tolerance=1e-4):
    np.testing.assert_allclose(
        list(ours.values()) if isinstance(ours, dict) else ours, theirs, rtol=tolerance
    )
