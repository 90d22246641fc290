"""Bags of node vectors as rows of a table."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.base import TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from .._utils import (
    Estimator,
    RandomStateLike,
    atomic,
    check_number,
    check_option,
    chunk_slices,
    map_chunks,
    trimmed_range,
)
from ..graph import Graph, Graphs, Schema, read_graphs

# How many nodes are clustered, and searched for seeds, for each word.
_CLUSTERED_PER_WORD, _SEEDS_PER_WORD = 40, 6
# Nodes of one graph are alike, so the sample is drawn from this many times its size.
_OVERDRAW = 6
_LEAST_CLUSTERED = 20_000
_N_ITERATIONS = 6
_MANY_WORDS = 500
_CELLS_PER_BLOCK = 2**21
_LEAST_SPACING = 0.01


def _some_nodes(
    graphs: list[Graph], n_nodes: int, rng: np.random.RandomState
) -> np.ndarray:
    """The vectors of randomly chosen graphs that have about `n_nodes` between them."""
    order = rng.permutation([i for i, graph in enumerate(graphs) if graph.n_nodes])
    sizes = np.cumsum([graphs[index].n_nodes for index in order])
    chosen = order[: np.searchsorted(sizes, n_nodes) + 1]
    return np.concatenate([graphs[index].features for index in chosen])


def _column_ranges(vectors: np.ndarray) -> np.ndarray:
    """The ends of each column without its outer 1%, or with it if that is all flat."""
    ranges = trimmed_range(vectors)
    return np.where(_varies(*ranges), ranges, [vectors.min(0), vectors.max(0)])


def _varies(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return high - low > 1e-12 * abs(high)


def _scaled(vectors: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    """Vectors in units of the columns' ranges, clipped half a range beyond them."""
    low, high = ranges
    scaled = (vectors - (low + high) / 2) / np.where(
        _varies(low, high), high - low, np.inf
    )
    clipped: np.ndarray = scaled.clip(-1, 1, out=scaled)
    return clipped


