"""`gradfit predict`: a saved fit at new points, typed or in a table of any length."""

import io
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from gradfit import progress
from gradfit.cli import commands, points, values
from gradfit.cli.answers import checked_level, checked_sigma
from gradfit.cli.files import READING_OPTIONS, check_outputs, read_table
from gradfit.cli.terminal import complain, say, say_json
from gradfit.data.inputs import words_in
from gradfit.data.matching import Columns
from gradfit.errors import InputError
from gradfit.results.fit import Fit, load
from gradfit.tables.arrays import as_labels
from gradfit.tables.table import Table, distinct
from gradfit.tables.writing import write_table
from gradfit.text import for_terminal

_TYPED = re.compile(r".*=.*|[-+\s\d.,:/eET]*\d")  # name=value, or a bare number or date


def run_predict(command: commands.Predict) -> bool:
    fit, level = load(command.saved), checked_level(command.level)
    sigma = checked_sigma(values.number_or_text(command.new_sigma))
    if _TYPED.fullmatch(command.inputs[0]) and not os.path.exists(command.inputs[0]):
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
    if command.invert:
        values.refuse(command, ["output"], "is for a table of readings. Leave it out, or give a file.")
        readings = [values.number(value, "--invert") for _, value in values.pairs(command.inputs)]
        records = points.inversions(fit, readings, level, sigma)
        if command.json:
            return say_json({"inversions": records, "level": level})
        return say(*[points.inversion_text(fit, record, level) for record in records])
    typed = points.typed_points(fit, command.inputs, command.day_first)
    columns = points.predicted(fit, typed, level, sigma)
    records = points.prediction_records(fit, typed, columns)
    if command.output:
        write_table(command.output, _beside(typed, columns))
    if command.json:
        say_json({"predictions": records, "level": level})
    else:
        say(*[points.prediction_text(fit, record, level) for record in records])
    return None


def _predict_table(command: commands.Predict, fit: Fit, level: float, sigma: Any) -> None:
    if len(command.inputs) > 1:
        raise InputError(
            'Give one table, or name=value pairs. For several files, quote a pattern: "new/*.csv".'
        )
    values.refuse(command, ["json"], "is for typed points; a table's predictions are CSV. Leave it out.")
    table = read_table(command, command.inputs[0], words_in([*fit.inputs, fit.target, sigma]))
    check_outputs(command, [command.saved, *table.paths])
    pieces = _pieces(fit, table, level, sigma, _inverted if command.invert else points.predicted)
    if command.output:
        with progress.Task("Predicting"):
            write_table(command.output, pieces)
    elif sys.stdout.isatty():
        write_table(None, map(_for_screen, pieces))
    else:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # as in a file
        write_table(None, pieces)
    for remark in table.remarks:
        complain(f"note: {remark}")
    if sigma is None and not fit.knows_new_noise:
        complain("note: The rows were weighted, so a prediction band needs a new point's noise: --new-sigma.")


def _pieces(
    fit: Fit, table: Table, level: float, sigma: Any, answer: Callable[..., Any]
) -> Iterator[dict[str, Any]]:
    for piece in table.pieces(table.names):
        noise = piece.numbers(Columns(table.names).require(sigma)) if isinstance(sigma, str) else sigma
        inputs = {name: _passed_on(piece, name) for name in table.names}
        yield _beside(inputs, answer(fit, piece, level, noise))
        progress.tick()


def _passed_on(piece: Table, name: str) -> np.ndarray:
    """A column as it stands, unless that would turn negative numbers into text."""
    labels = piece.labels(name)
    with suppress(InputError):
        if labels.dtype == object and (values := piece[name]).dtype.kind == "f" and (values < 0).any():
            return values
    return labels


def _inverted(fit: Fit, table: Table, level: float, sigma: Any) -> dict[str, np.ndarray]:
    """Each row is one noisy reading, so its interval is that of the prediction band where that is known."""
    readings = table.numbers(Columns(table.names).require(fit.target))
    if len(fit.inputs) != 1:
        raise InputError("Only a model of one column can be inverted. Leave --invert out.")
    rows = []
    for y, noise in zip(readings, np.broadcast_to(np.array(sigma), len(readings))):
        record = points.inversion(fit, y, level, noise)
        rows.append([record["x"], *(record["prediction"] or [None, None]), record["problem"]])
    names = [fit.inputs[0] + suffix for suffix in ("", "_low", "_high")] + ["problem"]
    return {name: as_labels([row[k] for row in rows], name) for k, name in enumerate(names)}


def _for_screen(columns: dict[str, Any]) -> dict[str, Any]:
    return {
        for_terminal(name): [cell and for_terminal(cell) for cell in column]
        if column.dtype == object
        else column
        for name, column in columns.items()
    }


def _beside(inputs: dict[str, np.ndarray], results: dict[str, np.ndarray]) -> dict[str, Any]:
    """An input may itself be called `prediction`, and must not be lost."""
    return dict(zip(distinct([*inputs, *results]), [*inputs.values(), *results.values()]))
