"""The sufficient statistics of supergraphs, which add up over graphs."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from .._utils import jit
from ._encoding import GRAPHS, N_TOTALS, EncodedGraphs, Encoder


class Statistics(NamedTuple):
    """Sums over the aligned graphs of several supergraphs, padded to m nodes.

    The diagonals describe self-loops. Undirected graphs give symmetric arrays.
    """

    totals: np.ndarray  # (n_models, 6), as in `EncodedGraphs`
    node_sum: np.ndarray  # (n_models, m, node width)
    pair_count: np.ndarray  # (n_models, m, m) how often both nodes occurred
    edge_sum: np.ndarray  # (n_models, m, m, edge width)

    @classmethod
    def zeros(cls, encoder: Encoder, n_models: int, m: int = 0) -> Self:
        """The statistics of no graphs."""
        return cls(
            np.zeros((n_models, N_TOTALS)),
            np.zeros((n_models, m, encoder.nodes.parts[2].stop)),
            np.zeros((n_models, m, m)),
            np.zeros((n_models, m, m, encoder.edges.parts[2].stop)),
        )

    @classmethod
    def stack(cls, parts: Sequence[Statistics], m: int = 0) -> Self:
        """Join the models of `parts`, in new arrays with at least `m` nodes."""
        m = max(m, *(part.m for part in parts))
        n_models = sum(len(part.totals) for part in parts)
        node_sum = np.zeros((n_models, m, parts[0].node_sum.shape[-1]))
        pair_count = np.zeros((n_models, m, m))
        edge_sum = np.zeros((n_models, m, m, parts[0].edge_sum.shape[-1]))
        start = 0
        for part in parts:
            models, nodes = slice(start, start + len(part.totals)), slice(part.m)
            node_sum[models, nodes] = part.node_sum
            pair_count[models, nodes, nodes] = part.pair_count
            edge_sum[models, nodes, nodes] = part.edge_sum
            start = models.stop
        totals = np.concatenate([part.totals for part in parts])
        return cls(totals, node_sum, pair_count, edge_sum)

    @property
    def m(self) -> int:
        """The number of nodes, padding included."""
        return self.node_sum.shape[1]

    @property
    def n_graphs(self) -> np.ndarray:
        """The number of graphs of each model."""
        return self.totals[:, GRAPHS]

    @property
    def node_count(self) -> np.ndarray:
        """How often each node occurred, of shape (n_models, m)."""
        return self.node_sum[..., 0]

    def sizes(self, n_fixed: int) -> np.ndarray:
        """The number of nodes of each model, without the padding."""
        used = (self.node_count > 0) * np.arange(1, self.m + 1)
        return used.max(axis=1, initial=n_fixed)

    def take(self, models: np.ndarray) -> Statistics:
        """A copy of some `models`."""
        return Statistics(*(part.take(models, axis=0) for part in self))

    def select(self, model: int, nodes: np.ndarray) -> Statistics:
        """A copy of some `nodes` of one `model`."""
        totals, node_sum, pair_count, edge_sum = self.take(np.array([model]))
        pairs = np.s_[:, nodes[:, None], nodes]
        parts = totals, node_sum[:, nodes], pair_count[pairs], edge_sum[pairs]
        return Statistics(*map(np.ascontiguousarray, parts))

    def regroup(self, targets: np.ndarray) -> Statistics:
        """Move node a of model k to ``targets[k, a]``, or drop it if that is -1.

        Nodes with one target are merged, so they must never have occurred together.
        """
        spread = (targets[..., None] == np.arange(targets.max(initial=-1) + 1)) * 1.0
        gather = spread.swapaxes(1, 2)
        edge_sum = gather @ np.moveaxis(self.edge_sum, -1, 0) @ spread
        return Statistics(
            self.totals,
            gather @ self.node_sum,
            gather @ self.pair_count @ spread,
            np.moveaxis(edge_sum, 0, -1),
        )


def tally(
    statistics: Statistics,
    data: EncodedGraphs,
    node_map: np.ndarray,
    pairs: np.ndarray,
    weights: float | np.ndarray = 1.0,
) -> None:
    """Add graphs to models in place, or with `weights` of -1 take them out.

    `pairs` has rows (graph, model), and `node_map` an entry for every node of `data`.
    """
    weights = np.full(len(pairs), weights, float)
    totals = weights[:, None] * data.totals[pairs[:, 0]]
    np.add.at(statistics.totals, pairs[:, 1], totals)
    edges = data.edge_offsets, data.rows, data.columns, data.edges
    sums = statistics.node_sum, statistics.pair_count, statistics.edge_sum
    nodes = data.offsets, data.nodes
    _add(*sums, *nodes, *edges, data.directed, node_map, pairs, weights)


@jit
def _add(
    node_sum: np.ndarray,
    pair_count: np.ndarray,
    edge_sum: np.ndarray,
    offsets: np.ndarray,
    nodes: np.ndarray,
    edge_offsets: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    edges: np.ndarray,
    directed: bool,
    node_map: np.ndarray,
    pairs: np.ndarray,
    weights: np.ndarray,
) -> None:
    for pair in range(len(pairs)):
        graph, model, weight = pairs[pair, 0], pairs[pair, 1], weights[pair]
        for i in range(offsets[graph], offsets[graph + 1]):
            a = node_map[i]
            if a >= 0:
                for k in range(nodes.shape[1]):
                    node_sum[model, a, k] += weight * nodes[i, k]
                for j in range(offsets[graph], offsets[graph + 1]):
                    if node_map[j] >= 0:
                        pair_count[model, a, node_map[j]] += weight
        for edge in range(edge_offsets[graph], edge_offsets[graph + 1]):
            a, b = node_map[rows[edge]], node_map[columns[edge]]
            if a >= 0 and b >= 0:
                for k in range(edges.shape[1]):
                    edge_sum[model, a, b, k] += weight * edges[edge, k]
                    if a != b and not directed:
                        edge_sum[model, b, a, k] += weight * edges[edge, k]
