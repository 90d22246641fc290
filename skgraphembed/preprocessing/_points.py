"""What the steps that work on coordinates share."""

from collections.abc import Sequence

from ..graph import Graph, check_sizes

MAX_NODES = 10_000


def check_points(graphs: Sequence[Graph], max_nodes: int | None = None) -> None:
    """Require positions and, for work on all pairs of nodes, at most `max_nodes`."""
    for index, graph in enumerate(graphs):
        if graph.n_nodes and graph.positions is None:
            raise ValueError(
                f"X[{index}] has no positions. Pass an array of coordinates, "
                "Graph(positions=...), or a graph whose nodes have a 'pos' attribute."
            )
    if max_nodes is not None:
        check_sizes(graphs, max_nodes)
