"""Aligned graphs as vectors in a supergraph's node order, and their columns' names."""

from collections.abc import Sequence

import numpy as np

from .._utils import group_of_row
from ..graph import Graph
from ._alignment import Aligned, Aligner, registered_positions
from ._encoding import LOOPS, Encoder
from ._sufficient_statistics import Statistics


def _pairs(statistics: Statistics, encoder: Encoder) -> np.ndarray:
    """Which pairs of nodes have a column: self-loops only if there were any."""
    m, schema = statistics.m, encoder.schema
    pairs = np.full((m, m), schema.has_edges)
    np.fill_diagonal(pairs, statistics.totals[0, LOOPS] > 0)
    return pairs if schema.directed else np.triu(pairs)


def _attribute_names(
    categories: Sequence[Sequence[object]], **widths: int
) -> list[str]:
    varied = [(k, known) for k, known in enumerate(categories) if len(known) > 1]
    names = [f"_label{column}={name}" for column, known in varied for name in known]
    return names + [f"_{part}{i}" for part, n in widths.items() for i in range(n)]


def column_names(statistics: Statistics, encoder: Encoder) -> list[str]:
    """The name of each column of `vectorize`."""
    schema = encoder.schema
    nodes = [f"node{a}" for a in range(statistics.m)]
    edges = [f"edge{a}_{b}" for a, b in np.argwhere(_pairs(statistics, encoder))]
    of_nodes = _attribute_names(
        schema.label_categories, feature=schema.n_features, position=schema.n_dimensions
    )
    of_edges = _attribute_names(
        schema.edge_label_categories, feature=schema.n_edge_features
    )
    of_nodes = [node + name for node in nodes for name in of_nodes]
    return nodes + edges + of_nodes + [edge + x for edge in edges for x in of_edges]


def vectorize(
    statistics: Statistics, graphs: Sequence[Graph], aligner: Aligner, aligned: Aligned
) -> np.ndarray:
    """Lay out `graphs`, which are `aligned` to the one supergraph of `statistics`."""
    data, encoder, node_map = aligner.data, aligner.encoder, aligned.node_map
    n_graphs, m = len(graphs), statistics.m
    graph = group_of_row(data.offsets)

    nodes = data.nodes.copy()
    if encoder.n_registered:
        nodes[:, encoder.registered[0]] = registered_positions(
            data, encoder, np.arange(n_graphs), aligned.transform
        )
    matched = node_map >= 0
    present = np.zeros((n_graphs, m))
    present[graph[matched], node_map[matched]] = 1
    means = encoder.nodes.values(statistics.node_sum[0])
    node_table = np.tile(means, (n_graphs, 1, 1))
    node_table[graph[matched], node_map[matched]] = encoder.nodes.values(nodes[matched])

    # The last row and column stand for unmatched nodes, and -1 for no column at all.
    pairs = _pairs(statistics, encoder)
    column_of = np.full((m + 1, m + 1), -1)
    column_of[:m, :m][pairs] = np.arange(pairs.sum())
    if not encoder.schema.directed:
        column_of = np.maximum(column_of, column_of.T)
    columns = column_of[node_map[data.rows], node_map[data.columns]]
    kept = columns >= 0
    values = encoder.edges.values(data.edges[kept])
    weight = len(encoder.edges.frequency)
    values[:, weight] += encoder.loop_shift * (data.rows == data.columns)[kept]
    edge_table = np.zeros((n_graphs, pairs.sum(), values.shape[1]))
    edge_table[graph[data.rows[kept]], columns[kept]] = values

    others = np.delete(edge_table, weight, 2)
    blocks = present, edge_table[..., weight], node_table, others
    return np.hstack([block.reshape(n_graphs, -1) for block in blocks])
