"""Graphs as the vectors and flat arrays that supergraphs are fitted to."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.special import gammaln, xlogy

from ..graph import Graph, Packed, Schema, pack
from ..matching._engine import DataLayout, lay_out_data
from ._columns import Columns

# The columns of `Batch.totals` and `Statistics.totals`.
GRAPHS, NODES, PAIRS, EDGES, LOOPS, CONSTANT = range(6)


def spans(offsets: np.ndarray, items: np.ndarray) -> np.ndarray:
    """The ranges ``offsets[i]:offsets[i + 1]`` of `items`, laid end to end."""
    starts = offsets[items]
    lengths = offsets[items + 1] - starts
    shifts = (starts - lengths.cumsum() + lengths).repeat(lengths)
    return shifts + np.arange(len(shifts))


def ranks(groups: np.ndarray) -> np.ndarray:
    """For each item, how many before it are in the same group."""
    order = np.argsort(groups, kind="stable")
    ordered = groups[order]
    rank = np.empty(len(groups), dtype=np.intp)
    rank[order] = np.arange(len(groups)) - np.searchsorted(ordered, ordered)
    return rank


class Batch(NamedTuple):
    """Encoded graphs. Nodes are counted over the whole batch."""

    offsets: np.ndarray  # (n_graphs + 1,)
    nodes: np.ndarray  # (n_nodes, node width)
    keys: np.ndarray  # (n_nodes,) the supergraph node that each is said to be, or -1
    edge_offsets: np.ndarray  # (n_graphs + 1,)
    rows: np.ndarray  # (n_edges,) an undirected edge is listed once
    columns: np.ndarray
    edges: np.ndarray  # (n_edges, edge width)
    loops: np.ndarray  # (n_nodes, edge width), or without columns if there is no loop
    totals: np.ndarray  # (n_graphs, 6); CONSTANT is the attributes' background
    unstructured: np.ndarray  # (n_graphs,) see `_unstructured`
    bank: DataLayout

    @property
    def sizes(self) -> np.ndarray:
        """The number of nodes of each graph."""
        return self.offsets[1:] - self.offsets[:-1]


class Encoding(NamedTuple):
    """All that the supergraphs of one estimator share."""

    schema: Schema
    nodes: Columns  # the labels; the features, then the positions
    edges: Columns  # the edge labels; the weight, then the edge features
    loop_shift: float  # how much more a self-loop weighs than another edge, typically
    registration: str
    correspondence: str = "search"  # "auto" weighs the given one against a search
    n_fixed: int = 0  # the first supergraph nodes, which the given correspondence names
    ids: tuple[Hashable, ...] | None = None  # their names, unless these are indices

    @classmethod
    def fit(cls, graphs: Sequence[Graph], schema: Schema, registration: str) -> Self:
        """Learn the background distribution of the attributes of `graphs`."""
        packed = pack(graphs, schema)
        d = schema.n_dimensions
        registration = registration if d else "none"
        positions, centers, radii = _normalised(packed, registration)
        nodes = Columns.fit(
            packed.labels,
            [len(categories) for categories in schema.label_categories],
            np.hstack([packed.features, positions]),
        )
        if d:
            # A quarter of the distance between neighbouring points, squared.
            nodes.guess[-d:] = 0.7 * max(len(positions) / len(graphs), 2) ** (-2 / d)
        if registration != "none":
            occupied = np.diff(packed.offsets) > 0
            unit = np.sqrt(np.mean(positions**2)) or 1.0
            nodes.low[-d:], nodes.high[-d:], nodes.varies[-d:] = -np.inf, np.inf, True
            nodes.center[-d:] = centers[occupied].mean(axis=0)
            nodes.scale[-d:] = unit * radii[occupied].mean()
        # The diagonal of a correlation matrix would otherwise set the weights' scale.
        is_loop, shift = packed.rows == packed.indices, 0.0
        if is_loop.any() and not is_loop.all():
            shift = np.median(packed.weights[is_loop]) - np.median(
                packed.weights[~is_loop]
            )
        edges = Columns.fit(
            packed.edge_labels,
            [len(categories) for categories in schema.edge_label_categories],
            _edge_reals(packed, shift),
        )
        return cls(schema, nodes, edges, shift, registration)

    @property
    def n_registered(self) -> int:
        """The number of coordinates that a transform acts on: the last columns of z."""
        return 0 if self.registration == "none" else self.schema.n_dimensions

    @property
    def has_node_attributes(self) -> bool:
        """Whether anything but edges tells nodes apart."""
        return self.nodes.parts[2].stop > 1

    @property
    def effort(self) -> str:
        """How hard the engine must search: the less nodes tell, the harder."""
        if self.n_registered:
            return "quick"
        if (
            self.correspondence in ("index", "ids")
            or self.nodes.varies[self.schema.n_features :].any()
        ):
            return "polish"
        return "quick" if self.has_node_attributes else "full"

    @property
    def registered(self) -> tuple[slice, slice]:
        """Where a node's vector has those coordinates, and their squares."""
        _, first, second = self.nodes.parts
        d = self.n_registered
        return slice(first.stop - d, first.stop), slice(second.stop - d, second.stop)

    def encode(self, graphs: Sequence[Graph]) -> Batch:
        """Lay `graphs` out for alignment and counting."""
        packed = pack(graphs, self.schema)
        directed, d = self.schema.directed, self.n_registered
        owner, sizes = packed.graph_of_node, np.diff(packed.offsets)

        positions, _, radii = _normalised(packed, self.registration)
        jacobian = np.zeros(len(graphs))
        if d:
            if self.registration != "translation":
                unit = self.nodes.scale[-1]
                positions, jacobian = positions * unit, sizes * d * np.log(unit / radii)
            positions = positions + self.nodes.center[-d:]
        nodes, node_density = self.nodes.encode(
            packed.labels, np.hstack([packed.features, positions])
        )

        rows = packed.rows
        once = (rows <= packed.indices) | directed
        rows, columns = rows[once], packed.indices[once]
        edges, edge_density = self.edges.encode(
            packed.edge_labels[once],
            _edge_reals(packed, self.loop_shift)[once],
        )
        is_loop = rows == columns
        loops = np.zeros((len(nodes), edges.shape[1] if is_loop.any() else 0))
        loops[rows[is_loop]] = edges[is_loop, : loops.shape[1]]

        def per_graph(items: np.ndarray, values: np.ndarray) -> np.ndarray:
            return np.bincount(items, values, minlength=len(graphs))

        background = per_graph(owner, node_density) + per_graph(
            owner[rows], edge_density
        )
        totals = np.column_stack(
            [
                np.ones(len(graphs)),
                sizes,
                sizes * (sizes - 1) / (1 if directed else 2),
                per_graph(owner[rows], ~is_loop),
                per_graph(owner[rows], is_loop),
                background + jacobian,
            ]
        )
        bank = lay_out_data(
            packed.offsets,
            rows,
            columns,
            edges,
            directed=directed,
            positions=nodes[:, self.registered[0]] if d else None,
            attributes=np.hstack([nodes[:, : self.nodes.parts[1].stop], loops[:, :1]]),
        )
        edge_offsets = np.searchsorted(rows, packed.offsets)
        keys = self._keys(graphs, np.arange(len(nodes)) - packed.offsets[owner])
        return Batch(
            packed.offsets,
            nodes,
            keys,
            edge_offsets,
            rows,
            columns,
            edges,
            loops,
            totals,
            _unstructured(totals),
            bank,
        )

    def _keys(self, graphs: Sequence[Graph], indices: np.ndarray) -> np.ndarray:
        if self.ids is None:
            return np.where(indices < self.n_fixed, indices, -1)
        key_of = {name: key for key, name in enumerate(self.ids)}
        names = (name for graph in graphs for name in node_ids(graph))
        return np.fromiter((key_of.get(name, -1) for name in names), np.intp)


