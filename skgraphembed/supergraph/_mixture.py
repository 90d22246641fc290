"""Several supergraphs: a density with many modes, and a clustering."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._utils import RandomStateLike, atomic
from ..graph import Graphs
from ._alignment import Scorer
from ._base import MixtureMixin, SupergraphEstimator
from ._em import Learned
from ._likelihood import Prior
from ._sufficient_statistics import Statistics
from ._supergraph import Supergraph, sample_from
from ._support import Support


class SupergraphMixture(MixtureMixin, SupergraphEstimator):
    """A mixture of supergraphs, which clusters unlabelled graphs.

    The graphs are cut into many small groups, each with a supergraph. Groups are then
    merged if they are variants of one kind, or if one supergraph does as well as two.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        The number of supergraphs. "auto" finds it, however large, and needs three
        graphs to see a kind.
    solver : {"search", "svd"}, default="search"
        As in :class:`Supergraph`, like all that follow.
    init : {"grow", "relaxation"}, default="grow"
        How the first supergraphs are built.
    correspondence : {"auto", "search", "index", "ids"}, default="auto"
        Whether nodes are aligned, or correspond already.
    registration : str, default="auto"
        The transform that is fitted to each graph's positions.
    entropy : {"quadratic", "exact", "degree"}, default="quadratic"
        The measure of complexity.
    complexity : float, default=0.1
        The weight of the entropy in the description length.
    max_iter : int, default=50
        The most EM iterations.
    tol : float, default=0.03
        EM stops when an iteration saves fewer nats than this for each node.
    max_nodes : int, default=1000
        Larger graphs are refused.
    random_state : int, RandomState or None, default=None
        Decides the order in which graphs are merged.
    n_jobs : int, default=None
        The number of joblib workers. It does not change the result.
    verbose : int, default=0
        Whether to show progress bars.

    Attributes
    ----------
    supergraphs_ : list of Supergraph
        The components, heaviest first.
    weights_ : ndarray of shape (n_components,)
        Their shares of the graphs.
    n_components_ : int
        Their number.
    labels_ : ndarray of shape (n_graphs,)
        The component of each training graph. A classifier's mixtures do not have it.
    description_length_ : float
        In nats per graph, with the cost of naming each graph's component.
    registration_, correspondence_ : str
        What is in use.
    guides_ : tuple of str
        The attributes that guide the search for alignments.
    n_iter_ : int
        The number of EM iterations.
    schema_ : Schema
        What the training graphs carried.

    Examples
    --------
    >>> import networkx as nx
    >>> from skgraphembed import SupergraphMixture
    >>> graphs = [nx.wheel_graph(8)] * 5 + [nx.path_graph(8)] * 4
    >>> SupergraphMixture(random_state=0).fit_predict(graphs)
    array([0, 0, 0, 0, 0, 1, 1, 1, 1])
    """

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        solver: str = "search",
        init: str = "grow",
        correspondence: str = "auto",
        registration: str = "auto",
        entropy: str = "quadratic",
        complexity: float = 0.1,
        max_iter: int = 50,
        tol: float = 0.03,
        max_nodes: int = 1000,
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(
            solver=solver,
            init=init,
            correspondence=correspondence,
            registration=registration,
            entropy=entropy,
            complexity=complexity,
            max_iter=max_iter,
            tol=tol,
            max_nodes=max_nodes,
            random_state=random_state,
            n_jobs=n_jobs,
            verbose=verbose,
        )
        self.n_components = n_components

    @atomic
    def fit(self, X: Graphs, y: ArrayLike | None = None) -> Self:
        """Learn the supergraphs, and which graphs belong to each.

        Parameters
        ----------
        X : iterable of graphs
            The training graphs. A dense array is an adjacency matrix.
        y : None
            Ignored.

        Returns
        -------
        self : object
            The fitted mixture.
        """
        self._check_parameters(self.n_components)
        graphs = self._read(X, reset=True)
        if not isinstance(self.n_components, str) and self.n_components > len(graphs):
            raise ValueError(
                f"n_components={self.n_components} is more than the {len(graphs)} "
                "graphs in X. Lower it, or pass more graphs."
            )
        learned = self._learn(graphs, clustering=self.n_components != 1)
        self._store(learned, Support.of(graphs, self.schema_))
        self.labels_ = self.predict(graphs)
        return self

    def _store(self, learned: Learned, support: Support | None) -> Self:
        counts = learned.statistics.n_graphs
        order = np.argsort(-counts, kind="stable")
        self.supergraphs_ = [
            self._part(Supergraph)._store(learned, k, support) for k in order
        ]
        self.weights_ = counts[order] / counts.sum()
        self.n_components_, self.n_iter_ = len(order), len(learned.history) - 1
        lengths = [part.description_length_ for part in self.supergraphs_]
        naming = -np.log(self.weights_)
        self.description_length_ = float(self.weights_ @ (lengths + naming))
        return self

    def _stacked(self) -> tuple[Statistics, Prior]:
        parts = [supergraph._statistics for supergraph in self.supergraphs_]
        return Statistics.stack(parts), self.supergraphs_[0]._prior

    def _log_joint(self, X: Graphs) -> np.ndarray:
        graphs = self._read(X)
        scorer = Scorer([self._stacked()], self._encoder)
        return scorer.components(graphs, None, self.n_jobs, self.verbose)

    def sample(
        self,
        n_samples: int = 1,
        *,
        constrained: bool = True,
        connected: bool | str = "auto",
        random_state: RandomStateLike = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw graphs from the mixture.

        Parameters
        ----------
        n_samples : int, default=1
            The number of graphs.
        constrained : bool, default=True
            As in :meth:`Supergraph.sample`.
        connected : bool or "auto", default="auto"
            As in :meth:`Supergraph.sample`.
        random_state : int, RandomState or None, default=None
            Decides the draws. By default, the estimator's own.

        Returns
        -------
        X : ndarray of Graph, of shape (n_samples,)
            The graphs.
        components : ndarray of shape (n_samples,)
            The component that each came from.
        """
        check_is_fitted(self)
        seed = self.random_state if random_state is None else random_state
        options = n_samples, constrained, connected, seed
        return sample_from(self.supergraphs_, self.weights_, *options)
