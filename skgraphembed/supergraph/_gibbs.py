"""Gibbs sampling of the nodes and edges of a graph that must obey some rules.

A graph's probability is the supergraph's, times ``exp(-severity * faults)``. The
severity rises until no fault is left, and from then on no move may make one.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from .._utils import jit

_SEVERITIES = np.geomspace(1, 40, 60).tolist()  # The last outweighs any edge's odds.
_MIXING_SWEEPS, _FORBIDDING = 10, 1e9  # Without faults, so that the start is forgotten.
_ABSENT = -1


class Rules(NamedTuple):
    """What counts as a fault. Each node that occurs is of one kind."""

    connected: bool  # whether each piece beyond the first is one
    fewest: int  # nodes
    most: int
    symmetric: bool  # whether an edge is always two arcs
    one_way: bool  # whether a pair of opposite arcs is one
    degree_gap: np.ndarray  # (n_kinds, 3, 2m + 1), by arcs out, in, and both together
    joins: np.ndarray  # the allowed `join_keys` in order, and one beyond them all


class Chain(NamedTuple):
    """The graph so far."""

    kind: np.ndarray  # (m,) or _ABSENT
    arcs: np.ndarray  # (m, m)
    degree: np.ndarray  # (2, m) out and in
    piece: np.ndarray  # (m,) each node's connected component, named by one of its nodes


class Structure(NamedTuple):
    """A sample, before its attributes are drawn."""

    kind: np.ndarray  # (m,) or -1 for a node that does not occur
    arcs: np.ndarray  # (m, m)
    faults: int  # that could not be removed


@jit
def join_keys(tail: Any, head: Any, is_loop: Any, n: int) -> Any:
    """Number arcs by the kinds of their ends, of which there are `n`."""
    return (tail * n + head) * 2 + is_loop


def sample_structure(
    kind_probability: np.ndarray,
    edge_probability: np.ndarray,
    rules: Rules,
    rng: np.random.Generator,
) -> Structure:
    """Draw the kind of each node, and the arcs.

    What a row of `kind_probability`, of shape (m, n_kinds), lacks of 1 is the chance
    that the node is absent.
    """
    m = len(edge_probability)
    chain = Chain(
        np.full(m, _ABSENT), np.zeros((m, m), bool), np.zeros((2, m), int), np.arange(m)
    )
    nodes, log_odds = kind_probability.cumsum(axis=1), logit(edge_probability)
    faults = _sweep_nodes(chain, rules, nodes, edge_probability, 0.0, rng)
    faults += _size_faults(0, rules)

    def sweep(severity: float, faults: int) -> int:
        faults += _sweep_nodes(chain, rules, nodes, edge_probability, severity, rng)
        return _sweep_edges(chain, rules, log_odds, severity, faults, rng)

    # A direct draw that happens to have no fault has the right distribution as it is.
    for severity in _SEVERITIES if faults else ():
        if not (faults := sweep(severity, faults)):
            for _ in range(_MIXING_SWEEPS):
                sweep(_FORBIDDING, 0)
            break
    return Structure(chain.kind, chain.arcs, faults)


@jit
def _size_faults(n: int, rules: Rules) -> int:
    """The faults of having `n` nodes, less the one piece that is none."""
    return max(rules.fewest - n, n - rules.most, 0) - (rules.connected and n > 0)


@jit
def _degree_faults(kind: int, n_out: int, n_in: int, rules: Rules) -> int:
    gap = rules.degree_gap
    return max(gap[kind, 0, n_out], gap[kind, 1, n_in], gap[kind, 2, n_out + n_in])


@jit
def _flip_faults(a: int, b: int, chain: Chain, rules: Rules) -> int:
    """The faults that flipping the arc from a to b would add, apart from pieces."""
    kind, degree = chain.kind, chain.degree
    step = -1 if chain.arcs[a, b] else 1
    key = join_keys(kind[a], kind[b], a == b, len(rules.degree_gap))
    change = step * (rules.joins[np.searchsorted(rules.joins, key)] != key)
    change += step * (rules.one_way and a != b and chain.arcs[b, a])
    for node in (a, b):
        n_out, n_in = degree[0, node], degree[1, node]
        change -= _degree_faults(kind[node], n_out, n_in, rules)
        n_out += step * (rules.symmetric or node == a)
        n_in += step * (rules.symmetric or node == b)
        change += _degree_faults(kind[node], n_out, n_in, rules)
        if a == b:
            break
    return change


@jit
def _flip(a: int, b: int, chain: Chain, rules: Rules) -> int:
    """Add or remove the arc from a to b; return the faults that pieces add."""
    arcs, piece = chain.arcs, chain.piece
    for tail, head in ((a, b), (b, a)):
        arcs[tail, head] = not arcs[tail, head]
        step = 1 if arcs[tail, head] else -1
        chain.degree[0, tail] += step
        chain.degree[1, head] += step
        if a == b or not rules.symmetric:
            break
    if not rules.connected or a == b:
        return 0
    if arcs[a, b] or arcs[b, a]:
        old, new = piece[b], piece[a]
        for node in range(len(piece) if old != new else 0):
            if piece[node] == old:
                piece[node] = new
        return -1 if old != new else 0

    # A breadth-first search from a, which mostly meets a neighbour of b at once.
    queue, is_reached = [a], np.zeros(len(piece), np.bool_)
    is_reached[a] = True
    for node in queue:
        for other in range(len(piece)):
            if (arcs[node, other] or arcs[other, node]) and not is_reached[other]:
                if arcs[other, b] or arcs[b, other]:
                    return 0
                is_reached[other] = True
                queue.append(other)
    old = piece[a]
    for node in range(len(piece)):
        if piece[node] == old:
            piece[node] = a if is_reached[node] else b
    return 1


@jit
def _replace_node(
    a: int, kind: int, links: np.ndarray, chain: Chain, rules: Rules
) -> int:
    """Give node a a `kind`, and the arcs out and in of `links`; count added faults."""
    n_others = np.count_nonzero(chain.kind != _ABSENT) - (chain.kind[a] != _ABSENT)
    change = 0
    for sign in (-1, 1):  # Take the node out, and put it back.
        if sign > 0:
            chain.kind[a] = kind
        is_present = chain.kind[a] != _ABSENT
        change += sign * _size_faults(n_others + is_present, rules)
        if not is_present:
            continue
        change += sign * (_degree_faults(chain.kind[a], 0, 0, rules) + rules.connected)
        for b in range(len(chain.kind)):
            for way in range(1 if rules.symmetric or a == b else 2):
                tail, head = (b, a) if way else (a, b)
                if chain.arcs[tail, head] != (sign > 0 and links[way, b]):
                    change += _flip_faults(tail, head, chain, rules)
                    change += _flip(tail, head, chain, rules)
    return change


@jit
def _sweep_nodes(
    chain: Chain,
    rules: Rules,
    cumulative: np.ndarray,
    edge_probability: np.ndarray,
    severity: float,
    rng: np.random.Generator,
) -> int:
    """Offer each node a fresh kind, or absence; return the added faults.

    A node that appears draws its edges too, so Metropolis's rule weighs faults alone.
    """
    m, total = len(chain.kind), 0
    for a in range(m):
        old = chain.kind[a]
        new = int(np.searchsorted(cumulative[a], rng.random(), "right"))
        new = new if new < cumulative.shape[1] else _ABSENT
        if new == old:
            continue
        before = np.empty((2, m), np.bool_)
        after = np.empty((2, m), np.bool_)
        for b in range(m):
            before[0, b], before[1, b] = chain.arcs[a, b], chain.arcs[b, a]
            after[0, b], after[1, b] = before[0, b], before[1, b]
            if old == _ABSENT and (b == a or chain.kind[b] != _ABSENT):
                after[0, b] = rng.random() < edge_probability[a, b]
                after[1, b] = rng.random() < edge_probability[b, a]
        change = _replace_node(a, new, after, chain, rules)
        if severity * change > rng.standard_exponential():
            change += _replace_node(a, old, before, chain, rules)
        total += change
    return total


@jit
def _sweep_edges(
    chain: Chain,
    rules: Rules,
    log_odds: np.ndarray,
    severity: float,
    faults: int,
    rng: np.random.Generator,
) -> int:
    """Draw each edge given all the rest; return how many `faults` there are then."""
    m = len(chain.kind)
    for a in range(m):
        for b in range(a if rules.symmetric else 0, m):
            if chain.kind[a] == _ABSENT or chain.kind[b] == _ABSENT:
                continue
            # The flip is made if it adds fewer faults than this.
            urge = -log_odds[a, b] if chain.arcs[a, b] else log_odds[a, b]
            limit = (urge + rng.logistic()) / severity
            if limit <= -faults:
                continue
            change = _flip_faults(a, b, chain, rules)
            if change - (rules.connected and chain.piece[a] != chain.piece[b]) < limit:
                change += _flip(a, b, chain, rules)
                if change < limit:
                    faults += change
                else:
                    _flip(a, b, chain, rules)
    return faults
