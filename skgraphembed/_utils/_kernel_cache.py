"""numba's cache on disk, made unable to stop a program."""

from contextlib import suppress
from typing import Any

from numba.core.caching import FunctionCache


class ForgivingCache(FunctionCache):
    """A cache that treats a damaged file as a missing one, and a full disk as none."""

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
