"""Edit distances between graphs, and the set median."""

import numpy as np
from scipy.spatial.distance import cdist

from .._utils import check_option, chunk_slices, map_chunks, one_hot
from ..graph import (
    Graph,
    Graphs,
    Schema,
    check_sizes,
    list_samples,
    pack,
    read_graphs,
    split_nodes,
)
from . import _engine as engine
from ._noisy_copy import node_attributes
from ._warp import center_and_radius

_NATS = 4.0  # What an edit is worth to the engine, whose search is tuned to log odds.
_VARIANCE = 1 / 8  # Moving a node by half the graph's radius costs 1.
_ROUNDING = 1e-6  # Of single precision, relative to the cost of replacing everything.
_CHUNK_CELLS, _OVERHEAD_NODES = 250_000, 10  # A chunk takes a fraction of a second.


class _Collection:
    """Graphs laid out so that any of them can be the data or the model.

    A map saves 2 for each pair of nodes or edges, less the cost of substituting one for
    the other, over deleting one graph and inserting the other whole.
    """

    def __init__(self, graphs: list[Graph], schema: Schema, registration: str) -> None:
        self.directed, packed = schema.directed, pack(graphs, schema)
        self.registration = engine.Registration(registration, reflect=True)
        labels, features = node_attributes(packed)
        offsets, rows, cols = packed.offsets, packed.rows, packed.indices
        once = rows != cols if schema.directed else rows < cols
        widths = packed.edge_labels[once].max(axis=0, initial=-1) + 1
        indicators = one_hot(packed.edge_labels[once], widths)
        numbers = np.column_stack([packed.weights, packed.edge_features])[once]
        numbers = numbers if schema.weighted else numbers[:, 1:]
        # Scaling by a power of two is exact, and keeps the squares in single precision.
        exponents = np.frexp(np.abs(numbers).max(axis=0, initial=0))[1]
        numbers = np.ldexp(numbers, -exponents)
        rows, cols = rows[once], cols[once]

        points = packed.positions
        for cloud in filter(np.size, split_nodes(points, offsets)):
            center, radius = center_and_radius(cloud)
            if registration != "none":
                cloud -= center
            if self.registration.scales:
                cloud /= radius
        data = engine.lay_out_data(
            offsets,
            rows,
            cols,
            engine.channels(indicators, numbers),
            directed=schema.directed,
            positions=points,
            attributes=np.hstack([labels, features]),
        )
        first = offsets[packed.graph_of_node]
        self.labels = split_nodes(labels[first + data.order], offsets)
        self.features = split_nodes(features[first + data.order], offsets)
        self.data = data._replace(order=np.arange(len(first)) - first)
        self.sizes = np.diff(offsets)
        self.costs = self.sizes + np.diff(rows.searchsorted(offsets))
        self.n_indicators, self.n_numbers = indicators.shape[1], numbers.shape[1]
        self.n_edge_labels = packed.edge_labels.shape[1]

    def rank(self) -> np.ndarray:
        """Order the graphs by size, and then by content and never by position."""
        data, offsets = self.data, self.data.offsets
        parts = [
            split_nodes(data.value, data.link_offsets[offsets]),
            split_nodes(data.positions, offsets),
            split_nodes(data.neighbor, data.link_offsets[offsets]),
            self.labels,
            self.features,
        ]
        # The model sets the scale of the costs, so it is the one with larger numbers.
        keys = [
            (size, *(np.abs(x).sum() for x in own[:2]), *(x.tobytes() for x in own))
            for size, *own in zip(self.sizes, *parts, strict=True)
        ]
        return np.argsort(sorted(range(len(keys)), key=keys.__getitem__))

    def model(self, index: int) -> engine.ModelLayout:
        """Return what it saves to map edges and positions onto one graph."""
        m, data = self.sizes[index], self.data
        node, neighbor, channel, value = data.links(index)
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
        means = data.positions[data.nodes(index)]
        radius = center_and_radius(means)[1] if means.size else 1
        return engine.lay_out_models(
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
        layout = collection.model(model)
        saving = [collection.node_saving(graph, model).ravel() for graph in others]
        gain = _NATS * np.concatenate(saving) - layout.log_peak.max(initial=-np.inf)
        pairs, registration = [(graph, 0) for graph in others], collection.registration
        problems = engine.Problems(collection.data, layout, pairs, gain, registration)
        # The canonical orders are the best map between copies of one graph.
        same = np.concatenate([np.arange(n) for n in collection.sizes[others]])
        found = engine.align(problems, engine.QUICK, [same])
        costs = collection.costs[others] + collection.costs[model]
        distance = costs - found.score / _NATS
        distances.append(np.where(distance > _ROUNDING * costs, distance, 0))
    return np.concatenate(distances)


def pairwise_distances(
    X: Graphs,
    Y: Graphs | None = None,
    *,
    registration: str = "similarity",
    max_nodes: int = engine.MAX_NODES,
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
    registration : {"none", "translation", "scale", "similarity", "affine"}, \
default="similarity"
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
    check_option("registration", registration, engine.REGISTRATIONS)
    groups = {"X": list_samples(X)} | ({} if Y is None else {"Y": list_samples(Y, "Y")})
    names = [
        f"{name}[{i}]" for name, group in groups.items() for i in range(len(group))
    ]
    samples = [sample for group in groups.values() for sample in group]
    graphs, schema = read_graphs(samples, name=names)
    check_sizes(graphs, max_nodes, names)
    collection = _Collection(graphs, schema, registration)

    # Of two graphs the later in rank is the model, whichever side it was given on.
    rank, in_x = collection.rank(), np.arange(len(graphs)) < len(groups["X"])
    jobs = []
    for model, size in enumerate(collection.sizes):
        wanted = (in_x != in_x[model]) | (Y is None)
        others = np.flatnonzero(wanted & (rank < rank[model]))
        chunks = chunk_slices(
            len(others), 1 + _CHUNK_CELLS // (size + _OVERHEAD_NODES) ** 2
        )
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
    X: Graphs,
    *,
    registration: str = "similarity",
    max_nodes: int = engine.MAX_NODES,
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
