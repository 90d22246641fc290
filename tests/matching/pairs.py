"""Graphs with a planted correspondence, and measures of a matching."""

import networkx as nx
import numpy as np
from hypothesis import strategies as st

from benchmarks._common import permute
from skgraphembed import Graph, as_graphs
from skgraphembed.graph import read_graphs
from skgraphembed.matching._noisy_copy import NoisyCopy

METHODS = ["auto", "graduated", "relaxation", "seriation", "svd", "nearest"]


def shuffled(graph, seed=0, keep=None):
    """A graph, a reordered copy of `keep` of its nodes, and the true index pairs."""
    (graph,) = as_graphs([graph])
    order = np.random.default_rng(seed).permutation(graph.n_nodes)[:keep]
    return graph, permute(graph, order), np.column_stack([order, range(len(order))])


def rewired(graph, n_edges, seed=0):
    """A copy of a networkx graph in which some edges have moved."""
    rng, copy = np.random.default_rng(seed), graph.copy()
    copy.remove_edges_from(rng.permutation(list(graph.edges))[:n_edges])
    copy.add_edges_from(rng.permutation(list(nx.non_edges(graph)))[:n_edges].tolist())
    return copy


def recall(result, truth):
    found = set(map(tuple, result.index_pairs.tolist()))
    return np.mean([tuple(pair) in found for pair in truth.tolist()])


def keeps_every_edge(result, source, target):
    """Whether the smaller graph is matched whole, to nodes that are linked as it is."""
    rows, columns = result.index_pairs.T
    ours, theirs = source.adjacency.toarray(), target.adjacency.toarray()
    return len(rows) == min(len(ours), len(theirs)) and np.array_equal(
        ours[np.ix_(rows, rows)], theirs[np.ix_(columns, columns)]
    )


@st.composite
def awkward_pairs(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    parts = draw(st.sets(st.sampled_from(["labels", "features", "positions"])))
    width, density = draw(st.integers(1, 4)), draw(st.sampled_from([0, 0.3, 1]))
    weights = draw(st.sampled_from([[1], [-2, 1, 1e6]]))
    graphs = []
    for n in draw(st.lists(st.sampled_from([0, 1, 2, 3, 8]), min_size=2, max_size=2)):
        matrix = (rng.random((n, n)) < density) * rng.choice(weights, (n, n))
        matrix = matrix if draw(st.booleans()) else np.maximum(matrix, matrix.T)
        tables = {part: rng.integers(2, size=(n, width)) for part in parts}
        graphs.append(Graph(matrix, **tables))
    return graphs


def noisy_copy(data, model, truth=None):
    """Two graphs as `match` poses them, and the (model, data) `truth` as a node map."""
    graphs, schema = read_graphs([data, model])
    pair = NoisyCopy(graphs, schema, np.empty((0, 2), dtype=int))
    node_map = np.full(pair.n, -1)
    if truth is not None:
        node_map[truth[:, 1]] = pair.model_order.argsort()[truth[:, 0]]
    return pair, node_map[pair.data_order]
