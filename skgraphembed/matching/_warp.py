"""What a map says about where each model point should appear among the data points."""

import math
from collections.abc import Iterator
from itertools import combinations_with_replacement
from typing import NamedTuple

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
# In squared radii. Or a mirror image would pass for noise across the mirror's line.
_LOOSEST_AXIS = 0.15
# Student's degrees of freedom: few catch strays, unless noise hides them and adds more.
_FEWEST_DEGREES, _NOISY_DEGREES = 10, 30
# Shapes are often upright, and many are symmetric. So these nats are charged for a turn
# of more than a tilt, a mirror image that was not asked for, and a stretch of the axes.
_TURN_CHARGE, _MIRROR_CHARGE, _STRETCH_CHARGE = 10.0, 4.0, 1.0
_TILT = 0.5  # In radians.
_FLAT = 1e-9  # A figure with less volume has no handedness.
_FORBIDDEN = 1e9  # Nats that no evidence outweighs.
_SAME_UNITS = 30  # Clouds that differ more in size or place share no frame.


def center_and_radius(points: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the mean and the root mean square radius, without any far-off points."""
    distances = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    typical = np.median(distances)
    core = points[distances <= _FAR_OFF * typical] if typical else points
    _, (center,), (radius,) = center_clouds(core)
    return center, float(radius) or 1.0


class Transform(NamedTuple):
    """A way to take model points to data points."""

    linear: np.ndarray
    shift: np.ndarray | float
    n_parameters: int  # that were fitted to the pairs
    charge: float  # in nats, for being unusual

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """Return where the `points` go."""
        return points @ self.linear.T + self.shift

    def price(self, n_pairs: int, noise: float) -> float:
        """Add Occam's factor: each parameter could have been about 1 away."""
        return self.charge + self.n_parameters / 2 * math.log1p(n_pairs / noise)


class Clouds:
    """Data points ``x`` and model points ``y``, scaled as the registration allows.

    The data is taken to cover a `share` of the model's volume.
    """

    def __init__(
        self,
        x: np.ndarray,
        y: np.ndarray,
        registration: str,
        reflection: bool | str = "auto",
        share: float = 1.0,
    ) -> None:
        (x_center, x_radius), (y_center, y_radius) = map(center_and_radius, (x, y))
        m, d = y.shape
        x_radius /= share ** (1 / d)
        self.warps = registration == "auto"
        kind = "similarity" if self.warps else registration
        self.registration = Registration(kind, reflect=bool(reflection))
        self._mirror_charge = _TURN_CHARGE if reflection else _FORBIDDEN
        self._mirror_charge += _MIRROR_CHARGE * (reflection == "auto")
        if not self.registration.scales:
            x_radius = y_radius
        if registration == "none":
            x_center = y_center
        self.x, self.y = (x - x_center) / x_radius, (y - y_center) / y_radius
        # The scale and shift that lay `y` as it was given, if they are worth a try.
        self.given = y_radius / x_radius, (y_center - x_center) / x_radius
        self.has_units = 1 / _SAME_UNITS < self.given[0] < _SAME_UNITS
        self.has_frame = self.has_units and abs(self.given[1]).max() < _SAME_UNITS
        self._fixed = list(self._fixed_transforms())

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

        n_degrees = len(_TERM_SIZES) if d <= _CUBIC_DIMENSIONS else 2
        degrees = range(n_degrees if self.warps else 0)
        terms = [t for k in degrees for t in combinations_with_replacement(range(d), k)]
        self._basis = np.empty((m, len(terms)))
        for column, term in enumerate(terms):
            monomial = self.y[:, term].prod(axis=1)
            self._basis[:, column] = _TERM_SIZES[len(term)] * monomial

    def _fixed_transforms(self) -> Iterator[Transform]:
        """Yield those that need no pairs: centre on centre, and the points as given."""
        upright, spread = np.eye(self.y.shape[1]), self.y.std(axis=0)
        yield Transform(upright, 0.0, 0, 0.0)
        if self.warps and spread.all():
            stretch = upright * self.x.std(axis=0) / spread
            yield Transform(stretch, 0.0, 0, _STRETCH_CHARGE)
        if self.has_frame:
            yield Transform(self.given[0] * upright, self.given[1], 0, 0.0)

    def _simplest(self, x: np.ndarray, y: np.ndarray, richest: np.ndarray) -> Transform:
        """Choose a transform from matched points `y` to `x`, up to the `richest` fit.

        Each must earn its parameters and its charge.
        """
        (k, d), top = x.shape, self.registration
        linear, shift = richest[:, :d], richest[:, d]
        charge = self._turn_charge(linear) if top.turns else 0.0
        options = [*self._fixed, Transform(linear, shift, top.n_parameters(d), charge)]
        if top.kind in ("rigid", "similarity") and linear.any():
            turn = linear * math.sqrt(d / np.vdot(linear, linear))
            options.append(Transform(turn, 0.0, d * (d - 1) // 2, charge))
        if k and top.kind != "none":
            options += self._upright_fits(x, y)

        def cost(transform: Transform) -> float:
            misses = transform(y) - x
            squares = np.vdot(misses, misses) + self._floor(k)
            price = transform.price(k, squares / (k * d + 1))
            return k * d / 2 * math.log(squares) + price

        return min(options, key=cost)

    def _upright_fits(self, x: np.ndarray, y: np.ndarray) -> Iterator[Transform]:
        """Yield the best shift of `y` to `x`, and the best with a change of size."""
        x_mean, y_mean, d = x.mean(axis=0), y.mean(axis=0), x.shape[1]
        if self.has_units:
            size = self.given[0]
            yield Transform(size * np.eye(d), x_mean - size * y_mean, d, 0.0)
        if self.registration.scales and (size := np.vdot(x - x_mean, y - y_mean)) > 0:
            size /= np.square(y - y_mean).sum()
            yield Transform(size * np.eye(d), x_mean - size * y_mean, d + 1, 0.0)

    def _turn_charge(self, linear: np.ndarray) -> float:
        """Return the nats by which a linear map is less likely than an upright one."""
        if np.linalg.det(linear) < 0:
            return self._mirror_charge
        size = np.sqrt(np.square(linear).sum() * len(linear)) + 1e-12
        squared_angle = len(linear) * (1 - linear.trace() / size)
        return min(squared_angle / (2 * _TILT**2), _TURN_CHARGE)

    def _floor(self, k: int) -> float:
        return self.variance * (_PAIR_NOISE * k + _BASE_NOISE)

    def evidence(
        self, node_map: np.ndarray, transform: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """Return the (n, m) log ratio of each data point's density to the background's.

        What `transform`, or a simpler one, leaves unexplained is Student noise, after a
        warp if the registration is "auto" and there are pairs enough to fit one. The
        second result is what the fitted parameters cost, in nats.
        """
        (m, d), x = self.y.shape, self.x
        nodes = np.flatnonzero(node_map >= 0)
        partners, k = node_map[nodes], len(nodes)
        simplest = self._simplest(x[nodes], self.y[partners], transform)
        expected = simplest(self.y)
        residual = x[nodes] - expected[partners]
        floor = self._floor(k)
        if self._basis.size and k > 2 * d + 2:
            frame, warp, variance, charge = _regress(
                self._basis, partners, residual, floor
            )
            x, expected = x @ frame, expected @ frame + warp
            # A warp can turn a thin figure over, and must then pay as a mirror does.
            if _is_mirrored(self.y[partners], expected[partners] @ frame.T):
                simplest = simplest._replace(charge=self._mirror_charge)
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
        return table, charge + simplest.price(k, noise)


def _is_mirrored(points: np.ndarray, images: np.ndarray) -> bool:
    """Tell whether the best affine map between them changes the handedness."""
    cross = (points - points.mean(axis=0)).T @ images
    return bool(np.linalg.det(cross) < -_FLAT * len(points) ** len(cross))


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
    unequal &= noise.max() < _LOOSEST_AXIS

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
