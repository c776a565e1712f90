"""Running independent tasks on every core, with results in the tasks' order."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, TypeVar

from gradfit import progress

Item = TypeVar("Item")
Result = TypeVar("Result")

_pools: dict[int, ThreadPoolExecutor] = {}  # by process, since a forked child inherits no threads
_current = threading.local()


def thread_count() -> int:
    chosen = os.environ.get("GRADFIT_THREADS", "")
    if chosen.isdecimal() and int(chosen):
        return int(chosen)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def check_in() -> None:
    """Called between the parts of a long task, which ends here if another thread has failed or was interrupted."""
    progress.tick()
    if getattr(_current, "failures", None):
        raise CancelledError


def in_parallel(task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The calling thread works too, and so sees Ctrl-C."""
    if len(items) == 1:
        return [task(items[0])]
    results: list[Any] = [None] * len(items)
    waiting = iter(list(enumerate(items)))  # a list's iterator hands each item to just one thread
    failures: list[BaseException] = []

    def work() -> None:
        outer, _current.failures = getattr(_current, "failures", None), failures
        try:
            for index, item in waiting:
                check_in()
                results[index] = task(item)
        except BaseException as error:
            failures.append(error)
        finally:
            _current.failures = outer

    helpers = []
    with suppress(RuntimeError):  # once the main thread has ended, Python allows no pool: work alone
        pool = _pools.get(os.getpid()) or _pools.setdefault(os.getpid(), ThreadPoolExecutor(256, "gradfit"))
        for _ in range(min(thread_count(), len(items)) - 1):
            helpers.append(pool.submit(work))
    work()
    try:
        wait([helper for helper in helpers if not helper.cancel()])
    except BaseException as error:
        failures.append(error)
    if failures:
        raise failures[0]
    return results
