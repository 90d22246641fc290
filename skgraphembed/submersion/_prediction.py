"""What a fitted model says of one chunk of graphs."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._utils import chunk_slices
from ..graph import Schema
from ._atlas import Atlas, Scores
from ._inputs import Batch, Samples
from ._objective import CHUNK_POSITIONS
from ._votes import graph_means, pool_votes


class Predictor(NamedTuple):
    """The parts of a fitted embedder that a worker needs."""

    atlas: Atlas
    features: Any
    schema: Schema
    vote: str
    empty: np.ndarray  # the class probabilities of a graph without nodes

    def per_node(self, batch: Batch, output: Callable[[Scores], np.ndarray]) -> Batch:
        """Score a few nodes at a time, and keep only `output` of their scores."""
        vectors, offsets = batch
        size = max(64, CHUNK_POSITIONS // self.atlas.origins.size)
        if not offsets[-1]:
            vectors = np.zeros((0, len(self.atlas.ranges.scale)))
        if offsets[-1] <= size:
            return Batch(output(self.atlas.score(vectors)), offsets)
        chunks = chunk_slices(offsets[-1], size)
        parts = [output(self.atlas.score(vectors[rows])) for rows in chunks]
        return Batch(np.concatenate(parts), offsets)

    def node_posteriors(self, samples: Samples) -> Batch:
        """Return rows of shape (n_classes,) for the nodes."""
        return self.per_node(self._nodes(samples), lambda scores: scores.posterior.T)

    def node_embeddings(self, samples: Samples) -> Batch:
        """Return rows of shape (n_components,) for the nodes."""
        return self.per_node(self._nodes(samples), self.atlas.embed)

    def proba(self, samples: Samples) -> np.ndarray:
        """Return the class probabilities of the graphs."""
        return pool_votes(*self.node_posteriors(samples), self.vote, self.empty)

    def embedding(self, samples: Samples) -> np.ndarray:
        """Return the embeddings of the graphs."""
        return graph_means(*self.node_embeddings(samples), 0)

    def log_density(self, samples: Samples) -> np.ndarray:
        """Return the mean node log density of the graphs."""
        nodes = self.per_node(self._nodes(samples), lambda scores: scores.log_density)
        return graph_means(*nodes, self.atlas.least_log_density)

    def _nodes(self, samples: Samples) -> Batch:
        return samples.nodes(self.features, self.schema)
