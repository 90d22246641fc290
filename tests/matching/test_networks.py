"""Sparse networks: the messages against brute force, and planted copies."""

from itertools import product

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from benchmarks._common import peak_megabytes
from benchmarks.matching_cases import edges_kept, network_pair, rewire, shuffled_pair
from skgraphembed import Graph
from skgraphembed.graph import read_graphs
from skgraphembed.matching import _edge_matching, match
from skgraphembed.matching._engine import _networks
from skgraphembed.matching._engine._propagation import Messages, count_squares
from skgraphembed.matching._network_matching import match_networks
from skgraphembed.matching._noisy_copy import NoisyCopy
from tests.matching.pairs import keeps_every_edge, noisy_copy, recall, shuffled


@pytest.fixture
def networks_only(monkeypatch):
    """Take the networks' search at its word, as on large graphs."""
    monkeypatch.setattr(_edge_matching, "_LARGE_CELLS", 0)
    monkeypatch.setattr(_edge_matching, "_SURE", 0)


def roads(n, seed=0):
    """A tree of nearby points, with a few more short edges."""
    rng, near = (
        np.random.default_rng(seed),
        nx.random_geometric_graph(n, 0.15, seed=seed),
    )
    for u, v, attributes in near.edges(data=True):
        attributes["weight"] = np.hypot(
            *np.subtract(*(near.nodes[k]["pos"] for k in (u, v)))
        )
    short = [e for *e, w in near.edges(data="weight") if w * n**0.5 < rng.random()]
    return nx.Graph([*nx.minimum_spanning_edges(near, data=False), *map(tuple, short)])


def noisy(graph, share=0.1, seed=0):
    rng = np.random.default_rng(seed)
    return shuffled_pair(graph, rewire(graph, share, rng), rng)


def messages(data, model, beliefs):
    pair, _ = noisy_copy(data, model)
    vectors = np.random.default_rng(0).random((len(pair.values), 2))
    links, beliefs = [pair.links(side, vectors) for side in (0, 1)], beliefs(pair)
    counts = count_squares(*links, beliefs)
    return pair, vectors, beliefs, Messages(*links, beliefs, counts)


@pytest.mark.parametrize("directed", [False, True])
def test_squares_are_the_pairs_of_candidates_that_keep_an_edge(directed):
    graphs = (nx.gnp_random_graph(n, 0.4, n, directed) for n in (7, 9))
    pair, vectors, beliefs, found = messages(
        *graphs, lambda _: sparse.random_array((7, 9), density=0.5, format="csr", rng=0)
    )
    ours, theirs = (
        np.stack([pair.edge_matrix(column, side) for column in vectors.T], axis=-1)
        for side in (0, 1)
    )
    candidates, expected = list(enumerate(zip(*beliefs.nonzero(), strict=True))), {}
    for (p, (i, a)), (q, (j, b)) in product(candidates, repeat=2):
        if (ours[i, j] + ours[j, i]).any() and (theirs[a, b] + theirs[b, a]).any():
            gain = ours[i, j] @ theirs[a, b] + directed * ours[j, i] @ theirs[b, a]
            expected[p, q] = np.expm1(gain)
    squares = found.squares
    owner = np.arange(beliefs.nnz).repeat(np.diff(squares.offsets))
    keys = zip(owner, owner[squares.twin], strict=True)
    assert dict(zip(keys, squares.weight, strict=True)) == pytest.approx(expected)


def test_the_evidence_sums_over_the_ways_to_pair_off_the_neighbours():
    """Where the squares of a candidate form no cycle, Bethe's sum is exact."""

    def chain(pair):
        hubs = [np.bincount(np.hstack(ends)).argmax() for ends in pair.ends]
        rows, columns = (np.delete(np.arange(4), hub) for hub in hubs)
        cells = [hubs[0], *rows[[0, 0, 1, 1, 2]]], [hubs[1], *columns[[0, 1, 1, 2, 2]]]
        return sparse.csr_array((np.linspace(0.9, 0.4, 6), cells))

    *_, found = messages(nx.star_graph(3), nx.star_graph(3), chain)
    squares = found.squares
    hub = np.diff(squares.offsets).argmax()
    own, total = np.arange(*squares.offsets[hub : hub + 2]), 0
    for taken in product([False, True], repeat=5):
        chosen = own[list(taken)]
        if (
            len(set(squares.row[chosen]))
            == len(set(squares.column[chosen]))
            == sum(taken)
        ):
            total += found.incoming[chosen].prod()
    evidence = [found.evidence()[hub] for _ in range(5)]
    assert evidence[-1] == pytest.approx(np.log(total), rel=1e-5)


