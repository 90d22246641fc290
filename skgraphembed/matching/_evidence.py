"""What a map is worth, once the luck of having searched for it is taken off.

The best of very many maps always looks good. A score is therefore a Bayes factor: the
map pays its own prior, and "unrelated" may explain the data's edges by its triangles
and its degrees, which a search would otherwise line up and take the credit for.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln, entr, expit, gammaln

from .._utils import jit
from ._engine import Links
from ._graph_pair import KEPT_EDGES, GraphPair

# How the images of two data nodes are related.
_UNMATCHED, _FAR, _ONE_PATH, _TWO_PATHS, _LINKED = range(_N_RELATIONS := 5)
# First guesses: the chance of an edge whose images are far, or joined by one or two
# paths, beside that without a model.
_NEW_EDGE_RATES = np.array([0.1, 0.5, 1.0])
_PRIOR_COUNT = 0.5  # The sightings of its rarer outcome that a guess is worth.
# The share of their entropy that degrees cost "unrelated", whose use of them is crude.
_DEGREE_CHARGE = 0.4
# Two meshes are more alike than their triangles say: by these nats for each edge that
# closes one, of which a triangulation has so many for each node.
_MESH_LUCK, _MESH_EDGES = 0.6, 1.5
# The log odds that a map holds are linear in its score for each pair, as fitted to
# trials. The score gets some nats more, as the graphs of a call tend to be related.
_SLOPE, _INTERCEPT, _RELATED_ODDS = 3.5, -0.7, 8.0
_HOPELESS, _SCORE_ERROR = -25.0, 5.0  # Below this score, give or take, nothing holds.


class Found(NamedTuple):
    """A map in which -1 is unmatched, each pair's probability, and the map's score."""

    node_map: np.ndarray
    confidence: np.ndarray
    score: float


def judge(
    pair: GraphPair,
    node_map: np.ndarray,
    sureness: np.ndarray,
    *,
    by_positions: float = 0.0,
    edge_weight: float = 1.0,
) -> Found:
    """Score a map, and scale each pair's `sureness` by the chance that the map holds.

    The sureness is a pair's probability if the rest of the map is right. Seeds are
    given, so they are certain and cost nothing.
    """
    free = pair.seeds < 0
    score = map_evidence(pair.m - (~free).sum(), node_map[free], sureness[free])
    score += attribute_evidence(pair, node_map) + by_positions
    if pair.has_edges and edge_weight:
        score += edge_weight * structure_evidence(pair, node_map)
    per_pair = (score + _RELATED_ODDS) / (np.count_nonzero(node_map >= 0) or 1)
    holds = expit(_SLOPE * per_pair + _INTERCEPT)
    holds *= expit((score - _HOPELESS) / _SCORE_ERROR)
    return Found(node_map, np.where(free, sureness * holds, 1), float(score))


def attribute_evidence(pair: GraphPair, node_map: np.ndarray) -> float:
    """Return by how many nats the matched nodes and edges resemble each other."""
    trust = pair.estimate_reliability(node_map)
    total = pair.matched_gains(trust, node_map).sum()
    if pair.values.shape[1] > 1:
        edges, twins = pair.kept_edges(node_map)
        total += np.vdot(pair.values[edges], pair.edge_gain(trust)[twins])
    return float(total)


def structure_evidence(pair: GraphPair, node_map: np.ndarray) -> float:
    """Return by how many nats the model helps to predict edges and their direction."""
    total = edge_evidence(pair.links(0), model := pair.links(1), node_map)
    chance = (len(pair.values) - pair.n_data_edges) / len(model.neighbor)
    if pair.directed and chance < 1:
        _, a, b = pair.matched_edges(node_map)
        along, against = pair.model_edges(a, b) >= 0, pair.model_edges(b, a) >= 0
        counts = np.bincount(along[along | against], minlength=2)
        total += _log_marginal(counts, chance + (1 - chance) * KEPT_EDGES)
        total -= float(counts @ np.log([1 - chance, chance]))
    return total


def map_evidence(m: int, node_map: np.ndarray, sureness: np.ndarray) -> float:
    """Return the log prior of a map, and of those that are as good a few swaps away.

    `sureness` is each node's probability among those. The prior prefers few unmatched
    nodes, and is even among the maps of one size.
    """
    sureness = sureness[node_map >= 0].clip(1 / max(m, 1), 1)
    n, k = len(node_map), len(sureness)
    n_maps = gammaln([n + 1, m + 1]).sum()
    n_maps -= gammaln([k + 1, n - k + 1, m - k + 1]).sum()
    # For j interchangeable nodes this is Stirling's log j!.
    n_as_good = (sureness - 1 - np.log(sureness)).sum()
    return float(n_as_good - n_maps - np.log((n - k + 1) * (n - k + 2)))


def edge_evidence(data: Links, model: Links, node_map: np.ndarray) -> float:
    """Return by how many nats the model's links help to predict the data's.

    The data's pairs of nodes are predicted one by one, in breadth-first order. Either
    hypothesis knows whether an edge would close a triangle with earlier ones.
    """
    level = np.log2(np.diff(data.offsets) + 1).astype(np.intp)
    counts = np.zeros((_N_RELATIONS, 2, 2 * level.max() + 1, 2))
    _count_pairs(*data[:2], *model[:2], node_map, level, counts)

    by_degree, by_relation = counts.sum(axis=0), counts.sum(axis=2)
    plain = by_degree.sum(axis=1)
    rate = (plain[:, 1] + 0.5) / (plain.sum(axis=1) + 1)
    levels_cost = (
        _DEGREE_CHARGE * len(level) * entr(np.bincount(level) / len(level)).sum()
    )
    unrelated = max(
        _log_marginal(plain, rate),
        _log_marginal(by_degree, rate[:, None]) - levels_cost,
    )
    closure = max(1 - rate[0] / rate[1], 0)
    unrelated += _MESH_LUCK * closure * min(plain[1, 1], _MESH_EDGES * len(level))
    guess = [rate, *np.outer(_NEW_EDGE_RATES, rate), rate + (1 - rate) * KEPT_EDGES]
    return _log_marginal(by_relation, np.array(guess)) - unrelated


def _log_marginal(counts: np.ndarray, guess: np.ndarray | float) -> float:
    """The log probability of (absent, present) counts, whose rates are near `guess`."""
    weight = _PRIOR_COUNT / np.minimum(guess, 1 - guess)
    absent, present = weight * (1 - guess), weight * guess
    posterior = betaln(absent + counts[..., 0], present + counts[..., 1])
    return float((posterior - betaln(absent, present)).sum())


@jit
def _count_pairs(
    offsets: NDArray[np.intp],
    neighbor: NDArray[np.intp],
    model_offsets: NDArray[np.intp],
    model_neighbor: NDArray[np.intp],
    node_map: NDArray[np.intp],
    level: NDArray[np.intp],
    counts: NDArray[np.float64],
) -> None:
    """Count the data's pairs by relation, closure, summed degree level and presence."""
    n, m = len(node_map), len(model_offsets) - 1
    order, rank = np.full(n, -1), np.full(n, -1)
    closes, linked = np.full(n, -1), np.full(n, -1)
    relation = np.full(m, -1)
    root = n_seen = 0
    for step in range(n):
        if step == n_seen:
            while rank[root] >= 0:
                root += 1
            order[step], rank[root], n_seen = root, step, step + 1
        i = order[step]
        for k in neighbor[offsets[i] : offsets[i + 1]]:
            linked[k] = i
            if rank[k] < 0:
                order[n_seen], rank[k], n_seen = k, n_seen, n_seen + 1
            elif rank[k] < step:
                for j in neighbor[offsets[k] : offsets[k + 1]]:
                    if rank[j] > rank[k]:
                        closes[j] = i
        a = node_map[i]
        for b in range(m):
            relation[b] = _FAR if a >= 0 else _UNMATCHED
        if a >= 0:
            near = model_neighbor[model_offsets[a] : model_offsets[a + 1]]
            for c in near:
                for b in model_neighbor[model_offsets[c] : model_offsets[c + 1]]:
                    relation[b] = min(relation[b] + 1, _TWO_PATHS)
            for c in near:
                relation[c] = _LINKED
        for j in order[:step]:
            kind = relation[node_map[j]] if node_map[j] >= 0 else _UNMATCHED
            closure, presence = int(closes[j] == i), int(linked[j] == i)
            counts[kind, closure, level[i] + level[j], presence] += 1
