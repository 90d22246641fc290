"""Pairs of graphs with a known correspondence."""

import numpy as np
from sklearn.utils import check_random_state

from .._utils import RandomStateLike, check_number
from ..graph import Graph, with_parts
from ..preprocessing import ProximityGraph


def make_graph_pair(
    n_nodes: int = 50,
    *,
    deletion: float = 0.0,
    jitter: float = 0.0,
    n_outliers: int = 0,
    kind: str = "delaunay",
    keep_positions: bool = False,
    random_state: RandomStateLike = None,
) -> tuple[Graph, Graph, np.ndarray]:
    """Make a graph on random points, and another on a damaged copy of them.

    The source has `n_nodes` points in the unit square. The target drops some, moves the
    rest and turns them by a random angle. Each graph gets its own edges, and lists its
    nodes in a random order.

    Parameters
    ----------
    n_nodes : int, default=50
        The number of points, before deletion and outliers.
    deletion : float, default=0.0
        The share of the points that the target drops.
    jitter : float, default=0.0
        The standard deviation of the Gaussian noise on each coordinate, in units of
        ``1 / sqrt(n_nodes)``, the typical spacing of the points.
    n_outliers : int, default=0
        The number of unrelated points added to each graph.
    kind : str, default="delaunay"
        The edges, as in :class:`~skgraphembed.preprocessing.ProximityGraph`.
    keep_positions : bool, default=False
        Whether the graphs carry their coordinates.
    random_state : int, RandomState or None, default=None
        Decides the points and the damage.

    Returns
    -------
    source, target : Graph
        The graphs.
    index_pairs : ndarray of shape (n_pairs, 2)
        The true correspondence, laid out like ``Matching.index_pairs``.

    Examples
    --------
    >>> from skgraphembed.datasets import make_graph_pair
    >>> source, target, truth = make_graph_pair(20, deletion=0.1, random_state=0)
    >>> source.n_nodes, target.n_nodes, truth.shape
    (20, 18, (18, 2))
    """
    check_number("n_nodes", n_nodes, integer=True, low=1)
    check_number("deletion", deletion, low=0, high=1)
    check_number("jitter", jitter, low=0)
    check_number("n_outliers", n_outliers, integer=True, low=0)
    rng = check_random_state(random_state)
    points = rng.uniform(size=(n_nodes + n_outliers, 2))
    kept = rng.permutation(len(points))[: n_nodes - round(deletion * n_nodes)]
    moved = points[kept] + rng.normal(0, jitter / np.sqrt(n_nodes), (len(kept), 2))
    moved = np.vstack([moved, rng.uniform(size=(n_outliers, 2))])
    angle = rng.uniform(0, 2 * np.pi)
    cos, sin = np.cos(angle), np.sin(angle)
    order = rng.permutation(len(moved))
    moved = (moved[order] - 0.5) @ [[cos, sin], [-sin, cos]] + 0.5

    source, target = ProximityGraph(kind).fit_transform([points, moved])
    if not keep_positions:
        source, target = (with_parts(g, positions=None) for g in (source, target))
    index_pairs = np.column_stack([kept, order.argsort()[: len(kept)]])
    return source, target, index_pairs[kept.argsort()]
