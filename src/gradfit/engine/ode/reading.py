"""What a tape calls: rows read their states off the steps, which are taken as far as they are needed."""

from gradfit.engine.interpreter import Callee
from gradfit.engine.ode.marching import march, set_out
from gradfit.engine.ode.radau import weights_at
from gradfit.engine.ode.stepper import Stepper, record_of
from gradfit.jit.elementary import INF, NAN
from gradfit.jit.kernels import Doubles, Integers, at, doubles, inline, kernel, struct
from gradfit.jit.lanes import WIDTH, load, store, total


@struct
class Reader(Callee):
    """The results that one tape asks for: first `values` states, then sensitivities.

    The operands are the time, the experiment's number, a number that is added to each result's state, then the
    parameters, which hold for a whole block.
    """

    kernel: int
    stepper: Stepper
    operands: Integers  # the address and stride of each
    parameters: int
    width: int
    places: Integers  # of each of the routine's results among the `components`
    components: Integers
    values: int
    results: int
    table: Doubles  # a block of each result
    filled: int

    events: Doubles
    first_events: Integers  # of each experiment
    spans: Doubles
    experiments: int
    experiment: int  # whose steps are in hand, or -1
    step: int  # that the last row lay in
    needs_sensitivities: int  # whether the last block did; the next one then gets them in the same pass


@inline
def _find_step(r: Reader, time: float) -> int:
    begins, low, high = r.stepper.begins, 0, r.stepper.steps
    if r.step < high and begins[r.step] <= time:
        low = r.step
        high = low + 1 if time < begins[low + 1] else high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if begins[middle] <= time else (low, middle)
    r.step = low
    return low


@kernel
def _fill(r: Reader, count: int) -> None:
    s, times, experiments = r.stepper, doubles(r.operands[0]), doubles(r.operands[2])
    r.filled, width = (r.results, r.width) if r.needs_sensitivities else (r.values, 0)
    if s.width < width:
        r.experiment = -1
    for i in range(count):
        number, time = experiments[i * r.operands[3]], times[i * r.operands[1]]
        is_known = 0 <= number < r.experiments and abs(time) < INF
        if is_known and number != r.experiment:
            r.experiment, s.width, s.span = int(number), width, r.spans[int(number)]
            set_out(s, at(r.events, r.first_events[r.experiment]))
        time -= s.origin
        if is_known and s.begins[s.steps] <= time:
            march(s, time)
        if not (is_known and time < s.begins[s.steps]):
            for k in range(r.filled):
                r.table[k * count + i] = NAN
            continue
        step = _find_step(r, time)
        weights = weights_at(s.tables, max(time - s.begins[step], 0.0) / s.lengths[step])
        record, table, components = record_of(s, step), at(r.table, i), r.components
        stages = at(record, s.stages)
        shift = int(doubles(r.operands[4])[i * r.operands[5]])
        for k in range(r.filled):
            c = components[k] + (shift if k < r.values else shift * r.width)
            table[k * count] = record[c] + total(weights * (load(stages, c * WIDTH) - record[c]))


@kernel
def read_states(r: Reader, result: int, is_first: int, count: int, out: Doubles) -> None:
    job, place = r.stepper.job, r.places[result]
    if is_first:
        slots = at(job.slots, (job.inputs - r.parameters) * WIDTH)
        for j in range(r.parameters):
            value = doubles(r.operands[2 * j + 6])[0]
            if slots[j * WIDTH] != value:
                store(slots, j * WIDTH, value)
                r.experiment = -1
        _fill(r, count)
        r.needs_sensitivities = 0
    if place >= r.values:
        r.needs_sensitivities = 1
        if place >= r.filled:
            _fill(r, count)
    for i in range(0, count, WIDTH):
        store(out, i, load(r.table, place * count + i))
