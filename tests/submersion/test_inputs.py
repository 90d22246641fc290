import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skgraphembed import Graph, SubmersionEmbedder
from skgraphembed._utils import fair_quota, rank_in_group, spread_nodes
from skgraphembed.datasets import make_graph_classes
from skgraphembed.features import (
    Codebook,
    DistanceHistogram,
    GraphFingerprint,
    NeighborhoodFeatures,
)
from skgraphembed.graph import read_graphs
from skgraphembed.preprocessing import ProximityGraph
from skgraphembed.submersion._inputs import training_vectors
from skgraphembed.submersion._subsampling import (
    node_correlation,
)
from tests.submersion.helper import bags, clouds, labelled_graphs

RINGS_AND_STARS = [f(n) for n in range(5, 11) for f in (nx.cycle_graph, nx.star_graph)]


def point_sets(seed):
    """Round and flat clouds, at any angle."""
    rng, y = np.random.default_rng(seed), np.arange(20) % 2
    turns = np.linalg.qr(rng.standard_normal((20, 2, 2)))[0]
    return rng.random((20, 25, 2)) * np.c_[y * 0 + 1, 1 + 5 * y][:, None] @ turns, y


def test_auto_takes_bags_of_vectors_as_they_are():
    X, y = bags()
    model = SubmersionEmbedder(max_iter=2).fit([graph.features for graph in X], y)
    assert model.features_ == "passthrough"
    assert model.score(*bags(seed=1)) > 0.9


def test_auto_uses_positions_only_through_distances():
    (X, y), (new, _) = point_sets(0), point_sets(1)
    model = SubmersionEmbedder().fit([Graph(positions=points) for points in X], y)
    proba = model.predict_proba([Graph(positions=points) for points in new])
    moved = [Graph(positions=points[:, ::-1] + 100) for points in new]
    assert_array_equal(proba.argmax(axis=1), y)
    assert_allclose(model.predict_proba(moved), proba, atol=1e-6)


def test_auto_sees_the_size_of_a_point_set():
    X, _ = point_sets(0)
    graphs = [Graph(positions=scale * points) for points in X[::2] for scale in (1, 3)]
    model = SubmersionEmbedder().fit(graphs[:12], [0, 1] * 6)
    assert model.score(graphs[12:], [0, 1] * 4) == 1


def test_a_node_transformer_says_what_dense_arrays_are():
    features = make_pipeline(ProximityGraph(), DistanceHistogram())
    model = SubmersionEmbedder(features=features).fit(*point_sets(0))
    assert model.score(*point_sets(1)) == 1


def test_a_node_transformers_parameters_can_be_searched():
    model = SubmersionEmbedder(features=NeighborhoodFeatures(), max_iter=1)
    search = GridSearchCV(model, {"features__n_hops": [1]}, cv=2)
    assert search.fit(RINGS_AND_STARS, [0, 1] * 6).best_estimator_.features_.n_hops == 1
    assert not hasattr(model.features, "schema_")


def test_a_tables_row_is_a_graph_of_one_node():
    X, y = clouds(60)
    table, graphs = (SubmersionEmbedder(max_iter=2).fit(x, y) for x in (X, X[:, None]))
    assert_allclose(graphs.predict_proba(X[:, None]), table.predict_proba(X))
    assert_allclose(table.predict_proba(X[:, None]), table.predict_proba(X))
    assert not hasattr(table.fit(X[:, None], y), "n_features_in_")


def test_auto_tells_bags_apart_by_their_size():
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    X = [Graph(features=rng.normal(size=(5 + 20 * c, 3))) for c in y]
    assert SubmersionEmbedder().fit(X[:40], y[:40]).score(X[40:], y[40:]) == 1


def test_auto_uses_each_of_thousands_of_labels():
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    X = [Graph(labels=2 * rng.integers(1000, size=15) + c) for c in y]
    with pytest.warns(UserWarning, match="not seen"):
        assert SubmersionEmbedder().fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.97


def test_a_fingerprint_gives_the_scores_that_end_each_node_vector():
    X, y = labelled_graphs(60)
    model = SubmersionEmbedder(features=GraphFingerprint(["paths", "pairs"])).fit(X, y)
    assert list(model.view_weights_) == ["pairs", "paths"]
    assert model.view_weights_["paths"] > model.view_weights_["pairs"]
    n_columns = model.features_.transform(X[:1])[0].features.shape[1]
    assert model.submersions_.shape[2] == n_columns + 3
    assert model.score(*labelled_graphs(60, seed=1)) > 0.95


