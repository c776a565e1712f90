"""`Lanes`: eight float64 values that kernels treat as one number.

LLVM maps them to whatever vector registers the machine has. Stating the vectors outright fixes the order
of every sum, and spares short blocks the scalar remainders of a vectorised loop.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from gradfit.jit.kernels import compiler, emit_call, primitive
from gradfit.jit.kinds import WIDTH, Doubles, Lanes, Mask

_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)
_INDEX = ir.IntType(32)


def _primitive(emit: Callable[..., Any], result: Any, *arguments: Any) -> Any:
    """A function that kernels can call, from the instructions that it stands for and its signature."""
    return primitive(lambda _, builder, *values: emit(builder, *values), result, *arguments)


def _llvm(name: str, result: Any = _DOUBLES, **flags: Any) -> Callable[..., Any]:
    return lambda builder, *values: emit_call(builder, f"llvm.{name}.v{WIDTH}f64", result, values, **flags)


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


# LLVM would stand in for a missing instruction with a call of the C library in each lane, which takes up to
# a hundred times as long as the instructions below.
def _fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    if compiler().lacks("fma"):
        return builder.fadd(builder.fmul(a, b), c)
    return _llvm("fma")(builder, a, b, c)


def _halves(builder: Any, value: Any) -> tuple[Any, Any]:
    """The leading 26 bits and the rest."""
    high = _on_bits(lambda b, bits: b.and_(bits, _INTEGERS(-(1 << 27))))(builder, value)
    return high, builder.fsub(value, high)


def _cancelling_fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """Without the instruction, the product's rounding error is found from products of halves (Dekker, 1971)."""
    if not compiler().lacks("fma"):
        return _fma(builder, a, b, c)
    product, b_halves = builder.fmul(a, b), _halves(builder, b)
    error = builder.fneg(product)
    for a_half in _halves(builder, a):
        for b_half in b_halves:
            error = _fma(builder, a_half, b_half, error)
    return builder.fadd(builder.fadd(product, c), error)


def _rint(builder: Any, value: Any) -> Any:
    """Without the instruction, adding 2^52 rounds the fraction away. Larger numbers have none."""
    if not compiler().lacks("sse4.1"):
        return _llvm("rint")(builder, value)
    size, shift = _llvm("fabs")(builder, value), _DOUBLES(2.0**52)
    rounded = _llvm("copysign")(builder, builder.fsub(builder.fadd(size, shift), shift), value)
    return builder.select(builder.fcmp_ordered("<", size, shift), rounded, value)


load = _primitive(emit_load, Lanes, Doubles, int)
store = _primitive(emit_store, None, Doubles, int, Lanes)
broadcast = _primitive(lambda _, value: value, Lanes, Lanes)
count_from = _primitive(
    lambda b, first: b.fadd(first, _DOUBLES([float(i) for i in range(WIDTH)])), Lanes, Lanes
)
lane = _primitive(ir.IRBuilder.extract_element, float, Lanes, int)
with_lane = _primitive(ir.IRBuilder.insert_element, Lanes, Lanes, float, int)
select = _primitive(ir.IRBuilder.select, Lanes, Mask, Lanes, Lanes)
any_of = _primitive(_any_set, bool, Mask)
total = _primitive(_sum, float, Lanes)
# a*b + c. Some processors round the product, so where c cancels it and the rest matters, use the second.
fma = _primitive(_fma, Lanes, Lanes, Lanes, Lanes)
cancelling_fma = _primitive(_cancelling_fma, Lanes, Lanes, Lanes, Lanes)
sqrt = _primitive(_llvm("sqrt"), Lanes, Lanes)
fabs = _primitive(_llvm("fabs"), Lanes, Lanes)
rint = _primitive(_rint, Lanes, Lanes)
copysign = _primitive(_llvm("copysign"), Lanes, Lanes, Lanes)


def _riffle(first: int) -> Any:
    picks = ir.VectorType(_INDEX, WIDTH)([first + i // 2 + WIDTH * (i % 2) for i in range(WIDTH)])
    return _primitive(lambda builder, a, b: builder.shuffle_vector(a, b, picks), Lanes, Lanes, Lanes)


# The lower or the upper halves of two lanes, taken in turn.
riffle_low, riffle_high = _riffle(0), _riffle(WIDTH // 2)
_PARTNERS = ir.VectorType(_INDEX, WIDTH)([i ^ 1 for i in range(WIDTH)])
swap_pairs = _primitive(lambda builder, a: builder.shuffle_vector(a, a, _PARTNERS), Lanes, Lanes)

# These treat the 64 bits of each lane as an integer.
bits_or = _primitive(_on_bits(ir.IRBuilder.or_), Lanes, Lanes, Lanes)
bits_and = _primitive(_on_bits(ir.IRBuilder.and_), Lanes, Lanes, Lanes)
to_exponent = _primitive(_on_bits(lambda b, value: b.shl(value, _INTEGERS(52))), Lanes, Lanes)
from_exponent = _primitive(_on_bits(lambda b, value: b.lshr(value, _INTEGERS(52))), Lanes, Lanes)
hash_in = _primitive(_on_bits(_mix), Lanes, Lanes, Lanes)


def emit_each_lane(builder: Any, scalar: Callable[[list[Any]], Any], args: list[Any]) -> Any:
    result = _DOUBLES(None)
    for i in map(_INDEX, range(WIDTH)):
        result = builder.insert_element(result, scalar([builder.extract_element(a, i) for a in args]), i)
    return result
