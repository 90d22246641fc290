"""Matching graphs without positions: which of the searches run."""

import numpy as np

from .._utils import one_hot
from . import _engine as engine
from ._evidence import Found, judge
from ._network_matching import match_networks
from ._noisy_copy import NoisyCopy

_TEMPERATURE = 2.0  # Edges are far from independent, so confidence is tempered.
_REGION_SIZE = 0.85  # A graph below this share of the other may be one region of it.
# The best few maps are carried over, since the estimated noise may reorder them.
_EXPLORE = engine.Budget(engine.THOROUGH_EDGES._replace(regrow_rounds=0), n_best=4)
_IMPROVE = engine.Budget(engine.THOROUGH_EDGES._replace(roots_per_round=0))
_REGION = engine.Budget(engine.THOROUGH_EDGES._replace(region=True))
# A network has so many nodes, and its edges join at most this share of their pairs.
_NETWORK_NODES, _NETWORK_DENSITY = 128, 0.1
# A network's map gets a second opinion from the search of all pairs of nodes. Past so
# many pairs, that is only if its mean confidence is low; then, only if it has failed.
_LARGE_CELLS, _HUGE_CELLS, _SURE = 250_000, 4_000_000, 0.5
# Degrees that vary by less, beside their mean, may be a mesh's. Its many short cycles
# make belief propagation sure of wrong maps.
_EVEN_DEGREES = 0.3


def match_structure(pair: NoisyCopy, unmatched_cost: float | None) -> Found:
    """Match by the edges and the attributes."""
    # Copies of one graph have the same canonical order, and need no search.
    same = np.arange(pair.n)
    if _is_final(pair, same) and (pair.seeds == same)[pair.seeds >= 0].all():
        return assess(pair, same, unmatched_cost)
    if not pair.has_edges or pair.n < _NETWORK_NODES or pair.density > _NETWORK_DENSITY:
        return _search_tables(pair, unmatched_cost, [])
    degree = np.bincount(np.hstack(pair.ends[1]), minlength=pair.m)
    is_even = degree.std() < _EVEN_DEGREES * degree.mean()
    if is_even and pair.is_like_delaunay:
        return _search_tables(pair, unmatched_cost, [])
    found = match_networks(pair, unmatched_cost)
    cells = 0 if is_even else pair.n * pair.m
    if cells > _LARGE_CELLS and found.confidence.mean() > _SURE:
        return found
    if cells > _HUGE_CELLS and found.score > 0:
        return found
    return _search_tables(pair, unmatched_cost, [found.node_map])


def _is_final(pair: NoisyCopy, node_map: np.ndarray) -> bool:
    """Tell whether no map can be better."""
    return pair.similarity is None and pair.is_isomorphism(node_map)


def _search_tables(
    pair: NoisyCopy, unmatched_cost: float | None, starts: list[np.ndarray]
) -> Found:
    """Search, estimate the noise from the result, and search around it again."""
    problem = pair.problem(pair.initial_noise, unmatched_cost)
    starts = list(engine.align(problem, _EXPLORE, starts).node_map.reshape(-1, pair.n))
    if _is_final(pair, starts[0]):
        return assess(pair, starts[0], unmatched_cost)
    problem = pair.problem(pair.estimate_noise(starts[0]), unmatched_cost)
    best = engine.align(problem, _IMPROVE, starts, temperature=_TEMPERATURE)

    lost = pair.lost_share(best.node_map) if pair.has_edges else 0
    if lost and pair.n < _REGION_SIZE * pair.m:
        guess = pair.guess_noise(region=True)
        region = engine.align(pair.problem(guess, unmatched_cost), _REGION).node_map
        if pair.lost_share(region) < lost:
            problem = pair.problem(pair.estimate_noise(region, guess), unmatched_cost)
            rival = engine.align(
                problem, engine.SCORE, [region], temperature=_TEMPERATURE
            )
            best = max(best, rival, key=lambda found: found.score[0])
    return judge(pair, best.node_map, best.confidence)


def assess(
    pair: NoisyCopy, node_map: np.ndarray, unmatched_cost: float | None
) -> Found:
    """Score a given map, less the pairs that are not worth a stated cost."""
    problem = pair.problem(pair.estimate_noise(node_map), unmatched_cost)
    if unmatched_cost is not None:
        hard = one_hot(node_map[:, None], [pair.m]).astype(np.float32)
        by_edges = engine.EdgeGradient(problem, 0)(hard.T[:, None])[:, 0].T
        worth = ((problem.node_gain.reshape(hard.shape) + by_edges) * hard).sum(axis=1)
        node_map = np.where(worth > 0, node_map, -1)
    found = engine.align(problem, engine.SCORE, [node_map], temperature=_TEMPERATURE)
    return judge(pair, found.node_map, found.confidence)
