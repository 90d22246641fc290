"""Node coordinates from the heat kernel."""

from collections.abc import Iterable
from itertools import chain

import numpy as np

from .._utils import check_limit, check_number, check_option, map_chunks
from ..graph import Graph, GraphTransformer, laplacian_spectrum, with_parts

_TOLERANCE = 1e-7
_DECIMALS = 9
_MAX_SURVEYED_GRAPHS = 100


def _pivoted_axes(values: np.ndarray, vectors: np.ndarray, n_axes: int) -> np.ndarray:
    """The first eigenvectors, in a basis that does not depend on the solver's choice.

    Each axis points at the node that lies furthest out in what is left of its
    eigenspace. Ties go by the heat that nodes keep, and get from earlier such pivots.
    """
    diffused = vectors * np.exp(-values)
    keys = [(diffused * vectors).sum(axis=1).round(_DECIMALS)]
    axes = np.empty((len(values), n_axes))
    stop = 0
    for k in range(n_axes):
        if k == stop:
            stop = int(np.searchsorted(values, values[k] + _TOLERANCE))
            space = vectors[:, k:stop]
        reach = np.linalg.norm(space, axis=1)
        pivot = np.lexsort([*keys, reach.round(_DECIMALS)])[-1]
        keys.append((diffused @ vectors[pivot]).round(_DECIMALS))
        axes[:, k] = space @ space[pivot] / reach[pivot]
        space = space - np.outer(axes[:, k], axes[:, k] @ space)
    return axes


def _moments(axes: np.ndarray) -> np.ndarray:
    """Third moments; row k changes sign with axis k, and with no other."""
    return axes.T @ axes**2


def _spectrum(graph: Graph, orientations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first eigenvalues and eigenvectors, oriented, and padded with zeros."""
    values, vectors = laplacian_spectrum(graph.adjacency)
    k = min(len(orientations), len(values))
    axes = np.zeros((len(values), len(orientations)))
    rates = np.zeros(len(orientations))
    axes[:, :k], rates[:k] = vectors[:, :k], values[:k]
    lean = (_moments(axes) * orientations).sum(axis=1)
    gaps = np.diff(values[: k + 1])
    if np.abs(np.append(lean[:k], gaps)).min(initial=1) <= _TOLERANCE:
        axes[:, :k] = _pivoted_axes(values, vectors, k)
        lean = (_moments(axes) * orientations).sum(axis=1)
    return rates, np.where(lean < -_TOLERANCE, -axes, axes)


def _embed(
    graphs: list[Graph], orientations: np.ndarray, time: float, append: bool
) -> list[Graph]:
    embedded = []
    for graph in graphs:
        values, vectors = _spectrum(graph, orientations)
        features = vectors * np.exp(-time / 2 * values)
        if append and graph.features is not None:
            features = np.hstack([graph.features, features])
        embedded.append(with_parts(graph, features=features))
    return embedded


class HeatKernelEmbedding(GraphTransformer):
    """Give each node coordinates whose dot products approximate the heat kernel.

    The heat kernel is ``exp(-time * L)``, for the normalised Laplacian L. Coordinate k
    is the eigenvector of L's k-th smallest eigenvalue l, times ``exp(-time * l / 2)``.
    An eigenvector has no sign of its own, so each gets the one under which the points
    lean as those of the training graphs do. The result ignores the order of the nodes,
    up to the graph's own symmetries. Weights count by their size, and direction and
    self-loops do not count.

    Followed by a :class:`~skgraphembed.Supergraph`, this is the spectral
    point-distribution model of Xiao, Wilson and Hancock.

    Parameters
    ----------
    n_components : int, default=4
        The number of coordinates. A graph with fewer nodes is padded with zeros.
    time : float, default=1.0
        How long the heat spreads. Longer times leave only the coarse structure.
    append : bool, default=False
        Whether to keep the old features, in front of the new ones.
    max_nodes : int, default=5000
        Larger graphs are refused, since the Laplacian is decomposed as a dense matrix.
    n_jobs : int, optional
        The number of joblib workers.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    orientations_ : ndarray of shape (n_components, n_components)
        For each axis, the pattern of third moments that decides its sign.
    schema_ : Schema
        What the training graphs carried.

    Examples
    --------
    >>> import networkx as nx
    >>> from skgraphembed.features import HeatKernelEmbedding
    >>> (path,) = HeatKernelEmbedding(2).fit_transform([nx.path_graph(4)])
    >>> abs(path.features).round(2)
    array([[0.41, 0.45],
           [0.58, 0.32],
           [0.58, 0.32],
           [0.41, 0.45]])
    """

    def __init__(
        self,
        n_components: int = 4,
        *,
        time: float = 1.0,
        append: bool = False,
        max_nodes: int = 5000,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.time = time
        self.append = append
        self.max_nodes = max_nodes
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_sizes(self, graphs: list[Graph]) -> None:
        index = int(np.argmax([graph.n_nodes for graph in graphs]))
        size = graphs[index].n_nodes
        check_limit(f"X[{index}]", size, "nodes", "max_nodes", self.max_nodes)

    def _fit(self, samples: list[Graph]) -> None:
        check_number("n_components", self.n_components, integer=True, low=1)
        check_number("time", self.time, low=0)
        check_option("append", self.append, (False, True))
        self._check_sizes(samples)
        surveyed = samples[:: len(samples) // _MAX_SURVEYED_GRAPHS + 1]
        undecided = np.zeros((self.n_components,) * 2)
        moments = np.stack([_moments(_spectrum(g, undecided)[1]) for g in surveyed], 1)
        # The principal direction of an axis's moments ignores the signs they came with.
        directions = np.linalg.svd(moments, full_matrices=False)[2][:, 0]
        lean = (moments.sum(axis=1) * directions).sum(axis=1, keepdims=True)
        lengths = np.linalg.norm(moments, axis=(1, 2))[:, None]
        self.orientations_ = np.sign(lean) * directions * (lengths > _TOLERANCE)

    def _transform(self, samples: list[Graph]) -> Iterable[Graph]:
        self._check_sizes(samples)
        chunks = map_chunks(
            _embed,
            samples,
            self.orientations_,
            self.time,
            self.append,
            chunk_size=64,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            label=type(self).__name__,
        )
        return chain.from_iterable(chunks)
