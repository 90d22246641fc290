"""Edges between points that are close."""

from collections.abc import Iterable
from itertools import chain

import numpy as np
from scipy import sparse
from scipy.spatial import Delaunay, KDTree

from .._utils import check_number, check_option, map_chunks, rank_in_group
from ..graph import (
    Graph,
    GraphTransformer,
    Schema,
    graph_bytes,
    pack,
    split_nodes,
    unpack,
    with_parts,
)
from ._points import MAX_NODES, check_points

Edges = tuple[np.ndarray, np.ndarray]

_KINDS = ("delaunay", "knn", "gabriel", "relative", "complete")
_MAX_TRIANGULATED_DIMENSIONS = 6
_TOLERANCE = 1e-9
_LARGEST_GROUP = 16  # More points than this at one place are a crowd.
_CHUNK_GRAPHS = 64
# A weight of zero would mean that there is no edge.
_LEAST_WEIGHT = 1e-30


def _triangulate(points: np.ndarray) -> Edges:
    mesh = Delaunay(points)
    indptr, columns = mesh.vertex_neighbor_vertices
    rows = np.arange(len(points)).repeat(indptr[1:] - indptr[:-1])
    once = rows < columns
    rows, columns = rows[once], columns[once]
    if len(mesh.coplanar):
        # Qhull leaves out a point that it cannot tell from a vertex.
        left_out, _, vertex = mesh.coplanar[mesh.coplanar[:, 0] < len(points)].T
        return np.append(rows, left_out), np.append(columns, vertex)
    return rows, columns


def _delaunay_edges(points: np.ndarray) -> Edges:
    """Triangulate distinct points, the first at 0, in the subspace that they span."""
    if points.shape[1] == 2 and len(points) > 3:
        # The common case needs no decomposition to show that it is not flat.
        (xx, xy), (_, yy) = points.T.dot(points).tolist()
        if xx * yy - xy * xy > _TOLERANCE * (xx + yy) ** 2:
            return _triangulate(points)
    _, spread, axes = np.linalg.svd(points, full_matrices=False)
    rank = np.count_nonzero(spread > _TOLERANCE * spread[0])
    if len(points) <= rank + 1:
        return _all_pairs(len(points))
    if rank < points.shape[1]:
        points = points @ axes[:rank].T
    if rank == 1:
        order = np.argsort(points[:, 0])
        return order[:-1], order[1:]
    if rank > _MAX_TRIANGULATED_DIMENSIONS:
        raise ValueError(
            f"points in {rank} dimensions are too costly to triangulate (the most is "
            f"{_MAX_TRIANGULATED_DIMENSIONS}). Use kind='knn'."
        )
    return _triangulate(points)


def _all_pairs(n_points: int) -> Edges:
    rows, columns = np.triu_indices(n_points, 1)
    return rows, columns


