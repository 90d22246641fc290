"""Two graphs as one alignment problem: the smaller is a noisy copy of the larger.

How noisy the copy is starts as a guess, and is estimated again from a map. The tables
of all pairs of nodes are made when they are first needed.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from . import _engine as engine
from ._descriptors import fast_factor
from ._graph_pair import KEPT_EDGES, PRIOR_COUNT, GraphPair, Reliability, pair_odds
from ._structure import hop_matrix

# How two model nodes are related, and how likely that makes a new edge between them in
# a Delaunay graph, where deleting a point links those around it.
_FAR, _THREE_HOPS, _TWO_HOPS, _TWO_PATHS, _LINKED = range(_N_RELATIONS := 5)
_DELAUNAY_ODDS = np.array([1.0, 40.0, 400.0, 1500.0])
# Those odds count in full at this clustering above chance, and at least to this power.
_DELAUNAY_CLUSTERING, _LEAST_DELAUNAY_POWER = 0.25, 0.2

_KEPT_REGION_EDGES = 0.97  # A first guess: a region has its own edges nearly whole.
# A new edge is never impossible beside the density, nor as likely as a kept one.
_RAREST_NEW_EDGE, _LIKELIEST_NEW_EDGE = 1e-4, 0.7


class Noise(NamedTuple):
    """How faithfully the data copies the model."""

    edge_probability: np.ndarray  # (5,) of a data edge, for each relation in the model
    attributes: Reliability


class NoisyCopy(GraphPair):
    """A pair in which a data edge depends on how its ends' images are related."""

    _problem: engine.Problems | None = None

    @cached_property
    def adjacency(self) -> np.ndarray:
        """The model's, as zeros and ones."""
        return self.edge_matrix(np.ones(len(self.values)), 1)

    @cached_property
    def _relations(self) -> tuple[np.ndarray, float]:
        return _classify_pairs(self.adjacency * self.has_edges)

    @property
    def is_like_delaunay(self) -> bool:
        """Whether the model has as many triangles as a graph of nearby points."""
        return self._relations[1] == 1

    @cached_property
    def initial_noise(self) -> Noise:
        """The guess before there is a map."""
        return self.guess_noise(region=False)

    @property
    def _n_pairs(self) -> float:
        return self.n * (self.n - 1) / self.entries_per_edge

    @property
    def density(self) -> float:
        """The chance of a data edge, if the model tells nothing."""
        return (self.n_data_edges + 0.5) / (self._n_pairs + 1)

    def edge_matrix(self, values: np.ndarray, side: int) -> np.ndarray:
        """Lay out the edges' values as a matrix for the data (0) or the model (1)."""
        size, ends = (self.n, self.m)[side], self.ends[side]
        matrix = np.zeros((size, size), np.float32)
        matrix[ends] = values[self._sides[side]]
        if not self.directed:
            matrix[ends[::-1]] = matrix[ends]
        return matrix

    def _count_relations(self, relation: np.ndarray) -> np.ndarray:
        counts = np.bincount(relation.ravel(), minlength=_N_RELATIONS)
        counts[_FAR] -= len(relation)
        return counts / self.entries_per_edge

    def guess_noise(self, region: bool) -> Noise:
        """Guess the noise, if the data copies one `region` or else scattered nodes."""
        (relation, delaunay_power), n_edges = self._relations, self.n_data_edges
        counts = self._count_relations(relation)
        counts *= self._n_pairs / max(counts.sum(), 1)
        kept = KEPT_EDGES * min(1, n_edges / (counts[_LINKED] + 1e-9))
        if region:
            kept, counts[_LINKED] = _KEPT_REGION_EDGES, n_edges
        odds = _DELAUNAY_ODDS**delaunay_power
        new = (n_edges - kept * counts[_LINKED]) * odds / (odds @ counts[:-1] + 1e-9)
        most = max(_LIKELIEST_NEW_EDGE * kept, self.density)
        new = new.clip(_RAREST_NEW_EDGE * self.density, most)
        return Noise(np.append(new, max(kept, most)), self.initial_reliability)

    def estimate_noise(self, node_map: np.ndarray, guess: Noise | None = None) -> Noise:
        """Estimate the noise from a map, leaning on a guess or else the initial one."""
        relation, partners = self._relations[0], node_map[node_map >= 0]
        _, a, b = self.matched_edges(node_map)
        hits = np.bincount(relation[a, b], minlength=_N_RELATIONS)
        trials = self._count_relations(relation[partners][:, partners])
        prior = (guess or self.initial_noise).edge_probability
        weight = PRIOR_COUNT / np.minimum(prior, 1 - prior)
        probability = (hits + weight * prior) / (trials + weight)
        return Noise(probability, self.estimate_reliability(node_map))

    def problem(
        self, noise: Noise, unmatched_cost: float | None, edge_weight: float = 1.0
    ) -> engine.Problems:
        """Pose the problem without positions; `edge_weight` scales edges' presence."""
        weight = edge_weight if self.has_edges else 0
        probability = noise.edge_probability
        absent = weight * np.log((1 - probability) / (1 - self.density))
        present = weight * np.log(probability / self.density) - absent
        node_gain = self.node_gain(noise.attributes) + pair_odds(unmatched_cost)
        on_edges = list(self.edge_gain(noise.attributes).T)
        return self.pose(node_gain, on_edges, present, absent)

    def pose(
        self,
        node_gain: np.ndarray,
        on_edges: list[np.ndarray],
        present: np.ndarray = np.zeros(_N_RELATIONS),  # noqa: B008
        absent: np.ndarray = np.zeros(_N_RELATIONS),  # noqa: B008
    ) -> engine.Problems:
        """Lay out gains by channel and model edge, and by the relation of two nodes."""
        relation = self._relations[0]
        edge_gain = np.array([[self.edge_matrix(values, 1) for values in on_edges]])
        edge_gain[0, 0] += present.astype(np.float32)[relation]
        pair_gain = absent.astype(np.float32)[relation[None]]
        model = engine.lay_out_models(
            [self.m], edge_gain, pair_gain, self.adjacency[None], directed=self.directed
        )
        if self._problem is None:
            self._problem = engine.Problems(
                self.data, model, [0, 0], node_gain, seeds=self.seeds
            )
        self._problem = self._problem.with_gains(node_gain, model)
        return self._problem


def _classify_pairs(adjacency: np.ndarray) -> tuple[np.ndarray, float]:
    """Return how each two nodes are related, and how like Delaunay's the graph is."""
    linked = np.maximum(adjacency, adjacency.T)
    paths = fast_factor(linked) @ linked
    relation = np.zeros(linked.shape, np.int8)
    relation[hop_matrix(linked > 0) == 3] = _THREE_HOPS
    relation[paths >= 1] = _TWO_HOPS
    relation[paths >= 2] = _TWO_PATHS
    relation[adjacency > 0] = _LINKED
    np.fill_diagonal(relation, _FAR)
    clustering = (paths * linked).sum() / max(paths.sum() - paths.trace(), 1)
    excess = (clustering - linked.sum() / max(linked.size, 1)) / _DELAUNAY_CLUSTERING
    return relation, float(np.clip(excess, _LEAST_DELAUNAY_POWER, 1))
