"""A mixture of tree unions: a density over rooted trees, and a clustering."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from .._utils import (
    Estimator,
    Persistent,
    RandomStateLike,
    atomic,
    check_number,
    map_chunks,
    progress,
)
from ..graph import Graph, Graphs, Schema, check_sizes, object_array, read_graphs
from ..matching import Matching
from ._base import MixtureMixin
from ._sampling import check_sampling, draw_codes, labels_of, warn_of_faults
from ._support import Support
from ._tree_unions import (
    Background,
    Tree,
    Union,
    align_trees,
    merge_trees,
    parents,
    read_trees,
)

_MOST_COMPONENTS = 10  # "auto" starts from so many, and pays for each number below.
_SEEDS_PER_COMPONENT = 3  # Seeds fall on odd trees too, so spare ones are merged away.
_SHAPE_COST = 2  # Nats to say that a stray node exists, beyond naming its parent.
_ATTEMPTS = 300  # At a sample that obeys what the training trees do.
_TREES_PER_CHUNK = 16  # Enough to repay laying out the union.


def _read(
    X: Graphs, schema: Schema | None, max_nodes: int
) -> tuple[list[Graph], list[Tree], Schema]:
    graphs, schema = read_graphs(X, schema=schema)
    check_sizes(graphs, max_nodes)
    return graphs, read_trees(graphs, schema), schema


class TreeUnion(Persistent):
    """One component of a :class:`TreeUnionMixture`, which makes it.

    Attributes
    ----------
    parents_ : ndarray of shape (n_nodes,)
        Each node's parent, and -1 for the root.
    node_probability_ : ndarray of shape (n_nodes,)
        The share of the component's trees that have each node.
    label_probability_ : ndarray of shape (n_nodes, n_labels) or None
        The probability of each of ``schema_.label_categories``.
    schema_ : Schema
        What the training trees carried.

    Examples
    --------
    >>> import networkx as nx
    >>> from skgraphembed import TreeUnionMixture
    >>> mixture = TreeUnionMixture(1).fit([nx.path_graph(3)] * 3)
    >>> mixture.supergraphs_[0].parents_
    array([-1,  0,  1])
    """

    _union: Union
    _background: Background

    def __init__(
        self, union: Union, background: Background, schema: Schema, max_nodes: int
    ) -> None:
        self._union, self._background, self._max_nodes = union, background, max_nodes
        self.schema_ = schema
        self.parents_ = parents(union.above)
        self.node_probability_ = union.node_count / union.n_trees
        self.label_probability_ = (
            union.label_probability(background) if schema.label_categories else None
        )

    @property
    def edge_probability_(self) -> np.ndarray:
        """1 from each parent to its child, and 0 elsewhere."""
        return (np.arange(len(self.parents_))[:, None] == self.parents_).astype(float)

    def align(self, X: Graphs) -> list[Matching]:
        """Match each tree's nodes to the union's, keeping ancestry.

        Parameters
        ----------
        X : iterable of graphs
            Rooted trees.

        Returns
        -------
        list of Matching
            From each tree to the union. The score is the log-likelihood, and a pair's
            confidence the probability of its union node.
        """
        graphs, trees, _ = _read(X, self.schema_, self._max_nodes)
        maps, scores = _align_all(trees, self._union, self._background, None)
        maps = [node_map[tree.rank] for tree, node_map in zip(trees, maps, strict=True)]
        confidence = np.append(self.node_probability_, 0)
        return [
            Matching.from_assignment(
                graph,
                len(self.parents_),
                node_map,
                confidence=confidence[node_map],
                score=s,
            )
            for graph, node_map, s in zip(graphs, maps, scores, strict=True)
        ]

    def to_graph(self, threshold: float = 0.5) -> Graph:
        """Make a prototype from the probable nodes.

        Parameters
        ----------
        threshold : float, default=0.5
            Nodes that are at least this probable are kept.

        Returns
        -------
        Graph
            A tree with the most probable labels, whose `node_ids` name the union's
            nodes. Its root is its first node.
        """
        check_number("threshold", threshold, low=0, high=1)
        return self._tree(self.node_probability_ >= threshold, None)

    def _tree(self, kept: np.ndarray, rng: np.random.RandomState | None) -> Graph:
        """The tree on the `kept` nodes; its labels are drawn if there is an `rng`."""
        depth = self._union.above.sum(axis=0)
        nodes = np.flatnonzero(kept | ((depth == 0) & kept.any()))
        nodes = nodes[np.argsort(depth[nodes], kind="stable")]
        labels = None
        if self.label_probability_ is not None:
            categories = self.schema_.label_categories
            cuts = np.cumsum([len(known) for known in categories])[:-1]
            tables = np.hsplit(self.label_probability_[nodes], cuts)
            labels = labels_of(draw_codes(tables, len(nodes), rng), categories)
        above = self._union.above[np.ix_(nodes, nodes)]
        return _tree_graph(above, labels, self.schema_, node_ids=nodes)


class TreeUnionMixture(MixtureMixin, Estimator):
    """A mixture of tree unions, which clusters unlabelled rooted trees.

    A union is a tree whose nodes occur independently, each with its own probability;
    the children of an absent node hang from its nearest present ancestor. Trees are
    merged into unions by correspondences that keep ancestry, and nodes and unions are
    kept as far as they shorten the description (Torsello and Hancock).

    A directed tree has its edges all pointing away from the root, or all towards it.
    The root of an undirected tree is its first node. Structure and node labels are
    modelled; other attributes are not.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        The number of unions. "auto" takes the one, up to 10, with the shortest
        description.
    max_nodes : int, default=500
        Larger trees are refused.
    random_state : int, RandomState or None, default=None
        Decides the order in which trees are merged.
    n_jobs : int, default=None
        The number of joblib workers. It does not change the result.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    supergraphs_ : list of TreeUnion
        The components, heaviest first.
    weights_ : ndarray of shape (n_components,)
        Their shares of the trees.
    n_components_ : int
        Their number.
    labels_ : ndarray of shape (n_trees,)
        The component of each training tree.
    description_length_ : float
        In nats per tree, for the unions and the trees.
    schema_ : Schema
        What the training trees carried.

    Examples
    --------
    >>> import networkx as nx
    >>> from skgraphembed import TreeUnionMixture
    >>> trees = [nx.balanced_tree(2, 3)] * 5 + [nx.star_graph(12)] * 4
    >>> TreeUnionMixture(random_state=0).fit_predict(trees)
    array([0, 0, 0, 0, 0, 1, 1, 1, 1])
    """

    _support: Support | None  # None in a model that 0.1.0 saved

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        max_nodes: int = 500,
        random_state: RandomStateLike = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.max_nodes = max_nodes
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    @atomic
    def fit(self, X: Graphs, y: ArrayLike | None = None) -> Self:
        """Learn the unions, and which trees belong to each.

        Parameters
        ----------
        X : iterable of graphs
            Rooted trees.
        y : None
            Ignored.

        Returns
        -------
        self : object
            The fitted mixture.
        """
        graphs, trees, schema = _read(X, None, self.max_nodes)
        wanted = self.n_components
        check_number(
            "n_components", wanted, integer=True, low=1, high=len(trees), also=["auto"]
        )
        unused = [p for p, width in schema.widths.items() if width and p != "labels"]
        if unused := [*unused, "weights"] if schema.weighted else unused:
            message = f"TreeUnionMixture does not use the trees' {', '.join(unused)}."
            warnings.warn(message, stacklevel=3)

        labels = np.concatenate([tree.labels for tree in trees])
        background = Background(
            _SHAPE_COST + np.log1p(len(labels) / len(trees)),
            labels.sum(axis=0) / len(labels),
        )
        order = check_random_state(self.random_state).permutation(len(trees))
        clustering = _Clustering([trees[i] for i in order], background, self.n_jobs)
        if isinstance(wanted, str):
            most, fewest = _MOST_COMPONENTS, 1
        else:
            most, fewest = _SEEDS_PER_COMPONENT * (wanted - 1) + 1, wanted
        most = min(most, len(trees))
        fits = [clustering.fit(clustering.seed(most))]
        for _ in progress(range(most - fewest), self.verbose, "Merging"):
            fits.append(clustering.fit(clustering.dissolve(*fits[-1][:2])))
        candidates = fits if wanted == "auto" else fits[-1:]
        unions, joint, length = min(candidates, key=lambda fit: fit[2])

        counts = np.array([union.n_trees for union in unions])
        rank = np.argsort(-counts, kind="stable")
        self.schema_ = schema
        self.supergraphs_ = [
            TreeUnion(unions[k], background, schema, self.max_nodes) for k in rank
        ]
        self.weights_, self.n_components_ = counts[rank] / len(trees), len(rank)
        self.labels_ = joint[order.argsort()][:, rank].argmax(axis=1)
        self.description_length_ = float(length / len(trees))
        plain = [
            _tree_graph(tree.above[np.ix_(tree.rank, tree.rank)], graph.labels, schema)
            for graph, tree in zip(graphs, trees, strict=True)
        ]
        self._support = _tree_support(plain, schema)
        return self

    def _log_joint(self, X: Graphs) -> np.ndarray:
        check_is_fitted(self)
        _, trees, _ = _read(X, self.schema_, self.max_nodes)
        scores = [
            _align_all(trees, part._union, part._background, self.n_jobs)[1]
            for part in self.supergraphs_
        ]
        return np.column_stack(scores) + np.log(self.weights_)

    def sample(
        self,
        n_samples: int = 1,
        *,
        constrained: bool = True,
        connected: bool | str = "auto",
        random_state: RandomStateLike = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw trees from the mixture.

        Parameters
        ----------
        n_samples : int, default=1
            The number of trees.
        constrained : bool, default=True
            Whether to obey what all the training trees obey: the range of their sizes,
            and the labels seen together, at each degree and on an edge's ends.
        connected : bool or "auto", default="auto"
            Makes no difference, since every tree is connected.
        random_state : int, RandomState or None, default=None
            Decides the draws. By default, the estimator's own.

        Returns
        -------
        X : ndarray of Graph, of shape (n_samples,)
            The trees, each with its root first.
        components : ndarray of shape (n_samples,)
            The component that each came from.
        """
        check_is_fitted(self)
        check_sampling(n_samples, constrained, connected)
        rng = check_random_state(
            self.random_state if random_state is None else random_state
        )
        components = rng.choice(self.n_components_, n_samples, p=self.weights_)
        support, trees, n_faulty = self._support if constrained else None, [], 0
        for k in components:
            part = self.supergraphs_[k]
            for _ in range(_ATTEMPTS):
                kept = rng.rand(len(part.parents_)) < part.node_probability_
                tree = part._tree(kept, rng)
                if not support or support.holds(_tree_support([tree], self.schema_)):
                    break
            else:
                n_faulty += 1
            trees.append(tree)
        warn_of_faults(n_faulty)
        return object_array(trees), components


