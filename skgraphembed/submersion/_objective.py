"""The training loss of the class maps, and its derivatives."""

from collections.abc import Callable, Iterable
from functools import partial, reduce
from itertools import pairwise
from operator import iadd
from typing import Any, NamedTuple

import numpy as np

from .._utils import Table, chunk_slices
from ._kde import (
    CHUNK_POSITIONS,
    FLOOR,
    KERNEL_RADIUS,
    MAX_HALF_WIDTH,
    STEPS_PER_BANDWIDTH,
    interpolate,
    project,
    pull_back,
    smooth,
)

_CHUNK_NODES = 256, 4096  # Fewer starve the matrix products; more gain nothing.
# Each block of chunks has its own gradient, which must repay its memory and its thread.
_LEAST_BLOCK_CHUNKS, _MOST_BLOCKS, _THREADED_NODES = 4, 8, 5000
_NEGLIGIBLE = 1e-3  # Pulls that together make less of a node's weight get no visit.
_LEAST_LOG_ODDS = -30  # Arithmetic on subnormal numbers is very slow.


class Binned(NamedTuple):
    """Some classes' own nodes under their maps, and the densities that they make."""

    maps: np.ndarray  # (n_classes, n_components, n_features), onto grid steps
    positions: list[np.ndarray]  # for each class, (1, n_components, n_own_nodes)
    origins: np.ndarray  # (n_classes, n_components)
    densities: np.ndarray  # (n_classes, n_components, n_points), floor included


