"""Other libraries' interfaces on gradfit's solver: SciPy's `curve_fit` and a scikit-learn regressor."""
