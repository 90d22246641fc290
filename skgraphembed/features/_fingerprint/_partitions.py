"""Random partitions of a space of vectors. Near vectors share most of their cells."""

from typing import NamedTuple, Self

import numpy as np

from ..._utils import jit, make_offsets

_ROUNDING = 1e-12  # Values this close, beside their column's size, are one value.
_CUT_PLACE = 2**-0.5  # How far across its gap a cut lies: where no tidy value does.


class Scaler(NamedTuple):
    """What standardises the columns of a table."""

    mean: np.ndarray
    scale: np.ndarray  # 0 for a constant column

    @classmethod
    def fit(cls, sample: np.ndarray) -> Self:
        """Measure the columns of a table that has rows."""
        mean, spread = sample.mean(axis=0), sample.std(axis=0)
        return cls(mean, 1 / np.where(spread > _ROUNDING * abs(mean), spread, np.inf))

    def apply(self, vectors: np.ndarray, limit: float) -> np.ndarray:
        """Standardise rows, and clip them at `limit` standard deviations."""
        scaled = vectors - self.mean
        scaled *= self.scale
        return scaled.clip(-limit, limit, out=scaled)


class Partitions(NamedTuple):
    """Partitions that each cut a few columns; p owns ``offsets[p]:offsets[p + 1]``."""

    columns: np.ndarray
    cuts: np.ndarray
    offsets: np.ndarray

    @classmethod
    def fit(
        cls, sample: np.ndarray, n_cuts: np.ndarray, rng: np.random.Generator
    ) -> Self:
        """Cut random columns at random quantiles, so no unit or outlier matters."""
        values = np.sort(sample.T)
        gaps = (
            np.diff(values) > _ROUNDING * abs(values[:, [0, -1]]).max(axis=1)[:, None]
        )
        varying = np.flatnonzero(gaps.any(axis=1))
        if not len(varying):
            return cls(varying, np.zeros(0), np.zeros(1, np.int64))
        columns = rng.choice(varying, n_cuts.sum())
        # Each cut goes in the first gap from a random row on, or else in the last gap.
        places, n_places = np.flatnonzero(gaps), gaps.shape[1]
        wanted = columns * n_places + (rng.random(len(columns)) * n_places).astype(int)
        last = np.searchsorted(places, (columns + 1) * n_places) - 1
        rows = places[np.minimum(np.searchsorted(places, wanted), last)] % n_places
        low, high = values[columns, rows], values[columns, rows + 1]
        return cls(columns, low + _CUT_PLACE * (high - low), make_offsets(n_cuts))

    def cells(self, vectors: np.ndarray) -> np.ndarray:
        """Each row's cell in each partition, which has a bit for each cut."""
        return _cells(vectors, *self)


@jit
def _cells(
    vectors: np.ndarray, columns: np.ndarray, cuts: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    cells = np.empty((len(vectors), len(offsets) - 1), np.uint64)
    for row in range(len(vectors)):
        vector = vectors[row]
        for partition in range(len(offsets) - 1):
            cell = 0
            for k in range(
                np.uint64(offsets[partition]), np.uint64(offsets[partition + 1])
            ):
                cell = 2 * cell + (vector[np.uint64(columns[k])] > cuts[k])
            cells[row, partition] = cell
    return cells
