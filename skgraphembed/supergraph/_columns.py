"""Labels and real attributes as an exponential family, for nodes and edges alike.

A node or an edge becomes the vector ``[1, indicators, z, z**2]`` of its labels and its
standardised reals. Sums of such vectors are sufficient statistics, and the log ratio of
a fitted density to the background is linear in them.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

LOG_2PI = float(np.log(2 * np.pi))

# A value this many ranges away from the bulk of its column is a gross error.
_WILD = 50


class Spread(NamedTuple):
    """How much attributes vary within one node or edge of a supergraph."""

    label_strength: np.ndarray  # (n_indicators,) of the Dirichlet priors
    variance: np.ndarray  # (n_varying,) in standard units
    variance_strength: float  # the observations that it takes to outweigh that


def prior_strength(agreement: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """The strength s of a Beta or Dirichlet prior, by the method of moments.

    Two draws from one place have the correlation ``1 / (1 + s)``, which `agreement`
    over `chance` estimates.
    """
    correlation = np.clip((agreement + 1) / (chance + 2), 0.02, 0.98)
    return 1 / correlation - 1


def agreement(
    hits: np.ndarray, trials: np.ndarray, rate: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The covariance and variance of repeated Bernoulli draws, times their count."""
    excess = hits - trials * rate
    own = hits * (1 - 2 * rate) + trials * rate**2
    weight = 1 / np.maximum(trials, 1)
    return (excess**2 - own) * weight, trials * (trials - 1) * rate * (
        1 - rate
    ) * weight


