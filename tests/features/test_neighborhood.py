from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import ortho_group

from skgraphembed import Graph
from skgraphembed.features import NeighborhoodFeatures, SubtreeHistogram
from skgraphembed.features._cycles import count_cycles
from skgraphembed.graph import pack, read_graphs


def rich_graph(seed, n=8, directed=False, order=slice(None)):
    rng = np.random.default_rng(seed)

    def pairs(matrix):
        matrix = matrix if directed else np.triu(matrix) + np.triu(matrix, 1).T
        return matrix[order][:, order]

    weights = pairs(rng.normal(size=(n, n)) * (rng.random((n, n)) < 0.35))
    return Graph(
        weights,
        features=rng.normal(size=(n, 2))[order],
        labels=rng.choice(list("abc"), n)[order],
        positions=rng.normal(size=(n, 3))[order],
        edge_labels=pairs(rng.integers(2, size=(n, n)))[weights != 0],
        edge_features=pairs(rng.normal(size=(n, n)))[weights != 0],
        directed=directed,
    )


@pytest.fixture(params=[False, True], ids=["undirected", "directed"])
def directed(request):
    return request.param


@pytest.fixture
def describe(directed):
    step = NeighborhoodFeatures().fit([rich_graph(i, 8, directed) for i in range(10)])
    return lambda *graphs: step.transform(graphs)[-1].features


def test_vectors_follow_their_nodes(describe, directed):
    order = np.random.default_rng(0).permutation(8)
    expected = describe(rich_graph(0, 8, directed))[order]
    assert_allclose(describe(rich_graph(0, 8, directed, order)), expected, atol=1e-12)


@pytest.mark.parametrize("n", [0, 1, 2, 8, 40])
def test_vectors_are_finite_and_do_not_depend_on_the_batch(describe, directed, n):
    others = [rich_graph(size, size, directed) for size in (5, 0, 1, 9)]
    alone = describe(rich_graph(1, n, directed))
    assert_array_equal(describe(*others, rich_graph(1, n, directed)), alone)
    assert np.isfinite(alone).all()
    assert alone.shape == (n, describe(others[0]).shape[1])


@pytest.mark.parametrize(
    "part",
    ["adjacency", "features", "labels", "positions", "edge_labels", "edge_features"],
)
def test_every_part_counts(describe, directed, part):
    graph = rich_graph(0, 8, directed)
    old = getattr(graph, part)
    new = np.full_like(old, old[0, 0]) if "labels" in part else -2 * old
    assert not np.allclose(describe(replace(graph, **{part: new})), describe(graph))


def test_positions_count_only_through_distances(describe, directed):
    graph = rich_graph(0, 8, directed)
    moved = graph.positions @ ortho_group.rvs(3, random_state=0) + 100
    found = describe(replace(graph, positions=moved))
    assert_allclose(found, describe(graph), atol=1e-9)


def test_edges_in_and_out_are_told_apart():
    fan = np.zeros((3, 3))
    fan[0, 1:] = 1
    out, into = NeighborhoodFeatures().fit_transform([fan, fan.T])
    assert_allclose(np.expm1(out.features[:, :2]), [[2, 0], [0, 1], [0, 1]])
    assert_allclose(np.expm1(into.features[:, :2]), [[0, 2], [1, 0], [1, 0]])


def test_hops_are_means_over_a_walk_and_the_context_sums_up_the_graph():
    weights = np.array([[0, 1, -3, 0], [1, 0, 0, 0], [-3, 0, 0, 0], [0, 0, 0, 0]])
    walk = np.array([[0, 0.25, 0.75, 0], [1, 0, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1]])
    X = [Graph(weights, features=[1, 2, 4, 8])]
    own = NeighborhoodFeatures(0, context=False).fit_transform(X)[0].features
    context = np.r_[own.mean(0), own.std(0), own.max(0), np.log1p([4, 4])]
    assert_allclose(
        NeighborhoodFeatures(2, append=True).fit_transform(X)[0].features,
        np.c_[X[0].features, own, walk @ own, walk @ walk @ own, [context] * 4],
    )


def test_the_context_counts_the_commonest_subtrees():
    X = [nx.random_labeled_tree(8, seed=seed) for seed in range(30)]
    histogram = SubtreeHistogram(3)
    counts = histogram.fit_transform(X).toarray()
    step = NeighborhoodFeatures(n_subtrees=5)
    found = [graph.features[0, -5:] for graph in step.fit_transform(X)]
    chosen = np.isin(histogram.vocabulary_, step.subtrees_)
    assert_allclose(found, np.log1p(counts[:, chosen]))
    assert (counts[:, chosen] > 0).sum(0).min() >= (counts[:, ~chosen] > 0).sum(0).max()


def test_rare_labels_share_columns_and_unseen_ones_have_none():
    step = NeighborhoodFeatures(context=False, max_labels=4)
    graph = Graph(labels=[*range(10), 9, 9, 5])
    table = step.fit_transform([graph])[0].features
    assert_array_equal(table.sum(axis=0), [3, 2, 4, 4])
    with pytest.warns(UserWarning, match="77"):
        assert not step.transform([Graph(labels=[77])])[0].features.any()


def test_graphs_that_carry_nothing_still_have_a_size():
    (graph,) = NeighborhoodFeatures().fit_transform([np.zeros((3, 3))])
    assert_allclose(graph.features, np.log1p([[3, 0]] * 3))


def test_what_is_zero_by_symmetry_is_exactly_zero():
    angles = np.arange(7) * 2 * np.pi / 7
    ring = Graph(
        0.1 * nx.to_numpy_array(nx.circulant_graph(7, [1, 2, 3])),
        positions=np.c_[np.cos(angles), np.sin(angles)],
    )
    table = NeighborhoodFeatures().fit_transform([ring])[0].features
    assert np.abs(table[table != 0]).min() > 1e-3


def cycles(graph):
    return count_cycles(pack(*read_graphs([graph])), graph.is_directed())


def test_cycles_agree_with_networkx(directed):
    graph = nx.gnp_random_graph(30, 0.12, seed=0)
    expected = []
    for node in graph:
        depth = nx.single_source_shortest_path_length(graph, node, cutoff=3)
        shells = np.bincount(list(depth.values()), minlength=4)
        steps = [{depth.get(a), depth.get(b)} for a, b in graph.edges]
        four, six = steps.count({1, 2}) - shells[2], steps.count({2, 3}) - shells[3]
        five = steps.count({2})
        expected.append([nx.triangles(graph, node), four, five, six, *shells[2:]])
    if directed:
        one_way = nx.DiGraph()
        one_way.add_nodes_from(graph)
        one_way.add_edges_from(graph.edges)
        graph = one_way
    assert_allclose(cycles(graph), expected)


@pytest.mark.parametrize("length", [3, 4, 5, 6, 7])
def test_a_ring_is_seen_at_its_length(length):
    assert_array_equal(cycles(nx.cycle_graph(length))[0, :4], np.arange(3, 7) == length)


def test_a_hub_has_its_triangles_but_is_not_searched_through():
    counts = cycles(nx.wheel_graph(2000))
    assert_array_equal(counts[:2], [[1999, 0, 0, 0, 0, 0], [2, 0, 0, 0, 2, 2]])


def test_a_walk_stays_where_every_edge_weighs_nothing():
    path = nx.Graph([(0, 1, {"weight": 0}), (1, 2, {"weight": 2})])
    (graph,) = NeighborhoodFeatures(1, context=False).fit_transform([path])
    own, after_a_hop = np.hsplit(graph.features, 2)
    assert_allclose(after_a_hop, own[[0, 2, 1]])
