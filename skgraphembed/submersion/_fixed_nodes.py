"""The fitted step that saved models of connectivity matrices may hold."""

from collections.abc import Iterator
from copy import copy
from typing import Any, Self

import numpy as np

from ..features import NeighborhoodFeatures
from ..graph import Graph, GraphTransformer, Schema, node_ids, with_parts


class FixedNodeFeatures(GraphTransformer):
    """`NeighborhoodFeatures`, and the evidence in which named nodes are linked.

    For each class, a node gets a ridge regression's score of the whole adjacency
    matrix, and its own row's part in that score. Nodes are named by their ids, or else
    by their order. No fit makes this step: it comes from models saved in format 1.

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
        """Stay fitted, since nothing can make another."""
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
