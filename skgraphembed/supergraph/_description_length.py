"""Description length, and the pruning and merging of nodes that shorten it."""

from typing import NamedTuple

import numpy as np
from scipy.special import entr, logit, xlogy

from ..graph import laplacian_spectrum
from ._encoding import NODES, Encoder
from ._likelihood import Model, Prior, estimate, log_likelihood, sum_pairs
from ._sufficient_statistics import Statistics

ENTROPIES = "exact", "quadratic", "degree"
_BACKOFF = 3  # Each try costs a model, so a failed set of moves is cut to a third.


class EntropyPenalty(NamedTuple):
    """How a supergraph's complexity is measured, and how much it counts."""

    entropy: str
    complexity: float


class Description(NamedTuple):
    """A value for each model; lengths are in nats per graph."""

    log_likelihood: np.ndarray
    entropy: np.ndarray
    description_length: np.ndarray


def entropy(edge_probability: np.ndarray, kind: str) -> np.ndarray:
    """The entropy of each matrix in `edge_probability`, of shape (n_models, m, m).

    Direction and self-loops are ignored. With l the eigenvalues of the normalised
    Laplacian, "exact" is ``-sum(l/2 log(l/2))``, and "quadratic" is
    ``sum(l/2 (1 - l/2))``, which the degrees give. Both are blind to the scale of the
    weights, so they are taken on the edges that are more likely than not. "degree" is
    the sum of the squared expected degrees.
    """
    weights = np.maximum(edge_probability, edge_probability.swapaxes(1, 2))
    weights *= 1 - np.eye(weights.shape[1])
    if kind == "degree":
        return (weights.sum(axis=2) ** 2).sum(axis=1)
    adjacency = (weights > 0.5) * 1.0
    if kind == "exact":
        return np.array([entr(laplacian_spectrum(a)[0] / 2).sum() for a in adjacency])
    degrees = adjacency.sum(axis=2, keepdims=True)
    walk = adjacency / np.maximum(degrees, 1)
    returns = (walk * walk.swapaxes(1, 2)).sum(axis=(1, 2))
    return (np.count_nonzero(degrees, axis=(1, 2)) - returns) / 4


def _charges(statistics: Statistics, encoder: Encoder) -> tuple[np.ndarray, np.ndarray]:
    """The cost of the parameters of each node, and of each pair of nodes.

    A parameter costs half the logarithm of the number of observations behind it.
    Categories and edges that were never seen have no parameter.
    """
    log_n = np.log(np.maximum(statistics.n_graphs, 1))
    charges = []
    for columns, sums in (
        (encoder.nodes, statistics.node_sum),
        (encoder.edges, statistics.edge_sum),
    ):
        count = sums[..., 0]
        n_labels = np.count_nonzero(sums[..., columns.parts[0]] > 0, axis=-1)
        n_attributes = n_labels + columns.varies.sum()
        occurrence = ((count > 0).T * log_n).T
        charges.append((occurrence + n_attributes * np.log1p(count)) / 2)
    return charges[0], charges[1]


def _shares(pairs: np.ndarray, directed: bool) -> np.ndarray:
    """The sum, for each node, of the values of the pairs that it is in."""
    rows = pairs.sum(axis=2)
    return rows + pairs.sum(axis=1) - pairs.diagonal(0, 1, 2) if directed else rows


def measure(
    statistics: Statistics, model: Model, encoder: Encoder, penalty: EntropyPenalty
) -> Description:
    """Measure each model on the graphs that it was estimated from."""
    directed = encoder.schema.directed
    fit = log_likelihood(statistics, model, directed)
    seen = statistics.edge_sum[..., 0] > 0
    complexity = entropy(model.edge_probability * seen, penalty.entropy)
    nodes, pairs = _charges(statistics, encoder)
    parameters = nodes.sum(axis=1) + sum_pairs(pairs, directed)
    parameters /= np.maximum(statistics.n_graphs, 1)
    return Description(
        fit, complexity, parameters + penalty.complexity * complexity - fit
    )


