"""A quicker way to a wide triangle: sum the columns' products, then factor them.

That squares the condition number, so it is kept only where the triangle turns out well conditioned.
"""

import math
from typing import Any

from gradfit.engine.triangle import dot
from gradfit.jit.kernels import Doubles, at, inline, kernel
from gradfit.jit.lanes import WIDTH, Lanes, broadcast, fma, load, total

WORST_CONDITION = 500  # costs five or six of the sixteen digits


@inline
def _add(sums: Any, a: Lanes, b: Any) -> Any:
    return fma(a, b[0], sums[0]), fma(a, b[1], sums[1]), fma(a, b[2], sums[2]), fma(a, b[3], sums[3])


@inline
def _four(block: Doubles, first: int, last: int, stride: int, i: int) -> Any:
    """Lanes of four neighbouring columns. The last column stands in for any beyond it."""
    return (
        load(block, first * stride + i),
        load(block, min(first + 1, last) * stride + i),
        load(block, min(first + 2, last) * stride + i),
        load(block, min(first + 3, last) * stride + i),
    )


@kernel
def add_products(lower: Doubles, side: int, block: Doubles, stride: int, rows: int) -> None:
    """Add BᵀB to the lower half of a matrix, in tiles of four by four that stay in registers."""
    zeros = (broadcast(0.0), broadcast(0.0), broadcast(0.0), broadcast(0.0))
    for k in range(0, side, 4):
        for j in range(0, k + 1, 4):
            first = second = third = fourth = zeros
            for i in range(0, rows, WIDTH):
                a, b = _four(block, k, side - 1, stride, i), _four(block, j, side - 1, stride, i)
                first, second = _add(first, a[0], b), _add(second, a[1], b)
                third, fourth = _add(third, a[2], b), _add(fourth, a[3], b)
            for down, sums in enumerate((first, second, third, fourth)):
                row = at(lower, min(k + down, side - 1) * side + j)
                for across, value in enumerate(sums):
                    if j + across <= k + down < side:
                        row[across] += total(value)


@kernel
def factor(matrix: Doubles, side: int, probe: Doubles) -> int:
    """Cholesky's method, from the lower half to the upper triangle. Returns whether that can be trusted."""
    for k in range(side):
        row, squares = at(matrix, k * side), matrix[k * side + k]
        for j in range(k):
            row[j] = (row[j] - dot(row, at(matrix, j * side), j)) / matrix[j * side + j]
        row[k] = math.sqrt(squares - dot(row, row, k))
        # Solving for a right side whose signs are chosen to make the answer grow estimates the condition.
        carried = dot(row, probe, k)
        probe[k] = -(carried + math.copysign(math.sqrt(squares), carried)) / row[k]
        if not (abs(probe[k]) < WORST_CONDITION and 1e-200 < squares < 1e200):
            return 0
    for k in range(side):
        for j in range(k):
            matrix[j * side + k], matrix[k * side + j] = matrix[k * side + j], 0.0
    return 1
