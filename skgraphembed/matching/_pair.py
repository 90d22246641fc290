"""Two graphs as one alignment problem: the smaller is a noisy copy of the larger.

Every gain is a log likelihood ratio of "copied" to "unrelated". How noisy the copy is
starts as a guess, and is estimated again from a map.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..graph import Graph, Packed, Schema, pack
from ._banks import DataBank, ModelBank, prepare_data, prepare_models
from ._structure import fast_factor, hop_matrix

# How two model nodes are related, and how likely that makes a new edge between them in
# a graph of neighbouring points: deleting a point links those around it.
_FAR, _THREE_HOPS, _TWO_HOPS, _TWO_PATHS, _LINKED = range(5)
_NEW_EDGE_ODDS = np.array([1.0, 40.0, 400.0, 1500.0])
_KEPT_EDGES = (
    0.85  # The share of the model's edges that the data is first taken to have.
)


class Noise(NamedTuple):
    """How faithfully the data copies the model."""

    edge_probability: np.ndarray  # (5,) of a data edge, for each relation in the model
    label_fidelity: np.ndarray  # for each column, the share copied and not redrawn
    edge_label_fidelity: np.ndarray
    feature_correlation: np.ndarray  # for each column
    edge_feature_correlation: np.ndarray


def _standardize(table: np.ndarray, split: int) -> np.ndarray:
    """Return standard scores with tamed tails, without the constant columns.

    The rows before and after `split` share a scale, unless they clearly differ in it.
    """

    def scores(values: np.ndarray) -> np.ndarray:
        low, middle, high = np.quantile(values, [0.05, 0.5, 0.95], axis=0)
        rounding = 1e-12 * np.abs(values).max(axis=0)
        scale = np.where(high - low > rounding, high - low, np.ptp(values, axis=0))
        values = np.arcsinh(
            (values - middle) / np.where(scale > rounding, scale, np.inf)
        )
        return (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-12)

    if not table.size or (table == table[0]).all():
        return table[:, :0]
    pooled = scores(table)
    if (fewest := min(split, len(table) - split)) >= 10:
        moments = [(x.mean(axis=0), x.std(axis=0)) for x in np.split(pooled, [split])]
        gap = np.ptp(moments, axis=0).max(axis=0)
        if (apart := gap > 0.2 + 4 / np.sqrt(fewest)).any():
            pooled[:, apart] = np.vstack(
                [scores(part) for part in np.split(table[:, apart], [split])]
            )
    return pooled[:, pooled.any(axis=0)]


def one_hot(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return indicators of the label codes, and the column that each stands for."""
    counts = codes.max(axis=0, initial=-1) + 1
    table = np.zeros((len(codes), counts.sum()), np.float32)
    np.put_along_axis(table, codes + counts.cumsum() - counts, 1, axis=1)
    return table, np.arange(len(counts)).repeat(counts)


def node_attributes(packed: Packed) -> tuple[np.ndarray, np.ndarray]:
    """Return the labels and the features, with what self-loops carry among them."""
    rows = packed.rows
    loops = np.flatnonzero(rows == packed.indices)
    if not len(loops):
        return packed.labels, packed.features
    edge_labels = np.column_stack([0 * loops, packed.edge_labels[loops]]) + 1
    edge_features = np.column_stack(
        [packed.weights[loops], packed.edge_features[loops]]
    )
    tables = []
    for own, carried in (
        (packed.labels, edge_labels),
        (packed.features, edge_features),
    ):
        spread = np.zeros((len(own), carried.shape[1]), own.dtype)
        spread[rows[loops]] = carried
        tables.append(np.hstack([own, spread]))
    return tables[0], tables[1]


def _correlated(x: np.ndarray, y: np.ndarray, correlation: np.ndarray) -> np.ndarray:
    """Return the log ratio for each pair of rows of standard Gaussian scores."""
    slope = correlation / (1 - correlation**2)
    curve = -correlation * slope / 2
    constant = -np.log1p(-(correlation**2)).sum() / 2
    return (x * slope) @ y.T + (x**2 @ curve)[:, None] + (y**2 @ curve + constant)


