"""Runs a tape over a block of rows. Each instruction is one vectorised loop."""

import ctypes

import numpy as np

from gradfit.engine.instructions import call, execute, special_kernels
from gradfit.engine.tape import CALL, INSTRUCTION, LOAD, Tape
from gradfit.jit.kernels import (
    Doubles,
    Integers,
    Packed,
    Struct,
    address,
    at,
    doubles,
    inline,
    kernel,
    prefetch,
    struct,
)
from gradfit.jit.lanes import WIDTH, load, store


class Callee(Struct):
    """A routine at work for one job. Its first field, `kernel`, holds the address of

        kernel(callee, result: int, is_first: int, count: int, out: Doubles) -> None

    which writes a block of one result, in whole lanes. `is_first` says that the block is a new one. `out` may be
    the memory of an operand. Such kernels are compiled only when a model needs them.
    """


@struct
class Job(Struct):
    """A tape, the memory that it runs in, and the rows and loss that it runs on. One thread uses it at a time."""

    code: Integers
    kernels: Integers  # the address of each special function's loop
    once: int
    stops: Integers
    outputs: Integers
    inputs: int
    block: int
    scalar_space: int
    callees: Integers  # their addresses
    slots: Doubles
    matrix: Doubles  # a block of row scales, then of [Jacobian | residual], a column after another
    dots: Doubles
    columns: Packed  # the address and stride of each column of the formula, then of y and of the weights
    order: Integers  # a block longer than the rows
    shuffled: int  # whether rows are read through `order`
    target: int  # which column is y
    weighted: int
    by_products: int
    loss: int
    scale: float  # of the residuals, for a robust loss
    plain: int  # whether the rows' scales leave a robust loss out
    level: float  # a typical y, subtracted before y is summed

    @classmethod
    def of(cls, tape: Tape) -> "Job":
        slots = aligned(tape.space + (len(tape.outputs) + 1) * (tape.block + WIDTH))
        first = WIDTH * tape.inputs
        slots[first : first + WIDTH * len(tape.constants)] = tape.constants.repeat(WIDTH)
        callees = [
            routine.start([(address(slots[k:]), int(k >= tape.scalar_space)) for k in offsets], tape.block)
            for routine, offsets in tape.calls
        ]
        job = cls(
            callees=np.array([*map(ctypes.addressof, callees), 0], np.int64),
            code=tape.code,
            kernels=special_kernels(tape),
            once=tape.once,
            stops=tape.stops,
            outputs=tape.outputs,
            inputs=tape.inputs,
            block=tape.block,
            scalar_space=tape.scalar_space,
            slots=slots,
            matrix=slots[tape.space :],
            dots=np.empty(len(tape.outputs)),
        )
        job.arrays.at_work = callees
        return job


def aligned(count: int) -> np.ndarray:
    """Zeros that begin on a cache line."""
    array = np.zeros(count + WIDTH)
    skip = -address(array) // 8 % WIDTH
    return array[skip : skip + count]


@inline
def padded(count: int) -> int:
    return (count + WIDTH - 1) & -WIDTH


@kernel
def gather(job: Job, column: int, first: int, count: int, out: Doubles) -> None:
    """Copy a block of one column. The last row fills up the last lanes, so that they hold no stray NaN."""
    source, stride = doubles(job.columns[2 * column]), job.columns[2 * column + 1]
    done = 0
    if job.shuffled:
        order = at(job.order, first)
        for i in range(count):
            out[i] = source[order[i] * stride]
            prefetch(source, order[i + job.block] * stride)
        done = count
    elif stride == 1:
        done = count & -WIDTH
        for i in range(0, done, WIDTH):
            store(out, i, load(source, first + i))
            prefetch(source, first + i + job.block)
    elif column % WIDTH == 0:  # the next columns of a matrix share these cache lines
        for i in range(count):
            prefetch(source, (first + i + job.block) * stride)
    for i in range(done, count):
        out[i] = source[(first + i) * stride]
    for i in range(count, padded(count)):
        out[i] = out[count - 1]


@kernel
def run(job: Job, begin: int, end: int, first: int, count: int) -> None:
    """Instructions `begin` to `end`, on `count` rows from row `first`."""
    for k in range(begin, end):
        instruction = at(job.code, k * INSTRUCTION)
        if instruction[0] == LOAD:
            gather(job, instruction[2], first, count, at(job.slots, instruction[1]))
        elif instruction[0] == CALL:
            out = at(job.slots, instruction[1])
            call(job.callees[instruction[2]], instruction[3], instruction[4], padded(count), out)
        else:
            execute(job.kernels, instruction, job.slots, job.scalar_space, count)


@kernel
def set_point(job: Job, point: Doubles) -> None:
    """Give the parameters their values, and compute all that depends on no column."""
    for i in range(job.inputs):
        store(job.slots, i * WIDTH, point[i])
    run(job, 0, job.once, 0, 1)


@inline
def output(job: Job, k: int) -> tuple[Doubles, int]:
    """Where output k lies (0 is the value, then come the derivatives), and the mask for its row index."""
    offset = job.outputs[k]
    return at(job.slots, offset), -1 if offset >= job.scalar_space else 0


@kernel
def evaluate(job: Job, point: Doubles, begin: int, end: int, width: int, out: Doubles, stride: int) -> None:
    """Write the value and `width` derivatives on rows `begin` to `end`, each into a row of `out`."""
    set_point(job, point)
    for first in range(begin, end, job.block):
        count = min(job.block, end - first)
        run(job, job.once, job.stops[width], first, count)
        for k in range(width + 1):
            values, moving = output(job, k)
            target = at(out, k * stride + first)
            for i in range(0, count & -WIDTH, WIDTH):
                store(target, i, load(values, i & moving))
            for i in range(count & -WIDTH, count):
                target[i] = values[i & moving]
