"""Samples that are bare arrays: what they stand for, and what they may be instead."""

import warnings
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np

from ._frames import is_frame, names_same_nodes
from ._parts import adjacency_matrix, as_array, real_table, symmetrised

_EDGE_LIST_ADVICE = (
    "Make a graph of each edge list with networkx.Graph(edges), or of one table of "
    "edges with preprocessing.graphs_from_tables."
)
_FLATTENED_ADVICE = (
    "If numpy.array has made rows of your graphs, use as_graphs instead."
)
_END_NAMES = ({"source", "target"}, {"from", "to"}, {"src", "dst"})
_MOST_NODES_PER_EDGE, _MOST_LOOPS = 1.25, 0.1  # Pixels, say, take many more values.


def check_matrix(item: Any, name: str) -> None:
    """Refuse a sample that is no matrix of numbers, and say what to do with it."""
    if isinstance(item, str | bytes | PathLike):
        raise TypeError(
            f"{name} is a {type(item).__name__}, not a graph. For SMILES strings put "
            "preprocessing.MoleculeGraph() first; for files see skgraphembed.datasets."
        )
    if isinstance(item, Mapping):
        raise TypeError(
            f"{name} is a dict, not a graph. If it lists each node's neighbours, pass "
            "networkx.Graph(sample); if it holds arrays, Graph(adjacency, ...)."
        )
    if not isinstance(item, list | tuple) and not hasattr(item, "__array__"):
        raise TypeError(
            f"{name} is {'None' if item is None else f'a {type(item).__name__}'}, not "
            "a graph. Pass a Graph; a networkx, igraph, rustworkx, PyG or RDKit "
            "object; or a matrix."
        )
    if _is_adjacency(item):
        return
    header = (
        {str(column).lower() for column in item.columns} if is_frame(item) else set()
    )
    if any(ends <= header for ends in _END_NAMES):
        raise ValueError(f"{name} is a table of edges. {_EDGE_LIST_ADVICE}")
    if _starts_with_name(item):
        raise ValueError(
            f"{name} holds text, not numbers. {_EDGE_LIST_ADVICE} {_FLATTENED_ADVICE}"
        )
    table = real_table(item, name)
    if len(table) and np.ndim(as_array(item)) < 2:
        raise ValueError(
            f"{name} has shape ({len(table)},), but a graph needs a matrix. If you "
            "passed one graph's matrix, put it in a list: [matrix]. "
            + _FLATTENED_ADVICE
        )


def _starts_with_name(item: Any) -> bool:
    first = item.to_numpy() if is_frame(item) else item
    while isinstance(first, list | tuple) and first:
        first = first[0]
    if isinstance(first, np.ndarray) and first.size:
        first = first.flat[0]
    return isinstance(first, str) and first[:1].isalpha()


def _is_adjacency(item: Any) -> bool:
    """Whether names on both axes, or a mask on a square, say what a matrix is."""
    if is_frame(item):
        return names_same_nodes(item)
    return np.ma.is_masked(item) and item.shape == item.shape[:1] * 2


def _are_edge_lists(tables: Sequence[np.ndarray]) -> bool:
    """Whether the rows, or the columns, of these tables could be pairs of nodes."""
    if all(len(table) == 2 for table in tables):
        tables = [table.T for table in tables]
    if any(table.shape[1] not in (2, 3) for table in tables):
        return False
    ends = np.concatenate([table[:, :2] for table in tables])
    if (ends % 1).any() or (ends[:, 0] == ends[:, 1]).mean() > _MOST_LOOPS:
        return False
    n_nodes = sum(len(np.unique(table[:, :2])) for table in tables)
    return n_nodes <= _MOST_NODES_PER_EDGE * (len(ends) + len(tables))


def guess_meaning(samples: Sequence[Any], names: Sequence[str]) -> str:
    """Whether dense arrays are node vectors or adjacency matrices."""
    if all(map(_is_adjacency, samples)):
        return "adjacency"
    tables = [x for x in map(real_table, samples, names, strict=True) if len(x)]
    if any(table.shape[0] != table.shape[1] for table in tables):
        if _are_edge_lists(tables):
            warnings.warn(
                "The arrays in X are read as node vectors, but they look like edge "
                f"lists. {_EDGE_LIST_ADVICE} Pass vectors as Graph(features=array).",
                stacklevel=2,
            )
        return "features"
    if len({len(table) for table in tables}) != 1 or all(
        np.isin(table, (0, 1)).all() or symmetrised(adjacency_matrix(table)) is not None
        for table in tables
    ):
        return "adjacency"
    raise ValueError(
        f"Every array in X has shape {tables[0].shape} and some are asymmetric, so "
        "they could be adjacency matrices or node vectors. Pass Graph(array) for the "
        "first, or Graph(features=array) for the second."
    )
