"""The chart element, and the part of the screen that keeps one drawn."""

from collections.abc import Callable
from typing import Any

import numpy as np
from nicegui.elements import echart  # noqa: F401  (it serves ECharts to chart.js)

from gradfit.errors import InputError
from gradfit.workbench.answers import in_words
from gradfit.workbench.jobs import Follower
from gradfit.workbench.left_out import as_mask
from gradfit.workbench.plot.sheet import Box, Sheet
from gradfit.workbench.screen.controls import Control, Tag
from gradfit.workbench.screen.part import Part
from gradfit.workbench.session import Session
from gradfit.workbench.solving import Solved


class Chart(Control, component="../static/chart.js"):
    pass


class Drawn(Part):
    """A part with a chart. It draws in a job, once the browser has told it the chart's size."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.box: Box | None = None
        self.painter, self.mover = self.runner(), self.runner(Follower)

    def add_chart(self, label: str) -> None:
        with Tag("div", "stage"):
            self.chart = Chart().set(role="img", aria_label=label).on("sized", self._sized)
            self.notice = Tag("p", "notice")
            self.notice.say("")

    def _sized(self, event: Any) -> None:
        self.box = Box(0, 0, *event.args)
        self.show()

    def paint(self, draw: Callable[[], Any], done: Callable[[Any], None], delay: float = 0) -> None:
        self.mover.cancel()
        self.painter.start(draw, done, self.cannot_draw, delay)

    def put(self, sheet: Sheet) -> None:
        assert self.box
        self.notice.say("")
        self.chart.run_method("draw", sheet.options, self.box.width, self.box.height)

    def cannot_draw(self, reason: InputError | str) -> None:
        self.put(Sheet())
        self.notice.say(in_words(reason))


def left_out_of(solved: Solved) -> np.ndarray:
    return as_mask(solved.recipe.left_out, sum(own.size for own in solved.opened))
