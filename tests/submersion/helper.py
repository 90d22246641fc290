"""Small problems, and slow twins of the kernels."""

import numpy as np

from skgraphembed import Graph, as_graphs


def clouds(n=240, width=6, n_classes=3, apart=1.5, seed=0):
    """Gaussian rows; class c is shifted along column c."""
    y = np.arange(n) % n_classes
    noise = np.random.default_rng(seed).standard_normal((n, width))
    return noise + apart * np.eye(n_classes, width)[y], y


def bags(n=60, size=7, seed=0, apart=1.5):
    """Graphs without edges, whose nodes are the rows of `clouds`."""
    X, y = clouds(n * size, 4, apart=apart, seed=seed)
    return [Graph(features=X[i::n]) for i in range(n)], y[:n]


def labelled_graphs(n, seed=0):
    """Random graphs of three classes, each of which has one node label of its own."""
    rng, y, graphs = np.random.default_rng(seed), np.arange(n) % 3, []
    for label, size in zip(y, rng.integers(10, 16, n), strict=True):
        upper = np.triu(rng.random((size, size)) < 0.2, 1)
        graphs.append(
            Graph(upper | upper.T, labels=rng.choice([0, 1, 2 + label], size))
        )
    return as_graphs(graphs), y


def _cells(positions, origins, tables):
    free = positions - origins[..., None]
    clipped = np.clip(free, 1, tables.shape[2] - 2)
    starts = np.arange(origins.size).reshape(*origins.shape, 1) * tables.shape[2]
    return starts + clipped.astype(int), clipped - np.floor(clipped), clipped == free


def numpy_interpolate(positions, origins, tables):
    cells, shares, _ = _cells(positions, origins, tables)
    left, right = tables.take(cells), tables.take(cells + 1)
    return (left + shares * (right - left)).sum(axis=1)


def numpy_pull_back(positions, origins, tables, weights, nodes, bins):
    cells, shares, inside = _cells(positions[..., nodes], origins, tables)
    weights = weights[:, None]
    for offset, part in enumerate([weights * (1 - shares), weights * shares]):
        counts = np.bincount(cells.ravel() + offset, part.ravel(), bins.size)
        bins += counts.reshape(bins.shape)
    return weights * inside * (tables.take(cells + 1) - tables.take(cells))
