"""A collection of graphs as flat arrays, and back."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._utils import group_of_row, make_offsets
from ._graph import Graph, with_parts
from ._parts import make_csr, row_offsets
from ._schema import Schema, encode, stack_part


class Packed(NamedTuple):
    """Graphs laid end to end, as one block-diagonal CSR matrix with attributes.

    Graph ``g`` owns the nodes ``offsets[g]:offsets[g + 1]``. An undirected edge has an
    entry in each direction. Every array is a fresh C-ordered int64 or float64 one. An
    absent part has no columns. Labels are indices into the schema's categories, and
    -1 where the schema does not have them.
    """

    offsets: np.ndarray  # (n_graphs + 1,)
    indptr: np.ndarray  # (n_nodes + 1,)
    indices: np.ndarray  # (n_entries,), counting nodes over the whole collection
    weights: np.ndarray  # (n_entries,)
    features: np.ndarray  # (n_nodes, n_features)
    labels: np.ndarray  # (n_nodes, n_label_columns)
    positions: np.ndarray  # (n_nodes, n_dimensions)
    edge_labels: np.ndarray  # (n_entries, n_edge_label_columns)
    edge_features: np.ndarray  # (n_entries, n_edge_features)

    @property
    def adjacency(self) -> sparse.csr_array:
        """The block-diagonal ``csr_array``."""
        return make_csr(self.weights, self.indices, self.indptr)

    @property
    def rows(self) -> np.ndarray:
        """The node at which each entry starts."""
        return group_of_row(self.indptr)

    @property
    def graph_of_node(self) -> np.ndarray:
        """The graph to which each node belongs."""
        return group_of_row(self.offsets)


def pack(graphs: Sequence[Graph], schema: Schema) -> Packed:
    """Lay one or more graphs, which `read_graphs` found to fit `schema`, end to end."""
    matrices = [graph.adjacency for graph in graphs]
    n_nodes = [len(matrix.indptr) - 1 for matrix in matrices]
    n_entries = [len(matrix.data) for matrix in matrices]
    offsets, entry_offsets = make_offsets(n_nodes), make_offsets(n_entries)

    indptr = np.concatenate([[0], *(m.indptr[1:] for m in matrices)], dtype=np.int64)
    indptr[1:] += entry_offsets[:-1].repeat(n_nodes)
    indices = np.concatenate([matrix.indices for matrix in matrices], dtype=np.int64)
    indices += offsets[:-1].repeat(n_entries)

    def table(part: str, n_rows: int) -> np.ndarray:
        return stack_part(graphs, part, n_rows, schema.widths[part])

    return Packed(
        offsets,
        indptr,
        indices,
        np.concatenate([matrix.data for matrix in matrices]),
        table("features", offsets[-1]),
        encode(table("labels", offsets[-1]), schema.label_categories),
        table("positions", offsets[-1]),
        encode(table("edge_labels", len(indices)), schema.edge_label_categories),
        table("edge_features", len(indices)),
    )


def pack_kinds(graphs: Sequence[Graph], schema: Schema) -> Packed:
    """Pack graphs without the labels that only repeat a count among their features."""
    packed = pack(graphs, schema)
    return packed._replace(labels=packed.labels.take(schema.kind_labels, axis=1))


def split_nodes(values: np.ndarray, offsets: np.ndarray) -> list[np.ndarray]:
    """Cut an array with a row for each packed node into a view for each graph."""
    return [values[start:stop] for start, stop in pairwise(offsets.tolist())]


def unpack(
    offsets: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray | None = None,
    *,
    directed: bool = False,
    **parts: np.ndarray | None,
) -> list[Graph]:
    """Build graphs from an edge list over nodes that are laid end to end.

    Nothing is checked. Edges may come in any order; an undirected edge may be listed
    in either direction or in both, and the first listing of an edge is the one kept.

    Parameters
    ----------
    offsets : ndarray of shape (n_graphs + 1,)
        Graph ``g`` owns the nodes ``offsets[g]:offsets[g + 1]``.
    rows, columns : ndarray of shape (n_edges,)
        The ends of the edges, counting nodes over the whole collection.
    weights : ndarray of shape (n_edges,), optional
        By default ones.
    directed : bool, default=False
        Whether the edges have a direction.
    **parts : ndarray or None
        Attributes of `Graph` as matrices with a row for each node or listed edge:
        float64, or for labels int64 or Python objects.
    """
    n_nodes = int(offsets[-1])
    rows, columns = np.asarray(rows, np.int64), np.asarray(columns, np.int64)
    if not directed:
        rows, columns = (
            np.column_stack([rows, columns]).ravel(),
            np.column_stack([columns, rows]).ravel(),
        )
    _, entries = np.unique(rows * n_nodes + columns, return_index=True)
    edges = entries if directed else entries // 2
    indptr = row_offsets(rows[entries], n_nodes)
    entry_offsets = indptr[offsets]
    local = columns[entries] - offsets[:-1].repeat(np.diff(entry_offsets))
    weights = np.ones(len(edges)) if weights is None else weights[edges].astype(float)

    # Each graph's own indptr, which is one longer than the graph, laid end to end.
    padded = offsets + np.arange(len(offsets))
    graph = group_of_row(padded)
    indptrs = indptr[np.arange(len(graph)) - graph] - entry_offsets[graph]

    pieces = {
        "adjacency": list(
            map(
                make_csr,
                split_nodes(weights, entry_offsets),
                split_nodes(local.astype(np.int32), entry_offsets),
                split_nodes(indptrs.astype(np.int32), padded),
                strict=True,
            )
        )
    }
    for part, table in parts.items():
        if table is not None and "edge" in part:
            pieces[part] = split_nodes(table[edges], entry_offsets)
        elif table is not None:
            pieces[part] = split_nodes(np.ascontiguousarray(table), offsets)
    blank = Graph(directed=directed)
    return [
        with_parts(blank, **dict(zip(pieces, values, strict=True)))
        for values in zip(*pieces.values(), strict=True)
    ]
