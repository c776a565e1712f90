"""Folding rows into an upper triangle R by Householder reflections, and small dense helpers."""

import math

from gradfit.jit.kernels import Doubles, at, inline, kernel
from gradfit.jit.lanes import WIDTH, broadcast, fabs, fma, load, store, total


@inline
def dot(a: Doubles, b: Doubles, count: int) -> float:
    even = odd = broadcast(0.0)
    whole = count & -WIDTH
    for i in range(0, whole, WIDTH):
        even, odd = odd, fma(load(a, i), load(b, i), even)
    result = total(even + odd) if whole else 0.0
    for i in range(whole, count):
        result += a[i] * b[i]
    return result


@kernel
def dot_each(rows: Doubles, others: Doubles, count: int, other_count: int, length: int, out: Doubles) -> None:
    """Each row times each other row. BLAS would start threads of its own, which stall beside the caller's."""
    for i in range(count):
        for j in range(other_count):
            out[i * other_count + j] = dot(at(rows, i * length), at(others, j * length), length)


@kernel
def _scaled_length(values: Doubles, stride: int, count: int) -> float:
    squares = largest = 0.0
    for i in range(count):
        largest = max(largest, abs(values[i * stride]))
    for i in range(count):
        squares += (values[i * stride] / (largest if largest else 1.0)) ** 2
    return largest * math.sqrt(squares)


@inline
def length(values: Doubles, stride: int, count: int) -> float:
    """The Euclidean norm, also where the squares would overflow or underflow."""
    squares = 0.0
    for i in range(count):
        squares += values[i * stride] ** 2
    return math.sqrt(squares) if 1e-200 < squares < 1e200 else _scaled_length(values, stride, count)


@inline
def _is_zero(column: Doubles, rows: int) -> bool:
    """So is that of a threshold, or of a parameter on the other side of one."""
    sizes = broadcast(0.0)
    for i in range(0, rows, WIDTH):
        sizes += fabs(load(column, i))
    return total(sizes) == 0.0


@inline
def _reflect(column: Doubles, amount: float, pivot: Doubles, rows: int) -> float:
    """Subtract a multiple of the pivot from the next pivot, and return that one's sum of squares."""
    even = odd = broadcast(0.0)
    for i in range(0, rows, WIDTH):
        value = fma(load(pivot, i), -amount, load(column, i))
        store(column, i, value)
        even, odd = odd, fma(value, value, even)
    return total(even + odd)


@inline
def _reflect_two(columns: Doubles, stride: int, amounts: Doubles, pivot: Doubles, rows: int) -> None:
    """The same for two columns, which share their loads. `amounts` become their products with the next pivot."""
    one, other, one_sum, other_sum = -amounts[0], -amounts[1], broadcast(0.0), broadcast(0.0)
    for i in range(0, rows, WIDTH):
        along = load(pivot, i)
        first, second = fma(along, one, load(columns, i)), fma(along, other, load(columns, stride + i))
        store(columns, i, first)
        store(columns, stride + i, second)
        next_pivot = load(pivot, stride + i)
        one_sum, other_sum = fma(first, next_pivot, one_sum), fma(second, next_pivot, other_sum)
    amounts[0], amounts[1] = total(one_sum), total(other_sum)


@kernel
def fold(triangle: Doubles, side: int, block: Doubles, stride: int, rows: int, dots: Doubles) -> None:
    """Update R so that RᵀR grows by BᵀB. The block B holds one column after another, and is destroyed."""
    known = False
    for k in range(side):
        pivot, row = at(block, k * stride), at(triangle, k * side)
        if not known:
            for j in range(k, side):
                dots[j] = dot(pivot, at(block, j * stride), rows)
        corner, unit = row[k], 1.0
        if not 1e-60 < corner * corner + dots[k] < 1e60:
            # A reflection does not depend on its vector's length, so bring that near 1.
            unit = max(0.0 if _is_zero(pivot, rows) else length(pivot, 1, rows), corner)
            if unit < 1e-305:
                known = False
                continue
            corner /= unit
            for i in range(rows):
                pivot[i] /= unit
            for j in range(k, side):
                dots[j] = dot(pivot, at(block, j * stride), rows)
        norm = math.sqrt(corner * corner + dots[k])
        row[k] = norm * unit
        by_norm, by_sum = 1.0 / norm, 1.0 / (corner + norm)
        for j in range(k + 1, side):
            old = row[j]
            row[j] = (corner * old + dots[j]) * by_norm
            dots[j] = (old + row[j]) * by_sum
        single = k + 1 + (side - k - 1) % 2
        if single > k + 1:
            dots[k + 1] = _reflect(at(pivot, stride), dots[k + 1], pivot, rows)
        for j in range(single, side, 2):
            _reflect_two(at(block, j * stride), stride, at(dots, j), pivot, rows)
        known = True
