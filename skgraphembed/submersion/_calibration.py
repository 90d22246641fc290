"""From what the nodes say to class probabilities that can be believed."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from .._utils import Table, conditional_logit, effective_weights
from ._subsampling import Nodes
from ._votes import graph_means

_LEAST_POSTERIOR = 1e-30  # Bounds the say of one node.
# The precision of the prior on a weight, whose evidence has unit spread; and on a bias.
_FIRMNESS, _BIAS_FIRMNESS = 0.1, 1.0
_LEAST_WEIGHT = 1e-3  # Evidence always counts a little, so that graphs have an order.
_PAST_A_TIE = 1e-6


class Calibrator(NamedTuple):
    """A conditional logit over the classes, whose logits start from the log priors."""

    weights: np.ndarray  # one for each kind of `_evidence`
    biases: np.ndarray  # (n_classes,)
    n_scores: int  # the last columns of a node's vector that are its graph's scores

    @classmethod
    def fit(
        cls, nodes: Nodes, opinions: np.ndarray, prior: np.ndarray, n_scores: int
    ) -> Self:
        """Fit to the `opinions` of a model that has not seen the `nodes`."""
        _, starts = np.unique(nodes.graphs, return_index=True)
        classes, y = np.unique(nodes.labels[starts], return_inverse=True)
        weights = np.add.reduceat(nodes.weights, starts)
        offsets = np.append(starts, len(opinions))
        evidence = _evidence(opinions, nodes.vectors, offsets, n_scores)
        # A class by itself tells nothing of the biases, and is set against all others.
        if alone := len(classes) == 1:
            classes, y = (
                np.flatnonzero(prior),
                np.full(len(y), np.count_nonzero(prior[: classes[0]])),
            )
        evidence = evidence[:, classes]
        spreads = np.sqrt(evidence.var(axis=1).mean(axis=0))
        units = 1 / np.where(spreads > _PAST_A_TIE, spreads, np.inf)
        reach = 0 if alone else np.inf
        theta, trust = conditional_logit(
            evidence * units,
            np.log(prior[classes]),
            y,
            effective_weights(weights),
            expected=np.zeros(len(units) + len(classes)),
            firmness=np.repeat([_FIRMNESS, _BIAS_FIRMNESS], [len(units), len(classes)]),
            bounds=[(_LEAST_WEIGHT, np.inf)] * len(units)
            + [(-reach, reach)] * len(classes),
        )
        biases = np.zeros(len(prior))
        # Luck counts twice, as two like graphs in different folds predict each other.
        scaled, biases[classes] = np.split(trust**2 * theta, [len(units)])
        return cls(scaled * units, biases, n_scores)

    def proba(
        self,
        opinions: np.ndarray,
        vectors: Table,
        offsets: np.ndarray,
        prior: np.ndarray,
    ) -> np.ndarray:
        """Return the graphs' probabilities; nodes in doubt pull them to the priors."""
        evidence = _evidence(opinions, vectors, offsets, self.n_scores)
        trust = 1 - graph_means(opinions[:, -1:], offsets, 1)
        with np.errstate(divide="ignore"):
            logits = np.log(prior) + trust * (evidence @ self.weights + self.biases)
        proba: np.ndarray = softmax(logits, axis=1)
        return proba


def _evidence(
    opinions: np.ndarray, vectors: Table, offsets: np.ndarray, n_scores: int
) -> np.ndarray:
    """The case for each class, of shape (n_graphs, n_classes, n_kinds).

    That is its mean log posterior less the best; the same, compressed, since products
    of densities make huge gaps; and its score, if there are scores.
    """
    logs = graph_means(
        np.log(np.maximum(opinions[:, :-1], _LEAST_POSTERIOR)), offsets, 0
    )
    gap = logs.max(axis=1, keepdims=True) - logs
    kinds = [-gap, -np.log1p(gap)]
    if n_scores:
        scores = graph_means(vectors[:, -n_scores:], offsets, 0)
        kinds.append(
            np.hstack([1 - scores, scores]) if n_scores < gap.shape[1] else scores
        )
    return np.stack(kinds, axis=2)


def with_winners(proba: np.ndarray, winners: np.ndarray) -> np.ndarray:
    """Move probability to each row's winner, as little as puts it just past a tie."""
    rows = np.arange(len(proba))
    own = proba[rows, winners, None]
    rivals = np.where(np.arange(proba.shape[1]) == winners[:, None], 0, proba)
    # The level that the winner reaches by pooling with the rivals that lie above it.
    pooled = own + np.sort(rivals)[:, ::-1].cumsum(axis=1)
    level = (pooled / np.arange(2, proba.shape[1] + 2)).max(axis=1, keepdims=True)
    # The margin grows with what the winner had, so that such graphs keep their order.
    rivals = np.minimum(rivals, level * (1 - _PAST_A_TIE * (1 + own)))
    rivals[rows, winners] = 1 - rivals.sum(axis=1)
    return rivals
