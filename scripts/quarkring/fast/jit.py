"""Numba compilation, cached on disk safely when jobs start together.

Only this package uses Numba's internals: its cache and CPU target here, and `cgutils` in `simd`.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from numba.core.caching import FunctionCache
from numba.core.registry import cpu_target


def _digest(folder: Path, pattern: str) -> str:
    sources = b"".join(path.read_bytes() for path in sorted(folder.glob(pattern)))
    return hashlib.sha256(sources).hexdigest()


_DIGEST = _digest(Path(__file__).parent, "*.py")


class _SharedCache(FunctionCache):
    """Numba's cache, with two gaps closed.

    Numba numbers its files from an unlocked index, so two jobs that save different signatures at
    once can overwrite each other's code. And it notices edits only to the function's own file.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._beside = _digest(Path(function.__code__.co_filename).parent, "_*.py")

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with self._lock():
            return super().load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with self._lock():
            super().save_overload(sig, data)

    def _lock(self) -> FileLock:
        return FileLock(Path(self.cache_path) / "numba.lock")

    def _index_key(self, sig: Any, codegen: Any) -> tuple[Any, ...]:
        return (*super()._index_key(sig, codegen), _DIGEST, self._beside)


def compiled(function: Callable[..., Any]) -> Any:
    """A cached kernel that releases the GIL.

    It may call code of its own file, of a `_*.py` file beside it, or of `fast`.
    """
    kernel: Any = numba.njit(nogil=True, error_model="numpy", fastmath={"contract"})(function)
    kernel._cache = _SharedCache(function)
    return kernel


def inlined(function: Callable[..., Any]) -> Any:
    """A helper that is compiled into the kernels that call it."""
    options: Any = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return numba.njit(forceinline=True, error_model="numpy", fastmath={"contract"}, **options)(
        function
    )


def start_numba() -> None:
    """Load what Numba otherwise loads at the first call of a kernel, which takes 0.3 s."""
    cpu_target.target_context.refresh()
