"""Soft assignments: the objective's gradient at one, and balancing with slack."""

from __future__ import annotations

import numpy as np

from ._search import Search
from ._structure import fast_factor


class EdgeGradient:
    """The gradient of a problem's edge and pair gains, at a soft assignment ``S``.

    It is ``sum_k A_k S W_k + (11' - I) S W_0``, with rows in canonical order.
    """

    def __init__(self, search: Search, problem: int) -> None:
        n, m, model = search.n[problem], search.m[problem], search.model[problem]
        node, neighbor, channel, value = search.data.links(search.graph[problem])
        self.pair_gain = search.models.pair_gain[model, :m, :m]
        self.factors = []
        for k in np.unique(channel):
            own = channel == k
            links = np.zeros((n, n), np.float32)
            links[node[own], neighbor[own]] = value[own]
            gain = search.models.edge_gain[model, k, :m, :m]
            self.factors.append((fast_factor(links), fast_factor(gain)))

    def __call__(self, soft: np.ndarray) -> np.ndarray:
        """Return the (n, m) gradient."""
        gradient = soft.sum(axis=0) @ self.pair_gain - soft @ self.pair_gain
        for links, gain in self.factors:
            gradient += links @ soft @ gain
        return gradient


def soft_assign(log_odds: np.ndarray, n_balancings: int) -> np.ndarray:
    """Scale ``exp(log_odds)`` until each row and column, with its slack, sums to one.

    The slack entries, which stand for unmatched nodes, have log odds 0.
    """
    top = log_odds.max(axis=1, initial=0)
    # The floors keep single precision clear of denormal numbers, which are slow.
    odds = np.exp(np.maximum(log_odds - top[:, None], -25))
    slack = np.exp(-np.minimum(top, 25))
    columns = np.ones(odds.shape[1], odds.dtype)
    for _ in range(n_balancings):
        rows = 1 / (odds @ columns + slack)
        columns = 1 / (rows @ odds + 1)
    odds *= columns
    odds /= (odds.sum(axis=1) + slack)[:, None]
    return odds
