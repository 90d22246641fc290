"""The result of matching two graphs."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..graph import Graph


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
        How firmly each pair is preferred to its alternatives, from 0 to 1.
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
    ) -> Matching:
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
        assignment = np.asarray(assignment, dtype=np.intp)
        rows = np.flatnonzero(assignment >= 0)
        index_pairs = np.column_stack([rows, assignment[rows]])
        source_ids, target_ids = node_ids(source), node_ids(target)
        taken = set(assignment.tolist())
        return cls(
            index_pairs=index_pairs,
            pairs=[(source_ids[i], target_ids[j]) for i, j in index_pairs.tolist()],
            confidence=np.asarray(confidence, dtype=np.float64)[rows],
            unmatched_source=[
                source_ids[i] for i in np.flatnonzero(assignment < 0).tolist()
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


def node_ids(graph: Graph | int) -> Sequence[Hashable]:
    """Return the ids of a graph's nodes: their indices, unless it has others."""
    if isinstance(graph, Graph):
        return graph.node_ids or range(graph.n_nodes)
    return range(graph)
