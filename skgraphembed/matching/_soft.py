"""Annealing soft assignments, many at once.

A stack of ``h`` soft assignments has shape (m, h, n), so that each product with a model
or a data matrix is one call of BLAS.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from ._search import Maps, Search
from ._structure import fast_factor

_SEEDED = 1e3  # The node gain that holds a seed in place.


class EdgeGradient:
    """The gradient of a problem's edge and pair gains.

    At a soft (n, m) assignment ``S`` it is ``sum_k A_k S W_k + (11' - I) S W_0``.
    """

    def __init__(self, search: Search, problem: int) -> None:
        n, m, model = search.n[problem], search.m[problem], search.model[problem]
        node, neighbor, channel, value = search.data.links(search.graph[problem])
        self.pair_gain = search.models.pair_gain[model, :m, :m]
        self.factors = []
        for k in np.unique(channel):
            own = channel == k
            links = np.zeros((n, n), np.float32)
            links[neighbor[own], node[own]] = value[own]
            gain = search.models.edge_gain[model, k, :m, :m].T
            self.factors.append((fast_factor(gain), fast_factor(links)))

    def __call__(self, stack: np.ndarray) -> np.ndarray:
        """Return the gradient at each assignment in the stack."""
        m, _, n = stack.shape
        wide = stack.reshape(m, -1)
        pairs = (self.pair_gain @ wide).reshape(-1, n)
        gradient = (pairs @ np.ones(n, np.float32))[:, None] - pairs
        for gain, links in self.factors:
            gradient += (gain @ wide).reshape(-1, n) @ links
        return gradient.reshape(stack.shape)


def soft_assign(
    log_odds: np.ndarray,
    scale: np.ndarray,
    n_balancings: int,
    slack: float | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Balance ``exp(log_odds)``, in place, so that each node is matched at most once.

    `scale` (h, m) has the model nodes' factors to start from; the new ones are returned
    too. To stay unmatched has log odds 0 for a data node, or else the odds `slack`
    relative to its best option.
    """
    top = log_odds.max(axis=0)
    log_odds -= top
    # The floors keep single precision clear of denormal numbers, which are slow.
    odds = np.exp(np.maximum(log_odds, -25, out=log_odds), out=log_odds)
    spare = np.exp(-top.clip(-25, 25)) if slack is None else slack
    sheets = odds.swapaxes(0, 1)
    for _ in range(n_balancings):
        rows = 1 / ((scale[:, None] @ sheets)[:, 0] + spare)
        scale = 1 / ((sheets @ rows[:, :, None])[:, :, 0] + 1)
    odds *= scale.T[:, :, None]
    odds /= odds.sum(axis=0) + spare
    return odds, scale


class Annealer:
    """Sharpens soft assignments for one problem.

    While an assignment is soft, whole regions can slide into place, which no swap of
    two nodes can do. Nearly all nodes are matched here; polishing then drops some.
    """

    def __init__(self, search: Search, problem: int, guide: np.ndarray) -> None:
        self.search, self.problem = search, problem
        self.gradient = EdgeGradient(search, problem)
        order = search.data.order[search.data.nodes(search.graph[problem])]
        gain = search.gain_table(problem, search.gain)[order]
        gain = (gain.clip(-1e9) - gain.max(axis=1, keepdims=True, initial=-1e9)).clip(
            -_SEEDED
        )
        seeded = np.flatnonzero(search.seeds[problem] >= 0)
        gain[seeded, search.seeds[problem, seeded]] = _SEEDED
        self.gain = np.array(gain.T[:, None], np.float32, order="C")
        self.guide = search.gain_table(problem, guide)[order].T[:, None].copy() / 3

    def _soften(
        self, log_odds: np.ndarray, n_balancings: int = 2
    ) -> tuple[np.ndarray, np.ndarray]:
        scale = np.ones(log_odds.shape[1::-1], np.float32)
        return soft_assign(log_odds, scale, n_balancings, 1e-4)

    def from_nothing(self) -> Maps:
        """Anneal from a flat start, with the gradient scaled to a set contrast.

        If the node gains differ they may mislead, so a second run goes without them.
        """
        gain = self.gain
        if np.ptp(gain):
            gain = np.concatenate([gain, np.where(gain < _SEEDED, 0, gain)], axis=1)
        stack, _ = self._soften(self.guide + gain)
        for contrast in np.linspace(0.5, 2, 20).tolist():
            slope = self.gradient(stack)
            slope -= slope.mean(axis=2, keepdims=True)
            slope -= slope.mean(axis=0)
            slope *= contrast / (slope.std(axis=(0, 2), keepdims=True) + 1e-6)
            stack, _ = self._soften(slope + self.guide + min(contrast, 1) * gain, 3)
        return self._rounded(stack)

    def from_odds(self, log_odds: np.ndarray, counts: Sequence[int]) -> Maps:
        """Anneal from a stack of log odds, keeping the best `counts` at each step."""
        stack, scale = self._soften(log_odds + self.guide + self.gain / 5)
        for beta, count in zip(
            np.geomspace(0.18, 0.6, len(counts)).tolist(), counts, strict=True
        ):
            slope = self.gradient(stack)
            if count < len(scale):
                scores = np.einsum("ahi,ahi->h", stack, slope / 2 + self.gain)
                best = np.argsort(-scores, kind="stable")[:count]
                slope, scale = slope.take(best, axis=1), scale[best]
            slope += self.gain + self.guide / beta
            slope *= beta
            stack, scale = soft_assign(slope, scale, 1, 1e-4)
        return self._rounded(stack)

    def _rounded(self, stack: np.ndarray) -> Maps:
        maps = self.search.blank(np.full(stack.shape[1], self.problem))
        for assignment, soft in zip(maps.assignment, stack.swapaxes(0, 1), strict=True):
            images, nodes = linear_sum_assignment(soft, maximize=True)
            assignment[nodes] = images
        return self.search.polish(maps)
