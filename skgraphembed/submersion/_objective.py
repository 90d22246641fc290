"""The training loss of the class maps, and its derivatives."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from ._tables import (
    FLOOR,
    KERNEL_RADIUS,
    MAX_HALF_WIDTH,
    STEPS_PER_BANDWIDTH,
    interpolate,
    pull_back,
    smoothing_matrix,
)

CHUNK_POSITIONS = 2**18
# Pulls this far below a node's weight are lost to rounding, and are not worth a visit.
NEGLIGIBLE = 1e-6


class Block(NamedTuple):
    """The nodes of one class in one fold."""

    fold: int
    label: int
    vectors: Any
    weights: np.ndarray


class Densities(NamedTuple):
    """Every class's binned nodes under one set of maps."""

    maps: np.ndarray  # (n_classes, n_components, n_features), onto grid steps
    positions: list[np.ndarray]  # per block, (1, n_components, n_nodes)
    origins: np.ndarray  # (n_classes, n_components)
    smoothing: np.ndarray  # (n_points, n_points)
    counts: np.ndarray  # (n_folds, n_classes, n_components, n_points), smoothed
    held_out: np.ndarray  # as counts: the density that the other folds give


def project(maps: np.ndarray, vectors: Any) -> np.ndarray:
    """Apply a stack of maps to rows, in one matrix product; nodes come last."""
    flat = maps.reshape(-1, maps.shape[-1]) @ vectors.T
    return np.ascontiguousarray(flat).reshape(*maps.shape[:-1], flat.shape[1])


