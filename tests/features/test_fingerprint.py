from collections import Counter
from itertools import pairwise, permutations

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import spearmanr

from skgraphembed import Graph
from skgraphembed.features import GraphFingerprint, SubtreeHistogram
from skgraphembed.features._fingerprint import ADDITIVE_VIEWS, SCALED_VIEWS, _pairs
from tests.contract.registry import samples
from tests.contract.test_inputs import anonymous, shuffled

RUNGS = [1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 23, 32, 46, 64]


def random_graphs(n, directed=False, size=8):
    rng = np.random.default_rng(0)
    graphs = [nx.gnp_random_graph(size, 2.2 / size, k, directed) for k in range(n)]
    for graph in graphs:
        nx.set_node_attributes(
            graph, {v: "ab"[rng.integers(2)] for v in graph}, "label"
        )
        nx.set_edge_attributes(
            graph, {e: "-="[rng.random() < 0.2] for e in graph.edges}, "bond"
        )
    return graphs


def cosines(counters):
    """Of the counts in unary code."""
    sets = [{(k, r) for k, n in c.items() for r in RUNGS if r <= n} for c in counters]
    return [[len(a & b) / (len(a) * len(b)) ** 0.5 for b in sets] for a in sets]


def gram(views, graphs, **params):
    table = GraphFingerprint(views, **params).fit_transform(graphs).astype(float)
    return (table @ table.T).toarray()


def test_subtrees_give_the_normalised_assignment_kernel():
    graphs = random_graphs(12)
    table = SubtreeHistogram(4, encoding="unary", normalize=True).fit_transform(graphs)
    assert_allclose(gram(["subtrees"], graphs), (table @ table.T).toarray(), atol=1e-6)


@pytest.mark.parametrize("directed", [False, True])
def test_paths_are_those_found_by_brute_force(directed):
    def paths(graph):
        walks = [w for k in (2, 3, 4) for w in permutations(graph, k)]
        walks += [(*w, w[0]) for w in permutations(graph, 3)]
        for walk in walks:
            if nx.is_path(graph, walk) and (directed or walk < walk[::-1]):
                word = graph.nodes[walk[0]]["label"] + "".join(
                    graph.edges[u, v]["bond"] + graph.nodes[v]["label"]
                    for u, v in pairwise(walk)
                )
                yield word if directed else min(word, word[::-1]), walk[0] == walk[-1]

    graphs = random_graphs(12, directed)
    graphs[0].add_edge(1, 1, bond="-")
    expected = cosines([Counter(paths(graph)) for graph in graphs])
    assert_allclose(gram(["paths"], graphs), expected, atol=1e-6)


def test_pairs_are_those_of_shortest_paths():
    def pairs(tree):
        kind = {v: (label, tree.degree[v]) for v, label in tree.nodes("label")}
        for u, lengths in nx.all_pairs_shortest_path_length(tree):
            for v, hops in lengths.items():
                if u < v:
                    yield *sorted([kind[u], kind[v]]), hops

    trees = [nx.barabasi_albert_graph(25, 1, seed) for seed in range(8)]
    for tree in trees:
        nx.set_node_attributes(tree, {v: "ab"[v % 3 == 0] for v in tree}, "label")
    expected = cosines([Counter(pairs(tree)) for tree in trees])
    assert_allclose(gram(["pairs"], trees), expected, atol=1e-6)


def test_named_edges_give_the_cosine_of_the_matrices():
    matrices = np.random.default_rng(0).random((5, 6, 6)) * (1 - np.eye(6))
    rows = [np.r_[m.ravel(), np.full(6, m.sum() / 30)] for m in matrices]
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    actual = gram([], list(map(Graph, matrices)), correspondence="index")
    assert_allclose(actual, rows @ rows.T, atol=1e-6)


@pytest.mark.parametrize("view", ["nodes", "neighborhoods", "pooled"])
def test_near_attributes_share_more_cells(view):
    rng = np.random.default_rng(0)
    start, way = rng.standard_normal((2, 30, 3))
    steps, ring = np.linspace(0, 1, 20), nx.to_numpy_array(nx.cycle_graph(30))
    graphs = [Graph(ring, features=start + step * (way + 1)) for step in steps]
    assert spearmanr(steps, gram([view], graphs)[0]).statistic < -0.95


