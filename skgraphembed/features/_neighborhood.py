"""Node vectors from everything that a graph carries."""

from collections.abc import Iterable
from itertools import chain

import numpy as np
from scipy import sparse

from .._utils import (
    bounded_slices,
    check_number,
    check_option,
    jit,
    map_chunks,
    one_hot,
)
from ..graph import (
    Graph,
    GraphTransformer,
    Packed,
    center_clouds,
    graph_bytes,
    pack_kinds,
    split_nodes,
    with_parts,
)
from ._cycles import count_cycles
from ._subtrees import count_subtrees, look_up, subtree_names

_ROUNDING = 1e-10
_CHUNK_GRAPHS, _MAX_SURVEYED_GRAPHS = 256, 4096
_SUBTREE_DEPTH = 3
_MIN_SUBTREE_GRAPHS = 3


def _snap(values: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Zero what is only rounding, which a later scaler would blow up into a signal."""
    return np.where(np.abs(values) > _ROUNDING * np.abs(scale), values, 0.0)


def _summer(offsets: np.ndarray) -> sparse.csr_array:
    """The matrix that sums the rows ``offsets[i]:offsets[i + 1]`` of a table."""
    n_rows = offsets[-1]
    return sparse.csr_array(
        (np.ones(n_rows), np.arange(n_rows), offsets), (len(offsets) - 1, n_rows)
    )


def _reversed(packed: Packed) -> Packed:
    """The same graphs with every edge turned round."""
    order = np.argsort(packed.indices, kind="stable")
    return packed._replace(
        indptr=np.searchsorted(packed.indices[order], np.arange(len(packed.indptr))),
        indices=packed.rows[order],
        weights=packed.weights[order],
        edge_labels=packed.edge_labels[order],
        edge_features=packed.edge_features[order],
    )


def _indicator_columns(counts: np.ndarray, max_labels: int) -> np.ndarray:
    """The column of each label; if there are too many, the rarer half is shared."""
    if len(counts) <= max_labels:
        return np.arange(len(counts))
    rank = np.argsort(np.argsort(-counts, kind="stable"))
    n_own = max_labels // 2
    return np.where(rank < n_own, rank, n_own + (rank - n_own) % (max_labels - n_own))


def _indicators(codes: np.ndarray, columns: list[np.ndarray]) -> list[np.ndarray]:
    """One-hot blocks for the columns of labels; an unknown label is all zeros."""
    return [
        one_hot(
            np.append(column, -1)[np.minimum(code, len(column)), None],
            [column.max() + 1],
        )
        for code, column in zip(codes.T, columns, strict=True)
    ]


def _distance_moments(packed: Packed) -> np.ndarray:
    """Where each node lies in its cloud of points, whatever the cloud's pose.

    The columns are the distance from the centroid, and the second and third moments
    of the cloud along the node's offset from it. All are in the positions' units.
    """
    sizes, summer = np.diff(packed.offsets), _summer(packed.offsets)

    def mean(values: np.ndarray) -> np.ndarray:
        return (summer @ values / np.maximum(sizes, 1)[:, None]).repeat(sizes, axis=0)

    offsets, _, radii = center_clouds(packed.positions, packed.offsets)
    squares = np.square(offsets).sum(axis=1, keepdims=True)
    spread = radii.repeat(sizes)[:, None]
    scaled = offsets / np.where(spread > 0, spread, 1)
    products = [mean(axis[:, None] * scaled) * scaled for axis in scaled.T]
    second = np.einsum("ank,na->n", products, offsets)
    skew = mean(np.square(scaled).sum(axis=1, keepdims=True) * scaled)
    moments = np.column_stack([np.sqrt(squares), second, (skew * offsets).sum(axis=1)])
    return _snap(moments, spread)


def _walk(packed: Packed, values: np.ndarray, n_hops: int) -> Iterable[np.ndarray]:
    """The mean of `values` where a random walk stands after each hop."""
    weights = np.abs(packed.weights)
    rows = packed.rows
    strength = np.bincount(rows, weights, len(values))
    step = packed._replace(
        weights=weights / np.where(strength, strength, 1)[rows]
    ).adjacency
    stuck = np.flatnonzero(strength == 0)
    for _ in range(n_hops):
        previous, values = values, step @ values
        values[stuck] = previous[stuck]
        yield values


@jit
def _moments(vectors: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    moments = np.zeros((3, len(offsets) - 1, vectors.shape[1]))
    for graph in range(len(offsets) - 1):
        mean, variance = moments[0, graph], moments[1, graph]
        largest = moments[2, graph]
        nodes = vectors[offsets[graph] : offsets[graph + 1]]
        for i in range(len(nodes)):
            for j in range(len(mean)):
                mean[j] += nodes[i, j]
                largest[j] = max(largest[j], nodes[i, j]) if i else nodes[i, j]
        for j in range(len(mean)):
            mean[j] /= max(len(nodes), 1)
        for i in range(len(nodes)):
            for j in range(len(mean)):
                variance[j] += (nodes[i, j] - mean[j]) ** 2 / len(nodes)
    return moments


def summarize_nodes(vectors: np.ndarray, offsets: np.ndarray) -> list[np.ndarray]:
    """The mean, standard deviation and maximum of each graph's rows, or else 0."""
    mean, variance, largest = _moments(np.ascontiguousarray(vectors), offsets)
    spread = np.sqrt(variance)
    return [_snap(mean, spread), _snap(spread, mean), largest]


class NeighborhoodFeatures(GraphTransformer):
    """Describe each node by itself, its surroundings and its whole graph.

    A node's own vector holds its labels, one-hot; its features; its degree and the
    short cycles through it; the labels of its edges; and the mean and spread of their
    weights, features and lengths. Edges in and out are kept apart. Positions count
    only through distances, so shifts, rotations and reflections change nothing.

    That vector is followed by its mean over a random walk of each length up to
    `n_hops`, and then by a description of the whole graph. The columns are not scaled.

    Parameters
    ----------
    n_hops : int, default=2
        The longest walk. A step follows an edge in proportion to its absolute weight.
    context : bool, default=True
        Whether each node also gets its graph's size; the mean, standard deviation and
        maximum of the graph's own vectors; and its counts of common subtrees. Turn it
        off to compare or cluster nodes across graphs.
    n_subtrees : int, default=96
        The most subtrees in the context: those of depth up to 3 that occur in the most
        training graphs.
    max_labels : int, default=32
        The most columns that one column of labels may take. Past it, the commonest
        labels keep a column each and the others share.
    append : bool, default=False
        Whether to keep the old features in front of the new ones, which hold them too.
    n_jobs : int, optional
        The number of joblib workers.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    label_columns_, edge_label_columns_ : list of ndarray
        For each column of labels, where each category lies in its one-hot block.
    subtrees_ : ndarray of uint64
        The hashes of the subtrees that are counted.
    schema_ : Schema
        What the training graphs carried.

    Examples
    --------
    >>> from skgraphembed import Graph
    >>> from skgraphembed.features import NeighborhoodFeatures
    >>> water = Graph([[0, 1, 1], [1, 0, 0], [1, 0, 0]], labels=["O", "H", "H"])
    >>> (graph,) = NeighborhoodFeatures().fit_transform([water])
    >>> graph.features[:, :3].round(2)  # is H, is O, log(1 + degree)
    array([[0.  , 1.  , 1.1 ],
           [1.  , 0.  , 0.69],
           [1.  , 0.  , 0.69]])
    """

    def __init__(
        self,
        n_hops: int = 2,
        *,
        context: bool = True,
        n_subtrees: int = 96,
        max_labels: int = 32,
        append: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_hops = n_hops
        self.context = context
        self.n_subtrees = n_subtrees
        self.max_labels = max_labels
        self.append = append
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(self, samples: list[Graph]) -> None:
        check_number("n_hops", self.n_hops, integer=True, low=0)
        check_number("n_subtrees", self.n_subtrees, integer=True, low=0)
        check_number("max_labels", self.max_labels, integer=True, low=1)
        check_option("context", self.context, (False, True))
        check_option("append", self.append, (False, True))
        if len(samples) > _MAX_SURVEYED_GRAPHS:  # enough to tell what is common
            order = np.random.RandomState(0).permutation(len(samples))
            samples = [samples[i] for i in order[:_MAX_SURVEYED_GRAPHS]]
        schema = self.schema_
        kinds = [schema.label_categories[column] for column in schema.kind_labels]
        categories = [*kinds, *schema.edge_label_categories]
        counts = [np.zeros(len(values), np.int64) for values in categories]
        subtrees = [np.zeros(0, np.uint64)]
        for chunk in bounded_slices(graph_bytes(samples), _CHUNK_GRAPHS):
            packed = pack_kinds(samples[chunk], schema)
            codes = [*packed.labels.T, *packed.edge_labels.T]
            for count, column in zip(counts, codes, strict=True):
                count += np.bincount(column, minlength=len(count))
            if self.context and self.n_subtrees and schema.has_edges:
                subtrees.append(
                    count_subtrees(packed, self._subtree_names(packed)).names
                )
        columns = [_indicator_columns(count, self.max_labels) for count in counts]
        self.label_columns_ = columns[: len(kinds)]
        self.edge_label_columns_ = columns[len(kinds) :]

        names, n_graphs = np.unique(np.concatenate(subtrees), return_counts=True)
        common = np.flatnonzero(n_graphs >= _MIN_SUBTREE_GRAPHS)
        common = common[np.argsort(-n_graphs[common], kind="stable")[: self.n_subtrees]]
        self.subtrees_ = np.sort(names[common])

    def _subtree_names(self, packed: Packed) -> np.ndarray:
        return subtree_names(packed, _SUBTREE_DEPTH, self.schema_.directed, False)

    def _edge_blocks(self, packed: Packed) -> list[np.ndarray]:
        """What the edges that leave each node say of it."""
        degree = np.diff(packed.indptr)[:, None]
        summer = _summer(packed.indptr)
        blocks = [np.log1p(degree)]
        for indicators in _indicators(packed.edge_labels, self.edge_label_columns_):
            blocks.append(np.sqrt(summer @ indicators))
        values = [packed.edge_features]
        if self.schema_.weighted:
            values.append(packed.weights[:, None])
        if self.schema_.n_dimensions:
            steps = packed.positions[packed.indices] - packed.positions[packed.rows]
            values.append(np.linalg.norm(steps, axis=1, keepdims=True))
            # Edges that all lean one way mark a corner or a rim.
            lean = np.linalg.norm(summer @ steps, axis=1, keepdims=True)
            blocks.append(lean / np.maximum(degree, 1))
        if (table := np.hstack(values)).shape[1]:
            mean = summer @ table / np.maximum(degree, 1)
            deviations = _snap(np.abs(table - mean[packed.rows]), table)
            blocks += [mean, summer @ deviations / np.maximum(degree, 1)]
        return blocks

    def _context(self, packed: Packed, own: np.ndarray) -> np.ndarray:
        """The description of each node's whole graph."""
        offsets, owner = packed.offsets, packed.graph_of_node
        counts = np.zeros((len(offsets) - 1, 2 + len(self.subtrees_)))
        counts[:, 0], counts[:, 1] = np.diff(offsets), np.diff(packed.indptr[offsets])
        if len(self.subtrees_):
            columns, known = look_up(self.subtrees_, self._subtree_names(packed))
            cells = owner * counts.shape[1] + 2 + columns
            np.add.at(counts.ravel(), cells[known], 1.0)
        return np.hstack([*summarize_nodes(own, offsets), np.log1p(counts)])[owner]

    def _describe(self, packed: Packed, cycles: np.ndarray | None = None) -> np.ndarray:
        """The vectors of all the nodes in `packed`, whose `cycles` may be known."""
        schema = self.schema_
        sides = [packed] if schema.has_edges else []
        if schema.has_edges and schema.directed:
            sides.append(_reversed(packed))

        blocks = [*_indicators(packed.labels, self.label_columns_), packed.features]
        if schema.n_dimensions:
            blocks.append(_distance_moments(packed))
        for side in sides:
            blocks += self._edge_blocks(side)
        if sides:
            cycles = count_cycles(packed, schema.directed) if cycles is None else cycles
            blocks.append(np.arcsinh(cycles))
        own = np.hstack(blocks, dtype=np.float64)

        blocks = [packed.features, own] if self.append else [own]
        for side in sides:
            blocks += _walk(side, own, self.n_hops)
        if self.context:
            blocks.append(self._context(packed, own))
        return np.hstack(blocks)

    def _transform_chunk(self, graphs: list[Graph]) -> list[Graph]:
        packed = pack_kinds(graphs, self.schema_)
        tables = split_nodes(self._describe(packed), packed.offsets)
        return [with_parts(g, features=t) for g, t in zip(graphs, tables, strict=True)]

    def _transform(self, samples: list[Graph]) -> Iterable[Graph]:
        chunks = map_chunks(
            self._transform_chunk,
            samples,
            chunk_size=_CHUNK_GRAPHS,
            n_bytes=graph_bytes(samples),
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            label=type(self).__name__,
        )
        return chain.from_iterable(chunks)
