"""One ridge regression on weighted views, fitted at once or a batch at a time."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from .._utils import (
    blending,
    chunk_slices,
    effective_weights,
    fair_sample,
)
from ._evidence import weigh_views
from ._solvers import solve

MEMORY_ROWS, _MEMORY_ROWS_PER_CLASS = 1024, 16  # Enough to weigh the views again.
_MEMORY_ENTRIES = 2**22  # Rows get fuller as they are blended, and then fewer are kept.
_N_DIRECTIONS = 16  # Random ones, enough to tell which rows are near.
_CHUNK_ROWS = 4096  # Bounds the copy that a product in float64 makes.


class Ridge(NamedTuple):
    """A fitted regression."""

    coef: np.ndarray  # (n_columns, n_targets), float32
    intercept: np.ndarray  # (n_targets,)
    view_weights: np.ndarray  # (n_views,), summing to 1
    alpha: float

    def predict(self, table: sparse.csr_array) -> np.ndarray:
        """Score rows in float64, at a cost that does not depend on the columns."""
        entries = table.data.astype(float), np.arange(table.nnz), table.indptr
        summer = sparse.csr_array(entries, (table.shape[0], table.nnz))
        scores: np.ndarray = summer @ self.coef[table.indices] + self.intercept
        return scores

    def named_weights(self, views: tuple[str, ...]) -> dict[str, float]:
        """The weight of each view, by name."""
        return dict(zip(views, self.view_weights.tolist(), strict=False))


class Rows(NamedTuple):
    """What a regression learns from; all fields but the last have a row a graph."""

    table: sparse.csr_array
    targets: np.ndarray  # (n_rows, n_targets)
    weights: np.ndarray
    labels: np.ndarray  # classes, which are remembered apart; or zeros
    settled: np.ndarray | None = None  # the coefficients due to rows that are gone

    def join(self, later: Rows) -> Rows:
        """Return these rows followed by others, whose table may have more columns."""
        table, n_new = self.table, later.table.shape[1] - self.table.shape[1]
        shape = table.shape[0], later.table.shape[1]
        table = sparse.csr_array((table.data, table.indices, table.indptr), shape)
        return Rows(
            sparse.vstack([table, later.table], format="csr"),
            np.concatenate([self.targets, later.targets]),
            np.concatenate([self.weights, later.weights]),
            np.concatenate([self.labels, later.labels]),
            None
            if self.settled is None
            else np.pad(self.settled, [(0, n_new), (0, 0)]),
        )

    def remember(self, fit: Fit, n_new: int) -> tuple[Self, np.ndarray]:
        """Keep blends of a bounded sample of the rows; also say which rows those were.

        The others leave their part of the coefficients behind, as in block coordinate
        descent on the dual. The last `n_new` rows have not been blended before.
        """
        n_rows = len(self.labels)
        budget = max(MEMORY_ROWS, _MEMORY_ROWS_PER_CLASS * (self.labels.max() + 1))
        kept = fair_sample(
            self.labels, min(budget, _MEMORY_ENTRIES * n_rows // self.table.nnz + 1)
        )
        gone = np.isin(np.arange(n_rows), kept, invert=True)[:, None]
        table, labels = self.table[kept], self.labels[kept]
        shape = table.shape[1], _N_DIRECTIONS
        points = table @ np.random.default_rng(0).standard_normal(shape, np.float32)
        mixing, weights = blending(
            points.astype(float),
            self.weights[kept],
            labels,
            kept,
            kept >= n_rows - n_new,
        )
        return self._replace(
            table=mixing.astype(np.float32) @ table,
            targets=mixing @ self.targets[kept],
            weights=weights,
            labels=labels,
            settled=_coefficients(self, gone * fit.dual, fit.variances),
        ), kept

    def summary(self, ridge: Ridge) -> Rows:
        """One mean row, which lets later batches go on from the coefficients of all."""
        total = self.weights.sum(keepdims=True)
        shares = self.weights / total
        mean = sparse.csr_array(shares[None].astype(np.float32) @ self.table)
        return Rows(
            mean, shares[None] @ self.targets, total, self.labels[:1], ridge.coef
        )


class Fit(NamedTuple):
    """A regression, and what else its training found."""

    ridge: Ridge
    fitted: np.ndarray  # each row's scores
    held_out: np.ndarray  # the same, from the fit without its fold
    dual: np.ndarray  # (n_rows, n_targets)
    variances: np.ndarray  # (n_columns,), of the prior on the coefficients


def fit_ridge(rows: Rows, views: np.ndarray, folds: np.ndarray | None = None) -> Fit:
    """Minimise ``sum(weights * errors**2) + alpha * sum(coef**2 / variances)``.

    `views` has each column's view, whose columns share a variance. Rows with one number
    in `folds` are held out together, and those with -1 never.
    """
    table, weights = rows.table, effective_weights(rows.weights)
    folds = np.full(len(weights), -1) if folds is None else folds
    known = 0 if rows.settled is None else table @ rows.settled
    residuals = rows.targets - known
    # The first weighting has all the rows, and each of the others lacks a fold.
    weightings = np.vstack(
        [weights, weights * (folds != np.arange(folds.max() + 1)[:, None])]
    )
    shares, factors, alpha = weigh_views(table, views, residuals, weights)
    duals, scores = solve(table, factors[views], residuals, weightings, alpha)
    intercepts = np.einsum("wn,wnk->wk", weightings, residuals - scores)
    intercepts /= weightings.sum(axis=1, keepdims=True)
    scores += known + intercepts[:, None]
    held_out = scores[folds + 1, np.arange(len(folds))]
    coef = _coefficients(rows, duals[0], factors[views])
    ridge = Ridge(coef, intercepts[0], shares, alpha)
    return Fit(ridge, scores[0], held_out, duals[0], factors[views])


def _coefficients(rows: Rows, dual: np.ndarray, variances: np.ndarray) -> np.ndarray:
    coef = np.zeros((len(variances), dual.shape[1]))
    for chunk in chunk_slices(len(dual), _CHUNK_ROWS):
        coef += rows.table[chunk].T @ dual[chunk]
    coef *= variances[:, None]
    return np.asarray(coef if rows.settled is None else coef + rows.settled, np.float32)
