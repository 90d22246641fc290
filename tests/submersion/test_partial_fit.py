import pickle
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.metrics import euclidean_distances, log_loss

from skgraphembed import Graph, SubmersionEmbedder
from skgraphembed.features import GraphFingerprint
from skgraphembed.ridge import _ridge
from skgraphembed.submersion import _memory
from skgraphembed.submersion._subsampling import Nodes
from tests.submersion.helper import bags, clouds, labelled_graphs


@pytest.fixture
def short_memory(monkeypatch):
    monkeypatch.setattr(_memory, "MEMORY_NODES", 450)
    monkeypatch.setattr(_memory, "MEMORY_NODES_PER_CLASS", 1)
    monkeypatch.setattr(_ridge, "MEMORY_ROWS", 80)


@pytest.mark.parametrize("by_class", [False, True], ids=["mixed", "a class a batch"])
def test_ten_batches_end_within_a_point_of_fit(short_memory, by_class):
    X, y = load_digits(return_X_y=True)
    train, test = np.arange(0, len(y), 2), np.arange(1, len(y), 2)
    whole = SubmersionEmbedder(max_iter=10).fit(X[train], y[train])
    model = SubmersionEmbedder(max_iter=10)
    for batch in range(10):
        rows = train[(y[train] if by_class else train // 2 % 10) == batch]
        model.partial_fit(X[rows], y[rows], classes=np.arange(10))
    assert model.score(X[test], y[test]) >= whole.score(X[test], y[test]) - 0.01


def test_the_model_stops_growing(short_memory):
    model, sizes = SubmersionEmbedder(max_iter=2, features="passthrough"), []
    for seed in range(8):
        sizes.append(len(pickle.dumps(model.partial_fit(*bags(90, seed=seed)))))
    assert sizes[-1] < 1.3 * sizes[0]
    assert model.class_count_.tolist() == [240] * 3


def test_a_fingerprint_stops_growing_at_four_times_its_columns(short_memory):
    model, sizes = (
        SubmersionEmbedder(max_iter=2, features=GraphFingerprint(max_columns=40)),
        [],
    )
    for seed in range(24):
        sizes.append(len(pickle.dumps(model.partial_fit(*bags(90, seed=seed)))))
    assert np.bincount(model.fingerprint_.column_views_).max() == 4 * 40
    assert sizes[-1] < 1.1 * sizes[11]


def test_the_memory_keeps_class_weights_and_all_of_a_rare_class(short_memory):
    labels = np.arange(1000) % 100 == 0
    nodes = Nodes(np.ones((1000, 1)), np.arange(1000), labels * 1, np.ones(1000))
    model = SubmersionEmbedder(max_iter=0).fit(nodes.vectors, labels)._model
    memory = _memory.Memory(nodes, is_complete=True)
    kept, is_complete, _ = memory.blended(memory, model, None)
    assert not is_complete
    assert np.bincount(kept.labels).tolist() == [440, 10]
    assert_allclose(np.bincount(kept.labels, kept.weights), [990, 10])


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_joined_batches_keep_their_graphs_apart_and_their_class_weights(container):
    vectors, graphs, labels = np.eye(3), np.array([0, 1, 1]), np.array([0, 1, 1])
    first = Nodes(vectors, graphs, labels, np.array([5, 0.5, 0.5]))
    later = Nodes(container(vectors), graphs, labels, np.array([1, 0.5, 0.5]))
    nodes = first.join(later, 2)
    assert nodes.graphs.tolist() == [0, 1, 1, 2, 3, 3]
    assert_allclose(nodes.vectors @ np.arange(3), [0, 1, 2] * 2)
    assert_allclose(nodes.evened().weights, [3, 0.5, 0.5] * 2)


def test_after_fit_the_densities_learn_and_the_maps_stay():
    X, y = clouds(300, apart=2)
    model = SubmersionEmbedder(max_iter=2).fit(X, y)
    maps, before = model.submersions_, model.predict_proba(X)
    assert_allclose(model.partial_fit(X, y).predict_proba(X), before, atol=1e-4)
    for _ in range(8):
        model.partial_fit(X, (y + 1) % 3)
    assert model.score(X, (y + 1) % 3) > 0.6
    assert_allclose(model.submersions_, maps)


def test_after_fit_graphs_without_nodes_do_not_weigh_in_the_densities():
    (X, y), (new, _) = bags(), bags(seed=1, apart=-1.5)
    plain, padded = (
        SubmersionEmbedder(max_iter=1, features="passthrough")
        .fit([*X, *[Graph()] * n], [*y, *np.arange(n) % 3])
        .partial_fit(new, y)
        for n in (0, 60)
    )
    assert_allclose(padded.score_samples(new), plain.score_samples(new), 1e-4)


def test_a_batch_of_graphs_without_nodes_is_counted():
    model = SubmersionEmbedder(max_iter=1).partial_fit(*bags())
    model.partial_fit([Graph()] * 3, [2, 2, 1])
    assert_allclose(model.predict_proba([Graph()]), [(np.arange(3) + 1 / 3) / 4])


def test_classes_are_fixed_by_the_first_batch():
    X, y = clouds(30)
    model = SubmersionEmbedder(max_iter=1).partial_fit(X, y)
    with pytest.raises(ValueError, match=r"y has the classes \[3\]"):
        model.partial_fit(X, y + 1)
    with pytest.raises(ValueError, match="classes is"):
        model.partial_fit(X, y, classes=[0, 1, 2, 3])
    assert model.class_count_.sum() == 30


@pytest.mark.parametrize("n_graphs", [120, 360], ids=["all remembered", "a third"])
def test_batches_sorted_by_class_bring_new_labels(short_memory, n_graphs):
    (X, y), new = labelled_graphs(n_graphs), labelled_graphs(150, seed=1)
    model = SubmersionEmbedder()
    with warnings.catch_warnings(action="error"):
        for batch in np.split(np.argsort(y, kind="stable"), 6):
            model.partial_fit(X[batch], y[batch], classes=[0, 1, 2])
    assert model.schema_.label_categories == ((0, 1, 2, 3, 4),)
    assert model.score(*new) >= SubmersionEmbedder().fit(X, y).score(*new) - 0.02
    assert log_loss(new[1], model.predict_proba(new[0])) < 0.2


@pytest.mark.parametrize("kind", ["bags", "table", "sparse table"])
def test_a_saved_model_holds_no_training_value(kind):
    X, y = bags() if kind == "bags" else clouds()
    values = np.array([graph.features for graph in X]) if kind == "bags" else X
    X = sparse.csr_array(X) if kind == "sparse table" else X
    saved = pickle.dumps(SubmersionEmbedder().partial_fit(X, y).partial_fit(X, y))
    assert not any(value.tobytes() in saved for value in values.ravel())


def test_the_memory_holds_no_graphs_fingerprint():
    X, y = labelled_graphs(60)
    model = SubmersionEmbedder(max_iter=0).partial_fit(X, y)
    rows = model.fingerprint_.transform(X)
    assert euclidean_distances(model._memory.rows.table, rows).min() > 0.1
