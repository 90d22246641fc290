"""The one reader of whatever a user passes as `X`."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, Literal

import numpy as np
from scipy import sparse

from .._utils import check_limit
from ._foreign import foreign_reader
from ._graph import Graph, object_array
from ._named_attributes import graphs_from_records
from ._parts import adjacency_matrix, real_table, symmetrised
from ._schema import (
    Roles,
    Schema,
    check_schema,
    infer_schema,
    warn_of_new_labels,
    with_new_labels,
)
from ._types import Graphs

Dense = Literal["adjacency", "positions", "features", "auto"]


class _Indexed(Sequence[str]):
    """``X[0]``, ``X[1]``, ... for error messages, written only when asked for."""

    def __init__(self, name: str, length: int) -> None:
        self.name, self.length = name, length

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: Any) -> Any:
        return f"{self.name}[{range(self.length)[index]}]"


def list_samples(X: Any, name: str = "X") -> list[Any]:
    """The samples in any supported container, without looking inside them."""
    if isinstance(X, Graph) or sparse.issparse(X) or foreign_reader(X):
        raise TypeError(
            f"{name} must be a collection of graphs, but it is a single "
            f"{type(X).__name__}. Put it in a list: [graph]."
        )
    if isinstance(X, str | bytes | Mapping | Set) or not isinstance(X, Iterable):
        raise TypeError(
            f"{name} must be a list or array of samples; got {type(X).__name__}."
        )
    if hasattr(X, "columns"):
        X = np.asarray(X)
    if isinstance(X, np.ndarray) and X.dtype == object and X.shape[1:] == (1,):
        X = X[:, 0]
    samples = list(X)
    if not samples:
        raise ValueError(f"{name} is empty; at least one sample is required.")
    return samples


def _dense_array(item: Any, name: str) -> np.ndarray:
    if not isinstance(item, list | tuple) and not hasattr(item, "__array__"):
        raise TypeError(
            f"{name} is {'None' if item is None else f'a {type(item).__name__}'}, not "
            "a graph. Pass a Graph, a networkx, PyG or RDKit object, or a matrix."
        )
    table = real_table(item, name)
    if len(table) and np.ndim(item) != 2:
        raise ValueError(
            f"{name} has shape {np.shape(item)}, but a graph needs a matrix. If you "
            "passed one graph's matrix, put it in a list: [matrix]."
        )
    return table


def _guess_dense(arrays: Sequence[np.ndarray]) -> str:
    """Whether dense arrays are node vectors or adjacency matrices."""
    arrays = [array for array in arrays if len(array)]
    if any(array.shape[0] != array.shape[1] for array in arrays):
        return "features"
    if len({len(array) for array in arrays}) != 1 or all(
        np.isin(array, (0, 1)).all() or symmetrised(adjacency_matrix(array)) is not None
        for array in arrays
    ):
        return "adjacency"
    raise ValueError(
        f"Every array in X has shape {arrays[0].shape} and some are asymmetric, so "
        "they could be adjacency matrices or node vectors. Pass Graph(array) for the "
        "first, or Graph(features=array) for the second."
    )


def _convert(
    samples: list[Any], names: Sequence[str], dense: str, roles: Roles | None
) -> tuple[list[Graph], str, Roles | None]:
    """Turn every sample into a `Graph`; also say how they were understood."""
    records, arrays = {}, {}
    matrices: dict[int, Any] = {}
    for index, item in enumerate(samples):
        if isinstance(item, Graph):
            continue
        if reader := foreign_reader(item):
            try:
                records[index] = reader(item)
            except ValueError as error:
                raise ValueError(f"{names[index]}: {error}") from None
        elif sparse.issparse(item):
            matrices[index] = item
        else:
            arrays[index] = _dense_array(item, names[index])
    if dense == "auto":
        dense = _guess_dense(list(arrays.values()))
    for part, group in (("adjacency", matrices), (dense, arrays)):
        for index, matrix in group.items():
            try:
                parts: dict[str, Any] = {part: matrix}
                samples[index] = Graph(**parts)
            except ValueError as error:
                raise ValueError(f"{names[index]}: {error}") from None
    if records:
        graphs, roles = graphs_from_records(
            list(records.values()), [names[index] for index in records], roles
        )
        for index, graph in zip(records, graphs, strict=True):
            samples[index] = graph
    return samples, dense, roles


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
    names = _Indexed(name, len(samples)) if isinstance(name, str) else name
    if schema is None:
        graphs, meaning, roles = _convert(samples, names, dense, roles)
        return graphs, infer_schema(graphs, names, meaning, roles)
    graphs, _, _ = _convert(samples, names, schema.dense, schema.roles)
    check_schema(graphs, names, schema)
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
        array of: :class:`Graph`; networkx, PyTorch Geometric or RDKit objects; sparse
        or dense adjacency matrices.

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
    graphs, _, _ = _convert(samples, _Indexed("X", len(samples)), "adjacency", None)
    return object_array(graphs)
