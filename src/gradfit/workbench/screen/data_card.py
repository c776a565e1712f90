"""The table that is fitted: its file, how that is read, and which column does what."""

import json
from functools import partial
from typing import Any

from gradfit.errors import InputError
from gradfit.workbench.answers import in_words, real_outputs
from gradfit.workbench.screen.controls import Choice, Tag
from gradfit.workbench.screen.part import Part, labelled
from gradfit.workbench.screen.stated import Stated
from gradfit.workbench.session import Session
from gradfit.workbench.store import Opened, bare_name
from gradfit.workbench.work import Dataset

_MOST_LISTED = 500


def _title(outline: Any) -> str:
    sheet = f"{outline.options['sheet']}, " if "sheet" in outline.options else ""
    return f"{sheet}{outline.options['table']}: {outline.place} ({', '.join(outline.names[:4])})"


class DataCard(Part):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        Tag("h2", text="Data")
        self.files = Tag("div", "files")
        self.size = Tag("p", "muted")
        self.question = Tag("div", "note question", role="alert")
        with labelled("table") as self.table_row:
            self.table = self.choice("Table of the file", self._choose_table)
        with Tag("div") as self.columns:
            self.axes = {axis: Tag("div") for axis in ("x", "y")}
            self.choices: dict[str, list[Choice]] = {}
            self.sigma = Stated(session, "sigma", "sigma", "none")
            with labelled("group"):
                self.group = self.choice("Group", self.setter("by", str))

    def show(self) -> None:
        session, dataset = self.session, self.session.dataset
        if not dataset:
            return
        names = [bare_name(own.file.name) for own in session.recipe.datasets]
        self.files.fill((names, session.number), partial(self._add_files, names))
        own = session.opened[session.number] if session.opened else Opened(dataset.reading)
        self.size.say(f"{own.size:,} rows, {len(own.names):,} columns" if own.table is not None else "")
        self.question.visible, self.columns.visible = bool(own.question), own.table is not None
        self.question.fill(own.question, partial(self._add_question, own))
        self._show_tables(own)
        for axis in self.axes:
            self._show_axis(axis, dataset, own)
        self.sigma.show()
        groups = [(name, name) for name in own.names[:_MOST_LISTED]]
        self.group.show([("", "none"), *groups], session.recipe.by)

    def _add_files(self, names: list[str]) -> None:
        for number, name in enumerate(names):
            if len(names) == 1:
                Tag("strong", text=name, title=name)
                continue
            with Tag("div", "file"):
                choose = partial(self.session.look, dataset=number)
                self.button(name, choose, aria_pressed=number == self.session.number, title=name)
                self.button("×", partial(self._remove, number), "quiet", aria_label=f"Remove {name}")

    def _remove(self, number: int) -> None:
        """The rows left out are counted through all tables, so they cannot stay."""
        datasets = self.session.recipe.datasets
        self.change(datasets=datasets[:number] + datasets[number + 1 :], left_out="", span=None)

    def _add_question(self, own: Opened) -> None:
        if not (question := own.question):
            return
        words, remedies = in_words(question), question.remedies
        if question.code == "tables":
            words = "This file holds several tables. Which is to be fitted?"
            remedies = {_title(outline): outline.options for outline in own.outlines[:_MOST_LISTED]}
            remedies |= {
                words: changes for words, changes in question.remedies.items() if changes["table"] == "all"
            }
        elif remedies:
            words = words.rpartition(". Give ")[0] + "."
        Tag("p", text=words)
        self.remedy_buttons(remedies)

    def _show_tables(self, own: Opened) -> None:
        self.table_row.visible = len(own.outlines) > 1 and own.table is not None
        options = {json.dumps([None, None]): "choose"} if own.reading.table is None else {}
        for outline in own.outlines[:_MOST_LISTED]:
            options[json.dumps([outline.options.get("sheet"), outline.options["table"]])] = _title(outline)
        options[json.dumps([own.reading.sheet, "all"])] = "all, stacked"
        self.table.show(list(options.items()), json.dumps([own.reading.sheet, own.reading.table]))

    def _choose_table(self, chosen: str) -> None:
        sheet, table = json.loads(chosen)
        self.session.read_as(sheet=sheet, table=table)

    def _show_axis(self, axis: str, dataset: Dataset, own: Opened) -> None:
        """One list for each column that was chosen. Several x are several inputs, and several y are replicates."""
        chosen = getattr(dataset, axis) or ("",)
        self.axes[axis].fill(len(chosen), partial(self._add_axis, axis, len(chosen)))
        columns = [(name, name) for name in own.numeric[:_MOST_LISTED]]
        found = ", ".join(self._found(axis)) if chosen == ("",) else ""
        for place, (choice, name) in enumerate(zip(self.choices[axis], chosen)):
            empty = "remove" if place else f"{found} (auto)" if found else "automatic"
            choice.show([("", empty), *columns], name)

    def _found(self, axis: str) -> list[str]:
        solved = self.session.solved
        parts = (
            [part for part in real_outputs(solved.fit()) if part.table == self.session.number]
            if solved
            else []
        )
        return list(
            dict.fromkeys(name for part in parts for name in (part.inputs if axis == "x" else [part.target]))
        )

    def _add_axis(self, axis: str, count: int) -> None:
        self.choices[axis] = []
        for place in range(count):
            with labelled("" if place else axis):
                label = f"{axis} column" + f" {place + 1}" * (place > 0)
                self.choices[axis].append(self.choice(label, partial(self._choose, axis, place)))
                if place == count - 1:
                    more = "Add an input" if axis == "x" else "Add a replicate"
                    self.button(
                        "+", partial(self._add_column, axis), "quiet icon", aria_label=more, title=more
                    )

    def _set(self, axis: str, names: Any) -> None:
        recipe = self.session.recipe.with_dataset(
            self.session.number, **{axis: list(dict.fromkeys(filter(None, names)))}
        )
        self.session.view = self.session.view.but(windows={})
        self.session.change(recipe.but(span=None) if axis == "x" else recipe)

    def _choose(self, axis: str, place: int, name: str) -> None:
        names = list(getattr(self.session.dataset, axis))
        names[place : place + 1] = [name]
        self._set(axis, names)

    def _add_column(self, axis: str) -> None:
        session = self.session
        taken = {own: getattr(session.dataset, own) or self._found(own) for own in ("x", "y")}
        busy = {*taken["x"], *taken["y"], session.recipe.by, session.recipe.sigma}
        numeric = session.opened[session.number].numeric if session.opened else ()
        if not (spare := [name for name in numeric if name not in busy]):
            raise InputError("Every column of numbers is in use, so none is left to add.")
        self._set(axis, [*[name for name in taken[axis] if name in numeric], spare[0]])
