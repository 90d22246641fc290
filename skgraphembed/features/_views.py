"""The views of a fingerprint. Each lists the terms that occur in a chunk of graphs."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from .._utils import group_of_row, make_offsets, refine_colors
from ..graph import Packed, Schema, split_nodes
from ._cycles import N_CYCLE_LENGTHS
from ._neighborhood import summarize_nodes
from ._pairs import find_pairs
from ._partitions import Partitions, Scaler
from ._subtrees import edge_names, hash_rows, subtree_names
from ._terms import LADDER, Entries, field, make_terms, unary_code

N_HOPS = 2  # Of the node vectors, which have a block of columns for 0, 1 and 2 hops.
_LABEL_DEPTH, _TYPE_DEPTH, _ADDITIVE_DEPTH = 4, 2, 1  # Finer nodes need less depth.
_MAX_VALUES = 16  # A column of features with no more values than this is a label too.
# The cuts of each partition. Coarse ones generalise, and fine ones tell graphs apart.
_NODE_CUTS = np.tile([4, 8, 12], 4)
_NEIGHBORHOOD_CUTS = np.tile([6, 10, 14, 18], 2)
_GRAPH_CUTS = np.tile([4, 8], 96)
# Subtrees see all that is categorical. What is not needs so many times the partitions.
_CONTINUOUS_REPEATS = 2
# In standard deviations: so that no rare column decides a side, and no sum overflows.
_PLANE_LIMIT, _TOTAL_LIMIT = 5, 1000
# Keeps the mean vector off the planes, where rounding would decide.
_PLANE_OFFSET = 1e-6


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
    def fit(cls, chunk: "Chunk", rng: np.random.Generator) -> Self:
        """Survey a chunk that has nodes."""
        packed = chunk.packed
        n_values = (np.diff(np.sort(packed.features.T)) > 0).sum(axis=1) + 1
        has_few_weights = len(np.unique(packed.weights.astype("f4"))) <= _MAX_VALUES
        is_categorical = has_few_weights and (n_values <= _MAX_VALUES).all()
        is_categorical &= not (packed.positions.size or packed.edge_features.size)
        node_cuts, side_cuts, graph_cuts = (
            np.tile(cuts, 1 if is_categorical else _CONTINUOUS_REPEATS)
            for cuts in (_NODE_CUTS, _NEIGHBORHOOD_CUTS, _GRAPH_CUTS)
        )
        planes = np.arange(side_cuts.sum())
        offsets = np.full(len(planes), _PLANE_OFFSET)
        return cls(
            np.flatnonzero(n_values <= _MAX_VALUES),
            has_few_weights,
            Partitions.fit(chunk.own, node_cuts, rng),
            Scaler.fit(chunk.near),
            rng.standard_normal((chunk.near.shape[1], len(planes))),
            Partitions(planes, offsets, make_offsets(side_cuts)),
            Partitions.fit(chunk.pooled[np.diff(packed.offsets) > 0], graph_cuts, rng),
            Scaler.fit(chunk.totals),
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
        width = vectors.shape[1] // (
            1 + N_HOPS * (1 + schema.directed) * schema.has_edges
        )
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
    def types(self) -> np.ndarray:
        """A hash of all that is categorical about each node and its edges."""
        packed = self.packed
        values = packed.features[:, self.survey.discrete].astype(np.float32) + 0.0
        codes = [packed.labels, values.view(np.int32), self.on_cycle[:, None]]
        receivers, _, edges = edge_names(packed, *self._edge_options)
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
        return self.schema.directed, self.schema.weighted and self.survey.weighted

    def words(self, known: dict[int, str]) -> dict[int, str]:
        """Put in words the labels and types not yet `known`, by their short hashes."""
        words: dict[int, str] = {}
        for hashes, describe in [
            (self.label_subtrees[0], self._describe_labels),
            (self.types, self._describe_type),
        ]:
            keys, nodes = np.unique(_short(hashes), return_index=True)
            new = zip(keys.tolist(), nodes, strict=True)
            words |= {key: describe(node) for key, node in new if key not in known}
        return words

    def _describe_labels(self, node: int) -> str:
        labels = _words(self.schema.label_categories, self.packed.labels[node])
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


def _short(hashes: np.ndarray) -> np.ndarray:
    """As much of a hash as either part of a term can hold."""
    return field(make_terms(first=hashes), "first")


def _words(categories: tuple[tuple[object, ...], ...], codes: np.ndarray) -> str:
    return "/".join(str(known[x]) for known, x in zip(categories, codes, strict=True))


class Occurrences(NamedTuple):
    """Terms laid end to end, a graph after a graph."""

    terms: np.ndarray
    offsets: np.ndarray
    # The nodes behind some of the occurrences, which are given by their indices.
    nodes: Callable[[np.ndarray], np.ndarray]
    values: np.ndarray | None = None  # if they are summed, rather than coded in unary
    n_listings: int = 1  # of each occurrence


def _subtrees(chunk: Chunk, names: np.ndarray, roots: np.ndarray) -> Occurrences:
    n_depths, packed = len(names), chunk.packed
    terms = make_terms(reach=np.arange(n_depths), first=roots[:, None], second=names.T)

    def nodes(chosen: np.ndarray) -> np.ndarray:
        links = abs(packed.adjacency) + abs(packed.adjacency.T)
        reached = np.isin(np.arange(len(roots)), chosen // n_depths)
        for _ in range(max(chosen % n_depths, default=0)):
            reached |= links @ reached > 0
        return np.flatnonzero(reached)

    return Occurrences(terms.ravel(), packed.offsets * n_depths, nodes)


def _label_subtrees(chunk: Chunk) -> Occurrences:
    return _subtrees(chunk, chunk.label_subtrees, chunk.label_subtrees[0])


def _type_subtrees(chunk: Chunk) -> Occurrences:
    return _subtrees(chunk, chunk.type_subtrees, chunk.types)


def _counts(chunk: Chunk) -> Occurrences:
    names = chunk.label_subtrees[: 1 + _ADDITIVE_DEPTH]
    found = _subtrees(chunk, names, names[0])
    return found._replace(values=np.ones(len(found.terms)))


def _pairs(chunk: Chunk) -> Occurrences:
    sources, targets, hops, offsets = find_pairs(chunk.packed)
    types = _short(chunk.types)
    first, second = types[sources], types[targets]
    if not chunk.schema.directed:
        first, second = np.minimum(first, second), np.maximum(first, second)
    return Occurrences(
        make_terms(reach=hops, first=first, second=second),
        offsets,
        lambda chosen: np.r_[sources[chosen], targets[chosen]],
        n_listings=1 if chunk.schema.directed else 2,
    )


def _node_cells(chunk: Chunk, cells: np.ndarray) -> Occurrences:
    n_partitions = cells.shape[1]
    terms = make_terms(first=np.arange(n_partitions), second=cells).ravel()
    offsets = chunk.packed.offsets * n_partitions
    return Occurrences(terms, offsets, lambda chosen: chosen // n_partitions)


def _nodes(chunk: Chunk) -> Occurrences:
    return _node_cells(chunk, chunk.survey.node_partitions.cells(chunk.vectors))


def _neighborhoods(chunk: Chunk) -> Occurrences:
    scaled = chunk.survey.neighborhood_scaler.apply(chunk.near, _PLANE_LIMIT)
    return _node_cells(chunk, chunk.survey.sides.cells(scaled @ chunk.survey.planes))


def _whole_graphs(chunk: Chunk, terms: np.ndarray, values: np.ndarray) -> Occurrences:
    """Occurrences from tables with a row for each graph."""
    n_graphs, width = values.shape
    return Occurrences(
        np.broadcast_to(terms, values.shape).flatten(),
        np.arange(n_graphs + 1) * width,
        lambda chosen: np.flatnonzero(
            np.isin(chunk.packed.graph_of_node, chosen // width)
        ),
        values.ravel(),
    )


def _pooled(chunk: Chunk) -> Occurrences:
    cells = chunk.survey.graph_partitions.cells(chunk.pooled)
    terms = make_terms(first=np.arange(cells.shape[1]), second=cells)
    return _whole_graphs(chunk, terms, np.ones(cells.shape))


def _totals(chunk: Chunk) -> Occurrences:
    values = chunk.survey.total_scaler.apply(chunk.totals, _TOTAL_LIMIT)
    return _whole_graphs(chunk, make_terms(second=np.arange(values.shape[1])), values)


def _named(chunk: Chunk) -> Occurrences:
    """Which of the corresponding nodes are there, at no hops; their edges, at one."""
    packed, places = chunk.packed, chunk.places
    sources = np.r_[np.arange(len(places)), packed.rows]
    targets = np.r_[np.arange(len(places)), packed.indices]
    first, second = places[sources], places[targets]
    kept = (first >= 0) & (second >= 0) & ((first <= second) | chunk.schema.directed)
    kept = np.flatnonzero(kept)[np.argsort(sources[kept], kind="stable")]
    # A node is worth the mean edge of its graph, so that the weights' unit cancels.
    n_entries = np.diff(packed.indptr[packed.offsets])
    sums = np.bincount(
        packed.graph_of_node[packed.rows], abs(packed.weights), len(n_entries)
    )
    means = np.where(n_entries > 0, sums / np.maximum(n_entries, 1), 1)
    return Occurrences(
        make_terms(reach=kept >= len(places), first=first[kept], second=second[kept]),
        np.searchsorted(sources[kept], packed.offsets),
        lambda chosen: np.r_[sources[kept[chosen]], targets[kept[chosen]]],
        np.r_[means[packed.graph_of_node], packed.weights][kept],
    )


class View(NamedTuple):
    """One way to describe a graph."""

    find: Callable[[Chunk], Occurrences]
    wording: str  # of a column's name
    is_scaled: bool = True  # to unit length


# A term holds its view's place here, so new views go last.
_SUBTREE, _CELL = (
    "depth {reach} at ({source}) #{second:07x}",
    "cell {second} of partition {first}",
)
VIEWS = {
    "subtrees": View(_label_subtrees, "{count}+ of " + _SUBTREE),
    "typed subtrees": View(_type_subtrees, "{count}+ of " + _SUBTREE),
    "pairs": View(_pairs, "{count}+ of ({source}) {reach} hops from ({target})"),
    "nodes": View(_nodes, "{count}+ in " + _CELL),
    "neighborhoods": View(_neighborhoods, "{count}+ in " + _CELL),
    "pooled": View(_pooled, "in " + _CELL),
    "named": View(_named, "edge from {source} to {target}"),
    "counts": View(_counts, "subtrees of " + _SUBTREE, is_scaled=False),
    "totals": View(_totals, "column {second}", is_scaled=False),
}
_VIEW_TERMS = {name: make_terms(view=place) for place, name in enumerate(VIEWS)}


def count(name: str, chunk: Chunk) -> Entries:
    """Find a view's terms in each graph, and give them their values."""
    view = VIEWS[name]
    terms, offsets, _, values, n_listings = view.find(chunk)
    if values is None:
        terms, offsets = unary_code(terms, offsets, (LADDER - 1) * n_listings + 1)
        sizes = offsets[1:] - offsets[:-1]
        values = (np.maximum(sizes, 1) ** -0.5).astype(np.float32).repeat(sizes)
    elif view.is_scaled:
        graph = group_of_row(offsets)
        values = values / np.sqrt(np.bincount(graph, values**2))[graph]
    terms |= _VIEW_TERMS[name]
    return Entries(terms, values.astype(np.float32, copy=False), offsets)


def nodes_behind(chunk: Chunk, term: np.ndarray) -> list[np.ndarray]:
    """The indices, in each graph, of the nodes that make up a term's occurrences."""
    name, packed = list(VIEWS)[int(field(term, "view"))], chunk.packed
    counted, found = count(name, chunk), VIEWS[name].find(chunk)
    having = group_of_row(counted.offsets)[counted.terms == term]
    bare = make_terms(**{x: field(term, x) for x in ("reach", "first", "second")})
    chosen = (found.terms == bare) & np.isin(group_of_row(found.offsets), having)
    behind = np.isin(np.arange(packed.offsets[-1]), found.nodes(np.flatnonzero(chosen)))
    return [np.flatnonzero(marks) for marks in split_nodes(behind, packed.offsets)]
