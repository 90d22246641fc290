"""Aligned graphs as vectors of one length."""

from collections.abc import Sequence

import numpy as np

from ..graph import Graph
from ._alignment import Aligned, Aligner, registered_positions
from ._encoding import LOOPS, Encoding
from ._statistics import Statistics


def _pairs(statistics: Statistics, encoding: Encoding) -> np.ndarray:
    """Which pairs of nodes have a column: self-loops only if there were any."""
    m, schema = statistics.m, encoding.schema
    pairs = np.full((m, m), schema.has_edges)
    np.fill_diagonal(pairs, statistics.totals[0, LOOPS] > 0)
    return pairs if schema.directed else np.triu(pairs)


def _attribute_names(
    categories: Sequence[Sequence[object]], **widths: int
) -> list[str]:
    names = [
        f"_label{column}={name}"
        for column, known in enumerate(categories)
        for name in known
        if len(known) > 1
    ]
    return names + [
        f"_{part}{i}" for part, width in widths.items() for i in range(width)
    ]


def column_names(statistics: Statistics, encoding: Encoding) -> list[str]:
    """The name of each column of `vectorise`."""
    schema = encoding.schema
    nodes = [f"node{a}" for a in range(statistics.m)]
    edges = [f"edge{a}_{b}" for a, b in np.argwhere(_pairs(statistics, encoding))]
    of_nodes = _attribute_names(
        schema.label_categories, feature=schema.n_features, position=schema.n_dimensions
    )
    of_edges = _attribute_names(
        schema.edge_label_categories, feature=schema.n_edge_features
    )
    return [
        *nodes,
        *edges,
        *(node + name for node in nodes for name in of_nodes),
        *(edge + name for edge in edges for name in of_edges),
    ]


def vectorise(
    statistics: Statistics, graphs: Sequence[Graph], aligner: Aligner, aligned: Aligned
) -> np.ndarray:
    """Lay out `graphs`, which are `aligned` to the one supergraph of `statistics`."""
    batch, encoding, slots = aligner.batch, aligner.encoding, aligned.slots
    n_graphs, m = len(graphs), statistics.m
    owner = np.arange(n_graphs).repeat(batch.sizes)

    nodes = batch.nodes.copy()
    if encoding.n_registered:
        nodes[:, encoding.registered[0]] = registered_positions(
            batch, encoding, np.arange(n_graphs), aligned.transform
        )
    matched = slots >= 0
    present = np.zeros((n_graphs, m))
    present[owner[matched], slots[matched]] = 1
    node_table = np.tile(
        encoding.nodes.values(statistics.node_sum[0]), (n_graphs, 1, 1)
    )
    node_table[owner[matched], slots[matched]] = encoding.nodes.values(nodes[matched])

    # The last row and column stand for unmatched nodes, and -1 for no column at all.
    pairs = _pairs(statistics, encoding)
    column_of = np.full((m + 1, m + 1), -1)
    column_of[:m, :m][pairs] = np.arange(pairs.sum())
    if not encoding.schema.directed:
        column_of = np.maximum(column_of, column_of.T)
    columns = column_of[slots[batch.rows], slots[batch.columns]]
    kept = columns >= 0
    values = encoding.edges.values(batch.edges[kept])
    weight = len(encoding.edges.frequency)
    values[:, weight] += encoding.loop_shift * (batch.rows == batch.columns)[kept]
    edge_table = np.zeros((n_graphs, pairs.sum(), values.shape[1]))
    edge_table[owner[batch.rows[kept]], columns[kept]] = values

    blocks = (
        present,
        edge_table[..., weight],
        node_table,
        np.delete(edge_table, weight, 2),
    )
    return np.hstack([block.reshape(n_graphs, -1) for block in blocks])
