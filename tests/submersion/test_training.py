import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import (
    load_digits,
    load_wine,
    make_blobs,
    make_circles,
    make_gaussian_quantiles,
)
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import recall_score
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_info

from skgraphembed import SubmersionEmbedder
from skgraphembed._utils import borrow_blas_threads
from skgraphembed.datasets import make_graph_classes
from skgraphembed.graph import with_parts
from skgraphembed.submersion._objective import Objective
from skgraphembed.submersion._whitening import orthonormal
from tests.submersion.helper import clouds


def held_out(X, y, **parameters):
    model = SubmersionEmbedder(**parameters).fit(X[::2], y[::2])
    return model.score(X[1::2], y[1::2])


@pytest.mark.parametrize("solver", ["lbfgs", "lm"])
@pytest.mark.parametrize("penalty", ["init", "l2", "l1"])
@pytest.mark.parametrize("init", ["shared", "per_class"])
def test_every_solver_penalty_and_start_lowers_the_cost(solver, penalty, init):
    model = SubmersionEmbedder(4, solver=solver, penalty=penalty, init=init, max_iter=4)
    model.fit(*clouds(apart=2.5))
    assert len(model.loss_curve_) == model.n_iter_ + 1 == 5
    assert (np.diff(model.loss_curve_) <= 0).all()
    assert model.loss_curve_[-1] < 0.95 * model.loss_curve_[0]
    assert model.score(*clouds(apart=2.5, seed=1)) > 0.85


def test_both_solvers_reach_the_same_cost():
    costs = [
        SubmersionEmbedder(3, a=0.1, solver=solver, max_iter=15, tol=0)
        .fit(*clouds())
        .loss_curve_[-1]
        for solver in ("lbfgs", "lm")
    ]
    assert costs[0] == pytest.approx(costs[1], rel=0.05)


def test_the_start_is_the_linear_discriminant():
    X, y = clouds(4000, n_classes=2)
    X = X @ (np.eye(6) + np.tri(6) / 2)
    first = SubmersionEmbedder(1, max_iter=0).fit(X, y).submersions_[0, 0]
    expected = LinearDiscriminantAnalysis().fit(X, y).scalings_[:, 0]
    assert_allclose(first * np.sign(first @ expected), expected, atol=0.06)


def test_per_class_starts_lead_with_each_class_against_the_rest():
    model = SubmersionEmbedder(2, init="per_class", max_iter=0).fit(*clouds(1500))
    assert_array_equal(np.abs(model.submersions_[:, 0]).argmax(axis=1), [0, 1, 2])


def test_a_changes_held_out_scores_and_a_large_one_keeps_the_start():
    X, y = load_digits(return_X_y=True)
    start = held_out(X, y, max_iter=0)
    assert held_out(X, y, a=1e6) == pytest.approx(start, abs=0.002)
    assert held_out(X, y) > max(start + 0.02, 0.97)


def test_l2_shrinks_the_maps():
    weak, strong = (
        SubmersionEmbedder(a=a, penalty="l2", max_iter=10).fit(*clouds()).submersions_
        for a in (0.01, 1)
    )
    assert np.linalg.norm(strong) < np.linalg.norm(weak) / 2


@pytest.mark.parametrize("solver", ["lbfgs", "lm"])
def test_l1_gives_exact_zeros_to_noise_columns(solver):
    model = SubmersionEmbedder(3, a=0.2, penalty="l1", solver=solver, max_iter=30)
    zeros = model.fit(*clouds(600, 12, apart=3)).submersions_ == 0
    assert zeros[..., 3:].mean() > 0.7
    assert model.score(*clouds(600, 12, apart=3, seed=1)) > 0.9


def test_tol_stops_training():
    loose, tight = (
        SubmersionEmbedder(max_iter=12, tol=tol).fit(*clouds()) for tol in (0.1, 0)
    )
    assert (loose.n_iter_, loose.converged_) == (3, True)
    assert (tight.n_iter_, tight.converged_) == (12, False)


def test_more_components_than_columns_follow_curved_boundaries():
    X, y = make_circles(600, noise=0.08, factor=0.5, random_state=0)
    assert held_out(X, y) > 0.97


