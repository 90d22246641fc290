"""Graphs from a data frame of nodes and one of edges."""

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..graph import Record, graphs_from_records, object_array
from ._converter import Choice, chosen_roles

if TYPE_CHECKING:
    from pandas import DataFrame


def _split(
    table: "DataFrame", name: str, graph: str, keys: list[str]
) -> dict[Any, dict]:
    """The table's columns, cut up by graph."""
    for key in [graph, *keys]:
        if key not in table.columns:
            raise ValueError(
                f"{name} has no column {key!r}; it has {list(table.columns)}."
            )
        if (missing := np.flatnonzero(table[key].isna())).size:
            raise ValueError(f"{name} has no {key!r} in row {missing[0]}.")
    columns = {
        str(key): object_array(table[key].tolist())
        for key in table.columns
        if key != graph
    }
    return {
        graph_id: {key: column[rows].tolist() for key, column in columns.items()}
        for graph_id, rows in table.groupby(graph, observed=True).indices.items()
    }


def graphs_from_tables(
    nodes: "DataFrame",
    edges: "DataFrame",
    *,
    order: Iterable[Hashable],
    graph: str = "graph",
    node: str = "node",
    source: str = "source",
    target: str = "target",
    directed: bool = False,
    features: Choice = "auto",
    labels: Choice = "auto",
    positions: Choice = "auto",
    weight: Choice = "auto",
    edge_labels: Choice = "auto",
    edge_features: Choice = "auto",
) -> np.ndarray:
    """Build graphs from a data frame of nodes and a data frame of edges.

    Columns other than the identifying ones are attributes, read as
    :class:`GraphConverter` reads them.

    Parameters
    ----------
    nodes : pandas.DataFrame or None
        A row for each node. With None, the nodes are the ends of the edges.
    edges : pandas.DataFrame or None
        A row for each edge. Rows that repeat an edge are parallel edges.
    order : iterable
        The ids of the graphs to build, in the order of your `y`.
    graph : str, default="graph"
        The column of both tables that holds the graph's id.
    node : str, default="node"
        The column of `nodes` that holds the node's id.
    source, target : str, default="source", "target"
        The columns of `edges` that hold its ends.
    directed : bool, default=False
        Whether edges run from `source` to `target` only.
    features, labels, positions, weight, edge_labels, edge_features : default="auto"
        The columns that make up each part, as in :class:`GraphConverter`.

    Returns
    -------
    ndarray of Graph, of shape (n_graphs,)
        A graph for each id in `order`.

    Examples
    --------
    >>> import pandas as pd
    >>> from skgraphembed.preprocessing import graphs_from_tables
    >>> nodes = pd.DataFrame(
    ...     {"graph": ["co", "co", "he"], "node": [1, 2, 1], "atom": ["C", "O", "He"]}
    ... )
    >>> edges = pd.DataFrame({"graph": ["co"], "source": [1], "target": [2]})
    >>> graphs_from_tables(nodes, edges, order=["he", "co"]).tolist()
    [Graph(1 nodes, 0 edges, labels), Graph(2 nodes, 1 edges, labels)]
    """
    node_rows = {} if nodes is None else _split(nodes, "nodes", graph, [node])
    edge_rows = {} if edges is None else _split(edges, "edges", graph, [source, target])
    records, names = [], []
    for graph_id in order:
        names.append(f"The graph {graph_id!r}")
        if graph_id not in node_rows and graph_id not in edge_rows:
            raise ValueError(f"{names[-1]} is in order, but in neither table.")
        node_columns = dict(node_rows.get(graph_id, {}))
        edge_columns = dict(edge_rows.get(graph_id, {}))
        ends = edge_columns.pop(str(source), []), edge_columns.pop(str(target), [])
        ids = node_columns.pop(str(node), [])
        if nodes is None:
            ids = list(dict.fromkeys(ends[0] + ends[1]))
        index = {node_id: i for i, node_id in enumerate(ids)}
        if len(index) < len(ids):
            repeated = next(n for i, n in enumerate(ids) if index[n] != i)
            raise ValueError(f"{names[-1]} lists the node {repeated!r} twice.")
        try:
            sources, targets = ([index[end] for end in column] for column in ends)
        except KeyError as error:
            raise ValueError(
                f"{names[-1]} has an edge at the node {error}, which nodes lacks."
            ) from None
        records.append(
            Record(ids, sources, targets, directed, node_columns, edge_columns)
        )
    roles = chosen_roles(
        features=features,
        labels=labels,
        positions=positions,
        weight=weight,
        edge_labels=edge_labels,
        edge_features=edge_features,
    )
    return object_array(graphs_from_records(records, names, roles)[0])
