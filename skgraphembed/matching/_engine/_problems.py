"""A batch of alignment problems, and candidate maps for them."""

from collections.abc import Iterator, Sequence
from copy import copy
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ..._utils import make_offsets
from .._descriptors import Descriptors
from ._layout import DataLayout, ModelLayout, require_finite

REGISTRATIONS = ("none", "translation", "scale", "rigid", "similarity", "affine")
_WORK_PER_CALL = 1e8  # Table cells: a fraction of a second, so that Ctrl-C is heard.
_LINKS_PER_NODE, _ROW_OVERHEAD = 8, 16  # What costs as much as a node; a row's set-up.
_SCORE_DECIMALS = 6  # Maps whose scores agree this far are taken to be one.


class Registration(NamedTuple):
    """The transform ``T(y) = linear @ y + shift`` from model to data, and its penalty.

    That is ``stiffness / 2 * |linear - R|^2`` for the nearest rotation ``R``, or
    reflection if `reflect`. It keeps a few points from overfitting the transform.
    """

    kind: str = "none"
    stiffness: float = 10.0  # An entry is expected to stray by about a third.
    reflect: bool = False

    @property
    def scales(self) -> bool:
        """Whether it changes the size of the points."""
        return self.kind in ("scale", "similarity", "affine")

    @property
    def turns(self) -> bool:
        """Whether it turns them."""
        return self.kind in ("rigid", "similarity", "affine")

    def includes(self, other: Registration) -> bool:
        """Whether it can do all that the `other` kind can."""
        ours, theirs = (REGISTRATIONS.index(x.kind) for x in (self, other))
        return ours >= theirs and self.scales >= other.scales

    def n_parameters(self, d: int) -> int:
        """Its degrees of freedom in `d` dimensions."""
        rigid = d * (d + 1) // 2
        counts = 0, d, d + 1, rigid, rigid + 1, d * (d + 1)
        return counts[REGISTRATIONS.index(self.kind)]


def best_distinct(score: np.ndarray, problem: np.ndarray, count: int) -> np.ndarray:
    """Return the rows of each problem's best `count` scores, passing over repeats."""
    order = np.lexsort((-score.round(_SCORE_DECIMALS), problem))
    problem, score = problem[order], score[order]
    new = np.ones(len(order), bool)
    new[1:] = score[1:] < score[:-1] - 10.0**-_SCORE_DECIMALS
    new[1:] |= problem[1:] != problem[:-1]
    order, problem = order[new], problem[new]
    return order[np.arange(len(order)) - problem.searchsorted(problem) < count]


class Maps(NamedTuple):
    """Candidate solutions. Nodes are in canonical order, and ``m`` means unmatched."""

    problem: np.ndarray  # (n_maps,)
    node_map: np.ndarray  # (n_maps, the most nodes in a graph)
    transform: np.ndarray  # (n_maps, d, d + 1)
    score: np.ndarray  # (n_maps,)

    def take(self, rows: np.ndarray | slice) -> Maps:
        """Copy some of the maps; a slice gives a view."""
        return Maps(*(part[rows] for part in self))

    def of(self, problem: int) -> Maps:
        """Copy the maps of one problem."""
        return self.take(self.problem == problem)

    def best(self, count: int = 1) -> Maps:
        """Copy the best `count` distinct maps of each problem."""
        return self.take(best_distinct(self.score, self.problem, count))


def join(maps: Sequence[Maps]) -> Maps:
    """Concatenate candidates."""
    return Maps(*map(np.concatenate, zip(*maps, strict=True))) if maps[1:] else maps[0]


def _writable(layout: Any) -> Any:
    """Copy what joblib made read-only, for which numba would compile a second time."""
    return layout._make(
        np.array(x) if isinstance(x, np.ndarray) and not x.flags.writeable else x
        for x in layout
    )