def _sample(
    points: np.ndarray, size: int, rng: np.random.RandomState
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows of a sample, and their shares, whatever the rows' order."""
    order = np.argsort(points @ rng.normal(size=points.shape[1]))
    sample = points[order[np.sort(rng.permutation(len(order))[:size])]]
    changes = (abs(np.diff(sample, axis=0)) > 1e-6).any(axis=1)
    starts = np.flatnonzero(np.append(True, changes))
    return sample[starts], np.diff(starts, append=len(sample)) / len(sample)


def _cluster(
    points: np.ndarray,
    weights: np.ndarray,
    n_words: int,
    n_old: int,
    rng: np.random.RandomState,
) -> tuple[np.ndarray, np.ndarray]:
    """At most `n_words` weighted k-means centres, and the weight of each.

    The first `n_old` points are earlier words. As a start they compete with fresh
    seeds, which win when the other points lie somewhere new.
    """
    from sklearn.cluster import KMeans, kmeans_plusplus

    if len(points) <= n_words:
        return points, weights
    size = min(len(points), max(_SEEDS_PER_WORD * n_words, _LEAST_CLUSTERED // 10))
    pool = points[rng.choice(len(points), size, False, weights / weights.sum())]
    # A misplaced seed matters among few words; among many, trying several is slow.
    n_trials = 1 if n_words > _MANY_WORDS else None
    starts = [
        kmeans_plusplus(pool, n_words, random_state=rng, n_local_trials=n_trials)[0]
    ]
    if n_old == n_words:
        starts.append(points[:n_old])
    runs = [KMeans(n_words, init=start, max_iter=_N_ITERATIONS) for start in starts]
    # Threads would sum in an order that depends on their number.
    with threadpool_limits(1, "openmp"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # too few distinct points
        for run in runs:
            run.fit(points.astype(np.float32), sample_weight=weights)
    best = min(runs, key=lambda run: run.inertia_)
    totals = np.bincount(best.labels_, weights, n_words)
    return best.cluster_centers_[totals > 0].astype(float), totals[totals > 0]


def _keep_places(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The order of the `new` words that puts each nearest to the `old` in its place."""
    _, kept = linear_sum_assignment(cdist(old, new, "sqeuclidean"))
    return np.append(kept, np.delete(np.arange(len(new)), kept))


def _spacing(words: np.ndarray) -> float:
    """The median distance from a word to the nearest other."""
    from sklearn.neighbors import NearestNeighbors

    if len(words) < 2:
        return 1.0
    distances, _ = NearestNeighbors(n_neighbors=1).fit(words).kneighbors()
    return max(float(np.median(distances)), _LEAST_SPACING)


def _extended(points: np.ndarray, *columns: Any) -> np.ndarray:
    table = np.empty((len(points), points.shape[1] + len(columns)), np.float32)
    table[:, : points.shape[1]] = points
    for index, column in enumerate(columns, points.shape[1]):
        table[:, index] = column
    return table


def _pool_block(
    points: np.ndarray, words: np.ndarray, probes: np.ndarray, soft: bool, largest: bool
) -> np.ndarray:
    """The sum or the largest of the nodes' responses to each word.

    Units are bandwidths. `probes` times an extended point is minus its squared distance
    from each word.
    """
    nodes = _extended(points, 1, np.einsum("ij,ij->i", points, points))
    if not soft:
        counts = np.bincount((nodes @ probes.T).argmax(axis=1), minlength=len(words))
        return counts > 0 if largest else counts
    closeness = probes @ nodes.T
    if largest:
        # Measured again, since the product is least exact at the smallest distances.
        gaps = points[closeness.argmax(axis=1)] - words
        responses: np.ndarray = np.exp(-np.sqrt(np.einsum("ij,ij->i", gaps, gaps)))
        return responses
    closeness -= closeness.max(axis=0)
    # The floor avoids subnormal numbers, which are slow.
    kernel = np.exp(closeness.clip(min=-60, out=closeness), out=closeness)
    shares: np.ndarray = kernel @ (1 / kernel.sum(axis=0))
    return shares


def _pool(
    graphs: list[Graph],
    words: np.ndarray,
    ranges: np.ndarray,
    bandwidth: float,
    soft: bool,
    largest: bool,
    n_columns: int,
) -> np.ndarray:
    words = _scaled(words, ranges) / bandwidth
    probes = _extended(2 * words, -np.einsum("ij,ij->i", words, words), -1)
    table = np.zeros((len(graphs), n_columns))
    for row, graph in zip(table[:, : len(words)], graphs, strict=True):
        if graph.features is None:  # It has no nodes.
            continue
        for block in chunk_slices(graph.n_nodes, 1 + _CELLS_PER_BLOCK // len(words)):
            points = _scaled(graph.features[block], ranges) / bandwidth
            pooled = _pool_block(points, words, probes, soft, largest)
            if largest:
                np.maximum(row, pooled, out=row)
            else:
                row += pooled / graph.n_nodes
    return table


class Codebook(TransformerMixin, Estimator):
    """Describe each graph by how its node vectors fall among k-means words.

    A sample is an array of node vectors, or a graph with features. Each column is
    measured in units of its own range, without outliers, so units do not matter. A
    graph without nodes gives zeros.

    Parameters
    ----------
    n_words : int, default=200
        The number of words, and of columns. If training has fewer distinct vectors,
        the last columns are zero.
    pooling : {"mean", "max"}, default="mean"
        "mean" gives the share of a graph's nodes that belongs to each word; a row sums
        to 1. "max" gives how well the best node fits each word, from 0 to 1.
    assignment : {"soft", "hard"}, default="soft"
        With "hard", a node belongs wholly to its nearest word. With "soft", and ``d``
        the distance from node to word in bandwidths, it is shared in proportion to
        ``exp(-d**2)``, and fits by ``exp(-d)``.
    bandwidth : float, default=1.0
        The reach of a soft word, as a multiple of `spacing_`.
    random_state : int or RandomState, optional
        Seeds the choice of training nodes, and k-means.
    n_jobs : int, optional
        The number of joblib workers for `transform`.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    words_ : ndarray of shape (n_words, n_features)
        The words, in the units of the input; fewer if there were too few vectors.
    counts_ : ndarray of shape (n_words,)
        An estimate of how many training nodes belong to each word.
    ranges_ : ndarray of shape (2, n_features)
        The 1st and 99th percentiles of each column.
    spacing_ : float
        The median distance from a word to the next, in units of those ranges.
    schema_ : Schema
        What the training samples carried.

    Examples
    --------
    >>> from skgraphembed.features import Codebook
    >>> bags = [[[0.0], [0.0], [0.0], [9.0]], [[9.0], [9.0]]]
    >>> Codebook(2, assignment="hard", random_state=0).fit_transform(bags)
    array([[0.75, 0.25],
           [0.  , 1.  ]])
    """

    words_: np.ndarray
    counts_: np.ndarray
    ranges_: np.ndarray
    schema_: Schema

    def __init__(
        self,
        n_words: int = 200,
        *,
        pooling: str = "mean",
        assignment: str = "soft",
        bandwidth: float = 1.0,
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_words = n_words
        self.pooling = pooling
        self.assignment = assignment
        self.bandwidth = bandwidth
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _learn(self, X: Graphs, *, resume: bool) -> list[Graph]:
        """Cluster the nodes of `X`, with the old words if asked; return its graphs."""
        check_number("n_words", self.n_words, integer=True, low=1)
        check_option("pooling", self.pooling, ("mean", "max"))
        check_option("assignment", self.assignment, ("soft", "hard"))
        check_number("bandwidth", self.bandwidth, low=0, exclusive=True)
        schema = self.schema_ if resume else None
        graphs, self.schema_ = read_graphs(X, dense="features", schema=schema)
        if not self.schema_.n_features:
            raise ValueError(
                "No graph in X has node features. Pass arrays of node vectors, or put "
                "a step such as DistanceHistogram or NeighborhoodFeatures first."
            )
        n_nodes = sum(graph.n_nodes for graph in graphs)
        if not n_nodes:
            return graphs

        rng = check_random_state(self.random_state)
        size = max(_CLUSTERED_PER_WORD * self.n_words, _LEAST_CLUSTERED)
        vectors = _some_nodes(graphs, _OVERDRAW * size, rng)
        ranges = _column_ranges(vectors)
        if resume:
            ranges = np.sort([*ranges, *self.ranges_], axis=0)[[0, -1]]
        points, shares = _sample(_scaled(vectors, ranges), size, rng)
        weights = shares * n_nodes
        old = _scaled(self.words_, ranges) if resume else points[:0]
        if resume:
            points, weights = np.vstack([old, points]), np.append(self.counts_, weights)
        words, counts = _cluster(points, weights, self.n_words, len(old), rng)
        order = _keep_places(old, words) if resume else np.lexsort(words.T[::-1])

        self.words_ = ranges.mean(axis=0) + words[order] * (ranges[1] - ranges[0])
        self.counts_ = counts[order]
        self.ranges_ = ranges
        self.spacing_ = _spacing(words)
        return graphs

    def _table(self, graphs: list[Graph]) -> np.ndarray:
        chunks = map_chunks(
            _pool,
            graphs,
            self.words_,
            self.ranges_,
            self.bandwidth * self.spacing_,
            self.assignment == "soft",
            self.pooling == "max",
            self.n_words,
            chunk_size=64,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            label="Codebook",
        )
        return np.concatenate(chunks)

    @atomic
    def fit(self, X: Graphs, y: ArrayLike | None = None) -> Self:
        """Find the words.

        Parameters
        ----------
        X : iterable
            Graphs with features, or arrays of node vectors.
        y : None
            Ignored.

        Returns
        -------
        self : object
            The fitted codebook.
        """
        self._learn(X, resume=False)
        return self

    @atomic
    def partial_fit(self, X: Graphs, y: ArrayLike | None = None) -> Self:
        """Update the words with one more batch, which may be unlike the earlier ones.

        Each word takes the column of an old word near it.

        Parameters
        ----------
        X : iterable
            Graphs with features, or arrays of node vectors.
        y : None
            Ignored.

        Returns
        -------
        self : object
            The updated codebook.
        """
        self._learn(X, resume=hasattr(self, "words_"))
        return self

    def transform(self, X: Graphs) -> np.ndarray:
        """Pool each graph's nodes over the words.

        Parameters
        ----------
        X : iterable
            Graphs with features, or arrays of node vectors.

        Returns
        -------
        ndarray of shape (n_graphs, n_words)
            A row for each graph.
        """
        check_is_fitted(self)
        return self._table(read_graphs(X, schema=self.schema_)[0])

    @atomic
    def fit_transform(self, X: Graphs, y: ArrayLike | None = None) -> np.ndarray:
        """Find the words and pool over them, reading the graphs once.

        Parameters
        ----------
        X : iterable
            Graphs with features, or arrays of node vectors.
        y : None
            Ignored.

        Returns
        -------
        ndarray of shape (n_graphs, n_words)
            The same as ``fit(X).transform(X)``.
        """
        return self._table(self._learn(X, resume=False))

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> np.ndarray:
        """Name the columns.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        ndarray of str, of shape (n_words,)
            ``word0``, ``word1``, and so on.
        """
        check_is_fitted(self)
        return np.array([f"word{index}" for index in range(self.n_words)], dtype=object)
