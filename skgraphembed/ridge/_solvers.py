"""Weighted ridge regression in the dual, for several weightings of the rows at once.

With the kernel ``K = X diag(variances) X'``, the coefficients are
``diag(variances) X' dual``. For the roots `r` of the weights, ``dual = r * u``, where::

    (P diag(r) K diag(r) P + alpha) u = P (r * targets)

and `P` projects out `r`, which leaves the intercept free. A weight of 0 holds a row out.
"""

from collections.abc import Callable

import numpy as np
from scipy import linalg, sparse

from .._utils import chunk_slices

_COMMON_SHARE = 1 / 16  # Columns in more rows than this multiply faster when dense.
_CHUNK_CELLS = 2**22
# Factorising beats iterating up to so many rows, times the root of the number of
# targets, as long as the kernel fits in memory.
_DIRECT_ROWS, _MOST_DIRECT_ROWS = 800, 6000
_TOLERANCE, _MAX_ITER = 0.01, 500  # Scores have settled at this relative residual.
_CHUNK_SYSTEMS = 64  # So many share a pass over the table.
_N_LANDMARKS = 192  # More cost as much as the iterations that they save.
_RANK_TOLERANCE = 1e-6  # Of the largest eigenvalue; single precision cannot see below.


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
    return solver(table, variances, targets, np.sqrt(weightings), alpha)


def _factorize(
    table: sparse.csr_array,
    variances: np.ndarray,
    targets: np.ndarray,
    root_weights: np.ndarray,
    alpha: float,
) -> tuple[np.ndarray, np.ndarray]:
    kernel = gram_matrix(table @ sparse.diags_array(np.sqrt(variances)))
    duals = np.zeros((len(root_weights), *targets.shape))
    for dual, roots in zip(duals, root_weights, strict=True):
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
    root_weights: np.ndarray,
    alpha: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Run conjugate gradients on the table itself, for all the systems side by side."""
    variances = variances.astype(np.float32)[:, None]

    def apply_kernel(duals: np.ndarray) -> np.ndarray:
        flat = np.hstack(list(duals), dtype=np.float32)
        for chunk in chunk_slices(flat.shape[1], _CHUNK_SYSTEMS):
            flat[:, chunk] = table @ (variances * (table.T @ flat[:, chunk]))
        return np.stack(np.hsplit(flat, len(duals)))

    precondition = _nystroem_inverse(table, variances, root_weights, alpha)
    roots, tiny = root_weights[..., None], np.finfo(float).tiny
    residual = center(roots * targets, roots)
    solution, scores = np.zeros_like(residual), np.zeros_like(residual)
    direction = precondition(residual)
    size = _dot(residual, direction)
    enough = _TOLERANCE**2 * size
    for _ in range(_MAX_ITER):
        if (size <= enough).all():
            break
        product = apply_kernel(roots * direction)
        image = center(roots * product, roots) + alpha * direction
        step = size / (_dot(direction, image) + tiny)
        solution += step * direction
        scores += step * product
        residual -= step * image
        descent = precondition(residual)
        previous, size = size, _dot(residual, descent)
        direction = descent + size / (previous + tiny) * direction
    return roots * solution, scores


def _nystroem_inverse(
    table: sparse.csr_array,
    variances: np.ndarray,
    root_weights: np.ndarray,
    alpha: float,
) -> Callable[[np.ndarray], np.ndarray]:
    """What solves the systems for a kernel of low rank, whose diagonal is the true one."""
    landmarks, _ = priority_sample(root_weights[0] ** 2, _N_LANDMARKS)
    blocks = (
        table[landmarks[chunk]].T
        for chunk in chunk_slices(len(landmarks), _CHUNK_SYSTEMS)
    )
    cross = np.hstack(
        [table @ (variances * x.toarray("C")) for x in blocks], dtype=float
    )
    values, axes = linalg.eigh(cross[landmarks])
    kept = values > _RANK_TOLERANCE * values[-1]
    factor = cross @ (axes[:, kept] / np.sqrt(values[kept]))
    squares = sparse.csr_array(
        (table.data**2, table.indices, table.indptr), table.shape
    )
    missed = np.maximum(squares @ variances[:, 0] - (factor**2).sum(axis=1), 0)
    diagonals = root_weights**2 * missed + alpha

    # Woodbury's identity. A constant column, without a penalty, is the intercept.
    factor = np.column_stack([factor, np.ones(len(factor))])
    penalty, inverses = np.diag(np.append(np.ones(kept.sum()), 0)), []
    for scale in root_weights / np.sqrt(diagonals):
        scaled = scale[:, None] * factor
        inverses.append(linalg.inv(penalty + scaled.T @ scaled))
    pulls, cores = (root_weights / diagonals)[..., None], np.array(inverses)

    def precondition(residual: np.ndarray) -> np.ndarray:
        loads = cores @ np.tensordot(factor, pulls * residual, (0, 1)).swapaxes(0, 1)
        spread = np.tensordot(factor, loads, (1, 1)).swapaxes(0, 1)
        result: np.ndarray = residual / diagonals[..., None] - pulls * spread
        return result

    return precondition
