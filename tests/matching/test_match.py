import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from scipy import sparse

from benchmarks._common import permute
from skgraphembed import Graph
from skgraphembed.datasets import make_graph_pair
from skgraphembed.matching import match
from tests.matching.pairs import (
    METHODS,
    awkward_pairs,
    keeps_every_edge,
    recall,
    rewired,
    shuffled,
)


def shrikhande():
    steps = [(0, 1), (1, 0), (1, 1)]
    return nx.Graph(
        ((a, b), ((a + c) % 4, (b + d) % 4))
        for a, b in np.ndindex(4, 4)
        for c, d in steps
    )


ROOK = nx.cartesian_product(nx.complete_graph(4), nx.complete_graph(4))
SYMMETRIC = {
    "cycle": nx.cycle_graph(101),
    "directed cycle": nx.cycle_graph(12, nx.DiGraph),
    "grid": nx.grid_2d_graph(8, 8),
    "torus": nx.grid_2d_graph(6, 7, periodic=True),
    "hypercube": nx.hypercube_graph(6),
    "petersen": nx.petersen_graph(),
    "turan": nx.turan_graph(22, 4),
    "complete": nx.complete_graph(9),
    "star": nx.star_graph(30),
    "tree": nx.balanced_tree(3, 4),
    "cubic": nx.random_regular_graph(3, 200, seed=0),
    "dense regular": nx.random_regular_graph(20, 60, seed=0),
    "paley": nx.Graph(nx.paley_graph(29)),
    "shrikhande": shrikhande(),
    "shrikhande and rook": nx.disjoint_union(shrikhande(), ROOK),
    "cycles": nx.disjoint_union_all(map(nx.cycle_graph, [3, 3, 6, 4, 4, 8])),
}


@pytest.mark.parametrize("name", SYMMETRIC)
def test_a_shuffled_copy_of_a_symmetric_graph_keeps_every_edge(name):
    for seed in range(4):
        source, target, _ = shuffled(SYMMETRIC[name], seed)
        assert keeps_every_edge(match(source, target), source, target)


@pytest.mark.parametrize("name", ["cycle", "grid", "petersen", "turan", "tree"])
def test_a_symmetric_graph_less_a_node_keeps_every_edge(name):
    source, target, _ = shuffled(SYMMETRIC[name], keep=-1)
    assert keeps_every_edge(match(source, target), source, target)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.usefixtures("no_canonical_order")
def test_every_method_finds_a_planted_permutation(method, directed):
    source, target, truth = shuffled(nx.gnp_random_graph(30, 0.2, 1, directed))
    assert recall(match(source, target, method=method), truth) == 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("part", ["positions", "features", "weights"])
@pytest.mark.usefixtures("no_canonical_order")
def test_every_method_finds_a_permutation_from_numbers_alone(method, part):
    table = np.random.default_rng(0).random((20, 3))
    graph = Graph(table @ table.T) if part == "weights" else Graph(**{part: table})
    source, target, truth = shuffled(graph)
    assert recall(match(source, target, method=method), truth) == 1


@pytest.mark.parametrize(
    ("deletion", "jitter", "least"), [(0.1, 0, 0.9), (0, 0.1, 0.8), (0.2, 0, 0.8)]
)
def test_edges_alone_survive_damage(deletion, jitter, least):
    pairs = [
        make_graph_pair(deletion=deletion, jitter=jitter, random_state=seed)
        for seed in range(8)
    ]
    assert np.mean([recall(match(a, b), truth) for a, b, truth in pairs]) > least


@pytest.mark.parametrize(
    "graph",
    [
        nx.gnp_random_graph(60, 0.12, 0),
        nx.gnp_random_graph(60, 0.4, 0),
        nx.gnp_random_graph(60, 0.07, 0, directed=True),
        nx.watts_strogatz_graph(60, 6, 0.3, 0),
    ],
)
def test_graphs_without_geometry_survive_damage(graph):
    _, target, truth = shuffled(rewired(graph, 10), keep=55)
    assert recall(match(graph, target), truth) > 0.95


@pytest.mark.parametrize(
    "graph",
    [
        make_graph_pair(100, random_state=0)[0].to_networkx(),
        nx.gnp_random_graph(60, 0.15, 0),
    ],
)
def test_a_region_is_found_in_a_much_larger_graph(graph):
    region = [node for _, node in nx.bfs_edges(graph, 0)][:20]
    whole, part = shuffled(graph)[0], shuffled(graph.subgraph(region))[1]
    assert keeps_every_edge(match(part, whole), part, whole)


