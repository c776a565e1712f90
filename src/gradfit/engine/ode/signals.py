"""A signal's value at each row's time, for a formula outside the rates that uses a column."""

from gradfit.engine.interpreter import Callee
from gradfit.jit.elementary import NAN
from gradfit.jit.kernels import Doubles, Integers, doubles, kernel, struct


@struct
class SignalReader(Callee):
    """Result k is signal k."""

    kernel: int
    operands: Integers  # the address and stride of the time, then of the experiment's number
    events: Doubles
    edges: Integers  # of the experiments among the events
    width: int
    experiments: int


@kernel
def read_signal(r: SignalReader, result: int, is_first: int, count: int, out: Doubles) -> None:
    for i in range(count):
        time, number = doubles(r.operands[0])[i * r.operands[1]], doubles(r.operands[2])[i * r.operands[3]]
        if not 0 <= number < r.experiments:
            out[i] = NAN
            continue
        low, high = r.edges[int(number)], r.edges[int(number) + 1] - 1
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if r.events[middle * r.width] <= time else (low, middle)
        out[i] = r.events[low * r.width + 1 + result]
