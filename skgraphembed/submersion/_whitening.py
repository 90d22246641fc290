"""The frame that maps are trained in: columns scaled, reduced if many, and whitened."""

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from .._utils import Table, chunk_slices, n_trimmed, trimmed_range

NARROW_COLUMNS = 1024  # Up to here, a table is made dense and whitened whole.
_SPARSE_SHARE = 1 / 8  # Sparse products are the faster below this share of non-zeros.
# Enough for a column's 1% ends, and its middle.
_QUANTILE_ROWS, _OFFSET_ROWS = 2048, 256
_CHUNK_CELLS, _CHUNK_ROWS, _CHUNK_COLUMNS = 2**18, 2048, 1024  # Bound working copies.
_ROUNDING_UNITS, _CANCELLED = 8, 1e-13  # What rounding leaves, of a value and of terms.
# In ranges: where a value is cut, and is a stranger.
_CLIP_MARGIN, _FAR_MARGIN = 0.5, 2
_SHRINKAGE = 0.3  # Over the root of the samples, as a covariance's error falls.
# A score sums up a whole graph, so it is stretched by the root of a class's graphs, up
# to a limit. It gets noise too, of this share of its range before the stretch.
_MOST_EMPHASIS, _SCORE_NOISE = 12, 0.5
_RANK_TOLERANCE = 1e-6  # Of the largest value; single precision cannot see below it.
# The Krylov space aims at so many directions. Its steps converge in tens, like those of
# conjugate gradients. Some axes beyond the discriminants are kept, for maps to turn to.
_KRYLOV_DIRECTIONS, _KRYLOV_STEPS, EXTRA_AXES = 512, (10, 24), 64


def is_wide(vectors: Table) -> bool:
    """Whether a table has to be reduced before it is whitened."""
    return vectors.shape[1] > NARROW_COLUMNS


def dense_if_narrow(vectors: Table) -> Table:
    """Return a table that is sparse only if it is wide."""
    return vectors if is_wide(vectors) else _dense(vectors)


def is_mostly_zero(vectors: Table) -> bool:
    """Whether a table is wide and sparse by its contents, whatever its container."""
    values = vectors if isinstance(vectors, np.ndarray) else vectors.data
    n_cells = math.prod(vectors.shape)
    return is_wide(vectors) and int(np.count_nonzero(values)) < _SPARSE_SHARE * n_cells


class Ranges(NamedTuple):
    """What training saw of each column; every field has shape (n_features,)."""

    scale: np.ndarray  # one over the 1-99% range; 0 for a constant column
    low: np.ndarray  # values are clipped half a range beyond that range
    high: np.ndarray
    outer_low: np.ndarray  # values beyond these are far from all training nodes
    outer_high: np.ndarray

    def clip(self, vectors: Table) -> Table:
        """Return a clipped float64 copy.

        A wide table is measured from where its zeros are clipped to. So it stays
        sparse, and a column's offset goes.
        """
        if isinstance(vectors, np.ndarray):
            clipped = np.maximum(vectors, self.low)
            np.minimum(clipped, self.high, out=clipped)
            if is_wide(vectors):
                clipped -= np.clip(0, self.low, self.high)
            return clipped
        low, high = self.low[vectors.indices], self.high[vectors.indices]
        data = np.clip(vectors.data, low, high) - np.clip(0, low, high)
        return sparse.csr_array((data, vectors.indices, vectors.indptr), vectors.shape)

    def share_far(self, vectors: Table) -> np.ndarray:
        """Return the share of each row's columns that lie far outside their range."""
        if isinstance(vectors, np.ndarray):
            far = (vectors < self.outer_low) | (vectors > self.outer_high)
            counts = far.sum(axis=1) if far.any() else np.zeros(len(far))
        else:
            data, columns = vectors.data, vectors.indices
            far = (data < self.outer_low[columns]) | (data > self.outer_high[columns])
            far_if_zero = (self.outer_low > 0) | (self.outer_high < 0)
            changes = far.astype(int) - far_if_zero[columns]
            counts = np.diff(np.r_[0, changes.cumsum()][vectors.indptr])
            counts += np.count_nonzero(far_if_zero)
        return counts / len(self.scale)


def _fit_ranges(vectors: Table, n_scores: int) -> Ranges:
    """Measure the columns of a table. Scores are not trimmed: a class may be rare."""
    least, most = (
        _dense(x).ravel().astype(float) for x in (vectors.min(0), vectors.max(0))
    )
    low, high = _trimmed_extremes(vectors)
    noise = _ROUNDING_UNITS * np.finfo(vectors.dtype).eps * np.abs(high)
    noise += _CANCELLED * min(1, np.median(most - least))
    whole = (high - low <= noise) | (np.arange(len(low)) >= len(low) - n_scores)
    low, high = np.where(whole, least, low), np.where(whole, most, high)
    width = high - low
    varies = width > noise
    scale = np.divide(1, width, out=np.zeros_like(width), where=varies)
    low, high = low - _CLIP_MARGIN * width, high + _CLIP_MARGIN * width
    margin = np.where(varies, _FAR_MARGIN * (most - least), np.inf)
    return Ranges(scale, low, high, least - margin, most + margin)


