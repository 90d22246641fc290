"""Classifying graphs with supergraphs."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

from benchmarks._common import shuffle_nodes
from skgraphembed import Graph, SupergraphClassifier, as_graphs
from skgraphembed.datasets import load_tu, make_graph_classes
from tests.supergraph.planted import copies, correlations


@pytest.fixture(scope="module")
def hard():
    """Classes that overlap, so that probabilities matter."""
    return make_graph_classes(
        900, n_classes=3, n_nodes=5, jitter=0.7, keep_positions=True, random_state=0
    )


def test_edges_alone_tell_planted_classes_apart():
    X, y = make_graph_classes(
        48, n_classes=2, n_nodes=16, deletion=0.05, jitter=0.05, random_state=0
    )
    assert (
        SupergraphClassifier(random_state=0).fit(X[:24], y[:24]).score(X[24:], y[24:])
        > 0.9
    )


def test_confidence_matches_accuracy(hard):
    X, y = hard
    model = SupergraphClassifier(random_state=0).fit(X[:450], y[:450])
    accuracy = model.score(X[450:], y[450:])
    assert 0.5 < accuracy < 0.95
    assert model.predict_proba(X[450:]).max(axis=1).mean() == pytest.approx(
        accuracy, abs=0.07
    )


def test_identical_classes_get_even_odds():
    X = [nx.gnp_random_graph(6, 0.4, seed) for seed in range(90)]
    model = SupergraphClassifier(random_state=0).fit(X[:60], np.arange(60) % 2)
    assert model.predict_proba(X[60:]).max(axis=1).mean() < 0.67


def test_classes_that_differ_only_in_size():
    y = np.arange(60) % 2
    X = [
        nx.gnp_random_graph(6 + 3 * kind + i % 3, 0.4, i)
        for i, kind in enumerate(y.tolist())
    ]
    assert (
        SupergraphClassifier(random_state=0).fit(X[:40], y[:40]).score(X[40:], y[40:])
        >= 0.95
    )


def test_a_weak_signal_on_fixed_nodes_is_not_searched_away():
    X, y = correlations(60, 30, 0.3)
    model = SupergraphClassifier(random_state=0).fit(X[:40], y[:40])
    assert model.correspondence_ == "auto"
    assert model.score(X[40:], y[40:]) >= 0.95


def test_one_graph_for_each_class_gives_cautious_probabilities():
    X = [nx.cycle_graph(6), nx.star_graph(5), nx.wheel_graph(6)]
    model = SupergraphClassifier().fit(X, ["cycle", "star", "wheel"])
    shuffled = shuffle_nodes(as_graphs(X))
    assert model.predict(shuffled).tolist() == ["cycle", "star", "wheel"]
    probabilities = model.predict_proba(shuffled)
    assert_array_equal(probabilities.argsort(), model.transform(shuffled).argsort())
    assert probabilities.max() < 0.8


def random_graphs(n, rng):
    sizes = rng.integers(8, 11, n)
    arcs = (np.triu(rng.random((k, k)) < 0.2, 1) for k in sizes)
    return as_graphs(
        [Graph(a | a.T, features=rng.normal(size=(len(a), 2))) for a in arcs]
    )


@pytest.mark.parametrize("n_each", [1, 2, 3, 5])
def test_few_graphs_with_random_labels_give_about_the_prior(n_each):
    rng, y, losses = np.random.default_rng(n_each), np.arange(60) % 3, []
    for seed in range(8):
        X, n = random_graphs(60, rng), 3 * n_each
        model = SupergraphClassifier(random_state=seed).fit(X[:n], y[:n])
        losses.append(log_loss(y[n:], model.predict_proba(X[n:])))
    assert np.mean(losses) < np.log(3) + 0.15


def test_few_graphs_that_are_easily_told_apart_give_confidence():
    X, y = make_graph_classes(
        60, n_classes=3, n_nodes=10, keep_positions=True, random_state=0
    )
    model = SupergraphClassifier(random_state=0).fit(X[:9], y[:9])
    assert log_loss(y[9:], model.predict_proba(X[9:])) < 0.2


def test_a_class_with_several_modes_gets_several_components():
    X, kind = make_graph_classes(80, n_nodes=10, keep_positions=True, random_state=0)
    model = SupergraphClassifier(random_state=0).fit(X[:60], kind[:60] > 0)
    assert model.mixtures_[1].n_components_ >= 3
    assert model.score(X[60:], kind[60:] > 0) == 1


def test_hopeless_classes_are_skipped_and_the_predictions_hold():
    X, y = make_graph_classes(
        300, n_classes=30, n_nodes=8, keep_positions=True, random_state=0
    )
    quick, full = (
        SupergraphClassifier(n_components=1, n_candidates=n, random_state=0).fit(
            X[:240], y[:240]
        )
        for n in ("auto", None)
    )
    assert quick.n_candidates_ < 20
    assert_array_equal(quick.predict(X[240:]), full.predict(X[240:]))


def test_nothing_is_skipped_when_only_edges_tell_classes_apart():
    rng = np.random.default_rng(0)
    shapes = [nx.to_numpy_array(nx.gnm_random_graph(6, 7, seed)) for seed in range(20)]
    X = [Graph(shape, features=rng.normal(size=6)) for shape in shapes * 8]
    model = SupergraphClassifier(
        n_components=1, correspondence="search", random_state=0
    )
    assert model.fit(X, np.arange(160) % 20).n_candidates_ is None


def test_class_weight_multiplies_the_odds(hard):
    X, y = hard[0][:30], hard[1][:30] > 0
    plain, balanced, weighted = (
        np.diff(
            SupergraphClassifier(class_weight=weight, random_state=0)
            .fit(X, y)
            .predict_log_proba(X)
        )
        for weight in (None, "balanced", {False: 1, True: 3})
    )
    assert_allclose(balanced - plain, np.log(1 / 2))
    assert_allclose(weighted - plain, np.log(3))


@pytest.fixture(scope="module")
def score_of_fit(hard):
    X, y = hard
    return (
        SupergraphClassifier(random_state=0)
        .fit(X[:450], y[:450])
        .score(X[450:], y[450:])
    )


def score_in_batches(hard, order, by_class, seed=0):
    X, y = hard
    if by_class:
        order = order[np.argsort(y[order], kind="stable")]
    model = SupergraphClassifier(random_state=seed)
    for batch in np.split(order, 10):
        model.partial_fit(X[batch], y[batch], classes=[0, 1, 2])
    assert_allclose(model.class_prior_, 1 / 3)
    return model.score(X[450:], y[450:])


@pytest.mark.parametrize("by_class", [False, True])
def test_partial_fit_ends_near_fit(hard, score_of_fit, by_class):
    assert score_in_batches(hard, np.arange(450), by_class) > score_of_fit - 0.04


def test_no_order_within_sorted_batches_falls_to_chance(hard, score_of_fit):
    orders = [np.random.default_rng(seed).permutation(450) for seed in range(12)]
    scores = [score_in_batches(hard, order, by_class=True) for order in orders]
    assert min(scores) > 0.5
    assert np.mean(scores) > score_of_fit - 0.02


@pytest.mark.parametrize(("seed", "order"), [(1000, 1007), (2000, 2002)])
def test_young_models_do_not_silence_the_likelihood_for_good(seed, order):
    X, y = make_graph_classes(
        900, n_classes=3, n_nodes=5, jitter=0.7, keep_positions=True, random_state=seed
    )
    order = np.random.default_rng(order).permutation(450)
    assert score_in_batches((X, y), order, by_class=True, seed=seed) > 0.5


def test_batches_of_one_class_each_are_calibrated_too():
    rng, y = np.random.default_rng(1), np.arange(240) % 3
    X = as_graphs([Graph(features=rng.normal(size=(6, 3))) for _ in y])
    model = SupergraphClassifier(random_state=0)
    for batch in np.split(np.argsort(y[:120], kind="stable"), 6):
        model.partial_fit(X[batch], y[batch], classes=[0, 1, 2])
    assert log_loss(y[120:], model.predict_proba(X[120:])) < 1.1 * np.log(3)


def test_tiny_batches_keep_the_confidence_that_a_fit_has_earned():
    X, y = make_graph_classes(
        300, n_classes=2, n_nodes=8, keep_positions=True, random_state=0
    )
    model = SupergraphClassifier(n_components=1, random_state=0).fit(X[:100], y[:100])
    for batch in np.split(np.arange(100, 200), 50):
        model.partial_fit(X[batch], y[batch])
    assert log_loss(y[200:], model.predict_proba(X[200:])) < 0.05


def test_partial_fit_never_predicts_a_class_that_it_has_not_met():
    X = copies(nx.cycle_graph(5), 3)
    model = SupergraphClassifier()
    with pytest.raises(ValueError, match="classes must be passed"):
        model.partial_fit(X, ["a"] * 3)
    model.partial_fit(X, ["a"] * 3, classes=["a", "b"])
    assert_array_equal(model.predict_proba([nx.star_graph(4)]), [[1, 0]])
    with pytest.raises(ValueError, match=r"y has the classes \['c'\]"):
        model.partial_fit(X, ["c"] * 3)
    assert (
        model.partial_fit([nx.star_graph(4)], ["b"]).predict([nx.star_graph(4)]) == "b"
    )


def test_samples_belong_to_their_classes():
    X = [*copies(nx.cycle_graph(6), 4), *copies(nx.star_graph(6), 4)]
    model = SupergraphClassifier(random_state=0).fit(X, ["cycle"] * 4 + ["star"] * 4)
    assert model.score(*model.sample(20)) == 1
    assert set(model.sample(5, label="star")[1]) == {"star"}
    with pytest.raises(ValueError, match="label='wheel' is not among"):
        model.sample(label="wheel")


def test_letters(data_dir):
    X, y = load_tu(
        data_dir / "tu" / "Letter-high.zip", positions=[0, 1], return_X_y=True
    )
    X = shuffle_nodes(X)
    model = SupergraphClassifier(random_state=0).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.93


def test_a_turn_does_not_stand_in_for_the_modes_of_a_class():
    """One class leans either way, and the other is the same upside down."""
    rng = np.random.default_rng(0)
    shape, y = rng.random((10, 2)) @ [1, 1j], np.arange(80) % 2
    angles = np.pi * y + rng.choice([-0.3, 0.3], 80)
    points = (shape - shape.mean()) * np.exp(1j * angles[:, None])
    X = shuffle_nodes(
        Graph(positions=rng.normal(np.c_[p.real, p.imag], 0.02)) for p in points
    )
    model = SupergraphClassifier(random_state=0).fit(X[:48], y[:48])
    assert model.registration_ == "none"
    assert model.score(X[48:], y[48:]) == 1
