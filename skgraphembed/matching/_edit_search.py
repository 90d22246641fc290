"""The cheapest edits between two graphs, as an alignment.

Deleting one graph and inserting the other is always possible. A map saves that cost for
each pair of nodes or edges, less the cost of substituting one for the other.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from .._utils import make_offsets, one_hot
from ..graph import Graph, Schema, measured_columns, pack, split_nodes
from . import _engine as engine
from ._edit_costs import Cost, Items, are_symmetric
from ._warp import center_and_radius

_NATS = 4.0  # What an edit is worth to the engine, whose search is tuned to log odds.
_REACH = 0.5  # Moving a node by this share of the graph's radius costs a substitution.
_LEAST_SQUARE = 1e-30  # Of a graph's edge numbers, so that gains fit single precision.
_ROUNDING = 1e-9  # Of a substitution. A smaller change is none.
_EXACT_CELLS = 144  # The most pairs of nodes for which the least cost is proved.


class Changes(NamedTuple):
    """The fate of one graph's nodes, or of its edges, and of the other's."""

    image: np.ndarray  # of each of the data's in the model, or -1
    data_cost: np.ndarray  # of changing it, or else of its absence from the model
    model_cost: np.ndarray  # of the absence of each of the model's from the data


class Edits(NamedTuple):
    """The edits between a data and a model graph, both in canonical order."""

    nodes: Changes
    edges: Changes
    proved_optimal: bool

    @property
    def distance(self) -> float:
        """Their total cost."""
        return float(np.concatenate([*self.nodes[1:], *self.edges[1:]]).sum())


class Collection:
    """Graphs laid out so that any of them can be the data or the model."""

    def __init__(
        self,
        graphs: list[Graph],
        schema: Schema,
        registration: engine.Registration,
        costs: Mapping[str, Cost],
    ) -> None:
        self.directed, packed = schema.directed, pack(graphs, schema)
        self.registration = registration
        self.is_symmetric = are_symmetric(costs)
        offsets, rows, cols = packed.offsets, packed.rows, packed.indices
        once = slice(None) if schema.directed else rows <= cols
        rows, cols = rows[once], cols[once]
        names = next((graph.column_names for graph in graphs if graph.n_nodes), None)

        def items(
            carrier: str, prefix: str, rows: slice | np.ndarray, *more: np.ndarray
        ) -> Items:
            labels, features = f"{prefix}labels", f"{prefix}features"
            codes, numbers = getattr(packed, labels), getattr(packed, features)
            if names and features in names:  # A category is charged once.
                measured = measured_columns(names[features], names.get(labels, ()))
                numbers = numbers[:, measured]
            return Items(
                carrier,
                codes[rows],
                getattr(schema, f"{prefix}label_categories"),
                (names or {}).get(labels) or range(codes.shape[1]),
                np.column_stack([*more, numbers])[rows],
                costs,
            )

        self.nodes = nodes = items("node", "", slice(None))
        self.edges = edges = items("edge", "edge_", once, packed.weights)
        edge_keys = np.column_stack([edges.keys, *np.frexp(edges.numbers)])
        loop_keys = np.zeros((len(nodes.kind), edge_keys.shape[1]))
        loop_keys[rows[rows == cols]] = edge_keys[rows == cols]
        node_keys = np.column_stack([nodes.keys, *np.frexp(nodes.numbers), loop_keys])
        # Scaling by a power of two is exact, and keeps the squares in single precision.
        numbers = edges.numbers if schema.weighted else edges.numbers[:, 1:]
        exponents = np.frexp(np.abs(numbers).max(axis=0, initial=0))[1]
        edges.numbers = np.ldexp(numbers, -exponents)

        points = packed.positions if nodes.unit else packed.positions[:, :0]
        for cloud in filter(np.size, split_nodes(points, offsets)):
            center, radius = center_and_radius(cloud)
            if registration.kind != "none":
                cloud -= center
            if registration.scales:
                cloud /= radius
        # With one kind of edge, the channel of presence stands for it.
        self.n_indicators = len(edges.codes) * (len(edges.codes) > 1)
        indicators = one_hot(edges.kind[:, None], [len(edges.codes)])
        data = engine.lay_out_data(
            offsets,
            rows,
            cols,
            engine.channels(indicators[:, : self.n_indicators], edges.numbers),
            directed=schema.directed,
            positions=points,
            attributes=node_keys,
            edge_attributes=edge_keys,
        )
        first = offsets[packed.graph_of_node]
        self.data = data._replace(order=np.arange(len(first)) - first)
        self.sizes, self.order = np.diff(offsets), split_nodes(data.order, offsets)
        place = np.argsort(first + data.order) - first
        ends = np.column_stack([place[rows], place[cols]])
        ends = ends if schema.directed else np.sort(ends, axis=1)
        by_ends = np.lexsort((*ends.T, packed.graph_of_node[rows]))
        edge_offsets = make_offsets(np.diff(rows.searchsorted(offsets)))
        # Each graph's rows of `nodes` and of `edges`, in canonical order.
        self.node_rows = split_nodes(first + data.order, offsets)
        self.edge_rows = split_nodes(by_ends, edge_offsets)
        self.ends = split_nodes(ends[by_ends], edge_offsets)
        self._keys = node_keys, edge_keys

    def rank(self) -> np.ndarray:
        """Order the graphs by size, and then by content and never by position."""

        def key(graph: int) -> tuple:
            nodes, edges = self.node_rows[graph], self.edge_rows[graph]
            points = self.data.positions[self.data.nodes(graph)]
            parts = self._keys[0][nodes], self._keys[1][edges], self.ends[graph], points
            # The model sets the scale of the costs, so it has the larger numbers.
            exponents = self._keys[1][edges, 1 + self._keys[1].shape[1] // 2 :]
            sizes = len(nodes), len(edges), exponents.sum(), np.abs(points).sum()
            return *sizes, *(part.tobytes() for part in parts)

        return np.argsort(sorted(range(len(self.sizes)), key=key))


class Model:
    """One graph of a `collection`, as the target of edits or else as their source."""

    def __init__(self, collection: Collection, graph: int, is_target: bool) -> None:
        self.collection, self.graph, self.is_target = collection, graph, is_target
        self.nodes = collection.node_rows[graph]
        self.edges = collection.edge_rows[graph]
        self.edge_at = self._edge_table(graph)
        self.means = collection.data.positions[collection.data.nodes(graph)]
        radius = center_and_radius(self.means)[1] if self.means.size else 1
        self.reach = _REACH * radius
        # A change of an edge's number is weighed against the usual size of ours.
        squares = np.square(collection.edges.numbers[self.edges]).sum(axis=0)
        usual = np.where(squares > 0, squares / max(len(self.edges), 1), 1)
        self.precision = collection.edges.unit / usual.clip(_LEAST_SQUARE)

    def _edge_table(self, graph: int) -> np.ndarray:
        """Which edge joins each two nodes, or -1; index -1 is no node."""
        ends, n = self.collection.ends[graph], self.collection.sizes[graph]
        table = np.full((n + 1, n + 1), -1, np.int32)
        table[*ends.T] = np.arange(len(ends))
        return table if self.collection.directed else np.maximum(table, table.T)

    def _absence(self, items: Items, ours: bool) -> np.ndarray:
        """The cost, by kind, of an item that only the model has, or only the data."""
        return items.insertion if ours == self.is_target else items.deletion

    def _relabelling(
        self, items: Items, theirs: np.ndarray, ours: np.ndarray
    ) -> np.ndarray:
        old, new = (theirs, ours) if self.is_target else (ours, theirs)
        return items.relabelling(old, new)

    def _avoided(
        self, items: Items, theirs: np.ndarray, ours: np.ndarray
    ) -> np.ndarray:
        """What pairs of kinds would cost if they were not paired."""
        return self._absence(items, False)[theirs] + self._absence(items, True)[ours]

    def _node_changes(self, graph: int) -> np.ndarray:
        """The cost of substituting each pair of nodes, apart from positions."""
        items, rows = self.collection.nodes, self.collection.node_rows[graph]
        costs = self._relabelling(items, items.kind[rows, None], items.kind[self.nodes])
        if costs.size and items.numbers.size:
            theirs, ours = items.numbers[rows], items.numbers[self.nodes]
            squares = cdist(theirs, ours, "sqeuclidean")
            costs += items.unit * squares / (squares.mean() or 1)
        return costs

    def _edge_changes(
        self, theirs: np.ndarray, ours: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The cost of substituting edges, given as rows, and what that saves."""
        items = self.collection.edges
        kinds = items.kind[theirs], items.kind[ours]
        costs = self._relabelling(items, *kinds)
        if items.numbers.size:
            costs += (items.numbers[theirs] - items.numbers[ours]) ** 2 @ self.precision
        return costs, self._avoided(items, *kinds) - costs

    def _node_savings(self, graph: int, changes: np.ndarray) -> np.ndarray:
        """What each pair of nodes saves, with their self-loops."""
        collection, items = self.collection, self.collection.nodes
        kinds = items.kind[collection.node_rows[graph], None], items.kind[self.nodes]
        savings = self._avoided(items, *kinds) - changes
        ends, our_ends = collection.ends[graph], collection.ends[self.graph]
        theirs, ours = np.equal(*ends.T), np.equal(*our_ends.T)
        if theirs.any() and ours.any():
            loops = collection.edge_rows[graph][theirs, None], self.edges[ours]
            cells = ends[theirs, :1], our_ends[ours, 0]
            savings[cells] += np.maximum(self._edge_changes(*loops)[1], 0)
        return savings

    def _layout(self, nats: float) -> engine.ModelLayout:
        """What it saves to map edges and positions onto the model."""
        collection, items, m = self.collection, self.collection.edges, len(self.nodes)
        kinds = np.arange(len(items.codes))[:, None], items.kind[self.edges]
        by_kind = self._avoided(items, *kinds) - self._relabelling(items, *kinds)
        by_kind, numbers = np.maximum(by_kind, 0), items.numbers[self.edges].T
        precision = self.precision[:, None] * np.ones_like(numbers)
        presence = -(precision * numbers**2).sum(axis=0, keepdims=True)
        if not collection.n_indicators:
            presence, by_kind = presence + by_kind.sum(axis=0), by_kind[:0]
        gains = np.vstack([presence, by_kind, 2 * precision * numbers, -precision])
        edge_at = self.edge_at[:m, :m]
        variance = self.reach**2 / (2 * nats * (collection.nodes.unit or 1))
        return engine.lay_out_models(
            [m],
            np.pad(nats * gains, [(0, 0), (0, 1)]).astype(np.float32)[None, :, edge_at],
            np.zeros((1, m, m)),
            (edge_at >= 0)[None] & ~np.eye(m, dtype=bool),
            directed=collection.directed,
            means=self.means[None],
            variances=np.full((1, m), variance),
        )

    def edits(self, graphs: np.ndarray) -> list[Edits]:
        """Find the cheapest edits between each of the `graphs` and the model."""
        collection = self.collection
        found: dict[int, Edits] = {}
        is_fixed = collection.registration.kind == "none" or not self.means.shape[1]
        is_small = collection.sizes[graphs] * len(self.nodes) <= _EXACT_CELLS
        for exactly in True, False:
            if len(group := graphs[(is_fixed & is_small) == exactly]):
                found |= dict(zip(group, self._search(group, exactly), strict=True))
        return [found[graph] for graph in graphs]

    def _search(self, graphs: np.ndarray, exactly: bool) -> Iterator[Edits]:
        collection, nodes = self.collection, self.collection.nodes
        changes = [self._node_changes(graph) for graph in graphs]
        savings = list(map(self._node_savings, graphs, changes, strict=True))
        # Branch and bound gains less from a good start than the search for one costs.
        found = self._align(graphs, savings, engine.POLISH if exactly else engine.QUICK)
        maps = split_nodes(found.node_map, make_offsets(collection.sizes[graphs]))
        for graph, change, saving, node_map, transform in zip(
            graphs, changes, savings, maps, found.transform, strict=True
        ):
            if self.means.size:
                points = collection.data.positions[collection.data.nodes(graph)]
                means = self.means @ transform[:, :-1].T + transform[:, -1]
                moves = nodes.unit * cdist(points, means, "sqeuclidean") / self.reach**2
                change, saving = change + moves, saving - moves
            is_proved = exactly and self._solve(graph, saving, node_map)
            edits = Edits(*self._changes(graph, change, node_map), is_proved)
            yield edits._replace(proved_optimal=is_proved or not edits.distance)

    def _align(
        self, graphs: np.ndarray, savings: list[np.ndarray], budget: engine.Budget
    ) -> engine.Alignments:
        collection, nodes = self.collection, self.collection.nodes
        usual = (nodes.insertion + nodes.deletion)[nodes.kind[self.nodes]].sum() / 2
        nats = _NATS * len(self.nodes) / usual if usual else _NATS
        layout, pairs = self._layout(nats), [(graph, 0) for graph in graphs]
        gain = nats * np.concatenate(savings) - layout.log_peak.max(initial=-np.inf)
        problems = engine.Problems(
            collection.data, layout, pairs, gain, collection.registration
        )
        # The canonical orders are the best map between copies of one graph.
        same = np.concatenate([np.arange(n) for n in collection.sizes[graphs]])
        return engine.align(problems, budget, [same])

    def _solve(self, graph: int, savings: np.ndarray, node_map: np.ndarray) -> bool:
        """Improve `node_map` in place, and say whether it is proved the best."""
        rows = self.collection.edge_rows[graph]
        by_edge = np.maximum(self._edge_changes(rows[:, None], self.edges)[1], 0)
        tables = self._edge_table(graph), self.edge_at
        # An undirected edge is listed from both ends.
        by_edge = by_edge if self.collection.directed else by_edge / 2
        return engine.branch_and_bound(savings, by_edge, *tables, node_map)

    def _changes(
        self, graph: int, node_changes: np.ndarray, node_map: np.ndarray
    ) -> tuple[Changes, Changes]:
        """What a map does to the nodes and to the edges."""
        collection = self.collection

        def fates(
            items: Items,
            rows: np.ndarray,
            ours: np.ndarray,
            image: np.ndarray,
            costs: np.ndarray,
        ) -> Changes:
            data_cost = self._absence(items, False)[items.kind[rows]]
            model_cost = self._absence(items, True)[items.kind[ours]]
            data_cost[image >= 0] = np.where(costs > _ROUNDING * items.unit, costs, 0)
            model_cost[image[image >= 0]] = 0
            return Changes(image, data_cost, model_cost)

        rows, image = (
            collection.edge_rows[graph],
            self.edge_at[*node_map[collection.ends[graph].T]],
        )
        paired = np.flatnonzero(image >= 0)
        costs, savings = self._edge_changes(rows[paired], self.edges[image[paired]])
        image[paired[savings < 0]] = -1  # It is cheaper to replace those.
        moved = node_changes[node_map >= 0, node_map[node_map >= 0]]
        return (
            fates(
                collection.nodes,
                collection.node_rows[graph],
                self.nodes,
                node_map,
                moved,
            ),
            fates(collection.edges, rows, self.edges, image, costs[savings >= 0]),
        )
