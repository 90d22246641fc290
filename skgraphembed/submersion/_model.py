"""The fitted model, a map and densities for each class, and what it says of graphs."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.special import softmax

from .._utils import Table, chunk_slices
from ..graph import Graph, Schema, split_nodes
from ..matching import Matching
from ._inputs import NodeTable, Samples, node_vectors
from ._kde import (
    CHUNK_POSITIONS,
    FLOOR,
    STEPS_PER_BANDWIDTH,
    interpolate,
    project,
    pull_back,
    smooth,
)
from ._subsampling import Nodes
from ._whitening import Ranges, dense_if_narrow

VOTES = "majority", "mean", "product"
TINY = np.finfo(float).tiny
_LARGEST_EXPONENT = 500  # Its exponential is finite, and as good as infinite.
_FEWEST_NODES = 64  # In a chunk, however many classes there are.


class Scores(NamedTuple):
    """What a model says of some nodes, which run along the last axis."""

    positions: np.ndarray  # (n_classes, n_components, n_nodes), not yet centred
    posterior: np.ndarray  # (n_classes, n_nodes)
    log_density: np.ndarray  # (n_nodes,), under the likeliest class


class Model(NamedTuple):
    """All that is needed to score node vectors.

    A vector is clipped, reduced by `basis` if there is one, and mapped to positions,
    which count grid steps.
    """

    ranges: Ranges
    basis: np.ndarray | None  # (n_features, width), for wide tables
    maps: np.ndarray  # (n_classes, n_components, width)
    center: np.ndarray  # (n_classes, n_components): the position of the mean node
    origins: np.ndarray  # (n_classes, n_components): where each table starts
    tables: np.ndarray  # (n_classes, n_components, n_points): log densities
    prior: np.ndarray  # (n_classes,)
    bandwidth: float
    temperature: float
    background: float  # the log density below which the priors take over

    @property
    def step(self) -> float:
        """The length of a grid step in the embedding."""
        return self.bandwidth / STEPS_PER_BANDWIDTH

    @property
    def least_log_density(self) -> float:
        """The log density of a node that is far off along every component."""
        return self.maps.shape[1] * float(np.log(FLOOR / self.bandwidth))

    def submersions(self) -> np.ndarray:
        """Return the maps from the user's columns to the embedding."""
        maps = self.maps if self.basis is None else self.maps @ self.basis.T
        return maps * self.step

    def locate(self, vectors: Table) -> np.ndarray:
        """Return the positions of a dense or CSR table's rows under every map."""
        vectors = self.ranges.clip(vectors)
        reduced = vectors if self.basis is None else vectors @ self.basis
        return project(self.maps, reduced)

    def score(self, vectors: Table) -> Scores:
        """Score the rows of a dense or CSR table."""
        vectors = dense_if_narrow(vectors)
        positions = self.locate(vectors)
        log_densities = interpolate(positions, self.origins, self.tables)
        best = log_densities.max(axis=0)
        prior = self.prior[:, None]
        logits = log_densities + np.log(np.maximum(prior, 1e-300))
        tempered = np.exp((logits - logits.max(axis=0)) / self.temperature)
        # Clipping hides how far off a node is, so that is put back here.
        far = np.sqrt(self.ranges.share_far(vectors))
        best += far * (self.least_log_density - best)
        shortfall = (self.background - best) / self.temperature
        doubt = np.exp(shortfall.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT))
        posterior = (tempered / tempered.sum(axis=0) + doubt * prior) / (1 + doubt)
        return Scores(positions, posterior, best)

    def embed(self, scores: Scores) -> np.ndarray:
        """Return the mixture embedding, of shape (n_nodes, n_components)."""
        mixed = np.einsum("cn,ckn->nk", scores.posterior, scores.positions)
        return (mixed - scores.posterior.T @ self.center) * self.step

    def absorb(self, nodes: Nodes, mass: np.ndarray, prior: np.ndarray) -> "Model":
        """Add nodes to densities of `mass` graphs of each class; the maps stay."""
        bins = np.zeros_like(self.tables)
        for label in np.unique(nodes.labels):
            own = nodes.take(np.flatnonzero(nodes.labels == label))
            one = self._replace(maps=self.maps[label, None])
            pull_back(
                one.locate(dense_if_narrow(own.vectors)),
                self.origins[label, None],
                self.tables[label, None],
                own.weights[None],
                np.arange(len(own.weights)),
                bins[label, None],
            )
        old = (np.exp(self.tables) * self.bandwidth - FLOOR) * mass[:, None, None]
        total = mass + np.bincount(nodes.labels, nodes.weights, len(mass))
        densities = (old + smooth(bins)) / np.maximum(total, 1)[:, None, None] + FLOOR
        return self._replace(tables=np.log(densities / self.bandwidth), prior=prior)


