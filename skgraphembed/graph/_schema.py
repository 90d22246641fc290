"""What the graphs of a training set carry."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from operator import add
from typing import Any, NamedTuple

import numpy as np

from .._utils import Persistent
from ._graph import EDGE_PARTS, LABEL_PARTS, NODE_PARTS, Graph

Categories = tuple[tuple[Any, ...], ...]
_CATEGORIES = {"labels": "label_categories", "edge_labels": "edge_label_categories"}


class Roles(NamedTuple):
    """The attributes that make up each part of a graph; None leaves it to be found.

    `ignored` and `ignored_edges` are those that were seen and given no role.
    """

    features: tuple[str, ...] | None = None
    labels: tuple[str, ...] | None = None
    positions: tuple[str, ...] | None = None
    weight: tuple[str, ...] | None = None
    edge_labels: tuple[str, ...] | None = None
    edge_features: tuple[str, ...] | None = None
    ignored: tuple[str, ...] | None = None
    ignored_edges: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Schema(Persistent):
    """What the training graphs carried: every estimator's ``schema_``.

    Attributes
    ----------
    n_features, n_dimensions, n_edge_features : int
        Columns of the node features, positions and edge features; 0 if absent.
    label_categories, edge_label_categories : tuple of tuple
        The sorted values of each column of labels, then any that later batches added.
    has_edges, weighted, directed : bool
        Whether any graph had an edge, a weight other than 1, or direction.
    dense : {"adjacency", "positions", "features"}
        What a dense array stands for.
    roles : Roles or None
        Which named attributes of foreign graphs make up each part.

    Examples
    --------
    >>> import networkx as nx
    >>> from skgraphembed.preprocessing import GraphConverter
    >>> schema = GraphConverter().fit([nx.karate_club_graph()]).schema_
    >>> schema.label_categories, schema.weighted
    ((('Mr. Hi', 'Officer'),), True)
    """

    n_features: int = 0
    n_dimensions: int = 0
    n_edge_features: int = 0
    label_categories: Categories = ()
    edge_label_categories: Categories = ()
    has_edges: bool = False
    weighted: bool = False
    directed: bool = False
    dense: str = "adjacency"
    roles: Roles | None = None

    @property
    def widths(self) -> dict[str, int]:
        """The number of columns of each part of a graph."""
        return {
            "features": self.n_features,
            "labels": len(self.label_categories),
            "positions": self.n_dimensions,
            "edge_labels": len(self.edge_label_categories),
            "edge_features": self.n_edge_features,
        }


def stack_part(
    graphs: Sequence[Graph], part: str, n_rows: int = 0, width: int | None = None
) -> np.ndarray:
    """Concatenate a part over graphs; `n_rows` blank rows if it has no columns."""
    tables = [] if width == 0 else [getattr(graph, part) for graph in graphs]
    tables = [table for table in tables if table is not None and len(table)]
    if tables:
        return np.concatenate(tables)
    return np.zeros((n_rows, width or 0), np.int64 if part in LABEL_PARTS else float)


def _distinct(column: np.ndarray) -> set[Any]:
    return set((column if column.dtype == object else np.unique(column)).tolist())


def _sorted(labels: set[Any]) -> tuple[Any, ...]:
    return tuple(sorted(labels, key=lambda x: (isinstance(x, str), x)))


def _categories(graphs: Sequence[Graph], part: str) -> Categories:
    return tuple(_sorted(_distinct(column)) for column in stack_part(graphs, part).T)


def encode(labels: np.ndarray, categories: Categories) -> np.ndarray:
    """Each label's index among its column's categories, or -1."""
    codes = np.empty(labels.shape, dtype=np.int64)
    for column, known in enumerate(categories):
        code_of = dict(zip(known, range(len(known)), strict=True))
        found = map(code_of.get, labels[:, column].tolist(), repeat(-1))
        codes[:, column] = np.fromiter(found, np.int64, len(labels))
    return codes


def _widths(graphs: Sequence[Graph], part: str) -> dict[int, int]:
    """Each width that the part has, with the first graph that has it."""
    tables = [getattr(graph, part) for graph in graphs]
    widths = [0 if table is None else table.shape[1] for table in tables]
    n_distinct = len(set(widths))
    first: dict[int, int] = {}
    for index, (graph, width) in enumerate(zip(graphs, widths, strict=True)):
        # A graph with no node, or no edge, to carry the part fits any width.
        if _n_rows(graph, part):
            first.setdefault(width, index)
            if len(first) == n_distinct:
                break
    return first


def _n_rows(graph: Graph, part: str) -> int:
    return graph.n_nodes if part in NODE_PARTS else len(graph.adjacency.data)


def _describe(part: str, width: int) -> str:
    return f"{part} with {width} column{'s' * (width > 1)}" if width else f"no {part}"


def infer_schema(
    graphs: Sequence[Graph], names: Sequence[str], dense: str, roles: Roles | None
) -> Schema:
    """Describe `graphs`, which must all carry the same parts."""
    width = {}
    for part in NODE_PARTS + EDGE_PARTS:
        first = _widths(graphs, part)
        if len(first) > 1:
            found = ", but ".join(
                f"{names[index]} has {_describe(part, columns)}"
                for columns, index in list(first.items())[:2]
            )
            raise ValueError(f"{found}. All graphs must carry the same attributes.")
        width[part] = next(iter(first), 0)
    weights = [graph.adjacency.data for graph in graphs]
    return Schema(
        n_features=width["features"],
        n_dimensions=width["positions"],
        n_edge_features=width["edge_features"],
        label_categories=_categories(graphs, "labels"),
        edge_label_categories=_categories(graphs, "edge_labels"),
        has_edges=any(map(len, weights)),
        weighted=bool((np.concatenate(weights) != 1).any()),
        directed=any(graph.directed for graph in graphs),
        dense=dense,
        roles=roles,
    )


def check_schema(graphs: Sequence[Graph], names: Sequence[str], schema: Schema) -> None:
    """Require `graphs` to carry what the training graphs did."""
    for part, expected in schema.widths.items():
        if part in EDGE_PARTS and not schema.has_edges:
            continue
        for width, index in _widths(graphs, part).items():
            if width != expected:
                raise ValueError(
                    f"{names[index]} has {_describe(part, width)}, but the graphs in "
                    f"fit had {_describe(part, expected)}. Pass the same attributes."
                )
    if schema.has_edges and not schema.directed:
        for index, graph in enumerate(graphs):
            if graph.directed and (graph.adjacency != graph.adjacency.T).nnz:
                raise ValueError(
                    f"{names[index]} is directed, but the graphs in fit were not. "
                    "Make it undirected, or fit on directed graphs."
                )


def _new_labels(
    graphs: Sequence[Graph], part: str, categories: Categories
) -> Categories:
    """For each column of a part, the labels that its `categories` lack."""
    table = stack_part(graphs, part, width=len(categories))
    return tuple(
        _sorted(_distinct(table[:, i]) - set(x)) for i, x in enumerate(categories)
    )


def warn_of_new_labels(graphs: Sequence[Graph], schema: Schema) -> None:
    """Name the labels that the training graphs did not have."""
    for part, name in _CATEGORIES.items():
        if unseen := set().union(*_new_labels(graphs, part, getattr(schema, name))):
            shown = ", ".join(sorted(map(repr, unseen))[:10])
            warnings.warn(
                f"These {part} were not seen in fit, and count as unknown: {shown}.",
                stacklevel=2,
            )


def with_new_labels(graphs: Sequence[Graph], schema: Schema) -> Schema:
    """Add the new labels after the known ones, which so keep their codes."""
    grown: dict[str, Any] = {}
    for part, name in _CATEGORIES.items():
        known = getattr(schema, name)
        grown[name] = tuple(map(add, known, _new_labels(graphs, part, known)))
    return replace(schema, **grown)
