"""The exact search, for small graphs."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._utils import jit
from ._assignment import LEAST_GAIN, Floats, Indices, linear_assignment

_MOST_BRANCHES = 50_000  # Bounds the time that a dense pair can take.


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
    margin = 1 - LEAST_GAIN if is_whole else LEAST_GAIN * scale
    tables = node_gain, padded, data_edge, model_edge
    return (
        _branch(*tables, node_map, margin, _MOST_BRANCHES) if node_gain.size else True
    )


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
            price, bound = linear_assignment(table, guess), score[depth]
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