@pytest.mark.parametrize("unit", [1, 1e6])
def test_noisy_signed_weights_are_matched_in_any_unit(unit):
    rng = np.random.default_rng(0)
    series = rng.normal(size=(30, 40))
    noisy = np.corrcoef(series + 0.2 * rng.normal(size=series.shape)) * unit
    _, target, truth = shuffled(noisy, keep=27)
    assert recall(match(np.corrcoef(series), target), truth) == 1


def marked_cycle(part, changed=False):
    """A 9-cycle whose symmetry only `part` breaks; `changed` adds an isolated node."""
    n = 9 + changed
    marks = np.array([1, 2, 0, 0, 0, 0, 0, 0, 0, 0])[:n]
    arcs, on_edges = np.zeros((n, n)), np.zeros((n, n))
    arcs[range(9), np.roll(range(9), 1)] = 1
    on_edges[:9] = arcs[:9] * marks[:9, None]
    ring, on_edges = arcs + arcs.T, on_edges + on_edges.T
    if part == "direction":
        ring[0, 8] = 0
    ring += {"weights": on_edges, "signs": -2 * on_edges, "loops": np.diag(marks)}.get(
        part, 0
    )
    parts = {"labels": marks, "features": marks}
    parts |= {"edge_labels": on_edges.astype(int), "edge_features": on_edges}
    return Graph(ring, **({part: parts[part]} if part in parts else {}))


@pytest.mark.parametrize(
    "part",
    [
        "labels",
        "features",
        "edge_labels",
        "edge_features",
        "weights",
        "signs",
        "loops",
        "direction",
    ],
)
def test_each_part_of_a_graph_is_used(part):
    for seed in range(3):
        _, target, truth = shuffled(marked_cycle(part, changed=True), seed)
        result = match(marked_cycle(part), target)
        assert recall(result, truth[truth[:, 0] < 9]) == 1


def test_a_few_wrong_labels_and_a_useless_feature_do_no_harm():
    rng, graph = np.random.default_rng(0), nx.gnp_random_graph(40, 0.2, 0)
    adjacency, labels = nx.to_numpy_array(graph), rng.integers(4, size=40)
    source = Graph(adjacency, labels=labels, features=rng.normal(size=(40, 2)))
    labels[:4] = (labels[:4] + 1) % 4
    _, target, truth = shuffled(
        Graph(adjacency, labels=labels, features=rng.normal(size=(40, 2)))
    )
    assert recall(match(source, target), truth) == 1


@pytest.mark.parametrize("positions", [False, True])
def test_the_order_of_nodes_and_of_arguments_changes_nothing(positions):
    source, target, _ = make_graph_pair(
        30, deletion=0.3, jitter=0.3, keep_positions=positions, random_state=0
    )
    expected = match(source, target)
    first, second = (np.random.default_rng(0).permutation(n) for n in (30, 21))
    result = match(permute(target, second), permute(source, first))
    assert sorted((first[b], second[a]) for a, b in result.pairs) == expected.pairs
    assert result.score == pytest.approx(expected.score)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.usefixtures("no_canonical_order")
def test_matches_come_back_in_the_callers_ids(method):
    graph = nx.gnp_random_graph(8, 0.4, 3)
    nx.set_node_attributes(graph, {node: node / 7 for node in graph}, "size")
    ids = dict(enumerate(["a", (1, 2), 40, -3, "b", 2.5, frozenset("x"), 0]))
    result = match(graph, nx.relabel_nodes(graph, ids), method=method)
    assert dict(result.pairs) == ids
    assert result.unmatched_source == result.unmatched_target == []


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("positions", [False, True])
def test_seeds_are_kept_even_when_wrong(method, positions):
    source, target, truth = make_graph_pair(
        20, deletion=0.1, keep_positions=positions, random_state=0
    )
    seeds = [(truth[0, 0], truth[1, 1]), tuple(truth[2])]
    result = match(source, target, method=method, seeds=seeds, unmatched_cost=-1)
    assert set(seeds) <= set(result.pairs)


def test_seeds_choose_among_symmetries():
    cycle = nx.cycle_graph(30)
    result = match(cycle, cycle, seeds={0: 7, 1: 6})
    assert result.pairs == [(node, (7 - node) % 30) for node in cycle]


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array, lambda x: 1e9 * x - 5])
@pytest.mark.parametrize("n_nodes", [12, 150])
def test_similarities_choose_among_symmetries(convert, n_nodes):
    cycle, nodes = nx.cycle_graph(n_nodes), np.arange(n_nodes)
    similarity = np.zeros((n_nodes, n_nodes))
    similarity[nodes[:3], 7 - nodes[:3]] = 1
    result = match(cycle, cycle, node_similarity=convert(similarity))
    assert result.pairs == [(node, (7 - node) % n_nodes) for node in cycle]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("swapped", [False, True])
