"""numba's cache on disk, made unable to stop a program."""

import inspect
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache


class ForgivingCache(FunctionCache):
    """A cache that treats a damaged file as a missing one, and a full disk as none.

    It goes stale with the file of the `function`, and with those of its `callees`,
    whose code is compiled into it. numba itself would watch only the first.
    """

    def __init__(self, function: Any, callees: Iterable[Any]) -> None:
        super().__init__(function)
        files = {inspect.getfile(each): each for each in (function, *callees)}
        self._cache_file._source_stamp = [
            CompileResultCacheImpl(each).locator.get_source_stamp()
            for each in files.values()
        ]

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Return the compiled kernel, or None to have it compiled again."""
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # Unpickling damaged bytes can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        """Store a compiled kernel, if that can be done."""
        with suppress(Exception):  # An index that could not be flushed is read here.
            super().save_overload(sig, data)
