"""Two graphs in canonical order, and what their attributes say about pairs of nodes.

Every gain is a log likelihood ratio of "copied" to "unrelated". Nothing here holds a
table of all pairs of nodes, unless the caller gave one.
"""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from .._utils import one_hot
from ..graph import Graph, Packed, Schema, pack
from . import _engine as engine

# The first guesses, which are those of a fair copy.
KEPT_EDGES = 0.85
_LABEL_FIDELITY, _EDGE_LABEL_FIDELITY = 0.95, 0.9
_FEATURE_CORRELATION, _EDGE_FEATURE_CORRELATION = 0.9, 0.85
# The nats that a standard deviation of similarity is worth: at first, and the choices.
_SHARPNESS, _SHARPNESSES = 1.5, (0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
PRIOR_COUNT = 3  # The observations that a guess is worth when a map revises it.
# Estimates are bounded, so that an attribute is neither ignored nor trusted outright.
# Edge gains are quadratic: one changed weight must not outvote a node.
_LEAST_AGREEMENT, _MOST_FIDELITY = 0.05, 0.99
_MOST_CORRELATION, _MOST_EDGE_CORRELATION = 0.999, 0.95
_INDEPENDENT_FEATURES = 8  # More columns than this mostly repeat each other.
_REDRAWN_NODES = 0.02  # The share of nodes whose features or similarities mislead.
_BULK = 0.05, 0.5, 0.95  # The quantiles that set a column's centre and scale.
# Two graphs get their own scales if, with enough rows, their moments differ by a
# tolerance and some standard errors.
_FEWEST_SCALED_ROWS, _SCALE_TOLERANCE, _SCALE_ERRORS = 10, 0.2, 4
_MONOTONE = 0.999  # Weights that follow the lengths may stray by rounding.
_PAIR_ODDS = 2.0  # In nats: most nodes are expected to have a counterpart.


class Reliability(NamedTuple):
    """How faithfully the data copies the model's attributes."""

    label_fidelity: np.ndarray  # for each column, the share copied and not redrawn
    edge_label_fidelity: np.ndarray
    feature_correlation: np.ndarray  # for each column
    edge_feature_correlation: np.ndarray
    sharpness: float  # of the caller's similarities


def pair_odds(unmatched_cost: float | None) -> float:
    """Return the log prior odds of a pair, which spares two unmatched nodes."""
    return _PAIR_ODDS if unmatched_cost is None else 2 * unmatched_cost


class GraphPair:
    """A data graph of ``n`` nodes and a model of ``m``, both in canonical order.

    The `known` pairs, of a data and a model node, are the seeds. They and the (n, m)
    `similarity` are in the caller's order.
    """

    def __init__(
        self,
        graphs: Sequence[Graph],
        schema: Schema,
        known: np.ndarray,
        similarity: np.ndarray | None = None,
    ) -> None:
        packed = pack(graphs, schema)
        self.n, self.m = n, m = np.diff(packed.offsets).tolist()
        self.directed = schema.directed
        self.entries_per_edge = 1 if self.directed else 2
        labels, features = _node_attributes(packed)

        rows, cols = packed.rows, packed.indices
        once = np.flatnonzero(rows != cols if self.directed else rows < cols)
        rows, cols, weights = rows[once], cols[once], packed.weights[once]
        self.n_data_edges = split = int(rows.searchsorted(n))
        self._sides = slice(split), slice(split, None)
        self.edge_labels, numbers = packed.edge_labels[once], packed.edge_features[once]
        lengths = np.square(packed.positions[rows] - packed.positions[cols]).sum(axis=1)
        if not (schema.n_dimensions and _is_monotone(weights, lengths, self._sides)):
            numbers = np.column_stack([weights, numbers])
        self.edge_features = _standardize(numbers, split)
        widths = self.edge_labels.max(axis=0, initial=-1) + 1
        self.indicators = one_hot(self.edge_labels, widths).astype(np.float32)
        self.indicator_column = np.arange(len(widths)).repeat(widths)
        self.values = engine.channels(self.indicators, self.edge_features)
        complete = len(once) * self.entries_per_edge == n * (n - 1) + m * (m - 1)
        uniform = complete and self.values.shape[1] == 1
        self.has_edges = 0 < split < len(once) and not uniform

        kept = slice(None if self.has_edges else 0)
        data = engine.lay_out_data(
            packed.offsets,
            rows[kept],
            cols[kept],
            self.values[kept],
            directed=self.directed,
            attributes=np.hstack([labels, features, packed.positions]),
        )
        self.data_order, self.model_order = data.order[:n], data.order[n:]
        self.data = data._replace(order=np.r_[:n, :m])
        order = np.concatenate([self.data_order, n + self.model_order])
        self.labels, self.positions = labels[order], packed.positions[order]
        self.features = _standardize(features[order], n)

        rank = self.data.order[order.argsort()]
        self.seeds = np.full(n, -1)
        self.seeds[rank[known[:, 0]]] = rank[n + known[:, 1]]
        self.ends = [(rank[rows[side]], rank[cols[side]]) for side in self._sides]
        self.similarity = None
        if similarity is not None and np.ptp(similarity):
            table = similarity[np.ix_(self.data_order, self.model_order)]
            table /= abs(table).max()
            self.similarity = ((table - table.mean()) / table.std()).astype(np.float32)
        self.initial_reliability = Reliability(
            np.full(self.labels.shape[1], _LABEL_FIDELITY),
            np.full(self.edge_labels.shape[1], _EDGE_LABEL_FIDELITY),
            np.full(self.features.shape[1], _FEATURE_CORRELATION),
            np.full(self.edge_features.shape[1], _EDGE_FEATURE_CORRELATION),
            _SHARPNESS,
        )

    @property
    def has_node_attributes(self) -> bool:
        """Whether anything but edges and positions tells the nodes apart."""
        return bool(self.labels.size or self.features.size) or (
            self.similarity is not None
        )

    def _both_ways(self, side: int) -> tuple[np.ndarray, np.ndarray]:
        """Return ``tail * m + head`` for a side's edges, and for them turned round."""
        rows, cols = self.ends[side]
        return rows * self.m + cols, cols * self.m + rows

    @cached_property
    def _model_arcs(self) -> tuple[np.ndarray, np.ndarray]:
        """The sorted keys of the model's arcs, and their edges; then a sentinel."""
        keys = np.concatenate(self._both_ways(1)[: self.entries_per_edge])
        edges = np.arange(self.n_data_edges, len(self.values))
        order = keys.argsort()
        edges = np.tile(edges, self.entries_per_edge)[order]
        return np.append(keys[order], self.m**2), np.append(edges, -1)

    def model_edges(self, tails: np.ndarray, heads: np.ndarray) -> np.ndarray:
        """Return the edge from each of the `tails` to its head, or -1 if none."""
        (keys, edges), wanted = self._model_arcs, tails * self.m + heads
        places = keys.searchsorted(wanted)
        return np.where(keys[places] == wanted, edges[places], -1)

    def links(self, side: int, table: np.ndarray | None = None) -> engine.Links:
        """Lay out the data (0) or the model (1), with a `table` row for each edge.

        In directed graphs a link has the row of the arc out, and then of the arc in.
        """
        keys, link = np.unique(np.hstack(self._both_ways(side)), return_inverse=True)
        width = 0 if table is None else table.shape[1]
        vectors = np.zeros((1 + self.directed, len(keys), width), np.float32)
        if table is not None:
            forth, back = np.split(link, 2)
            vectors[0, forth] = vectors[-1, back] = table[self._sides[side]]
        offsets = keys.searchsorted(np.arange((self.n, self.m)[side] + 1) * self.m)
        return engine.Links(offsets, keys % self.m, np.hstack([*vectors]))

    def matched_edges(self, node_map: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the data edges whose ends are both matched, and the ends' images."""
        a, b = (node_map[end] for end in self.ends[0])
        edges = np.flatnonzero((a >= 0) & (b >= 0))
        return edges, a[edges], b[edges]

    def kept_edges(self, node_map: np.ndarray) -> np.ndarray:
        """Return the data edges that land on model edges, and those: shape (2, k)."""
        edges, a, b = self.matched_edges(node_map)
        twins = self.model_edges(a, b)
        return np.array([edges, twins])[:, twins >= 0]

    def lost_share(self, node_map: np.ndarray) -> float:
        """Return the share of the data edges that do not land on a model edge."""
        return 1 - self.kept_edges(node_map).shape[1] / self.n_data_edges

    def is_isomorphism(self, node_map: np.ndarray) -> bool:
        """Tell whether a map keeps every node, every edge and all that they carry."""
        if self.n < self.m or node_map.min() < 0:
            return False
        (edges, twins), partners = self.kept_edges(node_map), self.n + node_map
        return bool(
            2 * len(twins) == len(self.values) == 2 * self.n_data_edges
            and np.array_equal(self.labels[: self.n], self.labels[partners])
            and np.allclose(self.features[: self.n], self.features[partners])
            and np.allclose(self.values[edges], self.values[twins])
        )

    def estimate_reliability(self, node_map: np.ndarray) -> Reliability:
        """Estimate from a map how well each attribute was copied."""
        if not self.has_node_attributes and self.values.shape[1] == 1:
            return self.initial_reliability
        nodes, edge_pairs = np.flatnonzero(node_map >= 0), self.kept_edges(node_map)
        node_pairs, sharpness = np.array([nodes, node_map[nodes] + self.n]), _SHARPNESS
        if self.similarity is not None:
            rows, cells = self.similarity[nodes], (range(len(nodes)), node_map[nodes])
            fits = [_similarity_gain(rows, s)[cells].sum() for s in _SHARPNESSES]
            sharpness = _SHARPNESSES[np.argmax(fits)]
        return Reliability(
            _fidelity(*self.labels[node_pairs]),
            _fidelity(*self.edge_labels[edge_pairs]),
            _correlation(self.features[node_pairs], _MOST_CORRELATION),
            _correlation(self.edge_features[edge_pairs], _MOST_EDGE_CORRELATION),
            sharpness,
        )

    def node_gain(self, trust: Reliability, rows: slice = slice(None)) -> np.ndarray:
        """Return the evidence from nodes' attributes: `rows` of an (n, m) table."""
        n, nodes = self.n, np.arange(self.n)[rows]
        gain = np.zeros((len(nodes), self.m))
        if n_features := self.features.shape[1]:
            x, y = self.features[nodes], self.features[n:]
            slope, curve, constant = _gaussian_terms(trust.feature_correlation)
            gain = (
                (x * slope) @ y.T + (x**2 @ curve)[:, None] + (y**2 @ curve + constant)
            )
            gain = _hedged(gain * min(1, np.sqrt(_INDEPENDENT_FEATURES / n_features)))
        for codes, fidelity in zip(self.labels.T, trust.label_fidelity, strict=True):
            share = np.bincount(codes)[codes[nodes, None]] / len(codes)
            same = np.log1p(fidelity / (1 - fidelity) / share)
            gain += np.log1p(-fidelity) + (codes[nodes, None] == codes[n:]) * same
        if self.similarity is not None:
            gain += _similarity_gain(self.similarity[rows], trust.sharpness)
        return gain

    def matched_gains(self, trust: Reliability, node_map: np.ndarray) -> np.ndarray:
        """Return each data node's gain under a map; 0 if it is unmatched."""
        gains, nodes = np.zeros(self.n), np.flatnonzero(node_map >= 0)
        if self.has_node_attributes:
            gains[nodes] = engine.gains_of_pairs(
                partial(self.node_gain, trust), (self.n, self.m), nodes, node_map[nodes]
            )
        return gains

    def edge_gain(self, trust: Reliability) -> np.ndarray:
        """Return what each edge pays for a unit of each channel that lands on it."""
        scores, fidelity = self.edge_features, trust.edge_label_fidelity
        share = (self.indicators.sum(axis=0) + 1) / (len(self.indicators) + 1)
        same = np.log1p((fidelity / (1 - fidelity))[self.indicator_column] / share)
        slope, curve, constant = _gaussian_terms(trust.edge_feature_correlation)
        return np.column_stack(
            [
                np.log1p(-fidelity).sum() + constant + scores**2 @ curve,
                self.indicators * same,
                scores * slope,
                np.broadcast_to(curve, scores.shape),
            ]
        )


def _hedged(gain: np.ndarray) -> np.ndarray:
    """Allow for the few nodes at which an attribute says nothing."""
    return np.logaddexp(gain + np.log(1 - _REDRAWN_NODES), np.log(_REDRAWN_NODES))


def _similarity_gain(scores: np.ndarray, sharpness: float) -> np.ndarray:
    """Return the log ratio of a prior that follows the `scores` to an even one."""
    return _hedged(log_softmax(sharpness * scores, axis=1) + np.log(scores.shape[1]))


def _node_attributes(packed: Packed) -> tuple[np.ndarray, np.ndarray]:
    """Return the labels and the features, with what self-loops carry among them."""
    loops = np.flatnonzero(packed.rows == packed.indices)
    if not len(loops):
        return packed.labels, packed.features

    def widened(own: np.ndarray, carried: np.ndarray) -> np.ndarray:
        spread = np.zeros((len(own), carried.shape[1]), own.dtype)
        spread[packed.indices[loops]] = carried
        return np.hstack([own, spread])

    labels = np.column_stack([np.ones_like(loops), packed.edge_labels[loops] + 1])
    features = np.column_stack([packed.weights[loops], packed.edge_features[loops]])
    return widened(packed.labels, labels), widened(packed.features, features)


def _standardize(table: np.ndarray, split: int) -> np.ndarray:
    """Return standard scores with compressed tails, without the constant columns.

    The rows before and after `split` share a scale, unless they clearly differ in it.
    """

    def scores(values: np.ndarray) -> np.ndarray:
        low, middle, high = np.quantile(values, _BULK, axis=0)
        rounding = 1e-12 * np.abs(values).max(axis=0)
        scale = np.where(high - low > rounding, high - low, np.ptp(values, axis=0))
        values = np.arcsinh(
            (values - middle) / np.where(scale > rounding, scale, np.inf)
        )
        return (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-12)

    if not table.size or (table == table[0]).all():
        return table[:, :0]
    pooled = scores(table)
    if (fewest := min(split, len(table) - split)) >= _FEWEST_SCALED_ROWS:
        moments = [(x.mean(axis=0), x.std(axis=0)) for x in np.split(pooled, [split])]
        gap = abs(np.subtract(moments[0], moments[1])).max(axis=0)
        if (apart := gap > _SCALE_TOLERANCE + _SCALE_ERRORS / np.sqrt(fewest)).any():
            parts = np.split(table[:, apart], [split])
            pooled[:, apart] = np.vstack([scores(part) for part in parts])
    return pooled[:, pooled.any(axis=0)]


def _gaussian_terms(correlation: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the log ratio's factors of ``x y`` and ``x^2 + y^2``, and its constant."""
    slope = correlation / (1 - correlation**2)
    return slope, -correlation * slope / 2, -np.log1p(-(correlation**2)).sum() / 2


def _fidelity(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Estimate the share of labels that were copied, from matched rows of codes."""
    pairs = zip(x.T, y.T, strict=True)
    chance = [np.bincount(b, minlength=a.max(initial=0) + 1)[a].sum() for a, b in pairs]
    lucky = np.array(chance) / max(len(x), 1)
    copied = (x == y).sum(axis=0) - lucky + PRIOR_COUNT * _LABEL_FIDELITY
    share = copied / (len(x) - lucky + PRIOR_COUNT)
    return share.clip(_LEAST_AGREEMENT, _MOST_FIDELITY)


def _correlation(matched: np.ndarray, most: float) -> np.ndarray:
    """Estimate each column's correlation, from (2, k, width) matched scores."""
    squares = np.square(matched[0] - matched[1]).sum(axis=0)
    unlike = (squares / 2 + 1 - _FEATURE_CORRELATION) / (matched.shape[1] + 1)
    return (1 - unlike).clip(_LEAST_AGREEMENT, most)


def _is_monotone(weights: np.ndarray, lengths: np.ndarray, sides: tuple) -> bool:
    """Tell whether each side's weights only repeat its lengths, rising or falling."""
    steps = [
        np.diff(weights[side][lengths[side].argsort(kind="stable")]) for side in sides
    ]
    varies = (weights != weights[:1]).any()
    return bool(varies and all(abs(s.sum()) >= _MONOTONE * abs(s).sum() for s in steps))
