"""The default matcher: search, estimate the noise from the result, and search again."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.special import gammaln

from ._banks import prepare_data, prepare_models
from ._edge_starts import EdgeSearch
from ._pair import Noise, Pair
from ._point_starts import point_starts
from ._search import Maps, Registration, Search, join
from ._soft import EdgeGradient
from ._warp import Clouds

T = dict(width=128, roots=3, lw=32, lns=4, stiff=10.0, bias=-1.0, kind="affine", est=1, b=2.0, plan=(8, 4, 2, 2, 1, 1, 1, 1), ew=0.1)


class Solution(NamedTuple):
    """A map from the data nodes of a `Pair`, in which ``m`` means unmatched."""

    assignment: np.ndarray
    confidence: np.ndarray
    score: float


def _pair_odds(pair: Pair, n_matched: float, unmatched_cost: float | None) -> float:
    """Return the prior log odds of one more pair, which spares two unmatched nodes."""
    if unmatched_cost is not None:
        return 2 * unmatched_cost
    return np.log((n_matched + 1) / (pair.n - n_matched + 0.5) / (pair.m - n_matched + 0.5))


def _search(pair: Pair, noise: Noise, odds: float, seeds: np.ndarray, weight: float = 1) -> Search:
    gain = pair.node_gain(noise) + odds
    return Search(pair.data, pair.model(noise, weight), [0, 0], gain, seeds=seeds)


def _solution(search: Search, best: Maps) -> Solution:
    return Solution(best.assignment[0], search.confidence(best)[0], best.score[0])


def match_structure(pair: Pair, seeds: np.ndarray, unmatched_cost: float | None) -> Solution:
    """Match by edges, labels and features."""
    odds = T["b"] if unmatched_cost is None else 2 * unmatched_cost
    search = _search(pair, pair.initial_noise(), odds, seeds)
    # Copies of one graph have the same canonical order, and need no search.
    best = search.from_flat(np.arange(pair.n))
    if not pair.is_copy(best.assignment[0]):
        edges = EdgeSearch(search)
        best = join([search.polish(best), edges.grow(T["width"], slice(T["roots"]))]).leaders()
        if T["est"]:
            search = _search(pair, pair.estimate_noise(best.assignment[0]), odds, seeds)
            edges = EdgeSearch(search)
        best = edges.regrow(search.polish(best), T["lw"], slice(8 - T["lns"], 8))
    return _solution(search, search.polish(best))


def assess(pair: Pair, assignment: np.ndarray, seeds: np.ndarray, unmatched_cost: float | None) -> Solution:
    """Score another method's map, less the pairs that are not worth a stated cost."""
    odds = T["b"] if unmatched_cost is None else 2 * unmatched_cost
    search = _search(pair, pair.estimate_noise(assignment), odds, seeds)
    if unmatched_cost is not None:
        hard = np.eye(pair.m + 1, pair.m, dtype=np.float32)[assignment]
        worth = (search.gain.reshape(hard.shape) + EdgeGradient(search, 0)(hard)) * hard
        assignment = np.where(worth.sum(axis=1) > 0, assignment, pair.m)
    return _solution(search, search.polish(search.from_flat(np.where(assignment < pair.m, assignment, -1)), 0))


def _edge_novelty(pair: Pair, y: np.ndarray) -> float:
    """Return the weight that the edges deserve beside the positions.

    Edges that only join near neighbours were likely drawn from the positions, and to
    count them in full would count the same evidence twice.
    """
    rows, cols = pair.ends[1]
    degree = np.bincount(np.r_[rows, cols], minlength=pair.m)
    most = min(int(degree.max()) + 1, pair.m - 1, 32)
    reach = KDTree(y).query(y, most + 1)[0][range(pair.m), np.minimum(degree + 1, most)]
    lengths = np.linalg.norm(y[rows] - y[cols], axis=1)
    short = np.mean(lengths <= np.maximum(reach[rows], reach[cols]) * (1 + 1e-9))
    return float(np.clip(1 - short / 0.8, T["ew"], 1))


def match_points(
    pair: Pair, seeds: np.ndarray, unmatched_cost: float | None, registration: str
) -> Solution:
    """Match by positions as well: guess registrations, then refine the best few."""
    n, m = pair.n, pair.m
    clouds = Clouds(pair.positions[:n], pair.positions[n:], registration)
    noise = pair.initial_noise()
    attributes = pair.node_gain(noise)
    none = np.empty((1, 0, m, m))
    kind = T["kind"] if registration == "auto" else registration
    points = Search(
        prepare_data([0, n], [], [], np.empty((0, 0)), positions=clouds.x),
        prepare_models([m], none, np.zeros((1, m, m)), none[:, :, 0], means=clouds.y[None], variances=np.full((1, m), clouds.variance)),
        [0, 0],
        attributes + clouds.log_volume + T["bias"],
        Registration(kind, T["stiff"] * 0.1 / clouds.variance, reflect=True),
        seeds,
    )
    maps = points.polish(join([point_starts(points, full=True), points.from_flat()]), 4)
    maps = maps.leaders(T["plan"][0])
    order = points.data.order

    weight = _edge_novelty(pair, clouds.y) if pair.has_edges else 1
    search = _search(pair, noise, 0, seeds, weight)
    fit = points if registration != "auto" else Search(points.data, points.models, [0, 0], points.gain, Registration("similarity", 1.0, reflect=True))
    settled = np.zeros(0)
    done = set()
    for count in T["plan"]:
        maps = maps.leaders(count)
        maps.transform[:] = fit.polish(maps.take(np.arange(len(maps.score))), 0).transform
        for row, transform in enumerate(maps.transform):
            key = maps.assignment[row].tobytes()
            if key in done:
                continue
            done.add(key)
            assignment = points.to_flat(maps.assignment[row : row + 1])
            k = np.count_nonzero(assignment < m)
            odds = _pair_odds(pair, k, unmatched_cost)
            search.gain[:] = (attributes + clouds.evidence(assignment, transform) + odds).ravel()
            one = search.blank(search.all)
            one.assignment[0] = assignment
            search.polish(one, 3)
            k = np.count_nonzero(one.assignment < m)
            maps.assignment[row] = one.assignment[0, order]
            maps.score[row] = one.score[0]
            if unmatched_cost is None:
                maps.score[row] += gammaln([k + 1, n - k + 0.5, m - k + 0.5]).sum() - k * odds
    best = maps.leaders()
    one.assignment[0] = points.to_flat(best.assignment)
    return _solution(search, one)
