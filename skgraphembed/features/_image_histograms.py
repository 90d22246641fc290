"""Fixed-length descriptions of images."""

from collections.abc import Iterable
from itertools import product
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._utils import Estimator, atomic, check_number, check_option, jit
from ..preprocessing._images import (
    FOREGROUNDS,
    borders,
    map_images,
    read_images,
    thresholds,
)

_SIDES = ("top", "bottom", "left", "right")
# The cells cover this many standard deviations of the ink on each side of its centre.
_EXTENT = 2.0
# The standard deviation of a cell's Gaussian window, in cells.
_WINDOW = 0.45
# Only part of a slant is taken out, so that "/" and "|" remain different shapes.
_DESLANT = 0.6
_PLAIN_BORDER = 0.05
_N_INSPECTED = 256


def _profiles(stack: np.ndarray, n_rows: int, n_columns: int) -> np.ndarray:
    ink = stack > thresholds(stack)[:, None, None]
    across = ink.transpose(0, 2, 1)
    views = [across, across[..., ::-1], ink, ink[..., ::-1]]
    profiles = []
    for view, n_bins in zip(views, [n_columns] * 2 + [n_rows] * 2, strict=True):
        depth = np.where(view.any(axis=2), view.argmax(axis=2) / view.shape[2], 1.0)
        # Repeating each line once for each bin makes every bin a whole number of them.
        if n_bins != view.shape[1]:
            depth = depth.repeat(n_bins, axis=1).reshape(len(ink), n_bins, -1).mean(2)
        profiles.append(depth)
    return np.hstack(profiles)


def _frames(stack: np.ndarray) -> tuple[np.ndarray, ...]:
    """The centre, half-sizes and slant of each image's ink, from its moments.

    Returns x, y, half-width, half-height and slant, each of shape (n_images, 1).
    """
    by_row, by_column = stack.sum(axis=2, dtype=float), stack.sum(axis=1, dtype=float)
    rows, columns = np.arange(stack.shape[1]), np.arange(stack.shape[2])
    total = by_row.sum(axis=1, keepdims=True)

    def mean(weighted: np.ndarray) -> np.ndarray:
        average: np.ndarray = weighted.sum(axis=1, keepdims=True) / total
        return average

    x, y = mean(by_column * columns), mean(by_row * rows)
    dx, dy = columns - x, rows - y
    # A pixel is a unit square, whose own variance is 1/12.
    var_x, var_y = mean(by_column * dx**2) + 1 / 12, mean(by_row * dy**2) + 1 / 12
    covariance = mean(np.einsum("irc,ic->ir", stack, dx) * dy)
    slant = _DESLANT * covariance / np.maximum(var_x, var_y)
    var_x = var_x - 2 * slant * covariance + slant**2 * var_y
    # The frame goes half way to the ink's aspect ratio, so a thin shape stays thin.
    largest = np.maximum(var_x, var_y)
    half_width, half_height = _EXTENT * (largest * np.array([var_x, var_y])) ** 0.25
    return x, y, half_width, half_height, slant


