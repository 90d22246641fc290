"""The pairs of nodes in each graph, with the hops between them."""

from typing import NamedTuple

import numpy as np

from ..._utils import jit
from ...graph import Packed

MAX_HOPS = 30
# A graph's searches share so many looks at an edge, but each has a few at least. That
# finds all the pairs of a sparse graph of 300 nodes, and is linear in larger ones.
GRAPH_LOOKS, _LEAST_LOOKS = 2**18, 32


class Pairs(NamedTuple):
    """Ordered pairs of packed nodes; graph g owns ``offsets[g]:offsets[g + 1]``."""

    sources: np.ndarray
    targets: np.ndarray
    hops: np.ndarray
    offsets: np.ndarray


def find_pairs(packed: Packed) -> Pairs:
    """Search breadth first from every node, along the edges' direction."""
    sizes = np.diff(packed.offsets)
    looks = np.maximum(GRAPH_LOOKS // np.maximum(sizes, 1), _LEAST_LOOKS)
    room = np.empty((3, sizes @ np.minimum(sizes, looks)), np.int32)
    offsets = _search(packed.offsets, packed.indptr, packed.indices, looks, room)
    sources, targets, hops = room[:, : offsets[-1]]
    return Pairs(sources, targets, hops, offsets)


@jit
def _search(
    offsets: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    looks: np.ndarray,
    pairs: np.ndarray,
) -> np.ndarray:
    """Take a level whole or not at all, so that the order of nodes cannot matter."""
    reached_from, queue = np.full(offsets[-1], -1), np.empty(offsets[-1], np.int64)
    starts, n_pairs = np.zeros_like(offsets), 0
    for graph in range(len(looks)):
        for source in range(offsets[graph], offsets[graph + 1]):
            queue[0] = reached_from[source] = source
            head, tail, cost = 0, 1, indptr[source + 1] - indptr[source]
            for hops in range(1, MAX_HOPS + 1):
                if head == tail or cost > looks[graph]:
                    break
                level, head = range(head, tail), tail
                for k in level:
                    for entry in range(indptr[queue[k]], indptr[queue[k] + 1]):
                        target = indices[entry]
                        if reached_from[target] != source:
                            reached_from[target], queue[tail] = source, target
                            pairs[0, n_pairs], pairs[1, n_pairs] = source, target
                            pairs[2, n_pairs] = hops
                            tail, n_pairs = tail + 1, n_pairs + 1
                            cost += indptr[target + 1] - indptr[target]
        starts[graph + 1] = n_pairs
    return starts