def test_each_view_has_unit_length_and_counts_what_has_no_column():
    X = samples("GraphFingerprint")[0]
    whole, cut = GraphFingerprint().fit(X), GraphFingerprint(max_columns=5).fit(X)
    table = whole.transform(X).toarray()
    for view in range(len(SCALED_VIEWS)):
        assert_allclose(
            (table[:, whole.column_views_ == view] ** 2).sum(axis=1), 1, 1e-5
        )
    names = whole.get_feature_names_out().tolist()
    kept = [names.index(name) for name in cut.get_feature_names_out()]
    assert len(set(names)) == len(names)
    assert_array_equal(np.bincount(cut.column_views_), 5)
    assert_array_equal(cut.set_params(sparse_output=False).transform(X), table[:, kept])
    assert (table[:, kept] > 0).mean() > 2 * (table > 0).mean()


def test_units_of_attributes_and_the_pose_change_nothing():
    rng, ring = np.random.default_rng(0), nx.to_numpy_array(nx.cycle_graph(9))
    values = rng.standard_normal((10, 2, 9, 2))
    plain = [Graph(ring, features=a, positions=b) for a, b in values]
    moved = [
        Graph(ring, features=a * [1e-3, 1e4], positions=5 - 8 * b[:, ::-1])
        for a, b in values
    ]
    assert_allclose(gram(None, moved), gram(None, plain), atol=1e-5)


def test_bounded_searches_do_not_depend_on_the_order_of_nodes(monkeypatch):
    monkeypatch.setattr(_pairs, "GRAPH_LOOKS", 1)
    graph, rng = nx.barabasi_albert_graph(300, 2, seed=0), np.random.default_rng(0)
    copies = [anonymous(shuffled(graph, rng)) for _ in range(3)]
    assert_allclose(gram(["pairs", "paths"], copies), 2, 1e-4)


@pytest.mark.parametrize("view", SCALED_VIEWS + ADDITIVE_VIEWS)
def test_a_column_has_nodes_behind_it_just_where_it_is_not_zero(view):
    graphs = random_graphs(6)
    step = GraphFingerprint([view], max_columns=300).fit(graphs)
    table = step.transform(graphs).toarray()
    for column in range(0, table.shape[1], table.shape[1] // 12 + 1):
        found = [len(nodes) > 0 for nodes in step.nodes_of(graphs, column)]
        assert_array_equal(found, table[:, column] != 0)


@pytest.mark.parametrize(
    ("start", "nodes"),
    [
        ("subtrees: 1+ of depth 0 at (N)", [3]),
        ("subtrees: 1+ of depth 1 at (N)", [2, 3]),
        ("subtrees: 1+ of depth 2 at (N)", [1, 2, 3]),
        ("pairs: 1+ of (C, degree 1) 3 hops from (N, degree 1)", [0, 3]),
        ("paths: 1+ of 3 steps", [0, 1, 2, 3]),
        ("named: edge from 'x' to 'y'", [1, 2]),
    ],
)
def test_names_say_what_the_nodes_are(start, nodes):
    chain = nx.to_numpy_array(nx.path_graph(4))
    graphs = [Graph(chain, labels=[*"CCCN"], node_ids=[*"wxyz"])]
    step = GraphFingerprint(correspondence="ids").fit(graphs)
    (name,) = [x for x in step.get_feature_names_out() if x.startswith(start)]
    assert step.nodes_of(graphs, name)[0].tolist() == nodes


def test_bad_requests_are_refused():
    graphs = random_graphs(2)
    for views in ["rings"], "pairs", []:
        with pytest.raises(ValueError, match="views"):
            GraphFingerprint(views).fit(graphs)
    with pytest.raises(ValueError, match="find nothing"):
        GraphFingerprint(["pairs"]).fit([Graph(labels=[1, 2])])
    for column in "rings", -1, 10**9:
        with pytest.raises(ValueError, match="column"):
            GraphFingerprint().fit(graphs).nodes_of(graphs, column)
