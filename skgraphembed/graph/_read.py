"""The one reader of whatever a user passes as `X`."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, Literal

import numpy as np
from scipy import sparse

from .._utils import check_limit
from ._adapters import adapter_of
from ._convert import convert, convert_as_in_fit
from ._frames import frame_samples, is_frame
from ._graph import Graph, object_array
from ._record import Roles
from ._schema import (
    Schema,
    conform,
    infer_schema,
    warn_of_new_labels,
    with_new_labels,
)
from ._soundness import check_sound
from ._types import Graphs

Dense = Literal["adjacency", "positions", "features", "auto"]


class SampleNames(Sequence[str]):
    """``X[0]``, ``X[1]``, ... for error messages, written only when asked for."""

    def __init__(self, name: str, length: int) -> None:
        self.name, self.indices = name, range(length)

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, index: Any) -> Any:
        return f"{self.name}[{self.indices[index]}]"


def list_samples(X: Any, name: str = "X") -> list[Any]:
    """The samples in any supported container, without looking inside them."""
    if hasattr(X, "to_data_list"):  # a Batch of PyTorch Geometric
        X = X.to_data_list()
    if isinstance(X, Graph) or sparse.issparse(X) or adapter_of(type(X)):
        raise TypeError(
            f"{name} must be a collection of graphs, but it is a single "
            f"{type(X).__name__}. Put it in a list: [graph]."
        )
    if isinstance(X, str | bytes | Mapping | Set) or not isinstance(X, Iterable):
        raise TypeError(
            f"{name} must be a list or array of samples; got {type(X).__name__}."
        )
    if is_frame(X):
        X = frame_samples(X)
    if isinstance(X, np.ndarray) and X.dtype.kind in "OU" and X.shape[1:] == (1,):
        X = X[:, 0]
    samples = X.to_list() if hasattr(X, "to_list") else list(X)
    if not samples:
        raise ValueError(f"{name} is empty; at least one sample is required.")
    return samples


def read_graphs(
    X: Any,
    *,
    dense: Dense = "adjacency",
    schema: Schema | None = None,
    roles: Roles | None = None,
    name: str | Sequence[str] = "X",
    grow: bool = False,
) -> tuple[list[Graph], Schema]:
    """Read a collection of graphs.

    Parameters
    ----------
    X : iterable
        Anything that `as_graphs` takes.
    dense : {"adjacency", "positions", "features", "auto"}
        What a dense element stands for. "auto" tells adjacency from features.
    schema : Schema, optional
        That of `fit`. The graphs are then read in its way and checked against it.
    roles : Roles, optional
        A choice among the attributes of foreign graphs.
    name : str or sequence of str
        What errors call the collection, or each of its graphs.
    grow : bool, default=False
        Whether labels that `schema` lacks are added to it, rather than warned of.

    Returns
    -------
    graphs : list of Graph
    schema : Schema
        The one given, or else that of these graphs.
    """
    samples = list_samples(X, name if isinstance(name, str) else "X")
    names = SampleNames(name, len(samples)) if isinstance(name, str) else name
    if schema is None:
        meaning, roles = convert(samples, names, dense, roles or Roles())
        check_sound(samples, names)
        return samples, infer_schema(samples, names, meaning, roles)
    convert_as_in_fit(samples, names, schema)
    check_sound(samples, names)
    graphs = conform(samples, names, schema)
    if grow:
        return graphs, with_new_labels(graphs, schema)
    warn_of_new_labels(graphs, schema)
    return graphs, schema


def check_sizes(
    graphs: Sequence[Graph], max_nodes: int, names: Sequence[str] | None = None
) -> None:
    """Refuse the largest of the `graphs` if it is past the limit."""
    sizes = [graph.n_nodes for graph in graphs]
    largest = int(np.argmax(sizes))
    name = names[largest] if names else f"X[{largest}]"
    check_limit(name, sizes[largest], "nodes", "max_nodes", max_nodes)


def check_some_nodes(graphs: Sequence[Graph]) -> None:
    """Refuse to learn from graphs that are all empty."""
    if not any(graph.n_nodes for graph in graphs):
        raise ValueError("No graph in X has a node, so there is nothing to learn from.")


def as_graphs(X: Graphs) -> np.ndarray:
    """Read a collection of graphs, as every estimator does.

    Parameters
    ----------
    X : iterable of graphs
        A list, tuple, generator, object array, Series, one-column table or stacked
        array of: :class:`Graph`; networkx, igraph, rustworkx, PyTorch Geometric or
        RDKit objects; sparse or dense adjacency matrices.

    Returns
    -------
    ndarray of Graph, of shape (n_graphs,)
        The graphs, in an array so that ``X[train]`` works.

    See Also
    --------
    skgraphembed.preprocessing.GraphConverter : Chooses the attributes to read.

    Examples
    --------
    >>> import networkx as nx
    >>> from skgraphembed import as_graphs
    >>> as_graphs([nx.cycle_graph(4), [[0, 1], [0, 0]]]).tolist()
    [Graph(4 nodes, 4 edges), Graph(2 nodes, 1 edges, directed)]
    """
    samples = list_samples(X)
    convert(samples, SampleNames("X", len(samples)), "adjacency", Roles())
    return object_array(samples)
