"""The kept fits are recipes, so comparing them means fitting them again: one at a time, and each can be cancelled."""

from collections.abc import Callable, Sequence
from functools import partial

from gradfit.workbench.comparing import Outcome
from gradfit.workbench.jobs import CANCELLED, Runner
from gradfit.workbench.session import Session
from gradfit.workbench.solving import Solved
from gradfit.workbench.work import Recipe


class Refitter:
    """`changed` is called whenever an outcome is another."""

    def __init__(self, session: Session, runner: Runner, changed: Callable[[], None]) -> None:
        self.session, self.runner, self.changed = session, runner, changed
        self._known: list[tuple[Recipe, Outcome]] = []
        self._running: Recipe | None = None

    def outcomes(self, recipes: Sequence[Recipe], may_fit: bool) -> list[Outcome]:
        """As far as they are known. The first that is not is begun, and any other is stopped."""
        self._known = [(recipe, self._outcome(recipe)) for recipe in recipes]
        waiting = [recipe for recipe, own in self._known if own is None and recipe != self.session.recipe]
        wanted = waiting[0] if waiting and (may_fit or waiting[0] == self._running) else None
        if wanted != self._running:
            self._running = wanted
            self.runner.cancel()
            if wanted:
                settle = partial(self._settle, wanted)
                self.runner.start(partial(self.session.solve, wanted), settle, settle)
        return [own for _, own in self._known]

    def cancel(self, recipe: Recipe) -> None:
        self.session.cancel() if recipe == self.session.recipe else self._settle(recipe, CANCELLED)

    def retry(self, recipe: Recipe) -> None:
        self.session.refit() if recipe == self.session.recipe else self._settle(recipe, None)

    def _outcome(self, recipe: Recipe) -> Outcome:
        """The present recipe is left to the session, which fits it anyway."""
        session = self.session
        if session.solved and session.solved.asked == recipe:
            return session.solved
        known = next((own for other, own in self._known if other == recipe), None)
        if recipe == session.recipe and not isinstance(known, Solved):
            return None if session.runner.job else session.failure
        return known

    def _settle(self, recipe: Recipe, outcome: Outcome) -> None:
        self._known = [(other, outcome if other == recipe else own) for other, own in self._known]
        self.changed()
