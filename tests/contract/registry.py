"""Every public estimator, samples that suit it, and a way to compare its outputs."""

from functools import cache
from importlib.util import find_spec
from inspect import isclass

import networkx as nx
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, sparse
from sklearn.base import BaseEstimator

import skgraphembed
from skgraphembed import Graph
from skgraphembed.graph import object_array

ESTIMATORS = {
    name: member
    for module in (skgraphembed, skgraphembed.features, skgraphembed.preprocessing)
    for name in module.__all__
    if isclass(member := getattr(module, name)) and issubclass(member, BaseEstimator)
}
ON_IMAGES = {
    "ContourGraph",
    "SkeletonGraph",
    "KeypointGraph",
    "OrientationHistogram",
    "ProjectionHistogram",
}
if find_spec("rdkit") is None:
    del ESTIMATORS["MoleculeGraph"]
ON_GRAPHS = sorted(set(ESTIMATORS) - ON_IMAGES - {"MoleculeGraph"})
METHODS = ["transform", "predict_proba", "predict", "score_samples"]
N_SAMPLES = 18

# Only what keeps the fits small.
_SETTINGS = {
    "Codebook": {"n_words": 6},
    "ContourFragments": {"n_points": 16},
    "ContourGraph": {"n_points": 12},
    "GraphFingerprint": {"max_columns": 200},
    "SupergraphMixture": {"n_components": 2},
    "TreeUnionMixture": {"n_components": 2},
}


def make(name, **params):
    estimator = ESTIMATORS[name](**_SETTINGS.get(name, {}))
    if name == "SubmersionNeighbors":
        estimator.set_params(embedder=make("SubmersionEmbedder"))
    params = {"random_state": 0, **params}
    return estimator.set_params(
        **{
            key: params[key.split("__")[-1]]
            for key in estimator.get_params()
            if key.split("__")[-1] in params
        }
    )


def _image(kind, rng):
    image = np.zeros((40, 40))
    top, left = rng.integers(5, 9, 2)
    image[top : top + 24, left : left + 9] = 1
    image[top + 8 * kind : top + 8 + 8 * kind, left : left + 24] = 1
    return ndimage.gaussian_filter(image * rng.uniform(0.6, 1, image.shape), 0.8)


def _tree(kind, rng):
    tree = nx.balanced_tree(2, 2) if kind else nx.path_graph(6)
    tree = nx.bfs_tree(tree, 0)
    tree.add_edge(int(rng.integers(6)), 7)
    nx.set_node_attributes(tree, {v: "CN"[(v + kind) % 2] for v in tree}, "atom")
    return tree


def _ring(kind, rng):
    """A round or an oval ring that carries one attribute of every kind."""
    n = 6 + int(rng.integers(3))
    ring = nx.cycle_graph(n)
    for v in ring:
        angle = 2 * np.pi * v / n
        centre = [(1 + kind) * np.cos(angle), np.sin(angle)]
        ring.add_node(
            v,
            pos=rng.normal(centre, 0.05),
            atom="CNO"[(v % 2) * (1 + kind)],
            charge=rng.normal(v / n + kind, 0.2),
            vector=rng.normal([v / n, -kind], 0.2),
        )
    for u, v in ring.edges:
        ring.add_edge(
            u,
            v,
            weight=rng.uniform(1, 1.5) + kind,
            bond="-="[u % (2 + kind) == 0],
            length=rng.normal(kind, 0.3),
        )
    return ring


def _smiles(kind, rng):
    return "C" * rng.integers(1, 5) + ["[C@H](N)O", "c1ccncc1"][kind]


def samples(name, seed=0):
    """Two easy classes, as networkx graphs, images or SMILES."""
    rng = np.random.default_rng(seed)
    y = np.arange(N_SAMPLES) % 2
    build = _image if name in ON_IMAGES else _tree if "Tree" in name else _ring
    build = _smiles if name == "MoleculeGraph" else build
    targets = [0.5, 2.0] if name == "GraphRegressor" else ["no", "yes"]
    return [build(int(kind), rng) for kind in y], np.array(targets)[y]


@cache
def fitted(name):
    """A shared fitted estimator, which a test must not change."""
    return make(name).fit(*samples(name))


def plain(result):
    """A list of arrays for each sample of a method's result."""
    if sparse.issparse(result):
        result = result.toarray()
    if isinstance(result[0], Graph):
        parts = ["features", "labels", "positions", "edge_features", "edge_labels"]
        return [
            [graph.adjacency.toarray()]
            + [table for part in parts if (table := getattr(graph, part)) is not None]
            for graph in result
        ]
    return [[np.asarray(row)] for row in result]


def outputs(estimator, X):
    """For each sample, the arrays that all the estimator's methods give."""
    results = [
        plain(getattr(estimator, m)(X)) for m in METHODS if hasattr(estimator, m)
    ]
    return [
        [a for arrays in sample for a in arrays]
        for sample in zip(*results, strict=True)
    ]


def assert_same(actual, expected, tolerance=0):
    for ours, theirs in zip(actual, expected, strict=True):
        for a, b in zip(ours, theirs, strict=True):
            if a.dtype.kind == "f" and tolerance:
                assert_allclose(a, b, rtol=tolerance, atol=tolerance)
            else:
                assert_array_equal(a, b)


def assert_finite(results):
    for arrays in results:
        assert all(np.isfinite(a).all() for a in arrays if a.dtype.kind == "f")


def column(X):
    """The (n, 1) table of objects that bagging and column selectors need."""
    return object_array(X)[:, None]
