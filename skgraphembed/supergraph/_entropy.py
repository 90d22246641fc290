"""The von Neumann entropy of a graph, and two approximations of it."""

import numpy as np
from scipy.special import entr

from ..graph import laplacian_spectrum

ENTROPIES = ("exact", "quadratic", "degree")


def entropy(edge_probability: np.ndarray, kind: str) -> np.ndarray:
    """The entropy of each matrix in `edge_probability`, of shape (n_models, m, m).

    Direction and self-loops are ignored. With l the eigenvalues of the normalised
    Laplacian, "exact" is ``-sum(l/2 log(l/2))``, and "quadratic" is
    ``sum(l/2 (1 - l/2))``, which the degrees give. Both are blind to the scale of the
    weights, so they are taken on the edges that are more likely than not. "degree" is
    the sum of the squared expected degrees.
    """
    weights = np.maximum(edge_probability, edge_probability.swapaxes(1, 2))
    weights *= 1 - np.eye(weights.shape[1])
    if kind == "degree":
        return (weights.sum(axis=2) ** 2).sum(axis=1)
    adjacency = (weights > 0.5) * 1.0
    if kind == "exact":
        return np.array([entr(laplacian_spectrum(a)[0] / 2).sum() for a in adjacency])
    degrees = adjacency.sum(axis=2, keepdims=True)
    walk = adjacency / np.maximum(degrees, 1)
    returns = (walk * walk.swapaxes(1, 2)).sum(axis=(1, 2))
    return (np.count_nonzero(degrees, axis=(1, 2)) - returns) / 4
