"""The model: its text with any slip marked, its equation, and the gallery."""

import re
from functools import partial
from html import escape

import numpy as np
from nicegui import ui

import gradfit
from gradfit.errors import InputError
from gradfit.workbench.blame import WITH_A_MESSAGE
from gradfit.workbench.constraints import with_choice, with_model
from gradfit.workbench.screen.controls import Dialog, Editor, Tag
from gradfit.workbench.screen.fault import reason_of
from gradfit.workbench.screen.part import Part
from gradfit.workbench.session import Session

_SUMS = "Pick a model, or add it to yours with +. gaussian[2] is two peaks, and with gaussian[auto] the data decide."
_MOST_TYPESET = 3_000  # characters


class ModelCard(Part):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        with Tag("section", "model", aria_label="The model"):
            with Tag("div", "entry"):
                self.editor = Editor().hear("typed", partial(session.attempt, self._type))
                self.button("Gallery…", self._open_gallery)
                self.button(
                    "Auto", partial(self._pick, "auto"), title="Let gradfit choose among the named models"
                )
            with Tag("div", "reading"):
                self.equation = ui.html(sanitize=False).classes("equation")  # the library escapes each name
                with Tag("div", "problem", id="model-problem", role="status") as self.problem:
                    self.reason = Tag("p")
                    self.way_out = Tag("div", "remedies")
        with Dialog("Gallery", "wide") as self.gallery:
            Tag("p", "hint", _SUMS)
            self.cards = Tag("div", "cards shapes")

    def _type(self, text: str) -> None:
        self.session.change(self.session.recipe.with_dataset(self.session.number, model=text), "model")

    def _pick(self, name: str, adds: bool = False) -> None:
        session = self.session
        assert session.dataset
        self.gallery.close()
        if adds:
            first = re.split(r"\s*(?:[;#\n]|$)", text := session.dataset.model.strip())[0]
            is_sum = first not in ("", "auto", "poly")
            model = f"{first} + {name}{text[len(first) :]}" if is_sum else name
            session.change(session.recipe.with_dataset(session.number, model=model))
        else:
            session.change(with_model(session.recipe, session.number, name, session.solved))

    def _open_gallery(self) -> None:
        self.cards.fill(None, self._add_cards)
        self.gallery.open()

    def _add_cards(self) -> None:
        for name, model in gradfit.named_models().items():
            with Tag("div", "shape"):
                with self.button(
                    "",
                    partial(self._pick, name),
                    "card",
                    aria_label=name,
                    title=f"{model.about}\n{model.formula}",
                ):
                    with Tag("svg", viewBox="0 0 100 44", aria_hidden="true"):
                        Tag("polyline", points=_outline(model.sketch))
                    Tag("strong", text=name)
                    Tag("span", "muted", model.about)
                add = f"Add {name} to the model"
                self.button("+", partial(self._pick, name, True), "quiet icon", aria_label=add, title=add)

    def show(self) -> None:
        session, dataset = self.session, self.session.dataset
        if not dataset:
            return
        self.editor.show(dataset.model)
        self.editor.set(arrivals=session.arrivals)  # a new file gives it the focus
        failure = session.failure
        if any(own.question and failure and own.question.code == failure.code for own in session.opened):
            failure = None  # it is asked under Data
        if any(field in WITH_A_MESSAGE for field, _ in session.culprits):
            failure = None  # it is shown at its own field
        self.problem.visible, self.equation.visible = bool(failure), not failure
        self.editor.set(marked=_marked(dataset.model, failure))
        if failure:
            self.reason.text = reason_of(failure)
            self.way_out.fill((failure.code, dict(failure.remedies)), partial(self._add_way_out, failure))
        elif self.is_new("equation", session.solved, session.is_current, dataset.model):
            self.equation.content = self._typeset(dataset.model)

    def _add_way_out(self, failure: InputError) -> None:
        if failure.code == "cancelled":
            self.button("Fit again", self.session.refit, "small")
        else:
            self.remedy_buttons(failure.remedies)

    def _typeset(self, model: str) -> str:
        """At once, before the fit. What auto chose follows when it is known."""
        session, chosen, target = self.session, "", "y"
        if session.solved:
            fit = session.solved.fit()
            target = fit.target if len(fit.outputs) == 1 else target
            if fit.ranking and session.is_current:
                chosen = f'<span class="chosen">{escape(fit.ranking[0].model)}</span>'
                model = with_choice(session.solved.recipe, fit.ranking[0].model).datasets[0].model
        try:
            return chosen + "".join(
                gradfit.typeset(model.strip(), target) if len(model) <= _MOST_TYPESET else ()
            )
        except InputError:  # the fit is about to say what is wrong
            return self.equation.content


def _marked(model: str, failure: InputError | None) -> list[str] | None:
    """The model's text before, at and after a slip."""
    if not (failure and failure.place and failure.place[0].lower() == model.strip().lower()):
        return None
    place = failure.place[1] + len(model) - len(model.lstrip())
    word = re.match(r"[\w.]+|\S|", model[place:])
    end = place + (word.end() if word else 0)
    return [model[:place], model[place:end], model[end:]]


def _outline(sketch: np.ndarray) -> str:
    heights = (sketch - sketch.min()) / np.ptp(sketch) if np.ptp(sketch) else 0.5 + 0 * sketch
    return " ".join(f"{x:.1f},{41 - 38 * y:.1f}" for x, y in zip(np.linspace(2, 98, len(sketch)), heights))
