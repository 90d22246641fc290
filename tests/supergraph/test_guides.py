"""Each attribute counts as much as it deserves."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks._noise import NOISE
from skgraphembed import Graph, Supergraph, SupergraphClassifier
from skgraphembed.datasets import make_graph_classes
from skgraphembed.graph import object_array, read_graphs, with_parts
from skgraphembed.preprocessing import ProximityGraph
from skgraphembed.supergraph._attributes import FOLLOWER, Columns
from skgraphembed.supergraph._pilots import choose_encoder


def triangulations(seed=0, **options):
    return make_graph_classes(
        72,
        n_classes=3,
        n_nodes=18,
        deletion=0.05,
        jitter=0.05,
        random_state=seed,
        **options,
    )


def guides(X, y, **params):
    graphs, schema = read_graphs(X)
    params = SupergraphClassifier(**params).get_params()
    return choose_encoder(graphs, y, schema, params, np.random.default_rng(0)).guides


@pytest.mark.parametrize("noise", NOISE)
def test_noise_and_drawings_guide_no_search(noise):
    X, y = triangulations()
    assert guides(NOISE[noise](X, np.random.default_rng(0)), y) == ()


@pytest.mark.parametrize("seed", [3, 5, 6])
def test_a_spectral_layout_is_a_drawing_even_if_its_signs_recur(seed):
    X, y = triangulations(seed)
    assert guides(NOISE["spectral layout"](X, np.random.default_rng(0)), y) == ()


def test_points_too_few_to_lie_off_the_eigenvectors_are_no_drawing():
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    corners = np.array([[0, 0], [1, 0], [0, 2]])
    X = [Graph(1 - np.eye(n), positions=rng.normal(corners, 0.05)[:n]) for n in 2 + y]
    assert guides(X, y) == ("positions",)


@pytest.mark.parametrize("noise", ["spring layout", "32 features"])
def test_noise_does_not_drown_the_edges(noise):
    X, y = triangulations()
    X = NOISE[noise](X, np.random.default_rng(0))
    model = SupergraphClassifier(random_state=0).fit(X[:42], y[:42])
    assert model.score(X[42:], y[42:]) > 0.85


def test_a_registration_that_is_asked_for_vouches_for_a_drawing():
    X, y = triangulations()
    X = NOISE["spring layout"](X, np.random.default_rng(0))
    assert guides(X, y, registration="similarity") == ("positions",)


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("edges", ["none", "delaunay", "knn", "complete"])
def test_measured_points_guide_however_they_are_turned(edges, labelled):
    (X, y), rng = triangulations(keep_positions=True), np.random.default_rng(0)
    points = [graph.positions @ [1, 1j] * np.exp(1j * rng.uniform(0, 7)) for graph in X]
    points = [z.view(float).reshape(-1, 2) for z in points]
    if edges == "none":
        X = [Graph(positions=own) for own in points]
    else:
        X = ProximityGraph(edges).fit_transform(points)
    assert guides(X, y * labelled) == ("positions",)


def test_telling_features_guide_beside_labels_that_are_noise():
    X, y = triangulations(keep_positions=True)
    X = object_array(with_parts(g, features=g.positions, positions=None) for g in X)
    assert guides(NOISE["8 labels"](X, np.random.default_rng(0)), y) == ("features",)


def test_too_few_graphs_leave_every_attribute_a_guide():
    X = NOISE["1 feature"](triangulations()[0][:6], np.random.default_rng(0))
    assert Supergraph(max_iter=0).fit(X).guides_ == ("features",)


def test_a_follower_counts_only_where_aligned_graphs_agree_on_it():
    rng, place = np.random.default_rng(0), np.arange(600) % 20
    reals = rng.normal(size=(600, 3)) * [1, 0.3, 1]
    reals[:, 1] += rng.normal(size=20)[place]
    codes = np.column_stack([rng.integers(3, size=600), place % 3])
    columns = Columns.fit(codes, [3, 3], reals)
    columns = columns._replace(
        hurdle=np.full(3, FOLLOWER), label_hurdle=np.full(2, FOLLOWER)
    )
    sums = np.eye(20)[place].T @ columns.encode(codes, reals)[0]
    spread = columns.spread(sums)
    assert_allclose(spread.relevance, [0, 1, 0], atol=0.01)
    mean, variance = columns.gaussians(sums, spread)
    assert_allclose(mean[:, ::2], 0, atol=1e-6)
    assert_allclose(variance[:, ::2], 1, atol=1e-6)
    noise, telling = columns.label_tables(sums, spread)
    assert_allclose(noise, np.tile(columns.frequencies[0], (20, 1)), atol=1e-6)
    assert (telling[range(20), np.arange(20) % 3] > 0.99).all()


def test_a_column_of_two_values_is_worth_about_what_a_label_is():
    graph, sides = nx.to_numpy_array(nx.path_graph(8)), np.arange(8) // 4

    def gain(**part):
        bare = Supergraph(correspondence="index").fit([Graph(graph)] * 40)
        model = Supergraph(correspondence="index").fit([Graph(graph, **part)] * 40)
        # A standardised Gaussian of two values has about their probability as density.
        return model.score([Graph(graph, **part)]) - bare.score([Graph(graph)])

    assert gain(features=sides) == pytest.approx(gain(labels=sides), abs=2)
