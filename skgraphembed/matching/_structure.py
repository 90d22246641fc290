"""What the edges alone say about nodes: hop counts, descriptors, a canonical order."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._utils import chunk_slices, group_of_row, jit, refine_colors, splitmix
from ..graph import laplacian_spectrum

_FIRM_EDGE = 0.4  # Paths follow edges with this share of a node's likeliest.
# Graphs of nearby points exceed both; random graphs miss one, dense ones the other.
_SPATIAL_CLUSTERING, _SPATIAL_REMOTENESS = 0.15, 1.7
_LEAST_SPREAD = 1e-2  # A descriptor that hardly varies must not be blown up.
# Between all nodes, so that stray components do not take the layout.
_FAINT_LINK = 0.02
_ROOT_SPACING = 3  # Roots are apart at this many hops, or this part of the diameter.
# Remoteness stands damage best.
_DESCRIPTOR_WEIGHTS = np.array([0.5, 0.5, 0.5, 1], np.float32)
_DESCRIPTOR_PRECISION = 2  # Cauchy, since one lost edge can change a descriptor a lot.
_BLOCK_ROWS = 128  # Of the table of path lengths, which a large graph cannot hold.
_SPARSE_ROWS, _SPARSE_SHARE = 128, 1 / 20  # Where sparse products overtake BLAS.


@jit
def _fill_hops(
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
    _fill_hops(indptr, indices, sources.start, hops)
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


class Descriptors:
    """What changes little about a graph when some of its edges do.

    The adjacency may hold probabilities, and direction is ignored. In ``hops``, nodes
    that no path joins are just past the farthest. ``scores`` (4, n) has standard scores
    of the nodes' degree, neighbours' degree, clustering and remoteness. A graph is
    ``spatial`` if it has the triangles and the long paths of a graph of nearby points.
    """

    def __init__(self, adjacency: NDArray[np.float32]) -> None:
        self.adjacency, n = np.maximum(adjacency, adjacency.T), len(adjacency)
        self.hops, table = np.zeros((n, n), np.int32), np.zeros((4, n))
        paths = fast_factor(self.adjacency) @ self.adjacency
        _describe(self.adjacency, paths, self.hops, *table)
        self.degree, self.remoteness, means = table[0], table[3], table.sum(axis=1) / n
        self.spatial = means[2] > _SPATIAL_CLUSTERING and means[3] > _SPATIAL_REMOTENESS
        scores = np.vstack([np.sqrt(self.degree), table[1:]])
        scores -= scores.sum(axis=1, keepdims=True) / n
        scores /= np.sqrt(np.vecdot(scores, scores)[:, None] / n) + _LEAST_SPREAD
        self.scores = scores.astype(np.float32)

    @cached_property
    def layout(self) -> np.ndarray:
        """The two smoothest Laplacian eigenvectors, standardised: shape (n, 2)."""
        joined = self.adjacency + _FAINT_LINK / len(self.degree)
        vectors = laplacian_spectrum(joined)[1][:, :3]
        vectors = vectors / np.sqrt(joined.sum(axis=1))[:, None]
        layout = vectors[:, -2:] - vectors[:, -2:].mean(axis=0)
        return layout / (layout.std(axis=0) + 1e-9)

    def spread_nodes(self, count: int) -> NDArray[np.intp]:
        """Return well-linked nodes that lie apart."""
        nodes, farthest = np.zeros(count, np.intp), self.hops.max()
        merit = self.degree + 1 - self.remoteness / (farthest + 1)
        apart = np.full(len(merit), max(_ROOT_SPACING, farthest // _ROOT_SPACING))
        _pick_apart(self.hops, merit, apart, nodes)
        return nodes


@jit
def _describe(
    adjacency: NDArray[np.float32],
    paths: NDArray[np.float32],
    hops: NDArray[np.int32],
    degree: NDArray[np.float64],
    around: NDArray[np.float64],
    clustering: NDArray[np.float64],
    remoteness: NDArray[np.float64],
) -> None:
    """From the `adjacency` and its square, fill the others, which come as zeros."""
    n = len(adjacency)
    indptr, indices = np.zeros(n + 1, np.intp), np.empty(n * n, np.intp)
    for i in range(n):
        end, likeliest = indptr[i], 0.0
        for j in range(n):
            degree[i] += adjacency[i, j]
            likeliest = max(likeliest, adjacency[i, j])
        for j in range(n):
            indices[end] = j
            end += adjacency[i, j] > _FIRM_EDGE * likeliest
        indptr[i + 1] = end
    _fill_hops(indptr, indices, 0, hops)
    beyond = hops.max() + 1
    for i in range(n):
        for j in range(n):
            if hops[i, j] == 0 and i != j:
                hops[i, j] = beyond
            around[i] += adjacency[i, j] * degree[j]
            clustering[i] += adjacency[i, j] * paths[i, j]
            remoteness[i] += hops[i, j]
        spread = max(degree[i], 1.0)
        around[i] /= spread
        clustering[i] /= spread * spread
        remoteness[i] /= n


@jit
def _pick_apart(
    hops: NDArray[np.int32],
    merit: NDArray[np.float64],
    apart: NDArray[np.intp],
    nodes: NDArray[np.intp],
) -> None:
    """Pick `nodes` by their merit, times their distance from those picked before."""
    for k in range(len(nodes)):
        best = 0
        for i in range(len(hops)):
            if merit[i] * apart[i] > merit[best] * apart[best]:
                best = i
        nodes[k] = best
        for i in range(len(hops)):
            apart[i] = min(apart[i], hops[best, i])


def similarity(ours: Descriptors, theirs: Descriptors) -> np.ndarray:
    """Return rough (n, m) log odds that nodes correspond, from their surroundings."""
    terms = ours.scores[:, :, None] - theirs.scores[:, None]
    terms *= terms
    terms *= _DESCRIPTOR_PRECISION
    terms += 1
    unlike = _DESCRIPTOR_WEIGHTS @ np.log(terms, out=terms).reshape(len(terms), -1)
    return (unlike.sum() / len(unlike) - unlike).reshape(terms.shape[1:])


def fast_factor(matrix: np.ndarray) -> np.ndarray | sparse.csr_array:
    """Return `matrix` in the format in which it multiplies a dense one fastest."""
    n = len(matrix)
    if n > _SPARSE_ROWS and np.count_nonzero(matrix) < _SPARSE_SHARE * n * n:
        return sparse.csr_array(matrix)
    return matrix
