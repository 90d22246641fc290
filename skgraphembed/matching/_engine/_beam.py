"""Beam search over partial maps, which finds a start from the edges."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._utils import jit
from ._assignment import Floats, Indices
from ._layout import DataLayout, ModelLayout
from ._local_search import FORBIDDEN, gain_tables
from ._problems import Maps, Problems

EXHAUSTIVE_NODES = 6  # A beam all but enumerates the maps of so few nodes.
_PASSES_PER_MAP = 4  # About how often a map in the beam has its table read.
_MARGIN = np.float32(24)  # Maps this many nats behind the best hardly ever recover.
_RESOLUTION = 1e-3  # Scores closer than this are ties.
_SEED_URGENCY, _ROOT_URGENCY = 1e9, 0.5  # More than any links give; less than one.
_AGE_BONUS = 0.1  # Older links break ties, which keeps the frontier compact.
_OPENING_STEPS = 5  # After so many, the opening width has halved.
_SALT = 0x9E3779B97F4A7C1  # Odd and patternless, to spread the hash keys.
_SLACK, _BUCKETS = 3, 4  # Candidates held before a cut, and hash slots, for each map.


def beam_search(
    problems: Problems,
    maps: Maps,
    width: np.ndarray,
    *,
    opening: np.ndarray | None = None,
    roots: np.ndarray | None = None,
    gain: np.ndarray | None = None,
    seeds: np.ndarray | None = None,
) -> Maps:
    """Replace the maps by what beam searches find under their transforms.

    `gain` stands in for the node gains; the other arrays have a row for each map.
    """
    gain = problems.node_gain if gain is None else gain
    seeds = problems.seeds[maps.problem] if seeds is None else seeds
    roots = np.zeros_like(width) if roots is None else roots
    own = seeds, roots, width, width if opening is None else opening, maps.node_map
    for rows in problems.calls(maps, _PASSES_PER_MAP * width):
        tasks = problems.tasks[maps.problem[rows]]
        tables = gain_tables(problems, maps.take(rows), gain, seeds[rows])
        _search(problems.data, problems.models, tasks, tables, *(x[rows] for x in own))
    return maps


@jit
def _keep_best(
    scores: NDArray[np.float32],
    moves: Indices,
    count: Any,
    width: int,
    low: Any,
    high: Any,
) -> Any:
    """Move the best ``width`` of ``count`` candidates to the front; return their bar.

    All scores lie from ``low`` to ``high``. The bar is found by bisection, which
    vectorises where a heap or a sort would not.
    """
    n_above = 0
    while n_above < width:
        middle, total = np.float32(0.5) * (low + high), 0
        if high - low < _RESOLUTION or not low < middle < high:
            break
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
def _search(
    data: DataLayout,
    models: ModelLayout,
    tasks: Indices,
    tables: Floats,
    seeds: Indices,
    roots: Indices,
    widths: Indices,
    openings: Indices,
    node_maps: Indices,
) -> None:
    """Match the data nodes one by one, keeping the best partial maps.

    Seeds come first, or else the task's root; then always the node with most links to
    those before it, so that each choice meets as much evidence as possible. The
    number of maps kept falls from the task's opening to its width.
    """
    edge_gain, pair_gain = models.edge_gain, models.pair_gain
    link_offsets, neighbor = data.link_offsets, data.neighbor
    for t in range(len(tasks)):
        graph, model = tasks[t, 0], tasks[t, 1]
        first, last = data.offsets[graph], data.offsets[graph + 1]
        n, m = last - first, models.sizes[model]
        table, tables = tables[: n * (m + 1)].reshape(n, m + 1), tables[n * (m + 1) :]
        step_of, open_links = np.empty(n, np.intp), np.empty(n, np.intp)
        urgency = np.empty(n)
        for i in range(n):
            step_of[i], urgency[i] = i, _ROOT_URGENCY if i == roots[t] else 0.0
            if seeds[t, i] >= 0:
                urgency[i] = _SEED_URGENCY

        # A map is its choice at each step, and what each model node would add in pair
        # gains, which forbids it once taken. Generations alternate between halves.
        most = openings[t]
        choice = np.empty((2 * most, n), np.int32)
        pairs = np.empty((2 * most, m + 1), np.float32)
        own, row = np.empty(m + 1, np.float32), np.empty(m + 1, np.float32)
        totals = np.empty(most, np.float32)
        scores = np.empty(_SLACK * most + m + 2, np.float32)
        moves = np.empty(len(scores), np.intp)
        known = np.empty(link_offsets[last] - link_offsets[first], np.intp)
        salt, keys = np.empty(n, np.int32), np.empty(most, np.int32)
        holder = np.empty(_BUCKETS * most, np.int32)
        for a in range(m + 1):
            pairs[0, a] = 0.0
        totals[0], n_maps, base, best = 0.0, 1, 0, 0

        for step in range(n):
            i = 0
            for j in range(n):
                if urgency[j] > urgency[i]:
                    i = j
            urgency[i], step_of[i], open_links[i], n_known = -math.inf, step, 0, 0
            for link in range(link_offsets[first + i], link_offsets[first + i + 1]):
                j = neighbor[link]
                urgency[j] += 1.0 + _AGE_BONUS * (n - step) / n
                if urgency[j] > 0:
                    open_links[i] += 1
                else:
                    known[n_known] = link
                    n_known += 1
                    open_links[j] -= 1
                    if not open_links[j]:
                        salt[step_of[j]] = 0
            salt[step] = (step + 1) ** 3 * _SALT >> 29 if open_links[i] else 0
            top = table[i, m]
            for a in range(m):
                top = table[i, a] if table[i, a] > top else top
            for a in range(m + 1):
                own[a] = table[i, a] - top

            width = max(widths[t], most // (1 + step**2 // _OPENING_STEPS**2))
            count = np.intp(0)
            bar = high = np.float32(FORBIDDEN / 2)
            for turn in range(n_maps):
                # The best map goes first, since it sets a high bar for the others.
                s = best if turn == 0 else (0 if turn == best else turn)
                total = totals[s]
                for a in range(m + 1):
                    row[a] = total + own[a] + pairs[base + s, a]
                for k in range(n_known):
                    link = known[k]
                    b = choice[base + s, step_of[neighbor[link]]]
                    channel, value = data.channel[link], data.value[link]
                    for a in range(m + 1):
                        row[a] += value * edge_gain[model, channel, b, a]
                start = count
                for a in range(m + 1):
                    moves[np.uintp(count)] = a
                    count += row[a] > bar
                for c in range(start, count):
                    scores[c] = row[moves[c]]
                    moves[c] |= s << 32
                    high = scores[c] if scores[c] > high else high
                bar = high - _MARGIN if high - _MARGIN > bar else bar
                if count > (width if turn == n_maps - 1 else _SLACK * width):
                    cut = _keep_best(scores, moves, count, width, high - _MARGIN, high)
                    bar = max(bar, cut)
                    count = width

            # Maps that agree on every node with links still to come have much the same
            # future. To stay varied, the beam keeps only the best of them: their key is
            # a salted sum over those nodes. On tiny graphs it keeps all, to be exact.
            for slot in range(_BUCKETS * width):
                holder[slot] = -1
            parents, base, n_maps, best = base, most - base, 0, 0
            for c in range(count):
                if scores[c] < high - _MARGIN:
                    continue
                parent, b = parents + (moves[c] >> 32), moves[c] & 0xFFFFFFFF
                key = np.int32(salt[step] * b)
                for k in range(step):
                    key = np.int32(key + salt[k] * choice[parent, k])
                slot = (key & 0xFFFFFF) * _BUCKETS * width >> 24
                s = holder[slot]
                if s < 0 or keys[s] != key or n <= EXHAUSTIVE_NODES:
                    s = holder[slot] = n_maps
                    n_maps += 1
                elif totals[s] >= scores[c] - high:
                    continue
                for k in range(step):
                    choice[base + s, k] = choice[parent, k]
                for a in range(m + 1):
                    pairs[base + s, a] = pairs[parent, a] + pair_gain[model, b, a]
                choice[base + s, step], totals[s], keys[s] = b, scores[c] - high, key
                if b < m:
                    pairs[base + s, b] = 2 * FORBIDDEN
                if totals[s] > totals[best]:
                    best = s
        for i in range(n):
            node_maps[t, i] = choice[base + best, step_of[i]]
