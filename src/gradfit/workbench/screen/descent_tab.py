"""The descent: choosing its method and rate, and playing it step by step."""

from functools import partial

import numpy as np
from nicegui import ui

from gradfit.errors import InputError
from gradfit.workbench.call import METHODS, optional_number, whole_number
from gradfit.workbench.plot.descent import Descent, Stage, draw_descent
from gradfit.workbench.plot.panels import panels_of
from gradfit.workbench.screen.chart import Drawn, left_out_of
from gradfit.workbench.screen.controls import Tag
from gradfit.workbench.screen.fault import mark
from gradfit.workbench.session import Session

_METHODS = [("auto", "Levenberg–Marquardt"), *METHODS.items()]
_FRAME, _FRAMES, _SLOWEST = 0.06, 90, 0.4  # seconds for a frame; frames in a run; seconds for one of a few


class DescentTab(Drawn):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.stage: Stage | None = None
        self.place = 0
        with Tag("div", "toolbar"):
            self.method = self.choice("Method", self.setter("method"))
            with Tag("div", "toolbar plain") as self.settings:
                Tag("span", "muted", "rate")
                rate = self.setter("learning_rate", partial(optional_number, what="The rate"))
                self.fields = {"learning_rate": self.field("Learning rate", rate, placeholder="its own")}
                for name, label in (("epochs", "epochs"), ("batch_size", "batch")):
                    Tag("span", "muted", label)
                    convert = partial(whole_number, what=f"The {label}")
                    self.fields[name] = self.field(
                        label.capitalize(), self.setter(name, convert), placeholder="default"
                    )
        self.add_chart("The curve, the loss and the path of the descent")
        self.hint = Tag("p", "hint")
        with Tag("div", "toolbar") as self.player:
            self.play = self.button("Play", self._toggle, "primary play")
            self.button("‹", partial(self._step, -1), "icon", aria_label="Step back", title="Step back")
            self.button("›", partial(self._step, 1), "icon", aria_label="Step forward", title="Step forward")
            self.slider = self.field("Step", self._seek, type="range", min=0).hear("typed", self._seek)
            self.counter = Tag("span", "counter")
        self.timer = ui.timer(_FRAME, self._advance, active=False)

    def show(self) -> None:
        session, view, recipe, solved, box = (
            self.session,
            self.session.view,
            self.session.recipe,
            self.session.solved,
            self.box,
        )
        self.method.show(_METHODS, recipe.method)
        self.settings.visible = recipe.method != "auto"
        for name, field in self.fields.items():
            field.show("" if (value := getattr(recipe, name)) is None else f"{value:.12g}")
            mark(session, (name, ""), field)
        self.chart.flag("stale", session.failure)
        if view.tab != "descent":
            self._pause()
        elif box and self.is_new("descent", solved, view.group, view.log_x, view.log_y, box):
            self._pause()

            def draw() -> Stage:
                if not solved:
                    raise InputError("A descent appears here once a model fits.")
                group = solved.label(view.group)
                descent = Descent.of(solved.alone(group))
                return draw_descent(descent, panels_of(solved, group), view, group, left_out_of(solved), box)

            self.paint(draw, self._staged, delay=0 if solved else 0.5)

    def _staged(self, stage: Stage) -> None:
        self.stage, steps = stage, stage.descent.steps
        self.put(stage.figure.sheet)
        self.player.visible = True
        self.slider.set(max=len(steps) - 1)
        self.hint.text = (
            "For a longer descent, choose another method, or give a start under Starts and priors."
        )
        if stage.descent.fit.status == "diverged":
            self.hint.text = "The steps overshot, and the run flew off. Use a lower rate, or leave it out."
        elif len(steps) > 12:
            self.hint.text = "The cross marks the minimum."
            self.hint.text += " The contours are a slice through it." * (len(stage.descent.params[0]) > 2)
        self._go(len(steps) - 1)

    def cannot_draw(self, reason: InputError | str) -> None:
        self.stage, self.player.visible, self.hint.text = None, False, ""
        super().cannot_draw(reason)

    def _go(self, place: int) -> None:
        if stage := self.stage:
            self.place = place = min(max(place, 0), len(stage.descent.steps) - 1)
            self.slider.show(str(place))
            self.mover.start(
                partial(stage.at, place), partial(self._moved, stage.descent, place), self.complain
            )

    def _moved(self, descent: Descent, place: int, series: list[object]) -> None:
        self.chart.run_method("shift", series)
        self.counter.text = f"{descent.unit} {descent.steps[place]:,.0f}, loss {descent.losses[place]:.5g}"

    def _step(self, by: int) -> None:
        self._pause()
        self._go(self.place + by)

    def _seek(self, place: str) -> None:
        self._pause()
        self._go(int(place))

    def _pause(self) -> None:
        self.timer.active, self.play.text = False, "Play"

    def _toggle(self) -> None:
        if self.timer.active or not self.stage:
            self._pause()
            return
        count = len(self.stage.descent.steps)
        if self.place == count - 1:
            self._go(0)
        self.timer.interval = float(np.clip(_FRAME * _FRAMES / count, _FRAME, _SLOWEST))
        self.timer.active, self.play.text = True, "Pause"

    async def _advance(self) -> None:
        """Faster and faster, because a descent does most of its moving early."""
        try:  # a round trip first, or a slow browser would fall behind, and pause late
            await self.chart.client.run_javascript("null")
        except TimeoutError:
            return
        if self.stage and self.timer.active and not self.mover.job:
            count = len(self.stage.descent.steps)
            self._go(max(self.place + 1, round(self.place * count ** (1 / _FRAMES))))
            if self.place == count - 1:
                self._pause()
