"""A Python function to object code, by Numba. This is imported only when a kernel is missing from the cache."""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numba
from llvmlite import ir
from numba.core import codegen, compiler, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from gradfit.jit.loader import C_FUNCTIONS
from gradfit.jit.numba_types import numba_type, signature

__all__ = ["numba_type"]

_KERNELS: set[str] = set()  # the symbols of those that other kernels call
_HELPERS: list[Any] = []  # Numba's types hold them only weakly


class _Library(codegen.AOTCodeLibrary):
    """A kernel with all its helpers, which shows only the symbol of its name and is not loaded into Numba."""

    def _optimize_final_module(self) -> None:
        module = self._final_module
        for value in (*module.functions, *module.global_variables):
            if not value.is_declaration and value.name != self.name and not value.name.startswith("llvm."):
                value.linkage = "internal"
        super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def stands_alone(self) -> bool:
        """Whether it can run in a process without Numba's runtime."""
        module = self._final_module
        needed = {
            value.name for value in (*module.functions, *module.global_variables) if value.is_declaration
        }
        return all(name.startswith("llvm.") for name in needed.difference(_KERNELS, C_FUNCTIONS))


def _c_entry(compiled: Any, symbol: str) -> ir.Module:
    """A C function that calls Numba's. Kernels raise nothing, so unlike Numba's `cfunc` it needs no Python."""
    context, described = compiled.target_context, compiled.fndesc
    module = context.create_module(symbol)
    arguments = [context.get_value_type(kind) for kind in described.argtypes]
    is_void = described.restype == types.void
    result = ir.VoidType() if is_void else context.get_value_type(described.restype)
    entry = ir.Function(module, ir.FunctionType(result, arguments), symbol)
    builder = ir.IRBuilder(entry.append_basic_block())
    inner = context.declare_function(module, described)
    _, value = context.call_conv.call_function(
        builder, inner, described.restype, described.argtypes, entry.args
    )
    if is_void:
        builder.ret_void()
    else:
        builder.ret(value)
    return module


@functools.cache
def _announce() -> None:
    if sys.stderr and sys.stderr.isatty():
        print("gradfit: compiling the engine. This happens once, and takes some seconds.", file=sys.stderr)


@global_compiler_lock
def compile_kernel(
    function: Callable[..., Any], symbol: str, result: Any, arguments: Sequence[Any]
) -> tuple[bytes, bool]:
    """The object code of a C function named `symbol`, and whether it stands alone."""
    _announce()
    flags, typed = compiler.Flags(), signature(result, *arguments)
    cpu_target.options.parse_as_flags(flags, {"nopython": True, "error_model": "numpy"})
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    contexts = cpu_target.typing_context, cpu_target.target_context
    library = _Library(cpu_target.target_context.codegen(), symbol)
    compiled = compiler.compile_extra(*contexts, function, typed.args, typed.return_type, flags, {}, library)
    library.add_ir_module(_c_entry(compiled, symbol))
    return library.emit_native_object(), library.stands_alone()


def lacks(feature: str) -> bool:
    """Whether the code is for an x86 processor without that feature. The others have all that are asked for."""
    triple, _, features = cpu_target.target_context.codegen().magic_tuple()
    return triple.startswith("x86") and f"+{feature}" not in features


def kernel_type(symbol: str, result: Any, arguments: Sequence[Any]) -> Any:
    _KERNELS.add(symbol)
    return types.ExternalFunction(symbol, signature(result, *arguments))


def helper_type(function: Callable[..., Any]) -> Any:
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    _HELPERS.append(numba.njit(function, error_model="numpy", forceinline=True, **options))
    return numba.typeof(_HELPERS[-1])


def intrinsic_type(typer: Callable[..., Any]) -> Any:
    function = numba.extending.intrinsic(typer)
    _HELPERS.append(function)
    cpu_target.typing_context.refresh()
    return cpu_target.typing_context.resolve_value_type(function)


def primitive_type(emit: Callable[..., Any], result: Any, arguments: Sequence[Any]) -> Any:
    typed = signature(result, *arguments), lambda context, builder, _, values: emit(context, builder, *values)
    typers = (  # Numba counts a typer's parameters
        lambda _, a: typed,
        lambda _, a, b: typed,
        lambda _, a, b, c: typed,
        lambda _, a, b, c, d: typed,
        lambda _, a, b, c, d, e: typed,
    )
    return intrinsic_type(typers[len(arguments) - 1])
