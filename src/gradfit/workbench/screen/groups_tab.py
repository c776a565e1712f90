"""All groups in one table, and whether a parameter differs between them."""

from functools import partial
from typing import Any

from gradfit.errors import InputError
from gradfit.workbench import answers
from gradfit.workbench.plot.panels import MOST_GROUPS
from gradfit.workbench.plot.sheet import colour
from gradfit.workbench.screen.controls import Tag
from gradfit.workbench.screen.part import Part
from gradfit.workbench.session import Session
from gradfit.workbench.solving import Solved

_MOST_ROWS, _MOST_COLUMNS = 400, 12


def _rows(solved: Solved) -> tuple[list[list[str]], list[str]]:
    """The table as text with its heading first, and the notes on the groups as a whole."""
    fits = solved.result
    names, values, errors = list(fits.params)[:_MOST_COLUMNS], fits.params, fits.errors
    rows = [
        [solved.recipe.by, *[name + " (shared)" * (name in solved.recipe.shared) for name in names], "status"]
    ]
    for k, (key, status) in enumerate(zip(fits.keys[:_MOST_ROWS], fits.status)):
        cells = [answers.quantity(name, values[name][k], errors[name][k]) for name in names]
        shown = [own.text(solved.fit().fixed) if str(key) in solved.groups else "" for own in cells]
        rows.append([str(key), *shown, str(status).replace("_", " ")])
    notes = [answers.in_words(note) for note in fits.notes]
    return rows, notes + [f"The first {_MOST_ROWS} are shown. The exported table has all."] * (
        len(fits) > _MOST_ROWS
    )


def _difference(solved: Solved, name: str, first: str, second: str, level: float) -> str:
    """Each half is answered or refused by itself."""
    fits, lines = solved.result, []
    try:
        test = fits.differs(name)
        lines.append(
            f"Against one {name} for all groups: F = {test.f_statistic:.4g}, p = {test.p_value:.2g}."
        )
    except InputError as error:
        lines.append(answers.in_words(error))
    if first != second:
        try:
            value, low, high = fits.ratio(name, solved.groups[first], solved.groups[second], level=level)
            lines.append(
                f"{first} over {second} is {value:.4g}; {100 * level:g}% interval {answers.between(low, high)}."
            )
        except InputError as error:
            lines.append(answers.in_words(error))
    return "\n".join(lines)


class GroupsTab(Part):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.reader, self.tester = self.runner(), self.runner()
        self.asked = {"name": "", "first": "", "second": ""}
        self.buttons: dict[str, Tag] = {}
        with Tag("div", "sheet", tabindex=0, role="region", aria_label="All groups"):
            self.table, self.remarks = Tag("table"), Tag("p", "hint lines")
        with Tag("div", "toolbar"):
            self.choices = {}
            for words, key, label in (
                ("Does", "name", "Parameter to test"),
                ("differ? Ratio of", "first", "First group"),
                ("to", "second", "Second group"),
            ):
                Tag("span", "muted", words)
                self.choices[key] = self.choice(label, partial(self._ask, key))
        self.answer = Tag("p", "lines verdict", role="status", aria_label="Difference")

    def _ask(self, key: str, value: str) -> None:
        self.asked[key] = value
        self.show()

    def show(self) -> None:
        view, solved = self.session.view, self.session.solved
        if view.tab != "groups" or not solved or not solved.groups:
            return
        if self.is_new("table", solved):
            self.reader.start(partial(_rows, solved), partial(self._read, solved), self.complain)
        for label, button in self.buttons.items():
            button.set(aria_pressed=label == solved.label(view.group))
        labels, held = list(solved.groups)[:_MOST_ROWS], (*solved.recipe.shared, *solved.recipe.fixed)
        names = [name for name in solved.fit().params if name not in held]
        lists = {"name": ["", *names], "first": labels, "second": labels[1:] + labels[:1]}
        asked = {key: value if (value := self.asked[key]) in lists[key] else lists[key][0] for key in lists}
        for key, choice in self.choices.items():
            choice.show([(value, value or "choose") for value in lists[key]], asked[key])
        if self.is_new("test", solved, asked, view.level):
            self.tester.cancel()
            self.answer.text = "Testing…" if asked["name"] else ""
            if asked["name"]:
                self.tester.start(
                    partial(_difference, solved, **asked, level=view.level),
                    self.answer.set_text,
                    self.complain,
                )

    def _read(self, solved: Solved, found: Any) -> None:
        rows, notes = found
        self.table.fill(rows, partial(self._add_rows, solved, rows))
        self.remarks.text = "\n".join(notes)
        self.show()

    def _add_rows(self, solved: Solved, rows: list[list[str]]) -> None:
        self.buttons, hues = {}, {label: colour(solved.numbers[label]) for label in solved.groups}
        with Tag("thead"), Tag("tr"):
            for k, name in enumerate(rows[0]):
                Tag("th", "" if k else "words", name)
        with Tag("tbody"):
            for label, *cells in rows[1:]:
                with Tag("tr"):
                    with Tag("td", "words"), Tag("div", "key"):
                        if label in hues and len(hues) <= MOST_GROUPS:
                            Tag("i").style(f"background: {hues[label]}")
                        choose = partial(self.session.look, group=label)
                        self.buttons[label] = self.button(
                            label, choose, "quiet", aria_disabled=label not in hues
                        )
                    for text in cells:
                        Tag("td", text=text)
