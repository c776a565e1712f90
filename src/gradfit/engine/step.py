"""From a triangle to a step: damped, within the bounds, and leaving alone what the data cannot tell apart."""

import math

from gradfit.engine.state import Solver
from gradfit.engine.sweep import SUMS
from gradfit.engine.triangle import dot, length
from gradfit.jit.elementary import INF
from gradfit.jit.kernels import Doubles, at, clear, inline, kernel
from gradfit.jit.lanes import WIDTH, fma, load, store

FREE, PINNED, DEPENDENT = range(3)
_LEAST_NORM = 1e-277  # a column so near underflow that its digits are being lost counts as no column


@kernel
def measure(s: Solver, summary: Doubles, side: int, width: int) -> None:
    """Set the norms of the Jacobian's columns."""
    for j in range(width):
        s.norms[j] = max(length(at(summary, SUMS + j), side, j + 1), _LEAST_NORM)


@inline
def downhill(s: Solver, summary: Doubles, side: int, j: int) -> float:
    """Half the loss's slope downwards along parameter j, in units of its column's norm."""
    r, slope = at(summary, SUMS), 0.0
    for i in range(j + 1):
        slope += r[i * side + j] / s.norms[j] * r[i * side + side - 1]
    return slope


@inline
def is_blocked(s: Solver, summary: Doubles, side: int, origin: Doubles, j: int) -> bool:
    if s.lower[j] < origin[j] < s.upper[j]:
        return False
    slope = downhill(s, summary, side, j)
    return (origin[j] <= s.lower[j] and slope <= 0.0) or (origin[j] >= s.upper[j] and slope >= 0.0)


@kernel
def _absorb(s: Solver, width: int, first: int) -> None:
    """Rotate the row `spare`, which is zero before `first`, into the working triangle."""
    spare = s.spare
    for k in range(first, width):
        if spare[k] == 0.0 or s.held[k]:
            continue
        row = at(s.work, k * (width + 1))
        norm = math.sqrt(row[k] ** 2 + spare[k] ** 2) + 1e-300
        cosine, sine = row[k] / norm, spare[k] / norm
        whole = k + ((width + 1 - k) & -WIDTH)
        for j in range(k, whole, WIDTH):
            a, b = load(row, j), load(spare, j)
            store(row, j, fma(a, cosine, b * sine))
            store(spare, j, fma(b, cosine, a * -sine))
        for j in range(whole, width + 1):
            row[j], spare[j] = cosine * row[j] + sine * spare[j], cosine * spare[j] - sine * row[j]


@kernel
def reduce(s: Solver, summary: Doubles, side: int, width: int, damping: float) -> None:
    """The working triangle: columns of unit length, less those that are held, plus the damping."""
    r, work, held, stride = at(summary, SUMS), s.work, s.held, width + 1
    for i in range(width):
        work[i * stride + width] = r[i * side + side - 1]
        for j in range(i, width):
            work[i * stride + j] = 0.0 if held[j] == PINNED else r[i * side + j] / s.norms[j]
            if held[j] == PINNED:
                work[i * stride + width] -= r[i * side + j] * s.step[j]
    for k in range(width):
        if not held[k] and abs(work[k * stride + k]) < 1e-13 + 3.0 * s.precision:
            held[k], s.step[k] = DEPENDENT, 0.0
        if held[k]:
            for j in range(k + 1, stride):
                s.spare[j] = work[k * stride + j]
            _absorb(s, width, k + 1)
    for k in range(width if damping > 0.0 else 0):
        if not held[k]:
            clear(at(s.spare, k), stride - k)
            s.spare[k] = min(math.sqrt(damping) * (s.metric[k] / s.norms[k]), 1e100)
            _absorb(s, width, k)


@inline
def back_substitute(s: Solver, width: int, count: int, x: Doubles) -> None:
    """Solve the first `count` rows of the working triangle in place. Held parameters get zero."""
    for i in range(count - 1, -1, -1):
        row = at(s.work, i * (width + 1))
        remainder = x[i] - dot(at(row, i + 1), at(x, i + 1), count - i - 1)
        x[i] = 0.0 if s.held[i] else remainder * (1.0 / row[i])


