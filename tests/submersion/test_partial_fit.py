import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_digits

from skgraphembed import Graph, SubmersionEmbedder
from skgraphembed.submersion import _subsampling
from skgraphembed.submersion._subsampling import Nodes
from tests.submersion.helper import bags, clouds


@pytest.fixture
def short_memory(monkeypatch):
    monkeypatch.setattr(_subsampling, "MEMORY_NODES", 450)
    monkeypatch.setattr(_subsampling, "MEMORY_NODES_PER_CLASS", 1)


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
    model, sizes = SubmersionEmbedder(max_iter=2), []
    for seed in range(8):
        sizes.append(len(pickle.dumps(model.partial_fit(*bags(90, seed=seed)))))
    assert sizes[-1] < 1.3 * sizes[0]
    assert model.class_count_.tolist() == [240] * 3


def test_the_memory_keeps_class_weights_and_all_of_a_rare_class(short_memory):
    labels = np.arange(1000) % 100 == 0
    nodes = Nodes(np.ones((1000, 1)), np.arange(1000), labels * 1, np.ones(1000))
    kept, is_complete = _subsampling.remember(nodes, 2, True)
    assert not is_complete
    assert np.bincount(kept.labels).tolist() == [440, 10]
    assert_allclose(np.bincount(kept.labels, kept.weights), [990, 10])


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_joined_batches_keep_their_graphs_apart_and_their_class_weights(container):
    vectors, graphs, labels = np.eye(3), np.array([0, 1, 1]), np.array([0, 1, 1])
    first = Nodes(vectors, graphs, labels, np.array([5, 0.5, 0.5]))
    later = Nodes(container(vectors), graphs, labels, np.array([1, 0.5, 0.5]))
    nodes = first.join(later)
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
        SubmersionEmbedder(max_iter=1)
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
