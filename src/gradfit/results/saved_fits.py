"""Many fits as versioned JSON, and back. docs/saving.md describes the format.

The numbers of all curves are kept as columns, from which a plain curve's fit is made again when it is asked for.
"""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from gradfit.engine.state import STATUSES
from gradfit.errors import InputError, Note
from gradfit.files import PathLike, check_output
from gradfit.inference.collection import Collection, CurveSource
from gradfit.inference.diagnosis import diagnose
from gradfit.inference.groups.pooling import score_of_all
from gradfit.inference.outcomes import Outcomes
from gradfit.inference.quality import Score
from gradfit.inference.solution import Counts, Solution
from gradfit.results import saved
from gradfit.results.equation import equation
from gradfit.results.saved import SavedSolution, as_array, as_text, expect

_NUMBERS = (*saved.STATISTICS, "merit", "rows", "rank")
_ARRAYS = ("values", "errors", "doubts", "is_allowed_for")
_SCORES: dict[str, Any] = {field.name: field.type for field in fields(Score) if field.type in (int, float)}


def save(curves: Collection, notes: Sequence[Note], path: PathLike) -> None:
    check_output(path, curves.origin.paths)
    if isinstance(curves.source, SavedCurves):
        return saved.write(curves.source.document, path, curves.origin.paths)
    outcomes, estimates = curves.outcomes, curves.outcomes.estimates
    if not outcomes.has_fit.any():
        raise InputError("No curve has a fit, so there is nothing to save. See their status.")
    first, score = int(outcomes.has_fit.argmax()), score_of_all(curves)
    template = _document_of(curves, first)
    table = {name: getattr(outcomes, name).astype(float) for name in _ARRAYS} | _of_rows(curves)
    table |= {name: getattr(estimates, name) for name in (*_NUMBERS, "covariance_factor", "dependent")}
    own = {
        str(index): {
            key: part for key, part in _document_of(curves, index).items() if part != template.get(key)
        }
        for index in _kept_whole(curves, first).tolist()
    }
    document = {
        "format": saved.FORMAT_OF_MANY,
        "version": saved.VERSION,
        "shape": curves.shape,
        "keys": curves.keys and _labels_to_json(curves.keys),
        "axes": _labels_to_json(curves.axes),
        "date_origins": _labels_to_json(curves.date_origins),
        "inputs": curves.source.inputs,
        "shared": curves.shared,
        "free": outcomes.free,
        "ranges": dict(curves.ranges),
        "notes": saved.notes_to_json(notes),
        "quality": {name: getattr(score, name) for name in (*_SCORES, "marks")},
        "status": np.array(STATUSES)[estimates.status].tolist(),
        "table": table,
        "checksum": _checksum(table),
        "template": template,
        "curves": own,
    }
    return saved.write(document, path, curves.origin.paths)


def _document_of(curves: Collection, index: int) -> dict[str, Any]:
    solution = curves.source.solution_of(index)
    assert solution
    return dict(saved.strict(saved.document_of(solution, equation(solution), diagnose(solution))))


def _kept_whole(curves: Collection, first: int) -> np.ndarray:
    """The curves that have notes, or of which the table does not say all."""
    model, outcomes, source = curves.model, curves.outcomes, curves.source
    is_plain = not (
        model.is_stacked or model.depends_on_data or curves.date_origins or source.is_fitted_alone
    )
    is_plain &= not (curves.noise.has_own_likelihood or source.noisy_inputs or curves.parameters.roles.breaks)
    is_plain &= curves.parameters.as_written or curves.parameters.size <= 2  # raw powers would lose digits
    marked = outcomes.is_allowed_for | (not is_plain)
    marked[[first, *curves.examined()[0]]] = True
    return np.flatnonzero(marked & outcomes.has_fit)


def _of_rows(curves: Collection) -> dict[str, np.ndarray]:
    """What a curve's fit takes from its rows."""
    count, inputs, noise = len(curves), len(curves.model.columns), curves.noise
    extent, counts, constants = np.zeros((count, inputs + 1, 2)), np.zeros((count, 2)), np.zeros(count)
    for places, slab in curves.source.slabs():
        rows, (first, end) = slab.rows, slab.spans.T
        counts[places] = np.column_stack([slab.read, slab.excluded])
        filled = first < end
        for k, column in enumerate([*rows.x, rows.weights] if filled.any() else ()):
            for side, extreme in enumerate((np.minimum, np.maximum)):
                extent[places[filled], k, side] = extreme.reduceat(column, first[filled])
        for place, span in zip(places[filled], slab.spans[filled]) if noise.weighting or noise.power else ():
            constants[place] = noise.likelihood_constant(rows.y[slice(*span)], rows.weights[slice(*span)])
    return {"extent": extent, "counts": counts, "likelihood_constant": constants}


def _checksum(table: dict[str, Any]) -> int:
    return saved.checksum_of([table[name] for name in sorted(table)])


def _labels_to_json(columns: dict[str, np.ndarray]) -> dict[str, Any]:
    return {
        name: {
            "type": str(own.dtype),
            "values": own.astype(np.int64 if own.dtype.kind in "Mm" else own.dtype).tolist(),
        }
        for name, own in columns.items()
    }


