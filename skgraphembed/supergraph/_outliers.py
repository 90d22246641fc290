"""Graphs that a density finds surprising for their size."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OutlierMixin, clone
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from .._utils import (
    Estimator,
    RandomStateLike,
    atomic,
    check_number,
    map_chunks,
)
from ..graph import Graph, Graphs, labels_checked, object_array, read_graphs, with_parts
from ._supergraph import Supergraph

_N_FOLDS = 5  # Each costs a fit, on nearly enough graphs to stand for the whole.
_TRIMMING_ROUNDS, _FENCE = 3, 1.5  # Tukey's fence keeps outliers from bending a trend.
_USUAL_SIZES = 0.025, 0.975  # A trend is not trusted beyond these quantiles.
# With fewer for each coefficient, a curve explains outliers away.
_SIZES_PER_DEGREE = 4
_EDGE_ALLOWANCE = 2.5  # Deviations by which an edge count may stray at no cost.


class SizeTrend(NamedTuple):
    """The value that is usual for a graph, as a polynomial in its node count."""

    coefficients: np.ndarray
    smallest: float
    largest: float

    def adjust(self, scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """How far each score is above the usual, per square root of a node.

        A size outside the training range is excused no more than the nearest inside.
        """
        sizes = sizes.clip(self.smallest, self.largest)
        return (scores - np.polyval(self.coefficients, sizes)) / np.sqrt(sizes)


def fit_size_trend(scores: np.ndarray, sizes: np.ndarray) -> SizeTrend:
    """Regress scores on sizes, leaving out the graphs that score far below the rest."""
    usual = np.ones(len(scores), dtype=bool)
    for _ in range(_TRIMMING_ROUNDS):
        low, high = np.quantile(sizes[usual], _USUAL_SIZES, method="nearest")
        clipped = sizes[usual].clip(low, high)
        degree = min(2, (len(np.unique(clipped)) + 1) // _SIZES_PER_DEGREE)
        coefficients = np.polyfit(clipped, scores[usual], degree, w=clipped**-0.5)
        trend = SizeTrend(coefficients, low, high)
        excess = trend.adjust(scores, sizes)
        lower, upper = np.quantile(excess, [0.25, 0.75])
        usual = excess >= lower - _FENCE * (upper - lower)
    return trend


def count_parts(graphs: Sequence[Graph]) -> tuple[np.ndarray, np.ndarray]:
    """Each graph's nodes, counted as at least one, and its edges."""
    sizes = np.array([max(graph.n_nodes, 1) for graph in graphs], dtype=float)
    return sizes, np.array([graph.n_edges for graph in graphs], dtype=float)


class Typicality(NamedTuple):
    """What scores and edge counts are usual at each size."""

    score_trend: SizeTrend
    score_spread: float
    edge_trend: SizeTrend
    edge_spread: float

    @classmethod
    def of(cls, scores: np.ndarray, graphs: Sequence[Graph]) -> Typicality:
        """Learn from the held-out `scores` of `graphs`."""
        sizes, edges = count_parts(graphs)
        score_trend, edge_trend = (fit_size_trend(x, sizes) for x in (scores, edges))
        one_edge = 1 / np.sqrt(sizes.mean())
        return cls(
            score_trend,
            score_trend.adjust(scores, sizes).std(),
            edge_trend,
            max(edge_trend.adjust(edges, sizes).std(), one_edge),
        )

    def adjust(self, scores: np.ndarray, graphs: Sequence[Graph]) -> np.ndarray:
        """Scores less their trend, and less a charge for an odd number of edges.

        Where every edge is improbable, the likeliest graph is the one without any.
        """
        sizes, edges = count_parts(graphs)
        strayed = abs(self.edge_trend.adjust(edges, sizes)) / self.edge_spread
        charge = self.score_spread * np.maximum(strayed - _EDGE_ALLOWANCE, 0) ** 2
        return self.score_trend.adjust(scores, sizes) - charge


def _held_out_scores(
    folds: list[np.ndarray], density: BaseEstimator, graphs: np.ndarray
) -> np.ndarray:
    (fold,) = folds
    with labels_checked():  # A label that only one fold has is no news to the caller.
        return clone(density).fit(np.delete(graphs, fold)).score_samples(graphs[fold])


