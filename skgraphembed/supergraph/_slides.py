"""The start and the update of Han, Wilson and Hancock, which see only the edges."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

from ..graph import Graph
from ._model import estimate
from ._training import Training


def _adjacency(state: Training, graph: int) -> np.ndarray:
    """A graph's 0/1 adjacency without loops, with its nodes in canonical order."""
    batch = state.batch
    first, last = batch.offsets[graph : graph + 2]
    edges = slice(*batch.edge_offsets[graph : graph + 2])
    adjacency = np.zeros((last - first, last - first))
    adjacency[batch.rows[edges] - first, batch.columns[edges] - first] = 1
    if not state.encoding.schema.directed:
        adjacency = np.maximum(adjacency, adjacency.T)
    np.fill_diagonal(adjacency, 0)
    order = batch.bank.order[first:last]
    return adjacency[np.ix_(order, order)]


def _order(state: Training, graph: int) -> np.ndarray:
    return state.batch.bank.order[slice(*state.batch.offsets[graph : graph + 2])]


def merge_by_relaxation(
    state: Training, graphs: np.ndarray, owners: np.ndarray
) -> None:
    """Match each graph to the structure common to those before it, and merge it in."""
    from ..matching import match

    for graph, owner in zip(graphs, owners, strict=True):
        if owner >= state.n_models or not state.statistics.n_graphs[owner]:
            state.seed(np.array([graph]), np.array([owner]))
            continue
        statistics = state.statistics
        m = statistics.sizes(state.encoding.n_fixed)[owner]
        common = (
            2 * statistics.edge_sum[owner, :m, :m, 0]
            > statistics.pair_count[owner, :m, :m]
        )
        data = Graph(_adjacency(state, graph))
        pairs = match(
            data, Graph(common), method="relaxation", random_state=0
        ).index_pairs
        slots = np.full(data.n_nodes, -1)
        slots[_order(state, graph)[pairs[:, 0]]] = pairs[:, 1]
        state.place(np.array([graph]), np.array([owner]), slots)


def realign_by_svd(state: Training) -> None:
    """Take posteriors Q, then round the orthogonal factor of D'QP to a matching."""
    from ..matching._classic import svd_step

    model = estimate(state.statistics, state.prior, state.encoding)
    graphs, maps = state.members, []
    for graph, owner in zip(graphs, state.owner[graphs], strict=True):
        order, m = _order(state, graph), model.sizes[owner]
        slots = np.full(len(order), -1)
        if len(order) and m:
            data = _adjacency(state, graph)
            edges = model.edge_probability[owner, :m, :m] * (1 - np.eye(m))
            assigned = state.slots[
                state.batch.offsets[graph] + order, None
            ] == np.arange(m)
            support = data @ assigned @ edges.T + np.log(
                model.node_probability[owner, :m]
            )
            rotation = svd_step(data, softmax(support, axis=1), edges)
            rows, columns = linear_sum_assignment(rotation, maximize=True)
            slots[order[rows]] = columns
        maps.append(slots)
    state.place(graphs, state.owner[graphs], np.concatenate(maps))
