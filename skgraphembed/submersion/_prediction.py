"""What a fitted embedder says of graphs."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.special import softmax

from .._utils import chunk_slices
from ..graph import Graph, Schema, split_nodes
from ..matching import Matching
from ._calibration import Calibrator, with_winners
from ._inputs import NodeTable, Samples, node_vectors
from ._kde import CHUNK_POSITIONS
from ._model import Model, Scores
from ._votes import graph_means, pool_votes

_FEWEST_NODES = 64  # In a chunk, however many classes there are.


class Predictor(NamedTuple):
    """The parts of a fitted embedder that a worker needs."""

    model: Model
    features: Any
    schema: Schema
    vote: str
    empty: np.ndarray  # the class probabilities of a graph without nodes
    calibrator: Calibrator | None

    def per_node(
        self, nodes: NodeTable, output: Callable[[Scores], np.ndarray]
    ) -> NodeTable:
        """Score a few nodes at a time, and keep only `output` of their scores."""
        vectors, offsets = nodes
        size = max(_FEWEST_NODES, CHUNK_POSITIONS // self.model.origins.size)
        if not offsets[-1]:
            vectors = np.zeros((0, self.model.n_features))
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
        nodes = self._nodes(samples)
        opinions, offsets = self.per_node(nodes, Scores.opinions)
        votes = pool_votes(opinions[:, :-1], offsets, self.vote, self.empty)
        if self.calibrator is None or not len(opinions):
            return votes
        proba = self.calibrator.proba(
            opinions, nodes.vectors, offsets, self.model.prior
        )
        proba = with_winners(proba, votes.argmax(axis=1))
        return np.where(np.diff(offsets)[:, None] > 0, proba, votes)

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
