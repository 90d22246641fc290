"""One supergraph: a probability distribution over graphs."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import DensityMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._utils import (
    RandomStateLike,
    atomic,
    check_number,
    map_chunks,
)
from ..graph import Graph, Graphs, list_samples, object_array, split_nodes
from ..matching import Matching
from ._alignment import (
    Aligned,
    Aligner,
    Scorer,
    all_pairs,
    graphs_per_chunk,
    search_budget,
)
from ._base import SupergraphEstimator, generator
from ._description_length import Description
from ._em import Learned
from ._encoding import Encoder
from ._likelihood import Model, Prior, edge_probabilities, estimate
from ._sampling import Topology, check_sampling, draw, node_names, warn_of_faults
from ._sufficient_statistics import Statistics
from ._support import Support
from ._vectors import column_names, vectorize


class Supergraph(TransformerMixin, DensityMixin, SupergraphEstimator):
    """A probability distribution over graphs whose nodes need not be aligned.

    Each supergraph node occurs with its own probability, and two nodes that occur are
    joined with theirs. Nodes and edges have categorical labels and Gaussian features,
    positions and weights. Nodes that fit nowhere come from a background distribution.
    EM alternates between aligning the graphs and estimating all this, and prunes and
    merges nodes while the description length falls.

    Parameters
    ----------
    solver : {"search", "svd"}, default="search"
        How graphs are realigned in `fit`. "search" maximises the likelihood under a
        model learned without the graph. "svd" is the update of Han, Wilson and
        Hancock, which looks at edges only.
    init : {"grow", "relaxation"}, default="grow"
        How the first supergraph is built. "grow" matches a pool of graphs pair by pair,
        merges it onto its most central graph, and adds the rest. "relaxation" matches
        the graphs one by one by discrete relaxation.
    correspondence : {"auto", "search", "index", "ids"}, default="auto"
        "search" aligns the nodes. "index" and "ids" say that nodes with the same index
        or id correspond, and never reorder them. "auto" searches, unless the graphs
        share names or are nearly complete weighted matrices of the same nodes, and a
        test shows that this carries information. Each graph then keeps that
        correspondence unless a search saves more than the code length of its map.
    registration : {"auto", "none", "translation", "scale", "rigid", "similarity", \
"affine"}, default="auto"
        The transform that is fitted to each graph's positions. "auto" takes the one
        with the shortest code on a sample of the graphs. Naming a transform also
        vouches for the positions, so that they are never taken for a drawing.
    entropy : {"quadratic", "exact", "degree"}, default="quadratic"
        The measure of complexity: the von Neumann entropy, its quadratic
        approximation, or the sum of squared degrees.
    complexity : float, default=0.1
        The weight of the entropy in the description length. More gives fewer nodes.
    max_iter : int, default=50
        The most EM iterations. With 0, the model is the initial supergraph.
    tol : float, default=0.03
        EM stops when an iteration saves fewer nats than this for each node.
    max_nodes : int, default=1000
        Larger graphs are refused: time and memory are at least quadratic in the nodes.
    random_state : int, RandomState or None, default=None
        Decides the order in which graphs are merged. Predictions are never random.
    n_jobs : int, default=None
        The number of joblib workers that align graphs. It does not change the result.
    verbose : int, default=0
        Whether to show progress bars.

    Attributes
    ----------
    node_probability_ : ndarray of shape (n_nodes,)
        The share of the graphs that have each node. Nodes of a given correspondence
        come first, in their own order; the rest follow, most probable first.
    edge_probability_ : ndarray of shape (n_nodes, n_nodes)
        The probability of each edge when both of its ends occur. The diagonal is for
        self-loops.
    edge_weight_mean_ : ndarray of shape (n_nodes, n_nodes)
        The mean weight of each edge when it occurs, and 0 if it never did.
    feature_mean_ : ndarray of shape (n_nodes, n_features) or None
        The mean features of each node.
    position_mean_ : ndarray of shape (n_nodes, n_dimensions) or None
        The mean position of each node, after registration.
    label_probability_ : ndarray of shape (n_nodes, n_labels) or None
        The probability of each of ``schema_.label_categories``. Several label columns
        lie side by side.
    entropy_ : float
        The supergraph's entropy, of the kind chosen.
    description_length_ : float
        In nats per graph: the negative log-likelihood, plus `complexity` times the
        entropy, plus the cost of the parameters.
    history_ : dict of ndarray of shape (``n_iter_`` + 1,)
        "log_likelihood", "entropy" and "description_length", from the initial
        supergraph on.
    registration_, correspondence_ : str
        What is in use. "auto" correspondence becomes "search" if the given one is
        of no help.
    guides_ : tuple of str
        The attributes that guide the search for alignments, such as "positions". One
        that does no better than its shuffled values is left out, and so is a drawing.
    n_iter_ : int
        The number of EM iterations.
    converged_ : bool
        Whether EM stopped before `max_iter`.
    schema_ : Schema
        What the training graphs carried.

    Examples
    --------
    >>> import networkx as nx
    >>> from skgraphembed import Supergraph
    >>> graphs = [nx.wheel_graph(6)] * 4 + [nx.star_graph(5)]
    >>> model = Supergraph(random_state=0).fit(graphs)
    >>> model.to_graph()
    Graph(6 nodes, 10 edges)
    >>> wheel, path = model.score_samples([nx.wheel_graph(6), nx.path_graph(6)])
    >>> bool(wheel > path)
    True
    """

    _statistics: Statistics
    _prior: Prior
    _support: Support | None  # None in a model that 0.1.0 saved

    @atomic
    def fit(self, X: Graphs, y: ArrayLike | None = None) -> Self:
        """Learn the supergraph.

        Parameters
        ----------
        X : iterable of graphs
            The training graphs. A dense array is an adjacency matrix.
        y : None
            Ignored.

        Returns
        -------
        self : object
            The fitted model.
        """
        self._check_parameters()
        graphs = self._read(X, reset=True)
        learned = self._learn(graphs, clustering=False)
        return self._store(learned, 0, Support.of(graphs, self.schema_))

    def _store(self, learned: Learned, component: int, support: Support | None) -> Self:
        """Become one of the supergraphs of a mixture."""
        encoder, schema = self._encoder, self.schema_
        count = learned.statistics.node_count[component]
        free = np.flatnonzero(count[encoder.n_fixed :]) + encoder.n_fixed
        order = np.append(
            np.arange(encoder.n_fixed), free[np.argsort(-count[free], kind="stable")]
        )
        self._statistics = statistics = learned.statistics.select(component, order)
        self._prior, self._support = learned.prior, support

        node_sum, edge_sum = statistics.node_sum[0], statistics.edge_sum[0]
        self.node_probability_ = count[order] / statistics.n_graphs[0]
        self.edge_probability_ = edge_probabilities(statistics, learned.prior)[0]
        weights = encoder.edges.means(edge_sum)[..., 0]
        weights = weights + encoder.loop_shift * np.eye(len(order))
        self.edge_weight_mean_ = weights * (edge_sum[..., 0] > 0)
        means = encoder.nodes.means(node_sum)
        features, positions = np.hsplit(means, [schema.n_features])
        labels = encoder.nodes.label_tables(node_sum, learned.prior.nodes)
        self.feature_mean_ = features.copy() if schema.n_features else None
        self.position_mean_ = positions.copy() if schema.n_dimensions else None
        self.label_probability_ = np.hstack(labels) if labels else None

        curves = learned.history[..., component].T.copy()
        self.history_ = dict(zip(Description._fields, curves, strict=True))
        self.entropy_ = float(self.history_["entropy"][-1])
        self.description_length_ = float(self.history_["description_length"][-1])
        self.n_iter_, self.converged_ = len(learned.history) - 1, learned.converged
        return self

    def score_samples(self, X: Graphs) -> np.ndarray:
        """Compute each graph's log-likelihood under its best alignment.

        It falls as graphs grow, so compare graphs of like size, or use
        :class:`~skgraphembed.GraphOutlierDetector`.

        Parameters
        ----------
        X : iterable of graphs
            The graphs.

        Returns
        -------
        ndarray of shape (n_graphs,)
            Log-likelihoods, in nats.
        """
        graphs = self._read(X)
        scorer = Scorer([(self._statistics, self._prior)], self._encoder)
        return scorer.components(graphs, None, self.n_jobs, self.verbose)[:, 0]

    def score(self, X: Graphs, y: ArrayLike | None = None) -> float:
        """Compute the mean log-likelihood.

        Parameters
        ----------
        X : iterable of graphs
            The graphs.
        y : None
            Ignored.

        Returns
        -------
        float
            The mean of `score_samples`.
        """
        return float(self.score_samples(X).mean())

    def _map_aligned(self, function: Callable[..., Any], X: Graphs) -> list[Any]:
        """Call ``function(graphs, aligner, aligned)`` on chunks of aligned graphs."""
        graphs = self._read(X)
        return map_chunks(
            _align_chunk,
            graphs,
            function,
            estimate(self._statistics, self._prior, self._encoder),
            self._encoder,
            chunk_size=graphs_per_chunk(graphs, self._statistics.m, self._encoder),
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            label="Aligning",
            prefer="processes",
        )

    def align(self, X: Graphs) -> list[Matching]:
        """Match each graph's nodes to the supergraph's.

        Nodes of different graphs that have the same target correspond, so this is also
        a consistent matching of many graphs.

        Parameters
        ----------
        X : iterable of graphs
            The graphs.

        Returns
        -------
        list of Matching
            From each graph to the supergraph, with the log-likelihood as the score.
            Target indices are those of `node_probability_`.
        """
        return [found for chunk in self._map_aligned(_matchings, X) for found in chunk]

    def transform(self, X: Graphs) -> np.ndarray:
        """Write each graph as a vector, in the supergraph's node order.

        Parameters
        ----------
        X : iterable of graphs
            The graphs.

        Returns
        -------
        ndarray of shape (n_graphs, n_features_out)
            Whether each node is present; the weight of each pair of nodes; then each
            node's label indicators, features and registered position; then each
            pair's label indicators and features. A missing node has its mean
            attributes, and a missing edge zeros. See `get_feature_names_out`.
        """
        check_is_fitted(self)
        chunks = self._map_aligned(partial(vectorize, self._statistics), X)
        return np.concatenate(chunks)

    def fit_transform(self, X: Graphs, y: ArrayLike | None = None) -> np.ndarray:
        """Fit, and transform the training graphs.

        Parameters
        ----------
        X : iterable of graphs
            The training graphs.
        y : None
            Ignored.

        Returns
        -------
        ndarray of shape (n_graphs, n_features_out)
            The same as ``fit(X, y).transform(X)``.
        """
        samples = list_samples(X)
        return self.fit(samples, y).transform(samples)

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> np.ndarray:
        """Name the columns of `transform`.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        ndarray of str
            Names such as "node3", "edge3_5" and "node3_position0".
        """
        check_is_fitted(self)
        return np.array(column_names(self._statistics, self._encoder), dtype=object)

    def sample(
        self,
        n_samples: int = 1,
        *,
        constrained: bool = True,
        connected: bool | str = "auto",
        random_state: RandomStateLike = None,
    ) -> np.ndarray:
        """Draw graphs, with all the attributes that the training graphs had.

        Parameters
        ----------
        n_samples : int, default=1
            The number of graphs.
        constrained : bool, default=True
            Whether to obey what all the training graphs obey: the range of their
            sizes; arcs that always, or never, have a reverse; the combinations of
            labels on a node, and on an edge with its ends; the degrees of each label;
            and the range of each value, and whether it is whole. If False, nodes,
            edges and attributes are drawn independently.
        connected : bool or "auto", default="auto"
            Whether to draw connected graphs only, ignoring direction. "auto" does if
            `constrained`, and all the training graphs were connected.
        random_state : int, RandomState or None, default=None
            Decides the draws. By default, the estimator's own.

        Returns
        -------
        ndarray of Graph, of shape (n_samples,)
            Their `node_ids` name the supergraph's nodes.
        """
        check_is_fitted(self)
        seed = self.random_state if random_state is None else random_state
        options = n_samples, constrained, connected, seed
        return sample_from([self], np.ones(1), *options)[0]

    def to_graph(self, threshold: float = 0.5) -> Graph:
        """Make a prototype from the probable nodes and edges.

        Parameters
        ----------
        threshold : float, default=0.5
            Nodes and edges that are at least this probable are kept.

        Returns
        -------
        Graph
            With mean weights, features and positions, and the most probable labels.
            Its `node_ids` name the supergraph's nodes.
        """
        check_is_fitted(self)
        check_number("threshold", threshold, low=0, high=1)
        nodes = np.flatnonzero(self.node_probability_ >= threshold)
        edges = (self.edge_probability_ >= threshold) & (self.edge_weight_mean_ != 0)
        adjacency = edges[np.ix_(nodes, nodes)]
        model = self._statistics, self._prior, self._encoder
        return Topology(*model, nodes, adjacency).most_probable()


def sample_from(
    supergraphs: Sequence[Supergraph],
    weights: np.ndarray,
    n_samples: int,
    constrained: bool,
    connected: bool | str,
    random_state: RandomStateLike,
) -> tuple[np.ndarray, np.ndarray]:
    """Draw graphs from weighted `supergraphs`, and say which each came from."""
    check_sampling(n_samples, constrained, connected)
    rng = generator(random_state)
    sources = rng.choice(len(weights), n_samples, p=weights / weights.sum())
    graphs, n_faulty = np.empty(n_samples, dtype=object), 0
    for k, count in zip(*np.unique(sources, return_counts=True), strict=True):
        part = supergraphs[k]
        support = part._support if constrained else None
        if (is_connected := connected) == "auto":
            is_connected = bool(support and support.connected)
        model = part._statistics, part._prior, part._encoder, support
        drawn, faulty = draw(*model, bool(is_connected), count, rng)
        graphs[sources == k], n_faulty = object_array(drawn), n_faulty + faulty
    warn_of_faults(n_faulty)
    return graphs, sources


def _align_chunk(
    graphs: Sequence[Graph],
    function: Callable[..., Any],
    model: Model,
    encoder: Encoder,
) -> Any:
    aligner = Aligner(encoder.encode(graphs), model, encoder)
    pairs = all_pairs(np.arange(len(graphs)), 1)
    return function(graphs, aligner, aligner.align(pairs, search_budget(encoder)))


def _matchings(
    graphs: Sequence[Graph], aligner: Aligner, aligned: Aligned
) -> list[Matching]:
    target = Graph(node_ids=node_names(aligner.encoder, aligner.model.sizes[0]))
    confidence = aligner.confidence(
        all_pairs(np.arange(len(graphs)), 1), aligned.node_map
    )
    parts = (
        split_nodes(x, aligner.data.offsets) for x in (aligned.node_map, confidence)
    )
    return [
        Matching.from_assignment(graph, target, node_map, confidence=own, score=score)
        for graph, score, node_map, own in zip(
            graphs, aligned.log_likelihood, *parts, strict=True
        )
    ]
