"""From a model and rows to an estimate of the parameters."""
