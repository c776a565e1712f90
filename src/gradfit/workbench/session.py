"""The one session of a workbench: the work, its undo, and the fit that belongs to it.

It lives in the server, so a page that is reloaded loses nothing. Pages listen, and show what they find here.
"""

import time
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from pydantic import ValidationError

from gradfit.errors import InputError
from gradfit.workbench.jobs import Runner
from gradfit.workbench.solving import Solved, open_all, solve
from gradfit.workbench.store import Opened, Store
from gradfit.workbench.work import MOST_KEPT, Dataset, File, Kept, Recipe, View, Work

_UNDO_STEPS = 200
_PAUSE = 1.0  # seconds without typing, after which the next key begins a new step of undo
_CANCELLED = InputError("The fit was cancelled.").offering("cancelled", {})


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
        self.has_fitted = False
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

    def warn(self, message: str) -> None:
        """Of something that changed nothing, such as a file that was refused."""
        self.alert = message
        self.announce()

    def attempt(self, action: Callable[..., Any], *arguments: Any) -> None:
        """Carries out what the user asked for, or says why not."""
        try:
            action(*arguments)
        except InputError as error:
            self.warn(str(error))
        except ValidationError as error:
            self.warn(f"That cannot be used: {error.errors()[0]['msg'].lower()}. Change it.")

    def open(self, recipe: Recipe, view: View | None = None, kept: tuple[Kept, ...] | None = None) -> None:
        self.view = view or View()
        self.advance(Work(recipe=recipe, kept=self.work.kept if kept is None else kept))

    def open_table(self, file: File) -> None:
        self.open(Recipe(datasets=(Dataset(file=file),)))

    def add_table(self, file: File) -> None:
        recipe = self.recipe.but(datasets=[*self.recipe.datasets, Dataset(file=file)])
        self.view = self.view.but(dataset=len(self.recipe.datasets), windows={})
        self.change(recipe)

    def read_as(self, **options: Any) -> None:
        """Other options of reading may give other rows, so none stays left out."""
        assert self.dataset
        reading = self.dataset.reading.but(**options)
        columns: dict[str, Any] = (
            {"x": (), "y": ()} if options.keys() & {"table", "header", "transpose"} else {}
        )
        self.view = self.view.but(windows={})
        self.change(self.recipe.with_dataset(self.number, reading=reading, **columns).but(left_out=""))

    def keep(self) -> None:
        if len(self.work.kept) == MOST_KEPT:
            raise InputError(f"At most {MOST_KEPT} fits can be kept. Remove one under Compare.")
        names = {own.name for own in self.work.kept}
        name = next(name for k in range(1, MOST_KEPT + 2) if (name := f"Fit {k}") not in names)
        self.advance(self.work.but(kept=[*self.work.kept, Kept(name=name, recipe=self.recipe)]))

    def cancel(self) -> None:
        if self.runner.job:
            self.runner.cancel()
            self._fail(_CANCELLED)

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
        if self.failure is _CANCELLED:
            self.failure = None
        if sources != self._sources or len(self.opened) != len(sources):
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
        self.has_fitted = True
        self.announce()

    def _fail(self, error: InputError) -> None:
        self.failure = error
        self.announce()

    def announce(self) -> None:
        for listener in self.listeners:
            listener()