def _savings(
    statistics: Statistics, model: Model, overhead: np.ndarray, encoder: Encoder
) -> np.ndarray:
    """The nats saved by merging node b into node a, at ``[model, a, b]``.

    The diagonal has the saving from leaving b to the clutter. The other parameters are
    held still, so these are estimates. `overhead` is each node's cost in entropy.
    """
    directed = encoder.schema.directed
    n_models, m = statistics.node_count.shape
    count, n_graphs = statistics.node_count, statistics.n_graphs[:, None, None]

    def occurrence(c: np.ndarray) -> np.ndarray:
        share = np.minimum(c / np.maximum(n_graphs, 1), 1)
        return xlogy(c, share) + xlogy(np.maximum(n_graphs - c, 0), 1 - share)

    # What the observations of b would gain in the place of a, apart from occurring.
    odds = logit(model.node_probability) - model.total_gain[:, NODES, None]
    gain = model.node_gain @ statistics.node_sum.swapaxes(1, 2)
    gain -= odds[:, :, None] * count[:, None, :]
    gains = np.concatenate([model.pair_gain[..., None], model.edge_gain], axis=-1)
    sums = np.concatenate([statistics.pair_count[..., None], statistics.edge_sum], -1)
    for axis in (1, 2) if directed else (1,):
        left, right = (
            x.swapaxes(1, axis).reshape(n_models, m, -1) for x in (gains, sums)
        )
        gain += left @ right.swapaxes(1, 2)

    nodes, pairs = _charges(statistics, encoder)
    alone = occurrence(count[:, None, :])
    freed = nodes + _shares(pairs, directed) + overhead - gain.diagonal(0, 1, 2)
    joined = occurrence(count[:, :, None] + count[:, None, :]) - alone.swapaxes(1, 2)
    allowed = (statistics.pair_count == 0) & (count[:, :, None] >= count[:, None, :])
    savings = np.where(allowed, gain + joined, -np.inf)
    clutter = np.exp(model.total_gain[:, NODES, None]) + count / n_graphs[:, 0]
    savings[:, np.arange(m), np.arange(m)] = count * (np.log(clutter) - 1)
    savings += freed[:, None, :] - alone
    removable = (count > 0) & (np.arange(m) >= encoder.n_fixed)
    return np.where(removable[:, None, :], savings, -np.inf)


def shorter_nodes(
    statistics: Statistics, prior: Prior, encoder: Encoder, penalty: EntropyPenalty
) -> np.ndarray:
    """Where each node goes so that the description shortens: to another, or to -1."""
    n_models, m = statistics.node_count.shape
    nodes = np.arange(m)
    targets = np.tile(nodes, (n_models, 1))
    if not m:
        return targets
    model = estimate(statistics, prior, encoder)
    before = measure(statistics, model, encoder, penalty)
    edges = statistics.edge_sum[..., 0] / np.maximum(statistics.pair_count, 1)
    degrees = edges.sum(axis=2)
    share = degrees / np.maximum(degrees.sum(axis=1, keepdims=True), 1)
    overhead = (
        share * (penalty.complexity * before.entropy * statistics.n_graphs)[:, None]
    )
    savings = _savings(statistics, model, overhead, encoder)
    partner, saving = savings.argmax(axis=1), savings.max(axis=1)

    # Estimates ignore each other, so try them all, then ever fewer of the best.
    order = np.argsort(-saving, axis=1, kind="stable")
    n_moves = (saving > 0).sum(axis=1)
    while n_moves.any():
        models = np.flatnonzero(n_moves)
        trial = np.tile(nodes, (len(models), 1))
        for row, k in zip(trial, models, strict=True):
            busy: set[int] = set()
            for b in order[k, : n_moves[k]]:
                a = partner[k, b]
                if busy.isdisjoint((a, b)):
                    row[b] = -1 if a == b else a
                    busy.update((a, b))
        smaller = statistics.take(models).regroup(trial)
        after = measure(smaller, estimate(smaller, prior, encoder), encoder, penalty)
        shorter = after.description_length < before.description_length[models]
        targets[models[shorter]] = trial[shorter]
        n_moves[models] = np.where(shorter, 0, n_moves[models] // _BACKOFF)
    return targets
