"""From sufficient statistics to probabilities, and to the gains of an alignment.

Supergraph node a occurs with probability ``node_probability[a]``. A Poisson number of
further nodes, the clutter, comes from the background. Two occurring supergraph nodes
are joined with ``edge_probability[a, b]``, and any other pair at the clutter's density.
"""

from typing import NamedTuple

import numpy as np

from ._columns import Spread, agreement, prior_strength
from ._encoding import CONSTANT, EDGES, GRAPHS, LOOPS, NODES, PAIRS, Encoding
from ._statistics import Statistics

_NEVER = 1e-12
_N_LEVELS = 9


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


def logit(probability: np.ndarray) -> np.ndarray:
    """The log odds; unlike scipy's, it uses NumPy's vectorised logarithm."""
    return np.log(probability / (1 - probability))


def _rates(statistics: Statistics) -> tuple[np.ndarray, np.ndarray]:
    """Each model's density of edges, and its rate of self-loops."""
    totals = statistics.totals
    density = (totals[:, EDGES] + 0.1) / (totals[:, PAIRS] + 0.2)
    return density, (totals[:, LOOPS] + 0.01) / (totals[:, NODES] + 0.02)


def _rate_table(density: np.ndarray, loop_rate: np.ndarray, m: int) -> np.ndarray:
    return np.where(
        np.eye(m, dtype=bool), loop_rate[:, None, None], density[:, None, None]
    )


def _clutter_density(
    statistics: Statistics, density: np.ndarray, directed: bool
) -> np.ndarray:
    """The density of the pairs with an unmatched end, smoothed towards the whole's."""

    def unmatched(column: int, matched: np.ndarray) -> np.ndarray:
        counted = matched.sum(axis=(1, 2)) - matched.trace(axis1=1, axis2=2)
        return statistics.totals[:, column] - counted / (1 if directed else 2)

    edges = unmatched(EDGES, statistics.edge_sum[..., 0])
    return (edges + 20 * density) / (unmatched(PAIRS, statistics.pair_count) + 20)


def _closeness(statistics: Statistics) -> np.ndarray:
    """A level for each pair of nodes, from their expected number of common neighbours.

    Self-loops have the last level to themselves.
    """
    nodes = np.arange(statistics.m)
    # How often each edge occurs when both of its ends do, and how often each node does.
    onward = statistics.edge_sum[..., 0].astype(np.float32)
    onward /= np.maximum(statistics.pair_count, 1, dtype=np.float32)
    onward[:, nodes, nodes] = 0
    share = statistics.node_count / np.maximum(statistics.n_graphs, 1)[:, None]
    common = (onward * share[:, None, :].astype(np.float32)) @ onward
    # The odd constants keep simple fractions away from the edges of the levels.
    levels = np.minimum(3.3 * np.sqrt(common) + 0.31, _N_LEVELS - 2).astype(np.intp)
    levels[:, nodes, nodes] = _N_LEVELS - 1
    return levels


def _expected_edges(rate: np.ndarray, odds_ratio: np.ndarray) -> np.ndarray:
    scaled = rate * odds_ratio
    return scaled / (1 - rate + scaled)


def fit_prior(statistics: Statistics, encoding: Encoding) -> Prior:
    """Learn how far one graph of a supergraph predicts another."""
    count = statistics.node_count
    others = np.maximum(statistics.n_graphs[:, None] - 1, 1)
    compared = count * (statistics.n_graphs[:, None] > 1)
    missing = (compared * (1 - (count - 1) / others)).sum()
    discount = min((missing + 1) / (compared.sum() + 4), 0.7)

    # Mantel and Haenszel's odds ratio of each level against the density.
    seen = statistics.pair_count > 0
    edge_sum, trials = statistics.edge_sum[seen], statistics.pair_count[seen]
    rate = _rate_table(*_rates(statistics), statistics.m)[seen]
    levels = _closeness(statistics)[seen]
    more = np.bincount(levels, edge_sum[:, 0] * (1 - rate), _N_LEVELS)
    less = np.bincount(levels, (trials - edge_sum[:, 0]) * rate, _N_LEVELS)
    pull = 1 + 0.01 * (more + less)
    closure = (more + pull) / (less + pull)

    terms = agreement(edge_sum[:, 0], trials, _expected_edges(rate, closure[levels]))
    return Prior(
        float(discount),
        closure,
        float(prior_strength(*(term.sum() for term in terms))),
        encoding.nodes.spread(statistics.node_sum[count > 1]),
        encoding.edges.spread(edge_sum),
    )


