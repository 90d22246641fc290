"""The one reader of image collections."""

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any

import numpy as np

from .._utils import map_chunks
from ..graph import GraphTransformer, as_array, list_samples
from ._pillow import shown_pixels

FOREGROUNDS = ("auto", "light", "dark")

_LUMA = np.array([0.299, 0.587, 0.114])
_CHANNELS = ((1,), (2,), (3,), (4,))
_LEVELS = 256
_SHEET_SHARE = 0.95  # Of its bounding box, that a sheet with cut corners still fills.
_PIXELS_PER_STACK = 2**16
_CHUNK_SIZE = 128


def _pixels(item: Any, index: int) -> np.ndarray:
    """One sample as an array of shape (height, width) or (height, width, channels)."""
    if hasattr(item, "getbands"):
        item = shown_pixels(item)
    elif hasattr(item, "detach"):
        item = as_array(item)
        if item.shape[:1] in _CHANNELS and item.shape[2:] not in ((), *_CHANNELS):
            item = np.moveaxis(item, 0, -1)  # PyTorch has the channels first.
    try:
        image = item if np.ma.is_masked(item) else np.asarray(item)
    except ValueError:
        raise ValueError(f"X[{index}] has rows of unequal length.") from None
    if image.dtype.kind not in "biuf":
        raise TypeError(
            f"X[{index}] is {'None' if item is None else f'a {type(item).__name__}'}, "
            "not an image of real numbers. Pass arrays of pixels; "
            "skgraphembed.datasets.load_images reads them from files."
        )
    if not (image.size and (image.ndim == 2 or image.shape[2:] in _CHANNELS)):
        raise ValueError(
            f"X[{index}] has shape {image.shape}, but an image needs (height, width) "
            "or (height, width, 1 to 4 channels). Put a single image in a list, and "
            "reshape flattened ones to (n_images, height, width)."
        )
    return image


def read_images(X: Any) -> list[np.ndarray]:
    """The arrays of pixels in any supported container, not yet converted."""
    if hasattr(X, "getbands") or (
        isinstance(X, np.ndarray) and X.shape[2:] in ((3,), (4,)) and X.shape[1] > 4
    ):
        raise ValueError(
            "X must be a collection of images, but it looks like a single one. Put it "
            "in a list: [image]."
        )
    return [_pixels(item, index) for index, item in enumerate(list_samples(X))]


def _grey(image: np.ndarray, foreground: str) -> np.ndarray:
    """Brightness, with what is transparent or masked as background."""
    values: np.ndarray = np.ma.getdata(image)
    opacity: Any = None
    if np.ma.is_masked(image):
        hidden = np.ma.getmaskarray(image).reshape(*image.shape[:2], -1).any(axis=2)
        opacity = 1.0 - hidden
    elif image.shape[2:] in ((2,), (4,)) and np.ptp(values[..., -1].astype(float)):
        opacity = values[..., -1] / float(values[..., -1].max())
    if image.ndim == 3:
        values = values[..., :3] @ _LUMA if image.shape[2] > 2 else values[..., 0]
    return values if opacity is None else _flatten(values, opacity, foreground)


def _flatten(grey: np.ndarray, opacity: np.ndarray, foreground: str) -> np.ndarray:
    """Lay a partly transparent image on the ground that shows what it depicts."""
    solid = opacity > 0.5
    if not solid.any():
        return opacity
    grey = np.where(opacity > 0, grey, 0).astype(float)
    darkest, lightest = grey[solid].min(), grey[solid].max()
    box = np.ix_(solid.any(axis=1), solid.any(axis=0))
    is_sheet = solid[box].mean() >= _SHEET_SHARE
    if darkest == lightest or (foreground == "auto" and not is_sheet):
        # A cut-out is a shape by itself, whatever its shades.
        shape = opacity * (grey - darkest + 2 * (lightest - darkest or 1))
        return -shape if foreground == "dark" else shape
    if is_sheet:  # The ground continues the paper.
        rims = borders(grey[box][None]), borders(solid[box][None])
        ground = np.median(rims[0][rims[1]])
    else:
        white = max(lightest, 1 if lightest <= 1 else _LEVELS - 1)
        ground = white if foreground == "dark" else min(darkest, 0)
    return opacity * grey + (1 - opacity) * ground


def thresholds(stack: np.ndarray) -> np.ndarray:
    """Otsu's threshold for each image of a stack whose values span 0 to 1.

    It is put midway between the means of the two classes, where it divides the pixels
    as Otsu's does, and where the edge of a blurred shape lies.
    """
    n_images = len(stack)
    codes = (stack.reshape(n_images, -1) * (_LEVELS - 1) + 0.5).astype(np.intp)
    codes += np.arange(n_images)[:, None] * _LEVELS
    counts = np.bincount(codes.ravel()).reshape(n_images, _LEVELS)
    n_below = counts.cumsum(axis=1)
    sum_below = (counts * np.arange(_LEVELS)).cumsum(axis=1)
    n_above = (n_below[:, -1:] - n_below)[:, :-1]
    low = sum_below[:, :-1] / n_below[:, :-1]
    high = (sum_below[:, -1:] - sum_below[:, :-1]) / n_above
    best = np.argmax((high - low) ** 2 * n_below[:, :-1] * n_above, axis=1)
    return (low + high)[np.arange(n_images), best] / (2 * (_LEVELS - 1))


