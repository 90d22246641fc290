"""When the nodes of different graphs may be taken for the same nodes."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence

from ._graph import Graph, node_ids
from ._schema import Schema

_SHARED_IDS = 0.75  # Ids are shared if the distinct ones are at most this part of all.
_NEARLY_COMPLETE = 0.75  # The share of pairs with an edge, in a connectivity matrix.


def given_nodes(
    graphs: Sequence[Graph], correspondence: str
) -> tuple[int, tuple[Hashable, ...] | None]:
    """The number of nodes in the given correspondence, and any ids of theirs."""
    if correspondence != "index" and any(graph.node_ids for graph in graphs):
        counts = Counter(name for graph in graphs for name in node_ids(graph))
        shared = len(graphs) == 1 or len(counts) <= _SHARED_IDS * counts.total()
        if correspondence == "ids" or shared:
            return len(counts), tuple(counts)
    return max(graph.n_nodes for graph in graphs), None


def may_correspond(graphs: Sequence[Graph], schema: Schema) -> bool:
    """Whether the graphs share names, or are connectivity matrices of the same nodes.

    A mere order or numbering of the nodes often gives the class away by accident.
    """
    if not schema.weighted and not any(
        graph.node_ids and type(graph.node_ids[0]) is not int for graph in graphs
    ):
        return False
    n_nodes, ids = given_nodes(graphs, "auto")
    if ids is not None and len({re.sub(r"-?\d+", "", str(x)) for x in ids}) > 1:
        return True
    if ids is None and any(g.node_ids or 0 < g.n_nodes < n_nodes for g in graphs):
        return False
    n_entries = sum(len(graph.adjacency.data) for graph in graphs)
    n_pairs = sum(graph.n_nodes * (graph.n_nodes - 1) for graph in graphs)
    return schema.weighted and n_entries >= _NEARLY_COMPLETE * n_pairs