class Problems:
    """Graphs of ``n`` nodes to align to models of ``m``.

    Parameters
    ----------
    data, models : DataLayout, ModelLayout
    pairs : array-like of shape (n_problems, 2)
        The graph and the model of each problem.
    node_gain : array-like
        An (n, m) block for each problem, end to end. ``-inf`` forbids a pair.
    registration : Registration, optional
    seeds : array-like of shape (total n,), optional
        The model node that each data node must take, or -1 if it is free.
    described : dict, optional
        Takes each model's descriptors, so that problems with these models share them.
    """

    def __init__(
        self,
        data: DataLayout,
        models: ModelLayout,
        pairs: ArrayLike,
        node_gain: ArrayLike,
        registration: Registration | None = None,
        seeds: ArrayLike | None = None,
        described: dict[int, Descriptors] | None = None,
    ) -> None:
        self.data: DataLayout = _writable(data)
        self.graph, self.model = np.asarray(pairs, np.intp).reshape(-1, 2).T
        first = data.offsets[self.graph]
        self.n, self.m = data.offsets[self.graph + 1] - first, models.sizes[self.model]
        self.n_links = data.link_offsets[first + self.n] - data.link_offsets[first]
        self.d = data.positions.shape[1]
        self.all = np.arange(len(self.n))
        self.registration = registration if registration and self.d else Registration()
        self._gain_offsets = make_offsets(self.n * self.m)
        # What a kernel needs of a problem; the last entry is its row of `seeds`.
        self.tasks = np.column_stack(
            [self.graph, self.model, self._gain_offsets[:-1], self.all]
        )
        self._set_gains(node_gain, models)
        self.cache: dict[str, Any] = {}  # For what does not depend on the gains.
        self.described = {} if described is None else described

        places = np.arange(self.n.max(initial=0))
        self._used = places < self.n[:, None]
        self._order = data.order.take(first[:, None] + places, mode="clip")
        self._flat = (self._order + make_offsets(self.n)[:-1, None])[self._used]
        self.seeds = np.full(self._used.shape, -1)
        if seeds is not None:
            self.seeds[self._used] = np.asarray(seeds)[self._flat]

    def _set_gains(self, node_gain: ArrayLike, models: ModelLayout) -> None:
        self.models: ModelLayout = _writable(models)
        self.node_gain = np.require(node_gain, np.float64, ["C", "W", "E"]).ravel()
        fits = len(self.node_gain) == self._gain_offsets[-1]
        if not fits or self.d != models.means.shape[2]:
            raise ValueError("The data, models and node gains do not fit together.")
        require_finite(self.node_gain.max(initial=0))

    def with_gains(self, node_gain: ArrayLike, models: ModelLayout) -> Self:
        """Return the same problems with other gains, for models of the same shape."""
        other = copy(self)
        other._set_gains(node_gain, models)
        return other

    def block(self, problem: int, gain: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a view of a problem's block of `gain`, and its rows in our order."""
        n, m = self.n[problem], self.m[problem]
        block = gain[self._gain_offsets[problem] :][: n * m].reshape(n, m)
        return block, self._order[problem, :n]

    def blank(self, problem: np.ndarray) -> Maps:
        """Return empty maps under the identity, one for each entry of `problem`."""
        return Maps(
            problem,
            self.m[problem, None].repeat(self._used.shape[1], axis=1),
            np.eye(self.d, self.d + 1)[None].repeat(len(problem), axis=0),
            np.zeros(len(problem)),
        )

    def read(self, node_map: np.ndarray | None = None) -> Maps:
        """Take the caller's map for every problem, and impose the seeds on it."""
        maps = self.blank(self.all)
        if node_map is not None:
            given, m = node_map[self._flat], self.m.repeat(self.n)
            maps.node_map[self._used] = np.where((given < 0) | (given > m), m, given)
        problem, node = np.nonzero(self.seeds >= 0)
        if len(node):
            taken = np.zeros((len(self.all), self.m.max() + 1), bool)
            taken[problem, self.seeds[problem, node]] = True
            clash = np.take_along_axis(taken, maps.node_map, axis=1)
            np.copyto(maps.node_map, self.m[:, None], where=clash)
            maps.node_map[problem, node] = self.seeds[problem, node]
        return maps

    def write(self, maps: Maps, table: np.ndarray) -> np.ndarray:
        """Lay a row for each of the `maps` end to end, in the caller's node order."""
        n, used = self.n[maps.problem], self._used[maps.problem]
        places = (self._order[maps.problem] + (n.cumsum() - n)[:, None])[used]
        flat = np.empty(len(places), table.dtype)
        flat[places] = table[used]
        return flat

    def calls(self, maps: Maps, passes: np.ndarray | int) -> Iterator[slice]:
        """Cut the maps into short calls of a kernel that makes `passes` over each."""
        work = (self.n + self.n_links / _LINKS_PER_NODE) * (self.m + _ROW_OVERHEAD)
        call = (work[maps.problem] * passes).cumsum() // _WORK_PER_CALL
        cuts = (call[1:] != call[:-1]).nonzero()[0] + 1
        ends = pairwise([0, *cuts.tolist(), len(call)])
        return (slice(start, stop) for start, stop in ends if start < stop)
