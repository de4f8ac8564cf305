"""Compiling loops with numba, which keeps the result on disk only where it can."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache


class _OptionalCache(FunctionCache):
    """A numba cache that ignores disk errors, such as a full disk. The function is recompiled."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(OSError):
            return super().load_overload(sig, target_context)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator like `njit(cache=True, nogil=True)` that needs no writable cache.

    numba's own raises where no cache can be written.
    """

    def compile_(function: Callable[..., Any]) -> Any:
        dispatcher: Any = njit(nogil=True, **options)(function)
        with suppress(RuntimeError, OSError):  # no folder is writable
            dispatcher._cache = _OptionalCache(function)  # as `enable_caching` does
        return dispatcher

    return compile_
