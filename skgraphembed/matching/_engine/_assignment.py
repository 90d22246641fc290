"""The linear assignment that kernels call."""

import math

import numpy as np
from numpy.typing import NDArray

from ..._utils import jit

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

LEAST_GAIN = 1e-7  # A move that gains less is rounding, and could cycle.


@jit
def linear_assignment(gain: Floats, node_map: Indices) -> Floats:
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
