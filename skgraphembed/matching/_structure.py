"""What the edges alone say about nodes: hop counts, and a canonical order."""

import numpy as np
from numpy.typing import NDArray

from .._utils import chunk_slices, group_of_row, jit, refine_colors, splitmix

_BLOCK_ROWS = 128  # Of the table of path lengths, which a large graph cannot hold.


@jit
def fill_hops(
    indptr: NDArray[np.intp],
    indices: NDArray[np.intp],
    first: int,
    hops: NDArray[np.int32],
) -> None:
    """Search breadth first from each node from the `first` on, into a row of zeros.

    On small graphs, scipy's ``shortest_path`` would take longer than the alignment.
    """
    queue = np.empty(hops.shape[1], np.intp)
    for row in range(len(hops)):
        queue[0], head, tail = first + row, 0, 1
        while head < tail < len(queue):
            node = queue[head]
            head += 1
            for link in range(indptr[node], indptr[node + 1]):
                other = indices[link]
                if other != first + row and hops[row, other] == 0:
                    hops[row, other] = hops[row, node] + 1
                    queue[tail] = other
                    tail += 1


def hop_counts(
    indptr: NDArray[np.intp], indices: NDArray[np.intp], sources: slice
) -> NDArray[np.int32]:
    """Return the path lengths from some nodes to all, with 0 where there is no path."""
    hops = np.zeros((sources.stop - sources.start, len(indptr) - 1), np.int32)
    fill_hops(indptr, indices, sources.start, hops)
    return hops


def hop_matrix(linked: NDArray[np.bool_]) -> NDArray[np.int32]:
    """Return all the path lengths in a dense adjacency."""
    (rows, columns), n = linked.nonzero(), len(linked)
    return hop_counts(rows.searchsorted(np.arange(n + 1)), columns.copy(), slice(0, n))


def hash_rows(table: NDArray) -> NDArray[np.uint64]:
    """Return a key for each row, the same for rows that agree in single precision."""
    with np.errstate(over="ignore"):  # Infinity is as good a key as any.
        single = table.astype(np.float32) + np.float32(0)
    bits = single.astype(np.float64).view(np.uint64)
    salts = splitmix(np.arange(table.shape[1], dtype=np.uint64))
    return splitmix(bits + salts).sum(axis=1)


def canonical_order(
    offsets: NDArray[np.intp],
    node: NDArray[np.intp],
    neighbor: NDArray[np.intp],
    link_keys: NDArray[np.uint64],
    node_keys: NDArray[np.uint64],
) -> NDArray[np.intp]:
    """Order the nodes of each graph in a way that does not depend on their numbering.

    Every edge is listed from both ends, as ``node``, ``neighbor`` and ``link_keys``.
    Graphs whose ``node_keys`` all differ are sorted by them; the rest are refined.
    """
    graph = group_of_row(offsets)
    order = np.lexsort((node_keys, graph))
    tied = (np.diff(node_keys[order]) == 0) & (np.diff(graph) == 0)
    links = np.argsort(node, kind="stable")
    link_offsets = np.searchsorted(node[links], np.arange(len(graph) + 1))
    for index in np.unique(graph[1:][tied]):
        start, stop = offsets[index : index + 2]
        own = links[link_offsets[start] : link_offsets[stop]]
        indptr = link_offsets[start : stop + 1] - link_offsets[start]
        colors = _distinct_colors(
            indptr, neighbor[own] - start, link_keys[own], node_keys[start:stop]
        )
        order[start:stop] = start + np.argsort(colors, kind="stable")
    return order


def _distinct_colors(
    indptr: NDArray[np.intp],
    indices: NDArray[np.intp],
    link_keys: NDArray[np.uint64],
    colors: NDArray[np.uint64],
) -> NDArray[np.uint64]:
    """Refine colours by neighbours' colours, singling out a node whenever that stalls.

    Nodes that stay tied under refinement are nearly always images of each other under a
    symmetry, and then it does not matter which one is singled out.
    """
    n = len(colors)
    hop_keys = splitmix(np.arange(n, dtype=np.uint64))
    # Distance profiles split most regular graphs, which refinement alone cannot.
    blocks = (hop_counts(indptr, indices, s) for s in chunk_slices(n, _BLOCK_ROWS))
    colors = colors + np.concatenate([hop_keys[hops].sum(axis=1) for hops in blocks])
    linked = np.diff(indptr) > 0
    receivers, n_colors = group_of_row(indptr), 0
    while True:
        colors = refine_colors(colors, receivers, colors[indices] + link_keys)
        ranked = np.sort(colors[linked])
        repeated = ranked[1:][ranked[1:] == ranked[:-1]]
        if not len(repeated):
            return colors
        if n - len(repeated) == n_colors:
            chosen = int(np.argmax(colors == repeated[0]))
            (hops,) = hop_counts(indptr, indices, slice(chosen, chosen + 1))
            colors = colors + hop_keys[hops]
            colors[chosen] = ~colors[chosen]
        n_colors = n - len(repeated)
