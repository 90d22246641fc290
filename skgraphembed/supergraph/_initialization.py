"""The supergraphs that EM starts from: a pool matched in pairs, which others join."""

import numpy as np

from ._alignment import all_pairs
from ._clustering import cluster
from ._em import State, run_em
from ._han_wilson_hancock import relaxation_map
from ._model_selection import MOST_COMPONENTS, choose_components
from ._pool import Pool

_SPARE_POOLS = 3  # Tried, of larger graphs, while a pool shows next to no structure,
_WEAK_STRUCTURE = 0.3  # which is this many nats a node.
# So many graphs in one supergraph show that a class has one mode.
_UNDIVIDED_GRAPHS = 6


def initialize(state: State, graphs: np.ndarray) -> State:
    """Build the initial supergraphs of `graphs`, from a `state` that has none."""
    plan, encoder, blank = state.plan, state.encoder, state.copy()
    graphs = state.rng.permutation(graphs)
    if plan.relax and plan.n_components == 1:
        return _merge_by_relaxation(blank, graphs, np.zeros_like(graphs))

    # Young supergraphs are too vague to overrule a given correspondence.
    if encoder.correspondence == "auto":
        state.encoder = encoder._replace(correspondence="ids")
    state = (cluster if plan.clustering else _learn_from_pool)(state, graphs)
    state.absorb(graphs[state.component[graphs] < 0])
    state.encoder = encoder
    if plan.relax:
        graphs = graphs[np.argsort(state.component[graphs], kind="stable")]
        return _merge_by_relaxation(blank, graphs, state.component[graphs])
    return state


def extend(state: State, graphs: np.ndarray) -> None:
    """Merge more `graphs` into the supergraphs."""
    if state.plan.relax and state.n_components == 1:
        _merge_by_relaxation(state, graphs, np.zeros_like(graphs))
    else:
        state.absorb(graphs if len(state.members) else _add_components(state, graphs))


def _merge_by_relaxation(
    state: State, graphs: np.ndarray, components: np.ndarray
) -> State:
    for graph, component in zip(graphs[:, None], components[:, None], strict=True):
        if component[0] >= state.n_components:
            state.seed(graph, component)
        else:
            supergraph = state.statistics.take(component)
            state.place(
                graph, component, relaxation_map(state.data, graph[0], supergraph)
            )
    return state


def _learn_from_pool(blank: State, graphs: np.ndarray) -> State:
    """Make supergraphs of the first few `graphs`, or failing that of larger ones."""

    def merged(pool: np.ndarray) -> State:
        return choose_components(Pool(blank, pool).merge, len(pool), plan)

    plan, size = blank.plan, blank.plan.pool_size
    state = merged(graphs[:size])
    if not plan.doubtful or plan.svd:
        return state
    if len(state.members) < len(state.component):  # Others will be set against it.
        state = run_em(state)[0]

    # Noisy edges can hide the structure from one pool. Large graphs lack fewest nodes.
    spare = graphs[size : (1 + 2 * _SPARE_POOLS) * size]
    spare = spare[np.argsort(-blank.data.sizes[spare], kind="stable")]
    for start in range(0, len(spare) // 2 - size + 1, size):
        if not plan.max_iter or state.structure() > _WEAK_STRUCTURE:
            break
        other = run_em(merged(spare[start : start + size]))[0]
        state = max(state, other, key=State.structure)
    return state


def _add_components(state: State, graphs: np.ndarray) -> np.ndarray:
    """Start supergraphs from the `graphs` that fit worst, if there is room for more.

    Earlier batches are gone, so they cannot be divided again. Returns the other graphs.
    """
    plan, counts = state.plan, state.statistics.n_graphs
    wanted = plan.n_components or 1
    undivided = len(counts) == 1 and counts[0] >= _UNDIVIDED_GRAPHS
    if not (plan.n_components or undivided or plan.anneal or state.encoder.n_fixed):
        wanted = MOST_COMPONENTS
    if wanted <= len(counts):
        return graphs
    pool = graphs[: plan.pool_size]
    scores = state.align(all_pairs(pool, len(counts))).log_likelihood
    excess = scores.reshape(-1, len(pool)).max(axis=0) - state.data.unstructured[pool]
    worst = np.argsort(excess / (state.data.sizes[pool] + 1), kind="stable")
    worst = worst[: wanted - len(counts)]
    state.seed(pool[worst], len(counts) + np.arange(len(worst)))
    return np.delete(graphs, worst)
