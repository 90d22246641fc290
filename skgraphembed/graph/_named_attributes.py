"""From named attributes, as other libraries and files hold them, to graphs."""

import warnings
from collections.abc import Mapping, Sequence
from enum import Enum
from itertools import chain
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._utils import make_offsets
from ._graph import LABEL_PARTS, Graph, with_parts
from ._pack import unpack
from ._parts import label_table, real_table
from ._schema import Roles

_MAX_INTEGER_CATEGORIES = 64
_NAME_SHARE = 0.9
_MIN_NAMES = 10


class Record(NamedTuple):
    """A graph whose attributes are named columns; None marks a missing value."""

    ids: Sequence[Any]
    sources: Sequence[int]  # node indices; an undirected edge is listed once
    targets: Sequence[int]
    directed: bool
    nodes: Mapping[str, Sequence[Any]]
    edges: Mapping[str, Sequence[Any]]


class _Columns:
    """The node attributes, or the edge attributes, of records laid end to end."""

    def __init__(self, records: Sequence[Record], names: Sequence[str], of: str):
        self.of, self.names = of, names
        self.tables = [r.nodes if of == "node" else r.edges for r in records]
        self.sizes = [len(r.ids if of == "node" else r.sources) for r in records]
        self.keys = sorted(
            {k for t, n in zip(self.tables, self.sizes, strict=True) if n for k in t}
        )

    def _gather(self, key: str) -> list[Any]:
        return list(
            chain.from_iterable(
                table.get(key, [None] * size)
                for table, size in zip(self.tables, self.sizes, strict=True)
            )
        )

    def _values(self, key: str, default: Any) -> list[Any]:
        values = self._gather(key)
        if type(None) not in set(map(type, values)):
            return values
        if default is not None:
            return [default if value is None else value for value in values]
        row = next(row for row, value in enumerate(values) if value is None)
        raise ValueError(
            f"{self.owner(row)}: some {self.of}s lack the attribute {key!r}. Give it "
            f"to every {self.of}, or choose the attributes with GraphConverter."
        )

    def owner(self, row: int) -> str:
        return self.names[int(np.searchsorted(np.cumsum(self.sizes), row, "right"))]

    def table(self, keys: tuple[str, ...] | None, part: str) -> np.ndarray | None:
        """The attributes `keys` side by side."""
        if not keys or not any(self.sizes):
            return None
        return np.hstack([self._convert(key, part) for key in keys])

    def _convert(self, key: str, part: str) -> np.ndarray:
        convert = label_table if part in LABEL_PARTS else real_table
        values = self._values(key, 1.0 if part == "weight" else None)
        what = f"the {self.of} attribute {key!r}"
        try:
            return convert(values, what)
        except ValueError:
            # Only now is it worth looking at the values one by one.
            for row, value in enumerate(values):
                subject = f"{self.owner(row)}: {what}, with the value {value!r},"
                convert([values[0], value] if row else [value], subject)
            raise

    def assign(self, keys: list[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Sort attributes into features and labels by the values they take."""
        features, labels = [], []
        for key in keys:
            values = [value for value in self._gather(key) if value is not None]
            types = set(map(type, values))
            if not values:
                continue
            if self.of == "node" and _are_names(values, types):
                warnings.warn(
                    f"The node attribute {key!r} differs on nearly every node, so it "
                    f"is taken for a name and left out. GraphConverter(labels=[{key!r}"
                    "]) keeps it.",
                    stacklevel=2,
                )
            elif key == "label" or not _are_numbers(values, types):
                labels.append(key)
            else:
                features.append(key)
                integers = all(issubclass(kind, Integral) for kind in types)
                if integers and len(set(values)) <= _MAX_INTEGER_CATEGORIES:
                    labels.append(key)
        return tuple(features), tuple(labels)


def _are_names(values: list[Any], types: set[type]) -> bool:
    return (
        len(values) >= _MIN_NAMES
        and all(issubclass(kind, str) for kind in types)
        and len(set(values)) >= _NAME_SHARE * len(values)
    )


def _are_numbers(values: list[Any], types: set[type]) -> bool:
    if all(issubclass(kind, list | tuple | np.ndarray) for kind in types):
        items = np.array(values[0], dtype=object).ravel()
        return not any(isinstance(item, str | Enum) for item in items)
    # RDKit's enums are integers with a name, not instances of Enum.
    return all(
        issubclass(kind, Real)
        and not issubclass(kind, bool | Enum)
        and not hasattr(kind, "name")
        for kind in types
    )


def _complete(
    columns: _Columns,
    special: str,
    chosen: tuple[tuple[str, ...] | None, ...],
) -> tuple[tuple[str, ...], ...]:
    """Fill in (features, labels, special, ignored) for the nodes or for the edges."""
    features, labels, specials, ignored = chosen
    taken = {key for keys in chosen for key in keys or ()}
    free = [key for key in columns.keys if key not in taken]
    if ignored is not None and free:
        row = sum(columns.sizes[: [free[0] in t for t in columns.tables].index(True)])
        raise ValueError(
            f"{columns.owner(row)} has the {columns.of} attribute {free[0]!r}, which "
            "the graphs in fit did not have. Remove it, or fit with it."
        )
    for key in chain(features or (), labels or (), specials or ()):
        if ignored is None and any(columns.sizes) and key not in columns.keys:
            raise ValueError(
                f"No {columns.of} has the attribute {key!r}; they have {columns.keys}."
            )
    if specials is None:
        # An absent weight is 1, so the role can be given before any edge fills it.
        unfilled = special == "weight" and special not in taken
        specials = (special,) if special in free or unfilled else ()
    free = [key for key in free if key != special]
    if features is None or labels is None:
        found = columns.assign(free)
        features = found[0] if features is None else features
        labels = found[1] if labels is None else labels
    if ignored is None:
        used = {*features, *labels, *specials}
        ignored = tuple(key for key in columns.keys if key not in used)
    return features, labels, specials, ignored


def _merge_parallel(
    keys: np.ndarray, weights: np.ndarray, labels: Any, features: Any
) -> tuple[np.ndarray, Any, Any]:
    """Give parallel edges their total weight, least labels and mean features."""
    _, group, counts = np.unique(keys, return_inverse=True, return_counts=True)
    if len(counts) == len(keys):
        return weights, labels, features
    members = sparse.csr_array((np.ones(len(keys)), (group, np.arange(len(keys)))))
    if features is not None:
        features = (members @ features / counts[:, None])[group]
    if labels is not None:
        order = np.lexsort([*labels.astype(str).T[::-1], group])
        labels = labels[order[np.cumsum(counts) - counts]][group]
    return (members @ weights)[group], labels, features


def graphs_from_records(
    records: Sequence[Record], names: Sequence[str], roles: Roles | None = None
) -> tuple[list[Graph], Roles]:
    """Give each attribute a role, where `roles` does not, and build the graphs.

    `names` says what to call each record in an error.
    """
    roles = roles or Roles()
    nodes, edges = _Columns(records, names, "node"), _Columns(records, names, "edge")
    features, labels, positions, ignored = _complete(
        nodes, "pos", (roles.features, roles.labels, roles.positions, roles.ignored)
    )
    edge_features, edge_labels, weight, ignored_edges = _complete(
        edges,
        "weight",
        (roles.edge_features, roles.edge_labels, roles.weight, roles.ignored_edges),
    )
    roles = Roles(
        features,
        labels,
        positions,
        weight,
        edge_labels,
        edge_features,
        ignored,
        ignored_edges,
    )
    return _build(records, nodes, edges, roles), roles


def _build(
    records: Sequence[Record], nodes: _Columns, edges: _Columns, roles: Roles
) -> list[Graph]:
    offsets = make_offsets(nodes.sizes)
    shift = offsets[:-1].repeat(edges.sizes)
    rows = np.fromiter(chain.from_iterable(r.sources for r in records), int) + shift
    columns = np.fromiter(chain.from_iterable(r.targets for r in records), int) + shift
    one_way = np.array([r.directed for r in records], dtype=bool).repeat(edges.sizes)
    flip = ~one_way & (rows > columns)
    rows, columns = np.where(flip, columns, rows), np.where(flip, rows, columns)

    weights = edges.table(roles.weight, "weight")
    if weights is not None and weights.shape[1] != 1:
        raise ValueError(f"The edge weight {roles.weight} must be one number an edge.")
    weights, edge_labels, edge_features = _merge_parallel(
        rows * offsets[-1] + columns,
        np.ones(len(rows)) if weights is None else weights[:, 0],
        edges.table(roles.edge_labels, "edge_labels"),
        edges.table(roles.edge_features, "edge_features"),
    )
    # Records may mix directed and undirected graphs, so list every entry.
    listed = np.concatenate([np.arange(len(rows)), np.flatnonzero(~one_way)])
    graphs = unpack(
        offsets,
        np.concatenate([rows, columns[~one_way]]),
        np.concatenate([columns, rows[~one_way]]),
        weights[listed],
        directed=True,
        features=nodes.table(roles.features, "features"),
        labels=nodes.table(roles.labels, "labels"),
        positions=nodes.table(roles.positions, "positions"),
        edge_labels=None if edge_labels is None else edge_labels[listed],
        edge_features=None if edge_features is None else edge_features[listed],
    )
    return [
        with_parts(graph, node_ids=tuple(record.ids), directed=record.directed)
        for graph, record in zip(graphs, records, strict=True)
    ]
