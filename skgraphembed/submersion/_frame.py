"""The scaled and whitened frame in which the maps are trained."""

from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

from .._utils import chunk_slices
from ._scaling import Ranges, fit_ranges, is_wide
from ._start import ordered_axes

CHUNK_CELLS = 2**18
KRYLOV_STEPS = 24
EXTRA_AXES = 64


class Frame(NamedTuple):
    """A change of coordinates, and the training nodes halfway through it."""

    ranges: Ranges
    offset: np.ndarray  # (n_features,), subtracted before scaling
    scaled: Any  # (n_nodes, n_features), float32; dense or CSR
    means: np.ndarray  # (n_classes, n_features), of the scaled nodes
    whitening: np.ndarray  # (n_features, width)


def shrinkage(n_samples: float) -> float:
    """Return how far to distrust what is estimated from so many samples."""
    return 0.3 / n_samples**0.5


def fit_frame(
    vectors: Any,
    order: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    n_classes: int,
    n_components: int,
) -> Frame:
    """Scale the rows ``vectors[order]``, and find what whitens them within classes.

    `labels` and `weights` are in that order already. The weights sum to the number of
    independent samples, which sets how far the covariance is shrunk.
    """
    ranges = fit_ranges(vectors)
    offset, scaled = _scale(vectors, order, ranges)
    n_samples = weights.sum()
    mass = np.bincount(labels, weights, n_classes)
    shares = mass / n_samples
    averaging = sparse.csr_array(
        (weights / mass[labels], (labels, np.arange(len(labels)))),
        shape=(n_classes, len(labels)),
        dtype=np.float32,
    )
    means = averaging @ scaled
    means = (means.toarray() if sparse.issparse(means) else means).astype(float)
    between = shares @ ((means - shares @ means) ** 2).sum(axis=1)

    if is_wide(vectors):
        basis, reduced = _reduce(scaled, labels, weights)
        reduced_means = averaging @ reduced
        covariance = _within_covariance(reduced, labels, weights, reduced_means)
        squares = (scaled * scaled).sum(axis=1, dtype=float)
        within = max(weights @ squares / n_samples - shares @ (means**2).sum(axis=1), 0)
    else:
        covariance = _within_covariance(scaled, labels, weights, means)
        within = covariance.trace()
    variances, axes = linalg.eigh(covariance, driver="evd")
    variances, axes = np.maximum(variances[::-1], 0), axes[:, ::-1]
    # A wide table gets less of a ridge: training sees only its reduction, and could not
    # make up for too much.
    share = 1 / n_samples if is_wide(vectors) else shrinkage(n_samples)
    # Classes of one graph, or of copies, have no spread but that between them.
    ridge = share * (within + between / n_samples)
    whitening = axes / np.sqrt(variances + ridge + 1e-6 * variances[0] + 1e-12)
    if is_wide(vectors):
        width = min(len(axes), max(n_components, n_classes + EXTRA_AXES))
        kept = ordered_axes(reduced_means @ whitening, shares, width)
        whitening = basis @ (whitening @ kept.T).astype(np.float32)
    return Frame(ranges, offset, scaled, means, whitening)


def _scale(vectors: Any, order: np.ndarray, ranges: Ranges) -> tuple[np.ndarray, Any]:
    """Clip and scale into float32, moving dense columns near zero to keep digits."""
    if sparse.issparse(vectors):
        scaled = ranges.clip(vectors[order])
        scaled.data *= ranges.scale[scaled.indices]
        return np.zeros_like(ranges.scale), scaled.astype(np.float32)
    offset = ranges.clip(vectors[:256]).mean(axis=0)
    scaled = np.empty(vectors.shape, np.float32)
    for rows in chunk_slices(len(order), CHUNK_CELLS // len(offset) + 1):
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
    for rows in chunk_slices(len(vectors), 2048):
        residuals = vectors[rows] - means[labels[rows]]
        residuals *= roots[rows, None]
        covariance += residuals.T @ residuals
    return covariance


def _reduce(
    vectors: Any, labels: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Find the directions that matter in a wide table.

    They span the Krylov space of the covariance, started from the class means. Like a
    truncated SVD it finds the leading principal directions, but it also holds the
    shrunk discriminants, which draw on all the others. The recurrence runs over the
    rows, and the table is only ever multiplied, so it stays sparse.

    Returns
    -------
    basis : ndarray of shape (n_features, n_directions)
        Orthonormal columns.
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
    directions, images = [], []
    for _ in range(np.clip(512 // block.shape[1], 10, KRYLOV_STEPS)):
        size = linalg.norm(block)
        for _ in range(2):  # once is not enough in floating point
            block = block - visited.T @ (visited @ block)
        block, lengths, _ = linalg.svd(block, full_matrices=False)
        block = block[:, lengths > 1e-6 * size]
        if not block.size:
            break
        visited = np.vstack([visited, block.T])
        directions.append((vectors.T @ (roots * block).astype(np.float32)).T)
        image = vectors @ directions[-1].T
        images.append(image - shares @ image)
        block = roots * images[-1]
    if not np.any(images and images[0]):
        return np.zeros((vectors.shape[1], 1), np.float32), np.zeros_like(roots)
    image = np.hstack(images)
    variances, axes = linalg.eigh(visited[1:] @ (roots * image), driver="evd")
    kept = variances > 1e-6 * variances[-1]
    axes = axes[:, kept] / np.sqrt(variances[kept])
    return np.vstack(directions).T @ axes.astype(np.float32), image @ axes
