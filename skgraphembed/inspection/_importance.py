"""Which nodes drove a prediction."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._utils import check_option, make_offsets, map_chunks
from ..graph import (
    Graph,
    Graphs,
    GraphTransformer,
    node_ids,
    object_array,
    read_graphs,
    unpack,
    with_parts,
)

# The nodes and edges that one call of the estimator gets, over all copies of a graph.
BATCH_ELEMENTS = 2**18


def node_importance(
    estimator: BaseEstimator,
    X: Graphs,
    *,
    target: ArrayLike | None = None,
    occlusion: str = "remove",
    n_jobs: int | None = None,
    verbose: int = 0,
) -> list[np.ndarray]:
    """Measure how much each node supports a class, by predicting without it.

    A graph of n nodes costs n + 1 predictions.

    Parameters
    ----------
    estimator : classifier
        Fitted, with ``predict_proba`` or ``decision_function``. It may be a Pipeline
        or a search. If its first step makes graphs from images, their nodes are rated.
    X : iterable of graphs
        The samples, in any form that the estimator takes.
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
        decision value) fall without each node. Negative values speak against it.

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
    if not any(hasattr(estimator, m) for m in ("predict_proba", "decision_function")):
        raise TypeError(
            "estimator must be a classifier with predict_proba or decision_function; "
            f"got {estimator!r}."
        )
    estimator, graphs = _read(estimator, X)
    classes = estimator.classes_.tolist()
    if target is None:
        target = estimator.predict(object_array(graphs))
    targets = (
        [target] * len(graphs)
        if np.ndim(target) == 0
        else np.asarray(target, object).tolist()
    )
    if len(targets) != len(graphs):
        raise ValueError(f"target has {len(targets)} labels for {len(graphs)} graphs.")
    for label in targets:
        if label not in classes:
            raise ValueError(f"target must be among {classes}; got {label!r}.")
    chunks = map_chunks(
        _explain,
        list(zip(graphs, map(classes.index, targets), strict=True)),
        estimator,
        occlusion,
        chunk_size=4,
        n_jobs=n_jobs,
        verbose=verbose,
        label="Occluding nodes",
    )
    return [importance for chunk in chunks for importance in chunk]


def _read(estimator: BaseEstimator, X: Graphs) -> tuple[BaseEstimator, list[Graph]]:
    """Read `X` as the estimator does; also return its part that takes graphs."""
    estimator = first = getattr(estimator, "best_estimator_", estimator)
    while inner := getattr(first, "steps", getattr(first, "transformer_list", None)):
        first = inner[0][1]
    if hasattr(first, "schema_"):
        return estimator, read_graphs(X, schema=first.schema_)[0]
    if isinstance(first, GraphTransformer) and first is estimator[0]:
        return estimator[1:], list(first.transform(X))
    return estimator, read_graphs(X, dense="auto")[0]


def _explain(
    cases: list[tuple[Graph, int]], estimator: BaseEstimator, occlusion: str
) -> list[np.ndarray]:
    importances = []
    for graph, label in cases:
        batches = _occluded(graph, occlusion)
        support = np.concatenate([_support(estimator, b, label) for b in batches])
        importances.append(support[0] - support[1:])
    return importances


def _support(estimator: BaseEstimator, graphs: np.ndarray, label: int) -> np.ndarray:
    """Return the evidence for a class, on a scale that does not saturate."""
    if not hasattr(estimator, "predict_proba"):
        values = estimator.decision_function(graphs)
        return values[:, label] if values.ndim == 2 else values * (2 * label - 1)
    proba = np.maximum(estimator.predict_proba(graphs), np.finfo(float).tiny)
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
