"""The supergraphs that EM starts from: a pool matched in pairs, which others join."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from .._utils import group_of_row, make_offsets
from ._alignment import all_pairs
from ._em import State, realign, run_em
from ._han_wilson_hancock import relaxation_map
from ._model_selection import MOST_COMPONENTS, choose_components, held_out_weights

_VOTING_ROUNDS = 5  # The votes settle in a few.
_FAILED_PAIRS = 0.25  # How badly this share of the pairs match tells nothing.
_SPARE_POOLS = 3  # Tried, of larger graphs, while a pool shows next to no structure,
_WEAK_STRUCTURE = 0.3  # which is this many nats a node.
# So many graphs in one supergraph show that a class has one mode.
_UNDIVIDED_GRAPHS = 6


def initialize(state: State, graphs: np.ndarray) -> State:
    """Build the initial supergraphs of `graphs`, from a `state` that has none."""
    plan, encoder, blank = state.plan, state.encoder, state.copy()
    graphs = state.rng.permutation(graphs)
    if plan.relax and plan.numbers == (1,):
        return _merge_by_relaxation(blank, graphs, np.zeros_like(graphs))

    # Young supergraphs are too vague to overrule a given correspondence.
    if encoder.correspondence == "auto":
        state.encoder = encoder._replace(correspondence="ids")
    state = _learn_from_pool(state, graphs)
    state.absorb(graphs[state.component[graphs] < 0])
    for _ in range(plan.reassign_rounds if state.n_components > 1 else 0):
        realign(state, plan.budget)
        if not _reassign(state):
            break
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
    clusters = plan.reassign_rounds and state.n_components > 1
    if not plan.refine_pool or plan.svd:
        return state
    if len(graphs) > size or clusters:
        state = run_em(state)[0]

    # Noisy edges can hide the structure from one pool. Large graphs lack fewest nodes.
    spare = graphs[size : (1 + 2 * _SPARE_POOLS) * size]
    spare = spare[np.argsort(-blank.data.sizes[spare], kind="stable")]
    for start in range(0, len(spare) // 2 - size + 1, size):
        if clusters or not plan.max_iter or state.structure() > _WEAK_STRUCTURE:
            break
        other = run_em(merged(spare[start : start + size]))[0]
        state = max(state, other, key=State.structure)
    return state


def _reassign(state: State) -> bool:
    """Move each graph to the supergraph that suits it best; say whether any moved."""
    graphs, (own, log_weights) = state.members, held_out_weights(state)
    aligned = state.align(all_pairs(graphs, state.n_components)[~own.ravel()])
    scores = own * state.held_out[graphs]
    scores[~own] = aligned.log_likelihood
    scores += log_weights
    target = scores.argmax(axis=0)
    # Each supergraph keeps the graph that least wants to leave, so none is left empty.
    staying = np.where(own, scores - scores.max(axis=0), -np.inf).argmax(axis=1)
    target[staying] = np.arange(state.n_components)
    moving = np.flatnonzero(target != state.component[graphs])
    if len(moving):
        rows = (~own).cumsum().reshape(own.shape)[target[moving], moving] - 1
        state.attach(graphs[moving], target[moving], aligned.take(rows))
    return bool(len(moving))


def _add_components(state: State, graphs: np.ndarray) -> np.ndarray:
    """Start supergraphs from the `graphs` that fit worst, if there is room for more.

    Earlier batches are gone, so they cannot be divided again. Returns the other graphs.
    """
    plan, counts = state.plan, state.statistics.n_graphs
    wanted = plan.numbers[0]
    undivided = len(counts) == 1 and counts[0] >= _UNDIVIDED_GRAPHS
    if plan.numbers[1:] and not (undivided or plan.anneal or state.encoder.n_fixed):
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


class Pool:
    """The best map between every two `graphs`, each taken as a supergraph of its own.

    Nodes are numbered in canonical order, as a supergraph that one graph seeds has
    them, so nothing here depends on the order in which they were given.
    """

    def __init__(self, blank: State, graphs: np.ndarray) -> None:
        self.blank, self.graphs, self.sizes = blank, graphs, blank.data.sizes[graphs]
        own, nodes = np.arange(len(graphs)), np.arange(self.sizes.max() + 1)
        self.similarity = np.zeros((len(own), len(own)))
        # An unmatched node maps to -1, and so does the extra node -1.
        self.maps = np.full((len(own), len(own), len(nodes)), -1, dtype=np.int32)
        self.maps[own, own] = np.where(nodes < self.sizes[:, None], nodes, -1)
        if len(graphs) < 2:
            return

        singles = blank.copy()
        singles.seed(graphs, own)
        model, data = np.triu_indices(len(own), 1)
        aligned = singles.align(np.column_stack([graphs[data], model]))
        excess = aligned.log_likelihood - blank.data.unstructured[graphs[data]]
        self.similarity[data, model] = self.similarity[model, data] = excess
        if not blank.encoder.n_fixed:
            matched = aligned.node_map >= 0
            pair = group_of_row(make_offsets(aligned.sizes))[matched]
            i = singles.node_map[singles.nodes_of(graphs[data])][matched]
            g, h, j = data[pair], model[pair], aligned.node_map[matched]
            self.maps[g, h, i], self.maps[h, g, j] = j, i

    def merge(self, n_clusters: int) -> State:
        """A supergraph for each cluster, laid out on its most central graph."""
        state = self.blank.copy()
        graphs = self.graphs
        labels = self._cluster(n_clusters)
        member = labels == np.arange(labels.max() + 1)[:, None]
        centers = np.where(member, member @ self.similarity, -np.inf).argmax(axis=1)
        state.seed(graphs[centers], labels[centers])
        maps = self.maps[np.arange(len(graphs)), centers[labels]]
        if state.plan.vote:
            for inside, center in zip(member, centers, strict=True):
                maps[inside] = self._vote(np.flatnonzero(inside), center)

        order = np.argsort(labels, kind="stable")
        if len(rest := order[~np.isin(order, centers)]):
            node_map = np.empty_like(state.node_map)
            used = np.arange(maps.shape[1]) < self.sizes[rest, None]
            node_map[state.nodes_of(graphs[rest], canonical=True)] = maps[rest][used]
            state.place(
                graphs[rest], labels[rest], node_map[state.nodes_of(graphs[rest])]
            )
        return state

    def _cluster(self, n_clusters: int) -> np.ndarray:
        """Cluster the graphs by the leading eigenvectors of their similarities."""
        n_graphs = len(self.graphs)
        if n_clusters in (1, n_graphs):
            return np.arange(n_graphs) % n_clusters
        from scipy.cluster.hierarchy import cut_tree, ward

        others = ~np.eye(n_graphs, dtype=bool)
        kernel = self.similarity / np.sqrt(np.outer(self.sizes + 1, self.sizes + 1))
        kernel = np.maximum(kernel, np.quantile(kernel[others], _FAILED_PAIRS))
        level = kernel.mean(axis=1, where=others)  # Some graphs match everything well.
        kernel = (kernel - level - level[:, None] + level.mean()) * others
        values, vectors = np.linalg.eigh(kernel + np.diag(kernel.max(axis=1)))
        points = (vectors * np.maximum(values, 0))[:, -max(n_clusters - 1, 2) :]
        points /= np.linalg.norm(points, axis=1, keepdims=True) + 1e-12

        return cut_tree(ward(points), n_clusters).ravel()

    def _vote(self, members: np.ndarray, center: int) -> np.ndarray:
        """Maps onto `center` that are cycle-consistent with those by way of `members`.

        From edges alone a single map is mostly wrong, but its errors are its own.
        """
        maps, onto = self.maps[np.ix_(members, members)], self.maps[members, center]
        n_members, _, width = maps.shape
        cells = np.arange(n_members * width).reshape(n_members, 1, width) * width
        for _ in range(_VOTING_ROUNDS):
            by_way = onto[np.arange(n_members)[:, None], maps]
            votes = np.bincount(
                (cells + by_way)[by_way >= 0], minlength=cells.size * width
            )
            for row, table in enumerate(votes.reshape(n_members, width, width)):
                if members[row] != center:
                    i, a = linear_sum_assignment(table, maximize=True)
                    onto[row] = np.where(table[i, a] > 0, a, -1)
        return onto
