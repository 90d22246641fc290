"""Weisfeiler-Lehman subtree counts."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._utils import (
    Estimator,
    atomic,
    check_number,
    check_option,
    map_chunks,
    refine_colors,
    splitmix,
)
from ..graph import Graph, Graphs, Packed, Schema, graph_bytes, pack, read_graphs

_CHUNK_GRAPHS = 256
_MAX_WEIGHT_VALUES = 16


class Terms(NamedTuple):
    """The distinct subtrees of each graph, laid end to end."""

    sizes: np.ndarray  # (n_graphs,)
    names: np.ndarray  # (n_terms,)
    counts: np.ndarray  # (n_terms,)


_EDGE_SALT, _NODE_SALT = splitmix(np.array([1, 2], np.uint64))


def hash_rows(codes: np.ndarray, salt: np.uint64 = _NODE_SALT) -> np.ndarray:
    """A hash of each row of 64-bit codes."""
    hashes = np.full(len(codes), salt)
    for column in codes.T:
        hashes = splitmix(hashes + column.view(np.uint64))
    return hashes


def edge_names(
    packed: Packed, directed: bool, weighted: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each edge as each end sees it: that end, the other, and a hash of the edge."""
    rows, columns = packed.rows, packed.indices
    codes = [packed.edge_labels, (rows == columns)[:, None]]
    if weighted:
        # Single precision, so that one weight held in two types stays one weight.
        codes.append(packed.weights.astype(np.float32).view(np.int32)[:, None])
    edges = hash_rows(np.hstack(codes, dtype=np.int64), _EDGE_SALT)
    if directed:
        rows, columns = np.r_[rows, columns], np.r_[columns, rows]
        edges = np.r_[edges, splitmix(edges)]
    return rows, columns, edges


def subtree_names(
    packed: Packed, depth: int, directed: bool, weighted: bool
) -> np.ndarray:
    """A 64-bit name for the subtree at each node; shape (depth + 1, n_nodes)."""
    rows, columns, edges = edge_names(packed, directed, weighted)
    names = [hash_rows(packed.labels)]
    for _ in range(depth):
        names.append(refine_colors(names[-1], rows, names[-1][columns] ^ edges))
    return np.array(names)


def count_subtrees(packed: Packed, names: np.ndarray) -> Terms:
    """Count each name in each graph; a chunk must have under 65,536 graphs."""
    owner = np.tile(packed.graph_of_node.astype(np.uint16), len(names))
    order = np.argsort(names, axis=None)
    order = order[np.argsort(owner[order], kind="stable")]  # a radix sort
    names, owner = names.ravel()[order], owner[order]
    first = np.ones(len(names), dtype=bool)
    first[1:] = (names[1:] != names[:-1]) | (owner[1:] != owner[:-1])
    starts = np.flatnonzero(first)
    sizes = np.bincount(owner[starts], minlength=len(packed.offsets) - 1)
    return Terms(sizes, names[starts], np.diff(starts, append=len(names)))


