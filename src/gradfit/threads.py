"""Running independent tasks on every core, with results in the tasks' order."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from gradfit import progress

Item = TypeVar("Item")
Result = TypeVar("Result")

_pools: dict[int, ThreadPoolExecutor] = {}  # by process, since a forked child inherits no threads


def thread_count() -> int:
    chosen = os.environ.get("GRADFIT_THREADS", "")
    if chosen.isdecimal() and int(chosen):
        return int(chosen)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The calling thread works too, and so sees Ctrl-C after any one task."""
    results: list[Any] = [None] * len(items)
    waiting = list(enumerate(items))[::-1]

    def work() -> None:
        try:
            while True:
                try:
                    index, item = waiting.pop()
                except IndexError:
                    return
                results[index] = task(item)
                progress.tick()
        finally:
            waiting.clear()

    helpers = []
    if len(items) > 1 and (count := min(thread_count(), len(items)) - 1):
        pool = _pools.get(os.getpid()) or _pools.setdefault(os.getpid(), ThreadPoolExecutor(256, "gradfit"))
        helpers = [pool.submit(work) for _ in range(count)]
    try:
        work()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return results