def test_a_frame_of_similarities_goes_by_node_ids(method, swapped):
    graphs = [nx.empty_graph("abcd"), nx.empty_graph([2, 1, 0])]
    table = pd.DataFrame(np.eye(4, 3), index=list("dbac"))
    if swapped:
        result = match(*graphs[::-1], node_similarity=table.T, method=method)
    else:
        result = match(*graphs, node_similarity=table, method=method)
    expected = {("d", 0), ("b", 1), ("a", 2)}
    assert {pair[:: 1 - 2 * swapped] for pair in result.pairs} == expected


@pytest.mark.parametrize("positions", [False, True])
def test_weak_similarities_help_and_random_ones_do_no_harm(positions):
    rng, options = np.random.default_rng(0), {"keep_positions": positions}
    *pair, truth = make_graph_pair(40, jitter=0.5, **options, random_state=0)
    similarity = rng.normal(size=(40, 40))
    similarity[*truth.T] += 3
    alone = recall(match(*pair), truth)
    assert recall(match(*pair, node_similarity=similarity), truth) > alone + 0.2

    *pair, truth = make_graph_pair(40, **options, random_state=0)
    assert recall(match(*pair, node_similarity=rng.random((40, 40))), truth) == 1


@pytest.mark.parametrize("method", ["auto", "graduated"])
@pytest.mark.parametrize("positions", [False, True])
def test_unmatched_cost_sets_how_many_nodes_are_matched(method, positions):
    *pair, _ = make_graph_pair(
        20, n_outliers=5, keep_positions=positions, random_state=0
    )
    counts = [
        len(match(*pair, method=method, unmatched_cost=cost).pairs)
        for cost in (-1e300, 1e300)
    ]
    assert counts == [0, 25]


@pytest.mark.parametrize("positions", [False, True])
def test_wrong_pairs_have_less_confidence(positions):
    right, wrong = [], []
    for seed in range(6):
        *pair, truth = make_graph_pair(
            deletion=0.1,
            jitter=0.1 + positions / 10,
            keep_positions=positions,
            random_state=seed,
        )
        result, partner = match(*pair), dict(truth.tolist())
        for (a, b), confidence in zip(result.pairs, result.confidence, strict=True):
            (right if partner.get(a) == b else wrong).append(confidence)
    assert np.mean(wrong) < np.mean(right) - 0.1


def test_twin_nodes_have_at_most_half_the_confidence():
    fork = nx.Graph([(0, 1), (1, 2), (2, 3), (3, 4), (3, 5)])
    confidence = match(fork, fork).confidence
    assert confidence[4:].max() <= 0.5 < confidence[3]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", METHODS)
@given(awkward_pairs())
def test_tiny_and_odd_graphs_give_a_valid_matching(method, graphs):
    result = match(*graphs, method=method)
    unmatched = result.unmatched_source, result.unmatched_target
    for graph, matched, rest in zip(
        graphs, result.index_pairs.T, unmatched, strict=True
    ):
        assert sorted([*matched, *rest]) == list(range(graph.n_nodes))
    assert np.isfinite(result.score)
    assert ((result.confidence >= 0) & (result.confidence <= 1)).all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n_nodes", [1, 2, 3])
@pytest.mark.parametrize("positions", [False, True])
def test_a_tiny_graph_matches_itself_whole(method, n_nodes, positions):
    points = np.array([[0, 0], [1, 0], [3, 2]])[:n_nodes] if positions else None
    graph = Graph(np.zeros((n_nodes, n_nodes)), positions=points)
    assert len(match(graph, graph, method=method).pairs) == n_nodes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "best"}, "method must be one of"),
        ({"registration": "elastic"}, "registration must be one of"),
        ({"reflection": "yes"}, "reflection must be one of"),
        ({"node_similarity": np.ones((4, 3))}, r"so shape \(3, 4\); got \(4, 3\)"),
        ({"node_similarity": np.full((3, 4), np.nan)}, "node_similarity contains NaN"),
        ({"node_similarity": pd.DataFrame(0, list("abc"), range(4))}, "other nodes"),
        ({"unmatched_cost": np.nan}, "unmatched_cost must be"),
        ({"seeds": [0, 1]}, "seeds must be a dict or pairs"),
        ({"seeds": {0: "x"}}, "target node 'x' but there is no such node"),
        ({"seeds": [(0, 1), (0, 2)]}, "source node 0 twice"),
        ({"max_nodes": 3}, "target has 4 nodes.*max_nodes=3"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        match(nx.path_graph(3), nx.path_graph(4), **options)


def test_a_graph_past_the_limit_is_refused_before_any_table_is_made():
    huge = sparse.eye_array(1_000_000, k=1)
    with pytest.raises(ValueError, match="source has 1,000,000 nodes"):
        match(huge, huge)
