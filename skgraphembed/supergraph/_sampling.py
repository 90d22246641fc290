"""Drawing graphs from a supergraph, and its most probable graph."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from ..graph import Graph, adjacency_matrix, label_table, unpack, with_parts
from ._encoding import Encoder
from ._likelihood import Prior, edge_probabilities, node_gaussians
from ._sufficient_statistics import Statistics

_GIBBS_SWEEPS = 10  # Each redraws every bit, so the bridged start is soon forgotten.


def draw_labels(
    tables: list[np.ndarray],
    categories: Sequence[Sequence[object]],
    rng: np.random.Generator | np.random.RandomState | None,
) -> np.ndarray | None:
    """A draw from each row of each column's table; without `rng`, the mode."""
    if not tables:
        return None
    columns = []
    for table, names in zip(tables, categories, strict=True):
        odds = np.log(table) + (0 if rng is None else rng.gumbel(size=table.shape))
        columns.append(np.array(names, dtype=object)[odds.argmax(axis=1)])
    return label_table(np.column_stack(columns), "labels")


def build_graph(
    statistics: Statistics,
    prior: Prior,
    encoder: Encoder,
    nodes: np.ndarray,
    adjacency: np.ndarray,
    rng: np.random.Generator | None = None,
) -> Graph:
    """The graph on some `nodes` of one supergraph, with the edges in `adjacency`.

    Attributes are drawn with `rng`, or without it are the most probable ones.
    """
    schema = encoder.schema
    rows, columns = np.nonzero(adjacency if schema.directed else np.triu(adjacency))
    node_sum = statistics.node_sum[0, nodes]
    edge_sum = statistics.edge_sum[0, nodes[rows], nodes[columns]]
    node_reals = encoder.nodes.means(node_sum)
    edge_reals = encoder.edges.means(edge_sum)
    if rng is not None:
        mean, variance = node_gaussians(node_sum, prior, encoder)
        node_reals = encoder.nodes.restore(rng.normal(mean, np.sqrt(variance)))
        mean, variance = encoder.edges.gaussians(edge_sum, prior.edges)
        edge_reals = encoder.edges.restore(rng.normal(mean, np.sqrt(variance)))
    features, positions = np.hsplit(node_reals, [schema.n_features])
    labels = encoder.nodes.label_tables(node_sum, prior.nodes)
    edge_labels = encoder.edges.label_tables(edge_sum, prior.edges)
    (graph,) = unpack(
        np.array([0, len(nodes)]),
        rows,
        columns,
        edge_reals[:, 0] + encoder.loop_shift * (rows == columns),
        directed=schema.directed,
        features=features if schema.n_features else None,
        positions=positions if schema.n_dimensions else None,
        edge_features=edge_reals[:, 1:] if schema.n_edge_features else None,
        labels=draw_labels(labels, schema.label_categories, rng),
        edge_labels=draw_labels(edge_labels, schema.edge_label_categories, rng),
    )
    ids = node_names(encoder, statistics.m)
    return with_parts(graph, node_ids=tuple(ids[node] for node in nodes))


def node_names(encoder: Encoder, m: int) -> list[Hashable]:
    """The caller's ids for the nodes that have one, and spare integers otherwise."""
    names = list(encoder.ids or ())
    taken = set(names)
    spare = [index for index in range(len(names), m + len(names)) if index not in taken]
    return (names + spare)[:m]


def _is_connected(adjacency: np.ndarray) -> bool:
    """Whether there are nodes, and all in one piece."""
    # Of a symmetric matrix, strong components are the cheaper kind to ask for.
    linked = adjacency_matrix(adjacency | adjacency.T)
    return connected_components(linked, connection="strong", return_labels=False) == 1


def _gibbs(
    present: np.ndarray,
    adjacency: np.ndarray,
    node_probability: np.ndarray,
    edge_probability: np.ndarray,
    directed: bool,
    rng: np.random.Generator,
) -> None:
    """Turn a draw into one from the connected graphs, in place.

    The state has a bit for each node and each pair of nodes, present or not. A bit is
    drawn afresh, and the change is kept unless it disconnects the present nodes.
    """

    def set_edge(a: Any, b: Any, value: Any) -> None:
        adjacency[a, b] = value
        if not directed:
            adjacency[b, a] = value

    def connected() -> bool:
        return _is_connected(adjacency[present][:, present])

    # Start from a connected graph, by adding the most probable bridges.
    if not present.any():
        present[node_probability.argmax()] = True
    nodes = np.flatnonzero(present)
    while not connected():
        piece = connected_components(adjacency[present][:, present], directed=False)[1]
        bridges = edge_probability[present][:, present] * (piece[:, None] != piece)
        a, b = np.unravel_index(bridges.argmax(), bridges.shape)
        set_edge(nodes[a], nodes[b], True)

    for _ in range(_GIBBS_SWEEPS):
        wanted = rng.random(len(present)) < node_probability
        for node in rng.permutation(np.flatnonzero(wanted != present)):
            present[node] = wanted[node]
            if not connected():
                present[node] = not wanted[node]
        wanted = rng.random(adjacency.shape) < edge_probability
        changes = wanted != adjacency
        changes = np.argwhere(changes if directed else np.triu(changes))
        for a, b in rng.permutation(changes):
            set_edge(a, b, wanted[a, b])
            if not wanted[a, b] and present[a] and present[b] and not connected():
                set_edge(a, b, True)


def draw(
    statistics: Statistics,
    prior: Prior,
    encoder: Encoder,
    n_samples: int,
    connected: bool,
    rng: np.random.Generator,
) -> list[Graph]:
    """Sample graphs from one supergraph."""
    m, directed = statistics.m, encoder.schema.directed
    node_probability = statistics.node_count[0] / statistics.n_graphs[0]
    edge_probability = edge_probabilities(statistics, prior)[0]
    if connected and not (m and (encoder.schema.has_edges or m == 1)):
        raise ValueError(
            "connected=True needs a supergraph that was fitted to graphs with edges."
        )
    graphs = []
    for _ in range(n_samples):
        present = rng.random(m) < node_probability
        adjacency = rng.random((m, m)) < edge_probability
        if not directed:
            adjacency = np.triu(adjacency) | np.triu(adjacency).T
        # A draw that happens to be connected already has the right distribution.
        if connected and not _is_connected(adjacency[present][:, present]):
            _gibbs(
                present, adjacency, node_probability, edge_probability, directed, rng
            )
        nodes, edges = np.flatnonzero(present), adjacency[present][:, present]
        graphs.append(build_graph(statistics, prior, encoder, nodes, edges, rng))
    return graphs
