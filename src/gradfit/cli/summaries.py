"""Results as JSON, as CSV columns, and side by side."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gradfit.cli.terminal import notes_json
from gradfit.descent.methods import method_label
from gradfit.results.fit import Fit
from gradfit.results.fits import Fits
from gradfit.results.tables import Columns, side_by_side
from gradfit.text import aligned

_MOST_COMPARED = 6  # parameters that fit on a line
_MEASURES = ("rss", "mse", "r2", "dof", "residual_sd", "reduced_chi2", "chi2_p_value", "aicc", "bic")


def pairs_json(pairs: Mapping[str, tuple[Any, Any]]) -> dict[str, dict[str, Any]]:
    return {name: {"value": value, "error": error} for name, (value, error) in pairs.items()}


def fit_json(fit: Fit) -> dict[str, Any]:
    return {
        "equation": fit.equation,
        "outputs": fit.outputs,
        "params": fit.params,
        "errors": fit.errors,
        "derived": pairs_json(fit.derived),
        "noise_params": pairs_json(fit.noise_params),
        **{name: getattr(fit, name) for name in (*_MEASURES, "converged", "status")},
        **notes_json(fit.notes),
        "method": method_label(fit.method),
        "rows": fit.rows,
        "clocks": {name: str(clock) for name, clock in fit.clocks.items()},
        "ranking": [candidate._asdict() for candidate in fit.ranking],
    }


def fits_json(fits: Fits, formulas: Sequence[str], level: float) -> dict[str, Any]:
    """Each of a curve's results is a list in the order of `keys`."""
    return {
        **{
            name: getattr(fits, name)
            for name in ("keys", "params", "errors", "noise_params", "rss", "converged")
        },
        "derived": pairs_json(fits.derived | {text: fits.derive(text) for text in formulas}),
        "status": fits.status.tolist(),
        "shared": list(fits.shared),
        "quality": fits.quality if np.isfinite(fits.rss).any() else None,
        "summary": {name: own._asdict() for name, own in fits.summary(formulas, level).items()},
        **notes_json(fits.notes),
    }


def results_columns(fits: Sequence[Fit]) -> Columns:
    """A row for each fit."""
    pairs: list[tuple[str, list[Any]]] = []
    for name in dict.fromkeys(name for fit in fits for name in fit.params):
        pairs.append((name, [fit.params.get(name) for fit in fits]))
        pairs.append((f"{name}_error", [fit.errors.get(name) for fit in fits]))
    for name, (value, error) in fits[0].noise_params.items() if len(fits) == 1 else ():
        pairs += [(name, [value]), (f"{name}_error", [error])]
    pairs += [(name, [getattr(fit, name) for fit in fits]) for name in ("rss", "converged", "status")]
    return side_by_side([*pairs, ("method", [method_label(fit.method) for fit in fits])])


def comparison(results: Sequence[Any], measure: str) -> str:
    """A line for each fit or minimum, then what went wrong in any of them."""
    names = list(results[0].params)[:_MOST_COMPARED]
    rows, troubles = [["method", "status", "steps", measure, *names]], []
    for result in results:
        history, params, label = result.history, result.params, method_label(result.method)
        end = min(history, key=lambda entry: entry.loss) if result.status == "diverged" else history[-1]
        numbers = [f"{number:.6g}" for number in (end.loss, *[params.get(name, 0.0) for name in names])]
        rows.append([label, result.status, f"{history[-1].step:,}", *numbers])
        troubles += [f"{label}: {note}" for note in result.notes if note.code == result.status]
    return "\n".join([aligned(rows, left=2), *troubles])