def node_gaussians(
    node_sum: np.ndarray, prior: Prior, encoding: Encoding
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of each node's reals; registered ones are isotropic."""
    mean, variance = encoding.nodes.gaussians(node_sum, prior.nodes)
    if d := encoding.n_registered:
        variance[..., -d:] = variance[..., -d:].mean(axis=-1, keepdims=True)
    return mean, variance


def _smoothed_edges(statistics: Statistics, prior: Prior) -> np.ndarray:
    density, loop_rate = _rates(statistics)
    rate = np.column_stack([density] * (_N_LEVELS - 1) + [loop_rate])
    first = _N_LEVELS * np.arange(len(rate))[:, None, None]
    expected = _expected_edges(rate, prior.closure).take(_closeness(statistics) + first)
    hits = statistics.edge_sum[..., 0] + prior.edge_strength * expected
    return hits / (statistics.pair_count + prior.edge_strength)


def edge_probabilities(statistics: Statistics, prior: Prior) -> np.ndarray:
    """The models' edge probabilities, without the floor that is left for surprises.

    A supergraph that has seen no self-loop, or no edge, gives them probability zero.
    """
    seen = statistics.totals[:, [EDGES, LOOPS]] > 0
    probability = _smoothed_edges(statistics, prior)
    return probability * seen[:, np.eye(statistics.m, dtype=int)]


def estimate(statistics: Statistics, prior: Prior, encoding: Encoding) -> Model:
    """The smoothed supergraphs of `statistics`."""
    totals, node_sum, _, edge_sum = statistics
    n_graphs = np.maximum(totals[:, GRAPHS, None], 1)

    # Absolute discounting: what each node gives up is the rate of nodes not seen yet.
    # It rises with the graphs, or a node that all have had could never be missing.
    floor = np.where(np.arange(statistics.m) < encoding.n_fixed, 0.1, _NEVER)
    discount = prior.discount + (0.7 - prior.discount) * (1 - n_graphs**-0.5) ** 2
    count = np.maximum(statistics.node_count - discount, floor * discount)
    node_probability = count / n_graphs
    # Only one alignment is scored, which undercounts nodes that are told apart weakly.
    # If clutter could be common, it would take them all.
    matched = statistics.node_count.sum(axis=1)
    unmatched = np.minimum(
        totals[:, NODES] - matched, totals[:, GRAPHS] / 2 + totals[:, NODES] / 20
    )
    clutter = np.maximum(unmatched + matched - count.sum(axis=1), 0.1) / n_graphs[:, 0]

    mean, variance = node_gaussians(node_sum, prior, encoding)
    labels = encoding.nodes.label_probability(node_sum, prior.nodes)
    node_gain = encoding.nodes.gains(labels, mean, variance)
    node_gain[..., 0] += logit(node_probability) - np.log(clutter)[:, None]

    edge_probability = _smoothed_edges(statistics, prior)
    density, loop_rate = _rates(statistics)
    density = _clutter_density(statistics, density, encoding.schema.directed)
    rate = _rate_table(density, loop_rate, statistics.m)
    pair_gain = np.log((1 - edge_probability) / (1 - rate))
    edge_gain = (np.log(edge_probability / rate) - pair_gain)[..., None]
    if edge_sum.shape[-1] > 1:
        # Where no edge was seen, its attributes are the background's and gain nothing.
        seen = edge_sum[..., 0] > 0
        attributes = np.zeros(edge_sum.shape)
        attributes[seen] = encoding.edges.gains(
            encoding.edges.label_probability(edge_sum[seen], prior.edges),
            *encoding.edges.gaussians(edge_sum[seen], prior.edges),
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
    registered = slice(mean.shape[-1] - encoding.n_registered, None)
    return Model(
        statistics.sizes(encoding.n_fixed),
        node_probability,
        edge_probability,
        total_gain,
        node_gain,
        pair_gain,
        edge_gain,
        mean[..., registered],
        variance[..., -1] if encoding.n_registered else np.ones_like(count),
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
