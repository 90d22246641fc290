"""The decorator behind every compiled kernel."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import update_wrapper
from threading import RLock
from types import FunctionType
from typing import Any, cast

_LOCK = RLock()


class _Kernel:
    """A function that numba compiles, and is imported for, at its first call."""

    def __init__(self, function: FunctionType) -> None:
        update_wrapper(self, function)
        self._function = function
        self._dispatcher: Any = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return (self._dispatcher or self._load())(*args, **kwargs)

    def __reduce__(self) -> str:
        return self._function.__name__

    def _callees(self) -> dict[str, _Kernel]:
        """The kernels that this one calls, by name."""
        names, known = self._function.__code__.co_names, self._function.__globals__
        return {name: known[name] for name in names if type(known.get(name)) is _Kernel}

    def _reached(self) -> Iterator[FunctionType]:
        """The functions that are compiled into this one."""
        for callee in self._callees().values():
            yield callee._function
            yield from callee._reached()

    def _load(self) -> Any:
        import numba

        from ._kernel_cache import ForgivingCache

        with _LOCK:
            if self._dispatcher is None:
                callees = {name: x._load() for name, x in self._callees().items()}
                namespace = self._function.__globals__ | callees
                function = FunctionType(self._function.__code__, namespace)
                dispatcher = numba.njit(function, nogil=True, error_model="numpy")
                with suppress(RuntimeError):  # No folder is writable.
                    dispatcher._cache = ForgivingCache(function, self._reached())
                self._dispatcher = dispatcher
        return self._dispatcher


def jit[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a module-level function on first use: serial, GIL-free and cached."""
    return cast(Function, _Kernel(cast(FunctionType, function)))
