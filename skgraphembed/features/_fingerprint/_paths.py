"""The short paths in each graph. Unlike subtrees, they ignore what else is attached."""

from typing import NamedTuple

import numpy as np

from ..._utils import jit, splitmix
from ...graph import Packed

MAX_STEPS = 3
_MOST_WALKS = 128  # From one node and of one length, past the first step.
_BASE = np.uint64(0x9E3779B97F4A7C15)  # Of the polynomial that hashes a path's steps.


class Paths(NamedTuple):
    """Paths between packed nodes; graph g owns ``offsets[g]:offsets[g + 1]``."""

    nodes: np.ndarray  # (n_paths, MAX_STEPS + 1); a short path repeats its last node
    lengths: np.ndarray
    forward: np.ndarray  # a hash of the labels along the path
    backward: np.ndarray  # that of the path turned round
    offsets: np.ndarray


def find_paths(packed: Packed, labels: np.ndarray, edges: np.ndarray) -> Paths:
    """List the simple paths and the triangles, given hashes of the nodes and edges."""
    rows, columns, n_nodes = packed.rows, packed.indices, len(labels)
    walks = [np.diff(packed.indptr)]
    for _ in range(MAX_STEPS - 1):
        walks.append(np.bincount(rows, walks[-1][columns], n_nodes))
    allowed = np.logical_and.accumulate(np.array(walks[1:]) <= _MOST_WALKS)
    room = int(len(rows) + (allowed * walks[1:]).sum())
    nodes = np.empty((room, MAX_STEPS + 1), np.int32)
    lengths, hashes = np.empty(room, np.uint8), np.empty((room, 2), np.uint64)
    ends = labels[[rows, columns]]
    steps = splitmix(splitmix(ends + edges) + ends[::-1])
    longest = 1 + allowed.sum(axis=0)
    starts = _walk(packed.indptr, columns, steps, longest, nodes, lengths, hashes)
    found = slice(starts[-1])
    forward, backward = hashes[found].T
    return Paths(
        nodes[found], lengths[found], forward, backward, starts[packed.offsets]
    )


@jit
def _walk(
    indptr: np.ndarray,
    indices: np.ndarray,
    steps: np.ndarray,
    longest: np.ndarray,
    nodes: np.ndarray,
    lengths: np.ndarray,
    hashes: np.ndarray,
) -> np.ndarray:
    """Extend each path by each edge at its end; the list is its own queue."""
    starts, n_paths = np.zeros(len(indptr), np.int64), 0
    path, powers = np.empty(MAX_STEPS + 1, np.int32), np.ones(MAX_STEPS, np.uint64)
    for k in range(1, MAX_STEPS):
        powers[k] = powers[k - 1] * _BASE
    for source in range(len(longest)):
        path[:], head = source, n_paths
        length, forward, backward = 0, np.uint64(0), np.uint64(0)
        while length < longest[source]:
            last = path[MAX_STEPS]
            for entry in range(indptr[last], indptr[last + 1]):
                target = indices[entry]
                if target == last or (length > 0 and target == path[length - 1]):
                    continue
                for k in range(MAX_STEPS + 1):
                    nodes[n_paths, k] = path[k] if k <= length else target
                closed = np.uint64(target == source) << np.uint64(63)
                hashes[n_paths, 0] = forward * _BASE + steps[0, entry] + closed
                hashes[n_paths, 1] = (
                    backward + powers[length] * steps[1, entry] + closed
                )
                lengths[n_paths] = length + 1
                n_paths += 1
            if head == n_paths:
                break
            for k in range(MAX_STEPS + 1):
                path[k] = nodes[head, k]
            length, forward, backward = lengths[head], hashes[head, 0], hashes[head, 1]
            head += 1
        starts[source + 1] = n_paths
    return starts
