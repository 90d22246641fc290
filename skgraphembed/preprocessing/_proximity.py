"""Edges between points that are close."""

from collections.abc import Iterable
from itertools import chain

import numpy as np
from scipy import sparse
from scipy.spatial import Delaunay, KDTree

from .._utils import check_number, check_option, map_chunks
from ..graph import Graph, GraphTransformer, unpack, with_parts
from ._points import MAX_NODES, check_points

Edges = tuple[np.ndarray, np.ndarray]

_KINDS = ("delaunay", "knn", "gabriel", "relative", "complete")
_MAX_TRIANGULATED_DIMENSIONS = 6
_TOLERANCE = 1e-9
# A weight of zero would mean that there is no edge.
_LEAST_WEIGHT = 1e-30


def _delaunay_edges(points: np.ndarray) -> Edges:
    """Triangulate distinct, centred points within the subspace that they span."""
    spread = np.linalg.svd(points, compute_uv=False)
    rank = np.count_nonzero(spread > _TOLERANCE * spread[0])
    if len(points) <= rank + 1:
        return _all_pairs(len(points))
    if rank < points.shape[1]:
        points = points @ np.linalg.svd(points, full_matrices=False)[2][:rank].T
    if rank == 1:
        order = np.argsort(points[:, 0])
        return order[:-1], order[1:]
    if rank > _MAX_TRIANGULATED_DIMENSIONS:
        raise ValueError(
            f"points in {rank} dimensions are too costly to triangulate (the most is "
            f"{_MAX_TRIANGULATED_DIMENSIONS}). Use kind='knn'."
        )
    mesh = Delaunay(points / spread[0])
    indptr, columns = mesh.vertex_neighbor_vertices
    rows = np.arange(len(points)).repeat(indptr[1:] - indptr[:-1])
    once = rows < columns
    rows, columns = rows[once], columns[once]
    if len(mesh.coplanar):
        # Qhull leaves out a point that it cannot tell from a vertex.
        left_out, _, vertex = mesh.coplanar[mesh.coplanar[:, 0] < len(points)].T
        return np.append(rows, left_out), np.append(columns, vertex)
    return rows, columns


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
    return np.arange(len(points)).repeat(n_neighbors), nearest[:, 1:].ravel()


def _share_edges(edges: Edges, site_of_point: np.ndarray) -> Edges:
    """Link the points at each site to each other and to those at linked sites."""
    n_points, n_sites = len(site_of_point), site_of_point[-1] + 1
    member = sparse.csr_array((np.ones(n_points), (np.arange(n_points), site_of_point)))
    links = sparse.csr_array((np.ones(len(edges[0])), edges), shape=(n_sites, n_sites))
    shared = member @ (links + links.T + sparse.eye_array(n_sites)) @ member.T
    rows, columns = sparse.triu(shared, 1).nonzero()
    return rows, columns


def proximity_edges(
    points: np.ndarray, kind: str = "delaunay", n_neighbors: int = 5
) -> Edges:
    """The undirected edges of a proximity graph.

    Parameters
    ----------
    points : ndarray of shape (n_points, n_dimensions)
        Finite coordinates, which may be repeated, collinear or few.
    kind, n_neighbors
        As in `ProximityGraph`.

    Returns
    -------
    rows, columns : ndarray of shape (n_edges,)
        The ends of the edges. Each is listed once; for "knn", once or both ways.
    """
    if kind == "complete" or len(points) < 3:
        return _all_pairs(len(points))
    # Sorting finds repeats, and breaks ties in the same way for any node order.
    order = np.lexsort(points.T)
    points = points[order]
    is_new = np.ones(len(points), bool)
    is_new[1:] = (points[1:] != points[:-1]).any(axis=1)
    sites = points[is_new] - points[0]
    sites = sites - sites.sum(axis=0) / len(sites)
    if len(sites) < 3:
        edges = _all_pairs(len(sites))
    elif kind == "knn":
        edges = _knn_edges(sites, n_neighbors)
    elif kind == "gabriel":
        edges = _gabriel_edges(sites)
    elif kind == "relative":
        edges = _relative_edges(sites)
    else:
        edges = _delaunay_edges(sites)
    if len(sites) < len(points):
        edges = _share_edges(edges, is_new.cumsum() - 1)
    return order[edges[0]], order[edges[1]]


def _edge_weights(lengths: np.ndarray, weights: str) -> np.ndarray:
    lengths = np.maximum(lengths, _LEAST_WEIGHT)
    if weights == "distance" or not len(lengths):
        return lengths
    return np.maximum(np.exp(-0.5 * (lengths / lengths.mean()) ** 2), _LEAST_WEIGHT)


def _connect(
    items: list[tuple[int, Graph]], kind: str, n_neighbors: int, weights: str | None
) -> list[Graph]:
    """Give new edges to each graph of a list of ``(index in X, graph)``."""
    offsets = np.cumsum([0, *(graph.n_nodes for _, graph in items)])
    edges, values = [], []
    for (index, graph), offset in zip(items, offsets, strict=False):
        points = graph.positions if graph.n_nodes else np.zeros((0, 1))
        try:
            pairs = np.array(proximity_edges(points, kind, n_neighbors))
        except ValueError as error:
            raise ValueError(f"X[{index}]: {error}") from None
        if weights:
            pairs = (
                np.unique(np.sort(pairs, axis=0), axis=1) if kind == "knn" else pairs
            )
            values.append(_edge_weights(_lengths(points, *pairs), weights))
        edges.append(pairs + offset)
    rows, columns = np.concatenate(edges, axis=1)
    linked = unpack(offsets, rows, columns, np.concatenate(values) if weights else None)
    return [
        with_parts(
            graph,
            adjacency=links.adjacency,
            edge_labels=None,
            edge_features=None,
            directed=False,
        )
        for (_, graph), links in zip(items, linked, strict=True)
    ]


class ProximityGraph(GraphTransformer):
    """Link the points of each point set that are close to each other.

    A sample is an array of coordinates, in any number of dimensions, or a graph with
    positions, whose edges are replaced and whose node attributes are kept. Collinear
    points make a path. Repeated points are linked to each other and share their
    neighbours.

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
            self.kind,
            self.n_neighbors,
            self.weights,
            chunk_size=64,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            label="ProximityGraph",
        )
        return chain.from_iterable(chunks)
