"""`gradfit fit`: one fit, several methods side by side, or a curve for each group of rows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import gradfit
from gradfit.cli import commands, values
from gradfit.cli.answers import Questions
from gradfit.cli.files import check_outputs, on_cluster, read_matrix, read_table
from gradfit.cli.model_words import condition_in, pairs_in
from gradfit.cli.plates import each_columns
from gradfit.cli.showing import AXES, SHEET, Showing, ShowingGroups
from gradfit.cli.summaries import comparison, fit_json, results_columns
from gradfit.cli.terminal import say, say_json
from gradfit.cli.values import given, refuse
from gradfit.data.inputs import words_in
from gradfit.descent.methods import Descent
from gradfit.errors import GOOD_ENDINGS, InputError
from gradfit.files import PathLike
from gradfit.results.fit import Fit, animate_descents, plot_descents
from gradfit.results.tables import is_for_reading
from gradfit.tables.writing import write_table

_ABOUT_ONE_CURVE = ("explain", "watch", "animate", "contour")
_QUESTIONS = ("predict", "invert", "part", "derive", "intervals", "bootstrap", "compare", "unknowns")
_WITH_A_LEVEL = (
    "intervals",
    "predict",
    "invert",
    "bootstrap",
    "contour",
    "write",
    "ratio",
    "differs",
    "unknowns",
)


def run_fit(command: commands.Fit) -> bool:
    pairs, methods = pairs_in([command.file, *(command.model or ())]), values.methods(command)
    models, questions = [pair.model for pair in pairs], Questions(command)
    if len(pairs) > 1:
        refuse(
            command, ["by", "each", "compare", "scheduler"], "is for one table. Give one FILE and one MODEL."
        )
    _refuse_idle_options(command, len(methods))
    where, where_file = condition_in(command.where)
    options: dict[str, Any] = {
        "start": values.named(command.start, "--start", values.number),
        "fixed": values.named(command.fixed, "--fixed", values.number),
        "bounds": values.named(command.bounds, "--bounds", values.span),
        "where": where,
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
        others = [command.covariance, command.unknowns, command.compare, where_file]
        others += [own.model_file for own in pairs]
        check_outputs(command, [*paths, *filter(None, others)])
        x, y, by = (values.names(texts, columns) or None for texts in (command.x, command.y, command.by))
        stated = {
            name: values.by_name(getattr(command, name), values.flag(name), columns, what)
            for name, what in (("sigma", "output"), ("weights", "output"), ("sigma_x", "input"))
        }
        model, data = (models, tables) if len(pairs) > 1 else (models[0], tables[0])
        arguments: dict[str, Any] = stated | options | {"data": data}
        fit: Callable[..., Any] = gradfit.fit
        if command.each and not (x and y):
            aside = words_in([*stated.values(), *options.values()])
            x, y = each_columns(tables[0], models[0], x or [], y or [], by or [], aside)
        if by or command.each:
            fit = partial(gradfit.fit_many, by=by, each=command.each, shared=values.names(command.shared))
        fit = partial(fit, x=x, y=y, **arguments)
        if len(methods) > 1:
            return _compare(command, partial(fit, model), methods)

        def rival(text: str) -> Any:
            """What was said of parameters is about the first model."""
            blank = dict.fromkeys(["start", "fixed", "bounds", "priors", *["shared"] * bool(command.shared)])
            return fit(pairs_in([command.file, text])[0].model, **blank)

        fit_once = partial(fit, model, method=methods[0] or "auto")
        if command.watch:
            from gradfit.pictures.watch import watch

            result = watch(lambda callback: fit_once(callback=callback), **values.typed(command, *AXES))
        else:
            result = fit_once()
        return (ShowingGroups if by or command.each else Showing)(questions, result, rival).show()

    if command.scheduler:
        with on_cluster(command, command.file, command.scheduler) as (frame, paths):
            return run_on([frame], list(frame.columns), paths)
    noises = [*(command.sigma or ()), *(command.weights or ()), *(command.sigma_x or ())]
    typed = [*values.names(command.x), *values.names(command.y), *values.names(command.by)]
    typed += [*noises, *[value for _, value in values.pairs(noises)]]
    typed += [command.trials or "", command.censored or "", command.noise, where or ""]
    tables = [read_table(command, own.table, words_in([*filter(None, typed), own.model])) for own in pairs]
    return run_on(
        tables, [name for own in tables for name in own.names], [path for own in tables for path in own.paths]
    )


def _refuse_idle_options(command: commands.Fit, methods: int) -> None:
    if groups := given(command, "by", "each"):
        if methods > 1:
            raise InputError(f"--{groups[0]} fits by one method. Give one --method and one --learning-rate.")
        refuse(
            command,
            _ABOUT_ONE_CURVE,
            f"is for one curve. Choose it with --where or --y, in place of --{groups[0]}.",
        )
        if command.part and not given(command, "predict", "invert"):
            raise InputError("With groups, --part is for --predict and --invert. Add one, or leave it out.")
    else:
        refuse(command, ["shared"], "needs groups to share between. Add --by or --each.")
        refuse(command, ["differs", "ratio", "kind"], "is about groups. Add --by or --each.")
    if methods > 1:
        idle = [*_QUESTIONS, "explain", "watch", "contour", "report", "save", "write"]
        idle += ["band", "level", "replicates", "title", "xlabel", "ylabel"]
        refuse(command, idle, "is for one fit. Give one method and one rate.")
    if given(command, "plot", "unknowns") and len(values.names(command.part)) > 1:
        raise InputError("--plot draws one --part, or the whole model. Give one, or leave --part out.")
    for options, users in (
        (AXES, ["plot", "animate", "watch"]),
        (["band", "kind", "replicates"], ["plot"]),
        (SHEET, ["plot", "contour"]),
        (["only"], ["write"]),
        (["readings", "sample", "dilution"], ["unknowns"]),
        (["new_sigma"], ["predict", "invert", "unknowns"]),
        (["part"], ["predict", "invert", "plot", "unknowns"]),
        (["level"], [*_WITH_A_LEVEL, *(["band", "json"] if groups else ["plot"])]),
    ):
        if not given(command, *users) and not ("write" in users and is_for_reading(command.output or "")):
            refuse(command, options, f"has no effect here. Add {' or '.join(map(values.flag, users))}.")


def _compare(command: commands.Fit, fit_by: Callable[..., Fit], methods: list[Descent | None]) -> bool:
    fits = [fit_by(method=method or "auto") for method in methods]
    best = min(fits, key=lambda fit: (fit.status not in GOOD_ENDINGS, fit.history[-1].loss))
    if not command.json:
        say(best, comparison(fits, "loss"))
    if command.output:
        write_table(command.output, results_columns(fits))
    if command.plot:
        plot_descents(fits, command.plot, **values.typed(command, *AXES, "size", "dpi"))
    if command.animate:
        animate_descents(fits, command.animate, **values.typed(command, *AXES))
    if command.json:
        say_json(fit_json(best) | {"runs": [fit_json(fit) for fit in fits]})
    return all(fit.status in GOOD_ENDINGS for fit in fits)
