"""Getting data: the empty screen, the examples, and the dialog for pasted cells."""

from functools import partial

from gradfit.workbench.examples import EXAMPLES, Example
from gradfit.workbench.screen.controls import Dialog, Tag
from gradfit.workbench.screen.part import Part
from gradfit.workbench.session import Session
from gradfit.workbench.store import MOST_MEGABYTES
from gradfit.workbench.work import View

_KINDS = "CSV, text, Excel, Parquet or saved work"
_USE_CELLS = """(event) => {
    const dialog = event.target.closest("dialog");
    uploadCells(dialog.querySelector("textarea").value);
    dialog.close();
}"""


class Opening(Part):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        with Dialog("Examples") as self.examples:
            self._add_examples()
        with Dialog("Paste cells") as self.paste:
            Tag("p", "muted", "Copy the cells in your spreadsheet, with their headings, and paste them here.")
            Tag("textarea", "cells", aria_label="Cells", autofocus=True, spellcheck="false")
            with Tag("footer"):
                Tag("button", "primary", "Use these cells").on("click", js_handler=_USE_CELLS)

    def add_welcome(self) -> None:
        with Tag("main", "welcome") as self.welcome:
            with Tag("div", "target"):
                Tag("h2", text="Drop a file here, or paste cells from a spreadsheet")
                Tag("p", "muted", f"{_KINDS}, of up to {MOST_MEGABYTES} MB. It stays on this computer.")
                self.picker("Choose a file…", classes="primary")
            Tag("h3", text="Or start from an example")
            self._add_examples()

    def _add_examples(self) -> None:
        with Tag("div", "cards"):
            for example in EXAMPLES:
                with self.button("", partial(self._open, example), "card"):
                    Tag("strong", text=example.title)
                    Tag("span", "muted", example.about)
        Tag("p", "hint", "The examples' data is synthetic.")

    def _open(self, example: Example) -> None:
        self.examples.close()
        tab = "descent" if "method" in example.options else "plot"
        self.session.open(example.recipe(self.session.store), View().but(tab=tab))

    def show(self) -> None:
        self.welcome.visible = not self.session.recipe.datasets
