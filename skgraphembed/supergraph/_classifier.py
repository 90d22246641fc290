"""A mixture of supergraphs for each class, with calibrated probabilities."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from scipy.special import log_softmax
from sklearn.base import (
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import check_is_fitted

from .._utils import atomic, check_number, check_target, map_chunks
from ..graph import Graph, list_samples
from ._base import SupergraphEstimator, generator
from ._calibration import Calibration, summarise
from ._classes import begin, by_class, finish, held_out
from ._mixture import SupergraphMixture
from ._model import Prior
from ._scoring import Scorer
from ._statistics import Statistics

# So many of the calibrating graphs are aligned to everything, to test the shortlist.
_N_UNABRIDGED = 96


class SupergraphClassifier(
    ClassNamePrefixFeaturesOutMixin,
    ClassifierMixin,
    TransformerMixin,
    SupergraphEstimator,
):
    """Classify graphs by their likelihood under a supergraph mixture for each class.

    Up to a quarter of the graphs are scored before they join the models. Those scores,
    with each graph's size and density, calibrate the probabilities. With fewer than six
    graphs in all classes but one, the raw posteriors are kept.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        The number of supergraphs for each class, if it has enough graphs. "auto"
        chooses for each class, as :class:`SupergraphMixture` does.
    class_weight : dict, "balanced" or None, default=None
        Multiplies the prior probability of each class.
    n_candidates : int, "auto" or None, default="auto"
        How many supergraphs, over all classes, a graph is aligned to when predicting:
        those with the best bound from node attributes alone. None takes all. "auto"
        takes twice as many as any calibrating graph needed, and eight more.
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
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    mixtures_ : list of SupergraphMixture
        The model of each class; None if `partial_fit` has not met the class yet.
    supergraphs_ : list of Supergraph
        The heaviest component of each class.
    class_prior_ : ndarray of shape (n_classes,)
        The share of the training graphs in each class.
    n_candidates_ : int or None
        How many supergraphs a graph is aligned to.
    registration_, correspondence_ : str
        What is in use, for all classes alike.
    n_iter_ : int
        The most EM iterations that any class took.
    schema_ : Schema
        What the training graphs carried.

    Examples
    --------
    >>> import networkx as nx
    >>> from skgraphembed import SupergraphClassifier
    >>> X = [nx.cycle_graph(n) for n in (5, 6, 7)] + [nx.star_graph(n) for n in (4, 5)]
    >>> model = SupergraphClassifier().fit(X, ["ring"] * 3 + ["star"] * 2)
    >>> model.predict([nx.star_graph(6), nx.cycle_graph(6)]).tolist()
    ['star', 'ring']
    """

    classes_: np.ndarray
    n_candidates_: Any
    _calibration: Calibration

    def __init__(
        self,
        *,
        n_components: int | str = "auto",
        class_weight: Any = None,
        n_candidates: int | str | None = "auto",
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
        self.class_weight = class_weight
        self.n_candidates = n_candidates

    @atomic
    def fit(self, X: Any, y: Any) -> Self:
        """Learn a model of each class, and calibrate them.

        Parameters
        ----------
        X : iterable of graphs
            The training graphs. A dense array is an adjacency matrix.
        y : array-like of shape (n_graphs,)
            Their classes.

        Returns
        -------
        self : object
            The fitted classifier.
        """
        graphs = self._read(X, reset=True)
        y = check_target(y, len(graphs))
        return self._update(graphs, y, np.unique(y))

    @atomic
    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Add a batch of graphs to the models.

        The first batch fixes the schema, the known labels, the registration and the
        correspondence. Each later one is scored, for calibration, before it is added.

        Parameters
        ----------
        X : iterable of graphs
            The graphs.
        y : array-like of shape (n_graphs,)
            Their classes.
        classes : array-like, default=None
            All the classes. The first call needs them.

        Returns
        -------
        self : object
            The updated classifier.
        """
        first = not hasattr(self, "classes_")
        if first and classes is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        known = np.unique(classes) if first else self.classes_
        if classes is not None and not np.array_equal(np.unique(classes), known):
            raise ValueError(
                f"classes={classes!r} is not the same as before: {known!r}."
            )
        graphs = self._read(X, reset=first)
        y = check_target(y, len(graphs))
        if unknown := set(y.tolist()) - set(known.tolist()):
            raise ValueError(
                f"y has {sorted(unknown)}, which are not in classes={known!r}."
            )
        return self._update(graphs, y, known if first else None)

    def _update(
        self, graphs: list[Graph], y: np.ndarray, classes: np.ndarray | None
    ) -> Self:
        """Learn from a batch: afresh if `classes` are given."""
        options = self._options(self.n_components)
        check_number(
            "n_candidates", self.n_candidates, integer=True, low=1, also=("auto", None)
        )
        rng = generator(self.random_state)
        y = np.searchsorted(self.classes_ if classes is None else classes, y)
        if classes is not None:
            self.classes_, self.n_candidates_ = classes, None
            self.mixtures_: list[Any] = [None] * len(classes)
            self._calibration = Calibration.raw(len(classes))
            self._fit_encoding(graphs, y, options, rng)
        self._class_weights(np.bincount(y, minlength=len(self.classes_)))

        order = rng.permutation(len(y))
        graphs, y = [graphs[i] for i in order], y[order]
        models = self._models()
        held = held_out(y, np.isin(np.arange(len(self.classes_)), list(models)))
        members = {int(c): np.flatnonzero(y == c) for c in np.unique(y)}
        if len(members) >= effective_n_jobs(self.n_jobs):
            options = options._replace(n_jobs=1)
        tasks = [
            (
                [graphs[i] for i in own],
                held[own],
                models[c][0] if c in models else None,
                seed,
            )
            for (c, own), seed in zip(
                members.items(), rng.spawn(len(members)), strict=True
            )
        ]
        states = self._for_each_class(
            begin, tasks, self._encoding, options, label="Growing"
        )
        for c, state in zip(members, states, strict=True):
            models.setdefault(c, (state.statistics, state.prior))

        summaries = summarise(graphs)
        self._calibration = self._calibration.add(summaries[~held], y[~held])
        self._calibrate([graphs[i] for i in np.flatnonzero(held)], y[held], models)
        self._calibration = self._calibration.add(summaries[held], y[held])

        learned = self._for_each_class(finish, states, label="Refining")
        self._warn_unless_converged(learned)
        self.mixtures_ = self.mixtures_.copy()
        for c, mixture in zip(members, learned, strict=True):
            part = self._part(SupergraphMixture, n_components=self.n_components)
            self.mixtures_[c] = part._store(mixture)
        self.supergraphs_ = [part and part.supergraphs_[0] for part in self.mixtures_]
        self.n_iter_ = max(part.n_iter_ for part in self.mixtures_ if part)
        self.class_prior_ = (
            self._calibration.class_count / self._calibration.class_count.sum()
        )
        self._n_features_out = len(self.classes_)
        return self

    def _for_each_class(
        self, function: Any, tasks: list[Any], *shared: Any, label: str
    ) -> list[Any]:
        n_jobs = self.n_jobs if len(tasks) >= effective_n_jobs(self.n_jobs) else 1
        return map_chunks(
            function,
            tasks,
            *shared,
            chunk_size=1,
            n_jobs=n_jobs,
            verbose=self.verbose,
            label=label,
            prefer="processes",
        )

    def _models(self) -> dict[int, tuple[Statistics, Prior]]:
        """The mixture of each class that has one."""
        return {c: part._stacked() for c, part in enumerate(self.mixtures_) if part}

    def _calibrate(
        self,
        graphs: list[Graph],
        y: np.ndarray,
        models: dict[int, tuple[Statistics, Prior]],
    ) -> None:
        """Learn the shortlist's length and the probabilities from unseen graphs."""
        automatic = isinstance(self.n_candidates, str)
        if not automatic:
            self.n_candidates_ = self.n_candidates
        if not graphs:
            return
        scorer = Scorer.of([models[c] for c in sorted(models)], self._encoding)
        tested, parts = graphs[: _N_UNABRIDGED * automatic], []
        if tested:
            parts.append(scorer.components(tested, None, self.n_jobs))
            needed = scorer.candidates_needed(tested, parts[0])
            # A short test, or a bound that saves little, is not relied on.
            if len(tested) >= 32 and 4 * needed < len(scorer.log_weights):
                self.n_candidates_ = max(2 * needed + 8, self.n_candidates_ or 0)
            elif len(tested) >= 32:
                self.n_candidates_ = None
        if rest := graphs[len(tested) :]:
            parts.append(scorer.components(rest, self.n_candidates_, self.n_jobs))
        scores = scorer.mixtures(np.concatenate(parts))
        scores = by_class(scores, sorted(models), len(self.classes_))
        self._calibration = self._calibration.learn(scores, summarise(graphs), y)

    def _class_weights(self, counts: np.ndarray) -> np.ndarray:
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            return 1 / np.maximum(counts, 1)
        weights = compute_class_weight(
            self.class_weight, classes=self.classes_, y=self.classes_
        )
        if not (
            np.isfinite(weights).all() and weights.min() >= 0 and weights.max() > 0
        ):
            raise ValueError(
                "class_weight must be finite, not negative and not all zero; "
                f"got {self.class_weight!r}."
            )
        return weights

    def _log_likelihoods(
        self, graphs: Sequence[Graph], n_candidates: int | None
    ) -> np.ndarray:
        models = self._models()
        scorer = Scorer.of(list(models.values()), self._encoding)
        components = scorer.components(graphs, n_candidates, self.n_jobs, self.verbose)
        return by_class(scorer.mixtures(components), list(models), len(self.classes_))

    def transform(self, X: Any) -> np.ndarray:
        """Compute each graph's log-likelihood under each class, with none skipped.

        Parameters
        ----------
        X : iterable of graphs
            The graphs.

        Returns
        -------
        ndarray of shape (n_graphs, n_classes)
            Log-likelihoods, in nats, without priors or calibration.
        """
        return self._log_likelihoods(self._read(X), None)

    def fit_transform(self, X: Any, y: Any) -> np.ndarray:
        """Fit, and transform the training graphs.

        Parameters
        ----------
        X : iterable of graphs
            The training graphs.
        y : array-like of shape (n_graphs,)
            Their classes.

        Returns
        -------
        ndarray of shape (n_graphs, n_classes)
            The same as ``fit(X, y).transform(X)``.
        """
        samples = list_samples(X)
        return self.fit(samples, y).transform(samples)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Compute the logarithm of `predict_proba`.

        Parameters
        ----------
        X : iterable of graphs
            The graphs.

        Returns
        -------
        ndarray of shape (n_graphs, n_classes)
            Log probabilities, in the order of `classes_`.
        """
        graphs = self._read(X)
        scores = self._log_likelihoods(graphs, self.n_candidates_)
        logits = self._calibration.logits(scores, summarise(graphs))
        with np.errstate(divide="ignore"):
            return log_softmax(
                logits + np.log(self._class_weights(self._calibration.class_count)),
                axis=1,
            )

    def predict_proba(self, X: Any) -> np.ndarray:
        """Compute calibrated class probabilities.

        Parameters
        ----------
        X : iterable of graphs
            The graphs.

        Returns
        -------
        ndarray of shape (n_graphs, n_classes)
            Probabilities, in the order of `classes_`.
        """
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> np.ndarray:
        """Find each graph's most probable class.

        Parameters
        ----------
        X : iterable of graphs
            The graphs.

        Returns
        -------
        ndarray of shape (n_graphs,)
            The classes.
        """
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]

    def sample(
        self, n_samples: int = 1, *, label: Any = None, random_state: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw labelled graphs.

        Parameters
        ----------
        n_samples : int, default=1
            The number of graphs.
        label : object, default=None
            The class to draw from. By default classes are drawn by `class_prior_`.
        random_state : int, RandomState or None, default=None
            Decides the draws. By default, the estimator's own.

        Returns
        -------
        X : ndarray of Graph, of shape (n_samples,)
            The graphs.
        y : ndarray of shape (n_samples,)
            Their classes.
        """
        check_is_fitted(self)
        prior = self.class_prior_ * [
            label is None or c == label for c in self.classes_.tolist()
        ]
        if not prior.any():
            raise ValueError(
                f"label={label!r} is not among the classes seen: {self.classes_!r}."
            )
        chosen = [(c, self.mixtures_[c]) for c in np.flatnonzero(prior)]
        parts = [part for _, mixture in chosen for part in mixture.supergraphs_]
        weights = np.concatenate([prior[c] * mixture.weights_ for c, mixture in chosen])
        owners = np.concatenate([[c] * mixture.n_components_ for c, mixture in chosen])
        graphs, drawn = self._sample_from(parts, weights, n_samples, random_state)
        return graphs, self.classes_[owners[drawn]]
