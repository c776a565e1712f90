"""`Lanes`: eight float64 values that kernels treat as one number.

LLVM maps them to whatever vector registers the machine has. Stating the vectors outright fixes the order
of every sum, and spares short blocks the scalar remainders of a vectorised loop.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model, type_callable

Lanes = Any
WIDTH = 8

_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)
_BITS = ir.VectorType(ir.IntType(1), WIDTH)
_INDEX = ir.IntType(32)


class LanesType(types.Type):
    """Numba's type for `WIDTH` float64 values in one vector."""

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Number) else None


class MaskType(types.Type):
    """Numba's type for a truth value in each lane."""


lanes, mask = LanesType("lanes"), MaskType("mask")
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _DOUBLES))
register_model(MaskType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _BITS))


@lower_cast(types.Number, LanesType)
def _broadcast(context: Any, builder: Any, given: Any, _: Any, value: Any) -> Any:
    number = context.cast(builder, value, given, types.float64)
    first = builder.insert_element(_DOUBLES(None), number, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, WIDTH)(None))


def _operator(sign: Callable[..., Any], operand: Any, result: Any, emit: Callable[..., Any]) -> None:
    """Give a sign its meaning on lanes. A plain number on either side is spread over all of them."""

    def typer(a: Any, b: Any) -> Any:
        return result(operand, operand) if operand in (a, b) else None

    type_callable(sign)(lambda _: typer)
    lower_builtin(sign, type(operand), type(operand))(lambda context, builder, _, args: emit(builder, *args))


for _name, _emit in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    for _sign in (_name, "i" + _name):
        _operator(getattr(operator, _sign), lanes, lanes, getattr(ir.IRBuilder, _emit))
for _name, _sign in (("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">="), ("eq", "==")):
    _operator(getattr(operator, _name), lanes, mask, lambda b, x, y, sign=_sign: b.fcmp_ordered(sign, x, y))
_operator(operator.ne, lanes, mask, lambda b, x, y: b.fcmp_unordered("!=", x, y))
_operator(operator.and_, mask, mask, ir.IRBuilder.and_)
_operator(operator.or_, mask, mask, ir.IRBuilder.or_)
type_callable(operator.neg)(lambda _: lambda a: lanes if a == lanes else None)
lower_builtin(operator.neg, LanesType)(lambda context, builder, _, args: builder.fneg(args[0]))


def _primitive(signature: Any, emit: Callable[..., Any]) -> Any:
    """A function that kernels can call, from its signature and the instructions that it stands for."""
    typed = signature, lambda context, builder, _, args: emit(builder, *args)
    typers = (lambda _, a: typed, lambda _, a, b: typed, lambda _, a, b, c: typed)
    return intrinsic(typers[len(signature.args) - 1])


def _llvm(name: str, result: Any = _DOUBLES, **flags: Any) -> Callable[..., Any]:
    def emit(builder: Any, *args: Any) -> Any:
        kind = ir.FunctionType(result, [a.type for a in args])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64")
        return builder.call(function, args, **flags)

    return emit


def _place(builder: Any, pointer: Any, offset: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [offset]), _DOUBLES.as_pointer())


def emit_load(builder: Any, pointer: Any, offset: Any) -> Any:
    return builder.load(_place(builder, pointer, offset), align=8)


def emit_store(builder: Any, pointer: Any, offset: Any, value: Any) -> None:
    builder.store(value, _place(builder, pointer, offset), align=8)


def _on_bits(instruction: Callable[..., Any]) -> Any:
    def emit(builder: Any, *args: Any) -> Any:
        return builder.bitcast(instruction(builder, *[builder.bitcast(a, _INTEGERS) for a in args]), _DOUBLES)

    return emit


def _any_set(builder: Any, bits: Any) -> Any:
    return builder.icmp_unsigned("!=", builder.bitcast(bits, ir.IntType(WIDTH)), ir.IntType(WIDTH)(0))


def _sum(builder: Any, value: Any) -> Any:
    reduce = _llvm("vector.reduce.fadd", ir.DoubleType(), fastmath=("reassoc",))
    return reduce(builder, ir.DoubleType()(-0.0), value)


def _mix(builder: Any, state: Any, bits: Any) -> Any:
    mixed = builder.xor(state, bits)
    return builder.mul(builder.xor(mixed, builder.lshr(mixed, _INTEGERS(29))), _INTEGERS(0x5851F42D4C957F2D))


_pointer = types.CPointer(types.float64)
load = _primitive(lanes(_pointer, types.int64), emit_load)
store = _primitive(types.void(_pointer, types.int64, lanes), emit_store)
broadcast = _primitive(lanes(lanes), lambda _, value: value)
count_from = _primitive(
    lanes(lanes), lambda b, first: b.fadd(first, _DOUBLES([float(i) for i in range(WIDTH)]))
)
lane = _primitive(types.float64(lanes, types.int64), ir.IRBuilder.extract_element)
with_lane = _primitive(lanes(lanes, types.float64, types.int64), ir.IRBuilder.insert_element)
select = _primitive(lanes(mask, lanes, lanes), ir.IRBuilder.select)
any_of = _primitive(types.boolean(mask), _any_set)
total = _primitive(types.float64(lanes), _sum)
fma = _primitive(lanes(lanes, lanes, lanes), _llvm("fma"))
sqrt = _primitive(lanes(lanes), _llvm("sqrt"))
fabs = _primitive(lanes(lanes), _llvm("fabs"))
rint = _primitive(lanes(lanes), _llvm("rint"))
copysign = _primitive(lanes(lanes, lanes), _llvm("copysign"))


def _riffle(first: int) -> Any:
    picks = ir.VectorType(_INDEX, WIDTH)([first + i // 2 + WIDTH * (i % 2) for i in range(WIDTH)])
    return _primitive(lanes(lanes, lanes), lambda builder, a, b: builder.shuffle_vector(a, b, picks))


# The lower or the upper halves of two lanes, taken in turn.
riffle_low, riffle_high = _riffle(0), _riffle(WIDTH // 2)
_PARTNERS = ir.VectorType(_INDEX, WIDTH)([i ^ 1 for i in range(WIDTH)])
swap_pairs = _primitive(lanes(lanes), lambda builder, a: builder.shuffle_vector(a, a, _PARTNERS))

# These treat the 64 bits of each lane as an integer.
bits_or = _primitive(lanes(lanes, lanes), _on_bits(ir.IRBuilder.or_))
bits_and = _primitive(lanes(lanes, lanes), _on_bits(ir.IRBuilder.and_))
to_exponent = _primitive(lanes(lanes), _on_bits(lambda b, value: b.shl(value, _INTEGERS(52))))
from_exponent = _primitive(lanes(lanes), _on_bits(lambda b, value: b.lshr(value, _INTEGERS(52))))
hash_in = _primitive(lanes(lanes, lanes), _on_bits(_mix))


def emit_each_lane(builder: Any, scalar: Callable[[list[Any]], Any], args: list[Any]) -> Any:
    result = _DOUBLES(None)
    for i in map(_INDEX, range(WIDTH)):
        result = builder.insert_element(result, scalar([builder.extract_element(a, i) for a in args]), i)
    return result
