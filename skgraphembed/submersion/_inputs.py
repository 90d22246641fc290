"""Turning tables and graphs into node vectors, a chunk at a time."""

import warnings
from collections.abc import Sequence
from functools import partial
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import validate_data

from .._utils import (
    LARGEST_VALUE,
    Table,
    are_in_range,
    fair_quota,
    group_of_row,
    make_offsets,
    map_chunks,
    spread_nodes,
)
from ..features import GraphFingerprint, NeighborhoodFeatures
from ..graph import (
    Dense,
    Graph,
    Schema,
    as_array,
    graph_bytes,
    is_frame,
    labels_checked,
    object_array,
    pack_kinds,
    read_graphs,
)
from ._scores import ScoredNodes
from ._subsampling import PILOT_NODES, node_correlation

_CHUNK_GRAPHS, _CHUNK_ROWS = 128, 2048  # Enough to hide the cost of a call.
_MAX_TRAIN_NODES = 200_000  # More add time and memory, but no accuracy.
_MAX_TRAIN_VALUES = 2**24  # In their vectors, of which training holds a few copies.
_SCORED_NODES, _SCORED_NODES_PER_CLASS = 2**14, 256  # If scores say most, these do.
_PILOT_GRAPHS = 8  # The fewest whose differences can be told from those within them.
_NODES_WORTH = 4  # Over the squared correlation of a graph's nodes: those that say all.


class NodeTable(NamedTuple):
    """The nodes of consecutive graphs, laid end to end."""

    vectors: Table  # dense or CSR
    offsets: np.ndarray  # graph g owns the rows offsets[g]:offsets[g + 1]


class Samples:
    """A validated table or a list of graphs, whose slices know their place."""

    def __init__(self, items: Any, names: Sequence[int | str] | None = None) -> None:
        self.items = items
        self.is_table = not isinstance(items, list)
        if names is None:
            names = range(items.shape[0] if self.is_table else len(items))
        self.names = names
        self.chunk_size = _CHUNK_ROWS if self.is_table else _CHUNK_GRAPHS

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, chunk: slice) -> Samples:
        if chunk == slice(0, len(self)):  # slicing a sparse table is slow
            return self
        return Samples(self.items[chunk], self.names[chunk])

    @property
    def n_bytes(self) -> list[int] | None:
        """The size of each graph. A table's rows are scored a few at a time anyway."""
        return None if self.is_table else graph_bytes(self.items)

    def take(self, rows: np.ndarray) -> Samples:
        """Return some of the samples."""
        if len(rows) == len(self):
            return self
        items = self.items[rows] if self.is_table else [self.items[i] for i in rows]
        return Samples(items, [self.names[i] for i in rows])

    def read(self, **how: Any) -> tuple[list[Graph], Schema]:
        """Call `read_graphs`."""
        names = [f"X[{name}]" if isinstance(name, int) else name for name in self.names]
        return read_graphs(self.items, name=names, **how)

    def checked(self, schema: Schema) -> Samples:
        """Read all the graphs at once, so that each doubt about them is voiced once."""
        return (
            self if self.is_table else Samples(self.read(schema=schema)[0], self.names)
        )

    def nodes(self, features: Any, schema: Schema) -> NodeTable:
        """Return the vectors of all nodes; a table's row is a graph of one node."""
        if self.is_table:
            return NodeTable(self.items, np.arange(len(self) + 1))
        return node_vectors(self.items, features, schema)


def is_table(X: Any) -> bool:
    """Whether `X` holds numbers, as opposed to graphs."""
    if sparse.issparse(X):
        return True
    if hasattr(X, "__array__"):
        if sparse.issparse(X := as_array(X)):
            return True
        array = np.asarray(X)
        if array.dtype != object or array.ndim > 2:
            return array.ndim <= 2 and array.dtype.kind not in "SU"
        if array.shape[1:] not in ((), (1,)):
            row = array[:1].ravel().tolist()
            are_ids = not is_frame(X) and all(isinstance(x, str | tuple) for x in row)
            return not (are_ids or any(isinstance(item, Graph) for item in row))
        return array.size > 0 and isinstance(array.flat[0], Number)
    if isinstance(X, list | tuple) and X:
        first = as_array(X[0])
        first = np.asarray(first)[()] if hasattr(first, "__array__") else first
        if isinstance(first, list | tuple | np.ndarray) and len(first):
            first = first[0]
        return isinstance(first, Number | np.bool_)
    return False


def read_table(estimator: BaseEstimator, X: Any, *, reset: bool) -> Samples:
    """Validate a table, and record or check its columns."""
    table = validate_data(
        estimator,
        as_array(X),
        reset=reset,
        accept_sparse="csr",
        ensure_all_finite=False,
    )
    if table.dtype.kind != "f" or table.dtype.itemsize not in (4, 8):
        table = table.astype(float)
    if sparse.issparse(table):
        table = sparse.csr_array(table, copy=not table.has_canonical_format)
        table.sum_duplicates()
    if not are_in_range(table.data if sparse.issparse(table) else table):
        row = next(
            i for i, x in enumerate(table) if not are_in_range(np.asarray(x.data))
        )
        raise ValueError(
            f"X[{row}] contains NaN or infinity, is masked, or has a value beyond "
            f"{LARGEST_VALUE:g}. Impute or drop it."
        )
    may_be_ids = isinstance(X, np.ndarray) and X.dtype == object
    if reset and _are_alike(table, in_any_order=may_be_ids):
        warnings.warn(
            "All rows of X hold the same values, so there is nothing to learn from. If "
            "numpy.array has made rows of node ids from your graphs, use as_graphs.",
            stacklevel=2,
        )
    return Samples(table)


