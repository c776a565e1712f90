"""One model on many curves, apart or with some parameters in common."""
