"""One-dimensional kernel density estimates, held as tables on a regular grid.

A *position* is an embedded coordinate counted in grid steps. Arrays of positions have
shape (n_classes, n_components, n_nodes), so that the loops below stay within one
small table at a time. Positions beyond a table's ends count as its ends.
"""

import numpy as np

from .._utils import jit

STEPS_PER_BANDWIDTH = 3
KERNEL_RADIUS = 5 * STEPS_PER_BANDWIDTH
MAX_HALF_WIDTH = 128
# Added to every density, so that one stray coordinate has a bounded say.
FLOOR = 1e-4


def smoothing_matrix(n_points: int, dtype: np.dtype) -> np.ndarray:
    """Return the symmetric matrix that turns bin shares into a Gaussian KDE."""
    steps = np.abs(np.arange(n_points)[:, None] - np.arange(n_points))
    kernel = np.exp(-0.5 * (steps / STEPS_PER_BANDWIDTH) ** 2) / np.sqrt(2 * np.pi)
    return np.where(steps <= KERNEL_RADIUS, kernel, 0).astype(dtype)


@jit
def interpolate(
    positions: np.ndarray, origins: np.ndarray, tables: np.ndarray
) -> np.ndarray:
    """Read every table at its positions, and sum over the components.

    Parameters
    ----------
    positions : ndarray of shape (n_classes, n_components, n_nodes)
    origins : ndarray of shape (n_classes, n_components)
        The position of each table's first point.
    tables : ndarray of shape (n_classes, n_components, n_points)

    Returns
    -------
    ndarray of shape (n_classes, n_nodes)
    """
    n_classes, n_components, n_nodes = positions.shape
    first, last = np.float32(0), np.float32(tables.shape[2] - 1.001)
    totals = np.zeros((n_classes, n_nodes), positions.dtype)
    for c in range(n_classes):
        for k in range(n_components):
            row, origin, table = positions[c, k], origins[c, k], tables[c, k]
            for i in range(n_nodes):
                position = min(max(row[i] - origin, first), last)
                cell = np.uint32(position)
                left, right = table[cell], table[cell + np.uint32(1)]
                totals[c, i] += left + (position - np.float32(cell)) * (right - left)
    return totals


@jit
def pull_back(
    positions: np.ndarray,
    origins: np.ndarray,
    tables: np.ndarray,
    weights: np.ndarray,
    nodes: np.ndarray,
    bins: np.ndarray,
) -> np.ndarray:
    """Differentiate ``sum(weights * interpolate(...)[:, nodes])``.

    The gradient by the tables is the weights, binned linearly at their positions,
    so this is also how nodes are counted into bins.

    Parameters
    ----------
    positions, origins, tables : ndarray
        As for `interpolate`.
    weights : ndarray of shape (n_classes, n_chosen)
        Zeros cost no time.
    nodes : ndarray of shape (n_chosen,)
        The nodes that the weights belong to.
    bins : ndarray, shaped as `tables`
        The gradient by the tables is added to it.

    Returns
    -------
    ndarray of shape (n_classes, n_components, n_chosen)
        The gradient by the positions.
    """
    n_classes, n_components, _ = positions.shape
    first, last = np.float32(0), np.float32(tables.shape[2] - 1.001)
    slopes = np.zeros((n_classes, n_components, len(nodes)), positions.dtype)
    active = np.zeros(len(nodes), np.uint32)
    for c in range(n_classes):
        n_active = 0
        for j in range(len(nodes)):
            active[n_active] = j
            n_active += weights[c, j] != 0
        for k in range(n_components):
            row, origin, table = positions[c, k], origins[c, k], tables[c, k]
            counts, slope = bins[c, k], slopes[c, k]
            for m in range(n_active):
                j = active[m]
                weight, free = weights[c, j], row[np.uint32(nodes[j])] - origin
                position = min(max(free, first), last)
                cell = np.uint32(position)
                following = cell + np.uint32(1)
                share = weight * (position - np.float32(cell))
                counts[cell] += weight - share
                counts[following] += share
                if position == free:
                    slope[j] = weight * (table[following] - table[cell])
    return slopes
