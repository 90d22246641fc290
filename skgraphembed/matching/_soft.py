"""Graduated assignment: annealing a soft assignment with slack."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np


def soft_assign(log_odds: np.ndarray, n_balancings: int) -> np.ndarray:
    """Scale ``exp(log_odds)`` until each row and column, with its slack, sums to one.

    The slack entries, which stand for unmatched nodes, have log odds 0.
    """
    top = log_odds.max(axis=1, initial=0)
    odds = np.exp(np.maximum(log_odds - top[:, None], -40))
    slack = np.exp(-np.minimum(top, 40))
    columns = np.ones(odds.shape[1], odds.dtype)
    for _ in range(n_balancings):
        rows = 1 / (odds @ columns + slack)
        columns = 1 / (rows @ odds + 1)
    odds *= columns
    odds /= (odds.sum(axis=1) + slack)[:, None]
    return odds


def anneal(
    gradient: Callable[[np.ndarray], np.ndarray],
    soft: np.ndarray,
    betas: Iterable[float],
    n_balancings: int,
) -> np.ndarray:
    """Reassign by the objective's `gradient`, once at each inverse temperature."""
    for beta in betas:
        soft = soft_assign(float(beta) * gradient(soft), n_balancings)
    return soft
