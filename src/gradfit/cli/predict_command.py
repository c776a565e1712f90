"""`gradfit predict`: a saved fit at new points, typed or in a table of any length."""

import os
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from gradfit import progress
from gradfit.cli import commands, points, values
from gradfit.cli.answers import checked_level, checked_sigma
from gradfit.cli.files import READING_OPTIONS, check_outputs, read_table, read_unknowns
from gradfit.cli.predictions import answered, beside, of_groups, passed_on, write
from gradfit.cli.terminal import complain, say, say_json
from gradfit.data.inputs import words_in
from gradfit.data.matching import Columns
from gradfit.errors import InputError
from gradfit.results.either import load
from gradfit.results.fits import Fits
from gradfit.results.part import Part
from gradfit.tables.sources import as_table
from gradfit.tables.table import Table
from gradfit.tables.writing import write_table
from gradfit.text import listing

_SAMPLING = ("readings", "sample", "dilution")
_TYPED = re.compile(r".*=.*|[-+\s\d.,:/eET]*\d")  # name=value, or a bare number or date


def run_predict(command: commands.Predict) -> bool:
    saved, level = load(command.saved), checked_level(command.level)
    sigma = checked_sigma(values.number_or_text(command.new_sigma))
    is_typed = bool(_TYPED.fullmatch(command.inputs[0])) and not os.path.exists(command.inputs[0])
    if is_typed:
        _check_typed(command, sigma)
    if is_typed or not command.invert:
        values.refuse(command, _SAMPLING, "is for a table of unknowns. Give that, with --invert.")
    elif isinstance(saved, Fits) or values.given(command, *_SAMPLING):
        return _read_unknowns(command, saved, level, sigma)
    if isinstance(saved, Fits):
        _predict_groups(command, saved, is_typed, level, sigma)
    else:
        predict = _predict_typed if is_typed else _predict_table
        predict(command, points.real_parts(saved, command.part), level, sigma)
    return True


def _read_unknowns(command: commands.Predict, saved: Any, level: float, sigma: Any) -> bool:
    _check_one_table(command)
    check_outputs(command, [command.saved, command.inputs[0]])
    if isinstance(saved, Fits):
        values.refuse(command, ["part"], "is not for the unknowns of groups. Leave it out.")
    standard, *others = points.named_parts(saved, command.part) if command.part else [saved]
    if others:
        raise InputError("Unknowns are read off one curve. Give one --part.")
    unknowns = read_unknowns(command, standard, command.inputs[0], level, sigma)
    if command.output:
        unknowns.write(command.output)
    else:
        write(None, [unknowns.columns()])
    return True


def _predict_groups(command: commands.Predict, fits: Fits, is_typed: bool, level: float, sigma: Any) -> None:
    curves = {k: points.real_parts(fit, command.part) for k, fit in enumerate(fits) if fit}
    parts, keys = next(iter(curves.values())), fits.key_columns()
    if not is_typed:
        _check_one_table(command)
        table = read_table(command, command.inputs[0], words_in([*keys, *parts[0].inputs, sigma]))
    elif command.invert:
        table = as_table({part.name: np.array(_typed_readings(command)) for part in parts})
    else:
        table = as_table(points.typed_points(parts, command.inputs, command.day_first))
    check_outputs(command, [command.saved, *table.paths])
    answer = partial(of_groups, curves, keys, level=level, sigma=sigma, inverts=command.invert)
    if command.output or not command.json:
        write(command.output, map(answer, table.pieces(table.names)))
    if command.json:
        say_json(answer(table) | {"level": level})
    _add_notes(table, [part for own in curves.values() for part in own], sigma)


def _check_one_table(command: commands.Predict) -> None:
    if len(command.inputs) > 1:
        raise InputError(
            'Give one table, or name=value pairs. For several files, quote a pattern: "new/*.csv".'
        )
    values.refuse(command, ["json"], "is for typed points; a table's predictions are CSV. Leave it out.")


def _check_typed(command: commands.Predict, sigma: Any) -> None:
    idle = [name for name in READING_OPTIONS if name != "day_first"]
    values.refuse(command, idle, "is for reading a file. Leave it out, or give a file.")
    if isinstance(sigma, str):
        raise InputError(f"--new-sigma names the column {sigma!r}, but there is no table. Give a number.")


def _typed_readings(command: commands.Predict) -> list[float]:
    return [values.number(value, "--invert") for _, value in values.pairs(command.inputs)]


def _predict_typed(command: commands.Predict, parts: list[Part], level: float, sigma: Any) -> None:
    check_outputs(command, [command.saved])
    if command.invert:
        values.refuse(command, ["output"], "is for a table of readings. Leave it out, or give a file.")
        records = points.inversions(parts, _typed_readings(command), level, sigma)
        if command.json:
            return say_json({"inversions": records, "level": level})
        return say(*[points.inversion_text(record, level) for record in records])
    typed = points.typed_points(parts, command.inputs, command.day_first)
    records = points.predictions(parts, typed, level, sigma)
    if command.output:
        answers = {
            own.name: points.predicted(own, typed, level, sigma) for own in points.known_from(parts, typed)
        }
        write_table(command.output, beside(typed, answers, len(parts) > 1))
    if command.json:
        say_json({"predictions": records, "level": level})
    else:
        say(*[points.prediction_text(record, level) for record in records])
    return None


def _predict_table(command: commands.Predict, parts: list[Part], level: float, sigma: Any) -> None:
    _check_one_table(command)
    names = [name for part in parts for name in (*part.inputs, part.target)]
    table = read_table(command, command.inputs[0], words_in([*names, sigma]))
    check_outputs(command, [command.saved, *table.paths])
    known = _with_readings(parts, table) if command.invert else points.known_from(parts, table.names)
    write(command.output, _pieces(known, len(parts) > 1, table, level, sigma, command.invert))
    if command.invert and (column := Columns(table.names).find("dilution")):
        complain(
            f"note: The results are not multiplied by the column {column}. For that, add --dilution {column}."
        )
    if lacking := [part.name for part in parts if part not in known]:
        complain(f"note: The table lacks a column for {listing(lacking)}, which is left out.")
    _add_notes(table, known, sigma)


def _add_notes(table: Table, parts: list[Part], sigma: Any) -> None:
    for remark in table.remarks:
        complain(f"note: {remark}")
    if sigma is None and any(part.is_measured and not part.knows_new_noise for part in parts):
        complain("note: The rows were weighted, so a prediction band needs a new point's noise: --new-sigma.")


def _pieces(
    parts: list[Part], named: bool, table: Table, level: float, sigma: Any, inverts: bool
) -> Iterator[dict[str, Any]]:
    for piece in table.pieces(table.names):
        inputs = {name: passed_on(piece, name) for name in table.names}
        yield beside(inputs, answered(parts, piece, level, sigma, inverts), named)
        progress.tick()


def _with_readings(parts: list[Part], table: Table) -> list[Part]:
    """Those that have a column in the table. If there are none, all stay, to say what they lack."""
    if any(len(part.inputs) != 1 for part in parts):
        raise InputError("Only a model of one column can be inverted. Leave --invert out.")
    find = Columns(table.names).find
    found = [part for part in parts if find(part.name)] or [part for part in parts if find(part.target)]
    if len({find(part.name) or find(part.target) for part in found}) < len(found):
        names = listing([part.name for part in found])
        raise InputError(f"The readings could be of several outputs: {names}. Choose one with --part.")
    return found or parts
