"""The decorator behind every compiled kernel."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial, update_wrapper
from pathlib import Path
from threading import RLock
from types import FunctionType
from typing import Any, TypeVar, cast, overload

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, and so vectorised, but NaN and infinity keep their meaning.
_FASTMATH = {"arcp", "contract", "nsz", "reassoc"}
_LOCK = RLock()


class _Kernel:
    """A function that numba compiles, and is imported for, at its first call."""

    def __init__(self, function: FunctionType, fastmath: bool) -> None:
        update_wrapper(self, function)
        self._function = function
        self._fastmath = fastmath
        self._dispatcher: Any = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return (self._dispatcher or self._load())(*args, **kwargs)

    def __reduce__(self) -> str:
        return self._function.__name__

    @property
    def _numba_type_(self) -> Any:
        """What numba asks for when another kernel calls this one."""
        return self._load()._numba_type_

    def _source_files(self) -> set[str]:
        """The files that hold this kernel and the kernels that it calls."""
        code = self._function.__code__
        files = {code.co_filename}
        for name in code.co_names:
            callee = self._function.__globals__.get(name)
            if isinstance(callee, _Kernel) and callee is not self:
                files |= callee._source_files()
        return files

    def _load(self) -> Any:
        import numba

        with _LOCK:
            if self._dispatcher is None:
                # numba names its cache after the function and watches one file only,
                # so the name must change when a callee in another file does.
                files = sorted(self._source_files())
                digest = zlib.crc32(b"".join(Path(f).read_bytes() for f in files))
                self._function.__qualname__ += f"_{digest:08x}"
                dispatcher = numba.njit(
                    self._function,
                    nogil=True,
                    error_model="numpy",
                    fastmath=_FASTMATH if self._fastmath else False,
                    no_cfunc_wrapper=True,
                )
                with suppress(RuntimeError):  # no folder is writable
                    dispatcher.enable_caching()
                self._dispatcher = dispatcher
        return self._dispatcher


@overload
def jit(function: Function, /) -> Function: ...
@overload
def jit(*, fastmath: bool) -> Callable[[Function], Function]: ...
def jit(function: Any = None, /, *, fastmath: bool = False) -> Any:
    """Compile a module-level function on first use: serial, GIL-free and cached.

    Use as ``@jit``, or as ``@jit(fastmath=True)`` to let sums be vectorised.
    """
    if function is None:
        return partial(_Kernel, fastmath=fastmath)
    return _Kernel(cast(FunctionType, function), fastmath)
