"""`gradfit fit`: one fit, several methods side by side, or a curve for each group of rows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

import gradfit
from gradfit.cli import commands, values
from gradfit.cli.answers import Questions, answer_cells
from gradfit.cli.files import check_outputs, on_cluster, read_matrix, read_table
from gradfit.cli.model_words import pairs_in
from gradfit.cli.points import named_parts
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
_ABOUT_ONE_FIT += ("bootstrap", "contour", "part")


def run_fit(command: commands.Fit) -> bool:
    pairs, methods = pairs_in([command.file, *(command.model or ())]), values.methods(command)
    models = [pair.model for pair in pairs]
    if len(pairs) > 1:
        refuse(command, ["by", "scheduler"], "is for one table. Give one FILE and one MODEL.")
    _refuse_idle_options(command, len(methods))
    options: dict[str, Any] = {
        "start": values.named(command.start, "--start", values.number),
        "fixed": values.named(command.fixed, "--fixed", values.number),
        "bounds": values.named(command.bounds, "--bounds", values.span),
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

    def run_on(tables: Sequence[Any], columns: Sequence[str], paths: Sequence[PathLike]) -> bool:
        check_outputs(
            command, [*paths, *filter(None, [command.covariance, *[own.model_file for own in pairs]])]
        )
        x, y, by = (values.names(texts, columns) or None for texts in (command.x, command.y, command.by))
        stated = {
            name: values.by_name(getattr(command, name), values.flag(name), columns, what)
            for name, what in (("sigma", "output"), ("weights", "output"), ("sigma_x", "input"))
        }
        model, data = (models, tables) if len(pairs) > 1 else (models[0], tables[0])
        arguments: dict[str, Any] = stated | options | {"data": data}
        if by:
            shared = values.names(command.shared)
            fits = gradfit.fit_many(
                models[0], x, y, by=by, shared=shared, method=methods[0] or "auto", **arguments
            )
            return _show_groups(command, fits)
        fit = partial(gradfit.fit, model, x, y, **arguments)
        return _compare(command, fit, methods) if len(methods) > 1 else _fit_once(command, fit, methods[0])

    if command.scheduler:
        with on_cluster(command, command.file, command.scheduler) as (frame, paths):
            return run_on([frame], list(frame.columns), paths)
    noises = [*(command.sigma or ()), *(command.weights or ()), *(command.sigma_x or ())]
    typed = [*values.names(command.x), *values.names(command.y), *values.names(command.by)]
    typed += [*noises, *[value for _, value in values.pairs(noises)]]
    typed += [command.trials or "", command.censored or "", command.noise, command.where or ""]
    tables = [read_table(command, own.table, words_in([*filter(None, typed), own.model])) for own in pairs]
    return run_on(
        tables, [name for own in tables for name in own.names], [path for own in tables for path in own.paths]
    )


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
    if command.plot and len(values.names(command.part)) > 1:
        raise InputError("--plot draws one --part, or the whole model. Give one, or leave --part out.")
    for options, users in (
        (_AXES, ["plot", "animate", "watch"]),
        (["band"], ["plot"]),
        (["new_sigma"], ["predict", "invert"]),
        (["part"], ["predict", "invert", "plot"]),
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
        drawn = named_parts(fit, command.part)[0] if command.part else fit
        drawn.plot(command.plot, **axes, **_typed(command, "band", "level"))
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
