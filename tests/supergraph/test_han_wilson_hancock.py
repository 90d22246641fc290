"""The start and the update of Han, Wilson and Hancock."""

import networkx as nx
import numpy as np
import pytest

from skgraphembed import Supergraph
from skgraphembed.supergraph import _initialization
from tests.matching.pairs import rewired, shuffled
from tests.supergraph.planted import copies

GRAPH = nx.gnm_random_graph(16, 45, seed=0)


def edge_error(model):
    """How far the edge probabilities are from 0 or 1, on average."""
    return np.minimum(model.edge_probability_, 1 - model.edge_probability_).mean()


def test_relaxation_merges_damaged_copies_into_their_graph():
    X = [shuffled(rewired(GRAPH, 1, seed), seed)[1] for seed in range(9)]
    model = Supergraph(init="relaxation", max_iter=0, random_state=0).fit(X)
    assert nx.is_isomorphic(model.to_graph().to_networkx(), GRAPH)


@pytest.mark.parametrize("solver", ["svd", "search"])
def test_em_mends_a_start_in_which_nodes_are_swapped(solver, monkeypatch):
    rng, relaxation_map = np.random.default_rng(0), _initialization.relaxation_map

    def careless_map(*arguments):
        node_map, swapped = relaxation_map(*arguments), rng.permutation(16)[:2]
        node_map[swapped] = node_map[swapped[::-1]]
        return node_map

    monkeypatch.setattr(_initialization, "relaxation_map", careless_map)
    X = copies(GRAPH, 12)
    initial, learned = (
        Supergraph(solver=solver, init="relaxation", max_iter=n, random_state=0).fit(X)
        for n in (0, 50)
    )
    assert edge_error(initial) > 0.07
    assert edge_error(learned) < 0.01
    assert nx.is_isomorphic(learned.to_graph().to_networkx(), GRAPH)