def look_up(vocabulary: np.ndarray, names: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each name's place in a sorted vocabulary, and whether it is really there."""
    places = np.searchsorted(vocabulary, names)
    return places, vocabulary.take(places, mode="clip") == names


def _chunk_terms(
    graphs: list[Graph], schema: Schema, depth: int, weighted: bool, unary: bool
) -> Terms:
    packed = pack(graphs, schema)
    names = subtree_names(packed, depth, schema.directed, weighted)
    terms = count_subtrees(packed, names)
    if not unary:
        return terms
    starts = terms.counts.cumsum() - terms.counts
    occurrence = np.arange(names.size) - starts.repeat(terms.counts)
    return Terms(
        np.diff(packed.offsets) * len(names),
        splitmix(terms.names.repeat(terms.counts) + occurrence.view(np.uint64)),
        np.ones_like(occurrence),
    )


def are_few(weights: np.ndarray) -> bool:
    """Whether edge weights take so few values that they can serve as labels."""
    return len(np.unique(weights.astype(np.float32))) <= _MAX_WEIGHT_VALUES


class SubtreeHistogram(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Count the rooted subtrees of each graph, by Weisfeiler-Lehman relabelling.

    Two nodes have the same subtree of depth k if they have the same labels, and their
    edges lead to the same subtrees of depth k - 1. Edge labels, direction and
    self-loops count. So do weights, if the training graphs have at most 16 different
    ones, as with bond orders. Features and positions are not categories, so they have
    no part in a subtree: put :class:`NeighborhoodFeatures` and :class:`Codebook`
    beside this step in a ``FeatureUnion`` to use them.

    Parameters
    ----------
    n_iter : int, default=3
        The greatest depth. Every depth from 0 is counted.
    encoding : {"count", "unary"}, default="count"
        "count" has a column for each subtree, and the dot product of two rows is the
        Weisfeiler-Lehman subtree kernel. "unary" has a column of zeros and ones for
        each subtree's first occurrence, one for its second, and so on; the dot product
        is the optimal assignment kernel, which often classifies better.
    normalize : bool, default=False
        Whether to divide each row by its length. Subtrees without a column count
        towards the length, so dot products are exactly the normalised kernel.
    min_graphs : int, default=1
        Keep the columns that occur in at least this many training graphs.
    sparse_output : bool, default=True
        Whether to return a sparse matrix, or an array, which pandas output needs.
    n_jobs : int, optional
        The number of joblib workers.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    vocabulary_ : ndarray of uint64, of shape (n_columns,)
        A hash that names each column. The chance that any two of a million different
        subtrees share one is below 1e-7.
    weighted_ : bool
        Whether weights count as labels of the edges.
    schema_ : Schema
        What the training graphs carried.

    Examples
    --------
    >>> import networkx as nx
    >>> from skgraphembed.features import SubtreeHistogram
    >>> graphs = [nx.path_graph(3), nx.cycle_graph(4)]
    >>> counts = SubtreeHistogram(1).fit_transform(graphs)
    >>> (counts @ counts.T).toarray()
    array([[14., 16.],
           [16., 32.]])
    """

    def __init__(
        self,
        n_iter: int = 3,
        *,
        encoding: str = "count",
        normalize: bool = False,
        min_graphs: int = 1,
        sparse_output: bool = True,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_iter = n_iter
        self.encoding = encoding
        self.normalize = normalize
        self.min_graphs = min_graphs
        self.sparse_output = sparse_output
        self.n_jobs = n_jobs
        self.verbose = verbose

    @property
    def _n_features_out(self) -> int:
        return len(self.vocabulary_)

    def _terms(self, graphs: list[Graph]) -> Terms:
        chunks = map_chunks(
            _chunk_terms,
            graphs,
            self.schema_,
            self.n_iter,
            self.weighted_,
            self.encoding == "unary",
            chunk_size=_CHUNK_GRAPHS,
            n_bytes=graph_bytes(graphs),
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            label=type(self).__name__,
        )
        return Terms(*map(np.concatenate, zip(*chunks, strict=True)))

    def _table(self, terms: Terms) -> sparse.csr_matrix | np.ndarray:
        rows = np.arange(len(terms.sizes)).repeat(terms.sizes)
        values = terms.counts.astype(np.float64)
        if self.normalize:
            values /= np.sqrt(np.bincount(rows, values**2))[rows]
        # Sorted names walk through the vocabulary once, and give sorted rows.
        order = np.argsort(terms.names)
        columns, known = look_up(self.vocabulary_, terms.names[order])
        table = sparse.csr_matrix(
            (values[order[known]], (rows[order[known]], columns[known])),
            shape=(len(terms.sizes), len(self.vocabulary_)),
        )
        return table if self.sparse_output else table.toarray()

    def _fit(self, X: Graphs) -> Terms:
        check_number("n_iter", self.n_iter, integer=True, low=0)
        check_number("min_graphs", self.min_graphs, integer=True, low=1)
        check_option("encoding", self.encoding, ("count", "unary"))
        check_option("normalize", self.normalize, (False, True))
        check_option("sparse_output", self.sparse_output, (True, False))
        graphs, self.schema_ = read_graphs(X)
        self.weighted_ = self.schema_.weighted and are_few(
            np.concatenate([graph.adjacency.data for graph in graphs])
        )
        terms = self._terms(graphs)
        names, n_graphs = np.unique(terms.names, return_counts=True)
        self.vocabulary_ = names[n_graphs >= self.min_graphs]
        if not len(self.vocabulary_):
            raise ValueError(
                f"No subtree occurs in min_graphs={self.min_graphs} graphs of X. Lower "
                "min_graphs, or pass graphs that have nodes."
            )
        return terms

    @atomic
    def fit(self, X: Graphs, y: ArrayLike | None = None) -> Self:
        """Collect the subtrees of the training graphs.

        Parameters
        ----------
        X : iterable of graphs
            The training graphs.
        y : None
            Ignored.

        Returns
        -------
        self : object
            The fitted step.
        """
        self._fit(X)
        return self

    def transform(self, X: Graphs) -> sparse.csr_matrix | np.ndarray:
        """Count the subtrees that the training graphs had.

        Parameters
        ----------
        X : iterable of graphs
            The graphs.

        Returns
        -------
        csr_matrix or ndarray of shape (n_graphs, n_columns)
            The counts.
        """
        check_is_fitted(self)
        return self._table(self._terms(read_graphs(X, schema=self.schema_)[0]))

    @atomic
    def fit_transform(
        self, X: Graphs, y: ArrayLike | None = None
    ) -> sparse.csr_matrix | np.ndarray:
        """Collect the subtrees and count them, in one pass.

        Parameters
        ----------
        X : iterable of graphs
            The training graphs.
        y : None
            Ignored.

        Returns
        -------
        csr_matrix or ndarray of shape (n_graphs, n_columns)
            The same as ``fit(X).transform(X)``.
        """
        return self._table(self._fit(X))
