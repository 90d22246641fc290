import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax

from skgraphembed import Graph
from skgraphembed.features import Codebook, _codebook

RNG = np.random.default_rng(0)
BAGS = [RNG.random((size, 3)) for size in RNG.integers(5, 40, 30)]
CENTRES = np.indices((3, 4)).reshape(2, -1).T
CLUMPS = [centre + RNG.normal(0, 0.02, (50, 2)) for centre in CENTRES]


def table(X, **params):
    return Codebook(8, random_state=0, **params).fit_transform(X)


@pytest.mark.parametrize("cells_per_block", [40, 10**6])
@pytest.mark.parametrize("pooling", ["mean", "max"])
@pytest.mark.parametrize("assignment", ["hard", "soft"])
def test_pooling_is_as_documented(assignment, pooling, cells_per_block, monkeypatch):
    monkeypatch.setattr(_codebook, "_CELLS_PER_BLOCK", cells_per_block)
    model = Codebook(8, pooling=pooling, assignment=assignment, bandwidth=0.7)
    found = model.set_params(random_state=0).fit_transform(BAGS)
    unit = np.ptp(model.ranges_, axis=0) * model.spacing_ * 0.7
    for bag, row in zip(BAGS, found, strict=True):
        d = cdist(bag / unit, model.words_ / unit)
        soft = softmax(-(d**2), axis=1) if pooling == "mean" else np.exp(-d)
        responses = soft if assignment == "soft" else np.eye(8)[d.argmin(axis=1)]
        np.testing.assert_allclose(row, getattr(responses, pooling)(axis=0), atol=1e-5)


def test_words_find_planted_clumps():
    model = Codebook(12, random_state=0).fit(CLUMPS)
    assert cdist(CENTRES, model.words_).min(axis=1).max() < 0.02
    np.testing.assert_allclose(model.counts_, 50)


def test_the_order_of_nodes_does_not_matter_even_in_fit():
    np.testing.assert_allclose(table([b[::-1] for b in BAGS]), table(BAGS), atol=1e-6)


def test_units_and_constant_columns_do_not_matter():
    X = [np.column_stack([bag * [1e9, 1, 1e-3] + 5, 0 * bag[:, 0] + 7]) for bag in BAGS]
    gaps = cdist(table(X).T, table(BAGS).T)
    assert gaps.min(axis=0).max() < 1e-5


def test_a_few_wild_cells_do_not_flatten_the_rest():
    X = [clump.copy() for clump in CLUMPS]
    X[0][0, 0] = X[5][0, 0] = X[7][0, 1] = 1e6
    rows = Codebook(16, assignment="hard", random_state=0).fit_transform(X)
    assert len(set(rows.argmax(axis=1))) == 12


@pytest.mark.parametrize("pooling", ["mean", "max"])
def test_too_few_vectors_leave_columns_of_zeros(pooling):
    X = [[[0.0], [0.0]], [[1.0]], np.zeros((0, 1))]
    expected = np.diag([1, 1, 0]) @ np.eye(3, 8)
    np.testing.assert_array_equal(
        table(X, pooling=pooling, assignment="hard"), expected
    )
    np.testing.assert_array_equal(
        table([np.ones((4, 2))], pooling=pooling), np.eye(1, 8)
    )


def test_partial_fit_finds_clumps_that_arrive_one_by_one():
    model = Codebook(24, assignment="hard", random_state=0)
    for clump in CLUMPS:
        model.partial_fit([clump])
    assert cdist(CENTRES, model.words_).min(axis=1).max() < 0.05
    assert model.counts_.sum() == pytest.approx(600)


def test_partial_fit_quantises_as_well_as_fit():
    points = np.random.default_rng(1).normal(size=(5000, 4))
    whole, streamed = Codebook(30, random_state=0), Codebook(30, random_state=0)
    whole.fit([points])
    for batch in np.split(points, 10):
        streamed.partial_fit([batch])
    errors = [cdist(points, m.words_).min(axis=1).mean() for m in (whole, streamed)]
    assert errors[1] < 1.03 * errors[0]


def test_partial_fit_keeps_each_word_in_its_column():
    model = Codebook(12, random_state=0).partial_fit(CLUMPS)
    before = model.words_
    model.partial_fit([clump + 0.01 for clump in CLUMPS]).partial_fit([Graph()])
    np.testing.assert_allclose(model.words_, before + 0.005, atol=1e-4)


def test_graphs_without_features_are_refused():
    with pytest.raises(ValueError, match="DistanceHistogram"):
        Codebook().fit([Graph(positions=CENTRES)])
