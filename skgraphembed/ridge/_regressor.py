"""Regression on graphs."""

from copy import copy
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from .._utils import (
    Estimator,
    RandomStateLike,
    atomic,
    check_option,
    check_sample_weight,
)
from ..features import GraphFingerprint
from ..features._fingerprint import Chunk
from ..graph import Graphs, list_samples, read_graphs
from ._fingerprints import CORRESPONDENCES, start_fingerprint
from ._ridge import Fit, Ridge, Rows, fit_ridge


class GraphRegressor(RegressorMixin, Estimator):
    """Predict numbers from graphs, by ridge regression on a `GraphFingerprint`.

    The weight of each of the fingerprint's views, and the strength of the ridge, are
    those under which the training targets are likeliest, so there is nothing to tune.
    The model is one coefficient for each column and target, and holds no graphs.

    Parameters
    ----------
    fingerprint : GraphFingerprint, optional
        By default one with all the views, the additive ones too.
    correspondence : {"auto", "none", "index", "ids"}, default="auto"
        Whether nodes of the same index, or id, are the same node in every graph. "auto"
        takes them so only for graphs that share names or are connectivity matrices, and
        only if that predicts better.
    random_state : int or RandomState, optional
        Draws the fingerprint's partitions. None stands for one fixed draw.
    n_jobs : int, optional
        Workers that describe chunks of graphs.
    verbose : int, default=0
        Show progress bars if positive.

    Attributes
    ----------
    fingerprint_ : GraphFingerprint
        The fitted fingerprint.
    coef_ : ndarray of shape (n_columns,) or (n_targets, n_columns)
        The coefficient of each of its columns.
    intercept_ : float or ndarray of shape (n_targets,)
        What is added to their sum.
    view_weights_ : dict
        The share of each view in the kernel.
    alpha_ : float
        The strength of the ridge, beside a kernel of unit variance.
    schema_ : Schema
        What the training graphs carried.

    Examples
    --------
    >>> import networkx as nx
    >>> from skgraphembed import GraphRegressor
    >>> trees = [nx.barabasi_albert_graph(10 + i % 20, 1, seed=i) for i in range(82)]
    >>> leaves = [sum(degree == 1 for _, degree in tree.degree) for tree in trees]
    >>> model = GraphRegressor().fit(trees[:80], leaves[:80])
    >>> model.predict(trees[80:]).round().tolist() == leaves[80:]
    True
    """

    _ridge: Ridge
    _memory: Rows

    def __init__(
        self,
        fingerprint: GraphFingerprint | None = None,
        *,
        correspondence: str = "auto",
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.fingerprint = fingerprint
        self.correspondence = correspondence
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @atomic
    def fit(
        self, X: Graphs, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn the coefficients.

        Parameters
        ----------
        X : iterable of graphs
            The training graphs.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Their targets.
        sample_weight : array-like of shape (n_samples,), optional
            How much each graph counts, beside the others.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        rows = self._read_training(X, y, sample_weight, reset=True)
        self._memory = rows.summary(self._train(rows).ridge)
        return self

    @atomic
    def partial_fit(
        self, X: Graphs, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn from one more batch of graphs.

        The fit takes in a bounded memory of earlier batches, which holds blends of
        several graphs' rows and no graph's own.

        Parameters
        ----------
        X : iterable of graphs
            The batch. The first one fixes which attributes the graphs carry.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Its targets.
        sample_weight : array-like of shape (n_samples,), optional
            How much each graph counts, beside the others.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        first = not hasattr(self, "fingerprint_")
        batch = self._read_training(X, y, sample_weight, reset=first)
        rows = batch if first else self._memory.join(batch)
        self._memory, _ = rows.remember(self._train(rows), len(batch.weights))
        return self

    def predict(self, X: Graphs) -> np.ndarray:
        """Predict the targets.

        Parameters
        ----------
        X : iterable of graphs
            The graphs.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_targets)
            Shaped as `y` was.
        """
        check_is_fitted(self)
        graphs = read_graphs(X, schema=self.schema_)[0]
        fingerprint = copy(self.fingerprint_)
        fingerprint.n_jobs, fingerprint.verbose = self.n_jobs, self.verbose
        scores = fingerprint._map(self._score, graphs)
        return np.concatenate(scores).reshape(len(graphs), *self._target_shape)

    @property
    def coef_(self) -> np.ndarray:
        """The coefficients, of shape (n_columns,) or (n_targets, n_columns)."""
        check_is_fitted(self)
        return self._ridge.coef.T.reshape(*self._target_shape, -1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _read_training(
        self, X: Graphs, y: ArrayLike, sample_weight: ArrayLike | None, *, reset: bool
    ) -> Rows:
        check_option("correspondence", self.correspondence, CORRESPONDENCES)
        if not isinstance(self.fingerprint, GraphFingerprint | None):
            raise TypeError(
                f"fingerprint must be a GraphFingerprint; got {self.fingerprint!r}."
            )
        samples = list_samples(X)
        targets = self._check_targets(y, len(samples), reset=reset)
        weights = check_sample_weight(sample_weight, len(samples))
        counted = np.flatnonzero(weights)
        samples, names = [samples[i] for i in counted], [f"X[{i}]" for i in counted]
        targets, weights = targets[counted], weights[counted]
        if reset:
            graphs, self.schema_ = read_graphs(samples, dense="auto", name=names)
            self.fingerprint_ = start_fingerprint(
                self, self.fingerprint, graphs, self.schema_, targets, weights
            )
        else:
            graphs, self.schema_ = read_graphs(
                samples, schema=self.schema_, name=names, grow=True
            )
            self.fingerprint_ = copy(self.fingerprint_)
        table, _ = self.fingerprint_._learn(graphs, self.schema_)
        return Rows(table, targets, weights, np.zeros(len(weights), int))

    def _check_targets(
        self, y: ArrayLike | None, n_samples: int, *, reset: bool
    ) -> np.ndarray:
        if y is None:
            raise ValueError("fit requires y to be passed, but the target y is None.")
        targets: np.ndarray = check_array(
            y, ensure_2d=False, dtype=float, input_name="y"
        )
        if reset:
            self._target_shape: tuple[int, ...] = targets.shape[1:]
        if targets.shape != (shape := (n_samples, *self._target_shape)):
            raise ValueError(
                f"X has {n_samples} samples, so y must have shape {shape}; "
                f"got {targets.shape}."
            )
        return targets.reshape(n_samples, -1)

    def _score(self, chunk: Chunk) -> np.ndarray:
        return self._ridge.predict(self.fingerprint_._rows(chunk))

    def _train(self, rows: Rows) -> Fit:
        fit = fit_ridge(rows, self.fingerprint_.column_views_)
        self._ridge = ridge = fit.ridge
        self.intercept_ = ridge.intercept.reshape(self._target_shape)[()]
        self.view_weights_ = ridge.named_weights(self.fingerprint_.views_)
        self.alpha_ = ridge.alpha
        return fit
