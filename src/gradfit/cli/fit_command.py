"""`gradfit fit`: one fit, several methods side by side, or a curve for each group of rows."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

import gradfit
from gradfit.cli import commands, values
from gradfit.cli.answers import Questions, answer_cells
from gradfit.cli.files import check_outputs, on_cluster, read_matrix, read_table
from gradfit.cli.summaries import comparison, fit_json, results_columns
from gradfit.cli.terminal import notes_json, say, say_json
from gradfit.cli.values import given, refuse
from gradfit.data.inputs import words_in
from gradfit.descent.methods import Descent
from gradfit.errors import GOOD_ENDINGS, InputError
from gradfit.files import PathLike
from gradfit.results.fit import Fit, animate_descents, plot_descents
from gradfit.tables.table import distinct
from gradfit.tables.writing import write_table

_AXES = ("log_x", "log_y")
_ABOUT_ONE_FIT: tuple[str, ...] = (
    "predict",
    "invert",
    "derive",
    "intervals",
    "explain",
    "watch",
    "report",
    "save",
)
_ABOUT_ONE_FIT += ("bootstrap", "contour")


def run_fit(command: commands.Fit) -> bool:
    model, methods = _model(command.model or ["line"]), values.methods(command)
    _refuse_idle_options(command, len(methods))
    options: dict[str, Any] = {
        "start": values.named(command.start, "--start", values.number),
        "fixed": values.named(command.fixed, "--fixed", values.number),
        "bounds": values.named(command.bounds, "--bounds", values.span),
        "sigma": values.number_or_text(command.sigma),
        "sigma_x": values.by_input(command.sigma_x, "--sigma-x"),
        "weights": values.number_or_text(command.weights),
        "where": command.where,
        "loss": command.loss,
        "noise": command.noise,
        "trials": values.number_or_text(command.trials),
        "censored": command.censored,
        "priors": values.named(command.priors, "--priors", values.prior),
    }
    if command.covariance:
        refuse(command, ["sigma"], "says what --covariance does. Give one of them.")
        options["sigma"] = read_matrix(command.covariance)

    def run_on(data: Any, columns: Sequence[str], paths: Sequence[PathLike]) -> bool:
        check_outputs(command, [*paths, *filter(None, [command.covariance])])
        x, y, by = (values.names(texts, columns) or None for texts in (command.x, command.y, command.by))
        if by:
            shared = values.names(command.shared)
            fits = gradfit.fit_many(
                model, x, y, data=data, by=by, shared=shared, method=methods[0] or "auto", **options
            )
            return _show_groups(command, fits)
        fit = partial(gradfit.fit, model, x, y, data=data, **options)
        return _compare(command, fit, methods) if len(methods) > 1 else _fit_once(command, fit, methods[0])

    if command.scheduler:
        with on_cluster(command, command.file, command.scheduler) as (frame, paths):
            return run_on(frame, list(frame.columns), paths)
    typed = [*values.names(command.x), *values.names(command.y), *values.names(command.by)]
    typed += [*(command.sigma_x or ()), *[value for _, value in values.pairs(command.sigma_x)]]
    typed += [command.trials or "", command.censored or "", command.noise]
    table = read_table(
        command,
        command.file,
        words_in([*filter(None, typed), model, command.where, command.sigma, command.weights]),
    )
    return run_on(table, table.names, table.paths)


def _model(words: list[str]) -> str:
    """The shell splits a formula, and expands a pattern, unless it is in quotes."""
    if os.path.isfile(words[0]) and "." in words[0]:
        raise InputError(
            f'{words[0]} is a file, not a model. For several files, quote a pattern: "runs/*.csv".'
        )
    if len(words) > 1:
        raise InputError(f"Got {len(words)} words as the model: {' '.join(words)}. Put a formula in quotes.")
    return words[0].strip()


def _refuse_idle_options(command: commands.Fit, methods: int) -> None:
    if command.by:
        if methods > 1:
            raise InputError("--by fits by one method. Give one --method and one --learning-rate.")
        idle = [*_ABOUT_ONE_FIT, "animate"]
        refuse(command, idle, "is for one curve. Choose it with --where, in place of --by.")
    else:
        refuse(command, ["shared"], "needs groups to share between. Add --by.")
    if methods > 1:
        refuse(command, [*_ABOUT_ONE_FIT, "band", "level"], "is for one fit. Give one method and one rate.")
    for options, users in (
        (_AXES, ["plot", "animate", "watch"]),
        (["band"], ["plot"]),
        (["new_sigma"], ["predict", "invert"]),
        (["level"], ["intervals", "predict", "invert", "plot", "bootstrap", "contour"]),
    ):
        if not given(command, *users):
            refuse(command, options, f"has no effect here. Add {' or '.join(map(values.flag, users))}.")


def _typed(command: commands.Fit, *options: str) -> dict[str, Any]:
    """What was not typed is left to the library's defaults."""
    return {name: getattr(command, name) for name in given(command, *options)}


def _fit_once(command: commands.Fit, fit_by: Callable[..., Fit], method: Descent | None) -> bool:
    questions, axes = Questions(command), _typed(command, *_AXES)
    if command.watch:
        from gradfit.pictures.watch import watch

        fit = watch(lambda callback: fit_by(method=method or "auto", callback=callback), **axes)
    else:
        fit = fit_by(method=method or "auto")
    if not command.json:
        say(fit)  # first, so that a question with no answer does not cost the fit
    if command.save:
        fit.save(command.save)
    if command.plot:
        fit.plot(command.plot, **axes, **_typed(command, "band", "level"))
    if command.animate:
        fit.animate(command.animate, **axes)
    if command.report:
        fit.report(command.report)
    if command.contour:
        levels: dict[str, Any] = {"levels": command.level} if command.level else {}
        fit.contour(*command.contour, **levels)
    answers: dict[str, Any] = {}
    try:
        answers = questions.answers(fit)
    finally:
        if command.output:
            cells = [
                *results_columns([fit]).items(),
                *[(name, [value]) for name, value in answer_cells(fit, answers)],
            ]
            names, columns = zip(*cells)
            write_table(command.output, dict(zip(distinct(names), columns)))
    if command.json:
        say_json(fit_json(fit) | answers)
    elif answers:
        say("\n" + questions.text(fit, answers))
    return fit.status in GOOD_ENDINGS


def _compare(command: commands.Fit, fit_by: Callable[..., Fit], methods: list[Descent | None]) -> bool:
    fits = [fit_by(method=method or "auto") for method in methods]
    best = min(fits, key=lambda fit: (fit.status not in GOOD_ENDINGS, fit.history[-1].loss))
    if not command.json:
        say(best, comparison(fits, "loss"))
    if command.output:
        write_table(command.output, results_columns(fits))
    for draw, path in ((plot_descents, command.plot), (animate_descents, command.animate)):
        if path:
            draw(fits, path, **_typed(command, *_AXES))
    if command.json:
        say_json(fit_json(best) | {"runs": [fit_json(fit) for fit in fits]})
    return all(fit.status in GOOD_ENDINGS for fit in fits)


def _show_groups(command: commands.Fit, fits: Any) -> bool:
    if not command.json:
        say(fits)
    if command.output:
        write_table(command.output, fits.columns())
    if command.plot:
        fits.plot(command.plot, **_typed(command, *_AXES, "band", "level"))
    if command.json:
        results = {
            name: getattr(fits, name) for name in ("params", "errors", "noise_params", "rss", "converged")
        }
        say_json({"keys": fits.keys, **results, "status": fits.status.tolist(), **notes_json(fits.notes)})
    return bool(np.isin(fits.status, GOOD_ENDINGS).all())
