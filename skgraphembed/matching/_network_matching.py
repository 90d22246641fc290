"""Matching sparse networks, in memory that follows their candidate pairs."""

from functools import partial

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import logit

from . import _engine as engine
from ._evidence import Found, judge
from ._graph_pair import KEPT_EDGES, Reliability, pair_odds
from ._noisy_copy import NoisyCopy

_ROUNDS = 3  # Of choosing candidates. Each lets the sure regions grow.
_PLAUSIBLE = 0.1  # The belief at which a pair stays, though it keeps too few edges.
_SEED_CLASH = 1e4  # The nats that a pair loses if it would part a seed.


def match_networks(pair: NoisyCopy, unmatched_cost: float | None) -> Found:
    """Refine beliefs about the pairs and the attributes' reliability in turn."""
    trust, data = pair.initial_reliability, pair.links(0, pair.values)
    search = engine.NetworkSearch(data, pair.links(1), partial(_node_gain, pair, trust))
    for _ in range(_ROUNDS):
        trust = pair.estimate_reliability(search.node_map())
        model = pair.links(1, _edge_gain(pair, trust))
        search.propagate(data, model, partial(_node_gain, pair, trust))
    marginals = search.decide()

    node_map = _completed(pair, trust, search.node_map())
    beliefs = np.where(pair.seeds >= 0, 1, marginals[np.arange(pair.n), node_map])
    is_kept = pair.seeds >= 0 if unmatched_cost is not None else beliefs > _PLAUSIBLE
    is_kept |= _worth(pair, trust, node_map) + pair_odds(unmatched_cost) > 0
    return judge(pair, np.where(is_kept, node_map, -1), beliefs.clip(0, 1) * is_kept)


def _node_gain(pair: NoisyCopy, trust: Reliability, rows: slice) -> np.ndarray:
    """Return some data nodes' gains, under which seeds can only take each other."""
    gain, seeds = pair.node_gain(trust, rows), pair.seeds[rows]
    gain[:, pair.seeds[pair.seeds >= 0]] = -_SEED_CLASH
    gain[seeds >= 0] = -_SEED_CLASH
    gain[seeds >= 0, seeds[seeds >= 0]] = 0
    return gain


def _edge_gain(pair: NoisyCopy, trust: Reliability) -> np.ndarray:
    """Return the gains of kept edges, beside new ones that fall anywhere."""
    gain = pair.edge_gain(trust)
    gain[:, 0] += logit(KEPT_EDGES) - logit((1 - KEPT_EDGES) * pair.density)
    return gain


def _completed(pair: NoisyCopy, trust: Reliability, node_map: np.ndarray) -> np.ndarray:
    """Impose the seeds, and pair off the nodes that are left by their attributes."""
    node_map[np.isin(node_map, pair.seeds)] = -1
    node_map = np.where(pair.seeds >= 0, pair.seeds, node_map)
    if len(left := np.flatnonzero(node_map < 0)):
        free = np.setdiff1d(np.arange(pair.m), node_map)
        gain = [pair.node_gain(trust, slice(i, i + 1))[0, free] for i in left]
        node_map[left] = free[linear_sum_assignment(gain, maximize=True)[1]]
    return node_map


def _worth(pair: NoisyCopy, trust: Reliability, node_map: np.ndarray) -> np.ndarray:
    """Return the evidence for each pair of a complete map, given the others."""
    edges, twins = pair.kept_edges(node_map)
    kept = np.zeros(pair.n_data_edges)
    kept[edges] = (pair.values[edges] * _edge_gain(pair, trust)[twins]).sum(axis=1)
    # An edge of either graph costs this much, unless it is kept.
    lost, ends = np.log1p(-KEPT_EDGES), np.array(pair.ends[1])
    among = ends[:, np.isin(ends, node_map).all(axis=0)]
    worth = pair.matched_gains(trust, node_map)
    worth += lost * np.bincount(among.ravel(), minlength=pair.m)[node_map]
    worth += np.bincount(np.hstack(pair.ends[0]), np.tile(kept + lost, 2), pair.n)
    return worth
