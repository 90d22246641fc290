"""Scores and confidence: against counting by hand, and on unrelated graphs."""

from itertools import combinations
from math import comb, factorial, log

import networkx as nx
import numpy as np
import pytest

from skgraphembed import Graph
from skgraphembed.datasets import make_graph_pair
from skgraphembed.matching import match
from skgraphembed.matching._evidence import _count_pairs, map_evidence
from tests.matching.pairs import noisy_copy, recall, rewired, shuffled

UNRELATED = {
    "sparse": lambda seed: nx.gnp_random_graph(60, 0.05, seed),
    "dense": lambda seed: nx.gnp_random_graph(40, 0.4, seed),
    "directed": lambda seed: nx.gnp_random_graph(40, 0.1, seed, directed=True),
    "preferential": lambda seed: nx.barabasi_albert_graph(60, 2, seed),
    "network": lambda seed: nx.barabasi_albert_graph(140, 2, seed),
    "points": lambda seed: Graph(positions=np.random.RandomState(seed).rand(30, 2)),
    "weights": lambda seed: Graph(np.random.RandomState(seed).rand(20, 20)),
}


@pytest.mark.parametrize("kind", UNRELATED)
def test_unrelated_graphs_score_nothing_and_no_pair_is_sure(kind):
    for seed in range(4):
        result = match(UNRELATED[kind](seed), UNRELATED[kind](seed + 10))
        assert result.score <= 0
        assert result.confidence.max(initial=0) < 0.6


@pytest.mark.parametrize("kind", UNRELATED)
def test_a_copy_less_a_node_scores_above_nothing(kind):
    source, target, _ = shuffled(UNRELATED[kind](0), keep=-1)
    result = match(source, target)
    assert result.score > 0
    assert np.median(result.confidence) > 0.9


def test_direction_alone_is_evidence():
    first, second = (nx.tournament.random_tournament(25, seed) for seed in (0, 1))
    assert match(*shuffled(first, keep=-1)[:2]).score > 0 >= match(first, second).score


def test_the_score_tells_a_failed_search_from_a_good_one():
    graphs, found = [nx.gnp_random_graph(40, 0.15, seed) for seed in range(16)], []
    for graph in graphs:
        _, target, truth = shuffled(rewired(graph, 33))
        result = match(graph, target)
        found.append((recall(result, truth), result.score))
    right, score = np.array(found).T
    assert score[right < 0.3].max() <= 0 < score[right > 0.9].min()


def test_confidence_is_near_the_share_right_with_failures_among_the_matches():
    rows = []
    for seed in range(80):
        damage = {"jitter": seed / 260} if seed % 2 else {"deletion": seed / 160}
        *pair, truth = make_graph_pair(**damage, random_state=seed)
        result, partner = match(*pair), dict(truth.tolist())
        right = [partner.get(a) == b for a, b in result.pairs]
        rows += zip(result.confidence, right, strict=True)
    confidence, right = np.array(rows).T
    for own in confidence < 0.4, abs(confidence - 0.6) <= 0.2, confidence > 0.8:
        assert confidence[own].mean() == pytest.approx(right[own].mean(), abs=0.12)


def test_the_prior_of_all_maps_sums_to_nearly_one():
    n, m, total = 6, 8, 0
    for k in range(n + 1):
        node_map = np.where(np.arange(n) < k, np.arange(n), -1)
        n_maps = comb(n, k) * comb(m, k) * factorial(k)
        total += n_maps * np.exp(map_evidence(m, node_map, np.ones(n)))
    assert total == pytest.approx(1 - 1 / (n + 2))


def test_interchangeable_nodes_earn_back_their_permutations():
    sure, tied = (map_evidence(30, np.arange(30), np.full(30, p)) for p in (1, 1 / 30))
    assert tied - sure == pytest.approx(log(factorial(30)), rel=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_pairs_are_counted_as_by_hand(seed):
    rng = np.random.default_rng(seed)
    pair, _ = noisy_copy(*(nx.gnp_random_graph(n, 0.2, seed) for n in (14, 17)))
    node_map = np.where(rng.random(14) < 0.2, -1, rng.permutation(17)[:14])
    data, model = (
        nx.Graph(pair.edge_matrix(np.ones(len(pair.values)), side)) for side in (0, 1)
    )
    order, level = [], rng.integers(2, size=14)
    for root in data:
        if root not in order:
            order += nx.bfs_tree(data, root, sort_neighbors=sorted)

    expected = np.zeros((5, 2, 3, 2))
    for j, i in combinations(order, 2):
        a, b, relation = node_map[i], node_map[j], 0
        if min(a, b) >= 0:
            n_paths = len(nx.common_neighbors(model, a, b))
            relation = 4 if model.has_edge(a, b) else 1 + min(n_paths, 2)
        closes = bool(nx.common_neighbors(data, i, j) & set(order[: order.index(j)]))
        expected[relation, +closes, level[i] + level[j], +data.has_edge(i, j)] += 1
    counts = np.zeros_like(expected)
    _count_pairs(*pair.links(0)[:2], *pair.links(1)[:2], node_map, level, counts)
    assert counts.tolist() == expected.tolist()
