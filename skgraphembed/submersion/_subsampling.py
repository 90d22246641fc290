"""Labelled node vectors, and fair samples of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._utils import Table

# Enough to tell how alike a graph's nodes are, and cheap to train on.
PILOT_NODES = 4096
_LEAST_CORRELATION = 0.01  # No sample can show that nodes are wholly independent.


class Nodes(NamedTuple):
    """Training nodes; every field has a row for each."""

    vectors: Table  # dense or CSR
    graphs: np.ndarray  # the graph that each node came from
    labels: np.ndarray  # class indices
    weights: np.ndarray  # the nodes of a graph share its weight

    def effective_count(self) -> float:
        """Return how many independent samples the nodes are worth."""
        n_nodes, n_graphs = len(self.graphs), len(np.unique(self.graphs))
        if n_nodes == n_graphs or not isinstance(self.vectors, np.ndarray):
            return n_graphs
        rows = self.graphs % (n_nodes // PILOT_NODES + 1) == 0
        correlation = node_correlation(self.vectors[rows], self.graphs[rows])
        return n_nodes / (1 + (n_nodes / n_graphs - 1) * correlation)

    def take(self, rows: np.ndarray) -> Nodes:
        """Return some of the nodes."""
        return Nodes(*(field[rows] for field in self))

    def evened(self) -> Nodes:
        """Share out each class's weight evenly, or remembered nodes would drown new."""
        mass, sizes = np.bincount(self.labels, self.weights), np.bincount(self.labels)
        return self._replace(weights=mass[self.labels] / sizes[self.labels])

    def of_graphs(self, graphs: np.ndarray) -> Nodes:
        """Keep some sorted `graphs`, numbered afresh, to stand for their classes."""
        kept = self.take(np.flatnonzero(np.isin(self.graphs, graphs)))
        before, after = (
            np.bincount(x.labels, x.weights)[kept.labels] for x in (self, kept)
        )
        return kept._replace(
            graphs=np.searchsorted(graphs, kept.graphs),
            weights=kept.weights * before / after,
        )

    def join(self, later: Nodes, n_graphs: int) -> Nodes:
        """Return these nodes, which are of `n_graphs`, followed by those of others."""
        later = later._replace(graphs=later.graphs + n_graphs)
        return Nodes(*map(stack, zip(self, later, strict=True)))


def stack(tables: Sequence[Table]) -> Table:
    """Concatenate dense or sparse tables by rows."""
    if any(map(sparse.issparse, tables)):
        return sparse.vstack([sparse.csr_array(t) for t in tables], format="csr")
    return np.concatenate(tables)


def node_correlation(vectors: np.ndarray, graphs: np.ndarray) -> float:
    """Return the share of a column's variance that lies between graphs, on average.

    It is 1 if the nodes of a graph are all alike, and near 0 if they are independent.
    """
    _, graphs, sizes = np.unique(graphs, return_inverse=True, return_counts=True)
    if len(sizes) == len(graphs):
        return 1.0
    centered = vectors - vectors.mean(axis=0, dtype=float)
    membership = sparse.csr_array(
        (np.ones(len(graphs)), (graphs, np.arange(len(graphs))))
    )
    total = np.einsum("ij,ij->j", centered, centered)
    within = total - (1 / sizes) @ (membership @ centered) ** 2
    varies = vectors.max(axis=0) > vectors.min(axis=0)
    if not varies.any():
        return 1.0
    unbiased = (len(graphs) - 1) / (len(graphs) - len(sizes))
    share = np.mean(within[varies] / total[varies]) * unbiased
    # Rounded, so that the order of the nodes cannot show in the last digits.
    return float(np.clip(1 - share, _LEAST_CORRELATION, 1).round(3))
