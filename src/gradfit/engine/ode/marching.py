"""From step to step: their lengths, and when to give up."""

from gradfit.engine.ode.events import (
    first_mismatch,
    locate_switch,
    pass_event,
    pass_switch,
    reset_switches,
)
from gradfit.engine.ode.radau import fill_basis
from gradfit.engine.ode.step import LAST, add_sensitivities, attempt, first_guess, interpolate
from gradfit.engine.ode.stepper import BLOWN_UP, CHATTERING, GOING, OUT_OF_STEPS, Stepper, record_of
from gradfit.engine.state import EPSILON
from gradfit.jit.elementary import INF
from gradfit.jit.kernels import Doubles, at, clear, inline, kernel
from gradfit.jit.lanes import WIDTH, broadcast, store

# Lengths come from a fixed ladder. So a small change of the parameters leaves the steps as they were, and the
# solver sees a smooth loss. The error goes with the eighth power of the length.
_RUNG, _ERROR_OF_A_RUNG = 2**0.25, 4.0
_AIM, _MOST_RUNGS_UP, _MOST_RUNGS_DOWN = 0.4, 7, 20
_FIRST_SHARE = 1 / 8  # of the span
_SHORTEST = 1e-40  # of the span, at the very start
_QUICK, _MOST_QUICK_SWITCHES = 1e-6, 30  # a share of a step, and how many such in a row are chatter


@kernel
def _close_step(s: Stepper, values: Doubles) -> None:
    """The next record starts from the last lane of those values."""
    s.steps += 1
    record = record_of(s, s.steps)
    for c in range(s.components):
        record[c] = values[c * WIDTH + LAST]


@kernel
def set_out(s: Stepper, events: Doubles) -> None:
    """Step 0 holds the initial values, for all times before the origin."""
    s.events, s.steps, s.attempts, s.quick_switches, s.ending = events, 0, 0, 0, GOING
    s.components, s.length = s.states * (1 + s.width), _FIRST_SHARE * s.span
    s.begins[0], s.lengths[0], s.begins[1] = -s.span, s.span, 0.0
    clear(s.records, s.components)
    clear(s.peaks, s.components)
    clear(at(s.job.slots, (s.states + 1) * WIDTH), (2 + s.switches) * WIDTH)
    pass_event(s)
    s.origin = min(s.job.slots[s.beginning], s.events[0])
    store(s.job.slots, (s.states + 1) * WIDTH, s.origin)
    first_guess(s, 0, s.components)
    _close_step(s, at(s.records, s.stages))
    s.ending = GOING if abs(s.origin) < INF else BLOWN_UP
    reset_switches(s)


@inline
def _next_length(length: float, error: float) -> float:
    if error == INF:
        return length / 4
    for _ in range(_MOST_RUNGS_DOWN if error > _AIM else _MOST_RUNGS_UP):
        if error > _AIM:
            length, error = length / _RUNG, error / _ERROR_OF_A_RUNG
        elif error < _AIM / _ERROR_OF_A_RUNG:
            length, error = length * _RUNG, error * _ERROR_OF_A_RUNG
        else:
            break
    return length


@inline
def _accept(s: Stepper, length: float, end: float) -> None:
    now, stage = s.begins[s.steps], first_mismatch(s)
    s.lengths[s.steps], s.begins[s.steps + 1] = length, end
    if s.width:
        add_sensitivities(s, length)
    if stage == WIDTH:
        _close_step(s, at(record_of(s, s.steps), s.stages))
        s.is_smooth, s.quick_switches = 1, 0
        return
    share = locate_switch(s, stage)
    s.begins[s.steps + 1] = min(now + share * length, end)
    fill_basis(s.tables, broadcast(share), s.basis)
    interpolate(s, s.steps, 0, s.components, s.rates)
    _close_step(s, s.rates)
    pass_switch(s)
    s.quick_switches = s.quick_switches + 1 if share < _QUICK else 0
    if s.quick_switches > _MOST_QUICK_SWITCHES:
        s.ending = CHATTERING


@kernel
def march(s: Stepper, time: float) -> None:
    """Until the steps cover that time since the origin, or the integration has ended."""
    has_failed = 0
    while s.ending == GOING and s.begins[s.steps] <= time:
        now, event = s.begins[s.steps], s.events[0] - s.origin
        if event <= now:
            pass_event(s)
            continue
        s.length = min(s.length, s.longest_share * max(s.span, now))
        length = min(s.length, event - now)
        s.is_smooth &= length < 4.0 * s.lengths[s.steps - 1]
        s.is_stiff, s.attempts = has_failed, s.attempts + 1
        error = attempt(s, length)
        has_failed = error == INF
        if error <= 1.0:
            _accept(s, length, event if length < s.length else now + length)
        if has_failed:
            s.is_smooth = 0
        is_whole = length == s.length and s.is_smooth  # a step that was cut short says little of a longer one
        if (is_whole or error > _AIM) and (s.is_stiff or not has_failed):
            s.length = _next_length(length, error)
        if s.length < max(8 * EPSILON * now, _SHORTEST * s.span):
            s.ending = BLOWN_UP
        elif s.attempts >= s.most_attempts:
            s.ending = OUT_OF_STEPS