def test_a_road_network_is_matched_nearly_as_well_as_by_the_truth():
    source, target, truth = noisy(roads(300), 0.05)
    result = match(source, target)
    assert recall(result, truth) > 0.7
    kept = edges_kept(source, target, result.index_pairs)
    assert kept > 0.98 * edges_kept(source, target, truth)


@pytest.mark.usefixtures("networks_only")
def test_cliques_are_told_apart_by_the_few_edges_between_them():
    rng, graph = np.random.default_rng(0), nx.barabasi_albert_graph(120, 2, 0)
    for first in range(120, 220, 10):
        nx.add_star(graph, [first, *rng.integers(120, size=2).tolist()])
        graph.add_edges_from(nx.complete_graph(range(first, first + 10)).edges)
    source, target, truth = noisy(graph, 0.05)
    partner, found = dict(truth[:, ::-1].tolist()), match(source, target).pairs
    assert all(a // 10 == partner[b] // 10 for a, b in found if a >= 120)


@pytest.mark.usefixtures("networks_only")
@pytest.mark.parametrize("part", ["labels", "features", "weights", "direction"])
def test_each_part_of_a_network_is_used(part):
    rng, graph = np.random.default_rng(0), nx.balanced_tree(2, 7, nx.DiGraph)
    arcs = nx.to_numpy_array(graph)
    is_left = np.arange(len(arcs)) % 2  # Without a part, no node has a known partner.
    adjacency = {
        "weights": arcs * (1 + is_left) + (arcs * (1 + is_left)).T,
        "direction": arcs * is_left + (arcs * (1 - is_left)).T,
    }.get(part, arcs + arcs.T)
    parts = {"labels": is_left, "features": rng.normal(size=(len(arcs), 2))}
    whole = Graph(adjacency, **({part: parts[part]} if part in parts else {}))
    source, target, truth = shuffled(whole, keep=-1)
    assert recall(match(source, target), truth) > 0.9


@pytest.mark.usefixtures("networks_only")
def test_seeds_and_the_unmatched_cost_are_obeyed():
    source, target, truth = noisy(nx.barabasi_albert_graph(150, 2, 0))
    seeds = [(truth[0, 0], truth[1, 1]), tuple(truth[2])]
    few, many = (
        match(source, target, seeds=seeds, unmatched_cost=cost) for cost in (-1e3, 1e3)
    )
    assert set(few.pairs) == set(seeds) < set(many.pairs)
    assert len(many.pairs) == 150


@pytest.mark.usefixtures("networks_only")
def test_squares_past_the_budget_go_with_the_least_likely_candidates(monkeypatch):
    monkeypatch.setattr(_networks, "_MOST_SQUARES", 3000)
    source, target, truth = noisy(nx.barabasi_albert_graph(150, 3, 0))
    assert recall(match(source, target), truth) > 0.9


def test_a_large_symmetric_network_keeps_every_edge():
    source, target, _ = shuffled(nx.balanced_tree(2, 8), keep=-1)
    assert keeps_every_edge(match(source, target), source, target)


def test_memory_follows_the_nodes_and_not_their_pairs(monkeypatch):
    monkeypatch.setattr(_networks, "_COOLING_STEPS", 1)
    monkeypatch.setattr(_networks, "_BLOCK_CELLS", 20_000)
    monkeypatch.setattr(_networks, "_LEAF_CANDIDATES", 20)

    def peak(n):
        graphs = noisy(nx.barabasi_albert_graph(n, 1, 0))[:2]
        pair = NoisyCopy(*read_graphs(graphs), np.empty((0, 2), int))
        return peak_megabytes(lambda: match_networks(pair, None))

    peak(130)
    assert peak(1500) < 4 * peak(500)


@pytest.mark.usefixtures("data_dir")
@pytest.mark.parametrize(("name", "least"), [("netscience", 0.58), ("euroroad", 0.7)])
def test_real_networks(name, least):
    source, target, truth = network_pair(name, 10, seed=2)
    assert recall(match(source, target), truth) > least
