"""`gradfit predict`: a saved fit at new points, typed or in a table of any length."""

import io
import os
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from gradfit import progress
from gradfit.api.result import Fit, load
from gradfit.cli import commands, points, values
from gradfit.cli.answers import checked_level, checked_sigma
from gradfit.cli.files import READING_OPTIONS, check_outputs, read_table
from gradfit.cli.terminal import complain, say, say_json
from gradfit.data.matching import Columns
from gradfit.errors import InputError
from gradfit.tables.table import Table, distinct
from gradfit.tables.writing import write_csv


def run_predict(command: commands.Predict) -> bool:
    fit, level = load(command.saved), checked_level(command.level)
    sigma = checked_sigma(values.number_or_text(command.new_sigma))
    first = command.inputs[0]
    is_typed = (
        "=" in first or (first.strip(" +-.")[:1].isdigit() and not os.path.splitext(first)[1][1:].isalpha())
    )
    if is_typed and not os.path.exists(first):
        _predict_typed(command, fit, level, sigma)
    else:
        _predict_table(command, fit, level, sigma)
    return True


def _predict_typed(command: commands.Predict, fit: Fit, level: float, sigma: Any) -> None:
    idle = [name for name in READING_OPTIONS if name != "day_first"]
    values.refuse(command, idle, "is for reading a file. Leave it out, or give a file.")
    if isinstance(sigma, str):
        raise InputError(f"--new-sigma names the column {sigma!r}, but there is no table. Give a number.")
    check_outputs(command, [command.saved])
    typed = points.typed_points(fit._found, command.inputs, command.day_first)
    records = points.prediction_records(fit, typed, level, sigma)
    if command.output:
        write_csv(command.output, _beside(typed, points.predicted(fit, typed, level, sigma)))
    if command.json:
        say_json({"predictions": records, "level": level})
    else:
        say(*[points.prediction_text(fit._found, record, level) for record in records])


def _predict_table(command: commands.Predict, fit: Fit, level: float, sigma: Any) -> None:
    if len(command.inputs) > 1:
        raise InputError(
            'Give one table, or name=value pairs. For several files, quote a pattern: "new/*.csv".'
        )
    values.refuse(command, ["json"], "is for typed points; a table's predictions are CSV. Leave it out.")
    table = read_table(command, command.inputs[0], [*fit._found.columns, *[sigma] * isinstance(sigma, str)])
    check_outputs(command, [command.saved, *table.paths])
    if command.output is None and isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")  # as in a file
    with progress.Task("Predicting"):
        pieces = _pieces(fit, table, level, sigma, on_screen=command.output is None and sys.stdout.isatty())
        write_csv(command.output, pieces)
    for remark in table.remarks:
        complain(f"note: {remark}")
    if not points.knows_new_noise(fit._found, sigma):
        complain(
            "note: The rows were weighted, so a prediction band needs each new point's noise: give --new-sigma."
        )


def _pieces(fit: Fit, table: Table, level: float, sigma: Any, on_screen: bool) -> Iterator[dict[str, Any]]:
    from gradfit.results.text import printable

    for piece in table.pieces(table.names):
        noise = piece.numbers(Columns(table.names).require(sigma)) if isinstance(sigma, str) else sigma
        columns = _beside(
            {name: piece.labels(name) for name in table.names}, points.predicted(fit, piece, level, noise)
        )
        if on_screen:
            columns = {
                printable(name): [cell and printable(cell) for cell in column]
                if column.dtype == object
                else column
                for name, column in columns.items()
            }
        yield columns
        progress.tick()


def _beside(inputs: dict[str, np.ndarray], results: dict[str, np.ndarray]) -> dict[str, Any]:
    """An input may itself be called `prediction`, and must not be lost."""
    return dict(zip(distinct([*inputs, *results]), [*inputs.values(), *results.values()]))
