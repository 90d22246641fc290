"""The one reader of image collections."""

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any

import numpy as np

from .._utils import map_chunks
from ..graph import GraphTransformer, list_samples

FOREGROUNDS = ("auto", "light", "dark")

_LUMA = np.array([0.299, 0.587, 0.114])
_CHANNELS = ((1,), (2,), (3,), (4,))
_LEVELS = 256
_PIXELS_PER_STACK = 2**16
_CHUNK_SIZE = 128


def _pixels(item: Any, index: int) -> np.ndarray:
    """One sample as an array of shape (height, width) or (height, width, channels)."""
    if hasattr(item, "getbands") and item.mode[0] not in "1IF" and item.mode != "L":
        # Pillow's arrays hold palette indices, or channels that are not RGB.
        item = item.convert("RGBA")
    try:
        image = np.asarray(item)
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


def _grey(image: np.ndarray) -> np.ndarray:
    """Brightness, with what is transparent far darker than anything opaque."""
    if image.ndim == 2:
        return image
    grey = image[..., :3] @ _LUMA if image.shape[2] > 2 else image[..., 0]
    if image.shape[2] % 2 == 0:
        alpha = image[..., -1].astype(float)
        if alpha.min() != alpha.max():
            return alpha * (grey + 2 * float(image.max()))
    return grey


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
    stack = np.stack([_grey(image) for image in images])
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
