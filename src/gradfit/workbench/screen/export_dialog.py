"""Exporting the figure, the table, the report, the fit and the code; and saving the work."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePath

from nicegui import ui

from gradfit.errors import InputError
from gradfit.workbench import exports, scripts
from gradfit.workbench.answers import in_words
from gradfit.workbench.saving import SUFFIX, save_work
from gradfit.workbench.screen.controls import Dialog, Tag
from gradfit.workbench.screen.part import Part
from gradfit.workbench.session import STILL_RUNNING, Session
from gradfit.workbench.solving import Solved
from gradfit.workbench.store import bare_name
from gradfit.workbench.transfers import Transfers

_FILES: dict[str, tuple[exports.Writer, dict[str, str]]] = {
    "Figure": (exports.write_figure, exports.FIGURES),
    "Table": (exports.write_table, exports.TABLES),
    "Report": (exports.write_report, {"HTML": ".html"}),
    "Saved fit": (exports.write_fit, {"JSON": ".json"}),
}
_CONTENTS = (
    "The figure shows the fitted points over their whole range: it has neither the points left out nor the zoom. "
    "Several groups are drawn without bands. "
    "The report holds the equation, values and standard errors, quality, notes, plot and descent; with groups, the "
    "values, notes and plot of all. Intervals and your own derived quantities are in the table and the code."
)
_COPY = """async (event) => {
    await navigator.clipboard.writeText(event.target.closest("section").querySelector("pre").textContent);
    event.target.classList.add("done");
}"""


class ExportDialog(Part):
    def __init__(self, session: Session, transfers: Transfers) -> None:
        super().__init__(session)
        self.transfers, self.solved = transfers, session.solved
        with Dialog("Export", "wide") as self.dialog:
            with Tag("div", "exports"):
                for title, (write, suffixes) in _FILES.items():
                    with Tag("div"):
                        Tag("h3", text=title)
                        for words, suffix in suffixes.items():
                            self.button(
                                words, partial(self._export, write, suffix), aria_label=f"{title} as {words}"
                            )
                        if write is exports.write_figure:
                            self.width = self.choice("Width", lambda width: session.look(figure_width=width))
            Tag("p", "hint contents", _CONTENTS)
            self.state = Tag("p", "hint", role="status")
            self.code = Tag("div")

    def show(self) -> None:
        self.width.show(exports.WIDTHS, self.session.view.figure_width)

    @property
    def _stem(self) -> str:
        return PurePath(bare_name(self.session.work.files[0].name)).stem

    def open(self) -> None:
        """What is exported is the fit that was on the screen at this moment."""
        if not self.session.is_current:
            raise InputError(STILL_RUNNING)
        self.solved, self.state.text = self.session.solved, ""
        assert self.solved
        self.code.fill(
            (self.solved, self.session.work.asked.derive, self.session.view.level),
            partial(self._add_code, self.solved),
        )
        self.dialog.open()

    def _add_code(self, solved: Solved) -> None:
        derive = exports.known(solved, self.session.work.asked.derive)
        with Tag("div", "scripts"):
            for title, write, suffix in (
                ("Python", scripts.python, ".py"),
                ("Command", scripts.command, ".sh"),
            ):
                with Tag("section"):
                    try:
                        self._add_script(title, write(solved, derive, self.session.view.level), suffix)
                    except InputError as error:
                        Tag("h3", text=title)
                        Tag("p", "fault", str(error))
        with Tag("footer", "reads"):
            Tag("span", "muted", "The code reads")
            for file, name in scripts.file_names(solved.recipe).items():
                copy = partial(shutil.copyfile, self.session.store.path(file))
                self.button(bare_name(name), partial(self._download, bare_name(name), copy), "link")
            if condition := scripts.long_condition(solved.recipe):
                self.button(
                    scripts.CONDITION_FILE,
                    partial(self._download_text, scripts.CONDITION_FILE, condition),
                    "link",
                )

    def _add_script(self, title: str, text: str, suffix: str) -> None:
        with Tag("div", "heading"):
            Tag("h3", text=title)
            Tag("span", "spring")
            Tag("button", "small copy", "Copy", aria_label=f"Copy the {title}").on("click", js_handler=_COPY)
            save = partial(self._download_text, f"fit-{self._stem}{suffix}", text)
            self.button("Download", save, "small", aria_label=f"Download the {title}")
        Tag("pre", text=text, tabindex=0, role="region", aria_label=title)

    def _export(self, write: exports.Writer, suffix: str) -> None:
        assert self.solved
        if write is exports.write_table:
            write = partial(exports.write_table, derive=self.session.work.asked.derive)
        self._download(f"{self._stem}-fit{suffix}", partial(write, self.solved, self.session.view), suffix)

    def save_work(self) -> None:
        session = self.session
        write = partial(save_work, store=session.store, work=session.work, view=session.view)
        self._download(self._stem + SUFFIX, write, failed=self.complain)

    def _download_text(self, name: str, text: str) -> None:
        self._download(name, lambda path: path.write_text(text, "utf-8"))

    def _download(
        self,
        name: str,
        write: Callable[[Path], object],
        suffix: str = "",
        failed: Callable[[InputError], None] | None = None,
    ) -> None:
        def ready(address: str) -> None:
            self.state.text = ""
            with self.dialog:
                ui.download.from_url(address, name)

        self.state.text = f"Writing {name}…"
        prepare = partial(self.transfers.prepare, name, write, suffix)
        self.runner().start(prepare, ready, failed or (lambda error: self.state.set_text(in_words(error))))
