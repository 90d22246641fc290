"""The map between two rooted trees that keeps ancestry, by dynamic programming.

The best such map is NP-hard to find. Zhang's constrained recurrence is polynomial, but
loses the children of a missing node if they have joined other siblings. So wherever two
nodes branch, their children may also give way to their own children, greedily.

Nodes are numbered level by level, and a tree is given by its `offsets`: the children of
node i are ``range(offsets[i], offsets[i + 1])``.
"""

import numpy as np

from .._utils import jit
from ..matching._engine import LEAST_GAIN, Floats, Indices, linear_assignment

# What a table pairs off for two nodes: their subtrees, or only what lies below them.
_WHOLE, _BELOW = 0, 1
_BRANCHES = -1  # In place of a next cell: both nodes branch.


def child_offsets(parents: Indices) -> Indices:
    """The offsets of a tree whose nodes are in breadth-first order."""
    return np.searchsorted(parents, np.arange(len(parents) + 1))


@jit
def map_trees(gain: Floats, ours: Indices, theirs: Indices) -> Indices:
    """Match root to root, and then for the most `gain`; -1 is unmatched.

    Among equal maps it takes the one that matches nearest the roots.
    """
    n, m = gain.shape
    value, source = np.zeros((2, n, m)), np.zeros((2, n, m), np.intp)
    whole, below = value[_WHOLE], value[_BELOW]
    for i in range(n - 1, -1, -1):
        for a in range(m - 1, -1, -1):
            best, cell = 0.0, _BRANCHES
            if ours[i + 1] - ours[i] > 1 and theirs[a + 1] - theirs[a] > 1:
                best = _pair_children(whole, ours, theirs, i, a)[0]
            for j in range(ours[i], ours[i + 1]):
                for b in range(theirs[a], theirs[a + 1]):
                    if whole[j, b] > best + LEAST_GAIN:
                        best, cell = whole[j, b], j * m + b
            best, cell = _pass_down(value, _BELOW, ours, theirs, i, a, best, cell)
            below[i, a], source[_BELOW, i, a] = best, cell
            best, cell = best + max(gain[i, a], 0.0), (n + i) * m + a
            best, cell = _pass_down(value, _WHOLE, ours, theirs, i, a, best, cell)
            whole[i, a], source[_WHOLE, i, a] = best, cell

    node_map, pending = np.full(n, -1), [n * m]
    node_map[0] = 0
    while pending:
        cell = pending.pop()
        table, i, a = cell // (n * m), cell // m % n, cell % m
        if source[table, i, a] != _BRANCHES:
            pending.append(source[table, i, a])
            if pending[-1] == cell + n * m and gain[i, a] > 0:
                node_map[i] = a
        elif below[i, a] > 0:
            _, rows, columns = _pair_children(whole, ours, theirs, i, a)
            partner = _assign(whole, rows, columns)[1]
            for k in range(len(rows)):
                if partner[k] < len(columns):
                    pending.append(rows[k] * m + columns[partner[k]])
    return node_map


@jit
def _pass_down(
    value: Floats,
    table: int,
    ours: Indices,
    theirs: Indices,
    i: int,
    a: int,
    best: float,
    cell: int,
) -> tuple[float, int]:
    """Improve on `best`, which comes from `cell`, by using only one child of a node."""
    _, n, m = value.shape
    for j in range(ours[i], ours[i + 1]):
        if value[table, j, a] > best + LEAST_GAIN:
            best, cell = value[table, j, a], (table * n + j) * m + a
    for b in range(theirs[a], theirs[a + 1]):
        if value[table, i, b] > best + LEAST_GAIN:
            best, cell = value[table, i, b], (table * n + i) * m + b
    return best, cell


@jit
def _pair_children(
    whole: Floats, ours: Indices, theirs: Indices, i: int, a: int
) -> tuple[float, Indices, Indices]:
    """Return the gain from pairing off subtrees below `i` and `a`, and their roots."""
    rows, columns = np.arange(ours[i], ours[i + 1]), np.arange(theirs[a], theirs[a + 1])
    best, side = _assign(whole, rows, columns)[0], 0
    place = n_failures = 0
    while n_failures < len(rows) + len(columns):
        if place >= len(columns if side else rows):
            place, side = 0, 1 - side
        opened = _opened(columns if side else rows, place, theirs if side else ours)
        trial = (rows, opened) if side else (opened, columns)
        total = _assign(whole, *trial)[0] if len(opened) else 0.0
        if total > best + LEAST_GAIN:
            (rows, columns), best, n_failures = trial, total, 0
        else:
            place, n_failures = place + 1, n_failures + 1
    return best, rows, columns


@jit
def _opened(roots: Indices, place: int, offsets: Indices) -> Indices:
    """Put the branches of one subtree in its `place`; return nothing if it has none."""
    node = roots[place]
    while offsets[node + 1] - offsets[node] == 1:
        node = offsets[node]
    first, n_branches = offsets[node], offsets[node + 1] - offsets[node]
    if not n_branches:
        return roots[:0]
    opened = np.empty(len(roots) + n_branches - 1, np.intp)
    for k in range(len(opened)):
        opened[k] = roots[k] if k < len(roots) else first + 1 + k - len(roots)
    opened[place] = first
    return opened


@jit
def _assign(whole: Floats, rows: Indices, columns: Indices) -> tuple[float, Indices]:
    """Pair off some subtrees; return the total gain, and the column of each row."""
    table, partner = np.zeros((len(rows), len(columns) + 1)), np.zeros_like(rows)
    for k in range(len(rows)):
        for c in range(len(columns)):
            table[k, c] = whole[rows[k], columns[c]]
    linear_assignment(table, partner)
    total = 0.0
    for k in range(len(rows)):
        total += table[k, partner[k]]
    return total, partner
