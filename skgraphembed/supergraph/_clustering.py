"""Clustering graphs: cut them into many small, pure pieces, and merge those.

Pieces are merged for either of two reasons. They may be variants of one kind, much
nearer to each other than to the graphs at large. Or their difference may be luck, so
that one supergraph predicts held-out graphs as well as the two do.

From edges alone, small pieces are not pure, and annealing makes any of them look real.
There the pool is divided into ever more clusters instead.
"""

import numpy as np
from scipy.spatial.distance import squareform

from .._utils import rank_in_group
from ..matching._engine import POLISH
from ._alignment import all_pairs
from ._em import State, prune, realign, run_em
from ._model_selection import GRAPHS_PER_COMPONENT, choose_components, held_out_fit
from ._pool import Pool

_PIECES = 32  # Of the pool, at most.
# A new piece must save the graphs that it draws this share of their usual divergence.
_NOVEL = 0.4
# Variants of one kind stay below a share of it too. Small kinds are alike by chance, so
# that rises with the nodes: to a half at the first number, and no more past the second.
_CHANCE_NODES, _LARGE_NODES = 10, 24
_LUCKY_SEED = 0.8  # Nats a node that some pair of graphs gains, from edges alone.
_LEAST_DIVERGENCE = 1e-9  # Pieces of equal graphs have none.
_SEEDS_AT_ONCE, _FEWEST_DRAWN = 16, 2  # A seed that draws fewer is an outlier.
_STANDARD_ERRORS = 1.5  # Within which a loss is noise.
# A few graphs, picked for being alike, have the luck of so many; or of half of all.
_LUCKY_GRAPHS = 6
_COMPARED_GRAPHS = 16  # Of each piece; enough for a mean.


def cluster(blank: State, graphs: np.ndarray) -> State:
    """Put `graphs`, which are in random order, into a supergraph for each cluster."""
    plan = blank.plan
    pool, others = np.split(graphs, [plan.pool_size])
    if plan.doubtful:
        state = _settled(choose_components(Pool(blank, pool).merge, len(pool), plan))
    else:
        state = first_pieces(blank, pool)
    if len(others):
        _add_others(state, others)
        state = _settled(state)
    state = _reassigned(state)
    if plan.n_components:
        state = _merge_to(state, plan.n_components)
    elif not plan.doubtful:
        state = _merge_variants(state)
        while state.n_components > 1 and (merged := _merge_by_fit(state)):
            state = merged
    return _reassigned(state)


def first_pieces(blank: State, pool: np.ndarray) -> State:
    """Many small supergraphs, of the graphs in the `pool`."""
    n_pieces = min(int(len(pool) / GRAPHS_PER_COMPONENT), _PIECES)
    return _settled(
        Pool(blank, pool).merge(max(n_pieces, blank.plan.n_components or 1))
    )


def _settled(state: State) -> State:
    """Let graphs that were just placed find their alignments."""
    if state.plan.doubtful and not state.plan.svd:
        return run_em(state)[0]
    realign(state, state.plan.budget)
    prune(state)
    realign(state, POLISH)
    return state


def _scores(state: State, graphs: np.ndarray) -> np.ndarray:
    """Held-out log-likelihoods, of shape (n_components, n_graphs)."""
    own = state.component[graphs] == np.arange(state.n_components)[:, None]
    scores = own * state.held_out[graphs]
    if not own.all():
        pairs = all_pairs(graphs, state.n_components)[~own.ravel()]
        scores[~own] = state.align(pairs).log_likelihood
    return scores


def _add_others(state: State, graphs: np.ndarray) -> None:
    """Add `graphs`, with a new piece for each kind among them that the pool missed.

    The graphs that fit worst are tried as seeds, until none of them is of a new kind.
    """
    sizes, random = state.data.sizes[graphs] + 1, state.data.unstructured[graphs]
    scores = (_scores(state, graphs) - random) / sizes
    piece, best = scores.argmax(axis=0), scores.max(axis=0)
    least_gain = max(_NOVEL * np.mean(best - scores), _LUCKY_SEED * state.plan.doubtful)
    seeds: list[int] = []
    untried, n_before = np.arange(len(graphs)), -1
    while len(seeds) > n_before and len(untried):
        n_before = len(seeds)
        tried, untried = np.split(untried[np.argsort(best[untried])], [_SEEDS_AT_ONCE])
        singles = state.copy()
        singles.seed(graphs[tried], state.n_components + np.arange(len(tried)))
        pairs = all_pairs(graphs, len(tried)) + np.array([0, state.n_components])
        scores = singles.align(pairs).log_likelihood.reshape(len(tried), -1)
        for seed, score in zip(tried, (scores - random) / sizes, strict=True):
            drawn = np.setdiff1d(np.flatnonzero(score > best + least_gain), seed)
            if len(drawn) >= _FEWEST_DRAWN:
                piece[score > best] = piece[seed] = state.n_components + len(seeds)
                best = np.maximum(best, score)
                best[seed] = np.inf
                seeds.append(seed)
    if seeds:
        state.seed(graphs[seeds], piece[seeds])
    state.move(np.delete(graphs, seeds), np.delete(piece, seeds))


