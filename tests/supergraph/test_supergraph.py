"""What one supergraph learns, and what can be done with it."""

from collections import Counter
from itertools import combinations, product
from string import ascii_lowercase

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import spearmanr
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline

from benchmarks._common import shuffle_nodes
from skgraphembed import Graph, Supergraph, as_graphs
from skgraphembed.datasets import make_graph_classes
from skgraphembed.features import HeatKernelEmbedding
from skgraphembed.graph import with_parts
from skgraphembed.preprocessing import ProximityGraph
from skgraphembed.supergraph._description_length import EntropyPenalty, shorter_nodes
from skgraphembed.supergraph._likelihood import fit_prior
from skgraphembed.supergraph._sampling import node_names
from tests.supergraph.planted import attributed, copies, correlations


@pytest.fixture(scope="module")
def noisy():
    return make_graph_classes(16, n_classes=1, n_nodes=12, jitter=0.05, random_state=0)[
        0
    ]


@pytest.mark.parametrize(
    "graph",
    [
        nx.cycle_graph(9),
        nx.grid_2d_graph(3, 4),
        nx.petersen_graph(),
        nx.turan_graph(9, 3),
    ],
    ids=["cycle", "grid", "petersen", "turan"],
)
def test_copies_of_a_symmetric_graph_give_that_graph(graph):
    model = Supergraph(random_state=0).fit(copies(graph, 6))
    assert nx.is_isomorphic(model.to_graph().to_networkx(), graph)
    assert np.minimum(model.edge_probability_, 1 - model.edge_probability_).max() < 0.05


def test_edge_probabilities_are_recovered_from_shuffled_samples():
    rng = np.random.default_rng(0)
    truth = 0.02 + 0.9 * nx.to_numpy_array(nx.gnm_random_graph(11, 20, seed=1))
    graphs, origins = [], []
    for _ in range(60):
        edges = np.triu(rng.random(truth.shape) < truth, 1)
        origins.append(rng.permutation(np.flatnonzero(rng.random(11) < 0.95)))
        graphs.append(Graph((edges | edges.T)[np.ix_(origins[-1], origins[-1])]))
    model = Supergraph(random_state=0).fit(graphs)
    votes = np.zeros((11, len(model.node_probability_)))
    for origin, matching in zip(origins, model.align(graphs), strict=True):
        votes[origin[matching.index_pairs[:, 0]], matching.index_pairs[:, 1]] += 1
    order = votes.argmax(axis=1)
    assert votes.shape == (11, 11)
    error = np.abs(model.edge_probability_[np.ix_(order, order)] - truth)
    assert error[truth > 0.1].mean() < 0.07


@pytest.mark.parametrize("directed", [False, True])
def test_every_attribute_is_learned_and_sampled(directed):
    model = Supergraph(random_state=0).fit(attributed(20, directed=directed))
    order = model.feature_mean_[:, 0].argsort()
    weights = model.edge_weight_mean_[np.ix_(order, order)]
    assert_allclose(model.feature_mean_[order, 0], 10 * np.arange(6), atol=0.8)
    assert_allclose(model.position_mean_[order, 0], np.arange(6), atol=0.1)
    assert_array_equal(
        model.label_probability_[order].argmax(axis=1), [0, 0, 1, 1, 2, 2]
    )
    assert_allclose(weights.diagonal(1), np.arange(1, 6), atol=0.1)
    assert_allclose(weights.diagonal(), [9, 0, 0, 0, 0, 0])
    assert weights[1, 0] == (0 if directed else weights[0, 1])

    samples = model.sample(30, random_state=0)
    again = Supergraph(random_state=0).fit(shuffle_nodes(samples))
    assert again.schema_ == model.schema_
    assert_allclose(np.sort(again.feature_mean_[:6, 0]), 10 * np.arange(6), atol=3)
    prototype = model.to_graph()
    assert_array_equal(
        prototype.edge_labels[:, 0] == "heavy", prototype.adjacency.data > 3.5
    )
    assert_allclose(prototype.edge_features[:, 0], -prototype.adjacency.data)


