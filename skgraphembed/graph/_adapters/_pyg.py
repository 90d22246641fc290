"""``Data`` objects of PyTorch Geometric."""

import re
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._parts import adjacency_matrix, are_rounded, as_array
from .._record import BOOKKEEPING, PARTS, Carrier, Convention, Record
from .._schema import Schema
from ._bookkeeping import find_bookkeeping
from ._each import each

_KNOWN: dict[str, Carrier] = {
    **dict.fromkeys(["x", "pos", "z", "feat", "node_type"], "node"),
    **dict.fromkeys(["edge_weight", "edge_attr", "edge_type"], "edge"),
}
# Targets, which would leak the answer; and what describes the structure.
_NEVER_READ = re.compile(r"y|adj|adj_t|batch|ptr|face|num_nodes|.*(edge|label)_index.*")
_BOOKKEEPING = re.compile(r".*_mask|[ne]_id|input_id|idx|(node|edge)_(id|idx|index)")
_OF_EDGES = re.compile(r".*edge.*|weight")


class _Sample(NamedTuple):
    """One ``Data`` object as arrays, not yet given to its nodes or its edges."""

    n_nodes: int
    ends: np.ndarray  # (2, n_edges)
    arrays: dict[str, np.ndarray]

    def count(self, of: Carrier) -> int:
        return self.n_nodes if of == "node" else self.ends.shape[1]


def _adjacency(matrix: Any) -> tuple[np.ndarray, np.ndarray | None]:
    """The ends and values of a matrix's entries, row by row."""
    if hasattr(matrix, "coo"):  # torch_sparse's SparseTensor
        rows, columns, values = map(as_array, matrix.coo())
        return np.stack([rows, columns]), values
    if not hasattr(matrix, "detach"):
        matrix = adjacency_matrix(matrix).tocoo()
        return np.stack([matrix.row, matrix.col]), matrix.data
    entries = matrix.detach().cpu()
    entries = entries.to_sparse(2) if "strided" in str(matrix.layout) else entries
    entries = entries.to_sparse_coo().coalesce()
    return as_array(entries.indices()), as_array(entries.values())


def _array(value: Any) -> np.ndarray:
    value = as_array(value.to_dense() if hasattr(value, "to_dense") else value)
    if isinstance(value, list | tuple):
        return np.fromiter(value, object, len(value))
    return np.asarray(value if isinstance(value, np.ndarray) else None)


def _sample(data: Any) -> _Sample:
    if not hasattr(data, "is_node_attr"):
        raise ValueError(
            f"a {type(data).__name__} is not one graph with one set of nodes. Pass "
            "Data objects, such as to_homogeneous() makes."
        )
    stored = data.to_dict()
    if stored.get("batch") is not None and len(np.unique(as_array(data.batch))) > 1:
        raise ValueError(
            "this batch holds several graphs. Pass the batch itself as X, its "
            "to_data_list(), or the data set."
        )
    arrays = {
        key: _array(value)
        for key, value in stored.items()
        if not _NEVER_READ.fullmatch(key)
        # With an index of its own, an edge_label is the target of link prediction.
        and not ("edge_label" in key and f"{key}_index" in stored)
    }
    n_nodes, ends = data.num_nodes or 0, np.zeros((2, 0), np.int64)
    if stored.get("edge_index") is not None:
        ends = np.asarray(as_array(data.edge_index), np.int64)
        ends = ends if ends.size else ends.reshape(2, 0)
    elif key := next((k for k in ("adj_t", "adj") if stored.get(k) is not None), None):
        ends, values = _adjacency(stored[key])
        ends = ends[::-1] if key == "adj_t" else ends
        if values is not None and values.ndim > 1 and values.shape[1] > 1:
            arrays["edge_attr"] = values
        elif values is not None and (values != 1).any():
            arrays["edge_weight"] = values
        if key == "adj" and "mask" in arrays:  # ToDense pads, and masks the real nodes
            n_nodes = int(arrays.pop("mask").sum())
            arrays |= {k: arrays[k][:n_nodes] for k in ("x", "pos") if k in arrays}
    elif stored.get("face") is not None:
        raise ValueError("a mesh's faces are not edges. Apply PyG's FaceToEdge first.")
    if ends.ndim != 2 or len(ends) != 2:
        raise ValueError(f"edge_index must have shape (2, n_edges); got {ends.shape}.")
    if ends.size and not 0 <= ends.min() <= ends.max() < n_nodes:
        raise ValueError(f"edge_index names nodes outside 0 to {n_nodes - 1}.")
    return _Sample(n_nodes, ends, {k: x for k, x in arrays.items() if x.ndim})


