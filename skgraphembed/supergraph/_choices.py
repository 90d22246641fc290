"""What "auto" means for registration and correspondence, found on a pilot sample."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from .._utils import check_limit
from ..graph import Graph, Schema
from ._encoding import Encoding, node_ids, ranks
from ._model import estimate, fit_prior, log_likelihood
from ._statistics import Statistics, tally
from ._training import Options, Training

# What a richer transform must save, in nats per node: a search gains this by luck.
_MARGIN = 0.5
_N_SHUFFLES = 12


def _sample(
    y: np.ndarray, n_classes: int, n_each: int, rng: np.random.Generator
) -> np.ndarray:
    """Up to `n_each` graphs from each of the largest classes, which take turns."""
    order = rng.permutation(len(y))
    counts = np.minimum(np.bincount(y), n_each) + rng.random(y.max() + 1)
    order = order[np.isin(y[order], np.argsort(-counts)[:n_classes])]
    rank = ranks(y[order])
    return order[np.argsort(rank, kind="stable")[: np.count_nonzero(rank < n_each)]]


def _pilot_fit(
    graphs: Sequence[Graph], encoding: Encoding, options: Options
) -> np.ndarray:
    """The held-out log-likelihoods of `graphs`, after a quarter of them seed models."""
    state = Training(
        encoding.encode(graphs), encoding, options, np.random.default_rng(0)
    )
    seeds, others = np.split(np.arange(len(graphs)), [(len(graphs) + 3) // 4])
    state.seed(seeds, seeds)
    state.absorb(others)
    state.realign("polish")
    return state.held_out[others]


def _choose_registration(
    graphs: Sequence[Graph], pilot: Sequence[Graph], plain: Encoding, options: Options
) -> Encoding:
    """The simplest transform that no richer one beats by a clear margin."""
    best, best_fit = plain, _pilot_fit(pilot, plain, options)
    margin = _MARGIN * np.mean([graph.n_nodes for graph in pilot])
    for kind in ("translation", "similarity", "affine"):
        if kind == "affine" and best is plain:
            break
        nodes = Encoding.fit(graphs, plain.schema, kind).nodes
        encoding = plain._replace(nodes=nodes, registration=kind)
        fit = _pilot_fit(pilot, encoding, options)
        saving = fit - best_fit
        if saving.mean() > margin + saving.std() / np.sqrt(len(saving)):
            best, best_fit = encoding, fit
    return best


def _names(
    graphs: Sequence[Graph], correspondence: str
) -> tuple[int, tuple[Hashable, ...] | None]:
    """The number of nodes in the given correspondence, and any ids of theirs."""
    if correspondence != "index" and any(graph.node_ids for graph in graphs):
        counts = Counter(name for graph in graphs for name in node_ids(graph))
        shared = len(graphs) == 1 or len(counts) <= 0.75 * counts.total()
        if correspondence == "ids" or shared:
            return len(counts), tuple(counts)
    return max(graph.n_nodes for graph in graphs), None


def _beats_shuffling(
    graphs: Sequence[Graph], y: np.ndarray, encoding: Encoding, rng: np.random.Generator
) -> bool:
    """Whether the given correspondence fits clearly better than shuffles of it do."""
    batch, directed = encoding.encode(graphs), encoding.schema.directed
    classes, y = np.unique(y, return_inverse=True)
    owner = np.arange(len(graphs)).repeat(batch.sizes)
    keys, fits, prior = batch.keys, [], None
    for _ in range(1 + _N_SHUFFLES):
        statistics = Statistics.zeros(encoding, len(classes), encoding.n_fixed)
        tally(statistics, batch, keys, np.arange(len(graphs)), y, directed)
        prior = prior or fit_prior(statistics, encoding)
        model = estimate(statistics, prior, encoding)
        fits.append(statistics.n_graphs @ log_likelihood(statistics, model, directed))
        keys = keys[np.argsort(owner + rng.random(len(owner)))]
    given, *shuffled = fits
    return bool(given > np.mean(shuffled) + 4 * np.std(shuffled) + 1)


def choose_encoding(
    graphs: Sequence[Graph],
    y: np.ndarray,
    schema: Schema,
    registration: str,
    correspondence: str,
    max_nodes: int,
    options: Options,
    rng: np.random.Generator,
) -> Encoding:
    """Fit the encoding that all classes share; `y` has each graph's class index."""
    encoding = Encoding.fit(graphs, schema, registration.replace("auto", "none"))
    n_fixed, ids = _names(graphs, correspondence)
    if correspondence in ("index", "ids"):
        check_limit("X", n_fixed, "distinct nodes", "max_nodes", max_nodes)
        encoding = encoding._replace(
            correspondence=correspondence, n_fixed=n_fixed, ids=ids
        )

    repeated = np.bincount(y).max() > 1
    pilot = [graphs[i] for i in _sample(y, 2, 24 // min(y.max() + 1, 2), rng)]
    if registration == "auto" and schema.n_dimensions and repeated:
        encoding = _choose_registration(graphs, pilot, encoding, options)
    if correspondence != "auto" or not 0 < n_fixed <= max_nodes:
        return encoding

    given = encoding._replace(correspondence="ids", n_fixed=n_fixed, ids=ids)
    fixed = ids is not None or all(graph.n_nodes == n_fixed for graph in graphs)
    if not repeated:
        # Nothing can be tested, so it is kept where a search might lose the classes.
        shapes = {tuple(np.sort(np.diff(g.adjacency.indptr))) for g in graphs}
        keep = fixed and (len(shapes) < len(graphs) or bool(encoding.edges.varies[0]))
    else:
        tested = _sample(y, int(np.clip(1e6 // n_fixed**2, 1, 16)), 64, rng)
        keep = _beats_shuffling([graphs[i] for i in tested], y[tested], given, rng)
        # An order can tell something and still be no correspondence, as when nodes are
        # listed from left to right. But a search also lines up the noise in the edges.
        if keep and (encoding.has_node_attributes or not fixed):
            nodes, edges = np.mean([(g.n_nodes, g.n_edges) for g in pilot], axis=0)
            margin = nodes + edges / 10 if fixed else -nodes / 2
            kept, searched = (_pilot_fit(pilot, e, options) for e in (given, encoding))
            keep = bool(np.mean(searched - kept) < margin)
    return given._replace(correspondence="auto") if keep else encoding
