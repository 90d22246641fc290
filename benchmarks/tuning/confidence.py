"""The chance that a whole map holds. A trial scores one less its Brier score."""

from functools import partial

import numpy as np

from benchmarks.ablation.matching import BY_EDGES, trials
from benchmarks.match_confidence import UNRELATED
from benchmarks.matching_cases import are_right
from benchmarks.tuning import points
from skgraphembed.matching import _evidence, match


def honesty(source, target, truth):
    result = match(source, target)
    right = are_right(result.index_pairs, truth)
    return 1 - np.square(result.confidence - right).sum() / max(len(right), 1)


def unrelated(makers, rng):
    make = makers[rng.randint(len(makers))]
    return make(rng), make(rng), []


KINDS = {
    **{kind: (count // 3, make) for kind, (count, make) in points.KINDS.items()},
    **{
        kind: (40, BY_EDGES[kind][1])
        for kind in ["Delaunay 50", "sparse random", "medium random", "NCI1"]
    },
    **{kind: (10, partial(unrelated, makers)) for kind, makers in UNRELATED.items()},
}
DATA = {kind: partial(trials, *how, score=honesty) for kind, how in KINDS.items()}
# A slope of 5, or an intercept of 0, fails the test of calibration.
GRID = {
    (_evidence, "_SLOPE"): [2.5, 3.5],
    (_evidence, "_INTERCEPT"): [-1.4, -0.7],
    (_evidence, "_RELATED_ODDS"): [3, 5.5, 8],
}
