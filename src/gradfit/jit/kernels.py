"""Kernels, their helpers, and the structures that they share with Python.

A kernel is a Python function compiled once to a C function and cached on disk. Kernels call each other
by symbol, so none is compiled again inside its callers, and Python calls them without holding the GIL.
They allocate nothing and see memory as plain pointers.

Importing Numba takes longer than all the rest of a short script, so only a kernel that is missing from the
cache does it. Until then, all that Numba would need is `Deferred`.
"""

import ctypes
import functools
import inspect
from collections.abc import Callable, Sequence
from types import ModuleType, SimpleNamespace
from typing import Any, ClassVar, TypeVar

import numpy as np
from llvmlite import ir

from gradfit.jit import cache, loader
from gradfit.jit.kinds import Doubles, Integers, Packed

Function = TypeVar("Function", bound=Callable[..., Any])

_C_TYPES: dict[Any, Any] = {
    None: None,
    int: ctypes.c_int64,
    float: ctypes.c_double,
    Doubles: ctypes.c_void_p,
    Integers: ctypes.c_void_p,
    Packed: ctypes.c_char_p,
}


def address(array: Any) -> int:
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # three times as fast as `.ctypes`
    except (TypeError, ValueError):
        return array.ctypes.data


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
    cls._fields_ = [(name, _C_TYPES[kind]) for name, kind in inspect.get_annotations(cls).items()]
    _C_TYPES[cls] = ctypes.POINTER(cls)
    return cls


def compiler() -> ModuleType:
    from gradfit.jit import compiler

    return compiler


class Deferred(functools.partial):
    """A function whose type in Numba is made when Numba first meets it, in a kernel that it compiles."""

    make_type: Callable[[], Any]
    address: int  # of a kernel's machine code

    @functools.cached_property
    def _numba_type_(self) -> Any:
        return self.make_type()


def _deferred(function: Callable[..., Any], make_type: Callable[[], Any]) -> Any:
    deferred = Deferred(function)
    deferred.make_type = make_type
    return deferred


def kernel(function: Function) -> Function:
    symbol = f"{function.__module__}.{function.__name__}"
    *arguments, result = inspect.get_annotations(function).values()
    entry = cache.Entry(symbol, function.__code__.co_filename)
    code = entry.read()
    if code is None:
        code, stands_alone = compiler().compile_kernel(function, symbol, result, arguments)
        if stands_alone:
            entry.write(code)
    place = loader.load(code, symbol)
    prototype = ctypes.CFUNCTYPE(_C_TYPES[result], *[_C_TYPES[kind] for kind in arguments])
    call = _deferred(prototype(place), lambda: compiler().kernel_type(symbol, result, arguments))
    call.address, call.__doc__ = place, function.__doc__
    return call


def inline(function: Function) -> Function:
    """A helper that is compiled into the kernels that use it. Called from Python, it runs as it is written."""
    helper = _deferred(function, lambda: compiler().helper_type(function))
    helper.__name__ = function.__name__
    return helper


def intrinsic(typer: Callable[..., Any]) -> Any:
    """Numba's `intrinsic`, deferred: `typer` gets the arguments' types, and returns a signature and an emitter."""
    return _deferred(typer, lambda: compiler().intrinsic_type(typer))


def primitive(emit: Callable[..., Any], result: Any, *arguments: Any) -> Any:
    """An intrinsic of one signature. `emit(context, builder, *values)` writes its instructions."""
    return _deferred(emit, lambda: compiler().primitive_type(emit, result, arguments))


def emit_call(builder: Any, name: str, result: Any, values: Sequence[Any], **flags: Any) -> Any:
    """Call one of LLVM's functions, or one of the C library's."""
    kind = ir.FunctionType(result, [value.type for value in values])
    function = builder.module.globals.get(name) or ir.Function(builder.module, kind, name)
    return builder.call(function, values, **flags)


def choice(functions: Sequence[Callable[..., Any]]) -> Any:
    """One helper for several: `choose(k, arguments)` calls function k with that tuple."""

    def choose(context: Any, k: Any, arguments: Any) -> Any:
        from numba.core import cgutils, types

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
    from numba import types

    return pointer(pointer, types.int64), lambda context, builder, _, args: builder.gep(args[0], [args[1]])


def _emit_doubles(_: Any, builder: Any, place: Any) -> Any:
    return builder.inttoptr(place, ir.DoubleType().as_pointer())


def _emit_prefetch(_: Any, builder: Any, pointer: Any, offset: Any) -> None:
    place, word = builder.bitcast(builder.gep(pointer, [offset]), ir.IntType(8).as_pointer()), ir.IntType(32)
    hints = word(0), word(2), word(1)  # to read, into the second level, as data
    emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), [place, *hints])


# The float64 values at an address.
doubles = primitive(_emit_doubles, Doubles, int)
# Ask for memory that will be read soon. An address past the end of an array does no harm.
prefetch = primitive(_emit_prefetch, None, Doubles, int)


@inline
def copy(target: Doubles, source: Doubles, count: int) -> None:
    for i in range(count):
        target[i] = source[i]


@inline
def clear(target: Doubles, count: int) -> None:
    for i in range(count):
        target[i] = 0.0
