"""Graphs over one set of nodes, such as connectivity matrices."""

from collections.abc import Iterator
from copy import copy
from typing import Any, Self

import numpy as np
from scipy import linalg

from ..features import NeighborhoodFeatures
from ..graph import Graph, GraphTransformer, Schema, node_ids, object_array, with_parts

_MAX_NODES, _MAX_GRAPHS, _MAX_CELLS = 1024, 1024, 2**25  # Bound the ridge's table.
_NEAR_CHANCE = 0.7  # With this share of a guess's errors, a description says nothing.
_STANDARD_ERRORS = 2  # By which naming the nodes must win.


class FixedNodeFeatures(GraphTransformer):
    """`NeighborhoodFeatures`, and the evidence in which named nodes are linked.

    For each class, a node gets a ridge regression's score of the whole adjacency
    matrix, and its own row's part in that score. Nodes are named by their ids, or else
    by their order. `choose_fixed_nodes` makes and fits this step.

    Attributes
    ----------
    node_ids_ : tuple
        The nodes, in the order of the two arrays below.
    mean_ : ndarray of shape (n_nodes, n_nodes)
        The mean adjacency matrix.
    coef_ : ndarray of shape (n_nodes, n_nodes, n_classes)
        The weight of each pair's departure from the mean.
    neighborhoods_ : NeighborhoodFeatures
        The step that gives the other columns.
    """

    node_ids_: tuple[Any, ...]
    mean_: np.ndarray
    coef_: np.ndarray
    neighborhoods_: NeighborhoodFeatures
    schema_: Schema

    def __sklearn_clone__(self) -> Self:
        """Stay fitted, since only `choose_fixed_nodes` can make another."""
        return copy(self)

    def _transform(self, samples: list[Graph]) -> Iterator[Graph]:
        for graph in self.neighborhoods_._transform(samples):
            nodes, places = _places(graph, self.node_ids_)
            pairs = np.ix_(places, places)
            departures = _matrix(graph, nodes) - self.mean_[pairs]
            parts = np.zeros((graph.n_nodes, self.coef_.shape[2]))
            parts[nodes] = np.einsum("ij,ijc->ic", departures, self.coef_[pairs])
            scores = np.broadcast_to(parts.sum(axis=0), parts.shape)
            assert graph.features is not None
            yield with_parts(graph, features=np.hstack([graph.features, parts, scores]))


def choose_fixed_nodes(
    graphs: list[Graph], y: np.ndarray, neighborhoods: NeighborhoodFeatures
) -> FixedNodeFeatures | None:
    """Return a fitted step if naming the nodes tells classes apart, and structure less.

    Both are judged by the leave-one-out errors of a ridge regression. Generators and
    files often list nodes in an order that gives the class away, so unweighted graphs
    qualify only if their structure says next to nothing.
    """
    schema, ids = neighborhoods.schema_, tuple(node_ids(graphs[0]))
    names = set(ids)
    if len(ids) > _MAX_NODES or any(
        graph.n_nodes != len(ids) or not names.issuperset(node_ids(graph))
        for graph in graphs
    ):
        return None
    count = min(_MAX_GRAPHS, _MAX_CELLS // len(ids) ** 2)
    sample = np.random.default_rng(0).permutation(len(graphs))[:count]
    graphs = [graphs[i] for i in sample]
    targets = y[sample, None] == np.unique(y)
    guessing = len(graphs) - targets.sum(axis=0).max()

    matrices = np.stack([_matrix(g, np.argsort(_places(g, ids)[1])) for g in graphs])
    coef, named_wrong = _ridge(matrices.reshape(len(graphs), -1), targets)
    if named_wrong.sum() >= _NEAR_CHANCE * guessing:
        return None
    described = neighborhoods.transform(object_array(graphs))
    means = np.stack([graph.features.mean(axis=0) for graph in described])
    _, plain_wrong = _ridge(means / (means.std(axis=0) + 1e-9), targets)
    gain = plain_wrong.sum() - named_wrong.sum()
    if gain <= _STANDARD_ERRORS * np.sqrt(np.sum(plain_wrong != named_wrong)) or (
        not schema.weighted and plain_wrong.sum() < _NEAR_CHANCE * guessing
    ):
        return None

    step = FixedNodeFeatures()
    step.schema_, step.neighborhoods_, step.node_ids_ = schema, neighborhoods, ids
    step.mean_, step.coef_ = matrices.mean(axis=0), coef.reshape(len(ids), len(ids), -1)
    return step


def _places(graph: Graph, ids: tuple[Any, ...]) -> np.ndarray:
    """Return the graph's nodes that are among `ids`, and their places there."""
    if graph.node_ids is None and graph.n_nodes not in (0, len(ids)):
        raise ValueError(
            f"A graph in X has {graph.n_nodes} nodes, but the graphs in fit were all "
            f"over the same {len(ids)}. Give it node_ids, or fit with "
            "features=NeighborhoodFeatures() to ignore which node is which."
        )
    if graph.node_ids is None and 0 not in ids:
        return np.tile(np.arange(graph.n_nodes), (2, 1))
    place = dict(zip(ids, range(len(ids)), strict=True))
    found = [
        (i, place[name]) for i, name in enumerate(node_ids(graph)) if name in place
    ]
    return np.array(found, dtype=np.intp).reshape(-1, 2).T


def _matrix(graph: Graph, nodes: np.ndarray) -> np.ndarray:
    return graph.adjacency.toarray()[np.ix_(nodes, nodes)]


def _ridge(table: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients, and which rows are misclassified when left out."""
    table = table - table.mean(axis=0)
    gram = table @ table.T
    ridge = gram.trace() / len(gram) or 1.0
    # The constant stands in for an intercept.
    inverse = linalg.inv(gram + ridge * (np.eye(len(gram)) + 1))
    dual = inverse @ targets
    left_out = targets - dual / inverse.diagonal()[:, None]
    return table.T @ dual, left_out.argmax(axis=1) != targets.argmax(axis=1)
