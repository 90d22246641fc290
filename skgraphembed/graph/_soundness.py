"""The last check before kernels, which trust their indices, see a graph.

A `Graph` is checked when it is made, but its arrays can be written to afterwards.
"""

from collections.abc import Sequence

import numpy as np

from .._utils import LARGEST_VALUE, are_in_range, bounded_slices
from ._graph import EDGE_PARTS, NODE_PARTS, REAL_PARTS, Graph, graph_bytes

_CHUNK_GRAPHS = 1024


def check_sound(graphs: Sequence[Graph], names: Sequence[str]) -> None:
    """Refuse the first graph that has a value out of range, or parts that disagree."""
    for chunk in bounded_slices(graph_bytes(graphs), _CHUNK_GRAPHS):
        if _fault(graphs[chunk]):
            for index in range(chunk.start, chunk.stop):
                if fault := _fault([graphs[index]]):
                    raise ValueError(f"{names[index]} {fault}")


def _fault(graphs: Sequence[Graph]) -> str | None:
    if not (all(map(_sizes_agree, graphs)) and _are_canonical(graphs)):
        return (
            "has an adjacency that is malformed, or was changed in place and no longer "
            "suits the graph's direction or attributes. Make a new Graph."
        )
    parts = {"weights": [graph.adjacency.data for graph in graphs]}
    for part in REAL_PARTS:
        parts[part] = [x for g in graphs if (x := getattr(g, part)) is not None]
    for part, tables in parts.items():
        if tables and not are_in_range(np.concatenate(tables, axis=None)):
            return (
                f"has {part} that are NaN, or beyond {LARGEST_VALUE:g} and so too "
                "large to compute with. If they stand for infinity, as after "
                "numpy.nan_to_num, replace them by a value on the scale of the others."
            )
    return None


def _sizes_agree(graph: Graph) -> bool:
    matrix, tables = graph.adjacency, vars(graph)
    n_nodes, n_entries = len(matrix.indptr) - 1, len(matrix.data)
    for parts, size in (NODE_PARTS, n_nodes), (EDGE_PARTS, n_entries):
        for part in parts:
            if (table := tables.get(part)) is not None and len(table) != size:
                return False
    return (
        matrix.indptr[0] == 0 and matrix.indptr[-1] == len(matrix.indices) == n_entries
    )


def _are_canonical(graphs: Sequence[Graph]) -> bool:
    """Whether entries are in their graph, in order, and mirrored if undirected."""
    matrices = [graph.adjacency for graph in graphs]
    sizes = np.array([len(matrix.indptr) - 1 for matrix in matrices])
    counts = [len(matrix.data) for matrix in matrices]
    degrees = np.concatenate([m.indptr[1:] for m in matrices])
    degrees -= np.concatenate([m.indptr[:-1] for m in matrices])
    columns = np.concatenate([m.indices for m in matrices], dtype=np.int64)
    if (degrees < 0).any() or ((columns < 0) | (columns >= sizes.repeat(counts))).any():
        return False
    columns += (sizes.cumsum() - sizes).repeat(counts)
    rows = np.arange(len(degrees)).repeat(degrees)
    keys, mirrored = rows * len(degrees) + columns, columns * len(degrees) + rows
    two_way = np.array([not graph.directed for graph in graphs]).repeat(counts)
    is_symmetric = (keys[two_way] == np.sort(mirrored[two_way])).all()
    return bool(is_symmetric and (keys[1:] > keys[:-1]).all())
