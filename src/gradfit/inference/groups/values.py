"""Many curves at new inputs."""

from typing import Any

import numpy as np

from gradfit.formula.graph import evaluate
from gradfit.inference.collection import Collection
from gradfit.inference.prediction import read_inputs
from gradfit.models.formula import FormulaModel


def values_at(curves: Collection, x: Any) -> np.ndarray | None:
    """A row for each curve, where one formula gives them all. Otherwise each must be asked itself."""
    model, outcomes, parameters = curves.model, curves.outcomes, curves.parameters
    is_plain = isinstance(model, FormulaModel) and not (curves.date_origins or parameters.roles.has_jumps)
    keeps_digits = parameters.as_written or parameters.size <= 2
    if not (
        is_plain and keeps_digits and (first := curves.source.solution_of(int(outcomes.has_fit.argmax())))
    ):
        return None
    inputs, shape = read_inputs(first, x)
    names = dict(zip(model.parameters, outcomes.values[..., None])) | dict(zip(model.columns, inputs))
    values = np.where(outcomes.has_fit[:, None], evaluate(model.formula.right, names), np.nan)
    return values.reshape(len(curves), *shape)
