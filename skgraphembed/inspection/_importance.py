"""Which nodes drove a prediction."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_regressor
from sklearn.utils.validation import check_is_fitted

from .._utils import check_option, make_offsets, map_chunks
from ..graph import (
    Graph,
    Graphs,
    labels_checked,
    node_ids,
    object_array,
    unpack,
    with_parts,
)
from ._inputs import Inputs, read_inputs

# The nodes and edges that one call of the estimator gets, over all copies of a graph.
BATCH_ELEMENTS = 2**18
_CLASS_SCORES = "predict_proba", "decision_function"


def node_importance(
    estimator: BaseEstimator,
    X: Graphs,
    *,
    target: ArrayLike | None = None,
    occlusion: str = "remove",
    n_jobs: int | None = None,
    verbose: int = 0,
) -> list[np.ndarray]:
    """Measure how much each node adds to a prediction, by predicting without it.

    A graph of n nodes costs n + 1 predictions.

    Parameters
    ----------
    estimator : classifier or regressor
        Fitted; a classifier needs ``predict_proba`` or ``decision_function``. It may be
        a Pipeline or a search. If its first step makes graphs from images, their nodes
        are rated.
    X : iterable of graphs, or data frame
        The samples, in any form that the estimator takes. For a ``ColumnTransformer``
        that is a table with one column of graphs; the others are held as they are.
    target : class label, or array-like of shape (n_samples,), optional
        The class to explain; by default each graph's predicted class.
    occlusion : {"remove", "isolate"}, default="remove"
        Take the node out, or only its edges. Use "isolate" for a model that needs
        every node in its place, such as a supergraph with ``correspondence="index"``.
    n_jobs : int, optional
        The number of joblib workers.
    verbose : int, default=0
        Show a progress bar if positive.

    Returns
    -------
    list of ndarray of shape (n_nodes,)
        For each graph, how far the class's log-odds (or, without probabilities, its
        decision value) fall without each node. Negative values speak against it. For a
        regressor, how far the prediction falls, with a column for each of several
        targets.

    Examples
    --------
    >>> import networkx as nx
    >>> from skgraphembed import SubmersionEmbedder
    >>> from skgraphembed.inspection import node_importance
    >>> paths = [nx.path_graph(n) for n in range(7, 17)]
    >>> kites = [nx.lollipop_graph(3, n - 3) for n in range(7, 17)]
    >>> model = SubmersionEmbedder().fit(paths + kites, [0] * 10 + [1] * 10)
    >>> importance = node_importance(model, [nx.lollipop_graph(3, 8)])[0]
    >>> sorted(importance.argsort()[-3:].tolist())  # the triangle
    [0, 1, 2]
    """
    check_is_fitted(estimator)
    check_option("occlusion", occlusion, ("remove", "isolate"))
    has_scores = any(hasattr(estimator, m) for m in _CLASS_SCORES)
    if not has_scores and not is_regressor(estimator):
        raise TypeError(
            "estimator must be a classifier with predict_proba or decision_function, "
            f"or a regressor; got {estimator!r}."
        )
    inputs = read_inputs(estimator, X)
    chunks = map_chunks(
        _explain,
        list(enumerate(_class_indices(inputs, target))),
        inputs,
        occlusion,
        chunk_size=4,
        n_jobs=n_jobs,
        verbose=verbose,
        label="Occluding nodes",
    )
    return [importance for chunk in chunks for importance in chunk]


def _class_indices(inputs: Inputs, target: ArrayLike | None) -> list[int | None]:
    """The class to explain for each graph; a regressor has none."""
    estimator, n_graphs = inputs.estimator, len(inputs.graphs)
    if is_regressor(estimator):
        if target is not None:
            raise ValueError("target names a class, but the estimator is a regressor.")
        return [None] * n_graphs
    if target is None:
        samples = inputs.samples(np.arange(n_graphs), object_array(inputs.graphs))
        with labels_checked():
            target = estimator.predict(samples)
    classes = estimator.classes_.tolist()
    targets = (
        np.asarray(target, object).tolist() if np.ndim(target) else [target] * n_graphs
    )
    if len(targets) != n_graphs:
        raise ValueError(f"target has {len(targets)} labels for {n_graphs} graphs.")
    for label in targets:
        if label not in classes:
            raise ValueError(f"target must be among {classes}; got {label!r}.")
    return list(map(classes.index, targets))


@labels_checked()
def _explain(
    cases: list[tuple[int, int | None]], inputs: Inputs, occlusion: str
) -> list[np.ndarray]:
    importances = []
    for row, label in cases:
        batches = (
            inputs.samples(np.full(len(graphs), row), graphs)
            for graphs in _occluded(inputs.graphs[row], occlusion)
        )
        support = np.concatenate(
            [_support(inputs.estimator, X, label) for X in batches]
        )
        importances.append(support[0] - support[1:])
    return importances


def _support(estimator: BaseEstimator, X: Any, label: int | None) -> np.ndarray:
    """Return the prediction, or the evidence for a class on a scale without a cap."""
    if label is None:
        return np.asarray(estimator.predict(X))
    if not hasattr(estimator, "predict_proba"):
        values = estimator.decision_function(X)
        return values[:, label] if values.ndim == 2 else values * (2 * label - 1)
    proba = np.maximum(estimator.predict_proba(X), np.finfo(float).tiny)
    return np.log(proba[:, label]) - np.log(np.delete(proba, label, axis=1).sum(axis=1))


def _occluded(graph: Graph, occlusion: str) -> Iterator[np.ndarray]:
    """Yield in batches the whole graph, and then a copy without each node."""
    n_nodes, edges = graph.n_nodes, graph.adjacency.tocoo()
    size = BATCH_ELEMENTS // (n_nodes + edges.nnz + 1) + 1
    for start in range(-1, n_nodes, size):
        hidden = np.arange(start, min(start + size, n_nodes))[:, None]
        present = (np.arange(n_nodes) != hidden) | (occlusion == "isolate")
        nodes = present.nonzero()[1]
        index = present.cumsum().reshape(present.shape) - 1
        copies, entries = np.nonzero((edges.row != hidden) & (edges.col != hidden))
        taken = dict.fromkeys(("features", "labels", "positions"), nodes)
        taken |= dict.fromkeys(("edge_labels", "edge_features"), entries)
        batch = unpack(
            make_offsets(present.sum(axis=1)),
            index[copies, edges.row[entries]],
            index[copies, edges.col[entries]],
            edges.data[entries],
            directed=graph.directed,
            **{
                part: getattr(graph, part)[rows]
                for part, rows in taken.items()
                if getattr(graph, part) is not None
            },
        )
        # Ids tell a model of named nodes which ones are left.
        ids = object_array(node_ids(graph))
        yield object_array(
            with_parts(copy, node_ids=tuple(ids[kept]))
            for copy, kept in zip(batch, present, strict=True)
        )
