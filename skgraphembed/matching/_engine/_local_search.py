"""Improving given maps: by closest points, by assignments and by swaps."""

import math
from collections.abc import Callable

import numpy as np

from ..._utils import chunk_slices, jit, make_offsets
from ._assignment import LEAST_GAIN, Floats, Indices, linear_assignment
from ._layout import DataLayout, ModelLayout
from ._problems import REGISTRATIONS, Maps, Problems
from ._registration import Rule, fit_registration

POLISH_ROUNDS = 20  # Nearly every climb ends in a few; this only stops a slow creep.
FORBIDDEN = -1e12  # A gain that no sum of real ones outweighs, and that stays finite.
_LARGEST_EXPONENT = 50.0  # Odds beyond this are as good as infinite.
_POLISH_PASSES, _SCREEN_PASSES = 100, 10  # About how often each reads a map's table.
# Over all its rounds. A large map climbs in several calls, so that Ctrl-C is heard.
_CELLS_PER_CALL = 20_000_000
_SCREENED_NODES = 48  # Enough to rank guesses, whatever the size of the graph.
# A guess is rough, so its precisions start at most at this share, and rise in steps.
_FIRST_SHARPNESS, _SHARPENING_STEPS = 0.125, 3
_GLOBAL_STEPS, _LOCAL_STEPS = 5, 2  # Refits once all nodes are in reach.
_FIRST_REACH, _GROWTH = 1e-4, 3  # A local guess's least squared reach, and its growth.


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
    cells = (problems.n * problems.m)[maps.problem]
    settings = 1.0, np.empty(0)  # No confidences are wanted.
    if max_rounds * cells.max(initial=0) <= _CELLS_PER_CALL:
        return _run(_climb, problems, maps, _POLISH_PASSES, max_rounds, *settings)
    for row, step in enumerate(np.maximum(_CELLS_PER_CALL // (cells + 1), 1).tolist()):
        one = maps.take(slice(row, row + 1))
        for rounds in chunk_slices(max_rounds, step):
            before, n_rounds = one.node_map.copy(), rounds.stop - rounds.start
            _run(_climb, problems, one, _POLISH_PASSES, n_rounds, *settings)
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
            penalty = fit_registration(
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
        holder, regret = np.empty(m + 1, np.intp), np.empty(n)

        structure = 0.0
        for i in range(n):
            nodes[i], b, node_map[i] = i, node_map[i], m
            if b < m:
                structure += _move(field, node_map, i, b, edges)

        penalty, changed, try_linear = 0.0, True, True
        for round_ in range(max_rounds + 1):
            if round_ == 0 or rule[0]:
                penalty = fit_registration(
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
                linear_assignment(slope, proposal)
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
                    if total > LEAST_GAIN and try_linear:
                        changed = True
                        break
                    try_linear = False

            for a in range(m + 1):
                holder[a] = -1
            n_offered = n if len(confidence) or not frozen else 0
            # A node's regret bounds what it gains in a swap, which spares most reads.
            for i in range(n_offered):
                a, regret[i] = node_map[i], -math.inf
                for b in range(m + 1):
                    regret[i] = max(regret[i], table[i, b] + field[i, b])
                holder[a], regret[i] = i, regret[i] - table[i, a] - field[i, a]
            least = -_LARGEST_EXPONENT * temperature if frozen else 0.0
            for i in range(n_offered):
                a, holder[m] = node_map[i], -1
                # The field cannot know that an edge between swapped nodes turns round.
                for link in range(link_offsets[i], link_offsets[i + 1]):
                    b, k = node_map[neighbor[link]], channel[link]
                    shared[b] += value[link] * (
                        np.float64(edge_gain[k, a, b]) + edge_gain[k, b, a]
                    )
                best, top, held, odds = a, LEAST_GAIN, table[i, a] + field[i, a], 0.0
                for b in range(m + 1):
                    j, total = holder[b], table[i, b] + field[i, b] - held
                    if j < 0:
                        total += field[n, b] - field[n, a] - pair_gain[a, b]
                    elif total + shared[b] + regret[j] < least:
                        total = -math.inf
                    else:
                        swap = table[j, a] + field[j, a] - table[j, b] - field[j, b]
                        total += swap + shared[b]
                    shared[b] = 0.0
                    if total > top:
                        best, top = b, total
                    if frozen and total >= least:
                        odds += math.exp(min(total / temperature, _LARGEST_EXPONENT))
                if frozen:
                    confidence[t * len(node_map) + i] = 1 / odds if odds > 1 else 1.0
                elif best != a:
                    j, changed = holder[best], True
                    holder[a], holder[best] = j, i
                    for node, b in (i, best), (j, a):
                        if node >= 0:
                            structure += _move(field, node_map, node, b, edges)
                            regret[node] = math.inf
                            for link in range(
                                link_offsets[node], link_offsets[node + 1]
                            ):
                                regret[neighbor[link]] = math.inf
            if not changed:
                break

        scores[t] = structure - penalty
        for i in range(n):
            scores[t] += table[i, node_map[i]]
