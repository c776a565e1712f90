"""A fit as versioned JSON, and back. docs/saving.md describes the format."""

import copy
import dataclasses
import json
import math
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import numpy as np

from gradfit import limits
from gradfit.data.clock import Clock
from gradfit.descent.methods import method_from_json
from gradfit.engine.estimate import Estimate
from gradfit.engine.state import STATUSES
from gradfit.errors import InputError, Note
from gradfit.files import PathLike, replacing
from gradfit.formula.catalogue import Entry
from gradfit.formula.system import own_names
from gradfit.inference.noise_rule import NoiseRule
from gradfit.inference.noise_test.allowance import Allowance
from gradfit.inference.noise_test.outputs import OutputsAllowance
from gradfit.inference.series import Series
from gradfit.inference.solution import Candidate, Counts, Origin, Ranking, Solution
from gradfit.models.kinds import restored
from gradfit.noise import LIKELIHOODS, LOSSES
from gradfit.noise.base import WEIGHTINGS, OutputLevel

FORMAT, FORMAT_OF_MANY, VERSION = "gradfit-fit", "gradfit-fits", 2
LARGEST_FILE = 500_000_000
_SUMS = ("pearson", "loss", "rss", "weight", "y_sum", "y_squares", "y_size", "clipped")
STATISTICS = ("error_scale", "robust_scale", *_SUMS)


