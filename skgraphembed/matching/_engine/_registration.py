"""Fitting a transform to matched points."""

import math

import numpy as np

from ..._utils import jit
from ._assignment import Floats, Indices

Rule = tuple[int, float, bool]  # A Registration, with its kind as below.
_NONE, _TRANSLATION, _SCALE, _RIGID, _SIMILARITY, _AFFINE = range(6)
_JACOBI_SWEEPS = 6  # They converge quadratically; in the plane one is exact.


@jit
def fit_registration(
    transform: Floats,
    node_map: Indices,
    points: Floats,
    means: Floats,
    precision: Floats,
    m: int,
    rule: Rule,
) -> float:
    """Fit ``transform`` = [linear | shift] to the matched pairs; return its penalty.

    Without any pair it is left as it is, at no cost.
    """
    kind, stiffness, reflect = rule
    d = points.shape[1]
    weight = 0.0
    for i in range(len(points)):
        if node_map[i] < m:
            weight += precision[node_map[i]]
    if kind == _NONE or weight == 0.0:
        return 0.0

    # Weighted moments.
    work = np.zeros((5 * d + 2, d))
    cross, spread, turned = work[:d], work[d : 2 * d], work[2 * d : 4 * d]
    rotation, x_mean, y_mean = work[4 * d : 5 * d], work[-2], work[-1]
    for p in range(d):
        x_sum = y_sum = 0.0
        for i in range(len(points)):
            a = node_map[i]
            if a < m:
                x_sum += precision[a] * points[i, p]
                y_sum += precision[a] * means[a, p]
        x_mean[p], y_mean[p] = x_sum / weight, y_sum / weight
    if kind == _TRANSLATION:
        for p in range(d):
            for q in range(d):
                transform[p, q] = 1.0 if p == q else 0.0
            transform[p, d] = x_mean[p] - y_mean[p]
        return 0.0
    size = d * stiffness
    for p in range(d):
        for q in range(d):
            xy = yy = 0.0
            for i in range(len(points)):
                a = node_map[i]
                if a < m:
                    y = precision[a] * (means[a, q] - y_mean[q])
                    xy += (points[i, p] - x_mean[p]) * y
                    yy += (means[a, p] - y_mean[p]) * y
            cross[p, q], spread[p, q] = xy, yy + (stiffness if p == q else 0.0)
            size += yy if p == q else 0.0

    # Procrustes by plane rotations, from each handedness: turned = [R' cross; R'].
    trace = -math.inf
    for mirrored in range(2 if reflect and kind != _SCALE else 1):
        for p in range(d):
            sign = -1.0 if mirrored and p == 0 else 1.0
            for q in range(d):
                turned[p, q] = sign * cross[p, q]
                turned[d + p, q] = sign if p == q else 0.0
        for _ in range(0 if kind == _SCALE else 1 if d == 2 else _JACOBI_SWEEPS):
            for p in range(d):
                for q in range(p):
                    cos, sin = turned[p, p] + turned[q, q], turned[q, p] - turned[p, q]
                    norm = math.sqrt(cos * cos + sin * sin)
                    for k in range(2 * d if norm > 0 else 0):
                        top, column = (0, k) if k < d else (d, k - d)
                        u, v = turned[top + p, column], turned[top + q, column]
                        turned[top + p, column] = (cos * u + sin * v) / norm
                        turned[top + q, column] = (cos * v - sin * u) / norm
        total = 0.0
        for p in range(d):
            total += turned[p, p]
        if total > trace:
            trace = total
            for p in range(d):
                for q in range(d):
                    rotation[p, q] = turned[d + q, p]

    for p in range(d):
        for q in range(d):
            if kind == _AFFINE:
                transform[p, q] = cross[p, q] + stiffness * rotation[p, q]
            elif kind == _RIGID:
                transform[p, q] = rotation[p, q]
            else:  # A negative scale would turn the points round.
                transform[p, q] = rotation[p, q] * max(trace + d * stiffness, 0) / size
    # linear = transform @ inverse(spread), by Gauss-Jordan elimination on columns.
    for p in range(d if kind == _AFFINE else 0):
        for q in range(d):
            factor = (spread[p, q] - (1.0 if p == q else 0.0)) / spread[p, p]
            for k in range(d):
                transform[k, q] -= factor * transform[k, p]
                spread[k, q] -= factor * spread[k, p]

    penalty = 0.0
    for p in range(d):
        transform[p, d] = x_mean[p]
        for q in range(d):
            transform[p, d] -= transform[p, q] * y_mean[q]
            gap = transform[p, q] - rotation[p, q]
            penalty += stiffness * gap * gap
    return penalty / 2
