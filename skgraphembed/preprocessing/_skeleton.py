"""The medial axis of an image's main shape, from the Voronoi diagram of its outline."""

from collections.abc import Iterable
from itertools import chain

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from .._utils import check_number, check_option, jit
from ..graph import Graph, unpack
from ._contour import evenly_spaced, outlines
from ._images import FOREGROUNDS, ImageToGraph, map_images

# The outline is sampled at every other pixel, within bounds on the number of points.
_OUTLINE_STEP, _OUTLINE_POINTS = 2, (64, 1000)


@jit
def _voronoi_tree(outline: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centre, radius and parent of each circle through a polygon's triangles.

    The triangles are Delaunay's: a chord takes the point that sees it under the widest
    angle. Each chord splits the polygon, so the result is a tree even if it is pinched.
    """
    n = len(outline)
    centers, radii = np.empty(n - 2, np.complex128), np.empty(n - 2)
    parents = np.empty(n - 2, np.intp)
    chords = [(0, n - 1, -1)]
    for triangle in range(n - 2):
        i, j, parents[triangle] = chords.pop()
        apex, least = (i + j) // 2, np.inf
        for k in range(i + 1, j):
            turn = (outline[i] - outline[k]).conjugate() * (outline[j] - outline[k])
            if turn.imag > 0 and turn.real < least * turn.imag:
                apex, least = k, turn.real / turn.imag  # the angle's cotangent
        half = (outline[j] - outline[i]) / 2
        offset = half * (1 + 1j * (least if least < np.inf else 0))
        centers[triangle], radii[triangle] = outline[i] + offset, abs(offset)
        for start, stop in ((i, apex), (apex, j)):
            if stop - start > 1:
                chords.append((start, stop, triangle))
    return centers, radii, parents


def _rooted(
    centers: np.ndarray, radii: np.ndarray, parents: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Hang the tree from its widest circle.

    Returns the nodes from the root on, their parents, and their distances from it.
    """
    n = len(parents)
    links = sparse.csr_array((np.ones(n - 1), (np.arange(1, n), parents[1:])), (n, n))
    order, parents = csgraph.breadth_first_order(links, radii.argmax(), directed=False)
    depth = np.zeros(n)
    for node in order[1:]:
        depth[node] = depth[parents[node]] + abs(centers[node] - centers[parents[node]])
    return order, parents, depth


def _skeleton(outline: np.ndarray, n_points: int | None, pruning: float) -> Graph:
    length = abs(np.diff(outline)).sum()
    points = evenly_spaced(
        outline, int(np.clip(length / _OUTLINE_STEP, *_OUTLINE_POINTS))
    )
    tolerance = pruning * points.std()
    centers, radii, parents = _voronoi_tree(points)
    order, parents, depth = _rooted(centers, radii, parents)

    # A branch stays while it reaches further than the tolerance beyond its parent's
    # circle. That is its erosion thickness.
    reach = depth + radii
    for node in order[:0:-1]:
        reach[parents[node]] = max(reach[parents[node]], reach[node])
    is_kept = np.ones(len(order), bool)
    for node in order[1:]:
        parent = parents[node]
        beyond = reach[node] - depth[parent] - radii[parent]
        is_kept[node] = is_kept[parent] and beyond > tolerance
    below = order[is_kept[order]][1:]
    n_children = np.bincount(parents[below], minlength=len(order))
    total = (depth[below] - depth[parents[below]]).sum()
    step = max(total / n_points, tolerance / 2) if n_points else np.inf

    # Forks that nearly coincide are one, so that a cross has a single centre.
    nodes, above, owner = [order[0]], [], np.zeros(len(order), int)
    for node in below:
        owner[node] = owner[parents[node]]
        gap = depth[node] - depth[nodes[owner[node]]]
        if not n_children[node] or gap > (step if n_children[node] == 1 else tolerance):
            above.append(owner[node])
            owner[node] = len(nodes)
            nodes.append(node)
    (graph,) = unpack(
        np.array([0, len(nodes)]),
        np.array(above, int),
        np.arange(1, len(nodes)),
        positions=centers[nodes].view(float).reshape(-1, 2),
        features=radii[nodes, None],
    )
    return graph


def _skeletons(stack: np.ndarray, n_points: int | None, pruning: float) -> list[Graph]:
    return [_skeleton(outline, n_points, pruning) for outline in outlines(stack)]


class SkeletonGraph(ImageToGraph):
    """Turn each image into a tree along the medial axis of its main shape.

    The shape is found as in :class:`ContourGraph`, so holes and specks are ignored. A
    node is the centre of a circle that fits the shape and touches its outline twice.
    Its position is ``(column, row)``, and its one feature the radius, both in pixels.
    The widest comes first, which makes it the root in a ``TreeUnionMixture``.

    Parameters
    ----------
    n_points : int or None, default=50
        About how many nodes lie along the branches. A short axis gets fewer. None keeps
        only the root, the forks and the ends.
    pruning : float, default=0.1
        A branch is cut if it adds less than this to the shape's extent, as a share of
        the outline's root-mean-square distance from its centre.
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
    >>> from skgraphembed.preprocessing import SkeletonGraph
    >>> square = np.pad(np.ones((40, 40)), 5)
    >>> SkeletonGraph(None).fit_transform([square])[0]
    Graph(5 nodes, 4 edges, features, positions)
    """

    def __init__(
        self,
        n_points: int | None = 50,
        *,
        pruning: float = 0.1,
        foreground: str = "auto",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_points = n_points
        self.pruning = pruning
        self.foreground = foreground
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(self, samples: list[np.ndarray]) -> None:
        check_number("n_points", self.n_points, integer=True, low=1, also=[None])
        check_number("pruning", self.pruning, low=0)
        check_option("foreground", self.foreground, FOREGROUNDS)

    def _transform(self, samples: list[np.ndarray]) -> Iterable[Graph]:
        stacks = map_images(
            self,
            _skeletons,
            samples,
            self.n_points,
            self.pruning,
            foreground=self.foreground,
        )
        return chain.from_iterable(stacks)
