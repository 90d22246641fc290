"""Log-likelihoods made comparable between graphs of different sizes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..graph import Graph

_TRIMMING_ROUNDS = 3
# Standard deviations by which an edge count may stray before it counts against a graph.
_EDGE_ALLOWANCE = 2.5


class SizeTrend(NamedTuple):
    """The value that is usual for a graph, as a polynomial in its node count."""

    coefficients: np.ndarray
    smallest: float
    largest: float

    def adjust(self, scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """How far each score is above the usual, per square root of a node.

        A size outside the training range is excused no more than the nearest inside.
        """
        sizes = sizes.clip(self.smallest, self.largest)
        return (scores - np.polyval(self.coefficients, sizes)) / np.sqrt(sizes)


def fit_size_trend(scores: np.ndarray, sizes: np.ndarray) -> SizeTrend:
    """Regress scores on sizes, leaving out the graphs that score far below the rest."""
    usual = np.ones(len(scores), dtype=bool)
    for _ in range(_TRIMMING_ROUNDS):
        low, high = np.quantile(sizes[usual], [0.025, 0.975], method="nearest")
        clipped = sizes[usual].clip(low, high)
        # A curve needs far more sizes than coefficients, or it explains outliers away.
        degree = min(2, (len(np.unique(clipped)) + 1) // 4)
        coefficients = np.polyfit(clipped, scores[usual], degree, w=clipped**-0.5)
        trend = SizeTrend(coefficients, low, high)
        excess = trend.adjust(scores, sizes)
        lower, upper = np.quantile(excess, [0.25, 0.75])
        usual = excess >= lower - 1.5 * (upper - lower)
    return trend


def count_parts(graphs: Sequence[Graph]) -> tuple[np.ndarray, np.ndarray]:
    """Each graph's nodes, counted as at least one, and its edges."""
    sizes = np.array([max(graph.n_nodes, 1) for graph in graphs], dtype=float)
    return sizes, np.array([graph.n_edges for graph in graphs], dtype=float)


class Typicality(NamedTuple):
    """What scores and edge counts are usual at each size."""

    score_trend: SizeTrend
    score_spread: float
    edge_trend: SizeTrend
    edge_spread: float

    @classmethod
    def of(cls, scores: np.ndarray, graphs: Sequence[Graph]) -> "Typicality":
        """Learn from the held-out `scores` of `graphs`."""
        sizes, edges = count_parts(graphs)
        score_trend, edge_trend = (fit_size_trend(x, sizes) for x in (scores, edges))
        one_edge = 1 / np.sqrt(sizes.mean())
        return cls(
            score_trend,
            score_trend.adjust(scores, sizes).std(),
            edge_trend,
            max(edge_trend.adjust(edges, sizes).std(), one_edge),
        )

    def adjust(self, scores: np.ndarray, graphs: Sequence[Graph]) -> np.ndarray:
        """Scores less their trend, and less a charge for an odd number of edges.

        Where every edge is improbable, the likeliest graph is the one without any.
        """
        sizes, edges = count_parts(graphs)
        strayed = abs(self.edge_trend.adjust(edges, sizes)) / self.edge_spread
        charge = self.score_spread * np.maximum(strayed - _EDGE_ALLOWANCE, 0) ** 2
        return self.score_trend.adjust(scores, sizes) - charge
