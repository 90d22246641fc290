"""The heuristics of the supergraphs. A trial is one fit.

Classes are scored by accuracy, clusters by the adjusted Rand index, and a recovered
model by one less the mean error of its edge probabilities.
"""

from functools import cache, partial

import networkx as nx
import numpy as np
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import train_test_split

from benchmarks._common import data_path, shuffle_nodes
from benchmarks._noise import NOISE
from benchmarks.ablation.matching import damaged
from benchmarks.supergraph import POSITIONS, recover
from skgraphembed import Graph, SupergraphClassifier, SupergraphMixture
from skgraphembed.datasets import load_gxl, load_tu, make_graph_classes
from skgraphembed.graph import object_array
from skgraphembed.matching import _engine
from skgraphembed.supergraph import (
    _attributes,
    _clustering,
    _edge_prior,
    _em,
    _initialization,
    _likelihood,
    _model_selection,
    _pilots,
    _pool,
)


@cache
def load(name):
    if name == "GREC":
        data = load_gxl(data_path("iam.zip") / "GREC", positions=["x", "y"])
    else:
        data = load_tu(data_path("tu", f"{name}.zip"), positions=POSITIONS.get(name))
    return shuffle_nodes(data.data), data.target


def real(name, n_classes, n_each, seed, bare=False):
    """Up to `n_each` graphs from each of some classes."""
    (X, y), rng = load(name), np.random.default_rng(seed)
    classes = rng.permutation(np.unique(y))[:n_classes]
    rows = np.concatenate(
        [rng.permutation(np.flatnonzero(y == c))[:n_each] for c in classes]
    )
    return object_array(Graph(g.adjacency) if bare else g for g in X[rows]), y[rows]


def planted(n_graphs, seed, **shape):
    return make_graph_classes(n_graphs, random_state=seed, **shape)


def networks(n_graphs, seed):
    """Damaged copies of three small worlds."""
    rng, y = np.random.RandomState(seed), np.arange(n_graphs) % 3
    worlds = [
        nx.to_numpy_array(nx.watts_strogatz_graph(24, 4, 0.3, rng)) for _ in range(3)
    ]
    return object_array(damaged(worlds[kind], rng, 0.15)[1] for kind in y), y


def with_noise(name, seed):
    X, y = planted(84, seed, n_classes=3, n_nodes=18, deletion=0.05, jitter=0.05)
    return NOISE[name](X, np.random.default_rng(seed)), y


def with_rare_kinds(seed):
    """Two common kinds, and six of five graphs each."""
    X, y = planted(2000, seed, n_classes=8, n_nodes=12, keep_positions=True)
    kept = (y < 2) | (np.arange(len(y)) < 40)
    return X[kept], y[kept]


def classify(data, seed):
    X, y = data(seed)
    X, new, y, truth = train_test_split(
        X, y, test_size=0.5, stratify=y, random_state=seed
    )
    return SupergraphClassifier(random_state=seed).fit(X, y).score(new, truth)


def stream(by_class, data, seed):
    X, y = data(seed)
    X, new, y, truth = train_test_split(
        X, y, test_size=0.5, stratify=y, random_state=seed
    )
    model, order = SupergraphClassifier(random_state=seed), np.arange(len(y))
    for rows in np.array_split(np.argsort(y, kind="stable") if by_class else order, 10):
        model.partial_fit(X[rows], y[rows], classes=np.unique(y))
    return model.score(new, truth)


def cluster(n_components, data, seed):
    X, y = data(seed)
    mixture = SupergraphMixture(n_components, random_state=seed)
    return adjusted_rand_score(y, mixture.fit_predict(X))


def kinds_found(seed):
    """The share of the kinds that are the commonest in some cluster."""
    X, y = with_rare_kinds(seed)
    labels = SupergraphMixture(random_state=seed).fit_predict(X)
    return len({np.bincount(y[labels == k]).argmax() for k in set(labels)}) / 8


def recovered(rarest_node, rarest_edge, seed):
    return 1 - recover(seed, 30, rarest_node, rarest_edge)[0]


def trials(count, trial, *arguments):
    return lambda first: [partial(trial, *arguments, first + k) for k in range(count)]


