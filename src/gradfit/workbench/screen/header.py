"""The bar at the top: getting data, undo, the progress of a slow fit, saving and exporting."""

import time

from nicegui import ui

from gradfit.workbench.screen.controls import Tag
from gradfit.workbench.screen.export_dialog import ExportDialog
from gradfit.workbench.screen.opening import Opening
from gradfit.workbench.screen.part import Part
from gradfit.workbench.session import Session

_SLOW = 0.3  # seconds; a bar that came sooner would only flicker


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
            self.keep = self.button(
                "Keep fit", session.keep, title="Put this fit aside, to compare others with it"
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
            (self.keep, has_no_fit or any(own.recipe == session.recipe for own in session.work.kept)),
            (self.save, not session.work.files),
            (self.export, has_no_fit),
        ):
            button.set(aria_disabled=is_idle)  # unlike disabled, it keeps the focus
        self.message.text, self.alert.visible = session.alert, bool(session.alert)
        self._show_progress()

    def _show_progress(self) -> None:
        job = self.session.runner.job
        seconds = time.monotonic() - job.began if job else 0
        self.busy.visible = seconds > _SLOW
        if job and self.busy.visible:
            self.doing.text = f"{'Fitting' if self.session.opened else 'Reading'}, {seconds:.0f} s"
            self.progress.set(value=job.share)
