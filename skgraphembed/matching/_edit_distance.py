"""Edit paths and distances between graphs, and the set median."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._utils import check_option, chunk_slices, map_chunks, one_blas_thread
from ..graph import (
    Graph,
    GraphLike,
    Graphs,
    check_sizes,
    list_samples,
    node_ids,
    read_graphs,
)
from . import _engine as engine
from ._edit_costs import OPERATIONS, Costs, check_costs
from ._edit_search import Changes, Collection, Model

_CHUNK_CELLS, _OVERHEAD_NODES = 250_000, 10  # A chunk takes a fraction of a second.

type Edit = tuple[str, Hashable, Hashable, float]


@dataclass(frozen=True, eq=False, repr=False)
class EditPath:
    """The edits that turn a source graph into a target.

    Attributes
    ----------
    distance : float
        Their total cost.
    pairs : list of tuple
        The ids of the nodes that stay, so that ``dict(pairs)`` maps source to target.
    edits : list of tuple
        ``(operation, old, new, cost)``, in an order in which they can be made. An
        operation is a key of the costs. `old` is a node or edge of the source, or None
        for an insertion; `new` is one of the target, or None for a deletion.
        Substitutions that cost nothing are left out.
    proved_optimal : bool
        Whether no edits can cost less. If False, `distance` is an upper bound.

    Examples
    --------
    >>> import networkx as nx
    >>> from skgraphembed.matching import edit_path
    >>> edit_path(nx.path_graph(5), nx.star_graph(3))
    EditPath(distance=4, 4 edits, proved optimal)
    """

    distance: float
    pairs: list[tuple[Hashable, Hashable]]
    edits: list[Edit]
    proved_optimal: bool

    def __repr__(self) -> str:
        verdict = "proved optimal" if self.proved_optimal else "an upper bound"
        size = len(self.edits)
        return f"EditPath(distance={self.distance:.6g}, {size} edits, {verdict})"


def _collect(
    samples: list[Any],
    names: list[str],
    costs: Costs,
    registration: str,
    reflection: bool,
    max_nodes: int,
) -> tuple[list[Graph], Collection]:
    check_option("registration", registration, engine.REGISTRATIONS)
    check_option("reflection", reflection, [True, False])
    checked = check_costs(costs)
    graphs, schema = read_graphs(samples, name=names)
    check_sizes(graphs, max_nodes, names)
    transform = engine.Registration(registration, reflect=bool(reflection))
    return graphs, Collection(graphs, schema, transform, checked)


def _fates(
    changes: Changes, theirs: Sequence[Hashable], ours: Sequence[Hashable]
) -> Iterator[tuple[Hashable, Hashable, float]]:
    """Each item of the data, of the model or of both, by name, with its cost."""
    image, costs = changes.image.tolist(), changes.data_cost.tolist()
    for name, other, cost in zip(theirs, image, costs, strict=True):
        yield name, ours[other] if other >= 0 else None, cost
    for other in np.setdiff1d(np.arange(len(ours)), changes.image):
        yield None, ours[other], float(changes.model_cost[other])


@one_blas_thread()
def edit_path(
    source: GraphLike,
    target: GraphLike,
    *,
    costs: Costs = None,
    registration: str = "similarity",
    reflection: bool = True,
    max_nodes: int = engine.MAX_NODES,
) -> EditPath:
    """Find the cheapest edits that turn one graph into another.

    Inserting or deleting a node or an edge costs 1, and so does changing a label. A
    self-loop is an edge. Changes of features, weights and positions cost their square,
    relative to their usual size in the two graphs.

    Graphs of up to about 12 nodes are solved exactly, unless they have positions that
    are registered. Larger ones get the cheapest edits that a quick search finds.

    Parameters
    ----------
    source, target : graph
        Anything that :func:`~skgraphembed.as_graphs` takes.
    costs : dict, default=None
        Other costs for "node_insertion", "node_deletion", "node_substitution",
        "edge_insertion", "edge_deletion" or "edge_substitution". A number for a
        substitution multiplies the costs above. A function prices the labels instead:
        it gets a dict of them by name or column, or for a substitution the old and the
        new one, which differ.
    registration : {"none", "translation", "scale", "rigid", "similarity", \
"affine"}, default="similarity"
        The change of all the positions at once that is free.
    reflection : bool, default=True
        Whether a registration that turns may also mirror.
    max_nodes : int, default=5000
        Larger graphs are refused.

    Returns
    -------
    EditPath
        The distance, the node map, the edits, and whether they are proved the cheapest.

    Examples
    --------
    >>> import networkx as nx
    >>> from skgraphembed.matching import edit_path
    >>> path = edit_path(nx.complete_graph(3), nx.path_graph("abc"))
    >>> [operation for operation, *_ in path.edits]
    ['edge_deletion']
    >>> costs = {"node_insertion": 5}
    >>> edit_path(nx.path_graph(2), nx.path_graph(3), costs=costs).distance
    6.0
    """
    graphs, collection = _collect(
        [source, target],
        ["source", "target"],
        costs,
        registration,
        reflection,
        max_nodes,
    )
    data, model = np.argsort(collection.rank())
    (found,) = Model(collection, model, is_target=model == 1).edits(np.array([data]))

    ids = [node_ids(graph) for graph in graphs]
    nodes = [[ids[k][i] for i in collection.order[k]] for k in (data, model)]
    edges = [
        [(own[i], own[j]) for i, j in collection.ends[k]]
        for k, own in zip((data, model), nodes, strict=True)
    ]
    pairs, edits = [], []
    for carrier, changes, names in (
        ("node", found.nodes, nodes),
        ("edge", found.edges, edges),
    ):
        for theirs, ours, cost in _fates(changes, *names):
            old, new = (theirs, ours) if model == 1 else (ours, theirs)
            if old is None or new is None:
                edit = "insertion" if old is None else "deletion"
                edits.append((f"{carrier}_{edit}", old, new, cost))
                continue
            if carrier == "node":
                pairs.append((old, new))
            if cost:
                edits.append((f"{carrier}_substitution", old, new, cost))
    edits.sort(key=lambda edit: OPERATIONS.index(edit[0]))
    place = {name: index for index, name in enumerate(ids[0])}
    pairs.sort(key=lambda pair: place[pair[0]])
    return EditPath(found.distance, pairs, edits, found.proved_optimal)


def _distances(
    jobs: list[tuple[int, bool, np.ndarray]], collection: Collection
) -> list[float]:
    """Return the distances between each job's model graph and its other graphs."""
    return [
        edits.distance
        for model, is_target, others in jobs
        for edits in Model(collection, model, is_target).edits(others)
    ]


