"""The compiled path: tapes, sweeps and the steps of each solver."""
