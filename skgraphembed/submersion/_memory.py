"""What `partial_fit` keeps of earlier batches: blends of a bounded sample of them."""

from typing import NamedTuple

import numpy as np

from .._utils import blending, fair_quota
from ..ridge import Fit, Rows
from ._model import Model
from ._subsampling import Nodes

MEMORY_NODES, MEMORY_NODES_PER_CLASS = 8192, 200  # Enough for smooth densities.


class Memory(NamedTuple):
    """Nodes and fingerprints to train on, weighted to stand for all that was seen."""

    nodes: Nodes  # without their scores
    is_complete: bool  # whether no node has been left out
    rows: Rows | None = None  # a row for each graph that the nodes name

    @property
    def n_graphs(self) -> int:
        """The number of graphs."""
        return (
            int(self.nodes.graphs.max()) + 1
            if self.rows is None
            else len(self.rows.labels)
        )

    def can_resume(self, batch: Memory) -> bool:
        """Whether the maps know more than the memory, and still suit the `batch`."""
        known = np.isin(batch.nodes.labels, self.nodes.labels).all()
        return bool(known) and not self.is_complete and self.rows is None

    def join(self, batch: Memory) -> Memory:
        """Return this memory followed by a batch."""
        rows = self.rows and batch.rows and self.rows.join(batch.rows)
        return Memory(
            self.nodes.join(batch.nodes, self.n_graphs), self.is_complete, rows
        )

    def blended(self, batch: Memory, model: Model, fit: Fit | None) -> Memory:
        """Return what to keep, once the `batch` that ends this memory is learned."""
        nodes, rows, first_new = self.nodes, self.rows, self.n_graphs - batch.n_graphs
        if rows is not None and fit is not None:
            rows, kept = rows.remember(fit, batch.n_graphs)
            nodes, first_new = nodes.of_graphs(kept), int(kept.searchsorted(first_new))
        nodes = _resample(nodes)
        is_complete = self.is_complete and len(nodes.labels) == len(self.nodes.labels)
        mixing, weights = blending(
            _own_positions(nodes, model),
            nodes.weights,
            nodes.labels,
            nodes.graphs,
            nodes.graphs >= first_new,
        )
        return Memory(
            nodes._replace(vectors=mixing @ nodes.vectors, weights=weights),
            is_complete,
            rows,
        )


def _own_positions(nodes: Nodes, model: Model) -> np.ndarray:
    """Embed each node by its class's map; blends of nodes near there lose least."""
    vectors = nodes.vectors
    positions = np.zeros((vectors.shape[0], model.maps.shape[1]))
    if n_scores := model.n_features - vectors.shape[1]:
        vectors = np.pad(vectors, [(0, 0), (0, n_scores)])
    for label in np.unique(nodes.labels):
        rows = np.flatnonzero(nodes.labels == label)
        positions[rows] = model.locate_under(label, vectors[rows])[0].T
    return positions


def _resample(nodes: Nodes) -> Nodes:
    """Keep an even sample of the nodes if they are too many, sparing small classes."""
    sizes = np.bincount(nodes.labels)
    quota = fair_quota(sizes, max(MEMORY_NODES, MEMORY_NODES_PER_CLASS * len(sizes)))
    weights = nodes.weights.copy()
    for label in np.flatnonzero(sizes > quota):
        rows = np.flatnonzero(nodes.labels == label)
        step = weights[rows].sum() / quota
        marks = np.rint(weights[rows].cumsum() / step)
        weights[rows] = np.diff(marks, prepend=0) * step
    return nodes._replace(weights=weights).take(np.flatnonzero(weights))
