"""The training loss of the class maps, and its derivatives."""

from collections.abc import Callable, Iterable
from functools import partial, reduce
from itertools import pairwise
from operator import iadd
from typing import Any, NamedTuple

import numpy as np

from .._utils import chunk_slices
from ._tables import (
    FLOOR,
    KERNEL_RADIUS,
    MAX_HALF_WIDTH,
    STEPS_PER_BANDWIDTH,
    interpolate,
    pull_back,
    smooth,
)

CHUNK_POSITIONS = 2**18
MIN_BLOCK_CHUNKS = 4
MAX_BLOCKS = 8
MIN_THREADED_NODES = 5000
# Pulls that together make less than this share of a node's weight get no visit.
NEGLIGIBLE = 1e-3


class Chart(NamedTuple):
    """Some classes' own nodes under their maps, and the densities that they make."""

    maps: np.ndarray  # (n_classes, n_components, n_features), onto grid steps
    positions: list[np.ndarray]  # for each class, (1, n_components, n_own_nodes)
    origins: np.ndarray  # (n_classes, n_components)
    densities: np.ndarray  # (n_classes, n_components, n_points), floor included


def project(maps: np.ndarray, vectors: Any) -> np.ndarray:
    """Apply a stack of maps to rows, in one matrix product; nodes come last."""
    flat = maps.reshape(-1, maps.shape[-1]) @ vectors.T
    return np.ascontiguousarray(flat).reshape(*maps.shape[:-1], flat.shape[1])


class Objective:
    """The weighted sum over nodes of ``(1 - posterior of the true class) ** 2``.

    Parameters
    ----------
    vectors : ndarray or sparse array of shape (n_nodes, n_features)
        Sorted by class. Their dtype sets the working precision.
    labels, weights : ndarray of shape (n_nodes,)
    log_prior : ndarray of shape (n_classes,)
    temperature : float
    threaded_map : callable
        A `map` for pieces of work, which is used if there are many nodes.
    """

    def __init__(
        self,
        vectors: Any,
        labels: np.ndarray,
        weights: np.ndarray,
        log_prior: np.ndarray,
        temperature: float,
        threaded_map: Callable[..., Iterable[Any]] = map,
    ) -> None:
        self.map: Any = threaded_map if len(labels) >= MIN_THREADED_NODES else map
        self.vectors, self.labels, self.dtype = vectors, labels, vectors.dtype
        self.weights = weights.astype(self.dtype)
        self.log_prior = log_prior.astype(self.dtype)
        self.temperature = temperature
        starts = np.searchsorted(labels, np.arange(len(log_prior) + 1))
        self.members = [slice(*ends) for ends in pairwise(starts)]
        self.own_vectors = [vectors[rows] for rows in self.members]
        self.shares = (weights / np.bincount(labels, weights)[labels]).astype(
            self.dtype
        )

    def chart(self, maps: np.ndarray, first: int = 0) -> Chart:
        """Bin the classes from `first` on under their `maps`, given in bandwidths."""
        maps = (maps * STEPS_PER_BANDWIDTH).astype(self.dtype)
        positions = list(self.map(project, maps[:, None], self.own_vectors[first:]))
        origins, n_points = _lay_grids(positions)
        bins = np.zeros((*origins.shape, n_points), self.dtype)
        own = positions, origins, np.zeros_like(bins), bins
        list(self.map(self._pull_back_own, range(first, first + len(maps)), *own))
        return Chart(maps, positions, origins, smooth(bins) + FLOOR)

    def posterior(self, log_densities: np.ndarray) -> np.ndarray:
        """Normalise log densities, (n_classes, n_nodes), over the classes."""
        scores = (log_densities + self.log_prior[:, None]) / self.temperature
        # Bounded, since arithmetic on subnormal numbers is very slow.
        odds = np.exp(np.maximum(scores - scores.max(axis=0), -30))
        return odds / odds.sum(axis=0)

    def __call__(self, maps: np.ndarray, log: bool = False) -> tuple[float, np.ndarray]:
        """Return the loss and its gradient, through both the queries and the bins.

        With `log`, a node's loss is minus the logarithm of its true class's posterior.
        """
        chart = self.chart(maps)
        tables = np.log(chart.densities)
        size = max(256, min(4096, CHUNK_POSITIONS // chart.origins.size))
        chunks = list(chunk_slices(len(self.labels), size))
        # Blocks are fixed and summed in order, so the threads cannot change the result.
        n_blocks = min(max(len(chunks) // MIN_BLOCK_CHUNKS, 1), MAX_BLOCKS)
        blocks = [chunks[first::n_blocks] for first in range(n_blocks)]
        parts = self.map(partial(self._query, chart, tables, log), blocks)
        loss, gradient, by_table = (reduce(iadd, x) for x in zip(*parts, strict=True))
        by_bin = smooth(by_table / chart.densities)

        def through_bins(c: int) -> None:
            own = chart.positions[c], chart.origins[c], by_bin[c], by_table[c]
            gradient[c] += self._pull_back_own(c, *own) @ self.own_vectors[c]

        list(self.map(through_bins, range(len(maps))))
        return loss, gradient * STEPS_PER_BANDWIDTH

    def _query(
        self, chart: Chart, tables: np.ndarray, log: bool, chunks: list[slice]
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """Return some nodes' loss, and its gradients by the maps and by the tables."""
        maps, origins = chart.maps, chart.origins
        loss, gradient, by_table = 0.0, np.zeros_like(maps), np.zeros_like(tables)
        flat = gradient.reshape(origins.size, -1)
        for rows in chunks:
            vectors = self.vectors[rows]
            positions = project(maps, vectors)
            posterior = self.posterior(interpolate(positions, origins, tables))
            part, pulls = self._loss_and_pulls(rows, posterior, log)
            nodes = np.flatnonzero(pulls.any(axis=0))
            if len(nodes) < pulls.shape[1]:
                pulls, vectors = pulls.take(nodes, axis=1), vectors[nodes]
            slopes = pull_back(positions, origins, tables, pulls, nodes, by_table)
            loss += part
            flat += slopes.reshape(origins.size, len(nodes)) @ vectors
        return loss, gradient, by_table

    def _loss_and_pulls(
        self, rows: slice, posterior: np.ndarray, log: bool
    ) -> tuple[float, np.ndarray]:
        """Return a chunk's loss, and its gradient by the class log densities."""
        true = self.labels[rows], np.arange(posterior.shape[1])
        right, pulls = posterior[true], posterior
        pulls[true] -= 1
        if not log:
            pulls *= 2 * right * (1 - right)
        pulls *= np.abs(pulls) > NEGLIGIBLE / len(pulls)
        pulls *= self.weights[rows] / self.temperature
        losses = -np.log(right) if log else (1 - right) ** 2
        return float(self.weights[rows] @ losses), pulls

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
        return pull_back(
            positions, origins[None], tables[None], shares, nodes, bins[None]
        )[0]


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