def moved(kind, rng):
    angle = rng.uniform(0, 2 * np.pi)
    linear = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear *= rng.uniform(0.5, 2)
    if kind == "affine":
        linear = (np.eye(2) + rng.uniform(-0.25, 0.25, (2, 2))) @ linear
    if kind in ("none", "translation", "scale"):
        linear = np.eye(2) * (np.linalg.norm(linear[0]) if kind == "scale" else 1)
    return linear, rng.normal(size=2) * (kind != "none")


@pytest.mark.parametrize(
    "kind", ["none", "translation", "scale", "similarity", "affine"]
)
def test_auto_registration_finds_the_transform_that_moved_the_points(kind):
    rng = np.random.default_rng(0)
    shape, graphs = rng.random((14, 2)), []
    for _ in range(20):
        linear, shift = moved(kind, rng)
        graphs.append(Graph(positions=rng.normal(shape, 0.005) @ linear + shift))
    model = Supergraph(correspondence="search", random_state=0).fit(graphs)
    assert model.registration_ == kind
    maps = Counter(tuple(m.index_pairs[:, 1]) for m in model.align(graphs))
    assert maps.most_common(1)[0][1] >= 16


def test_a_rigid_registration_undoes_a_turn_but_keeps_the_size():
    rng = np.random.default_rng(0)
    shape = rng.random((14, 2)) @ [1, 1j]
    points = [shape * np.exp(7j * rng.random()) + rng.normal() for _ in range(13)]
    graphs = [
        Graph(positions=rng.normal(z.view(float).reshape(-1, 2), 0.005))
        for z in [*points, 2 * shape]
    ]
    model = Supergraph(registration="rigid", random_state=0).fit(graphs[:12])
    turned, larger = model.align(graphs[12:])
    assert turned.pairs == model.align(graphs[:1])[0].pairs
    assert len(turned.pairs) == 14 > 2 * len(larger.pairs)


@pytest.mark.parametrize("n_nodes", [5, 8])
def test_noise_is_not_taken_for_a_transform_or_a_correspondence(n_nodes):
    for seed in range(100):
        X, _ = make_graph_classes(
            24,
            n_classes=1,
            n_nodes=n_nodes,
            jitter=0.7,
            keep_positions=True,
            random_state=seed,
        )
        model = Supergraph(max_iter=0, random_state=seed).fit(X)
        assert (model.registration_, model.correspondence_) == ("none", "search")


@pytest.mark.parametrize("correspondence", ["auto", "index", "ids"])
def test_fixed_nodes_keep_their_order(correspondence):
    X, y = correlations(30, 8, 1.0)
    model = Supergraph(correspondence=correspondence).fit(X[y == 0])
    assert_allclose(model.edge_weight_mean_, X[y == 0].mean(axis=0))
    assert_allclose(model.transform(X[:1])[0, 8:], X[0][np.triu_indices(8)])


def named(graph):
    return nx.relabel_nodes(graph, dict(enumerate(ascii_lowercase)))


def test_auto_correspondence_still_recognises_shuffled_graphs():
    graph, stranger = (nx.gnm_random_graph(10, 18, seed=seed) for seed in (0, 1))
    model = Supergraph().fit([named(graph)] * 8)
    assert model.correspondence_ == "auto"
    shuffled = [named(copy.to_networkx()) for copy in copies(graph, 8)]
    own, moved, other = model.score_samples(
        [named(graph), shuffled[0], named(stranger)]
    )
    assert own > moved > other + 10
    assert Supergraph().fit(shuffled).correspondence_ == "search"


