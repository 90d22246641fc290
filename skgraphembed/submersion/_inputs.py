"""Turning tables and graphs into node vectors, a chunk at a time."""

from collections.abc import Sequence
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import validate_data

from .._utils import map_chunks
from ..features import DistanceHistogram, NeighborhoodFeatures
from ..graph import Dense, Graph, Schema, list_samples, object_array, pack, read_graphs
from ._fixed import choose_fixed_nodes
from ._nodes import PILOT_NODES, fair_quota, node_correlation, spread_nodes

CHUNK_GRAPHS = 128
CHUNK_ROWS = 2048
MAX_TRAIN_NODES = 200_000


class Batch(NamedTuple):
    """The nodes of consecutive graphs, laid end to end."""

    vectors: Any  # dense or CSR
    offsets: np.ndarray  # graph g owns the rows offsets[g]:offsets[g + 1]


class Samples:
    """A validated table or a list of unread graphs, whose slices know their place."""

    def __init__(self, items: Any, names: range | Sequence[str] | None = None) -> None:
        self.items = items
        self.is_table = not isinstance(items, list)
        if names is None:
            names = range(items.shape[0] if self.is_table else len(items))
        self.names = names
        self.chunk_size = CHUNK_ROWS if self.is_table else CHUNK_GRAPHS

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, chunk: slice) -> "Samples":
        if chunk == slice(0, len(self)):  # slicing a sparse table is slow
            return self
        return Samples(self.items[chunk], self.names[chunk])

    def graphs(self, schema: Schema) -> list[Graph]:
        """Read the graphs, and check them against the training graphs."""
        names = [f"X[{name}]" if isinstance(name, int) else name for name in self.names]
        return read_graphs(self.items, schema=schema, name=names)[0]

    def nodes(self, features: Any, schema: Schema) -> Batch:
        """Return the vectors of all nodes; a table's row is a graph of one node."""
        if self.is_table:
            return Batch(self.items, np.arange(len(self) + 1))
        return describe(self.graphs(schema), features, schema)


def is_table(X: Any) -> bool:
    """Whether `X` holds numbers, as opposed to graphs."""
    if sparse.issparse(X):
        return True
    if hasattr(X, "__array__"):
        array = np.asarray(X)
        if array.dtype != object or array.ndim > 2:
            return array.ndim <= 2
        if array.shape[1:] not in ((), (1,)):
            return not any(isinstance(item, Graph) for item in array[:1].flat)
        return array.size > 0 and isinstance(array.flat[0], Number)
    if isinstance(X, list | tuple) and X:
        first = X[0]
        if isinstance(first, list | tuple | np.ndarray) and len(first):
            first = first[0]
        return isinstance(first, Number | np.bool_)
    return False


def read_table(estimator: BaseEstimator, X: Any, *, reset: bool) -> Samples:
    """Validate a table, and record or check its columns."""
    table = validate_data(
        estimator, X, reset=reset, accept_sparse="csr", ensure_all_finite=False
    )
    if table.dtype.kind != "f" or table.dtype.itemsize not in (4, 8):
        table = table.astype(float)
    if sparse.issparse(table):
        table = sparse.csr_array(table, copy=not table.has_canonical_format)
        table.sum_duplicates()
    if not np.isfinite(table.data if sparse.issparse(table) else table).all():
        row = np.flatnonzero(~np.isfinite(abs(table).sum(axis=1)))[0]
        raise ValueError(f"X[{row}] contains NaN or infinity. Impute or drop it.")
    return Samples(table)


def read_samples(estimator: Any, X: Any) -> Samples:
    """Take what a fitted embedder is given, without reading any graph yet."""
    if hasattr(estimator, "n_features_in_") and is_table(X):
        return read_table(estimator, X, reset=False)
    return Samples(list_samples(X))


