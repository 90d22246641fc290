"""The two matching steps of Han, Wilson and Hancock, which see only the edges."""

import numpy as np
from scipy.special import softmax

from ..graph import Graph
from ..matching import match
from ..matching._classic import svd_step
from ._encoding import EncodedGraphs
from ._likelihood import Model
from ._sufficient_statistics import Statistics


def _canonical(data: EncodedGraphs, graph: int) -> tuple[np.ndarray, np.ndarray]:
    """A graph's 0/1 adjacency without loops in canonical order, and that order."""
    order = data.layout.order[data.layout.nodes(graph)]
    node, neighbor, channel, _ = data.layout.links(graph)
    adjacency = np.zeros((len(order), len(order)))
    adjacency[neighbor[channel == 0], node[channel == 0]] = 1
    return adjacency, order


def relaxation_map(
    data: EncodedGraphs, graph: int, supergraph: Statistics
) -> np.ndarray:
    """Match a graph by discrete relaxation to the edges that most before it share."""
    (m,), (adjacency, order) = supergraph.sizes(0), _canonical(data, graph)
    common = 2 * supergraph.edge_sum[0, :m, :m, 0] > supergraph.pair_count[0, :m, :m]
    pairs = match(Graph(adjacency), Graph(common), method="relaxation").index_pairs
    node_map = np.full(len(order), -1)
    node_map[order[pairs[:, 0]]] = pairs[:, 1]
    return node_map


def svd_update(
    data: EncodedGraphs, graph: int, node_map: np.ndarray, model: Model, component: int
) -> np.ndarray:
    """Take posteriors Q from a graph's map, and round the orthogonal factor of D'QP.

    As Luo and Hancock do, it matches the entries that lead both their row and column.
    """
    (adjacency, order), m = _canonical(data, graph), model.sizes[component]
    updated = np.full(len(order), -1)
    if len(order) and m:
        edges = model.edge_probability[component, :m, :m] * (1 - np.eye(m))
        assigned = node_map[data.offsets[graph] + order, None] == np.arange(m)
        log_prior = np.log(model.node_probability[component, :m])
        posterior = softmax(adjacency @ assigned @ edges.T + log_prior, axis=1)
        rotation = svd_step(adjacency, posterior, edges)
        best = rotation.argmax(axis=1)
        is_mutual = rotation.argmax(axis=0)[best] == np.arange(len(order))
        updated[order] = np.where(is_mutual, best, -1)
    return updated
