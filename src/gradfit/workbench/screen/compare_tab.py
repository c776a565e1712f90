"""The kept fits beside the present one: their curves on one plot, and their measures in a table."""

from functools import partial

from gradfit.errors import InputError
from gradfit.workbench.comparing import AGAINST, MEASURES, Entry, compared, data_of
from gradfit.workbench.jobs import CANCELLED
from gradfit.workbench.plot.figure import draw_rivals
from gradfit.workbench.plot.panels import panels_of
from gradfit.workbench.plot.sheet import Sheet, colour
from gradfit.workbench.refitting import Refitter
from gradfit.workbench.screen.chart import Drawn, left_out_of
from gradfit.workbench.screen.controls import Tag
from gradfit.workbench.session import Session
from gradfit.workbench.work import Kept

_PRESENT = "Present"


class CompareTab(Drawn):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.refitter = Refitter(session, self.runner(), self.show)
        self.add_chart("The curves of the kept fits")
        with Tag("div", "sheet rivals", role="region", aria_label="Kept fits", tabindex=0) as self.sheet:
            self.table = Tag("table")

    def show(self) -> None:
        session, view, box, fits = self.session, self.session.view, self.box, list(self.session.work.kept)
        if session.solved and all(own.recipe != session.solved.asked for own in fits):
            fits.append(Kept(name=_PRESENT, recipe=session.solved.asked))
        count, present = len(session.work.kept), session.solved
        outcomes = self.refitter.outcomes([own.recipe for own in fits], may_fit=view.tab == "compare")
        looks = view.group, view.log_x, view.log_y, box
        if view.tab != "compare" or not box or not self.is_new("fits", fits, count, outcomes, present, looks):
            return

        def draw() -> tuple[Sheet, list[Entry], int]:
            if not count:
                raise InputError("Press Keep fit, then change the model. Kept fits are compared here.")
            entries = compared(fits, outcomes, view.group)
            rivals = {k: panels_of(own.solved, view.group) for k, own in enumerate(entries) if own.solved}
            host = present or next((entry.solved for entry in entries if entry.solved), None)
            if not host:
                return Sheet(), entries, count
            panels, group = panels_of(host, view.group), host.label(view.group)
            return draw_rivals(panels, rivals, view, group, left_out_of(host), box), entries, count

        self.paint(draw, self._drawn)

    def _drawn(self, result: tuple[Sheet, list[Entry], int]) -> None:
        sheet, entries, count = result
        self.put(sheet)
        self.sheet.visible = True
        self.table.fill((entries, count), partial(self._add_rows, entries, count))

    def cannot_draw(self, reason: InputError | str) -> None:
        self.sheet.visible = False
        super().cannot_draw(reason)

    def _add_rows(self, entries: list[Entry], count: int) -> None:
        with Tag("thead"), Tag("tr"):
            for name in ("fit", "model", *MEASURES, *AGAINST, ""):
                Tag("th", "words" if name in ("fit", "model") else "", name)
        with Tag("tbody"):
            for number, entry in enumerate(entries):
                with Tag("tr"):
                    self._add_row(number, entry, number < count)
                with Tag("tr", "details"), Tag("td", "words muted", colspan=len(MEASURES) + len(AGAINST) + 3):
                    against = f"; against {entry.reference}" if entry.reference else ""
                    Tag("span", "source", data_of(entry.kept.recipe) + against)
                    Tag("span", text=entry.values)

    def _add_row(self, number: int, entry: Entry, is_kept: bool) -> None:
        name, recipe = entry.kept.name, entry.kept.recipe
        with Tag("td", "words"), Tag("div", "key"):
            Tag("i").style(f"background: {colour(number)}")
            if is_kept:
                self.field(f"Name of {name}", partial(self._rename, number)).show(name)
            else:
                Tag("span", text=name)
        with Tag("td", "words model-cell"):
            model = " | ".join(dataset.model for dataset in recipe.datasets)
            ranking = entry.solved.fit().ranking if entry.solved else ()
            model += f" → {ranking[0].model}" if ranking else ""
            Tag("code", text=model, title=model)
        for text in entry.measures:
            Tag("td", text=text)
        for text in entry.against:
            Tag("td", "muted reason" if len(entry.against) == 1 else "", text, colspan=3 - len(entry.against))
        with Tag("td"):
            if entry.outcome is None:
                self.button(
                    "Cancel", partial(self.refitter.cancel, recipe), "small", aria_label=f"Cancel {name}"
                )
            elif entry.outcome is CANCELLED:
                self.button(
                    "Fit again", partial(self.refitter.retry, recipe), "small", aria_label=f"Fit {name} again"
                )
            elif is_kept:
                self.button(
                    "Open", partial(self.session.reopen, entry.kept), "small", aria_label=f"Open {name}"
                )
            if is_kept:
                self.button("×", partial(self._replace, number), "quiet icon", aria_label=f"Remove {name}")

    def _replace(self, number: int, *others: Kept) -> None:
        work = self.session.work
        self.session.advance(work.but(kept=[*work.kept[:number], *others, *work.kept[number + 1 :]]))

    def _rename(self, number: int, name: str) -> None:
        kept = self.session.work.kept[number]
        self._replace(number, kept.but(name=name.strip() or kept.name))