def _fidelity(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Estimate the share of labels that were copied, from matched rows of codes."""
    chance = np.array(
        [
            np.bincount(b, minlength=a.max(initial=0) + 1)[a].sum()
            for a, b in zip(x.T, y.T, strict=True)
        ]
    ) / max(len(x), 1)
    share = ((x == y).sum(axis=0) - chance + 2.85) / (len(x) - chance + 3)
    return share.clip(0.05, 0.99)


def _correlation(x: np.ndarray, y: np.ndarray, most: float) -> np.ndarray:
    """Estimate each column's correlation, from matched rows of standard scores."""
    return (1 - (np.square(x - y).sum(axis=0) + 0.2) / (2 * len(x) + 2)).clip(
        0.05, most
    )


class Pair:
    """A data graph of ``n`` nodes and a model of ``m``, both in canonical order.

    An assignment gives each data node's model node, or ``m``.
    """

    def __init__(self, graphs: Sequence[Graph], schema: Schema) -> None:
        packed = pack(graphs, schema)
        self.n, self.m = n, m = np.diff(packed.offsets).tolist()
        self.directed = schema.directed
        labels, features = node_attributes(packed)

        rows, cols = packed.rows, packed.indices
        once = np.flatnonzero(rows != cols if self.directed else rows < cols)
        rows, cols = rows[once], cols[once]
        split = int(rows.searchsorted(n))
        edge_labels, edge_features = (
            packed.edge_labels[once],
            packed.edge_features[once],
        )
        weights = packed.weights[once]
        if not _follow_lengths(weights, packed.positions, rows, cols, split):
            edge_features = np.column_stack([weights, edge_features])
        self.edge_labels = edge_labels
        self.edge_features = scores = _standardize(edge_features, split)
        self.indicators, self.indicator_column = one_hot(edge_labels)
        self.values = np.hstack(
            [np.ones((len(once), 1)), self.indicators, scores, scores**2]
        )
        complete = len(once) * (2 - self.directed) == n * (n - 1) + m * (m - 1)
        self.has_edges = 0 < split < len(once) and not (
            complete and self.values.shape[1] == 1
        )

        kept = slice(None if self.has_edges else 0)
        bank = prepare_data(
            packed.offsets,
            rows[kept],
            cols[kept],
            self.values[kept],
            directed=self.directed,
            attributes=np.hstack([labels, features, packed.positions]),
        )
        self.data_order, self.model_order = bank.order[:n], bank.order[n:]
        self.data: DataBank = bank._replace(order=np.r_[:n, :m])
        order = np.concatenate([self.data_order, n + self.model_order])
        self.labels, self.positions = labels[order], packed.positions[order]
        self.features = _standardize(features[order], n)

        rank = self.data.order[order.argsort()]
        rows, cols = rank[rows], rank[cols]
        self._split = split
        self._sides = slice(split), slice(split, None)
        self.ends = [(rows[side], cols[side]) for side in self._sides]
        self._edge_index = self.edge_matrix(np.arange(len(once)), 1, np.int32)
        self.adjacency = self.edge_matrix(np.ones(len(once)), 1)
        self._n_pairs = n * (n - 1) / (2 - self.directed)
        self._density = (split + 0.5) / (self._n_pairs + 1)
        self._relation, self._geometric = _relations(self.adjacency * self.has_edges)
        self.initial_noise = self.guess_noise(scattered=True)

    def edge_matrix(
        self, values: np.ndarray, side: int, dtype: type = np.float32
    ) -> np.ndarray:
        """Lay out the edges' values as a matrix for the data (0) or the model (1)."""
        size, ends = (self.n, self.m)[side], self.ends[side]
        matrix = np.zeros((size, size), dtype)
        matrix[ends] = values[self._sides[side]]
        if not self.directed:
            matrix[ends[::-1]] = matrix[ends]
        return matrix

    def _count_relations(self, relation: np.ndarray) -> np.ndarray:
        counts = np.bincount(relation.ravel(), minlength=5)
        counts[_FAR] -= len(relation)
        return counts / (2 - self.directed)

    def guess_noise(self, scattered: bool) -> Noise:
        """Guess the noise, if the data copies scattered nodes or else one region."""
        counts = self._count_relations(self._relation)
        counts *= self._n_pairs / max(counts.sum(), 1)
        kept = _KEPT_EDGES * min(1, self._split / (counts[_LINKED] + 1e-9))
        if not scattered:  # A region has more than its share of the model's edges.
            kept, counts[_LINKED] = 0.97, self._split
        odds = _NEW_EDGE_ODDS**self._geometric
        new = (self._split - kept * counts[_LINKED]) * odds / (odds @ counts[:4] + 1e-9)
        most = max(0.7 * kept, self._density)
        probability = np.append(new.clip(1e-4 * self._density, most), max(kept, most))
        return Noise(
            probability,
            np.full(self.labels.shape[1], 0.95),
            np.full(self.edge_labels.shape[1], 0.9),
            np.full(self.features.shape[1], 0.9),
            np.full(self.edge_features.shape[1], 0.85),
        )

    def matched_edges(self, assignment: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the data edges whose ends are both matched, and the ends' images."""
        a, b = (assignment[end] for end in self.ends[0])
        edges = np.flatnonzero((a < self.m) & (b < self.m))
        return edges, a[edges], b[edges]

    def lost_share(self, assignment: np.ndarray) -> float:
        """Return the share of the data edges that do not land on a model edge."""
        _, a, b = self.matched_edges(assignment)
        return 1 - np.count_nonzero(self.adjacency[a, b]) / self._split

    def is_copy(self, assignment: np.ndarray) -> bool:
        """Tell whether a map keeps every node, every edge and all that they carry."""
        edges, a, b = self.matched_edges(assignment)
        twins, images = self._edge_index[a, b], self.n + assignment
        return bool(
            np.count_nonzero(assignment < self.m) == self.m
            and 2 * np.count_nonzero(twins) == len(self.values) == 2 * self._split
            and np.array_equal(self.labels[: self.n], self.labels[images])
            and np.allclose(self.features[: self.n], self.features[images])
            and np.allclose(self.values[edges], self.values[twins])
        )

    def estimate_noise(
        self, assignment: np.ndarray, guess: Noise | None = None
    ) -> Noise:
        """Estimate the noise from a map, leaning on a guess or else the initial one."""
        nodes = np.flatnonzero(assignment < self.m)
        images = assignment[nodes]
        edges, a, b = self.matched_edges(assignment)
        hits = np.bincount(self._relation[a, b], minlength=5)
        trials = self._count_relations(self._relation[np.ix_(images, images)])
        prior = (guess or self.initial_noise).edge_probability
        weight = 3 / np.minimum(prior, 1 - prior)
        twins = self._edge_index[a, b]
        edges, twins, images = edges[twins > 0], twins[twins > 0], images + self.n
        return Noise(
            (hits + weight * prior) / (trials + weight),
            _fidelity(self.labels[nodes], self.labels[images]),
            _fidelity(self.edge_labels[edges], self.edge_labels[twins]),
            _correlation(self.features[nodes], self.features[images], 0.999),
            # Edge gains are quadratic: one changed weight must not outvote a node.
            _correlation(self.edge_features[edges], self.edge_features[twins], 0.95),
        )

    def node_gain(self, noise: Noise) -> np.ndarray:
        """Return the (n, m) evidence from labels and features."""
        n = self.n
        gain = np.zeros((n, self.m))
        if n_features := self.features.shape[1]:
            gain = _correlated(
                self.features[:n], self.features[n:], noise.feature_correlation
            )
            # Many columns are far from independent, and a few nodes change altogether.
            gain *= min(1, np.sqrt(8 / n_features))
            gain = np.logaddexp(gain + np.log(0.98), np.log(0.02))
        for codes, fidelity in zip(self.labels.T, noise.label_fidelity, strict=True):
            share = np.bincount(codes)[codes[:n]] / len(codes)
            same = np.log1p(fidelity / (1 - fidelity) / share)
            gain += np.log1p(-fidelity) + (codes[:n, None] == codes[n:]) * same[:, None]
        return gain

    def model(self, noise: Noise, weight: float = 1.0) -> ModelBank:
        """Return the evidence from edges; `weight` scales that from their presence."""
        absent = weight * np.log((1 - noise.edge_probability) / (1 - self._density))
        present = weight * np.log(noise.edge_probability / self._density) - absent
        if not self.has_edges:
            absent = present = np.zeros(5)

        indicators, scores = self.indicators, self.edge_features
        fidelity, correlation = (
            noise.edge_label_fidelity,
            noise.edge_feature_correlation,
        )
        share = (self.indicators.sum(axis=0) + 1) / (len(self.indicators) + 1)
        same = np.log1p((fidelity / (1 - fidelity))[self.indicator_column] / share)
        slope = correlation / (1 - correlation**2)
        curve = -correlation * slope / 2
        constant = np.log1p(-fidelity).sum() - np.log1p(-(correlation**2)).sum() / 2
        on_edges = [
            constant + scores**2 @ curve,
            *(indicators * same).T,
            *(scores * slope).T,
            *np.broadcast_to(curve, scores.shape).T,
        ]
        return self.bank(on_edges, present, absent)

    def bank(
        self,
        on_edges: list[np.ndarray],
        present: ArrayLike = (0,) * 5,
        absent: ArrayLike = (0,) * 5,
    ) -> ModelBank:
        """Lay out gains by channel and edge, and by the relation of two nodes."""
        edge_gain = np.array([self.edge_matrix(values, 1) for values in on_edges])
        edge_gain[0] += np.array(present, np.float32)[self._relation]
        pair_gain = np.array(absent, np.float32)[self._relation]
        return prepare_models(
            [self.m],
            edge_gain[None],
            pair_gain[None],
            self.adjacency[None],
            directed=self.directed,
        )


def _follow_lengths(
    weights: np.ndarray,
    positions: np.ndarray,
    rows: np.ndarray,
    cols: np.ndarray,
    split: int,
) -> bool:
    """Tell whether the weights only repeat the edges' lengths, rising or falling."""
    if not positions.shape[1] or np.ptp(weights if len(weights) else [0]) == 0:
        return False
    lengths = np.square(positions[rows] - positions[cols]).sum(axis=1)
    for part in (slice(split), slice(split, None)):
        steps = np.diff(weights[part][lengths[part].argsort()])
        if np.abs(steps.sum()) < 0.999 * np.abs(steps).sum():
            return False
    return True


def _relations(adjacency: np.ndarray) -> tuple[np.ndarray, float]:
    """Classify the pairs of nodes, and say how spatial the graph is, from 0 to 1."""
    linked = np.maximum(adjacency, adjacency.T)
    hops = hop_matrix(linked > 0)
    paths = fast_factor(linked) @ linked
    relation = np.zeros(linked.shape, np.int8)
    relation[hops == 3] = _THREE_HOPS
    relation[paths >= 1] = _TWO_HOPS
    relation[paths >= 2] = _TWO_PATHS
    relation[adjacency > 0] = _LINKED
    np.fill_diagonal(relation, _FAR)
    clustering = (paths * linked).sum() / max(paths.sum() - paths.trace(), 1)
    excess = clustering - linked.sum() / max(linked.size, 1)
    return relation, float(np.clip(excess / 0.25, 0.2, 1))
