"""Local improvement of a map: linear assignments, swaps and refitted registrations."""

from __future__ import annotations

import math

import numpy as np

from .._utils import jit
from ._banks import DataBank, ModelBank
from ._geometry import Floats, Indices, Prior, fill_table, fit_transform

_TOLERANCE = 1e-7


@jit
def linear_assignment(gain: Floats, assignment: Indices) -> None:
    """Maximise the total gain, where any number of rows may take the last column.

    Shortest augmenting paths, as in scipy, which a kernel cannot call.
    """
    n, m = gain.shape[0], gain.shape[1] - 1
    price, cost, profit = np.zeros(m + 1), np.zeros(m + 1), np.zeros(n)
    owner, via, seen = (
        np.empty(m + 1, np.intp),
        np.empty(m + 1, np.intp),
        np.empty(m + 1, np.intp),
    )
    for a in range(m + 1):
        owner[a] = seen[a] = -1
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
                    if cost[a] < length or (cost[a] == length and owner[a] < 0):
                        best, length = a, cost[a]
            seen[best], i = start, owner[best]
        profit[start] = -length
        for a in range(m):
            if seen[a] == start and a != best:
                price[a] += length - cost[a]
                profit[owner[a]] -= length - cost[a]
        while i != start:
            i = via[best]
            owner[best] = i if best < m else -1
            assignment[i], best = best, assignment[i]


@jit
def _move(field: Floats, assignment: Indices, i: int, b: int, edges: tuple) -> float:
    """Send node ``i`` to ``b``; return the change in edge and pair gains.

    ``field[j, a]`` is what the edges of ``j`` would earn at ``a``, and its last row
    what ``a`` earns in pair gains. Both are kept up to date.
    """
    link_ptr, neighbor, channel, value, mirror, edge_gain, pair_gain = edges
    a, n = assignment[i], len(field) - 1
    change = field[i, b] - field[i, a] + field[n, b] - field[n, a] - pair_gain[a, b]
    assignment[i] = b
    for c in range(field.shape[1]):
        field[n, c] += np.float64(pair_gain[b, c]) - pair_gain[a, c]
    for link in range(link_ptr[i], link_ptr[i + 1]):
        j, k, amount = neighbor[link], channel[link], value[link]
        k += mirror if k < mirror else -mirror
        for c in range(field.shape[1]):
            field[j, c] += amount * (
                np.float64(edge_gain[k, b, c]) - edge_gain[k, a, c]
            )
    return change


@jit
def polish(
    data: DataBank,
    models: ModelBank,
    tasks: Indices,
    gain: Floats,
    seeds: Indices,
    assignments: Indices,
    transforms: Floats,
    scores: Floats,
    confidences: Floats,
    prior: Prior,
    max_rounds: int,
    temperature: float,
) -> None:
    """Climb from each map until no move helps, and score it.

    A round refits the registration, tries the linear assignment on the gradient,
    then offers each node its best move or swap. With no rounds, the map is only scored.
    If ``confidences`` has rows, they get each pair's probability among those moves.
    """
    neighbor, channel, value = data.neighbor, data.channel, data.value
    for t in range(len(tasks)):
        task = tasks[t]
        graph, model = task[0], task[1]
        first, last = data.node_ptr[graph], data.node_ptr[graph + 1]
        n, m = last - first, models.sizes[model]
        link_ptr, points = data.link_ptr[first : last + 1], data.positions[first:last]
        edge_gain, pair_gain = models.edge_gain[model], models.pair_gain[model]
        edges = link_ptr, neighbor, channel, value, data.mirror, edge_gain, pair_gain
        means, precision = models.means[model], models.precision[model]
        assignment, transform = assignments[t], transforms[t]
        table, slope, field = (
            np.empty((n, m + 1)),
            np.empty((n, m + 1)),
            np.zeros((n + 1, m + 1)),
        )
        nodes, proposal, owner = (
            np.empty(n, np.intp),
            np.empty(n, np.intp),
            np.empty(m + 1, np.intp),
        )
        shared = np.zeros(m + 1)

        structure = 0.0
        for i in range(n):
            nodes[i], b, assignment[i] = i, assignment[i], m
            if b < m:
                structure += _move(field, assignment, i, b, edges)

        penalty, changed, try_linear = 0.0, True, True
        for round_ in range(max_rounds + 1):
            if round_ == 0 or prior[0]:
                penalty = fit_transform(
                    transform, assignment, points, means, precision, m, prior
                )
                fill_table(
                    table, nodes, data, models, task, gain, seeds, transform, 1.0
                )
            frozen, changed = round_ == max_rounds, False
            if try_linear and not frozen:
                for i in range(n):
                    for a in range(m + 1):
                        slope[i, a] = table[i, a] + field[i, a] + field[n, a]
                linear_assignment(slope, proposal)
                for _ in range(
                    2
                ):  # The second pass undoes a proposal that did not help.
                    total = 0.0
                    for i in range(n):
                        a, b = assignment[i], proposal[i]
                        if a != b:
                            change = _move(field, assignment, i, b, edges)
                            total += change + table[i, b] - table[i, a]
                            structure += change
                            proposal[i] = a
                    if total > _TOLERANCE and try_linear:
                        changed = True
                        break
                    try_linear = False

            for a in range(m + 1):
                owner[a] = -1
            for i in range(n):
                owner[assignment[i]] = i
            for i in range(n if len(confidences) or not frozen else 0):
                a, owner[m] = assignment[i], -1
                # The field cannot know that an edge between swapped nodes turns round.
                for link in range(link_ptr[i], link_ptr[i + 1]):
                    b, k = assignment[neighbor[link]], channel[link]
                    shared[b] += value[link] * (
                        np.float64(edge_gain[k, a, b]) + edge_gain[k, b, a]
                    )
                best, top, held, odds = a, _TOLERANCE, table[i, a] + field[i, a], 0.0
                for b in range(m + 1):
                    j, total = owner[b], table[i, b] + field[i, b] - held
                    if j < 0:
                        total += field[n, b] - field[n, a] - pair_gain[a, b]
                    else:
                        total += (
                            table[j, a]
                            + field[j, a]
                            - table[j, b]
                            - field[j, b]
                            + shared[b]
                        )
                    shared[b] = 0.0
                    if total > top:
                        best, top = b, total
                    if frozen:
                        odds += math.exp(total / temperature if total < 50 else 50.0)
                if frozen:
                    confidences[t, i] = 1 / odds if odds > 1 else 1.0
                elif best != a:
                    j, changed = owner[best], True
                    owner[a], owner[best] = j, i
                    structure += _move(field, assignment, i, best, edges)
                    if j >= 0:
                        structure += _move(field, assignment, j, a, edges)
            if not changed:
                break

        scores[t] = structure - penalty
        for i in range(n):
            scores[t] += table[i, assignment[i]]
