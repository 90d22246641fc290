"""The estimator: its parameters, its ways to fit, and its outputs."""

from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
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
    atomic,
    check_number,
    check_option,
    check_target,
    class_weights,
    encode_classes,
    map_chunks,
)
from ..graph import (
    GraphLike,
    Graphs,
    MatrixLike,
    Schema,
    check_sizes,
    list_samples,
    split_nodes,
)
from ..matching import Matching
from ..matching._engine import MAX_NODES
from ._fit import resolve_settings, train, validate
from ._fixed_nodes import FixedNodeFeatures
from ._inputs import Samples, fit_features, is_table, read_table, training_vectors
from ._model import TINY, VOTES, Model, Predictor
from ._subsampling import Memory, Nodes, remember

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

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        The dimension of the embedding, which may exceed that of the node vectors.
        "auto" is 20, or up to 128 where that many directions separate the classes.
    a : float, default=0.01
        The strength of the penalty. The unit of the squared penalties follows the
        shape of the data.
    penalty : {"init", "l2", "l1"}, default="init"
        The squared distance of the maps from their start; their squared norm; or the
        sum of their absolute values, which makes `submersions_` sparse.
    vote : {"majority", "mean", "product"}, default="majority"
        How node posteriors are pooled. "product" treats the nodes as independent.
    solver : {"lbfgs", "lm"}, default="lbfgs"
        L-BFGS, or the paper's Levenberg-Marquardt method, whose iterations cost more.
    features : "auto", "passthrough" or transformer, default="auto"
        What describes the nodes. "auto" uses all that the graphs carry, and
        "passthrough" their ``features`` as they are. A transformer must return graphs.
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
        Stop once five iterations gain, on average, under this share of the first cost.
    max_train_nodes : int or "auto", default="auto"
        Past this many nodes, train on an even sample of each graph's nodes. "auto" is
        200,000, or fewer if the nodes of a graph are much alike. Every graph keeps at
        least one, and prediction always uses all.
    random_state : int or RandomState, optional
        Draws the start's directions beyond the width of the node vectors. None
        stands for one fixed draw.
    n_jobs : int, optional
        Workers that describe and score chunks of graphs.
    verbose : int, default=0
        Show progress bars if positive.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    class_count_ : ndarray of shape (n_classes,)
        The number of training graphs in each class.
    submersions_ : ndarray of shape (n_classes, n_components, n_features)
        The maps, in the units of the node vectors.
    features_ : transformer or "passthrough"
        The fitted step that describes nodes.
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
    _memory: Memory | None

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        a: float = 0.01,
        penalty: str = "init",
        vote: str = "majority",
        solver: str = "lbfgs",
        features: str | BaseEstimator = "auto",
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
        self.solver = solver
        self.features = features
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
    def fit(self, X: Graphs | MatrixLike, y: ArrayLike) -> Self:
        """Learn the maps and densities.

        Parameters
        ----------
        X : iterable of graphs, or table of shape (n_samples, n_features)
            The training graphs.
        y : array-like of shape (n_samples,)
            Their classes.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._train(self._read_training(X, y, None, reset=True))
        self._memory = None
        return self

    @atomic
    def partial_fit(
        self, X: Graphs | MatrixLike, y: ArrayLike, classes: ArrayLike | None = None
    ) -> Self:
        """Learn from one more batch of graphs.

        The maps go on training on the batch and on a bounded sample of earlier node
        vectors, which the estimator keeps. `fit` keeps none, so after it the maps stay
        as they are and only the densities learn.

        Parameters
        ----------
        X : iterable of graphs, or table of shape (n_samples, n_features)
            The batch. The first one fixes `schema_` and `features_`.
        y : array-like of shape (n_samples,)
            Its classes.
        classes : array-like, optional
            All the classes to come; by default those of the first batch.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        first = not hasattr(self, "classes_")
        nodes = self._read_training(X, y, classes, reset=first)
        if not len(nodes.labels):  # graphs without nodes have been counted
            return self
        if first:
            self._train(nodes)
            self._memory = remember(nodes, len(self.classes_), True)
        elif self._memory is None:
            prior = self._class_weights() * self.class_count_
            added = np.bincount(nodes.labels, nodes.weights, len(prior))
            mass = self.class_count_ - self._empty_count - added
            self._model = self._model.absorb(nodes, mass, prior / prior.sum())
        else:
            earlier, is_complete = self._memory
            afresh = is_complete or not np.isin(nodes.labels, earlier.labels).all()
            nodes = earlier.join(nodes)
            self._train(nodes, None if afresh else self._model)
            self._memory = remember(nodes, len(self.classes_), is_complete)
        return self

    def fit_transform(self, X: Graphs | MatrixLike, y: ArrayLike) -> np.ndarray:
        """Fit, and return the embeddings of the training graphs.

        Parameters
        ----------
        X : iterable of graphs, or table of shape (n_samples, n_features)
            The training graphs.
        y : array-like of shape (n_samples,)
            Their classes.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            The same as ``fit(X, y).transform(X)``.
        """
        X = list(X) if isinstance(X, Iterator) else X
        return self.fit(X, y).transform(X)

    def predict(self, X: Graphs | MatrixLike) -> np.ndarray:
        """Return the most probable class of each graph.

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
        """Return the class probabilities that the vote gives each graph.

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
        graphs = Samples([source, target], names).graphs(self.schema_)
        check_sizes(graphs, max_nodes, names)
        return self._predictor().match(graphs, index, one_to_one)

    @property
    def submersions_(self) -> np.ndarray:
        """The maps, of shape (n_classes, n_components, n_features)."""
        check_is_fitted(self)
        return self._model.submersions()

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
        *,
        reset: bool,
    ) -> Nodes:
        """Read a batch, count its classes, and return its training nodes."""
        self._check_parameters()
        if not reset:
            samples = self._read(X)
        elif is_table(X) and isinstance(self.features, str):
            samples = read_table(self, X, reset=True)
        else:
            samples = Samples(list_samples(X))
        y, known = check_target(y, len(samples)), None if reset else self.classes_
        self.classes_, labels = encode_classes(y, classes, known)

        if samples.is_table:
            if reset:
                self.schema_ = Schema(n_features=self.n_features_in_, dense="features")
                self.features_ = "passthrough"
            vectors, sizes = samples.items, np.ones(len(y), dtype=int)
        else:
            if reset:
                for name in ("n_features_in_", "feature_names_in_"):
                    self.__dict__.pop(name, None)
                graphs, self.schema_, self.features_ = fit_features(
                    self.features, samples.items, y
                )
            else:
                graphs = samples.graphs(self.schema_)
            vectors, sizes = training_vectors(
                graphs,
                self.features_,
                self.schema_,
                self.max_train_nodes,
                n_jobs=self.n_jobs,
                verbose=self.verbose,
            )

        count = np.bincount(labels, minlength=len(self.classes_))
        empty = np.bincount(labels[sizes == 0], minlength=len(count))
        self.class_count_: np.ndarray = count if reset else self.class_count_ + count
        self._empty_count: np.ndarray = empty if reset else self._empty_count + empty
        graph = np.arange(len(sizes)).repeat(sizes)
        return Nodes(vectors, graph, labels[graph], 1 / sizes[graph])

    def _class_weights(self) -> np.ndarray:
        weights = class_weights(self.class_weight, self.classes_, self.class_count_)
        return np.maximum(weights, _LEAST_CLASS_WEIGHT)

    def _train(self, nodes: Nodes, previous: Model | None = None) -> None:
        settings = resolve_settings(self.get_params(False), nodes, len(self.classes_))
        weights = self._class_weights()
        if previous is not None:
            self._model, solution = train(nodes.evened(), weights, settings, previous)
        else:
            if self.max_iter == "auto":
                may_cool = self.temperature == "auto"
                settings = validate(nodes, weights, settings, may_cool=may_cool)
            self._model, solution = train(nodes, weights, settings)
        self.loss_curve_ = np.array(solution.costs)
        self.n_iter_ = len(solution.costs) - 1
        self.converged_ = solution.converged

    def _predictor(self) -> Predictor:
        check_option("vote", self.vote, VOTES)
        counts = self._empty_count
        empty = (counts + self._model.prior) / (counts.sum() + 1)
        return Predictor(self._model, self.features_, self.schema_, self.vote, empty)

    def _apply(self, output: Callable[..., Any], samples: Samples) -> list[Any]:
        """Return one of the predictor's outputs for each chunk of the samples."""
        return map_chunks(
            partial(output, self._predictor()),
            samples,
            chunk_size=samples.chunk_size,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            label="Scoring",
        )
