"""`GradientRegressor`: gradfit as a scikit-learn estimator."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, Self

import numpy as np

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils import assert_all_finite
    from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "gradfit.sklearn needs scikit-learn 1.6 or later. Install it with: pip install 'gradfit[sklearn]'"
    ) from error

import json

from gradfit.compat import pickles
from gradfit.compat.arguments import usable_rows
from gradfit.compat.gaps import with_weightless_gaps
from gradfit.data.binding import Names
from gradfit.data.dominance import check_weights
from gradfit.data.rows import Rows
from gradfit.data.selection import Selection
from gradfit.descent.methods import METHODS, Descent, as_method, method_from_json
from gradfit.errors import InputError
from gradfit.fitting.choosing import chooser_of
from gradfit.fitting.request import Request
from gradfit.fitting.running import run, warn_of_failure
from gradfit.formula.catalogue import Entry
from gradfit.formula.naming import is_plain
from gradfit.formula.parser import parse_statements
from gradfit.formula.system import own_names
from gradfit.inference.solution import Origin, Solution
from gradfit.models.calling import Caller
from gradfit.models.constraints import Constraints
from gradfit.models.evaluator import Evaluator
from gradfit.models.function import FunctionModel
from gradfit.models.kinds import restored
from gradfit.models.model import Model
from gradfit.models.traced import x_names
from gradfit.noise import LOSSES
from gradfit.solvers.condensed import condense, solve_condensed
from gradfit.tables.arrays import as_array, is_masked
from gradfit.tables.memory import MemoryTable
from gradfit.tables.quantities import in_unit, unit_of
from gradfit.tables.table import Table, distinct

pickles.provide_old_names()

_ONE_REAL_Y = "A regressor predicts one real y, so write y = …, or fit this model with gradfit.fit."


class GradientRegressor(RegressorMixin, BaseEstimator):
    """Least squares or another loss, for a linear model or any model of `gradfit.fit`.

    model: "line" is w1*x1 + … + b. A formula names the features x1, x2, … (x if there is one), or as
        the data frame does. A function gets X, or its one column.
    method, loss, start, bounds, fixed: as in `gradfit.fit`.

    After a fit, `params_` holds the values by name, and a line also has `coef_` and `intercept_`.
    """

    # A pickle must outlive changes to the code, so it holds this public name and otherwise plain data.
    __module__ = "gradfit.sklearn"
    _unit: str | None = None

    def __init__(
        self,
        model: str | Callable[..., Any] = "line",
        *,
        method: str | Descent = "auto",
        loss: str = "squares",
        start: dict[str, float] | None = None,
        bounds: dict[str, tuple[float | None, float | None]] | None = None,
        fixed: dict[str, float] | None = None,
    ) -> None:
        self.model, self.method, self.loss = model, method, loss
        self.start, self.bounds, self.fixed = start, bounds, fixed

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if type(self.method) in METHODS.values():
            state["_method"] = state.pop("method").to_json()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_method" in state:
            state["method"] = method_from_json(state.pop("_method"))
        if isinstance(state.get("_curve"), tuple):
            state["_curve"] = pickles.migrated_curve(*state["_curve"])
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss in LOSSES and not LOSSES[self.loss].allows_negative
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "params_")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit anew. `sample_weight` multiplies each row's squared residual."""
        for name in ("params_", "coef_", "intercept_", "_curve", "_triangle", "_batches"):
            self.__dict__.pop(name, None)
        return self._learn(X, y, sample_weight, self.start, self.method)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from one more batch.

        With the defaults, the result is that of `fit` on all batches so far. Otherwise this batch
        alone moves the current parameters; a descent method runs one epoch unless it says `epochs`.
        """
        if chooser_of(self.model):
            raise InputError(f"{self.model} chooses a model from all the rows. Use fit, or name a model.")
        method = as_method(self.method)
        if method:
            seed = method.seed + getattr(self, "_batches", 0)
            method = dataclasses.replace(method, epochs=method.epochs or 1, seed=seed)
        return self._learn(X, y, sample_weight, getattr(self, "params_", self.start), method or "auto")

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = in_unit(self._unit, X, "X")
        masked = is_masked(X)  # such a row is predicted as NaN
        X = as_array(X) if masked else X
        X = validate_data(self, X, dtype=np.float64, reset=False, ensure_all_finite=not masked)
        if hasattr(self, "coef_"):
            return X @ self.coef_ + self.intercept_
        evaluator = _evaluator(self._curve, tuple(self.params_))
        point = self._curve["chebyshev"] or [self.params_[name] for name in evaluator.parameters.inputs]
        columns = [np.ascontiguousarray(X[:, k]) for k in self._curve["features"]]
        return evaluator.evaluate(columns, np.array(point))[0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        return super().score(*self._usable(X, y, sample_weight))

    def _usable(self, X: Any, y: Any, weights: Any) -> tuple[Any, Any, Any]:
        if callable(self.model):
            return with_weightless_gaps(X, y, weights)
        return usable_rows(X, y, weights, rows_first=True)

    @property
    def _is_line(self) -> bool:
        return isinstance(self.model, str) and self.model.strip().lower() in ("line", "linear")

    def _learn(self, X: Any, y: Any, weights: Any, start: Any, method: Any) -> Self:
        X, y, weights = self._usable(X, y, weights)
        is_first = not self.__sklearn_is_fitted__()
        self._unit = unit_of(X) if is_first else self._unit
        X = in_unit(self._unit, X, "X")
        # Taking the rows looks at every value, so scikit-learn need not.
        checks = {"dtype": np.float64, "ensure_all_finite": False, "y_numeric": True}
        X, y = validate_data(self, X, y, is_first, skip_check_array=_is_ready(X, y), **checks)
        if weights is not None:
            weights = _check_sample_weight(weights, X, dtype=np.float64, ensure_non_negative=True)
        features = getattr(self, "feature_names_in_", None)
        names = distinct([*(x_names(X.shape[1]) if features is None or self._is_line else features), "y"])
        table = MemoryTable(dict(zip(names, [*X.T, y])), names)
        request = Request(Constraints(start, self.bounds, self.fixed), None, weights, None, self.loss, method)
        chooser = chooser_of(self.model, request)
        model, selection = self._bind(request, table, bool(chooser))
        rows = _complete_rows(selection, table, X)
        if self._is_line and request.noise.is_quadratic and request.method is None:
            check_weights(rows, len(model.parameters) - len(request.constraints.fixed))
            self._triangle: np.ndarray = condense(model, rows, getattr(self, "_triangle", None))
            self.params_ = solve_condensed(model, self._triangle, request.constraints)
        else:  # unlike `gradfit.fit`, it takes fewer rows than parameters, as a small batch or fold may have
            solution = (chooser or run)(request, model, rows, Origin(selection, {}))
            warn_of_failure(solution, stacklevel=3)
            self.params_ = solution.params()
            self._curve = _plain_curve(solution, names)
        if self._is_line:
            *coefficients, self.intercept_ = self.params_.values()
            self.coef_ = np.array(coefficients)
        self._batches: int = getattr(self, "_batches", 0) + 1
        return self

    def _bind(self, request: Request, table: Table, chooses: bool) -> tuple[Model, Selection]:
        x, y = table.names[:-1], table.names[-1:]
        if chooses and len(x) > 1:
            raise InputError(f"{self.model} needs one feature, not {len(x)}. Select one, or write a formula.")
        statements = (
            parse_statements(self.model) if isinstance(self.model, str) and not is_plain(self.model) else ()
        )
        if statements and not any(s.left is None or own_names(s.left) == ("y",) for s in statements):
            raise InputError(_ONE_REAL_Y)
        extended, model, selection = request.bind("poly1" if chooses else self.model, table, x, y)
        if extended is not table:
            raise InputError("The function captures an array as long as the data. Make it a column of X.")
        if model.is_stacked:
            raise InputError(_ONE_REAL_Y)
        if selection.binding.left_formula:
            raise InputError("A regressor predicts y itself. Transform y with TransformedTargetRegressor.")
        return model, selection


def _plain_curve(solution: Solution, names: Names) -> dict[str, Any]:
    """What a prediction needs beside `params_`. A polynomial stays in the basis in which it keeps its digits."""
    model = solution.model
    curve: dict[str, Any] = {
        "features": [names.index(column) for column in solution.columns],
        "chebyshev": None if solution.parameters.as_written else solution.estimate.point.tolist(),
    }
    if isinstance(model, FunctionModel):
        return curve | {"function": model.caller.function, "axes": model.caller.axes}
    if system := model.to_json().get("system"):
        curve["system"] = json.dumps(system, default=list)
    return curve | {"formula": model.text, "columns": model.columns}


def _evaluator(curve: dict[str, Any], parameters: Names) -> Evaluator:
    if "formula" in curve:
        model = _model(curve["formula"], curve["columns"], parameters, curve.get("system", "null"))
        return model.evaluator(as_written=not curve["chebyshev"])
    caller = Caller(curve["function"], None, ())
    caller.axes = curve["axes"]
    return FunctionModel(caller, parameters, len(curve["features"])).evaluator()


@functools.lru_cache(maxsize=64)
def _model(text: str, columns: Names, parameters: Names, system: str) -> Model:
    return restored(text, columns, parameters, Entry("", ""), json.loads(system))


def _is_ready(X: Any, y: Any) -> bool:
    """Whether scikit-learn's checks, which cost more than a small fit, would change and refuse nothing."""
    if not (type(X) is type(y) is np.ndarray and X.dtype == y.dtype == np.float64):
        return False
    return X.ndim == 2 and X.size > 0 and y.shape == X.shape[:1] and bool(np.isfinite(y).all())


def _complete_rows(selection: Selection, table: Table, X: np.ndarray) -> Rows:
    """Where `gradfit.fit` would drop or refuse a row for NaN or infinity, raise scikit-learn's own error."""
    try:
        rows = selection.rows(table)
    except InputError:
        assert_all_finite(X, input_name="X")
        raise
    if rows.missing:
        assert_all_finite(X, input_name="X")
    if not rows.count:
        raise InputError("Every sample weight is zero. Give at least one row a weight above zero.")
    return rows
