"""Dual coordinate descent, for ridge regressions whose kernel is too large to hold.

With noisy targets a few passes over the table suffice, however many rows it has.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._utils import chunk_slices, jit

_TOLERANCE, _MAX_PASSES = 0.03, 200  # The first bounds the scores' relative error.
_CHUNK_SYSTEMS = 64  # So many share a pass over the table.
_CALL_ROWS = 1024  # Keeps a kernel call short.


def descend(
    table: sparse.csr_array,
    variances: np.ndarray,
    targets: np.ndarray,
    weightings: np.ndarray,
    alpha: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Do what `solve` does. Each pair of a weighting and a target is one system."""
    rows = _center_rows(table, variances, weightings[0])
    # Each row is visited in proportion to its curvature, which converges fastest.
    curvatures = weightings[0] * rows.squares + alpha
    visits = np.arange(len(targets)).repeat(
        np.rint(curvatures / curvatures.mean()).clip(1).astype(int)
    )
    weights = weightings.T.repeat(targets.shape[1], axis=1)
    goals = np.tile(targets, len(weightings))
    goals -= np.average(goals, axis=0, weights=weights)
    duals, scores = np.zeros_like(goals), np.zeros_like(goals)
    for chunk in chunk_slices(goals.shape[1], _CHUNK_SYSTEMS):
        dual = _run_passes(
            rows, visits, goals[:, chunk].copy(), weights[:, chunk].copy(), alpha
        )
        # Duals that sum to zero need no centring.
        dual -= weights[:, chunk] * dual.sum(axis=0) / weights[:, chunk].sum(axis=0)
        coef = table.T @ dual.astype(np.float32) * rows.variances[:, None]
        duals[:, chunk], scores[:, chunk] = dual, table @ coef
    shape = len(targets), len(weightings), -1
    return duals.reshape(shape).swapaxes(0, 1), scores.reshape(shape).swapaxes(0, 1)


class _CenteredRows(NamedTuple):
    """A CSR table less its mean row, which is not subtracted, to keep it sparse."""

    data: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray
    variances: np.ndarray
    # The kernel is the uncentred one, less both rows' shifts, plus 1 for an intercept.
    shifts: np.ndarray
    squares: np.ndarray  # the kernel's diagonal


def _center_rows(
    table: sparse.csr_array, variances: np.ndarray, weights: np.ndarray
) -> _CenteredRows:
    variances, shares = variances.astype(np.float32), weights / weights.sum()
    shifts = (table @ (variances * (shares.astype(np.float32) @ table))).astype(float)
    shifts -= shares @ shifts / 2
    indices = table.indices.astype(np.int32, copy=False).view(np.uint32)
    arrays = table.data, indices, table.indptr, variances
    return _CenteredRows(*arrays, shifts, _squares(*arrays) - 2 * shifts + 1)


@jit
def _squares(
    data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, variances: np.ndarray
) -> np.ndarray:
    """The diagonal of the uncentred kernel; a row may list a column several times."""
    squares, dense = np.zeros(len(indptr) - 1), np.zeros(len(variances), np.float32)
    for row in range(len(squares)):
        entries, total = range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])), 0.0
        for j in entries:
            dense[indices[j]] += data[j]
        for j in entries:
            total += variances[indices[j]] * dense[indices[j]] ** 2
            dense[indices[j]] = 0
        squares[row] = total
    return squares


def _run_passes(
    rows: _CenteredRows,
    visits: np.ndarray,
    goals: np.ndarray,
    weights: np.ndarray,
    alpha: float,
) -> np.ndarray:
    """Return the duals; they, `goals` and `weights` have a column for each system."""
    dual, errors = np.zeros_like(goals), np.zeros_like(goals)
    coef = np.zeros((len(rows.variances), goals.shape[1]), np.float32)
    enough = _TOLERANCE**2 * (weights * goals**2).sum(axis=0)
    rng = np.random.default_rng(0)
    for _ in range(_MAX_PASSES):
        sums = np.array([dual.sum(axis=0), rows.shifts @ dual])
        for chunk in chunk_slices(len(order := rng.permutation(visits)), _CALL_ROWS):
            _visit(*rows, order[chunk], goals, weights, alpha, dual, coef, sums, errors)
        if (errors.sum(axis=0) <= enough).all():
            break
    return dual


@jit
def _visit(
    data: np.ndarray,
    indices: np.ndarray,
    indptr: np.ndarray,
    variances: np.ndarray,
    shifts: np.ndarray,
    squares: np.ndarray,
    order: np.ndarray,
    goals: np.ndarray,
    weights: np.ndarray,
    alpha: float,
    dual: np.ndarray,
    coef: np.ndarray,
    sums: np.ndarray,
    errors: np.ndarray,
) -> None:
    """Solve for each row's duals in turn, and note its part of the duality gap."""
    n_systems = coef.shape[1]
    work = np.empty(n_systems, np.float32)
    for row in order:
        values = data[indptr[row] : indptr[row + 1]]
        columns = indices[indptr[row] : indptr[row + 1]]
        work[:] = 0
        for j in range(len(values)):
            value, column = values[j], columns[j]
            for k in range(n_systems):
                work[k] += value * coef[column, k]
        for k in range(n_systems):
            score = work[k] + (1 - shifts[row]) * sums[0, k] - sums[1, k]
            slope = weights[row, k] * (goals[row, k] - score) - alpha * dual[row, k]
            errors[row, k] = slope**2 / weights[row, k] if slope else 0
            work[k] = slope / (weights[row, k] * squares[row] + alpha)
            dual[row, k] += work[k]
            sums[0, k] += work[k]
            sums[1, k] += work[k] * shifts[row]
        for j in range(len(values)):
            value, column = values[j] * variances[columns[j]], columns[j]
            for k in range(n_systems):
                coef[column, k] += value * work[k]
