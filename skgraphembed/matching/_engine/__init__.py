"""The alignment engine. Matches, distances and supergraphs all enter it by `align`.

`NetworkSearch` makes a start for sparse networks, without tables of all pairs.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ._annealing import EdgeGradient, soft_assign
from ._assignment import LEAST_GAIN, Floats, Indices, linear_assignment
from ._branch_and_bound import branch_and_bound
from ._edge_starts import EdgeBudget, search_edges
from ._layout import DataLayout, ModelLayout, channels, lay_out_data, lay_out_models
from ._local_search import POLISH_ROUNDS, confidences, polish
from ._networks import NetworkSearch, gains_of_pairs
from ._point_starts import PointBudget, point_starts
from ._problems import REGISTRATIONS, Problems, Registration, best_distinct, join
from ._propagation import Links

__all__ = [
    "BRISK",
    "LEAST_GAIN",
    "MAX_NODES",
    "MEND",
    "POLISH",
    "QUICK",
    "QUICK_POINTS",
    "REGISTRATIONS",
    "SCORE",
    "THOROUGH_EDGES",
    "Alignments",
    "Budget",
    "DataLayout",
    "EdgeGradient",
    "Floats",
    "Indices",
    "Links",
    "ModelLayout",
    "NetworkSearch",
    "PointBudget",
    "Problems",
    "Registration",
    "align",
    "best_distinct",
    "branch_and_bound",
    "channels",
    "gains_of_pairs",
    "lay_out_data",
    "lay_out_models",
    "linear_assignment",
    "soft_assign",
]

MAX_NODES = 5_000  # The default limit on either side: memory grows with its square.


class Budget(NamedTuple):
    """What a search tries, beyond the maps that it is given."""

    edges: EdgeBudget | None = None  # for problems without positions
    points: PointBudget | None = None  # for those with
    polish_rounds: int = POLISH_ROUNDS
    n_best: int = 1  # the most maps to return for each problem


# A quick search is for many alignments, each to a model that pools several graphs. The
# survivors roughly halve every few steps, as poor rotations soon fall behind.
QUICK_EDGES = EdgeBudget(
    beam_width=24,
    n_roots=3,
    n_spatial_roots=3,
    roots_per_round=2,
    n_angles=8,
    survivors=(16, 16, 8, 8, 4, 4, 2, 2, 1, 1, 1),
    anneal_sparse=False,
    regrow_rounds=1,
    reannealed_rounds=0,
    regrow_roots=1,
)
THOROUGH_EDGES = EdgeBudget(
    beam_width=32,
    n_roots=28,
    n_spatial_roots=28,
    roots_per_round=4,
    n_angles=12,
    survivors=(28, 28, 14, 14, 14, 6, 6, 6, 3, 3, 3, 3, 2, 2, 2, 2),
    anneal_sparse=True,
    regrow_rounds=3,
    reannealed_rounds=1,
    regrow_roots=2,
)
# With beams beside them, fewer and shorter runs lose under a nat of an alignment. On
# large spatial graphs, annealing in every round makes up for the further roots.
BRISK_EDGES = THOROUGH_EDGES._replace(
    n_spatial_roots=8,
    survivors=(16, 12, 8, 6, 4, 3, 2, 2, 1, 1, 1, 1),
    reannealed_rounds=3,
)
# Screening mends half a step of 30 degrees; a narrow beam then lets the edges speak.
QUICK_POINTS = PointBudget(n_angles=12, n_screened=2, beam_width=4, from_identity=True)

SCORE, POLISH = Budget(polish_rounds=0), Budget()
QUICK, BRISK = Budget(QUICK_EDGES, QUICK_POINTS), Budget(BRISK_EDGES, QUICK_POINTS)
MEND = BRISK._replace(edges=BRISK_EDGES._replace(roots_per_round=0))


class Alignments(NamedTuple):
    """The maps found, problem by problem, and the best of a problem first."""

    node_map: np.ndarray  # each data node's model node, or -1; the maps end to end
    score: np.ndarray  # (n_maps,)
    transform: np.ndarray  # (n_maps, d, d + 1): [linear | shift]
    confidence: np.ndarray  # like `node_map`, or empty if it was not asked for


def align(
    problems: Problems,
    budget: Budget,
    starts: Sequence[np.ndarray] = (),
    *,
    temperature: float | None = None,
) -> Alignments:
    """Find the partial one-to-one maps from data to model nodes that score highest.

    The score of a map ``f`` under a registration ``T`` is::

        sum over matched i of      U[i, f(i)] + log N(x[i]; T(mean[f(i)]), var[f(i)])
        + sum over edges (i, j) of sum_k value[edge, k] * edge_gain[k, f(i), f(j)]
        + sum over pairs (i, j) of pair_gain[f(i), f(j)]
        - the penalty on T

    where ``U`` holds the node gains, and edges and pairs count only if both ends are
    matched. Gains are in nats, and the empty map scores 0. A result depends neither on
    the other problems nor on the order of the data nodes.

    Each of the `starts` has a map for every problem, end to end; no result scores less.
    With a `temperature`, each pair also gets its probability among the maps that are
    one move away, whose scores are divided by it.
    """
    maps = [problems.read(start) for start in starts]
    by_edges, by_points = budget.edges, budget.points
    if by_edges and len(problems.node_gain) and not problems.d:
        found = search_edges(problems, by_edges, [polish(problems, m) for m in maps])
    else:
        if by_points and len(problems.node_gain) and problems.d:
            maps += point_starts(problems, by_points)
        found = polish(problems, join(maps or [problems.read()]), budget.polish_rounds)
    if len(found.problem) > len(problems.n):
        found = found.best(budget.n_best)

    confidence = np.empty(0)
    if temperature is not None:
        confidence = problems.write(found, confidences(problems, found, temperature))
    matched = found.node_map < problems.m[found.problem, None]
    node_map = problems.write(found, np.where(matched, found.node_map, -1))
    return Alignments(node_map, found.score, found.transform, confidence)
