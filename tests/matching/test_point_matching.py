"""The steps of matching with positions, each by itself."""

from math import lgamma, perm

import networkx as nx
import numpy as np
import pytest

from benchmarks.matching_cases import half_overlap
from skgraphembed import Graph
from skgraphembed.datasets import make_graph_pair
from skgraphembed.matching._engine import SCORE, align
from skgraphembed.matching._point_matching import (
    RESTARTS,
    Candidate,
    _epipolar_residuals,
    _next_pair_odds,
    _PointMatcher,
    _with_prior,
)
from skgraphembed.matching._warp import Clouds
from tests.matching.pairs import noisy_copy, shuffled


def posed(model, data, truth):
    pair, node_map = noisy_copy(data, model, truth)
    clouds = Clouds(*np.split(pair.positions, [pair.n]), "auto")
    return _PointMatcher(pair, None, clouds), node_map


def clouds(seed=0, **damage):
    options = {"kind": "complete", "keep_positions": True, "random_state": seed}
    return posed(*make_graph_pair(40, **options, **damage))


@pytest.mark.parametrize("way", ["loose fit", "whole cloud"])
def test_each_turning_restart_finds_a_turned_cloud(way):
    for seed in range(4):
        matcher, truth = clouds(seed, jitter=0.05, deletion=0.1)
        starts = matcher._start(RESTARTS[way], 2)
        assert np.mean(starts[0] == truth) > 0.9


@pytest.mark.parametrize("d", [2, 3, 5])
def test_the_restart_for_a_shifted_part_finds_it(d):
    matcher, truth = posed(*half_overlap(d, 1, seed=0))
    start = matcher._start(RESTARTS["shifted part"], 2)[0]
    assert np.mean((start == truth)[truth >= 0]) > 0.9


def test_a_few_close_pairs_cannot_stretch_the_affine_transform():
    x = np.array([[0, 0], [1, 0], [0.5, 0.01], [0, 1], [1, 1]])
    y = np.where(x == 0.01, 0.05, x)
    matcher, truth = posed(Graph(positions=x), *shuffled(Graph(positions=y))[1:])
    few = np.where(matcher.clouds.x[:, 1] < 0, truth, -1)
    problem = matcher._points_alone(RESTARTS["loose fit"])
    linear = align(problem, SCORE, [few]).transform[0, :, :2]
    assert np.linalg.svd(linear, compute_uv=False) == pytest.approx([1, 1], abs=0.1)


def test_refining_grows_a_few_pairs_and_ranks_the_maps():
    matcher, truth = clouds(jitter=0.05)
    few, wrong = np.where(np.arange(40) < 8, truth, -1), np.roll(truth, 1)
    best, second = matcher._narrow([wrong, few], 3)
    assert np.mean(best.node_map == truth) > 0.9
    assert best.score > second.score


def test_a_rival_map_takes_its_share_of_the_confidence():
    matcher, truth = clouds(jitter=0.01)
    swapped = np.r_[truth[[1, 0]], truth[2:]]
    found = matcher._decide([Candidate(truth, 0), Candidate(swapped, -2 * np.log(3))])
    assert found.node_map.tolist() == truth.tolist()
    assert found.confidence == pytest.approx([0.75] * 2 + [1] * 38, abs=0.02)


def test_scores_integrate_out_the_matched_share():
    matcher, truth = clouds(jitter=0.01, deletion=0.25)
    problem, odds, charge = matcher._pose(truth)
    assert odds == pytest.approx(np.log((30 + 30) / (0 + 0.2) / (10 + 0.2)))
    by_places = (problem.node_gain.reshape(30, 40)[range(30), truth] - odds).sum()
    by_counts = lgamma(30 + 30) + lgamma(0 + 0.2) + lgamma(10 + 0.2)
    confidence = align(problem, SCORE, [truth], temperature=1.0).confidence
    expected = by_places - charge + by_counts - 0.7 * np.log(confidence).sum()
    assert matcher._step(truth).score == pytest.approx(expected)


def test_evidence_is_what_positions_say_beyond_the_luck_of_so_many_maps():
    x, labels = np.random.default_rng(0).random((12, 2)), list("abc") * 4
    matcher, truth = posed(*shuffled(Graph(positions=x, labels=labels), keep=9))
    fit = np.linalg.lstsq(
        np.c_[matcher.clouds.y[truth], [1] * 9], matcher.clouds.x, rcond=None
    )[0]
    by_places = matcher.clouds.evidence(truth, fit.T)[0][range(9), truth].sum()
    expected = (by_places - np.log(perm(12, 9))) / 9
    assert matcher._evidence([Candidate(truth, 0)]) == pytest.approx(expected, rel=0.05)


def test_edges_lose_their_say_if_they_were_drawn_from_the_positions():
    graph = make_graph_pair(60, keep_positions=True, random_state=0)[0]
    unrelated = nx.to_numpy_array(nx.gnm_random_graph(60, graph.n_edges, 0))
    assert posed(*shuffled(graph))[0].edge_weight == pytest.approx(0.1, abs=0.05)
    graph = Graph(unrelated, positions=graph.positions)
    assert posed(*shuffled(graph))[0].edge_weight > 0.7


def test_one_half_is_free_of_the_mistakes_on_one_side():
    matcher, truth = clouds()
    wrong, left = truth.copy(), matcher.clouds.x[:, 0].argsort()[:18]
    wrong[left] = np.roll(truth[left], 1)
    halves = matcher._halves([Candidate(wrong, 0)], 0)
    assert {np.count_nonzero(half >= 0) for half in halves} == {20}
    assert any(np.count_nonzero(half == truth) == 20 for half in halves)


def test_the_epipolar_constraint_picks_out_wrong_pairs_of_two_views():
    rng = np.random.default_rng(0)
    views = rng.normal(size=(30, 3)) @ rng.normal(size=(3, 4)) + 5
    views[:8, 2:] = np.roll(views[:8, 2:], 1, axis=0)
    for residuals in _epipolar_residuals(views, rng):
        assert residuals[8:].max() < 1e-9 < residuals[:8].min()


def test_the_map_of_the_edges_alone_wins_if_the_drawings_differ():
    adjacency = nx.to_numpy_array(nx.gnp_random_graph(30, 0.2, 1))
    model, data = (
        Graph(adjacency, positions=x)
        for x in np.random.default_rng(0).random((2, 30, 2))
    )
    matcher, truth = posed(model, *shuffled(data)[1:])
    wrong = [Candidate(np.roll(truth, 1), 0)]
    assert matcher._edges_may_know_better(wrong)
    best, *rivals = matcher._follow_edges(wrong)
    assert best.node_map.tolist() == truth.tolist()
    assert rivals


@pytest.mark.parametrize("counts", [(0, 0, 0), (26, 0, 3), (30, 4, 4)])
def test_odds_of_a_pair_are_those_of_the_integrated_prior(counts):
    def log_prior(*more):
        return sum(map(lgamma, _with_prior(np.add(counts, more))))

    expected = log_prior(1, 0, 0) - log_prior(0, 1, 1)
    assert _next_pair_odds(np.array(counts)) == pytest.approx(expected)
