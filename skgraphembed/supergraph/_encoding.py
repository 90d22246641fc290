"""Graphs as the vectors and flat arrays that supergraphs are fitted to."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
from scipy.special import gammaln, xlogy

from ..graph import Graph, Packed, Schema, center_clouds, node_ids, pack
from ..matching._engine import DataLayout, Registration, lay_out_data
from ._attributes import GUIDE, Columns

# The columns of `EncodedGraphs.totals` and `Statistics.totals`.
GRAPHS, NODES, PAIRS, EDGES, LOOPS, CONSTANT = range(N_TOTALS := 6)
# Times n ** (-2 / d), a first variance of positions: a quarter of their spacing.
_POSITION_VARIANCE = 0.7
# Likewise that of a guess at the registration, which missing nodes put off centre.
_ROUGHNESS = 2.0
NODE_ATTRIBUTES = "labels", "features", "positions"
ATTRIBUTES = *NODE_ATTRIBUTES, "edge_labels", "weights", "edge_features"


class EncodedGraphs(NamedTuple):
    """Encoded graphs. Nodes are counted over all of them."""

    offsets: np.ndarray  # (n_graphs + 1,)
    nodes: np.ndarray  # (n_nodes, node width)
    given_map: np.ndarray  # (n_nodes,) the node that each is said to be, or -1
    edge_offsets: np.ndarray  # (n_graphs + 1,)
    rows: np.ndarray  # (n_edges,) an undirected edge is listed once
    columns: np.ndarray
    edges: np.ndarray  # (n_edges, edge width)
    loops: np.ndarray  # (n_nodes, edge width), or without columns if there is no loop
    totals: np.ndarray  # (n_graphs, 6); CONSTANT is the attributes' background
    unstructured: np.ndarray  # (n_graphs,) see `_unstructured`
    directed: bool
    layout: DataLayout

    @property
    def sizes(self) -> np.ndarray:
        """The number of nodes of each graph."""
        return self.offsets[1:] - self.offsets[:-1]


class Encoder(NamedTuple):
    """All that the supergraphs of one estimator share."""

    schema: Schema
    nodes: Columns  # the labels; the features, then the positions
    edges: Columns  # the edge labels; the weight, then the edge features
    loop_shift: float  # how much more a self-loop weighs than another edge, typically
    registration: str
    correspondence: str = "search"  # "auto" weighs the given one against a search
    n_fixed: int = 0  # the first supergraph nodes, which the given correspondence names
    ids: tuple[Hashable, ...] | None = None  # their names, unless these are indices
    roughness: float = _ROUGHNESS

    @classmethod
    def fit(cls, graphs: Sequence[Graph], schema: Schema, registration: str) -> Self:
        """Learn the background distribution of the attributes of `graphs`."""
        packed = pack(graphs, schema)
        d = schema.n_dimensions
        registration = registration if d else "none"
        positions, centers, radii = _normalize(packed, registration)
        nodes = Columns.fit(
            packed.labels,
            [len(categories) for categories in schema.label_categories],
            np.hstack([packed.features, positions]),
        )
        if d:
            size = max(len(positions) / len(graphs), 2)
            nodes.guess[-d:] = _POSITION_VARIANCE * size ** (-2 / d)
        if registration != "none":
            occupied = np.diff(packed.offsets) > 0
            unit = np.sqrt(np.mean(positions**2)) or 1.0
            nodes.low[-d:], nodes.high[-d:], nodes.varies[-d:] = -np.inf, np.inf, True
            nodes.center[-d:] = centers[occupied].mean(axis=0)
            nodes.scale[-d:] = unit * radii[occupied].mean()
        # The diagonal of a correlation matrix would otherwise set the weights' scale.
        is_loop, shift = packed.rows == packed.indices, 0.0
        if is_loop.any() and not is_loop.all():
            loops, others = packed.weights[is_loop], packed.weights[~is_loop]
            shift = np.median(loops) - np.median(others)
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

    def _sides(self) -> list[tuple[Columns, str, list[str]]]:
        """The nodes' and edges' columns, with the attributes of labels and of reals."""
        schema = self.schema
        of_nodes = ["features"] * schema.n_features
        of_nodes += ["positions"] * schema.n_dimensions
        of_edges = ["weights"] + ["edge_features"] * schema.n_edge_features
        return [(self.nodes, "labels", of_nodes), (self.edges, "edge_labels", of_edges)]

    @property
    def guides(self) -> tuple[str, ...]:
        """The attributes that vary, and guide the search."""
        found: set[str] = set()
        for columns, labels, reals in self._sides():
            found.update(compress(reals, (columns.hurdle == GUIDE) & columns.varies))
            if (columns.label_hurdle == GUIDE) @ columns.widths:
                found.add(labels)
        return tuple(name for name in ATTRIBUTES if name in found)

    def with_hurdles(self, hurdles: Mapping[str, float]) -> Self:
        """The same encoder, with these hurdles for some attributes."""
        nodes, edges = (
            columns._replace(
                label_hurdle=np.full(len(columns.widths), hurdles.get(labels, GUIDE)),
                hurdle=np.array([hurdles.get(name, GUIDE) for name in reals]),
            )
            for columns, labels, reals in self._sides()
        )
        return self._replace(nodes=nodes, edges=edges)

    def registered_by(self, registration: str, graphs: Sequence[Graph]) -> Self:
        """The same encoder of `graphs`, under another registration."""
        nodes = self.fit(graphs, self.schema, registration).nodes._replace(
            label_hurdle=self.nodes.label_hurdle, hurdle=self.nodes.hurdle
        )
        return self._replace(nodes=nodes, registration=registration)

    @property
    def registered(self) -> tuple[slice, slice]:
        """Where a node's vector has those coordinates, and their squares."""
        _, first, second = self.nodes.parts
        d = self.n_registered
        return slice(first.stop - d, first.stop), slice(second.stop - d, second.stop)

    def encode(self, graphs: Sequence[Graph]) -> EncodedGraphs:
        """Lay `graphs` out for alignment and counting."""
        packed = pack(graphs, self.schema)
        directed, d = self.schema.directed, self.n_registered
        graph, sizes = packed.graph_of_node, np.diff(packed.offsets)

        positions, _, radii = _normalize(packed, self.registration)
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
        reals = _edge_reals(packed, self.loop_shift)[once]
        edges, edge_density = self.edges.encode(packed.edge_labels[once], reals)
        is_loop = rows == columns
        loops = np.zeros((len(nodes), edges.shape[1] if is_loop.any() else 0))
        loops[rows[is_loop]] = edges[is_loop, : loops.shape[1]]

        def per_graph(items: np.ndarray, values: np.ndarray) -> np.ndarray:
            return np.bincount(items, values, minlength=len(graphs))

        background = per_graph(graph, node_density)
        background = background + per_graph(graph[rows], edge_density)
        totals = np.column_stack(
            [
                np.ones(len(graphs)),
                sizes,
                sizes * (sizes - 1) / (1 if directed else 2),
                per_graph(graph[rows], ~is_loop),
                per_graph(graph[rows], is_loop),
                background + jacobian,
            ]
        )
        layout = lay_out_data(
            packed.offsets,
            rows,
            columns,
            edges,
            directed=directed,
            positions=nodes[:, self.registered[0]] if d else None,
            attributes=np.hstack([nodes[:, : self.nodes.parts[1].stop], loops[:, :1]]),
        )
        edge_offsets = np.searchsorted(rows, packed.offsets)
        given_map = self._given_map(
            graphs, np.arange(len(nodes)) - packed.offsets[graph]
        )
        return EncodedGraphs(
            packed.offsets,
            nodes,
            given_map,
            edge_offsets,
            rows,
            columns,
            edges,
            loops,
            totals,
            _unstructured(totals),
            directed,
            layout,
        )

    def _given_map(self, graphs: Sequence[Graph], indices: np.ndarray) -> np.ndarray:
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


def _normalize(
    packed: Packed, registration: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The positions less each graph's center and over its radius, and those two.

    Only what `registration` is free to change is taken out.
    """
    positions, centers, radii = center_clouds(packed.positions, packed.offsets)
    if registration == "none":
        return packed.positions, np.zeros_like(centers), np.ones_like(radii)
    scaled = Registration(registration).scales & (radii > 0)
    radii = np.where(scaled, radii / np.sqrt(positions.shape[1]), 1)
    return positions / radii[packed.graph_of_node, None], centers, radii
