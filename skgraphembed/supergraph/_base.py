"""The parameters, checks and reading that the supergraph estimators share."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp, softmax
from sklearn.base import ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from .._utils import Estimator, RandomStateLike, check_number, check_option
from ..graph import Graph, Graphs, check_sizes, node_ids, object_array, read_graphs
from ..matching._engine import REGISTRATIONS
from ._description_length import ENTROPIES
from ._em import Learned, State, run_em
from ._encoding import Encoder
from ._initialization import initialize
from ._model_selection import find_outsized, plan_fit
from ._pilots import choose_encoder

_CHOICES = {
    "solver": ("search", "svd"),
    "init": ("grow", "relaxation"),
    "correspondence": ("auto", "search", "index", "ids"),
    "registration": ("auto", *REGISTRATIONS),
    "entropy": ENTROPIES,
}


def generator(random_state: RandomStateLike) -> np.random.Generator:
    """A NumPy generator that is seeded from a scikit-learn `random_state`."""
    return np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))


def _warn_of_strangers(graphs: Sequence[Graph], encoder: Encoder) -> None:
    """Warn if the model's nodes are named, and a graph has none of the names."""
    if encoder.ids is None:
        return
    known = set(encoder.ids)
    for index, graph in enumerate(graphs):
        if graph.n_nodes and known.isdisjoint(ids := node_ids(graph)):
            warnings.warn(
                f"X[{index}] has the node ids {list(ids[:3])}, and shares none with "
                f"the graphs in fit, which had {list(encoder.ids[:3])}. Give it their "
                "ids, or fit with correspondence='search' to ignore the ids.",
                stacklevel=2,
            )
            return


class SupergraphEstimator(Estimator):
    """An estimator made of supergraphs. `Supergraph` documents the parameters."""

    _encoder: Encoder

    def __init__(
        self,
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
        self.solver = solver
        self.init = init
        self.correspondence = correspondence
        self.registration = registration
        self.entropy = entropy
        self.complexity = complexity
        self.max_iter = max_iter
        self.tol = tol
        self.max_nodes = max_nodes
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_parameters(self, n_components: int | str = 1) -> None:
        for name, choices in _CHOICES.items():
            check_option(name, getattr(self, name), choices)
        check_number("n_components", n_components, integer=True, low=1, also=("auto",))
        check_number("complexity", self.complexity, low=0)
        check_number("max_iter", self.max_iter, integer=True, low=0)
        check_number("tol", self.tol, low=0)
        check_number("n_jobs", self.n_jobs, integer=True, also=(None,))

    def _read(self, X: Graphs, *, reset: bool = False) -> list[Graph]:
        if reset:
            graphs, self.schema_ = read_graphs(X)
        else:
            check_is_fitted(self)
            graphs = read_graphs(X, schema=self.schema_)[0]
            _warn_of_strangers(graphs, self._encoder)
        check_sizes(graphs, self.max_nodes)
        return graphs

    def _outsized(self, graphs: Sequence[Graph], n_known: int = 0) -> np.ndarray:
        """Call `find_outsized`, and tell the user of what it finds."""
        found = find_outsized(graphs, self.get_params(), n_known)
        for index in found:
            warnings.warn(
                f"A graph of {graphs[index].n_nodes} nodes is several times as large "
                "as any other that shares its model, and is not learned from.",
                stacklevel=2,
            )
        return found

    def _set_encoder(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self.schema_ = encoder.schema
        self.registration_ = encoder.registration
        self.correspondence_ = encoder.correspondence

    @property
    def guides_(self) -> tuple[str, ...]:
        """The attributes that guide the search for alignments."""
        return self._encoder.guides

    def _learn(self, graphs: Sequence[Graph], clustering: bool) -> Learned:
        """Fit one mixture to unlabelled graphs."""
        rng, params = generator(self.random_state), self.get_params()
        graphs = list(np.delete(object_array(graphs), self._outsized(graphs)))
        y = np.zeros(len(graphs), dtype=int)
        encoder = choose_encoder(graphs, y, self.schema_, params, rng, clustering)
        self._set_encoder(encoder)
        plan = plan_fit(encoder, graphs, params, clustering)
        blank = State(encoder.encode(graphs), encoder, plan, rng)
        _, learned = run_em(initialize(blank, np.arange(len(graphs))), self.verbose)
        self._warn_unless_converged([learned])
        return learned

    def _warn_unless_converged(self, mixtures: Iterable[Learned]) -> None:
        if self.max_iter and not all(learned.converged for learned in mixtures):
            warnings.warn(
                "The description length was still falling after "
                f"max_iter={self.max_iter} iterations. Raise max_iter or tol.",
                ConvergenceWarning,
                stacklevel=2,
            )

    def _part[Part: SupergraphEstimator](
        self, kind: type[Part], **parameters: Any
    ) -> Part:
        """An estimator with these parameters and encoder, to hold part of the fit."""
        shared = {
            name: getattr(self, name) for name in SupergraphEstimator().get_params()
        }
        part = kind(**shared, **parameters)
        part._set_encoder(self._encoder)
        return part


class MixtureMixin(ClusterMixin):
    """Predictions and scores, from the joint log-likelihood of graph and component."""

    def _log_joint(self, X: Graphs) -> np.ndarray:
        raise NotImplementedError

    def predict(self, X: Graphs) -> np.ndarray:
        """Find each graph's most probable component.

        Parameters
        ----------
        X : iterable of graphs
            The graphs.

        Returns
        -------
        ndarray of shape (n_graphs,)
            Indices into `supergraphs_`.
        """
        return self._log_joint(X).argmax(axis=1)

    def predict_proba(self, X: Graphs) -> np.ndarray:
        """Compute the posterior of each component, which is not calibrated.

        Parameters
        ----------
        X : iterable of graphs
            The graphs.

        Returns
        -------
        ndarray of shape (n_graphs, n_components)
            Rows sum to one.
        """
        return softmax(self._log_joint(X), axis=1)

    def score_samples(self, X: Graphs) -> np.ndarray:
        """Compute each graph's log-likelihood under the mixture.

        Parameters
        ----------
        X : iterable of graphs
            The graphs.

        Returns
        -------
        ndarray of shape (n_graphs,)
            Log-likelihoods, in nats.
        """
        return logsumexp(self._log_joint(X), axis=1)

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
