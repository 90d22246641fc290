"""One sample: a graph with optional attributes."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from .._utils import group_of_row
from ._frames import (
    by_node,
    column_names,
    is_frame,
    names_same_nodes,
    row_names,
    square_matrix,
)
from ._parts import (
    EdgeValues,
    MatrixLike,
    adjacency_matrix,
    label_table,
    make_csr,
    per_entry,
    real_table,
    symmetrised,
)
from ._record import NAME_PARTS, PART_NAMES

if TYPE_CHECKING:
    import networkx

type ByNode = Mapping[Any, object]

NODE_PARTS = ("features", "labels", "positions")
EDGE_PARTS = ("edge_labels", "edge_features")
LABEL_PARTS = ("labels", "edge_labels")
REAL_PARTS = ("features", "positions", "edge_features")
# What the work on a bare node and a bare entry is like: so many bytes of attributes.
_NODE_BYTES, _ENTRY_BYTES = 128, 32


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Graph:
    """A graph whose every part is optional.

    A point set and a bag of vectors are graphs without edges. The arrays are copied.
    A node attribute may also be a dict keyed by node, or a pandas object whose index
    names the nodes.

    Parameters
    ----------
    adjacency : array-like or sparse matrix of shape (n_nodes, n_nodes), optional
        Edge weights; zero, or a masked entry, means no edge. Held as a ``csr_array``.
        The axes of a data frame are the `node_ids`.
    features : array-like of shape (n_nodes, n_features), optional
        Real node attributes.
    labels : array-like of shape (n_nodes,) or (n_nodes, n_columns), optional
        Categorical node attributes. Held with two dimensions.
    positions : array-like of shape (n_nodes, n_dimensions), optional
        Coordinates.
    edge_labels : array-like or dict, optional
        Categorical edge attributes: a matrix laid out like `adjacency`, a dict keyed
        by pairs of node indices, a row for each edge (the upper triangle, row by
        row), or a row for each entry of ``adjacency.data``, which is how they are
        held.
    edge_features : array-like or dict, optional
        Real edge attributes, in any of the forms of `edge_labels`.
    node_ids : sequence of hashable, optional
        Your names for the nodes, in which matches are reported. Held as a tuple.
    directed : bool, default=False
        Whether edges have a direction. An asymmetric `adjacency` always does.

    Attributes
    ----------
    column_names : dict or None
        For each part, the name of the attribute that each of its columns came from.
        None if the graph was made of bare arrays.

    Examples
    --------
    >>> from skgraphembed import Graph
    >>> Graph([[0, 1, 1], [1, 0, 0], [1, 0, 0]], labels=["O", "H", "H"])
    Graph(3 nodes, 2 edges, labels)
    """

    adjacency: sparse.csr_array
    features: NDArray[np.float64] | None = None
    labels: NDArray[np.int64 | np.object_] | None = None
    positions: NDArray[np.float64] | None = None
    edge_labels: NDArray[np.int64 | np.object_] | None = None
    edge_features: NDArray[np.float64] | None = None
    node_ids: tuple[Hashable, ...] | None = None
    directed: bool = False
    # No field, so `dataclasses.replace` drops it. Only the reader and __init__ set it.
    column_names: ClassVar[Mapping[str, tuple[str, ...]] | None] = None

    def __init__(
        self,
        adjacency: MatrixLike | None = None,
        *,
        features: MatrixLike | ByNode | None = None,
        labels: ArrayLike | ByNode | None = None,
        positions: ArrayLike | ByNode | None = None,
        edge_labels: EdgeValues | None = None,
        edge_features: EdgeValues | None = None,
        node_ids: Iterable[Hashable] | None = None,
        directed: bool = False,
    ) -> None:
        fields = vars(self)
        nodes = dict(zip(NODE_PARTS, (features, labels, positions), strict=True))
        fields |= _node_fields(adjacency, nodes, node_ids)
        if adjacency is not None and not directed:
            symmetric = symmetrised(self.adjacency)
            if symmetric is None:
                directed = True
            else:
                fields["adjacency"] = symmetric
        fields["directed"] = bool(directed)
        for name, values in zip(EDGE_PARTS, (edge_labels, edge_features), strict=True):
            fields[name] = None if values is None else self._edge_table(values, name)
        named = {part: keys for part in nodes if (keys := column_names(nodes[part]))}
        if named:
            names = self._default_names() | named
            used = [key for part in NODE_PARTS for key in set(names.get(part, ()))]
            if len(set(used)) == len(used):  # One name cannot stand for two tables.
                fields["column_names"] = names

    def _default_names(self) -> dict[str, tuple[str, ...]]:
        tables = {part: getattr(self, part) for part in NODE_PARTS + EDGE_PARTS}
        widths = {part: x.shape[1] for part, x in tables.items() if x is not None}
        widths |= {"weight": 1} if self.adjacency.nnz else {}
        return {part: (PART_NAMES[part],) * width for part, width in widths.items()}

    def _edge_table(self, values: EdgeValues, name: str) -> np.ndarray:
        if is_frame(values) and names_same_nodes(values):
            values = square_matrix(values, name, node_ids(self))[0]
        table = _table(per_entry(values, self.adjacency, self.directed, name), name)
        if self.directed:
            return table
        mirrored = table[np.argsort(self.adjacency.indices, kind="stable")]
        same = np.array_equal if name in LABEL_PARTS else np.allclose
        if not same(table, mirrored):
            raise ValueError(
                f"{name} differs between the two directions of an edge. Make them "
                "equal, or pass directed=True."
            )
        return table

    @property
    def n_nodes(self) -> int:
        """The number of nodes."""
        return len(self.adjacency.indptr) - 1

    @property
    def n_edges(self) -> int:
        """The number of edges; an undirected edge and a self-loop count once."""
        return int(np.count_nonzero(edge_entries(self)[2]))

    def _attributes(self, parts: tuple[str, ...], index: int) -> dict[str, Any]:
        attributes = {}
        for part in parts:
            if (table := getattr(self, part)) is not None:
                value = table[index].copy()
                if part in LABEL_PARTS:
                    value = value.item() if len(value) == 1 else tuple(value.tolist())
                attributes[PART_NAMES[part]] = value
        return attributes

    def to_networkx(self) -> "networkx.Graph":
        """Convert to networkx, in a form that reads back as the same graph.

        Returns
        -------
        networkx.Graph or networkx.DiGraph
            Nodes carry ``features``, ``label`` and ``pos``, and edges ``weight``,
            ``label`` and ``features``, as far as this graph has them.
        """
        import networkx

        graph = networkx.DiGraph() if self.directed else networkx.Graph()
        ids = node_ids(self)
        graph.add_nodes_from(
            (node, self._attributes(NODE_PARTS, i)) for i, node in enumerate(ids)
        )
        rows, columns, once = edge_entries(self)
        for entry in np.flatnonzero(once).tolist():
            graph.add_edge(
                ids[rows[entry]],
                ids[columns[entry]],
                weight=float(self.adjacency.data[entry]),
                **self._attributes(EDGE_PARTS, entry),
            )
        return graph

    def __repr__(self) -> str:
        words = [f"{self.n_nodes} nodes", f"{self.n_edges} edges"]
        if self.directed:
            words.append("directed")
        words += [p for p in NODE_PARTS + EDGE_PARTS if getattr(self, p) is not None]
        return f"Graph({', '.join(words)})"


def _table(values: Any, part: str) -> np.ndarray:
    return (label_table if part in LABEL_PARTS else real_table)(values, part)


def _node_fields(adjacency: Any, tables: dict[str, Any], ids: Any) -> dict[str, Any]:
    """The adjacency, the node attributes and the ids, checked against each other."""
    if ids is not None:
        ids = tuple(ids.tolist() if hasattr(ids, "tolist") else ids)
    are_axes = is_frame(adjacency)
    if are_axes:
        adjacency, ids = square_matrix(adjacency, "adjacency", ids)
    fields: dict[str, Any] = {}
    sizes = {}
    if adjacency is not None:
        fields["adjacency"] = adjacency_matrix(adjacency)
        sizes["adjacency"] = fields["adjacency"].shape[0]
    for name, table in tables.items():
        if ids is None and adjacency is None and not sizes:
            ids = list(table) if isinstance(table, Mapping) else row_names(table)
            ids = ids if ids and len(set(ids)) == len(ids) else None
        known = range(max(sizes.values(), default=0)) if ids is None else ids
        if table is not None:
            table = _table(by_node(table, name, known, are_axes), name)
            sizes[name] = len(table)
        fields[name] = table
    fields["node_ids"] = None if ids is None else tuple(ids)
    if ids is not None:
        sizes["node_ids"] = len(ids)
        if len(set(ids)) < len(ids):
            raise ValueError("node_ids must be distinct.")
    if len(set(sizes.values())) > 1:
        found = ", ".join(f"{name} has {size}" for name, size in sizes.items())
        raise ValueError(f"The parts disagree on the number of nodes: {found}.")
    if adjacency is None:
        indptr = np.zeros(max(sizes.values(), default=0) + 1, dtype=np.int32)
        fields["adjacency"] = make_csr(np.zeros(0), indptr[:0], indptr)
    return fields


def edge_entries(graph: Graph) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each stored entry's row and column, and whether it stands for its edge."""
    rows, columns = group_of_row(graph.adjacency.indptr), graph.adjacency.indices
    return rows, columns, (rows <= columns) | graph.directed


