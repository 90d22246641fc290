import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import softmax
from scipy.stats import norm

from skgraphembed.submersion import _objective
from skgraphembed.submersion._kde import (
    FLOOR,
    STEPS_PER_BANDWIDTH,
    interpolate,
    pull_back,
)
from skgraphembed.submersion._objective import Objective
from skgraphembed.submersion._solvers import ClassDensity, _leading_eigenvalue
from tests.submersion.helper import clouds, numpy_interpolate, numpy_pull_back


@pytest.fixture
def problem(monkeypatch):
    monkeypatch.setattr(_objective, "_NEGLIGIBLE", 0)
    rng = np.random.default_rng(0)
    X, y = clouds(300, 4)
    order = np.argsort(y, kind="stable")
    arguments = y[order], rng.uniform(0.5, 2, 300), np.array([0.2, 0.3, 0.5]), 2.0
    return X[order], arguments, rng.standard_normal((3, 5, 4)) / 2


def test_kernels_equal_their_numpy_twins_within_and_beyond_the_tables():
    rng = np.random.default_rng(0)
    inputs = rng.uniform(-5, 25, (3, 4, 50)), rng.random((3, 4)), rng.random((3, 4, 17))
    assert_allclose(interpolate(*inputs), numpy_interpolate(*inputs))

    nodes = np.arange(0, 50, 2)
    weights = rng.standard_normal((3, 25)) * rng.integers(2, size=(3, 25))
    bins, expected_bins = np.ones((2, 3, 4, 17))
    assert_allclose(
        pull_back(*inputs, weights, nodes, bins),
        numpy_pull_back(*inputs, weights, nodes, expected_bins),
    )
    assert_allclose(bins, expected_bins)


def test_binned_densities_and_loss_are_those_of_an_exact_kde(problem):
    X, (y, weights, prior, temperature), maps = problem
    objective = Objective(X, y, weights, prior, temperature)
    # Binning and interpolating each blur by a triangle, of variance step**2 / 6.
    exact, width = [], np.sqrt(1 + 2 / 6 / STEPS_PER_BANDWIDTH**2)
    for label, own_map in enumerate(maps):
        embedded, own = X @ own_map.T, y == label
        kernels = norm.pdf(embedded[:, None] - embedded[own], scale=width)
        densities = np.average(kernels, axis=1, weights=weights[own])
        exact.append(np.log(densities + FLOOR).sum(axis=1))
        binned = ClassDensity(objective, own_map, label).values
        assert np.abs(binned - exact[-1]).mean() < 0.025
    posterior = softmax((exact + np.log(prior)[:, None]) / temperature, axis=0)
    loss = weights @ (1 - posterior[y, np.arange(len(y))]) ** 2
    assert objective(maps)[0] == pytest.approx(loss, rel=0.01)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("stretch", [1, 60], ids=["within", "beyond the tables"])
def test_gradient_equals_finite_differences(problem, container, stretch):
    X, arguments, maps = problem
    objective, maps = Objective(container(X), *arguments), maps * stretch
    gradient = objective(maps)[1]
    for step in 1e-7 * np.random.default_rng(1).standard_normal((4, *maps.shape)):
        change = objective(maps + step)[0] - objective(maps - step)[0]
        assert change / 2 == pytest.approx(np.vdot(gradient, step), rel=1e-3)


def test_chunks_and_skipped_nodes_hardly_change_the_gradient(problem, monkeypatch):
    X, arguments, maps = problem
    objective = Objective(X, *arguments)
    loss, gradient = objective(4 * maps)
    monkeypatch.setattr(_objective, "_NEGLIGIBLE", 1e-3)
    monkeypatch.setattr(_objective, "CHUNK_POSITIONS", 1)
    assert objective(4 * maps)[0] == pytest.approx(loss)
    assert np.abs(objective(4 * maps)[1] - gradient).max() < 0.01 * gradient.max()


def test_class_jacobian_equals_finite_differences_and_has_its_transpose(problem):
    X, arguments, maps = problem
    objective, rng = Objective(X, *arguments), np.random.default_rng(1)
    step, pulls = 1e-8 * rng.standard_normal((5, 4)), rng.standard_normal(len(X))
    before, after = (ClassDensity(objective, maps[1] + s, 1) for s in (0, step))
    assert_allclose(before.forward(step), after.values - before.values, atol=1e-12)
    assert pulls @ before.forward(step) == pytest.approx(
        np.vdot(before.backward(pulls), step), rel=1e-9, abs=0
    )


def test_damping_is_scaled_by_about_the_leading_eigenvalue(problem):
    X, arguments, maps = problem
    density = ClassDensity(Objective(X, *arguments), maps[1], 1)
    gains = np.random.default_rng(1).standard_normal(len(X))
    jacobian = [gains * density.forward(step) for step in np.eye(20).reshape(20, 5, 4)]
    exact = np.linalg.norm(jacobian, 2) ** 2
    assert exact / 2 < _leading_eigenvalue(density, gains, maps[1]) < exact * 1.001
