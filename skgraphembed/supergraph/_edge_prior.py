"""The Beta prior on edge probabilities, whose mean rises with the common neighbours."""

import math

import numpy as np

from .._utils import jit
from ._attributes import agreement, prior_strength
from ._encoding import EDGES, LOOPS, NODES, PAIRS
from ._sufficient_statistics import Statistics

# Pseudo-counts, as (hits, trials). They keep every rate off 0 and 1, and little more.
_EDGE_COUNTS, _LOOP_COUNTS = (0.1, 0.2), (0.01, 0.02)
_ODDS_SHRINKAGE = 0.01  # of a level's counts; its odds ratio stays within about 100
# Levels by the root of the common neighbours; odd numbers keep fractions off the edges.
_N_LEVELS, _LEVEL_SCALE, _LEVEL_SHIFT = 9, 3.3, 0.31
_MEMO_SLOTS = 32  # For each level: the numbers of trials whose logarithms are kept.


def edge_rates(statistics: Statistics) -> tuple[np.ndarray, np.ndarray]:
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


def fit_edge_prior(statistics: Statistics) -> tuple[np.ndarray, float]:
    """The odds ratio of each level of closeness, and the prior's strength."""
    # Mantel and Haenszel's odds ratio of each level against the density.
    seen = statistics.pair_count > 0
    hits, trials = statistics.edge_sum[..., 0][seen], statistics.pair_count[seen]
    levels = _closeness(statistics)[seen].astype(np.intp)
    model = np.arange(len(seen)).repeat(np.count_nonzero(seen, axis=(1, 2)))
    rate = _level_rates(*edge_rates(statistics))[model, levels]
    more = np.bincount(levels, hits * (1 - rate), _N_LEVELS)
    less = np.bincount(levels, (trials - hits) * rate, _N_LEVELS)
    pull = 1 + _ODDS_SHRINKAGE * (more + less)
    closure = (more + pull) / (less + pull)

    terms = agreement(hits, trials, _expected_edges(rate, closure[levels]))
    return closure, float(prior_strength(*(term.sum() for term in terms)))


def smooth_edges(
    statistics: Statistics, closure: np.ndarray, strength: float, clutter: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each edge's probability, and the gains of its pair and of itself.

    The gains are over the density of each model's `clutter`.
    """
    density, loop_rate = edge_rates(statistics)
    return _smooth(
        statistics.edge_sum,
        statistics.pair_count,
        _closeness(statistics),
        _expected_edges(_level_rates(density, loop_rate), closure),
        strength,
        _level_rates(clutter, loop_rate),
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
    probability, pair_gain = np.empty(shape), np.empty(shape)
    edge_gain = np.empty(shape)
    memo_hits, memo_trials, p, by_pair, by_edge = np.empty((5, _N_LEVELS * _MEMO_SLOTS))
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