def graph_bytes(graphs: Iterable[Graph]) -> list[int]:
    """The size of each graph, by which work is cut into chunks."""
    return [
        _NODE_BYTES * graph.n_nodes
        + _ENTRY_BYTES * len(graph.adjacency.data)
        + (0 if graph.features is None else graph.features.nbytes)
        + (0 if graph.positions is None else graph.positions.nbytes)
        + (0 if graph.edge_features is None else graph.edge_features.nbytes)
        for graph in graphs
    ]


def node_ids(graph: Graph) -> Sequence[Hashable]:
    """The ids of a graph's nodes: their indices, unless it has others."""
    return graph.node_ids or range(graph.n_nodes)


def with_parts(graph: Graph, **parts: Any) -> Graph:
    """Copy `graph` with some parts replaced, which must be in their held form.

    Nothing is checked, and the other parts are shared. New attributes or edges end the
    graph's ties to the attributes that it was read from.
    """
    copy = object.__new__(Graph)
    vars(copy).update(vars(graph), **parts)
    if graph.column_names is not None and parts.keys() - {"node_ids", "directed"}:
        for name in "column_names", *NAME_PARTS.values():
            vars(copy).pop(name, None)
    return copy


def object_array(items: Iterable[Any]) -> np.ndarray:
    """A vector of objects, which NumPy is not allowed to look into."""
    return np.fromiter(items, dtype=object)
