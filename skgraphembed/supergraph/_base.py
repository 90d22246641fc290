"""The parameters, checks and reading that the supergraph estimators share."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from .._utils import Estimator, check_limit, check_number, check_option
from ..graph import Graph, object_array, read_graphs
from ._choices import choose_encoding
from ._description import Code
from ._encoding import Encoding
from ._entropy import ENTROPIES
from ._learning import Learned, initialise, refine
from ._sampling import draw
from ._training import Options, Training

Part = TypeVar("Part", bound="SupergraphEstimator")

_CHOICES = {
    "solver": ("search", "svd"),
    "init": ("grow", "relaxation"),
    "correspondence": ("auto", "search", "index", "ids"),
    "registration": ("auto", "none", "translation", "similarity", "affine"),
    "entropy": ENTROPIES,
}


def generator(random_state: Any) -> np.random.Generator:
    """A NumPy generator that is seeded from a scikit-learn `random_state`."""
    return np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))


class SupergraphEstimator(Estimator):
    """An estimator made of supergraphs. `Supergraph` documents the parameters."""

    _encoding: Encoding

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
        random_state: Any = None,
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

    def _options(self, n_components: int | str, clustering: bool = False) -> Options:
        """Check the parameters."""
        for name, choices in _CHOICES.items():
            check_option(name, getattr(self, name), choices)
        check_number("n_components", n_components, integer=True, low=1, also=("auto",))
        check_number("complexity", self.complexity, low=0)
        check_number("max_iter", self.max_iter, integer=True, low=0)
        check_number("tol", self.tol, low=0)
        check_number("n_jobs", self.n_jobs, integer=True, also=(None,))
        code = Code(self.entropy, self.complexity)
        return Options(
            n_components,
            clustering,
            self.solver,
            self.init,
            code,
            self.max_iter,
            self.tol,
            self.n_jobs,
        )

    def _read(self, X: Any, *, reset: bool = False) -> list[Graph]:
        if reset:
            graphs, self.schema_ = read_graphs(X)
        else:
            check_is_fitted(self)
            graphs = read_graphs(X, schema=self.schema_)[0]
        sizes = [graph.n_nodes for graph in graphs]
        largest = int(np.argmax(sizes))
        check_limit(
            f"X[{largest}]", sizes[largest], "nodes", "max_nodes", self.max_nodes
        )
        return graphs

    def _fit_encoding(
        self,
        graphs: Sequence[Graph],
        y: np.ndarray,
        options: Options,
        rng: np.random.Generator,
    ) -> None:
        self._set_encoding(
            choose_encoding(
                graphs,
                y,
                self.schema_,
                self.registration,
                self.correspondence,
                self.max_nodes,
                options,
                rng,
            )
        )

    def _set_encoding(self, encoding: Encoding) -> None:
        self._encoding = encoding
        self.schema_ = encoding.schema
        self.registration_ = encoding.registration
        self.correspondence_ = encoding.correspondence

    def _learn(self, graphs: Sequence[Graph], options: Options) -> Learned:
        """Fit one mixture to unlabelled graphs."""
        rng = generator(self.random_state)
        self._fit_encoding(graphs, np.zeros(len(graphs), dtype=int), options, rng)
        state = Training(self._encoding.encode(graphs), self._encoding, options, rng)
        learned = refine(initialise(state, np.arange(len(graphs))), self.verbose)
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

    def _sample_from(
        self,
        supergraphs: Sequence[Any],
        weights: np.ndarray,
        n_samples: int,
        random_state: Any,
        connected: bool = False,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw graphs from weighted `supergraphs`, and say which each came from."""
        check_number("n_samples", n_samples, integer=True, low=1)
        rng = generator(self.random_state if random_state is None else random_state)
        sources = rng.choice(len(weights), n_samples, p=weights / weights.sum())
        graphs = np.empty(n_samples, dtype=object)
        for k, count in zip(*np.unique(sources, return_counts=True), strict=True):
            part = supergraphs[k]
            drawn = draw(
                part._statistics, part._prior, self._encoding, count, connected, rng
            )
            graphs[sources == k] = object_array(drawn)
        return graphs, sources

    def _part(self, kind: type[Part], **parameters: Any) -> Part:
        """An estimator with these parameters and encoding, to hold part of the fit."""
        shared = {
            name: getattr(self, name) for name in SupergraphEstimator().get_params()
        }
        part = kind(**shared, **parameters)
        part._set_encoding(self._encoding)
        return part
