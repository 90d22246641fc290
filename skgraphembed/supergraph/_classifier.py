"""A mixture of supergraphs for each class, with calibrated probabilities."""

from collections.abc import Callable, Hashable, Sequence
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from scipy.special import log_softmax
from sklearn.base import (
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils.validation import check_is_fitted

from .._utils import (
    ClassWeight,
    RandomStateLike,
    atomic,
    check_number,
    check_sample_weight,
    check_target,
    class_weights,
    encode_classes,
    map_chunks,
    rank_in_group,
)
from ..graph import Graph, Graphs, list_samples, object_array
from ._alignment import Scorer
from ._base import SupergraphEstimator, generator
from ._calibration import Calibrator, summarize
from ._em import Learned, State, run_em, weighted_m_step
from ._encoding import Encoder
from ._initialization import extend, initialize
from ._likelihood import Prior
from ._mixture import SupergraphMixture
from ._model_selection import plan_fit
from ._pilots import choose_encoder
from ._sufficient_statistics import Statistics
from ._supergraph import sample_from
from ._support import Support

# Graphs enough for a few weights and each class's bias, and the fewest that will do.
_N_CALIBRATING, _FEWEST_CALIBRATING = 450, 18
_GRAPHS_PER_HELD = 4  # A class spares about a quarter at a time.
# So many calibrating graphs meet every component, to test the shortlist; fewer than the
# second number cannot tell. The list must save three quarters, and gets a margin.
_N_UNABRIDGED, _FEWEST_UNABRIDGED = 96, 32
_LEAST_SPEEDUP, _MARGIN_FACTOR, _MARGIN = 4, 2, 8


class Batch(NamedTuple):
    """Training graphs, with their class indices and weights."""

    graphs: np.ndarray
    y: np.ndarray
    weights: np.ndarray

    def take(self, rows: np.ndarray) -> Batch:
        """Some of them."""
        return Batch(*(part[rows] for part in self))


class SupergraphClassifier(
    ClassNamePrefixFeaturesOutMixin,
    ClassifierMixin,
    TransformerMixin,
    SupergraphEstimator,
):
    """Classify graphs by their likelihood under a supergraph mixture for each class.

    About a quarter of the graphs are scored before they join the models; if they are
    few, every quarter is in turn. Those scores, with each graph's size and density,
    calibrate the probabilities.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        The number of supergraphs for each class, if it has enough graphs. "auto"
        takes as many, up to 16, as held-out graphs of the class bear out.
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
        The share of the training graphs, or of their weight, in each class.
    n_candidates_ : int or None
        How many supergraphs a graph is aligned to.
    registration_, correspondence_ : str
        What is in use, for all classes alike.
    guides_ : tuple of str
        The attributes that guide the search for alignments.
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
    n_candidates_: int | None
    _calibrator: Calibrator
    _weight_units: np.ndarray  # the sample weight that counts as one graph, by class

    def __init__(
        self,
        *,
        n_components: int | str = "auto",
        class_weight: ClassWeight = None,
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
        self.class_weight = class_weight
        self.n_candidates = n_candidates

    @atomic
    def fit(
        self, X: Graphs, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn a model of each class, and calibrate them.

        Parameters
        ----------
        X : iterable of graphs
            The training graphs. A dense array is an adjacency matrix.
        y : array-like of shape (n_graphs,)
            Their classes.
        sample_weight : array-like of shape (n_graphs,), default=None
            How much each graph counts in the probabilities, beside the others. All but
            those of weight 0 count alike in the search for the alignments.

        Returns
        -------
        self : object
            The fitted classifier.
        """
        return self._update(
            *self._read_batch(X, y, None, sample_weight, reset=True), reset=True
        )

    @atomic
    def partial_fit(
        self,
        X: Graphs,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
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
        sample_weight : array-like of shape (n_graphs,), default=None
            As in `fit`.

        Returns
        -------
        self : object
            The updated classifier.
        """
        first = not hasattr(self, "classes_")
        if first and classes is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        batch = self._read_batch(X, y, classes, sample_weight, reset=first)
        return self._update(*batch, reset=first)

    def _read_batch(
        self,
        X: Graphs,
        y: ArrayLike,
        classes: ArrayLike | None,
        sample_weight: ArrayLike | None,
        *,
        reset: bool,
    ) -> tuple[list[Graph], np.ndarray, np.ndarray]:
        """Return the graphs to learn from, their class indices and weights."""
        self._check_parameters(self.n_components)
        check_number(
            "n_candidates", self.n_candidates, integer=True, low=1, also=("auto", None)
        )
        graphs, known = self._read(X, reset=reset), None if reset else self.classes_
        self.classes_, y = encode_classes(check_target(y, len(graphs)), classes, known)
        class_weights(self.class_weight, self.classes_, np.ones(len(self.classes_)))
        weights = check_sample_weight(sample_weight, len(graphs))
        is_counted = weights > 0
        for c in np.unique(y):
            own = np.flatnonzero(is_counted & (y == c))
            model = None if reset else self.mixtures_[c]
            n_known = model._stacked()[0].m if model else 0
            outsized = self._outsized([graphs[i] for i in own], n_known)
            is_counted[own[outsized]] = False
        return list(compress(graphs, is_counted)), y[is_counted], weights[is_counted]

    def _weigh(
        self, y: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Scale weights to sum to each class's effective number of graphs (Kish's).

        Returns the new graphs' weights, and each class's factor for its earlier graphs.
        """
        before = self._weight_units
        earlier = self._calibrator.class_count * before
        mass = earlier + np.bincount(y, weights, len(before))
        squares = earlier * before + np.bincount(y, weights**2.0, len(before))
        self._weight_units = np.divide(squares, mass, out=before.copy(), where=mass > 0)
        return weights / self._weight_units[y], before / self._weight_units

    def _update(
        self, graphs: list[Graph], y: np.ndarray, weights: np.ndarray, *, reset: bool
    ) -> Self:
        """Start a model of each new class, calibrate on other graphs, and run EM."""
        rng, params = generator(self.random_state), self.get_params()
        n_classes = self._n_features_out = len(self.classes_)
        if reset:
            self.mixtures_: list[Any] = [None] * n_classes
            self._calibrator, self.n_candidates_ = Calibrator.untested(n_classes), None
            self._weight_units = np.ones(n_classes)
            self._set_encoder(choose_encoder(graphs, y, self.schema_, params, rng))

        order = rng.permutation(len(y))
        weights, fading = self._weigh(y[order], weights[order])
        batch = Batch(object_array(graphs)[order], y[order], weights)
        members = {c: np.flatnonzero(batch.y == c) for c in np.unique(y).tolist()}
        if len(members) >= effective_n_jobs(self.n_jobs):
            params["n_jobs"] = 1

        self._calibrator = self._calibrator.faded(fading)
        folds = _folds(batch.y, np.array([bool(part) for part in self.mixtures_]))
        trials = [self._hold_out(batch, held, members, params, rng) for held in folds]
        scored = np.concatenate([np.flatnonzero(held) for held in folds])
        self._calibrator = self._calibrator.add(summarize(batch.graphs), *batch[1:])
        if len(scored):
            evidence = np.concatenate([evidence for _, evidence in trials])
            self._calibrator = self._calibrator.learn(evidence, *batch.take(scored)[1:])

        shares = [(weights[own], fading[c]) for c, own in members.items()]
        tasks = list(zip(trials[0][0], shares, strict=True))
        learned = self._map_classes("Refining", _finish, tasks)
        self._warn_unless_converged(learned)
        self.mixtures_ = self.mixtures_.copy()
        for (c, own), mixture in zip(members.items(), learned, strict=True):
            part = self._part(SupergraphMixture, n_components=self.n_components)
            self.mixtures_[c] = part._store(
                mixture, self._support(c, list(batch.graphs[own]))
            )
        self.supergraphs_ = [part and part.supergraphs_[0] for part in self.mixtures_]
        self.n_iter_ = max(part.n_iter_ for part in self.mixtures_ if part)
        mass = self._calibrator.class_count * self._weight_units
        self.class_prior_ = mass / mass.sum()
        return self

    def _hold_out(
        self,
        batch: Batch,
        held: np.ndarray,
        members: dict[int, np.ndarray],
        params: dict[str, Any],
        rng: np.random.Generator,
    ) -> tuple[list[State], np.ndarray]:
        """Start each class without the `held` graphs; give the evidence on those."""
        models, seeds = self._models(), rng.spawn(len(members))
        tasks = [
            (batch.graphs[own], held[own], models[c][0] if c in models else None, seed)
            for (c, own), seed in zip(members.items(), seeds, strict=True)
        ]
        states = self._map_classes("Growing", _begin, tasks, self._encoder, params)
        for (c, own), state in zip(members.items(), states, strict=True):
            if c not in models:
                models[c] = weighted_m_step(state, batch.weights[own], 1), state.prior

        seen, unseen = batch.take(~held), list(batch.graphs[held])
        calibrator = self._calibrator.add(summarize(seen.graphs), *seen[1:])
        scores = self._score_unseen(unseen, models)
        return states, calibrator.evidence(scores, summarize(unseen))

    def _support(self, c: int, graphs: Sequence[Graph]) -> Support | None:
        """What the graphs of class `c` obey, these and the earlier ones."""
        support = Support.of(graphs, self.schema_)
        if not self.mixtures_[c]:
            return support
        earlier = self.mixtures_[c].supergraphs_[0]._support
        return earlier and earlier.union(support)

    def _map_classes(
        self, label: str, function: Callable[..., Any], tasks: list[Any], *shared: Any
    ) -> list[Any]:
        return map_chunks(
            function,
            tasks,
            *shared,
            chunk_size=1,
            n_jobs=self.n_jobs if len(tasks) >= effective_n_jobs(self.n_jobs) else 1,
            verbose=self.verbose,
            label=label,
            prefer="processes",
        )

    def _models(self) -> dict[int, tuple[Statistics, Prior]]:
        """The mixture of each class that has one."""
        return {c: part._stacked() for c, part in enumerate(self.mixtures_) if part}

    def _score_unseen(
        self, graphs: list[Graph], models: dict[int, tuple[Statistics, Prior]]
    ) -> np.ndarray:
        """Unseen graphs' log-likelihoods, which also set the shortlist's length."""
        tested = graphs[:_N_UNABRIDGED]
        if not isinstance(self.n_candidates, str):
            self.n_candidates_, tested = self.n_candidates, []
        if not graphs:
            return np.empty((0, len(self.classes_)))
        scorer, parts = Scorer([models[c] for c in sorted(models)], self._encoder), []
        if tested:
            parts.append(scorer.components(tested, None, self.n_jobs))
        if len(tested) >= _FEWEST_UNABRIDGED:
            needed = scorer.candidates_needed(tested, parts[0])
            length = max(_MARGIN_FACTOR * needed + _MARGIN, self.n_candidates_ or 0)
            saves = _LEAST_SPEEDUP * needed < len(scorer.log_weights)
            self.n_candidates_ = length if saves else None
        if rest := graphs[len(tested) :]:
            parts.append(scorer.components(rest, self.n_candidates_, self.n_jobs))
        scores = scorer.mixtures(np.concatenate(parts))
        return _by_class(scores, sorted(models), len(self.classes_))

    def _log_likelihoods(
        self, graphs: Sequence[Graph], n_candidates: int | None
    ) -> np.ndarray:
        models = self._models()
        scorer = Scorer(list(models.values()), self._encoder)
        components = scorer.components(graphs, n_candidates, self.n_jobs, self.verbose)
        return _by_class(scorer.mixtures(components), list(models), len(self.classes_))

    def transform(self, X: Graphs) -> np.ndarray:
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

    def fit_transform(
        self, X: Graphs, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> np.ndarray:
        """Fit, and transform the training graphs.

        Parameters
        ----------
        X : iterable of graphs
            The training graphs.
        y : array-like of shape (n_graphs,)
            Their classes.
        sample_weight : array-like of shape (n_graphs,), default=None
            As in `fit`.

        Returns
        -------
        ndarray of shape (n_graphs, n_classes)
            The same as ``fit(X, y).transform(X)``.
        """
        samples = list_samples(X)
        return self.fit(samples, y, sample_weight).transform(samples)

    def predict_log_proba(self, X: Graphs) -> np.ndarray:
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
        logits = self._calibrator.logits(scores, summarize(graphs))
        mass = self._calibrator.class_count * self._weight_units
        factors = class_weights(self.class_weight, self.classes_, mass)
        with np.errstate(divide="ignore"):
            logits += np.log(factors * self._weight_units)
        return log_softmax(logits, axis=1)

    def predict_proba(self, X: Graphs) -> np.ndarray:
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

    def predict(self, X: Graphs) -> np.ndarray:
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
        self,
        n_samples: int = 1,
        *,
        label: Hashable = None,
        constrained: bool = True,
        connected: bool | str = "auto",
        random_state: RandomStateLike = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw labelled graphs.

        Parameters
        ----------
        n_samples : int, default=1
            The number of graphs.
        label : object, default=None
            The class to draw from. By default classes are drawn by `class_prior_`.
        constrained : bool, default=True
            As in :meth:`Supergraph.sample`, for the training graphs of each class.
        connected : bool or "auto", default="auto"
            As in :meth:`Supergraph.sample`.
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
        wanted = [label is None or c == label for c in self.classes_.tolist()]
        prior = self.class_prior_ * wanted
        if not prior.any():
            raise ValueError(
                f"label={label!r} is not among the classes seen: {self.classes_!r}."
            )
        chosen = [(c, self.mixtures_[c]) for c in np.flatnonzero(prior)]
        parts = [part for _, mixture in chosen for part in mixture.supergraphs_]
        weights = np.concatenate([prior[c] * mixture.weights_ for c, mixture in chosen])
        labels = np.concatenate([[c] * mixture.n_components_ for c, mixture in chosen])
        seed = self.random_state if random_state is None else random_state
        options = n_samples, constrained, connected, seed
        graphs, drawn = sample_from(parts, weights, *options)
        return graphs, self.classes_[labels[drawn]]


def _by_class(scores: np.ndarray, classes: list[int], n_classes: int) -> np.ndarray:
    """Widen the `scores` of some `classes`; one without a model ties with the worst."""
    table = scores.min(axis=1, keepdims=True).repeat(n_classes, axis=1)
    table[:, classes] = scores
    return table


def _folds(y: np.ndarray, has_model: np.ndarray) -> list[np.ndarray]:
    """Which graphs are scored before they are learned from, in each of some fits.

    One fit is enough, unless there are few graphs and no earlier ones.
    """
    counts = np.bincount(y, minlength=len(has_model))
    share = (counts + 2) // _GRAPHS_PER_HELD * (counts > 1)
    spare = np.where(has_model, counts, share)
    n_sparing = int(np.count_nonzero(spare))
    if not n_sparing or np.count_nonzero(has_model | (spare > 0)) < 2:
        return [np.zeros(len(y), dtype=bool)]
    spare = np.minimum(spare, max(_N_CALIBRATING // n_sparing, 2))
    fold = np.where(spare[y] > 0, rank_in_group(y) // np.maximum(spare[y], 1), -1)
    wanted = 1 if has_model.any() else -(-_FEWEST_CALIBRATING // spare.sum())
    return [fold == k for k in range(min(wanted, _GRAPHS_PER_HELD, fold.max() + 1))]


def _begin(tasks: list[Any], encoder: Encoder, params: dict[str, Any]) -> State:
    """Start a class on its graphs that are not held out, unless it has a model."""
    ((graphs, held, base, rng),) = tasks
    plan = plan_fit(encoder, graphs, params, clustering=False)
    state = State(encoder.encode(graphs), encoder, plan, rng, base)
    return initialize(state, np.flatnonzero(~held)) if base is None else state


def _finish(tasks: list[Any]) -> Learned:
    """Add the rest of a class's graphs, run EM, and count each graph by its weight."""
    ((state, (weights, fading)),) = tasks
    state = state.copy()
    extend(state, np.flatnonzero(state.component < 0))
    state, learned = run_em(state)
    return learned._replace(statistics=weighted_m_step(state, weights, fading))