def _carrier(
    key: str, samples: list[_Sample], names: Sequence[str], schema: Schema | None
) -> Carrier | None:
    """Whether the nodes or the edges have an attribute; None if whole graphs do."""
    lengths = {i: len(s.arrays[key]) for i, s in enumerate(samples) if key in s.arrays}
    misfits = {
        of: [i for i, length in lengths.items() if length != samples[i].count(of)]
        for of in PARTS
    }
    fitting = [of for of in PARTS if not misfits[of]]
    carrier = _KNOWN.get(key) or _carrier_in_fit(key, schema)
    if not carrier and not fitting:
        # What fits most graphs is broken in the others.
        closest = min(PARTS, key=lambda of: len(misfits[of]))
        varies = len({lengths[i] for i in lengths.keys() - misfits[closest]}) > 1
        carrier = (
            closest if varies and 2 * len(misfits[closest]) < len(lengths) else None
        )
    if carrier and misfits[carrier]:
        index = misfits[carrier][0]
        raise ValueError(
            f"{names[index]}: {key} has {lengths[index]} rows, but there are "
            f"{samples[index].count(carrier)} {carrier}s. Give it a row for each."
        )
    if carrier or not fitting:
        return carrier
    if "edge" in fitting and _OF_EDGES.fullmatch(key):
        return "edge"
    if max(lengths.values()) <= 1:  # as an attribute of the whole graph has
        return None
    if len(fitting) > 1 and "node" not in key and not (schema and schema.roles):
        warnings.warn(
            f"Every graph has as many edges as nodes, so {key!r} could belong to "
            f"either, and is given to the nodes. Call it 'node_{key}' or "
            f"'edge_{key}'.",
            stacklevel=2,
        )
    return fitting[0]


def _carrier_in_fit(key: str, schema: Schema | None) -> Carrier | None:
    for of, parts in PARTS.items() if schema and schema.roles else ():
        if any(key in getattr(schema and schema.roles, p) for p in parts.values()):
            return of
    return None


def _record(sample: _Sample, carriers: dict[str, Carrier | None]) -> Record:
    nodes, edges = (
        {key: array for key, array in sample.arrays.items() if carriers[key] == of}
        for of in PARTS
    )
    if "edge_weight" in edges:
        edges["weight"] = edges.pop("edge_weight")
    ids = range(sample.n_nodes)
    conventions: dict[tuple[Carrier, str], Convention] = {}
    for key in nodes:
        # from_networkx marks an edge attribute that has the name of a node attribute.
        if f"edge_{key}" in edges and key not in edges and f"edge_{key}" not in _KNOWN:
            edges[key] = edges[f"edge_{key}"]
            conventions["edge", f"edge_{key}"] = BOOKKEEPING
    conventions |= find_bookkeeping(ids, nodes, edges)
    for key in filter(_BOOKKEEPING.fullmatch, sample.arrays):
        conventions[carriers[key] or "node", key] = BOOKKEEPING
    compared = [x for key, x in edges.items() if ("edge", key) not in conventions]
    directed = not _is_symmetric(sample.ends, compared)
    kept = (sample.ends[0] <= sample.ends[1]) | directed
    edges = {key: array[kept] for key, array in edges.items()}
    sources, targets = sample.ends[:, kept]
    return Record(ids, sources, targets, directed, nodes, edges, conventions)


def _is_symmetric(ends: np.ndarray, attributes: list[np.ndarray]) -> bool:
    """Whether each edge is listed both ways, with the same attributes."""
    if not ends.size:
        return True
    tables = [array.reshape(len(array), -1) for array in attributes]
    # Parallel edges may be listed in another order on the way back.
    ties = [table[:, 0] for table in tables if table.dtype != object]
    forward, backward = np.lexsort([*ties, *ends]), np.lexsort([*ties, *ends[::-1]])
    return np.array_equal(ends[:, forward], ends[::-1, backward]) and all(
        are_rounded(table[forward], table[backward], *ends[:, forward])
        if table.dtype.kind == "f"
        else np.array_equal(table[forward], table[backward])
        for table in tables
    )


def from_pyg(
    graphs: Sequence[Any], names: Sequence[str], schema: Schema | None
) -> list[Record]:
    """Read ``Data`` objects; lengths tell nodes from edges only over all of them."""
    samples = each(_sample, graphs, names)
    keys = dict.fromkeys(key for sample in samples for key in sample.arrays)
    carriers = {key: _carrier(key, samples, names, schema) for key in keys}
    return each(lambda sample: _record(sample, carriers), samples, names)
