"""Graphs of the SIFT keypoints in an image."""

from collections.abc import Iterable
from itertools import chain

import numpy as np

from .._utils import check_number, require
from ..graph import Graph, unpack
from ._images import ImageToGraph, map_images
from ._proximity import proximity_edges

_DESCRIPTOR_WIDTH = 128
# SIFT's coarsest octave needs 12 pixels, and it doubles the image first.
_LEAST_SIDE = 6


def _keypoints(
    image: np.ndarray, contrast: float, max_keypoints: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """The positions and unit descriptors of distinct keypoints, coarsest first."""
    nothing = np.zeros((0, 2)), np.zeros((0, _DESCRIPTOR_WIDTH))
    if min(image.shape) < _LEAST_SIDE:
        return nothing
    sift = require("skimage.feature", "image").SIFT(c_dog=contrast)
    try:
        sift.detect_and_extract(image)
    except RuntimeError:  # how scikit-image says that it found no keypoint
        return nothing
    # SIFT repeats a keypoint for each of its dominant directions.
    found = np.column_stack([-sift.sigmas, sift.positions[:, ::-1]]).astype(float)
    distinct, keypoint = np.unique(found, axis=0, return_inverse=True)
    descriptors = np.zeros((len(distinct), _DESCRIPTOR_WIDTH))
    np.add.at(descriptors, keypoint.ravel(), sift.descriptors)
    descriptors /= np.linalg.norm(descriptors, axis=1, keepdims=True).clip(min=1)
    return distinct[:max_keypoints, 1:], descriptors[:max_keypoints]


def _shrunk(image: np.ndarray, max_pixels: int | None) -> np.ndarray:
    if max_pixels is None or image.size <= max_pixels:
        return image
    shape = (np.array(image.shape) * (max_pixels / image.size) ** 0.5).clip(1)
    resize = require("skimage.transform", "image").resize_local_mean
    return resize(image, tuple(shape.astype(int)))


def _keypoint_graphs(
    stack: np.ndarray,
    contrast: float,
    max_keypoints: int | None,
    max_pixels: int | None,
) -> list[Graph]:
    graphs = []
    for image in stack:
        small = _shrunk(image, max_pixels)
        positions, features = _keypoints(small, contrast, max_keypoints)
        if small is not image:  # Whole numbers are the centres of pixels.
            zoom = np.divide(image.shape, small.shape)[::-1]
            positions = (positions + 0.5) * zoom - 0.5
        offsets = np.array([0, len(positions)])
        rows, columns = proximity_edges(positions, offsets)
        graphs += unpack(offsets, rows, columns, positions=positions, features=features)
    return graphs


class KeypointGraph(ImageToGraph):
    """Turn each image into the Delaunay graph of its SIFT keypoints.

    A node has a position, ``(column, row)``, and its SIFT descriptor at unit length as
    128 features. A keypoint with several dominant directions is one node, with the
    mean of their descriptors. An image without keypoints gives a graph without nodes.
    This step needs the ``image`` extra.

    Parameters
    ----------
    max_keypoints : int, optional
        Keep at most this many keypoints, those of the coarsest scales.
    contrast : float, default=0.0133
        The least contrast of a keypoint (its difference of Gaussians), as a share of
        the image's range. Lower values give more nodes.
    max_pixels : int or None, default=320000
        Larger images are shrunk to this size, since SIFT needs about 650 bytes a pixel.
        Positions still count the pixels of the original. None keeps every detail.
    n_jobs : int, optional
        The number of joblib workers.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    n_samples_fit_ : int
        The number of images in `fit`, from which nothing is learnt.

    Examples
    --------
    >>> import numpy as np
    >>> from skgraphembed.preprocessing import KeypointGraph
    >>> tiles = np.kron(np.random.default_rng(0).random((8, 8)), np.ones((6, 6)))
    >>> KeypointGraph(max_keypoints=3).fit_transform([tiles])[0]
    Graph(3 nodes, 3 edges, features, positions)
    """

    def __init__(
        self,
        *,
        max_keypoints: int | None = None,
        contrast: float = 0.0133,
        max_pixels: int | None = 320_000,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.max_keypoints = max_keypoints
        self.contrast = contrast
        self.max_pixels = max_pixels
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(self, samples: list[np.ndarray]) -> None:
        for name in "max_keypoints", "max_pixels":
            check_number(name, getattr(self, name), integer=True, low=1, also=[None])
        check_number("contrast", self.contrast, low=0, exclusive=True)
        require("skimage.feature", "image")

    def _transform(self, samples: list[np.ndarray]) -> Iterable[Graph]:
        stacks = map_images(
            self,
            _keypoint_graphs,
            samples,
            self.contrast,
            self.max_keypoints,
            self.max_pixels,
            foreground="light",
            chunk_size=4,
        )
        return chain.from_iterable(stacks)
