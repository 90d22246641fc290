"""Short cycles, which neither averaging over neighbours nor subtrees can see."""

import numpy as np

from .._utils import chunk_slices, jit
from ..graph import Packed

N_CYCLE_LENGTHS = 4  # The first columns of `count_cycles`: 3, 4, 5 and 6 steps.
# Searches do not go through busier nodes, which bounds the work for each node.
_MAX_RING_DEGREE = 16
_CALL_NODES = 1024  # keeps a kernel call short on dense graphs


@jit
def _sum_triangles(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    marks: np.ndarray,
    totals: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Add the product of each triangle's weights to its nodes; edges are acyclic."""
    for a in range(start, stop):
        for ab in range(indptr[a], indptr[a + 1]):
            marks[indices[ab]] += weights[ab]
        for ab in range(indptr[a], indptr[a + 1]):
            b = indices[ab]
            for bc in range(indptr[b], indptr[b + 1]):
                c = indices[bc]
                product = weights[ab] * weights[bc] * marks[c]
                totals[a] += product
                totals[b] += product
                totals[c] += product
        for ab in range(indptr[a], indptr[a + 1]):
            marks[indices[ab]] = 0.0


@jit
def _search_rings(
    indptr: np.ndarray,
    indices: np.ndarray,
    depth: np.ndarray,
    queue: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Search three hops from each node, counting new nodes and closing edges."""
    for start in range(len(depth)):
        queue[0], depth[start] = start, 0
        head, tail = 0, 1
        while head < tail and depth[queue[head]] < 3:
            a = queue[head]
            head += 1
            for ab in range(indptr[a], indptr[a + 1]):
                b = indices[ab]
                if depth[b] < 0:
                    depth[b], queue[tail] = depth[a] + 1, b
                    tail += 1
                    if depth[a]:
                        counts[start, 2 + depth[a]] += 1
                elif depth[b] > depth[a]:
                    counts[start, 2 * depth[a] - 2] += 1
                elif depth[b] == depth[a] == 2 and a != b:
                    counts[start, 1] += 0.5  # seen from both ends
        for k in range(tail):
            depth[queue[k]] = -1


def count_cycles(packed: Packed, directed: bool) -> np.ndarray:
    """Describe the surroundings of each node, ignoring direction and self-loops.

    Returns
    -------
    ndarray of shape (n_nodes, 6)
        The triangles at the node, each counting the geometric mean of its weights; the
        edges that close a cycle of 4, 5 and 6 steps in a breadth-first search from it;
        and the nodes that the search finds at 2 and 3 hops.
    """
    n_nodes = len(packed.features)
    if directed:
        matrix = abs(packed.adjacency)
        matrix = matrix + matrix.T
        packed = packed._replace(
            indptr=matrix.indptr.astype(np.int64),
            indices=matrix.indices.astype(np.int64),
            weights=matrix.data,
        )
    rows, columns = packed.rows, packed.indices
    degree = np.diff(packed.indptr)

    def subgraph(kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.append(0, kept.cumsum())[packed.indptr], columns[kept]

    # Pointing each edge at its busier end keeps hubs from costing quadratic time.
    rank = degree * n_nodes + np.arange(n_nodes)
    up = rank[rows] < rank[columns]
    triangles = np.zeros(n_nodes)
    arrays = *subgraph(up), np.cbrt(packed.weights[up]), np.zeros(n_nodes), triangles
    for chunk in chunk_slices(n_nodes, _CALL_NODES):
        _sum_triangles(*arrays, chunk.start, chunk.stop)

    rings = np.zeros((n_nodes, 5))
    depth = np.full(n_nodes, -1, np.int64)
    quiet = degree[rows] <= _MAX_RING_DEGREE
    _search_rings(*subgraph(quiet), depth, np.empty_like(depth), rings)
    return np.column_stack([triangles, rings])
