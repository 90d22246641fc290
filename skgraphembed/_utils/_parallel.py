"""Chunked parallel work and progress bars."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from joblib import effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from ._blas import one_blas_thread

CHUNK_BYTES = 2**22  # Of input. The work on it takes some tens of times as much.


def progress[Item](
    items: Iterable[Item], verbose: int, label: str, total: int | None = None
) -> Iterable[Item]:
    """Iterate over `items`, with a progress bar if `verbose`."""
    if not verbose:
        return items
    from tqdm.auto import tqdm

    bar: Iterable[Item] = tqdm(items, desc=label, total=total)
    return bar


def chunk_slices(n_items: int, chunk_size: int) -> Iterator[slice]:
    """Cut ``range(n_items)`` into slices of at most `chunk_size`."""
    for start in range(0, n_items, chunk_size):
        yield slice(start, min(start + chunk_size, n_items))


def bounded_slices(n_bytes: Sequence[int], chunk_size: int) -> Iterator[slice]:
    """Cut items of these sizes as `chunk_slices` does, and again at `CHUNK_BYTES`.

    An item that is larger than that is a chunk by itself.
    """
    for chunk in chunk_slices(len(n_bytes), chunk_size):
        start, total = chunk.start, 0
        for index, size in enumerate(n_bytes[chunk], chunk.start):
            if total and total + size > CHUNK_BYTES:
                yield slice(start, index)
                start, total = index, 0
            total += size
        yield slice(start, chunk.stop)


@one_blas_thread()
def map_chunks[Item](
    function: Callable[..., Item],
    items: Any,
    *shared: Any,
    chunk_size: int,
    n_bytes: Sequence[int] | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    label: str = "",
    prefer: str = "threads",
) -> list[Item]:
    """Call ``function(items[chunk], *shared)`` on each chunk; results are in order.

    A function whose memory grows with its whole chunk passes each item's `n_bytes`.
    The chunks do not depend on `n_jobs`, so neither does any reduction of the
    results. Threads do the work, or processes for work that holds the GIL and says
    so in `prefer`, unless ``joblib.parallel_config`` names a backend.
    """
    chunks = list(
        chunk_slices(len(items), chunk_size)
        if n_bytes is None
        else bounded_slices(n_bytes, chunk_size)
    )
    results: Iterable[Item]
    if len(chunks) < 2 or effective_n_jobs(n_jobs) == 1:
        results = (function(items[chunk], *shared) for chunk in chunks)
    else:
        # Not every backend can stream its results, and only the bar needs that.
        streams = verbose and get_active_backend(prefer)[0].supports_return_generator
        return_as = "generator" if streams else "list"
        results = Parallel(n_jobs=n_jobs, prefer=prefer, return_as=return_as)(
            delayed(function)(items[chunk], *shared) for chunk in chunks
        )
    return list(progress(results, verbose, label, total=len(chunks)))
