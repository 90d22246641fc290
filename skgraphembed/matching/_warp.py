"""What a map says about where each model point should appear among the data points."""

from __future__ import annotations

from itertools import combinations_with_replacement

import numpy as np
from scipy.spatial import KDTree
from scipy.special import gammaln

T = dict(tail=6.0, amp=(1.0, 1.0, 0.3, 0.1), sig=0.33, shrink=0.1)
_AMPLITUDES = 10.0 ** np.arange(-3, 6.5, 0.5)[:, None]  # of the warp, over the noise


def center_and_radius(points: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the mean and the root mean square radius, without any far-off points."""
    distances = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    typical = np.median(distances)
    core = points[distances <= 4 * typical] if typical else points
    return core.mean(axis=0), float(np.sqrt(core.var(axis=0).sum())) or 1.0


class Clouds:
    """Data points ``x`` and model points ``y``, scaled as far as the registration allows."""

    def __init__(self, x: np.ndarray, y: np.ndarray, registration: str) -> None:
        (x_center, x_radius), (y_center, y_radius) = map(center_and_radius, (x, y))
        if registration in ("none", "translation"):
            x_radius = y_radius
        if registration == "none":
            x_center = y_center
        self.x, self.y = (x - x_center) / x_radius, (y - y_center) / y_radius
        m, d = y.shape

        # Unrelated points are uniform in a box like the model's.
        core = self.y[np.square(self.y).sum(axis=1) <= 16]
        sides = np.sqrt(12 * np.linalg.eigvalsh(core.T @ core / len(core)).clip(0.1 / m))
        self.log_volume = float(np.log(sides).sum())
        spacing = np.exp((self.log_volume - np.log(m)) / d)
        gap = np.median(KDTree(self.y).query(self.y, 2)[0][:, 1]) if m > 1 else 0
        # On curves and in clusters, neighbours are closer than the box suggests.
        self.variance = T["sig"]**2 * spacing * np.clip(2 * gap, spacing / 4, spacing)

        degrees = range(4 if d <= 3 else 2) if registration == "auto" else ()
        terms = [t for k in degrees for t in combinations_with_replacement(range(d), k)]
        self._basis = np.empty((m, len(terms)))
        for column, term in enumerate(terms):
            self._basis[:, column] = T["amp"][len(term)] * self.y[:, term].prod(axis=1)

    def evidence(self, assignment: np.ndarray, transform: np.ndarray) -> np.ndarray:
        """Return the (n, m) log ratio of each data point's density to the background's.

        What `transform` leaves unexplained is a cubic warp plus heavy-tailed noise. Both
        have their own size along each principal direction, because between two views of
        a solid object, points stray along the epipolar lines and not across them. A
        matched model point is predicted from the other pairs alone.
        """
        m, d = self.y.shape
        nodes = np.flatnonzero(assignment < m)
        images, k = assignment[nodes], len(nodes)
        expected = self.y @ transform[:, :d].T + transform[:, d]
        residual = self.x[nodes] - expected[images]
        floor = self.variance * (1e-4 * k + 0.05)  # A prior sum of squares.
        x = self.x

        if self._basis.size and k > 2 * d + 2:
            basis = self._basis[images]
            strength, axes = np.linalg.eigh(basis.T @ basis)
            strength, basis = strength.clip(0), self._basis @ axes
            used = basis[images]
            rest = residual - used @ ((used.T @ residual) / (strength + 1e-2)[:, None])
            frame = np.linalg.eigh(rest.T @ rest)[1]
            x, expected, residual = x @ frame, expected @ frame, residual @ frame

            # For each direction, the amplitude with the highest marginal likelihood.
            projected = used.T @ residual
            shrinkage = 1 / (strength + 1 / _AMPLITUDES)
            squares = np.square(residual).sum(axis=0) - shrinkage @ projected**2 + floor
            charge = np.log1p(_AMPLITUDES * strength).sum(axis=1, keepdims=True)
            best = (k * np.log(squares) + charge).argmin(axis=0)
            noise, shrinkage = squares[best, range(d)] / k, shrinkage[best].T
            warp, leverage = basis @ (shrinkage * projected), basis**2 @ shrinkage
            inflation = 1 + leverage
            inflation[images] = 1 / (1 - leverage[images])
            warp[images] = residual - (residual - warp[images]) * inflation[images]
            expected, variance = expected + warp, noise * inflation
        else:
            squares = np.square(residual).sum() + floor + self.variance / (k + 1)
            variance = np.full((m, d), squares / (d * k + 1))

        tail = T["tail"]
        variance = variance * (tail - 1)
        table = (
            np.hstack([x**2, x]) @ np.hstack([1 / variance, -2 * expected / variance]).T
        )
        table += (expected**2 / variance).sum(axis=1)
        np.log1p(table.clip(0, out=table), out=table)
        table *= -(tail + d) / 2
        table += (
            gammaln((tail + d) / 2)
            - gammaln(tail / 2)
            - np.log(np.pi * variance).sum(axis=1) / 2
            + self.log_volume
        )
        return table