def test_auto_correspondence_takes_ids_only_if_the_graphs_share_them():
    graph = named(nx.gnp_random_graph(10, 0.4, 0))
    own = [nx.relabel_nodes(graph, f"{k}.{{}}".format) for k in range(8)]
    assert set(Supergraph().fit([graph] * 8).to_graph().node_ids) == set(graph)
    assert set(Supergraph().fit(own).to_graph().node_ids) == set(range(10))


@pytest.mark.parametrize("name", [int, str, "n{}".format])
def test_a_numbering_is_no_correspondence(name):
    X = [nx.watts_strogatz_graph(10, 4, 0.3, seed) for seed in range(12)]
    model = Supergraph(random_state=0).fit([nx.relabel_nodes(g, name) for g in X])
    assert model.correspondence_ == "search"
    assert_allclose(
        model.score_samples(shuffle_nodes(as_graphs(X))), model.score_samples(X), 1e-6
    )


def test_names_still_correspond_when_a_few_nodes_are_missing():
    graph = named(nx.gnm_random_graph(12, 24, seed=0))
    X = [graph.subgraph(set(graph) - {name}) for name in graph]
    assert Supergraph().fit(X).correspondence_ == "auto"


@pytest.mark.parametrize("correspondence", ["auto", "ids"])
def test_a_graph_with_none_of_the_ids_gets_a_warning(correspondence):
    graph = named(nx.gnm_random_graph(10, 18, seed=0))
    model = Supergraph(correspondence=correspondence).fit([graph] * 8)
    with pytest.warns(UserWarning, match=r"X\[1\] has the node ids \['A', 'B', 'C'\]"):
        model.score_samples([graph, nx.relabel_nodes(graph, str.upper)])


def test_shared_ids_are_the_correspondence_in_any_order():
    graphs = [nx.Graph(["ab", "bc", "cd"]), nx.Graph(["dc", "ba", "cb"])] * 4
    model = Supergraph(correspondence="ids").fit(graphs)
    assert nx.utils.edges_equal(model.to_graph().to_networkx().edges, graphs[0].edges)
    (matching,) = model.align([nx.Graph(["dz", "dc"])])
    assert (matching.pairs, matching.unmatched_source) == (
        [("d", "d"), ("c", "c")],
        ["z"],
    )


def test_the_fit_does_not_depend_on_the_order_of_the_nodes(noisy):
    first, second = (
        Supergraph(random_state=0).fit(shuffle_nodes(noisy, seed)) for seed in (1, 2)
    )
    assert_allclose(first.edge_probability_, second.edge_probability_)


@pytest.mark.parametrize(
    "settings", [{}, {"init": "relaxation"}, {"init": "relaxation", "solver": "svd"}]
)
def test_em_starts_from_the_initial_supergraph_and_shortens_the_code(noisy, settings):
    initial = Supergraph(max_iter=0, random_state=0, **settings).fit(noisy)
    learned = Supergraph(random_state=0, **settings).fit(noisy)
    lengths = learned.history_["description_length"]
    assert initial.n_iter_ == 0
    assert lengths[0] == pytest.approx(initial.description_length_)
    assert (np.diff(lengths) <= 0).all()
    assert lengths[-1] == learned.description_length_ < lengths[0]
    assert {len(curve) for curve in learned.history_.values()} == {learned.n_iter_ + 1}


def test_running_out_of_iterations_warns(noisy):
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        assert not Supergraph(max_iter=1, random_state=0).fit(noisy).converged_


@pytest.mark.parametrize(
    ("entropy", "complexity"), [("exact", 9), ("quadratic", 20), ("degree", 1)]
)
def test_complexity_prunes_rare_nodes(entropy, complexity):
    usual, rare = nx.wheel_graph(6), nx.wheel_graph(6)
    rare.add_edge(0, 6)
    graphs = [*copies(usual, 16), *copies(rare, 4)]
    free, taxed = (
        Supergraph(entropy=entropy, complexity=weight, random_state=0).fit(graphs)
        for weight in (0, complexity)
    )
    assert len(free.node_probability_) == 7 > len(taxed.node_probability_)
    assert taxed.entropy_ < free.entropy_


