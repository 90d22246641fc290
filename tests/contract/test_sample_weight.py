"""A weight says how much a graph counts beside the others."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skgraphembed import as_graphs
from tests.contract.registry import assert_finite, assert_same, make, outputs, samples

CLASSIFIERS = ["SubmersionEmbedder", "SupergraphClassifier"]
weighted = pytest.mark.parametrize("name", [*CLASSIFIERS, "GraphRegressor"])
methods = pytest.mark.parametrize("method", ["fit", "partial_fit"])


def learn(name, method, X, y, weights):
    """Fit at once, or in two batches."""
    if method == "fit":
        return make(name).fit(X, y, sample_weight=weights)
    model, X = make(name), as_graphs(X)
    classes = {"classes": np.unique(y)} if name in CLASSIFIERS else {}
    for rows in np.split(np.arange(len(y)), [10]):
        batch = None if weights is None else weights[rows]
        model.partial_fit(X[rows], y[rows], sample_weight=batch, **classes)
    return model


@weighted
@methods
def test_equal_weights_of_any_size_change_nothing(name, method):
    X, y = samples(name)
    plain, heavy = (learn(name, method, X, y, w) for w in (None, np.full(len(y), 64)))
    assert_same(outputs(heavy, X), outputs(plain, X), 1e-6)


@weighted
@methods
def test_a_graph_of_no_weight_is_not_there(name, method):
    (X, y), (others, z) = samples(name), samples(name, seed=1)
    weights = np.repeat([1, 0], len(y))
    padded = learn(name, method, X + others, np.r_[y, z[::-1]], weights)
    assert_same(outputs(padded, X), outputs(learn(name, method, X, y, None), X), 1e-9)


@weighted
@methods
def test_the_heavier_of_two_contradicting_sets_wins(name, method):
    (X, y), (others, _), (new, truth) = (samples(name, seed) for seed in range(3))
    order = np.arange(2 * len(y)).reshape(2, -1).T.ravel()
    X, y = as_graphs(X + others)[order], np.r_[y, y[::-1]][order]
    for pair, expected in ([1, 0.02], truth), ([0.02, 1], truth[::-1]):
        model = learn(name, method, X, y, np.tile(pair, len(new)))
        assert model.score(new, expected) > 0.9


def test_a_heavy_batch_outweighs_the_supergraphs_of_a_light_one():
    (X, y), (others, _) = (samples("Supergraph", seed) for seed in range(2))
    model = make("SupergraphClassifier", n_components=1).partial_fit(X, y, np.unique(y))
    model.partial_fit(others, y[::-1], sample_weight=np.full(len(y), 1e4))
    assert model.supergraphs_[0]._statistics.n_graphs == pytest.approx(len(y) / 2, 1e-3)
    assert_array_equal(model.classes_[model.transform(X).argmax(axis=1)], y[::-1])


@pytest.mark.parametrize("name", CLASSIFIERS)
@methods
def test_weights_move_the_priors_unless_they_are_balanced(name, method):
    X, y = samples(name)
    X, y = [X[0]] * 72, np.tile(y, 4)
    weights = np.where(y == "yes", 3.0, 1.0)
    model = learn(name, method, X, y, weights)
    assert_allclose(model.predict_proba(X[:1]), [[0.25, 0.75]], atol=0.05)
    model.set_params(class_weight="balanced").fit(X, y, sample_weight=weights)
    assert_allclose(model.predict_proba(X[:1]), 0.5, atol=0.05)


@weighted
@methods
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_wildly_uneven_weights_give_finite_output(name, method):
    X, y = samples(name)
    for seed in range(4):
        weights = 10 ** np.random.default_rng(seed).normal(0, 2 + seed, len(y))
        assert_finite(outputs(learn(name, method, X, y, weights), X))


@weighted
@pytest.mark.parametrize(
    "weights", [[1] * 17, [0] * 18, [1] * 17 + [-1], [np.nan] * 18]
)
def test_bad_weights_are_refused(name, weights):
    with pytest.raises(ValueError, match="sample_weight"):
        make(name).fit(*samples(name), sample_weight=weights)
