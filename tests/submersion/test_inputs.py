import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skgraphembed import Graph, SubmersionEmbedder
from skgraphembed._utils import fair_quota
from skgraphembed.features import Codebook, DistanceHistogram, NeighborhoodFeatures
from skgraphembed.graph import read_graphs
from skgraphembed.preprocessing import ProximityGraph
from skgraphembed.submersion._inputs import training_vectors
from skgraphembed.submersion._subsampling import (
    node_correlation,
    spread_nodes,
)
from tests.submersion.helper import bags, clouds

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


def connectomes(n, seed):
    """Correlations of 12 signals; the class says which two are linked."""
    rng, y = np.random.default_rng(seed), np.arange(n) % 2
    signals = rng.standard_normal((n, 12, 60))
    signals[np.arange(n), 2 * y] += signals[np.arange(n), 2 * y + 1]
    return np.stack(list(map(np.corrcoef, signals))), y


def shuffled(matrices, *, named):
    rng = np.random.default_rng(0)
    orders = [rng.permutation(len(matrix)) for matrix in matrices]
    return [
        Graph(matrix[np.ix_(order, order)], node_ids=order + 100 if named else None)
        for matrix, order in zip(matrices, orders, strict=True)
    ]


def test_auto_tells_which_fixed_nodes_are_linked():
    model = SubmersionEmbedder().fit(*connectomes(40, 0))
    assert model.score(*connectomes(40, 1)) > 0.9
    again = SubmersionEmbedder(features=model.features_).fit(*connectomes(40, 2))
    assert again.score(*connectomes(40, 1)) > 0.9
    with pytest.raises(ValueError, match=r"has 5 nodes.*same 12"):
        model.predict([np.eye(5)])


def test_fixed_nodes_are_found_by_their_ids():
    (X, y), (new, _) = connectomes(40, 0), connectomes(40, 1)
    model = SubmersionEmbedder().fit(shuffled(X, named=True), y)
    assert model.score(shuffled(new[::-1], named=True), y[::-1]) > 0.9


def test_node_order_is_ignored_unless_it_alone_tells_the_class():
    X, y = connectomes(40, 0)
    ordered = [f(9) for _ in range(20) for f in (nx.cycle_graph, nx.wheel_graph)]
    for graphs in (shuffled(X, named=False), ordered):
        features = SubmersionEmbedder(max_iter=0).fit(graphs, y).features_
        assert type(features) is NeighborhoodFeatures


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


def test_fixed_node_scores_are_those_of_a_ridge_regression():
    (X, y), (new, _) = connectomes(40, 0), connectomes(5, 1)
    step = SubmersionEmbedder(max_iter=0).fit(X, y).features_
    table = X.reshape(40, -1)
    ridge = Ridge(alpha=table.var(axis=0).sum()).fit(table, np.eye(2)[y])
    scores = [graph.features[0, -2:] for graph in step.transform(new)]
    assert_allclose(scores, ridge.predict(new.reshape(5, -1)) - 0.5, atol=1e-4)


def test_weighted_graphs_keep_plain_features_if_those_do_as_well():
    X, y = connectomes(40, 0)
    X[y == 1] *= 3
    y[:4] = 1 - y[:4]
    features = SubmersionEmbedder(max_iter=0).fit(X, y).features_
    assert type(features) is NeighborhoodFeatures
