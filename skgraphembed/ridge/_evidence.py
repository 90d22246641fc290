"""The weights of the views and the ridge, by the marginal likelihood of a sample.

Ridge regression is a Gaussian process whose covariance is the sum of the views'
kernels, each times its variance, and of noise. MacKay's updates find those variances.
"""

import numpy as np
from scipy import linalg, sparse

from ._solvers import gram_matrix, weigh_kernel

_SAMPLED_ROWS = 768  # The cost is cubic, and more rows barely move the weights.
_N_UPDATES = 8
_FIRST_NOISE = 1 / 3  # Of the targets' variance; the views share the rest equally.
_PRIOR_FREEDOM = 2  # The degrees of freedom that say that all views are equal.
_LEAST_SPREAD = 1e-3  # Of a view's mean square, so that rounding is never blown up.
# Near-duplicates make the training graphs look easier than new ones are, so the ridge
# is this multiple of the noise. Its bounds keep the systems well conditioned.
_CAUTION, _ALPHA_RANGE = 2, (0.01, 100)
_LEAST_ALPHA_PER_ROW = 1e-5  # Or descent would take ever more passes on clean data.


def weigh_views(
    table: sparse.csr_array, views: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the views' shares of the kernel, the factors that give those, and alpha.

    `views` has each column's view. The shares sum to 1, as does the kernel's variance.
    The `weights` sum to the effective number of rows.
    """
    # Weights say which rows matter, not which are noisy. So they draw the sample, in
    # which all rows are then equal.
    priorities = weights / (1 - np.random.default_rng(0).random(len(weights)))
    rows = np.sort(np.argsort(-priorities)[: min(_SAMPLED_ROWS, round(weights.sum()))])
    kernels, spreads = _kernels(table[rows].tocsc(), views)
    targets = targets[rows] - targets[rows[0]]  # so that a constant is exactly 0
    targets -= targets.mean(axis=0)
    scale = np.sqrt((targets**2).mean(axis=0))
    targets = targets[:, scale > 0] / scale[scale > 0]

    noise = _FIRST_NOISE
    variances = np.full(len(kernels), (1 - noise) / len(kernels))
    for _ in range(_N_UPDATES if targets.size else 0):
        variances, noise = _update(kernels, targets, variances, noise)
    shares = variances / variances.sum()
    alpha = np.clip(_CAUTION * noise / variances.sum(), *_ALPHA_RANGE)
    alpha = max(alpha, _LEAST_ALPHA_PER_ROW * weights.sum())
    return shares, shares / spreads, float(alpha)


def _kernels(
    columns: sparse.csc_array, views: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each view's centred kernel, divided by its spread; and those spreads."""
    kernels, spreads = [], []
    for view in range(views.max() + 1):
        gram = gram_matrix(columns, (views == view).astype(float))
        kernel = weigh_kernel(gram, np.ones(len(gram)))
        spread = max(kernel.trace(), _LEAST_SPREAD * gram.trace()) / len(gram) or 1.0
        kernels.append(kernel / spread)
        spreads.append(spread)
    return np.array(kernels), np.array(spreads)


def _update(
    kernels: np.ndarray, targets: np.ndarray, variances: np.ndarray, noise: float
) -> tuple[np.ndarray, float]:
    """Set each variance to what its part explains, over its degrees of freedom."""
    n_rows, n_targets = targets.shape
    covariance = np.tensordot(variances, kernels, 1)
    covariance[np.diag_indices(n_rows)] += noise
    lower = linalg.lapack.dpotri(linalg.cholesky(covariance.T, overwrite_a=True))[0].T
    dual = linalg.blas.dsymm(1.0, lower.T, targets)
    explained = variances**2 * np.einsum("vnk,nk->v", kernels @ dual, dual)
    traces = 2 * kernels.reshape(len(kernels), -1) @ lower.ravel()
    freedom = variances * (traces - np.einsum("vii,ii->v", kernels, lower))
    variances = (explained + _PRIOR_FREEDOM * variances.mean()) / (
        n_targets * freedom + _PRIOR_FREEDOM
    )
    noise *= noise * (dual**2).sum() / (n_targets * (n_rows - 1 - freedom.sum()))
    return variances, max(noise, variances.sum() * _ALPHA_RANGE[0] / _CAUTION)
