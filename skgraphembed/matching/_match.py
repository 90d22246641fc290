"""Matching the nodes of two graphs."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .._utils import check_limit, check_number, check_option
from ..graph import Graph, Schema, read_graphs, with_parts
from ..preprocessing import ProximityGraph
from ._auto import assess, match_structure
from ._auto_points import match_points
from ._classic import CLASSIC, match_classic
from ._engine import MAX_NODES
from ._pair import Pair
from ._result import Matching, node_ids
from ._search import REGISTRATIONS

Seeds = Mapping[Hashable, Hashable] | Iterable[tuple[Hashable, Hashable]]


def match(
    source: Any,
    target: Any,
    *,
    method: str = "auto",
    registration: str = "auto",
    unmatched_cost: float | str = "auto",
    seeds: Seeds | None = None,
    random_state: Any = None,
    max_nodes: int = MAX_NODES,
) -> Matching:
    """Find which nodes of two graphs correspond.

    Either graph may be the larger, and both may have nodes without a counterpart.

    Parameters
    ----------
    source, target : graph
        A :class:`~skgraphembed.Graph`, a networkx, PyTorch Geometric or RDKit object,
        or an adjacency matrix. Both must carry the same kinds of attribute.
    method : {"auto", "graduated", "relaxation", "seriation", "svd", "nearest"}, \
default="auto"
        "auto" searches for the most likely map, given all that the graphs carry: edges,
        direction, weights, labels, features and positions. The others are graduated
        assignment (Gold and Rangarajan), discrete relaxation (Wilson and Hancock),
        spectral seriation (Robles-Kelly and Hancock), EM with a singular value
        decomposition (Luo and Hancock), and nearest neighbours between nodes.
    registration : {"auto", "none", "translation", "similarity", "affine"}, \
default="auto"
        How the positions of the two graphs may differ. "similarity" allows a shift, a
        turn, a mirror image and a scale. "auto" adds a smooth warp, as large as the
        points call for.
    unmatched_cost : float or "auto", default="auto"
        What each unmatched node costs, in nats: the higher, the more pairs. "auto"
        follows the share of the nodes that seem to have a counterpart.
    seeds : dict or iterable of pairs, default=None
        Known pairs of a source and a target node id. They are part of the result.
    random_state : int, RandomState or None, default=None
        Has no effect, since every method is deterministic.
    max_nodes : int, default=5000
        Larger graphs are refused, as memory grows with the square of their size.

    Returns
    -------
    Matching
        The pairs, as indices and as node ids. Its score is a log likelihood ratio of
        "one graph is a noisy copy of the other" to "they are unrelated".

    See Also
    --------
    pairwise_distances : Edit distances between many graphs.
    skgraphembed.Supergraph.align : Matches many graphs to one prototype.

    Examples
    --------
    >>> import networkx as nx
    >>> from skgraphembed.matching import match
    >>> source, target = nx.path_graph("abc"), nx.path_graph("wxyz")
    >>> result = match(source, target, seeds={"a": "z"})
    >>> result.pairs, result.unmatched_target
    ([('a', 'z'), ('b', 'y'), ('c', 'x')], ['w'])
    """
    check_option("method", method, ["auto", *CLASSIC])
    check_option("registration", registration, ["auto", *REGISTRATIONS])
    check_number("unmatched_cost", unmatched_cost, also=["auto"])
    check_random_state(random_state)
    names = ["source", "target"]
    (source, target), schema = read_graphs([source, target], name=names)
    for name, graph in zip(names, (source, target), strict=True):
        check_limit(name, graph.n_nodes, "nodes", "max_nodes", max_nodes)
    known = _seed_indices(seeds, source, target)
    # No evidence comes near these bounds, and past them rounding would drown it.
    cost = (
        None if isinstance(unmatched_cost, str) else np.clip(unmatched_cost, -1e5, 1e5)
    )

    assignment, confidence = np.full(source.n_nodes, -1), np.zeros(source.n_nodes)
    score = 0.0
    if source.n_nodes and target.n_nodes:
        # The larger graph is the model, so the order of the arguments does not matter.
        sizes = [(graph.n_nodes, graph.adjacency.nnz) for graph in (source, target)]
        sides = slice(None, None, -1 if sizes[0] > sizes[1] else 1)
        pairs, sureness, score = _match_to_larger(
            [source, target][sides], schema, known[:, sides], method, registration, cost
        )
        rows, columns = pairs[:, sides].T
        assignment[rows], confidence[rows] = columns, sureness
    return Matching.from_assignment(
        source, target, assignment, confidence=confidence, score=score
    )


def _match_to_larger(
    graphs: list[Graph],
    schema: Schema,
    known: np.ndarray,
    method: str,
    registration: str,
    unmatched_cost: float | None,
) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the index pairs, their confidences and the score."""
    pair = Pair(graphs, schema)
    if schema.n_dimensions and not pair.has_edges and method not in ("auto", "nearest"):
        # These methods need edges, and their papers take the Delaunay graph.
        bare = [with_parts(g, edge_labels=None, edge_features=None) for g in graphs]
        pair = Pair(*read_graphs(ProximityGraph().fit_transform(bare)))
    seeds = np.full(pair.n, -1)
    seeds[pair.data_order.argsort()[known[:, 0]]] = pair.model_order.argsort()[
        known[:, 1]
    ]

    if method != "auto":
        assignment = match_classic(pair, method, seeds, registration)
        solution = assess(pair, assignment, seeds, unmatched_cost)
    elif schema.n_dimensions:
        solution = match_points(pair, seeds, unmatched_cost, registration)
    else:
        solution = match_structure(pair, seeds, unmatched_cost)
    nodes = np.flatnonzero(solution.assignment < pair.m)
    pairs = [pair.data_order[nodes], pair.model_order[solution.assignment[nodes]]]
    return np.column_stack(pairs), solution.confidence[nodes], solution.score


def _seed_indices(seeds: Seeds | None, source: Graph, target: Graph) -> np.ndarray:
    """Return the seeds as (k, 2) node indices."""
    if seeds is None:
        return np.empty((0, 2), np.intp)
    try:
        pairs = seeds.items() if isinstance(seeds, Mapping) else seeds
        ids = list(dict.fromkeys((first, second) for first, second in pairs))
    except (TypeError, ValueError):
        raise ValueError(
            f"seeds must be a dict or pairs of (source id, target id); got {seeds!r}."
        ) from None
    indices = np.empty((len(ids), 2), np.intp)
    for side, (name, graph) in enumerate([("source", source), ("target", target)]):
        unused = {node: index for index, node in enumerate(node_ids(graph))}
        for row, node in enumerate(seed[side] for seed in ids):
            if node not in unused:
                fault = (
                    "twice" if node in node_ids(graph) else "but there is no such node"
                )
                raise ValueError(
                    f"seeds names the {name} node {node!r} {fault}. Give each seed as "
                    "(source id, target id), and each node at most one partner."
                )
            indices[row, side] = unused.pop(node)
    return indices
