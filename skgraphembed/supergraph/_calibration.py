"""From class log-likelihoods to class probabilities that can be believed."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from .._utils import conditional_logit
from ..graph import Graph

# The weights of the kinds of `evidence`, while no graph could be held out to test them.
_UNTESTED = np.array([0.01, 0.3, 0.0, 0.0])
# What those weights are expected to be, and how many graphs that expectation is worth.
_EXPECTED = np.array([0.05, 1.0, 0.5, 0.5])
_FIRMNESS, _BIAS_FIRMNESS = np.array([1.0, 0.5, 2.0, 2.0]), 4.0
_LEAST_WEIGHTS = 0, 0.01, 0, 0  # The likelihood always counts a little, to break ties.
_LEAST_SCATTER = 0.01  # Of log sizes, so that graphs of one size leave some variance.
_POOLED_GRAPHS = 3  # What the variance of all classes is worth to each.
_DEGREES = 7  # Of Student's density, so that one odd size has a bounded say.


def summarize(graphs: Iterable[Graph]) -> np.ndarray:
    """Each graph's log size and log density, which count edges per node."""
    counts = [(graph.n_nodes, len(graph.adjacency.data)) for graph in graphs]
    logs = np.log1p(np.reshape(counts, (-1, 2)))
    return np.column_stack([logs[:, 0], logs[:, 1] - logs[:, 0]])


class Calibrator(NamedTuple):
    """A conditional logit over the classes, and the class statistics that it reads."""

    moments: np.ndarray  # (3, n_classes, 2): sums of the powers 0-2 of `summarize`
    n_empty: np.ndarray  # (n_classes,) graphs without nodes
    weights: np.ndarray  # (4,)
    biases: np.ndarray  # (n_classes,)
    n_scored: int  # the graphs behind the weights

    @classmethod
    def untested(cls, n_classes: int) -> Self:
        """A cautious calibration, which follows the likelihood."""
        zeros = np.zeros(n_classes)
        return cls(np.zeros((3, n_classes, 2)), zeros, _UNTESTED, zeros, 0)

    @property
    def class_count(self) -> np.ndarray:
        """The number of graphs of each class."""
        return self.moments[0, :, 0]

    def faded(self, factors: np.ndarray) -> Self:
        """Multiply the weight of each class's graphs so far."""
        return self._replace(
            moments=self.moments * factors[:, None], n_empty=self.n_empty * factors
        )

    def add(self, summaries: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Self:
        """Take in the sizes and densities of more graphs."""
        member = weights * (y == np.arange(len(self.biases))[:, None])
        return self._replace(
            moments=self.moments + member @ summaries ** np.arange(3)[:, None, None],
            n_empty=self.n_empty + member @ (summaries[:, 0] == 0),
        )

    def evidence(
        self, log_likelihoods: np.ndarray, summaries: np.ndarray
    ) -> np.ndarray:
        """The case for each class, of shape (n_graphs, n_classes, 4).

        That is its log-likelihood less the best; the same, compressed, since a few
        bad alignments make huge gaps; and Student densities of size and density.
        """
        count, first, second = self.moments
        mean = first / np.maximum(count, 1)
        scatter = np.maximum(second - first * mean, 0)
        pooled = (scatter.sum(axis=0) + _LEAST_SCATTER) / (count.sum(axis=0) + 1)
        variance = (scatter + _POOLED_GRAPHS * pooled) / (count + _POOLED_GRAPHS - 1)
        squares = (summaries[:, None] - mean) ** 2 / variance
        tails = (_DEGREES + 1) / 2 * np.log1p(squares / _DEGREES)
        student = -np.log(variance) / 2 - tails
        gap = log_likelihoods.max(axis=1, keepdims=True) - log_likelihoods
        return np.dstack([-gap, -np.log1p(gap), student])

    def learn(self, evidence: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Self:
        """Fit to graphs that the models had not seen; average with earlier fits."""
        classes = np.unique(y)
        counts = np.bincount(y, weights)[classes]
        # A class by itself tells nothing of the biases, and is set against all others.
        if alone := len(classes) == 1:
            classes = np.flatnonzero(self.class_count)
            counts = np.ones_like(classes)
        evidence = evidence[:, classes]
        n_weights = len(_EXPECTED)
        reach = 0 if alone else np.inf
        best, trust = conditional_logit(
            evidence,
            np.log(counts),
            np.searchsorted(classes, y),
            weights,
            expected=np.append(_EXPECTED, np.zeros(len(classes))),
            firmness=np.append(_FIRMNESS, np.full(len(classes), _BIAS_FIRMNESS)),
            bounds=[(low, np.inf) for low in _LEAST_WEIGHTS]
            + [(-reach, reach)] * len(classes),
        )
        # What is not trusted gives way to the earlier fits, or at first to no evidence.
        step = trust * len(y) / (len(y) + self.n_scored)
        earlier = self.weights if self.n_scored else np.zeros(n_weights)
        theta = np.append(earlier, self.biases[classes])
        theta += step * (best - theta)
        biases = self.biases.copy()
        scales, biases[classes] = np.split(theta, [n_weights])
        n_scored = self.n_scored + len(y)
        return self._replace(weights=scales, biases=biases, n_scored=n_scored)

    def logits(self, log_likelihoods: np.ndarray, summaries: np.ndarray) -> np.ndarray:
        """Unnormalised log posteriors, of shape (n_graphs, n_classes)."""
        # A graph without nodes is told by others of its kind, or else by the priors.
        empty = self.n_empty + self.class_count / self.class_count.sum()
        counts = np.where(summaries[:, :1] == 0, empty, self.class_count)
        if not self.n_scored:
            # The priors are tempered too, or caution would hand them every decision.
            priors = np.log(np.where(self.class_count > 0, self.class_count, 1))
            log_likelihoods = log_likelihoods + priors
            counts = np.where(summaries[:, :1] == 0, empty, self.class_count > 0)
        evidence = np.sum(self.evidence(log_likelihoods, summaries) * self.weights, 2)
        with np.errstate(divide="ignore"):
            return np.log(counts) + (summaries[:, :1] > 0) * (evidence + self.biases)
