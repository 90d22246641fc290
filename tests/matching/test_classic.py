"""The matchers of the papers, each on what it should be able to do."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import polar
from scipy.stats import norm

from skgraphembed import Graph
from skgraphembed.datasets import make_graph_pair
from skgraphembed.matching import _classic, match
from skgraphembed.matching._warp import Clouds
from tests.matching.pairs import noisy_copy, recall, rewired, shuffled


@pytest.mark.usefixtures("no_canonical_order")
def test_a_method_without_preferences_finds_nothing(monkeypatch):
    monkeypatch.setitem(_classic.CLASSIC, "nearest", lambda _, odds: 0 * odds)
    source, target, truth = shuffled(nx.gnp_random_graph(30, 0.2, 1))
    assert recall(match(source, target, method="nearest"), truth) < 0.2


@pytest.mark.parametrize("method", ["graduated", "relaxation", "svd"])
@pytest.mark.parametrize("directed", [False, True])
def test_the_iterative_methods_mend_what_nearest_neighbours_get_wrong(method, directed):
    graph = nx.gnp_random_graph(40, 0.1 if directed else 0.2, 0, directed)
    _, target, truth = shuffled(rewired(graph, 8))
    assert recall(match(graph, target, method="nearest"), truth) < 0.7
    assert recall(match(graph, target, method=method), truth) == 1


@pytest.mark.usefixtures("no_canonical_order")
def test_seriation_matches_by_its_walks_alone(monkeypatch):
    monkeypatch.setattr(_classic, "measurements", lambda p, _: np.zeros((p.n, p.m)))
    for seed in range(5):
        graph = nx.gnp_random_graph(25, 0.25, seed)
        _, target, truth = shuffled(nx.disjoint_union(graph, nx.empty_graph(1)))
        assert (
            recall(match(graph, target, method="seriation"), truth[truth[:, 0] < 25])
            == 1
        )


def test_seriation_stands_a_little_damage():
    shares = []
    for seed in range(20):
        graph = nx.barabasi_albert_graph(20, 2, seed)
        _, target, truth = shuffled(rewired(graph, 1, seed))
        shares.append(recall(match(graph, target, method="seriation"), truth))
    assert np.mean(shares) > 0.4  # Chance gives 0.05.


def test_seriation_deletes_nodes_that_do_not_fit_its_strings():
    source, target, _ = make_graph_pair(30, jitter=0.3, random_state=0)
    assert match(source, target, method="seriation").unmatched_target


def test_a_walk_takes_the_heaviest_neighbour_and_jumps_only_when_stuck():
    graph = nx.Graph([*combinations(range(4), 2), (0, 4), (4, 5), (0, 6), (1, 7)])
    order, entries, followed = _classic._seriate(nx.to_numpy_array(graph, range(8)))
    assert order.tolist() == [0, 1, 2, 3, 4, 5, 6, 7]
    assert followed.tolist() == [False, True, True, True, False, True, False, False]
    centrality = nx.eigenvector_centrality_numpy(graph)
    assert_allclose(entries, [8**0.5 * centrality[v] for v in order], atol=1e-2)


def test_the_svd_step_is_the_polar_factor():
    data, posterior, model = (
        np.random.default_rng(0).random(shape) for shape in [(4, 4), (4, 6), (6, 6)]
    )
    expected = polar(data.T @ posterior @ model)[0]
    assert_allclose(_classic.svd_step(data, posterior, model), expected, atol=1e-9)


@pytest.mark.parametrize("method", list(_classic.CLASSIC))
@pytest.mark.parametrize("part", ["positions", "features"])
def test_every_method_stands_slight_noise_in_the_numbers(method, part):
    rng = np.random.default_rng(0)
    table = rng.random((20, 2 if part == "positions" else 4))
    _, target, truth = shuffled(Graph(**{part: rng.normal(table, 1e-4)}))
    assert recall(match(Graph(**{part: table}), target, method=method), truth) == 1


def test_measured_positions_are_gaussian_log_odds():
    x = np.random.default_rng(0).random((2, 12, 2))
    pair, _ = noisy_copy(Graph(positions=x[0]), Graph(positions=x[1]))
    clouds = Clouds(pair.positions[:12], pair.positions[12:], "none")
    spread = np.sqrt(2 * clouds.variance)
    density = norm.logpdf(clouds.x[:, None], clouds.y, spread).sum(axis=2)
    assert_allclose(_classic.measurements(pair, "none"), density - density.mean())


@pytest.mark.parametrize(("density", "share"), [(0.3, 1), (1, 0.5)])
def test_only_dense_graphs_are_cut_to_their_heavier_edges(density, share):
    rng = np.random.default_rng(0)
    weights = np.triu(rng.random((20, 20)) * (rng.random((20, 20)) < density), 1)
    pair, _ = noisy_copy(weights + weights.T, weights + weights.T)
    kept = _classic._adjacencies(pair)[0].sum() / 2
    assert kept == share * np.count_nonzero(weights)


def test_graduated_assignment_counts_sparse_edges_beside_their_noisy_weights():
    shares = []
    for seed in range(8):
        graph = nx.gnp_random_graph(40, 0.15, seed)
        shared, *own = np.random.default_rng(seed).random((3, 40, 40))
        weights = shared + own
        edges = [nx.to_numpy_array(each) for each in (graph, rewired(graph, 6))]
        source, target = edges * (weights + weights.swapaxes(1, 2))
        _, target, truth = shuffled(target)
        shares.append(recall(match(source, target, method="graduated"), truth))
    assert np.mean(shares) > 0.8