class Columns(NamedTuple):
    """The attribute columns of nodes or of edges, with their background distribution.

    Columns that never vary tell places apart no better than the background does, so
    they are left out of the vectors.
    """

    frequencies: tuple[np.ndarray, ...]  # of the categories of each label column
    low: np.ndarray  # (n_reals,) the bulk of each real column
    high: np.ndarray
    center: np.ndarray
    scale: np.ndarray
    varies: np.ndarray
    guess: np.ndarray  # (n_reals,) the variance within a place, before any is seen

    @classmethod
    def fit(
        cls, codes: np.ndarray, n_categories: Sequence[int], reals: np.ndarray
    ) -> Self:
        """Learn the background from label `codes` and `reals`, a row for each item."""
        frequencies = tuple(
            (np.bincount(column[column >= 0], minlength=size) + 1) / (len(codes) + size)
            for column, size in zip(codes.T, n_categories, strict=True)
        )
        if not len(reals):
            reals = np.ones((1, reals.shape[1]))
        trim = len(reals) // 100 + (len(reals) >= 50)
        ordered = np.sort(reals, axis=0)
        low, high = ordered[trim], ordered[-1 - trim]
        flat = np.isclose(low, high, rtol=1e-9, atol=0)
        low, high = np.where(flat, ordered[0], low), np.where(flat, ordered[-1], high)
        varies = ~np.isclose(low, high, rtol=1e-9, atol=0)
        tame = _tamed(reals, low, high)
        scale = np.where(varies, tame.std(axis=0), 1.0)
        guess = np.full(len(scale), 0.3)
        return cls(frequencies, low, high, tame.mean(axis=0), scale, varies, guess)

    @property
    def frequency(self) -> np.ndarray:
        """The background probability of each indicator."""
        return np.concatenate([[], *(f for f in self.frequencies if len(f) > 1)])

    @property
    def parts(self) -> tuple[slice, slice, slice]:
        """Where a vector has its indicators, its z and its z**2."""
        start = 1 + sum(len(f) for f in self.frequencies if len(f) > 1)
        width = int(self.varies.sum())
        middle = start + width
        return slice(1, start), slice(start, middle), slice(middle, middle + width)

    def encode(
        self, codes: np.ndarray, reals: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each item's vector, and its log density under the background."""
        tame = _tamed(reals, self.low, self.high)
        z = ((tame - self.center) / self.scale)[:, self.varies]
        log_density = -(z**2 + LOG_2PI).sum(axis=1) / 2 - np.log(self.scale).sum()
        log_density -= 2 * np.log1p(np.abs(reals - tame) / self.scale).sum(axis=1)
        indicators = []
        for column, frequency in zip(codes.T, self.frequencies, strict=True):
            unseen = frequency.min(initial=0.01) / 2
            log_density += np.log(np.append(frequency, unseen))[column]
            if len(frequency) > 1:
                indicators.append(column[:, None] == np.arange(len(frequency)))
        return np.hstack([np.ones((len(z), 1)), *indicators, z, z**2]), log_density

    def spread(self, sums: np.ndarray) -> Spread:
        """Pool the variation within places, from `sums` of shape (n_places, width)."""
        sums = sums[sums[:, 0] > 1]
        count = sums[:, :1]
        labels, first, second = (sums[:, part] for part in self.parts)
        sizes = [len(f) for f in self.frequencies if len(f) > 1]
        column = np.repeat(np.arange(len(sizes)), sizes)
        terms = agreement(labels, count, self.frequency)
        strength = prior_strength(*(np.bincount(column, t.sum(axis=0)) for t in terms))
        scatter, freedom = np.maximum(second - first**2 / count, 0), count - 1
        variance = (scatter.sum(axis=0) + 2 * self.guess[self.varies]) / (
            freedom.sum() + 2
        )
        # How much more the places' variances differ than chi-squared variables would.
        excess = (scatter / variance - freedom) ** 2 - 2 * freedom
        spread = ((excess / (freedom + 2)).sum() + 4) / (
            freedom.sum() * len(variance) + 12
        )
        return Spread(strength[column], variance, float(2 / np.clip(spread, 0.01, 0.5)))

    def label_probability(self, sums: np.ndarray, spread: Spread) -> np.ndarray:
        """The probability of each indicator, from `sums` of shape (..., width)."""
        strength = spread.label_strength
        counts = sums[..., self.parts[0]] + strength * self.frequency
        return counts / (sums[..., :1] + strength)

    def gaussians(
        self, sums: np.ndarray, spread: Spread
    ) -> tuple[np.ndarray, np.ndarray]:
        """The predictive mean and variance of z, from `sums` of shape (..., width)."""
        _, first, second = (sums[..., part] for part in self.parts)
        count, within = sums[..., :1], spread.variance
        seen = np.maximum(count, 1)
        # Means shrink to the background's, unless they stand well clear of their noise.
        between = np.maximum((first / seen) ** 2 - 4 * within / seen, 1 - within)
        weight = count + within / np.maximum(between, 0.03)
        scatter = (
            np.maximum(second - first**2 / seen, 0) + spread.variance_strength * within
        )
        variance = scatter / (seen - 1 + spread.variance_strength) + within / weight
        return first / weight, variance

    def gains(
        self, probability: np.ndarray, mean: np.ndarray, variance: np.ndarray
    ) -> np.ndarray:
        """What a vector is multiplied by to give its log ratio to the background."""
        slope = mean / variance
        constant = -(slope * mean + np.log(variance)).sum(axis=-1, keepdims=True) / 2
        labels = np.log(probability / self.frequency)
        return np.concatenate(
            [constant, labels, slope, (1 - 1 / variance) / 2], axis=-1
        )

    def label_tables(self, sums: np.ndarray, spread: Spread) -> list[np.ndarray]:
        """Each label column's distribution, from `sums` of shape (..., width)."""
        probability = self.label_probability(sums, spread)
        tables, start = [], 0
        for size in map(len, self.frequencies):
            if size > 1:
                table = probability[..., start : start + size]
                start += size
            else:
                table = np.ones((*probability.shape[:-1], 1))
            tables.append(table / table.sum(axis=-1, keepdims=True))
        return tables

    def restore(self, z: np.ndarray) -> np.ndarray:
        """The real columns, in their own units, from the varying ones in standard."""
        full = np.zeros((*z.shape[:-1], len(self.center)))
        full[..., self.varies] = z
        return self.center + self.scale * full

    def means(self, sums: np.ndarray) -> np.ndarray:
        """The plain averages of the real columns, from `sums` of shape (..., width)."""
        return self.restore(sums[..., self.parts[1]] / np.maximum(sums[..., :1], 1))

    def values(self, sums: np.ndarray) -> np.ndarray:
        """The plain averages of the indicators, followed by those of the reals."""
        shares = sums[..., self.parts[0]] / np.maximum(sums[..., :1], 1)
        return np.concatenate([shares, self.means(sums)], axis=-1)


def _tamed(reals: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Bring gross errors back to the edge of the bulk."""
    clipped = np.clip(reals, low, high)
    return np.where(np.abs(reals - clipped) > _WILD * (high - low), clipped, reals)
