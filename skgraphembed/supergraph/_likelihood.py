"""From sufficient statistics to probabilities, and to the gains of an alignment.

Supergraph node a occurs with probability ``node_probability[a]``. A Poisson number of
further nodes, the clutter, comes from the background. Two occurring supergraph nodes
are joined with ``edge_probability[a, b]``, and any other pair at the clutter's density.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from .._utils import jit
from ._attributes import Spread, agreement, prior_strength
from ._encoding import CONSTANT, EDGES, GRAPHS, LOOPS, NODES, PAIRS, Encoder
from ._sufficient_statistics import Statistics

# Pseudo-counts, as (hits, trials). They keep every rate off 0 and 1, and little more.
_EDGE_COUNTS, _LOOP_COUNTS = (0.1, 0.2), (0.01, 0.02)
_MISSING_COUNTS = 1, 4  # of a node that another graph had
_CLUTTER_PAIRS = 20  # at the whole graph's density, since clutter is scarce
_LEAST_CLUTTER = 0.1  # nodes, over all the graphs
_UNSEEN_FIXED, _NEVER = 0.1, 1e-12  # discounts for a named node not yet seen; padding
_ODDS_SHRINKAGE = 0.01  # of a level's counts; its odds ratio stays within about 100
# Absolute discounting takes about this from each count in the long run. It gets there
# as (1 - n ** -0.5) ** 2, or a node that all n graphs had could never be missing.
_FULL_DISCOUNT = 0.7
# Only one alignment is scored, which undercounts nodes that are told apart weakly. If
# clutter could be commoner than this for each graph and node, it would take them all.
_CLUTTER_PER_GRAPH, _NODES_PER_CLUTTER = 0.5, 20
# Levels by the root of the common neighbours; odd numbers keep fractions off the edges.
_N_LEVELS, _LEVEL_SCALE, _LEVEL_SHIFT = 9, 3.3, 0.31
_MEMO_SLOTS = 32  # For each level: the numbers of trials whose logarithms are kept.


class Prior(NamedTuple):
    """The smoothing of a family of supergraphs, learned from their own statistics."""

    discount: float  # the chance that a node of one graph is missing from another
    closure: np.ndarray  # the odds of an edge over the density's, by `_closeness`
    edge_strength: float  # of the Beta prior on edge probabilities
    nodes: Spread
    edges: Spread


class Model(NamedTuple):
    """Several supergraphs, padded to m nodes.

    A graph's log-likelihood is what it would have as pure clutter, which is linear in
    its totals, plus the gains of its matched nodes, pairs and edges.
    """

    sizes: np.ndarray  # (n_models,)
    node_probability: np.ndarray  # (n_models, m)
    edge_probability: np.ndarray  # (n_models, m, m)
    total_gain: np.ndarray  # (n_models, 6)
    node_gain: np.ndarray  # (n_models, m, node width)
    pair_gain: np.ndarray  # (n_models, m, m)
    edge_gain: np.ndarray  # (n_models, m, m, edge width)
    means: np.ndarray  # (n_models, m, d) of the registered coordinates
    variances: np.ndarray  # (n_models, m)


def _rates(statistics: Statistics) -> tuple[np.ndarray, np.ndarray]:
    """Each model's density of edges, and its rate of self-loops."""
    totals = statistics.totals
    density = (totals[:, EDGES] + _EDGE_COUNTS[0]) / (
        totals[:, PAIRS] + _EDGE_COUNTS[1]
    )
    loops = (totals[:, LOOPS] + _LOOP_COUNTS[0]) / (totals[:, NODES] + _LOOP_COUNTS[1])
    return density, loops


def _level_rates(density: np.ndarray, loop_rate: np.ndarray) -> np.ndarray:
    """The rate that each level of `_closeness` is set against, in each model."""
    return np.column_stack([density] * (_N_LEVELS - 1) + [loop_rate])


def _clutter_density(
    statistics: Statistics, density: np.ndarray, directed: bool
) -> np.ndarray:
    """The density of the pairs with an unmatched end, smoothed towards the whole's."""

    def unmatched(column: int, matched: np.ndarray) -> np.ndarray:
        counted = matched.sum(axis=(1, 2)) - matched.trace(axis1=1, axis2=2)
        return statistics.totals[:, column] - counted / (1 if directed else 2)

    edges = unmatched(EDGES, statistics.edge_sum[..., 0])
    pairs = unmatched(PAIRS, statistics.pair_count)
    return (edges + _CLUTTER_PAIRS * density) / (pairs + _CLUTTER_PAIRS)


def _closeness(statistics: Statistics) -> np.ndarray:
    """A level for each pair of nodes, from their expected number of common neighbours.

    Self-loops have the last level to themselves.
    """
    share = statistics.node_count / np.maximum(statistics.n_graphs, 1)[:, None]
    worth = _LEVEL_SCALE**2 * share  # of each node as a neighbour, in squared levels
    return _count_neighbors(statistics.edge_sum, statistics.pair_count, worth)


