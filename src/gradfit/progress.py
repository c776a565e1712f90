"""How far a job has come: a bar on the terminal once it has taken a second, or a caller's own listener."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

DELAY = 1.0
_current = threading.local()


class Task:
    """`with Task("Fitting"):` marks a job. A job inside another shares its bar."""

    __slots__ = ("bar", "began", "label", "outer")

    def __init__(self, label: str) -> None:
        self.label = label

    def __enter__(self) -> None:
        self.outer = _current.__dict__.setdefault("task", self)
        self.began, self.bar = time.monotonic(), None

    def __exit__(self, *_: object) -> None:
        if self.outer is self:
            del _current.task
            if self.bar:
                self.bar.stop()


@contextmanager
def on_progress(listener: Callable[[float | None], Any]) -> Iterator[None]:
    """Within the block, this thread's long loops call `listener` with the share that is done, or None.

    It takes the place of the bar. An exception that it raises ends the work, and so cancels a fit.
    """
    outer, _current.listener = _current.__dict__.get("listener"), listener
    try:
        yield
    finally:
        _current.listener = outer


def tick(done: float | None = None, total: float | None = None) -> None:
    """Report from a long loop, with how far it has come if that is known."""
    if listener := _current.__dict__.get("listener"):
        listener(done / total if done is not None and total else None)
        return
    task: Any = _current.__dict__.get("task")
    if task is None or time.monotonic() - task.began < DELAY:
        return
    if task.bar is None:
        task.bar = _start(task.label) if sys.stderr and sys.stderr.isatty() else False
    if task.bar and total is not None:
        task.bar.update(task.bar.task_ids[0], completed=done, total=total)


def _start(label: str) -> Any:
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.add_task(label, total=None)
    bar.start()
    return bar
