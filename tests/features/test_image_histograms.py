import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline, make_union

from skgraphembed import SubmersionEmbedder
from skgraphembed.features import (
    Codebook,
    DistanceHistogram,
    OrientationHistogram,
    ProjectionHistogram,
)
from skgraphembed.preprocessing import ContourGraph
from tests.preprocessing.shapes import blob_image

DIGITS = load_digits()


def test_profiles_are_the_distances_to_the_first_ink():
    image = np.zeros((4, 5))
    image[1, 1:3] = image[2, 2] = 1
    step = ProjectionHistogram().set_output(transform="pandas")
    row = step.fit_transform([image]).iloc[0]
    np.testing.assert_allclose(row.filter(like="top") * 4, [4, 1, 1, 4, 4])
    np.testing.assert_allclose(row.filter(like="bottom") * 4, [4, 2, 1, 4, 4])
    np.testing.assert_allclose(row.filter(like="left") * 5, [5, 1, 2, 5])
    np.testing.assert_allclose(row.filter(like="right") * 5, [5, 2, 2, 5])


def test_profiles_of_other_sizes_are_resampled():
    image = blob_image()
    step = ProjectionHistogram().fit([image])
    (row,) = step.transform([image])
    np.testing.assert_allclose(
        step.transform([np.kron(image, np.ones((2, 3)))])[0], row
    )
    coarse = ProjectionHistogram(8).fit_transform([image])[0]
    np.testing.assert_allclose(coarse, row.reshape(32, 12).mean(axis=1))


def test_each_side_of_a_square_fills_its_own_direction_and_cells():
    row = OrientationHistogram(4, 3).fit_transform([np.pad(np.ones((30, 30)), 9)])[0]
    assert np.linalg.norm(row) == pytest.approx(1)
    grids = np.moveaxis(row.reshape(3, 3, 4), 2, 0)
    peaks = [np.unravel_index(grid.argmax(), (3, 3)) for grid in grids]
    assert peaks == [(1, 0), (0, 1), (1, 2), (2, 1)]


def test_orientations_ignore_shift_and_scale_but_not_rotation():
    images = [
        gaussian_filter(blob_image(*args).astype(float), args[1] / 20)
        for args in [(96, 25), (250, 50, 0, (100, 140)), (96, 25, 0.8)]
    ]
    rows = OrientationHistogram().fit_transform(images)
    same, turned = cdist(rows[:1], rows[1:])[0]
    assert same < turned / 5


def test_strokes_at_different_slants_stay_apart():
    rows, columns = np.indices((41, 41)) - 20
    angles = np.radians([0, 45, 90, 135])[:, None, None]
    strokes = abs(rows * np.cos(angles) + columns * np.sin(angles)) < 2
    strokes &= np.hypot(rows, columns) < 15
    assert pdist(OrientationHistogram().fit_transform(strokes)).min() > 0.5


def test_photographs_are_never_inverted():
    photos = gaussian_filter(np.random.default_rng(0).random((20, 24, 24)), (0, 1, 1))
    expected = OrientationHistogram(foreground="light").fit_transform(photos)
    np.testing.assert_array_equal(
        OrientationHistogram().fit_transform(photos), expected
    )


def test_orientations_beat_pixels_on_digits():
    def score(X):
        model = KNeighborsClassifier(1).fit(X[:300], DIGITS.target[:300])
        return model.score(X[300:], DIGITS.target[300:])

    assert score(OrientationHistogram().fit_transform(DIGITS.images)) > score(
        DIGITS.data
    )


def test_the_papers_digit_vector_is_a_union_of_public_parts():
    images = [np.pad(np.kron(i, np.ones((3, 3))), 2) for i in DIGITS.images[:200]]
    words = make_pipeline(ContourGraph(step=2), DistanceHistogram(), Codebook(200))
    union = make_union(words, ProjectionHistogram())
    table = union.set_params(pipeline__codebook__random_state=0).fit_transform(images)
    assert table.shape == (200, 312)
    np.testing.assert_allclose(table[:, :200].sum(axis=1), 1, rtol=1e-5)
    model = SubmersionEmbedder(random_state=0).fit(table[:100], DIGITS.target[:100])
    assert model.score(table[100:], DIGITS.target[100:200]) > 0.7
