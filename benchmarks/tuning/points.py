"""The priors of the point matcher, on landmarks and on generated clouds.

The landmarks are in ``landmarks.csv``, which docs/benchmarks.md describes.
"""

from functools import cache, partial

import numpy as np
from scipy.stats import ortho_group, special_ortho_group

from benchmarks._common import data_path
from benchmarks.ablation.matching import BY_POINTS, trials
from benchmarks.matching_cases import bare_points, landmark_images, landmark_pair
from skgraphembed.matching import _point_matching, _warp

TURNED, MAYBE_MIRRORED = 0.25, 0.1  # The other shapes stay as they were saved.
objects = cache(lambda: list(landmark_images(data_path("landmarks.csv")).values()))


def real(rng):
    images = objects()[rng.randint(len(objects()))]
    return images[rng.permutation(len(images))[:2]]


def deformed(rng):
    """Two smooth deformations, with some noise, of 8 to 40 points."""
    shape = rng.rand(rng.randint(8, 41), 2) * [rng.uniform(1, 3), 1]
    waves = np.cos(shape @ rng.normal(0, 2, (2, 20)) + rng.uniform(0, 2 * np.pi, 20))
    warps = waves @ rng.normal(0, rng.uniform(0.005, 0.03), (2, 20, 2))
    return rng.normal(shape + warps, 0.02)


def posed(make, n_dropped, n_outliers, rng):
    (first, second), lot = make(rng), rng.rand()
    if lot < TURNED:
        group = ortho_group if lot < MAYBE_MIRRORED else special_ortho_group
        second = second @ group.rvs(second.shape[1], random_state=rng)
    pair = landmark_pair(first, second, n_dropped, n_outliers, rng)
    return bare_points([pair])[0] if rng.rand() < 0.5 else pair


KINDS = {
    "landmarks": (240, partial(posed, real, 0, 0)),
    "landmarks, some dropped": (80, partial(posed, real, 2, 0)),
    "landmarks, outliers": (120, partial(posed, real, 0, 5)),
    "deformed": (160, partial(posed, deformed, 0, 0)),
    "deformed, outliers": (80, partial(posed, deformed, 0, 5)),
    **{
        kind: (20, BY_POINTS[kind][1])
        for kind in ["jitter", "half deleted", "outliers", "perspective", "overlap"]
    },
}
DATA = {kind: partial(trials, *how) for kind, how in KINDS.items()}
GRID = {
    (_point_matching, "_PRIOR_PAIRS"): [1, 3, 10, 30],
    (_point_matching, "_PRIOR_UNMATCHED"): [0.05, 0.2, 1],
    (_warp, "_TURN_CHARGE"): [3, 5, 7, 10],
    (_warp, "_MIRROR_CHARGE"): [1, 2, 4],
    (_warp, "_STRETCH_CHARGE"): [0, 1, 3],
    (_warp, "_TILT"): [0.2, 0.3, 0.5],
    (_warp, "_WARP_CHARGE"): [1.5, 3, 6],
    (_warp, "_UNEQUAL_CHARGE"): [3, 6, 12],
    (_warp, "_FEWEST_DEGREES"): [3, 5, 10],
    (_warp, "_FIRST_VARIANCE"): [0.07, 0.11, 0.17],
    (_point_matching, "_NEIGHBOR_CREDIT"): [0.4, 0.7, 1],
    (_point_matching, "_RIVAL_TEMPERATURE"): [1, 2, 4],
}
