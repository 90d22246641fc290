"""Aligning sparse networks through beliefs about a few candidates for each node.

Two approximations of one posterior take turns. The mean field looks at every pair of
nodes, a block at a time, and is not trapped by cliques. Belief propagation looks at the
likeliest pairs alone, and follows the long, thin paths that the mean field loses.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial.distance import cdist
from scipy.special import softmax

from ..._utils import chunk_slices, group_of_row, make_offsets
from ._annealing import WIDEST_ODDS
from ._propagation import Links, Messages, count_squares

NodeGain = Callable[[slice], np.ndarray]  # The gains of some data nodes, (k, m).

_BLOCK_CELLS = 250_000  # The pairs that are looked at together.
_TRACE = 1e-9  # Of belief, so that no sum is 0.
# The mean field: the candidates that a node keeps, and the least belief that counts.
_KEPT, _LEAST_BELIEF = 128, 1e-4
_EDGE_ODDS = 300  # For a pair, from a neighbour that surely agrees.
# Inverse temperatures. Cliques set if the first is too high.
_FIRST_BETA, _LAST_BETA, _COOLING_STEPS = 0.1, 0.5, 16
_GUIDE_WEIGHT, _FIELD_BALANCINGS = 0.5, 10
# Belief propagation: the candidates of a leaf, of which a node of degree d has one in
# sqrt(d); the fewest; and the squares in all, which take 28 bytes each.
_LEAF_CANDIDATES, _FEWEST_CANDIDATES, _MOST_SQUARES = 300, 4, 4e6
_FRESH_START = 0.01  # Of the first messages, or old beliefs would confirm themselves.
_FOCUS = 0.7  # How far a node's belief is drawn in from the pairs that are left out.
_SWEEPS, _BALANCINGS = 8, 2
_REINFORCEMENT = np.linspace(0.1, 1, 10).tolist()  # Shares of a belief that add to it.
_TIE_NOISE = 0.1  # Nats, from which one of several symmetric answers grows.
_BELIEF_STEPS = 1000  # Beliefs are rounded to whole numbers, to assign them quickly.


def _row_blocks(shape: tuple[int, int]) -> Iterator[slice]:
    return chunk_slices(shape[0], _BLOCK_CELLS // shape[1] + 1)


def gains_of_pairs(
    node_gain: NodeGain, shape: tuple[int, int], nodes: np.ndarray, images: np.ndarray
) -> np.ndarray:
    """Pick from a table of gains, which is never held whole. `nodes` is sorted."""
    gains = np.empty(len(nodes))
    for rows in _row_blocks(shape):
        own = slice(*nodes.searchsorted([rows.start, rows.stop]))
        gains[own] = node_gain(rows)[nodes[own] - rows.start, images[own]]
    return gains


def _adjacency(links: Links) -> sparse.csr_array:
    ones, n = np.ones(len(links.neighbor), np.float32), len(links.offsets) - 1
    return sparse.csr_array((ones, links.neighbor, links.offsets), shape=(n, n))


def _signatures(adjacency: sparse.csr_array) -> np.ndarray:
    """Return centred logarithms of degree, neighbours' degrees, and triangles."""
    degree = adjacency.sum(axis=1)
    counts = [
        degree * (degree + 2),
        adjacency @ degree,
        (adjacency * degree).max(axis=1).toarray(),
        np.sqrt((adjacency @ adjacency * adjacency).sum(axis=1) + 1) - 1,
    ]
    scores = np.log1p(counts).T
    return scores - scores.mean(axis=0)