def test_training_on_narrow_noise_is_cut_short():
    X, y = make_blobs(450, centers=10, cluster_std=2, random_state=1)
    assert SubmersionEmbedder().fit(X, y).n_iter_ <= 8


def test_classes_that_differ_in_spread_are_cooled_unless_a_temperature_is_given():
    X, y = make_gaussian_quantiles(
        n_samples=1000, n_features=10, n_classes=2, random_state=0
    )
    auto, given = (SubmersionEmbedder(temperature=t).fit(X, y) for t in ("auto", 4))
    assert auto._model.temperature < 2
    assert given._model.temperature == 4


@pytest.mark.parametrize("n_components", [1, 2, 3, 4, 7])
def test_there_are_as_many_components_as_asked_for(n_components):
    X, y = clouds(30, 3)
    model = SubmersionEmbedder(n_components=n_components, max_iter=0).fit(X, y)
    assert model.submersions_.shape == (3, n_components, 3)
    assert np.linalg.matrix_rank(model.submersions_[0]) == min(n_components, 3)


def test_a_wide_sparse_table_is_never_made_dense():
    X = sparse.random_array((600, 40_000), density=2e-4, random_state=0).tocsr()
    tracemalloc.start()
    try:
        SubmersionEmbedder(max_iter=1, n_components=2).fit(X, np.arange(600) % 2)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2 * np.prod(X.shape)


def test_orthonormal_rows_have_their_largest_entry_positive():
    assert_allclose(
        orthonormal(np.array([[1, -7], [-1, 0]])) * 50**0.5, [[-1, 7], [7, 1]]
    )


def test_many_crowded_classes_are_all_learned():
    X, y = make_blobs(2400, n_features=3, centers=40, cluster_std=0.3, random_state=0)
    model = SubmersionEmbedder(bandwidth=3, temperature=4, max_iter=15).fit(X, y)
    assert recall_score(y, model.predict(X), average=None).min() > 0.5


def test_the_embedding_keeps_classes_apart():
    X, y = load_digits(return_X_y=True)
    embedding = SubmersionEmbedder(max_iter=5).fit(X[::2], y[::2]).transform(X)
    neighbors = KNeighborsClassifier().fit(embedding[::2], y[::2])
    assert neighbors.score(embedding[1::2], y[1::2]) > 0.96


def wild_cells(X):
    X = X.copy()
    X[[0, 40, 100], [2, 2, 6]] = 1e6
    return X


@pytest.mark.parametrize(
    "spoil",
    [
        wild_cells,
        lambda X: X * np.logspace(-9, 9, X.shape[1]),
        lambda X: X + 1e9,
        lambda X: np.c_[X, X[:, :3], np.ones(len(X))],
        lambda X: np.c_[X, 1e-17 * np.random.default_rng(0).random((len(X), 9))],
    ],
    ids=["wild cells", "units", "offset", "repeated and constant", "rounding noise"],
)
def test_awkward_columns_cost_no_accuracy(spoil):
    X, y = load_wine(return_X_y=True)
    assert held_out(spoil(X), y) >= held_out(X, y) - 0.025 > 0.9


@pytest.mark.parametrize("width", [3, 1100])
@pytest.mark.parametrize(
    ("rows", "y"),
    [
        ([0, 1, 2], [0, 1, 2]),
        ([0, 0, 1, 1], [0, 0, 1, 1]),
        ([0, 1], [5, 5]),
        ([0], [1]),
    ],
    ids=["one row a class", "copies", "one class", "one row"],
)
def test_tiny_training_sets_are_recalled(rows, y, width):
    X = np.random.default_rng(0).random((3, width))[rows]
    assert_array_equal(SubmersionEmbedder().fit(X, y).predict(X), y)


@pytest.mark.parametrize("width", [3, 1100])
def test_a_constant_table_predicts_the_commonest_class(width):
    model = SubmersionEmbedder().fit(np.ones((4, width)), [0, 1, 1, 1])
    assert model.predict(np.ones((1, width))) == 1


def test_class_weight_restores_a_rare_class():
    def rare(seed):
        y = (np.arange(3000) % 100 == 0).astype(int)
        return np.random.default_rng(seed).normal(1.3 * y[:, None], size=(3000, 4)), y

    X, y = rare(1)
    plain, balanced = (
        SubmersionEmbedder(class_weight=weight, max_iter=10).fit(*rare(0)).predict(X)
        for weight in (None, "balanced")
    )
    assert recall_score(y, balanced) > max(recall_score(y, plain) + 0.2, 0.7)


