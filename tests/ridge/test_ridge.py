import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import Ridge

from skgraphembed.ridge import Rows, _coordinate_descent, _evidence, _solvers, fit_ridge

VIEWS = np.repeat([0, 1, 2], 40)


def problem(n_rows, scales=(1, 1, 1), noise=1.0, n_targets=2, seed=0):
    """Targets drawn from the model, in which view v explains ``scales[v] ** 2``."""
    rng = np.random.default_rng(seed)
    table = rng.random((n_rows, 120)) * (rng.random((n_rows, 120)) < 0.3)
    table *= np.repeat([0.1, 1, 10], 40)
    coef = rng.standard_normal((120, n_targets)) * np.array(scales)[VIEWS, None]
    targets = table / table.std(axis=0) @ coef / 40**0.5
    targets += 5 + noise * rng.standard_normal(targets.shape)
    table = sparse.csr_array(table, dtype=np.float32)
    return Rows(table, targets, np.ones(n_rows), np.zeros(n_rows, int))


@pytest.fixture(params=["factorising", "descending"])
def solver(request, monkeypatch):
    if request.param == "descending":
        monkeypatch.setattr(_solvers, "_DIRECT_ROWS", 0)
        monkeypatch.setattr(_coordinate_descent, "_TOLERANCE", 1e-4)
        monkeypatch.setattr(_coordinate_descent, "_CHUNK_SYSTEMS", 3)


def test_fits_and_held_out_scores_are_those_of_scikit_learn(solver):
    weights = np.random.default_rng(0).exponential(size=200)
    rows, folds = problem(200)._replace(weights=7 * weights), np.arange(200) % 4 - 1
    fit = fit_ridge(rows, VIEWS, folds)
    table = rows.table.toarray() * np.sqrt(fit.variances)
    weights *= weights.sum() / (weights @ weights)

    def twin(kept):
        ridge = Ridge(fit.ridge.alpha)
        return ridge.fit(table[kept], rows.targets[kept], weights[kept]).predict(table)

    whole = twin(slice(None))
    assert_allclose(fit.ridge.predict(rows.table), whole, atol=2e-3)
    assert_allclose(fit.fitted, whole, atol=2e-3)
    assert_allclose(fit.held_out[folds < 0], whole[folds < 0], atol=2e-3)
    for fold in range(3):
        held = folds == fold
        assert_allclose(fit.held_out[held], twin(~held)[held], atol=5e-3)


def test_a_row_may_list_a_column_several_times(solver):
    rows = problem(100)
    data, indices, indptr = rows.table.data, rows.table.indices, rows.table.indptr
    split = sparse.csr_array((data.repeat(8) / 8, indices.repeat(8), 8 * indptr))
    expected = fit_ridge(rows, VIEWS).fitted
    assert_allclose(fit_ridge(rows._replace(table=split), VIEWS).fitted, expected, 1e-3)


@pytest.mark.parametrize(("n_rows", "noise"), [(1000, 1), (8000, 1), (30_000, 0.15)])
def test_descent_meets_its_tolerance_in_a_few_passes(n_rows, noise, monkeypatch):
    rows = problem(n_rows, noise=noise)
    monkeypatch.setattr(_solvers, "_DIRECT_ROWS", 0)
    monkeypatch.setattr(_coordinate_descent, "_MAX_PASSES", 15)
    fit = fit_ridge(rows, VIEWS)
    table = rows.table.toarray() * np.sqrt(fit.variances)
    exact = Ridge(fit.ridge.alpha).fit(table, rows.targets).predict(table)
    assert (fit.fitted - exact).std() < 0.03 * rows.targets.std()


def test_the_evidence_finds_planted_variances_whatever_the_units():
    ridge = fit_ridge(problem(600, (2, 1, 0), noise=1.5, n_targets=8), VIEWS).ridge
    assert_allclose(ridge.view_weights, [0.8, 0.2, 0], atol=0.05)
    assert ridge.alpha == pytest.approx(_evidence._CAUTION * 1.5**2 / 5, rel=0.15)


def test_rows_of_next_to_no_weight_do_not_weigh_the_views():
    first, second = problem(300, (1, 0, 0), 0.3), problem(300, (0, 0, 9), 0.3, seed=1)
    both = first.join(second._replace(weights=second.weights * 1e-6))
    expected = fit_ridge(first, VIEWS).ridge.view_weights
    assert_allclose(fit_ridge(both, VIEWS).ridge.view_weights, expected, atol=1e-3)


def test_constant_targets_are_predicted_exactly(solver):
    rows = problem(50)._replace(targets=np.full((50, 1), 0.1))
    assert_allclose(
        fit_ridge(rows, VIEWS).ridge.predict(problem(50, seed=1).table), 0.1
    )
