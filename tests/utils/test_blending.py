import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from skgraphembed._utils import blending


def blend(table, weights, labels, is_new=True, sources=None):
    sources = np.arange(len(table)) if sources is None else sources
    mixing, weights = blending(
        table, weights, labels, sources, np.full(len(table), is_new)
    )
    return mixing @ table, weights, mixing.toarray()


@pytest.mark.parametrize("width", [2, 40])
def test_each_class_keeps_its_weight_mean_and_covariance_but_no_row(width):
    rng, labels = np.random.default_rng(0), np.arange(90) % 3
    table, weights = rng.standard_normal((90, width)), rng.uniform(0.5, 2, 90)
    rows, shares, _ = blend(table, weights, labels)
    assert cdist(rows, table).min() > 1e-3
    for own in labels == np.arange(3)[:, None]:
        before, after = (np.c_[np.ones(30), x[own]] for x in (table, rows))
        assert_allclose(
            after.T * shares[own] @ after, before.T * weights[own] @ before, atol=1e-9
        )


def test_far_clusters_are_not_mixed():
    rng = np.random.default_rng(0)
    table = rng.normal(rng.permutation(64)[:, None] % 4 * 100, 1, (64, 2))
    assert np.abs(blend(table, np.ones(64), np.zeros(64))[0] - table).max() < 10


def test_a_blend_draws_on_several_graphs():
    sources = np.arange(12).repeat(6)
    table = np.random.default_rng(0).normal(10 * sources[:, None], 1, (72, 2))
    mixing = blend(table, np.ones(72), np.zeros(72), sources=sources)[2]
    assert min(len(set(sources[row != 0])) for row in mixing) >= 4


def test_two_rows_become_their_mean_and_old_rows_stay():
    table = np.array([[0.0], [4.0]])
    assert_allclose(blend(table, np.array([3, 1]), np.zeros(2))[0], 1)
    assert_array_equal(blend(table, np.ones(2), np.zeros(2), is_new=False)[0], table)


def test_old_rows_are_blended_again_only_with_too_few_new_ones():
    table, zeros = np.random.default_rng(0).standard_normal((40, 2)), np.zeros(40)
    many, few = (blend(table, zeros + 1, zeros, np.arange(40) < n)[0] for n in (4, 1))
    assert_array_equal((many == table).all(axis=1), np.arange(40) >= 4)
    assert 4 <= (few != table).any(axis=1).sum() < 8
    assert (few[0] != table[0]).all()
