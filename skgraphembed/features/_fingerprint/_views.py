"""The views of a fingerprint. Each lists the terms that occur in a chunk of graphs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._utils import group_of_row
from ...graph import split_nodes
from ._chunk import Chunk, short_hash
from ._pairs import find_pairs
from ._paths import find_paths
from ._terms import LADDER, Entries, field, make_terms, unary_code

_ADDITIVE_DEPTH = 1  # Of the subtrees whose plain counts add up.
# In standard deviations: so that no rare column decides a side, and no sum overflows.
_PLANE_LIMIT, _TOTAL_LIMIT = 5, 1000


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
    types = short_hash(chunk.types)
    first, second = types[sources], types[targets]
    if not chunk.schema.directed:
        first, second = np.minimum(first, second), np.maximum(first, second)
    return Occurrences(
        make_terms(reach=hops, first=first, second=second),
        offsets,
        lambda chosen: np.r_[sources[chosen], targets[chosen]],
        n_listings=1 if chunk.schema.directed else 2,
    )


def _paths(chunk: Chunk) -> Occurrences:
    labels, packed = chunk.label_subtrees[0], chunk.packed
    edges = chunk.edges[2][: len(packed.indices)]
    nodes, lengths, names, backward, offsets = find_paths(packed, labels, edges)
    starts = nodes[:, 0]
    if not chunk.schema.directed:
        starts = np.where(backward < names, nodes[:, -1], starts)
        names = np.minimum(names, backward)
    return Occurrences(
        make_terms(reach=lengths, first=labels[starts], second=names >> 37),
        offsets,
        lambda chosen: nodes[chosen].ravel(),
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


def _whole_graphs(chunk: Chunk, terms: np.ndarray) -> Occurrences:
    """Occurrences from a table with a row for each graph."""
    n_graphs, width = terms.shape
    return Occurrences(
        terms.ravel(),
        np.arange(n_graphs + 1) * width,
        lambda chosen: np.flatnonzero(
            np.isin(chunk.packed.graph_of_node, chosen // width)
        ),
    )


def _pooled(chunk: Chunk) -> Occurrences:
    cells = chunk.survey.graph_partitions.cells(chunk.pooled)
    terms = make_terms(first=np.arange(cells.shape[1]), second=cells)
    return _whole_graphs(chunk, terms)


def _totals(chunk: Chunk) -> Occurrences:
    values = chunk.survey.total_scaler.apply(chunk.totals, _TOTAL_LIMIT)
    terms = np.tile(make_terms(second=np.arange(values.shape[1])), (len(values), 1))
    return _whole_graphs(chunk, terms)._replace(values=values.ravel())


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


_SUBTREE = "depth {reach} at ({source}) #{second:07x}"
_CELL = "cell {second} of partition {first}"
# A term holds its view's place here, so new views go last.
VIEWS = {
    "subtrees": View(_label_subtrees, "{count}+ of " + _SUBTREE),
    "typed subtrees": View(_type_subtrees, "{count}+ of " + _SUBTREE),
    "pairs": View(_pairs, "{count}+ of ({source}) {reach} hops from ({target})"),
    "paths": View(_paths, "{count}+ of {reach} steps from ({source}) #{second:07x}"),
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
        return Entries(terms | _VIEW_TERMS[name], offsets)
    if view.is_scaled:
        graph = group_of_row(offsets)
        values = values / np.sqrt(np.bincount(graph, values**2))[graph]
    return Entries(terms | _VIEW_TERMS[name], offsets, values.astype(np.float32))


def nodes_behind(chunk: Chunk, term: np.ndarray) -> list[np.ndarray]:
    """The indices, in each graph, of the nodes that make up a term's occurrences."""
    name, packed = list(VIEWS)[int(field(term, "view"))], chunk.packed
    counted, found = count(name, chunk), VIEWS[name].find(chunk)
    having = group_of_row(counted.offsets)[
        (counted.terms == term) & (counted.values != 0)
    ]
    bare = make_terms(**{x: field(term, x) for x in ("reach", "first", "second")})
    chosen = (found.terms == bare) & np.isin(group_of_row(found.offsets), having)
    behind = np.isin(np.arange(packed.offsets[-1]), found.nodes(np.flatnonzero(chosen)))
    return [np.flatnonzero(marks) for marks in split_nodes(behind, packed.offsets)]