@jit
def _count_neighbors(
    edge_sum: np.ndarray, pair_count: np.ndarray, worth: np.ndarray
) -> np.ndarray:
    n_models, m = worth.shape
    levels = np.empty((n_models, m, m), np.uint8)
    # How often each edge occurs when both of its ends do.
    onward, common = np.empty((m, m), np.float32), np.empty(m, np.float32)
    for k in range(n_models):
        for a in range(m):
            for b in range(m):
                onward[a, b] = edge_sum[k, a, b, 0] / max(pair_count[k, a, b], 1.0)
            onward[a, a] = 0
        for a in range(m):
            common[:] = 0
            for c in range(m):
                if onward[a, c] > 0:
                    by_way = np.float32(onward[a, c] * worth[k, c])
                    for b in range(m):
                        common[b] += by_way * onward[c, b]
            for b in range(m):
                level = np.sqrt(abs(common[b])) + _LEVEL_SHIFT
                levels[k, a, b] = level if level < _N_LEVELS - 2 else _N_LEVELS - 2
            levels[k, a, a] = _N_LEVELS - 1
    return levels


def _expected_edges(rate: np.ndarray, odds_ratio: np.ndarray) -> np.ndarray:
    scaled = rate * odds_ratio
    return scaled / (1 - rate + scaled)


def fit_prior(statistics: Statistics, encoder: Encoder) -> Prior:
    """Learn how far one graph of a supergraph predicts another."""
    count = statistics.node_count
    others = np.maximum(statistics.n_graphs[:, None] - 1, 1)
    compared = count * (statistics.n_graphs[:, None] > 1)
    missing = (compared * (1 - (count - 1) / others)).sum()
    discount = (missing + _MISSING_COUNTS[0]) / (compared.sum() + _MISSING_COUNTS[1])

    # Mantel and Haenszel's odds ratio of each level against the density.
    seen = statistics.pair_count > 0
    edge_sum, trials = statistics.edge_sum[seen], statistics.pair_count[seen]
    levels = _closeness(statistics)[seen].astype(np.intp)
    model = np.arange(len(seen)).repeat(np.count_nonzero(seen, axis=(1, 2)))
    rate = _level_rates(*_rates(statistics))[model, levels]
    more = np.bincount(levels, edge_sum[:, 0] * (1 - rate), _N_LEVELS)
    less = np.bincount(levels, (trials - edge_sum[:, 0]) * rate, _N_LEVELS)
    pull = 1 + _ODDS_SHRINKAGE * (more + less)
    closure = (more + pull) / (less + pull)

    terms = agreement(edge_sum[:, 0], trials, _expected_edges(rate, closure[levels]))
    return Prior(
        min(float(discount), _FULL_DISCOUNT),
        closure,
        float(prior_strength(*(term.sum() for term in terms))),
        encoder.nodes.spread(statistics.node_sum[count > 1]),
        encoder.edges.spread(edge_sum),
    )


