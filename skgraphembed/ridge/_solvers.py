"""Weighted ridge regression in the dual, for several weightings of the rows at once.

With the kernel ``K = X diag(variances) X'``, the coefficients are
``diag(variances) X' dual``. For the roots `r` of the weights, ``dual = r * u``, where::

    (P diag(r) K diag(r) P + alpha) u = P (r * targets)

and `P` projects out `r`, which frees the intercept. A weight of 0 holds a row out.
"""

import numpy as np
from scipy import linalg, sparse

from .._utils import chunk_slices
from ._coordinate_descent import descend

_COMMON_SHARE = 1 / 16  # Columns in more rows than this multiply faster when dense.
_CHUNK_COLUMNS = 2048
# Factorising beats iterating up to so many rows, times the root of the number of
# targets, as long as the kernel fits in memory.
_DIRECT_ROWS, _MOST_DIRECT_ROWS = 800, 6000


def gram_matrix(table: sparse.csc_array, scales: np.ndarray) -> np.ndarray:
    """The dot products of the rows in float64, once each column is scaled."""
    counts, n_rows = np.diff(table.indptr) * (scales != 0), table.shape[0]
    is_common = counts > _COMMON_SHARE * n_rows

    def scaled(columns: np.ndarray) -> sparse.csc_array:
        part: sparse.csc_array = table[:, columns]
        part.data = part.data * scales[columns].repeat(counts[columns])
        return part

    rare = scaled(np.flatnonzero((counts > 0) & ~is_common))
    gram: np.ndarray = (rare @ rare.T).toarray()
    common = np.flatnonzero(is_common)
    for chunk in chunk_slices(len(common), _CHUNK_COLUMNS):
        block = scaled(common[chunk]).toarray()
        gram += block @ block.T
    return gram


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
    """Solve for each row of `weightings`: the first, and copies with more zeros.

    Returns the duals, and the scores ``K @ dual``, which lack the intercept. Both have
    the shape (n_weightings, n_rows, n_targets).
    """
    n_rows, n_targets = targets.shape
    is_small = n_rows <= min(_DIRECT_ROWS * n_targets**0.5, _MOST_DIRECT_ROWS)
    solver = _factorize if is_small else descend
    return solver(table, variances, targets, weightings, alpha)


def _factorize(
    table: sparse.csr_array,
    variances: np.ndarray,
    targets: np.ndarray,
    weightings: np.ndarray,
    alpha: float,
) -> tuple[np.ndarray, np.ndarray]:
    kernel = gram_matrix(table.tocsc(), np.sqrt(variances))
    roots = np.sqrt(weightings[0])
    system = weigh_kernel(kernel, roots)
    system[np.diag_indices_from(system)] += alpha
    inverse = linalg.inv(system, overwrite_a=True, check_finite=False, assume_a="pos")
    inverse -= np.outer(roots, roots / (alpha * (roots @ roots)))  # This applies P.
    mean = np.average(targets, axis=0, weights=weightings[0])
    solution = inverse @ (roots[:, None] * (targets - mean))
    # To hold rows out is to constrain their part of the solution to be zero.
    duals = np.zeros((len(weightings), *targets.shape))
    for dual, weights in zip(duals, weightings, strict=True):
        held = np.flatnonzero(weights < weightings[0])
        forces = np.linalg.solve(inverse[np.ix_(held, held)], solution[held])
        dual[:] = np.sqrt(weights)[:, None] * (solution - inverse[held].T @ forces)
    return duals, kernel @ duals
