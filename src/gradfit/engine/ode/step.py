"""One step: find the values at the nodes whose rates integrate to themselves, and judge its error.

Plain iteration finds them unless the step is stiff, when Newton's method does. The sensitivities solve the
derivative of the same equations, so they are those of the states as they were computed.
"""

import math

from gradfit.engine.ode.newton import MIDDLE, factor, solve
from gradfit.engine.ode.radau import (
    INTEGRAL,
    STAGE_TIMES,
    TOP_TERM,
    TOP_TERM_OF_STAGES,
    fill_basis,
    transform,
)
from gradfit.engine.ode.stepper import (
    JACOBIAN,
    RATES,
    STEP,
    Stepper,
    chain_rule,
    finite,
    record_of,
    run_to,
    set_times,
)
from gradfit.engine.state import EPSILON
from gradfit.jit.elementary import INF
from gradfit.jit.kernels import Doubles, at, inline, kernel
from gradfit.jit.lanes import WIDTH, any_of, broadcast, fabs, fma, lane, load, store, total

LAST = WIDTH - 1
_STIFF = 1.5  # a step, in lifetimes of the quickest state, from which Newton's method is the faster
_TURNS = 14  # of an iteration, beside one for each state, since a chain fills up a state at a time
_SETTLED, _SENSITIVITIES_SETTLED = 0.03, 10.0  # a last correction, in tolerances
_ROUNDING = 1000 * EPSILON  # of a sum of terms, with room for an iteration to settle within it
_GAP_TOLERANCE = 1e-3  # a gap need only be followed closely enough to see it change sign
_TINY = 1e-290


@kernel
def interpolate(s: Stepper, step: int, first: int, end: int, out: Doubles) -> None:
    """Some components of a step's polynomial, at the places for which `basis` was filled."""
    record = record_of(s, step)
    for c in range(first, end):
        store(out, c * WIDTH, load(record, s.stages + c * WIDTH) - record[c])
        store(out, c * WIDTH, transform(s.basis, at(out, c * WIDTH)) + record[c])


@kernel
def first_guess(s: Stepper, first: int, end: int) -> None:
    """The last step's polynomial carried on, or else no change."""
    record = record_of(s, s.steps)
    if s.is_smooth:
        interpolate(s, s.steps - 1, first, end, at(record, s.stages))
    for c in range(first, end):
        if not s.is_smooth:
            store(record, s.stages + c * WIDTH, record[c])
        s.floors[c] = math.sqrt(abs(record[c])) * math.sqrt(s.peaks[c]) + _TINY


@kernel
def _correct(s: Stepper, length: float, first: int, width: int, tolerance: float) -> int:
    """One turn for `width` components of each state, from their `rates`. Says whether they have settled."""
    record, count = record_of(s, s.steps), s.states * width
    starts, values, floors = at(record, first), at(record, s.stages + first * WIDTH), at(s.floors, first)
    defects, integral = s.rates, at(s.tables, INTEGRAL)
    for c in range(count):
        reached = fma(transform(integral, at(defects, c * WIDTH)), length, starts[c])
        store(defects, c * WIDTH, reached - load(values, c * WIDTH))
    if s.is_stiff:
        solve(s, defects, width)
    is_moving = broadcast(0.0) > 0.0
    for c in range(count):
        change = load(defects, c * WIDTH)
        new = load(values, c * WIDTH) + change
        store(values, c * WIDTH, new)
        is_moving = is_moving | (fabs(change) > tolerance * (abs(lane(new, LAST)) + floors[c]))
    return not any_of(is_moving)


@kernel
def tame_slopes(s: Stepper, functions: int) -> None:
    """An infinite slope, as of a root at zero, belongs to a state that is not moving."""
    slots = s.job.slots
    for k in range(s.row_starts[functions]):
        store(slots, s.by_state[k], finite(load(slots, s.by_state[k])))


@inline
def _read_jacobian(s: Stepper, length: float) -> None:
    """Whether the step is stiff, and how much of each state is the rounding of its rate's terms."""
    slots = s.job.slots
    tame_slopes(s, s.states)
    for i in range(s.states):
        terms = decay = 0.0
        for k in range(s.row_starts[i], s.row_starts[i + 1]):
            slope = length * abs(slots[s.by_state[k] + MIDDLE])
            terms += slope * abs(slots[s.columns[k] * WIDTH + MIDDLE])
            decay = slope if s.columns[k] == i else decay
        s.floors[i] += _ROUNDING * terms / ((1.0 + decay) * s.tolerance)
        s.is_stiff |= decay > _STIFF
    if s.is_stiff:
        factor(s, length)


@inline
def _error(s: Stepper) -> float:
    """In tolerances. A state is measured by the geometric mean of its size and its peak, so in any units.

    The peak of a rejected step counts too: a state that grows from nothing has no other measure.
    """
    record, slots, worst = record_of(s, s.steps), s.job.slots, 0.0
    for i in range(s.states):
        values = load(slots, i * WIDTH)
        error, size = abs(total((values - record[i]) * load(s.tables, TOP_TERM))), abs(lane(values, LAST))
        if not error < INF:
            return INF
        size = max(size, abs(lane(values, MIDDLE)))
        if error < 0.1 * size:
            s.peaks[i] = max(s.peaks[i], size)
        scale = max(math.sqrt(size) * math.sqrt(s.peaks[i]), s.floors[i])
        worst = max(worst, error / (s.tolerance * scale))
    for k in range(s.states, s.states + s.switches):
        gaps = finite(load(slots, s.functions[k]))
        error = abs(total(gaps * load(s.tables, TOP_TERM_OF_STAGES)))
        worst = max(worst, error / (_GAP_TOLERANCE * total(fabs(gaps)) / WIDTH + _TINY))
    return worst


@kernel
def attempt(s: Stepper, length: float) -> float:
    """Fill in the states of the next record, and return their error. `is_stiff` may ask for Newton's method."""
    slots, values, times = s.job.slots, at(record_of(s, s.steps), s.stages), load(s.tables, STAGE_TIMES)
    if s.is_smooth:
        fill_basis(s.tables, fma(times, length / s.lengths[s.steps - 1], 1.0), s.basis)
    first_guess(s, 0, s.states)
    set_times(s, fma(times, length, s.begins[s.steps]))
    has_settled = 0
    for turn in range(_TURNS + s.states):
        for i in range(0, s.states * WIDTH, WIDTH):
            store(slots, i, load(values, i))
        run_to(s, STEP if has_settled else RATES if turn else JACOBIAN)
        if has_settled:
            return _error(s)
        if not turn:
            _read_jacobian(s, length)
        for i in range(s.states):
            store(s.rates, i * WIDTH, load(slots, s.functions[i]))
        has_settled = _correct(s, length, 0, 1, _SETTLED * s.tolerance)
    return INF


@kernel
def add_sensitivities(s: Stepper, length: float) -> None:
    """To a step that has been accepted."""
    n, record = s.states, record_of(s, s.steps)
    first_guess(s, n, s.components)
    tame_slopes(s, n)
    for _ in range(2 * _TURNS + n):
        for i in range(n):
            chain_rule(s, i, at(record, s.stages + n * WIDTH), at(s.rates, i * s.width * WIDTH))
        if _correct(s, length, n, s.width, _SENSITIVITIES_SETTLED * s.tolerance):
            break
    for c in range(n, s.components):
        s.peaks[c] = max(s.peaks[c], abs(record[s.stages + c * WIDTH + LAST]))
