"""The default matcher for graphs without positions."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ._edge_starts import EdgeSearch
from ._pair import Noise, Pair
from ._search import Search
from ._soft import EdgeGradient

_PAIR_ODDS = 2.0  # In nats: most nodes are expected to have a counterpart.


class Solution(NamedTuple):
    """A map from the data nodes of a `Pair`, in which ``m`` means unmatched."""

    assignment: np.ndarray
    confidence: np.ndarray
    score: float

    @classmethod
    def of(
        cls, search: Search, assignment: np.ndarray, temperature: float = 3.0
    ) -> Solution:
        """Score a map under the gains of `search`.

        Edges are far from independent, so by default their evidence is tempered.
        """
        maps = search.from_flat(assignment)
        confidence = search.confidence(maps, temperature)
        return cls(maps.assignment[0], confidence[0], maps.score[0])


def pair_search(
    pair: Pair,
    noise: Noise,
    seeds: np.ndarray,
    unmatched_cost: float | None,
    edge_weight: float = 1.0,
) -> Search:
    """Pose the problem, without positions. A pair spares two unmatched nodes."""
    odds = _PAIR_ODDS if unmatched_cost is None else 2 * unmatched_cost
    gain = pair.node_gain(noise) + odds
    return Search(pair.data, pair.model(noise, edge_weight), [0, 0], gain, seeds=seeds)


def match_structure(
    pair: Pair, seeds: np.ndarray, unmatched_cost: float | None
) -> Solution:
    """Search, estimate the noise from the result, and search around it again."""
    # Copies of one graph have the same canonical order, and need no search.
    same = np.arange(pair.n)
    if pair.is_copy(same) and (seeds == same)[seeds >= 0].all():
        return assess(pair, same, seeds, unmatched_cost)
    edges = EdgeSearch(
        pair_search(pair, pair.initial_noise, seeds, unmatched_cost), True
    )
    maps = edges.explore().leaders(4)
    if pair.is_copy(maps.assignment[0]):
        return assess(pair, maps.assignment[0], seeds, unmatched_cost)
    noise = pair.estimate_noise(maps.assignment[0])
    edges.search = search = pair_search(pair, noise, seeds, unmatched_cost)
    best = edges.improve(search.polish(maps))
    lost = pair.lost_share(best.assignment[0]) if pair.has_edges else 0
    if lost and pair.n < 0.85 * pair.m:  # The data may copy one region of the model.
        guess = pair.guess_noise(scattered=False)
        edges.search = pair_search(pair, guess, seeds, unmatched_cost)
        rival = edges.find_region().assignment[0]
        if pair.lost_share(rival) < lost:
            noise = pair.estimate_noise(rival, guess)
            other = Solution.of(pair_search(pair, noise, seeds, unmatched_cost), rival)
            if other.score > best.score[0]:
                return other
    return Solution.of(search, best.assignment[0])


def assess(
    pair: Pair, assignment: np.ndarray, seeds: np.ndarray, unmatched_cost: float | None
) -> Solution:
    """Score a given map, less the pairs that are not worth a stated cost."""
    search = pair_search(pair, pair.estimate_noise(assignment), seeds, unmatched_cost)
    if unmatched_cost is not None:
        hard = np.eye(pair.m + 1, pair.m, dtype=np.float32)[assignment]
        worth = (
            search.gain.reshape(hard.shape)
            + EdgeGradient(search, 0)(hard.T[:, None])[:, 0].T
        ) * hard
        assignment = np.where(worth.sum(axis=1) > 0, assignment, pair.m)
    return Solution.of(search, assignment)
