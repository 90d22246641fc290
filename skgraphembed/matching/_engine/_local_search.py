"""Improving given maps: registrations, assignments, swaps, and branch and bound.

These kernels call each other, and so share a file: numba's cache watches only one.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._utils import jit, make_offsets
from ._layout import DataLayout, ModelLayout
from ._problems import REGISTRATIONS, WORK_PER_CALL, Maps, Problems

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Rule = tuple[int, float, bool]  # A Registration, with its kind as below.
_NONE, _TRANSLATION, _SCALE, _RIGID, _SIMILARITY, _AFFINE = range(6)

POLISH_ROUNDS = 20  # Nearly every climb ends in a few; this only stops a slow creep.
FORBIDDEN = -1e12  # A gain that no sum of real ones outweighs, and that stays finite.
_LEAST_GAIN = 1e-7  # A move that gains less is rounding, and could cycle.
_LARGEST_EXPONENT = 50.0  # Odds beyond this are as good as infinite.
_JACOBI_SWEEPS = 6  # They converge quadratically; in the plane one is exact.
_POLISH_PASSES, _SCREEN_PASSES = 100, 10  # About how often each reads a map's table.
_SCREENED_NODES = 48  # Enough to rank guesses, whatever the size of the graph.
# A guess is rough, so its precisions start at most at this share, and rise in steps.
_FIRST_SHARPNESS, _SHARPENING_STEPS = 0.125, 3
_GLOBAL_STEPS, _LOCAL_STEPS = 5, 2  # Refits once all nodes are in reach.
_FIRST_REACH, _GROWTH = 1e-4, 3  # A local guess's least squared reach, and its growth.
_MOST_BRANCHES = 50_000  # Bounds the time that a dense pair can take.


def _run(
    kernel: Callable[..., None],
    problems: Problems,
    maps: Maps,
    passes: int,
    *settings: object,
) -> Maps:
    kind, stiffness, reflect = problems.registration
    rule = REGISTRATIONS.index(kind), float(stiffness), reflect
    shared = problems.data, problems.models, problems.node_gain, problems.seeds, rule
    for rows in problems.calls(maps, passes):
        problem, *own = maps.take(rows)
        kernel(*shared, problems.tasks[problem], *own, *settings)
    return maps


def screen(problems: Problems, maps: Maps, roughness: float = 0.0) -> Maps:
    """Refine and roughly score guesses at the registration, in place."""
    return _run(_iterate_closest_points, problems, maps, _SCREEN_PASSES, roughness)


def polish(problems: Problems, maps: Maps, max_rounds: int = POLISH_ROUNDS) -> Maps:
    """Improve and score the maps, in place."""
    large = (problems.n * problems.m)[maps.problem] > WORK_PER_CALL / _POLISH_PASSES
    if max_rounds <= 1 or not large.any():
        settings = max_rounds, 1.0, np.empty(0)  # No confidences are wanted.
        return _run(_climb, problems, maps, _POLISH_PASSES, *settings)
    for row in range(len(large)):  # A large map gets a call for each round.
        one = maps.take(slice(row, row + 1))
        for _ in range(max_rounds if large[row] else 1):
            before = one.node_map.copy()
            polish(problems, one, 1 if large[row] else max_rounds)
            if np.array_equal(one.node_map, before):
                break
    return maps


def confidences(problems: Problems, maps: Maps, temperature: float) -> np.ndarray:
    """Return each pair's probability among the maps that are one move away."""
    table = np.zeros(maps.node_map.shape)
    for rows in problems.calls(maps, _POLISH_PASSES):
        _run(_climb, problems, maps.take(rows), 0, 0, temperature, table[rows].ravel())
    return table


def gain_tables(problems: Problems, maps: Maps, gain: Floats, seeds: Indices) -> Floats:
    """Return each map's (n, m + 1) node gains, end to end, under its own `seeds`."""
    offsets = make_offsets((problems.n * (problems.m + 1))[maps.problem])
    tasks, tables = problems.tasks[maps.problem], np.empty(offsets[-1])
    tasks[:, 3] = np.arange(len(tasks))
    layouts = problems.data, problems.models
    _fill_tables(*layouts, gain, seeds, tasks, maps.transform, offsets, tables)
    return tables


