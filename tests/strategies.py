"""Random awkward graphs, and a way to compare graphs that ignores how they are held."""

import networkx as nx
import numpy as np
from hypothesis import strategies as st

KINDS = [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph]
IDS = st.one_of(
    st.integers(-5, 1000), st.text("abc", max_size=2), st.tuples(st.integers(0, 3))
)
REALS = st.integers(-20, 20).map(lambda tenths: tenths / 10 + 0.05)


@st.composite
def awkward_graphs(draw, kinds=KINDS):
    """Up to 7 nodes with any ids; loops, parallel edges, negative weights."""
    graph = draw(st.sampled_from(kinds))()
    ids = draw(st.lists(IDS, max_size=7, unique=True))
    for node in ids:
        graph.add_node(
            node,
            kind=draw(st.sampled_from("CNO")),
            mass=draw(REALS),
            pos=(draw(REALS), draw(REALS)),
        )
    if ids:
        ends = st.sampled_from(ids)
        for u, v in draw(st.lists(st.tuples(ends, ends), max_size=12)):
            # Weights of one sign for each pair, so parallel edges cannot cancel.
            sign = (-1) ** (ids.index(u) + ids.index(v))
            graph.add_edge(
                u,
                v,
                weight=sign * abs(draw(REALS)),
                bond=draw(st.sampled_from("-=")),
                length=draw(REALS),
            )
    return graph


def contents(graph):
    """A Graph as plain dicts, keyed by node id and by pair of ids."""
    ids = graph.node_ids or range(graph.n_nodes)

    def row(parts, index):
        tables = {part: getattr(graph, part) for part in parts}
        return {k: v[index].tolist() for k, v in tables.items() if v is not None}

    entries = graph.adjacency.tocoo()
    return {
        "directed": graph.directed,
        "nodes": {
            node: row(["features", "labels", "positions"], i)
            for i, node in enumerate(ids)
        },
        "edges": {
            (ids[u], ids[v]): (np.round(w, 9), row(["edge_labels", "edge_features"], k))
            for k, (u, v, w) in enumerate(
                zip(entries.row, entries.col, entries.data, strict=True)
            )
        },
    }


def named(graph, part, name):
    """The column of a Graph's part that came from the attribute `name`."""
    return getattr(graph, part)[:, graph.column_names[part].index(name)].tolist()
