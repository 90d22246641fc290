"""Pose-normalised pieces of an outline.

Points in the plane are complex numbers here, and a curve is a closed polygon that runs
anticlockwise.
"""

import warnings
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import ConvexHull, KDTree, QhullError

from .._utils import check_number, check_option, map_chunks
from ..graph import Graph, GraphTransformer
from ..preprocessing._contour import evenly_spaced
from ..preprocessing._points import check_points

_N_SEGMENTS = 11
# Thickness compares all pairs of points.
_MOST_POINTS = 2000
# The share of a shape's elongation, on a log scale, that is taken out.
_UNSTRETCH = 0.3
# Lengths below this, in a shape of radius 1, are rounding.
_TINY = 1e-6
_BLEND = 0.02


def _area(curve: np.ndarray) -> float:
    return float(np.vdot(np.roll(curve, 1), curve).imag / 2)


def _outlines(graph: Graph, points: np.ndarray) -> list[np.ndarray]:
    """The nodes met on a walk around the outside of each component that has edges."""
    pairs = np.array(graph.adjacency.nonzero(), np.int64)
    pairs = pairs[:, pairs[0] != pairs[1]]
    keys = np.unique(np.append([graph.n_nodes, 1] @ pairs, [1, graph.n_nodes] @ pairs))
    tails, heads = keys // graph.n_nodes, keys % graph.n_nodes
    # Having arrived by an edge, leave by the next one anticlockwise round the node.
    by_angle = np.lexsort([np.angle(points[heads] - points[tails]), tails])
    first = np.searchsorted(tails, tails)
    degree = np.bincount(tails)[tails]
    turn = np.empty_like(by_angle)
    turn[by_angle] = by_angle[first + (np.arange(len(tails)) - first + 1) % degree]
    following = dict(enumerate(turn[np.argsort(heads, kind="stable")].tolist()))

    _, component = connected_components(abs(graph.adjacency), directed=False)
    faces: dict[int, list[np.ndarray]] = {}
    while following:
        last, edge = following.popitem()
        walk = [last]
        while edge != last:
            walk.append(edge)
            edge = following.pop(edge)
        faces.setdefault(component[tails[last]], []).append(tails[walk])
    return [max(own, key=lambda face: _area(points[face])) for own in faces.values()]


def _hull(points: np.ndarray) -> np.ndarray:
    """The corners of the convex hull, which for collinear points are the two ends."""
    try:
        corners: np.ndarray = ConvexHull(points[:, None].view(float)).vertices
    except QhullError:
        end = abs(points - points[0]).argmax()
        corners = np.array([end, abs(points - points[end]).argmax()])
    return corners


def _unstretched(points: np.ndarray) -> np.ndarray:
    """Centred points with part of their elongation taken out."""
    plane = (points - points.mean())[:, None].view(float)
    variances, axes = np.linalg.eigh(plane.T @ plane)
    gains = (variances / variances[-1] + 1e-3) ** (-_UNSTRETCH / 2)
    squeezed = plane @ (axes * gains / variances[-1] ** 0.5) @ axes.T
    return squeezed.view(complex).ravel()


def _unit(vectors: np.ndarray) -> np.ndarray:
    units: np.ndarray = vectors / (abs(vectors) + _TINY)
    return units


def _thickness(curve: np.ndarray) -> np.ndarray:
    """The log radius of the largest disc inside the curve that touches each point."""
    inwards = 1j * _unit(np.roll(curve, -1) - np.roll(curve, 1))
    chords = curve - curve[:, None]
    depths = (chords * inwards.conj()[:, None]).real
    curvatures = 2 * depths / (chords.real**2 + chords.imag**2 + _TINY)
    thickness: np.ndarray = np.log(1 / curvatures.max(axis=1).clip(min=0.5) + 0.05)
    return thickness


def _fragments(curve: np.ndarray, lengths: Sequence[float]) -> np.ndarray:
    """Describe the fragment of each length around each point of an even curve.

    Returns an array of shape (len(lengths) * len(curve), n_features).
    """
    n_points = len(curve)
    curve = curve - curve.mean()
    curve /= np.sqrt(np.mean(abs(curve) ** 2))
    along = np.linspace(-0.5, 0.5, _N_SEGMENTS + 1)
    nodes = np.arange(n_points)
    stops = nodes[:, None] + np.multiply.outer(lengths, n_points * along)[:, None]
    below = np.floor(stops).astype(int).reshape(-1, len(along))
    past = stops.reshape(below.shape) - below

    def sample(values: np.ndarray) -> np.ndarray:
        rise = np.roll(values, -1) - values
        sampled: np.ndarray = values.take(below, mode="wrap")
        return sampled + past * rise.take(below, mode="wrap")

    pieces, thickness = sample(curve), sample(_thickness(curve))
    centres = pieces.mean(axis=1, keepdims=True)
    pieces -= centres
    level = _unit(pieces @ along).conj()[:, None]
    tangents = _unit(np.diff(pieces)) * level
    centroid = -centres * level
    # A fragment and its mirror image are described alike: facing the centroid. One
    # that is level with the centroid blends the two, so that nothing jumps.
    away = (0.5 - centroid.real / _BLEND).clip(0, 1)
    tangents += away * (tangents[:, ::-1].conj() - tangents)
    thickness += away * (thickness[:, ::-1] - thickness)
    return np.column_stack(
        [
            tangents.real,
            tangents.imag,
            (thickness[:, 1:] + thickness[:, :-1])[:, ::2] / 2,
            abs(centroid.real),
            centroid.imag,
            np.log(np.mean(abs(pieces) ** 2, axis=1) + _TINY) / 2,
            np.log(lengths).repeat(n_points),
        ]
    )


