"""What the views read: a chunk of graphs, and a survey of the training graphs."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ..._utils import fair_quota, make_offsets, refine_colors, spread_nodes
from ...graph import Packed, Schema
from .._cycles import N_CYCLE_LENGTHS
from .._neighborhood import summarize_nodes
from .._subtrees import are_few, edge_names, hash_rows, subtree_names
from ._partitions import Partitions, Scaler
from ._terms import field, make_terms

N_HOPS = 2  # Of the node vectors, which have a block of columns for 0, 1 and 2 hops.
_LABEL_DEPTH, _TYPE_DEPTH = 4, 2  # Finer nodes need less depth.
_MAX_VALUES = 16  # A column of features with no more values than this is a label too.
# The cuts of each partition. Coarse ones generalise, and fine ones tell graphs apart.
_NODE_CUTS = np.tile([4, 8, 12], 4)
_NEIGHBORHOOD_CUTS = np.tile([6, 10, 14, 18], 2)
_GRAPH_CUTS = np.tile([4, 8], 96)
# Subtrees see all that is categorical. What is not needs so many times the partitions.
_CONTINUOUS_REPEATS = 4
# Keeps the mean vector off the planes, where rounding would decide.
_PLANE_OFFSET = 1e-6
_SURVEYED_VALUES = 2**22  # Of the nodes' vectors. Past that, the nodes are sampled.


class Survey(NamedTuple):
    """What the views learn from a sample of the training graphs."""

    discrete: np.ndarray  # the columns of the features that have few values
    weighted: bool  # whether the weights have few values
    node_partitions: Partitions  # of the nodes' own vectors
    neighborhood_scaler: Scaler
    planes: np.ndarray  # (n_columns, n_cuts), normals in the standardised space
    sides: Partitions  # of the distances from those planes
    graph_partitions: Partitions  # of the pooled vectors
    total_scaler: Scaler

    @classmethod
    def fit(
        cls, chunks: Iterable[Chunk], sizes: np.ndarray, rng: np.random.Generator
    ) -> Self:
        """Survey some graphs, which have `sizes` nodes each, a chunk at a time."""
        parts = []
        for chunk in chunks:
            packed, near = chunk.packed, chunk.near
            quota = fair_quota(sizes, _SURVEYED_VALUES // near.shape[1])
            rows = spread_nodes(near, packed.offsets, quota)
            nodes = packed.features[rows], chunk.own[rows], near[rows]
            parts.append(
                [*nodes, np.unique(packed.weights), chunk.pooled, chunk.totals]
            )
        features, own, near, weights, pooled, totals = map(
            np.concatenate, zip(*parts, strict=True)
        )
        n_values = (np.diff(np.sort(features.T)) > 0).sum(axis=1) + 1
        has_few_weights = are_few(weights)
        is_categorical = bool(has_few_weights and (n_values <= _MAX_VALUES).all())
        is_categorical &= not (
            chunk.schema.n_dimensions or chunk.schema.n_edge_features
        )
        node_cuts, side_cuts, graph_cuts = (
            np.tile(cuts, 1 if is_categorical else _CONTINUOUS_REPEATS)
            for cuts in (_NODE_CUTS, _NEIGHBORHOOD_CUTS, _GRAPH_CUTS)
        )
        planes = np.arange(side_cuts.sum())
        offsets = np.full(len(planes), _PLANE_OFFSET)
        return cls(
            np.flatnonzero(n_values <= _MAX_VALUES),
            has_few_weights,
            Partitions.fit(own, node_cuts, rng),
            Scaler.fit(near),
            rng.standard_normal((near.shape[1], len(planes))),
            Partitions(planes, offsets, make_offsets(side_cuts)),
            Partitions.fit(pooled, graph_cuts, rng),
            Scaler.fit(totals),
        )


class Chunk:
    """Some packed graphs, and what several views need to know of them."""

    survey: Survey
    places: np.ndarray  # of the nodes in the given correspondence, or -1

    def __init__(
        self, packed: Packed, schema: Schema, vectors: np.ndarray, cycles: np.ndarray
    ) -> None:
        self.packed, self.schema, self.vectors = packed, schema, vectors
        self.on_cycle: np.ndarray = np.asarray(cycles[:, :N_CYCLE_LENGTHS].any(axis=1))
        width = vectors.shape[1] // n_blocks(schema)
        self.own, self.near = vectors[:, :width], vectors[:, : 2 * width]

    @cached_property
    def pooled(self) -> np.ndarray:
        """Each graph's size; and the mean, sum, deviation and maximum of its nodes."""
        sizes = np.diff(self.packed.offsets)[:, None]
        mean, spread, largest = summarize_nodes(self.vectors, self.packed.offsets)
        return np.hstack([sizes, mean, sizes * mean, spread, largest])

    @property
    def totals(self) -> np.ndarray:
        """Each graph's size, and the mean and the sum of its nodes' own vectors."""
        own = 1 + np.arange(self.own.shape[1])
        return self.pooled[:, np.r_[0, own, own + self.vectors.shape[1]]]

    @cached_property
    def edges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The ends and the hash of each edge, as `edge_names` gives them."""
        return edge_names(self.packed, *self._edge_options)

    @cached_property
    def types(self) -> np.ndarray:
        """A hash of all that is categorical about each node and its edges."""
        packed = self.packed
        values = packed.features[:, self.survey.discrete].astype(np.float32) + 0.0
        codes = [packed.labels, values.view(np.int32), self.on_cycle[:, None]]
        receivers, _, edges = self.edges
        return refine_colors(
            hash_rows(np.hstack(codes, dtype=np.int64)), receivers, edges
        )

    @cached_property
    def label_subtrees(self) -> np.ndarray:
        """The subtrees of labelled nodes, of shape (n_depths, n_nodes)."""
        depth = _LABEL_DEPTH * self.schema.has_edges
        return subtree_names(self.packed, depth, *self._edge_options)

    @cached_property
    def type_subtrees(self) -> np.ndarray:
        """The subtrees of typed nodes, of shape (n_depths, n_nodes)."""
        typed = self.packed._replace(labels=self.types[:, None])
        depth = _TYPE_DEPTH * self.schema.has_edges
        return subtree_names(typed, depth, *self._edge_options)

    @property
    def _edge_options(self) -> tuple[bool, bool]:
        """Whether the edges' direction counts, and whether their weights are labels."""
        return self.schema.directed, self.schema.weighted and self.survey.weighted

    def words(self, known: dict[int, str]) -> dict[int, str]:
        """Put in words the labels and types not yet `known`, by their short hashes."""
        words: dict[int, str] = {}
        for hashes, describe in [
            (self.label_subtrees[0], self._describe_labels),
            (self.types, self._describe_type),
        ]:
            keys, nodes = np.unique(short_hash(hashes), return_index=True)
            new = zip(keys.tolist(), nodes, strict=True)
            words |= {key: describe(node) for key, node in new if key not in known}
        return words

    def _describe_labels(self, node: int) -> str:
        kinds = (self.schema.label_categories[i] for i in self.schema.kind_labels)
        labels = _words(tuple(kinds), self.packed.labels[node])
        return labels or "node"

    def _describe_type(self, node: int) -> str:
        packed, categories = self.packed, self.schema.edge_label_categories
        values = [f"{x:g}" for x in packed.features[node, self.survey.discrete]]
        edges = packed.edge_labels[packed.indptr[node] : packed.indptr[node + 1]]
        kinds = sorted(_words(categories, edge) for edge in edges if categories)
        parts = [
            "/".join([self._describe_labels(node), *values]),
            f"degree {len(edges)}",
        ]
        parts += [f"{kinds.count(kind)} {kind}" for kind in dict.fromkeys(kinds)]
        return ", ".join([*parts, "cyclic"] if self.on_cycle[node] else parts)


def n_blocks(schema: Schema) -> int:
    """How many blocks a node's vector has: its own, and one for each hop and way."""
    return 1 + N_HOPS * (1 + schema.directed) * schema.has_edges


def short_hash(hashes: np.ndarray) -> np.ndarray:
    """As much of a hash as either part of a term can hold."""
    return field(make_terms(first=hashes), "first")


def _words(categories: tuple[tuple[object, ...], ...], codes: np.ndarray) -> str:
    return "/".join(str(known[x]) for known, x in zip(categories, codes, strict=True))
