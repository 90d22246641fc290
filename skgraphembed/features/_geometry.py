"""Node features from where the other nodes lie."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from .._utils import check_number, check_option, chunk_slices, jit, map_chunks
from ..graph import Graph, GraphTransformer, center_clouds, with_parts
from ..preprocessing._points import MAX_NODES, check_points

Describer = Callable[[np.ndarray], np.ndarray]

# A value on the edge of a bin, as on a grid, goes up however it was rounded.
_NUDGE = 1e-7
_PAIRS_PER_BLOCK = 2**16
_INNER_RADIUS, _OUTER_RADIUS = 1 / 8, 2


@jit
def _count_pairs(distances: np.ndarray, per_unit: float, counts: np.ndarray) -> None:
    """Add each condensed distance to the histograms of both its ends."""
    n_points, n_bins = counts.shape
    pair = 0
    for first in range(n_points):
        for second in range(first + 1, n_points):
            index = min(int(distances[pair] * per_unit + _NUDGE), n_bins - 1)
            counts[first, index] += 1
            counts[second, index] += 1
            pair += 1


def _distance_histograms(points: np.ndarray, n_bins: int) -> np.ndarray:
    counts = np.zeros((len(points), n_bins))
    if len(points) > 1:
        distances = pdist(points)
        _count_pairs(distances, n_bins / (distances.max() or 1.0), counts)
        counts /= len(points) - 1
    return counts


def _standardised(points: np.ndarray) -> np.ndarray:
    """Points with their centroid at the origin and a root-mean-square radius of 1."""
    # From its first point, a far-off cloud keeps its digits.
    centered, _, (radius,) = center_clouds(points - points[0])
    return centered / (radius or 1.0)


def _neighbor_distances(
    points: np.ndarray, n_neighbors: int, normalize: bool
) -> np.ndarray:
    if len(points) < 2:
        return np.zeros((len(points), n_neighbors))
    if normalize:
        points = _standardised(points)
    ranks = np.minimum(np.arange(n_neighbors) + 2, len(points))
    distances: np.ndarray = KDTree(points).query(points, k=ranks)[0]
    return distances


def _bearings(offsets: np.ndarray, inwards: np.ndarray) -> np.ndarray:
    """The angle in turns from each node's unit vector `inwards` to its `offsets`."""
    along = np.einsum("ijk,ik->ij", offsets, inwards)
    if offsets.shape[2] == 2:
        across = offsets[..., 1] * inwards[:, :1] - offsets[..., 0] * inwards[:, 1:]
    else:
        across = np.linalg.norm(offsets - along[..., None] * inwards[:, None], axis=2)
    turns: np.ndarray = np.arctan2(across, along) / (2 * np.pi)
    return turns


