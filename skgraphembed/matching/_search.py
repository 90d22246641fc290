"""A batch of alignment problems, and the kernels as operations on candidate maps."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._banks import DataBank, ModelBank, require_finite
from ._beam import beam_search
from ._geometry import screen
from ._polish import polish

REGISTRATIONS = ("none", "translation", "similarity", "affine")
_WORK_PER_CALL = 1e8  # Table cells: a fraction of a second, so that Ctrl-C is heard.


class Registration(NamedTuple):
    """The transform ``T(y) = linear @ y + shift`` from model to data, and its prior.

    The score is charged ``stiffness / 2 * |linear - R|^2``, where ``R`` is the best
    rotation if ``rotate`` (or reflection, if ``reflect``) and else the identity, and
    ``shift_stiffness / 2 * |T(c) - c|^2``, where ``c`` is the model's centre.
    """

    kind: str = "none"
    stiffness: float = 10.0
    shift_stiffness: float = 0.0
    rotate: bool = True
    reflect: bool = False


class Maps(NamedTuple):
    """Candidate solutions. Nodes are in canonical order, and ``m`` means unmatched."""

    problem: np.ndarray  # (n_maps,)
    assignment: np.ndarray  # (n_maps, the most nodes in a graph)
    transform: np.ndarray  # (n_maps, d, d + 1)
    score: np.ndarray  # (n_maps,)

    def take(self, rows: np.ndarray) -> Maps:
        """Copy some of the maps."""
        return Maps(*(part[rows] for part in self))

    def of(self, problem: int) -> Maps:
        """Copy the maps of one problem."""
        return self.take(np.flatnonzero(self.problem == problem))

    def leaders(self, count: int = 1) -> Maps:
        """Keep the best `count` maps of each problem, passing over repeated scores."""
        order = np.lexsort((-self.score.round(6), self.problem))
        problem, score = self.problem[order], self.score[order]
        new = np.ones(len(order), bool)
        new[1:] = (problem[1:] != problem[:-1]) | (score[1:] < score[:-1] - 1e-6)
        order, problem = order[new], problem[new]
        rank = np.arange(len(order)) - problem.searchsorted(problem)
        return self.take(order[rank < count])


def join(maps: Sequence[Maps]) -> Maps:
    """Concatenate candidates."""
    return Maps(*map(np.concatenate, zip(*maps, strict=True)))


def _writable(bank: Any) -> Any:
    """Copy what joblib made read-only, for which numba would compile a second time."""
    return bank._make(
        np.array(x) if isinstance(x, np.ndarray) and not x.flags.writeable else x
        for x in bank
    )


class Search:
    """Runs the kernels on candidate maps for a batch of problems. See `align`."""

    def __init__(
        self,
        data: DataBank,
        models: ModelBank,
        problems: ArrayLike,
        node_gain: ArrayLike,
        registration: Registration = Registration(),  # noqa: B008
        seeds: ArrayLike | None = None,
    ) -> None:
        self.data: DataBank = _writable(data)
        self.models: ModelBank = _writable(models)
        self.graph, self.model = np.asarray(problems, np.intp).reshape(-1, 2).T
        first = data.node_ptr[self.graph]
        self.n, self.m = data.node_ptr[self.graph + 1] - first, models.sizes[self.model]
        self.d = data.positions.shape[1]
        self.all = np.arange(len(self.n))
        self.gain = np.require(node_gain, np.float64, ["C", "W", "E"]).ravel()
        cells = self.n * self.m
        if len(self.gain) != cells.sum() or self.d != models.means.shape[2]:
            raise ValueError("The data, models and node gains do not fit together.")
        require_finite(self.gain.max(initial=0))
        self._tasks = np.column_stack(
            [self.graph, self.model, cells.cumsum() - cells, self.all]
        )
        self.n_links = data.link_ptr[first + self.n] - data.link_ptr[first]

        slots = np.arange(self.n.max(initial=0))
        self._used = slots < self.n[:, None]
        self._flat_index = data.order[(first[:, None] + slots)[self._used]]
        self._flat_index += (self.n.cumsum() - self.n).repeat(self.n)
        self.seeds = np.full(self._used.shape, -1)
        if seeds is not None:
            self.seeds[self._used] = np.asarray(seeds)[self._flat_index]

        self.registration = registration if self.d else Registration()
        kind, stiffness, shift_stiffness, rotate, reflect = self.registration
        self._prior = (
            REGISTRATIONS.index(kind),
            max(float(stiffness), 1e-6),
            float(shift_stiffness),
            bool(rotate),
            bool(reflect),
        )

    def blank(self, problem: np.ndarray) -> Maps:
        """Return empty maps under the identity, one for each entry of `problem`."""
        return Maps(
            problem,
            self.m[problem, None].repeat(self._used.shape[1], axis=1),
            np.eye(self.d, self.d + 1)[None].repeat(len(problem), axis=0),
            np.zeros(len(problem)),
        )

    def from_flat(self, assignment: ArrayLike | None = None) -> Maps:
        """Read the caller's map for every problem, and impose the seeds on it.

        An entry that is no node of the model, such as -1, means unmatched.
        """
        maps = self.blank(self.all)
        if assignment is not None:
            given, m = np.asarray(assignment)[self._flat_index], self.m.repeat(self.n)
            maps.assignment[self._used] = np.where((given < 0) | (given > m), m, given)
        problem, node = np.nonzero(self.seeds >= 0)
        if len(node):
            taken = np.zeros((len(self.all), self.m.max() + 1), bool)
            taken[problem, self.seeds[problem, node]] = True
            clash = np.take_along_axis(taken, maps.assignment, axis=1)
            np.copyto(maps.assignment, self.m[:, None], where=clash)
            maps.assignment[problem, node] = self.seeds[problem, node]
        return maps

    def to_flat(self, table: np.ndarray) -> np.ndarray:
        """Lay a row for each problem end to end, in the caller's node order."""
        flat = np.empty(len(self._flat_index), table.dtype)
        flat[self._flat_index] = table[self._used]
        return flat

    def gain_table(self, problem: int, gain: np.ndarray) -> np.ndarray:
        """Return a view of a problem's block of `gain`, in the caller's node order."""
        n, m = self.n[problem], self.m[problem]
        return gain[self._tasks[problem, 2] :][: n * m].reshape(n, m)

    def _run(
        self,
        kernel: Callable[..., None],
        maps: Maps,
        passes: ArrayLike,
        per_map: Sequence[np.ndarray],
        *settings: Any,
        gain: np.ndarray | None = None,
        seeds: np.ndarray | None = None,
    ) -> Maps:
        """Call a kernel, which updates `maps`, on as many at a time as is quick."""
        if not len(maps.problem):
            return maps
        tasks = self._tasks[maps.problem]
        if seeds is not None:
            tasks[:, 3] = np.arange(len(tasks))
        work = ((self.n + self.n_links / 8) * (self.m + 16))[maps.problem]
        calls = (work * passes).cumsum() // _WORK_PER_CALL
        cuts = (calls[1:] != calls[:-1]).nonzero()[0] + 1
        for start, stop in pairwise([0, *cuts.tolist(), len(tasks)]):
            kernel(
                self.data,
                self.models,
                tasks[start:stop],
                self.gain if gain is None else gain,
                self.seeds if seeds is None else seeds,
                *(x[start:stop] for x in (maps.assignment, maps.transform, *per_map)),
                *settings,
            )
        return maps

    def screen(self, maps: Maps) -> Maps:
        """Refine and roughly score guesses at the registration, in place."""
        return self._run(screen, maps, 10, [maps.score], self._prior)

    def beam(
        self,
        maps: Maps,
        width: np.ndarray,
        *,
        opening: np.ndarray | None = None,
        roots: np.ndarray | None = None,
        gain: np.ndarray | None = None,
        seeds: np.ndarray | None = None,
    ) -> Maps:
        """Replace the maps by what beam searches find under their transforms.

        `gain` stands in for the node gains; the other arrays have a row for each map.
        """
        per_map = [
            0 * width if roots is None else roots,
            width,
            width if opening is None else opening,
        ]
        return self._run(beam_search, maps, 4 * width, per_map, gain=gain, seeds=seeds)

    def polish(self, maps: Maps, max_rounds: int = 20) -> Maps:
        """Improve and score the maps, in place."""
        large = (self.n * self.m)[maps.problem] > _WORK_PER_CALL / 100
        if max_rounds <= 1 or not large.any():
            per_map = maps.score, np.empty((0, 0))
            return self._run(polish, maps, 100, per_map, self._prior, max_rounds, 1.0)
        for row in range(len(large)):  # A large map gets a call for each round.
            one = Maps(*(part[row : row + 1] for part in maps))
            for _ in range(max_rounds if large[row] else 1):
                before = one.assignment.copy()
                self.polish(one, 1 if large[row] else max_rounds)
                if np.array_equal(one.assignment, before):
                    break
        return maps

    def confidence(self, maps: Maps, temperature: float = 1.0) -> np.ndarray:
        """Return each pair's probability among the maps that are one move away."""
        confidence = np.zeros(maps.assignment.shape)
        self._run(
            polish, maps, 100, [maps.score, confidence], self._prior, 0, temperature
        )
        return confidence
