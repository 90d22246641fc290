"""Supergraphs on untidy collections: unlabelled, noisy, tiny, or to be imitated.

python -m benchmarks.supergraph_collections [--quick] [--folds N] [part ...]
"""

import networkx as nx
import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, log_loss
from sklearn.preprocessing import normalize

from benchmarks._common import data_path, print_table, shuffle_nodes, timed
from benchmarks._noise import NOISE
from benchmarks.supergraph import load, run
from skgraphembed import (
    Supergraph,
    SupergraphClassifier,
    SupergraphMixture,
    TreeUnionMixture,
)
from skgraphembed.datasets import fetch_mpeg7, load_gxl, load_tu, make_graph_classes
from skgraphembed.features import GraphFingerprint
from skgraphembed.preprocessing import SkeletonGraph


def k_means(table, n_clusters, seed):
    return KMeans(n_clusters, n_init=10, random_state=seed).fit_predict(table)


def cluster(title, X, y, n_seeds):
    n_classes, rows = len(set(y)), []
    table = normalize(GraphFingerprint().fit_transform(X))
    for seed in range(min(n_seeds, 5)):
        found, seconds = timed(SupergraphMixture(random_state=seed).fit, X)
        given = SupergraphMixture(n_classes, random_state=seed).fit(X)
        labels = found.labels_, given.labels_, k_means(table, n_classes, seed)
        scores = [adjusted_rand_score(y, own) for own in labels]
        rows.append([seed, found.n_components_, seconds, *scores])
    header = ["seed", "clusters", "seconds", "auto", "number given", "k-means, given"]
    print_table(f"{title}: adjusted Rand index", header, rows)


def symbols(n_seeds):
    X, y = load_gxl(data_path("iam.zip") / "GREC", return_X_y=True)
    X, names = shuffle_nodes(X), np.unique(y)
    for title, chosen in {
        "the first 8 classes by name": np.isin(y, names[:8]),
        "classes 1 to 8": y.astype(int) <= 8,
        "all 22 classes": np.isin(y, names),
    }.items():
        cluster(f"GREC, {title}", X[chosen], y[chosen], n_seeds)


def letters(n_seeds):
    cluster("Letter-high", *load("Letter-high"), n_seeds)


def unseen(n_seeds):
    """The first 8 classes of sets that played no part in designing the clustering."""
    shapes = fetch_mpeg7(data_home=data_path(), download_if_missing=False)
    sets = {"MPEG-7 skeletons": (shapes.data, shapes.target)}
    for name in "COIL-RAG", "MSRC_9":
        sets[name] = load_tu(data_path("tu", f"{name}.zip"), return_X_y=True)
    for name, (X, y) in sets.items():
        chosen = np.isin(y, np.unique(y)[:8])
        X = (
            SkeletonGraph(None).fit_transform(X[chosen])
            if "MPEG" in name
            else X[chosen]
        )
        cluster(name, shuffle_nodes(X), y[chosen], min(n_seeds, 3))


def noise(n_seeds):
    """Three classes of 18-node triangulations; 42 graphs train, and 90 test."""
    scores = {name: [] for name in ["nothing", *NOISE]}
    for seed in range(n_seeds):
        X, y = make_graph_classes(
            132, n_classes=3, n_nodes=18, deletion=0.05, jitter=0.05, random_state=seed
        )
        for name, own in scores.items():
            noisy = NOISE[name](X, np.random.default_rng(seed)) if name in NOISE else X
            model = SupergraphClassifier(random_state=0).fit(noisy[:42], y[:42])
            own.append(100 * model.score(noisy[42:], y[42:]))
    rows = [
        [name, np.mean(own), np.mean(scores["nothing"]) - np.mean(own)]
        for name, own in scores.items()
    ]
    print_table(f"Edges with noise, {n_seeds} seeds", ["added", "%", "cost"], rows)


