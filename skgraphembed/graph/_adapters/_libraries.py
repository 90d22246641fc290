"""Graphs of networkx, igraph and rustworkx, whose attributes are the user's own."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

from .._record import BOOKKEEPING, Record
from .._schema import Schema
from ._bookkeeping import find_bookkeeping
from ._each import each

_PAYLOAD = "data"  # What to call a payload of rustworkx that has no fields.


def _columns(rows: Sequence[Mapping[Any, Any]]) -> dict[str, list[Any]]:
    keys = sorted(set().union(*rows), key=str)
    return {str(key): [row.get(key) for row in rows] for key in keys}


def _ends(edges: Sequence[Any], width: int) -> tuple[Any, ...]:
    return tuple(zip(*edges, strict=True)) if len(edges) else ((),) * width


def _are_ids(values: Sequence[Any]) -> bool:
    is_plain = all(type(value) in (int, str, tuple) for value in values)
    return is_plain and len(set(values)) == len(values)


def _networkx(graph: Any) -> Record:
    index = {node: i for i, node in enumerate(graph)}
    directed = graph.is_directed()
    sources, targets, attributes = [], [], []
    for node, neighbors in graph.adjacency():
        source = index[node]
        for neighbor, found in neighbors.items():
            if (target := index[neighbor]) >= source or directed:
                sources.append(source)
                targets.append(target)
                attributes.append(found)
    if graph.is_multigraph():  # It has a dict of the parallel edges for each pair.
        pairs = zip(sources, targets, attributes, strict=True)
        listed = [(u, v, one) for u, v, parallel in pairs for one in parallel.values()]
        sources, targets, attributes = _ends(listed, 3)
    ids, edges = list(index), _columns(attributes)
    nodes = _columns([found for _, found in graph.nodes(data=True)])
    is_gexf = "mode" in graph.graph and "edge_default" in graph.graph
    conventions = find_bookkeeping(ids, nodes, edges, labelled_by_ids=is_gexf)
    return Record(ids, sources, targets, directed, nodes, edges, conventions)


def _igraph(graph: Any) -> Record:
    nodes = {key: graph.vs[key] for key in graph.vs.attributes()}
    edges = {key: graph.es[key] for key in graph.es.attributes()}
    # igraph's own names, those it took from networkx, and those of a GraphML file.
    keys = [k for k in ("name", "_nx_name", "id") if k in nodes and _are_ids(nodes[k])]
    ids = nodes[keys[0]] if keys else range(graph.vcount())
    conventions = find_bookkeeping(ids, nodes, edges)
    conventions |= {("node", key): BOOKKEEPING for key in keys}
    sources, targets = _ends(graph.get_edgelist(), 2)
    return Record(ids, sources, targets, graph.is_directed(), nodes, edges, conventions)


def _fields(payload: Any, name: str) -> Mapping[Any, Any]:
    if isinstance(payload, Mapping):
        return payload
    if hasattr(payload, "__dataclass_fields__"):
        return {key: getattr(payload, key) for key in payload.__dataclass_fields__}
    return {} if payload is None else {name: payload}


def _rustworkx(graph: Any) -> Record:
    # Removed nodes leave gaps among the indices.
    index = {node: i for i, node in enumerate(graph.node_indices())}
    nodes = _columns([_fields(payload, _PAYLOAD) for payload in graph.nodes()])
    sources, targets, payloads = _ends(graph.weighted_edge_list(), 3)
    edges = _columns(
        [_fields(x, "weight" if isinstance(x, Real) else _PAYLOAD) for x in payloads]
    )
    keys = [k for k in ("__networkx_node__", _PAYLOAD) if k in nodes]
    keys = [key for key in keys if _are_ids(nodes[key])]
    ids = nodes[keys[0]] if keys else list(index)
    conventions = find_bookkeeping(ids, nodes, edges)
    conventions |= {("node", key): BOOKKEEPING for key in keys}
    return Record(
        ids,
        [index[node] for node in sources],
        [index[node] for node in targets],
        hasattr(graph, "in_degree"),
        nodes,
        edges,
        conventions,
    )


def from_networkx(
    graphs: Sequence[Any], names: Sequence[str], schema: Schema | None
) -> list[Record]:
    """Read graphs of any of networkx's classes."""
    return each(_networkx, graphs, names)


def from_igraph(
    graphs: Sequence[Any], names: Sequence[str], schema: Schema | None
) -> list[Record]:
    """Read igraph's graphs, whose vertex attribute ``name`` holds the ids."""
    return each(_igraph, graphs, names)


def from_rustworkx(
    graphs: Sequence[Any], names: Sequence[str], schema: Schema | None
) -> list[Record]:
    """Read rustworkx's graphs, whose payloads are attributes, weights or ids."""
    return each(_rustworkx, graphs, names)
