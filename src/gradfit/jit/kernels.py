"""Kernels and the structures that they share with Python.

A kernel is a Python function compiled once to a C function and cached on disk. Kernels call each other
by symbol, so none is compiled again inside its callers, and Python calls them without holding the GIL.
They allocate nothing and see memory as plain pointers.
"""

import contextlib
import ctypes
import functools
import inspect
import sys
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any, ClassVar, TypeVar

import llvmlite.binding
import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, event
from numba.core.ccallback import CFunc
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
)

from gradfit.jit.cache import KernelCache

Doubles = Annotated[Any, "pointer to float64"]
Integers = Annotated[Any, "pointer to int64"]
Packed = Annotated[Any, "pointer to int64, given from Python as bytes"]
Function = TypeVar("Function", bound=Callable[..., Any])

_TYPES: dict[Any, tuple[Any, Any]] = {
    None: (types.void, None),
    int: (types.int64, ctypes.c_int64),
    float: (types.float64, ctypes.c_double),
    Doubles: (types.CPointer(types.float64), ctypes.c_void_p),
    Integers: (types.CPointer(types.int64), ctypes.c_void_p),
    Packed: (types.CPointer(types.int64), ctypes.c_char_p),
}

# Numba's cache watches only a kernel's own file, so the kernel's name carries a digest of them all.
_COMPILED = ("jit/*.py", "noise/*.py", "engine/**/*.py", "formula/operations.py", "formula/faddeeva.py")
_SOURCES = [path for pattern in _COMPILED for path in sorted(Path(__file__).parents[1].glob(pattern))]
_DIGEST = zlib.crc32(b"".join(path.read_bytes() for path in _SOURCES))


def address(array: Any) -> int:
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # three times as fast as `.ctypes`
    except (TypeError, ValueError):
        return array.ctypes.data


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


class Struct(ctypes.Structure):
    """A record that Python and kernels both read. Arrays given for pointer fields are kept in `arrays`."""

    _fields_: ClassVar[Any]

    def __init__(self, **fields: Any) -> None:
        self.arrays = SimpleNamespace()
        for name, value in fields.items():
            if isinstance(value, np.ndarray):
                self.attach(name, value)
            else:
                setattr(self, name, ctypes.pointer(value) if isinstance(value, Struct) else value)

    def attach(self, name: str, array: np.ndarray) -> None:
        setattr(self.arrays, name, array)
        setattr(self, name, address(array))


StructClass = TypeVar("StructClass", bound=type[Struct])


def struct(cls: StructClass) -> StructClass:
    """Lay out a `Struct` from its annotations."""
    kinds = inspect.get_annotations(cls)
    cls._fields_ = [(name, _TYPES[kind][1]) for name, kind in kinds.items()]
    fields = {name: (_TYPES[kind][0], getattr(cls, name).offset) for name, kind in kinds.items()}
    _TYPES[cls] = StructType(f"gradfit.{cls.__name__}", fields), ctypes.POINTER(cls)
    return cls


class _Announcer(event.Listener):
    """A listener that tells a terminal, once, that a compile has begun."""

    announced = False

    def on_start(self, _: Any) -> None:
        if not _Announcer.announced and sys.stderr and sys.stderr.isatty():
            print(
                "gradfit: compiling the engine. This happens once, and takes some seconds.", file=sys.stderr
            )
        _Announcer.announced = True

    def on_end(self, _: Any) -> None:
        pass


def kernel(function: Function) -> Function:
    *arguments, result = [_TYPES[kind] for kind in inspect.get_annotations(function).values()]
    signature = result[0](*[kind for kind, _ in arguments])
    function.__qualname__ = f"{function.__name__}_{_DIGEST:08x}"
    compiled: Any = CFunc(function, (signature.args, signature.return_type), {}, {"error_model": "numpy"})
    with contextlib.suppress(RuntimeError):  # no folder for a cache can be written
        compiled._cache = KernelCache(function)
    with event.install_listener("numba:run_pass", _Announcer()):
        compiled.compile()
    symbol = f"{function.__module__}.{function.__name__}"
    llvmlite.binding.add_symbol(symbol, compiled.address)
    call: Any = functools.partial(
        ctypes.CFUNCTYPE(result[1], *[kind for _, kind in arguments])(compiled.address)
    )
    call.compiled, call.__doc__ = compiled, function.__doc__
    call._numba_type_ = types.ExternalFunction(symbol, signature)
    return call


def inline(function: Function) -> Function:
    """A helper that is compiled into the kernels that use it."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(function, error_model="numpy", forceinline=True, **options)


def choice(functions: Sequence[Callable[..., Any]]) -> Any:
    """One helper for several: `choose(k, arguments)` calls function k with that tuple."""

    def choose(context: Any, k: Any, arguments: Any) -> Any:
        typed = [context.resolve_value_type(function) for function in functions]
        signatures = [context.resolve_function_type(kind, tuple(arguments), {}) for kind in typed]
        result = signatures[0].return_type

        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            values = cgutils.unpack_tuple(builder, args[1])
            slot = cgutils.alloca_once(builder, context.get_value_type(result))
            for index, (kind, signature) in enumerate(zip(typed, signatures)):
                with builder.if_then(builder.icmp_signed("==", args[0], args[0].type(index))):
                    builder.store(context.get_function(kind, signature)(builder, values), slot)
            return builder.load(slot)

        return result(types.int64, arguments), emit

    return intrinsic(choose)


@intrinsic
def at(_: Any, pointer: Any, offset: Any) -> Any:
    """`pointer + offset`, in elements."""
    return pointer(pointer, types.int64), lambda context, builder, _, args: builder.gep(args[0], [args[1]])


@intrinsic
def doubles(_: Any, place: Any) -> Any:
    """The float64 values at an address."""
    pointer = ir.DoubleType().as_pointer()
    signature = types.CPointer(types.float64)(types.int64)
    return signature, lambda context, builder, _, args: builder.inttoptr(args[0], pointer)


@intrinsic
def prefetch(_: Any, pointer: Any, offset: Any) -> Any:
    """Ask for memory that will be read soon. An address past the end of an array does no harm."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        byte, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        place = builder.bitcast(builder.gep(args[0], [args[1]]), byte)
        builder.call(function, [place, word(0), word(2), word(1)])  # to read, into the second level, as data

    return types.void(pointer, types.int64), emit


@inline
def copy(target: Doubles, source: Doubles, count: int) -> None:
    for i in range(count):
        target[i] = source[i]


@inline
def clear(target: Doubles, count: int) -> None:
    for i in range(count):
        target[i] = 0.0
