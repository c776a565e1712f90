"""What `gradfit fit` is asked beside the fit: predictions, inversions, intervals and the like."""

import math
from typing import Any

from gradfit.cli import commands, points, values
from gradfit.errors import InputError
from gradfit.formula.parser import parse_expression
from gradfit.results.fit import Fit
from gradfit.results.text import with_error
from gradfit.text import aligned


def checked_level(level: float | None) -> float:
    if level is not None and not 0 < level < 1:
        raise InputError(f"--level must lie between 0 and 1, as 0.95 does, not {level:g}.")
    return level or points.LEVEL


def checked_sigma(sigma: Any) -> Any:
    if isinstance(sigma, float) and not 0 < sigma < math.inf:
        raise InputError(f"--new-sigma must be a positive number, not {sigma:g}.")
    return sigma


class Questions:
    """Checks what it can before the fit. `answers` is ready for JSON, and `text` puts the same in words."""

    def __init__(self, command: commands.Fit) -> None:
        self.command, self.level = command, checked_level(command.level)
        self.sigma = checked_sigma(command.new_sigma)
        self.targets = [values.number(text, "--invert") for text in values.items(command.invert)]
        self.formulas = [parse_expression(text).text for text in command.derive or ()]

    def answers(self, fit: Fit) -> dict[str, Any]:
        command = self.command
        answers: dict[str, Any] = {}
        if self.formulas:
            derived = fit.derived | {text: fit.derive(text) for text in self.formulas}
            answers["derived"] = {name: dict(zip(("value", "error"), pair)) for name, pair in derived.items()}
        if command.intervals:
            names = [
                *[name for name in fit.params if name in fit._solution.plan.free],
                *fit.derived,
                *self.formulas,
            ]
            answers["intervals"] = {name: fit.interval(name, self.level) for name in names}
        if command.predict:
            typed = points.typed_points(fit._solution, command.predict, command.day_first)
            answers["predictions"] = points.prediction_records(fit, typed, self.level, self.sigma)
        if self.targets:
            answers["inversions"] = points.inversions(fit, self.targets, self.level, self.sigma)
        if answers.keys() - {"derived"}:
            answers["level"] = self.level
        if command.explain:
            from gradfit.results.explain import explain

            answers["explanation"] = explain(fit._solution)
        return answers

    def text(self, fit: Fit, answers: dict[str, Any]) -> str:
        found = fit._solution
        derived = [(text, *with_error(*answers["derived"][text].values())) for text in self.formulas]
        blocks = ["\n".join(f"{text} = {value} ± {error}" for text, value, error in derived)]
        if intervals := answers.get("intervals"):
            rows = [[f"{100 * self.level:g}% profile interval", "value", "low", "high"]]
            rows += [
                [f"  {name}", *points.rounded(fit.derive(name)[0], *ends)] for name, ends in intervals.items()
            ]
            blocks.append(aligned(rows, left=1))
        blocks += [
            points.prediction_text(found, record, self.level) for record in answers.get("predictions", ())
        ]
        blocks += [
            points.inversion_text(found, record, self.level) for record in answers.get("inversions", ())
        ]
        return "\n\n".join(filter(None, [*blocks, answers.get("explanation")]))