BARE_CLASSES = {
    "Planted": trials(12, classify, partial(planted, 160)),
    "small worlds": trials(12, classify, partial(networks, 160)),
    "MUTAG's edges": trials(12, classify, partial(real, "MUTAG", 2, 125, bare=True)),
}
BARE_CLUSTERS = {
    "Planted, clusters": trials(
        12, cluster, "auto", partial(planted, 48, n_nodes=24, jitter=0.05)
    ),
}
RECOVERY = {
    "recovery": trials(6, recovered, 0.8, 0.7),
    "noisy recovery": trials(10, recovered, 0.7, 0.6),
}
CLASSES = {
    "Letter-high": trials(16, classify, partial(real, "Letter-high", 8, 150)),
    "COIL-DEL": trials(16, classify, partial(real, "COIL-DEL", 20, 39)),
    "GREC": trials(16, classify, partial(real, "GREC", 22, 20)),
    "MUTAG": trials(16, classify, partial(real, "MUTAG", 2, 125)),
}
CLUSTERS = {
    "Letter-high, clusters": trials(
        24, cluster, "auto", partial(real, "Letter-high", 4, 40)
    ),
    "GREC, clusters": trials(24, cluster, "auto", partial(real, "GREC", 6, 25)),
    "GREC, 6 clusters": trials(24, cluster, 6, partial(real, "GREC", 6, 25)),
    "clean points, clusters": trials(
        24,
        cluster,
        "auto",
        partial(planted, 90, n_classes=3, n_nodes=12, keep_positions=True),
    ),
    "points, clusters": trials(
        24,
        cluster,
        "auto",
        partial(planted, 60, n_nodes=20, jitter=0.3, keep_positions=True),
    ),
}
# Here the index is 1 for one cluster, and 0 for more.
ONE_CLUSTER = {
    "one Planted class": trials(
        12, cluster, "auto", partial(planted, 30, n_classes=1, n_nodes=24)
    ),
    "one letter": trials(24, cluster, "auto", partial(real, "Letter-high", 1, 60)),
    "one point set": trials(
        24,
        cluster,
        "auto",
        partial(planted, 40, n_classes=1, n_nodes=20, jitter=0.3, keep_positions=True),
    ),
}
BATCHES = {
    f"{name} in {'sorted ' * by_class}batches": trials(12, stream, by_class, data)
    for by_class in (False, True)
    for name, data in {
        "noisy points": partial(
            planted, 900, n_classes=3, n_nodes=5, jitter=0.7, keep_positions=True
        ),
        "Letter-high": partial(real, "Letter-high", 8, 150),
        "COIL-DEL": partial(real, "COIL-DEL", 10, 39),
        "MUTAG": partial(real, "MUTAG", 2, 125),
    }.items()
}
NOISY = {
    name: trials(8, classify, partial(with_noise, name))
    for name in ("spring layout", "32 features", "8 labels")
}
RARE = {"rare kinds": trials(8, kinds_found)}
BARE, COUNTS = BARE_CLASSES | BARE_CLUSTERS | RECOVERY, CLUSTERS | ONE_CLUSTER
DATA = BARE | CLASSES | COUNTS | BATCHES | NOISY | RARE


def nothing(*_, **__):
    return None


def search_quickly(problems, _, given, search=_engine.search_edges):
    return search(problems, _engine.QUICK_EDGES, given)


SWITCHES = {
    "spare pools": (RECOVERY, _initialization, "_SPARE_POOLS", 0),
    "annealing": (BARE, _em, "anneal", nothing),
    "the penalty on matches": (BARE, _em, "_MATCH_PENALTY", 0),
    "less noise for weak structure": (BARE, _em, "_STRONG_STRUCTURE", 1e-9),
    "EM on the pool": (BARE, _initialization, "run_em", lambda state: [state]),
    "cycle consistency": (BARE, _pool, "_VOTING_ROUNDS", 0),
    "the thorough search": (BARE, _engine, "search_edges", search_quickly),
    "the slack for lucky edges": (BARE_CLASSES, _model_selection, "_LUCKY_EDGES", 0),
    "the prior by common neighbours": (BARE | CLASSES, _edge_prior, "_LEVEL_SCALE", 0),
    "the cap on clutter": (CLASSES, _likelihood, "_CLUTTER_PER_GRAPH", np.inf),
    "the floor on similarities": (CLUSTERS | BARE_CLUSTERS, _pool, "_FAILED_PAIRS", 0),
    "reassigning": (CLUSTERS, _clustering, "_reassigned", lambda state: state),
    "merging variants": (COUNTS, _clustering, "_merge_variants", lambda state: state),
    "seeds of new kinds": (RARE, _clustering, "_NOVEL", np.inf),
    "scaling for clusters": (CLUSTERS, _pilots, "_LEFT_BY_SCALING", 0),
    "the slack for lucky clusters": (COUNTS, _model_selection, "_LUCKY_CLUSTERS", 0),
    "the tests of guides": (NOISY | CLASSES, _pilots, "choose_hurdles", lambda *_: {}),
    "the floor for tied values": (CLUSTERS, _attributes, "_HIGHEST_FLOOR", 0),
    "new components in later batches": (BATCHES, _initialization, "MOST_COMPONENTS", 1),
    "sparing classes of one mode in batches": (
        BATCHES,
        _initialization,
        "_UNDIVIDED_GRAPHS",
        np.inf,
    ),
}
