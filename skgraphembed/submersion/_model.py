"""The fitted model: a map and densities for each class."""

from typing import NamedTuple

import numpy as np

from .._utils import Table
from ._kde import (
    FLOOR,
    STEPS_PER_BANDWIDTH,
    interpolate,
    project,
    pull_back,
    smooth,
)
from ._pooling import Pooling
from ._subsampling import Nodes
from ._whitening import Ranges, dense_if_narrow

_LARGEST_EXPONENT = 500  # Its exponential is finite, and as good as infinite.


class Scores(NamedTuple):
    """What a model says of some nodes, which run along the last axis."""

    positions: np.ndarray  # (n_classes, n_components, n_nodes), not yet centred
    posterior: np.ndarray  # (n_classes, n_nodes)
    log_density: np.ndarray  # (n_nodes,), under the likeliest class
    doubt: np.ndarray  # (n_nodes,), the share of the posterior that is the priors

    def opinions(self) -> np.ndarray:
        """A row for each node: its posterior, and then its doubt."""
        return np.column_stack([self.posterior.T, self.doubt])


class Model(NamedTuple):
    """All that is needed to score node vectors.

    A vector is pooled if it is sparse, clipped, reduced by `basis` if there is one, and
    mapped to positions, which count grid steps.
    """

    ranges: Ranges
    basis: np.ndarray | None  # (n_features, width), for wide tables
    maps: np.ndarray  # (n_classes, n_components, width)
    center: np.ndarray  # (n_classes, n_components): the position of the mean node
    origins: np.ndarray  # (n_classes, n_components): where each table starts
    tables: np.ndarray  # (n_classes, n_components, n_points): log densities
    prior: np.ndarray  # (n_classes,)
    bandwidth: float
    temperature: float
    background: float  # the log density below which the priors take over
    pooling: Pooling | None = None  # The other fields then describe its pools.

    @property
    def step(self) -> float:
        """The length of a grid step in the embedding."""
        return self.bandwidth / STEPS_PER_BANDWIDTH

    @property
    def least_log_density(self) -> float:
        """The log density of a node that is far off along every component."""
        return self.maps.shape[1] * float(np.log(FLOOR / self.bandwidth))

    @property
    def n_features(self) -> int:
        """The number of columns in a node vector."""
        return self.pooling.n_features if self.pooling else len(self.ranges.scale)

    def submersions(self, pooling: Pooling | None = None) -> np.ndarray:
        """Return the maps to the embedding, from the user's columns or their pools."""
        maps = self.maps if self.basis is None else self.maps @ self.basis.T
        flat = maps.reshape(-1, maps.shape[2]) * self.step
        if pooling:
            flat = flat @ pooling.transfer(self.pooling)
        elif self.pooling:
            flat = flat @ self.pooling.matrix
        return flat.reshape(*maps.shape[:2], -1)

    def _pooled(self, vectors: Table) -> Table:
        return self.pooling.apply(vectors) if self.pooling else dense_if_narrow(vectors)

    def _locate(self, maps: np.ndarray, pooled: Table) -> np.ndarray:
        clipped = self.ranges.clip(pooled)
        return project(maps, clipped if self.basis is None else clipped @ self.basis)

    def locate_under(self, label: int, vectors: Table) -> np.ndarray:
        """Return the positions of a dense or CSR table's rows under one class's map."""
        return self._locate(self.maps[label, None], self._pooled(vectors))

    def score(self, vectors: Table) -> Scores:
        """Score the rows of a dense or CSR table."""
        vectors = self._pooled(vectors)
        positions = self._locate(self.maps, vectors)
        log_densities = interpolate(positions, self.origins, self.tables)
        best = log_densities.max(axis=0)
        prior = self.prior[:, None]
        logits = log_densities + np.log(np.maximum(prior, 1e-300))
        tempered = np.exp((logits - logits.max(axis=0)) / self.temperature)
        # Clipping hides how far off a node is, so that is put back here.
        far = np.sqrt(self.ranges.share_far(vectors))
        best += far * (self.least_log_density - best)
        shortfall = (self.background - best) / self.temperature
        doubt = np.exp(shortfall.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT))
        posterior = (tempered / tempered.sum(axis=0) + doubt * prior) / (1 + doubt)
        return Scores(positions, posterior, best, doubt / (1 + doubt))

    def embed(self, scores: Scores) -> np.ndarray:
        """Return the mixture embedding, of shape (n_nodes, n_components)."""
        mixed = np.einsum("cn,ckn->nk", scores.posterior, scores.positions)
        return (mixed - scores.posterior.T @ self.center) * self.step

    def absorb(self, nodes: Nodes, mass: np.ndarray, prior: np.ndarray) -> Model:
        """Add nodes to densities of `mass` graphs of each class; the maps stay."""
        bins = np.zeros_like(self.tables)
        for label in np.unique(nodes.labels):
            own = nodes.take(np.flatnonzero(nodes.labels == label))
            pull_back(
                self.locate_under(label, own.vectors),
                self.origins[label, None],
                self.tables[label, None],
                own.weights[None],
                np.arange(len(own.weights)),
                bins[label, None],
            )
        old = (np.exp(self.tables) * self.bandwidth - FLOOR) * mass[:, None, None]
        total = mass + np.bincount(nodes.labels, nodes.weights, len(mass))
        densities = (old + smooth(bins)) / np.where(total > 0, total, 1)[
            :, None, None
        ] + FLOOR
        return self._replace(tables=np.log(densities / self.bandwidth), prior=prior)