def _unstructured(totals: np.ndarray) -> np.ndarray:
    """Each graph's log-likelihood as a random graph of its own size and density."""
    _, n, pairs, edges, loops, background = totals.T
    fit = background + xlogy(n, n) - n - gammaln(n + 1)
    for hits, trials in ((edges, pairs), (loops, n)):
        rate = hits / np.maximum(trials, 1)
        fit += xlogy(hits, rate) + xlogy(trials - hits, 1 - rate)
    return fit


def _edge_reals(packed: Packed, loop_shift: float) -> np.ndarray:
    weights = packed.weights - loop_shift * (packed.rows == packed.indices)
    return np.column_stack([weights, packed.edge_features])


def node_ids(graph: Graph) -> Sequence[Hashable]:
    """The names of the nodes, which by default are their indices."""
    return graph.node_ids or range(graph.n_nodes)


def _normalised(
    packed: Packed, registration: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The positions less each graph's center and over its radius, and those two.

    Only what `registration` is free to change is taken out.
    """
    sizes = np.diff(packed.offsets)
    positions, owner = packed.positions, packed.graph_of_node
    centers, radii = np.zeros((len(sizes), positions.shape[1])), np.ones(len(sizes))
    if registration == "none":
        return positions, centers, radii
    np.add.at(centers, owner, positions / sizes[owner, None])
    positions = positions - centers[owner]
    if registration != "translation":
        squares = (positions**2).mean(axis=1) / sizes[owner]
        radii = np.sqrt(np.bincount(owner, squares, minlength=len(sizes)))
        radii[radii <= 1e-12 * np.abs(centers).max(axis=1)] = 1
    return positions / radii[owner, None], centers, radii
