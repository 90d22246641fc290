"""The class scores of whole graphs, which every node carries beside its own vector.

A few nodes may hold what decides a graph's class, and a vote would drown them.
"""

from typing import NamedTuple

import numpy as np

from .._utils import deal_folds
from ..features import GraphFingerprint
from ..features._fingerprint import Chunk
from ..graph import Graph
from ..ridge import Fit, Ridge, Rows, fit_ridge
from ._subsampling import Nodes
from ._whitening import ScoreColumns

_N_FOLDS = 7  # Each fold is one more system to solve; fewer would weaken the scores.


def class_targets(labels: np.ndarray, n_classes: int) -> np.ndarray:
    """Indicators of the classes; of two classes the second says all."""
    indicators = labels[:, None] == np.arange(n_classes)
    return (indicators[:, 1:] if n_classes == 2 else indicators).astype(float)


def fit_scores(rows: Rows, views: np.ndarray) -> Fit:
    """Fit with all classes weighing the same, since the maps bring in the priors."""
    weights = rows.weights / np.bincount(rows.labels, rows.weights)[rows.labels]
    folds = deal_folds(rows.labels, _N_FOLDS)
    return fit_ridge(rows._replace(weights=weights), views, folds)


def score_nodes(
    nodes: Nodes, labels: np.ndarray, fit: Fit
) -> tuple[Nodes, ScoreColumns]:
    """Give training nodes scores that are as good as those of new graphs, no better.

    These are held out. But a graph's class has then lost one of its few or many graphs,
    so that share of the difference is given back.
    """
    sizes = np.bincount(labels)
    scores = fit.held_out + (fit.fitted - fit.held_out) / sizes[labels, None]
    vectors = with_scores(nodes.vectors, scores, nodes.graphs)
    columns = ScoreColumns(scores.shape[1], 1 / np.mean(1 / sizes[sizes > 0]))
    return nodes._replace(vectors=vectors), columns


def with_scores(
    vectors: np.ndarray, scores: np.ndarray, graphs: np.ndarray
) -> np.ndarray:
    """Append to each node's vector the scores of its graph."""
    return np.hstack([vectors, scores[graphs]])


class ScoredNodes(NamedTuple):
    """What describes the nodes of new graphs."""

    fingerprint: GraphFingerprint
    ridge: Ridge

    def vectors(self, graphs: list[Graph]) -> tuple[np.ndarray, np.ndarray]:
        """Return the node vectors and their offsets."""
        result: tuple[np.ndarray, np.ndarray] = self.fingerprint._describe(
            graphs, self._read
        )
        return result

    def _read(self, chunk: Chunk) -> tuple[np.ndarray, np.ndarray]:
        scores, packed = self.ridge.predict(self.fingerprint._rows(chunk)), chunk.packed
        return with_scores(chunk.vectors, scores, packed.graph_of_node), packed.offsets
