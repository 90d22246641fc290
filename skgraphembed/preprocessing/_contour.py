"""The outline of the main shape in an image."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from .._utils import check_number, check_option, jit, make_offsets
from ..graph import Graph, unpack
from ._images import FOREGROUNDS, ImageToGraph, map_images, thresholds

_SMOOTHING = np.array([1, 4, 6, 4, 1]) / 16


@jit
def _trace(
    pixels: np.ndarray, width: int, level: float, seen: np.ndarray, points: np.ndarray
) -> tuple[int, int]:
    """Write every contour to `points`; say where the one of most area starts and ends.

    `pixels` is a flattened image with a frame below `level`. The walk keeps to the
    cracks between a pixel above the level and its neighbour on the side `out`, and
    puts a point where the level is crossed, as marching squares does. Holes are walked
    the other way round, so their area is negative.
    """
    step = (-1, width, 1, -width)
    normal = (-1 + 0j, 1j, 1 + 0j, -1j)
    n_points, best_area, best_start, best_stop = 0, 0.0, 0, 0
    for origin in range(1, len(pixels)):
        if pixels[origin] <= level or pixels[origin - 1] > level or seen[origin]:
            continue
        pixel, out, start = origin, 0, n_points
        while n_points == start or pixel != origin or out != 0:
            if out == 0:
                seen[pixel] = True
            value = pixels[pixel]
            reach = (value - level) / (value - pixels[pixel + step[out]])
            points[n_points] = (
                pixel % width + 1j * (pixel // width) + reach * normal[out]
            )
            n_points += 1
            ahead = (out + 1) % 4
            if pixels[pixel + step[ahead] + step[out]] > level:
                pixel += step[ahead] + step[out]
                out = (out + 3) % 4
            elif pixels[pixel + step[ahead]] > level:
                pixel += step[ahead]
            else:
                out = ahead
        area, previous = 0.0, points[n_points - 1]
        for index in range(start, n_points):
            point = points[index]
            area += previous.imag * point.real - previous.real * point.imag
            previous = point
        if area > best_area:
            best_area, best_start, best_stop = area, start, n_points
    return best_start, best_stop


def evenly_spaced(
    curve: np.ndarray, n_points: int, step: float | None = None
) -> np.ndarray:
    """Evenly spaced points on a polygon, from the corner farthest from its centre.

    Points are complex, and the last of `curve` repeats the first. A `step` between the
    points overrides their number.
    """
    sides = abs(curve[1:] - curve[:-1])
    arc = np.concatenate([[0], sides.cumsum()])
    centre = (curve[1:] + curve[:-1]) @ sides / (2 * arc[-1])
    if step is not None:
        n_points = max(3, round(arc[-1] / step))
    start = arc[abs(curve - centre).argmax()]
    stops = (start + np.arange(n_points) * (arc[-1] / n_points)) % arc[-1]
    return np.interp(stops, arc, curve)


def _smoothed(contour: np.ndarray) -> np.ndarray:
    """Close a contour, and take out the staircase that makes diagonals too long."""
    wrapped = np.concatenate([contour[-2:], contour, contour[:3]])
    return np.convolve(wrapped, _SMOOTHING, "valid")


def outlines(stack: np.ndarray) -> Iterator[np.ndarray]:
    """The outline of each image's main shape, as a closed polygon of complex points."""
    n_images, height, width = stack.shape
    framed = np.zeros((n_images, height + 2, width + 2), np.float32)
    framed[:, 1:-1, 1:-1] = stack
    framed = framed.reshape(n_images, -1)
    seen = np.zeros(framed.shape, bool)
    cracks = np.empty(2 * framed.shape[1], complex)
    for pixels, level, marks in zip(framed, thresholds(stack), seen, strict=True):
        start, stop = _trace(pixels, width + 2, level, marks, cracks)
        yield _smoothed(cracks[start:stop]) - (1 + 1j)  # without the frame


def _contour_graphs(
    stack: np.ndarray, n_points: int, step: float | None
) -> list[Graph]:
    contours = [evenly_spaced(outline, n_points, step) for outline in outlines(stack)]
    offsets = make_offsets([len(contour) for contour in contours])
    nodes = np.arange(offsets[-1])
    following = nodes + 1
    following[offsets[1:] - 1] = offsets[:-1]
    positions = np.concatenate(contours).view(float).reshape(-1, 2)
    return unpack(offsets, nodes, following, positions=positions)


class ContourGraph(ImageToGraph):
    """Turn each image into a cycle along the outline of its main shape.

    The image is split at Otsu's threshold, and the main shape is the one whose outer
    contour encloses the most area, so holes and specks are ignored. Nodes are evenly
    spaced along the contour, with positions ``(column, row)`` to a fraction of a pixel.

    Parameters
    ----------
    n_points : int, default=100
        The number of nodes.
    step : float, optional
        If given, there is a node every `step` pixels instead, and at least three.
    foreground : {"auto", "light", "dark"}, default="auto"
        The shade of the shape. "auto" takes the background from each image's border.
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
    >>> from skgraphembed.preprocessing import ContourGraph
    >>> square = np.pad(np.ones((20, 20)), 5)
    >>> ContourGraph(12).fit_transform([square])[0]
    Graph(12 nodes, 12 edges, positions)
    """

    def __init__(
        self,
        n_points: int = 100,
        *,
        step: float | None = None,
        foreground: str = "auto",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_points = n_points
        self.step = step
        self.foreground = foreground
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(self, samples: list[np.ndarray]) -> None:
        check_number("n_points", self.n_points, integer=True, low=3)
        check_number("step", self.step, low=0, exclusive=True, also=[None])
        check_option("foreground", self.foreground, FOREGROUNDS)

    def _transform(self, samples: list[np.ndarray]) -> Iterable[Graph]:
        stacks = map_images(
            self,
            _contour_graphs,
            samples,
            self.n_points,
            self.step,
            foreground=self.foreground,
        )
        return chain.from_iterable(stacks)
