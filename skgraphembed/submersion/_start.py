"""The maps that training starts from: discriminants, then other directions."""

import numpy as np
from scipy import linalg


def ordered_axes(means: np.ndarray, shares: np.ndarray, n_axes: int) -> np.ndarray:
    """Return orthonormal rows: discriminants, then principal directions.

    The class `means` are in a whitened frame whose first axis is the first principal
    direction, and so on.
    """
    between = np.sqrt(shares)[:, None] * (means - shares @ means)
    discriminants = linalg.svd(between, full_matrices=False)[2]
    discriminants = discriminants[: np.count_nonzero(shares) - 1]
    candidates = np.vstack([discriminants, np.eye(n_axes, means.shape[1])])
    return _orthonormal(candidates[:n_axes])


def start_maps(
    means: np.ndarray,
    shares: np.ndarray,
    n_components: int,
    init: str,
    rng: np.random.RandomState,
) -> np.ndarray:
    """Return maps, (n_classes, n_components, width), whose rows have unit length."""
    n_classes, width = means.shape
    axes = ordered_axes(means, shares, min(n_components, width))
    # Whole rotations cover the directions more evenly than independent draws do.
    rotations = [
        _orthonormal(rng.standard_normal((width, width)))
        for _ in range((n_components - 1) // width)
    ]
    if init == "shared":
        firsts = [axes] * n_classes
    else:
        apart = means - shares @ means
        firsts = [_orthonormal(np.vstack([row, axes[:-1]])) for row in apart]
    return np.stack([np.vstack([first, *rotations])[:n_components] for first in firsts])


def _orthonormal(rows: np.ndarray) -> np.ndarray:
    """Gram-Schmidt, with signs that do not depend on the linear algebra library."""
    rows = linalg.qr(rows.T, mode="economic")[0].T
    return rows * np.where(rows.max(axis=1) < -rows.min(axis=1), -1, 1)[:, None]
