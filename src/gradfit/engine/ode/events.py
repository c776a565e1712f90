"""Where the solution is not smooth: at events, such as doses, whose times are known; and at switches.

A switch is a comparison in the rates. It is held still during a step, so that the step is smooth, and the
step is cut short where the comparison would have changed.
"""

from gradfit.engine.interpreter import run
from gradfit.engine.ode.radau import STAGE_TIMES, fill_basis
from gradfit.engine.ode.step import LAST, first_guess, interpolate, tame_slopes
from gradfit.engine.ode.stepper import EVENTS, STEP, Stepper, chain_rule, finite, record_of, run_to, set_times
from gradfit.jit.kernels import at, inline, kernel
from gradfit.jit.lanes import WIDTH, broadcast, count_from, fma, lane, load, store

_NARROWINGS = 13  # of a bracket to an eighth, which leaves 1e-12 of a step


@inline
def _position(s: Stepper, switch: int) -> int:
    return (s.states + 3 + switch) * WIDTH


@kernel
def first_mismatch(s: Stepper) -> int:
    """The first lane in which a switch stands wrongly, or `WIDTH`."""
    slots, first = s.job.slots, WIDTH
    for k in range(s.switches):
        for i in range(first):
            if slots[s.conditions[k] + i] != slots[_position(s, k)]:
                first = i
                break
    return first


@kernel
def stand_still(s: Stepper) -> None:
    """Run the whole tape at the time that has been reached, in all lanes alike."""
    s.is_smooth = 0
    first_guess(s, 0, s.components)
    for i in range(s.states):
        store(s.job.slots, i * WIDTH, record_of(s, s.steps)[i])
    set_times(s, broadcast(s.begins[s.steps]))
    run(s.job, 0, s.stops[EVENTS], 0, WIDTH)
    tame_slopes(s, 2 * s.states + s.switches)


@kernel
def _set_switches(s: Stepper) -> None:
    """One may depend on another, so it can take a turn for each."""
    for _ in range(s.switches + 1):
        if first_mismatch(s) == WIDTH:
            break
        for k in range(s.switches):
            store(s.job.slots, _position(s, k), load(s.job.slots, s.conditions[k]))
        stand_still(s)


@kernel
def reset_switches(s: Stepper) -> None:
    """After a leap, which has crossed no threshold on its way."""
    if s.switches:
        store(s.job.slots, _position(s, -1), 0.0)
        stand_still(s)
        _set_switches(s)
        store(s.job.slots, _position(s, -1), 1.0)
    stand_still(s)


@kernel
def pass_event(s: Stepper) -> None:
    """Take up the next event's signals, and let the states jump."""
    n, slots, record = s.states, s.job.slots, record_of(s, s.steps)
    for k in range(s.signals):
        store(slots, _position(s, s.switches + k), s.events[1 + k])
    s.events = at(s.events, 1 + s.signals)
    stand_still(s)
    for i in range(n):
        record[i] += slots[s.functions[n + s.switches + i]]
        chain_rule(s, n + s.switches + i, at(record, s.stages + n * WIDTH), s.rates)
        for j in range(s.width):
            record[n + i * s.width + j] += s.rates[j * WIDTH]
    reset_switches(s)


@kernel
def locate_switch(s: Stepper, stage: int) -> float:
    """The share of the step just past the first change, which lies before that stage."""
    low, high = s.tables[STAGE_TIMES + stage - 1] if stage else 0.0, s.tables[STAGE_TIMES + stage]
    for _ in range(_NARROWINGS):
        places = fma(count_from(1.0), (high - low) / WIDTH, low)
        fill_basis(s.tables, places, s.basis)
        interpolate(s, s.steps, 0, s.states, s.job.slots)
        set_times(s, fma(places, s.lengths[s.steps], s.begins[s.steps]))
        run_to(s, STEP)
        first = min(first_mismatch(s), LAST)
        low, high = lane(places, first - 1) if first else low, lane(places, first)
    return high


@kernel
def pass_switch(s: Stepper) -> None:
    """A parameter that delays a switch lets the old rates run on in place of the new, which moves the states."""
    n, slots, record = s.states, s.job.slots, record_of(s, s.steps)
    stand_still(s)
    switch = 0
    for k in range(s.switches - 1, -1, -1):
        switch = k if slots[s.conditions[k]] != slots[_position(s, k)] else switch
    before, leads, approach = s.factors, s.rates, slots[s.by_time[switch]]
    for k in range(s.row_starts[n + switch], s.row_starts[n + switch + 1]):
        approach += slots[s.by_state[k]] * slots[s.functions[s.columns[k]]]
    chain_rule(s, n + switch, at(record, s.stages + n * WIDTH), leads)
    for i in range(n):
        before[i] = slots[s.functions[i]]
    _set_switches(s)
    for i in range(n):
        gain = (slots[s.functions[i]] - before[i]) / approach
        for j in range(s.width):
            record[n + i * s.width + j] += lane(finite(gain * load(leads, j * WIDTH)), 0)
