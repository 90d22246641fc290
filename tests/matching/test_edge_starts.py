"""Each way to start from the edges, by itself: in `match` the others would cover it."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose

from skgraphembed.datasets import make_graph_pair
from skgraphembed.matching._descriptors import Descriptors
from skgraphembed.matching._engine import THOROUGH_EDGES, soft_assign
from skgraphembed.matching._engine._annealing import Annealer
from skgraphembed.matching._engine._edge_starts import _EdgeSearch
from skgraphembed.matching._engine._local_search import polish
from skgraphembed.matching._engine._problems import join
from tests.matching.pairs import noisy_copy, rewired, shuffled

SEEDS = range(8)


def posed(model, data, truth):
    pair, node_map = noisy_copy(data, model, truth)
    return _EdgeSearch(pair.problem(pair.initial_noise, None), THOROUGH_EDGES), node_map


def damaged(graph, n_moved, seed):
    return posed(graph, *shuffled(rewired(graph, n_moved, seed), seed)[1:])


def triangulations(seed):
    return posed(*make_graph_pair(150, jitter=0.1, deletion=0.1, random_state=seed))


def share_right(maps, truth):
    return np.mean(maps.best().node_map[0] == truth)


def test_soft_assignments_converge_to_sinkhorns_with_a_slack_row_and_column():
    log_odds = np.random.default_rng(0).normal(1, 1, size=(5, 2, 4))
    found, _ = soft_assign(log_odds.copy(), np.ones((2, 5)), 200)
    for k in range(2):
        table = np.pad(np.exp(log_odds[:, k]), (0, 1), constant_values=1)
        for _ in range(200):
            table[:-1] /= table[:-1].sum(axis=1, keepdims=True)
            table[:, :-1] /= table[:, :-1].sum(axis=0)
        assert_allclose(found[:, k], table[:-1, :-1], atol=1e-6)


def test_annealing_from_a_flat_start_matches_dense_graphs():
    shares = []
    for seed in SEEDS:
        search, truth = damaged(nx.gnp_random_graph(60, 0.4, seed), 50, seed)
        found = Annealer(search.problems, 0, search.guide).from_nothing()
        shares.append(share_right(found, truth))
    assert np.mean(shares) > 0.7


def test_turns_of_the_spectral_layout_match_triangulations():
    shares = []
    for search, truth in map(triangulations, SEEDS):
        blank, budget = search.problems.read(), search.budget
        found = search._anneal(blank, budget.n_angles, budget.survivors)
        shares.append(share_right(found, truth))
    assert np.mean(shares) > 0.6


def test_triangulations_are_spatial_and_random_graphs_are_not():
    search, _ = triangulations(0)
    assert search.descriptors[0][0].spatial
    for density in 0.05, 0.5:
        graph = nx.gnp_random_graph(100, density, 0)
        assert not Descriptors(nx.to_numpy_array(graph, dtype=np.float32)).spatial


def test_further_roots_are_tried_while_the_beams_disagree(monkeypatch):
    search, _ = damaged(nx.gnp_random_graph(100, 0.05, 0), 0, 0)
    assert len(search.explore().score) == search.budget.roots_per_round
    monkeypatch.setattr(search, "_agree", lambda _: False)
    assert len(search.explore().score) > search.budget.n_roots


def test_the_layout_of_a_grid_is_its_coordinates():
    grid = nx.grid_2d_graph(9, 6)
    layout = Descriptors(nx.to_numpy_array(grid, dtype=np.float32)).layout
    correlation = np.corrcoef(layout.T, np.transpose(grid.nodes))[:2, 2:]
    assert_allclose(abs(correlation), np.eye(2), atol=0.03)


def test_annealing_keeps_the_start_that_scores_best_and_sharpens_it():
    graph = nx.random_regular_graph(4, 80, 0)
    search, truth = damaged(graph, 4, 0)
    rng, problems = np.random.default_rng(0), search.problems
    starts = [rng.permutation(80) for _ in range(5)]
    starts.insert(3, np.where(np.arange(80) < 25, truth, -1))
    found = search._anneal(join([problems.read(x) for x in starts]), 0, (6, 1, 1, 1, 1))
    assert len(found.score) == 1
    assert share_right(found, truth) > 0.9


def test_regrowing_mends_a_map_that_polishing_cannot():
    before, after = [], []
    for seed in SEEDS:
        graph = nx.random_regular_graph(3, 120, seed)
        search, truth = damaged(graph, 2, seed)
        hops = search.descriptors[0][0].hops[search.roots[0, -1]]
        wrong, far = truth.copy(), hops.argsort(kind="stable")[40:]
        wrong[far] = np.random.default_rng(seed).permutation(truth[far])
        start = polish(search.problems, search.problems.read(wrong))
        before.append(share_right(start, truth))
        search.budget = search.budget._replace(reannealed_rounds=0)
        after.append(share_right(search.improve(start), truth))
    assert np.mean(before) < 0.6 < 0.9 < np.mean(after)


def test_two_maps_agree_if_they_share_most_of_the_best():
    search, truth = triangulations(0)
    near, far = np.r_[truth[:125], truth[:124:-1]], np.roll(truth, 1)
    best, near, far = (
        polish(search.problems, search.problems.read(x), 0) for x in (truth, near, far)
    )
    assert search._agree(join([far, best, near]))
    assert not search._agree(join([far, best, far]))


@pytest.mark.parametrize("seed", range(3))
def test_descriptors_agree_with_networkx(seed):
    graph = nx.gnm_random_graph(20, 24, seed)
    found = Descriptors(nx.to_numpy_array(graph, dtype=np.float32))
    hops = nx.floyd_warshall_numpy(graph)
    hops[np.isinf(hops)] = hops[np.isfinite(hops)].max() + 1
    degree, around, triangles = (
        np.array([*dict(values).values()])
        for values in (
            graph.degree,
            nx.average_neighbor_degree(graph),
            nx.triangles(graph),
        )
    )
    clustering = 2 * triangles / np.maximum(degree, 1) ** 2
    table = np.array([np.sqrt(degree), around, clustering, hops.mean(axis=1)]).T
    scores = (table - table.mean(axis=0)) / (table.std(axis=0) + 0.01)
    np.testing.assert_array_equal(found.hops, hops)
    np.testing.assert_allclose(found.scores.T, scores, atol=1e-5)
