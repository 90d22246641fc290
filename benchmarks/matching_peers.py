"""Other libraries' matchers, behind one signature.

Each gets what `match` gets: the edges, or the positions (as distances, since the pairs
are rotated). The settings are the best of a small search on other seeds.
"""

import warnings

import numpy as np
import ot
import pygmtools
from scipy import sparse
from scipy.optimize import linear_sum_assignment, quadratic_assignment
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

AFFINITY_WIDTH = 0.15  # of the mean distance between points
VECTOR_WIDTH = 1.5  # in standard deviations of the points
FRANK_WOLFE_STEPS = 300
FEATURE_SHARE = 0.9  # fused Gromov-Wasserstein's 1 - alpha


def _relation(graph):
    """Distances between the points, or else the adjacency."""
    if graph.positions is None:
        return graph.adjacency.toarray()
    return cdist(graph.positions, graph.positions)


def _rounded(soft):
    return np.column_stack(linear_sum_assignment(soft, maximize=True))


def _lawler(solver, source, target):
    first, second = (_relation(g).astype(np.float32) for g in (source, target))
    if source.positions is None:
        affinity = np.kron(second, first)
    else:
        width = AFFINITY_WIDTH * first.mean()
        for distances, far in ((first, np.inf), (second, -np.inf)):
            distances /= width
            np.fill_diagonal(distances, far)
        affinity = second[:, None, :, None] - first[None, :, None, :]
        np.square(affinity, out=affinity)
        np.minimum(affinity, 30, out=affinity)  # Denormal numbers would slow the peer.
        np.exp(np.negative(affinity, out=affinity), out=affinity)
        affinity = affinity.reshape(len(first) * len(second), -1)
    return _rounded(solver(affinity, len(first), len(second), backend="numpy"))


def rrwm(source, target):
    return _lawler(pygmtools.rrwm, source, target)


def _standardized(graph):
    return (graph.positions - graph.positions.mean(axis=0)) / graph.positions.std(
        axis=0
    )


def rrwm_on_vectors(source, target):
    """For upright shapes: two edges are alike if their vectors are."""
    first, second = (x[:, None] - x for x in map(_standardized, (source, target)))
    gaps = np.square(second[:, None, :, None] - first[None, :, None, :]).sum(axis=-1)
    affinity = np.exp(-np.minimum(gaps / VECTOR_WIDTH**2, 30))
    affinity *= 1 - np.eye(len(second))[:, None, :, None]
    affinity *= 1 - np.eye(len(first))[None, :, None, :]
    affinity = affinity.reshape(len(first) * len(second), -1).astype(np.float32)
    return _rounded(pygmtools.rrwm(affinity, len(first), len(second), backend="numpy"))


def one_assignment(source, target):
    """For upright shapes: the nearest points, once each axis is standardised."""
    return _rounded(-cdist(_standardized(source), _standardized(target), "sqeuclidean"))


def ipfp(source, target):
    return _lawler(pygmtools.ipfp, source, target)


def faq(source, target):
    """The best of 30 restarts. Centring makes the padding neutral."""
    size = max(source.n_nodes, target.n_nodes)
    matrices = [
        np.pad(matrix - matrix.mean(), (0, size - len(matrix)))
        for matrix in map(_relation, (source, target))
    ]
    options = {"maximize": True, "P0": "randomized", "rng": np.random.default_rng(0)}
    results = (quadratic_assignment(*matrices, options=options) for _ in range(30))
    columns = max(results, key=lambda result: result.fun).col_ind[: source.n_nodes]
    rows = np.flatnonzero(columns < target.n_nodes)
    return np.column_stack([rows, columns[rows]])


def convex_faq(source, target):
    """Frank-Wolfe on |AP - PB|^2 over doubly stochastic P, and then FAQ from there."""
    A, B = source.adjacency, target.adjacency
    P, nodes = np.full(A.shape, 1 / A.shape[0]), np.arange(A.shape[0])
    residual = A @ P - P @ B
    for _ in range(FRANK_WOLFE_STEPS):
        columns = linear_sum_assignment(A @ residual - residual @ B)[1]
        vertex = sparse.csr_array((np.ones(len(nodes)), (nodes, columns)))
        change = (A @ vertex - vertex @ B).toarray() - residual
        step = np.clip(-np.vdot(residual, change) / np.vdot(change, change), 0, 1)
        residual += step * change
        P *= 1 - step
        P[nodes, columns] += step
    options = {"maximize": True, "P0": P}
    found = quadratic_assignment(A.toarray(), B.toarray(), options=options)
    return np.column_stack([nodes, found.col_ind])


def _metric(graph):
    if graph.positions is not None:
        return _relation(graph)
    hops = shortest_path(graph.adjacency, unweighted=True)
    return hops / hops.mean()


def gromov_wasserstein(source, target):
    return _rounded(ot.gromov.gromov_wasserstein(_metric(source), _metric(target)))


def fused_gromov_wasserstein(source, target):
    """With quantiles of each node's distances as its features."""
    metrics = _metric(source), _metric(target)
    levels = np.linspace(0.05, 0.95, 10)
    profiles = [np.quantile(metric, levels, axis=1).T for metric in metrics]
    cost = cdist(*profiles, "sqeuclidean") / len(levels)
    return _rounded(
        ot.gromov.fused_gromov_wasserstein(cost, *metrics, alpha=1 - FEATURE_SHARE)
    )


PEERS = {
    "RRWM": rrwm,
    "IPFP": ipfp,
    "FAQ x30": faq,
    "GW": gromov_wasserstein,
    "FGW": fused_gromov_wasserstein,
}
UPRIGHT_PEERS = {"RRWM on vectors": rrwm_on_vectors, "one assignment": one_assignment}


def run_peer(name, source, target):
    with warnings.catch_warnings(action="ignore"):
        return (PEERS | UPRIGHT_PEERS)[name](source, target)