def _fragment_graph(
    graph: Graph,
    lengths: Sequence[float],
    hull_lengths: Sequence[float],
    n_points: int,
    append: bool,
) -> Graph:
    if graph.positions is None or (graph.positions == graph.positions[:1]).all():
        return Graph()
    points = _unstretched(graph.positions @ [1, 1j])
    walks = [(walk, lengths, 0) for walk in _outlines(graph, points)]
    walks.append((_hull(points), hull_lengths, 1))
    tables = []
    for walk, shares, on_hull in walks:
        if not len(shares) or (points[walk] == points[walk[0]]).all():
            continue
        curve = evenly_spaced(points[np.append(walk, walk[0])], n_points)
        table = _fragments(curve, shares)
        columns = [table, np.full(len(table), on_hull)]
        if append and graph.features is not None:
            tree = KDTree(points[:, None].view(float))
            _, nearest = tree.query(curve[:, None].view(float))
            columns.insert(0, graph.features[np.tile(nearest, len(shares))])
        tables.append(np.column_stack(columns))
    return Graph(features=np.vstack(tables)) if tables else Graph()


def _fragment_graphs(graphs: list[Graph], *settings: Any) -> list[Graph]:
    return [_fragment_graph(graph, *settings) for graph in graphs]


class ContourFragments(GraphTransformer):
    """Turn each outline into a bag of its fragments, with a node for each.

    The outline is found by walking around the outside of each component, so it follows
    the edges and not the order of the nodes; a path is walked out and back. Fragments
    are also cut from the convex hull, which cracks and inlets leave as it is.

    A fragment's 33 features are its directions, the shape's thickness along it, where
    the centroid lies, its size, its length and whether it is on the hull. They do not
    change under shift, scale, rotation, mirroring or the outline's starting point.

    Parameters
    ----------
    lengths : sequence of float, default=(0.05, 0.1, 0.2, 0.4, 0.8)
        The lengths of the fragments, as shares of the outline.
    hull_lengths : sequence of float, default=(0.3, 0.8)
        The same for the convex hull; may be empty.
    n_points : int, default=100
        The number of fragments of each length, evenly spaced along the outline; at
        most 2000.
    append : bool, default=False
        Whether to put the old features of the node nearest a fragment's middle in
        front of the new ones.
    n_jobs : int, optional
        The number of joblib workers.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    schema_ : Schema
        What the training graphs carried.

    Examples
    --------
    >>> import numpy as np
    >>> from skgraphembed.features import ContourFragments
    >>> from skgraphembed.preprocessing import ContourGraph
    >>> outlines = ContourGraph().fit_transform([np.pad(np.tri(20), 5)])
    >>> ContourFragments().fit_transform(outlines)[0].features.shape
    (700, 33)
    """

    def __init__(
        self,
        lengths: Sequence[float] = (0.05, 0.1, 0.2, 0.4, 0.8),
        *,
        hull_lengths: Sequence[float] = (0.3, 0.8),
        n_points: int = 100,
        append: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.lengths = lengths
        self.hull_lengths = hull_lengths
        self.n_points = n_points
        self.append = append
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(self, samples: list[Graph]) -> None:
        for name, least in (("lengths", 1), ("hull_lengths", 0)):
            shares = getattr(self, name)
            if np.ndim(shares) != 1 or len(shares) < least:
                raise ValueError(f"{name} must be a list of numbers; got {shares!r}.")
            for share in shares:
                check_number(f"Each of {name}", share, low=0, high=1, exclusive=True)
        check_number("n_points", self.n_points, integer=True, low=3, high=_MOST_POINTS)
        check_option("append", self.append, (False, True))
        check_points(samples)
        if self.schema_.n_dimensions not in (0, 2):
            raise ValueError(
                f"X has positions in {self.schema_.n_dimensions} dimensions, but an "
                "outline lies in a plane. Project them onto two."
            )
        if not self.schema_.has_edges and any(g.n_nodes > 3 for g in samples):
            warnings.warn(
                "No graph in X has edges, so only convex hulls are described. "
                "ContourGraph and ProximityGraph give edges.",
                stacklevel=2,
            )

    def _transform(self, samples: list[Graph]) -> Iterable[Graph]:
        chunks = map_chunks(
            _fragment_graphs,
            samples,
            self.lengths,
            self.hull_lengths,
            self.n_points,
            self.append,
            chunk_size=32,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            label="ContourFragments",
        )
        return chain.from_iterable(chunks)