def _labels_from_json(columns: dict[str, Any], lengths: Sequence[int]) -> dict[str, np.ndarray]:
    found = {}
    for (name, own), length in zip(columns.items(), lengths, strict=True):
        kind = np.dtype(as_text(own["type"]))
        expect(kind.kind in "OfiubMm" and len(own["values"]) == length, "labels")
        found[name] = np.array(list(map(as_text, own["values"])) if kind.kind == "O" else own["values"], kind)
        expect(found[name].ndim == 1, "labels")
    return found


class SavedCurves(CurveSource):
    """Curves without rows."""

    def __init__(self, document: dict[str, Any], file: Path) -> None:
        self.document, self.file, self.first = document, file, SavedSolution(document["template"], file)
        count, inputs, table = len(document["status"]), len(self.first.columns), document["table"]
        expect(_checksum(table) == document["checksum"], "checksum")
        self.extent = as_array(table["extent"], count, inputs + 1, 2)
        self.counts = as_array(table["counts"], count, 2)
        self.constants = as_array(table["likelihood_constant"], count)
        self.outcomes = self._read_outcomes(count)
        self.noisy_inputs = self.first.noisy_inputs
        self.saved_notes = list(saved.notes_from_json(document["notes"]))
        self.inputs = list(map(as_text, document["inputs"]))
        quality = document["quality"]
        numbers: dict[str, Any] = {name: kind(quality[name]) for name, kind in _SCORES.items()}
        marks = {name: float(mark) for name, mark in quality["marks"].items()}
        self.saved_score = Score(self.first.noise, self.noisy_inputs, marks, **numbers)
        self.ranges = {name: (float(low), float(high)) for name, (low, high) in document["ranges"].items()}

    def _read_outcomes(self, count: int) -> Outcomes:
        table, free = self.document["table"], tuple(self.document["free"])
        expect(sorted(free) == sorted(self.first.parameters.free), "parameters")
        outcomes = Outcomes.blank(count, len(self.first.model.parameters) + len(self.first.noise.names), free)
        estimates = outcomes.estimates
        estimates.status = list(map(STATUSES.index, self.document["status"]))
        for name in _NUMBERS:
            setattr(estimates, name, as_array(table[name], count))
        for holder, names in ((outcomes, _ARRAYS), (estimates, ("covariance_factor", "dependent"))):
            for name in names:
                getattr(holder, name)[:] = as_array(table[name], *getattr(holder, name).shape)
        return outcomes

    def collection(self) -> Collection:
        document, first, count = self.document, self.first, len(self.counts)
        shape, shared = tuple(map(int, document["shape"])), tuple(document["shared"])
        expect(np.prod(shape) == count and min(shape, default=1) > 0, "shape")
        expect({*shared, *self.ranges} <= set(first.model.parameters), "parameters")
        keys, origins = (
            _labels_from_json(own, [count] * len(own))
            for own in (document["keys"] or {}, document["date_origins"])
        )
        axes = _labels_from_json(document["axes"], shape if document["axes"] else ())
        return Collection(
            first.model, first.parameters, self.ranges, first.noise, shared, shape, keys or None, axes, first.origin,
            origins, self.outcomes, self,
        )  # fmt: skip

    def solution_of(self, index: int) -> Solution | None:
        if not self.outcomes.has_fit[index]:
            return None
        with saved.reading(self.file):
            own, template = self.document["curves"].get(str(index)), self.document["template"]
            return SavedSolution(
                self._from_table(index, template) if own is None else template | own, self.file
            )

    def _from_table(self, index: int, template: dict[str, Any]) -> dict[str, Any]:
        outcomes, estimate, free = self.outcomes, self.outcomes.estimates.take(index), self.outcomes.free
        params, errors = (
            dict(zip(self.first.model.parameters, part[:, index].tolist()))
            for part in (outcomes.values, outcomes.errors)
        )
        values, (*ranges, (lightest, heaviest)) = [params[name] for name in free], self.extent[index].tolist()
        read, excluded = self.counts[index].tolist()
        statistics = {name: getattr(estimate, name) for name in _NUMBERS}
        basis = {
            "names": list(free),
            "chebyshev": None,
            "values": values,
            "errors": [errors[name] for name in free],
            "bounds": np.transpose([self.ranges.get(name, (-np.inf, np.inf)) for name in free]),
            "root": estimate.covariance_factor,
            "dependent": estimate.dependent,
            "history": [[0, estimate.loss / estimate.rows, *values]],
        }
        return {key: part for key, part in template.items() if key != "checksum"} | {
            "equation": "",
            "columns": [column | {"range": ends} for column, ends in zip(template["columns"], ranges)],
            "params": params,
            "errors": errors,
            "status": estimate.status_name,
            "common_weight": lightest if lightest == heaviest else None,
            "noise_rule": rule if (rule := template["noise_rule"]) and rule["is_typed"] else None,
            "rows": Counts(read, estimate.rows, excluded, read - excluded - estimate.rows)._asdict(),
            "dof": template["dof"] if self.document["shared"] else estimate.rows - estimate.rank,
            "allowance": None,
            "notes": [],
            "statistics": template["statistics"]
            | statistics
            | {"likelihood_constant": self.constants[index]},
            "basis": basis,
        }
