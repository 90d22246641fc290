"""Two graphs as one alignment problem: the smaller is a noisy copy of the larger.

Every gain is a log likelihood ratio of "copied" to "unrelated". How noisy the copy is
starts as a guess, and is estimated again from a map.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._utils import one_hot
from ..graph import Graph, Packed, Schema, pack
from . import _engine as engine
from ._structure import fast_factor, hop_matrix

# How two model nodes are related, and how likely that makes a new edge between them in
# a Delaunay graph, where deleting a point links those around it.
_FAR, _THREE_HOPS, _TWO_HOPS, _TWO_PATHS, _LINKED = range(_N_RELATIONS := 5)
_DELAUNAY_ODDS = np.array([1.0, 40.0, 400.0, 1500.0])
# Those odds count in full at this clustering above chance, and at least to this power.
_DELAUNAY_CLUSTERING, _LEAST_DELAUNAY_POWER = 0.25, 0.2

# The first guesses, which are those of a fair copy. A region has its own edges whole.
_KEPT_EDGES, _KEPT_REGION_EDGES = 0.85, 0.97
_LABEL_FIDELITY, _EDGE_LABEL_FIDELITY = 0.95, 0.9
_FEATURE_CORRELATION, _EDGE_FEATURE_CORRELATION = 0.9, 0.85
# A new edge is never impossible beside the density, nor as likely as a kept one.
_RAREST_NEW_EDGE, _LIKELIEST_NEW_EDGE = 1e-4, 0.7
_PRIOR_COUNT = 3  # The observations that a guess is worth when a map revises it.
# Estimates are bounded, so that an attribute is neither ignored nor trusted outright.
# Edge gains are quadratic: one changed weight must not outvote a node.
_LEAST_AGREEMENT, _MOST_FIDELITY = 0.05, 0.99
_MOST_CORRELATION, _MOST_EDGE_CORRELATION = 0.999, 0.95
_INDEPENDENT_FEATURES = 8  # More columns than this mostly repeat each other.
_REDRAWN_NODES = 0.02  # The share of nodes whose features change altogether.
_BULK = 0.05, 0.5, 0.95  # The quantiles that set a column's centre and scale.
# Two graphs get their own scales if, with enough rows, their moments differ by a
# tolerance and some standard errors.
_FEWEST_SCALED_ROWS, _SCALE_TOLERANCE, _SCALE_ERRORS = 10, 0.2, 4
_MONOTONE = 0.999  # Weights that follow the lengths may stray by rounding.

_PAIR_ODDS = 2.0  # In nats: most nodes are expected to have a counterpart.
_TEMPERATURE = 3.0  # Edges are far from independent, so confidence is tempered.
_REGION_SIZE = 0.85  # A graph below this share of the other may be one region of it.
# The best few maps are carried over, since the estimated noise may reorder them.
_EXPLORE = engine.Budget(
    engine.THOROUGH_EDGES._replace(reanneal=False, regrow_rounds=0), n_best=4
)
_IMPROVE = engine.Budget(engine.THOROUGH_EDGES._replace(roots_per_round=0))
_REGION = engine.Budget(engine.THOROUGH_EDGES._replace(region=True))


class Noise(NamedTuple):
    """How faithfully the data copies the model."""

    edge_probability: np.ndarray  # (5,) of a data edge, for each relation in the model
    label_fidelity: np.ndarray  # for each column, the share copied and not redrawn
    edge_label_fidelity: np.ndarray
    feature_correlation: np.ndarray  # for each column
    edge_feature_correlation: np.ndarray


class NoisyCopy:
    """A data graph of ``n`` nodes and a model of ``m``, both in canonical order.

    The `known` pairs, of a data and a model node in the caller's order, are the seeds.
    """

    def __init__(self, graphs: Sequence[Graph], schema: Schema, known: np.ndarray):
        packed = pack(graphs, schema)
        self.n, self.m = n, m = np.diff(packed.offsets).tolist()
        self.directed = schema.directed
        self._entries_per_edge = 1 if self.directed else 2
        labels, features = _node_attributes(packed)

        rows, cols = packed.rows, packed.indices
        once = np.flatnonzero(rows != cols if self.directed else rows < cols)
        rows, cols, weights = rows[once], cols[once], packed.weights[once]
        self._n_data_edges = split = int(rows.searchsorted(n))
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
        complete = len(once) * self._entries_per_edge == n * (n - 1) + m * (m - 1)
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
        self._edge_index = self.edge_matrix(np.arange(len(once)), 1, np.int32)
        self.adjacency = self.edge_matrix(np.ones(len(once)), 1)
        self._n_pairs = n * (n - 1) / self._entries_per_edge
        self._density = (split + 0.5) / (self._n_pairs + 1)
        linked = self.adjacency if self.has_edges else np.zeros_like(self.adjacency)
        self._relation, self._delaunay_power = _relations(linked)
        self.initial_noise = self.guess_noise(region=False)
        self._problem: engine.Problems | None = None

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
        counts = np.bincount(relation.ravel(), minlength=_N_RELATIONS)
        counts[_FAR] -= len(relation)
        return counts / self._entries_per_edge

    def guess_noise(self, region: bool) -> Noise:
        """Guess the noise, if the data copies one `region` or else scattered nodes."""
        counts, n_edges = self._count_relations(self._relation), self._n_data_edges
        counts *= self._n_pairs / max(counts.sum(), 1)
        kept = _KEPT_EDGES * min(1, n_edges / (counts[_LINKED] + 1e-9))
        if region:
            kept, counts[_LINKED] = _KEPT_REGION_EDGES, n_edges
        odds = _DELAUNAY_ODDS**self._delaunay_power
        new = (n_edges - kept * counts[_LINKED]) * odds / (odds @ counts[:-1] + 1e-9)
        most = max(_LIKELIEST_NEW_EDGE * kept, self._density)
        return Noise(
            np.append(
                new.clip(_RAREST_NEW_EDGE * self._density, most), max(kept, most)
            ),
            np.full(self.labels.shape[1], _LABEL_FIDELITY),
            np.full(self.edge_labels.shape[1], _EDGE_LABEL_FIDELITY),
            np.full(self.features.shape[1], _FEATURE_CORRELATION),
            np.full(self.edge_features.shape[1], _EDGE_FEATURE_CORRELATION),
        )

    def _matched_edges(self, node_map: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the data edges whose ends are both matched, and the ends' images."""
        a, b = (node_map[end] for end in self.ends[0])
        edges = np.flatnonzero((a >= 0) & (b >= 0))
        return edges, a[edges], b[edges]

    def lost_share(self, node_map: np.ndarray) -> float:
        """Return the share of the data edges that do not land on a model edge."""
        _, a, b = self._matched_edges(node_map)
        return 1 - np.count_nonzero(self.adjacency[a, b]) / self._n_data_edges

    def is_isomorphism(self, node_map: np.ndarray) -> bool:
        """Tell whether a map keeps every node, every edge and all that they carry."""
        edges, a, b = self._matched_edges(node_map)
        twins, partners = self._edge_index[a, b], self.n + node_map
        return bool(
            np.count_nonzero(node_map >= 0) == self.m
            and 2 * np.count_nonzero(twins)
            == len(self.values)
            == 2 * self._n_data_edges
            and np.array_equal(self.labels[: self.n], self.labels[partners])
            and np.allclose(self.features[: self.n], self.features[partners])
            and np.allclose(self.values[edges], self.values[twins])
        )

    def estimate_noise(self, node_map: np.ndarray, guess: Noise | None = None) -> Noise:
        """Estimate the noise from a map, leaning on a guess or else the initial one."""
        nodes = np.flatnonzero(node_map >= 0)
        partners = node_map[nodes]
        edges, a, b = self._matched_edges(node_map)
        hits = np.bincount(self._relation[a, b], minlength=_N_RELATIONS)
        trials = self._count_relations(self._relation[np.ix_(partners, partners)])
        prior = (guess or self.initial_noise).edge_probability
        weight = _PRIOR_COUNT / np.minimum(prior, 1 - prior)
        twins = self._edge_index[a, b]
        node_pairs = np.array([nodes, partners + self.n])
        edge_pairs = np.array([edges, twins])[:, twins > 0]
        return Noise(
            (hits + weight * prior) / (trials + weight),
            _fidelity(*self.labels[node_pairs]),
            _fidelity(*self.edge_labels[edge_pairs]),
            _correlation(self.features[node_pairs], _MOST_CORRELATION),
            _correlation(self.edge_features[edge_pairs], _MOST_EDGE_CORRELATION),
        )

    def node_gain(self, noise: Noise) -> np.ndarray:
        """Return the (n, m) evidence from labels and features."""
        n, gain = self.n, np.zeros((self.n, self.m))
        if n_features := self.features.shape[1]:
            x, y = self.features[:n], self.features[n:]
            slope, curve, constant = _gaussian_terms(noise.feature_correlation)
            gain = (
                (x * slope) @ y.T + (x**2 @ curve)[:, None] + (y**2 @ curve + constant)
            )
            gain *= min(1, np.sqrt(_INDEPENDENT_FEATURES / n_features))
            gain = np.logaddexp(
                gain + np.log(1 - _REDRAWN_NODES), np.log(_REDRAWN_NODES)
            )
        for codes, fidelity in zip(self.labels.T, noise.label_fidelity, strict=True):
            share = np.bincount(codes)[codes[:n]] / len(codes)
            same = np.log1p(fidelity / (1 - fidelity) / share)
            gain += np.log1p(-fidelity) + (codes[:n, None] == codes[n:]) * same[:, None]
        return gain

    def problem(
        self, noise: Noise, unmatched_cost: float | None, edge_weight: float = 1.0
    ) -> engine.Problems:
        """Pose the problem without positions; `edge_weight` scales edges' presence."""
        weight = edge_weight if self.has_edges else 0
        probability = noise.edge_probability
        absent = weight * np.log((1 - probability) / (1 - self._density))
        present = weight * np.log(probability / self._density) - absent
        scores, fidelity = self.edge_features, noise.edge_label_fidelity
        share = (self.indicators.sum(axis=0) + 1) / (len(self.indicators) + 1)
        same = np.log1p((fidelity / (1 - fidelity))[self.indicator_column] / share)
        slope, curve, constant = _gaussian_terms(noise.edge_feature_correlation)
        on_edges = [
            np.log1p(-fidelity).sum() + constant + scores**2 @ curve,
            *(self.indicators * same).T,
            *(scores * slope).T,
            *np.broadcast_to(curve, scores.shape).T,
        ]
        # A pair spares two unmatched nodes.
        odds = _PAIR_ODDS if unmatched_cost is None else 2 * unmatched_cost
        return self.pose(self.node_gain(noise) + odds, on_edges, present, absent)

    def pose(
        self,
        node_gain: np.ndarray,
        on_edges: list[np.ndarray],
        present: np.ndarray = np.zeros(_N_RELATIONS),  # noqa: B008
        absent: np.ndarray = np.zeros(_N_RELATIONS),  # noqa: B008
    ) -> engine.Problems:
        """Lay out gains by channel and model edge, and by the relation of two nodes."""
        edge_gain = np.array([[self.edge_matrix(values, 1) for values in on_edges]])
        edge_gain[0, 0] += present.astype(np.float32)[self._relation]
        pair_gain = absent.astype(np.float32)[self._relation[None]]
        model = engine.lay_out_models(
            [self.m], edge_gain, pair_gain, self.adjacency[None], directed=self.directed
        )
        if self._problem is None:
            self._problem = engine.Problems(
                self.data, model, [0, 0], node_gain, seeds=self.seeds
            )
        self._problem = self._problem.with_gains(node_gain, model)
        return self._problem


