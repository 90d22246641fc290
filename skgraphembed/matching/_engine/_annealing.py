"""Annealing soft assignments, many at once.

A stack of ``h`` soft assignments has shape (m, h, n), so that each product with a model
or a data matrix is one call of BLAS.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.optimize import linear_sum_assignment

from .._descriptors import fast_factor
from ._local_search import polish
from ._problems import Maps, Problems

_SEEDED = 1e3  # The node gain that holds a seed in place.
_LOWEST_GAIN = -1e9  # Stands for a forbidden pair, so that differences stay finite.
WIDEST_ODDS = 25  # Keeps single precision clear of denormal numbers, which are slow.
_SLACK = 1e-4  # The odds of staying unmatched. Polishing drops poor pairs later.
_GUIDE_DIVISOR, _GAIN_DIVISOR = 3, 5  # Mere hints must not harden a soft start.
# A flat start has no scale of its own, so its gradient is given these deviations.
_CONTRASTS = np.linspace(0.5, 2, 20).tolist()
_START_BALANCINGS, _FLAT_BALANCINGS = 2, 3  # Sinkhorn steps from no earlier scale.
_COOLING = 0.18, 0.6  # Inverse temperatures at which regions slide, and then set.


class EdgeGradient:
    """The gradient of a problem's edge and pair gains.

    At a soft (n, m) assignment ``S`` it is ``sum_k A_k S W_k + (11' - I) S W_0``.
    """

    def __init__(self, problems: Problems, problem: int) -> None:
        n, m, model = problems.n[problem], problems.m[problem], problems.model[problem]
        node, neighbor, channel, value = problems.data.links(problems.graph[problem])
        self.pair_gain = problems.models.pair_gain[model, :m, :m]
        self.factors = []
        for k in np.unique(channel):
            own = channel == k
            links = np.zeros((n, n), np.float32)
            links[neighbor[own], node[own]] = value[own]
            gain = problems.models.edge_gain[model, k, :m, :m].T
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
    odds = np.exp(np.maximum(log_odds, -WIDEST_ODDS, out=log_odds), out=log_odds)
    spare = np.exp(-top.clip(-WIDEST_ODDS, WIDEST_ODDS)) if slack is None else slack
    sheets = odds.swapaxes(0, 1)
    for _ in range(n_balancings):
        rows = 1 / ((scale[:, None] @ sheets)[:, 0] + spare)
        scale = 1 / ((sheets @ rows[:, :, None])[:, :, 0] + 1)
    odds *= scale.T[:, :, None]
    odds /= odds.sum(axis=0) + spare
    return odds, scale


@cache
def _schedule(n_steps: int) -> tuple[float, ...]:
    return tuple(np.geomspace(*_COOLING, n_steps).tolist())


class Annealer:
    """Sharpens soft assignments for one problem.

    While an assignment is soft, whole regions can slide into place, which no swap of
    two nodes can do.
    """

    def __init__(self, problems: Problems, problem: int, guide: np.ndarray) -> None:
        self.problems, self.problem = problems, problem
        self.gradient = EdgeGradient(problems, problem)
        block, rows = problems.block(problem, problems.node_gain)
        gain = block[rows].clip(_LOWEST_GAIN)
        gain = (gain - gain.max(axis=1, keepdims=True)).clip(-_SEEDED)
        seeded = np.flatnonzero(problems.seeds[problem] >= 0)
        gain[seeded, problems.seeds[problem, seeded]] = _SEEDED
        self.gain = np.array(gain.T[:, None], np.float32, order="C")
        self.guide = problems.block(problem, guide)[0][rows].T[:, None].copy()
        self.guide /= _GUIDE_DIVISOR

    def _soften(
        self, log_odds: np.ndarray, n_balancings: int = _START_BALANCINGS
    ) -> tuple[np.ndarray, np.ndarray]:
        scale = np.ones(log_odds.shape[1::-1], np.float32)
        return soft_assign(log_odds, scale, n_balancings, _SLACK)

    def from_nothing(self) -> Maps:
        """Anneal from a flat start, with the gradient scaled to a set contrast.

        If the node gains differ they may mislead, so a second run goes without them.
        """
        gain = self.gain
        if np.ptp(gain):
            gain = np.concatenate([gain, np.where(gain < _SEEDED, 0, gain)], axis=1)
        stack, _ = self._soften(self.guide + gain)
        for contrast in _CONTRASTS:
            slope = self.gradient(stack)
            slope -= slope.mean(axis=2, keepdims=True)
            slope -= slope.mean(axis=0)
            slope *= contrast / (slope.std(axis=(0, 2), keepdims=True) + 1e-6)
            log_odds = slope + self.guide + min(contrast, 1) * gain
            stack, _ = self._soften(log_odds, _FLAT_BALANCINGS)
        return self._rounded(stack)

    def from_odds(self, log_odds: np.ndarray, counts: Sequence[int]) -> Maps:
        """Anneal from a stack of log odds, keeping the best `counts` at each step."""
        stack, scale = self._soften(log_odds + self.guide + self.gain / _GAIN_DIVISOR)
        for beta, count in zip(_schedule(len(counts)), counts, strict=True):
            slope = self.gradient(stack)
            if count < len(scale):
                scores = np.einsum("ahi,ahi->h", stack, slope / 2 + self.gain)
                best = np.argsort(-scores, kind="stable")[:count]
                slope, scale = slope.take(best, axis=1), scale[best]
            slope += self.gain + self.guide / beta
            slope *= beta
            stack, scale = soft_assign(slope, scale, 1, _SLACK)
        return self._rounded(stack)

    def _rounded(self, stack: np.ndarray) -> Maps:
        maps = self.problems.blank(np.full(stack.shape[1], self.problem))
        for node_map, soft in zip(maps.node_map, stack.swapaxes(0, 1), strict=True):
            model_nodes, nodes = linear_sum_assignment(soft, maximize=True)
            node_map[nodes] = model_nodes
        return polish(self.problems, maps)
