"""The machine code of one instruction: a vectorised loop over a block of rows.

The elementary operations are compiled into the interpreter. Each special function is a kernel of its own,
compiled when a tape first holds it, so that only those who use it wait for it.
"""

import operator
import threading
from typing import Any

import numpy as np
from llvmlite import ir

from gradfit.engine.tape import INSTRUCTION, OPCODES, Tape
from gradfit.formula.operations import OPERATIONS, Operation
from gradfit.jit.elementary import VECTORISED
from gradfit.jit.kernels import Doubles, Integers, compiler, kernel, primitive
from gradfit.jit.lanes import WIDTH, Lanes, emit_each_lane, emit_load, emit_store
from gradfit.jit.special import SPECIAL

_INTEGER = ir.IntType(64)
_ON_LANES = VECTORISED | SPECIAL
_SPECIAL_NAMES = {OPCODES[name]: name for name in SPECIAL}
_ADDRESSES = np.zeros(len(OPCODES), np.int64)
_LOADING = threading.Lock()


def _emit_operation(context: Any, builder: Any, operation: Operation, args: list[Any]) -> Any:
    def compiled(function: Any, kind: Any) -> Any:
        typed = context.typing_context.resolve_value_type(function)
        signature = context.typing_context.resolve_function_type(
            typed, (compiler().numba_type(kind),) * len(args), {}
        )
        implementation = context.get_function(typed, signature)
        return lambda values: implementation(builder, values)

    scalar = operation.scalar
    if scalar is None or scalar is getattr(operator, scalar.__name__, None):
        return compiled(scalar or _ON_LANES[operation.name], Lanes)(args)
    return emit_each_lane(builder, compiled(scalar, float), args)


def _loop_emitter(
    context: Any, builder: Any, instruction: Any, slots: Any, scalar_space: Any, count: Any
) -> Any:
    """Read the instruction's operands, and return what emits an operation's loop over them."""
    from numba.core import cgutils

    offsets = [builder.load(builder.gep(instruction, [_INTEGER(i)])) for i in range(1, INSTRUCTION)]
    result, *operands = [builder.gep(slots, [offset]) for offset in offsets]
    # A scalar operand is read at offset 0 on every turn of the loop.
    moving = [builder.sext(builder.icmp_signed(">=", at, scalar_space), _INTEGER) for at in offsets[1:]]

    def emit_loop(operation: Operation) -> None:
        with cgutils.for_range_slice(builder, _INTEGER(0), count, _INTEGER(WIDTH)) as (i, _):
            values = [
                emit_load(builder, operands[k], builder.and_(i, moving[k])) for k in range(operation.arity)
            ]
            emit_store(builder, result, i, _emit_operation(context, builder, operation, values))

    return emit_loop


def _emit_switch(context: Any, builder: Any, kernels: Any, *arguments: Any) -> None:
    """A switch with one loop for each elementary operation. Any other is found among `kernels`."""
    opcode, emit_loop = builder.load(arguments[0]), _loop_emitter(context, builder, *arguments)
    special, done = builder.append_basic_block(), builder.append_basic_block()
    switch = builder.switch(opcode, special)
    for name, operation in OPERATIONS.items():
        if name not in SPECIAL:
            case = builder.append_basic_block(name)
            switch.add_case(_INTEGER(OPCODES[name]), case)
            builder.position_at_end(case)
            emit_loop(operation)
            builder.branch(done)
    builder.position_at_end(special)
    kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments]).as_pointer()
    builder.call(builder.inttoptr(builder.load(builder.gep(kernels, [opcode])), kind), arguments)
    builder.branch(done)
    builder.position_at_end(done)


def _emit_routine(_: Any, builder: Any, callee: Any, *arguments: Any) -> None:
    """One result of a routine, through the kernel in its `Callee`."""
    pointer = builder.inttoptr(callee, ir.IntType(8).as_pointer())
    kind = ir.FunctionType(ir.VoidType(), [pointer.type, *[argument.type for argument in arguments]])
    function = builder.load(builder.inttoptr(callee, kind.as_pointer().as_pointer()))
    builder.call(function, [pointer, *arguments])


# execute(kernels, instruction, slots, scalar_space, count)
execute = primitive(_emit_switch, None, Integers, Integers, Doubles, int, int)
# call(callee, result, is_first, count, out)
call = primitive(_emit_routine, None, int, int, int, int, Doubles)


def _special_kernel(name: str) -> Any:
    def emit(context: Any, builder: Any, *arguments: Any) -> None:
        _loop_emitter(context, builder, *arguments)(OPERATIONS[name])

    execute_one = primitive(emit, None, Integers, Doubles, int, int)

    def loop(instruction: Integers, slots: Doubles, scalar_space: int, count: int) -> None:
        execute_one(instruction, slots, scalar_space, count)

    loop.__name__ = name  # for a symbol of its own
    return kernel(loop)


def special_kernels(tape: Tape) -> np.ndarray:
    """The kernels' addresses by opcode, with all that the tape needs among them."""
    for opcode in _SPECIAL_NAMES.keys() & tape.code[::INSTRUCTION].tolist():
        if not _ADDRESSES[opcode]:
            with _LOADING:
                _ADDRESSES[opcode] = _ADDRESSES[opcode] or _special_kernel(_SPECIAL_NAMES[opcode]).address
    return _ADDRESSES
