import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from skgraphembed import Graph, GraphRegressor, as_graphs
from skgraphembed.features import GraphFingerprint
from skgraphembed.ridge import _ridge

MASSES = np.array([1.0, 12, 14, 16])


def trees(n, seed=0, sizes=(8, 20)):
    """Labelled trees, with their total mass and their edges from a 1 to a 2."""
    rng, graphs, targets = np.random.default_rng(seed), [], []
    for size in rng.integers(*sizes, n):
        tree = nx.Graph((v, int(rng.integers(v))) for v in range(1, size))
        labels = rng.integers(4, size=size)
        graphs.append(Graph(nx.to_numpy_array(tree, range(size)), labels=labels))
        n_edges = sum({labels[u], labels[v]} == {1, 2} for u, v in tree.edges)
        targets.append([MASSES[labels].sum(), n_edges])
    return as_graphs(graphs), np.array(targets)


def test_a_sum_over_nodes_extends_to_larger_graphs():
    (X, y), (new, truth) = trees(200), trees(30, 1, (25, 40))
    assert GraphRegressor().fit(X, y[:, 0]).score(new, truth[:, 0]) > 0.9


def test_several_targets_of_any_units_are_learned_together():
    (X, y), (new, truth) = trees(300), trees(50, 1)
    model = GraphRegressor().fit(X, y)
    assert model.score(new, truth) > 0.9
    moved = GraphRegressor().fit(X, y * [1e-6, 1e6] + [1, 1e9]).predict(new)
    assert_allclose((moved - [1, 1e9]) / [1e-6, 1e6], model.predict(new), atol=1e-2)


@pytest.mark.parametrize("columns", [0, [0], [0, 1]])
def test_predictions_are_linear_in_the_fingerprint_and_shaped_as_y(columns):
    X, y = trees(30)
    model = GraphRegressor().fit(X, y[:, columns])
    expected = model.fingerprint_.transform(X) @ model.coef_.T + model.intercept_
    assert model.predict(X).shape == y[:, columns].shape
    assert_allclose(model.predict(X), expected, atol=1e-3)
    assert sum(model.view_weights_.values()) == pytest.approx(1)


def test_noise_gives_predictions_near_the_mean():
    X, y = trees(300)[0], np.random.default_rng(0).standard_normal(300)
    assert GraphRegressor().fit(X[:200], y[:200]).predict(X[200:]).var() < 0.05


@pytest.mark.parametrize("first", ["fit", "partial_fit"])
def test_sorted_batches_beyond_the_memory_end_near_fit(first, monkeypatch):
    monkeypatch.setattr(_ridge, "MEMORY_ROWS", 100)
    (X, y), (new, truth) = trees(400), trees(100, 1)
    y, truth = y[:, 1], truth[:, 1]
    order = np.argsort([graph.n_nodes for graph in X], kind="stable")
    start, *batches = np.split(order, 5)
    model = getattr(GraphRegressor(), first)(X[start], y[start])
    for rows in batches:
        model.partial_fit(X[rows], y[rows])
    whole = GraphRegressor().fit(X, y)
    assert model.score(new, truth) > whole.score(new, truth) - 0.05


def test_a_saved_model_holds_no_training_target():
    X, y = trees(40)[0], np.random.default_rng(0).random(40)
    saved = pickle.dumps(
        [GraphRegressor().fit(X, y), GraphRegressor().partial_fit(X, y)]
    )
    assert not any(value.tobytes() in saved for value in y)


def test_a_fingerprint_stands_beside_other_columns():
    X, y = trees(300)
    dose = np.random.default_rng(0).standard_normal(300)
    frame, y = pd.DataFrame({"graph": X, "dose": dose}), y[:, 1] + 3 * dose
    step = GraphFingerprint(["paths"])
    columns = make_column_transformer((step, "graph"), remainder="passthrough")
    model = make_pipeline(columns, Ridge(0.01)).fit(frame[:250], y[:250])
    assert model.score(frame[250:], y[250:]) > 0.95
    assert columns.get_feature_names_out()[-1] == "remainder__dose"


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "requires y"),
        ([1, 2], "3 samples"),
        ([1, np.nan, 2], "NaN"),
        ([*"abc"], "'a'"),
    ],
)
def test_bad_targets_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        GraphRegressor().fit(trees(3)[0], y)


def test_later_batches_keep_the_shape_of_the_targets():
    X, y = trees(5)
    with pytest.raises(ValueError, match=r"must have shape \(5, 2\)"):
        GraphRegressor().fit(X, y).partial_fit(X, y[:, 0])
