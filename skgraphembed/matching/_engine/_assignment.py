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

    Shortest augmenting paths, over only the pairs that gain as much as the last column
    does. In an alignment those are few. Returns the columns' prices, which are the dual
    solution.
    """
    n, m = gain.shape[0], gain.shape[1] - 1
    price, cost, profit = np.zeros(m + 1), np.full(m + 1, math.inf), np.zeros(n)
    holder, via = np.full(m + 1, -1), np.empty(m + 1, np.intp)
    ends, options = np.zeros(n + 1, np.intp), np.empty(n * (m + 1), np.uint32)
    reached = np.empty(m + 1, np.uint32)  # Those whose cost is final come first.
    is_final = np.zeros(m + 1, np.bool_)
    for start in range(n):
        end = ends[start]
        for a in range(m + 1):
            options[end] = a
            end += gain[start, a] >= gain[start, m]
        ends[start + 1] = end

        i, best, length, n_final, n_reached = start, m, 0.0, 0, 0
        while i >= 0:
            level = length + profit[i]
            for a in options[ends[i] : ends[i + 1]]:
                through = level + price[a] - gain[i, a]
                if through < cost[a] and not is_final[a]:
                    if cost[a] == math.inf:
                        reached[n_reached] = a
                        n_reached += 1
                    cost[a], via[a] = through, i
            place, length, order = n_final, math.inf, 0
            for k in range(n_final, n_reached):
                a = reached[k]
                if cost[a] <= length:
                    # Of equal costs: the first free column, or else the last.
                    rank = 2 * m + 1 - a if holder[a] < 0 else int(a)
                    if cost[a] < length or rank > order:
                        place, length, order = k, cost[a], rank
            best = int(reached[place])
            reached[place], reached[n_final] = reached[n_final], best
            i, is_final[best], n_final = holder[best], True, n_final + 1
        profit[start] = -length
        for a in reached[: n_final - 1]:
            price[a] += length - cost[a]
            profit[holder[a]] -= length - cost[a]
        for a in reached[:n_reached]:
            cost[a], is_final[a] = math.inf, False
        while i != start:
            i = via[best]
            holder[best] = i if best < m else -1
            node_map[i], best = best, node_map[i]
    return price
