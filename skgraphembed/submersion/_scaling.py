"""Column ranges that neither units nor a few wild cells can upset."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._utils import chunk_slices

MAX_QUANTILE_ROWS = 2048
# Up to this many columns, tables are made dense and whitened whole.
MAX_NARROW_COLUMNS = 1024


def is_wide(vectors: Any) -> bool:
    """Whether a table has to be reduced before it is whitened."""
    return vectors.shape[1] > MAX_NARROW_COLUMNS


def dense_if_narrow(vectors: Any) -> Any:
    """Return a table that is sparse only if it is wide."""
    if sparse.issparse(vectors) and not is_wide(vectors):
        return vectors.toarray()
    return vectors


def training_layout(vectors: Any) -> Any:
    """Make a table dense or sparse by its contents, so its container cannot matter."""
    if not is_wide(vectors):
        return dense_if_narrow(vectors)
    is_sparse = sparse.issparse(vectors)
    n_filled = np.count_nonzero(vectors.data if is_sparse else vectors)
    if n_filled < vectors.shape[0] * vectors.shape[1] / 8:
        return sparse.csr_array(vectors)
    return vectors.toarray() if is_sparse else vectors


class Ranges(NamedTuple):
    """What training saw of each column; every field has shape (n_features,)."""

    scale: np.ndarray  # one over the 1-99% range; 0 for a constant column
    low: np.ndarray  # values are clipped half a range beyond that range
    high: np.ndarray
    outer_low: np.ndarray  # values beyond these are far from all training nodes
    outer_high: np.ndarray

    def clip(self, vectors: Any) -> Any:
        """Return a clipped float64 copy; a sparse array's zeros stay as they are."""
        if not sparse.issparse(vectors):
            clipped = np.maximum(vectors, self.low)
            return np.minimum(clipped, self.high, out=clipped)
        columns = vectors.indices
        data = np.clip(vectors.data, self.low[columns], self.high[columns])
        return sparse.csr_array((data, columns, vectors.indptr), vectors.shape)

    def share_far(self, vectors: Any) -> np.ndarray:
        """Return the share of each row's columns that lie far outside their range."""
        if sparse.issparse(vectors):
            data, columns = vectors.data, vectors.indices
            far = (data < self.outer_low[columns]) | (data > self.outer_high[columns])
            counts = np.diff(np.r_[0, far.cumsum()][vectors.indptr])
        else:
            far = (vectors < self.outer_low) | (vectors > self.outer_high)
            counts = far.sum(axis=1) if far.any() else np.zeros(len(far))
        return counts / len(self.scale)


def fit_ranges(vectors: Any) -> Ranges:
    """Measure the columns of a dense or CSR table."""
    least, most = vectors.min(axis=0), vectors.max(axis=0)
    if sparse.issparse(vectors):
        least, most = least.toarray().ravel(), most.toarray().ravel()
    least, most = least.astype(float), most.astype(float)
    low, high = _trimmed_extremes(vectors)
    # Differences at the level of rounding are not information, whether they sit on a
    # large value or are all that is left of terms that cancel.
    noise = 8 * np.finfo(vectors.dtype).eps * np.abs(high)
    noise += 1e-13 * min(1, np.median(most - least))
    flat = high - low <= noise
    low, high = np.where(flat, least, low), np.where(flat, most, high)
    width = high - low
    varies = width > noise
    scale = np.divide(1, width, out=np.zeros_like(width), where=varies)
    low, high = low - width / 2, high + width / 2
    if is_wide(vectors):  # spare zeros, so that sparse and dense tables agree
        low, high = np.minimum(low, 0), np.maximum(high, 0)
    margin = np.where(varies, 2 * (most - least), np.inf)
    return Ranges(scale, low, high, least - margin, most + margin)


def _trimmed_extremes(vectors: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's ends once 1% of the rows, or a few, are cut from each."""
    n_rows, n_columns = vectors.shape
    if n_rows > MAX_QUANTILE_ROWS:
        rows = np.random.default_rng(0).choice(n_rows, MAX_QUANTILE_ROWS, replace=False)
        vectors, n_rows = vectors[rows], MAX_QUANTILE_ROWS
    cut = max(n_rows // 100, min(n_rows // 20, 3))
    columns = np.arange(n_columns)
    if sparse.issparse(vectors):
        vectors = vectors.tocsc()
        columns = columns[np.diff(vectors.indptr) > cut]
    low, high = np.zeros(n_columns), np.zeros(n_columns)
    for chunk in chunk_slices(len(columns), 1024):
        block = vectors[:, columns[chunk]]
        block = np.sort((block.toarray() if sparse.issparse(block) else block).T)
        low[columns[chunk]], high[columns[chunk]] = block[:, cut], block[:, -1 - cut]
    return low, high
