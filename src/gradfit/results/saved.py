"""A fit as versioned JSON, and back. docs/saving.md describes the format."""

import dataclasses
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gradfit import limits
from gradfit.data.clock import Clock
from gradfit.descent.methods import METHODS
from gradfit.engine import state, sweep
from gradfit.engine.estimate import Estimate
from gradfit.engine.losses import LOSSES
from gradfit.errors import InputError, Note
from gradfit.files import PathLike, replacing
from gradfit.formula.catalogue import Entry
from gradfit.formula.model import Model
from gradfit.formula.parser import parse_expression
from gradfit.inference.solution import Candidate, Counts, Solution
from gradfit.solvers.plan import plan_for

FORMAT, VERSION = "gradfit-fit", 1
LARGEST_FILE = 500_000_000

_HEADER = {"error_scale": state.ERROR_SCALE, "robust_scale": state.ROBUST_SCALE, "pearson": state.PEARSON}
_SUMS = {"loss": sweep.LOSS, "rss": sweep.RSS, "weight": sweep.WEIGHT, "y_sum": sweep.Y_SUM}
_SUMS |= {"y_squares": sweep.Y_SQUARES, "y_size": sweep.Y_SIZE, "clipped": sweep.CLIPPED}
_NUMBERS = _HEADER | {name: state.HEADER + place for name, place in _SUMS.items()}


def strict(value: Any, odd: Any = repr) -> Any:
    """`value` as JSON can hold it. `odd` turns each infinity or NaN into something else."""
    if isinstance(value, dict):
        return {key: strict(item, odd) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if np.isfinite(value).all() else strict(value.tolist(), odd)
    if isinstance(value, list | tuple):
        return [strict(item, odd) for item in value]
    return odd(value) if isinstance(value, float) and not math.isfinite(value) else value


def save(solution: Solution, equation: str, notes: Sequence[Note], path: PathLike) -> None:
    plan, model, assessed = solution.plan, solution.plan.model, solution.assessed
    if model.function:
        raise InputError(
            "This function could not be turned into a formula, and a saved fit never holds code. "
            "Write the model as a formula, or store the params yourself."
        )
    method = solution.method and {"name": solution.method.name, **dataclasses.asdict(solution.method)}
    document = {
        "format": FORMAT,
        "version": VERSION,
        "formula": model.text,
        "name": model.entry and model.entry.about,
        "derived": model.entry.derived if model.entry else {},
        "equation": equation,
        "target": solution.target,
        "columns": [
            {
                "symbol": symbol,
                "name": name,
                "range": extent,
                "clock": (clock := solution.clocks.get(name)) and dataclasses.asdict(clock),
            }
            for symbol, name, extent in zip(model.columns, solution.columns, solution.extent)
        ],
        "units": dict(solution.units),
        "params": solution.params(),
        "errors": solution.errors(),
        "fixed": plan.fixed,
        "status": solution.estimate.status_name,
        "loss": solution.loss,
        "weighting": solution.weighting,
        "common_weight": solution.common_weight,
        "method": method,
        "rows": solution.counts._asdict(),
        "dof": solution.dof,
        "notes": [{"code": note.code, "text": str(note)} for note in notes],
        "ranking": [candidate._asdict() for candidate in solution.ranking],
        "ranked_by": solution.ranked_by,
        "statistics": {name: assessed.numbers[place] for name, place in _NUMBERS.items()}
        | {"likelihood_constant": solution.likelihood_constant},
        "basis": {
            "names": plan.free,
            "chebyshev": {"centre": assessed.point[-2], "stretch": assessed.point[-1]}
            if plan.orthogonal
            else None,
            "values": solution.estimate.point[: plan.size],
            "errors": assessed.errors,
            "bounds": solution.bounds,
            "root": assessed.root,
            "dependent": assessed.dependent != 0,
            "history": solution.estimate.history,
        },
    }
    lines = [
        f"  {json.dumps(key)}: {json.dumps(strict(value), ensure_ascii=False)}"
        for key, value in document.items()
    ]
    with replacing(path, solution.paths) as scratch:
        scratch.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def load(path: PathLike) -> tuple[Solution, str, tuple[Note, ...]]:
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
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{path} is not a saved fit. Give a file written by save or --save.")
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{path} has format version {version}, newer than this gradfit's {VERSION}. Upgrade gradfit."
        )
    try:
        _expect(version == VERSION, "version")
        solution = _findings(document)
        solution.paths = (file,)
        return (
            solution,
            _text(document["equation"]),
            tuple(Note(_text(n["code"]), _text(n["text"])) for n in document["notes"]),
        )
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(
            f"{path} is damaged ({type(error).__name__}: {error}). Save the fit again."
        ) from error


def _expect(condition: Any, what: str) -> None:
    if not condition:
        raise ValueError(f"wrong {what}")


def _text(value: Any) -> str:
    _expect(isinstance(value, str), "text")
    return value


