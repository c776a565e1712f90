"""One parameter: its value, error and interval, and the controls that hold, bound or drag it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from gradfit.errors import InputError
from gradfit.workbench.answers import Quantity
from gradfit.workbench.blame import Culprit
from gradfit.workbench.call import number, optional_number
from gradfit.workbench.constraints import STOPS, at_stop, constrained, slider_ends
from gradfit.workbench.screen.controls import Control, Tag
from gradfit.workbench.screen.fault import Fault
from gradfit.workbench.screen.part import Part
from gradfit.workbench.session import Session
from gradfit.workbench.work import Recipe


def _text(value: float | None) -> str:
    return "" if value is None else f"{value:.10g}"


class ParameterRow(Part):
    """`try_out` gets the parameter's name and value while it is dragged."""

    def __init__(self, session: Session, name: str, try_out: Callable[[str, float], None]) -> None:
        super().__init__(session)
        self.name, self.value, self.ends = name, 0.0, (0.0, 0.0)
        with Tag("div", "parameter", role="group", aria_label=name) as self.row:
            Tag("strong", "name", name, title=name)
            self.shown = self.field(
                f"Value of {name}", self._type_value, title="Type a value to fix it there"
            )
            self.shown.classes("value")
            self.error, self.interval = Tag("span", "error"), Tag("span", "interval")
            with Tag("div", "handles"):
                self.low = self.field(f"Lower bound of {name}", partial(self._bound, 0), placeholder="min")
                self.slider = self.field(f"Drag {name}", self._let_go, type="range", min=0, max=STOPS)
                self.slider.hear("typed", lambda stop: try_out(name, at_stop(self.ends, int(stop))))
                self.high = self.field(f"Upper bound of {name}", partial(self._bound, 1), placeholder="max")
                self.fix = self.button("fix", self._toggle, "small", aria_label=f"Fix {name}")
                self.share = self.button("share", self._toggle_shared, "small", aria_label=f"Share {name}")
            with Tag("div", "handles starts") as self.starts:
                Tag("span", "muted", "start")
                self.start = self.field(f"Start of {name}", self._set_start, placeholder="none")
                Tag("span", "muted", "prior")
                self.prior = self.field(f"Prior of {name}", self._set_prior, placeholder="mean ± SD")
            controls: dict[Culprit, list[Control]] = {
                ("bounds", name): [self.low, self.high],
                ("fixed", name): [self.shown],
                ("start", name): [self.start],
                ("priors", name): [self.prior],
            }
            self.fault = Fault(session, controls)

    def _set(self, kind: str, value: Any) -> None:
        if solved := self.session.solved:
            self.session.change(constrained(self.session.recipe, solved, kind, self.name, value))

    def _type_value(self, text: str) -> None:
        self._set("fixed", optional_number(text, self.name))

    def _let_go(self, stop: str) -> None:
        self._set("fixed", at_stop(self.ends, int(stop)))

    def _toggle(self) -> None:
        self._set("fixed", None if self.fix.props["aria-pressed"] else float(_text(self.value)))

    def _toggle_shared(self) -> None:
        self._set("shared", self.name not in self.session.recipe.shared)

    def _bound(self, side: int, text: str) -> None:
        ends = list(self.session.recipe.bounds.get(self.name, (None, None)))
        ends[side] = optional_number(text, "A bound")
        self._set("bounds", tuple(ends))

    def _set_start(self, text: str) -> None:
        self._set("start", optional_number(text, "A start"))

    def _set_prior(self, text: str) -> None:
        parts = text.replace("+/-", " ").replace("+-", " ").replace("±", " ").split()
        if len(parts) not in (0, 2):
            raise InputError("A prior is a mean and its SD. Write it like 2.5 ± 0.1, or 2.5 0.1.")
        self._set("priors", tuple(number(part, "A prior") for part in parts) or None)

    def show_value(self, quantity: Quantity, recipe: Recipe, has_starts: bool) -> None:
        name, self.value = self.name, recipe.fixed.get(self.name, quantity.value)
        is_fixed, bounds = name in recipe.fixed, recipe.bounds.get(name, (None, None))
        self.shown.show(_text(self.value) if is_fixed else quantity.shown)
        self.error.text = "fixed" + " in all" * bool(recipe.by) if is_fixed else f"± {quantity.shown_error}"
        self.fix.text = "fix all" if recipe.by else "fix"
        self.fix.set(
            aria_pressed=is_fixed, title="Hold it at this value" + " in every group" * bool(recipe.by)
        )
        self.fault.show()
        self.share.set(aria_pressed=name in recipe.shared).visible = bool(recipe.by)
        self.low.show(_text(bounds[0]))
        self.high.show(_text(bounds[1]))
        self.start.show(_text(recipe.start.get(name)))
        self.prior.show(" ± ".join(map(_text, recipe.priors.get(name, ()))))
        self.starts.visible = has_starts or name in recipe.start or name in recipe.priors
        # A slider keeps its ends while its parameter is held, so that it does not run from under the hand.
        if self.is_new("bounds", bounds) or not (is_fixed and self.ends[0] < self.value < self.ends[1]):
            self.ends = slider_ends(self.value, quantity.error, bounds)
        low, high = self.ends
        self.slider.show(str(round(STOPS * (self.value - low) / (high - low or 1))))
        self.slider.set(aria_valuetext=self.shown.text)