def _reassigned(state: State) -> State:
    """Move each graph to the supergraph that suits it best, and drop the deserted."""
    graphs, counts = state.members, state.statistics.n_graphs
    scores = _scores(state, graphs)
    # Nothing can be said for a graph's own supergraph if it is alone in it.
    own = state.component[graphs] == np.arange(len(counts))[:, None]
    scores += np.log(np.maximum(counts[:, None] - own, np.finfo(float).tiny))
    kept = np.arange(len(counts))
    while len(kept) > (state.plan.n_components or 1):
        drawn = np.bincount(scores[kept].argmax(axis=0), minlength=len(kept))
        if drawn.min() >= _FEWEST_DRAWN:
            break
        kept = np.delete(kept, drawn.argmin())
    target = scores[kept].argmax(axis=0)
    # Each supergraph keeps the graph that least wants to leave, so none is left empty.
    staying = np.where(own, scores - scores.max(axis=0), -np.inf).argmax(axis=1)
    target[staying[kept]] = np.arange(len(kept))
    state.dissolve(np.setdiff1d(np.arange(len(counts)), kept))
    moving = target != state.component[graphs]
    state.move(graphs[moving], target[moving])
    return _settled(state) if moving.any() else state


def _divergences(state: State) -> np.ndarray:
    """At [a, b], the nats a node that the graphs of a lose under the supergraph b."""
    graphs = state.rng.permutation(state.members)
    graphs = graphs[rank_in_group(state.component[graphs]) < _COMPARED_GRAPHS]
    own = state.component[graphs] == np.arange(state.n_components)[:, None]
    fits = own @ _scores(state, graphs).T
    n_nodes = own @ (state.data.sizes[graphs] + 1)
    return np.maximum(fits.diagonal()[:, None] - fits, 0) / n_nodes[:, None]


def _merged(state: State, groups: np.ndarray) -> State:
    """Merge the supergraphs that have the same entry in `groups` into their largest."""
    order = np.argsort(-state.statistics.n_graphs, kind="stable")
    kept = np.sort(order[rank_in_group(groups[order]) == 0])
    target = (groups[:, None] == groups[kept]).argmax(axis=1)[state.component]
    state = state.copy()
    freed = state.dissolve(np.setdiff1d(order, kept))
    state.move(freed, target[freed])
    return _settled(state)


def _relative_divergences(state: State) -> np.ndarray:
    """The `_divergences`, as shares of each piece's usual one."""
    divergence = _divergences(state)
    return divergence / (divergence.mean(axis=1, keepdims=True) + _LEAST_DIVERGENCE)


def _merge_to(state: State, n_kinds: int) -> State:
    """Merge the pieces into a given number, by Ward's linkage."""
    from scipy.cluster.hierarchy import cut_tree, ward

    if state.n_components <= n_kinds:
        return state
    relative = _relative_divergences(state)
    tree = ward(squareform(relative + relative.T, checks=False))
    return _merged(state, cut_tree(tree, n_kinds).ravel())


def _merge_variants(state: State) -> State:
    """Merge the pieces that are near, beside their usual distance from the others."""
    from scipy.cluster.hierarchy import average, cut_tree

    if state.n_components == 1:
        return state
    relative = _relative_divergences(state)
    tree = average(squareform(np.minimum(relative, relative.T), checks=False))
    size = min(state.data.sizes[state.members].mean(), _LARGE_NODES)
    n_kinds = 1 + np.count_nonzero(tree[:, 2] > size / (size + _CHANCE_NODES))
    return _merged(state, cut_tree(tree, n_kinds).ravel())


def _merge_by_fit(state: State) -> State | None:
    """Merge mutually nearest pieces that lose no more than luck gave them, if any."""
    pieces = np.arange(state.n_components)
    divergence = _divergences(state)
    distance = np.minimum(divergence, divergence.T)
    np.fill_diagonal(distance, np.inf)
    nearest = distance.argmin(axis=1)
    is_first = (nearest[nearest] == pieces) & (pieces < nearest)
    pairs = np.column_stack([pieces, nearest])[is_first]

    def merge(chosen: np.ndarray) -> State:
        groups = pieces.copy()
        groups[chosen[:, 1]] = chosen[:, 0]
        return _merged(state, groups)

    trial = merge(pairs)
    loss = held_out_fit(state) - held_out_fit(trial)
    losses = [loss[np.isin(state.component, pair)] for pair in pairs]
    totals = np.array([own.sum() for own in losses])
    noise = _STANDARD_ERRORS * np.sqrt([own.var() * len(own) for own in losses])
    # Luck goes by the smaller piece, or a common kind would swallow a rare one.
    smaller = state.statistics.n_graphs[pairs].min(axis=1)
    luck = state.plan.slack * 2 * (smaller + min(_LUCKY_GRAPHS, len(loss) / 2))
    is_luck = totals <= np.maximum(luck, noise)
    if not is_luck.any():
        return None
    return trial if is_luck.all() else merge(pairs[is_luck])