def _trimmed_extremes(vectors: Table) -> np.ndarray:
    """Return each column's ends once 1% of the rows, or a few, are cut from each."""
    n_rows, n_columns = vectors.shape
    if n_rows > _QUANTILE_ROWS:
        rows = np.random.default_rng(0).choice(n_rows, _QUANTILE_ROWS, replace=False)
        vectors, n_rows = vectors[rows], _QUANTILE_ROWS
    columns, ends = np.arange(n_columns), np.zeros((2, n_columns))
    if not isinstance(vectors, np.ndarray):
        vectors = sparse.csc_array(vectors)
        columns = columns[np.diff(vectors.indptr) > n_trimmed(n_rows)]
    for chunk in chunk_slices(len(columns), _CHUNK_COLUMNS):
        block = vectors[:, columns[chunk]]
        ends[:, columns[chunk]] = trimmed_range(_dense(block))
    return ends


def _dense(table: Table) -> np.ndarray:
    return table if isinstance(table, np.ndarray) else table.toarray()


class ScoreColumns(NamedTuple):
    """The last columns of the node vectors, which are scores of the whole graph."""

    width: int = 0
    support: float = 0  # the graphs that a typical class's score was learned from


class Frame(NamedTuple):
    """A change of coordinates, and the training nodes halfway through it."""

    ranges: Ranges
    offset: np.ndarray  # (n_features,), subtracted before scaling
    scaled: Table  # (n_nodes, n_features), float32; dense or CSR
    means: np.ndarray  # (n_classes, n_features), of the scaled nodes
    whitening: np.ndarray  # (n_features, width)

    def narrowed(self, shares: np.ndarray, width: int) -> Frame:
        """Keep at most `width` of the `ordered_axes`."""
        if width >= self.whitening.shape[1]:
            return self
        means = (self.means - shares @ self.means) @ self.whitening
        kept = ordered_axes(means, shares, width)
        return self._replace(whitening=self.whitening @ kept.T)


def shrinkage(n_samples: float) -> float:
    """Return how far to distrust what is estimated from so many samples."""
    return _SHRINKAGE / n_samples**0.5


def fit_frame(
    vectors: Table,
    order: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    n_classes: int,
    n_components: int,
    scores: ScoreColumns,
    emphasis: np.ndarray | float = 1,
) -> Frame:
    """Scale the rows ``vectors[order]``, and find what whitens them within classes.

    `labels` and `weights` are in that order already. The weights sum to the number of
    independent samples, which sets how far the covariance is shrunk. Any
    `scores` are stretched, so that the shrinkage falls on the others. So is each column
    by its `emphasis`.
    """
    vectors = sparse.csr_array(vectors) if is_mostly_zero(vectors) else _dense(vectors)
    ranges = _fit_ranges(vectors, scores.width)
    ranges.scale[:] *= emphasis
    if scores.width:
        unit = np.sqrt(len(ranges.scale) / scores.width)
        ranges.scale[-scores.width :] *= unit * min(scores.support**0.5, _MOST_EMPHASIS)
    offset, scaled = _scale(vectors, order, ranges)
    n_samples = weights.sum()
    mass = np.bincount(labels, weights, n_classes)
    shares = mass / n_samples
    averaging = sparse.csr_array(
        (weights / mass[labels], (labels, np.arange(len(labels)))),
        shape=(n_classes, len(labels)),
        dtype=np.float32,
    )
    means = _dense(averaging @ scaled).astype(float)
    between = shares @ ((means - shares @ means) ** 2).sum(axis=1)

    if is_wide(vectors):
        dual, reduced = _reduce(scaled, labels, weights)
        reduced_means = averaging @ reduced
        covariance = _within_covariance(reduced, labels, weights, reduced_means)
        squares = (scaled * scaled).sum(axis=1, dtype=float)
        within = max(weights @ squares / n_samples - shares @ (means**2).sum(axis=1), 0)
    else:
        covariance = _within_covariance(scaled, labels, weights, means)
        within = covariance.trace()
    if scores.width:
        columns = np.eye(scores.width, len(covariance), len(covariance) - scores.width)
        columns = scaled[:, -scores.width :].T @ dual if is_wide(vectors) else columns
        covariance += (_SCORE_NOISE * unit) ** 2 * (columns.T @ columns)
    variances, axes = linalg.eigh(covariance, driver="evd")
    variances, axes = np.maximum(variances[::-1], 0), axes[:, ::-1]
    # A wide table gets less of a ridge: training sees only its reduction, and could not
    # make up for too much.
    share = 1 / n_samples if is_wide(vectors) else shrinkage(n_samples)
    # Classes of one graph, or of copies, have no spread but that between them.
    ridge = share * (within + between / n_samples)
    whitening = axes / np.sqrt(
        variances + ridge + _RANK_TOLERANCE * variances[0] + 1e-12
    )
    if is_wide(vectors):
        width = min(len(axes), max(n_components, n_classes + EXTRA_AXES))
        kept = ordered_axes(reduced_means @ whitening, shares, width)
        whitening = scaled.T @ (dual @ (whitening @ kept.T)).astype(np.float32)
    return Frame(ranges, offset, scaled, means, whitening)


