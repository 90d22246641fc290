"""The methods of a fitted embedder."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import (
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils.validation import check_is_fitted

from .._utils import (
    Estimator,
    check_limit,
    check_option,
    map_chunks,
)
from ..graph import Schema, split_nodes
from ..matching import Matching
from ..matching._engine import MAX_NODES
from ._atlas import Atlas
from ._inputs import (
    Samples,
    read_samples,
)
from ._match import match_nearest
from ._prediction import Predictor
from ._votes import TINY, VOTES


class SubmersionOutputs(
    ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, Estimator
):
    """The half of `SubmersionEmbedder` that uses the fitted model."""

    vote: str
    n_jobs: int | None
    verbose: int
    classes_: np.ndarray
    schema_: Schema
    features_: Any
    _atlas: Atlas
    _empty_count: np.ndarray  # training graphs without nodes, in each class

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable class of each graph.

        Parameters
        ----------
        X : iterable of graphs, or table
            The graphs.

        Returns
        -------
        ndarray of shape (n_samples,)
            Class labels.
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the class probabilities that the vote gives each graph.

        Parameters
        ----------
        X : iterable of graphs, or table
            The graphs.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        return np.concatenate(self._apply(Predictor.proba, self._read(X)))

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Return the logarithm of `predict_proba`.

        Parameters
        ----------
        X : iterable of graphs, or table
            The graphs.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        return np.log(np.maximum(self.predict_proba(X), TINY))

    def score_samples(self, X: Any) -> np.ndarray:
        """Return each graph's mean node log density; low means unlike any class.

        Parameters
        ----------
        X : iterable of graphs, or table
            The graphs.

        Returns
        -------
        ndarray of shape (n_samples,)
            Each node counts under the class that gives it the highest density.
        """
        return np.concatenate(self._apply(Predictor.log_density, self._read(X)))

    def transform(self, X: Any) -> np.ndarray:
        """Return the mean of each graph's node embeddings.

        Parameters
        ----------
        X : iterable of graphs, or table
            The graphs.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            Zeros for a graph without nodes; float32 for a float32 table.
        """
        samples = self._read(X)
        dtype = samples.items.dtype if samples.is_table else float
        return np.concatenate(self._apply(Predictor.embedding, samples), dtype=dtype)

    def transform_nodes(self, X: Any) -> list[np.ndarray]:
        """Return the embedding of every node.

        Parameters
        ----------
        X : iterable of graphs, or table
            The graphs.

        Returns
        -------
        list of ndarray of shape (n_nodes, n_components)
            One array for each graph.
        """
        chunks = self._apply(Predictor.node_embeddings, self._read(X))
        return [nodes for chunk in chunks for nodes in split_nodes(*chunk)]

    def predict_proba_nodes(self, X: Any) -> list[np.ndarray]:
        """Return the class posteriors of every node.

        Parameters
        ----------
        X : iterable of graphs, or table
            The graphs.

        Returns
        -------
        list of ndarray of shape (n_nodes, n_classes)
            One array for each graph.
        """
        chunks = self._apply(Predictor.node_posteriors, self._read(X))
        return [nodes for chunk in chunks for nodes in split_nodes(*chunk)]

    def match(
        self,
        source: Any,
        target: Any,
        *,
        label: Any = None,
        one_to_one: bool = True,
        max_nodes: int = MAX_NODES,
    ) -> Matching:
        """Match the nodes of two graphs by their distance under one class's map.

        Parameters
        ----------
        source, target : graph
            Graphs that carry what the training graphs did.
        label : class label, optional
            Whose map to use; by default the target's predicted class.
        one_to_one : bool, default=True
            Solve an assignment problem. Otherwise each source node takes its nearest
            target node, as in the paper.
        max_nodes : int, default=5000
            Larger graphs are refused, since all distances are held at once.

        Returns
        -------
        Matching
            Its score is minus the sum of squared distances.
        """
        check_is_fitted(self)
        check_option("one_to_one", one_to_one, (True, False))
        if label is not None and label not in self.classes_.tolist():
            raise ValueError(f"label must be one of {self.classes_}; got {label!r}.")
        index = None if label is None else self.classes_.tolist().index(label)
        names = ["source", "target"]
        graphs = Samples([source, target], names).graphs(self.schema_)
        for name, graph in zip(names, graphs, strict=True):
            check_limit(name, graph.n_nodes, "nodes", "max_nodes", max_nodes)
        return match_nearest(self._predictor(), graphs, index, one_to_one)

    @property
    def submersions_(self) -> np.ndarray:
        """The maps, of shape (n_classes, n_components, n_features)."""
        check_is_fitted(self)
        return self._atlas.submersions()

    @property
    def _n_features_out(self) -> int:
        return self._atlas.maps.shape[1]

    def _read(self, X: Any) -> Samples:
        check_is_fitted(self, "classes_")
        return read_samples(self, X)

    def _predictor(self) -> Predictor:
        check_option("vote", self.vote, VOTES)
        counts = self._empty_count
        empty = (counts + self._atlas.prior) / (counts.sum() + 1)
        return Predictor(self._atlas, self.features_, self.schema_, self.vote, empty)

    def _apply(self, output: Callable[..., Any], samples: Samples) -> list[Any]:
        """Return one of the predictor's outputs for each chunk of the samples."""
        return map_chunks(
            partial(output, self._predictor()),
            samples,
            chunk_size=samples.chunk_size,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            label="Scoring",
        )
