"""What the edges alone say about nodes: hop counts, descriptors, a canonical order."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._utils import jit
from ..graph import laplacian_spectrum


@jit
def hop_counts(
    indptr: NDArray[np.intp], indices: NDArray[np.intp], hops: NDArray[np.int32]
) -> None:
    """Fill the zeroed (n, n) ``hops`` with path lengths, where there are paths.

    On small graphs, scipy's ``shortest_path`` would take longer than the alignment.
    """
    queue = np.empty(len(hops), np.intp)
    for source in range(len(hops)):
        queue[0], head, tail = source, 0, 1
        while head < tail < len(hops):
            node = queue[head]
            head += 1
            for link in range(indptr[node], indptr[node + 1]):
                other = indices[link]
                if other != source and hops[source, other] == 0:
                    hops[source, other] = hops[source, node] + 1
                    queue[tail] = other
                    tail += 1


def hop_matrix(linked: NDArray[np.bool_]) -> NDArray[np.int32]:
    """Return the path lengths in a dense adjacency, with 0 where there is no path."""
    rows, columns = linked.nonzero()
    hops = np.zeros(linked.shape, np.int32)
    hop_counts(rows.searchsorted(np.arange(len(linked) + 1)), columns.copy(), hops)
    return hops


def _mix(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Scramble 64-bit keys (the SplitMix64 finaliser)."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ keys >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return keys ^ keys >> np.uint64(31)


def hash_rows(table: NDArray) -> NDArray[np.uint64]:
    """Return a key for each row, the same for rows that agree in single precision."""
    bits = (table.astype(np.float32) + np.float32(0)).astype(np.float64).view(np.uint64)
    return _mix(bits + _mix(np.arange(table.shape[1], dtype=np.uint64))).sum(axis=1)


def canonical_order(
    node_ptr: NDArray[np.intp],
    node: NDArray[np.intp],
    neighbor: NDArray[np.intp],
    link_keys: NDArray[np.uint64],
    node_keys: NDArray[np.uint64],
) -> NDArray[np.intp]:
    """Order the nodes of each graph in a way that does not depend on their numbering.

    Every edge is listed from both ends, as ``node``, ``neighbor`` and ``link_keys``.
    Graphs whose ``node_keys`` all differ are sorted by them; the rest are refined.
    """
    graph = np.repeat(np.arange(len(node_ptr) - 1), np.diff(node_ptr))
    order = np.lexsort((node_keys, graph))
    tied = (np.diff(node_keys[order]) == 0) & (np.diff(graph) == 0)
    links = np.argsort(node, kind="stable")
    link_ptr = np.searchsorted(node[links], np.arange(len(graph) + 1))
    for index in np.unique(graph[1:][tied]):
        start, stop = node_ptr[index : index + 2]
        own = links[link_ptr[start] : link_ptr[stop]]
        indptr = link_ptr[start : stop + 1] - link_ptr[start]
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
    hops = np.zeros((n, n), np.int32)
    hop_counts(indptr, indices, hops)
    hop_keys = _mix(np.arange(n, dtype=np.uint64))
    # Distance profiles split most regular graphs, which refinement alone cannot.
    colors = colors + hop_keys[hops].sum(axis=1)
    linked = np.diff(indptr) > 0
    totals = np.zeros(len(indices) + 1, np.uint64)
    n_colors = 0
    while True:
        np.cumsum(_mix(colors[indices] + link_keys), out=totals[1:])
        colors = _mix(colors + totals[indptr[1:]] - totals[indptr[:-1]])
        ranked = np.sort(colors[linked])
        repeated = ranked[1:][ranked[1:] == ranked[:-1]]
        if not len(repeated):
            return colors
        if n - len(repeated) == n_colors:
            chosen = np.argmax(colors == repeated[0])
            colors = colors + hop_keys[hops[chosen]]
            colors[chosen] = ~colors[chosen]
        n_colors = n - len(repeated)


class Outline:
    """What changes little about a graph when some of its edges do.

    The adjacency may hold probabilities, and direction is ignored. In ``hops``, nodes
    that no path joins are just past the farthest. ``scores`` (4, n) has standard scores
    of the nodes' degree, neighbours' degree, clustering and remoteness. A graph is
    ``spatial`` if it has the triangles and the long paths of a graph of nearby points.
    """

    def __init__(self, adjacency: NDArray[np.float32]) -> None:
        self.adjacency = adjacency = np.maximum(adjacency, adjacency.T)
        self.hops = hop_matrix(adjacency > 0.4 * adjacency.max(axis=1, keepdims=True))
        self.hops[self.hops == 0] = self.hops.max() + 1
        np.fill_diagonal(self.hops, 0)
        self.degree, self.remoteness = adjacency.sum(axis=1), self.hops.mean(axis=1)
        spread, factor = np.maximum(self.degree, 1), fast_factor(adjacency)
        clustering = np.einsum("ij,ij->i", factor @ adjacency, adjacency) / spread**2
        self.spatial = clustering.mean() > 0.15 and self.remoteness.mean() > 1.7
        around = factor @ self.degree / spread
        scores = np.array([np.sqrt(self.degree), around, clustering, self.remoteness])
        scores -= scores.mean(axis=1, keepdims=True)
        scores /= np.sqrt(np.square(scores).mean(axis=1, keepdims=True)) + 1e-2
        self.scores = scores.astype(np.float32)

    @cached_property
    def layout(self) -> np.ndarray:
        """The two smoothest Laplacian eigenvectors, standardised: shape (n, 2)."""
        # A faint link between all nodes keeps stray components from taking the vectors.
        joined = self.adjacency + 0.02 / len(self.degree)
        vectors = (
            laplacian_spectrum(joined)[1][:, :3] / np.sqrt(joined.sum(axis=1))[:, None]
        )
        layout = vectors[:, -2:] - vectors[:, -2:].mean(axis=0)
        return layout / (layout.std(axis=0) + 1e-9)

    def spread_nodes(self, count: int) -> list[np.intp]:
        """Return well-linked nodes that lie apart."""
        farthest = self.hops.max()
        merit = self.degree + 1 - self.remoteness / (farthest + 1)
        nodes, apart = [], np.full(len(merit), max(3, farthest // 3))
        for _ in range(count):
            nodes.append((merit * apart).argmax())
            np.minimum(apart, self.hops[nodes[-1]], out=apart)
        return nodes


def likeness(ours: Outline, theirs: Outline) -> np.ndarray:
    """Return rough (n, m) log odds that nodes correspond, from their surroundings."""
    unlike = np.zeros((len(ours.degree), len(theirs.degree)), np.float32)
    for weight, x, y in zip(
        (0.5, 0.5, 0.5, 1.0), ours.scores, theirs.scores, strict=True
    ):
        unlike += weight * np.log1p(2 * np.square(x[:, None] - y))
    return unlike.mean() - unlike


def fast_factor(matrix: np.ndarray) -> Any:
    """Return `matrix` in the format in which it multiplies a dense one fastest."""
    if len(matrix) > 128 and np.count_nonzero(matrix) < matrix.size / 20:
        return sparse.csr_array(matrix)
    return matrix
