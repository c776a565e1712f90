"""Work that runs beside the server, so that the screen stays alive and only the newest result is shown."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import gradfit
from gradfit.errors import InputError

Done = Callable[[Any], object]
Failed = Callable[[InputError], object]
_THREAD = "gradfit job"
_SLOW = 0.3  # seconds; a sign of waiting that came sooner would only flicker
CANCELLED = InputError("The fit was cancelled.").offering("cancelled", {})


def any_are_running() -> bool:
    """Cancelled ones too, which go on until the library next reports its progress."""
    return any(thread.name == _THREAD for thread in threading.enumerate())


class _Cancelled(BaseException):
    """Like Ctrl-C, it passes through any code that would carry on after an error."""


class Job:
    """One piece of work in a thread of its own. `share` is how much of it is done, if that is known."""

    def __init__(self) -> None:
        self.began, self.is_cancelled = time.monotonic(), False
        self.share: float | None = None

    def hear(self, share: float | None) -> None:
        if self.is_cancelled:
            raise _Cancelled
        self.share = self.share if share is None else share

    def run(self, work: Callable[[], Any]) -> Any:
        """Gives the result, or an error in words that can be shown."""
        try:
            with gradfit.on_progress(self.hear):
                return work()
        except _Cancelled:
            return None
        except InputError as error:
            return error
        except Exception as error:
            logging.getLogger(__name__).exception("A fault in gradfit")
            return InputError(f"gradfit met a fault of its own ({error!r:.200}). Undo, or change the fit.")


class Runner:
    """Runs one job at a time, as far as anyone can see: a new one cancels the last, whose result is dropped."""

    def __init__(self) -> None:
        self.job: Job | None = None
        self._waiting: tuple[Callable[[], Any], Done, Failed] | None = None

    @property
    def is_slow(self) -> bool:
        return bool(self.job and time.monotonic() - self.job.began > _SLOW)

    def start(self, work: Callable[[], Any], done: Done, failed: Failed, delay: float = 0) -> None:
        """`done` or `failed` is called in the server's own thread. What can wait gets a `delay`, in seconds."""
        self.cancel()
        self.job = job = Job()
        loop = asyncio.get_running_loop()

        def deliver(result: Any) -> None:
            if not job.is_cancelled:
                self.job = None
                (failed if isinstance(result, InputError) else done)(result)
                if self._waiting:
                    self.start(*self._waiting)

        def run() -> None:
            result = job.run(work)
            with suppress(RuntimeError):  # the server has stopped
                loop.call_soon_threadsafe(deliver, result)

        def begin() -> None:
            if not job.is_cancelled:
                threading.Thread(target=run, name=_THREAD, daemon=True).start()

        loop.call_later(delay, begin)

    def cancel(self) -> None:
        if self.job:
            self.job.is_cancelled = True
        self.job = self._waiting = None


class Follower(Runner):
    """For a stream of short jobs, as in a drag. Cancelling each would show none, so the newest waits its turn."""

    def start(self, work: Callable[[], Any], done: Done, failed: Failed, delay: float = 0) -> None:
        if self.job:
            self._waiting = work, done, failed
        else:
            super().start(work, done, failed, delay)
