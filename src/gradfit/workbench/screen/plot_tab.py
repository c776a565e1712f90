"""The plot: its tools, and what the pointer and the keys do on it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gradfit.errors import InputError
from gradfit.workbench import left_out
from gradfit.workbench.plot import gestures
from gradfit.workbench.plot.figure import Figure, draw_fit
from gradfit.workbench.plot.panels import MOST_GROUPS, bare_panels, panels_of
from gradfit.workbench.screen.chart import Drawn
from gradfit.workbench.screen.controls import Tag
from gradfit.workbench.screen.fault import mark
from gradfit.workbench.session import Session
from gradfit.workbench.work import Span

_TOOLS = {
    "zoom": ("Zoom", "Drag a box to zoom. Click a point to leave it out or bring it back."),
    "lasso": ("Lasso", "Draw around points to leave them out; with Shift, to bring them back."),
    "range": ("Range", "Drag across the stretch to fit."),
}
_KEYS = "Plot. Arrow keys move from point to point, Enter leaves one out or brings it back, + and - zoom."
_BANDS = (("confidence", "Confidence band"), ("prediction", "Prediction band"), ("none", "No band"))


def _why_empty(question: InputError | None) -> InputError:
    if question and question.remedies:
        return InputError("Answer the question under Data, and the plot appears.")
    if question:
        return InputError("The file cannot be read as it is. Open another, or see Reading the file.")
    return InputError("There is nothing to plot. It takes two columns of numbers.")


class PlotTab(Drawn):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.figure = Figure()
        self.spot: gestures.Spot | None = None
        with Tag("div", "toolbar"):
            with Tag("div", "segments", role="group", aria_label="What dragging does"):
                self.tools = {
                    tool: self.button(words, partial(session.look, tool=tool), title=hint)
                    for tool, (words, hint) in _TOOLS.items()
                }
            self.whole = self.button("Show all", partial(session.look, windows={}), "quiet")
            Tag("span", "spring")
            self.log_x = self.button("log x", lambda: session.look(log_x=not self._is_log_x(), windows={}))
            self.log_y = self.button("log y", lambda: session.look(log_y=not session.view.log_y, windows={}))
            self.components = self.button(
                "Components", lambda: session.look(components=not self._has_components())
            )
            self.band = self.choice("Band", lambda band: session.look(band=band))
        self.add_chart(_KEYS)
        self.chart.set(tabindex=0, role="application")
        self.chart.on(
            "hovered", lambda event: self._point(gestures.spot_at(self.figure, *event.args)), throttle=0.04
        )
        for name, action in (
            ("clicked", self._click),
            ("doubled", self._double),
            ("dragged", self._drag),
            ("keyed", self._key),
        ):
            self.chart.on(name, partial(self._gesture, action))
        self.hint = Tag("p", "hint")
        with Tag("div", "toolbar"):
            Tag("span", "muted", "Fit from")
            self.ends = [self.field("Range from", partial(self._set_end, "low"), placeholder="start")]
            Tag("span", "muted", "to")
            self.ends.append(self.field("Range to", partial(self._set_end, "high"), placeholder="end"))
            self.everywhere = self.button("Whole range", partial(self.change, span=None), "quiet")
            Tag("span", "spring")
            self.back = self.button("", partial(self.change, left_out=""), "quiet")

    def show(self) -> None:
        session, view, recipe = self.session, self.session.view, self.session.recipe
        for tool, button in self.tools.items():
            button.set(aria_pressed=tool == view.tool)
        self.chart.set(tool=view.tool).flag("stale", session.failure and session.solved)
        self.whole.visible, self.everywhere.visible = bool(view.windows), bool(recipe.span)
        self.log_x.set(aria_pressed=self._is_log_x())
        self.log_y.set(aria_pressed=view.log_y)
        self.components.set(aria_pressed=self._has_components())
        self.band.show(_BANDS, view.band)
        for field, end in zip(self.ends, (recipe.span.low, recipe.span.high) if recipe.span else ("", "")):
            field.show(end)
            field.flag("long", len(end) > 8 or any(panel.has_dates for panel in self.figure.panels))
        mark(session, ("span", ""), *self.ends)
        if self.is_new("left out", recipe.left_out):
            runs = left_out.as_runs(recipe.left_out)
            count = int((runs[:, 1] - runs[:, 0] + 1).sum())
            self.back.say(f"Bring back {count:,} point{'s' * (count > 1)}" if count else "")
        self.hint.text = " ".join(self.figure.remarks) or _TOOLS[view.tool][1]
        if view.tab == "plot" and self.box and recipe.datasets:
            self._draw()

    def _draw(self) -> None:
        session, view, box = self.session, self.session.view, self.box
        solved, opened, number, recipe = session.solved, session.opened, session.number, session.recipe
        # While a model is being typed the last curve stays, but other rows or columns must show.
        if solved and session.failure and recipe.rows != solved.asked.rows:
            solved = None
        recipe = solved.recipe if solved else recipe
        looks = view.group, view.log_x, view.log_y, view.band, view.components, view.windows, view.level
        if not self.is_new("figure", solved or (opened, recipe, number), looks, box):
            return

        def draw() -> Figure:
            assert box
            if not opened:
                raise InputError("Reading the file…")
            group = solved.label(view.group) if solved else ""
            panels = panels_of(solved, group) if solved else bare_panels(opened, recipe, number)
            if not panels:
                raise _why_empty(opened[number].question)
            out = left_out.as_mask(recipe.left_out, sum(own.size for own in opened))
            figure = draw_fit(panels, view, group, out, box)
            if solved and len(solved.groups) > MOST_GROUPS:
                figure.remarks.append(f"Of more than {MOST_GROUPS} groups, only the chosen one is drawn.")
            return figure

        self.paint(draw, self._drawn, delay=0 if solved else 0.2)  # bare points only if the fit is slow

    def _drawn(self, figure: Figure) -> None:
        self.figure = figure
        self.put(figure.sheet)
        self._point(self.spot and gestures.again(figure, self.spot))
        self.show()

    def cannot_draw(self, reason: InputError | str) -> None:
        self.figure = Figure()
        super().cannot_draw(reason)

    def try_out(self, trial: Any, tell_loss: Callable[[float], None]) -> None:
        """Draws other values of the parameters over the fit."""
        figure = self.figure

        def moved(result: tuple[Any, float]) -> None:
            self.chart.run_method("shift", result[0])
            tell_loss(result[1])

        self.mover.start(lambda: (figure.moved(trial.predict), trial.loss), moved, self.complain)

    def _is_log_x(self) -> bool:
        chosen = self.session.view.log_x
        return any(frame.x.is_log for frame in self.figure.frames) if chosen is None else chosen

    def _has_components(self) -> bool:
        chosen = self.session.view.components
        return self.figure.has_components if chosen is None else chosen

    # Gestures

    def _gesture(self, action: Callable[..., None], event: Any) -> None:
        if self.figure.frames and self.session.opened:
            self.session.attempt(action, *event.args)

    def _point(self, spot: gestures.Spot | None) -> None:
        if spot or self.spot:
            self.chart.run_method("point", spot and spot.label())
        self.spot = spot

    def _leave_out(self, rows: Any, are_out: bool) -> None:
        size = sum(own.size for own in self.session.opened)
        self.change(left_out=left_out.changed(self.session.recipe.left_out, size, rows, are_out))

    def _toggle(self, spot: gestures.Spot | None) -> None:
        if spot:
            is_out = left_out.as_mask(self.session.recipe.left_out, spot.row + 1)[spot.row]
            self._leave_out([spot.row], not is_out)

    def _click(self, across: float, down: float) -> None:
        self._toggle(gestures.spot_at(self.figure, across, down))

    def _double(self, across: float, down: float) -> None:
        if not gestures.spot_at(self.figure, across, down):
            self.session.look(windows={})

    def _drag(self, trail: list[list[int]], has_shift: bool) -> None:
        tool, outline = self.session.view.tool, np.array(trail, float)
        if tool == "lasso":
            fitted, others = gestures.lassoed(self.figure, outline)
            are_out = len(fitted) > 0 and not has_shift
            self._leave_out(fitted if are_out else others, are_out)
        elif (number := gestures.panel_at(self.figure, *trail[0])) is not None:
            window = gestures.boxed(self.figure, number, outline[[0, -1]])
            if tool == "zoom":
                self._zoom(number, window)
            else:
                low, high = gestures.rounded_ends(self.figure.frames[number].x, *window[:2])
                self.change(span=Span(column=self._column(number), low=low, high=high))

    def _zoom(self, number: int, window: gestures.Window) -> None:
        self.session.look(windows=self.session.view.windows | {number: window})

    def _column(self, number: int | None = None) -> str:
        """That a range is of: the one along the panel's x, or along the first that has one."""
        panels = self.figure.panels if number is None else [self.figure.panels[number]]
        columns = [panel.column for panel in panels if panel.column]
        if number is None and self.session.solved:  # the figure may not have been drawn yet
            inputs = self.session.solved.fit().inputs
            columns = inputs if len(inputs) == 1 else columns
        if not (column := next(iter(columns), "")):
            raise InputError("This plot has no column along x. Use the lasso, or a condition under Rows.")
        return column if all(column in own.names for own in self.session.opened) else "x"

    def _set_end(self, end: str, text: str) -> None:
        span = (self.session.recipe.span or Span(column=self._column())).but(**{end: text.strip()})
        self.change(span=span if span.low or span.high else None)

    def _key(self, key: str, has_shift: bool) -> None:
        if key in ("Enter", " "):
            self._toggle(self.spot)
        elif key in ("+", "=", "-"):
            self._zoom(*gestures.zoomed(self.figure, self.spot, 2 if key == "-" else 0.5))
        elif key == "0":
            self.session.look(windows={})
        elif key == "Escape":
            self._point(None)
        elif spots := gestures.walk(self.figure):
            known = [spot.identity for spot in spots]
            place = known.index(self.spot.identity) if self.spot and self.spot.identity in known else -1
            stride = 10 if has_shift else 1
            moves = {"ArrowLeft": place - stride, "ArrowRight": place + stride, "Home": 0, "End": len(spots)}
            self._point(spots[min(max(moves[key], 0), len(spots) - 1)])
