"""What the graphs of a training set carry."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from itertools import compress
from operator import add
from typing import Any

import numpy as np

from .._utils import Persistent, bounded_slices, chunk_slices
from ._graph import EDGE_PARTS, LABEL_PARTS, NODE_PARTS, Graph, graph_bytes, with_parts
from ._parts import symmetrised
from ._record import Roles

Categories = tuple[tuple[Any, ...], ...]
_CATEGORIES = {"labels": "label_categories", "edge_labels": "edge_label_categories"}
_CHUNK_GRAPHS = 1024
_LABELS_SHOWN = 10
_MAX_COUNTS = 16  # Up to so many values, a fingerprint tells a feature's apart anyway.
_are_checked = ContextVar("are_checked", default=False)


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
        Which named attributes make up each part; None if the graphs had no names.
    count_labels : tuple of int
        The columns of the labels that only repeat a feature of few values, beside a
        finer label: an atom's hydrogens, say. Node vectors take them as numbers alone.
    literal_molecules : bool
        Whether RDKit molecules are read as they were written, with their explicit
        hydrogens and drawings. Only models that 0.1.0 saved do that.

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
    count_labels: tuple[int, ...] = ()
    literal_molecules: bool = False

    @property
    def kind_labels(self) -> list[int]:
        """The columns of the labels other than the `count_labels`."""
        columns = range(len(self.label_categories))
        return [column for column in columns if column not in self.count_labels]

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


def _distinct(graphs: Sequence[Graph], part: str) -> list[set[Any]]:
    """The values in each column of a part that holds labels."""
    found: dict[int, set[Any]] = defaultdict(set)
    for chunk in chunk_slices(len(graphs), _CHUNK_GRAPHS):
        for index, column in enumerate(stack_part(graphs[chunk], part).T):
            values = column if column.dtype == object else np.unique(column)
            found[index].update(values.tolist())
    return list(found.values())


def _meaning(label: Any) -> Any:
    """The number that a label is the usual spelling of, or else the label."""
    for kind in (int, float) if isinstance(label, str) else ():
        with suppress(ValueError):
            if str(number := kind(label)) == label and number - number == 0:
                return number
    return label


def _sorted(labels: set[Any]) -> tuple[Any, ...]:
    """One label for each meaning: numbers first, and then text."""
    by_meaning = {_meaning(x): x for x in sorted(labels, key=repr)}
    meanings = sorted(by_meaning, key=lambda x: (isinstance(x, str), x))
    return tuple(by_meaning[meaning] for meaning in meanings)


def _codes(labels: list[Any], known: tuple[Any, ...]) -> np.ndarray:
    """Each label's index among the `known`, or -1. Files swap numbers and text."""
    code_of = dict(zip(known, range(len(known)), strict=True))
    if others := set(labels) - code_of.keys():
        by_meaning = {_meaning(label): code for label, code in code_of.items()}
        code_of |= {label: by_meaning.get(_meaning(label), -1) for label in others}
    return np.fromiter(map(code_of.__getitem__, labels), np.int64, len(labels))


def _categories(graphs: Sequence[Graph], part: str) -> Categories:
    return tuple(map(_sorted, _distinct(graphs, part)))


def encode(labels: np.ndarray, categories: Categories) -> np.ndarray:
    """Each label's index among its column's categories, or -1."""
    codes = np.empty(labels.shape, dtype=np.int64)
    for column, known in enumerate(categories):
        codes[:, column] = _codes(labels[:, column].tolist(), known)
    return codes


