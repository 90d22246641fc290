"""Minimising the loss plus a penalty: by L-BFGS, or as the paper does."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, OptimizeResult, minimize

from ._kde import STEPS_PER_BANDWIDTH, project, smooth
from ._objective import Objective

Smooth = Callable[[np.ndarray], tuple[float, np.ndarray]]

_PATIENCE = 3  # Iterations over which progress is judged, as single ones can stall.
_MEMORY = 8  # L-BFGS's past steps, each of them as large as all the maps.
# A damped step needs only a rough scale and solution.
_POWER_STEPS, _INNER_STEPS = 4, 8
# Damping falls gently after a good step, and rises fast after each of a few bad ones.
_FIRST_DAMPING, _MOST_DAMPING, _EASING, _BRAKING, _MAX_TRIES = 0.01, 1e6, 3, 8, 5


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
    recent = costs[-_PATIENCE - 1 :]
    return (
        len(recent) > _PATIENCE and recent[0] - recent[-1] < _PATIENCE * tol * costs[0]
    )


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
        options={"maxiter": max_iter, "ftol": 0, "gtol": 0, "maxcor": _MEMORY},
    )
    if len(costs) == 1:  # the first iteration found no way down
        costs.append(costs[0])
    return Solution(to_maps(result.x), costs, result.nit < max_iter)


class ClassDensity:
    """One class's log density at every node, and its Jacobian by that class's map."""

    def __init__(self, objective: Objective, own_map: np.ndarray, label: int) -> None:
        binned = objective.bin(own_map[None], label)
        self.vectors, self.densities = objective.vectors, binned.densities[0]
        n_components, n_points = self.densities.shape
        free = project(binned.maps[0], self.vectors) - binned.origins.T
        positions = np.clip(free, 1, n_points - 2)
        share = positions - np.floor(positions)
        cells = np.arange(n_components)[:, None] * n_points + positions.astype(np.intp)

        def pair(left: np.ndarray, right: np.ndarray) -> sparse.csr_array:
            """Weigh the two table points on either side of each position."""
            data = np.stack([left, right], axis=-1).ravel()
            indices = np.stack([cells, cells + 1], axis=-1).ravel()
            indptr = 2 * np.arange(cells.size + 1)
            shape = (cells.size, self.densities.size)
            return sparse.csr_array((data, indices, indptr), shape)

        inside = (positions == free).astype(free.dtype)
        own = inside * objective.shares * (objective.labels == label)
        log_tables = np.log(self.densities).ravel()
        self.read, self.rebin = pair(1 - share, share), pair(-own, own)
        self.rebin.eliminate_zeros()
        self.slopes = (pair(-inside, inside) @ log_tables).reshape(free.shape)
        self.values = (self.read @ log_tables).reshape(free.shape).sum(axis=0)

    def forward(self, step: np.ndarray) -> np.ndarray:
        """Return the first-order change in the log densities from a step of the map."""
        step = (step * STEPS_PER_BANDWIDTH).astype(self.slopes.dtype)
        moves = project(step, self.vectors)
        bins = (self.rebin.T @ moves.ravel()).reshape(self.densities.shape)
        tables = smooth(bins) / self.densities
        through_bins = (self.read @ tables.ravel()).reshape(moves.shape)
        return (self.slopes * moves + through_bins).sum(axis=0)

    def backward(self, pulls: np.ndarray) -> np.ndarray:
        """Apply the transpose of `forward`."""
        tables = self.read.T @ np.tile(pulls, len(self.slopes))
        bins = smooth(tables.reshape(self.densities.shape) / self.densities)
        through_bins = (self.rebin @ bins.ravel()).reshape(self.slopes.shape)
        moves = self.slopes * pulls + through_bins
        return moves @ self.vectors * STEPS_PER_BANDWIDTH


def levenberg_marquardt(
    objective: Objective,
    penalty: Penalty,
    start: np.ndarray,
    max_iter: int,
    tol: float,
    tick: Callable[[], object],
) -> Solution:
    """Minimise ``objective + penalty``, keeping only the steps that lower it.

    Each class's damping is a multiple of the leading eigenvalue of its ``J'J``; the
    multiple falls after a step that is kept, and rises after one that is not.
    """
    maps, labels = start, range(len(start))
    scores = np.stack([ClassDensity(objective, maps[c], c).values for c in labels])
    true = objective.labels, np.arange(scores.shape[1])
    roots = np.sqrt(objective.weights)
    damping = np.full(len(maps), _FIRST_DAMPING)

    def evaluate(maps: np.ndarray, scores: np.ndarray) -> tuple[float, np.ndarray]:
        posterior = objective.posterior(scores)
        loss = objective.weights @ (1 - posterior[true]) ** 2
        return float(loss) + penalty(maps), posterior

    cost, posterior = evaluate(maps, scores)
    costs = [cost]
    for _ in range(max_iter):
        for c in labels:
            density = ClassDensity(objective, maps[c], c)
            residuals = roots * (1 - posterior[true])
            gains = posterior[c] - (objective.labels == c)
            gains *= roots * posterior[true] / objective.temperature
            curvature = _leading_eigenvalue(density, gains, maps[c])
            own_penalty = penalty._replace(anchor=penalty.anchor[c])
            for _ in range(_MAX_TRIES):
                brake = damping[c] * curvature
                model = partial(_linearised, density, residuals, gains, brake, maps[c])
                new_maps, new_scores = maps.copy(), scores.copy()
                new_maps[c] = lbfgs(model, own_penalty, maps[c], _INNER_STEPS, 0).maps
                new_scores[c] = ClassDensity(objective, new_maps[c], c).values
                new_cost, new_posterior = evaluate(new_maps, new_scores)
                if new_cost < cost:
                    maps, scores = new_maps, new_scores
                    cost, posterior = new_cost, new_posterior
                    damping[c] /= _EASING
                    break
                damping[c] = min(damping[c] * _BRAKING, _MOST_DAMPING)
        costs.append(cost)
        tick()
        if cost == costs[-2] or has_settled(costs, tol):
            return Solution(maps, costs, True)
    return Solution(maps, costs, False)


def _linearised(
    density: ClassDensity,
    residuals: np.ndarray,
    gains: np.ndarray,
    damping: float,
    current: np.ndarray,
    proposed: np.ndarray,
) -> tuple[float, np.ndarray]:
    """Return ``|r + J step|^2 + damping |step|^2``, and its gradient."""
    step = proposed - current
    expected = residuals + gains * density.forward(step)
    value = float(expected @ expected) + damping * np.sum(step**2)
    return value, 2 * (density.backward(gains * expected) + damping * step)


def _leading_eigenvalue(
    density: ClassDensity, gains: np.ndarray, guess: np.ndarray
) -> float:
    """Estimate that of ``J'J`` by a few power steps; damping needs only its size."""
    size = np.linalg.norm(guess)
    for _ in range(_POWER_STEPS):
        if size < 1e-30:
            break
        guess = density.backward(gains**2 * density.forward(guess / size))
        size = np.linalg.norm(guess)
    return float(size)
