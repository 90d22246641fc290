"""Fewer columns for a sparse table, so that a model grows with its entries alone.

Empty columns say nothing. The columns that only one row uses are all the same once they
are scaled, so one can stand for them, and no product of two rows changes.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from .._utils import LARGEST_VALUE, Table
from ._whitening import NARROW_COLUMNS


class Pooling(NamedTuple):
    """A linear map from a table's columns to fewer, each of which has its own."""

    columns: np.ndarray  # those in use, sorted
    pools: np.ndarray  # where each of them goes
    weights: np.ndarray  # and what it is multiplied by
    n_features: int
    n_pools: int

    @classmethod
    def fit(cls, vectors: Table, *, merge: bool) -> Self:
        """Leave out a table's empty columns, and `merge` those that one row has."""
        entries = sparse.coo_array(vectors)
        used = np.flatnonzero(abs(entries.data.astype(float)) > 1 / LARGEST_VALUE)
        columns, first, counts = np.unique(
            entries.col[used], return_index=True, return_counts=True
        )
        alone, first = (counts == 1) & merge, used[first]
        keys = np.where(alone, -1 - entries.row[first], columns)
        _, pools, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        weights = 1 / (
            np.where(alone, entries.data[first].astype(float), 1) * sizes[pools]
        )
        # The table stays wide, so that it is treated as it would have been.
        n_pools = max(len(sizes), NARROW_COLUMNS + 1)
        return cls(columns, pools, weights, entries.shape[1], n_pools)

    @property
    def emphasis(self) -> np.ndarray:
        """What each pool must be stretched by, to count as its columns did."""
        return np.sqrt(np.bincount(self.pools, minlength=self.n_pools))

    @property
    def matrix(self) -> sparse.csr_array:
        """The map, of shape (n_pools, n_features)."""
        entries = self.weights, (self.pools, self.columns)
        return sparse.csr_array(entries, (self.n_pools, self.n_features))

    def apply(self, vectors: Table) -> sparse.csr_array:
        """Return the pooled rows of a dense or sparse table."""
        entries = sparse.coo_array(vectors)
        places = self.columns.searchsorted(entries.col)
        known = places < self.columns.searchsorted(entries.col, "right")
        places = places[known]
        values = entries.data[known] * self.weights[places]
        cells = entries.row[known], self.pools[places]
        return sparse.csr_array((values, cells), (entries.shape[0], self.n_pools))

    def transfer(self, before: Pooling | None) -> sparse.csr_array:
        """Return what turns maps of earlier pools, or columns, into maps of these."""
        squares = np.bincount(self.pools, self.weights**2)[self.pools]
        inverse = self._replace(weights=self.weights / squares).matrix.T
        return inverse if before is None else before.matrix @ inverse
