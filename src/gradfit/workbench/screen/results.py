"""The right column: values, errors and intervals, derived quantities, quality and notes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from nicegui import ui

from gradfit.errors import Note
from gradfit.workbench import answers
from gradfit.workbench.answers import Quantity
from gradfit.workbench.constraints import with_choice
from gradfit.workbench.screen.controls import Tag
from gradfit.workbench.screen.parameter_row import ParameterRow
from gradfit.workbench.screen.part import Part, labelled
from gradfit.workbench.screen.questions import Questions
from gradfit.workbench.session import Session
from gradfit.workbench.solving import Solved
from gradfit.workbench.verdicts import Verdict, verdict_on

_MOST_ROWS, _MOST_GROUPS, _RANKED = 120, 1_000, 5
_LEVELS = [(str(level), f"{100 * level:g}% interval") for level in (0.68, 0.9, 0.95, 0.99)]
_COMPILING = "The first fit after installing compiles the engine, which takes 10 to 20 seconds."
_SHOW_NOTES = "() => document.querySelector('.notes').focus()"
_PAUSE = 0.2  # seconds; intervals cost more than the fit, so they wait until the typing stops


@dataclass(eq=False)
class Summary:
    """What is shown of one fit at once."""

    solved: Solved
    fit: Any
    parameters: list[Quantity]
    derived: list[Quantity]
    noise: list[Quantity]
    quality: list[tuple[str, str]]
    verdict: Verdict
    loss: float

    @classmethod
    def of(cls, solved: Solved, group: str, expressions: tuple[str, ...]) -> "Summary":
        fit, recipe = solved.fit(group), solved.recipe
        noise = [answers.quantity(name, *pair) for name, pair in fit.noise_params.items()]
        is_known = bool(recipe.sigma or recipe.covariance) or recipe.loss in ("poisson", "binomial")
        values, quality = answers.parameters(fit), answers.quality(fit, is_known)
        derived = answers.derived(fit, expressions)
        return cls(solved, fit, values, derived, noise, quality, verdict_on(solved, fit), fit.at({}).loss)


class Results(Part):
    """`draw_trial` shows a trial on the plot, and calls back with its loss."""

    def __init__(self, session: Session, draw_trial: Callable[[Any, Callable[[float], None]], None]) -> None:
        super().__init__(session)
        self.draw_trial, self.summariser, self.profiler = draw_trial, self.runner(), self.runner()
        self.summary: Summary | None = None
        self.rows: dict[str, ParameterRow] = {}
        self.intervals: dict[str, Tag] = {}
        with Tag("div", "heading"):
            Tag("h2", text="Results")
            self.status = Tag("span", "pill", role="status")
            Tag("span", "spring")
            self.loss = Tag("span", "loss", title="The mean loss over the points")
        self.nothing = Tag("p", "muted nothing", "Values and errors appear here once a model fits.")
        self.compiling = Tag("p", "muted nothing late", _COMPILING)
        with Tag("div", "scrolling") as self.body:
            with labelled("group") as self.group_row:
                self.group = self.choice("Group shown", lambda label: session.look(group=label))
            with Tag("div", "captions"):
                self.starts = self.button("Starts and priors", self._toggle_starts, "link")
                self.to_notes = Tag("button", "link to-notes").on("click", js_handler=_SHOW_NOTES)
                self.level = self.choice("Level", lambda level: session.look(level=float(level)))
            self.parameters = Tag("div")
            self.notes = Tag("div", "notes", role="region", aria_label="Notes", tabindex=-1)
            self.derived = Tag("div", "derived")
            self.derive = self.field(
                "Derive a quantity", self._derive, placeholder="Derive a quantity, such as tau*log(2)"
            )
            self.quality, self.clocks = Tag("dl", "quality"), Tag("p", "hint clocks")
            self.ranking = Tag("div", "ranking")
            with Tag("div", "questions"):
                self.questions = Questions(session)
        ui.timer(0.15, self._show_status)

    def show(self) -> None:
        session, view, solved = self.session, self.session.view, self.session.solved
        derive = session.work.asked.derive
        if not solved:
            self.summariser.cancel()
            self.profiler.cancel()
            self.summary = None
        if self.is_new("summary", solved, view.group, derive) and solved:
            self.profiler.cancel()
            self.summariser.start(
                partial(Summary.of, solved, view.group, derive), self._summarised, self.complain
            )
        summary = self.summary
        self.nothing.visible, self.body.visible = not solved, bool(summary)
        self.compiling.visible = not session.has_fitted and not session.failure
        count = len(summary.verdict.notes) if summary and not session.failure else 0
        self.notes.visible = bool(count)
        self.to_notes.say(f"{count} note{'s' * (count > 1)}" if count else "")
        self.body.flag("old", session.failure)
        self.loss.flag("stale", session.failure)
        self._show_status()
        self.loss.visible = bool(summary)
        if summary and (session.is_current or session.failure) and summary.solved is solved:
            self._show_summary(summary)

    def _show_status(self) -> None:
        """While it is "waiting", the style sheet dims all that belongs to the last fit."""
        summary, is_waiting = self.summary, self.session.runner.is_slow or self.summariser.is_slow
        interim = "fitting…" if is_waiting else "out of date" if self.session.failure else ""
        self.status.say(interim or summary.verdict.words if summary else "")
        self.status.flag("good", summary and not interim and summary.verdict.is_good)
        self.status.flag("waiting", summary and is_waiting)

    def _summarised(self, summary: Summary) -> None:
        self.summary = summary
        self.loss.text = answers.tidied(f"loss {summary.loss:.5g}")
        self.show()

    def _show_summary(self, summary: Summary) -> None:
        session, view, solved = self.session, self.session.view, summary.solved
        self.group_row.visible = bool(solved.groups)
        labels = dict.fromkeys([*list(solved.groups)[:_MOST_GROUPS], solved.label(view.group)])
        self.group.show([(label, label) for label in labels], solved.label(view.group))
        self.level.show(_LEVELS, str(view.level))
        self.starts.set(aria_expanded=view.shows_starts)
        names = [own.name for own in summary.parameters]
        self.parameters.fill(names, partial(self._add_rows, names))
        for own in summary.parameters[:_MOST_ROWS]:
            self.rows[own.name].show_value(
                own, session.recipe if session.failure else solved.recipe, view.shows_starts
            )
        self.derived.fill(
            (summary.derived, summary.noise, session.work.asked.derive), partial(self._add_derived, summary)
        )
        self.quality.fill(summary.quality, partial(self._add_quality, summary.quality))
        self.clocks.say(" ".join(f"{name} is in {clock}." for name, clock in summary.fit.clocks.items()))
        self.ranking.fill(summary.fit.ranking, partial(self._add_ranking, summary))
        notes = summary.verdict.notes
        self.notes.fill([(note, note.remedies) for note in notes], partial(self._add_notes, notes))
        self.questions.show_for(summary.fit)
        if self.is_new("intervals", summary, view.level):
            cells = {name: row.interval for name, row in self.rows.items()} | self.intervals
            for cell in cells.values():
                cell.flag("stale", True)
            wanted = [name for name in cells if name not in summary.fit.fixed]
            work = partial(answers.intervals, summary.fit, wanted, view.level)
            self.profiler.start(work, partial(_show_intervals, cells), self.complain, _PAUSE)

    def _add_rows(self, names: list[str]) -> None:
        self.rows = {name: ParameterRow(self.session, name, self._try_out) for name in names[:_MOST_ROWS]}
        if len(names) > _MOST_ROWS:
            Tag("p", "hint", f"The other {len(names) - _MOST_ROWS:,} are in the exported table.")

    def _add_derived(self, summary: Summary) -> None:
        self.intervals = {}
        for own in [*summary.derived[:_MOST_ROWS], *summary.noise]:
            with Tag("div", "quantity", role="group", aria_label=own.name):
                if own.name in self.session.work.asked.derive:
                    with Tag("div", "own"):
                        Tag("span", "name", own.name, title=own.name)
                        forget = partial(self._forget, own.name)
                        self.button("remove", forget, "link", aria_label=f"Remove {own.name}")
                else:
                    Tag("span", "name", own.name, title=own.name)
                if own.problem:
                    Tag("span", "fault", own.problem)
                    continue
                Tag("span", "value", own.shown)
                Tag("span", "error", f"± {own.shown_error}" if own.error else "fixed")
                if own in summary.noise:
                    Tag("span", "interval", "of the noise")
                elif own.error:
                    self.intervals[own.name] = Tag("span", "interval")

    def _add_quality(self, measures: list[tuple[str, str]]) -> None:
        for name, value in measures:
            with Tag("div"):
                Tag("dt", text=name)
                Tag("dd", text=value)

    def _add_ranking(self, summary: Summary) -> None:
        if ranking := summary.fit.ranking[:_RANKED]:
            Tag("h3", text="Models compared, and how far each is behind")
        for candidate in ranking:
            with Tag("div", "answer"):
                self.button(candidate.model, partial(self._adopt, candidate.model), "link")
                behind = f"{candidate.score - ranking[0].score:+.3g}"
                Tag("span", text="chosen" if candidate is ranking[0] else behind)

    def _add_notes(self, notes: list[Note]) -> None:
        for note in notes:
            with Tag("div", "note", data_code=note.code):
                Tag("p", text=answers.in_words(note))
                chooses = any(changes.get("model") == "auto" for changes in note.remedies.values())
                if not (chooses and self.session.recipe.by):  # groups need one named model
                    self.remedy_buttons(note.remedies)

    def _adopt(self, model: str) -> None:
        if self.summary:
            self.session.change(with_choice(self.summary.solved.recipe, model))

    def _toggle_starts(self) -> None:
        self.session.look(shows_starts=not self.session.view.shows_starts)

    def _derive(self, text: str) -> None:
        self.derive.show("")
        if text.strip():
            self.session.ask(derive=list(dict.fromkeys([*self.session.work.asked.derive, text.strip()])))

    def _forget(self, expression: str) -> None:
        self.session.ask(derive=[own for own in self.session.work.asked.derive if own != expression])

    def _try_out(self, name: str, value: float) -> None:
        if not (summary := self.summary):
            return

        def tell(loss: float) -> None:
            self.loss.text = answers.tidied(f"loss {summary.loss:.5g} → {loss:.5g}")

        self.rows[name].shown.show(f"{value:.10g}")
        self.draw_trial(summary.fit.at({name: value}), tell)


def _show_intervals(cells: dict[str, Tag], found: dict[str, str]) -> None:
    for name, cell in cells.items():
        cell.text = found.get(name, "")
        cell.flag("stale", False)
