"""Matching the nodes of two graphs."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils import check_array, check_random_state

from .._utils import RandomStateLike, check_number, check_option, one_blas_thread
from ..graph import (
    Graph,
    GraphLike,
    Schema,
    check_sizes,
    node_ids,
    places_of_ids,
    read_graphs,
    with_parts,
)
from ..preprocessing import ProximityGraph
from ._classic import CLASSIC, match_classic
from ._edge_matching import assess, match_structure
from ._engine import MAX_NODES, REGISTRATIONS
from ._noisy_copy import NoisyCopy
from ._point_matching import match_points

Seeds = Mapping[Hashable, Hashable] | Iterable[tuple[Hashable, Hashable]]

_LARGEST_COST = 1e5  # No evidence comes near this, and past it rounding would drown it.


@dataclass(frozen=True, eq=False, repr=False)
class Matching:
    """Correspondences between the nodes of a source and a target graph.

    Attributes
    ----------
    index_pairs : ndarray of shape (n_pairs, 2)
        Source and target node indices of the matched nodes, in source order.
    pairs : list of tuple
        The same pairs as node ids, so that ``dict(pairs)`` maps source to target.
    confidence : ndarray of shape (n_pairs,)
        How likely each pair is to be right, from 0 to 1.
    unmatched_source, unmatched_target : list
        Ids of the nodes that are in no pair.
    score : float
        The value of the objective; higher is better.

    Examples
    --------
    >>> from skgraphembed import Graph
    >>> from skgraphembed.matching import Matching
    >>> source = Graph([[0, 1], [1, 0]], node_ids=["a", "b"])
    >>> result = Matching.from_assignment(
    ...     source, 3, [2, -1], confidence=[0.9, 0.0], score=1.0
    ... )
    >>> result.pairs, result.unmatched_source, result.unmatched_target
    ([('a', 2)], ['b'], [0, 1])
    """

    index_pairs: NDArray[np.intp]
    pairs: list[tuple[Hashable, Hashable]]
    confidence: NDArray[np.float64]
    unmatched_source: list[Hashable]
    unmatched_target: list[Hashable]
    score: float

    @classmethod
    def from_assignment(
        cls,
        source: Graph,
        target: Graph | int,
        assignment: ArrayLike,
        *,
        confidence: ArrayLike,
        score: float,
    ) -> Self:
        """Build a matching from the target index of each source node.

        Parameters
        ----------
        source : Graph
            The source graph.
        target : Graph or int
            The target graph, or the number of its nodes when they have no ids.
        assignment : array-like of shape (n_source_nodes,)
            The target index of each source node, or -1 if it is unmatched.
        confidence : array-like of shape (n_source_nodes,)
            A confidence for each source node; those of unmatched nodes are dropped.
        score : float
            The value of the objective.

        Returns
        -------
        Matching
            The matching, in the graphs' node ids.
        """
        node_map = np.asarray(assignment, dtype=np.intp)
        rows = np.flatnonzero(node_map >= 0)
        index_pairs = np.column_stack([rows, node_map[rows]])
        source_ids = node_ids(source)
        target_ids = node_ids(target) if isinstance(target, Graph) else range(target)
        taken = set(node_map.tolist())
        return cls(
            index_pairs=index_pairs,
            pairs=[(source_ids[i], target_ids[j]) for i, j in index_pairs.tolist()],
            confidence=np.asarray(confidence, dtype=np.float64)[rows],
            unmatched_source=[
                source_ids[i] for i in np.flatnonzero(node_map < 0).tolist()
            ],
            unmatched_target=[v for j, v in enumerate(target_ids) if j not in taken],
            score=float(score),
        )

    def __repr__(self) -> str:
        return (
            f"Matching({len(self.pairs)} pairs, {len(self.unmatched_source)} source "
            f"and {len(self.unmatched_target)} target nodes unmatched, "
            f"score={self.score:.4g})"
        )


@one_blas_thread()
def match(
    source: GraphLike,
    target: GraphLike,
    *,
    method: str = "auto",
    registration: str = "auto",
    reflection: bool | str = "auto",
    unmatched_cost: float | str = "auto",
    seeds: Seeds | None = None,
    node_similarity: ArrayLike | None = None,
    random_state: RandomStateLike = None,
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
    registration : {"auto", "none", "translation", "scale", "rigid", "similarity", \
"affine"}, default="auto"
        The most by which the positions of the two graphs may differ; a simpler change
        is preferred. "scale" allows a shift and a change of size, "rigid" a shift and
        a turn, and "similarity" all three. "auto" adds a smooth warp, as large as the
        points call for.
    reflection : bool or "auto", default="auto"
        Whether a registration that turns may also mirror. "auto" allows it if the
        mirror image fits clearly better. The papers' methods cannot tell.
    unmatched_cost : float or "auto", default="auto"
        What each unmatched node costs, in nats: the higher, the more pairs. "auto"
        follows the share of the nodes that seem to have a counterpart.
    seeds : dict or iterable of pairs, default=None
        Known pairs of a source and a target node id. They are part of the result.
    node_similarity : array-like of shape (n_source_nodes, n_target_nodes), default=None
        Your own evidence that two nodes correspond, in any unit: the higher, the
        likelier. How far it can be trusted is estimated. It may be sparse, and the axes
        of a pandas frame are node ids.
    random_state : int, RandomState or None, default=None
        Has no effect, since every method is deterministic.
    max_nodes : int, default=5000
        Larger graphs are refused, as memory can grow with the square of their size.

    Returns
    -------
    Matching
        The pairs, as indices and as node ids. Its score is the log odds of "one graph
        is a noisy copy of the other" against "they are unrelated", less the luck of the
        search: at 0 or below, the match has failed.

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
    check_option("reflection", reflection, ["auto", True, False])
    check_number("unmatched_cost", unmatched_cost, also=["auto"])
    check_random_state(random_state)
    graphs, schema = read_graphs([source, target], name=["source", "target"])
    check_sizes(graphs, max_nodes, ["source", "target"])
    known, cost = _seed_indices(seeds, *graphs), None
    similarity = _similarity_table(node_similarity, *graphs)
    if not isinstance(unmatched_cost, str):
        cost = np.clip(unmatched_cost, -_LARGEST_COST, _LARGEST_COST)
    sizes = [(graph.n_nodes, graph.adjacency.nnz) for graph in graphs]
    node_map, confidence, score = np.full(sizes[0][0], -1), np.zeros(sizes[0][0]), 0.0

    if all(graph.n_nodes for graph in graphs):
        # The larger graph is the model, so the order of the arguments does not matter.
        sides = slice(None, None, -1 if sizes[0] > sizes[1] else 1)
        if similarity is not None and sizes[0] > sizes[1]:
            similarity = similarity.T
        pair = _pose(graphs[sides], schema, method, known[:, sides], similarity)
        if method != "auto":
            found = assess(pair, match_classic(pair, method, registration), cost)
        elif schema.n_dimensions:
            found = match_points(pair, cost, registration, reflection)
        else:
            found = match_structure(pair, cost)
        nodes = np.flatnonzero(found.node_map >= 0)
        ends = [pair.data_order[nodes], pair.model_order[found.node_map[nodes]]]
        rows, columns = ends[sides]
        node_map[rows], confidence[rows] = columns, found.confidence[nodes]
        score = found.score
    return Matching.from_assignment(
        graphs[0], graphs[1], node_map, confidence=confidence, score=score
    )


def _pose(
    graphs: list[Graph],
    schema: Schema,
    method: str,
    known: np.ndarray,
    similarity: np.ndarray | None,
) -> NoisyCopy:
    """Pair the graphs; for a method that needs edges, points get Delaunay's."""
    pair = NoisyCopy(graphs, schema, known, similarity)
    if pair.has_edges or not schema.n_dimensions or method in ("auto", "nearest"):
        return pair
    bare = [with_parts(graph, edge_labels=None, edge_features=None) for graph in graphs]
    graphs, schema = read_graphs(ProximityGraph().fit_transform(bare))
    return NoisyCopy(graphs, schema, known, similarity)