def few(n_seeds):
    """Nine graphs of three classes train, and 60 test."""
    rows = []
    for name, options in {"edges": {}, "points": {"keep_positions": True}}.items():
        losses = []
        for seed in range(2 * n_seeds):
            X, y = make_graph_classes(
                69, n_classes=3, n_nodes=12, random_state=seed, **options
            )
            rng = np.random.default_rng(seed)
            for labels in y, np.append(rng.permutation(y[:9]), rng.permutation(y[9:])):
                model = SupergraphClassifier(random_state=0).fit(X[:9], labels[:9])
                losses.append(log_loss(labels[9:], model.predict_proba(X[9:])))
        rows.append([name, *np.reshape(losses, (-1, 2)).mean(axis=0), np.log(3)])
    header = ["", "true labels", "random labels", "the prior"]
    print_table("Log loss after nine graphs", header, rows)


def samples(_):
    X, y = load_tu(data_path("tu", "MUTAG.zip"), return_X_y=True)

    def degrees(graph):
        return set(
            zip(graph.labels[:, 0], np.diff(graph.adjacency.indptr), strict=True)
        )

    rows = []
    for label in np.unique(y):
        own = shuffle_nodes(X[y == label])
        model, seen = (
            Supergraph(random_state=0).fit(own),
            set().union(*map(degrees, own)),
        )
        known = [nx.Graph(graph.adjacency) for graph in own]
        model.sample()  # Compiles the kernels.
        for constrained in True, False:
            drawn, seconds = timed(model.sample, 500, constrained=constrained)
            shapes = [nx.Graph(graph.adjacency) for graph in drawn]
            shares = [
                [nx.is_connected(shape) for shape in shapes],
                [degrees(graph) <= seen for graph in drawn],
                [not any(nx.is_isomorphic(a, b) for b in known) for a in shapes],
            ]
            sizes = [np.mean([len(g) for g in graphs]) for graphs in (shapes, known)]
            rows.append([label, constrained, *np.mean(shares, 1), *sizes, seconds])
    header = ["class", "constrained", "connected", "degrees seen", "new shape"]
    header += ["nodes", "in training", "seconds"]
    print_table("500 samples of each MUTAG class", header, rows)


def trees(n_groups):
    """Groups of five MPEG-7 classes, as the forks and ends of their skeletons."""
    shapes = fetch_mpeg7(data_home=data_path(), download_if_missing=False)
    classes = np.random.default_rng(0).permutation(np.unique(shapes.target))
    scores = []
    for group in classes.reshape(-1, 5)[:n_groups]:
        chosen = np.isin(shapes.target, group)
        skeletons = SkeletonGraph(None).fit_transform(shapes.data[chosen])
        bare = [skeleton.adjacency for skeleton in skeletons]
        labels = [
            TreeUnionMixture(random_state=0).fit_predict(bare),
            TreeUnionMixture(5, random_state=0).fit_predict(bare),
            k_means(np.log([[tree.shape[0]] for tree in bare]), 5, 0),
            k_means(normalize(GraphFingerprint().fit_transform(bare)), 5, 0),
            SupergraphMixture(5, random_state=0).fit_predict(shuffle_nodes(skeletons)),
        ]
        scores.append([adjusted_rand_score(shapes.target[chosen], x) for x in labels])
    methods = [
        "TreeUnionMixture()",
        "TreeUnionMixture(5)",
        "k-means of the log size",
        "k-means of fingerprints",
        "SupergraphMixture(5), with positions and radii",
    ]
    rows = zip(methods, np.mean(scores, axis=0), np.std(scores, axis=0), strict=True)
    title = f"Shape trees, {len(scores)} groups: adjusted Rand index"
    print_table(title, ["", "mean", "deviation"], rows)


PARTS = {
    part.__name__: part
    for part in (symbols, letters, unseen, noise, few, samples, trees)
}

if __name__ == "__main__":
    run(PARTS, __doc__)
