"""Dividing graphs among supergraphs, and choosing how many there are."""

import numpy as np

from ._alignment import all_pairs
from ._pairs import Pairs
from ._training import Training

_MOST_COMPONENTS = 16
# Pools are for graphs of this size; larger graphs get smaller ones.
_USUAL_SIZE = 40


def pool_size(state: Training) -> int:
    """How many graphs are matched pair by pair, to find the supergraphs."""
    wanted = state.options.n_components
    if wanted == 1:
        size = 24
    elif state.options.clustering:
        size = 96
    else:
        size = 64 if state.encoding.effort == "polish" else 32
    size = int(size * min(_USUAL_SIZE / max(state.batch.sizes.mean(), 1), 1) ** 0.75)
    return max(size, 8 if isinstance(wanted, str) else 8 * wanted)


def _log_weights(state: Training, own: np.ndarray) -> np.ndarray:
    """The mixture's log weights, as each member sees them when it is left out."""
    counts = np.maximum(state.statistics.n_graphs[:, None] - own, 0.5)
    return np.log(counts / counts.sum(axis=0))


def _membership(state: Training) -> np.ndarray:
    return state.owner[state.members] == np.arange(state.n_models)[:, None]


def _held_out_fit(state: Training) -> np.ndarray:
    """Minus each member's code length, in a code that was made without it."""
    own = _membership(state)
    return state.held_out[state.members] + (_log_weights(state, own) * own).sum(axis=0)


def reassign(state: Training) -> bool:
    """Move each graph to the supergraph that suits it best; say whether any moved."""
    graphs, own = state.members, _membership(state)
    if state.n_models == 1:
        return False
    aligned = state.solve(all_pairs(graphs, state.n_models)[~own.ravel()])
    # A graph's companions have adapted to it, most of all where maps are in doubt.
    flattery = 0.15 * state.is_rugged * state.batch.sizes[graphs]
    scores = own * (state.held_out[graphs] - flattery)
    scores[~own] = aligned.log_likelihood
    scores += _log_weights(state, own)
    target = scores.argmax(axis=0)
    # Each supergraph keeps its most loyal graph, so that none is left empty.
    anchors = np.where(own, scores - scores.max(axis=0), -np.inf).argmax(axis=1)
    target[anchors] = np.arange(state.n_models)
    moving = np.flatnonzero(target != state.owner[graphs])
    if len(moving):
        rows = (~own).cumsum().reshape(own.shape)[target[moving], moving] - 1
        state.attach(graphs[moving], target[moving], aligned.take(rows))
    return bool(len(moving))


def _as_good(fit: np.ndarray, best: np.ndarray, slack: float) -> bool:
    """Whether a mean is within `slack` and a standard error of the best."""
    shortfall = best - fit
    return bool(shortfall.mean() <= slack + shortfall.std() / np.sqrt(len(fit)))


def _best_number(pairs: Pairs, blank: Training) -> Training:
    """Try ever more supergraphs, and compare their codes for held-out graphs.

    Of the numbers that are about as good as the best, clusters should be the fewest,
    while a class is told best by the most. That is not so where matches from edges
    alone are in doubt: graphs that match by luck then look like a cluster.
    """
    most = int(np.clip(len(pairs.graphs) / 2.4, 1, _MOST_COMPONENTS))
    clustering, rugged = blank.options.clustering, blank.is_rugged
    numbers = (
        range(1, most + 1)
        if clustering
        else sorted({min(2**k, most) for k in range(5)})
    )
    fewest = clustering or rugged
    size = pairs.sizes.mean()
    slack = size * (min(size / 200, 0.15) if clustering else 0.4 * rugged)
    fits: list[np.ndarray] = []
    states = []
    for number in numbers:
        state = pairs.merged(pairs.clusters(number))
        for _ in range(2 if fewest or number < 3 else 1):
            state.realign("polish")
        fit = _held_out_fit(state)
        # A graph that is alone in its cluster cannot be held out of it.
        alone = state.statistics.n_graphs[state.owner[state.members]] == 1
        fits.append(np.where(alone, fits[-1], fit) if fits else fit)
        states.append(state)
        best = max(fits, key=np.sum)
        # Beside large differences between clusters, small ones within them are noise.
        minor = clustering * 0.04 * (best - fits[0]).mean()
        good = [k for k, fit in enumerate(fits) if _as_good(fit, best, slack + minor)]
        chosen = good[0 if fewest else -1]
        if len(fits) - chosen > 1 + fewest + clustering:
            break
    return states[chosen]


def sprout(state: Training, graphs: np.ndarray) -> np.ndarray:
    """Start supergraphs from the `graphs` that fit worst, if there is room for more.

    Earlier batches are gone, so they cannot be divided again. Returns the other graphs.
    """
    wanted = state.options.n_components
    if isinstance(wanted, str):
        undivided = state.n_models == 1 and state.statistics.n_graphs[0] >= 6
        settled = undivided or state.is_rugged or state.encoding.n_fixed
        wanted = 1 if settled else _MOST_COMPONENTS
    n_new = wanted - state.n_models
    if n_new <= 0:
        return graphs
    pool = graphs[: pool_size(state)]
    scores = state.solve(all_pairs(pool, state.n_models)).log_likelihood
    excess = scores.reshape(-1, len(pool)).max(axis=0) - state.batch.unstructured[pool]
    worst = np.argsort(excess / (state.batch.sizes[pool] + 1), kind="stable")[:n_new]
    state.seed(pool[worst], state.n_models + np.arange(len(worst)))
    return np.delete(graphs, worst)


def partition(blank: Training, graphs: np.ndarray) -> Training:
    """Merge a pool of `graphs` into as many supergraphs as the options ask for."""
    pairs, wanted = Pairs(blank, graphs), blank.options.n_components
    if isinstance(wanted, str):
        return _best_number(pairs, blank)
    return pairs.merged(pairs.clusters(min(wanted, len(graphs))))