def _lengths(points: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    lengths: np.ndarray = np.linalg.norm(points[rows] - points[columns], axis=1)
    return lengths


def _gabriel_edges(points: np.ndarray) -> Edges:
    """Edges with no third point in the closed ball of which they are a diameter."""
    rows, columns = _delaunay_edges(points)
    third, _ = KDTree(points).query((points[rows] + points[columns]) / 2, k=[3])
    empty = third[:, 0] > _lengths(points, rows, columns) * (0.5 + _TOLERANCE)
    return rows[empty], columns[empty]


def _relative_edges(points: np.ndarray) -> Edges:
    """Edges with no point nearer to both ends than these are to each other."""
    rows, columns = _gabriel_edges(points)
    reach = _lengths(points, rows, columns) * (1 - _TOLERANCE)
    balls = KDTree(points).query_ball_point(points[rows], reach)
    edge = np.arange(len(rows)).repeat([len(ball) for ball in balls])
    near_start = np.fromiter(chain.from_iterable(balls), np.intp)
    blocked = edge[_lengths(points, near_start, columns[edge]) < reach[edge]]
    return np.delete(rows, blocked), np.delete(columns, blocked)


def _knn_edges(points: np.ndarray, n_neighbors: int) -> Edges:
    n_neighbors = min(n_neighbors, len(points) - 1)
    _, nearest = KDTree(points).query(points, k=n_neighbors + 1)
    nodes = np.arange(len(points))[:, None]
    keys = np.minimum(nodes, nearest) * len(points) + np.maximum(nodes, nearest)
    rows, columns = np.divmod(np.unique(keys[nearest != nodes]), len(points))
    return rows, columns


def _share_edges(edges: Edges, site_of_point: np.ndarray, n_hosts: int) -> Edges:
    """Link the points at each site to each other and to those at linked sites.

    That is quadratic in a crowd. So only its first point has the site's links, and the
    others are linked to the first `n_hosts`.
    """
    counts, rank = np.bincount(site_of_point), rank_in_group(site_of_point)
    is_guest = (counts[site_of_point] > _LARGEST_GROUP) & (rank > 0)
    sharing, shape = np.flatnonzero(~is_guest), (len(rank), len(counts))
    member = sparse.csr_array(
        (np.ones(len(sharing)), (sharing, site_of_point[sharing])), shape
    )
    links = sparse.csr_array((np.ones(len(edges[0])), edges), (len(counts),) * 2)
    shared = member @ (links + links.T + sparse.eye_array(len(counts))) @ member.T
    rows, columns = sparse.triu(shared, 1).nonzero()
    guests = np.arange(len(rank)).repeat(is_guest * rank.clip(max=n_hosts))
    hosts = guests - rank[guests] + rank_in_group(guests)
    return np.append(rows, hosts), np.append(columns, guests)


def _site_edges(sites: np.ndarray, kind: str, n_neighbors: int) -> Edges:
    if kind == "complete" or len(sites) < 3:
        return _all_pairs(len(sites))
    if kind == "knn":
        return _knn_edges(sites, n_neighbors)
    if kind == "delaunay":
        return _delaunay_edges(sites)
    return _gabriel_edges(sites) if kind == "gabriel" else _relative_edges(sites)


def proximity_edges(
    points: np.ndarray,
    offsets: np.ndarray,
    kind: str = "delaunay",
    n_neighbors: int = 5,
    first: int = 0,
    keys: np.ndarray | None = None,
) -> Edges:
    """The undirected edges within each of several point sets that lie end to end.

    Parameters
    ----------
    points : ndarray of shape (n_points, n_dimensions)
        Finite coordinates, which may be repeated, collinear or few.
    offsets : ndarray of shape (n_sets + 1,)
        Set ``s`` owns the points ``offsets[s]:offsets[s + 1]``.
    kind, n_neighbors
        As in `ProximityGraph`.
    first : int
        The index in `X` of the first set, for error messages.
    keys : ndarray of shape (n_points,), optional
        What puts equal points in order.

    Returns
    -------
    rows, columns : ndarray of shape (n_edges,)
        The ends of the edges, as indices of `points`. Each edge is listed once.
    """
    if not len(points):
        return _all_pairs(0)
    # Sorting finds repeats, and breaks ties in the same way for any node order.
    sizes = np.diff(offsets)
    starts, counts = offsets[:-1][sizes > 0], sizes[sizes > 0]
    order = np.lexsort(
        [*([] if keys is None else [keys]), *points.T, starts.repeat(counts)]
    )
    points = points[order]
    points -= points[starts].repeat(counts, axis=0)
    extents = np.maximum.reduceat(abs(points), starts).max(axis=1, keepdims=True)
    # A power of two scales without rounding.
    points = np.ldexp(points, -np.frexp(extents)[1].repeat(counts, axis=0))
    is_new = np.append(True, np.diff(points, axis=0).any(axis=1))
    is_new[starts] = True
    is_new |= kind == "complete"

    sites, site_offsets = points[is_new], np.append(0, is_new.cumsum())[offsets]
    found = []
    for index, own in enumerate(split_nodes(sites, site_offsets), first):
        try:
            found.append(_site_edges(own, kind, n_neighbors))
        except ValueError as error:
            raise ValueError(f"X[{index}]: {error}") from None
    shift = site_offsets[:-1].repeat([len(rows) for rows, _ in found])
    rows, columns = (np.concatenate(ends) + shift for ends in zip(*found, strict=True))
    if len(sites) < len(points):
        n_hosts = n_neighbors if kind == "knn" else 1
        rows, columns = _share_edges((rows, columns), is_new.cumsum() - 1, n_hosts)
    return order[rows], order[columns]


def _edge_weights(lengths: np.ndarray, owner: np.ndarray, weights: str) -> np.ndarray:
    lengths = np.maximum(lengths, _LEAST_WEIGHT)
    if weights == "distance":
        return lengths
    means = np.bincount(owner, lengths)[owner] / np.bincount(owner)[owner]
    return np.maximum(np.exp(-0.5 * (lengths / means) ** 2), _LEAST_WEIGHT)


def _connect(
    items: list[tuple[int, Graph]],
    schema: Schema,
    kind: str,
    n_neighbors: int,
    weights: str | None,
) -> list[Graph]:
    """Give new edges to each graph of a list of ``(index in X, graph)``."""
    indices, graphs = zip(*items, strict=True)
    packed = pack(graphs, schema)
    points, offsets, keys = packed.positions, packed.offsets, None
    if (table := np.hstack([packed.features, packed.labels])).size:
        keys = np.einsum(
            "ij,j->i", table, np.random.default_rng(0).random(table.shape[1])
        )
    rows, columns = proximity_edges(
        points, offsets, kind, n_neighbors, indices[0], keys
    )
    values = None
    if weights:
        owner = np.searchsorted(offsets, rows, "right")
        values = _edge_weights(_lengths(points, rows, columns), owner, weights)
    return [
        with_parts(
            graph,
            adjacency=links.adjacency,
            edge_labels=None,
            edge_features=None,
            directed=False,
        )
        for graph, links in zip(
            graphs, unpack(offsets, rows, columns, values), strict=True
        )
    ]


class ProximityGraph(GraphTransformer):
    """Link the points of each point set that are close to each other.

    A sample is an array of coordinates, in any number of dimensions, or a graph with
    positions, whose edges are replaced and whose node attributes are kept. Collinear
    points make a path. Up to 16 points at one place are linked to each other and
    share their neighbours. Of more, such as padding, one has the neighbours, and the
    rest are linked to it; for "knn", to `n_neighbors` of their like.

    Parameters
    ----------
    kind : {"delaunay", "knn", "gabriel", "relative", "complete"}, default="delaunay"
        The Delaunay triangulation; each point to its nearest neighbours, and they to
        it; the Gabriel graph; the relative neighbourhood graph; or all pairs.
    n_neighbors : int, default=5
        The number of neighbours for ``kind="knn"``.
    weights : {None, "distance", "proximity"}, default=None
        Ones; an edge's length ``d``; or ``exp(-d**2 / (2 * s**2))``, where ``s`` is
        the mean length of the graph's edges.
    max_nodes : int, default=10000
        With ``kind="complete"``, larger point sets are refused.
    n_jobs : int, optional
        The number of joblib workers.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    schema_ : Schema
        What the training samples carried.

    Examples
    --------
    >>> from skgraphembed.preprocessing import ProximityGraph
    >>> kite = [[0, 0], [2, 1], [2, -1], [5, 0]]
    >>> ProximityGraph().fit_transform([kite])[0]
    Graph(4 nodes, 5 edges, positions)
    """

    _dense = "positions"

    def __init__(
        self,
        kind: str = "delaunay",
        *,
        n_neighbors: int = 5,
        weights: str | None = None,
        max_nodes: int = MAX_NODES,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.kind = kind
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.max_nodes = max_nodes
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(self, samples: list[Graph]) -> None:
        check_option("kind", self.kind, _KINDS)
        check_number("n_neighbors", self.n_neighbors, integer=True, low=1)
        check_option("weights", self.weights, (None, "distance", "proximity"))
        check_number("max_nodes", self.max_nodes, integer=True, low=1)
        check_points(samples)

    def _transform(self, samples: list[Graph]) -> Iterable[Graph]:
        check_points(samples, self.max_nodes if self.kind == "complete" else None)
        chunks = map_chunks(
            _connect,
            list(enumerate(samples)),
            self.schema_,
            self.kind,
            self.n_neighbors,
            self.weights,
            chunk_size=_CHUNK_GRAPHS,
            n_bytes=graph_bytes(samples),
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            label="ProximityGraph",
        )
        return chain.from_iterable(chunks)
