"""What `gradfit fit` is asked beside the fit: predictions, inversions, intervals and the like."""

import math
from typing import Any

from gradfit.cli import commands, points, values
from gradfit.cli.summaries import pairs_json
from gradfit.errors import InputError
from gradfit.formula.parser import parse_expression
from gradfit.results.fit import Fit
from gradfit.results.text import plus_minus
from gradfit.text import aligned


def checked_level(level: float | None) -> float:
    if level is not None and not 0 < level < 1:
        raise InputError(f"--level must lie between 0 and 1, as 0.95 does, not {level:g}.")
    return level or 0.95


def checked_sigma(sigma: Any) -> Any:
    if isinstance(sigma, float) and not 0 < sigma < math.inf:
        raise InputError(f"--new-sigma must be a positive number, not {sigma:g}.")
    return sigma


class Questions:
    """The questions of one command, checked before the fit. The answers come for JSON, as text and as columns."""

    def __init__(self, command: commands.Fit) -> None:
        self.command, self.level = command, checked_level(command.level)
        self.sigma = checked_sigma(values.number_or_text(command.new_sigma))
        if isinstance(self.sigma, str) and (command.predict or command.invert):
            raise InputError(
                f"--new-sigma needs a number here, not {self.sigma!r}. A column is for --unknowns."
            )
        self.targets = [values.number(text, "--invert") for text in values.items(command.invert)]
        self.formulas = [parse_expression(text).text for text in command.derive or ()]

    def answers(self, fit: Fit) -> dict[str, Any]:
        answers: dict[str, Any] = {}
        if self.formulas:
            answers["derived"] = pairs_json(fit.derived | {text: fit.derive(text) for text in self.formulas})
        if self.command.intervals:
            answers["intervals"] = {name: fit.interval(name, self.level) for name in self._names(fit)}
        answers |= self.of_curve(fit)
        if answers.keys() - {"derived"}:
            answers["level"] = self.level
        if self.command.explain:
            answers["explanation"] = fit.explain()
        return answers

    def _names(self, fit: Fit) -> list[str]:
        return [name for name in (*fit.params, *fit.derived, *self.formulas) if name not in fit.fixed]

    def of_curve(self, fit: Fit, is_one_of_many: bool = False) -> dict[str, Any]:
        """Those that each of many curves is asked for itself."""
        command = self.command
        answers: dict[str, Any] = {}
        if command.bootstrap is not None:
            refits = fit.bootstrap(command.bootstrap, command.seed or 0)
            intervals = {name: refits.interval(name, self.level) for name in self._names(fit)}
            answers["bootstrap"] = {
                "n": refits.n,
                "failed": refits.failed,
                "errors": refits.errors,
                "intervals": intervals,
            }
        if command.predict:
            parts = points.real_parts(fit, command.part)
            typed = points.typed_points(parts, command.predict, command.day_first)
            answers["predictions"] = points.predictions(parts, typed, self.level, self.sigma)
        if self.targets:
            parts = points.real_parts(fit, command.part)
            answers["inversions"] = points.inversions(
                parts, self.targets, self.level, self.sigma, is_one_of_many
            )
        return answers

    def text(self, fit: Fit, answers: dict[str, Any]) -> str:
        blocks = ["\n".join(f"{text} = {plus_minus(**answers['derived'][text])}" for text in self.formulas)]
        if intervals := answers.get("intervals"):
            blocks.append(_interval_table(fit, self.level, "profile", intervals))
        if refits := answers.get("bootstrap"):
            table = _interval_table(fit, self.level, "bootstrap", refits["intervals"])
            blocks.append(f"{table}\nFrom {refits['n']:,} refits, of which {refits['failed']:,} failed.")
        blocks += [points.prediction_text(record, self.level) for record in answers.get("predictions", ())]
        blocks += [points.inversion_text(record, self.level) for record in answers.get("inversions", ())]
        return "\n\n".join(filter(None, [*blocks, answers.get("explanation")]))


def _interval_table(fit: Fit, level: float, kind: str, intervals: dict[str, Any]) -> str:
    rows = [[f"  {name}", *points.rounded(fit.derive(name)[0], *ends)] for name, ends in intervals.items()]
    return aligned([[f"{100 * level:g}% {kind} interval", "value", "low", "high"], *rows], left=1)


def answer_cells(answers: dict[str, Any]) -> list[tuple[str, Any]]:
    """The heading and the value of each column that the answers add to the fit's row."""
    cells = []
    for name, derived in answers.get("derived", {}).items():
        cells += [(name, derived["value"]), (f"{name}_error", derived["error"])]
    for name, (low, high) in answers.get("intervals", {}).items():
        cells += [(f"{name}_low", low), (f"{name}_high", high)]
    for name, ends in answers.get("bootstrap", {}).get("intervals", {}).items():
        cells += zip((f"{name}_bootstrap_low", f"{name}_bootstrap_high"), ends)
    asked = [(f"{r['part']} at {points.place(r)}", r["value"], r) for r in answers.get("predictions", ())]
    asked += [
        (f"{r['input']} at {r['part']} = {r['y']:.12g}", r["x"], r) for r in answers.get("inversions", ())
    ]
    for name, value, record in asked:
        cells.append((name, value))
        for kind in points.BANDS:
            cells += zip((f"{name} {kind}_low", f"{name} {kind}_high"), record.get(kind) or ())
    return cells
