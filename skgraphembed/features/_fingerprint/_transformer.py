"""One sparse table that holds several views of each graph."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from itertools import chain, compress
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from ..._utils import (
    Estimator,
    RandomStateLike,
    atomic,
    bounded_slices,
    check_number,
    check_option,
    map_chunks,
)
from ...graph import (
    Dense,
    Graph,
    Graphs,
    Schema,
    check_some_nodes,
    graph_bytes,
    node_ids,
    pack_kinds,
    read_graphs,
)
from .._cycles import count_cycles
from .._geometry import DistanceHistogram
from .._neighborhood import NeighborhoodFeatures
from ._chunk import N_HOPS, Chunk, Survey, n_blocks
from ._terms import LADDER, Entries, Tally, Vocabulary, field
from ._views import VIEWS, count, nodes_behind

SCALED_VIEWS = (
    "subtrees",
    "typed subtrees",
    "pairs",
    "paths",
    "nodes",
    "neighborhoods",
    "pooled",
)
ADDITIVE_VIEWS = ("counts", "totals")
_CHUNK_CELLS = 2**13  # Nodes and edges: enough to hide the cost of a call.
_SURVEYED_CELLS, _FEWEST_SURVEYED = 2**15, 32  # Enough to tell a column's quantiles.
_GROWTH = 4  # Later batches may multiply the columns of a view by up to this.

NodeReader = Callable[[np.ndarray, np.ndarray], Any]  # takes node vectors and offsets


class GraphFingerprint(TransformerMixin, Estimator):
    """Describe each graph by its substructures and attributes, in one sparse row.

    The row joins several views of the graph, each scaled to unit length, so a dot
    product of rows is a sum of cosine similarities. Counts are in unary code: there is
    a column for "at least one", for "at least two", and so on. No view needs classes,
    or depends on the order of the nodes.

    ==================  ===========================================================
    view                what it counts
    ==================  ===========================================================
    "subtrees"          rooted subtrees of labelled nodes, to depth 4
    "typed subtrees"    the same of node types, to depth 2. A type adds the features
                        that have few values, the node's edges, and whether it lies
                        on a short cycle
    "pairs"             two node types, and the hops between them
    "paths"             paths of up to three labelled edges, and triangles
    "nodes"             nodes, by the cell of their own vector in random partitions
    "neighborhoods"     the same, with the mean vector of their neighbours
    "pooled"            the cell of the graph's mean, summed, spread and largest vector
    "counts"            subtrees to depth 1, as plain counts that are not scaled
    "totals"            the mean and summed node vector, standardised but not scaled
    ==================  ===========================================================

    Parameters
    ----------
    views : sequence of str, optional
        By default the first seven. The last two suit targets that grow with the graph.
    correspondence : {"none", "index", "ids"}, default="none"
        Whether nodes of the same index, or of the same id, are the same node in every
        graph. If so, one more view, "named", has the weight of each edge between them.
    max_columns : int, default=65536
        The most columns of a view, but for "named": those in the most training graphs.
        What has no column still counts towards a view's length.
    sparse_output : bool, default=True
        Whether to return a sparse matrix, or an array.
    random_state : int or RandomState, optional
        Draws the partitions. None stands for one fixed draw.
    n_jobs : int, optional
        The number of joblib workers.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    views_ : tuple of str
        The views in use.
    column_views_ : ndarray of shape (n_columns,)
        The place in `views_` of each column's view.
    node_steps_ : list of transformers
        The steps that give the node vectors.
    node_ids_ : tuple or None
        The nodes of the "named" view.
    schema_ : Schema
        What the training graphs carried.

    Examples
    --------
    >>> import networkx as nx
    >>> from skgraphembed.features import GraphFingerprint
    >>> graphs = [nx.path_graph(6), nx.path_graph(7), nx.star_graph(5)]
    >>> fingerprint = GraphFingerprint(["pairs"])
    >>> table = fingerprint.fit_transform(graphs)
    >>> print((table @ table.T).toarray()[0].round(1))
    [1.  0.8 0. ]
    >>> name = "pairs: 1+ of (node, degree 1) 5 hops from (node, degree 1)"
    >>> [nodes.tolist() for nodes in fingerprint.nodes_of(graphs, name)]
    [[0, 5], [], []]
    """

    _dense: ClassVar[Dense] = "auto"
    _survey: Survey
    _vocabulary: Vocabulary

    def __init__(
        self,
        views: Sequence[str] | None = None,
        *,
        correspondence: str = "none",
        max_columns: int = 2**16,
        sparse_output: bool = True,
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.views = views
        self.correspondence = correspondence
        self.max_columns = max_columns
        self.sparse_output = sparse_output
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Graphs, y: ArrayLike | None = None) -> Self:
        """Draw the partitions, and give columns to what the training graphs have.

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

    def fit_transform(
        self, X: Graphs, y: ArrayLike | None = None
    ) -> sparse.csr_matrix | np.ndarray:
        """Fit, and describe the training graphs, in one pass.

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
        return self._output(self._fit(X))

    def transform(self, X: Graphs) -> sparse.csr_matrix | np.ndarray:
        """Describe graphs.

        Parameters
        ----------
        X : iterable of graphs
            The graphs.

        Returns
        -------
        csr_matrix or ndarray of shape (n_graphs, n_columns)
            In float32.
        """
        check_is_fitted(self)
        graphs = read_graphs(X, schema=self.schema_)[0]
        return self._output(sparse.vstack(self._map(self._rows, graphs), format="csr"))

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> np.ndarray:
        """Say what each column counts.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        ndarray of str
            The view, and then the term. A hash tells apart the subtrees of one root.
        """
        check_is_fitted(self)
        parts = ("view", "reach", "first", "second", "rung")
        fields = [field(self._vocabulary.terms, name).tolist() for name in parts]
        return np.array(list(map(self._name, *fields, strict=True)), dtype=object)

    def nodes_of(self, X: Graphs, column: int | str) -> list[np.ndarray]:
        """Find the nodes behind a column.

        Parameters
        ----------
        X : iterable of graphs
            The graphs.
        column : int or str
            Its index, or its name.

        Returns
        -------
        list of ndarray
            For each graph the indices of the nodes: all those in a subtree, both ends
            of a pair, or those in a cell. There are none where the column is zero.
        """
        check_is_fitted(self)
        if isinstance(column, str):
            if not len(found := np.flatnonzero(self.get_feature_names_out() == column)):
                raise ValueError(f"No column has the name {column!r}.")
            column = int(found[0])
        terms = self._vocabulary.terms
        check_number("column", column, integer=True, low=0, high=len(terms) - 1)
        graphs = read_graphs(X, schema=self.schema_)[0]
        chunks = self._map(nodes_behind, graphs, terms[column])
        return [nodes for chunk in chunks for nodes in chunk]

    @property
    def column_views_(self) -> np.ndarray:
        """The place in `views_` of each column's view."""
        places = [self.views_.index(v) if v in self.views_ else -1 for v in VIEWS]
        return np.array(places)[field(self._vocabulary.terms, "view")]

    @atomic
    def _fit(self, X: Graphs) -> sparse.csr_array:
        graphs, schema = read_graphs(X, dense=self._dense)
        self._start(graphs, schema)
        return self._learn(graphs, schema)[0]

    def _start(self, graphs: list[Graph], schema: Schema) -> None:
        """Check the parameters, and survey the graphs; there are no columns yet."""
        self._check_parameters()
        check_some_nodes(graphs)
        self.schema_ = schema
        views = list(SCALED_VIEWS if self.views is None else self.views)
        views += ["named"] * (self.correspondence != "none")
        self.views_ = tuple(name for name in VIEWS if name in views)
        self.node_ids_: tuple[Hashable, ...] | None = () if "named" in views else None

        rng = np.random.default_rng(
            check_random_state(self.random_state or 0).randint(2**31)
        )
        sample = [graphs[i] for i in rng.permutation(len(graphs)) if graphs[i].n_nodes]
        sample = sample[: max(_count_within(sample, _SURVEYED_CELLS), _FEWEST_SURVEYED)]
        self.node_steps_: list[Any] = [NeighborhoodFeatures(N_HOPS, context=False)]
        if schema.n_dimensions and not schema.has_edges:
            histograms = DistanceHistogram(append=True)
            histograms.schema_ = schema
            histograms._fit(sample)
            self.node_steps_.insert(0, histograms)
        self.node_steps_[-1].schema_ = self._node_schema()
        self.node_steps_[-1]._fit(self._prepared(sample))
        chunks = bounded_slices(graph_bytes(sample), len(sample))
        sizes = np.array([graph.n_nodes for graph in sample])
        self._survey = Survey.fit((self._chunk(sample[x]) for x in chunks), sizes, rng)
        self._vocabulary = Vocabulary.of(np.zeros(0, np.uint64))
        self._words: dict[int, str] = {}

    def _learn(
        self, graphs: list[Graph], schema: Schema, read_nodes: NodeReader | None = None
    ) -> tuple[sparse.csr_array, list[Any]]:
        """Add columns for what is new in a batch, and return its table.

        `schema` may have more labels than before. Also returns what `read_nodes` makes
        of each chunk's node vectors.
        """
        self.schema_ = schema
        if self.node_ids_ is not None:
            met = chain(self.node_ids_, *map(self._ids, graphs))
            self.node_ids_ = tuple(dict.fromkeys(met))
        tallies, words, nodes = zip(
            *self._map(self._read, graphs, read_nodes), strict=True
        )
        sizes = np.bincount(field(self._vocabulary.terms, "view"), minlength=len(VIEWS))
        room = {
            view: None if name == "named" else self.max_columns - sizes[view] // _GROWTH
            for view, name in enumerate(VIEWS)
        }
        self._vocabulary = self._vocabulary.grown(tallies, room)
        if not len(known := self._vocabulary.terms):
            raise ValueError(
                f"The views {self.views_} find nothing in the graphs of X."
            )
        found = {key: word for new in words for key, word in new.items()}
        parts = np.r_[field(known, "first"), field(known, "second")]
        used = np.isin(list(found), parts)
        self._words = self._words | dict(compress(found.items(), used))
        return self._vocabulary.stacked_table(tallies), list(nodes)

    def _read(self, chunk: Chunk, read_nodes: NodeReader | None) -> tuple[Any, ...]:
        nodes = read_nodes and read_nodes(chunk.vectors, chunk.packed.offsets)
        return Tally.of(self._entries(chunk)), chunk.words(self._words), nodes

    def _describe(
        self, graphs: list[Graph], read: Callable[..., Any], *shared: Any
    ) -> Any:
        """Return what `read` makes of one chunk of graphs."""
        chunk = self._chunk(graphs)
        chunk.survey = self._survey
        if self.node_ids_ is not None:
            chunk.places = self._places(graphs)
        return read(chunk, *shared)

    def _map(
        self, read: Callable[..., Any], graphs: list[Graph], *shared: Any
    ) -> list[Any]:
        return map_chunks(
            self._describe,
            graphs,
            read,
            *shared,
            chunk_size=_count_within(graphs, _CHUNK_CELLS),
            n_bytes=graph_bytes(graphs),
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            label=type(self).__name__,
        )

    def _chunk(self, graphs: list[Graph]) -> Chunk:
        schema = self._node_schema()
        packed = pack_kinds(self._prepared(graphs), schema)
        cycles = count_cycles(packed, schema.directed)
        return Chunk(
            packed, schema, self.node_steps_[-1]._describe(packed, cycles), cycles
        )

    def _prepared(self, graphs: list[Graph]) -> list[Graph]:
        """The graphs, with histograms of their points if they are bare point sets."""
        *before, _ = self.node_steps_
        return list(before[0]._transform(graphs)) if before else graphs

    def _node_schema(self) -> Schema:
        """What the prepared graphs carry."""
        n_bins = sum(step.n_bins for step in self.node_steps_[:-1])
        return replace(self.schema_, n_features=self.schema_.n_features + n_bins)

    def _node_width(self) -> int:
        """The number of columns in a node's vector."""
        return len(self._survey.total_scaler.mean) // 2 * n_blocks(self.schema_)

    def _ids(self, graph: Graph) -> Sequence[Hashable]:
        return (
            range(graph.n_nodes) if self.correspondence == "index" else node_ids(graph)
        )

    def _places(self, graphs: list[Graph]) -> np.ndarray:
        """Each node's place in `node_ids_`, or -1."""
        place = {name: i for i, name in enumerate(self.node_ids_ or ())}
        places = [
            [place.get(name, -1) for name in self._ids(graph)] for graph in graphs
        ]
        for graph, found in zip(graphs, places, strict=True):
            if found and max(found) < 0:
                ids = list(node_ids(graph)[:3])
                raise ValueError(
                    f"A graph with the node ids {ids} shares none with the graphs in "
                    f"fit, which had {list(place)[:3]}. Give it their ids, or fit with "
                    "correspondence='none' to ignore which node is which."
                )
            is_unnamed = self.correspondence == "ids" and graph.node_ids is None
            if is_unnamed and len(found) not in (0, len(place)):
                raise ValueError(
                    f"A graph has {len(found)} nodes and no ids, but the graphs in fit "
                    f"were over the same {len(place)}. Give it node_ids, or fit with "
                    "correspondence='index' if only the last nodes are missing."
                )
        return np.fromiter(chain.from_iterable(places), np.int64)

    def _entries(self, chunk: Chunk) -> list[Entries]:
        return [count(name, chunk) for name in self.views_]

    def _rows(self, chunk: Chunk) -> sparse.csr_array:
        return self._vocabulary.table(self._entries(chunk))

    def _output(self, table: sparse.csr_array) -> sparse.csr_matrix | np.ndarray:
        table.sum_duplicates()
        table.eliminate_zeros()
        return sparse.csr_matrix(table) if self.sparse_output else table.toarray()

    def _name(self, view: int, reach: int, first: int, second: int, rung: int) -> str:
        name = list(VIEWS)[view]
        words = self._words
        if name == "named":
            words = {k: repr((self.node_ids_ or ())[k]) for k in (first, second)}
        wording = VIEWS[name].wording if reach or name != "named" else "node {source}"
        return f"{name}: " + wording.format(
            count=LADDER[rung],
            reach=reach,
            first=first,
            second=second,
            source=words.get(first),
            target=words.get(second),
        )

    def _check_parameters(self) -> None:
        check_option("correspondence", self.correspondence, ("none", "index", "ids"))
        check_number("max_columns", self.max_columns, integer=True, low=1)
        check_option("sparse_output", self.sparse_output, (True, False))
        if self.views is None:
            return
        if not isinstance(self.views, list | tuple) or not (
            self.views or self.correspondence != "none"
        ):
            raise ValueError(f"views must be a list of names; got {self.views!r}.")
        for name in self.views:
            check_option("each of views", name, SCALED_VIEWS + ADDITIVE_VIEWS)


def _count_within(graphs: list[Graph], n_cells: int) -> int:
    """How many graphs of the mean size have about so many nodes and edges."""
    total = sum(len(g.adjacency.indptr) + len(g.adjacency.data) for g in graphs)
    return n_cells * len(graphs) // total + 1