def borders(stack: np.ndarray) -> np.ndarray:
    """The pixels along the four sides of each image."""
    sides = [stack[:, 0], stack[:, -1], stack[:, :, 0], stack[:, :, -1]]
    return np.concatenate(sides, axis=1)


def _wholeness(mask: np.ndarray) -> float:
    """The share of `mask` that lies in its largest connected piece."""
    from scipy.ndimage import label

    sizes = np.bincount(label(mask)[0][mask])
    return float(sizes.max() / sizes.sum())


def _has_light_background(stack: np.ndarray) -> np.ndarray:
    """Whether the background of each image is its lighter part.

    The background holds most of the border and of the corners. Where the two disagree,
    the shape was cropped tightly, and so cuts the background into pieces.
    """
    border = borders(stack)
    corners = stack[:, [0, 0, -1, -1], [0, -1, 0, -1]]
    # A border that is at one extreme needs no threshold to be judged.
    light: np.ndarray = border.mean(axis=1) > 0.5
    extreme = np.column_stack([np.median(border, axis=1), corners]) == light[:, None]
    unclear = np.flatnonzero(~extreme.all(axis=1))
    if len(unclear):
        for index, level in zip(unclear, thresholds(stack[unclear]), strict=True):
            by_border = (border[index] > level).mean() - 0.5
            by_corners = (corners[index] > level).mean() - 0.5
            vote = by_border + by_corners
            if by_border * by_corners < 0:
                mask = stack[index] > level
                vote = _wholeness(~mask) - _wholeness(mask) or by_border
            light[index] = vote > 0
    return light


def _normalise(images: list[np.ndarray], first: int, foreground: str) -> np.ndarray:
    """Stack equal-sized images, with backgrounds at 0 and foregrounds up to 1."""
    stack = np.stack([_grey(image, foreground) for image in images])
    low = stack.min(axis=(1, 2), keepdims=True).astype(float)
    with np.errstate(invalid="ignore"):
        span = stack.max(axis=(1, 2), keepdims=True) - low
    for index in np.flatnonzero(~(np.isfinite(span) & (span > 0))):
        problem = "has NaN or infinity" if span[index] else "is blank: it has one shade"
        raise ValueError(f"X[{first + index}] {problem}. Drop or repair the image.")
    scaled = stack - low
    scaled /= span
    stack = scaled.astype(np.float32)
    if foreground != "light":
        invert = foreground == "dark" or _has_light_background(stack)[:, None, None]
        if np.any(invert):
            np.subtract(1, scaled, out=stack, where=invert, casting="same_kind")
    return stack


def _stacks(items: list[tuple[int, np.ndarray]], foreground: str) -> Iterator[Any]:
    """Normalise runs of equal-sized images together, as many as fit in the cache."""
    for (height, width), group in groupby(items, key=lambda item: item[1].shape[:2]):
        indices, images = zip(*group, strict=True)
        size = max(1, _PIXELS_PER_STACK // (height * width))
        for start in range(0, len(images), size):
            yield _normalise(
                list(images[start : start + size]), indices[start], foreground
            )


def _apply(
    items: list[tuple[int, np.ndarray]],
    foreground: str,
    function: Callable[..., Any],
    *args: Any,
) -> list[Any]:
    return [function(stack, *args) for stack in _stacks(items, foreground)]


def map_images(
    step: Any,
    function: Callable[..., Any],
    images: list[np.ndarray],
    *args: Any,
    foreground: str,
    chunk_size: int = _CHUNK_SIZE,
) -> list[Any]:
    """Call ``function(stack, *args)`` on stacks of consecutive images, in order.

    A stack is float32, of shape (n_images, height, width), and each image in it spans
    0 to 1 with a light foreground. `step` gives `n_jobs` and `verbose`.
    """
    chunks = map_chunks(
        _apply,
        list(enumerate(images)),
        foreground,
        function,
        *args,
        chunk_size=chunk_size,
        n_jobs=step.n_jobs,
        verbose=step.verbose,
        label=type(step).__name__,
    )
    return [result for chunk in chunks for result in chunk]


class ImageToGraph(GraphTransformer):
    """A step that makes a graph of each image."""

    def _read(self, X: Any, *, reset: bool) -> list[np.ndarray]:
        images = read_images(X)
        if reset:
            self.n_samples_fit_ = len(images)
        return images