def _seed_indices(seeds: Seeds | None, source: Graph, target: Graph) -> np.ndarray:
    """Return the seeds as (k, 2) node indices."""
    if seeds is None:
        return np.empty((0, 2), np.intp)
    try:
        pairs = seeds.items() if isinstance(seeds, Mapping) else seeds
        ids = list(dict.fromkeys((first, second) for first, second in pairs))
    except TypeError, ValueError:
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


def _similarity_table(table: Any, source: Graph, target: Graph) -> np.ndarray | None:
    """Return `node_similarity` as an array, in the order of the graphs' nodes."""
    if table is None:
        return None
    shape = source.n_nodes, target.n_nodes
    if np.shape(table) != shape:
        raise ValueError(
            "node_similarity must have a row for each source node and a column for "
            f"each target node, so shape {shape}; got {np.shape(table)}."
        )
    if hasattr(table, "iloc"):
        axes = zip(table.axes, (source, target), strict=True)
        table = table.iloc[*(_node_places(axis, graph) for axis, graph in axes)]
    return check_array(
        table.toarray() if sparse.issparse(table) else table,
        dtype=np.float64,
        ensure_min_samples=0,
        ensure_min_features=0,
        input_name="node_similarity",
    )


def _node_places(axis: Any, graph: Graph) -> list[int]:
    """Return where each node is along an axis of `node_similarity`."""
    names, counting = axis.tolist(), list(range(graph.n_nodes))
    if (places := places_of_ids(names, node_ids(graph))) is not None:
        return places
    if names != counting:
        raise ValueError(
            f"An axis of node_similarity names other nodes than its graph has: "
            f"{names[:3]}. Label it with the node ids, or pass an array."
        )
    return counting