def match_structure(pair: NoisyCopy, unmatched_cost: float | None) -> engine.Alignments:
    """Search, estimate the noise from the result, and search around it again."""
    # Copies of one graph have the same canonical order, and need no search.
    same = np.arange(pair.n)
    if pair.is_isomorphism(same) and (pair.seeds == same)[pair.seeds >= 0].all():
        return assess(pair, same, unmatched_cost)
    found = engine.align(pair.problem(pair.initial_noise, unmatched_cost), _EXPLORE)
    starts = list(found.node_map.reshape(-1, pair.n))
    if pair.is_isomorphism(starts[0]):
        return assess(pair, starts[0], unmatched_cost)
    problem = pair.problem(pair.estimate_noise(starts[0]), unmatched_cost)
    best = engine.align(problem, _IMPROVE, starts, temperature=_TEMPERATURE)

    lost = pair.lost_share(best.node_map) if pair.has_edges else 0
    if lost and pair.n < _REGION_SIZE * pair.m:
        guess = pair.guess_noise(region=True)
        region = engine.align(pair.problem(guess, unmatched_cost), _REGION).node_map
        if pair.lost_share(region) < lost:
            problem = pair.problem(pair.estimate_noise(region, guess), unmatched_cost)
            rival = engine.align(
                problem, engine.SCORE, [region], temperature=_TEMPERATURE
            )
            return max(best, rival, key=lambda found: found.score[0])
    return best


