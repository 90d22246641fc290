"""The estimator: its parameters, its ways to fit, and its outputs."""

from collections.abc import Callable, Hashable, Iterator
from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._utils import (
    ClassWeight,
    Estimator,
    RandomStateLike,
    State,
    Table,
    atomic,
    check_number,
    check_option,
    check_sample_weight,
    check_target,
    class_weights,
    encode_classes,
    map_chunks,
)
from ..features import GraphFingerprint
from ..graph import (
    GraphLike,
    Graphs,
    MatrixLike,
    Schema,
    check_sizes,
    check_some_nodes,
    list_samples,
    split_nodes,
)
from ..matching import Matching
from ..matching._engine import MAX_NODES
from ..ridge import CORRESPONDENCES, Fit, Ridge, Rows, start_fingerprint
from ._calibration import Calibrator
from ._fit import resolve_settings, train
from ._fixed_nodes import FixedNodeFeatures
from ._inputs import (
    Samples,
    dense_meaning,
    fingerprint_vectors,
    fit_features,
    is_table,
    node_step,
    read_table,
    training_vectors,
    wants_fingerprint,
)
from ._memory import Memory
from ._model import Model
from ._prediction import Predictor
from ._scores import ScoredNodes, class_targets, fit_scores, score_nodes
from ._subsampling import Nodes
from ._validation import choose_length, cross_validate
from ._votes import TINY, VOTES
from ._whitening import ScoreColumns

_LEAST_CLASS_WEIGHT = 1e-12  # A class of no weight must still get a density.