def node_gaussians(
    node_sum: np.ndarray, prior: Prior, encoder: Encoder
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of each node's reals; registered ones are isotropic."""
    mean, variance = encoder.nodes.gaussians(node_sum, prior.nodes)
    if d := encoder.n_registered:
        variance[..., -d:] = variance[..., -d:].mean(axis=-1, keepdims=True)
    return mean, variance


def _smoothed_edges(
    statistics: Statistics, prior: Prior, rates: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each edge's probability, and the gains of its pair and itself over `rates`."""
    expected = _expected_edges(_level_rates(*_rates(statistics)), prior.closure)
    counts = statistics.edge_sum, statistics.pair_count
    return _smooth(
        *counts, _closeness(statistics), expected, prior.edge_strength, rates
    )


@jit
def _smooth(
    edge_sum: np.ndarray,
    pair_count: np.ndarray,
    levels: np.ndarray,
    expected: np.ndarray,
    strength: float,
    rates: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Most pairs share their counts with many others, so results are memoised."""
    shape = levels.shape
    probability, pair_gain, edge_gain = (
        np.empty(shape),
        np.empty(shape),
        np.empty(shape),
    )
    memo = np.empty((5, _N_LEVELS * _MEMO_SLOTS))
    memo_hits, memo_trials, p, by_pair, by_edge = memo
    for k in range(len(levels)):
        memo_hits[:] = np.nan
        for a in range(shape[1]):
            for b in range(shape[2]):
                hits, trials = edge_sum[k, a, b, 0], pair_count[k, a, b]
                level = levels[k, a, b]
                s = np.uintp(level * _MEMO_SLOTS + int(trials) % _MEMO_SLOTS)
                if memo_hits[s] != hits or memo_trials[s] != trials:
                    memo_hits[s], memo_trials[s] = hits, trials
                    p[s] = (hits + strength * expected[k, level]) / (trials + strength)
                    by_pair[s] = math.log((1 - p[s]) / (1 - rates[k, level]))
                    by_edge[s] = math.log(p[s] / rates[k, level]) - by_pair[s]
                probability[k, a, b] = p[s]
                pair_gain[k, a, b], edge_gain[k, a, b] = by_pair[s], by_edge[s]
    return probability, pair_gain, edge_gain


def edge_probabilities(statistics: Statistics, prior: Prior) -> np.ndarray:
    """The models' edge probabilities, without the floor that is left for surprises.

    A supergraph that has seen no self-loop, or no edge, gives them probability zero.
    """
    seen = statistics.totals[:, [EDGES, LOOPS]] > 0
    probability, *_ = _smoothed_edges(
        statistics, prior, _level_rates(*_rates(statistics))
    )
    return probability * seen[:, np.eye(statistics.m, dtype=int)]


def estimate(statistics: Statistics, prior: Prior, encoder: Encoder) -> Model:
    """The smoothed supergraphs of `statistics`."""
    totals, node_sum, _, edge_sum = statistics
    n_graphs = np.maximum(totals[:, GRAPHS, None], 1)

    # Absolute discounting: what each node gives up is the rate of nodes not seen yet.
    floor = np.where(np.arange(statistics.m) < encoder.n_fixed, _UNSEEN_FIXED, _NEVER)
    maturity = (1 - n_graphs**-0.5) ** 2
    discount = prior.discount + (_FULL_DISCOUNT - prior.discount) * maturity
    count = np.maximum(statistics.node_count - discount, floor * discount)
    node_probability = count / n_graphs
    matched = statistics.node_count.sum(axis=1)
    most = (
        _CLUTTER_PER_GRAPH * totals[:, GRAPHS] + totals[:, NODES] / _NODES_PER_CLUTTER
    )
    clutter = np.minimum(totals[:, NODES] - matched, most) + matched - count.sum(axis=1)
    clutter = np.maximum(clutter, _LEAST_CLUTTER) / n_graphs[:, 0]

    mean, variance = node_gaussians(node_sum, prior, encoder)
    labels = encoder.nodes.label_probability(node_sum, prior.nodes)
    node_gain = encoder.nodes.gains(labels, mean, variance)
    node_gain[..., 0] += logit(node_probability) - np.log(clutter)[:, None]

    density, loop_rate = _rates(statistics)
    density = _clutter_density(statistics, density, encoder.schema.directed)
    edge_probability, pair_gain, edge_gain = _smoothed_edges(
        statistics, prior, _level_rates(density, loop_rate)
    )
    edge_gain = edge_gain[..., None]
    if edge_sum.shape[-1] > 1:
        # Where no edge was seen, its attributes are the background's and gain nothing.
        seen = edge_sum[..., 0] > 0
        attributes = np.zeros(edge_sum.shape)
        attributes[seen] = encoder.edges.gains(
            encoder.edges.label_probability(edge_sum[seen], prior.edges),
            *encoder.edges.gaussians(edge_sum[seen], prior.edges),
        )
        attributes[..., :1] += edge_gain
        edge_gain = attributes

    total_gain = np.empty_like(totals)
    total_gain[:, GRAPHS] = np.log1p(-node_probability).sum(axis=1) - clutter
    total_gain[:, NODES] = np.log(clutter) + np.log1p(-loop_rate)
    total_gain[:, PAIRS] = np.log1p(-density)
    total_gain[:, EDGES] = logit(density)
    total_gain[:, LOOPS] = logit(loop_rate)
    total_gain[:, CONSTANT] = 1
    registered = slice(mean.shape[-1] - encoder.n_registered, None)
    return Model(
        statistics.sizes(encoder.n_fixed),
        node_probability,
        edge_probability,
        total_gain,
        node_gain,
        pair_gain,
        edge_gain,
        mean[..., registered],
        variance[..., -1] if encoder.n_registered else np.ones_like(count),
    )


def sum_pairs(values: np.ndarray, directed: bool) -> np.ndarray:
    """Sum matrices of shape (n_models, m, m), taking each pair of nodes once."""
    total = values.sum(axis=(1, 2))
    return total if directed else (total + values.trace(axis1=1, axis2=2)) / 2


def log_likelihood(statistics: Statistics, model: Model, directed: bool) -> np.ndarray:
    """The mean log-likelihood of each model's graphs, aligned as they were counted."""
    total = (statistics.totals * model.total_gain).sum(axis=1)
    total += (statistics.node_sum * model.node_gain).sum(axis=(1, 2))
    edges = np.einsum("...k,...k->...", statistics.edge_sum, model.edge_gain)
    total += sum_pairs(edges + statistics.pair_count * model.pair_gain, directed)
    return total / np.maximum(statistics.n_graphs, 1)
