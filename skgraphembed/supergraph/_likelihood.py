"""From sufficient statistics to probabilities, and to the gains of an alignment.

Supergraph node a occurs with probability ``node_probability[a]``. A Poisson number of
further nodes, the clutter, comes from the background. Two occurring supergraph nodes
are joined with ``edge_probability[a, b]``, and any other pair at the clutter's density.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logit

from ._attributes import Spread
from ._edge_prior import edge_rates, fit_edge_prior, smooth_edges
from ._encoding import CONSTANT, EDGES, GRAPHS, LOOPS, NODES, PAIRS, Encoder
from ._sufficient_statistics import Statistics

_MISSING_COUNTS = 1, 4  # Pseudo-counts of hits and trials, for a node that another had.
_CLUTTER_PAIRS = 20  # at the whole graph's density, since clutter is scarce
_LEAST_CLUTTER = 0.1  # nodes, over all the graphs
_UNSEEN_FIXED, _NEVER = 0.1, 1e-12  # discounts for a named node not yet seen; padding
# Absolute discounting takes about this from each count in the long run. It gets there
# as (1 - n ** -0.5) ** 2, or a node that all n graphs had could never be missing.
_FULL_DISCOUNT = 0.7
# Only one alignment is scored, which undercounts nodes that are told apart weakly. If
# clutter could be commoner than this for each graph and node, it would take them all.
_CLUTTER_PER_GRAPH, _NODES_PER_CLUTTER = 0.5, 20


class Prior(NamedTuple):
    """The smoothing of a family of supergraphs, learned from their own statistics."""

    discount: float  # the chance that a node of one graph is missing from another
    closure: np.ndarray  # the odds of an edge over the density's, by closeness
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


def fit_prior(statistics: Statistics, encoder: Encoder) -> Prior:
    """Learn how far one graph of a supergraph predicts another."""
    count = statistics.node_count
    others = np.maximum(statistics.n_graphs[:, None] - 1, 1)
    compared = count * (statistics.n_graphs[:, None] > 1)
    missing = (compared * (1 - (count - 1) / others)).sum()
    discount = (missing + _MISSING_COUNTS[0]) / (compared.sum() + _MISSING_COUNTS[1])

    return Prior(
        min(float(discount), _FULL_DISCOUNT),
        *fit_edge_prior(statistics),
        encoder.nodes.spread(statistics.node_sum[count > 1]),
        encoder.edges.spread(statistics.edge_sum[statistics.edge_sum[..., 0] > 1]),
    )


def node_gaussians(
    node_sum: np.ndarray, prior: Prior, encoder: Encoder
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance of each node's reals; registered ones are isotropic."""
    mean, variance = encoder.nodes.gaussians(node_sum, prior.nodes)
    if d := encoder.n_registered:
        variance[..., -d:] = variance[..., -d:].mean(axis=-1, keepdims=True)
    return mean, variance


def edge_probabilities(statistics: Statistics, prior: Prior) -> np.ndarray:
    """The models' edge probabilities, without the floor that is left for surprises.

    A supergraph that has seen no self-loop, or no edge, gives them probability zero.
    """
    seen = statistics.totals[:, [EDGES, LOOPS]] > 0
    probability, *_ = smooth_edges(
        statistics, prior.closure, prior.edge_strength, edge_rates(statistics)[0]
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

    density, loop_rate = edge_rates(statistics)
    density = _clutter_density(statistics, density, encoder.schema.directed)
    edge_probability, pair_gain, edge_gain = smooth_edges(
        statistics, prior.closure, prior.edge_strength, density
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