class SubmersionEmbedder(
    ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, Estimator
):
    """Classify and embed graphs through a learned linear map for each class.

    Class ``c`` maps a node's vector ``x`` to ``F_c x``, and scores it by a product of
    one-dimensional kernel density estimates there. Normalising over the classes gives
    the posterior ``alpha_c(x)``. Training minimises::

        sum over nodes of weight * (1 - alpha_true(x)) ** 2 + a * penalty(F)

    where every graph has the same weight, which its nodes share. A node's
    embedding is ``sum_c alpha_c(x) F_c (x - mean)``, and a graph's class is
    decided by a vote of its nodes. `X` holds graphs in any supported form, or is a
    dense or sparse table whose rows are graphs of one node.

    By default a node's vector describes its neighbourhood, and ends with its graph's
    class scores from a ridge regression on a `GraphFingerprint`.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        The dimension of the embedding, which may exceed that of the node vectors.
        "auto" is 20, or up to 128 where that many directions separate the classes.
        Beside scores, those past the 20th then stay as they start.
    a : float, default=0.01
        The strength of the penalty. The unit of the squared penalties follows the
        shape of the data.
    penalty : {"init", "l2", "l1"}, default="init"
        The squared distance of the maps from their start; their squared norm; or the
        sum of their absolute values, which makes `submersions_` sparse.
    vote : {"majority", "mean", "product"}, default="majority"
        How the nodes pick their graph's class. "product" treats them as independent.
    calibrate : bool, default=True
        Whether to learn the probabilities from held-out training graphs, which takes up
        to three more fits of the maps. Otherwise they are the shares of the vote.
    solver : {"lbfgs", "lm"}, default="lbfgs"
        L-BFGS, or the paper's Levenberg-Marquardt method, whose iterations cost more.
    features : "auto", "passthrough" or transformer, default="auto"
        What describes the nodes. "auto" uses all that the graphs carry, and
        "passthrough" their ``features`` as they are. A transformer must return graphs,
        or be a `GraphFingerprint`, which is then used as "auto" uses the default one.
    correspondence : {"auto", "none", "index", "ids"}, default="auto"
        Whether the fingerprint takes nodes of the same index, or id, for the same node.
        "auto" does so only for graphs that share names or are connectivity matrices,
        and only if that predicts better. "search", as in supergraphs, means "none".
    init : {"shared", "per_class"}, default="shared"
        Start all maps from the same linear discriminants, or each from the one that
        parts its class from the rest. Only "shared" gives the embedding one frame.
    bandwidth : float or "auto", default="auto"
        The width of the kernel, in within-class standard deviations at the start.
        "auto" follows Scott's rule, and so is near 1 for wide node vectors.
    temperature : float or "auto", default="auto"
        Divides the log densities. "auto" is the square root of the dimension, or less
        if the classes outnumber the columns.
    class_weight : dict or "balanced", optional
        Weighs each class in the loss and in the priors.
    max_iter : int or "auto", default="auto"
        The most iterations to run; 0 keeps the start. "auto" is 30, or for a small set
        of narrow node vectors what does best on held-out training graphs.
    tol : float, default=5e-4
        Stop once three iterations gain, on average, under this share of the first cost.
    max_train_nodes : int or "auto", default="auto"
        Past this many nodes, train on an even sample of each graph's nodes. "auto" is
        200,000, or fewer if the nodes of a graph are much alike, share its scores, or
        have long vectors. Every graph keeps at least one, and prediction uses all.
    random_state : int or RandomState, optional
        Draws the fingerprint's partitions, and the start's directions beyond the width
        of the node vectors. None stands for one fixed draw.
    n_jobs : int, optional
        Workers that describe and score chunks of graphs.
    verbose : int, default=0
        Show progress bars if positive.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    class_count_ : ndarray of shape (n_classes,)
        The number of training graphs in each class, or their total weight.
    submersions_ : ndarray of shape (n_classes, n_components, n_features)
        The maps, in the units of the node vectors.
    features_ : transformer or "passthrough"
        The fitted step that describes nodes, but for the scores.
    fingerprint_ : GraphFingerprint or None
        What the scores are a regression on, if there are any.
    view_weights_ : dict
        The share of each of its views in that regression.
    schema_ : Schema
        What the training graphs carried.
    loss_curve_ : ndarray of shape (``n_iter_`` + 1,)
        The cost at the start and after each iteration.
    n_iter_ : int
        The number of iterations run.
    converged_ : bool
        Whether training stopped before `max_iter`. It need not, to predict well.
    n_features_in_ : int
        The number of columns, if `X` was a table.
    feature_names_in_ : ndarray of str
        Their names, if `X` was a data frame.

    See Also
    --------
    SubmersionNeighbors : Retrieves training graphs in the embedding.

    References
    ----------
    H. Zhao, A. Robles-Kelly, J. Zhou, J. Lu and J.-Y. Yang, "Graph Attribute
    Embedding via Riemannian Submersion Learning".

    Examples
    --------
    >>> import networkx as nx
    >>> from skgraphembed import SubmersionEmbedder
    >>> graphs = [f(n) for n in range(5, 15) for f in (nx.cycle_graph, nx.star_graph)]
    >>> model = SubmersionEmbedder().fit(graphs, ["ring", "star"] * 10)
    >>> model.predict([nx.star_graph(9), nx.cycle_graph(9)]).tolist()
    ['star', 'ring']
    >>> model.transform(graphs).shape
    (20, 20)
    """

    classes_: np.ndarray
    _model: Model
    fingerprint_: GraphFingerprint | None
    _ridge: Ridge | None
    _calibrator: Calibrator | None
    _memory: Memory | None

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        a: float = 0.01,
        penalty: str = "init",
        vote: str = "majority",
        calibrate: bool = True,
        solver: str = "lbfgs",
        features: str | BaseEstimator = "auto",
        correspondence: str = "auto",
        init: str = "shared",
        bandwidth: float | str = "auto",
        temperature: float | str = "auto",
        class_weight: ClassWeight = None,
        max_iter: int | str = "auto",
        tol: float = 5e-4,
        max_train_nodes: int | str = "auto",
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.a = a
        self.penalty = penalty
        self.vote = vote
        self.calibrate = calibrate
        self.solver = solver
        self.features = features
        self.correspondence = correspondence
        self.init = init
        self.bandwidth = bandwidth
        self.temperature = temperature
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.tol = tol
        self.max_train_nodes = max_train_nodes
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @atomic
    def fit(
        self,
        X: Graphs | MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn the maps and densities.

        Parameters
        ----------
        X : iterable of graphs, or table of shape (n_samples, n_features)
            The training graphs.
        y : array-like of shape (n_samples,)
            Their classes.
        sample_weight : array-like of shape (n_samples,), optional
            How much each graph counts, beside the others.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._train(self._read_training(X, y, None, sample_weight, reset=True))
        self._memory = None
        return self

    @atomic
    def partial_fit(
        self,
        X: Graphs | MatrixLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from one more batch of graphs.

        Training goes on with the batch and a bounded memory of earlier ones, which
        holds blends of several graphs' vectors and no graph's own. `fit` keeps no
        memory, so after it only the densities and the priors learn.

        Parameters
        ----------
        X : iterable of graphs, or table of shape (n_samples, n_features)
            The batch. The first one fixes which attributes the graphs carry.
        y : array-like of shape (n_samples,)
            Its classes.
        classes : array-like, optional
            All the classes to come; by default those of the first batch.
        sample_weight : array-like of shape (n_samples,), optional
            How much each graph counts, beside the others.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        first = not hasattr(self, "classes_")
        batch = self._read_training(X, y, classes, sample_weight, reset=first)
        nodes = batch.nodes
        if not len(nodes.labels):  # graphs without nodes have been counted
            return self
        if first:
            fit = self._train(batch)
            self._memory = batch.blended(batch, self._model, fit)
        elif self._memory is None:
            prior = self._class_weights() * self.class_count_
            added = np.bincount(nodes.labels, nodes.weights, len(prior))
            mass = self.class_count_ - self._empty_count - added
            self._model = self._model.absorb(nodes, mass, prior / prior.sum())
        else:
            previous = self._model if self._memory.can_resume(batch) else None
            both = self._memory.join(batch)
            fit = self._train(both, previous)
            self._memory = both.blended(batch, self._model, fit)
        return self

    def fit_transform(
        self,
        X: Graphs | MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
    ) -> np.ndarray:
        """Fit, and return the embeddings of the training graphs.

        Parameters
        ----------
        X : iterable of graphs, or table of shape (n_samples, n_features)
            The training graphs.
        y : array-like of shape (n_samples,)
            Their classes.
        sample_weight : array-like of shape (n_samples,), optional
            How much each graph counts, beside the others.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            The same as ``fit(X, y).transform(X)``.
        """
        X = list(X) if isinstance(X, Iterator) else X
        return self.fit(X, y, sample_weight).transform(X)

    def predict(self, X: Graphs | MatrixLike) -> np.ndarray:
        """Return the class that wins the vote of each graph's nodes.

        Parameters
        ----------
        X : iterable of graphs, or table
            The graphs.

        Returns
        -------
        ndarray of shape (n_samples,)
            Class labels.
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Graphs | MatrixLike) -> np.ndarray:
        """Return calibrated probabilities, of which the vote's winner has the largest.

        Parameters
        ----------
        X : iterable of graphs, or table
            The graphs.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        return np.concatenate(self._apply(Predictor.proba, self._read(X)))

    def predict_log_proba(self, X: Graphs | MatrixLike) -> np.ndarray:
        """Return the logarithm of `predict_proba`.

        Parameters
        ----------
        X : iterable of graphs, or table
            The graphs.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        return np.log(np.maximum(self.predict_proba(X), TINY))

    def score_samples(self, X: Graphs | MatrixLike) -> np.ndarray:
        """Return each graph's mean node log density; low means unlike any class.

        Parameters
        ----------
        X : iterable of graphs, or table
            The graphs.

        Returns
        -------
        ndarray of shape (n_samples,)
            Each node counts under the class that gives it the highest density.
        """
        return np.concatenate(self._apply(Predictor.log_density, self._read(X)))

    def transform(self, X: Graphs | MatrixLike) -> np.ndarray:
        """Return the mean of each graph's node embeddings.

        Parameters
        ----------
        X : iterable of graphs, or table
            The graphs.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            Zeros for a graph without nodes; float32 for a float32 table.
        """
        samples = self._read(X)
        dtype = samples.items.dtype if samples.is_table else float
        return np.concatenate(self._apply(Predictor.embedding, samples), dtype=dtype)

    def transform_nodes(self, X: Graphs | MatrixLike) -> list[np.ndarray]:
        """Return the embedding of every node.

        Parameters
        ----------
        X : iterable of graphs, or table
            The graphs.

        Returns
        -------
        list of ndarray of shape (n_nodes, n_components)
            One array for each graph.
        """
        chunks = self._apply(Predictor.node_embeddings, self._read(X))
        return [nodes for chunk in chunks for nodes in split_nodes(*chunk)]

    def predict_proba_nodes(self, X: Graphs | MatrixLike) -> list[np.ndarray]:
        """Return the class posteriors of every node.

        Parameters
        ----------
        X : iterable of graphs, or table
            The graphs.

        Returns
        -------
        list of ndarray of shape (n_nodes, n_classes)
            One array for each graph.
        """
        chunks = self._apply(Predictor.node_posteriors, self._read(X))
        return [nodes for chunk in chunks for nodes in split_nodes(*chunk)]

    def match(
        self,
        source: GraphLike,
        target: GraphLike,
        *,
        label: Hashable = None,
        one_to_one: bool = True,
        max_nodes: int = MAX_NODES,
    ) -> Matching:
        """Match the nodes of two graphs by their distance under one class's map.

        Parameters
        ----------
        source, target : graph
            Graphs that carry what the training graphs did.
        label : class label, optional
            Whose map to use; by default the target's predicted class.
        one_to_one : bool, default=True
            Solve an assignment problem. Otherwise each source node takes its nearest
            target node, as in the paper.
        max_nodes : int, default=5000
            Larger graphs are refused, since all distances are held at once.

        Returns
        -------
        Matching
            Its score is minus the sum of squared distances.
        """
        check_is_fitted(self)
        check_option("one_to_one", one_to_one, (True, False))
        if label is not None and label not in self.classes_.tolist():
            raise ValueError(f"label must be one of {self.classes_}; got {label!r}.")
        index = None if label is None else self.classes_.tolist().index(label)
        names = ["source", "target"]
        graphs = Samples([source, target], names).checked(self.schema_).items
        check_sizes(graphs, max_nodes, names)
        return self._predictor().match(graphs, index, one_to_one)

    @property
    def submersions_(self) -> np.ndarray:
        """The maps, of shape (n_classes, n_components, n_features)."""
        check_is_fitted(self)
        return self._model.submersions()

    @property
    def view_weights_(self) -> dict[str, float]:
        """The share of each of the fingerprint's views; empty if there is none."""
        check_is_fitted(self)
        if self.fingerprint_ is None or self._ridge is None:
            return {}
        return self._ridge.named_weights(self.fingerprint_.views_)

    @property
    def _n_features_out(self) -> int:
        return self._model.maps.shape[1]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _export(self, state: State) -> State:
        """Store the steps that "auto" made as plain data: a list, or a dict."""
        if self.features == "auto" and isinstance(state.get("features_"), Pipeline):
            state["features_"] = state["features_"].steps
        for name in ("features", "features_"):
            if isinstance(state.get(name), FixedNodeFeatures):
                state[name] = dict(vars(state[name]))
        return state

    def _import(self, state: State) -> State:
        if isinstance(state.get("features_"), list):
            state["features_"] = Pipeline(state["features_"])
        for name in ("features", "features_"):
            if isinstance(attributes := state.get(name), dict):
                state[name] = FixedNodeFeatures()
                state[name].__dict__.update(attributes)
        return state

    def _check_parameters(self) -> None:
        for name in ("n_components", "max_train_nodes"):
            check_number(name, getattr(self, name), integer=True, low=1, also=["auto"])
        for name in ("bandwidth", "temperature"):
            check_number(
                name, getattr(self, name), low=0, exclusive=True, also=["auto"]
            )
        check_number("a", self.a, low=0)
        check_number("tol", self.tol, low=0)
        check_number("max_iter", self.max_iter, integer=True, low=0, also=["auto"])
        check_option("penalty", self.penalty, ("init", "l2", "l1"))
        check_option("vote", self.vote, VOTES)
        check_option("calibrate", self.calibrate, (True, False))
        check_option("correspondence", self.correspondence, CORRESPONDENCES)
        check_option("solver", self.solver, ("lbfgs", "lm"))
        check_option("init", self.init, ("shared", "per_class"))
        if not hasattr(self.features, "transform"):
            check_option("features", self.features, ("auto", "passthrough"))

    def _read(self, X: Graphs | MatrixLike) -> Samples:
        """Take what a fitted embedder is given, without reading any graph yet."""
        check_is_fitted(self, "classes_")
        if hasattr(self, "n_features_in_") and is_table(X):
            return read_table(self, X, reset=False)
        return Samples(list_samples(X))

    def _read_training(
        self,
        X: Graphs | MatrixLike,
        y: ArrayLike,
        classes: ArrayLike | None,
        sample_weight: ArrayLike | None,
        *,
        reset: bool,
    ) -> Memory:
        """Read a batch, count its classes, and return what there is to train on."""
        self._check_parameters()
        if not reset:
            samples = self._read(X)
        elif is_table(X) and isinstance(self.features, str):
            samples = read_table(self, X, reset=True)
        else:
            samples = Samples(list_samples(X))
            for name in ("n_features_in_", "feature_names_in_"):
                self.__dict__.pop(name, None)
        y, known = check_target(y, len(samples)), None if reset else self.classes_
        self.classes_, labels = encode_classes(y, classes, known)
        weights = check_sample_weight(sample_weight, len(y))
        counted = np.flatnonzero(weights)
        samples = samples.take(counted)
        labels, weights = labels[counted], weights[counted]

        targets = class_targets(labels, len(self.classes_))
        if reset:
            samples = self._start(samples, labels, targets, weights)
        table, vectors, sizes = self._describe(
            samples, is_learning=reset or self._memory is not None
        )

        counts = np.zeros((2, len(self.classes_)), weights.dtype)
        np.add.at(counts.T, labels, np.column_stack([weights, weights * (sizes == 0)]))
        self.class_count_: np.ndarray = counts[0] + (0 if reset else self.class_count_)
        self._empty_count: np.ndarray = counts[1] + (0 if reset else self._empty_count)
        graph = np.arange(len(sizes)).repeat(sizes)
        nodes = Nodes(vectors, graph, labels[graph], weights[graph] / sizes[graph])
        return Memory(
            nodes,
            True,
            None if table is None else Rows(table, targets, weights, labels),
        )

    def _start(
        self,
        samples: Samples,
        labels: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray,
    ) -> Samples:
        """Fit what describes the nodes, and return the samples as they were read."""
        self.fingerprint_ = self._ridge = None
        if samples.is_table:
            self.schema_ = Schema(n_features=self.n_features_in_, dense="features")
            self.features_: Any = "passthrough"
            return samples
        graphs, schema = samples.read(dense=dense_meaning(self.features))
        check_some_nodes(graphs)
        self.schema_ = schema
        if wants_fingerprint(self.features, graphs, schema):
            self.fingerprint_ = start_fingerprint(
                self, self.features, graphs, schema, targets, weights
            )
            self.features_ = node_step(self.fingerprint_)
        else:
            self.features_ = fit_features(
                self.features, graphs, schema, self.classes_[labels]
            )
        return Samples(graphs, samples.names)

    def _describe(
        self, samples: Samples, *, is_learning: bool
    ) -> tuple[sparse.csr_array | None, Table, np.ndarray]:
        """Return any fingerprints to learn from, node vectors, and their counts."""
        if samples.is_table:
            return None, samples.items, np.ones(len(samples), dtype=int)
        is_learning &= self.fingerprint_ is not None
        graphs, schema = samples.read(schema=self.schema_, grow=is_learning)
        budget, n_classes = self.max_train_nodes, len(self.classes_)
        if self.fingerprint_ and is_learning and any(g.n_nodes for g in graphs):
            self.schema_, self.fingerprint_ = schema, copy(self.fingerprint_)
            return fingerprint_vectors(
                graphs, self.fingerprint_, schema, budget, n_classes
            )
        workers = {"n_jobs": self.n_jobs, "verbose": self.verbose}
        return None, *training_vectors(
            graphs, self._describer(), schema, budget, **workers
        )

    def _class_weights(self) -> np.ndarray:
        weights = class_weights(self.class_weight, self.classes_, self.class_count_)
        return np.maximum(weights, _LEAST_CLASS_WEIGHT)

    def _train(self, data: Memory, previous: Model | None = None) -> Fit | None:
        """Fit the ridge if there is one, then the maps, and then the probabilities."""
        nodes, weights, fit, held_out = data.nodes, self._class_weights(), None, None
        scores = ScoreColumns()
        if data.rows is not None and self.fingerprint_ is not None:
            fit = fit_scores(data.rows, self.fingerprint_.column_views_)
            self._ridge = fit.ridge
            nodes, scores = score_nodes(nodes, data.rows.labels, fit)
        params = self.get_params(False)
        settings = resolve_settings(params, nodes, len(self.classes_), scores)
        if previous is not None:
            nodes = nodes.evened()
        elif self.max_iter == "auto":
            may_cool = self.temperature == "auto"
            settings, held_out = choose_length(
                nodes, weights, settings, may_cool=may_cool
            )
        self._model, solution = train(nodes, weights, settings, previous)
        self.loss_curve_ = np.array(solution.costs)
        self.n_iter_ = len(solution.costs) - 1
        self.converged_ = solution.converged

        self._calibrator = None
        if self.calibrate:
            held_out = held_out or cross_validate(nodes, weights, settings)
            prior = self._model.prior
            self._calibrator = held_out and Calibrator.fit(
                *held_out, prior, scores.width
            )
        return fit

    def _describer(self) -> Any:
        """What gives whole node vectors."""
        if self.fingerprint_ is None or self._ridge is None:
            return self.features_
        return ScoredNodes(self.fingerprint_, self._ridge)

    def _predictor(self) -> Predictor:
        check_option("vote", self.vote, VOTES)
        counts = self._empty_count
        empty = (counts + self._model.prior) / (counts.sum() + 1)
        return Predictor(
            self._model,
            self._describer(),
            self.schema_,
            self.vote,
            empty,
            self._calibrator,
        )

    def _apply(self, output: Callable[..., Any], samples: Samples) -> list[Any]:
        """Return one of the predictor's outputs for each chunk of the samples."""
        samples = samples.checked(self.schema_)
        return map_chunks(
            partial(output, self._predictor()),
            samples,
            chunk_size=samples.chunk_size,
            n_bytes=samples.n_bytes,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            label="Scoring",
        )
