"""Keeping BLAS's threads from spinning, and putting them to other work."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from threading import Lock
from typing import Any

from threadpoolctl import ThreadpoolController

_HOLDING = Lock()
_N_HELD = ContextVar("n_held", default=1)  # The threads that this caller took away.


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[int]:
    """Hold BLAS to one thread, and say how many it had. This is a decorator too.

    Between small products its other threads only spin, which slows a busy machine.
    """
    # The limit is process-wide, so only one holder at a time may set and restore it.
    if not _HOLDING.acquire(blocking=False):
        yield _N_HELD.get()
        return
    try:
        n_threads = min((pool["num_threads"] for pool in _blas().info()), default=1)
        with _blas().limit(limits=1), _N_HELD.set(n_threads):
            yield n_threads
    finally:
        _HOLDING.release()


@contextmanager
def borrow_blas_threads() -> Iterator[Callable[..., Iterable[Any]]]:
    """Hold BLAS to one thread, and give a `map` over as many threads as it had.

    Work that alternates small products with serial kernels then keeps those threads
    busy, and never uses more than the caller, or joblib, allowed BLAS.
    """
    with one_blas_thread() as n_threads, ThreadPoolExecutor(n_threads) as executor:
        yield executor.map if n_threads > 1 else map