@pytest.mark.parametrize("n_each", [1, 2, 3])
def test_a_few_graphs_of_many_classes_do_as_well_as_their_scores(n_each):
    X, y = make_graph_classes(
        160, n_classes=20, n_nodes=12, jitter=0.05, keep_positions=True, random_state=0
    )
    known = rank_in_group(y) < n_each
    model = SubmersionEmbedder().fit(X[known], y[known])
    scores = model._ridge.predict(model.fingerprint_.transform(X[~known]))
    assert (
        model.score(X[~known], y[~known])
        > np.mean(scores.argmax(1) == y[~known]) - 0.05
    )


def test_a_sample_of_the_nodes_does_not_depend_on_their_order():
    X, y = bags()
    backwards = [Graph(features=graph.features[::-1]) for graph in X]
    model = SubmersionEmbedder(max_train_nodes=180, max_iter=5)
    assert_array_equal(
        model.fit(X, y).submersions_, model.fit(backwards, y).submersions_
    )
    assert model.score(*bags(seed=1)) > 0.9


def test_one_node_from_each_graph_is_a_fair_sample():
    ranks = np.tile(np.arange(10.0), 100)[:, None]
    chosen = ranks[spread_nodes(ranks, np.arange(0, 1001, 10), 1), 0]
    assert_allclose(np.bincount(chosen.astype(int)), 10, atol=2)


@pytest.mark.parametrize(("budget", "quota"), [(1, 1), (12, 5), (40, 28), (999, 50)])
def test_small_graphs_leave_their_share_of_the_budget_to_large_ones(budget, quota):
    assert fair_quota(np.array([10, 0, 50, 2]), budget) == quota


@pytest.mark.parametrize("share", [0.0, 0.5, 1.0])
def test_node_correlation_is_the_share_of_variance_between_graphs(share):
    rng, graphs = np.random.default_rng(0), np.arange(300).repeat(4)
    vectors = share**0.5 * rng.standard_normal((300, 8))[graphs]
    vectors += (1 - share) ** 0.5 * rng.standard_normal(vectors.shape)
    assert node_correlation(vectors, graphs) == pytest.approx(share, abs=0.04)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_bad_cell_is_reported_by_row(container):
    X, y = clouds(30)
    X[17, 2] = np.inf
    with pytest.raises(ValueError, match=r"X\[17\] contains NaN or inf"):
        SubmersionEmbedder().fit(container(X), y)


@pytest.mark.parametrize(
    ("features", "X", "message"),
    [
        ("passthrough", RINGS_AND_STARS, "needs node vectors"),
        ("auto", [Graph()] * 12, "No graph in X has a node"),
        (Codebook(2), bags(12)[0], "features must return graphs"),
    ],
)
def test_graphs_that_cannot_be_described_are_refused(features, X, message):
    with pytest.raises((ValueError, TypeError), match=message):
        SubmersionEmbedder(features=features).fit(X, [0, 1] * 6)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_components", 0),
        ("a", np.nan),
        ("penalty", "l3"),
        ("vote", None),
        ("calibrate", "yes"),
        ("correspondence", "order"),
        ("solver", "newton"),
        ("features", "all"),
        ("init", "random"),
        ("bandwidth", 0),
        ("temperature", -1),
        ("class_weight", {0: -1}),
        ("class_weight", "even"),
        ("max_iter", True),
        ("tol", -1),
        ("max_train_nodes", 0.5),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        SubmersionEmbedder(**{name: value}).fit(*clouds(12))


def test_verbose_shows_progress(capsys):
    SubmersionEmbedder(max_iter=3, verbose=1).fit(*bags())
    assert "Training" in capsys.readouterr().err


def test_graphs_whose_nodes_are_alike_give_fewer_of_them():
    rng, counts = np.random.default_rng(0), []
    for share in 0.5, 0.01:
        shared, own = rng.normal(size=(400, 1, 8)), rng.normal(size=(400, 40, 8))
        graphs, schema = read_graphs(
            share**0.5 * shared + (1 - share) ** 0.5 * own, dense="features"
        )
        counts.append(training_vectors(graphs, "passthrough", schema, "auto")[1].max())
    assert counts == [pytest.approx(4 / 0.5**2, abs=3), 40]
