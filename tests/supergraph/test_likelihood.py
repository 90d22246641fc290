"""The statistics and the likelihood, against enumeration and plain formulas."""

from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, factorial, logit
from scipy.stats import spearmanr

from skgraphembed import Graph, Supergraph, as_graphs
from skgraphembed.matching._engine import POLISH, SCORE
from skgraphembed.supergraph._alignment import Aligner, all_pairs
from skgraphembed.supergraph._description_length import _charges, _shares, entropy
from skgraphembed.supergraph._edge_prior import _closeness, edge_rates, smooth_edges
from skgraphembed.supergraph._encoding import CONSTANT
from skgraphembed.supergraph._likelihood import (
    _clutter_density,
    estimate,
    log_likelihood,
    sum_pairs,
)
from skgraphembed.supergraph._sufficient_statistics import Statistics, tally
from tests.supergraph.planted import attributed, copies


def aligner(model, graphs):
    encoder = model._encoder
    estimated = estimate(model._statistics, model._prior, encoder)
    return Aligner(encoder.encode(graphs), estimated, encoder)


def every_map(n, m):
    return [
        f
        for f in product(range(-1, m), repeat=n)
        if len({a for a in f if a >= 0}) == sum(a >= 0 for a in f)
    ]


def scores_of_every_map(model, graph):
    maps = every_map(graph.n_nodes, len(model.node_probability_))
    problems = np.zeros((len(maps), 2), dtype=int)
    start = np.array(maps, dtype=int).ravel()
    return aligner(model, [graph]).align(problems, SCORE, start).log_likelihood


