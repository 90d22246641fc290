"""Retrieval among the most probable classes."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d
from threadpoolctl import threadpool_limits

from .._utils import Estimator, atomic, check_number, chunk_slices
from ..graph import Graphs, MatrixLike, Schema, labels_checked
from ._embedder import SubmersionEmbedder

_CHUNK_CANDIDATES = 2**18  # Bounds the distances that are held at once.


class SubmersionNeighbors(ClassifierMixin, Estimator):
    """Find the nearest training graphs within a query's most probable classes.

    Distances are Euclidean, between the embedder's graph embeddings.

    Parameters
    ----------
    embedder : estimator, optional
        A `SubmersionEmbedder`, or a Pipeline that ends in one; a clone is fitted. By
        default ``SubmersionEmbedder()``.
    n_candidates : int or None, default=3
        How many classes to search; None means all. More are searched when these hold
        fewer than `n_neighbors` graphs.
    n_neighbors : int, default=1
        How many neighbours to find, and to let vote.

    Attributes
    ----------
    embedder_ : estimator
        The fitted embedder.
    embedding_ : ndarray of shape (n_samples, n_components)
        The embeddings of the training graphs.
    classes_ : ndarray of shape (n_classes,)
        The class labels.

    Examples
    --------
    >>> import networkx as nx
    >>> from skgraphembed import SubmersionNeighbors
    >>> graphs = [f(n) for n in range(5, 15) for f in (nx.cycle_graph, nx.star_graph)]
    >>> model = SubmersionNeighbors().fit(graphs, ["ring", "star"] * 10)
    >>> model.kneighbors([nx.star_graph(6)], return_distance=False)
    array([[3]])
    """

    def __init__(
        self,
        embedder: BaseEstimator | None = None,
        *,
        n_candidates: int | None = 3,
        n_neighbors: int = 1,
    ) -> None:
        self.embedder = embedder
        self.n_candidates = n_candidates
        self.n_neighbors = n_neighbors

    @atomic
    def fit(self, X: Graphs | MatrixLike, y: ArrayLike) -> Self:
        """Fit the embedder, and embed the training graphs.

        Parameters
        ----------
        X : iterable of graphs, or table of shape (n_samples, n_features)
            The graphs to retrieve from.
        y : array-like of shape (n_samples,)
            Their classes.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        check_number(
            "n_candidates", self.n_candidates, integer=True, low=1, also=[None]
        )
        check_number("n_neighbors", self.n_neighbors, integer=True, low=1)
        embedder = SubmersionEmbedder() if self.embedder is None else self.embedder
        if not (hasattr(embedder, "transform") and hasattr(embedder, "predict_proba")):
            raise TypeError(
                "embedder must have transform and predict_proba, as SubmersionEmbedder "
                f"does; got {embedder!r}."
            )
        X = list(X) if isinstance(X, Iterator) else X
        self.embedder_ = clone(embedder).fit(X, y)
        self.classes_ = self.embedder_.classes_
        self._labels = np.searchsorted(self.classes_, column_or_1d(y))
        self.embedding_, self._proba = self._embed(X)
        return self

    def kneighbors(
        self,
        X: Graphs | MatrixLike | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> tuple[np.ndarray, np.ndarray] | np.ndarray:
        """Find each query's nearest training graphs, nearest first.

        Parameters
        ----------
        X : iterable of graphs, or table, optional
            The queries. By default the training graphs, each without itself.
        n_neighbors : int, optional
            By default that of the constructor.
        return_distance : bool, default=True
            Whether to return the distances too.

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            Only if `return_distance`.
        indices : ndarray of shape (n_queries, n_neighbors)
            Indices of training graphs.
        """
        check_is_fitted(self)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        queries, proba = (self.embedding_, self._proba) if X is None else self._embed(X)
        distances, indices = self._retrieve(queries, proba, k, skip_own=X is None)
        return (distances, indices) if return_distance else indices

    def predict_proba(self, X: Graphs | MatrixLike) -> np.ndarray:
        """Return each class's share of the neighbours.

        Parameters
        ----------
        X : iterable of graphs, or table
            The queries.

        Returns
        -------
        ndarray of shape (n_queries, n_classes)
            In the order of `classes_`.
        """
        check_is_fitted(self)
        queries, proba = self._embed(X)
        _, indices = self._retrieve(queries, proba, self.n_neighbors, skip_own=False)
        votes = np.zeros_like(proba)
        np.add.at(votes, (np.arange(len(votes))[:, None], self._labels[indices]), 1)
        # A graph without nodes is embedded at zero, where its neighbours mean nothing.
        return np.where(
            np.any(queries, axis=1, keepdims=True), votes / indices.shape[1], proba
        )

    def predict(self, X: Graphs | MatrixLike) -> np.ndarray:
        """Return the commonest class among each query's neighbours.

        Parameters
        ----------
        X : iterable of graphs, or table
            The queries.

        Returns
        -------
        ndarray of shape (n_queries,)
            Class labels.
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    @property
    def n_features_in_(self) -> int:
        """The number of columns, if `X` was a table."""
        return self.embedder_.n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the columns, if `X` was a data frame."""
        return self.embedder_.feature_names_in_

    @property
    def schema_(self) -> Schema:
        """What the training graphs carried."""
        return self.embedder_.schema_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = tags.input_tags.sparse = True
        return tags

    def _embed(self, X: Graphs | MatrixLike) -> tuple[np.ndarray, np.ndarray]:
        """Return the embeddings and the class probabilities."""
        X = list(X) if isinstance(X, Iterator) else X
        embedding = np.asarray(self.embedder_.transform(X), dtype=float)
        with labels_checked():
            return embedding, self.embedder_.predict_proba(X)

    def _retrieve(
        self, queries: np.ndarray, proba: np.ndarray, k: int, *, skip_own: bool
    ) -> tuple[np.ndarray, ...]:
        """Return distances and indices; `skip_own` hides graph i from query i."""
        check_number(
            "n_neighbors", k, integer=True, low=1, high=len(self._labels) - skip_own
        )
        rankings = np.argsort(-proba, axis=1, kind="stable")
        own = np.arange(len(queries)) if skip_own else np.full(len(queries), -1)
        size = _CHUNK_CANDIDATES // (k * len(self.classes_)) + 1
        with threadpool_limits(1):  # OpenMP's too would spin between the classes.
            found = [
                self._search(queries[chunk], rankings[chunk], own[chunk], k)
                for chunk in chunk_slices(len(queries), size)
            ]
        return tuple(map(np.concatenate, zip(*found, strict=True)))

    def _search(
        self, queries: np.ndarray, rankings: np.ndarray, own: np.ndarray, k: int
    ) -> tuple[np.ndarray, ...]:
        """Return `k` distances and indices for each query, leaving out its `own`."""
        from sklearn.neighbors import NearestNeighbors

        n_queries, n_classes = rankings.shape
        held = np.bincount(self._labels, minlength=n_classes)[rankings]
        held -= (own >= 0)[:, None] & (rankings == self._labels[own, None])
        searched = held.cumsum(axis=1) - held < k
        searched[:, : self.n_candidates] = True

        # Slots run by rank, so that of equally near graphs the likelier class wins.
        distances = np.full((n_queries, n_classes, k + 1), np.inf)
        indices = np.zeros(distances.shape, dtype=np.intp)
        for label in np.intersect1d(rankings[searched], self._labels):
            rows, ranks = np.nonzero(searched & (rankings == label))
            members = np.flatnonzero(self._labels == label)
            count = min(k + 1, len(members))
            finder = NearestNeighbors(n_neighbors=count, algorithm="brute")
            finder.fit(self.embedding_[members])
            near = members[finder.kneighbors(queries[rows], return_distance=False)]
            # Measured again: the finder's dot products lose digits at short range.
            apart = np.linalg.norm(self.embedding_[near] - queries[rows, None], axis=2)
            distances[rows, ranks, :count] = np.where(
                near == own[rows, None], np.inf, apart
            )
            indices[rows, ranks, :count] = near
        flat = distances.reshape(n_queries, -1), indices.reshape(n_queries, -1)
        order = np.argsort(flat[0].round(9), axis=1, kind="stable")[:, :k]
        return tuple(np.take_along_axis(table, order, 1) for table in flat)
