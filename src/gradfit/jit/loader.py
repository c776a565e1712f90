"""Object code into memory that can be run. This needs LLVM's linker, and nothing of Numba."""

import ctypes
import os
import threading

import llvmlite.binding as llvm

# What kernels may call in the C library's mathematics.
C_FUNCTIONS = (
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "ceil", "copysign", "cos", "cosh", "erf",
    "erfc", "exp", "exp2", "expm1", "fabs", "floor", "fmod", "hypot", "lgamma", "log", "log10", "log1p", "log2",
    "nextafter", "pow", "rint", "sin", "sinh", "sqrt", "tan", "tanh", "tgamma", "trunc",
)  # fmt: skip


def _new_linker() -> llvm.ExecutionEngine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    # LLVM would search the whole process, which on Windows may also hold an older C library.
    library = ctypes.CDLL("ucrtbase" if os.name == "nt" else None)
    for name in C_FUNCTIONS:
        if hasattr(library, name):
            llvm.add_symbol(name, ctypes.cast(getattr(library, name), ctypes.c_void_p).value)
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    linker = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    linker.finalize_object()
    return linker


_LINKER = _new_linker()  # it owns the memory of all kernels
_LINKING = threading.Lock()


def load(code: bytes, symbol: str) -> int:
    """The address of the function that `code` defines. Those that it calls must have been loaded."""
    with _LINKING:
        _LINKER.add_object_file(llvm.ObjectFileRef.from_data(code))
        _LINKER.finalize_object()
        place = _LINKER.get_function_address(symbol)
    llvm.add_symbol(symbol, place)  # Numba links the helpers that call it
    return place
