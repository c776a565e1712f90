"""The files that a command reads and writes."""

import glob
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from gradfit.cli.commands import Command, Fit, Predict, Reading
from gradfit.cli.values import flag, given, names, number_or_text, refuse
from gradfit.errors import InputError
from gradfit.files import PathLike, check_output
from gradfit.results.unknowns import Unknowns
from gradfit.tables.reading import SEPARATOR_NAMES, read
from gradfit.tables.table import Table
from gradfit.tables.writing import check_table_path

READING_OPTIONS = [field.name for field in fields(Reading)]
_SPELLING = ("missing", "encoding", "separator", "decimal", "day_first")
_OUTPUTS = ("plot", "animate", "report", "save", "output", "write", "contour")


def read_table(command: Reading, path: str, wanted: Iterable[str]) -> Table:
    return read(path, wanted=wanted, **{name: getattr(command, name) for name in READING_OPTIONS})


def read_unknowns(command: Fit | Predict, standard: Any, path: str, level: float, sigma: Any) -> Unknowns:
    """A file of their own is read with the options that are not about where a table is."""
    readings, samples = names(command.readings), names(command.sample)
    own = READING_OPTIONS if path == getattr(command, "file", path) else _SPELLING
    data = read(path, wanted=[*readings, *samples], **{name: getattr(command, name) for name in own})
    dilution = number_or_text(command.dilution)
    return standard.unknowns(data, readings, by=samples, dilution=dilution, level=level, sigma=sigma)


def check_outputs(command: Command, inputs: Sequence[PathLike] = ()) -> None:
    """Done before the work, so that a slip in a name does not cost a long fit."""
    taken: dict[Path, str] = {}
    for name in given(command, *_OUTPUTS):
        path = getattr(command, name)[-1] if name == "contour" else getattr(command, name)
        target = check_output(path, [*inputs, "/dev/stdin"]).resolve()  # a file may be redirected there
        if taken.setdefault(target, name) != name:
            raise InputError(
                f"{flag(taken[target])} and {flag(name)} both write {path}. Give each its own file."
            )
        if not os.access(target.parent, os.W_OK):
            raise InputError(f"Cannot write {path}: its folder is read-only. Choose another place.")
        if name in ("plot", "contour"):
            from gradfit.pictures.figures import format_of

            format_of(path)
        elif name == "animate":
            from gradfit.pictures.film import check_film_path

            check_film_path(path)
        elif name in ("output", "write"):
            check_table_path(path)


@contextmanager
def on_cluster(command: Reading, pattern: str, address: str) -> Iterator[tuple[Any, list[str]]]:
    """A Dask frame that the cluster's workers read, and its files."""
    unread = ["table", "header", "transpose", "missing", "sheet", "day_first"]
    refuse(command, unread, "cannot be used with --scheduler. Save the table as Parquet.")
    pattern = os.path.abspath(os.path.expanduser(pattern))
    paths = [pattern] if os.path.isfile(pattern) else sorted(glob.glob(pattern, recursive=True))
    if not paths or not all(map(os.path.isfile, paths)):
        raise InputError(
            f"No file matches {pattern!r}. With --scheduler, give files that the workers can read."
        )
    try:
        import dask.dataframe
        from dask.distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask. Install it with: pip install 'gradfit[dask]'") from error

    try:
        if paths[0].lower().endswith((".parquet", ".parq", ".pq")):
            refuse(command, READING_OPTIONS, "is for text files, and this is Parquet. Leave it out.")
            frame = dask.dataframe.read_parquet(paths)
        else:
            separator = SEPARATOR_NAMES.get(command.separator or "comma", command.separator)
            frame = dask.dataframe.read_csv(
                paths,
                sep=r"\s+" if separator == " " else separator,
                decimal=command.decimal or ".",
                encoding=command.encoding or "utf-8",
                assume_missing=True,
            )
    except InputError:
        raise
    except (OSError, ValueError, LookupError) as error:
        raise InputError(f"Dask cannot read {pattern}: {error}. Give Parquet or plain CSV.") from error
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address}: {error}. Check the address."
        ) from error
    with client:
        yield frame, paths


def read_matrix(path: str) -> np.ndarray:
    table = read(path)
    matrix = np.array([table.numbers(name) for name in table.numeric_names()]).T
    if matrix.ndim != 2 or not len(matrix) == matrix.shape[1] > 1:
        raise InputError(f"{path} is not a square table of numbers. Give a row and a column for each y.")
    return matrix