def pairwise_distances(
    X: Graphs,
    Y: Graphs | None = None,
    *,
    costs: Costs = None,
    registration: str = "similarity",
    reflection: bool = True,
    max_nodes: int = engine.MAX_NODES,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> np.ndarray:
    """Compute the graph edit distance between each pair of graphs.

    Each is that of :func:`edit_path`: exact for small graphs, else an upper bound.

    Parameters
    ----------
    X : iterable of graphs
        Anything that :func:`~skgraphembed.as_graphs` takes.
    Y : iterable of graphs, default=None
        By default `X`.
    costs, registration, reflection, max_nodes
        As in :func:`edit_path`.
    n_jobs : int, default=None
        The number of workers.
    verbose : int, default=0
        Whether to show a progress bar.

    Returns
    -------
    ndarray of shape (n_graphs_X, n_graphs_Y)
        From each of `X` to each of `Y`. They are symmetric if the costs are.

    Examples
    --------
    >>> import networkx as nx
    >>> from skgraphembed.matching import pairwise_distances
    >>> pairwise_distances([nx.path_graph(4), nx.cycle_graph(4), nx.path_graph(3)])
    array([[0., 1., 2.],
           [1., 0., 3.],
           [2., 3., 0.]])
    """
    groups = {"X": list_samples(X)} | ({} if Y is None else {"Y": list_samples(Y, "Y")})
    names = [
        f"{name}[{i}]" for name, group in groups.items() for i in range(len(group))
    ]
    samples = [sample for group in groups.values() for sample in group]
    _, collection = _collect(samples, names, costs, registration, reflection, max_nodes)
    is_source = np.arange(len(samples)) < len(groups["X"])
    is_target = ~is_source | (Y is None)
    is_mirrored = Y is None and collection.is_symmetric

    # Of two graphs the later in rank is the model, whichever side it was given on.
    rank, jobs = collection.rank(), []
    for model, size in enumerate(collection.sizes):
        n_at_once = 1 + _CHUNK_CELLS // (size + _OVERHEAD_NODES) ** 2
        for as_target, wanted in [
            (True, is_source & is_target[model]),
            (False, is_target & is_source[model] & (not is_mirrored)),
        ]:
            others = np.flatnonzero(wanted & (rank < rank[model]))
            chunks = chunk_slices(len(others), n_at_once)
            jobs += [(model, as_target, others[chunk]) for chunk in chunks]
    results = map_chunks(
        _distances,
        jobs,
        collection,
        chunk_size=1,
        n_jobs=n_jobs,
        verbose=verbose,
        label="Matching",
    )
    distances = np.zeros((is_source.sum(), is_target.sum()))
    first_target = is_target.argmax()
    for (model, as_target, others), values in zip(jobs, results, strict=True):
        sources, targets = (others, model) if as_target else (model, others)
        distances[sources, targets - first_target] = values
    return distances + distances.T if is_mirrored else distances


def median_graph(
    X: Graphs,
    *,
    costs: Costs = None,
    registration: str = "similarity",
    reflection: bool = True,
    max_nodes: int = engine.MAX_NODES,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Graph:
    """Return the set median: the graph with the least total distance to the others.

    Parameters
    ----------
    X : iterable of graphs
        Anything that :func:`~skgraphembed.as_graphs` takes.
    costs, registration, reflection, max_nodes, n_jobs, verbose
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
        costs=costs,
        registration=registration,
        reflection=reflection,
        max_nodes=max_nodes,
        n_jobs=n_jobs,
        verbose=verbose,
    )
    return graphs[distances.sum(axis=1).argmin()]