def branch_and_bound(
    node_gain: Floats,
    edge_gain: Floats,
    data_edge: NDArray[np.int32],
    model_edge: NDArray[np.int32],
    node_map: Indices,
) -> bool:
    """Improve one map, in which -1 is unmatched; say whether it is proved the best.

    It earns ``node_gain[i, a]`` for each match, and for each two in either order
    ``edge_gain[data_edge[i, j], model_edge[a, b]]``. That is never negative, and is 0
    where an index is -1.
    """
    padded = np.zeros((len(edge_gain) + 1, edge_gain.shape[1] + 1))
    padded[:-1, :-1] = edge_gain
    is_symmetric = all((x == x.T).all() for x in (data_edge, model_edge))
    # If all scores are whole, a better map is better by 1.
    is_whole = not ((node_gain % 1).any() or ((1 + is_symmetric) * padded % 1).any())
    scale = abs(node_gain).max(initial=padded.max())
    margin = 1 - _LEAST_GAIN if is_whole else _LEAST_GAIN * scale
    tables = node_gain, padded, data_edge, model_edge
    return (
        _branch(*tables, node_map, margin, _MOST_BRANCHES) if node_gain.size else True
    )


@jit
def _fill_tables(
    data: DataLayout,
    models: ModelLayout,
    gain: Floats,
    seeds: Indices,
    tasks: Indices,
    transforms: Floats,
    offsets: Indices,
    tables: Floats,
) -> None:
    for t in range(len(tasks)):
        table = tables[offsets[t] : offsets[t + 1]].reshape(
            -1, models.sizes[tasks[t, 1]] + 1
        )
        nodes = np.arange(len(table))
        _fill_table(
            table, nodes, data, models, tasks[t], gain, seeds, transforms[t], 1.0
        )


