"""Labels and real attributes as an exponential family, for nodes and edges alike.

A node or an edge becomes the vector ``[1, indicators, z, z**2]`` of its labels and its
standardised reals. Sums of such vectors are sufficient statistics, and the log ratio of
a fitted density to the background is linear in them.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from .._utils import one_hot, trimmed_range
from ..matching._engine import channels

LOG_2PI = float(np.log(2 * np.pi))

# A value this many ranges away from the bulk of its column is a gross error.
_WILD = 50
_TRIMMED_ROWS = 50  # The bulk lacks 1% at each end, and one row more from so many on.
_UNSEEN_LABEL = 0.01  # It gets half of this, or of the rarest label's share if less.
_CORRELATIONS = 0.02, 0.98  # Data can always move a prior, and never quite erase it.
# A guess within a place, and the rows it is worth.
_FIRST_VARIANCE, _FIRST_COUNT = 0.3, 2
# How the places' variances differ: a prior sum and count, and bounds on the estimate.
_UNEVEN_SUM, _UNEVEN_COUNT, _UNEVENNESS = 4, 12, (0.01, 0.5)
# Squared standard errors from the background, past which a mean stands.
_CLEAR_MEAN = 4
_LEAST_BETWEEN = 0.03  # The variance between places, even if all seems to lie within.
# The squared z-scores of agreement past which a column counts. A guide of the search
# always does, a follower once aligned graphs are seen to agree on it.
GUIDE, FOLLOWER, IGNORED = 0.0, 9.0, np.inf
_LEAST_RELEVANCE = 1e-9  # Keeps a prior's strength finite.
# Of the pooled variance. Or a constant, like a correlation matrix's diagonal, would
# earn more with every graph, and make one large supergraph look better than two.
_TIGHTEST_PLACE = 0.25
_HIGHEST_FLOOR = 0.5  # Of a variance, so that a mostly constant column can still tell.


class Spread(NamedTuple):
    """How much attributes vary within one node or edge of a supergraph."""

    label_strength: np.ndarray  # (n_indicators,) of the Dirichlet priors
    variance: np.ndarray  # (n_varying,) in standard units
    variance_strength: float  # the observations that it takes to outweigh that
    least_variance: np.ndarray  # (n_varying,)
    relevance: np.ndarray  # (n_varying,) from 0, which leaves the background, to 1


def prior_strength(agreement: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """The strength s of a Beta or Dirichlet prior, by the method of moments.

    Two draws from one place have the correlation ``1 / (1 + s)``, which `agreement`
    over `chance` estimates.
    """
    correlation = np.clip((agreement + 1) / (chance + 2), *_CORRELATIONS)
    return 1 / correlation - 1


def agreement(
    hits: np.ndarray, trials: np.ndarray, rate: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The covariance and variance of repeated Bernoulli draws, times their count."""
    excess = hits - trials * rate
    own = hits * (1 - 2 * rate) + trials * rate**2
    weight = 1 / np.maximum(trials, 1)
    variance = trials * (trials - 1) * rate * (1 - rate)
    return (excess**2 - own) * weight, variance * weight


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
    floor: np.ndarray  # (n_reals,) the least variance, for columns that repeat values
    label_hurdle: np.ndarray  # (n_label_columns,) GUIDE, FOLLOWER or IGNORED
    hurdle: np.ndarray  # (n_reals,) likewise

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
        n_cut = len(reals) // 100 + (1 if len(reals) >= _TRIMMED_ROWS else 0)
        bulk = trimmed_range(reals, n_cut)
        whole = [reals.min(axis=0), reals.max(axis=0)]
        low, high = np.where(np.isclose(bulk[0], bulk[1], 1e-9, 0), whole, bulk)
        varies = ~np.isclose(low, high, rtol=1e-9, atol=0)
        sound = _without_errors(reals, low, high)
        scale = np.where(varies, sound.std(axis=0), 1.0)
        guess = np.full(len(scale), _FIRST_VARIANCE)
        return cls(
            frequencies,
            low,
            high,
            sound.mean(axis=0),
            scale,
            varies,
            guess,
            floor=np.minimum(2 * _tie_probability(reals) ** 2, _HIGHEST_FLOOR),
            label_hurdle=np.full(len(frequencies), GUIDE),
            hurdle=np.full(len(scale), GUIDE),
        )

    @property
    def widths(self) -> list[int]:
        """The number of indicators of each label column."""
        return [len(f) if len(f) > 1 else 0 for f in self.frequencies]

    @property
    def frequency(self) -> np.ndarray:
        """The background probability of each indicator."""
        return np.concatenate([[], *(f for f in self.frequencies if len(f) > 1)])

    @property
    def parts(self) -> tuple[slice, slice, slice]:
        """Where a vector has its indicators, its z and its z**2."""
        start, width = 1 + sum(self.widths), int(self.varies.sum())
        middle = start + width
        return slice(1, start), slice(start, middle), slice(middle, middle + width)

    def encode(
        self, codes: np.ndarray, reals: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each item's vector, and its log density under the background."""
        sound = _without_errors(reals, self.low, self.high)
        z = ((sound - self.center) / self.scale)[:, self.varies]
        log_density = -(z**2 + LOG_2PI).sum(axis=1) / 2 - np.log(self.scale).sum()
        log_density -= 2 * np.log1p(np.abs(reals - sound) / self.scale).sum(axis=1)
        for column, frequency in zip(codes.T, self.frequencies, strict=True):
            unseen = frequency.min(initial=_UNSEEN_LABEL) / 2
            log_density += np.log(np.append(frequency, unseen))[column]
        return channels(one_hot(codes, self.widths), z), log_density

    def spread(self, sums: np.ndarray) -> Spread:
        """Pool the variation within places, from `sums` of shape (n_places, width)."""
        sums = sums[sums[:, 0] > 1]
        count = sums[:, :1]
        labels, first, second = (sums[:, part] for part in self.parts)
        scatter, freedom = np.maximum(second - first**2 / count, 0), count - 1
        guess = (
            _FIRST_COUNT * np.where(self.hurdle == GUIDE, self.guess, 1)[self.varies]
        )
        variance = (scatter.sum(axis=0) + guess) / (freedom.sum() + _FIRST_COUNT)
        # How much more the places' variances differ than chi-squared variables would.
        excess = (scatter / variance - freedom) ** 2 - 2 * freedom
        uneven = (excess / (freedom + 2)).sum() + _UNEVEN_SUM
        uneven /= freedom.sum() * len(variance) + _UNEVEN_COUNT

        # By chance, the sum over a place's pairs of z * z' / count has this variance.
        chance = 2 * (freedom / count).sum() + 1
        alike = np.maximum(((first**2 - second) / count).sum(axis=0), 0) ** 2 / chance
        wider = (second - count).sum(axis=0) ** 2 / (2 * count.sum() + 1)
        return Spread(
            self._label_strength(labels, count, chance),
            variance,
            float(2 / uneven.clip(*_UNEVENNESS)),
            np.maximum(_TIGHTEST_PLACE * variance, self.floor[self.varies]),
            _relevance(alike + wider, self.hurdle[self.varies]),
        )

    def _label_strength(
        self, hits: np.ndarray, count: np.ndarray, chance: float
    ) -> np.ndarray:
        """The strength of each indicator's Dirichlet prior, shared within a column."""
        widths, rate = np.array(self.widths, int), self.frequency
        column = np.repeat(np.arange(np.count_nonzero(widths)), widths[widths > 0])
        covariance, variance, squares, cubes = (
            np.bincount(column, term)
            for term in (
                *(x.sum(axis=0) for x in agreement(hits, count, rate)),
                rate**2,
                rate**3,
            )
        )
        noise = chance * (squares + squares**2 - 2 * cubes)
        relevance = _relevance(
            np.maximum(covariance, 0) ** 2 / noise, self.label_hurdle[widths > 0]
        )
        return ((prior_strength(covariance, variance) + 1) / relevance - 1)[column]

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
        between = np.maximum(
            (first / seen) ** 2 - _CLEAR_MEAN * within / seen, 1 - within
        )
        weight = count + within / np.maximum(between, _LEAST_BETWEEN)
        scatter = np.maximum(second - first**2 / seen, 0)
        strength = spread.variance_strength
        variance = (scatter + strength * within) / (seen - 1 + strength)
        variance = np.maximum(variance + within / weight, spread.least_variance)
        share = spread.relevance
        return share * first / weight, share * variance + (1 - share)

    def gains(
        self, probability: np.ndarray, mean: np.ndarray, variance: np.ndarray
    ) -> np.ndarray:
        """What a vector is multiplied by to give its log ratio to the background."""
        slope = mean / variance
        constant = -(slope * mean + np.log(variance)).sum(axis=-1, keepdims=True) / 2
        labels = np.log(probability / self.frequency)
        curve = (1 - 1 / variance) / 2
        return np.concatenate([constant, labels, slope, curve], axis=-1)

    def label_tables(self, sums: np.ndarray, spread: Spread) -> list[np.ndarray]:
        """Each label column's distribution, from `sums` of shape (..., width)."""
        probability = self.label_probability(sums, spread)
        tables = np.split(probability, np.cumsum(self.widths, dtype=int), axis=-1)[:-1]
        tables = [x if x.shape[-1] else np.ones((*x.shape[:-1], 1)) for x in tables]
        return [table / table.sum(axis=-1, keepdims=True) for table in tables]

    def restore(self, z: np.ndarray) -> np.ndarray:
        """The real columns, in their own units, from the varying ones in standard."""
        full = np.zeros((*z.shape[:-1], len(self.center)))
        full[..., self.varies] = z
        return self.center + self.scale * full

    def normals(
        self, mean: np.ndarray, variance: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The means and deviations of the real columns, from those of z."""
        deviation = np.zeros((*mean.shape[:-1], len(self.center)))
        deviation[..., self.varies] = np.sqrt(variance)
        return self.restore(mean), self.scale * deviation

    def means(self, sums: np.ndarray) -> np.ndarray:
        """The plain averages of the real columns, from `sums` of shape (..., width)."""
        return self.restore(sums[..., self.parts[1]] / np.maximum(sums[..., :1], 1))

    def values(self, sums: np.ndarray) -> np.ndarray:
        """The plain averages of the indicators, followed by those of the reals."""
        shares = sums[..., self.parts[0]] / np.maximum(sums[..., :1], 1)
        return np.concatenate([shares, self.means(sums)], axis=-1)


def _relevance(squared_score: np.ndarray, hurdle: np.ndarray) -> np.ndarray:
    """How much columns count, by James and Stein's shrinkage."""
    shrunk = 1 - hurdle / np.maximum(squared_score, _LEAST_RELEVANCE)
    return np.maximum(shrunk, _LEAST_RELEVANCE)


def _tie_probability(reals: np.ndarray) -> np.ndarray:
    """The chance, in each column, that two different rows are equal.

    A density would reward such a tie without bound, though it is worth the logarithm of
    this chance. A Gaussian with twice its square for a variance gives about that.
    """
    counts = (np.unique(column, return_counts=True)[1] for column in reals.T)
    return np.array([count @ (count - 1.0) for count in counts]) / len(reals) ** 2


def _without_errors(reals: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Bring gross errors back to the edge of the bulk."""
    clipped = np.clip(reals, low, high)
    return np.where(np.abs(reals - clipped) > _WILD * (high - low), clipped, reals)
