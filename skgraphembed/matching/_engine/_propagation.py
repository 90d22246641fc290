"""Belief propagation between candidate pairs of nodes.

A candidate is a data node and a model node. Two candidates whose data nodes are linked,
and whose model nodes are too, form a *square*, along which they exchange messages.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._utils import jit, make_offsets

Singles = NDArray[np.float32]
Indices = NDArray[np.intp]

_DAMPING = 0.3  # The share of a message that stays, or loops would make it swing.
_DOUBT = 1e-3  # Left to a pair whose belief rounds to 1.
_LARGEST_GAIN = 30.0  # In nats, so that a message stays within single precision.
_LARGEST_PRODUCT = 1e200  # Factors are gathered up to here, to spare logarithms.


class Links(NamedTuple):
    """A graph's neighbours in either direction, with a vector for each link.

    A data link gains, on a model link, the product of their vectors.
    """

    offsets: Indices  # (n_nodes + 1,)
    neighbor: Indices  # (n_links,) ascending for each node
    vectors: Singles  # (n_links, n_channels)


class Squares(NamedTuple):
    """The squares of each candidate in turn, so that every square is there twice."""

    offsets: Indices  # (n_candidates + 1,)
    row: NDArray[np.int32]  # which link of the data node
    column: NDArray[np.int32]  # which link of the model node
    twin: NDArray[np.int32]  # the same square, at its other candidate
    weight: Singles  # by how much it raises the odds, if both candidates hold

    @classmethod
    def blank(cls, counts: Indices) -> Squares:
        """Return room for `counts` squares at each candidate."""
        row, column, twin = np.empty((3, counts.sum()), np.int32)
        return cls(make_offsets(counts), row, column, twin, np.empty(len(row), "f"))


def count_squares(data: Links, model: Links, candidates: sparse.csr_array) -> Indices:
    """Return the number of squares at each stored entry of the (n, m) `candidates`."""
    counts = np.zeros(candidates.nnz, np.intp)
    pairs = candidates.indptr.astype(np.intp), candidates.indices.astype(np.intp)
    _find_squares(data, model, *pairs, counts, Squares.blank(counts[:0]))
    return counts


class Messages:
    """What the candidates tell each other, from first `beliefs` on."""

    def __init__(
        self, data: Links, model: Links, beliefs: sparse.csr_array, counts: Indices
    ) -> None:
        self.squares = squares = Squares.blank(counts)
        pairs = beliefs.indptr.astype(np.intp), beliefs.indices.astype(np.intp)
        _find_squares(data, model, *pairs, squares.offsets[:-1].copy(), squares)
        self.degrees = (
            np.diff(data.offsets).repeat(np.diff(beliefs.indptr)),
            np.diff(model.offsets)[beliefs.indices],
        )
        self.incoming = beliefs.data.astype(np.float32).repeat(counts)[squares.twin]
        self.incoming *= squares.weight
        self.vacancy, self.cavity = np.ones((2, len(squares.twin)), np.float32)

    def evidence(self) -> np.ndarray:
        """Return each candidate's log likelihood, given the messages to it."""
        evidence = np.empty(len(self.squares.offsets) - 1)
        state = self.incoming, self.vacancy, self.cavity
        _gather(self.squares, *self.degrees, *state, evidence)
        return evidence

    def send(self, beliefs: np.ndarray) -> None:
        """Tell each neighbour the belief that a candidate would have without it."""
        _send(self.squares, beliefs.astype(np.float64), self.cavity, self.incoming)


