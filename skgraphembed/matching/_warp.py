"""What a map says about where each model point should appear among the data points."""

from itertools import combinations_with_replacement

import numpy as np
from scipy.spatial import KDTree
from scipy.special import gammaln

from ..graph import center_clouds
from ._engine import Registration

_FAR_OFF = 4  # Radii beyond which a point is a stray, and no part of its cloud's shape.
_LEAST_THICKNESS = 0.1  # Of a flat cloud's box: a variance, times the number of points.
_FIRST_VARIANCE = 0.11  # In squared spacings: noise of a third of the way to the next.
_CLOSEST_GAP = 0.25  # Of the spacing, so that repeated points leave some noise.
# Prior squares, so that exact copies stay finite.
_PAIR_NOISE, _BASE_NOISE = 1e-4, 0.05
_TERM_SIZES = 1.0, 1.0, 0.5, 0.12  # The prior size of the warp's terms, by degree.
# Beyond these a cubic has too many terms, and the warp is affine.
_CUBIC_DIMENSIONS = 3
_AMPLITUDES = 10.0 ** np.arange(-3, 6.5, 0.5)[:, None]  # of the warp, over the noise
_AXIS_RIDGE = 1e-2  # Of the nearly free fit whose residuals show the noise's axes.
# Nats for an axis's warp, and unequal noise, which they must explain to be believed.
_WARP_CHARGE, _UNEQUAL_CHARGE = 3.0, 6.0
# Student's degrees of freedom: few catch strays, unless noise hides them and adds more.
_FEWEST_DEGREES, _NOISY_DEGREES = 5, 30


def center_and_radius(points: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the mean and the root mean square radius, without any far-off points."""
    distances = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    typical = np.median(distances)
    core = points[distances <= _FAR_OFF * typical] if typical else points
    _, (center,), (radius,) = center_clouds(core)
    return center, float(radius) or 1.0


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
        core = self.y[np.square(self.y).sum(axis=1) <= _FAR_OFF**2]
        spread = np.linalg.eigvalsh(core.T @ core / len(core))
        sides = np.sqrt(12 * spread.clip(_LEAST_THICKNESS / m))
        self.log_volume = float(np.log(sides).sum() + np.log(share))
        spacing = np.exp((np.log(sides).sum() - np.log(m)) / d)
        gap = np.median(KDTree(self.y).query(self.y, 2)[0][:, 1]) if m > 1 else 0
        # On curves and in clusters, neighbours are closer than the box suggests.
        self.variance = (
            _FIRST_VARIANCE
            * spacing
            * np.clip(2 * gap, _CLOSEST_GAP * spacing, spacing)
        )

        auto = registration == "auto"
        kind = "similarity" if auto else registration
        self._n_parameters = Registration(kind).n_parameters(d)
        degrees = (
            range(len(_TERM_SIZES) if d <= _CUBIC_DIMENSIONS else 2) if auto else ()
        )
        terms = [t for k in degrees for t in combinations_with_replacement(range(d), k)]
        self._basis = np.empty((m, len(terms)))
        for column, term in enumerate(terms):
            monomial = self.y[:, term].prod(axis=1)
            self._basis[:, column] = _TERM_SIZES[len(term)] * monomial

    def evidence(
        self, node_map: np.ndarray, transform: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """Return the (n, m) log ratio of each data point's density to the background's.

        What `transform` leaves unexplained is Student noise, after a warp if the
        registration is "auto" and there are pairs enough to fit one. The second result
        is what the fitted parameters cost, in nats.
        """
        (m, d), x = self.y.shape, self.x
        nodes = np.flatnonzero(node_map >= 0)
        partners, k = node_map[nodes], len(nodes)
        expected = self.y @ transform[:, :d].T + transform[:, d]
        residual = x[nodes] - expected[partners]
        floor = self.variance * (_PAIR_NOISE * k + _BASE_NOISE)
        if self._basis.size and k > 2 * d + 2:
            frame, warp, variance, charge = _regress(
                self._basis, partners, residual, floor
            )
            x, expected = x @ frame, expected @ frame + warp
        else:
            squares = np.square(residual).sum() + floor + self.variance / (k + 1)
            variance = np.full((m, d), squares / (d * k + 1))
            charge = 0.0

        blur = min(1, variance.min() / self.variance)
        degrees = _FEWEST_DEGREES + _NOISY_DEGREES * blur**2
        noise = np.exp(np.log(variance.min(axis=0)).mean())
        variance *= degrees - 1
        factors = np.hstack([1 / variance, -2 * expected / variance])
        table = np.hstack([x**2, x]) @ factors.T
        table += (expected**2 / variance).sum(axis=1)
        np.log1p(table.clip(0, out=table), out=table)
        table *= -(degrees + d) / 2
        peak = gammaln((degrees + d) / 2) - gammaln(degrees / 2) + self.log_volume
        table += peak - np.log(np.pi * variance).sum(axis=1) / 2
        # Occam's factor: each parameter of the transform could have been about 1 away.
        return table, charge + self._n_parameters / 2 * np.log1p(k / noise)


def _regress(
    basis: np.ndarray, partners: np.ndarray, residual: np.ndarray, floor: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Explain the residuals of the matched model points by Bayesian ridge regression.

    Return the principal axes of the noise, and along them the (m, d) predicted warp and
    variance; then the nats charged for what was believed. Each axis has its own warp
    and noise level, because between two views of a solid object, points stray along the
    epipolar lines and not across them. The warp and the noise at a matched point come
    from the other pairs alone.
    """
    k, d = residual.shape
    strength, axes = np.linalg.eigh(basis[partners].T @ basis[partners])
    strength, basis = strength.clip(0), basis @ axes
    used = basis[partners]
    rest = residual - used @ (used.T @ residual / (strength[:, None] + _AXIS_RIDGE))
    frame = np.linalg.eigh(rest.T @ rest)[1]
    residual = residual @ frame

    # For each axis, the amplitude with the highest marginal likelihood.
    projected = used.T @ residual
    shrinkage = 1 / (strength + 1 / _AMPLITUDES)
    squares = np.square(residual).sum(axis=0) - shrinkage @ projected**2 + floor
    deviance = k * np.log(squares) + np.log1p(_AMPLITUDES * strength).sum(1)[:, None]
    deviance[0] -= 2 * _WARP_CHARGE
    best = deviance.argmin(axis=0)
    noise, shrinkage = squares[best, range(d)] / k, shrinkage[best].T
    unequal = k * np.log(noise.mean() / noise).sum() > 2 * _UNEQUAL_CHARGE

    warp, leverage = basis @ (shrinkage * projected), basis**2 @ shrinkage
    inflation = 1 + leverage
    inflation[partners] = 1 / (1 - leverage[partners]).clip(1e-9)
    missed = (residual - warp[partners]) * inflation[partners]
    warp[partners] = residual - missed
    noise = noise[None].repeat(len(basis), axis=0)
    own = np.square(missed) / inflation[partners]
    noise[partners] = np.maximum(k * noise[0] - own, floor) / (k - 1)
    if not unequal:
        noise = noise.mean(axis=1, keepdims=True)
    charge = _WARP_CHARGE * np.count_nonzero(best) + (_UNEQUAL_CHARGE if unequal else 0)
    return frame, warp, noise * inflation, charge