@jit
def _fill_table(
    table: Floats,
    nodes: Indices,
    data: DataLayout,
    models: ModelLayout,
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
    first, model = data.offsets[task[0]], task[1]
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
def _fit_registration(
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


@jit
def _first_sharpness(points: Floats, precision: Floats, roughness: float) -> float:
    """The factor on a model's precisions that brings a rough guess within reach."""
    (n, d), ratio = points.shape, 0.0
    if n and len(precision):
        for p in range(d):
            ratio += points[:, p].var() / d
        ratio *= precision.mean() * n ** (-2 / d)
    return 1 / max(roughness * ratio, 1 / _FIRST_SHARPNESS)


@jit
def _iterate_closest_points(
    data: DataLayout,
    models: ModelLayout,
    gain: Floats,
    seeds: Indices,
    rule: Rule,
    tasks: Indices,
    node_maps: Indices,
    transforms: Floats,
    scores: Floats,
    roughness: float,
) -> None:
    """Refine and score many guesses at a registration, by nearest neighbours alone.

    A guess is a transform, refined under variances that start wide, or a few matched
    nodes, from which the region in use grows outwards. Only a sample of nodes is used.
    """
    for t in range(len(tasks)):
        task = tasks[t]
        graph, model = task[0], task[1]
        first, last = data.offsets[graph], data.offsets[graph + 1]
        n, m = last - first, models.sizes[model]
        points = data.positions[first:last]
        means, precision = models.means[model], models.precision[model]
        node_map, transform = node_maps[t], transforms[t]
        table, distance = np.empty((n, m + 1)), np.zeros(n)
        nodes, holder = np.empty(n, np.intp), np.empty(m + 1, np.intp)

        anchor, reach, farthest = -1, 0.0, 0.0
        for i in range(n):
            if anchor < 0 and node_map[i] < m:
                anchor = i
        for i in range(n if anchor >= 0 else 0):
            for p in range(points.shape[1]):
                gap = points[i, p] - points[anchor, p]
                distance[i] += gap * gap
            if distance[i] > farthest:
                farthest = distance[i]
            if node_map[i] < m and distance[i] > reach:
                reach = distance[i]
        reach += _FIRST_REACH * farthest
        sharpness = 1.0
        if anchor < 0:
            sharpness = _first_sharpness(points, precision[:m], roughness)
        sharpening = sharpness ** (-1 / _SHARPENING_STEPS)
        steps_left = _GLOBAL_STEPS if anchor < 0 else _LOCAL_STEPS

        while steps_left:
            penalty = _fit_registration(
                transform, node_map, points, means, precision, m, rule
            )
            reach *= _GROWTH
            if reach >= farthest:
                steps_left -= 1
            count = 0
            for i in range(n):
                node_map[i] = m
                if distance[i] <= reach and count < _SCREENED_NODES:
                    nodes[count] = i  # Canonical order is as good as random.
                    count += 1
            sample = nodes[:count]
            _fill_table(
                table, sample, data, models, task, gain, seeds, transform, sharpness
            )
            sharpness = min(sharpening * sharpness, 1.0)
            for a in range(m + 1):
                holder[a] = -1
            for i in sample:
                best, top = m, table[i, m]
                for a in range(m):
                    if table[i, a] > top:
                        best, top = a, table[i, a]
                if holder[best] < 0 or top > table[holder[best], best]:
                    holder[best] = i
            scores[t] = -penalty
            for a in range(m):
                if holder[a] >= 0:
                    node_map[holder[a]] = a
                    scores[t] += table[holder[a], a]


@jit
def _linear_assignment(gain: Floats, node_map: Indices) -> Floats:
    """Maximise the total gain, where any number of rows may take the last column.

    Shortest augmenting paths, as in scipy, which a kernel cannot call. Returns the
    columns' prices, which are the dual solution.
    """
    n, m = gain.shape[0], gain.shape[1] - 1
    price, cost, profit = np.zeros(m + 1), np.zeros(m + 1), np.zeros(n)
    holder, seen = np.full(m + 1, -1), np.full(m + 1, -1)
    via = np.empty(m + 1, np.intp)
    for start in range(n):
        for a in range(m + 1):
            cost[a] = math.inf
        i, best, length = start, m, 0.0
        while i >= 0:
            level, length = length + profit[i], math.inf
            for a in range(m, -1, -1):
                if seen[a] != start:
                    through = level + price[a] - gain[i, a]
                    if through < cost[a]:
                        cost[a], via[a] = through, i
                    if cost[a] < length or (cost[a] == length and holder[a] < 0):
                        best, length = a, cost[a]
            seen[best], i = start, holder[best]
        profit[start] = -length
        for a in range(m):
            if seen[a] == start and a != best:
                price[a] += length - cost[a]
                profit[holder[a]] -= length - cost[a]
        while i != start:
            i = via[best]
            holder[best] = i if best < m else -1
            node_map[i], best = best, node_map[i]
    return price


@jit
def _move(field: Floats, node_map: Indices, i: int, b: int, edges: tuple) -> float:
    """Send node ``i`` to ``b``; return the change in edge and pair gains.

    ``field[j, a]`` is what the edges of ``j`` would earn at ``a``, and its last row
    what ``a`` earns in pair gains. Both are kept up to date.
    """
    link_offsets, neighbor, channel, value, mirror, edge_gain, pair_gain = edges
    a, n = node_map[i], len(field) - 1
    change = field[i, b] - field[i, a] + field[n, b] - field[n, a] - pair_gain[a, b]
    node_map[i] = b
    for c in range(field.shape[1]):
        field[n, c] += np.float64(pair_gain[b, c]) - pair_gain[a, c]
    for link in range(link_offsets[i], link_offsets[i + 1]):
        j, k, amount = neighbor[link], channel[link], value[link]
        k += mirror if k < mirror else -mirror
        for c in range(field.shape[1]):
            field[j, c] += amount * (
                np.float64(edge_gain[k, b, c]) - edge_gain[k, a, c]
            )
    return change


@jit
def _climb(
    data: DataLayout,
    models: ModelLayout,
    gain: Floats,
    seeds: Indices,
    rule: Rule,
    tasks: Indices,
    node_maps: Indices,
    transforms: Floats,
    scores: Floats,
    max_rounds: int,
    temperature: float,
    confidence: Floats,
) -> None:
    """Climb from each map until no move helps, and score it.

    A round refits the registration, tries the linear assignment on the gradient,
    then offers each node its best move or swap. With no rounds, the map is only scored.
    Unless it is empty, ``confidence`` gets each pair's probability among the moves.
    """
    neighbor, channel, value = data.neighbor, data.channel, data.value
    for t in range(len(tasks)):
        task = tasks[t]
        graph, model = task[0], task[1]
        first, last = data.offsets[graph], data.offsets[graph + 1]
        n, m = last - first, models.sizes[model]
        link_offsets = data.link_offsets[first : last + 1]
        points = data.positions[first:last]
        edge_gain, pair_gain = models.edge_gain[model], models.pair_gain[model]
        edges = (
            link_offsets,
            neighbor,
            channel,
            value,
            data.mirror,
            edge_gain,
            pair_gain,
        )
        means, precision = models.means[model], models.precision[model]
        node_map, transform = node_maps[t], transforms[t]
        table, slope = np.empty((n, m + 1)), np.empty((n, m + 1))
        field, shared = np.zeros((n + 1, m + 1)), np.zeros(m + 1)
        nodes, proposal = np.empty(n, np.intp), np.empty(n, np.intp)
        holder = np.empty(m + 1, np.intp)

        structure = 0.0
        for i in range(n):
            nodes[i], b, node_map[i] = i, node_map[i], m
            if b < m:
                structure += _move(field, node_map, i, b, edges)

        penalty, changed, try_linear = 0.0, True, True
        for round_ in range(max_rounds + 1):
            if round_ == 0 or rule[0]:
                penalty = _fit_registration(
                    transform, node_map, points, means, precision, m, rule
                )
                _fill_table(
                    table, nodes, data, models, task, gain, seeds, transform, 1.0
                )
            frozen, changed = round_ == max_rounds, False
            if try_linear and not frozen:
                for i in range(n):
                    for a in range(m + 1):
                        slope[i, a] = table[i, a] + field[i, a] + field[n, a]
                _linear_assignment(slope, proposal)
                # The second pass undoes a proposal that did not help.
                for _ in range(2):
                    total = 0.0
                    for i in range(n):
                        a, b = node_map[i], proposal[i]
                        if a != b:
                            change = _move(field, node_map, i, b, edges)
                            total += change + table[i, b] - table[i, a]
                            structure += change
                            proposal[i] = a
                    if total > _LEAST_GAIN and try_linear:
                        changed = True
                        break
                    try_linear = False

            for a in range(m + 1):
                holder[a] = -1
            for i in range(n):
                holder[node_map[i]] = i
            for i in range(n if len(confidence) or not frozen else 0):
                a, holder[m] = node_map[i], -1
                # The field cannot know that an edge between swapped nodes turns round.
                for link in range(link_offsets[i], link_offsets[i + 1]):
                    b, k = node_map[neighbor[link]], channel[link]
                    shared[b] += value[link] * (
                        np.float64(edge_gain[k, a, b]) + edge_gain[k, b, a]
                    )
                best, top, held, odds = a, _LEAST_GAIN, table[i, a] + field[i, a], 0.0
                for b in range(m + 1):
                    j, total = holder[b], table[i, b] + field[i, b] - held
                    if j < 0:
                        total += field[n, b] - field[n, a] - pair_gain[a, b]
                    else:
                        swap = table[j, a] + field[j, a] - table[j, b] - field[j, b]
                        total += swap + shared[b]
                    shared[b] = 0.0
                    if total > top:
                        best, top = b, total
                    if frozen:
                        odds += math.exp(min(total / temperature, _LARGEST_EXPONENT))
                if frozen:
                    confidence[t * len(node_map) + i] = 1 / odds if odds > 1 else 1.0
                elif best != a:
                    j, changed = holder[best], True
                    holder[a], holder[best] = j, i
                    structure += _move(field, node_map, i, best, edges)
                    if j >= 0:
                        structure += _move(field, node_map, j, a, edges)
            if not changed:
                break

        scores[t] = structure - penalty
        for i in range(n):
            scores[t] += table[i, node_map[i]]


@jit
def _branch(
    node_gain: Floats,
    edge_gain: Floats,
    data_edge: NDArray[np.int32],
    model_edge: NDArray[np.int32],
    best_map: Indices,
    margin: float,
    max_branches: int,
) -> bool:
    """Search depth first for a map that beats `best_map` by the `margin`.

    A linear assignment bounds what the free nodes can add: their gains with the placed
    nodes, and half of the most that their other edges could earn. Its prices then bound
    each next step, and the node with the fewest steps left is placed next.
    """
    n, m = node_gain.shape
    best: Any = 0.0
    for i in range(n):
        best += node_gain[i, best_map[i]] if best_map[i] >= 0 else 0.0
        for j in range(n if best_map[i] >= 0 else 0):
            if j != i and best_map[j] >= 0:
                best += edge_gain[data_edge[i, j], model_edge[best_map[i], best_map[j]]]
    most_of_data, most_of_model = np.zeros(len(edge_gain)), np.zeros(edge_gain.shape[1])
    for e in range(len(most_of_data)):
        for f in range(len(most_of_model)):
            most_of_data[e] = max(most_of_data[e], edge_gain[e, f])
            most_of_model[f] = max(most_of_model[f], edge_gain[e, f])

    # At each depth: the gains given the placed nodes, the score of those, the node to
    # place, and a bound for each place that it has not tried. The place m is none.
    field, score = np.zeros((n + 1, n, m + 1)), np.zeros(n + 1)
    node, bounds = np.empty(n, np.intp), np.empty((n, m + 1))
    for i in range(n):
        for a in range(m):
            field[0, i, a] = node_gain[i, a]
    node_map, is_taken = np.full(n, -1), np.zeros(m + 1, np.bool_)
    rows, columns, guess = (
        np.empty(n, np.intp),
        np.empty(m + 1, np.intp),
        node_map.copy(),
    )
    room, profit, cells = np.empty(m), np.empty(n), np.empty(n * (m + 1))
    depth = 0
    for _ in range(max_branches):
        if depth == n:
            if score[n] >= best + margin:
                best = score[n]
                for i in range(n):
                    best_map[i] = node_map[i] if node_map[i] < m else -1
            depth -= 1
        else:
            k = width = 0
            for i in range(n):
                if node_map[i] < 0:
                    rows[k], k = i, k + 1
            for a in range(m):
                if not is_taken[a]:
                    columns[width], width = a, width + 1
            columns[width] = m
            table = cells[: k * (width + 1)].reshape(k, width + 1)
            for c in range(width):
                room[c] = _edge_room(
                    columns[c], columns[:width], model_edge, most_of_model
                )
            for r in range(k):
                own = _edge_room(rows[r], rows[:k], data_edge, most_of_data)
                table[r, width] = 0
                for c in range(width):
                    table[r, c] = field[depth, rows[r], columns[c]] + min(own, room[c])
            price, bound = _linear_assignment(table, guess), score[depth]
            for r in range(k):
                bound += table[r, guess[r]]
                profit[r] = table[r, guess[r]] - price[guess[r]]
            chosen, fewest = 0, m + 2
            for r in range(k):
                count = 0
                for c in range(width + 1):
                    table[r, c] += bound - profit[r] - price[c]
                    count += table[r, c] >= best + margin
                if count < fewest:
                    chosen, fewest = r, count
            node[depth], bounds[depth] = rows[chosen], -math.inf
            for c in range(width + 1):
                bounds[depth, columns[c]] = table[chosen, c]

        while True:  # Take the best step that is left, here or further up.
            i, a = node[depth], bounds[depth].argmax()
            if node_map[i] >= 0:
                is_taken[node_map[i]], node_map[i] = False, -1
            if bounds[depth, a] >= best + margin:
                break
            if (depth := depth - 1) < 0:
                return True
        node_map[i], is_taken[a], bounds[depth, a] = a, True, -math.inf
        score[depth + 1] = score[depth] + field[depth, i, a]
        for j in range(n):
            for b in range(m if node_map[j] < 0 else 0):
                gain = field[depth, j, b]
                if a < m:
                    gain += edge_gain[data_edge[i, j], model_edge[a, b]]
                    gain += edge_gain[data_edge[j, i], model_edge[b, a]]
                field[depth + 1, j, b] = gain
        depth += 1
    return False


@jit
def _edge_room(i: int, others: Indices, edge: NDArray[np.int32], most: Floats) -> float:
    """Half of the `most` that the arcs between a node and `others` can earn."""
    total = 0.0
    for j in others:
        if j != i:
            total += most[edge[i, j]] + most[edge[j, i]]
    return total / 2