def word_counts(n, width=3000, seed=0):
    """Every word is rare, and says a little about the class."""
    y = np.arange(n) % 3
    rates = 0.01 * (1 + 1.5 * (np.arange(width) % 3 == y[:, None]))
    return sparse.csr_array(np.random.default_rng(seed).poisson(rates)), y


@pytest.mark.parametrize("penalty", ["init", "l1"])
def test_wide_sparse_tables_fit_as_well_as_a_ridge(penalty):
    (X, y), test = word_counts(450), word_counts(450, seed=1)
    model = SubmersionEmbedder(3, a=1e-4, penalty=penalty, max_iter=10).fit(X, y)
    assert model.submersions_.shape == (3, 3, 3000)
    assert model.score(*test) > RidgeClassifier().fit(X, y).score(*test) - 0.04


@pytest.mark.parametrize("width", [200, 1500])
def test_sparse_and_dense_tables_agree(width):
    X, y = word_counts(150, width)
    new = word_counts(60, width, seed=1)[0]
    expected = SubmersionEmbedder(max_iter=3).fit(X.toarray(), y).predict_proba(new)
    model = SubmersionEmbedder(max_iter=3).fit(X, y)
    assert_allclose(model.predict_proba(new.toarray()), expected, atol=1e-9)


def test_held_components_count_in_the_loss_as_trained_ones_do():
    rng = np.random.default_rng(0)
    vectors, labels = rng.normal(size=(9000, 4)), np.arange(9000) // 3000
    arguments = vectors, labels, rng.random(9000), np.array([0.2, 0.3, 0.5]), 2.0
    maps, objective = rng.normal(size=(3, 5, 4)), Objective(*arguments)
    loss, gradient = objective(maps)
    objective.hold(maps[:, 2:])
    assert objective(maps[:, :2])[0] == pytest.approx(loss)
    assert_allclose(objective(maps[:, :2])[1], gradient[:, :2], atol=1e-8)


@pytest.mark.parametrize(
    ("parameters", "n_own"),
    [
        ({}, 20),
        ({"solver": "lm"}, 20),
        ({"n_components": 29}, 29),
        ({"penalty": "l2"}, 29),
    ],
)
def test_beside_scores_many_classes_share_their_last_components(parameters, n_own):
    X, y = make_graph_classes(
        180, n_classes=30, n_nodes=8, keep_positions=True, random_state=0
    )
    rng = np.random.default_rng(0)
    centers = rng.normal(size=(30, 80))
    X = [
        with_parts(graph, features=center + rng.normal(size=(graph.n_nodes, 80)))
        for graph, center in zip(X, centers[y], strict=True)
    ]
    model = SubmersionEmbedder(max_iter=1, calibrate=False, **parameters)
    maps = model.fit(X[:120], y[:120]).submersions_
    differs = ~np.isclose(maps, maps[0], rtol=1e-9, atol=0).all(axis=(0, 2))
    assert differs.tolist() == [True] * n_own + [False] * (29 - n_own)
    assert model.score(X[120:], y[120:]) > 0.95


def test_threads_do_not_change_the_objective_and_are_given_back():
    rng = np.random.default_rng(0)
    vectors, labels = rng.normal(size=(40_000, 3)), np.arange(40_000) // 20_000
    maps, weights = rng.normal(size=(2, 2, 3)), np.ones(40_000)
    arguments = vectors, labels, weights, np.full(2, 0.5), 1.0
    before = threadpool_info()
    with borrow_blas_threads() as threaded_map, borrow_blas_threads():
        loss, gradient = Objective(*arguments, threaded_map)(maps)
    assert threadpool_info() == before
    serial = Objective(*arguments)
    assert loss == serial(maps)[0]
    np.testing.assert_array_equal(gradient, serial(maps)[1])
    step = 1e-5 * gradient / np.linalg.norm(gradient)
    rise = (serial(maps + step)[0] - serial(maps - step)[0]) / 2
    assert rise == pytest.approx((gradient * step).sum(), rel=1e-2)