def test_the_likelihood_sums_to_one_over_all_graphs_and_alignments():
    training = [nx.path_graph(2)] * 12 + [nx.empty_graph(2), nx.empty_graph(1)] * 3
    model = Supergraph(correspondence="search", random_state=0).fit(training)
    total = 0.0
    for n in range(4):
        for edges in product([0, 1], repeat=n * (n - 1) // 2):
            adjacency = np.zeros((n, n))
            adjacency[np.triu_indices(n, 1)] = edges
            graph = Graph(adjacency + adjacency.T)
            total += np.exp(scores_of_every_map(model, graph)).sum()
    # The rest is graphs with self-loops or with more nodes.
    assert 0.97 < total < 1


@pytest.mark.parametrize("directed", [False, True])
def test_score_is_that_of_the_best_alignment(directed):
    graphs = [nx.gnp_random_graph(4, 0.5, seed, directed) for seed in range(9)]
    model = Supergraph(correspondence="search", random_state=0).fit(graphs[:6])
    for graph in graphs[6:]:
        graph = Graph(nx.to_numpy_array(graph), directed=directed)
        best = scores_of_every_map(model, graph).max()
        assert model.score_samples([graph])[0] == pytest.approx(best, abs=1e-4)


@pytest.mark.parametrize("directed", [False, True])
def test_statistics_give_the_likelihood_that_the_engine_does(directed):
    graphs = list(attributed(8, directed=directed))
    model = Supergraph(registration="none", correspondence="search").fit(graphs[:5])
    solver, every = aligner(model, graphs), np.arange(8)
    aligned = solver.align(all_pairs(every, 1), POLISH)
    statistics = Statistics.zeros(model._encoder, 1, model._statistics.m)
    tally(statistics, solver.data, aligned.node_map, all_pairs(every, 1))
    statistics.totals[0, CONSTANT] -= 8 * np.log(factorial(6))
    from_sums = log_likelihood(statistics, solver.model, directed)
    assert_allclose(from_sums, aligned.log_likelihood.mean(), atol=1e-2)

    tally(statistics, solver.data, aligned.node_map, all_pairs(every, 1), -1.0)
    for part in statistics[1:]:
        assert_allclose(part, 0, atol=1e-9)


def test_edge_counts_are_divided_by_how_often_both_ends_occurred():
    graphs = [nx.Graph(["ab", "bc"])] * 10 + [nx.Graph(["ab"])] * 30
    model = Supergraph(correspondence="ids").fit(graphs)
    assert_allclose(model.node_probability_, [1, 1, 0.25])
    assert model.edge_probability_[1, 2] > 0.95
    assert model.edge_probability_[0, 2] < 0.05


def test_a_bigger_denser_model_does_not_win_by_its_size():
    small, big = copies(nx.cycle_graph(6), 5), copies(nx.complete_graph(9), 5)
    own, other = (Supergraph().fit(X).score(small) for X in (small, big))
    assert own > other + 10


def test_entropies_follow_their_formulas():
    graph = nx.lollipop_graph(4, 3)
    values = np.linalg.eigvalsh(nx.normalized_laplacian_matrix(graph).toarray())[1:] / 2
    adjacency = np.pad(nx.to_numpy_array(graph), (0, 1))  # with an isolated node
    blurred = (0.1 + 0.8 * adjacency)[None]
    assert_allclose(entropy(blurred, "exact"), -(values * np.log(values)).sum())
    assert_allclose(entropy(blurred, "quadratic"), (values * (1 - values)).sum())
    squares = sum(degree**2 for _, degree in graph.degree)
    assert_allclose(entropy(adjacency[None], "degree"), squares)


def test_the_clutters_density_comes_from_the_pairs_with_an_unmatched_end():
    model = Supergraph(correspondence="index").fit([nx.complete_graph(4)])
    data = model._encoder.encode(as_graphs([nx.lollipop_graph(4, 2)]))
    statistics = Statistics.zeros(model._encoder, 1, 4)
    tally(statistics, data, np.array([0, 1, 2, 3, -1, -1]), np.array([[0, 0]]))
    assert_allclose(_clutter_density(statistics, 0.5, False), (2 + 10) / (9 + 20))


def test_closeness_rises_with_the_common_neighbours_however_many_graphs_there_are():
    graph = nx.gnp_random_graph(8, 0.5, 0)
    one, many = (
        _closeness(Supergraph(correspondence="index").fit([graph] * n)._statistics)[0]
        for n in (1, 9)
    )
    assert_allclose(one, many)
    pairs = list(combinations(graph, 2))
    common = [len(list(nx.common_neighbors(graph, *pair))) for pair in pairs]
    assert spearmanr(common, [one[pair] for pair in pairs]).statistic > 0.99


@pytest.mark.parametrize("weights", [1.0, np.linspace(0.2, 9, 80)])
def test_smoothed_edges_follow_their_formulas(weights):
    """With 40 graphs a model, unlike counts meet in one slot of the memo."""
    rng = np.random.default_rng(0)
    graphs = as_graphs([nx.gnp_random_graph(6, 0.4, seed) for seed in range(80)])
    encoder = Supergraph(correspondence="index").fit(graphs)._encoder
    statistics = Statistics.zeros(encoder, 2, 9)
    node_map = np.hstack(
        [rng.permutation(np.r_[0:5, rng.integers(5, 9)]) for _ in graphs]
    )
    pairs = np.column_stack([np.arange(80), np.arange(80) % 2])
    tally(statistics, encoder.encode(graphs), node_map, pairs, weights)
    closure, clutter = rng.uniform(0.5, 2, 9), np.array([0.1, 0.2])
    found = smooth_edges(statistics, closure, 3.0, clutter)

    (density, loop_rate), is_loop = (
        np.array(edge_rates(statistics))[..., None, None],
        np.eye(9),
    )
    prior = expit(
        logit(np.where(is_loop, loop_rate, density))
        + np.log(closure[_closeness(statistics)])
    )
    p = (statistics.edge_sum[..., 0] + 3 * prior) / (statistics.pair_count + 3)
    rate = np.where(is_loop, loop_rate, clutter[:, None, None])
    assert_allclose(found, [p, np.log1p(-p) - np.log1p(-rate), logit(p) - logit(rate)])


def test_a_parameter_costs_half_the_log_of_its_observations():
    edge = [[0, 1], [1, 0]]
    graphs = [
        Graph(edge, labels=["a", "ab"[k % 2]], features=[k, 2 * k]) for k in range(6)
    ]
    model = Supergraph(correspondence="index").fit(graphs)
    nodes, pairs = _charges(model._statistics, model._encoder)
    # Each occurs, and has a mean and one label or two.
    assert_allclose(2 * nodes[0], np.log(6) + np.array([2, 3]) * np.log(7))
    assert_allclose(2 * pairs[0], np.log(6) * np.array(edge))


@pytest.mark.parametrize("directed", [False, True])
def test_a_nodes_share_is_what_its_removal_takes_from_the_pairs(directed):
    pairs = np.random.default_rng(0).random((1, 4, 4))
    pairs = pairs if directed else pairs + pairs.swapaxes(1, 2)
    rests = [np.delete(np.delete(pairs, a, 1), a, 2) for a in range(4)]
    taken = [sum_pairs(pairs, directed) - sum_pairs(rest, directed) for rest in rests]
    assert_allclose(_shares(pairs, directed), np.transpose(taken))
