"""The surroundings of nodes, from which a search guesses which correspond."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._utils import jit
from ..graph import laplacian_spectrum
from ._structure import fill_hops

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
_SPARSE_ROWS, _SPARSE_SHARE = 128, 1 / 20  # Where sparse products overtake BLAS.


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
    fill_hops(indptr, indices, 0, hops)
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
