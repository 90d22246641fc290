"""Collections of graphs and of models, laid out once for many alignments."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._structure import canonical_order, hash_rows


class DataBank(NamedTuple):
    """Data graphs, with the nodes of each in canonical order.

    Node ``v`` has the links ``link_ptr[v]:link_ptr[v + 1]``: one for each non-zero
    channel of each edge at ``v``. An arc's tail sees it in channel ``k + mirror``.
    """

    node_ptr: NDArray[np.intp]  # (n_graphs + 1,)
    order: NDArray[np.intp]  # (n_nodes,) the caller's index, within the graph
    link_ptr: NDArray[np.intp]  # (n_nodes + 1,)
    neighbor: NDArray[np.intp]  # (n_links,) within the graph
    channel: NDArray[np.intp]  # (n_links,)
    value: NDArray[np.float32]  # (n_links,)
    mirror: int
    positions: NDArray[np.float64]  # (n_nodes, d), where d may be 0

    def nodes(self, graph: int) -> slice:
        """Return where a graph's nodes lie."""
        return slice(self.node_ptr[graph], self.node_ptr[graph + 1])

    def links(self, graph: int) -> tuple[np.ndarray, ...]:
        """Return the node, neighbour, channel and value of each link of a graph."""
        pointers = self.link_ptr[self.node_ptr[graph] : self.node_ptr[graph + 1] + 1]
        own = slice(pointers[0], pointers[-1])
        node = np.arange(len(pointers) - 1).repeat(pointers[1:] - pointers[:-1])
        return node, self.neighbor[own], self.channel[own], self.value[own]


class ModelBank(NamedTuple):
    """Models, padded to one size.

    Index ``sizes[k]`` of model ``k`` stands for "unmatched": its gains are zero, as are
    the diagonals, so the kernels treat it like any other node.
    """

    sizes: NDArray[np.intp]  # (n_models,)
    edge_gain: NDArray[np.float32]  # (n_models, n_channels, m + 1, m + 1)
    pair_gain: NDArray[np.float32]  # (n_models, m + 1, m + 1)
    adjacency: NDArray[np.float32]  # (n_models, m, m)
    means: NDArray[np.float64]  # (n_models, m, d)
    precision: NDArray[np.float64]  # (n_models, m)
    log_peak: NDArray[np.float64]  # (n_models, m) log density at the mean


def require_finite(*arrays: np.ndarray) -> None:
    """Keep NaN and infinity from the kernels, whose searches they would derail."""
    if not all(np.isfinite(array).all() for array in arrays):
        raise ValueError("The attributes overflow the alignment. Scale them down.")


def prepare_data(
    node_ptr: ArrayLike,
    rows: ArrayLike,
    cols: ArrayLike,
    values: ArrayLike,
    *,
    directed: bool = False,
    positions: ArrayLike | None = None,
    attributes: ArrayLike | None = None,
) -> DataBank:
    """Lay out data graphs for the alignment engine.

    Parameters
    ----------
    node_ptr : array-like of shape (n_graphs + 1,)
        Where the nodes of each graph start.
    rows, cols : array-like of shape (n_edges,)
        The ends of each arc, or of each undirected edge once, as indices into all the
        nodes. Self-loops are ignored.
    values : array-like of shape (n_edges, n_channels)
        What each edge carries.
    directed : bool, default=False
        Whether the edges are arcs.
    positions : array-like of shape (n_nodes, d), default=None
        Coordinates.
    attributes : array-like of shape (n_nodes, n_attributes), default=None
        Any numbers that tell nodes apart. They serve only to order the nodes.
    """
    node_ptr = np.array(node_ptr, dtype=np.intp)
    n_nodes = node_ptr[-1]
    empty = np.empty((n_nodes, 0))
    points = empty if positions is None else np.asarray(positions, dtype=np.float64)
    keys = np.hstack([points, empty if attributes is None else np.asarray(attributes)])

    rows, cols = np.asarray(rows, dtype=np.intp), np.asarray(cols, dtype=np.intp)
    values = np.asarray(values, dtype=np.float32)
    require_finite(values, points)
    edge, channel = np.nonzero((values != 0) & (rows != cols)[:, None])
    mirror = values.shape[1] if directed else 0
    node = np.concatenate([cols[edge], rows[edge]])
    neighbor = np.concatenate([rows[edge], cols[edge]])
    value = np.tile(values[edge, channel], 2)
    channel = np.concatenate([channel, channel + mirror])

    link_keys = hash_rows(np.column_stack([channel, value]))
    order = canonical_order(node_ptr, node, neighbor, link_keys, hash_rows(keys))
    rank = np.empty_like(order)
    rank[order] = np.arange(n_nodes)
    first = np.repeat(node_ptr[:-1], np.diff(node_ptr))
    node, neighbor = rank[node], (rank - first)[neighbor]
    links = np.lexsort((channel, node * (neighbor.max(initial=0) + 1) + neighbor))
    return DataBank(
        node_ptr=node_ptr,
        order=order - first,
        link_ptr=np.searchsorted(node[links], np.arange(n_nodes + 1)),
        neighbor=neighbor[links],
        channel=channel[links],
        value=value[links],
        mirror=mirror,
        positions=np.ascontiguousarray(points[order]),
    )


