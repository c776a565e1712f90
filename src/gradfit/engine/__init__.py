"""The compiled path: tapes, sweeps and the steps of each solver.

Importing any part loads every kernel, so that there is one compile after installing and never another.
"""

from gradfit.engine import cells, epochs, loops, polynomials, quotients, survey

__all__ = ["cells", "epochs", "loops", "polynomials", "quotients", "survey"]