def _gradients(stack: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sobel's derivatives along the columns and the rows of each image."""
    padded = np.pad(stack, ((0, 0), (1, 1), (1, 1)), "edge")
    dx, dy = padded[:, :, 2:] - padded[:, :, :-2], padded[:, 2:] - padded[:, :-2]
    return (
        dx[:, 2:] + 2 * dx[:, 1:-1] + dx[:, :-2],
        dy[:, :, 2:] + 2 * dy[:, :, 1:-1] + dy[:, :, :-2],
    )


@jit
def _bin_rows(
    strength: np.ndarray, direction: np.ndarray, place: np.ndarray, bins: np.ndarray
) -> None:
    """Add each row's pixels to its (cell, direction) `bins`.

    `direction` is in bins, and is shared between the nearest two. `place` is in cells.
    """
    n_rows, n_cells, n_directions = bins.shape
    for row in range(n_rows):
        for column in range(strength.shape[1]):
            if strength[row, column] == 0:
                continue
            whole = int(direction[row, column])
            part = direction[row, column] - whole
            lower, upper = whole % n_directions, (whole + 1) % n_directions
            for cell in range(n_cells):
                gap = (place[row, column] - cell) / _WINDOW
                weight = strength[row, column] * np.exp(-0.5 * gap * gap)
                bins[row, cell, lower] += weight * (1 - part)
                bins[row, cell, upper] += weight * part


def _orientations(stack: np.ndarray, n_directions: int, n_cells: int) -> np.ndarray:
    n_images, height, width = stack.shape
    x, y, half_width, half_height, slant = _frames(stack)
    below = np.arange(height) - y
    beside = (np.arange(width) - x)[:, None] - (slant * below)[..., None]
    middle = (n_cells - 1) / 2
    cell_y = middle + below * (n_cells / 2 / half_height)
    cell_x = middle + beside * (n_cells / 2 / half_width)[..., None]

    # The gradient of the image as it would be if warped into its frame.
    dx, dy = _gradients(stack)
    shear, aspect = np.array([slant, half_width / half_height], np.float32)[..., None]
    dx, dy = dx * aspect, dy + shear * dx
    strength = np.sqrt(dx * dx + dy * dy)
    direction = (np.arctan2(dy, dx) / (2 * np.pi) + 1) * np.float32(n_directions)

    bins = np.zeros((n_images * height, n_cells, n_directions))
    rows = (-1, width)
    _bin_rows(
        strength.reshape(rows), direction.reshape(rows), cell_x.reshape(rows), bins
    )
    gaps = (cell_y[:, None] - np.arange(n_cells)[:, None]) / _WINDOW
    cells = np.exp(-0.5 * gaps**2) @ bins.reshape(n_images, height, -1)
    table = cells.reshape(n_images, -1)
    total = table.sum(axis=1, keepdims=True).clip(min=np.finfo(float).tiny)
    shares: np.ndarray = np.sqrt(table / total, dtype=np.float32)
    return shares


def _border_variation(stack: np.ndarray) -> np.ndarray:
    """The median absolute deviation of each image's border."""
    border = borders(stack)
    deviations = abs(border - np.median(border, axis=1, keepdims=True))
    variation: np.ndarray = np.median(deviations, axis=1)
    return variation


class _ImageHistogram(TransformerMixin, Estimator):
    """A step that makes a row of each image."""

    foreground: str

    def _fit(self, images: list[np.ndarray]) -> None:
        raise NotImplementedError

    def _rows(self, images: list[np.ndarray]) -> list[np.ndarray]:
        raise NotImplementedError

    def _names(self) -> list[str]:
        raise NotImplementedError

    @atomic
    def fit(self, X: Iterable[ArrayLike], y: ArrayLike | None = None) -> Self:
        """Learn what kind of images to expect.

        Parameters
        ----------
        X : iterable of images
            Grey or colour, of any sizes.
        y : None
            Ignored.

        Returns
        -------
        self : object
            The fitted step.
        """
        check_option("foreground", self.foreground, FOREGROUNDS)
        self._fit(read_images(X))
        return self

    def transform(self, X: Iterable[ArrayLike]) -> np.ndarray:
        """Describe each image.

        Parameters
        ----------
        X : iterable of images
            Grey or colour, of any sizes.

        Returns
        -------
        ndarray of shape (n_images, n_features)
            A row for each image.
        """
        check_is_fitted(self)
        return np.concatenate(self._rows(read_images(X)))

    @atomic
    def fit_transform(
        self, X: Iterable[ArrayLike], y: ArrayLike | None = None
    ) -> np.ndarray:
        """Fit, and describe each image, reading the images once.

        Parameters
        ----------
        X : iterable of images
            Grey or colour, of any sizes.
        y : None
            Ignored.

        Returns
        -------
        ndarray of shape (n_images, n_features)
            The same as ``fit(X).transform(X)``.
        """
        images = read_images(X)
        return np.concatenate(self.fit(images)._rows(images))

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> np.ndarray:
        """Name the columns.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        ndarray of str
            A name for each column of `transform`.
        """
        check_is_fitted(self)
        return np.array(self._names(), dtype=object)


class ProjectionHistogram(_ImageHistogram):
    """Describe each image by how far its shape lies from each of the four sides.

    The image is split at Otsu's threshold. Each column gives the distance from the top
    to the first foreground pixel, and from the bottom; each row, from the left and from
    the right. A distance is a share of the way across, so an empty line gives 1.

    Parameters
    ----------
    n_bins : int, optional
        The number of values for each side, each a mean over neighbouring lines. By
        default, one for each line of the median training image.
    foreground : {"auto", "light", "dark"}, default="auto"
        The shade of the shape. "auto" takes the background from each image's border.
    n_jobs : int, optional
        The number of joblib workers.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    shape_ : tuple of int
        The number of values for the left or right side, and for the top or bottom.

    Examples
    --------
    >>> from skgraphembed.features import ProjectionHistogram
    >>> dot = [[0, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0], [0, 0, 0, 0]]
    >>> row = ProjectionHistogram().fit_transform([dot])[0]
    >>> top, bottom, left, right = row.reshape(4, 4)
    >>> top
    array([1.  , 1.  , 0.25, 1.  ])
    """

    def __init__(
        self,
        n_bins: int | None = None,
        *,
        foreground: str = "auto",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_bins = n_bins
        self.foreground = foreground
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(self, images: list[np.ndarray]) -> None:
        check_number("n_bins", self.n_bins, integer=True, low=1, also=[None])
        height, width = np.median([image.shape[:2] for image in images], axis=0)
        self.shape_ = (int(self.n_bins or height), int(self.n_bins or width))

    def _rows(self, images: list[np.ndarray]) -> list[np.ndarray]:
        return map_images(
            self, _profiles, images, *self.shape_, foreground=self.foreground
        )

    def _names(self) -> list[str]:
        n_rows, n_columns = self.shape_
        sizes = zip(_SIDES, (n_columns, n_columns, n_rows, n_rows), strict=True)
        return [f"{side}{index}" for side, size in sizes for index in range(size)]


class OrientationHistogram(_ImageHistogram):
    """Describe each image by the directions of its edges in a grid of cells.

    The grid is laid over the foreground and follows its centre, size and part of its
    slant, so position, scale and contrast hardly matter; rotation does. Each pixel
    adds the strength of its gradient to the nearest two directions in Gaussian cells.
    A row holds the square roots of the bins' shares, as float32, and has unit length.

    Parameters
    ----------
    n_directions : int, default=12
        The number of directions in the full circle.
    n_cells : int, default=5
        The number of cells along each side of the grid.
    foreground : {"auto", "light", "dark"}, default="auto"
        The shade of the shape. "auto" takes the background from each image's border
        if the training images have plain borders, and leaves photographs as they are.
    n_jobs : int, optional
        The number of joblib workers.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    foreground_ : {"auto", "light", "dark"}
        The rule in use.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from skgraphembed.features import OrientationHistogram
    >>> OrientationHistogram().fit_transform(load_digits().images[:2]).shape
    (2, 300)
    """

    def __init__(
        self,
        n_directions: int = 12,
        n_cells: int = 5,
        *,
        foreground: str = "auto",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_directions = n_directions
        self.n_cells = n_cells
        self.foreground = foreground
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(self, images: list[np.ndarray]) -> None:
        check_number("n_directions", self.n_directions, integer=True, low=2)
        check_number("n_cells", self.n_cells, integer=True, low=1)
        self.foreground_ = self.foreground
        if self.foreground == "auto":
            some = images[:_N_INSPECTED]
            variation = map_images(self, _border_variation, some, foreground="light")
            if np.median(np.concatenate(variation)) > _PLAIN_BORDER:
                self.foreground_ = "light"

    def _rows(self, images: list[np.ndarray]) -> list[np.ndarray]:
        sizes = self.n_directions, self.n_cells
        return map_images(
            self, _orientations, images, *sizes, foreground=self.foreground_
        )

    def _names(self) -> list[str]:
        cells = range(self.n_cells)
        return [
            f"row{row}_column{column}_direction{direction}"
            for row, column, direction in product(
                cells, cells, range(self.n_directions)
            )
        ]
