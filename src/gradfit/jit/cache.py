"""Numba's cache of compiled kernels, made safe against files that are damaged or cannot be written."""

import hashlib
import io
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile

_SEAL_BYTES = 32


def _seal(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


def _is_sealed(path: str) -> bool:
    try:
        content = Path(path).read_bytes()
    except OSError:
        return False
    return _seal(content[:-_SEAL_BYTES]) == content[-_SEAL_BYTES:]


class _SealedFiles(IndexDataCacheFile):
    """A kernel's index and data files, each ending in its checksum, past where pickle stops reading.

    Damaged machine code may load and then compute wrongly. So a file that fails its checksum counts as
    absent, and the next save replaces it.
    """

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (self._version, key, data))

    def load(self, key: Any) -> Any:
        # The index is written first, so after a failed save it may name the code of another processor.
        entry = super().load(key)
        return entry[2] if entry and entry[:2] == (self._version, key) else None

    def _load_index(self) -> Any:
        return super()._load_index() if _is_sealed(self._index_path) else {}

    def _load_data(self, name: str) -> Any:
        return super()._load_data(name) if _is_sealed(self._data_path(name)) else None

    @contextmanager
    def _open_for_write(self, filepath: str) -> Iterator[io.BytesIO]:
        buffer = io.BytesIO()
        yield buffer
        with super()._open_for_write(filepath) as file:
            file.write(buffer.getvalue() + _seal(buffer.getvalue()))


class KernelCache(FunctionCache):
    """The cache of one kernel. A file that cannot be read or written costs only a compile."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _SealedFiles(self.cache_path, self._impl.filename_base, stamp)

    def _guard_against_spurious_io_errors(self) -> AbstractContextManager[None]:
        return suppress(OSError)
