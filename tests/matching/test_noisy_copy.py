"""The model of a noisy copy, against its densities and planted noise."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal, norm

from skgraphembed import Graph
from skgraphembed.datasets import make_graph_pair
from skgraphembed.matching._edge_matching import assess
from tests.matching.pairs import noisy_copy, rewired, shuffled


def same_order(data, model):
    return noisy_copy(data, model, np.tile(np.arange(data.n_nodes), (2, 1)).T)


def test_node_gains_are_log_ratios_of_copied_to_unrelated():
    rng = np.random.default_rng(0)
    pair, _ = noisy_copy(
        *(
            Graph(labels=rng.integers(3, size=n), features=rng.normal(size=n))
            for n in (7, 9)
        )
    )
    trust = pair.initial_reliability._replace(
        label_fidelity=np.array([0.8]), feature_correlation=np.array([0.6])
    )
    codes, scores = pair.labels[:, 0], pair.features[:, 0]
    copied = multivariate_normal(cov=[[1, 0.6], [0.6, 1]])
    for (i, a), gain in np.ndenumerate(pair.node_gain(trust)):
        both, share = scores[[i, 7 + a]], np.mean(codes == codes[i])
        by_feature = 0.02 + 0.98 * copied.pdf(both) / norm.pdf(both).prod()
        by_label = 0.2 + 0.8 * (codes[i] == codes[7 + a]) / share
        assert gain == pytest.approx(np.log(by_feature * by_label))


def test_planted_noise_is_estimated_from_the_true_map():
    rng, graph = np.random.default_rng(0), nx.gnm_random_graph(600, 3000, 0)
    labels, features = rng.integers(4, size=600), rng.normal(size=(600, 2))
    redrawn = np.where(rng.random(600) < 0.6, labels, rng.integers(4, size=600))
    moved = [0.8, 0.3] * features + [0.6, 0.954] * rng.normal(size=(600, 2))
    pair, truth = same_order(
        Graph(nx.to_numpy_array(rewired(graph, 900)), labels=redrawn, features=moved),
        Graph(nx.to_numpy_array(graph), labels=labels, features=features),
    )
    noise = pair.estimate_noise(truth)
    assert noise.edge_probability[-1] == pytest.approx(0.7, abs=0.01)
    assert_allclose(noise.edge_probability[1:-1], 900 / (600 * 599 / 2), rtol=0.3)
    assert_allclose(noise.attributes.label_fidelity, 0.6, atol=0.08)
    assert_allclose(noise.attributes.feature_correlation, [0.8, 0.3], atol=0.1)


@pytest.mark.parametrize("n_moved_or_lost", [0, 40])
def test_the_first_guess_expects_as_many_edges_as_the_data_has(n_moved_or_lost):
    model = nx.gnm_random_graph(30, 100, 0)
    data = nx.restricted_view(model, [], list(model.edges)[:n_moved_or_lost])
    pair, _ = noisy_copy(nx.Graph(data), model)
    probability = pair.initial_noise.edge_probability
    expected = probability[pair._relations[0]][np.triu_indices(30, 1)].sum()
    assert expected == pytest.approx(100 - n_moved_or_lost)
    assert probability[-1] == pytest.approx(0.85 * expected / 100)


def test_a_node_is_no_pair_with_itself():
    pair, _ = noisy_copy(nx.path_graph(5), nx.path_graph(5))
    counts = pair._count_relations(pair._relations[0])
    far, three_hops, two_hops, two_paths, linked = counts
    assert [far, three_hops, two_hops, two_paths, linked] == [1, 2, 3, 0, 4]


def test_only_a_map_that_keeps_everything_is_an_isomorphism():
    graph = Graph(nx.to_numpy_array(nx.path_graph(4)), labels=list("aabb"))
    pair, truth = same_order(graph, graph)
    assert pair.is_isomorphism(truth)
    assert not pair.is_isomorphism(np.roll(truth, 1))
    assert not pair.is_isomorphism(np.r_[truth[:3], -1])
    pair, truth = same_order(Graph(graph.adjacency, labels=list("aaab")), graph)
    assert not pair.is_isomorphism(truth)


@pytest.mark.parametrize("weigh", [np.sqrt, np.reciprocal, np.cos])
def test_weights_count_unless_they_only_repeat_the_lengths(weigh):
    graph = make_graph_pair(20, keep_positions=True, random_state=0)[0]
    lengths = 1 + 30 * cdist(graph.positions, graph.positions)
    graph = Graph(graph.adjacency.toarray() * weigh(lengths), positions=graph.positions)
    assert noisy_copy(graph, graph)[0].edge_features.shape[1] == (weigh is np.cos)


def test_a_constant_column_is_left_out_and_the_rest_are_standardised():
    features = np.column_stack([np.full(9, 7.0), np.arange(9)])
    pair, _ = noisy_copy(
        Graph(features=features), Graph(features=features * np.r_[1, 1.1])
    )
    assert pair.features.shape == (18, 1)
    assert_allclose([pair.features.mean(), pair.features.std()], [0, 1], atol=1e-9)


def test_a_stated_cost_drops_the_pairs_that_are_not_worth_it():
    model, data, truth = shuffled(nx.gnp_random_graph(30, 0.3, 0))
    pair, truth = noisy_copy(data, model, truth)
    given = np.r_[truth[[1, 0]], truth[2:]]
    assert assess(pair, given, None).node_map.tolist() == given.tolist()
    assert assess(pair, given, 0.0).node_map.tolist() == [-1, -1, *truth[2:]]
