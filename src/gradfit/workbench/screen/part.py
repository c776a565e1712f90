"""What every part of the screen has: the session, and controls whose refusals are shown and not raised."""

from collections.abc import Callable
from functools import partial
from typing import Any

from nicegui import context

from gradfit.errors import InputError, Remedies
from gradfit.workbench.answers import in_words
from gradfit.workbench.constraints import with_model
from gradfit.workbench.jobs import Runner
from gradfit.workbench.remedies import remedied
from gradfit.workbench.screen.controls import Choice, Field, Tag
from gradfit.workbench.session import Session


class Part:
    def __init__(self, session: Session) -> None:
        self.session = session
        self._seen: dict[str, Any] = {}

    def show(self) -> None:
        """Called after every change of the session."""

    def is_new(self, what: str, *key: Any) -> bool:
        """Whether the key differs from the last under that name."""
        old, self._seen[what] = self._seen.get(what), key
        return old != key

    def runner(self, kind: type[Runner] = Runner) -> Runner:
        """Its jobs end with the page."""
        runner = kind()
        context.client.on_delete(runner.cancel)
        return runner

    def complain(self, error: InputError) -> None:
        self.session.warn(in_words(error))

    def change(self, **changes: Any) -> None:
        self.session.change(self.session.recipe.but(**changes))

    def setter(self, name: str, convert: Callable[[str], Any] = str.strip) -> Callable[[str], None]:
        """For a control that edits one field of the recipe."""
        return lambda text: self.change(**{name: convert(text)})

    def button(self, text: str, action: Callable[[], Any], classes: str = "", **attributes: Any) -> Tag:
        def click() -> None:
            if not button.props.get("aria-disabled"):
                self.session.attempt(action)

        button = Tag("button", classes, text, **attributes)
        return button.on("click", click, args=[])

    def picker(self, text: str, role: str = "", classes: str = "") -> Tag:
        """A button that asks for a file, which page.js then uploads."""
        return Tag("button", classes, text).on("click", js_handler=f"() => pickFile('{role}')")

    def field(self, label: str, action: Callable[[str], Any], **attributes: Any) -> Field:
        field = Field(aria_label=label, **attributes)
        return field.hear("committed", partial(self.session.attempt, action))

    def choice(self, label: str, action: Callable[[str], Any]) -> Choice:
        choice = Choice().set(aria_label=label, options=[], chosen="")
        return choice.on("chose", lambda event: self.session.attempt(action, event.args))

    def remedy_buttons(self, remedies: Remedies) -> None:
        with Tag("div", "remedies"):
            for words, changes in remedies.items():
                self.button(words, partial(self.apply, changes), "small", title=words)

    def apply(self, changes: Any) -> None:
        session = self.session
        recipe = session.recipe
        if "model" in changes:
            recipe = with_model(recipe, session.number, changes["model"], session.solved)
        session.change(remedied(recipe, changes, session.number))


def labelled(label: str) -> Tag:
    """A row of a form, to be filled with its control."""
    with Tag("div", "setting") as row:
        Tag("span", text=label)
    return row
