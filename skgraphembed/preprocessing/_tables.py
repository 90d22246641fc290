"""Graphs from a data frame of nodes and one of edges."""

import warnings
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..graph import (
    LABEL,
    Record,
    find_bookkeeping,
    graphs_from_records,
    is_frame,
    list_samples,
    object_array,
    settle_roles,
)
from ._converter import Choice, chosen_roles


class DataFrame(Protocol):
    """A data frame of pandas or of polars."""

    @property
    def columns(self) -> Any:
        """The names of the columns."""


class _Table(NamedTuple):
    """A data frame as plain columns."""

    keys: dict[str, list[Any]]  # those that identify graphs and nodes
    attributes: dict[str, np.ndarray]
    categorical: list[str]
    rows: Mapping[Any, list[int]]  # of each graph

    def of(self, graph_id: Hashable) -> tuple[list[list[Any]], dict[str, list[Any]]]:
        """One graph's ids of nodes, and its attributes."""
        rows = self.rows.get(graph_id, [])
        _, *ids = self.keys.values()
        attributes = {key: x[rows].tolist() for key, x in self.attributes.items()}
        return [[column[row] for row in rows] for column in ids], attributes


def _read_table(table: Any, name: str, keys: list[str]) -> _Table:
    """Read a frame, whose first key holds the ids of the graphs."""
    if table is None:
        return _Table({key: [] for key in keys}, {}, [], {})
    if not is_frame(table):
        raise TypeError(f"{name} must be a data frame; got {type(table).__name__}.")
    if len(set(header := list(table.columns))) < len(header):
        raise ValueError(f"{name} has two columns of one name: {header}.")
    columns = {key: table[key].to_list() for key in header}
    for key in keys:
        if key not in columns:
            raise ValueError(f"{name} has no column {key!r}; it has {header}.")
        if missing := set(filter(_is_missing, set(columns[key]))):
            row = next(i for i, value in enumerate(columns[key]) if value in missing)
            raise ValueError(f"{name} has no {key!r} in row {row}.")
    rows = defaultdict(list)
    for row, graph_id in enumerate(columns[keys[0]]):
        rows[graph_id].append(row)
    return _Table(
        {key: columns[key] for key in keys},
        {str(key): object_array(columns[key]) for key in header if key not in keys},
        [str(key) for key in header if _is_categorical(table[key])],
        dict(rows),
    )


def _is_missing(value: Any) -> bool:
    return not isinstance(value, str) and str(value) in ("None", "nan", "<NA>", "NaT")


def _is_categorical(column: Any) -> bool:
    return str(column.dtype).lower().startswith(("categor", "enum"))


def _check_spelling(what: str, columns: Mapping[str, Iterable[Any]]) -> None:
    """Refuse an id that is a number in one place and text in another."""
    homes = {value: name for name, column in columns.items() for value in set(column)}
    for text in sorted(value for value in homes if isinstance(value, str)):
        number = None
        with suppress(ValueError):
            number = float(text)
        if number in homes:
            raise ValueError(
                f"The {what} id {text!r} is text in {homes[text]}, but a number in "
                f"{homes[number]}. Give the columns one type, as by dtype=str."
            )


def _warn_of_lost_edges(nodes: _Table, edges: _Table, order: list[Hashable]) -> None:
    strays = [graph_id for graph_id in edges.rows if graph_id not in nodes.rows]
    bare = [graph_id for graph_id in order if graph_id not in edges.rows]
    if strays and bare:
        warnings.warn(
            f"The graph {bare[0]!r} has no edges, while edges has a graph "
            f"{strays[0]!r} that nodes lacks. Spell the ids alike in both tables.",
            stacklevel=3,
        )


def _warn_of_double_edges(edges: _Table) -> None:
    arcs = {arc for arc in zip(*edges.keys.values(), strict=True) if arc[1] != arc[2]}
    if arcs and all((graph, target, source) in arcs for graph, source, target in arcs):
        warnings.warn(
            "Every edge is listed in both directions, so each counts twice, and its "
            "weights add up. Keep one row for each edge, or pass directed=True.",
            stacklevel=3,
        )


def _record(nodes: _Table, edges: _Table, graph_id: Hashable, directed: bool) -> Record:
    """One graph's rows, with the ends of its edges still as ids."""
    (ids,), node_columns = nodes.of(graph_id)
    (sources, targets), edge_columns = edges.of(graph_id)
    conventions: Any = {
        **{("node", key): LABEL for key in nodes.categorical},
        **{("edge", key): LABEL for key in edges.categorical},
        **find_bookkeeping(ids, node_columns, edge_columns),
    }
    return Record(
        ids, sources, targets, directed, node_columns, edge_columns, conventions
    )


def _with_indices(record: Record, name: str, ids: Sequence[Hashable]) -> Record:
    index = {node_id: i for i, node_id in enumerate(ids)}
    if len(index) < len(ids):
        repeated = next(n for i, n in enumerate(ids) if index[n] != i)
        raise ValueError(f"{name} lists the node {repeated!r} twice.")
    try:
        sources, targets = ([index[x] for x in column] for column in record[1:3])
    except KeyError as error:
        raise ValueError(
            f"{name} has an edge at the node {error}, which nodes lacks."
        ) from None
    return record._replace(ids=ids, sources=sources, targets=targets)


def graphs_from_tables(
    nodes: DataFrame | None,
    edges: DataFrame | None,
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
    :class:`GraphConverter` reads them; a categorical column holds labels. Their roles
    follow from the whole tables, whatever `order` picks from them.

    Parameters
    ----------
    nodes : pandas or polars DataFrame, or None
        A row for each node. With None, the nodes are the ends of the edges.
    edges : pandas or polars DataFrame, or None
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
    node_table = _read_table(nodes, "nodes", [graph, node])
    edge_table = _read_table(edges, "edges", [graph, source, target])
    order = list_samples(list(order), "order")
    _check_spelling(
        "graph", {"order": order, "nodes": node_table.rows, "edges": edge_table.rows}
    )
    ends = {f"edges[{key!r}]": edge_table.keys[key] for key in (source, target)}
    _check_spelling("node", {"nodes": node_table.keys[node], **ends})

    records = {
        graph_id: _record(node_table, edge_table, graph_id, directed)
        for graph_id in {**node_table.rows, **edge_table.rows}
    }
    chosen = chosen_roles(
        features=features,
        labels=labels,
        positions=positions,
        weight=weight,
        edge_labels=edge_labels,
        edge_features=edge_features,
    )
    names = {graph_id: f"The graph {graph_id!r}" for graph_id in [*records, *order]}
    wanted = []
    for graph_id in order:
        if graph_id not in records:
            raise ValueError(f"{names[graph_id]} is in order, but in neither table.")
        record = records[graph_id]
        ends_met = dict.fromkeys([*record.sources, *record.targets])
        ids = list(ends_met) if nodes is None else record.ids
        wanted.append(_with_indices(record, names[graph_id], ids))
    if nodes is not None:
        _warn_of_lost_edges(node_table, edge_table, order)
    if not directed:
        _warn_of_double_edges(edge_table)
    roles = settle_roles([*records.values()], [*names.values()], chosen)
    graphs, _ = graphs_from_records(wanted, [names[x] for x in order], roles)
    return object_array(graphs)
