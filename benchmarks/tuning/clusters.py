"""The clustering of `SupergraphMixture`, scored by the adjusted Rand index."""

from functools import partial

import numpy as np

from benchmarks.ablation.supergraphs import cluster, planted, real, trials
from skgraphembed.graph import with_parts
from skgraphembed.supergraph import _clustering, _model_selection, _pilots

points = partial(planted, keep_positions=True)


def with_a_rare_kind(seed):
    """Two kinds of 200 graphs, and one of 5."""
    X, y = points(600, seed, n_classes=3, n_nodes=12)
    kept = (y < 2) | (np.arange(len(y)) < 15)
    return X[kept], y[kept]


def of_many_sizes(seed):
    X, y = points(120, seed, n_classes=3, n_nodes=10, jitter=0.03)
    sizes = np.random.default_rng(seed).uniform(0.8, 1.2, len(y))
    pairs = zip(X, sizes, strict=True)
    return [with_parts(g, positions=g.positions * size) for g, size in pairs], y


KINDS = {
    "COIL-DEL, 4": (4, partial(real, "COIL-DEL", 4, 39)),
    "COIL-DEL, 8": (2, partial(real, "COIL-DEL", 8, 20)),
    "Letter-high, 4": (8, partial(real, "Letter-high", 4, 40)),
    "Letter-high, 12": (6, partial(real, "Letter-high", 12, 40)),
    "Cuneiform, 6": (4, partial(real, "Cuneiform", 6, 9)),
    "points, 3": (4, partial(points, 90, n_classes=3, n_nodes=12)),
    "noisy points, 4": (4, partial(points, 60, n_nodes=20, jitter=0.3)),
    "points, 20": (2, partial(points, 400, n_classes=20, n_nodes=10, jitter=0.2)),
    "a rare kind": (4, with_a_rare_kind),
    "many sizes": (4, of_many_sizes),
    "points, 1": (4, partial(points, 40, n_classes=1, n_nodes=20, jitter=0.3)),
}
DATA = {kind: trials(n, cluster, "auto", data) for kind, (n, data) in KINDS.items()}
GRID = {
    (_clustering, "_CHANCE_NODES"): [8, 10, 12, 16],
    (_clustering, "_NOVEL"): [0.1, 0.2, 0.4],
    # 48 leads by 0.7, but fails the tests of a rare kind and of two sizes.
    (_clustering, "_PIECES"): [16, 32],
    (_clustering, "_STANDARD_ERRORS"): [1, 1.5, 2],
    (_clustering, "_LUCKY_GRAPHS"): [6, 12, 24],
    (_model_selection, "_LUCK_PER_NODE"): [1 / 280, 1 / 140, 1 / 70],
    (_model_selection, "_LUCKY_CLUSTERS"): [0.1, 0.15, 0.25],
    (_pilots, "_LEFT_BY_SCALING"): [0.6, 0.75, 0.9],
}