@inline
def _pin_first_bound(s: Solver, origin: Doubles, width: int) -> bool:
    """Walk from the last feasible step towards the new one, and pin the first parameter to meet a bound."""
    first, share = -1, 2.0
    for j in range(width):
        if not s.held[j]:
            wanted = origin[j] + s.step[j]
            s.proposal[j] = min(max(wanted, s.lower[j]), s.upper[j])
            if wanted < s.lower[j] or wanted > s.upper[j]:
                fraction = (s.proposal[j] - origin[j] - s.feasible[j]) / (s.step[j] - s.feasible[j])
                if fraction < share:
                    first, share = j, fraction
    if first < 0:
        return False
    for j in range(width):
        s.feasible[j] += share * (s.step[j] - s.feasible[j])
    s.held[first], s.step[first] = PINNED, s.proposal[first] - origin[first]
    return True


@kernel
def solve_step(s: Solver, summary: Doubles, side: int, width: int, origin: Doubles, damping: float) -> float:
    """Fill `step` and `proposal` for the first `width` parameters. Returns the predicted reduction of the loss."""
    for j in range(width):
        s.held[j] = PINNED if is_blocked(s, summary, side, origin, j) else FREE
        s.step[j] = s.feasible[j] = 0.0
    while True:
        reduce(s, summary, side, width, damping)
        for j in range(width):
            s.spare[j] = s.work[j * (width + 1) + width]
        back_substitute(s, width, width, s.spare)
        for j in range(width):
            if not s.held[j]:
                s.step[j] = min(max(s.spare[j] / s.norms[j], -1e306), 1e306)
            elif s.step[j] == 0.0:
                s.proposal[j] = origin[j]
        if not _pin_first_bound(s, origin, width):
            break
    reduction = 0.0
    for i in range(width):
        row = at(summary, SUMS + i * side)
        moved = dot(at(row, i), at(s.step, i), width - i)
        reduction += moved * (2.0 * row[side - 1] - moved)
    return reduction


@kernel
def squares_after_step(s: Solver, summary: Doubles, side: int) -> float:
    """The linearised sum of squares after `step`, free of the cancellation in loss - reduction."""
    squares = 0.0
    for i in range(side):
        row = at(summary, SUMS + i * side)
        squares += (row[side - 1] - dot(at(row, i), at(s.step, i), side - 1 - i)) ** 2
    return squares


@inline
def step_length(s: Solver) -> float:
    for j in range(s.size):
        s.spare[j] = s.metric[j] * s.step[j]
    return length(s.spare, 1, s.size)


@kernel
def fit_step_to_radius(s: Solver) -> None:
    """Shorten the full step in hand to the trust radius, by Newton's method on the damping (Moré, 1978)."""
    size = s.size
    s.damping, s.predicted_reduction, s.step_length = 0.0, s.full_reduction, step_length(s)
    too_low, too_high = 0.0, INF
    for _ in range(30):
        if s.step_length > 1.2 * s.radius:
            too_low = s.damping
        elif s.damping > 0.0 and s.step_length < 0.5 * s.radius and too_low < 0.5 * s.damping:
            too_high = s.damping  # once a bound lets go, the step may shrink by far more than was meant
        else:
            return
        q = s.spare
        for j in range(size):
            q[j] *= s.metric[j] / s.norms[j] / s.step_length
        for i in range(size):
            row = at(s.work, i * (size + 1))
            q[i] = 0.0 if s.held[i] else q[i] / row[i]
            for j in range(i + 1, size):
                q[j] -= row[j] * q[i]
        rise = (s.step_length / s.radius - 1.0) / length(q, 1, size) ** 2
        # A step that a bound has fixed does not respond to the damping until the bound lets go.
        s.damping += rise if 0.0 < rise < 1e3 * (s.damping + 1.0) else 10.0 * s.damping + 1e-3
        if s.damping >= too_high:
            s.damping = math.sqrt(max(too_low, 1e-4 * too_high) * too_high)
        s.predicted_reduction = solve_step(s, s.kept, size + 1, size, s.best, s.damping)
        s.step_length = step_length(s)