class Objective:
    """The weighted sum over nodes of ``(1 - posterior of the true class) ** 2``.

    A node is scored by densities made from the other folds, so neither its own
    kernel nor those of its graph can flatter it.

    Parameters
    ----------
    vectors : ndarray or sparse array of shape (n_nodes, n_features)
        Sorted by fold, then by class. Their dtype sets the working precision.
    labels, folds, weights : ndarray of shape (n_nodes,)
    log_prior : ndarray of shape (n_classes,)
    temperature : float
    """

    def __init__(
        self,
        vectors: Any,
        labels: np.ndarray,
        folds: np.ndarray,
        weights: np.ndarray,
        log_prior: np.ndarray,
        temperature: float,
    ) -> None:
        self.vectors, self.labels, self.dtype = vectors, labels, vectors.dtype
        self.weights = weights.astype(self.dtype)
        self.log_prior = log_prior.astype(self.dtype)
        self.temperature = temperature
        n_folds, n_classes = folds[-1] + 1, len(log_prior)
        self.fold_starts = np.searchsorted(folds, np.arange(n_folds + 1))
        keys = folds * n_classes + labels
        starts = np.flatnonzero(np.diff(keys, prepend=-1, append=-1))
        self.blocks = [
            Block(folds[i], labels[i], vectors[i:j], self.weights[None, i:j])
            for i, j in pairwise(starts)
        ]
        self.mass = np.bincount(keys, weights, n_folds * n_classes).reshape(n_folds, -1)
        # mixing[c, k, l]: what fold l adds to the density that scores fold k. A class
        # that lies within one fold has to vouch for itself.
        alone = np.count_nonzero(self.mass, axis=0) < 2
        used = ~np.eye(n_folds, dtype=bool) | alone[:, None, None]
        total = np.einsum("ckl,lc->ck", used, self.mass)[..., None]
        self.mixing = (used / np.where(total > 0, total, 1)).astype(self.dtype)

    def densities(self, maps: np.ndarray) -> Densities:
        """Bin each class under its own map, which is given in bandwidths."""
        maps = (maps * STEPS_PER_BANDWIDTH).astype(self.dtype)
        positions = [project(maps[b.label, None], b.vectors) for b in self.blocks]
        origins, n_points = self._lay_grids(positions, maps.shape[:2])
        bins = np.zeros((len(self.mass), *origins.shape, n_points), self.dtype)
        self._pull_back_blocks(positions, origins, np.zeros_like(bins), bins)
        smoothing = smoothing_matrix(n_points, self.dtype)
        counts = smooth(bins, smoothing)
        held_out = mix_folds(self.mixing, counts) + FLOOR
        return Densities(maps, positions, origins, smoothing, counts, held_out)

    def _posteriors(
        self, densities: Densities
    ) -> Iterator[tuple[int, slice, np.ndarray, np.ndarray, np.ndarray]]:
        """Yield fold, rows, positions, log tables and posteriors, chunk by chunk."""
        size = max(256, min(2048, CHUNK_POSITIONS // densities.origins.size))
        for fold, (start, stop) in enumerate(pairwise(self.fold_starts)):
            tables = np.log(densities.held_out[fold])
            for first in range(start, stop, size):
                rows = slice(first, min(first + size, stop))
                positions = project(densities.maps, self.vectors[rows])
                scores = interpolate(positions, densities.origins, tables)
                scores = (scores + self.log_prior[:, None]) / self.temperature
                # Bounded, since arithmetic on subnormal numbers is very slow.
                scores = np.maximum(scores - scores.max(axis=0), -30)
                yield fold, rows, positions, tables, softmax(scores, axis=0)

    def __call__(self, maps: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the loss and its gradient, through both the queries and the bins."""
        densities = self.densities(maps)
        loss = 0.0
        gradient = np.zeros_like(densities.maps)
        flat = gradient.reshape(-1, maps.shape[-1])
        by_table = np.zeros_like(densities.held_out)
        for fold, rows, positions, tables, posterior in self._posteriors(densities):
            part, pulls = self._loss_and_pulls(rows, posterior)
            nodes = np.flatnonzero(pulls.any(axis=0))
            vectors = self.vectors[rows]
            if len(nodes) < pulls.shape[1]:
                pulls, vectors = pulls.take(nodes, axis=1), vectors[nodes]
            slopes = pull_back(
                positions, densities.origins, tables, pulls, nodes, by_table[fold]
            )
            loss += part
            flat += slopes.reshape(len(flat), len(nodes)) @ vectors

        by_count = mix_folds(self.mixing.swapaxes(1, 2), by_table / densities.held_out)
        by_bin = smooth(by_count, densities.smoothing)
        moves = self._pull_back_blocks(
            densities.positions, densities.origins, by_bin, by_table
        )
        for block, slopes in zip(self.blocks, moves, strict=True):
            gradient[block.label] += slopes[0] @ block.vectors
        return loss, gradient * STEPS_PER_BANDWIDTH

    def _loss_and_pulls(
        self, rows: slice, posterior: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """Return a chunk's loss, and its gradient by the class log densities."""
        true = self.labels[rows], np.arange(posterior.shape[1])
        right = posterior[true]
        pulls = posterior.copy()
        pulls[true] -= 1
        pulls *= right * (1 - right)
        pulls *= np.abs(pulls) > NEGLIGIBLE
        pulls *= self.weights[rows] * (2 / self.temperature)
        return float(self.weights[rows] @ (1 - right) ** 2), pulls

    def _lay_grids(
        self, positions: list[np.ndarray], shape: tuple[int, ...]
    ) -> tuple[np.ndarray, int]:
        """Return where each table starts, and how many points the tables need.

        Grids sit on whole steps, so their placing has no effect on the loss.
        """
        low, high = np.full(shape, np.inf), np.full(shape, -np.inf)
        centers = np.zeros(shape)
        for block, own in zip(self.blocks, positions, strict=True):
            c = block.label
            low[c] = np.minimum(low[c], own[0].min(axis=1))
            high[c] = np.maximum(high[c], own[0].max(axis=1))
            centers[c] += own[0] @ block.weights[0] / self.mass[:, c].sum()
        reach = np.maximum(high - centers, centers - low).max()
        half_width = min(int(reach) + KERNEL_RADIUS + 3, MAX_HALF_WIDTH)
        return (np.rint(centers) - half_width).astype(self.dtype), 2 * half_width + 1

    def _pull_back_blocks(
        self,
        positions: list[np.ndarray],
        origins: np.ndarray,
        tables: np.ndarray,
        bins: np.ndarray,
    ) -> list[np.ndarray]:
        """Run `pull_back` for each block, on its own fold's and class's tables."""
        return [
            pull_back(
                own,
                origins[label, None],
                tables[fold, label, None],
                weights,
                np.arange(weights.size),
                bins[fold, label, None],
            )
            for (fold, label, _, weights), own in zip(
                self.blocks, positions, strict=True
            )
        ]


def smooth(tables: np.ndarray, smoothing: np.ndarray) -> np.ndarray:
    """Convolve every table with the kernel, in one matrix product."""
    return (tables.reshape(-1, len(smoothing)) @ smoothing).reshape(tables.shape)


def mix_folds(mixing: np.ndarray, tables: np.ndarray) -> np.ndarray:
    """Combine each class's tables across the folds."""
    by_class = tables.reshape(*tables.shape[:2], -1).swapaxes(0, 1)
    return np.ascontiguousarray((mixing @ by_class).swapaxes(0, 1)).reshape(
        tables.shape
    )