def _tree_graph(
    above: np.ndarray, labels: np.ndarray | None, schema: Schema, **parts: Any
) -> Graph:
    """The tree with this ancestry, with its arcs pointing away from the root."""
    arcs = np.arange(len(above))[:, None] == parents(above)
    adjacency = arcs if schema.directed else arcs | arcs.T
    return Graph(adjacency, labels=labels, directed=schema.directed, **parts)


def _tree_support(trees: Sequence[Graph], schema: Schema) -> Support:
    """What some results of `_tree_graph` obey."""
    return Support.of(trees, Schema(label_categories=schema.label_categories))


def _align_all(
    trees: Sequence[Tree], union: Union, background: Background, n_jobs: int | None
) -> tuple[list[np.ndarray], np.ndarray]:
    """`align_trees`, in parallel chunks."""
    chunks = map_chunks(
        align_trees,
        trees,
        union,
        background,
        chunk_size=_TREES_PER_CHUNK,
        n_jobs=n_jobs,
    )
    maps, scores = zip(*chunks, strict=True)
    return [node_map for chunk in maps for node_map in chunk], np.concatenate(scores)


class _Clustering:
    """Tree unions, with each tree's log-likelihood under each."""

    def __init__(self, trees: list[Tree], background: Background, n_jobs: int | None):
        self.trees, self.background, self.n_jobs = trees, background, n_jobs
        self._known: dict[bytes, tuple[Union, np.ndarray]] = {}

    def _component(self, members: np.ndarray) -> tuple[Union, np.ndarray]:
        if (key := members.tobytes()) not in self._known:
            trees = [self.trees[i] for i in members]
            union = merge_trees(trees, self.background)
            _, scores = _align_all(self.trees, union, self.background, self.n_jobs)
            self._known[key] = union, scores
        return self._known[key]

    def seed(self, n_seeds: int) -> np.ndarray:
        """Labels by the nearest of `n_seeds` trees, each the worst fit so far."""
        seeds, scores = [0], [self._component(np.array([0]))[1]]
        sizes = np.array([len(tree.above) + 1 for tree in self.trees])
        while len(seeds) < n_seeds:
            fit = np.max(scores, axis=0) / sizes
            fit[seeds] = np.inf
            seeds.append(int(fit.argmin()))
            scores.append(self._component(np.array(seeds[-1:]))[1])
        labels = np.argmax(scores, axis=0)
        labels[seeds] = range(n_seeds)
        return labels

    def fit(self, labels: np.ndarray) -> tuple[list[Union], np.ndarray, float]:
        """The unions of the clusters, the joint log-likelihoods and the code length."""
        members = [np.flatnonzero(labels == k) for k in np.unique(labels)]
        unions, scores = zip(*map(self._component, members), strict=True)
        weights = np.array([union.n_trees for union in unions]) / len(labels)
        joint = np.column_stack(scores) + np.log(weights)
        length = sum(union.code_length(self.background) for union in unions)
        return list(unions), joint, length - logsumexp(joint, axis=1).sum()

    def dissolve(self, unions: list[Union], joint: np.ndarray) -> np.ndarray:
        """Labels without the union that would be missed least."""
        lengths = [
            -np.delete(joint, k, axis=1).max(axis=1).sum()
            - union.code_length(self.background)
            for k, union in enumerate(unions)
        ]
        rest = np.delete(joint, np.argmin(lengths), axis=1)
        labels = rest.argmax(axis=1)
        # Only one union goes at a time, so an emptied one takes back a tree.
        for k in np.setdiff1d(range(rest.shape[1]), labels):
            spare = np.bincount(labels)[labels] > 1
            labels[np.where(spare, rest[:, k] - rest.max(axis=1), -np.inf).argmax()] = k
        return labels
