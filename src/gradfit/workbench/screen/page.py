"""The screen as a whole: data on the left, the model above its plot, and the results on the right."""

from functools import partial
from pathlib import Path
from typing import Any

from nicegui import context, ui

from gradfit.workbench.screen.compare_tab import CompareTab
from gradfit.workbench.screen.controls import Tag
from gradfit.workbench.screen.data_card import DataCard
from gradfit.workbench.screen.descent_tab import DescentTab
from gradfit.workbench.screen.export_dialog import ExportDialog
from gradfit.workbench.screen.groups_tab import GroupsTab
from gradfit.workbench.screen.header import Header
from gradfit.workbench.screen.model_card import ModelCard
from gradfit.workbench.screen.opening import Opening
from gradfit.workbench.screen.part import Part
from gradfit.workbench.screen.plot_tab import PlotTab
from gradfit.workbench.screen.results import Results
from gradfit.workbench.screen.settings import Settings
from gradfit.workbench.screen.table_tab import TableTab
from gradfit.workbench.session import Session
from gradfit.workbench.transfers import Transfers

ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16">'
    '<path d="M2 2C4 12 8 13 14 13" fill="none" stroke="#d55e00" stroke-width="2.5" stroke-linecap="round"/></svg>'
)
_STATIC = Path(__file__).parents[1] / "static"
_TABS: dict[str, type[Part]] = {
    "plot": PlotTab, "table": TableTab, "groups": GroupsTab, "descent": DescentTab, "compare": CompareTab,
}  # fmt: skip


class Page(Part):
    def __init__(self, session: Session, transfers: Transfers) -> None:
        super().__init__(session)
        opening, exports = Opening(session), ExportDialog(session, transfers)
        self.parts: list[Part] = [opening, exports, Header(session, opening, exports)]
        opening.add_welcome()
        with Tag("main", "bench") as self.bench:
            with Tag("aside", "left", aria_label="Data and noise"):
                self.parts += [DataCard(session), Settings(session)]
            with Tag("div", "middle"):
                self.parts.append(ModelCard(session))
                plot = self._add_tabs()
            with Tag("aside", "right", aria_label="Results"):
                self.parts.append(Results(session, plot.try_out))

    def _add_tabs(self) -> Any:
        with Tag("nav", "tabs", aria_label="Views"):
            self.tabs = {
                name: self.button(name.capitalize(), partial(self.session.look, tab=name)) for name in _TABS
            }
        self.panes, parts = {}, {}
        for name, kind in _TABS.items():
            with Tag("section", f"pane {name}", aria_label=name.capitalize()) as self.panes[name]:
                parts[name] = kind(self.session)
        self.parts += parts.values()
        return parts["plot"]

    def show(self) -> None:
        session = self.session
        if session.view.tab == "groups" and not session.recipe.by:
            session.view = session.view.but(tab="plot")
        self.bench.visible, self.tabs["groups"].visible = (
            bool(session.recipe.datasets),
            bool(session.recipe.by),
        )
        self.tabs["compare"].text = f"Compare ({len(session.work.kept)})" if session.work.kept else "Compare"
        for name, tab in self.tabs.items():
            tab.set(aria_current=name == session.view.tab)
            self.panes[name].visible = name == session.view.tab
        for part in self.parts:
            part.show()


def build_page(session: Session, transfers: Transfers) -> None:
    ui.add_css(_STATIC / "page.css")
    ui.add_head_html(f"<script>{(_STATIC / 'page.js').read_text('utf-8')}</script>")
    page = Page(session, transfers)
    page.show()
    session.listeners.append(page.show)
    context.client.on_delete(lambda: session.listeners.remove(page.show))
