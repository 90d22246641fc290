"""The paper's solver: damped Gauss-Newton steps, one class's map at a time."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse

from ._objective import Objective, project
from ._solvers import Penalty, Solution, has_settled, lbfgs
from ._tables import STEPS_PER_BANDWIDTH, smooth

POWER_STEPS = 4
INNER_STEPS = 8
MAX_TRIES = 5


class ClassDensity:
    """One class's log density at every node, and its Jacobian by that class's map."""

    def __init__(self, objective: Objective, own_map: np.ndarray, label: int) -> None:
        chart = objective.chart(own_map[None], label)
        self.vectors, self.densities = objective.vectors, chart.densities[0]
        n_components, n_points = self.densities.shape
        free = project(chart.maps[0], self.vectors) - chart.origins.T
        positions = np.clip(free, 1, n_points - 2)
        share = positions - np.floor(positions)
        cells = np.arange(n_components)[:, None] * n_points + positions.astype(np.intp)

        def pair(left: np.ndarray, right: np.ndarray) -> sparse.csr_array:
            """Weigh the two table points on either side of each position."""
            return sparse.csr_array(
                (
                    np.stack([left, right], axis=-1).ravel(),
                    np.stack([cells, cells + 1], axis=-1).ravel(),
                    2 * np.arange(cells.size + 1),
                ),
                shape=(cells.size, self.densities.size),
            )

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
    damping = np.full(len(maps), 0.01)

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
            for _ in range(MAX_TRIES):
                model = partial(
                    _linearised,
                    density,
                    residuals,
                    gains,
                    damping[c] * curvature,
                    maps[c],
                )
                new_maps, new_scores = maps.copy(), scores.copy()
                new_maps[c] = lbfgs(model, own_penalty, maps[c], INNER_STEPS, 0).maps
                new_scores[c] = ClassDensity(objective, new_maps[c], c).values
                new_cost, new_posterior = evaluate(new_maps, new_scores)
                if new_cost < cost:
                    maps, scores = new_maps, new_scores
                    cost, posterior = new_cost, new_posterior
                    damping[c] /= 3
                    break
                damping[c] = min(damping[c] * 8, 1e6)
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
    for _ in range(POWER_STEPS):
        if size < 1e-30:
            break
        guess = density.backward(gains**2 * density.forward(guess / size))
        size = np.linalg.norm(guess)
    return float(size)
