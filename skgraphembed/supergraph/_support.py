"""What every training graph obeys, so that samples can obey it too."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse.csgraph import connected_components

from ..graph import Graph, Schema, pack


class Kinds(NamedTuple):
    """The combinations of labels that nodes or edges had, and the values of each."""

    codes: np.ndarray  # (n_kinds, n_columns), sorted
    low: np.ndarray  # (n_kinds, n_reals)
    high: np.ndarray
    whole: np.ndarray  # (n_reals,) whether a column had whole numbers only

    @classmethod
    def of(cls, codes: np.ndarray, reals: np.ndarray) -> Self:
        """Summarise the label `codes` and `reals` of some nodes or edges."""
        return cls(codes, reals, reals, (reals % 1 == 0).all(axis=0))._distinct()

    def union(self, other: Self) -> Self:
        """What either had."""
        codes, low, high = map(np.concatenate, zip(self[:3], other[:3], strict=True))
        return type(self)(codes, low, high, self.whole & other.whole)._distinct()

    def find(self, codes: np.ndarray) -> np.ndarray:
        """The kind of each row of `codes`, all of which must have been seen."""
        return _unique_rows(np.vstack([self.codes, codes]))[1][len(self.codes) :]

    def _distinct(self) -> Self:
        codes, kind = _unique_rows(self.codes)
        low = np.full((len(codes), len(self.whole)), np.inf)
        high = -low
        np.minimum.at(low, kind, self.low)
        np.maximum.at(high, kind, self.high)
        return self._replace(codes=codes, low=low, high=high)


class Support(NamedTuple):
    """Which graphs are like the training graphs in all that those had in common.

    A label that the schema lacks has the code -1, like any other code.
    """

    connected: bool  # ignoring direction
    sizes: np.ndarray  # the fewest and the most nodes
    arcs: np.ndarray  # whether any arc had no reverse, and whether any had one
    nodes: Kinds  # by their labels; the features, then the positions
    edges: Kinds  # by being a loop and their labels; the weight, then the features
    degrees: np.ndarray  # rows of a node's labels, and its arcs out and in
    joins: np.ndarray  # rows of the labels of an arc's two ends, and its own kind's

    @classmethod
    def of(cls, graphs: Sequence[Graph], schema: Schema) -> Self:
        """Find what `graphs` obey."""
        packed = pack(graphs, schema)
        rows, columns, labels = packed.rows, packed.indices, packed.labels
        sizes, n = np.diff(packed.offsets), len(labels)
        n_pieces = connected_components(packed.adjacency, directed=False)[0]
        is_mutual = np.isin(rows * n + columns, columns * n + rows)[rows != columns]
        edge_codes = np.column_stack([rows == columns, packed.edge_labels])
        degrees = np.diff(packed.indptr), np.bincount(columns, minlength=n)
        return cls(
            bool(sizes.all() and n_pieces == len(graphs)),
            np.array([sizes.min(), sizes.max()]),
            np.array([not is_mutual.all(), is_mutual.any()]),
            Kinds.of(labels, np.hstack([packed.features, packed.positions])),
            Kinds.of(
                edge_codes, np.column_stack([packed.weights, packed.edge_features])
            ),
            _unique_rows(np.column_stack([labels, *degrees]))[0],
            _unique_rows(np.hstack([labels[rows], labels[columns], edge_codes]))[0],
        )

    def union(self, other: Self) -> Self:
        """What the graphs behind both obey."""
        sizes = np.append(self.sizes, other.sizes)
        return self._replace(
            connected=self.connected and other.connected,
            sizes=np.array([sizes.min(), sizes.max()]),
            arcs=self.arcs | other.arcs,
            nodes=self.nodes.union(other.nodes),
            edges=self.edges.union(other.edges),
            degrees=_unique_rows(np.vstack([self.degrees, other.degrees]))[0],
            joins=_unique_rows(np.vstack([self.joins, other.joins]))[0],
        )

    def holds(self, other: Self) -> bool:
        """Whether the sizes, degrees and joins of the `other` are among these."""
        both = self.union(other)
        return all(
            np.array_equal(getattr(both, part), getattr(self, part))
            for part in ("sizes", "degrees", "joins")
        )


def _unique_rows(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows of integers in order, and where among them each row is."""
    index = np.zeros(len(table), np.intp)
    for column in table.T:  # This is many times quicker than sorting whole rows.
        keys = index * (column.max(initial=0) + 2) + column + 1
        index = np.unique(keys, return_inverse=True)[1]
    return table[np.unique(index, return_index=True)[1]], index