def _largest(block: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns and values of the `counts` largest in each row, end to end."""
    most = counts.max()
    columns = np.argpartition(block, -most, axis=1)[:, -most:]
    values = np.take_along_axis(block, columns, axis=1)
    if counts.min() < most:
        order, used = np.argsort(-values, axis=1), np.arange(most) < counts[:, None]
        columns = np.take_along_axis(columns, order, axis=1)[used]
        values = np.take_along_axis(values, order, axis=1)[used]
    return columns.ravel(), values.ravel()


def _thinned(beliefs: sparse.csr_array, n_squares: np.ndarray) -> sparse.csr_array:
    """Keep to the limit on squares: drop what is furthest behind a node's best."""
    best = np.maximum.reduceat(beliefs.data, beliefs.indptr[:-1])
    behind = best.repeat(np.diff(beliefs.indptr)) / beliefs.data
    order = behind.argsort(kind="stable")
    surplus = order[n_squares[order].cumsum() > _MOST_SQUARES]
    beliefs.data[surplus[behind[surplus] > 1]] = 0
    beliefs.eliminate_zeros()
    return beliefs


def _balance(
    odds: sparse.csr_array,
    totals: tuple[np.ndarray, np.ndarray],
    outside: tuple[np.ndarray | float, np.ndarray | float],
    n_steps: int,
) -> np.ndarray:
    """Scale rows and columns to their `totals`, in place; return the columns' logs.

    Each row and column also has odds `outside` the stored entries.
    """
    rows, transposed = np.ones(odds.shape[0]), odds.T
    for _ in range(n_steps):
        columns = totals[1] / (transposed @ rows + outside[1])
        rows = totals[0] / (odds @ columns + outside[0])
    odds.data *= rows.repeat(np.diff(odds.indptr)) * columns[odds.indices]
    return np.log(columns)


class NetworkSearch:
    """Sparse (n, m) `beliefs` that nodes correspond, where ``n <= m``.

    Memory follows the candidates, and time ``n * m``. The caller may estimate the gains
    again between steps. A model node's price, in nats, keeps it from being taken twice.
    """

    # Of the candidates: their data nodes and gains, and each node's share of belief.
    _nodes: np.ndarray
    _gain: np.ndarray
    _totals: tuple[np.ndarray, np.ndarray]
    _messages: Messages

    def __init__(self, data: Links, model: Links, node_gain: NodeGain) -> None:
        """Start from the nodes' degrees and gains, and anneal the mean field."""
        self.data, self.model = _adjacency(data), _adjacency(model)
        self.signatures = _signatures(self.data), _signatures(self.model)
        n, m = self.shape = self.data.shape[0], self.model.shape[0]
        self.beliefs = sparse.csr_array(self.shape)
        self._field_price, self._price, self._most_support = np.zeros((3, m))
        kept = np.full(n, min(_KEPT, m))
        self.beliefs = self._mean_field(node_gain, 0, kept)
        for beta in np.geomspace(_FIRST_BETA, _LAST_BETA, _COOLING_STEPS).tolist():
            self.beliefs = (self.beliefs + self._mean_field(node_gain, beta, kept)) / 2

    def _mean_field(
        self, node_gain: NodeGain, beta: float, counts: np.ndarray
    ) -> sparse.csr_array:
        """Return each node's `counts` likeliest images, given its neighbours' beliefs.

        A pair's support is that of its data node's links, or of its model node's if
        that is less, since links pair off. Half of a model node's greatest support is
        taken off, or hubs would draw everything.
        """
        (n, m), (ours, theirs) = self.shape, self.signatures
        beliefs = self.beliefs.astype(np.float32)
        beliefs.data[beliefs.data < _LEAST_BELIEF] = 0
        beliefs.eliminate_zeros()
        beliefs *= _EDGE_ODDS
        by_link = beliefs @ self.model
        np.log1p(by_link.data, out=by_link.data)
        price = self._field_price + beta * self._most_support / 2
        most, total, parts = np.zeros(m), np.zeros(m), []
        for rows in _row_blocks(self.shape):
            links = self.data[rows]
            support = np.log1p((links @ beliefs).toarray()) @ self.model
            support = np.minimum((links @ by_link).toarray(), support)
            most = np.maximum(most, support.max(axis=0))
            guide = cdist(ours[rows], theirs, "cityblock")
            odds = node_gain(rows) - (_GUIDE_WEIGHT if beta else 1) * guide - price
            odds = odds.astype(np.float32) + beta * support
            odds -= odds.max(axis=1, keepdims=True)
            np.exp(odds.clip(-WIDEST_ODDS, out=odds), out=odds)
            odds /= odds.sum(axis=1, keepdims=True)
            total += odds.sum(axis=0)
            parts.append(_largest(odds, counts[rows]))
        images, values = map(np.concatenate, zip(*parts, strict=True))
        found = sparse.csr_array(
            (values.astype(float), images, make_offsets(counts)), shape=self.shape
        )
        unmatched = (m - n) * softmax(-self._field_price)
        outside = 1 - found.sum(axis=1), total - found.sum(axis=0) + unmatched
        outside = outside[0].clip(_TRACE), outside[1].clip(_TRACE)
        change = _balance(found, (np.ones(n), np.ones(m)), outside, _FIELD_BALANCINGS)
        self._field_price += beta * (self._most_support - most) / 2 - change
        self._most_support = most
        return found

    def propagate(self, data: Links, model: Links, node_gain: NodeGain) -> None:
        """Choose the candidates anew, and pass messages between them."""
        counts = _LEAF_CANDIDATES / np.sqrt(np.diff(data.offsets).clip(1))
        counts = counts.clip(_FEWEST_CANDIDATES).clip(max=self.shape[1]).astype(np.intp)
        beliefs = self._mean_field(node_gain, _LAST_BETA, counts)
        n_squares = count_squares(data, model, beliefs)
        if n_squares.sum() > _MOST_SQUARES:
            beliefs = _thinned(beliefs, n_squares)
            n_squares = count_squares(data, model, beliefs)

        self._nodes, mass = group_of_row(beliefs.indptr), beliefs.sum(axis=1)
        focus = mass**-_FOCUS
        self._totals = mass * focus, (focus @ beliefs).clip(_TRACE, 1)
        self._gain = gains_of_pairs(node_gain, self.shape, self._nodes, beliefs.indices)
        self.beliefs = beliefs
        self._messages = Messages(data, model, beliefs * _FRESH_START, n_squares)
        for _ in range(_SWEEPS):
            self._sweep()

    def _sweep(self) -> None:
        """Update the beliefs from the messages, and the messages from the beliefs."""
        beliefs, evidence = self.beliefs, self._messages.evidence()
        most, top = np.zeros(self.shape[1]), np.full(self.shape[0], -np.inf)
        np.maximum.at(most, beliefs.indices, evidence)
        evidence += self._gain - (self._price + most / 2)[beliefs.indices]
        np.maximum.at(top, self._nodes, evidence)
        beliefs.data = np.exp((evidence - top[self._nodes]).clip(-WIDEST_ODDS))
        beliefs.data *= (self._totals[0] / beliefs.sum(axis=1))[self._nodes]
        self._price -= _balance(beliefs, self._totals, (0, _TRACE), _BALANCINGS)
        self._messages.send(beliefs.data)

    def decide(self) -> sparse.csr_array:
        """Reinforce the beliefs until they agree on one map; return the old ones."""
        marginals = self.beliefs.copy()
        self._gain += np.random.default_rng(0).normal(0, _TIE_NOISE, len(self._gain))
        for share in _REINFORCEMENT:
            self._gain += share * np.log(self.beliefs.data + _LEAST_BELIEF)
            self._sweep()
        return marginals

    def node_map(self) -> np.ndarray:
        """Return the map with the most belief, in which -1 is unmatched."""
        n, m = self.shape
        weights = self.beliefs.copy()
        weights.data = np.ceil(weights.data * _BELIEF_STEPS) + 1
        choices = sparse.hstack([weights, sparse.eye_array(n)], format="csr")
        images = min_weight_full_bipartite_matching(choices, maximize=True)[1]
        return np.where(images < m, images, -1).astype(np.intp)
