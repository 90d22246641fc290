"""Wide tables that are mostly zero: their size, their offsets and their pools."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from benchmarks._common import peak_megabytes
from skgraphembed import SubmersionEmbedder
from skgraphembed.submersion import _fit
from skgraphembed.submersion._pooling import Pooling


def documents(n_rows, n_columns, seed=0):
    """Each row has 3 of its class's 30 words, and 20 of any."""
    rng, y = np.random.default_rng(seed), np.arange(n_rows) % 3
    own = 30 * y[:, None] + rng.integers(30, size=(n_rows, 3))
    columns = np.c_[own, rng.integers(n_columns, size=(n_rows, 20))].ravel()
    cells = np.arange(n_rows).repeat(23), columns
    entries = rng.uniform(1, 2, len(columns)), cells
    return sparse.csr_array(entries, (n_rows, n_columns)), y


def test_pooling_keeps_the_products_of_scaled_rows():
    X, new = documents(40, 3000)[0], documents(40, 3000, seed=1)[0]
    pooling = Pooling.fit(X, merge=True)

    def products(train, test, emphasis):
        top = train.toarray().max(axis=0)
        scale = emphasis / np.where(top > 0, top, np.inf)
        return (test.toarray() * scale) @ (train.toarray() * scale).T

    pooled = products(pooling.apply(X), pooling.apply(new), pooling.emphasis)
    assert_allclose(pooled, products(X, new, 1))
    assert len(set(pooling.pools)) < len(pooling.columns) / 3


def test_pooling_changes_no_map(monkeypatch):
    X, y = documents(90, 3000)
    pooled = SubmersionEmbedder(2, max_iter=0).fit(X, y).submersions_
    monkeypatch.setattr(_fit, "is_mostly_zero", lambda _: False)
    whole = SubmersionEmbedder(2, max_iter=0).fit(X, y).submersions_
    assert_allclose(abs(pooled), abs(whole), atol=1e-3 * abs(whole).max())


def test_maps_carry_over_to_other_pools():
    X, y = documents(90, 3000)
    model = SubmersionEmbedder(max_iter=0).fit(X, y)._model
    later = Pooling.fit(X, merge=False)
    assert_allclose(model.submersions(later)[0] @ later.matrix, model.submersions()[0])


def test_memory_and_the_model_follow_the_entries_and_not_the_columns():
    (X, y), (new, truth) = documents(300, 10**7), documents(300, 10**7, seed=1)
    model = SubmersionEmbedder().fit(*documents(30, 2000))  # Compiles the kernels.
    assert peak_megabytes(lambda: model.fit(X, y)) < 40
    assert len(saved := pickle.dumps(model)) < 2e6
    assert pickle.loads(saved).score(new, truth) > 0.95


def test_batches_with_new_columns_are_learned():
    model = SubmersionEmbedder()
    for seed in range(3):
        model.partial_fit(*documents(60, 10**5, seed))
    assert model.score(*documents(300, 10**5, seed=3)) > 0.95


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("n_columns", [200, 2000])
@pytest.mark.parametrize("offset", [1.7e9, -1e6])
def test_the_offset_of_a_column_changes_nothing(offset, n_columns, container):
    X, y = documents(240, n_columns)
    X, seconds, found = X.toarray(), np.random.default_rng(0).uniform(0, 3600, 240), []
    seconds[-2:] = -1e5, 1e5  # Far outside what training saw.
    for shift in 0, offset:
        X[:, -1] = seconds + shift
        model = SubmersionEmbedder(2).fit(container(X[:180]), y[:180])
        found.append(model.predict_proba(container(X[180:])))
    assert_allclose(*found, atol=0.01)


def test_a_missing_timestamp_counts_the_same_in_any_container():
    X, y = documents(90, 2000)
    X = X.toarray()
    X[:, -1] = 1.7e9 + np.arange(90)
    model = SubmersionEmbedder().fit(X, y)
    X[::2, -1] = 0
    ranges, pooled = model._model.ranges, model._model.pooling.apply(X)
    assert_allclose(ranges.clip(pooled).toarray(), ranges.clip(pooled.toarray()))
    assert_allclose(ranges.share_far(pooled), ranges.share_far(pooled.toarray()))
    assert model.score(X, y) > 0.95
