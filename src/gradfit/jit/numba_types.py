"""What Numba must be taught: pointers to structs, lanes, and the signs of arithmetic on lanes."""

import functools
import inspect
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    lower_builtin,
    lower_cast,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    type_callable,
)

from gradfit.jit.kinds import WIDTH, Doubles, Integers, Lanes, Mask, Packed

_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)
_BITS = ir.VectorType(ir.IntType(1), WIDTH)
_INDEX = ir.IntType(32)


class StructType(types.Type):
    """Numba's type for a pointer to a `Struct`. `fields` holds each field's type and offset."""

    def __init__(self, name: str, fields: dict[str, tuple[Any, int]]) -> None:
        self.fields = fields
        super().__init__(name)


@register_model(StructType)
class _StructModel(models.PrimitiveModel):
    """A `StructType` in machine code: a plain pointer."""

    def __init__(self, manager: Any, struct: StructType) -> None:
        super().__init__(manager, struct, ir.IntType(8).as_pointer())


@infer_getattr
class _StructFields(AttributeTemplate):
    """The types of a `StructType`'s fields, for Numba's inference."""

    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:
        return struct.fields.get(name, (None,))[0]


def _field(context: Any, builder: Any, struct: StructType, pointer: Any, name: str) -> Any:
    kind, offset = struct.fields[name]
    place = builder.gep(pointer, [ir.IntType(64)(offset)])
    return builder.bitcast(place, context.get_value_type(kind).as_pointer())


@lower_getattr_generic(StructType)
def _read_field(context: Any, builder: Any, struct: StructType, pointer: Any, name: str) -> Any:
    return builder.load(_field(context, builder, struct, pointer, name))


@lower_setattr_generic(StructType)
def _write_field(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    struct, given = signature.args
    value = context.cast(builder, args[1], given, struct.fields[name][0])
    builder.store(value, _field(context, builder, struct, args[0], name))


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

_PLAIN = {
    None: types.void,
    bool: types.boolean,
    int: types.int64,
    float: types.float64,
    Doubles: types.CPointer(types.float64),
    Integers: types.CPointer(types.int64),
    Packed: types.CPointer(types.int64),
    Lanes: lanes,
    Mask: mask,
}


@functools.cache
def numba_type(kind: Any) -> Any:
    """The type that an annotation stands for."""
    if kind in _PLAIN:
        return _PLAIN[kind]
    annotations = inspect.get_annotations(kind).items()
    fields = {name: (numba_type(field), getattr(kind, name).offset) for name, field in annotations}
    return StructType(f"{kind.__module__}.{kind.__name__}", fields)


def signature(result: Any, *arguments: Any) -> Any:
    return numba_type(result)(*map(numba_type, arguments))