def _shape_contexts(points: np.ndarray, n_rings: int, n_sectors: int) -> np.ndarray:
    n_points = len(points)
    counts = np.zeros((n_points, n_rings, n_sectors))
    if n_points < 2:
        return counts.reshape(n_points, n_rings * n_sectors)
    points = _standardised(points)
    radii = np.linalg.norm(points, axis=1)
    inwards = -points / radii.clip(min=_NUDGE)[:, None]
    # The root-mean-square distance between standardised points is the root of 2.
    powers = np.arange(n_rings - 1) / max(1, n_rings - 1)
    ring_edges = 2**0.5 * _INNER_RADIUS * (_OUTER_RADIUS / _INNER_RADIUS) ** powers
    for block in chunk_slices(n_points, max(1, _PAIRS_PER_BLOCK // n_points)):
        offsets = points - points[block, None]
        distances = np.sqrt(np.einsum("ijk,ijk->ij", offsets, offsets))
        ring = np.searchsorted(ring_edges, distances + _NUDGE)
        bearings = _bearings(offsets, inwards[block])
        sector = (n_sectors * (bearings + 1) + 0.5 + _NUDGE).astype(int) % n_sectors
        cell = (np.arange(len(ring))[:, None] * n_rings + ring) * n_sectors + sector
        found = np.bincount(cell[distances > _NUDGE], minlength=counts[block].size)
        counts[block] = found.reshape(-1, n_rings, n_sectors)
    # A node at the centroid faces no way in particular.
    for node in np.flatnonzero(radii < _NUDGE):
        counts[node] = counts[node].mean(axis=1, keepdims=True)
    return counts.reshape(n_points, -1) / (n_points - 1)


def _describe(graphs: list[Graph], describe: Describer, append: bool) -> list[Graph]:
    described = []
    for graph in graphs:
        points = graph.positions if graph.n_nodes else None
        features = describe(np.zeros((0, 2)) if points is None else points)
        if append and graph.features is not None:
            features = np.hstack([graph.features, features])
        described.append(with_parts(graph, features=features))
    return described


class _PointFeatures(GraphTransformer):
    """A step that computes each graph's features from its positions alone."""

    _dense = "positions"
    append: bool
    n_jobs: int | None
    verbose: int

    def _describer(self) -> Describer:
        """Check the parameters, and give the function from points to features."""
        raise NotImplementedError

    def _fit(self, samples: list[Graph]) -> None:
        check_option("append", self.append, (False, True))
        self._describer()
        check_points(samples, getattr(self, "max_nodes", None))

    def _transform(self, samples: list[Graph]) -> Iterable[Graph]:
        check_points(samples, getattr(self, "max_nodes", None))
        chunks = map_chunks(
            _describe,
            samples,
            self._describer(),
            self.append,
            chunk_size=128,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            label=type(self).__name__,
        )
        return chain.from_iterable(chunks)


class DistanceHistogram(_PointFeatures):
    """Describe each node by a histogram of its distances to the other nodes.

    The bins divide the range from zero to the graph's largest distance evenly, and a
    histogram sums to one, so it does not change under shift, scale or rotation. A
    sample is an array of coordinates, or a graph with positions.

    Parameters
    ----------
    n_bins : int, default=10
        The number of bins.
    append : bool, default=False
        Whether to keep the old features, in front of the new ones.
    max_nodes : int, default=10000
        Larger graphs are refused, since the distances of all pairs are held at once.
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
    >>> from skgraphembed.features import DistanceHistogram
    >>> line = [[0, 0], [1, 0], [4, 0]]
    >>> DistanceHistogram(2).fit_transform([line])[0].features
    array([[0.5, 0.5],
           [0.5, 0.5],
           [0. , 1. ]])
    """

    def __init__(
        self,
        n_bins: int = 10,
        *,
        append: bool = False,
        max_nodes: int = MAX_NODES,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_bins = n_bins
        self.append = append
        self.max_nodes = max_nodes
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _describer(self) -> Describer:
        check_number("n_bins", self.n_bins, integer=True, low=1)
        return partial(_distance_histograms, n_bins=self.n_bins)


class NeighborDistances(_PointFeatures):
    """Describe each node by the distances to its nearest nodes, in rising order.

    A sample is an array of coordinates, or a graph with positions. In a graph with too
    few nodes, the last distance is repeated.

    Parameters
    ----------
    n_neighbors : int, default=5
        The number of distances.
    normalize : bool, default=True
        Whether to measure in units of the nodes' root-mean-square distance from their
        centroid, so that scale does not matter.
    append : bool, default=False
        Whether to keep the old features, in front of the new ones.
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
    >>> from skgraphembed.features import NeighborDistances
    >>> line = [[0, 0], [1, 0], [4, 0]]
    >>> NeighborDistances(2, normalize=False).fit_transform([line])[0].features
    array([[1., 4.],
           [1., 3.],
           [3., 4.]])
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        normalize: bool = True,
        append: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.normalize = normalize
        self.append = append
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _describer(self) -> Describer:
        check_number("n_neighbors", self.n_neighbors, integer=True, low=1)
        check_option("normalize", self.normalize, (False, True))
        return partial(
            _neighbor_distances, n_neighbors=self.n_neighbors, normalize=self.normalize
        )


class ShapeContext(_PointFeatures):
    """Describe each node by a log-polar histogram of where the other nodes lie.

    This is the shape context of Belongie, Malik and Puzicha. Radii are relative to the
    size of the graph, and angles to the direction from the node to the centroid, so it
    does not change under shift, scale or rotation. Outside the plane, angles have no
    sign. A sample is an array of coordinates, or a graph with positions.

    Parameters
    ----------
    n_rings : int, default=5
        The number of radial bins. The last has no outer edge.
    n_sectors : int, default=12
        The number of angular bins in each ring.
    append : bool, default=False
        Whether to keep the old features, in front of the new ones.
    max_nodes : int, default=10000
        Larger graphs are refused, since every pair of nodes is visited.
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
    >>> from skgraphembed.features import ShapeContext
    >>> kite = [[0, 0], [2, 1], [2, -1], [5, 0]]
    >>> ShapeContext().fit_transform([kite])[0].features.shape
    (4, 60)
    """

    def __init__(
        self,
        n_rings: int = 5,
        n_sectors: int = 12,
        *,
        append: bool = False,
        max_nodes: int = MAX_NODES,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_rings = n_rings
        self.n_sectors = n_sectors
        self.append = append
        self.max_nodes = max_nodes
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _describer(self) -> Describer:
        check_number("n_rings", self.n_rings, integer=True, low=1)
        check_number("n_sectors", self.n_sectors, integer=True, low=1)
        return partial(_shape_contexts, n_rings=self.n_rings, n_sectors=self.n_sectors)
