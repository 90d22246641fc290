"""The conditional logit that calibrates the classifiers."""

import numpy as np
from scipy.special import log_softmax

_IMAGINED_MISTAKES = 0.5  # Keep the weights finite when there is no real one.


def conditional_logit(
    evidence: np.ndarray,
    base: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    *,
    expected: np.ndarray,
    firmness: np.ndarray,
    bounds: list[tuple[float, float]],
) -> tuple[np.ndarray, float]:
    """Fit ``softmax(base + evidence @ theta[:k] + theta[k:])`` to the classes `y`.

    Parameters
    ----------
    evidence : ndarray of shape (n_samples, n_classes, k)
        The case for each class, of `k` kinds.
    base : ndarray of shape (n_classes,)
        The logits without evidence.
    y, weights : ndarray of shape (n_samples,)
        Class indices, and what each sample counts for.
    expected, firmness, bounds : sequences of length k + n_classes
        The mean and precision of a Gaussian prior on `theta`, and its limits.

    Returns
    -------
    theta : ndarray of shape (k + n_classes,)
        The weight of each kind of evidence, and then the bias of each class.
    trust : float
        The share of the fit that is not luck, which gains a unit of deviance a kind.
    """
    from scipy.optimize import minimize

    _, n_classes, k = evidence.shape
    doubt = _IMAGINED_MISTAKES / max(weights.sum(), 1)
    targets = (1 - doubt) * (y[:, None] == np.arange(n_classes))
    targets = weights[:, None] * (targets + doubt / n_classes)
    units = np.append(1 / (evidence.std(axis=1).mean(axis=0) + 1), np.ones(n_classes))

    def cost(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        theta = scaled * units
        log_probability = log_softmax(evidence @ theta[:k] + theta[k:] + base, axis=1)
        error = weights[:, None] * np.exp(log_probability) - targets
        pull = firmness * (theta - expected)
        gradient = np.append(np.einsum("gc,gck->k", error, evidence), error.sum(axis=0))
        value = pull @ (theta - expected) / 2 - (targets * log_probability).sum()
        return value, (gradient + pull) * units

    best = minimize(cost, expected, jac=True, bounds=bounds)
    explained = max(2 * (cost(np.zeros_like(expected))[0] - best.fun), 1)
    return units * best.x, explained / (explained + k)
