"""The spectrum of a graph's Laplacian."""

import numpy as np
from scipy.sparse import csgraph

from .._utils import Table


def laplacian_spectrum(adjacency: Table) -> tuple[np.ndarray, np.ndarray]:
    """The normalised Laplacian's eigenvalues, ascending, and eigenvectors as columns.

    Signs, direction and self-loops are ignored. An isolated node has a row of zeros.
    """
    weights = abs(
        adjacency if isinstance(adjacency, np.ndarray) else adjacency.toarray()
    )
    laplacian = csgraph.laplacian((weights + weights.T) / 2, normed=True)
    values, vectors = np.linalg.eigh(laplacian)
    return np.maximum(values, 0), vectors
