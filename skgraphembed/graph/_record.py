"""The one form into which every source of named attributes is put."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, Self

import numpy as np

type Column = Sequence[Any] | np.ndarray  # None marks a missing value
type Carrier = Literal["node", "edge"]
# What a source says of an attribute: the parts that it makes up, named as for nodes.
type Convention = tuple[str, ...]
type Conventions = Mapping[tuple[Carrier, str], Convention]

BOOKKEEPING: Convention = ()  # read only if it is asked for by name
LABEL: Convention = ("labels",)
COUNT: Convention = ("features", "labels")


class Record(NamedTuple):
    """A graph whose attributes are named columns, or several laid end to end.

    A convention holds only if all the graphs that have the attribute agree on it, so an
    adapter may state what one graph merely suggests.
    """

    ids: Sequence[Hashable]
    sources: Column  # indices within the graph; an undirected edge is listed once
    targets: Column
    directed: bool
    nodes: Mapping[str, Column]
    edges: Mapping[str, Column]
    conventions: Conventions = MappingProxyType({})
    sizes: Mapping[Carrier, list[int]] | None = None  # of each graph, if several


class Roles(NamedTuple):
    """The attributes that make up each part of a graph; None leaves it to be found.

    A label may be a column of a vector, ``x[2]``, or a one-hot block of it, ``x[0:7]``.
    """

    features: tuple[str, ...] | None = None
    labels: tuple[str, ...] | None = None
    positions: tuple[str, ...] | None = None
    weight: tuple[str, ...] | None = None
    edge_labels: tuple[str, ...] | None = None
    edge_features: tuple[str, ...] | None = None

    @classmethod
    def of(cls, column_names: Mapping[str, Iterable[str]]) -> Self:
        """The roles that gave a graph these names of its columns."""
        return cls(*((*dict.fromkeys(column_names.get(p, ())),) for p in cls._fields))


# For nodes and for edges, the part of a graph that each word of a convention means.
PARTS: dict[Carrier, dict[str, str]] = {
    "node": {"features": "features", "labels": "labels", "positions": "positions"},
    "edge": {"features": "edge_features", "labels": "edge_labels", "weight": "weight"},
}
# Where a graph keeps the text that was taken for names, in case a model reads it.
NAME_PARTS: dict[Carrier, str] = {"node": "_node_names", "edge": "_edge_names"}
# An attribute of this name is that whole part, in any source.
PART_NAMES = {
    "features": "features",
    "labels": "label",
    "positions": "pos",
    "weight": "weight",
    "edge_labels": "label",
    "edge_features": "features",
}
