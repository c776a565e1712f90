"""`gradfit.fit_many` and its result."""