class GraphOutlierDetector(OutlierMixin, Estimator):
    """Find graphs that are unlike the training graphs.

    A log-likelihood falls as a graph grows, and flatters the graphs that the model was
    fitted to. So the training graphs are scored out of fold, the trend of those scores
    with size is taken out, and the threshold is a quantile of what is left.

    Parameters
    ----------
    estimator : estimator, default=None
        A density over graphs, with ``fit(X)`` and ``score_samples(X)``. By default a
        :class:`Supergraph`; pass a :class:`SupergraphMixture` if the usual graphs are
        of several kinds. It is fitted six times.
    contamination : float, default=0.05
        The share of graphs like the training ones to call outliers, at most 0.5.
    random_state : int, RandomState or None, default=None
        Decides the folds, and seeds the default `estimator`.
    n_jobs : int, default=None
        The number of joblib workers. It does not change the result.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    estimator_ : estimator
        The density, fitted to all the graphs.
    training_scores_ : ndarray of shape (n_graphs,)
        The training graphs' out-of-fold scores, on the scale of `score_samples`.
    offset_ : float
        The score below which a graph is an outlier.
    schema_ : Schema
        What the training graphs carried.

    Examples
    --------
    >>> import networkx as nx
    >>> from skgraphembed import GraphOutlierDetector
    >>> wheels = [nx.wheel_graph(n) for n in [7, 8, 9] * 5]
    >>> detector = GraphOutlierDetector(random_state=0).fit(wheels)
    >>> detector.predict([nx.wheel_graph(8), nx.complete_graph(8)])
    array([ 1, -1])
    """

    _typicality: Typicality

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        contamination: float = 0.05,
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.contamination = contamination
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @atomic
    def fit(self, X: Graphs, y: ArrayLike | None = None) -> Self:
        """Learn the density and the threshold.

        Parameters
        ----------
        X : iterable of graphs
            At least two graphs, most of them usual.
        y : None
            Ignored.

        Returns
        -------
        self : object
            The fitted detector.
        """
        check_number(
            "contamination", self.contamination, low=0, high=0.5, exclusive=True
        )
        listed, self.schema_ = read_graphs(X)
        # Every fold must know of direction, even if only one graph has it.
        directed, sizes = self.schema_.directed, count_parts(listed)[0]
        graphs = object_array(with_parts(graph, directed=directed) for graph in listed)
        if len(graphs) < 2:
            raise ValueError(
                "X has 1 graph, and at least 2 are needed to hold one out."
            )
        rng = check_random_state(self.random_state)
        density = self.estimator
        if density is None:
            density = Supergraph(random_state=rng.randint(2**31), n_jobs=self.n_jobs)
        if not hasattr(density, "score_samples"):
            raise TypeError(f"estimator must have score_samples; got {density!r}.")
        self.estimator_ = clone(density).fit(graphs)

        order = np.lexsort([rng.permutation(len(graphs)), sizes])
        folds = [order[k::_N_FOLDS] for k in range(min(_N_FOLDS, len(graphs)))]
        held_out = map_chunks(
            _held_out_scores,
            folds,
            density,
            graphs,
            chunk_size=1,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            label="Folds",
        )
        scores = np.concatenate(held_out)[np.concatenate(folds).argsort()]
        self._typicality = Typicality.of(scores, listed)
        self.training_scores_ = self._typicality.adjust(scores, listed)
        self.offset_ = float(np.quantile(self.training_scores_, self.contamination))
        return self

    def fit_predict(self, X: Graphs, y: ArrayLike | None = None) -> np.ndarray:
        """Fit, and find the outliers among the training graphs.

        Each is judged by a density that never saw it, so this finds outliers that
        ``fit(X).predict(X)`` would miss.

        Parameters
        ----------
        X : iterable of graphs
            At least two graphs, most of them usual.
        y : None
            Ignored.

        Returns
        -------
        ndarray of shape (n_graphs,)
            -1 for an outlier, and 1 otherwise.
        """
        self.fit(X)
        return np.where(self.training_scores_ < self.offset_, -1, 1)

    def score_samples(self, X: Graphs) -> np.ndarray:
        """Compute how usual each graph is for its size.

        Parameters
        ----------
        X : iterable of graphs
            The graphs.

        Returns
        -------
        ndarray of shape (n_graphs,)
            About zero for a usual graph, and lower for a stranger one.
        """
        check_is_fitted(self)
        graphs, _ = read_graphs(X, schema=self.schema_)
        with labels_checked():
            scores = self.estimator_.score_samples(graphs)
        return self._typicality.adjust(scores, graphs)

    def decision_function(self, X: Graphs) -> np.ndarray:
        """Compute each graph's score less the threshold.

        Parameters
        ----------
        X : iterable of graphs
            The graphs.

        Returns
        -------
        ndarray of shape (n_graphs,)
            Negative for an outlier.
        """
        return self.score_samples(X) - self.offset_

    def predict(self, X: Graphs) -> np.ndarray:
        """Find the outliers among new graphs.

        Parameters
        ----------
        X : iterable of graphs
            The graphs.

        Returns
        -------
        ndarray of shape (n_graphs,)
            -1 for an outlier, and 1 otherwise.
        """
        return np.where(self.decision_function(X) < 0, -1, 1)
