import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import cdist
from skimage.measure import find_contours

from skgraphembed.preprocessing import ContourGraph
from tests.preprocessing.shapes import blob_image, radius

BLOB = blob_image()
ROWS, COLUMNS = np.indices((41, 41)) - 20


def outline(image, **params):
    return ContourGraph(**params).fit_transform([image])[0].positions


def area(points):
    x, y = points.T
    return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2


def test_nodes_form_an_even_cycle_on_the_true_outline():
    (graph,) = ContourGraph(50).fit_transform([BLOB])
    forwards = np.roll(np.eye(50), 1, axis=1)
    np.testing.assert_array_equal(graph.adjacency.toarray(), forwards + forwards.T)
    z = (graph.positions - [48, 46]) @ [1, 1j]
    np.testing.assert_allclose(abs(z), 25 * radius(np.angle(z)), atol=0.7)
    gaps = abs(z - np.roll(z, 1))
    assert gaps.std() < 0.02 * gaps.mean()


def test_a_grey_edge_is_located_within_a_fraction_of_a_pixel():
    disc = 1 / (1 + np.exp(2 * (np.hypot(ROWS, COLUMNS) - 12.3)))
    np.testing.assert_allclose(np.hypot(*(outline(disc) - 20).T), 12.3, atol=0.15)


@pytest.mark.parametrize("seed", range(5))
def test_the_contour_is_the_largest_that_marching_squares_finds(seed):
    noise = ndimage.gaussian_filter(
        np.random.default_rng(seed).normal(size=(40, 40)), 2
    )
    mask = np.pad(noise > 0.05, 1)
    expected = max(find_contours(mask, 0.5, fully_connected="high"), key=area)[:, ::-1]
    gaps = cdist(outline(mask, step=0.5), expected)
    assert max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < 0.8


def test_step_spaces_the_nodes_in_pixels():
    disc = np.hypot(ROWS, COLUMNS) < 16
    assert len(outline(disc, step=10)) == 10
    assert len(outline(disc, step=1000)) == 3


def test_holes_and_specks_are_ignored():
    dirty = BLOB.copy()
    dirty[38:54, 40:56] = False
    dirty[44:48, 46:50] = dirty[0, 0] = dirty[2:6, 80:85] = dirty[-1, 40] = True
    np.testing.assert_allclose(outline(dirty), outline(BLOB))


@pytest.mark.parametrize("invert", [False, True])
@pytest.mark.parametrize(
    "shape",
    [
        BLOB[30:, 35:],
        np.hypot(ROWS, COLUMNS) < 24,
        abs(abs(ROWS) - abs(COLUMNS)) < 4,
        abs(ROWS) < 5,
    ],
    ids=["in a corner", "most of the border", "all four corners", "right across"],
)
def test_a_shape_may_touch_the_border(shape, invert):
    found = outline(shape ^ invert, n_points=400)
    assert area(found) == pytest.approx(shape.sum(), rel=0.02)


def test_a_noisy_scan_gives_the_clean_outline():
    scan = 200 - 120 * BLOB + np.random.default_rng(0).normal(0, 10, BLOB.shape)
    assert cdist(outline(scan), outline(BLOB, n_points=999)).min(axis=1).max() < 0.5


def test_a_cut_out_is_one_shape_whatever_its_colours():
    stripes = np.indices(BLOB.shape)[0] // 8 % 2
    found = outline(np.dstack([stripes, stripes, stripes, BLOB]))
    assert area(found) == pytest.approx(BLOB.sum(), rel=0.02)


def test_foreground_overrides_the_border():
    assert area(outline(BLOB, foreground="dark")) == pytest.approx(96**2, rel=0.01)


def test_the_start_turns_with_the_shape():
    turned = outline(blob_image(200, 50, turn=1.0, centre=(100, 100))) - 100
    expected = (outline(BLOB) - [48, 46]) @ [1, 1j] * 2 * np.exp(1j)
    assert abs(turned @ [1, 1j] - expected).max() < 0.1 * abs(expected).max()


@pytest.mark.parametrize("image", [np.pad([[1]], 1), [[0, 1, 0, 0]], np.eye(5)])
def test_the_thinnest_shapes_have_a_contour(image):
    centre = np.argwhere(image).mean(axis=0)[::-1]
    found = outline(image, foreground="light")
    np.testing.assert_allclose(found.mean(axis=0), centre, atol=0.01)
