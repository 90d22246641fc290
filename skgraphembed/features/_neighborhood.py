"""Node vectors from everything that a graph carries."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from .._utils import check_number, check_option, chunk_slices, jit, map_chunks
from ..graph import (
    Graph,
    GraphTransformer,
    Packed,
    pack,
    split_nodes,
    with_parts,
)

_CHUNK_GRAPHS = 128


@jit
def _sum_triangles(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    marks: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Add the product of each triangle's weights to its nodes; edges are acyclic."""
    for a in range(len(totals)):
        for ab in range(indptr[a], indptr[a + 1]):
            marks[indices[ab]] += weights[ab]
        for ab in range(indptr[a], indptr[a + 1]):
            b = indices[ab]
            for bc in range(indptr[b], indptr[b + 1]):
                c = indices[bc]
                product = weights[ab] * weights[bc] * marks[c]
                totals[a] += product
                totals[b] += product
                totals[c] += product
        for ab in range(indptr[a], indptr[a + 1]):
            marks[indices[ab]] = 0.0


def _triangles(packed: Packed, rows: np.ndarray, directed: bool) -> np.ndarray:
    """The triangles at each node, each counting the geometric mean of its weights."""
    n_nodes, columns = len(packed.features), packed.indices
    weights = np.cbrt(packed.weights)
    if directed:
        rows, columns = np.r_[rows, columns], np.r_[columns, rows]
        order = np.argsort(rows, kind="stable")
        rows, columns, weights = rows[order], columns[order], np.tile(weights, 2)[order]
    # Pointing each edge at its busier end keeps hubs from costing quadratic time.
    rank = np.bincount(rows, minlength=n_nodes) * n_nodes + np.arange(n_nodes)
    up = np.flatnonzero(rank[rows] < rank[columns])
    totals = np.zeros(n_nodes)
    indptr = np.searchsorted(rows[up], np.arange(n_nodes + 1))
    _sum_triangles(indptr, columns[up], weights[up], np.zeros(n_nodes), totals)
    return totals


def _summer(pointers: np.ndarray) -> Any:
    """The matrix that sums the rows ``pointers[i]:pointers[i + 1]`` of a table."""
    n_rows = pointers[-1]
    return sparse.csr_array(
        (np.ones(n_rows), np.arange(n_rows), pointers), (len(pointers) - 1, n_rows)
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
        np.append(column, -1)[code][:, None] == np.arange(column.max() + 1)
        for code, column in zip(codes.T, columns, strict=True)
    ]


def _distance_moments(packed: Packed, summer: Any) -> np.ndarray:
    """Where each node lies in its cloud of points, whatever the cloud's pose.

    The columns are the distance from the centroid, and the second and third moments
    of the cloud along the node's offset from it. All are in the positions' units.
    """
    sizes = np.diff(packed.offsets)

    def mean(values: np.ndarray) -> np.ndarray:
        return (summer @ values / np.maximum(sizes, 1)[:, None]).repeat(sizes, axis=0)

    offsets = packed.positions - mean(packed.positions)
    squares = np.square(offsets).sum(axis=1, keepdims=True)
    spread = np.sqrt(mean(squares))
    scaled = offsets / np.where(spread > 0, spread, 1)
    second = sum(axis * mean(axis[:, None] * scaled).T for axis in scaled.T).T * offsets
    third = mean(np.square(scaled).sum(axis=1, keepdims=True) * scaled) * offsets
    return np.column_stack([np.sqrt(squares), second.sum(axis=1), third.sum(axis=1)])


def _walk(packed: Packed, values: np.ndarray, n_hops: int) -> Iterable[np.ndarray]:
    """The mean of `values` where a random walk stands after each hop."""
    weights = np.abs(packed.weights)
    rows = packed.rows
    strength = np.bincount(rows, weights, len(values))
    step = packed._replace(weights=weights / strength[rows]).adjacency
    stuck = np.flatnonzero(strength == 0)
    for _ in range(n_hops):
        previous, values = values, step @ values
        values[stuck] = previous[stuck]
        yield values


class NeighborhoodFeatures(GraphTransformer):
    """Describe each node by itself, its surroundings and its whole graph.

    Examples
    --------
    >>> from skgraphembed.features import NeighborhoodFeatures
    """

    def __init__(
        self,
        n_hops: int = 3,
        *,
        context: bool = True,
        max_labels: int = 32,
        append: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_hops = n_hops
        self.context = context
        self.max_labels = max_labels
        self.append = append
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fit(self, samples: list[Graph]) -> None:
        check_number("n_hops", self.n_hops, integer=True, low=0)
        check_number("max_labels", self.max_labels, integer=True, low=1)
        check_option("context", self.context, (False, True))
        check_option("append", self.append, (False, True))
        schema = self.schema_
        categories = schema.label_categories + schema.edge_label_categories
        counts = [np.zeros(len(values), np.int64) for values in categories]
        if any(len(values) > self.max_labels for values in categories):
            for chunk in chunk_slices(len(samples), _CHUNK_GRAPHS):
                packed = pack(samples[chunk], schema)
                for count, codes in zip(
                    counts, [*packed.labels.T, *packed.edge_labels.T], strict=True
                ):
                    np.add.at(count, codes, 1)
        columns = [_indicator_columns(count, self.max_labels) for count in counts]
        self.label_columns_ = columns[: len(schema.label_categories)]
        self.edge_label_columns_ = columns[len(schema.label_categories) :]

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
            deviations = np.abs(table - mean[packed.rows])
            blocks += [mean, summer @ deviations / np.maximum(degree, 1)]
        return blocks

    def _describe(self, packed: Packed) -> np.ndarray:
        """The vectors of all the nodes in `packed`, as one matrix."""
        schema, sizes = self.schema_, np.diff(packed.offsets)
        summer = _summer(packed.offsets)
        sides = [packed] * schema.has_edges
        if schema.has_edges and schema.directed:
            sides.append(_reversed(packed))

        blocks = [*_indicators(packed.labels, self.label_columns_), packed.features]
        if schema.n_dimensions:
            blocks.append(_distance_moments(packed, summer))
        for side in sides:
            blocks += self._edge_blocks(side)
        if sides:
            triangles = _triangles(packed, packed.rows, schema.directed)
            blocks.append(np.arcsinh(triangles)[:, None])
        own = np.hstack(blocks, dtype=np.float64)

        blocks = [own]
        for side in sides:
            blocks += _walk(side, own, self.n_hops)
        if self.context:
            mean = summer @ own / np.maximum(sizes, 1)[:, None]
            size = np.log1p([sizes, np.diff(packed.indptr[packed.offsets])]).T
            blocks.append(np.hstack([mean, size]).repeat(sizes, axis=0))
        return np.hstack([packed.features] * self.append + blocks)

    def _transform_chunk(self, graphs: list[Graph]) -> list[Graph]:
        packed = pack(graphs, self.schema_)
        tables = split_nodes(self._describe(packed), packed.offsets)
        return [with_parts(g, features=t) for g, t in zip(graphs, tables, strict=True)]

    def _transform(self, samples: list[Graph]) -> Iterable[Graph]:
        chunks = map_chunks(
            self._transform_chunk,
            samples,
            chunk_size=_CHUNK_GRAPHS,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            label=type(self).__name__,
        )
        return chain.from_iterable(chunks)
