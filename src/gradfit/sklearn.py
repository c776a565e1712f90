"""gradfit as a scikit-learn estimator."""

from gradfit.compat.regressor import GradientRegressor

__all__ = ["GradientRegressor"]