def test_a_node_that_was_split_in_two_is_merged():
    graphs = [nx.Graph(["ab", "bc", "cd", "bd", f"d{twin}"]) for twin in "xy" * 10]
    model = Supergraph(correspondence="ids").fit(graphs)
    encoder = model._encoder._replace(correspondence="search", n_fixed=0)
    prior = fit_prior(model._statistics, encoder)
    (targets,) = shorter_nodes(
        model._statistics, prior, encoder, EntropyPenalty("exact", 0)
    )
    assert_array_equal(targets[:4], range(4))
    assert targets[4] == targets[5] >= 4


def test_samples_follow_the_probabilities(noisy):
    model = Supergraph(random_state=0).fit(noisy)
    m = len(model.node_probability_)
    together, linked = np.zeros((2, m, m))
    for graph in model.sample(600, random_state=0):
        pairs = np.ix_(graph.node_ids, graph.node_ids)
        together[pairs] += 1
        linked[pairs] += graph.adjacency.toarray()
    common = together > 300
    assert_allclose(together.diagonal() / 600, model.node_probability_, atol=0.07)
    assert_allclose(
        linked[common] / together[common], model.edge_probability_[common], atol=0.09
    )


def test_connected_samples_have_the_conditional_distribution():
    graphs = [nx.gnp_random_graph(4, 0.3, seed) for seed in range(12)]
    model = Supergraph(correspondence="index").fit(graphs)
    pairs = list(combinations(range(4), 2))
    chance = np.array([model.edge_probability_[pair] for pair in pairs])
    exact = np.zeros(7)
    for bits in product([False, True], repeat=6):
        graph = nx.empty_graph(4)
        graph.add_edges_from(pair for pair, bit in zip(pairs, bits, strict=True) if bit)
        exact[sum(bits)] += (
            nx.is_connected(graph) * np.where(bits, chance, 1 - chance).prod()
        )
    samples = model.sample(400, connected=True, random_state=0)
    assert all(nx.is_connected(graph.to_networkx()) for graph in samples)
    found = np.bincount([graph.n_edges for graph in samples], minlength=7) / 400
    assert_allclose(found, exact / exact.sum(), atol=0.06)


def test_connected_samples_drop_and_add_nodes_at_the_conditional_rate():
    graphs = [nx.Graph(["ab", "bc"])] * 20 + [nx.empty_graph("ac")] * 20
    model = Supergraph(correspondence="ids").fit(graphs)
    (ab, ac), bc = model.edge_probability_[0, 1:], model.edge_probability_[1, 2]
    joined = ab * bc + ac * (ab + bc - 2 * ab * bc)
    samples = model.sample(200, connected=True, random_state=0)
    share = np.mean([graph.n_nodes == 3 for graph in samples])
    assert share == pytest.approx(joined / (joined + ac), abs=0.04)


def test_a_rare_node_is_sampled_at_its_rate():
    graphs = [nx.Graph(["ab", "bc"])] * 10 + [nx.Graph(["ab"])] * 30
    samples = Supergraph(correspondence="ids").fit(graphs).sample(400, random_state=0)
    share = np.mean(["c" in graph.node_ids for graph in samples])
    assert share == pytest.approx(0.25, abs=0.07)


def test_sampled_labels_have_their_probabilities():
    graphs = [Graph(labels=[label]) for label in "aaaaaaaaaaaabbbbbbcc" * 10]
    samples = (
        Supergraph(correspondence="index").fit(graphs).sample(1500, random_state=0)
    )
    counts = Counter(graph.labels.item() for graph in samples)
    assert_allclose(
        [counts[label] / 1500 for label in "abc"], [0.6, 0.3, 0.1], atol=0.04
    )