def _array(value: Any, *shape: int) -> np.ndarray:
    array = np.array(value, np.float64)
    _expect(array.ndim == len(shape) or not array.size, "shape")
    return array.reshape(shape) if array.size or -1 not in shape else np.empty((0, shape[-1]))


def _findings(document: dict[str, Any]) -> Solution:
    columns, basis = document["columns"], document["basis"]
    params = {name: float(value) for name, value in document["params"].items()}
    derived = {name: _text(text) for name, text in document["derived"].items()}
    entry = document["name"] and Entry(document["formula"], _text(document["name"]), "", derived)
    model = Model(
        _text(document["formula"]), tuple(_text(c["symbol"]) for c in columns), tuple(params), entry or None
    )
    _expect(columns and len(params) <= limits.PARAMETERS and not params.keys() & set(model.columns), "names")
    _expect(params.keys() <= set(model.formula.names) <= {*params, *model.columns}, "formula")
    _expect(all(set(parse_expression(text).names) <= params.keys() for text in derived.values()), "derived")
    _expect(set(document["fixed"]) <= params.keys(), "fixed")
    plan = plan_for(model, tuple(dict.fromkeys(document["fixed"])), bool(basis["chebyshev"]))
    _expect(
        plan.orthogonal == bool(basis["chebyshev"]) and sorted(basis["names"]) == sorted(plan.free), "basis"
    )

    solution = Solution(plan, _estimate(document, plan, params), None, ())
    clocks = {
        c["name"]: Clock(_text(c["clock"]["origin"]), c["clock"]["unit"]) for c in columns if c["clock"]
    }
    for clock in clocks.values():
        clock.moments(np.zeros(1))
    _expect(document["loss"] in LOSSES and document["weighting"] in ("", "sigma", "weights"), "loss")
    if document["method"]:
        settings = dict(document["method"])
        solution.method = METHODS[settings.pop("name").lower()](**settings)
    solution.ranking = tuple(
        Candidate(_text(c["model"]), float(c["score"]), int(c["parameters"]), float(c["rss"]))
        for c in document["ranking"]
    )
    solution.ranked_by = _text(document["ranked_by"])
    solution.columns, solution.target, solution.clocks = (
        tuple(_text(c["name"]) for c in columns),
        _text(document["target"]),
        clocks,
    )
    solution.loss, solution.weighting = document["loss"], document["weighting"]
    solution.common_weight = None if document["common_weight"] is None else float(document["common_weight"])
    solution.extent = _array([c["range"] for c in columns], len(columns), 2)
    _expect(np.isfinite(solution.extent).all() and solution.common_weight != 0, "range")
    solution.units = {name: _text(unit) for name, unit in document["units"].items()}
    solution.dof = int(document["dof"])
    solution.counts = Counts(*[int(document["rows"][name]) for name in Counts._fields])
    solution.bounds = _array(basis["bounds"], 2, plan.size)[
        :, [basis["names"].index(name) for name in plan.free]
    ]
    solution.likelihood_constant = float(document["statistics"]["likelihood_constant"])
    return solution


def _estimate(document: dict[str, Any], plan: Any, params: dict[str, float]) -> Estimate:
    """The file lists the basis by name, so it does not depend on the order in which the solver holds it."""
    basis, size = document["basis"], plan.size
    order = [basis["names"].index(name) for name in plan.free]
    chebyshev = basis["chebyshev"]
    settings = (
        [chebyshev["centre"], chebyshev["stretch"]] if chebyshev else [params[name] for name in plan.fixed]
    )
    point = np.concatenate([_array(basis["values"], size)[order], _array(settings, len(settings))])
    dependent = _array(basis["dependent"], size)
    head = np.zeros(state.VALUES)
    for name, place in _NUMBERS.items():
        head[place] = float(document["statistics"][name])
    head[state.RANK], head[state.HEADER + sweep.COUNT] = (
        size - np.count_nonzero(dependent),
        int(document["rows"]["used"]),
    )
    _expect(
        np.isfinite(point).all() and head[state.HEADER + sweep.COUNT] > 0 and head[state.ROBUST_SCALE] > 0,
        "values",
    )
    _expect(
        all(head[_NUMBERS[name]] >= 0 for name in _NUMBERS if name not in ("y_sum", "loss")), "statistics"
    )
    root = _array(basis["root"], size, size)[:, order]
    numbers = np.concatenate(
        [head, point[:size], _array(basis["errors"], size)[order], dependent, root.ravel()]
    )
    estimate = Estimate(numbers, point, size, state.STATUSES.index(document["status"]))
    estimate.history = _array(basis["history"], -1, size + 2)[:, [0, 1, *[k + 2 for k in order]]]
    _expect(np.isfinite(estimate.history[:, 0]).all(), "history")
    if chebyshev:
        estimate.user_values = np.array([params[name] for name in plan.free])
    return estimate