def fit_features(features: Any, X: Any, y: Any) -> tuple[list[Graph], Schema, Any]:
    """Read the training graphs, and fit the step that describes their nodes."""
    dense: Dense
    if isinstance(features, str):
        dense = "auto" if features == "auto" else "features"
    else:
        first = features.steps[0][1] if hasattr(features, "steps") else features
        dense = getattr(first, "_dense", "adjacency")
    graphs, schema = read_graphs(X, dense=dense)
    if not any(graph.n_nodes for graph in graphs):
        raise ValueError("No graph in X has a node, so there is nothing to learn from.")
    automatic = features == "auto"
    if automatic:
        features = _choose_features(schema)
    if features != "passthrough":
        features = clone(features).fit(object_array(graphs), y)
        if automatic and schema.has_edges:
            features = choose_fixed_nodes(graphs, y, features) or features
        return graphs, schema, features
    if not schema.n_features:
        raise ValueError(
            "features='passthrough' needs node vectors, but the graphs in X have no "
            "features. Pass Graph(features=...), or use features='auto'."
        )
    return graphs, schema, features


def _choose_features(schema: Schema) -> Any:
    """Pick the node transformer that uses all that the graphs carry."""
    if schema.n_dimensions and not schema.has_edges:
        return make_pipeline(DistanceHistogram(append=True), NeighborhoodFeatures())
    if schema.n_features and not (schema.has_edges or schema.label_categories):
        return "passthrough"
    return NeighborhoodFeatures()


def describe(graphs: list[Graph], features: Any, schema: Schema) -> Batch:
    """Return the node vectors of graphs that have been read."""
    if type(features) is NeighborhoodFeatures:  # skips building a Graph for each
        packed = pack(graphs, schema)
        return Batch(features._describe(packed), packed.offsets)
    if features != "passthrough":
        graphs = list(features.transform(object_array(graphs)))
        if not isinstance(graphs[0], Graph):
            raise TypeError(
                f"features must return graphs, but {type(features).__name__} returns a "
                "table. Put it before the embedder in a Pipeline."
            )
    tables = [g.features for g in graphs if g.n_nodes and g.features is not None]
    offsets = np.cumsum([0, *(graph.n_nodes for graph in graphs)])
    return Batch(np.concatenate(tables) if tables else np.zeros((0, 0)), offsets)


def training_vectors(
    graphs: list[Graph], features: Any, schema: Schema, budget: Any, **workers: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Return the node vectors to train on, and how many each graph gave."""
    sizes = np.array([graph.n_nodes for graph in graphs])
    quota = fair_quota(sizes, MAX_TRAIN_NODES if budget == "auto" else budget)
    if budget == "auto" and sizes.sum() > PILOT_NODES:
        # The more alike a graph's nodes are, the fewer of them say all there is.
        count = max(8, PILOT_NODES * len(sizes) // sizes.sum())
        pilot = np.random.default_rng(0).permutation(len(graphs))[:count]
        vectors, offsets = describe([graphs[i] for i in pilot], features, schema)
        owners = np.arange(len(pilot)).repeat(np.diff(offsets))
        enough = round(4 / node_correlation(vectors, owners) ** 2)
        quota = min(quota, max(enough, fair_quota(sizes, PILOT_NODES)))
    chunks = map_chunks(
        _sample_nodes,
        graphs,
        features,
        schema,
        quota,
        chunk_size=CHUNK_GRAPHS,
        label="Describing nodes",
        **workers,
    )
    tables = [table for table, _ in chunks if len(table)] or [chunks[0][0]]
    return np.concatenate(tables), np.concatenate([counts for _, counts in chunks])


def _sample_nodes(
    graphs: list[Graph], features: Any, schema: Schema, quota: int
) -> tuple[np.ndarray, np.ndarray]:
    vectors, offsets = describe(graphs, features, schema)
    rows = spread_nodes(vectors, offsets, quota)
    return vectors[rows], np.minimum(np.diff(offsets), quota)
