"""What a map says about where each model point should appear among the data points."""

from __future__ import annotations

from itertools import combinations_with_replacement

import numpy as np
from scipy.spatial import KDTree
from scipy.special import gammaln

_TERM_SIZES = (1.0, 1.0, 0.5, 0.12)  # The prior size of the warp's terms, by degree.
_DOUBT = (
    12.0  # The deviance that a warp, or unequal noise, must explain to be believed.
)
_AMPLITUDES = 10.0 ** np.arange(-3, 6.5, 0.5)[:, None]  # of the warp, over the noise


def center_and_radius(points: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the mean and the root mean square radius, without any far-off points."""
    distances = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    typical = np.median(distances)
    core = points[distances <= 4 * typical] if typical else points
    return core.mean(axis=0), float(np.sqrt(core.var(axis=0).sum())) or 1.0


class Clouds:
    """Data points ``x`` and model points ``y``, scaled as the registration allows.

    The data is taken to cover a `share` of the model's volume.
    """

    def __init__(
        self, x: np.ndarray, y: np.ndarray, registration: str, share: float = 1.0
    ) -> None:
        (x_center, x_radius), (y_center, y_radius) = map(center_and_radius, (x, y))
        m, d = y.shape
        x_radius /= share ** (1 / d)
        if registration in ("none", "translation"):
            x_radius = y_radius
        if registration == "none":
            x_center = y_center
        self.x, self.y = (x - x_center) / x_radius, (y - y_center) / y_radius

        # Unrelated points are uniform in a box like the model's.
        core = self.y[np.square(self.y).sum(axis=1) <= 16]
        sides = np.sqrt(
            12 * np.linalg.eigvalsh(core.T @ core / len(core)).clip(0.1 / m)
        )
        self.log_volume = float(np.log(sides).sum() + np.log(share))
        spacing = np.exp((np.log(sides).sum() - np.log(m)) / d)
        gap = np.median(KDTree(self.y).query(self.y, 2)[0][:, 1]) if m > 1 else 0
        # On curves and in clusters, neighbours are closer than the box suggests.
        self.variance = 0.11 * spacing * np.clip(2 * gap, spacing / 4, spacing)

        counts = {"none": 0, "translation": d, "affine": d * (d + 1)}
        self._n_parameters = counts.get(registration, d * (d + 1) // 2 + 1)
        degrees = range(4 if d <= 3 else 2) if registration == "auto" else ()
        terms = [t for k in degrees for t in combinations_with_replacement(range(d), k)]
        self._basis = np.empty((m, len(terms)))
        for column, term in enumerate(terms):
            self._basis[:, column] = _TERM_SIZES[len(term)] * self.y[:, term].prod(
                axis=1
            )

    def evidence(
        self, assignment: np.ndarray, transform: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """Return the (n, m) log ratio of each data point's density to the background's.

        What `transform` leaves unexplained is Student noise, after a warp if the
        registration is "auto" and there are pairs enough to fit one. The second result
        is what the fitted parameters cost, in nats.
        """
        (m, d), x = self.y.shape, self.x
        nodes = np.flatnonzero(assignment < m)
        images, k = assignment[nodes], len(nodes)
        expected = self.y @ transform[:, :d].T + transform[:, d]
        residual = x[nodes] - expected[images]
        floor = self.variance * (1e-4 * k + 0.05)  # A prior sum of squares.
        if self._basis.size and k > 2 * d + 2:
            frame, warp, variance, charge = _regress(
                self._basis, images, residual, floor
            )
            x, expected = x @ frame, expected @ frame + warp
        else:
            squares = np.square(residual).sum() + floor + self.variance / (k + 1)
            variance = np.full((m, d), squares / (d * k + 1))
            charge = 0.0

        # Heavy tails catch strays, unless the noise is too great to tell any apart.
        degrees = 5 + 30 * min(1, variance.min() / self.variance) ** 2
        noise = np.exp(np.log(variance.min(axis=0)).mean())
        variance *= degrees - 1
        table = (
            np.hstack([x**2, x]) @ np.hstack([1 / variance, -2 * expected / variance]).T
        )
        table += (expected**2 / variance).sum(axis=1)
        np.log1p(table.clip(0, out=table), out=table)
        table *= -(degrees + d) / 2
        peak = gammaln((degrees + d) / 2) - gammaln(degrees / 2) + self.log_volume
        table += peak - np.log(np.pi * variance).sum(axis=1) / 2
        # Occam's factor: each parameter of the transform could have been about 1 away.
        return table, charge + self._n_parameters / 2 * np.log1p(k / noise)


def _regress(
    basis: np.ndarray, images: np.ndarray, residual: np.ndarray, floor: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Explain the residuals of the matched model points by Bayesian ridge regression.

    Return the principal axes of the noise, and along them the (m, d) predicted warp and
    variance; then the nats charged for what was believed. Each axis has its own warp
    and noise level, because between two views of a solid object, points stray along the
    epipolar lines and not across them. The warp and the noise at a matched point come
    from the other pairs alone.
    """
    k, d = residual.shape
    strength, axes = np.linalg.eigh(basis[images].T @ basis[images])
    strength, basis = strength.clip(0), basis @ axes
    used = basis[images]
    rest = residual - used @ (used.T @ residual / (strength[:, None] + 1e-2))
    frame = np.linalg.eigh(rest.T @ rest)[1]
    residual = residual @ frame

    # For each axis, the amplitude with the highest marginal likelihood.
    projected = used.T @ residual
    shrinkage = 1 / (strength + 1 / _AMPLITUDES)
    squares = np.square(residual).sum(axis=0) - shrinkage @ projected**2 + floor
    deviance = k * np.log(squares) + np.log1p(_AMPLITUDES * strength).sum(1)[:, None]
    deviance[0] -= _DOUBT / 2
    best = deviance.argmin(axis=0)
    noise, shrinkage = squares[best, range(d)] / k, shrinkage[best].T
    unequal = k * np.log(noise.mean() / noise).sum() > _DOUBT

    warp, leverage = basis @ (shrinkage * projected), basis**2 @ shrinkage
    inflation = 1 + leverage
    inflation[images] = 1 / (1 - leverage[images]).clip(1e-9)
    missed = (residual - warp[images]) * inflation[images]
    warp[images] = residual - missed
    noise = noise[None].repeat(len(basis), axis=0)
    own = np.square(missed) / inflation[images]
    noise[images] = np.maximum(k * noise[0] - own, floor) / (k - 1)
    if not unequal:
        noise = noise.mean(axis=1, keepdims=True)
    return frame, warp, noise * inflation, _DOUBT * (unequal / 2 + (best > 0).sum() / 4)
