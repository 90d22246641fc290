"""From records, whose attributes have names, to graphs."""

from collections.abc import Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
from scipy import sparse

from .._utils import make_offsets
from ._columns import Columns, vector_of
from ._graph import REAL_PARTS, Graph
from ._pack import unpack
from ._record import NAME_PARTS, PARTS, Column, Record, Roles
from ._roles import Parts, recall, settle


def settle_roles(
    records: Sequence[Record], names: Sequence[str], chosen: Roles
) -> Roles:
    """Give a role to each attribute that is not `chosen` for one."""
    sides = [Columns(records, names, of) for of in PARTS]
    return Roles.of(settle(sides[0], chosen) | settle(sides[1], chosen))


def graphs_from_records(
    records: Sequence[Record],
    names: Sequence[str],
    roles: Roles | None = None,
    *,
    after_fit: bool = False,
) -> tuple[list[Graph], Roles]:
    """Give each attribute a role, where `roles` does not, and build the graphs.

    `names` says what to call each graph in an error.
    """
    sides = [Columns(records, names, of) for of in PARTS]
    tables: list[dict[str, np.ndarray]] = [{}, {}]
    parts: Parts = {}
    column_names: Parts = {}
    for columns, found in zip(sides, tables, strict=True):
        own = (recall if after_fit else settle)(columns, roles or Roles())
        parts |= own
        for part, keys in own.items():
            if keys and any(columns.sizes):
                pieces = [_table(columns, own, part, key, after_fit) for key in keys]
                found[part] = np.hstack(pieces)
                widths = [piece.shape[1] for piece in pieces]
                column_names[part] = tuple(np.repeat(keys, widths).tolist())
    if len(column_names.get("weight", ())) > 1:
        raise ValueError(
            f"The edge weight {parts['weight']} must be one number an edge."
        )
    graphs = _assemble(records, sides[0].sizes, sides[1].sizes, *tables)
    ids = chain.from_iterable(record.ids for record in records)
    for graph, size in zip(graphs, sides[0].sizes, strict=True):
        vars(graph).update(node_ids=tuple(islice(ids, size)), column_names=column_names)
    return graphs, Roles.of(parts)


def _table(
    columns: Columns, parts: Parts, part: str, key: str, after_fit: bool
) -> np.ndarray:
    if part == "weight":
        return columns.weights(key)
    if (row := columns.first_gap(key)) is not None:
        key = key if key in columns.keys else vector_of(key) or key
        others = ", ".join(
            f"{name}={[k for k in keys if key not in (k, vector_of(k))] or None}"
            for name, keys in parts.items()
            if name not in NAME_PARTS.values()
            and any(key in (k, vector_of(k)) for k in keys)
        )
        raise ValueError(
            f"{columns.owner(row)}: some {columns.of}s lack the attribute {key!r}"
            f"{', which the graphs in fit had' if after_fit else ''}. Give it to every "
            f"{columns.of}, or fit without it: put GraphConverter({others}) first."
        )
    return columns.numbers(key) if part in REAL_PARTS else columns.labels(key)


def _indices(pieces: list[Column]) -> np.ndarray:
    if all(isinstance(piece, np.ndarray) for piece in pieces):
        return np.concatenate(pieces)
    return np.fromiter(chain.from_iterable(pieces), np.int64)


def _assemble(
    records: Sequence[Record],
    n_nodes: list[int],
    n_edges: list[int],
    nodes: dict[str, Any],
    edges: dict[str, Any],
) -> list[Graph]:
    offsets = make_offsets(n_nodes)
    shift = offsets[:-1].repeat(n_edges)
    rows = _indices([record.sources for record in records]) + shift
    columns = _indices([record.targets for record in records]) + shift
    n_graphs = [len(record.sizes["node"]) if record.sizes else 1 for record in records]
    directed = np.array([record.directed for record in records], bool).repeat(n_graphs)
    two_way = ~directed.repeat(n_edges)
    flip = two_way & (rows > columns)
    rows, columns = np.where(flip, columns, rows), np.where(flip, rows, columns)

    edges = {"weight": np.ones((len(rows), 1))} | edges
    edges = _merge_parallel(rows * offsets[-1] + columns, edges)
    # Records may mix directed and undirected graphs, so list every entry.
    listed = np.concatenate([np.arange(len(rows)), np.flatnonzero(two_way)])
    edges = {part: table[listed] for part, table in edges.items()}
    graphs = unpack(
        offsets,
        np.concatenate([rows, columns[two_way]]),
        np.concatenate([columns, rows[two_way]]),
        edges.pop("weight")[:, 0],
        directed=True,
        **nodes,
        **edges,
    )
    for graph, is_directed in zip(graphs, directed.tolist(), strict=True):
        vars(graph)["directed"] = is_directed
    return graphs


def _merge_parallel(keys: np.ndarray, edges: dict[str, Any]) -> dict[str, Any]:
    """Give parallel edges their total weight, mean features and least labels."""
    if np.diff(np.sort(keys)).all():
        return edges
    _, group, counts = np.unique(keys, return_inverse=True, return_counts=True)
    members = sparse.csr_array((np.ones(len(keys)), (group, np.arange(len(keys)))))

    def merged(part: str, table: np.ndarray) -> np.ndarray:
        if part == "weight":
            return members @ table
        if part in REAL_PARTS:
            return members @ table / counts[:, None]
        order = np.lexsort([*table.astype(str).T[::-1], group])
        return table[order[np.cumsum(counts) - counts]]

    return {part: merged(part, table)[group] for part, table in edges.items()}
