"""The linear algebra of a stiff step.

In the eigenvectors of the method's matrix, Newton's equations part into four complex systems I - hλJ. They lie
side by side in the lanes, as pairs of a real and an imaginary part.
"""

from gradfit.engine.ode.radau import EIGENVALUES, FROM_MODES, REAL_PARTS, TO_MODES, transform
from gradfit.engine.ode.stepper import Stepper
from gradfit.jit.kernels import Doubles, at, inline, kernel
from gradfit.jit.lanes import WIDTH, Lanes, any_of, fma, load, select, store, swap_pairs

MIDDLE = WIDTH // 2  # the stage whose Jacobian serves for the whole step


@inline
def _product(a: Lanes, b: Lanes, real: Lanes) -> Lanes:
    other = swap_pairs(a)
    return fma(select(real != 0.0, a, other), b, select(real != 0.0, -other, a) * swap_pairs(b))


@kernel
def factor(s: Stepper, length: float) -> None:
    """LU, with the pivots inverted. Choosing pivots would depend on the states' units, and a complex one is
    seldom small; a poor one only slows the iteration.
    """
    n, matrix, real = s.states, s.factors, load(s.tables, REAL_PARTS)
    for i in range(n):
        row = at(matrix, i * n * WIDTH)
        for j in range(n):
            store(row, j * WIDTH, real * (1.0 if i == j else 0.0))
        for k in range(s.row_starts[i], s.row_starts[i + 1]):
            slope, j = length * s.job.slots[s.by_state[k] + MIDDLE], s.columns[k] * WIDTH
            store(row, j, load(row, j) - slope * load(s.tables, EIGENVALUES))
        for k in range(i):
            if any_of(load(row, k * WIDTH) != 0.0):
                above = at(matrix, k * n * WIDTH)
                share = _product(load(row, k * WIDTH), load(above, k * WIDTH), real)
                store(row, k * WIDTH, share)
                for j in range((k + 1) * WIDTH, n * WIDTH, WIDTH):
                    store(row, j, load(row, j) - _product(share, load(above, j), real))
        pivot = load(row, i * WIDTH)
        store(
            row, i * WIDTH, select(real != 0.0, pivot, -pivot) / (pivot * pivot + swap_pairs(pivot * pivot))
        )


@kernel
def solve(s: Stepper, defects: Doubles, width: int) -> None:
    """Turn defects into Newton's corrections. Each state has `width` of them."""
    n, size, real = s.states, width * WIDTH, load(s.tables, REAL_PARTS)
    matrix, to_modes, from_modes = s.factors, at(s.tables, TO_MODES), at(s.tables, FROM_MODES)
    for c in range(0, n * size, WIDTH):
        store(defects, c, transform(to_modes, at(defects, c)))
    for turn in range(2 * n):  # down through L, then up through U
        i = turn if turn < n else 2 * n - 1 - turn
        first, end = (0, i) if turn < n else (i + 1, n)
        own, row = at(defects, i * size), at(matrix, i * n * WIDTH)
        for k in range(first, end):
            entry, other = load(row, k * WIDTH), at(defects, k * size)
            if any_of(entry != 0.0):
                for j in range(0, size, WIDTH):
                    store(own, j, load(own, j) - _product(entry, load(other, j), real))
        if turn >= n:
            for j in range(0, size, WIDTH):
                store(own, j, _product(load(row, i * WIDTH), load(own, j), real))
    for c in range(0, n * size, WIDTH):
        store(defects, c, transform(from_modes, at(defects, c)))
