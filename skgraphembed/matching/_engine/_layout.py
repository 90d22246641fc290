"""Collections of graphs and of models, laid out once for many alignments."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..._utils import group_of_row
from .._structure import canonical_order, hash_rows


class DataLayout(NamedTuple):
    """Data graphs, with the nodes of each in canonical order.

    A node has a link for each non-zero channel of each of its edges, and `link_offsets`
    says where they lie. An arc's tail sees it in channel ``k + mirror``.
    """

    offsets: NDArray[np.intp]  # (n_graphs + 1,)
    order: NDArray[np.intp]  # (n_nodes,) the caller's index, within the graph
    link_offsets: NDArray[np.intp]  # (n_nodes + 1,)
    neighbor: NDArray[np.intp]  # (n_links,) within the graph
    channel: NDArray[np.intp]  # (n_links,)
    value: NDArray[np.float32]  # (n_links,)
    mirror: int
    positions: NDArray[np.float64]  # (n_nodes, d), where d may be 0

    def nodes(self, graph: int) -> slice:
        """Return where a graph's nodes lie."""
        return slice(self.offsets[graph], self.offsets[graph + 1])

    def links(self, graph: int) -> tuple[np.ndarray, ...]:
        """Return the node, neighbour, channel and value of each link of a graph."""
        ends = self.link_offsets[self.offsets[graph] : self.offsets[graph + 1] + 1]
        node, own = group_of_row(ends), slice(ends[0], ends[-1])
        return node, self.neighbor[own], self.channel[own], self.value[own]


class ModelLayout(NamedTuple):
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


def channels(indicators: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Return ``[1, indicators, z, z**2]``, in which our log densities are linear."""
    return np.hstack([np.ones((len(z), 1)), indicators, z, z**2])


def lay_out_data(
    offsets: ArrayLike,
    rows: ArrayLike,
    cols: ArrayLike,
    values: ArrayLike,
    *,
    directed: bool = False,
    positions: ArrayLike | None = None,
    attributes: ArrayLike | None = None,
    edge_attributes: np.ndarray | None = None,
) -> DataLayout:
    """Lay out data graphs for the alignment engine.

    Parameters
    ----------
    offsets : array-like of shape (n_graphs + 1,)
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
    edge_attributes : ndarray of shape (n_edges, n_attributes), default=None
        Likewise for edges, in place of the `values`.
    """
    offsets = np.array(offsets, dtype=np.intp)
    n_nodes = offsets[-1]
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

    if edge_attributes is None:
        keyed = node, neighbor, hash_rows(np.column_stack([channel, value]))
    else:
        seen = [np.insert(edge_attributes, 0, side, axis=1) for side in (0, directed)]
        keyed = np.append(cols, rows), np.append(rows, cols), hash_rows(np.vstack(seen))
    order = canonical_order(offsets, *keyed, hash_rows(keys))
    rank = np.empty_like(order)
    rank[order] = np.arange(n_nodes)
    first = np.repeat(offsets[:-1], np.diff(offsets))
    node, neighbor = rank[node], (rank - first)[neighbor]
    links = np.lexsort((channel, node * (neighbor.max(initial=0) + 1) + neighbor))
    return DataLayout(
        offsets=offsets,
        order=order - first,
        link_offsets=np.searchsorted(node[links], np.arange(n_nodes + 1)),
        neighbor=neighbor[links],
        channel=channel[links],
        value=value[links],
        mirror=mirror,
        positions=np.ascontiguousarray(points[order]),
    )


def lay_out_models(
    sizes: ArrayLike,
    edge_gain: ArrayLike,
    pair_gain: ArrayLike,
    adjacency: ArrayLike,
    *,
    directed: bool = False,
    means: ArrayLike | None = None,
    variances: ArrayLike | None = None,
) -> ModelLayout:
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
    n_kept = 2 * n_channels if directed else n_channels
    edges = np.zeros((n_models, n_kept, m + 1, m + 1), np.float32)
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
        used = nodes < sizes[:, None]
        np.divide(1.0, np.asarray(variances), out=precision, where=used)
    means = np.array(means, dtype=np.float64, order="C")
    require_finite(edges, pairs, means, precision)
    return ModelLayout(
        sizes=sizes,
        edge_gain=edges,
        pair_gain=pairs,
        adjacency=np.array(adjacency, dtype=np.float32, order="C"),
        means=means,
        precision=precision,
        log_peak=means.shape[2] / 2 * np.log(precision / (2 * np.pi)),
    )