@jit
def _find_squares(
    data: Links,
    model: Links,
    offsets: Indices,
    images: Indices,
    place: Indices,
    squares: Squares,
) -> None:
    """Advance each candidate's `place` by its squares; record them if there is room."""
    candidate = np.full(len(model.offsets) - 1, -1)
    for i in range(len(offsets) - 1):
        for p in range(offsets[i], offsets[i + 1]):
            candidate[images[p]] = p
        for link in range(data.offsets[i], data.offsets[i + 1]):
            j = data.neighbor[link]
            back = _link_number(data, j, i)
            for q in range(offsets[j], offsets[j + 1] if j > i else 0):
                b = images[q]
                for other in range(model.offsets[b], model.offsets[b + 1]):
                    a = model.neighbor[other]
                    p = candidate[a]
                    if p < 0:
                        continue
                    s, t = place[p], place[q]
                    place[p], place[q] = s + 1, t + 1
                    if len(squares.twin):
                        ours, gain = data.offsets[j] + back, 0.0
                        for k in range(data.vectors.shape[1]):
                            gain += data.vectors[ours, k] * model.vectors[other, k]
                        weight = math.expm1(min(max(gain, 0.0), _LARGEST_GAIN))
                        squares.weight[s] = squares.weight[t] = weight
                        squares.twin[s], squares.twin[t] = t, s
                        squares.row[s], squares.row[t] = link - data.offsets[i], back
                        squares.column[s] = _link_number(model, a, b)
                        squares.column[t] = other - model.offsets[b]
        for p in range(offsets[i], offsets[i + 1]):
            candidate[images[p]] = -1


@jit
def _link_number(links: Links, node: int, neighbor: int) -> int:
    """Which of a node's links leads to `neighbor`, by bisection."""
    low, high = links.offsets[node], links.offsets[node + 1] - 1
    while low < high:
        middle = (low + high) // 2
        if links.neighbor[middle] < neighbor:
            low = middle + 1
        else:
            high = middle
    return low - links.offsets[node]


@jit
def _gather(
    squares: Squares,
    n_rows: Indices,
    n_columns: Indices,
    incoming: Singles,
    vacancy: Singles,
    cavity: Singles,
    evidence: NDArray[np.float64],
) -> None:
    """Sum, for each candidate, over the ways to pair off its two nodes' neighbours.

    The sum is Bethe's approximation to a permanent. That takes an iteration of its own,
    which advances by one step here: `vacancy` is the chance that no other square takes
    a square's column. `cavity` gets the share of the sum that leaves a square's row and
    column free.
    """
    row, column = squares.row, squares.column
    rows, columns = np.empty(n_rows.max()), np.empty(n_columns.max())
    for p in range(len(evidence)):
        own = range(squares.offsets[p], squares.offsets[p + 1])
        for r in range(n_rows[p]):
            rows[r] = 1.0
        for c in range(n_columns[p]):
            columns[c] = 1.0
        for s in own:
            rows[row[s]] += incoming[s] * vacancy[s]
        for s in own:
            cavity[s] = 1 / max(rows[row[s]] - incoming[s] * vacancy[s], 1.0)
            columns[column[s]] += incoming[s] * cavity[s]
        for r in range(n_rows[p]):
            rows[r] = 1.0
        total, product = 0.0, 1.0
        for s in own:
            vacancy[s] = 1 / max(columns[column[s]] - incoming[s] * cavity[s], 1.0)
            rows[row[s]] += incoming[s] * vacancy[s]
            free = cavity[s] * vacancy[s]
            factor = 1.0 + incoming[s] * free
            cavity[s] = free / factor
            product *= factor
            if product > _LARGEST_PRODUCT:
                total, product = total - math.log(product), 1.0
        product = 1 / product
        for k in range(n_rows[p] + n_columns[p]):
            product *= rows[k] if k < n_rows[p] else columns[k - n_rows[p]]
            if product > _LARGEST_PRODUCT:
                total, product = total + math.log(product), 1.0
        evidence[p] = total + math.log(product)


@jit
def _send(
    squares: Squares, beliefs: NDArray[np.float64], cavity: Singles, incoming: Singles
) -> None:
    for p in range(len(beliefs)):
        for s in range(squares.offsets[p], squares.offsets[p + 1]):
            alone, t = beliefs[p] * cavity[s], squares.twin[s]
            message = squares.weight[s] * alone / (alone + 1 - beliefs[p] + _DOUBT)
            incoming[t] = _DAMPING * incoming[t] + (1 - _DAMPING) * message
