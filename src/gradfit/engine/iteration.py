"""A tape run again and again on its own results, until every row of a block has settled."""

from gradfit.engine.interpreter import Callee, Job, output, run, set_point
from gradfit.jit.kernels import Doubles, Integers, at, copy, doubles, kernel, struct
from gradfit.jit.lanes import WIDTH, any_of, load, select, store


@struct
class Loop(Callee):
    """The tape's outputs are the next state, whose last entry is nonzero in a row that has settled."""

    kernel: int
    job: Job  # its columns are the state, then the operands that change from row to row
    first: Integers  # the address and stride of each entry's first value
    scalars: Integers  # the addresses of the other operands, which are the job's inputs
    point: Doubles
    state: Doubles
    size: int
    stride: int
    most_turns: int


@kernel
def _turn(loop: Loop, first: int, count: int) -> int:
    """Whether any row goes on. One that has settled stays as it is, so its bits do not depend on its neighbours."""
    job, settled = loop.job, at(loop.state, (loop.size - 1) * loop.stride + first)
    run(job, job.once, job.stops[loop.size - 1], first, count)
    for k in range(loop.size):
        (new, moving), old = output(job, k), at(loop.state, k * loop.stride + first)
        for i in range(0, count, WIDTH):
            store(old, i, select(load(settled, i) == 0.0, load(new, i & moving), load(old, i)))
    goes_on = False
    for i in range(0, count, WIDTH):
        goes_on |= any_of(load(settled, i) == 0.0)
    return goes_on


@kernel
def iterate(loop: Loop, result: int, is_first: int, count: int, out: Doubles) -> None:
    job = loop.job
    if is_first:
        for k in range(job.inputs):
            loop.point[k] = doubles(loop.scalars[k])[0]
        set_point(job, loop.point)
        for k in range(loop.size):
            for i in range(0, count, WIDTH):
                store(
                    loop.state,
                    k * loop.stride + i,
                    load(doubles(loop.first[2 * k]), i * loop.first[2 * k + 1]),
                )
        for first in range(0, count, job.block):
            for _ in range(loop.most_turns):
                if not _turn(loop, first, min(job.block, count - first)):
                    break
    copy(out, at(loop.state, result * loop.stride), count)
