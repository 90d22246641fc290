"""Labelled node vectors, and fair samples of them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

GOLDEN_RATIO = (1 + 5**0.5) / 2


class Nodes(NamedTuple):
    """Training nodes; every field has a row for each."""

    vectors: Any  # dense or CSR
    graphs: np.ndarray  # the graph that each node came from
    labels: np.ndarray  # class indices
    weights: np.ndarray  # the nodes of a graph weigh 1 together

    def take(self, rows: np.ndarray) -> "Nodes":
        """Return some of the nodes."""
        return Nodes(*(field[rows] for field in self))

    def join(self, later: "Nodes") -> "Nodes":
        """Return these nodes followed by those of other graphs."""
        later = later._replace(graphs=later.graphs + self.graphs.max(initial=-1) + 1)
        return Nodes(*map(stack, zip(self, later, strict=True)))


def stack(tables: Sequence[Any]) -> Any:
    """Concatenate dense or sparse tables by rows."""
    if any(map(sparse.issparse, tables)):
        return sparse.vstack([sparse.csr_array(t) for t in tables], format="csr")
    return np.concatenate(tables)


def fair_quota(sizes: np.ndarray, budget: int) -> int:
    """Return the most rows that any group may keep within `budget`; at least 1."""
    sizes = np.sort(sizes)
    # With the quota at each size in turn, what the groups from there on could share.
    shares = (budget - (sizes.cumsum() - sizes)) // np.arange(len(sizes), 0, -1)
    short = shares < sizes
    return max(1, int(shares[short.argmax()] if short.any() else sizes[-1]))


def spread_nodes(vectors: np.ndarray, offsets: np.ndarray, quota: int) -> np.ndarray:
    """Return up to `quota` rows of each graph, whatever order its nodes came in.

    Nodes are ranked along one fixed direction, and taken at even intervals. The
    intervals' phase moves from graph to graph, so that no rank is favoured.
    """
    sizes = np.diff(offsets)
    owners = np.arange(len(sizes))
    direction = np.random.default_rng(0).random(vectors.shape[1])
    order = np.lexsort((np.einsum("ij,j->i", vectors, direction), owners.repeat(sizes)))
    counts = np.minimum(sizes, quota)
    owners = owners.repeat(counts)
    ranks = np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
    phases = (0.5 + owners * GOLDEN_RATIO) % 1
    places = ((ranks + phases) * sizes[owners] / counts[owners]).astype(np.intp)
    return order[offsets[owners] + places]


def thin(nodes: Nodes, budget: int) -> Nodes:
    """Resample to about `budget` nodes, sparing small classes and keeping weight."""
    quota = fair_quota(np.bincount(nodes.labels), budget)
    weights = nodes.weights.copy()
    for label in np.unique(nodes.labels):
        rows = np.flatnonzero(nodes.labels == label)
        if len(rows) > quota:
            step = weights[rows].sum() / quota
            marks = np.rint(weights[rows].cumsum() / step)
            weights[rows] = np.diff(marks, prepend=0) * step
    return nodes._replace(weights=weights).take(np.flatnonzero(weights))