def assess(
    pair: NoisyCopy, node_map: np.ndarray, unmatched_cost: float | None
) -> engine.Alignments:
    """Score a given map, less the pairs that are not worth a stated cost."""
    problem = pair.problem(pair.estimate_noise(node_map), unmatched_cost)
    if unmatched_cost is not None:
        hard = one_hot(node_map[:, None], [pair.m]).astype(np.float32)
        by_edges = engine.EdgeGradient(problem, 0)(hard.T[:, None])[:, 0].T
        worth = ((problem.node_gain.reshape(hard.shape) + by_edges) * hard).sum(axis=1)
        node_map = np.where(worth > 0, node_map, -1)
    return engine.align(problem, engine.SCORE, [node_map], temperature=_TEMPERATURE)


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
    copied = (x == y).sum(axis=0) - lucky + _PRIOR_COUNT * _LABEL_FIDELITY
    share = copied / (len(x) - lucky + _PRIOR_COUNT)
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


def _relations(adjacency: np.ndarray) -> tuple[np.ndarray, float]:
    """Classify the pairs of nodes, and say how like a Delaunay graph this one is."""
    linked = np.maximum(adjacency, adjacency.T)
    paths = fast_factor(linked) @ linked
    relation = np.zeros(linked.shape, np.int8)
    relation[hop_matrix(linked > 0) == 3] = _THREE_HOPS
    relation[paths >= 1] = _TWO_HOPS
    relation[paths >= 2] = _TWO_PATHS
    relation[adjacency > 0] = _LINKED
    np.fill_diagonal(relation, _FAR)
    clustering = (paths * linked).sum() / max(paths.sum() - paths.trace(), 1)
    excess = (clustering - linked.sum() / max(linked.size, 1)) / _DELAUNAY_CLUSTERING
    return relation, float(np.clip(excess, _LEAST_DELAUNAY_POWER, 1))
