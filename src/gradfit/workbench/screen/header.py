"""The bar at the top: getting data, undo, the progress of a slow fit, saving and exporting."""

import time

from nicegui import ui

from gradfit.workbench.screen.controls import Tag
from gradfit.workbench.screen.export_dialog import ExportDialog
from gradfit.workbench.screen.opening import Opening
from gradfit.workbench.screen.part import Part
from gradfit.workbench.session import Session


class Header(Part):
    def __init__(self, session: Session, opening: Opening, exports: ExportDialog) -> None:
        super().__init__(session)
        with Tag("header", "bar"):
            Tag("h1", text="gradfit")
            self.picker("Open…", classes="quiet")
            self.button("Paste…", opening.paste.open, "quiet")
            self.button("Examples…", opening.examples.open, "quiet")
            Tag("span", "rule")
            self.undo = self.button("Undo", session.undo, "quiet undo", title="Ctrl+Z")
            self.redo = self.button("Redo", session.redo, "quiet redo", title="Ctrl+Shift+Z")
            Tag("span", "spring")
            with Tag("div", "busy", role="status") as self.busy:
                self.doing = Tag("span")
                self.progress = Tag("progress", aria_label="Progress")
                self.button("Cancel", session.cancel, "small")
            Tag("span", "spring")
            # Even while it is dimmed it answers a click, with the reason.
            self.keep = Tag("button", text="Keep fit").on(
                "click", lambda: session.attempt(session.keep), args=[]
            )
            self.save = self.button("Save work", exports.save_work)
            self.export = self.button("Export…", exports.open, "primary")
        with Tag("div", "alert", role="alert") as self.alert:
            self.message = Tag("span")
            self.button("Dismiss", lambda: session.warn(""), "small")
        ui.timer(0.15, self._show_progress)

    def show(self) -> None:
        session = self.session
        has_no_fit = not session.solved or bool(session.failure)
        for button, is_idle in (
            (self.undo, not session.past),
            (self.redo, not session.future),
            (self.keep, bool(session.why_not_keep)),
            (self.save, not session.work.files),
            (self.export, has_no_fit),
        ):
            button.set(aria_disabled=is_idle)  # unlike disabled, it keeps the focus
        self.keep.set(title=session.why_not_keep or "Put this fit aside, to compare others with it")
        self.alert.flag("news", session.alert_is_news)
        self.message.text, self.alert.visible = session.alert, bool(session.alert)
        self._show_progress()

    def _show_progress(self) -> None:
        session = self.session
        runner = session.reader if session.reader.job else session.runner
        self.busy.visible = runner.is_slow
        if (job := runner.job) and self.busy.visible:
            doing = "Fitting" if session.opened and runner is session.runner else "Reading"
            self.doing.text = f"{doing}, {time.monotonic() - job.began:.0f} s"
            self.progress.set(value=job.share)
