"""`gradfit.curve_fit`: the arguments and results of SciPy's, on this solver."""
