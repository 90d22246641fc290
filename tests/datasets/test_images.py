import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from skgraphembed.datasets import load_images
from tests.datasets.samples import write_folder, write_zip

GREY = np.array([[0, 255, 255], [0, 0, 248]], np.uint8)
COLOUR = np.dstack([GREY, 255 - GREY, GREY])


def encoded(pixels=GREY, form="PNG", palette=False, **options):
    image, stream = Image.fromarray(pixels), io.BytesIO()
    if palette:  # Unlike Pillow's default, this method keeps a few colours exactly.
        image = image.quantize(method=Image.Quantize.MEDIANCUT)
    image.save(stream, form, **options)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "pixels", "form", "palette"),
    [
        ("a.png", GREY, "PNG", False),
        ("a.PNG", GREY > 0, "PNG", False),
        ("a.png", GREY.astype(np.uint16) * 257, "PNG", False),
        ("a.png", np.dstack([COLOUR, GREY]), "PNG", False),
        ("a.Gif", GREY, "GIF", True),
        ("a.gif", COLOUR, "GIF", True),
        ("a.BMP", COLOUR, "BMP", False),
        ("a.tiff", GREY / np.float32(255), "TIFF", False),
        ("misnamed.jpg", GREY, "PNG", False),
    ],
)
def test_pixels_come_back_as_saved(tmp_path, name, pixels, form, palette):
    write_folder(tmp_path, {name: encoded(pixels, form, palette)})
    assert_array_equal(load_images(tmp_path).data[0], pixels)


def test_a_camera_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    write_folder(tmp_path, {"a.png": encoded(exif=exif)})
    assert_array_equal(load_images(tmp_path).data[0], np.rot90(GREY, -1))


@pytest.mark.parametrize(
    ("names", "labels", "expected"),
    [
        (["cat/1.png", "dog/x-1.png"], "auto", ["cat", "dog"]),
        (["s/d0-1.png", "s/obj2__10.png"], "auto", ["d0", "obj2"]),
        (["a-1.png", "b-1.png"], "folder", ["set", "set"]),
        (["a/x1.png", "b/y2.png"], "prefix", ["x", "y"]),
        (["1_a.png", "2_b.png", "key.png"], r"_(\w)", ["a", "b"]),
        (["a.png", "bcd.png"], lambda name: len(name.stem), [1, 3]),
    ],
)
def test_classes_come_from_the_names(tmp_path, names, labels, expected):
    files = dict.fromkeys([*names, "notes.txt", "._a.png"], encoded())
    folder, archive = tmp_path / "set", tmp_path / "set.zip"
    for path in write_folder(folder, files), write_zip(archive, files):
        X, y = load_images(path, labels=labels, return_X_y=True)
        assert y.tolist() == expected
        assert X.shape == y.shape


def test_numbers_sort_by_value_and_strays_are_named(tmp_path):
    write_folder(tmp_path, dict.fromkeys(["a-10.png", "a-9.png", "key.png"], encoded()))
    with pytest.warns(UserWarning, match=r"key\.png"):
        assert load_images(tmp_path).filenames.tolist() == ["a-9.png", "a-10.png"]


@pytest.mark.parametrize("labels", ["folders", "(", None, "(z)"])
def test_labels_that_cannot_work_are_refused(tmp_path, labels):
    with pytest.raises(ValueError, match=r"^labels"):
        load_images(write_folder(tmp_path, {"a.png": encoded()}), labels=labels)


@pytest.mark.parametrize("content", [b"", b"text", encoded()[:45]], ids=range(3))
def test_a_broken_image_is_named(tmp_path, content):
    with pytest.raises(ValueError, match=r"a\.png cannot be read as an image"):
        load_images(write_folder(tmp_path, {"a.png": content}))


def test_decoded_pixels_count_towards_the_limit(tmp_path):
    write_folder(tmp_path, {"a.png": encoded(np.zeros((1000, 1000), np.uint8))})
    with pytest.raises(ValueError, match="max_bytes=500,000"):
        load_images(tmp_path, max_bytes=500_000)
    assert load_images(tmp_path, max_bytes=1_100_000).data[0].shape == (1000, 1000)


def test_every_suffix_of_pillows_is_read_and_other_images_are_named(tmp_path):
    for name in "a-1.jfif", "a-2.TGA", "a-3.pcx":
        Image.fromarray(GREY).save(tmp_path / name)
    write_folder(tmp_path, {"a-4.svg": "<svg/>", "a-5.eps": "%!PS", "notes.txt": ""})
    with pytest.warns(UserWarning, match=r"a-4\.svg"):
        loaded = load_images(tmp_path)
    assert loaded.filenames.tolist() == ["a-1.jfif", "a-2.TGA", "a-3.pcx"]
