"""Laplacians and their spectra."""

from typing import Any

import numpy as np
from scipy import sparse


def laplacian(adjacency: Any, *, normalized: bool = True) -> np.ndarray:
    """The dense Laplacian of the absolute weights, without direction or self-loops.

    An isolated node has a row of zeros, normalised or not.
    """
    weights = np.abs(adjacency.toarray() if sparse.issparse(adjacency) else adjacency)
    weights = (weights + weights.T) / 2
    np.fill_diagonal(weights, 0)
    degrees = weights.sum(axis=1)
    matrix = np.diag(degrees) - weights
    if normalized:
        root = np.sqrt(np.where(degrees > 0, degrees, 1))
        matrix /= np.outer(root, root)
    return matrix


def laplacian_spectrum(
    adjacency: Any, *, normalized: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """The Laplacian's eigenvalues, ascending, and its eigenvectors as columns."""
    values, vectors = np.linalg.eigh(laplacian(adjacency, normalized=normalized))
    return np.maximum(values, 0), vectors
