"""The start and the update of Han, Wilson and Hancock."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.linalg import polar

from skgraphembed import Supergraph
from skgraphembed.supergraph import _initialization
from skgraphembed.supergraph._han_wilson_hancock import svd_update
from skgraphembed.supergraph._likelihood import estimate
from tests.matching.pairs import rewired, shuffled
from tests.supergraph.planted import copies, grouped

GRAPH = nx.gnm_random_graph(16, 45, seed=0)


def edge_error(model):
    """How far the edge probabilities are from 0 or 1, on average."""
    return np.minimum(model.edge_probability_, 1 - model.edge_probability_).mean()


def test_relaxation_merges_damaged_copies_into_their_graph():
    X = [shuffled(rewired(GRAPH, 1, seed), seed)[1] for seed in range(9)]
    model = Supergraph(init="relaxation", max_iter=0, random_state=0).fit(X)
    assert nx.is_isomorphic(model.to_graph().to_networkx(), GRAPH)


@pytest.mark.parametrize(("solver", "n_mended"), [("svd", 6), ("search", 8)])
def test_em_mends_starts_in_which_nodes_are_swapped(solver, n_mended, monkeypatch):
    relaxation_map = _initialization.relaxation_map

    def fit(seed, max_iter):
        rng = np.random.default_rng(seed)

        def careless_map(*arguments):
            node_map, swapped = relaxation_map(*arguments), rng.permutation(16)[:2]
            node_map[swapped] = node_map[swapped[::-1]]
            return node_map

        monkeypatch.setattr(_initialization, "relaxation_map", careless_map)
        model = Supergraph(solver=solver, init="relaxation", max_iter=max_iter)
        return model.set_params(random_state=0).fit(copies(GRAPH, 12))

    mended = 0
    for seed in range(8):
        initial, learned = fit(seed, 0), fit(seed, 50)
        assert edge_error(initial) > max(0.07, 2 * edge_error(learned))
        is_right = nx.is_isomorphic(learned.to_graph().to_networkx(), GRAPH)
        mended += is_right and edge_error(learned) < 0.01
    assert mended >= n_mended  # The SVD step is local, and cannot undo a lost start.


def test_a_step_is_that_of_the_slides():
    state = grouped([shuffled(rewired(GRAPH, 3, k), k)[1] for k in range(6)], [0] * 6)
    state.node_map[[0, 1]] = state.node_map[[1, 0]]
    model = estimate(state.statistics, state.prior, state.encoder)
    m, own = model.sizes[0], state.data.rows < 16
    D, P = np.zeros((16, 16)), model.edge_probability[0, :m, :m] * (1 - np.eye(m))
    D[state.data.rows[own], state.data.columns[own]] = 1
    D += D.T
    Q = np.empty((16, m))
    for a, alpha in np.ndindex(Q.shape):
        support = sum(D[a, b] * P[alpha, state.node_map[b]] for b in range(16))
        Q[a, alpha] = np.exp(support) * model.node_probability[0, alpha]
    R = polar(D.T @ (Q / Q.sum(axis=1, keepdims=True)) @ P)[0]
    S = (R.max(axis=0) == R) & (R.max(axis=1, keepdims=True) == R)
    expected = np.where(S.any(axis=1), S.argmax(axis=1), -1)
    assert_array_equal(svd_update(state.data, 0, state.node_map, model, 0), expected)
