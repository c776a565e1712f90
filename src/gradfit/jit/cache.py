"""The kernels' object code on disk. A file that is damaged, or cannot be read or written, costs only a compile."""

import functools
import hashlib
import os
import sys
from contextlib import suppress
from pathlib import Path

import llvmlite
import llvmlite.binding as llvm

from gradfit.errors import InputError
from gradfit.files import replacing

_PACKAGE = Path(__file__).parents[1]
# A kernel takes in helpers and constants from any of these.
_SOURCES = ("jit/*.py", "noise/*.py", "engine/**/*.py", "formula/operations.py", "formula/faddeeva.py")
_NUMBA_SETTINGS = ("CPU_NAME", "CPU_FEATURES", "ENABLE_AVX", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE")
_SEAL_BYTES = hashlib.sha256().digest_size


def _processor() -> list[str]:
    found = [llvm.get_process_triple(), llvm.get_host_cpu_name()]
    with suppress(RuntimeError):  # LLVM cannot tell the features on every system
        found.append(llvm.get_host_cpu_features().flatten())
    return found


@functools.cache
def _source(path: str) -> bytes:
    with suppress(OSError), open(path, "rb") as file:
        return hashlib.sha256(file.read()).digest()
    return b""


def _build() -> str:
    """A digest of all that decides the machine code."""
    sources = [_source(path) for pattern in _SOURCES for path in sorted(map(str, _PACKAGE.glob(pattern)))]
    settings = [os.environ.get(f"NUMBA_{name}") for name in _NUMBA_SETTINGS]
    facts = sources, settings, _processor(), llvmlite.__version__, sys.implementation.cache_tag
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def _folders() -> list[str]:
    """Where the cache may be, in order of preference."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [os.path.abspath(chosen)]
    if sys.platform == "win32":
        users = os.environ.get("LOCALAPPDATA") or "~/AppData/Local"
    elif sys.platform == "darwin":
        users = "~/Library/Caches"
    else:
        users = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    folders = [str(_PACKAGE / "jit" / "__pycache__"), os.path.join(os.path.expanduser(users), "gradfit")]
    return list(filter(os.path.isabs, folders))  # a user may have no home


_BUILD = _build()
_FOLDERS = [os.path.join(folder, f"gradfit-{_BUILD}") for folder in _folders()]


class Entry:
    """One kernel's file: its object code, then a seal.

    Damaged machine code, or that of another processor, may load and then crash or compute wrongly. So the seal
    is a checksum of the code and of what it was built from, and a file that fails it counts as absent.
    """

    def __init__(self, symbol: str, source: str) -> None:
        self.paths = [os.path.join(folder, f"{symbol}.bin") for folder in _FOLDERS]
        self.origin = f"{_BUILD} {symbol}".encode() + _source(source)

    def _seal(self, code: bytes) -> bytes:
        return hashlib.sha256(self.origin + code).digest()

    def read(self) -> bytes | None:
        for path in self.paths:
            with suppress(OSError), open(path, "rb") as file:
                content = file.read()
                code, seal = content[:-_SEAL_BYTES], content[-_SEAL_BYTES:]
                if seal == self._seal(code):
                    return code
        return None

    def write(self, code: bytes) -> None:
        for path in self.paths:
            with suppress(OSError, InputError):
                os.makedirs(os.path.dirname(path), exist_ok=True)
                with replacing(path) as scratch:
                    scratch.write_bytes(code + self._seal(code))
                return