def test_nodes_beyond_the_named_ones_get_names_that_are_free():
    encoder = Supergraph().fit([nx.path_graph(2)])._encoder._replace(ids=("a", 3, 5))
    assert node_names(encoder, 6) == ["a", 3, 5, 4, 6, 7]


def test_point_sets_cannot_be_sampled_connected():
    model = Supergraph().fit([Graph(positions=np.eye(3))] * 2)
    with pytest.raises(ValueError, match="connected=True needs"):
        model.sample(connected=True)


def test_transform_names_its_columns_and_ignores_node_order():
    X = attributed(6)
    model = Supergraph(random_state=0).fit(X)
    table = dict(zip(model.get_feature_names_out(), model.transform(X).T, strict=True))
    assert_allclose(model.transform(shuffle_nodes(X, 5)), model.transform(X))
    assert table["node2_feature0"].mean() == pytest.approx(model.feature_mean_[2, 0])
    for a, b in combinations(range(6), 2):
        assert table[f"edge{a}_{b}"].mean() == pytest.approx(
            model.edge_weight_mean_[a, b]
        )


@pytest.mark.parametrize(
    ("kind", "weights"),
    [("delaunay", None), ("delaunay", "proximity"), ("complete", "proximity")],
)
def test_pca_of_aligned_adjacency_matrices_orders_a_sequence(kind, weights):
    rng = np.random.default_rng(0)
    start, velocity = rng.random((14, 2)), rng.normal(0, 0.07, (14, 2))
    frames = [start + time * velocity for time in np.linspace(0, 1, 16)]
    graphs = ProximityGraph(kind, weights=weights).fit_transform(frames)
    graphs = shuffle_nodes([with_parts(graph, positions=None) for graph in graphs])
    scores = make_pipeline(Supergraph(random_state=0), PCA(2)).fit_transform(graphs)
    assert abs(spearmanr(scores[:, 0], range(16)).statistic) > 0.7


def test_heat_kernel_coordinates_make_a_point_distribution_model():
    X, y = make_graph_classes(
        40, n_classes=2, n_nodes=12, deletion=0, jitter=0.03, random_state=0
    )
    model = make_pipeline(HeatKernelEmbedding(3), Supergraph(random_state=0))
    scores = model.fit(X[:20][y[:20] == 0]).score_samples(X[20:])
    assert model[-1].feature_mean_.shape[1] == 3
    assert scores[y[20:] == 0].min() > scores[y[20:] == 1].max()


@pytest.mark.parametrize("sizes", [[0], [0, 0, 0], [1], [0, 1, 2, 2, 1, 0]])
@pytest.mark.parametrize("part", ["adjacency", "positions"])
def test_tiny_graphs_give_finite_results(sizes, part):
    def tiny(n):
        return (
            Graph(1 - np.eye(n))
            if part == "adjacency"
            else Graph(positions=np.eye(n, 2))
        )

    X = [tiny(n) for n in sizes]
    model = Supergraph(random_state=0).fit(X)
    assert np.isfinite(model.score_samples(X)).all()
    assert np.isfinite(model.transform(X)).all()
    assert [len(m.pairs) + len(m.unmatched_source) for m in model.align(X)] == sizes
    assert max(graph.n_nodes for graph in [*model.sample(5), model.to_graph()]) <= max(
        sizes
    )


@pytest.mark.parametrize("registration", ["translation", "scale"])
@pytest.mark.parametrize("seed", range(8))
def test_a_sharp_model_reaches_graphs_whose_centre_has_moved(registration, seed):
    X, _ = make_graph_classes(
        100,
        n_classes=1,
        n_nodes=20,
        jitter=0.02,
        deletion=0.2,
        keep_positions=True,
        random_state=seed,
    )
    model = Supergraph(registration=registration, random_state=0).fit(X[:40])
    assert min(len(found.pairs) for found in model.align(X[40:])) >= 14
