"""Opening the regressors that gradfit 0.1.0 pickled. They name three internal objects that no longer exist."""

import sys
from types import ModuleType, SimpleNamespace
from typing import Any


def _model(
    text: str, columns: Any, parameters: Any, entry: Any, caller: Any, jacobian: Any
) -> dict[str, Any]:
    if caller:
        return {"function": caller.function, "axes": caller.axes}
    return {"formula": text, "columns": columns}


def _plan(model: dict[str, Any], fixed: Any, is_chebyshev: bool) -> tuple[dict[str, Any], bool]:
    return model, is_chebyshev


def provide_old_names() -> None:
    """A pickle names the regressor before its contents, so these are in place by the time they are wanted."""
    for module, name, stand_in in (
        ("gradfit.formula.model", "Model", _model),
        ("gradfit.solvers.plan", "plan_for", _plan),
        ("gradfit.solvers.calling", "Caller", SimpleNamespace),
    ):
        setattr(sys.modules.setdefault(module, ModuleType(module)), name, stand_in)


def migrated_curve(plan: tuple[dict[str, Any], bool], point: Any, features: list[int]) -> dict[str, Any]:
    model, is_chebyshev = plan
    return model | {"features": features, "chebyshev": point.tolist() if is_chebyshev else None}
