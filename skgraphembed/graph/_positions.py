"""Where clouds of points lie, and how large they are."""

import numpy as np

from .._utils import group_of_row

_ROUNDING = 1e-12  # A radius under this share of the centre's size is only rounding.


def center_clouds(
    points: np.ndarray, offsets: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Move the centroid of each cloud to the origin.

    Parameters
    ----------
    points : ndarray of shape (n_points, d)
    offsets : ndarray of shape (n_clouds + 1,), optional
        Where each cloud starts; by default there is one.

    Returns
    -------
    centered : ndarray of shape (n_points, d)
    centroids : ndarray of shape (n_clouds, d)
    radii : ndarray of shape (n_clouds,)
        Root mean square distances from the centroids; 0 for a cloud without extent.
    """
    offsets = np.array([0, len(points)]) if offsets is None else offsets
    sizes, cloud = offsets[1:] - offsets[:-1], group_of_row(offsets)
    centroids = np.zeros((len(sizes), points.shape[1]))
    filled = np.flatnonzero(sizes)
    centroids[filled] = np.add.reduceat(points, offsets[filled]) / sizes[filled, None]
    centered = points - centroids[cloud]
    squares = np.bincount(cloud, np.square(centered).sum(axis=1), len(sizes))
    radii = np.sqrt(squares / np.maximum(sizes, 1))
    radii[radii <= _ROUNDING * np.abs(centroids).max(axis=1, initial=0)] = 0
    return centered, centroids, radii
