"""Edit distances between graphs, and the set median."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from .._utils import check_limit, check_option, chunk_slices, map_chunks
from ..graph import Graph, Schema, list_samples, pack, read_graphs, split_nodes
from ._banks import ModelBank, prepare_data, prepare_models
from ._engine import MAX_NODES, align
from ._pair import node_attributes, one_hot
from ._search import REGISTRATIONS, Registration
from ._warp import center_and_radius

_NATS = 4.0  # What an edit is worth to the engine, whose search is tuned to log odds.
_VARIANCE = 1 / 8  # Moving a node by half the graph's radius costs 1.


class _Collection:
    """Graphs laid out so that any of them can be the data or the model.

    A map saves 2 for each pair of nodes or edges, less the cost of substituting one for
    the other, over deleting one graph and inserting the other whole.
    """

    def __init__(self, graphs: list[Graph], schema: Schema, registration: str) -> None:
        packed = pack(graphs, schema)
        labels, features = node_attributes(packed)
        offsets, rows, cols = packed.offsets, packed.rows, packed.indices
        once = rows != cols if schema.directed else rows < cols
        indicators, _ = one_hot(packed.edge_labels[once])
        numbers = np.column_stack([packed.weights, packed.edge_features])[once]
        numbers = numbers[:, not schema.weighted :]
        # Scaling by a power of two is exact, and keeps the squares in single precision.
        numbers = np.ldexp(
            numbers, -np.frexp(np.abs(numbers).max(axis=0, initial=0))[1]
        )
        rows, cols = rows[once], cols[once]

        points = packed.positions
        for cloud in filter(np.size, split_nodes(points, offsets)):
            center, radius = center_and_radius(cloud)
            cloud -= center * (registration != "none")
            cloud /= radius if registration in ("similarity", "affine") else 1
        bank = prepare_data(
            offsets,
            rows,
            cols,
            np.hstack([np.ones((len(rows), 1)), indicators, numbers, numbers**2]),
            directed=schema.directed,
            positions=points,
            attributes=np.hstack([labels, features]),
        )
        first = offsets[packed.graph_of_node]
        self.labels = split_nodes(labels[first + bank.order], offsets)
        self.features = split_nodes(features[first + bank.order], offsets)
        self.bank = bank._replace(order=np.arange(len(first)) - first)
        self.sizes = np.diff(offsets)
        self.costs = self.sizes + np.diff(rows.searchsorted(offsets))
        self.n_indicators, self.n_numbers = indicators.shape[1], numbers.shape[1]
        self.n_edge_labels = packed.edge_labels.shape[1]
        self.directed, self.registration = schema.directed, registration

    def rank(self) -> np.ndarray:
        """Order the graphs by size, and then by content and never by position."""
        bank, ptr = self.bank, self.bank.node_ptr
        parts = [
            split_nodes(bank.value, bank.link_ptr[ptr]),
            split_nodes(bank.positions, ptr),
            split_nodes(bank.neighbor, bank.link_ptr[ptr]),
            self.labels,
            self.features,
        ]
        # The model sets the scale of the costs, so it is the one with larger numbers.
        keys = [
            (size, *(np.abs(x).sum() for x in own[:2]), *(x.tobytes() for x in own))
            for size, *own in zip(self.sizes, *parts, strict=True)
        ]
        return np.argsort(sorted(range(len(keys)), key=keys.__getitem__))

    def model(self, index: int) -> ModelBank:
        """Return what it saves to map edges and positions onto one graph."""
        m, bank = self.sizes[index], self.bank
        node, neighbor, channel, value = bank.links(index)
        first, k = 1 + self.n_indicators, self.n_numbers
        carried = np.zeros((2 * (first + 2 * k), m, m), np.float32)
        carried[channel, neighbor, node] = value
        linked, numbers = carried[0], carried[first : first + k]
        squares = carried[first + k : first + 2 * k]
        mean_square = squares.sum(axis=(1, 2), keepdims=True) / max(linked.sum(), 1)
        precision = 1 / np.where(mean_square > 0, mean_square, 1)
        presence = (2 - self.n_edge_labels) * linked - (precision * squares).sum(axis=0)
        gains = [
            presence[None],
            carried[1:first],
            2 * precision * numbers,
            -precision * linked,
        ]
        means = bank.positions[bank.nodes(index)]
        radius = center_and_radius(means)[1] if means.size else 1
        return prepare_models(
            [m],
            _NATS * np.concatenate(gains)[None],
            np.zeros((1, m, m)),
            linked[None],
            directed=self.directed,
            means=means[None],
            variances=np.full((1, m), _VARIANCE * radius**2 / _NATS),
        )

    def node_saving(self, data: int, model: int) -> np.ndarray:
        """Return what each pair of nodes saves, apart from positions."""
        saving = 2.0 - (self.labels[data][:, None] != self.labels[model]).sum(axis=2)
        if self.features[data].size:
            squares = cdist(self.features[data], self.features[model], "sqeuclidean")
            saving -= squares / (squares.mean() or 1)
        return saving


def _distances(
    jobs: list[tuple[int, np.ndarray]], collection: _Collection
) -> np.ndarray:
    """Return the distances from each job's model graph to its other graphs."""
    distances = []
    for model, others in jobs:
        bank = collection.model(model)
        gain = np.concatenate(
            [collection.node_saving(g, model).ravel() for g in others]
        )
        found = align(
            collection.bank,
            bank,
            [(graph, 0) for graph in others],
            _NATS * gain - bank.log_peak.max(initial=-np.inf),
            registration=Registration(collection.registration, reflect=True),
            # The canonical orders are the best map between copies of one graph.
            starts=[np.concatenate([np.arange(n) for n in collection.sizes[others]])],
        )
        costs = collection.costs[others] + collection.costs[model]
        distance = costs - found.score / _NATS
        distances.append(np.where(distance > 1e-6 * costs, distance, 0))
    return np.concatenate(distances)