def _count_labels(
    graphs: Sequence[Graph], categories: Categories, n_features: int
) -> tuple[int, ...]:
    # For each label that may be a count, the features that have equalled it so far.
    twins = {
        column: np.arange(n_features)
        for column, known in enumerate(categories)
        if len(categories) > 1
        and len(known) <= _MAX_COUNTS
        and str not in map(type, known)
    }
    for chunk in bounded_slices(graph_bytes(graphs), _CHUNK_GRAPHS) if twins else ():
        if any(map(len, twins.values())):
            features = stack_part(graphs[chunk], "features", width=n_features)
            labels = stack_part(graphs[chunk], "labels", width=len(categories))
            for column, found in twins.items():
                are_equal = features[:, found] == labels[:, [column]].astype(float)
                twins[column] = found[are_equal.all(axis=0)]
    repeated = [column for column, found in twins.items() if len(found)]
    others = [len(x) for i, x in enumerate(categories) if i not in repeated]
    return tuple(i for i in repeated if len(categories[i]) <= max(others, default=0))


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
    label_categories = _categories(graphs, "labels")
    return Schema(
        n_features=width["features"],
        n_dimensions=width["positions"],
        n_edge_features=width["edge_features"],
        label_categories=label_categories,
        edge_label_categories=_categories(graphs, "edge_labels"),
        has_edges=any(map(len, weights)),
        weighted=bool((np.concatenate(weights) != 1).any()),
        directed=any(graph.directed for graph in graphs),
        dense=dense,
        roles=roles,
        count_labels=_count_labels(graphs, label_categories, width["features"]),
    )


def conform(graphs: list[Graph], names: Sequence[str], schema: Schema) -> list[Graph]:
    """Require what the training graphs carried, and take away what they did not."""
    extra = []
    for part, expected in schema.widths.items():
        if part in EDGE_PARTS and not schema.has_edges:
            continue
        for width, index in _widths(graphs, part).items():
            if width and not expected:
                extra.append(part)
            elif width != expected:
                raise ValueError(
                    f"{names[index]} has {_describe(part, width)}, but the graphs in "
                    f"fit had {_describe(part, expected)}. Pass the same attributes, "
                    f"or fit without them: put GraphConverter({part}=None) first."
                )
    if schema.has_edges and not schema.directed:
        for index, graph in enumerate(graphs):
            if graph.directed and symmetrised(graph.adjacency) is None:
                raise ValueError(
                    f"{names[index]} is directed, but the graphs in fit were not. "
                    "Make it undirected, or fit on directed graphs."
                )
    return [with_parts(g, **dict.fromkeys(extra)) for g in graphs] if extra else graphs


def _new_labels(
    graphs: Sequence[Graph], part: str, categories: Categories
) -> Categories:
    """For each column of a part, the labels that its `categories` lack."""
    distinct = list(map(list, _distinct(graphs, part))) or [[]] * len(categories)
    return tuple(
        _sorted(set(compress(values, _codes(values, known) < 0)))
        for values, known in zip(distinct, categories, strict=False)
    )


@contextmanager
def labels_checked() -> Iterator[None]:
    """Keep the steps inside an estimator from repeating its warning of new labels."""
    token = _are_checked.set(True)
    try:
        yield
    finally:
        _are_checked.reset(token)


def warn_of_new_labels(graphs: Sequence[Graph], schema: Schema) -> None:
    """Name, in one warning, the labels that the training graphs did not have."""
    if _are_checked.get():
        return
    found = []
    for part, name in _CATEGORIES.items():
        columns = _new_labels(graphs, part, getattr(schema, name))
        keys = getattr(schema.roles, part, ())
        keys = keys if len(keys) == len(columns) else [part] * len(columns)
        found += [
            f"{', '.join(map(repr, unseen[:_LABELS_SHOWN]))} in {key}"
            for key, unseen in zip(keys, columns, strict=True)
            if unseen
        ]
    if found:
        warnings.warn(
            "These labels were not seen in fit, and count as unknown: "
            f"{'; '.join(found)}.",
            stacklevel=2,
        )


def with_new_labels(graphs: Sequence[Graph], schema: Schema) -> Schema:
    """Add the new labels after the known ones, which so keep their codes."""
    grown: dict[str, Any] = {}
    for part, name in _CATEGORIES.items():
        known = getattr(schema, name)
        new = _new_labels(graphs, part, known)
        grown[name] = tuple(map(add, known, new, strict=True))
    return replace(schema, **grown)
