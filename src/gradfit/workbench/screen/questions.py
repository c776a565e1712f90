"""Predicting y for an x, and finding the x for a y."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from gradfit.errors import InputError
from gradfit.workbench import answers
from gradfit.workbench.screen.controls import Field, Tag
from gradfit.workbench.screen.part import Part, labelled
from gradfit.workbench.session import Session

_MOST_INPUTS = 20


class Questions(Part):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.fields: dict[str, Field] = {}
        Tag("h3", text="Predict")
        self.inputs, self.predicted = Tag("div"), Tag("div", role="status", aria_label="Prediction")
        with Tag("div") as self.inverting:
            Tag("h3", text="Invert")
            with Tag("div", "setting"):
                self.target = Tag("span", "name")
                self.reading = self._live_field("Invert at", self._invert, "a reading")
            self.inverted = Tag("div", role="status", aria_label="Inversion")
        self.runners = {box: self.runner() for box in (self.predicted, self.inverted)}

    def show_for(self, fit: Any) -> None:
        asked, level, inputs = self.session.work.asked, self.session.view.level, fit.inputs[:_MOST_INPUTS]
        self.inputs.fill(inputs, partial(self._add_inputs, inputs))
        for name, field in self.fields.items():
            field.show(asked.predict.get(name, ""))
        self.inverting.visible = any(len(part.inputs) == 1 for part in answers.real_outputs(fit))
        self.target.text = fit.target if len(answers.real_outputs(fit)) == 1 else "y"
        self.reading.show(asked.invert)
        if self.is_new("prediction", fit, asked.predict, level):
            self._ask(self.predicted, asked.predict, partial(answers.predictions, fit, asked.predict, level))
        if self.is_new("inversion", fit, asked.invert, level):
            self._ask(self.inverted, asked.invert, partial(answers.inversions, fit, asked.invert, level))

    def _add_inputs(self, names: list[str]) -> None:
        self.fields = {}
        for name in names:
            with labelled(name):
                self.fields[name] = self._live_field(
                    f"Predict at {name}", partial(self._predict, name), "a value"
                )

    def _predict(self, name: str, text: str) -> None:
        self.session.ask(f"predict {name}", predict=self.session.work.asked.predict | {name: text})

    def _invert(self, text: str) -> None:
        self.session.ask("invert", invert=text.strip())

    def _live_field(self, label: str, action: Callable[[str], None], placeholder: str) -> Field:
        """It asks at each key, so that no answer stands beside another input."""
        field = self.field(label, action, placeholder=placeholder)
        return field.hear("typed", partial(self.session.attempt, action))

    def _ask(self, box: Tag, typed: Any, question: Callable[[], Iterable[tuple[str, str]]]) -> None:
        def answered(lines: list[tuple[str, str]]) -> None:
            box.fill(lines, partial(self._add_lines, lines))

        def refused(error: InputError) -> None:
            box.fill(str(error), lambda: Tag("p", "fault", answers.in_words(error)))

        if typed:
            self.runners[box].start(lambda: list(question()), answered, refused)
        else:
            self.runners[box].cancel()
            answered([])

    def _add_lines(self, lines: list[tuple[str, str]]) -> None:
        """An indented label is that of a band."""
        level = f"{100 * self.session.view.level:g}% for"
        for label, value in lines:
            is_band = label.startswith(" ")
            with Tag("div", "answer muted" if is_band else "answer"):
                Tag("span", text=f"{level} {label.strip()}" if is_band else label)
                Tag("span" if is_band else "strong", text=value)
