"""Saying which sample a failure belongs to."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any


def each[Result](
    read: Callable[[Any], Result], samples: Iterable[Any], names: Sequence[str]
) -> list[Result]:
    """Read every sample. Whatever its own library raises becomes a ValueError."""
    results: list[Result] = []
    try:
        for sample in samples:
            results.append(read(sample))
    except MemoryError, Warning:
        raise
    except Exception as error:
        raise ValueError(f"{names[len(results)]}: {error}") from error
    return results