def pairwise_distances(
    X: Any,
    Y: Any = None,
    *,
    registration: str = "similarity",
    max_nodes: int = MAX_NODES,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> np.ndarray:
    """Compute the graph edit distance between each pair of graphs.

    Inserting or deleting a node or an edge costs 1, and so does changing a label.
    Changes of features, weights and positions cost their square, relative to their
    usual size in the two graphs. The edits are the cheapest that a quick search finds,
    so on all but small graphs a distance is an upper bound.

    Parameters
    ----------
    X : iterable of graphs
        Anything that :func:`~skgraphembed.as_graphs` takes.
    Y : iterable of graphs, default=None
        By default `X`.
    registration : {"none", "translation", "similarity", "affine"}, default="similarity"
        The change of all the positions at once that is free, or nearly so.
    max_nodes : int, default=5000
        Larger graphs are refused.
    n_jobs : int, default=None
        The number of workers.
    verbose : int, default=0
        Whether to show a progress bar.

    Returns
    -------
    ndarray of shape (n_graphs_X, n_graphs_Y)
        Symmetric distances, zero between copies of a graph.

    Examples
    --------
    >>> import networkx as nx
    >>> from skgraphembed.matching import pairwise_distances
    >>> pairwise_distances([nx.path_graph(4), nx.cycle_graph(4), nx.path_graph(3)])
    array([[0., 1., 2.],
           [1., 0., 3.],
           [2., 3., 0.]])
    """
    check_option("registration", registration, REGISTRATIONS)
    groups = {"X": list_samples(X)} | ({} if Y is None else {"Y": list_samples(Y, "Y")})
    names = [
        f"{name}[{i}]" for name, group in groups.items() for i in range(len(group))
    ]
    samples = [sample for group in groups.values() for sample in group]
    graphs, schema = read_graphs(samples, name=names)
    for name, graph in zip(names, graphs, strict=True):
        check_limit(name, graph.n_nodes, "nodes", "max_nodes", max_nodes)
    collection = _Collection(graphs, schema, registration)

    # Of two graphs the later in rank is the model, whichever side it was given on.
    rank, in_x = collection.rank(), np.arange(len(graphs)) < len(groups["X"])
    jobs = []
    for model, size in enumerate(collection.sizes):
        wanted = (in_x != in_x[model]) | (Y is None)
        others = np.flatnonzero(wanted & (rank < rank[model]))
        chunks = chunk_slices(len(others), 1 + 250_000 // (size + 10) ** 2)
        jobs += [(model, others[chunk]) for chunk in chunks]
    results = map_chunks(
        _distances,
        jobs,
        collection,
        chunk_size=1,
        n_jobs=n_jobs,
        verbose=verbose,
        label="Matching",
    )
    first_column = 0 if Y is None else len(groups["X"])
    distances = np.zeros((len(groups["X"]), len(graphs) - first_column))
    for (model, others), values in zip(jobs, results, strict=True):
        if in_x[model]:
            distances[model, others - first_column] = values
        if model >= first_column:
            distances[others, model - first_column] = values
    return distances


def median_graph(
    X: Any,
    *,
    registration: str = "similarity",
    max_nodes: int = MAX_NODES,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Graph:
    """Return the set median: the graph with the least total distance to the others.

    Parameters
    ----------
    X : iterable of graphs
        Anything that :func:`~skgraphembed.as_graphs` takes.
    registration, max_nodes, n_jobs, verbose
        As in :func:`pairwise_distances`.

    Returns
    -------
    Graph
        One of the graphs; the first, if several tie.

    Examples
    --------
    >>> import networkx as nx
    >>> from skgraphembed.matching import median_graph
    >>> median_graph([nx.path_graph(n) for n in (3, 9, 5)]).n_nodes
    5
    """
    graphs, _ = read_graphs(X)
    distances = pairwise_distances(
        graphs,
        registration=registration,
        max_nodes=max_nodes,
        n_jobs=n_jobs,
        verbose=verbose,
    )
    return graphs[distances.sum(axis=1).argmin()]