def strict(value: Any, odd: Any = repr) -> Any:
    """`value` as JSON can hold it. `odd` turns each infinity or NaN into something else."""
    if isinstance(value, dict):
        return {key: strict(item, odd) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind == "O":
            return strict(value.tolist(), odd)
        if value.dtype.kind != "f" or (is_finite := np.isfinite(value)).all():
            return value.tolist()
        cells = np.array(value, object)
        cells[~is_finite] = list(map(odd, cells[~is_finite]))
        return cells.tolist()
    if isinstance(value, list | tuple):
        return [strict(item, odd) for item in value]
    return odd(value) if isinstance(value, float) and not math.isfinite(value) else value


def document_of(solution: Solution, equation: str, notes: Sequence[Note]) -> dict[str, Any]:
    parameters, model, assessed = solution.parameters, solution.model, solution.assessed
    clocks = {name: dataclasses.asdict(clock) for name, clock in solution.origin.clocks.items()}
    statistics = {name: getattr(assessed, name) for name in STATISTICS}
    statistics["merit"] = assessed.merit
    statistics["likelihood_constant"] = solution.likelihood_constant
    if solution.overall is not solution:
        joint = solution.overall.textbook
        statistics["joint"] = {"rss": joint.rss, "pearson": joint.pearson}
    chebyshev = None if parameters.as_written else dict(zip(("centre", "stretch"), assessed.point[-2:]))
    document = {
        "format": FORMAT,
        "version": VERSION,
        **model.to_json(),
        "equation": equation,
        "target": solution.target,
        "columns": [
            {"symbol": symbol, "name": name, "range": extent, "clock": clocks.get(name)}
            for symbol, name, extent in zip(model.columns, solution.columns, solution.extent)
        ],
        "units": dict(solution.origin.units),
        "params": solution.params(),
        "errors": solution.errors(),
        "fixed": parameters.fixed,
        "status": solution.estimate.status_name,
        "loss": solution.noise.name,
        "weighting": solution.noise.weighting,
        "sigma_x": solution.noisy_inputs,
        "noise": solution.noise.to_json(),
        "levels": solution.noise.levels,
        "series": [series._asdict() for series in solution.all_series],
        "priors": dict(solution.priors),
        "common_weight": solution.common_weight,
        "noise_rule": solution.noise_rule and solution.noise_rule._asdict(),
        "replicates": solution.replicates,
        "target_is_formula": solution.target_is_formula,
        "method": solution.method and solution.method.to_json(),
        "rows": solution.counts._asdict(),
        "dof": solution.dof,
        "allowance": solution.allowance
        and solution.allowance.to_json() | {"textbook_errors": solution.textbook_errors},
        "notes": notes_to_json(notes),
        "ranking": [candidate._asdict() for candidate in solution.ranking.candidates],
        "ranked_by": solution.ranking.by,
        "statistics": statistics,
        "basis": {
            "names": parameters.free,
            "chebyshev": chebyshev,
            "values": solution.estimate.point[: parameters.size],
            "errors": assessed.errors,
            "bounds": solution.bounds,
            "root": assessed.covariance_factor,
            "dependent": assessed.dependent != 0,
            "history": solution.estimate.history,
        },
    }
    document["checksum"] = _checksum(strict(document["basis"]))
    return document


def notes_to_json(notes: Sequence[Note]) -> list[dict[str, str]]:
    return [{"code": note.code, "text": str(note)} for note in notes]


def notes_from_json(notes: Any) -> tuple[Note, ...]:
    return tuple(Note(as_text(note["code"]), as_text(note["text"])) for note in notes)


def write(document: dict[str, Any], path: PathLike, inputs: Sequence[PathLike]) -> None:
    texts = {key: json.dumps(strict(value), ensure_ascii=False) for key, value in document.items()}
    lines = [f'  "{key}": {text}' for key, text in texts.items()]
    with replacing(path, inputs) as scratch:
        scratch.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
        if scratch.stat().st_size > LARGEST_FILE:
            raise InputError(
                "The file would be over 500 MB, too large to load. Save a table of the results instead."
            )


def checksum_of(parts: Sequence[Any]) -> int:
    """Of the numbers and not of their spelling, so that a tool may lay the file out anew."""
    numbers = np.concatenate([np.array(part, "<f8").ravel() for part in parts])
    return zlib.crc32((np.nan_to_num(numbers) + 0.0).astype("<f8").tobytes())


def _checksum(basis: dict[str, Any]) -> int:
    parts = [basis[key] for key in ("values", "errors", "bounds", "root", "dependent", "history")]
    return checksum_of([*parts, sorted((basis["chebyshev"] or {}).values())])


def read(path: PathLike) -> tuple[dict[str, Any], Path]:
    """The document in today's version, and its file."""
    if not isinstance(path, str | os.PathLike) or str(path).lstrip().startswith("{"):
        raise InputError("load takes the path of a saved fit, and not its content or an open file.")
    try:
        file = Path(path).expanduser()
        if file.stat().st_size > LARGEST_FILE:
            raise InputError(f"{path} is larger than any saved fit. Give a file written by save or --save.")
        document = json.loads(file.read_bytes())
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the name.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is cut off, or is not JSON. Give a whole file written by save or --save."
        ) from error
    if not isinstance(document, dict) or document.get("format") not in (FORMAT, FORMAT_OF_MANY):
        raise InputError(f"{path} is not a saved fit. Give a file written by save or --save.")
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{path} has format version {version}, newer than this gradfit's {VERSION}. Upgrade gradfit."
        )
    with reading(path):
        expect(version in (1, VERSION), "version")
        return _from_version_1(document) if version == 1 else document, file


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Whatever goes wrong on the way through a document shows that it is damaged."""
    try:
        yield
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(
            f"{path} is damaged ({type(error).__name__}: {error}). Save the fit again."
        ) from error


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """With the keys that version 2 added, as they are for a fit that version 1 could hold."""
    added: dict[str, Any] = {"sigma_x": [], "noise": None, "priors": {}, "allowance": None}
    return added | document


def expect(condition: Any, what: str) -> None:
    if not condition:
        raise ValueError(f"wrong {what}")


def as_text(value: Any) -> str:
    expect(isinstance(value, str), "text")
    return value


def as_array(value: Any, *shape: int) -> np.ndarray:
    array = np.array(value, np.float64)
    expect(array.ndim == len(shape) or not array.size, "shape")
    return array.reshape(shape) if array.size or -1 not in shape else np.empty((0, shape[-1]))


class SavedSolution(Solution):
    """A solution without rows. What would be worked out from them is read from the file."""

    def __init__(self, document: dict[str, Any], file: Path) -> None:
        columns, basis = document["columns"], document["basis"]
        self.problem, self.target = None, as_text(document["target"])
        self.replicates = list(map(as_text, document.get("replicates", ())))
        self.target_is_formula = bool(document.get("target_is_formula"))
        self.equation, self.notes = as_text(document["equation"]), notes_from_json(document["notes"])
        self._read_model(document)
        expect(document["weighting"] in WEIGHTINGS, "weighting")
        if noise := document["noise"]:
            self.noise = LIKELIHOODS[noise["kind"]].from_json(noise, document["weighting"], len(columns))
        else:
            levels = [
                OutputLevel(as_text(name), float(sd), float(dof))
                for name, sd, dof in document.get("levels", ())
            ]
            expect(all(level.sd > 0 and level.dof > 0 for level in levels), "levels")
            self.noise = LOSSES[document["loss"]](document["weighting"], levels=tuple(levels))
        self.priors = {name: (float(mean), float(sd)) for name, (mean, sd) in document["priors"].items()}
        self.columns = tuple(as_text(column["name"]) for column in columns)
        self.noisy_inputs = tuple(map(as_text, document["sigma_x"]))
        expect(set(self.noisy_inputs) <= set(self.columns), "sigma_x")
        clocks = {
            c["name"]: Clock(as_text(c["clock"]["origin"]), c["clock"]["unit"]) for c in columns if c["clock"]
        }
        for clock in clocks.values():
            clock.moments(np.zeros(1))
        units = {name: as_text(unit) for name, unit in document["units"].items()}
        self.origin = Origin(cast(Any, None), clocks, (file,), units)
        self.method = method_from_json(document["method"]) if document["method"] else None
        candidates = [
            Candidate(as_text(c["model"]), float(c["score"]), int(c["parameters"]), float(c["rss"]))
            for c in document["ranking"]
        ]
        self.ranking = Ranking(tuple(candidates), as_text(document["ranked_by"]))
        self.common_weight = None if document["common_weight"] is None else float(document["common_weight"])
        rule = document.get("noise_rule")
        self.noise_rule = NoiseRule.from_json(rule, len(columns)) if rule else None
        self.extent = as_array([column["range"] for column in columns], len(columns), 2)
        expect(np.isfinite(self.extent).all() and self.common_weight != 0, "range")
        self.dof = int(document["dof"])
        self.counts = Counts(*[int(document["rows"][name]) for name in Counts._fields])
        self.likelihood_constant = float(document["statistics"]["likelihood_constant"])
        self._read_estimate(document)
        self._check_agreement(document)
        self._read_allowance(document["allowance"])
        expect(document.get("checksum", checksum := _checksum(basis)) == checksum, "checksum")
        self._joint = self._read_joint(document["statistics"].get("joint"))

    @property
    def overall(self) -> Solution:
        return self._joint or self

    def _read_allowance(self, saved: dict[str, Any] | None) -> None:
        self.allowance = None
        if saved is not None:
            kind = OutputsAllowance if "curves" in saved else Allowance
            self.allowance = kind.from_json(saved, self.estimate, len(self.columns))
            self.textbook_errors = {
                name: float(saved["textbook_errors"][name]) for name in self.parameters.names
            }

    def _read_joint(self, sums: dict[str, float] | None) -> Solution | None:
        """A curve with shared parameters takes its scatter from all the curves."""
        if not sums:
            return None
        joint, totals = copy.copy(self), Estimate.blank(self.estimate.point, 0)
        totals.rss, totals.pearson = float(sums["rss"]), float(sums["pearson"])
        expect(totals.rss >= 0 and totals.pearson >= 0, "statistics")
        joint.estimate = totals
        return joint

    def _read_model(self, document: dict[str, Any]) -> None:
        text, names, basis = as_text(document["formula"]), tuple(document["params"]), document["basis"]
        derived = {name: as_text(formula) for name, formula in document["derived"].items()}
        symbols = tuple(as_text(column["symbol"]) for column in document["columns"])
        parts = {name: as_text(formula) for name, formula in document.get("parts", {}).items()}
        entry = Entry(text, as_text(document["name"] or ""), "", derived, parts=parts)
        expect(symbols and len(names) <= limits.PARAMETERS and not set(names) & set(symbols), "names")
        self.model = restored(text, symbols, names, entry, document.get("system"))
        expect("system" in document or derived.keys() <= self.model.derived.keys(), "derived")
        for nodes in self.model.defined.values():
            expect(set(own_names(*nodes)) <= {*names, *self.model.symbols}, "parts")
        self.all_series = list(map(Series.from_json, document.get("series", ())))
        expect(len(self.all_series) == self.model.curve_count * self.model.is_stacked, "series")
        expect(set(document["fixed"]) <= set(names), "fixed")
        self.evaluator = self.model.evaluator(tuple(dict.fromkeys(document["fixed"])), not basis["chebyshev"])
        self.parameters = parameters = self.evaluator.parameters
        expect(parameters.as_written != bool(basis["chebyshev"]), "basis")
        expect(sorted(basis["names"]) == sorted(parameters.free), "basis")

    def _read_estimate(self, document: dict[str, Any]) -> None:
        """The file lists the basis by name, so it does not depend on the order in which the solver holds it."""
        basis, params = document["basis"], document["params"]
        parameters, size = self.parameters, self.parameters.size
        order = [basis["names"].index(name) for name in parameters.free]
        settings = [params[name] for name in parameters.fixed]
        if chebyshev := basis["chebyshev"]:
            settings = [chebyshev["centre"], chebyshev["stretch"]]
        point = np.concatenate([as_array(basis["values"], size)[order], as_array(settings, len(settings))])
        self.estimate = estimate = Estimate.blank(point, size)
        for name in STATISTICS:
            setattr(estimate, name, float(document["statistics"][name]))
            expect(name in ("y_sum", "loss") or getattr(estimate, name) >= 0, "statistics")
        estimate.status, estimate.rows = STATUSES.index(document["status"]), self.counts.used
        merit = estimate.clipped if self.noise.is_robust else estimate.loss  # version 1 left it out
        estimate.merit = float(document["statistics"].get("merit", merit))
        estimate.errors[:] = as_array(basis["errors"], size)[order]
        estimate.dependent[:] = as_array(basis["dependent"], size)
        estimate.covariance_factor[:] = as_array(basis["root"], size, size)[:, order]
        estimate.rank = size - np.count_nonzero(estimate.dependent)
        estimate.history = as_array(basis["history"], -1, size + 2)[:, [0, 1, *[k + 2 for k in order]]]
        expect(np.isfinite([*point, *estimate.history[:, 0]]).all(), "values")
        expect(estimate.rows > 0 and estimate.robust_scale > 0, "statistics")
        self.bounds = as_array(basis["bounds"], 2, size)[:, order]
        if chebyshev:
            estimate.exact_values = np.array([float(params[name]) for name in parameters.free])
            estimate.exact_errors = np.array([float(document["errors"][name]) for name in parameters.free])

    @np.errstate(all="ignore")
    def _check_agreement(self, document: dict[str, Any]) -> None:
        """The report shows `params` and `errors`, while predictions and bands use the basis."""
        parameters, estimate, size = self.parameters, self.estimate, self.parameters.size
        values = np.array([float(document["params"][name]) for name in parameters.free])
        errors = np.array([float(document["errors"][name]) for name in parameters.free])
        powers = parameters.to_user(estimate.point, np.eye(size))
        rounding = 1e-12 * np.abs(estimate.point[:size]) @ np.abs(powers)
        expect((np.abs(estimate.point[:size] @ powers - values) <= rounding).all(), "values")
        expect(((self.bounds[0] <= values) & (values <= self.bounds[1])).all(), "bounds")
        # With shared parameters there is more freedom, or less if other curves left some undetermined.
        expect(self.dof >= estimate.rows - estimate.rank or self.dof == estimate.rows - size, "dof")
        # A change of basis may cancel digits, while the basis's own errors are plain norms of the factor.
        for basis, stated, tolerance in ((powers, errors, 1e-6), (np.eye(size), estimate.errors, 1e-12)):
            is_plain = (stated > 1e-140) & (stated < 1e140) & (estimate.error_scale > 0)
            expect(np.allclose(estimate.error_of(basis)[is_plain], stated[is_plain], tolerance, 0), "errors")
        if parameters.as_written:
            expect(np.array_equal(errors, estimate.errors, equal_nan=True), "errors")
