"""A refusal, shown below the field that caused it."""

from functools import partial

from gradfit.errors import InputError
from gradfit.workbench.answers import in_words
from gradfit.workbench.blame import Culprit
from gradfit.workbench.screen.controls import Control, Tag
from gradfit.workbench.screen.part import Part
from gradfit.workbench.session import Session


def reason_of(failure: InputError) -> str:
    """Without the excerpt that points at a slip, since the text itself is in sight."""
    return in_words(failure).partition("\n  ")[0] if failure.place else in_words(failure)


def mark(session: Session, culprit: Culprit, *controls: Control) -> bool:
    """Marks the controls if the failure is theirs, and tells whether it is."""
    is_blamed = culprit in session.culprits
    for control in controls:
        control.set(aria_invalid="true" if is_blamed else None)
    return is_blamed


class Fault(Part):
    """`controls` are those that edit each of its culprits."""

    def __init__(self, session: Session, controls: dict[Culprit, list[Control]]) -> None:
        super().__init__(session)
        self.controls, self.box = controls, Tag("div", "fault beside", role="alert")
        self.box.visible = False

    def show(self) -> None:
        marks = [mark(self.session, culprit, *own) for culprit, own in self.controls.items()]
        failure = self.session.failure
        self.box.visible = bool(failure) and any(marks)
        if failure and self.box.visible:
            self.box.fill(str(failure), partial(self._add, failure))

    def _add(self, failure: InputError) -> None:
        Tag("p", text=reason_of(failure))
        self.remedy_buttons(failure.remedies)
