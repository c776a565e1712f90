"""A window that shows the descent while the fit runs."""

import time
import warnings
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

import numpy as np
from matplotlib import pyplot
from matplotlib.figure import Figure

from gradfit.errors import FitWarning, InputError
from gradfit.inference.solution import Solution, Step
from gradfit.pictures.figures import on_screen
from gradfit.pictures.film import frame_time
from gradfit.pictures.scene import SIZE, Scene, check_descents
from gradfit.pictures.trails import frame_steps

PREVIEW = 0.5  # seconds for which the run is tried, to learn where its path will lead
_REDRAW = 0.7  # seconds of work between pictures of a run that outlasts its preview
_NO_WINDOW = (
    "No window can be opened: there is no display, or Matplotlib has no window toolkit such as tkinter. "
    "Use --animate descent.gif instead."
)


class Result(Protocol):
    """A `Fit`, as far as the window needs it."""

    _solution: Solution


Fitted = TypeVar("Fitted", bound=Result)
Callback = Callable[[Step], bool]


def watch(
    run: Callable[[Callback], Fitted],
    *,
    log_x: bool | None = None,
    log_y: bool | None = None,
    hold: bool = True,
    pace: float = 1.0,
) -> Fitted:
    """`run(callback)` fits. It is called twice: briefly to set the scene, then in earnest.

    Closing the window stops the run. With `hold`, the window stays after the run until it is closed.
    `pace` multiplies the time for which each frame is shown.
    """
    figure = _open_window()
    try:
        window = _Window(figure, _preview(run), log_x, log_y, pace)
        result = run(window.follow)
        if window.is_open:
            window.draw(result._solution, result._solution.estimate.history)
        while hold and window.is_open:
            window.wait(0.1)
    finally:
        pyplot.close(figure)
    return result


def _open_window() -> Figure:
    try:
        figure = on_screen(*SIZE)
    except ImportError as error:  # the backend that the user chose needs a display
        raise InputError(_NO_WINDOW) from error
    if not figure.canvas.required_interactive_framework:
        pyplot.close(figure)
        raise InputError(_NO_WINDOW)
    assert figure.canvas.manager
    figure.canvas.manager.set_window_title("gradfit")
    return figure


def _preview(run: Callable[[Callback], Result]) -> Solution:
    began: list[float] = []

    def has_seen_enough(_: Step) -> bool:
        began[:] = began or [time.monotonic()]
        return time.monotonic() - began[0] >= PREVIEW

    with warnings.catch_warnings(action="ignore", category=FitWarning):
        solution = run(has_seen_enough)._solution
    check_descents([solution])
    return solution


class _Window:
    """The live picture.

    The run retraces its preview, since a fit is repeatable. Past that, the scene is drawn anew.
    """

    def __init__(
        self, figure: Figure, preview: Solution, log_x: bool | None, log_y: bool | None, pace: float
    ) -> None:
        self.figure, self.preview, self.scales = figure, preview, (log_x, log_y)
        self.entries: list[Any] = list(preview.estimate.history)
        self.previewed = self.entries[-1][0]
        self.scene = Scene(figure, [preview], log_x, log_y)
        self.scene.show(0)
        self.frames = set(frame_steps(self.scene.trails).tolist())
        self.delay = pace * frame_time(len(self.frames)) / 1000
        figure.show()
        figure.canvas.draw()
        figure.set_layout_engine("none")  # laying out each frame again would halve the frame rate
        self.drawn_at = self.heard_at = time.monotonic()

    @property
    def is_open(self) -> bool:
        return pyplot.fignum_exists(self.figure.number)

    def follow(self, step: Step) -> bool:
        """The fit's callback."""
        if step.step in self.frames:
            due = time.monotonic() + self.delay
            self.scene.show(step.step)
            self.figure.canvas.draw()
            self.wait(due - time.monotonic())
            self.drawn_at = time.monotonic()
        elif step.step > self.previewed:
            self._extend(step)
        if time.monotonic() - self.heard_at > 0.05:
            self.wait(0)
        return not self.is_open

    def _extend(self, step: Step) -> None:
        is_due = time.monotonic() - self.drawn_at > _REDRAW
        if is_due or step.step > 1.01 * self.entries[-1][0]:
            parameters, point = self.preview.parameters, self.preview.estimate.point.copy()
            point[: parameters.size] = [step.params[name] for name in parameters.free]
            values = parameters.from_user(point)[: parameters.size]
            self.entries.append([step.step, step.loss, *values])
        if is_due:
            self.draw(self.preview, np.array(self.entries))

    def draw(self, solution: Solution, history: np.ndarray) -> None:
        self.figure.clear()
        self.figure.set_layout_engine("constrained")
        self.scene = Scene(self.figure, [solution], *self.scales, [history])
        self.figure.canvas.draw()
        self.drawn_at = time.monotonic()

    def wait(self, seconds: float) -> None:
        """Let the window answer its user."""
        due = time.monotonic() + seconds
        self.figure.canvas.flush_events()
        while self.is_open and time.monotonic() < due:
            time.sleep(0.01)
            self.figure.canvas.flush_events()
        self.heard_at = time.monotonic()
