from unittest.mock import Mock

import networkx as nx
import numpy as np
import pytest
from hypothesis import given

from skgraphembed import Graph
from skgraphembed._utils import _parallel
from skgraphembed.datasets import make_graph_classes
from skgraphembed.matching import median_graph, pairwise_distances
from tests.matching.pairs import awkward_pairs, rewired, shuffled


def labelled(n_nodes, seed, directed):
    rng = np.random.default_rng(seed)
    graph = nx.gnp_random_graph(n_nodes, 0.5, seed, directed)
    for attributes in [*graph.nodes.values(), *graph.edges.values()]:
        attributes["label"] = str(rng.choice(["a", "b"]))
    return graph


@pytest.mark.parametrize("directed", [False, True])
def test_small_graphs_get_the_exact_edit_distance(directed):
    graphs = [labelled(n, seed, directed) for seed, n in enumerate([0, 3, 4, 4, 5])]
    same = dict.__eq__
    expected = [
        [nx.graph_edit_distance(g, h, node_match=same, edge_match=same) for h in graphs]
        for g in graphs
    ]
    np.testing.assert_allclose(pairwise_distances(graphs), expected, atol=1e-5)


@pytest.mark.filterwarnings("error")
@given(awkward_pairs())
def test_distances_are_symmetric_and_zero_between_copies(graphs):
    first, second = graphs
    distances = pairwise_distances(graphs, [shuffled(g)[1] for g in graphs])
    assert distances[0, 0] == distances[1, 1] == 0
    assert distances[0, 1] >= abs(first.n_nodes - second.n_nodes) - 1e-5
    assert pairwise_distances([first], [second]) == pairwise_distances(
        [second], [first]
    )


@pytest.mark.parametrize("part", ["adjacency", "features", "positions"])
def test_a_larger_change_of_numbers_is_a_larger_distance(part):
    table, noise = np.random.default_rng(0).random((2, 8, 8))
    graphs = [Graph(**{part: table + size * noise}) for size in (0, 0.05, 0.2)]
    distances = pairwise_distances(graphs)[0]
    assert 0 < distances[1] < distances[2]


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_the_unit_of_the_weights_does_not_matter(unit):
    weights = np.random.default_rng(0).random((3, 5, 5))
    expected = pairwise_distances(weights)
    np.testing.assert_allclose(pairwise_distances(weights * unit), expected, atol=1e-3)


def test_registration_says_which_moves_are_free():
    points = np.random.default_rng(0).random((12, 2))
    graphs = [Graph(positions=points), Graph(positions=5 * points[:, ::-1] + 1)]
    assert pairwise_distances(graphs)[0, 1] == 0
    assert pairwise_distances(graphs, registration="translation")[0, 1] > 5


def test_a_rigid_move_is_free_but_a_change_of_size_is_not():
    points = np.random.default_rng(0).random((12, 2))
    turned, mirrored = points @ [[0.6, 0.8], [-0.8, 0.6]] + 3, points[:, ::-1]
    graphs = [Graph(positions=x) for x in (points, turned, 2 * turned, mirrored)]
    rigid = pairwise_distances(graphs, registration="rigid")[0]
    assert rigid[[1, 3]] == pytest.approx(0, abs=1e-9)
    assert rigid[2] > 5
    handed = pairwise_distances(graphs, reflection=False)[0]
    assert handed[[1, 2]] == pytest.approx(0, abs=1e-9)
    assert handed[3] > 1


def test_a_shift_is_not_charged_for_a_turn_that_it_does_not_make():
    points = np.array([[-1.0, 0], [1, 0]])
    angle = 0.3
    turned = points @ [[np.cos(angle), np.sin(angle)], [0, 0]]
    graphs = [Graph(positions=points), Graph(positions=turned + 5)]
    # Moving a node by half the radius costs 1.
    expected = np.square((turned - points) / 0.5).sum()
    distance = pairwise_distances(graphs, registration="translation")[0, 1]
    assert distance == pytest.approx(expected)


@pytest.mark.parametrize("positions", [False, True])
def test_graphs_of_a_class_are_nearer_whatever_the_batch(positions):
    X, y = make_graph_classes(
        9,
        n_classes=3,
        n_nodes=24,
        deletion=0.05,
        jitter=0.03,
        keep_positions=positions,
        random_state=0,
    )
    distances = pairwise_distances(X)
    same = y[:, None] == y
    assert distances[same & (distances > 0)].mean() < 0.8 * distances[~same].mean()
    np.testing.assert_allclose(
        pairwise_distances(X[:4], X[4:], n_jobs=2), distances[:4, 4:]
    )


def test_the_median_is_the_graph_that_the_others_stray_from():
    center = nx.gnp_random_graph(12, 0.4, 0)
    strays = [shuffled(rewired(center, 2, seed), seed)[1] for seed in range(4)]
    center = shuffled(center)[1]
    assert median_graph([*strays[:2], center, *strays[2:]]) is center


def test_a_graph_past_the_limit_is_named():
    with pytest.raises(ValueError, match=r"Y\[1\] has 5 nodes"):
        pairwise_distances([np.eye(2)], [np.eye(2), np.eye(5)], max_nodes=4)


def test_workers_change_no_distance(monkeypatch):
    monkeypatch.setattr(_parallel, "Parallel", pools := Mock(wraps=_parallel.Parallel))
    X = [nx.gnp_random_graph(9, 0.4, seed) for seed in range(5)]
    assert np.array_equal(pairwise_distances(X, n_jobs=2), pairwise_distances(X))
    assert pools.call_count == 1
