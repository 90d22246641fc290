"""Small operations on arrays, most of them on groups of rows laid end to end.

Group ``g`` owns the rows ``offsets[g]:offsets[g + 1]``.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

type Table = np.ndarray | sparse.csr_array

_GOLDEN_RATIO = (1 + 5**0.5) / 2  # Its multiples spread most evenly, modulo 1.


def make_offsets(sizes: Sequence[int] | np.ndarray) -> np.ndarray:
    """Where each group starts, and where the last one stops."""
    offsets = np.zeros(len(sizes) + 1, dtype=np.int64)
    offsets[1:] = sizes
    return offsets.cumsum()


def group_of_row(offsets: np.ndarray) -> np.ndarray:
    """The group that each row is in."""
    return np.arange(len(offsets) - 1).repeat(offsets[1:] - offsets[:-1])


def rows_of_groups(offsets: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The rows of some `groups`, in their order."""
    starts = offsets[groups]
    lengths = offsets[groups + 1] - starts
    shifts = (starts - lengths.cumsum() + lengths).repeat(lengths)
    return shifts + np.arange(len(shifts))


def rank_in_group(groups: np.ndarray) -> np.ndarray:
    """For each entry of `groups`, how many equal ones come before it."""
    order = np.argsort(groups, kind="stable")
    ordered = groups[order]
    rank = np.empty(len(groups), dtype=np.intp)
    rank[order] = np.arange(len(groups)) - np.searchsorted(ordered, ordered)
    return rank


def fair_quota(sizes: np.ndarray, budget: int) -> int:
    """Return the most rows that any group may keep within `budget`; at least 1."""
    sizes = np.sort(sizes)
    # With the quota at each size in turn, what the groups from there on could share.
    shares = (budget - (sizes.cumsum() - sizes)) // np.arange(len(sizes), 0, -1)
    short = shares < sizes
    return max(1, int(shares[short.argmax()] if short.any() else sizes[-1]))


def fair_sample(groups: np.ndarray, budget: int) -> np.ndarray:
    """About `budget` random rows, in order; small groups are kept whole."""
    order = np.random.default_rng(0).permutation(len(groups))
    quota = fair_quota(np.bincount(groups), budget)
    return np.sort(order[rank_in_group(groups[order]) < quota])


def deal_folds(groups: np.ndarray, n_folds: int) -> np.ndarray:
    """Deal out each group's rows in turn. A row that is alone in its group gets -1."""
    shared = np.flatnonzero(np.bincount(groups)[groups] > 1)
    folds = np.full(len(groups), -1)
    folds[shared[np.argsort(groups[shared], kind="stable")]] = (
        np.arange(len(shared)) % n_folds
    )
    return folds


def effective_weights(weights: np.ndarray) -> np.ndarray:
    """Scale weights to sum to the number of samples that they are worth (Kish's)."""
    weights = weights / weights.max()
    return np.asarray(weights * (weights.sum() / (weights @ weights)))


def one_hot(codes: np.ndarray, widths: Sequence[int] | np.ndarray) -> np.ndarray:
    """A block of indicators for each column of `codes`; -1 gives a block of zeros."""
    columns = [column for column, width in enumerate(widths) for _ in range(width)]
    values = [value for width in widths for value in range(width)]
    return codes.take(np.array(columns, dtype=np.intp), axis=1) == values


def n_trimmed(n_rows: int) -> int:
    """How many rows may be outliers at each end: 1%, or up to 3 of a short table."""
    return max(n_rows // 100, min(n_rows // 20, 3))


def trimmed_range(table: np.ndarray, n_cut: int | None = None) -> np.ndarray:
    """The ends of each column, of shape (2, n_columns), without its outliers."""
    n_cut = n_trimmed(len(table)) if n_cut is None else n_cut
    return np.sort(table.T)[:, [n_cut, -1 - n_cut]].T


def spread_nodes(vectors: np.ndarray, offsets: np.ndarray, quota: int) -> np.ndarray:
    """Return up to `quota` rows of each graph, whatever order its nodes came in.

    Nodes are ranked along one fixed direction, and taken at even intervals. The
    intervals' phase moves from graph to graph, so that no rank is favoured.
    """
    sizes = np.diff(offsets)
    direction = np.random.default_rng(0).random(vectors.shape[1])
    order = np.lexsort(
        (np.einsum("ij,j->i", vectors, direction), group_of_row(offsets))
    )
    counts = np.minimum(sizes, quota)
    graph = group_of_row(starts := make_offsets(counts))
    ranks = np.arange(len(graph)) - starts[graph]
    phases = (0.5 + graph * _GOLDEN_RATIO) % 1
    places = ((ranks + phases) * sizes[graph] / counts[graph]).astype(np.intp)
    return order[offsets[graph] + places]
