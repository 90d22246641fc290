"""Beam search over partial maps: the kernel that finds a start from the edges."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from .._utils import jit
from ._geometry import FORBIDDEN, fill_table


@jit
def _keep_best(
    scores: NDArray[np.float32], moves: NDArray[np.intp], count: int, width: int
) -> float:
    """Move the best ``width`` of ``count`` candidates to the front; return the bar they set.

    The bar is found by bisection, which vectorises where a heap or a sort would not.
    """
    low = high = scores[0]
    for c in range(count):
        low = scores[c] if scores[c] < low else low
        high = scores[c] if scores[c] > high else high
    n_above = 0
    for _ in range(48):
        if n_above == width or high - low < 1e-3:
            break
        middle, total = np.float32(0.5) * (low + high), 0
        for c in range(count):
            total += scores[c] > middle
        if total > width:
            low = middle
        else:
            high, n_above = middle, total
    kept, spare = 0, width - n_above
    for c in range(count):
        score = scores[c]
        tied = (score <= high) & (score >= low) & (spare > 0)
        spare -= tied
        scores[kept], moves[kept] = score, moves[c]
        kept += tied | (score > high)
    return high


@jit
def beam_search(
    data, models, tasks, gain, seeds, assignments, transforms, roots, widths, sharpness
) -> None:  # type: ignore[no-untyped-def]
    """Match the data nodes one by one, keeping the best partial maps.

    Seeds come first, or else the task's root; then always the node with most links to
    those before it, so that each choice meets as much evidence as possible. Step ``s``
    keeps ``widths[s]`` maps, and later steps ``widths[-1]``; ``widths[0]`` is the most.
    """
    edge_gain, pair_gain = models.edge_gain, models.pair_gain
    for t in range(len(tasks)):
        graph, model, offset, problem = (
            tasks[t, 0],
            tasks[t, 1],
            tasks[t, 2],
            tasks[t, 3],
        )
        first, last = data.node_ptr[graph], data.node_ptr[graph + 1]
        n, m = last - first, models.sizes[model]
        table, urgency = np.empty((n, m + 1)), np.zeros(n)
        step_of = np.empty(n, np.intp)
        for i in range(n):
            step_of[i] = i
            urgency[i] = (
                1e9 if seeds[problem, i] >= 0 else (0.5 if i == roots[t] else 0.0)
            )
        fill_table(
            table, step_of, gain[offset:], data.order[first:last], seeds[problem],
            data.positions[first:last], models.means[model], models.precision[model],
            models.log_peak[model], transforms[t], sharpness,
        )  # fmt: skip

        # A map is its choice at each step, and what each model node would add in pair
        # gains, which is forbidding once the node is taken. Generations alternate halves.
        most = widths[0]
        choice = np.empty((2 * most, n), np.int32)
        pairs = np.empty((2 * most, m + 1), np.float32)
        own, row = np.empty(m + 1, np.float32), np.empty(m + 1, np.float32)
        totals = np.empty(most, np.float32)
        scores = np.empty(3 * most + m + 1, np.float32)
        moves = np.empty(len(scores), np.intp)
        known = np.empty(data.link_ptr[last] - data.link_ptr[first], np.intp)
        for a in range(m + 1):
            pairs[0, a] = 0.0
        totals[0], n_maps, base, best = 0.0, 1, 0, 0

        for step in range(n):
            i = 0
            for j in range(n):
                if urgency[j] > urgency[i]:
                    i = j
            urgency[i], step_of[i], n_known = -math.inf, step, 0
            for link in range(data.link_ptr[first + i], data.link_ptr[first + i + 1]):
                j = data.neighbor[link]
                urgency[j] += 1.0 + 0.1 * (n - step) / n
                if urgency[j] < 0:
                    known[n_known] = link
                    n_known += 1
            top = table[i, m]
            for a in range(m):
                top = table[i, a] if table[i, a] > top else top
            for a in range(m + 1):
                own[a] = table[i, a] - top

            width = widths[step if step < len(widths) else -1]
            count, bar = 0, np.float32(FORBIDDEN / 2)
            for s in range(n_maps):
                total = totals[s]
                for a in range(m + 1):
                    row[a] = total + own[a] + pairs[base + s, a]
                for k in range(n_known):
                    link = known[k]
                    b = choice[base + s, step_of[data.neighbor[link]]]
                    channel, value = data.channel[link], data.value[link]
                    for a in range(m + 1):
                        row[a] += value * edge_gain[model, channel, b, a]
                for a in range(m + 1):
                    if row[a] > bar:
                        scores[count], moves[count] = row[a], s << 32 | a
                        count += 1
                if count > (width if s == n_maps - 1 else 3 * width):
                    bar, count = _keep_best(scores, moves, count, width), width

            parents, base, n_maps, best = base, most - base, count, 0
            for s in range(n_maps):
                parent, b = parents + (moves[s] >> 32), moves[s] & 0xFFFFFFFF
                for k in range(step):
                    choice[base + s, k] = choice[parent, k]
                for a in range(m + 1):
                    pairs[base + s, a] = pairs[parent, a] + pair_gain[model, b, a]
                choice[base + s, step], totals[s] = b, scores[s]
                if b < m:
                    pairs[base + s, b] = 2 * FORBIDDEN
                if totals[s] > totals[best]:
                    best = s
        for i in range(n):
            assignments[t, i] = choice[base + best, step_of[i]]