def prepare_models(
    sizes: ArrayLike,
    edge_gain: ArrayLike,
    pair_gain: ArrayLike,
    adjacency: ArrayLike,
    *,
    directed: bool = False,
    means: ArrayLike | None = None,
    variances: ArrayLike | None = None,
) -> ModelBank:
    """Lay out models for the alignment engine. Diagonals and padding are ignored.

    Parameters
    ----------
    sizes : array-like of shape (n_models,)
        The number of nodes of each model, at most ``m``.
    edge_gain : array-like of shape (n_models, n_channels, m, m)
        The gain for each unit that a data edge carries onto a pair of model nodes.
        Symmetric, unless ``directed``.
    pair_gain : array-like of shape (n_models, m, m)
        The gain for each pair of matched model nodes: unordered pairs, or ordered ones
        if ``directed``.
    adjacency : array-like of shape (n_models, m, m)
        The expected adjacency. It guides the search and is no part of the score.
    directed : bool, default=False
        Whether the edges are arcs.
    means : array-like of shape (n_models, m, d), default=None
        Mean positions.
    variances : array-like of shape (n_models, m), default=None
        The variance of each coordinate about its mean.
    """
    sizes = np.array(sizes, dtype=np.intp)
    edge_gain, pair_gain = np.asarray(edge_gain), np.asarray(pair_gain)
    n_models, n_channels, m, _ = edge_gain.shape
    edges = np.zeros((n_models, n_channels * (1 + directed), m + 1, m + 1), np.float32)
    pairs = np.zeros((n_models, m + 1, m + 1), np.float32)
    edges[:, :n_channels, :m, :m] = edge_gain
    pairs[:, :m, :m] = pair_gain
    if directed:
        edges[:, n_channels:, :m, :m] = edge_gain.swapaxes(2, 3)
        pairs[:, :m, :m] += pair_gain.swapaxes(1, 2)
    models, nodes = np.arange(n_models), np.arange(m)
    for gain in (edges, pairs[:, None]):
        gain[:, :, nodes, nodes] = 0
        gain[models, :, sizes, :] = 0
        gain[models, :, :, sizes] = 0

    precision = np.ones((n_models, m))
    if means is None:
        means = np.empty((n_models, m, 0))
    else:
        np.divide(
            1.0, np.asarray(variances), out=precision, where=nodes < sizes[:, None]
        )
    means = np.array(means, dtype=np.float64, order="C")
    require_finite(edges, pairs, means, precision)
    return ModelBank(
        sizes=sizes,
        edge_gain=edges,
        pair_gain=pairs,
        adjacency=np.array(adjacency, dtype=np.float32, order="C"),
        means=means,
        precision=precision,
        log_peak=means.shape[2] / 2 * np.log(precision / (2 * np.pi)),
    )