def _are_alike(table: Table, *, in_any_order: bool) -> bool:
    if sparse.issparse(table) or len(table) < 2:
        return False
    rows = np.sort(table, axis=1) if in_any_order else table
    return bool((rows[0] == rows[-1]).all() and (rows == rows[0]).all())


def dense_meaning(features: Any) -> Dense:
    """What a dense array stands for, to the step that describes the nodes."""
    if isinstance(features, str):
        return "auto" if features == "auto" else "features"
    first = features.steps[0][1] if hasattr(features, "steps") else features
    return getattr(first, "_dense", "adjacency")


def wants_fingerprint(features: Any, graphs: list[Graph], schema: Schema) -> bool:
    """Whether nodes get their graph's scores. By default all but table rows do."""
    are_rows = _is_bag(schema) and all(graph.n_nodes <= 1 for graph in graphs)
    return isinstance(features, GraphFingerprint) or (
        features == "auto" and not are_rows
    )


def _is_bag(schema: Schema) -> bool:
    others = schema.has_edges or schema.label_categories or schema.n_dimensions
    return bool(schema.n_features) and not others


def node_step(fingerprint: GraphFingerprint) -> Any:
    """One step that gives the node vectors of a fingerprint."""
    if _is_bag(fingerprint.schema_):
        return "passthrough"
    steps = fingerprint.node_steps_
    return make_pipeline(*steps) if steps[1:] else steps[0]


def fit_features(
    features: Any, graphs: list[Graph], schema: Schema, y: np.ndarray
) -> Any:
    """Fit the step that describes the nodes, if there is no fingerprint to do that."""
    if not isinstance(features, str):
        return clone(features).fit(object_array(graphs), y)
    if not schema.n_features:
        raise ValueError(
            "features='passthrough' needs node vectors, but the graphs in X have no "
            "features. Pass Graph(features=...), or use features='auto'."
        )
    return "passthrough"


def node_vectors(graphs: list[Graph], features: Any, schema: Schema) -> NodeTable:
    """Return the node vectors of graphs that have been read."""
    if isinstance(features, ScoredNodes):
        return NodeTable(*features.vectors(graphs))
    if type(features) is NeighborhoodFeatures:  # skips building a Graph for each
        packed = pack_kinds(graphs, schema)
        return NodeTable(features._describe(packed), packed.offsets)
    if features != "passthrough":
        with labels_checked():
            graphs = list(features.transform(object_array(graphs)))
        if not isinstance(graphs[0], Graph):
            raise TypeError(
                f"features must return graphs, but {type(features).__name__} returns a "
                "table. Put it before the embedder in a Pipeline."
            )
    tables = [g.features for g in graphs if g.n_nodes and g.features is not None]
    offsets = make_offsets([graph.n_nodes for graph in graphs])
    return NodeTable(np.concatenate(tables) if tables else np.zeros((0, 0)), offsets)


def training_vectors(
    graphs: list[Graph], features: Any, schema: Schema, budget: Any, **workers: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Return the node vectors to train on, and how many each graph gave."""

    def sample(graphs: list[Graph], quota: int, **workers: Any) -> tuple[Any, Any]:
        chunks = map_chunks(
            _sample_chunk,
            graphs,
            features,
            schema,
            quota,
            chunk_size=_CHUNK_GRAPHS,
            n_bytes=graph_bytes(graphs),
            label="Describing nodes",
            **workers,
        )
        return _join(chunks)

    sizes = np.array([graph.n_nodes for graph in graphs])
    quota = fair_quota(sizes, _MAX_TRAIN_NODES if budget == "auto" else budget)
    if budget == "auto" and sizes.sum() > PILOT_NODES:
        count = max(_PILOT_GRAPHS, PILOT_NODES * len(sizes) // sizes.sum())
        pilot = np.random.default_rng(0).permutation(len(graphs))[:count]
        vectors, counts = sample(
            [graphs[i] for i in pilot], PILOT_NODES // _PILOT_GRAPHS
        )
        correlation = node_correlation(vectors, group_of_row(make_offsets(counts)))
        enough = round(_NODES_WORTH / correlation**2)
        quota = min(quota, max(enough, fair_quota(sizes, PILOT_NODES)))
        quota = min(
            quota, fair_quota(sizes, _MAX_TRAIN_VALUES // (vectors.shape[1] or 1))
        )
    return sample(graphs, quota, **workers)


def fingerprint_vectors(
    graphs: list[Graph],
    fingerprint: GraphFingerprint,
    schema: Schema,
    budget: Any,
    n_classes: int,
) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
    """Let a fingerprint learn from graphs; return their table, and training vectors."""
    if budget == "auto":
        budget = max(_SCORED_NODES, _SCORED_NODES_PER_CLASS * n_classes)
        budget = min(budget, _MAX_TRAIN_VALUES // fingerprint._node_width())
    quota = fair_quota(np.array([graph.n_nodes for graph in graphs]), budget)
    table, chunks = fingerprint._learn(
        graphs, schema, partial(_sample_nodes, quota=quota)
    )
    return table, *_join(chunks)


def _sample_chunk(
    graphs: list[Graph], features: Any, schema: Schema, quota: int
) -> tuple[np.ndarray, np.ndarray]:
    return _sample_nodes(*node_vectors(graphs, features, schema), quota)


def _sample_nodes(
    vectors: np.ndarray, offsets: np.ndarray, quota: int
) -> tuple[np.ndarray, np.ndarray]:
    rows = spread_nodes(vectors, offsets, quota)
    return vectors[rows], np.minimum(np.diff(offsets), quota)


def _join(chunks: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    tables = [table for table, _ in chunks if len(table)] or [chunks[0][0]]
    return np.concatenate(tables), np.concatenate([counts for _, counts in chunks])
