"""Weighted ridge regression in the dual, for several weightings of the rows at once.

With the kernel ``K = X diag(variances) X'``, the coefficients are
``diag(variances) X' dual``. For the roots `r` of the weights, ``dual = r * u``, where::

    (P diag(r) K diag(r) P + alpha) u = P (r * targets)

and `P` projects out `r`, which leaves the intercept free. A weight of 0 holds a row out.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from .._utils import chunk_slices, jit

_COMMON_SHARE = 1 / 16  # Columns in more rows than this multiply faster when dense.
_CHUNK_CELLS = 2**22
# Factorising beats iterating up to so many rows, times the root of the number of
# targets, as long as the kernel fits in memory.
_DIRECT_ROWS, _MOST_DIRECT_ROWS = 800, 6000
_TOLERANCE, _MAX_PASSES = 0.03, 200  # The first bounds the scores' relative error.
_CHUNK_SYSTEMS = 64  # So many share a pass over the table.
_CALL_ROWS = 1024  # Keeps a kernel call short.


def gram_matrix(table: sparse.csr_array) -> np.ndarray:
    """The dot products of the rows, in float64."""
    columns, n_rows = sparse.csc_array(table, dtype=float), table.shape[0]
    counts = np.diff(columns.indptr)
    is_common = counts > _COMMON_SHARE * n_rows
    rare, common = columns[:, (counts > 0) & ~is_common], columns[:, is_common]
    gram: np.ndarray = (rare @ rare.T).toarray()
    for chunk in chunk_slices(common.shape[1], _CHUNK_CELLS // n_rows):
        block = common[:, chunk].toarray()
        gram += block @ block.T
    return gram


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The dot products of matching columns, in stacks of matrices."""
    products: np.ndarray = (first * second).sum(axis=-2, keepdims=True)
    return products


def center(values: np.ndarray, roots: np.ndarray) -> np.ndarray:
    """Project the column `roots` out of each column of `values`."""
    return values - roots * (_dot(roots, values) / _dot(roots, roots))


def priority_sample(weights: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Draw rows, the heavy ones first; also return the weights that they stand for."""
    priorities = weights / (1 - np.random.default_rng(0).random(len(weights)))
    order = np.argsort(-priorities)
    rows = np.sort(order[:size])
    return rows, np.maximum(weights[rows], priorities[order[size:]].max(initial=0))


def weigh_kernel(kernel: np.ndarray, roots: np.ndarray) -> np.ndarray:
    """The matrix ``P diag(r) K diag(r) P``."""
    shares = roots**2 / (roots @ roots)
    means = kernel @ shares
    means -= shares @ means / 2
    weighed = kernel - means
    weighed -= means[:, None]
    weighed *= roots
    weighed *= roots[:, None]
    return weighed


def solve(
    table: sparse.csr_array,
    variances: np.ndarray,
    targets: np.ndarray,
    weightings: np.ndarray,
    alpha: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Solve for each row of `weightings`.

    Returns the duals, and the scores ``K @ dual``, which lack the intercept. Both have
    the shape (n_weightings, n_rows, n_targets).
    """
    n_rows, n_targets = targets.shape
    is_small = n_rows <= min(_DIRECT_ROWS * n_targets**0.5, _MOST_DIRECT_ROWS)
    solver = _factorize if is_small else _iterate
    return solver(table, variances, targets, weightings, alpha)


def _factorize(
    table: sparse.csr_array,
    variances: np.ndarray,
    targets: np.ndarray,
    weightings: np.ndarray,
    alpha: float,
) -> tuple[np.ndarray, np.ndarray]:
    kernel = gram_matrix(table @ sparse.diags_array(np.sqrt(variances)))
    duals = np.zeros((len(weightings), *targets.shape))
    for dual, roots in zip(duals, np.sqrt(weightings), strict=True):
        rows = np.flatnonzero(roots)
        system = weigh_kernel(kernel[np.ix_(rows, rows)], roots[rows])
        system[np.diag_indices_from(system)] += alpha
        factor = linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)
        r = roots[rows, None]
        dual[rows] = r * linalg.cho_solve(factor, center(r * targets[rows], r))
    return duals, kernel @ duals


def _iterate(
    table: sparse.csr_array,
    variances: np.ndarray,
    targets: np.ndarray,
    weightings: np.ndarray,
    alpha: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Run coordinate descent on the table itself, for many systems side by side.

    Its passes do not grow with the rows, as those of conjugate gradients do.
    """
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
        dual = _descend(
            rows, visits, goals[:, chunk].copy(), weights[:, chunk].copy(), alpha
        )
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
    # The kernel is the uncentred one, less either row's shift, plus 1 for the intercept.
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


def _descend(
    rows: _CenteredRows,
    visits: np.ndarray,
    goals: np.ndarray,
    weights: np.ndarray,
    alpha: float,
) -> np.ndarray:
    """Return the duals, which like `goals` and `weights` have a column for each system."""
    dual, errors = np.zeros_like(goals), np.zeros_like(goals)
    coef = np.zeros((len(rows.variances), goals.shape[1]), np.float32)
    enough = _TOLERANCE**2 * (weights * goals**2).sum()
    rng = np.random.default_rng(0)
    for _ in range(_MAX_PASSES):
        sums = np.array([dual.sum(axis=0), rows.shifts @ dual])
        for chunk in chunk_slices(len(order := rng.permutation(visits)), _CALL_ROWS):
            _visit(*rows, order[chunk], goals, weights, alpha, dual, coef, sums, errors)
        if errors.sum() <= enough:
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
