"""What `gradfit fit` prints and writes, of one fit or of many curves."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

import gradfit
from gradfit.cli import commands, values
from gradfit.cli.answers import Questions, answer_cells
from gradfit.cli.files import read_unknowns
from gradfit.cli.group_answers import GroupAnswers
from gradfit.cli.points import named_parts
from gradfit.cli.summaries import fit_json, fits_json, results_columns
from gradfit.cli.terminal import say, say_json
from gradfit.cli.values import typed
from gradfit.errors import GOOD_ENDINGS
from gradfit.results.tables import is_for_reading, side_by_side
from gradfit.results.unknowns import Unknowns

AXES = ("log_x", "log_y")
SHEET = ("title", "xlabel", "ylabel", "size", "dpi")
PLOT = (*AXES, *SHEET, "band", "level", "replicates", "kind")


class Showing:
    """Of one fit. `rival` fits the model of --compare."""

    def __init__(self, questions: Questions, result: Any, rival: Callable[[str], Any]) -> None:
        self.questions, self.result, self.rival = questions, result, rival
        self.command: commands.Fit = questions.command
        self.json: dict[str, Any] = {}
        self.blocks: list[str] = []
        self.cells: list[tuple[str, Any]] = []

    def show(self) -> bool:
        """Returns whether the fit ended well. What is certain comes first, so that no question can cost the fit."""
        command, result = self.command, self.result
        if not command.json:
            say(self._report())
        if command.save:
            result.save(command.save)
        if command.report:
            result.report(command.report)
        self._draw()
        try:
            self._ask()
            self._ask_of_either()
        finally:
            self._write_tables()
        if command.json:
            say_json(self._as_json() | self.json)
        elif any(self.blocks):
            say("\n" + "\n\n".join(filter(None, self.blocks)))
        return bool(np.isin(result.status, GOOD_ENDINGS).all())

    @cached_property
    def _drawn(self) -> Any:
        return named_parts(self.result, self.command.part)[0] if self.command.part else self.result

    @cached_property
    def _unknowns(self) -> Unknowns:
        command, questions = self.command, self.questions
        assert command.unknowns
        return read_unknowns(command, self._drawn, command.unknowns, questions.level, questions.sigma)

    def _report(self) -> str:
        return str(self.result)

    def _as_json(self) -> dict[str, Any]:
        return fit_json(self.result)

    def _plot(self, options: dict[str, Any]) -> None:
        if self.command.plot:
            drawn = self._unknowns if self.command.unknowns else self._drawn
            drawn.plot(self.command.plot, **options)

    def _draw(self) -> None:
        command, fit = self.command, self.result
        self._plot(typed(command, *PLOT))
        if command.animate:
            fit.animate(command.animate, **typed(command, *AXES))
        if command.contour:
            levels: dict[str, Any] = {"levels": command.level} if command.level else {}
            fit.contour(
                *command.contour, **levels, **typed(command, *(("size", "dpi") if command.plot else SHEET))
            )

    def _ask(self) -> None:
        self.json = self.questions.answers(self.result)
        self.blocks.append(self.questions.text(self.result, self.json))
        self.cells = [(name, [value]) for name, value in answer_cells(self.json)]

    def _ask_of_either(self) -> None:
        if text := self.command.compare:
            found = gradfit.compare(self.result, self.rival(text))
            self.blocks.append(found.sentence_on("the first model", text))
            self.json["comparison"] = {"model": text, **found._asdict(), "sentence": self.blocks[-1]}
        if self.command.unknowns:
            self.blocks.append(str(self._unknowns))
            self.json["unknowns"] = self._unknowns.columns()

    def _columns(self) -> dict[str, Any]:
        return results_columns([self.result])

    def _write_tables(self, **layout: Any) -> None:
        from gradfit.tables.writing import write_table  # it imports Polars

        command, questions = self.command, self.questions
        options = {"derive": questions.formulas, "only": values.items(command.only), "level": questions.level}
        if command.write:
            self.result.write(command.write, **options)
        if command.output and command.unknowns:
            self._unknowns.write(command.output)
        elif command.output and is_for_reading(command.output):
            self.result.write(command.output, **options, **layout)
        elif command.output:
            write_table(command.output, side_by_side([*self._columns().items(), *self.cells]))


class ShowingGroups(Showing):
    """Of many curves."""

    def _report(self) -> str:
        return str(self.result.text(self.questions.formulas))

    def _as_json(self) -> dict[str, Any]:
        return fits_json(self.result, self.questions.formulas, self.questions.level)

    @cached_property
    def _drawn(self) -> Any:
        return self.result

    def _draw(self) -> None:
        command, options = self.command, typed(self.command, *PLOT)
        if not command.unknowns:
            if command.differs or command.ratio:
                options.setdefault("kind", "overlay")
            if not command.band:  # the level is then for the questions, and maps would refuse it
                options.pop("level", None)
        self._plot(options)

    def _ask(self) -> None:
        answers = GroupAnswers(self.questions, self.result)
        self.json, self.blocks, self.cells = answers.json, answers.blocks, answers.cells

    def _columns(self) -> dict[str, Any]:
        return dict(self.result.columns(self.questions.formulas))

    def _write_tables(self, **layout: Any) -> None:
        super()._write_tables(wide=True)
