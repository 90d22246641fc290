"""Small collections whose truth is known."""

import networkx as nx
import numpy as np

from benchmarks._common import shuffle_nodes
from skgraphembed import Graph, Supergraph, as_graphs
from skgraphembed.graph import read_graphs
from skgraphembed.supergraph._em import State
from skgraphembed.supergraph._model_selection import plan_fit
from skgraphembed.supergraph._pilots import choose_encoder


def copies(graph, n, seed=0):
    """Shuffled copies of a networkx graph."""
    return shuffle_nodes(as_graphs([nx.to_numpy_array(graph)] * n), seed)


def attributed(n_graphs, seed=0, directed=False):
    """Noisy shuffled copies of a 6-node graph with every kind of attribute."""
    rng = np.random.default_rng(seed)
    ring = np.roll(np.eye(6), 1, axis=1) * np.arange(1, 7)[:, None]
    graphs = []
    for _ in range(n_graphs):
        weights = ring + (ring > 0) * rng.normal(0, 0.1, (6, 6))
        weights = weights if directed else weights + weights.T
        weights[0, 0] = 9
        graphs.append(
            Graph(
                weights,
                features=10 * np.arange(6) + rng.normal(size=6),
                positions=np.column_stack([np.arange(6), np.arange(6) ** 2 / 5])
                + rng.normal(0, 0.05, (6, 2)),
                labels=list("aabbcc"),
                edge_labels=np.where(weights[weights > 0] > 3.5, "heavy", "light"),
                edge_features=-weights,
                directed=directed,
            )
        )
    return shuffle_nodes(graphs, seed)


def correlations(n_graphs, n_nodes, coupling, seed=0):
    """Two classes of correlation matrices, alike but for which nodes are linked."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_graphs) % 2
    series = rng.normal(size=(n_graphs, n_nodes, 80))
    for signals, kind in zip(series, y, strict=True):
        signals[4 * kind + 1] += coupling * signals[4 * kind]
        signals[4 * kind + 3] -= coupling * signals[4 * kind + 2]
    return np.array([np.corrcoef(signals) for signals in series]), y


def blank_state(graphs, *, clustering=False, seed=0, **params):
    """The state of a fit to `graphs` before any has joined a supergraph."""
    params = Supergraph(correspondence="search").get_params() | params
    graphs, schema = read_graphs(graphs)
    rng, y = np.random.default_rng(seed), np.zeros(len(graphs), dtype=int)
    encoder = choose_encoder(graphs, y, schema, params, rng)
    plan = plan_fit(encoder, graphs, params, clustering)
    return State(encoder.encode(graphs), encoder, plan, rng)


def grouped(graphs, components, **options):
    """A state in which each graph is aligned to the first of its given component."""
    state, components = blank_state(graphs, **options), np.asarray(components)
    first = np.unique(components, return_index=True)[1]
    state.seed(first, components[first])
    rest = np.delete(np.arange(len(components)), first)
    aligned = state.align(np.column_stack([rest, components[rest]]))
    state.attach(rest, components[rest], aligned)
    return state
