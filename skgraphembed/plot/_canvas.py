"""Axes to draw on, and places to draw nodes at."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist

from .._utils import require
from ..graph import Graph

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_MAX_LAYOUT_NODES = 3000
_STRESS_STEPS = 100


def axes(ax: "Axes | None") -> "Axes":
    """`ax`, or new axes."""
    if ax is None:
        return require("matplotlib.pyplot", "plot").subplots(layout="constrained")[1]
    return ax


def literal(text: Any) -> str:
    """A user's text, which matplotlib must not read as mathematics."""
    return str(text).replace("$", r"\$")


def in_plane(points: np.ndarray) -> np.ndarray:
    """Two coordinates for each row: its own, or its first principal components."""
    if points.shape[1] > 2 and len(points):
        centred = points - points.mean(axis=0)
        points = centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T
    return np.pad(points[:, :2], [(0, 0), (0, max(0, 2 - points.shape[1]))])


def stress_layout(lengths: Any) -> np.ndarray:
    """Points whose distances follow the paths along edges of these `lengths`.

    Near pairs count most.
    """
    if lengths.shape[0] < 2:
        return np.zeros((lengths.shape[0], 2))
    hops = csgraph.shortest_path(lengths, directed=False)
    hops[np.isinf(hops)] = hops[np.isfinite(hops)].max() + 1
    weight = np.divide(1, hops**2, out=np.zeros_like(hops), where=hops > 0)
    solve = np.linalg.pinv(csgraph.laplacian(weight), hermitian=True)
    # The jitter parts nodes that the graph cannot tell apart.
    points = in_plane(hops) + np.random.default_rng(0).normal(0, 0.1, (len(hops), 2))
    for _ in range(_STRESS_STEPS):
        pull = weight * hops / np.maximum(cdist(points, points), 1e-9)
        points = solve @ (csgraph.laplacian(pull) @ points)
    return points


def layout(graph: Graph, positions: ArrayLike | None = None) -> np.ndarray:
    """Where to draw each node: at `positions`, else its own, else by its edges."""
    positions = graph.positions if positions is None else np.asarray(positions, float)
    if positions is None:
        if graph.n_nodes > _MAX_LAYOUT_NODES:
            raise ValueError(
                f"The graph has {graph.n_nodes:,} nodes, and at most "
                f"{_MAX_LAYOUT_NODES:,} are laid out. Pass positions."
            )
        return stress_layout(graph.adjacency != 0)
    if positions.ndim != 2 or len(positions) != graph.n_nodes:
        raise ValueError(
            f"positions has shape {positions.shape}, but the graph has "
            f"{graph.n_nodes} nodes. Pass a row for each node."
        )
    return in_plane(positions)
