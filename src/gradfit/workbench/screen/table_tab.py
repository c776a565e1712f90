"""The table, a page at a time, with a box to leave each row out."""

from functools import partial
from typing import Any

import numpy as np

from gradfit.errors import InputError
from gradfit.workbench import left_out
from gradfit.workbench.answers import cell, real_outputs
from gradfit.workbench.call import whole_number
from gradfit.workbench.screen.controls import Tag
from gradfit.workbench.screen.part import Part
from gradfit.workbench.session import Session
from gradfit.workbench.solving import Solved
from gradfit.workbench.store import Opened

_PAGE, _MOST_COLUMNS = 50, 20
_OUTSIDE = "The range or the condition leaves this row out"


def _cells(own: Opened, first: int) -> list[list[str]]:
    """By column. Those of a text file are as it spells them, unless they were plain numbers.

    The last is each row's place in the file, by which messages name it.
    """
    columns = []
    for name in own.names[:_MOST_COLUMNS]:
        written = own.table.spellings(name) if name not in own.numeric else None
        try:
            values = own.table[name] if written is None else written
        except InputError:
            values = own.table.labels(name)
        columns.append([cell(value)[:80] for value in values[first : first + _PAGE]])
    places = [own.table.place(row) for row in range(first, min(first + _PAGE, own.size))]
    return [*columns, places] if columns else []


def _outside(solved: Solved) -> np.ndarray:
    """Marks the rows of all tables that the range or the condition leaves out, and no click."""
    firsts = np.cumsum([0, *[own.size for own in solved.opened]])
    is_outside = np.zeros(firsts[-1], bool)
    if solved.recipe.span or solved.recipe.where:
        for part in real_outputs(solved.fit()):
            points = part.points(solved.opened[part.table].table)
            is_outside[firsts[part.table] + points.rows[~points.used]] = True
    return is_outside & ~left_out.as_mask(solved.recipe.left_out, len(is_outside))


class TableTab(Part):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.first, self.reader = 0, self.runner()
        self.boxes: dict[int, Tag] = {}
        self.outside, self.sifter = np.zeros(0, bool), self.runner()
        with Tag("div", "toolbar"):
            self.caption = Tag("span", "muted")
            Tag("span", "spring")
            self.jump = self.field("Go to row", self._go_to, placeholder="go to #")
            self.earlier = self.button("Previous", lambda: self._turn(self.first - _PAGE))
            self.later = self.button("Next", lambda: self._turn(self.first + _PAGE))
        with Tag("div", "sheet", tabindex=0, role="region", aria_label="Rows"):
            self.table = Tag("table")

    @property
    def _before(self) -> int:
        return sum(own.size for own in self.session.opened[: self.session.number])

    def show(self) -> None:
        session = self.session
        if session.view.tab != "table" or not session.opened:
            return
        own = session.opened[session.number]
        if self.is_new("table", own):
            self.first = 0
        last = min(self.first + _PAGE, own.size)
        more = f"; the first {_MOST_COLUMNS} columns" if len(own.names) > _MOST_COLUMNS else ""
        self.caption.text = (
            f"Rows {self.first + 1:,} to {last:,} of {own.size:,}{more}" if own.size else "No rows yet"
        )
        self.earlier.set(aria_disabled=not self.first)
        self.later.set(aria_disabled=last == own.size)
        if self.is_new("page", own, self.first, self._before):
            self.reader.start(partial(_cells, own, self.first), partial(self._read, own), self.complain)
        solved = None if session.failure else session.solved
        if self.is_new("outside", solved):
            if solved:
                self.sifter.start(partial(_outside, solved), self._sifted, self.complain)
            else:
                self.sifter.cancel()
                self.outside = np.zeros(0, bool)
        self._show_boxes()

    def _sifted(self, outside: np.ndarray) -> None:
        self.outside = outside
        self._show_boxes()

    def _show_boxes(self) -> None:
        is_out = left_out.as_mask(self.session.recipe.left_out, max(self.boxes, default=0) + 1)
        for row, box in self.boxes.items():
            is_outside = row < len(self.outside) and bool(self.outside[row])
            box.set(aria_checked=not (is_out[row] or is_outside), aria_disabled=is_outside)
            box.set(title=_OUTSIDE if is_outside else None)

    def _read(self, own: Opened, columns: list[list[str]]) -> None:
        self.table.fill((own, self.first, self._before), partial(self._add_rows, own, columns))
        self.show()

    def _add_rows(self, own: Opened, columns: list[list[str]]) -> None:
        self.boxes = {}
        with Tag("thead"), Tag("tr"):
            for name in ("use", "#", *own.names[:_MOST_COLUMNS], "in the file") if columns else ():
                Tag("th", text=name)
        with Tag("tbody"):
            for row, (*cells, place) in enumerate(zip(*columns), self._before + self.first):
                with Tag("tr"):
                    with Tag("td"):
                        self.boxes[row] = self.button(
                            "", partial(self._toggle, row), role="checkbox", aria_label=f"Use row {row + 1}"
                        )
                    Tag("td", "muted", str(row + 1))
                    for text in cells:
                        Tag("td", text=text)
                    Tag("td", "muted", place)

    def _toggle(self, row: int) -> None:
        listed, size = self.session.recipe.left_out, sum(own.size for own in self.session.opened)
        if row < size:
            self.change(
                left_out=left_out.changed(listed, size, [row], not left_out.as_mask(listed, size)[row])
            )

    def _go_to(self, text: str) -> None:
        self.jump.show("")
        self._turn((whole_number(text, "A row") or 1) - 1 - self._before)

    def _turn(self, row: Any) -> None:
        size = self.session.opened[self.session.number].size if self.session.opened else 0
        self.first = int(np.clip(row, 0, max(size - 1, 0))) // _PAGE * _PAGE
        self.show()
