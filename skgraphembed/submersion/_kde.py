"""One-dimensional kernel density estimates, held as tables on a regular grid.

A *position* is an embedded coordinate counted in grid steps. Arrays of positions have
shape (n_classes, n_components, n_nodes), so that the loops below stay within one
small table at a time. A table's first and last cells stand for all that lies beyond
them, and are flat: they read as its second and its last but one point.
"""

import numpy as np
from scipy.linalg import toeplitz

from .._utils import Table, jit

STEPS_PER_BANDWIDTH = 3  # Linear binning this fine errs by about 1%.
KERNEL_RADIUS = 5 * STEPS_PER_BANDWIDTH  # Beyond it the kernel is far below the floor.
MAX_HALF_WIDTH = 256  # Bounds the tables' size, and the matrix that smooths them.
FLOOR = 1e-4  # Added to every density, so that one stray coordinate has a bounded say.
CHUNK_POSITIONS = 2**18  # So many at a time stay in the processor's cache.


def project(maps: np.ndarray, vectors: Table) -> np.ndarray:
    """Apply a stack of maps to rows, in one matrix product; nodes come last."""
    flat = maps.reshape(-1, maps.shape[-1]) @ vectors.T
    return np.ascontiguousarray(flat).reshape(*maps.shape[:-1], flat.shape[1])


def smooth(bins: np.ndarray) -> np.ndarray:
    """Convolve tables with the Gaussian kernel; this is its own transpose."""
    n_points = bins.shape[-1]
    steps = np.arange(n_points)
    kernel = np.exp(-0.5 * (steps / STEPS_PER_BANDWIDTH) ** 2) / np.sqrt(2 * np.pi)
    kernel[KERNEL_RADIUS + 1 :] = 0
    # One matrix product outruns a filter at these lengths.
    matrix = toeplitz(kernel.astype(bins.dtype))
    # What lies beyond a table neither adds density nor has any.
    matrix[[0, 1, -2, -1]] = matrix[:, [0, 1, -2, -1]] = 0
    return (bins.reshape(-1, n_points) @ matrix).reshape(bins.shape)


@jit
def _locate(
    row: np.ndarray, origin: float, n_points: int, cells: np.ndarray, shares: np.ndarray
) -> None:
    """Find each position's cell, and how far along it lies.

    This is a loop of its own because, unlike the look-ups, it can be vectorised.
    """
    first, last = np.float32(0), np.float32(n_points - 2)
    for i in range(len(row)):
        position = row[i] - origin
        position = min(position, last) if position > first else first  # NaN too
        cell = np.int32(position)
        cells[i] = cell
        shares[i] = position - np.float32(cell) if cell else np.float32(1)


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
    totals = np.zeros((n_classes, n_nodes), positions.dtype)
    cells, shares = np.zeros(n_nodes, np.uint32), np.zeros(n_nodes, positions.dtype)
    for c in range(n_classes):
        total = totals[c]
        for k in range(n_components):
            table = tables[c, k]
            _locate(positions[c, k], origins[c, k], len(table), cells, shares)
            for i in range(n_nodes):
                left, right = table[cells[i]], table[cells[i] + np.uint32(1)]
                total[i] += left + shares[i] * (right - left)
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
    n_classes, n_components, n_nodes = positions.shape
    slopes = np.zeros((n_classes, n_components, len(nodes)), positions.dtype)
    cells, shares = np.zeros(n_nodes, np.uint32), np.zeros(n_nodes, positions.dtype)
    slots, active = np.zeros(len(nodes), np.uint32), np.zeros(len(nodes), np.uint32)
    pulls = np.zeros(len(nodes), positions.dtype)
    rises = np.zeros(tables.shape[2], positions.dtype)
    for c in range(n_classes):
        n_active = 0
        for j in range(len(nodes)):
            slots[n_active], active[n_active] = j, nodes[j]
            pulls[n_active] = weights[c, j]
            n_active += weights[c, j] != 0
        for k in range(n_components):
            table, counts, slope = tables[c, k], bins[c, k], slopes[c, k]
            _locate(positions[c, k], origins[c, k], len(table), cells, shares)
            for point in range(1, len(table) - 2):
                rises[point] = table[point + 1] - table[point]
            for m in range(n_active):
                pull, cell = pulls[m], cells[active[m]]
                onward = pull * shares[active[m]]
                slope[slots[m]] = pull * rises[cell]
                counts[cell] += pull - onward
                counts[cell + np.uint32(1)] += onward
    return slopes