class Predictor(NamedTuple):
    """The parts of a fitted embedder that a worker needs."""

    model: Model
    features: Any
    schema: Schema
    vote: str
    empty: np.ndarray  # the class probabilities of a graph without nodes

    def per_node(
        self, nodes: NodeTable, output: Callable[[Scores], np.ndarray]
    ) -> NodeTable:
        """Score a few nodes at a time, and keep only `output` of their scores."""
        vectors, offsets = nodes
        size = max(_FEWEST_NODES, CHUNK_POSITIONS // self.model.origins.size)
        if not offsets[-1]:
            vectors = np.zeros((0, len(self.model.ranges.scale)))
        if offsets[-1] <= size:
            return NodeTable(output(self.model.score(vectors)), offsets)
        chunks = chunk_slices(offsets[-1], size)
        parts = [output(self.model.score(vectors[rows])) for rows in chunks]
        return NodeTable(np.concatenate(parts), offsets)

    def node_posteriors(self, samples: Samples) -> NodeTable:
        """Return rows of shape (n_classes,) for the nodes."""
        return self.per_node(self._nodes(samples), lambda scores: scores.posterior.T)

    def node_embeddings(self, samples: Samples) -> NodeTable:
        """Return rows of shape (n_components,) for the nodes."""
        return self.per_node(self._nodes(samples), self.model.embed)

    def proba(self, samples: Samples) -> np.ndarray:
        """Return the class probabilities of the graphs."""
        return pool_votes(*self.node_posteriors(samples), self.vote, self.empty)

    def embedding(self, samples: Samples) -> np.ndarray:
        """Return the embeddings of the graphs."""
        return graph_means(*self.node_embeddings(samples), 0)

    def log_density(self, samples: Samples) -> np.ndarray:
        """Return the mean node log density of the graphs."""
        nodes = self.per_node(self._nodes(samples), lambda scores: scores.log_density)
        return graph_means(*nodes, self.model.least_log_density)

    def _nodes(self, samples: Samples) -> NodeTable:
        return samples.nodes(self.features, self.schema)

    def match(
        self, graphs: list[Graph], label: int | None, one_to_one: bool
    ) -> Matching:
        """Match the first graph's nodes to the second's, under one class's map."""
        source, target = graphs
        if label is None:
            label = int(self.proba(Samples([target])).argmax())
        nodes = node_vectors(graphs, self.features, self.schema)
        if np.diff(nodes.offsets).tolist() != [source.n_nodes, target.n_nodes]:
            raise ValueError(
                f"match needs features that keep the nodes, but {self.features} "
                "changes their number. Transform the graphs first."
            )
        positions = self.per_node(nodes, lambda scores: scores.positions[label].T)
        costs = cdist(*split_nodes(*positions), "sqeuclidean") * self.model.step**2

        if one_to_one or not costs.size:
            rows, columns = linear_sum_assignment(costs)
        else:
            rows, columns = np.arange(len(costs)), costs.argmin(axis=1)
        node_map, confidence = np.full(len(costs), -1), np.zeros(len(costs))
        node_map[rows] = columns
        chosen = costs[rows, columns]
        if costs.size:
            # The chosen node's share, under Gaussian noise as large as the pairs show.
            variance = chosen.mean() / self.model.maps.shape[1] + 1e-9
            shares = softmax(-costs[rows] / (2 * variance), axis=1)
            confidence[rows] = shares[np.arange(len(rows)), columns]
        return Matching.from_assignment(
            source, target, node_map, confidence=confidence, score=-chosen.sum()
        )


def graph_means(values: np.ndarray, offsets: np.ndarray, empty: object) -> np.ndarray:
    """Average the rows of each graph; a graph without nodes gets `empty`."""
    sizes = np.diff(offsets)
    filled = sizes > 0
    if len(values) == len(sizes) and filled.all():
        return values
    means = np.full((len(sizes), *values.shape[1:]), empty, dtype=float)
    means[filled] = (np.add.reduceat(values, offsets[:-1][filled]).T / sizes[filled]).T
    return means


def pool_votes(
    posterior: np.ndarray, offsets: np.ndarray, vote: str, empty: np.ndarray
) -> np.ndarray:
    """Pool node posteriors, (n_nodes, n_classes), into a probability for each graph.

    Under "majority" one more vote outweighs any difference in the mean posterior, so
    the most probable class is the majority's, and the mean only breaks ties.
    """
    sizes = np.maximum(np.diff(offsets), 1)[:, None]
    if vote == "product":
        logs = np.log(np.maximum(posterior, TINY))
        logs = graph_means(logs, offsets, np.log(np.maximum(empty, TINY)))
        return softmax(sizes * logs, axis=1)
    mean = graph_means(posterior, offsets, empty)
    if vote == "mean" or sizes.max() == 1:
        return mean
    ballots = posterior.argmax(axis=1)[:, None] == np.arange(posterior.shape[1])
    share = graph_means(ballots.astype(float), offsets, 0)
    return ((sizes - 1) * share + mean) / sizes
