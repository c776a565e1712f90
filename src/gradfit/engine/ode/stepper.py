"""The state of an integration, and the tape that gives its rates."""

from gradfit.engine.interpreter import Job, run
from gradfit.jit.kernels import Doubles, Integers, Struct, at, inline, struct
from gradfit.jit.lanes import WIDTH, Lanes, fma, load, select, store

# How far the tape is run: for the rates, their slopes by the states, all that a step needs, and events too.
RATES, JACOBIAN, STEP, EVENTS = range(4)
GOING, BLOWN_UP, OUT_OF_STEPS, CHATTERING = range(4)


@struct
class Stepper(Struct):
    """An integration in progress.

    The tape's inputs are the states, the time since `origin`, `origin`, whether it is stepping, the position of
    each switch, the signals of the last event, then the parameters.
    Its functions are the rates, each switch's gap, and each
    state's jump at an event. The fields for those hold offsets into the tape's slots.

    A component is a state or a sensitivity: first the states, then `width` sensitivities of each in turn.
    A step's record holds each component's start, and from `stages` on its values at the nodes.
    """

    job: Job
    stops: Integers
    functions: Integers
    row_starts: Integers  # of each function's entries in `columns` and `by_state`
    columns: Integers  # the states on which it depends
    by_state: Integers
    by_parameter: Integers
    by_time: Integers  # of the gaps
    conditions: Integers  # where each switch should stand
    beginning: int  # the earliest initial time
    states: int
    switches: int
    width: int  # 0 while no sensitivities are wanted
    components: int
    tolerance: float

    events: Doubles  # a row for each: its time, then its signals. The first starts the states, and the last never comes
    signals: int
    span: float  # of the data's times
    longest_share: float  # of the span, for a step
    most_attempts: int

    records: Doubles
    record_size: int
    stages: int
    begins: Doubles  # of the steps, and the time that has been reached
    lengths: Doubles
    steps: int
    attempts: int
    origin: float
    length: float  # for the next step
    is_smooth: int  # whether the last step's polynomial runs on into the next
    is_stiff: int
    quick_switches: int
    ending: int

    tables: Doubles
    basis: Doubles
    rates: Doubles  # of the components, at the nodes
    factors: Doubles
    peaks: Doubles  # each component's largest size so far
    floors: Doubles  # a size below which its errors do not matter


@inline
def record_of(s: Stepper, step: int) -> Doubles:
    return at(s.records, step * s.record_size)


@inline
def run_to(s: Stepper, stop: int) -> None:
    run(s.job, s.job.once, s.stops[stop], 0, WIDTH)


@inline
def set_times(s: Stepper, times: Lanes) -> None:
    store(s.job.slots, s.states * WIDTH, times)


@inline
def finite(values: Lanes) -> Lanes:
    return select(values - values == 0.0, values, 0.0)


@inline
def chain_rule(s: Stepper, function: int, sensitivities: Doubles, out: Doubles) -> None:
    """A function's derivative by each parameter, by way of the states too."""
    slots, width, columns, by_state = s.job.slots, s.width, s.columns, s.by_state
    direct, first, end = (
        at(s.by_parameter, function * width),
        s.row_starts[function],
        s.row_starts[function + 1],
    )
    for j in range(width):
        whole = load(slots, direct[j])
        for k in range(first, end):
            whole = fma(
                load(slots, by_state[k]), load(sensitivities, (columns[k] * width + j) * WIDTH), whole
            )
        store(out, j * WIDTH, whole)
