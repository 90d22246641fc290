"""Classes of graphs with a known origin."""

import numpy as np
from sklearn.utils import check_random_state

from .._utils import RandomStateLike, check_number
from ..graph import object_array, with_parts
from ..preprocessing import ProximityGraph


def make_graph_classes(
    n_samples: int = 160,
    *,
    n_classes: int = 4,
    n_nodes: int = 40,
    deletion: float = 0.1,
    jitter: float = 0.1,
    keep_positions: bool = False,
    random_state: RandomStateLike = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Make classes of Delaunay graphs, each from its own random set of points.

    A class is `n_nodes` points in the unit square. A sample drops some, moves the
    rest, lists them in a random order and triangulates them.

    Parameters
    ----------
    n_samples : int, default=160
        The number of graphs in all. Classes take turns, so any slice is balanced.
    n_classes : int, default=4
        The number of classes.
    n_nodes : int, default=40
        The number of points in a class's prototype.
    deletion : float, default=0.1
        The share of the points that each sample drops.
    jitter : float, default=0.1
        The standard deviation of the Gaussian noise on each coordinate, in units of
        ``1 / sqrt(n_nodes)``, the typical spacing of the points.
    keep_positions : bool, default=False
        Whether the graphs carry their coordinates. Without them, only the edges tell
        the classes apart.
    random_state : int, RandomState or None, default=None
        Decides the prototypes and the samples.

    Returns
    -------
    X : ndarray of Graph, of shape (n_samples,)
        The graphs.
    y : ndarray of shape (n_samples,)
        Their classes, from 0.

    Examples
    --------
    >>> from skgraphembed.datasets import make_graph_classes
    >>> X, y = make_graph_classes(6, n_classes=3, n_nodes=20, random_state=0)
    >>> X[0].n_nodes, y
    (18, array([0, 1, 2, 0, 1, 2]))
    """
    check_number("n_samples", n_samples, integer=True, low=1)
    check_number("n_classes", n_classes, integer=True, low=1)
    check_number("n_nodes", n_nodes, integer=True, low=1)
    check_number("deletion", deletion, low=0, high=1)
    check_number("jitter", jitter, low=0)
    rng = check_random_state(random_state)
    prototypes = rng.uniform(size=(n_classes, n_nodes, 2))
    y = np.arange(n_samples) % n_classes
    n_kept = n_nodes - round(deletion * n_nodes)
    points = [
        prototypes[label, rng.permutation(n_nodes)[:n_kept]]
        + rng.normal(scale=jitter / np.sqrt(n_nodes), size=(n_kept, 2))
        for label in y
    ]
    X = ProximityGraph("delaunay").fit_transform(points)
    if not keep_positions:
        X = object_array(with_parts(graph, positions=None) for graph in X)
    return X, y