def _scale(
    vectors: Table, order: np.ndarray, ranges: Ranges
) -> tuple[np.ndarray, Table]:
    """Clip and scale into float32, moving dense columns near zero to keep digits."""
    if not isinstance(vectors, np.ndarray):
        scaled: sparse.csr_array = ranges.clip(vectors[order])
        is_dense = np.bincount(scaled.indices, minlength=scaled.shape[1]) == len(order)
        offset = is_dense * scaled.mean(axis=0)
        scaled.data -= offset[scaled.indices]
        scaled.data *= ranges.scale[scaled.indices]
        return offset, scaled.astype(np.float32)
    offset = ranges.clip(vectors[:_OFFSET_ROWS]).mean(axis=0)
    scaled = np.empty(vectors.shape, np.float32)
    for rows in chunk_slices(len(order), _CHUNK_CELLS // len(offset) + 1):
        block = ranges.clip(vectors[order[rows]])
        block -= offset
        np.multiply(block, ranges.scale, out=scaled[rows])
    return offset, scaled


def _within_covariance(
    vectors: np.ndarray, labels: np.ndarray, weights: np.ndarray, means: np.ndarray
) -> np.ndarray:
    """Return the weighted covariance of the rows about their class means."""
    roots = np.sqrt(weights / weights.sum()).astype(vectors.dtype)
    means = means.astype(vectors.dtype)
    covariance = np.zeros((vectors.shape[1],) * 2)
    for rows in chunk_slices(len(vectors), _CHUNK_ROWS):
        residuals = vectors[rows] - means[labels[rows]]
        residuals *= roots[rows, None]
        covariance += residuals.T @ residuals
    return covariance


def _reduce(
    vectors: Table, labels: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Find the directions that matter in a wide table.

    They span the Krylov space of the covariance, started from the class means. Like a
    truncated SVD it finds the leading principal directions, but it also holds the
    shrunk discriminants, which draw on all the others. The recurrence runs over the
    rows, and the table is only ever multiplied, so it stays sparse.

    Returns
    -------
    dual : ndarray of shape (n_nodes, n_directions)
        The columns of ``vectors.T @ dual`` are an orthonormal basis.
    reduced : ndarray of shape (n_nodes, n_directions)
        The centred rows in that basis.
    """
    roots = np.sqrt(weights)[:, None]
    shares = weights / weights.sum()
    level = roots / linalg.norm(roots)
    # Staying orthogonal to the constant does the centring.
    visited = level.T
    block = roots * (labels[:, None] == np.unique(labels)[1:])
    if not block.size:
        block = roots * np.random.default_rng(0).standard_normal(roots.shape)
    images = []
    for _ in range(np.clip(_KRYLOV_DIRECTIONS // block.shape[1], *_KRYLOV_STEPS)):
        size = linalg.norm(block)
        for _ in range(2):  # once is not enough in floating point
            block = block - visited.T @ (visited @ block)
        block, lengths, _ = linalg.svd(block, full_matrices=False)
        block = block[:, lengths > _RANK_TOLERANCE * size]
        if not block.size:
            break
        visited = np.vstack([visited, block.T])
        image = vectors @ (vectors.T @ (roots * block).astype(np.float32))
        images.append(image - shares @ image)
        block = roots * images[-1]
    if not np.any(images and images[0]):
        return np.zeros_like(roots), np.zeros_like(roots)
    image = np.hstack(images)
    variances, axes = linalg.eigh(visited[1:] @ (roots * image), driver="evd")
    kept = variances > _RANK_TOLERANCE * variances[-1]
    axes = axes[:, kept] / np.sqrt(variances[kept])
    return roots * (visited[1:].T @ axes), image @ axes


def ordered_axes(means: np.ndarray, shares: np.ndarray, n_axes: int) -> np.ndarray:
    """Return orthonormal rows: discriminants, then principal directions.

    The class `means` are in a whitened frame whose first axis is the first principal
    direction, and so on.
    """
    between = np.sqrt(shares)[:, None] * (means - shares @ means)
    discriminants = linalg.svd(between, full_matrices=False)[2]
    discriminants = discriminants[: np.count_nonzero(shares) - 1]
    candidates = np.vstack([discriminants, np.eye(n_axes, means.shape[1])])
    return orthonormal(candidates[:n_axes])


def orthonormal(rows: np.ndarray) -> np.ndarray:
    """Gram-Schmidt, with signs that do not depend on the linear algebra library."""
    rows = linalg.qr(rows.T, mode="economic")[0].T
    return rows * np.where(rows.max(axis=1) < -rows.min(axis=1), -1, 1)[:, None]
