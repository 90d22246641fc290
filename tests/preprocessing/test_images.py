"""The reader of images, through every step that uses it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from skimage.filters import threshold_otsu

from skgraphembed.features import OrientationHistogram, ProjectionHistogram
from skgraphembed.preprocessing import ContourGraph, KeypointGraph
from skgraphembed.preprocessing._images import thresholds
from tests.preprocessing.shapes import blob_image

MASK = blob_image()
GREY = MASK * np.uint8(255)
SILHOUETTE_STEPS = [ContourGraph, ProjectionHistogram, OrientationHistogram]


def palette_image():
    """Two indices stand for the background, with the shape's index between them."""
    indices = np.where(MASK, 1, 2 * (np.arange(96) % 2)).astype(np.uint8)
    image = Image.fromarray(indices)
    image.putpalette([255, 255, 255, 200, 0, 0, 255, 255, 255])
    return image


FORMS = {
    "bool": MASK,
    "inverted": ~MASK,
    "white at 248": np.where(MASK, 3, 248).astype(np.uint8),
    "float": MASK * 0.5 - 2,
    "int8": np.where(MASK, 100, -100).astype(np.int8),
    "16 bits": Image.fromarray(MASK * np.uint16(60000)),
    "fortran": np.asfortranarray(GREY),
    "lists": GREY.tolist(),
    "one channel": GREY[..., None],
    "rgb": np.where(MASK[..., None], [200, 30, 30], 255).astype(np.uint8),
    "rgba": np.dstack([GREY, GREY, GREY, np.full_like(GREY, 255)]),
    "black on transparent": np.dstack([0 * GREY] * 3 + [GREY]),
    "white on transparent": np.dstack([np.ones(MASK.shape)] * 3 + [MASK]),
    "grey and alpha": np.dstack([0 * GREY, GREY]),
    "palette": palette_image(),
    "cmyk": Image.fromarray(GREY).convert("CMYK"),
}


def values(output):
    return [getattr(sample, "positions", sample) for sample in output]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("step", SILHOUETTE_STEPS)
def test_every_form_of_an_image_gives_the_same_result(step, form):
    expected, found = values(step().fit([GREY]).transform([GREY, FORMS[form]]))
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("step", SILHOUETTE_STEPS)
def test_containers_batches_and_workers_do_not_matter(step):
    rng = np.random.default_rng(0)
    stack = np.pad(rng.random((140, 6, 6)), ((0, 0), (2, 2), (2, 2)))
    expected = values(step().fit_transform(stack))
    column = pd.Series(list(stack))
    for X in (iter(stack), column, column.to_frame(), stack[..., None]):
        np.testing.assert_array_equal(values(step(n_jobs=2).fit_transform(X)), expected)
    alone = values(step().fit(stack).transform([GREY, stack[7]]))
    np.testing.assert_array_equal(alone[1], expected[7])


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.zeros((9, 9)), "blank"),
        (np.full((96, 96, 3), 248), "blank"),
        (np.zeros((9, 9, 4)), "blank"),
        (np.where(MASK, np.nan, 0), "NaN"),
        (np.where(MASK, np.inf, 0), "NaN or infinity"),
        (np.full((9, 9), np.inf), "NaN or infinity"),
        (np.arange(784), r"shape \(784,\).*reshape"),
        (np.zeros((0, 5)), "shape"),
        ([[0, 1], [1]], "unequal"),
        (None, "None"),
        ("shape.png", "load_images"),
    ],
)
@pytest.mark.parametrize("step", [*SILHOUETTE_STEPS, KeypointGraph])
def test_a_bad_image_is_named(step, image, message):
    with pytest.raises((TypeError, ValueError), match=rf"X\[1\].*{message}"):
        step().fit_transform([np.eye(9), image])


@pytest.mark.parametrize("form", ["bool", "rgb", "palette"])
def test_one_bare_image_is_refused(form):
    with pytest.raises(ValueError, match="in a list"):
        ContourGraph().fit(FORMS[form])


def test_thresholds_divide_pixels_as_scikit_image_does():
    images = np.random.default_rng(0).beta(0.4, 0.8, (20, 30, 30)) * 255
    images = images.astype(np.uint8)
    images[:, 0, :2] = 0, 255
    for image, level in zip(images, thresholds(images / 255), strict=True):
        np.testing.assert_array_equal(
            image / 255 > level, image > threshold_otsu(image)
        )


def outline(image, foreground="auto"):
    step = ContourGraph(24, foreground=foreground)
    points = step.fit_transform([image])[0].positions
    return np.r_[points.min(axis=0), points.max(axis=0)]


DISC = np.hypot(*np.ogrid[-20:21, -25:36]) < 12


@pytest.mark.parametrize("foreground", ["auto", "light", "dark"])
@pytest.mark.parametrize("shade", [0, 90, 255])
def test_a_plain_shape_on_a_transparent_ground_is_the_shape(shade, foreground):
    image = np.random.default_rng(0).integers(
        256, size=(*DISC.shape, 4), dtype=np.uint8
    )
    image[DISC, :3], image[..., 3] = shade, 255 * DISC
    assert_allclose(outline(image, foreground), outline(DISC), atol=0.5)


@pytest.mark.parametrize(
    ("paper", "foreground"), [(255, "auto"), (255, "dark"), (0, "auto"), (0, "light")]
)
def test_a_transparent_or_masked_margin_is_more_of_the_paper(paper, foreground):
    drawing = np.where(DISC, 255 - paper, paper).astype(np.uint8)
    margin = np.pad(np.zeros((35, 55), bool), 3, constant_values=True)
    drawing[margin] = 255 - paper
    opacity = np.where(margin, 0, 255).astype(np.uint8)
    holed = np.ma.masked_invalid(np.where(margin, np.nan, drawing))
    for image in np.dstack([drawing, opacity]), holed:
        assert_allclose(outline(image, foreground), outline(DISC), atol=0.5)


def test_a_pillow_image_is_upright_and_keeps_its_transparent_colour():
    turned = Image.fromarray(np.rot90(DISC).astype(np.uint8) * 255)
    turned.getexif()[274] = 6  # Turn it clockwise to show it.
    assert_allclose(outline(turned), outline(DISC))
    assert turned.size == DISC.shape

    stripes = 255 * (np.indices(DISC.shape)[1] // 4 % 2)
    keyed = Image.fromarray(np.where(DISC, stripes, 128).astype(np.uint8))
    keyed.info["transparency"] = 128
    assert_allclose(outline(keyed), outline(DISC), atol=0.5)