class Objective:
    """The weighted sum over nodes of ``(1 - posterior of the true class) ** 2``.

    Parameters
    ----------
    vectors : ndarray or sparse array of shape (n_nodes, n_features)
        Sorted by class. Their dtype sets the working precision.
    labels, weights : ndarray of shape (n_nodes,)
    prior : ndarray of shape (n_classes,)
    temperature : float
    threaded_map : callable
        A `map` for pieces of work, which is used if there are many nodes.
    """

    def __init__(
        self,
        vectors: Table,
        labels: np.ndarray,
        weights: np.ndarray,
        prior: np.ndarray,
        temperature: float,
        threaded_map: Callable[..., Iterable[Any]] = map,
    ) -> None:
        self.map: Any = threaded_map if len(labels) >= _THREADED_NODES else map
        self.vectors, self.labels, self.dtype = vectors, labels, vectors.dtype
        self.weights = weights.astype(self.dtype)
        log_prior = np.log(np.maximum(prior, 1e-30)).astype(self.dtype)
        # What each node says for each class, apart from the maps being trained.
        self.given = np.broadcast_to(log_prior[:, None], (len(prior), len(labels)))
        self.temperature = temperature
        starts = np.searchsorted(labels, np.arange(len(prior) + 1))
        self.members = [slice(*ends) for ends in pairwise(starts)]
        self.own_vectors = [vectors[rows] for rows in self.members]
        shares = weights / np.bincount(labels, weights)[labels]
        self.shares = shares.astype(self.dtype)

    def bin(self, maps: np.ndarray, first: int = 0) -> Binned:
        """Bin the classes from `first` on under their `maps`, given in bandwidths."""
        maps = (maps * STEPS_PER_BANDWIDTH).astype(self.dtype)
        positions = list(self.map(project, maps[:, None], self.own_vectors[first:]))
        origins, n_points = _lay_grids(positions)
        bins = np.zeros((*origins.shape, n_points), self.dtype)
        own = positions, origins, np.zeros_like(bins), bins
        list(self.map(self._pull_back_own, range(first, first + len(maps)), *own))
        return Binned(maps, positions, origins, smooth(bins) + FLOOR)

    def hold(self, maps: np.ndarray) -> None:
        """Count in the densities along further components, whose `maps` are fixed."""
        binned, self.given = self.bin(maps), self.given.copy()
        tables = np.log(binned.densities)
        for rows in self._chunks(binned):
            positions = project(binned.maps, self.vectors[rows])
            self.given[:, rows] += interpolate(positions, binned.origins, tables)

    def _chunks(self, binned: Binned) -> list[slice]:
        size = int(np.clip(CHUNK_POSITIONS // binned.origins.size, *_CHUNK_NODES))
        return list(chunk_slices(len(self.labels), size))

    def posterior(
        self, log_densities: np.ndarray, rows: slice = np.s_[:]
    ) -> np.ndarray:
        """Normalise some nodes' log densities, (n_classes, n_rows), over classes."""
        scores = (log_densities + self.given[:, rows]) / self.temperature
        odds = np.exp(np.maximum(scores - scores.max(axis=0), _LEAST_LOG_ODDS))
        return odds / odds.sum(axis=0)

    def __call__(self, maps: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the loss and its gradient, through both the queries and the bins."""
        binned = self.bin(maps)
        tables = np.log(binned.densities)
        chunks = self._chunks(binned)
        # Blocks are fixed and summed in order, so the threads cannot change the result.
        n_blocks = min(max(len(chunks) // _LEAST_BLOCK_CHUNKS, 1), _MOST_BLOCKS)
        blocks = [chunks[first::n_blocks] for first in range(n_blocks)]
        parts = self.map(partial(self._query, binned, tables), blocks)
        loss, gradient, by_table = (reduce(iadd, x) for x in zip(*parts, strict=True))
        by_bin = smooth(by_table / binned.densities)

        def through_bins(c: int) -> None:
            own = binned.positions[c], binned.origins[c], by_bin[c], by_table[c]
            gradient[c] += self._pull_back_own(c, *own) @ self.own_vectors[c]

        list(self.map(through_bins, range(len(maps))))
        return loss, gradient * STEPS_PER_BANDWIDTH

    def _query(
        self, binned: Binned, tables: np.ndarray, chunks: list[slice]
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """Return some nodes' loss, and its gradients by the maps and by the tables."""
        maps, origins = binned.maps, binned.origins
        loss, gradient, by_table = 0.0, np.zeros_like(maps), np.zeros_like(tables)
        flat = gradient.reshape(origins.size, -1)
        for rows in chunks:
            vectors = self.vectors[rows]
            positions = project(maps, vectors)
            posterior = self.posterior(interpolate(positions, origins, tables), rows)
            part, pulls = self._loss_and_pulls(rows, posterior)
            nodes = np.flatnonzero(pulls.any(axis=0))
            if len(nodes) < pulls.shape[1]:
                pulls, vectors = pulls.take(nodes, axis=1), vectors[nodes]
            slopes = pull_back(positions, origins, tables, pulls, nodes, by_table)
            loss += part
            flat += slopes.reshape(origins.size, len(nodes)) @ vectors
        return loss, gradient, by_table

    def _loss_and_pulls(
        self, rows: slice, posterior: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """Return a chunk's loss, and its gradient by the class log densities."""
        true = self.labels[rows], np.arange(posterior.shape[1])
        right, pulls = posterior[true], posterior
        pulls[true] -= 1
        pulls *= 2 * right * (1 - right)
        pulls *= np.abs(pulls) > _NEGLIGIBLE / len(pulls)
        pulls *= self.weights[rows] / self.temperature
        return float(self.weights[rows] @ (1 - right) ** 2), pulls

    def _pull_back_own(
        self,
        label: int,
        positions: np.ndarray,
        origins: np.ndarray,
        tables: np.ndarray,
        bins: np.ndarray,
    ) -> np.ndarray:
        """Run `pull_back` for one class, over its own nodes alone."""
        shares = self.shares[None, self.members[label]]
        nodes = np.arange(shares.size)
        grid = origins[None], tables[None]
        return pull_back(positions, *grid, shares, nodes, bins[None])[0]


def _lay_grids(positions: list[np.ndarray]) -> tuple[np.ndarray, int]:
    """Return where each table starts, and how many points the tables need.

    Grids sit on whole steps, so their placing has no effect on the loss.
    """
    centers = np.zeros((len(positions), positions[0].shape[1]), positions[0].dtype)
    reach = 0.0
    for center, (own,) in zip(centers, positions, strict=True):
        if own.size:
            center[:] = np.rint(own.mean(axis=1))
            reach = max(reach, *(own.max(axis=1) - center), *(center - own.min(axis=1)))
    half_width = min(int(reach) + KERNEL_RADIUS + 3, MAX_HALF_WIDTH)
    return centers - half_width, 2 * half_width + 1
