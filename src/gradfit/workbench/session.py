"""The one session of a workbench: the work, its undo, and the fit that belongs to it.

It lives in the server, so a page that is reloaded loses nothing. Pages listen, and show what they find here.
"""

import time
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from pydantic import ValidationError

from gradfit.errors import InputError
from gradfit.workbench.blame import Culprit, blamed
from gradfit.workbench.jobs import CANCELLED, Runner
from gradfit.workbench.solving import Solved, open_all, solve
from gradfit.workbench.store import Opened, Store
from gradfit.workbench.work import MOST_KEPT, Dataset, File, Kept, Reading, Recipe, View, Work

_UNDO_STEPS = 200
_PAUSE = 1.0  # seconds without typing, after which the next key begins a new step of undo
STILL_RUNNING = "The fit is still running. Wait until it ends, or cancel it."


class Session:
    """`solved` is the last fit that succeeded on these tables. It `is_current` if it is of the present recipe."""

    def __init__(self, store: Store) -> None:
        self.store, self.work, self.view = store, Work(), View()
        self.past: list[Work] = []
        self.future: list[Work] = []
        self.opened: list[Opened] = []
        self.solved: Solved | None = None
        self.failure: InputError | None = None
        self.is_current, self.alert, self.runner = False, "", Runner()
        self.has_fitted = self.alert_is_news = False
        self.culprits: set[Culprit] = set()  # of the failure
        self.reader = Runner()  # it tries a new file, and the present fit stays meanwhile
        self.arrivals = 0  # of files
        self.listeners: list[Callable[[], None]] = []
        self._typed: tuple[str, float] = "", 0.0
        self._sources: list[Any] = []
        self._remembered = lru_cache(maxsize=12)(self._solve_json)

    @property
    def recipe(self) -> Recipe:
        return self.work.recipe

    @property
    def number(self) -> int:
        """Of the table that is being edited."""
        return max(0, min(self.view.dataset, len(self.recipe.datasets) - 1))

    @property
    def dataset(self) -> Dataset | None:
        return self.recipe.datasets[self.number] if self.recipe.datasets else None

    def solve(self, recipe: Recipe) -> Solved:
        """For a job. Recent fits are remembered, so undo and comparing cost nothing."""
        return self._remembered(recipe.model_dump_json())

    def _solve_json(self, text: str) -> Solved:
        return solve(self.store, Recipe.model_validate_json(text))

    # What the screen can do

    def change(self, recipe: Recipe, typed_in: str = "") -> None:
        """A run of keys that are `typed_in` one place is one step of undo."""
        self.advance(self.work.but(recipe=recipe), typed_in)

    def advance(self, work: Work, typed_in: str = "") -> None:
        if work != self.work:
            (place, then), self._typed = self._typed, (typed_in, time.monotonic())
            if not (typed_in and typed_in == place and self._typed[1] - then < _PAUSE):
                self.past = [*self.past[1 - _UNDO_STEPS :], self.work]
            self.future = []
        self._move_to(work)

    def undo(self) -> None:
        self._step(self.past, self.future)

    def redo(self) -> None:
        self._step(self.future, self.past)

    def look(self, **changes: Any) -> None:
        self.view = self.view.but(**changes)
        self.announce()

    def ask(self, typed_in: str = "", **changes: Any) -> None:
        self.advance(self.work.but(asked=self.work.asked.but(**changes)), typed_in)

    def warn(self, message: str, is_news: bool = False) -> None:
        """Of something that changed nothing, such as a file that was refused; or news of what did change."""
        self.alert, self.alert_is_news = message, is_news
        self.announce()

    def attempt(self, action: Callable[..., Any], *arguments: Any) -> None:
        """Carries out what the user asked for, or says why not."""
        try:
            action(*arguments)
        except InputError as error:
            self.warn(str(error))
        except ValidationError as error:
            self.warn(f"That cannot be used: {error.errors()[0]['msg'].lower()}. Change it.")

    def open(self, recipe: Recipe, view: View | None = None) -> None:
        self.reader.cancel()
        self.view = view or View()
        self.advance(Work(recipe=recipe, kept=self.work.kept))

    def open_work(self, work: Work, view: View) -> None:
        loses_fits = any(own not in work.kept for own in self.work.kept)
        self.reader.cancel()
        self.view, self.arrivals = view, self.arrivals + 1
        self.advance(work)
        if loses_fits:
            self.warn("The file's work has replaced your kept fits. Undo restores them.", is_news=True)

    def receive(self, file: File, use: Callable[[File, Opened], None]) -> None:
        """A file that no option could make a table of is refused, and changes nothing."""

        def read(opened: Opened) -> None:
            if opened.question and opened.question.code in ("not_text", "empty"):
                advice = " If it is text, save it as UTF-8." * (opened.question.code == "not_text")
                self.warn(f"{str(opened.question).rpartition('. ')[0]}.{advice}")
            else:
                self.attempt(use, file, opened)

        self.reader.start(
            partial(self.store.open, file, Reading()), read, lambda error: self.warn(str(error))
        )

    def open_table(self, file: File, opened: Opened | None = None) -> None:
        """With the columns of the present table, it takes over all but what belongs to single rows."""
        self.arrivals += 1
        if opened and opened.names and [own.names for own in self.opened] == [opened.names]:
            self.view = self.view.but(windows={})
            recipe = self.recipe.with_dataset(0, file=file, reading=Reading())
            self.change(recipe.but(left_out="", covariance=None))
        else:
            self.open(Recipe(datasets=(Dataset(file=file),)))

    def add_table(self, file: File, _: Opened) -> None:
        recipe = self.recipe.but(datasets=[*self.recipe.datasets, Dataset(file=file)])
        self.view = self.view.but(dataset=len(self.recipe.datasets), windows={})
        self.arrivals += 1
        self.change(recipe)

    def use_covariance(self, file: File, _: Opened) -> None:
        self.change(self.recipe.but(covariance=file, sigma=""))

    def read_as(self, **options: Any) -> None:
        """Other options of reading may give other rows, so none stays left out."""
        assert self.dataset
        reading = self.dataset.reading.but(**options)
        columns: dict[str, Any] = (
            {"x": (), "y": ()} if options.keys() & {"table", "header", "transpose"} else {}
        )
        self.view = self.view.but(windows={})
        self.change(self.recipe.with_dataset(self.number, reading=reading, **columns).but(left_out=""))

    @property
    def why_not_keep(self) -> str:
        """Empty if the present fit can be kept."""
        if not self.is_current:
            return STILL_RUNNING if self.runner.job else "There is no fit to keep."
        same = next((own for own in self.work.kept if own.recipe == self.recipe), None)
        if same and same.asked == self.work.asked:
            return f"This fit is already kept, as {same.name}."
        if not same and len(self.work.kept) == MOST_KEPT:
            return f"At most {MOST_KEPT} fits can be kept. Remove one under Compare."
        return ""

    def keep(self) -> None:
        """A fit that was kept before only takes on what is now asked of it."""
        if reason := self.why_not_keep:
            raise InputError(reason)
        kept, names = list(self.work.kept), {own.name for own in self.work.kept}
        if all(own.recipe != self.recipe for own in kept):
            name = next(name for k in range(1, MOST_KEPT + 2) if (name := f"Fit {k}") not in names)
            kept.append(Kept(name=name, recipe=self.recipe))
        kept = [own.but(asked=self.work.asked) if own.recipe == self.recipe else own for own in kept]
        self.advance(self.work.but(kept=kept))

    def reopen(self, kept: Kept) -> None:
        self.advance(self.work.but(recipe=kept.recipe, asked=kept.asked))

    def cancel(self) -> None:
        if self.reader.job:
            self.reader.cancel()
        elif self.runner.job:
            self.runner.cancel()
            self._fail(CANCELLED)

    # From a recipe to its fit

    def _step(self, source: list[Work], target: list[Work]) -> None:
        if source:
            target.append(self.work)
            self._typed = "", 0.0
            self._move_to(source.pop())

    def _move_to(self, work: Work) -> None:
        is_new, self.work, self.alert = work.recipe != self.recipe, work, ""
        self.refit() if is_new else self.announce()

    def refit(self) -> None:
        recipe, self.is_current = self.recipe, False
        sources = [(dataset.file, dataset.reading) for dataset in recipe.datasets]
        if self.failure is CANCELLED:
            self.failure = None
        if sources != self._sources or len(self.opened) != len(sources):
            self.culprits = set()
            self._sources, self.opened, self.solved, self.failure = sources, [], None, None
            self.runner.start(partial(open_all, self.store, recipe), self._read, self._fail)
        elif sources:
            self.runner.start(partial(self.solve, recipe), self._succeed, self._fail)
        self.announce()

    def _read(self, opened: list[Opened]) -> None:
        self.opened = opened
        self.refit()

    def _succeed(self, solved: Solved) -> None:
        self.solved, self.failure, self.is_current = solved, None, True
        self.has_fitted, self.culprits = True, set()
        self._end()

    def _fail(self, error: InputError) -> None:
        if str(error) != str(self.failure):  # the same refusal stays where it is, whatever else was changed
            self.culprits = blamed(error, self.recipe, self.solved.asked if self.solved else None)
        self.failure = error
        self._end()

    def _end(self) -> None:
        if self.alert == STILL_RUNNING:
            self.alert = ""
        self.announce()

    def announce(self) -> None:
        for listener in self.listeners:
            listener()
