"""Minimising the loss plus a penalty on the maps."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, OptimizeResult, minimize

Smooth = Callable[[np.ndarray], tuple[float, np.ndarray]]


PATIENCE = 5


class Penalty(NamedTuple):
    """``strength`` times the l1 norm, or the squared l2 norm, of ``maps - anchor``."""

    strength: float
    anchor: np.ndarray
    l1: bool

    def __call__(self, maps: np.ndarray) -> float:
        shift = (maps - self.anchor).ravel()
        return self.strength * float(np.abs(shift).sum() if self.l1 else shift @ shift)


class Solution(NamedTuple):
    """The maps found, and the cost at the start and after each iteration."""

    maps: np.ndarray
    costs: list[float]
    converged: bool


def has_settled(costs: list[float], tol: float) -> bool:
    """Whether the last few iterations each gained under `tol` of the first cost."""
    recent = costs[-PATIENCE - 1 :]
    return len(recent) > PATIENCE and recent[0] - recent[-1] < PATIENCE * tol * costs[0]


def lbfgs(
    loss: Smooth,
    penalty: Penalty,
    start: np.ndarray,
    max_iter: int,
    tol: float,
    tick: Callable[[], object] = lambda: None,
) -> Solution:
    """Minimise ``loss + penalty`` by L-BFGS-B.

    An l1 penalty is made smooth by writing the maps as a difference of two
    non-negative arrays, whose bounds then give exact zeros.
    """
    shift = (start - penalty.anchor).ravel()
    costs: list[float] = []

    def to_maps(x: np.ndarray) -> np.ndarray:
        x = x[: shift.size] - x[shift.size :] if penalty.l1 else x
        return penalty.anchor + x.reshape(start.shape)

    def cost(x: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = loss(to_maps(x))
        gradient = gradient.ravel()
        if penalty.l1:
            value += penalty.strength * x.sum()
            gradient = np.r_[gradient, -gradient] + penalty.strength
        else:
            value += penalty.strength * (x @ x)
            gradient = gradient + 2 * penalty.strength * x
        if not costs:
            costs.append(float(value))
        return value, gradient

    def record(intermediate_result: OptimizeResult) -> None:
        costs.append(float(intermediate_result.fun))
        tick()
        if has_settled(costs, tol):
            raise StopIteration

    first = np.maximum(np.r_[shift, -shift], 0) if penalty.l1 else shift
    if max_iter == 0:
        return Solution(start, [cost(first)[0]], False)
    result = minimize(
        cost,
        first,
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(0, np.inf) if penalty.l1 else None,
        callback=record,
        options={"maxiter": max_iter, "ftol": 0, "gtol": 0, "maxcor": 8},
    )
    if len(costs) == 1:  # the first iteration found no way down
        costs.append(costs[0])
    return Solution(to_maps(result.x), costs, result.nit < max_iter)
