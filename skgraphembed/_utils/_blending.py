"""Stand-ins for the rows of a table, so that a model need not keep the rows themselves.

Near rows of one class form a group. Its stand-ins have the group's mean and covariance
and nothing else of it, as in the condensation of Aggarwal and Yu.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

GROUP_ROWS = 4  # The fewest in a group, from as many sources, if its class has so many.
_LARGEST_GROUP = 32  # Bounds the cost when the rows come from few sources.


def blending(
    points: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    sources: np.ndarray,
    is_new: np.ndarray,
) -> tuple[sparse.csr_array, np.ndarray]:
    """Return the matrix that turns rows into their stand-ins, and their weights.

    `points` say which rows are near, and `sources` which graph each came from. Old rows
    are stand-ins already, and are blended again only to hide a few new ones.
    """
    weights, order, blocks = weights.astype(float), [], []
    for label in np.unique(labels):
        own = labels == label
        if len(np.unique(sources[own & is_new])) >= GROUP_ROWS:
            order.append(np.flatnonzero(own & ~is_new))
            blocks.append(sparse.diags_array(np.ones(len(order[-1]))))
            own &= is_new
        for rows in _groups(np.flatnonzero(own), points, sources):
            order.append(rows)
            if is_new[rows].any():
                shares = weights[rows] / weights[rows].sum()
                blocks.append(_mixing(points[rows], shares))
                weights[rows] = weights[rows].mean()
            else:
                blocks.append(np.eye(len(rows)))
    place = np.concatenate(order)
    mixing = sparse.block_diag([sparse.coo_array(block) for block in blocks], "coo")
    entries = (
        mixing.data,
        (place[mixing.row].astype(np.int32), place[mixing.col].astype(np.int32)),
    )
    matrix = sparse.csr_array(entries, mixing.shape)
    matrix.eliminate_zeros()
    return matrix, weights


def _groups(
    rows: np.ndarray, points: np.ndarray, sources: np.ndarray
) -> Iterator[np.ndarray]:
    """Halve the rows along their widest axis, as a k-d tree does."""
    rows = rows[
        np.argsort(points[rows, points[rows].var(axis=0).argmax()], kind="stable")
    ]
    halves = rows[: len(rows) // 2], rows[len(rows) // 2 :]
    if min(len(set(sources[half].tolist())) for half in halves) < GROUP_ROWS:
        if len(rows) <= _LARGEST_GROUP:
            yield rows
            return
        halves = rows[::2], rows[1::2]
    for half in halves:
        yield from _groups(half, points, sources)


def _mixing(points: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Keep a group's principal components, each spread over the rows as a cosine."""
    n_rows, roots = len(shares), np.sqrt(shares)
    mean = np.tile(shares, (n_rows, 1))
    if n_rows <= 2:  # Two rows would follow from their mean and covariance.
        return mean
    deviations = roots[:, None] * (np.eye(n_rows) - mean)
    scatter = deviations @ points @ points.T @ deviations.T
    # The direction of `roots` holds no deviation, and is put last so as to be left out.
    scatter -= (scatter.trace() + 1) * np.outer(roots, roots)
    components = np.linalg.eigh(scatter)[1][:, :0:-1]
    components *= np.where(components.max(axis=0) < -components.min(axis=0), -1, 1)
    angles = np.outer(np.arange(n_rows) + 0.5, np.arange(1, n_rows)) * np.pi / n_rows
    mixing: np.ndarray = mean + np.sqrt(2) * np.cos(angles) @ components.T @ deviations
    return mixing
