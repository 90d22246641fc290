"""Kernels for positions: the table of node gains, and fitting a registration."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from .._utils import jit
from ._banks import DataBank, ModelBank

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Prior = tuple[int, float, float, bool, bool]  # A Registration, with its kind as below.

NONE, TRANSLATION, SIMILARITY, AFFINE = range(4)
FORBIDDEN = -1e12
_SCREENED_NODES = 48


@jit
def fill_table(
    table: Floats,
    nodes: Indices,
    data: DataBank,
    models: ModelBank,
    task: Indices,
    gain: Floats,
    seeds: Indices,
    transform: Floats,
    sharpness: float,
) -> None:
    """Fill the rows ``nodes`` of ``table`` with node gains, positions included.

    A task is a graph, a model, an offset into ``gain`` and a row of ``seeds``. The last
    column is "unmatched", and ``sharpness`` scales the precisions. A seeded node is
    forbidden everything but its seed.
    """
    first, model = data.node_ptr[task[0]], task[1]
    points, means, precision = data.positions, models.means, models.precision
    m, d = table.shape[1] - 1, points.shape[1]
    moved = np.empty((d, m))
    for p in range(d):
        for a in range(m):
            total = transform[p, d]
            for q in range(d):
                total += transform[p, q] * means[model, a, q]
            moved[p, a] = total
    log_peak = models.log_peak
    for i in nodes:
        row, seed = np.uintp(task[2] + data.order[first + i] * m), seeds[task[3], i]
        for a in range(m):
            table[i, a] = gain[row + np.uintp(a)] + log_peak[model, a]
        for p in range(d):
            x = points[first + i, p]
            for a in range(m):
                gap = x - moved[p, a]
                table[i, a] -= 0.5 * sharpness * precision[model, a] * gap * gap
        table[i, m] = 0.0
        for a in range(m + 1):
            if seed >= 0 and a != seed:
                table[i, a] = 2 * FORBIDDEN
            elif table[i, a] < FORBIDDEN:
                table[i, a] = FORBIDDEN


@jit
def fit_transform(
    transform: Floats,
    assignment: Indices,
    points: Floats,
    means: Floats,
    precision: Floats,
    m: int,
    prior: Prior,
) -> float:
    """Fit ``transform`` = [linear | shift] to the matched pairs; return its penalty.

    Without any pair it is left as it is, at no cost.
    """
    kind, stiffness, shift_stiffness, rotate, reflect = prior
    d = points.shape[1]
    weight = 0.0
    for i in range(len(points)):
        if assignment[i] < m:
            weight += precision[assignment[i]]
    if kind == NONE or weight == 0.0:
        return 0.0

    # Weighted moments. The prior on the shift pairs the model's centre with itself.
    work = np.zeros((5 * d + 3, d))
    cross, spread, turned = work[:d], work[d : 2 * d], work[2 * d : 4 * d]
    rotation, center, x_mean, y_mean = work[4 * d : 5 * d], work[-3], work[-2], work[-1]
    for p in range(d):
        for a in range(m):
            center[p] += means[a, p] / m
        x_sum = y_sum = shift_stiffness * center[p]
        for i in range(len(points)):
            a = assignment[i]
            if a < m:
                x_sum += precision[a] * points[i, p]
                y_sum += precision[a] * means[a, p]
        x_mean[p] = x_sum / (weight + shift_stiffness)
        y_mean[p] = y_sum / (weight + shift_stiffness)
    size = d * stiffness
    for p in range(d):
        for q in range(d):
            xy = shift_stiffness * (center[p] - x_mean[p]) * (center[q] - y_mean[q])
            yy = shift_stiffness * (center[p] - y_mean[p]) * (center[q] - y_mean[q])
            for i in range(len(points)):
                a = assignment[i]
                if a < m:
                    y = precision[a] * (means[a, q] - y_mean[q])
                    xy += (points[i, p] - x_mean[p]) * y
                    yy += (means[a, p] - y_mean[p]) * y
            cross[p, q] = xy + (stiffness if p == q and not rotate else 0.0)
            spread[p, q] = yy + (stiffness if p == q else 0.0)
            size += yy if p == q else 0.0

    # Procrustes by plane rotations, from each handedness: turned = [R' cross; R'].
    trace = -math.inf
    for mirrored in range(2 if reflect else 1):
        for p in range(d):
            sign = -1.0 if mirrored and p == 0 else 1.0
            for q in range(d):
                turned[p, q] = sign * cross[p, q]
                turned[d + p, q] = sign if p == q else 0.0
        for _ in range(1 if d == 2 else 6):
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

    pull = stiffness if rotate else 0.0
    for p in range(d):
        for q in range(d):
            if kind == TRANSLATION:
                transform[p, q] = 1.0 if p == q else 0.0
            elif kind == SIMILARITY:
                transform[p, q] = rotation[p, q] * (trace + d * pull) / size
            else:
                transform[p, q] = cross[p, q] + pull * rotation[p, q]
    # linear = transform @ inverse(spread), by Gauss-Jordan elimination on columns.
    for p in range(d if kind == AFFINE else 0):
        for q in range(d):
            factor = (spread[p, q] - (1.0 if p == q else 0.0)) / spread[p, p]
            for k in range(d):
                transform[k, q] -= factor * transform[k, p]
                spread[k, q] -= factor * spread[k, p]

    penalty = 0.0
    for p in range(d):
        shift, drift = x_mean[p], x_mean[p] - center[p]
        for q in range(d):
            shift -= transform[p, q] * y_mean[q]
            drift += transform[p, q] * (center[q] - y_mean[q])
            rest = rotation[p, q] if rotate else (1.0 if p == q else 0.0)
            penalty += stiffness * (transform[p, q] - rest) * (transform[p, q] - rest)
        transform[p, d] = shift
        penalty += shift_stiffness * drift * drift
    return penalty / 2


@jit
def screen(
    data: DataBank,
    models: ModelBank,
    tasks: Indices,
    gain: Floats,
    seeds: Indices,
    assignments: Indices,
    transforms: Floats,
    scores: Floats,
    prior: Prior,
) -> None:
    """Refine and score many guesses at a registration, by nearest neighbours alone.

    A guess is a transform, refined under variances that start wide, or a few matched
    nodes, from which the region in use grows outwards. Only a sample of nodes is used.
    """
    for t in range(len(tasks)):
        task = tasks[t]
        graph, model = task[0], task[1]
        first, last = data.node_ptr[graph], data.node_ptr[graph + 1]
        n, m = last - first, models.sizes[model]
        points, means, precision = (
            data.positions[first:last],
            models.means[model],
            models.precision[model],
        )
        assignment, transform = assignments[t], transforms[t]
        table, distance = np.empty((n, m + 1)), np.zeros(n)
        nodes, owner = np.empty(n, np.intp), np.empty(m + 1, np.intp)

        anchor, reach, farthest = -1, 0.0, 0.0
        for i in range(n):
            if anchor < 0 and assignment[i] < m:
                anchor = i
        for i in range(n if anchor >= 0 else 0):
            for p in range(points.shape[1]):
                gap = points[i, p] - points[anchor, p]
                distance[i] += gap * gap
            if distance[i] > farthest:
                farthest = distance[i]
            if assignment[i] < m and distance[i] > reach:
                reach = distance[i]
        reach += 1e-4 * farthest
        sharpness, steps_left = (0.125, 5) if anchor < 0 else (1.0, 2)

        while steps_left:
            penalty = fit_transform(
                transform, assignment, points, means, precision, m, prior
            )
            reach *= 3
            steps_left -= reach >= farthest
            count = 0
            for i in range(n):
                assignment[i] = m
                if distance[i] <= reach and count < _SCREENED_NODES:
                    nodes[count] = i  # Canonical order is as good as random.
                    count += 1
            fill_table(
                table,
                nodes[:count],
                data,
                models,
                task,
                gain,
                seeds,
                transform,
                sharpness,
            )
            sharpness = 1.0 if sharpness > 0.5 else 2 * sharpness
            for a in range(m + 1):
                owner[a] = -1
            for i in nodes[:count]:
                best, top = m, table[i, m]
                for a in range(m):
                    if table[i, a] > top:
                        best, top = a, table[i, a]
                if owner[best] < 0 or top > table[owner[best], best]:
                    owner[best] = i
            scores[t] = -penalty
            for a in range(m):
                if owner[a] >= 0:
                    assignment[owner[a]] = a
                    scores[t] += table[owner[a], a]
