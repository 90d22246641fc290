"""The heuristics of the embedder. A trial is one split, scored by accuracy."""

from functools import cache, partial

import numpy as np
from sklearn import datasets
from sklearn.model_selection import train_test_split

from benchmarks.ablation.supergraphs import load, trials
from benchmarks.tables import spirals
from skgraphembed import SubmersionEmbedder
from skgraphembed.features import SubtreeHistogram
from skgraphembed.submersion import (
    _embedder,
    _fit,
    _inputs,
    _objective,
    _subsampling,
    _whitening,
)


def accuracy(data, seed):
    X, y = data()
    X, new, y, truth = train_test_split(
        X, y, test_size=0.4, stratify=y, random_state=seed
    )
    return SubmersionEmbedder().fit(X, y).score(new, truth)


def splits(count, data, *arguments, **options):
    return trials(count, accuracy, cache(partial(data, *arguments, **options)))


def subtrees(name):
    X, y = load(name)
    return SubtreeHistogram().fit_transform(X), y


def wild_cells():
    X, y = datasets.load_breast_cancer(return_X_y=True)
    return np.where(np.random.default_rng(0).random(X.shape) < 0.003, 1e4 * X, X), y


def mixed(n_rows, n_columns, n_classes):
    return datasets.make_classification(
        n_rows,
        n_columns,
        n_informative=n_columns // 2,
        n_classes=n_classes,
        random_state=0,
    )


NARROW = {
    "moons": splits(20, datasets.make_moons, 600, noise=0.3, random_state=0),
    "spirals": splits(20, spirals, 600, 2, 0.5),
    "blobs": splits(20, datasets.make_blobs, 600, centers=10, random_state=0),
    "shells": splits(20, datasets.make_hastie_10_2, 1000, random_state=0),
    "8 columns": splits(20, mixed, 400, 8, 2),
    "noisy": splits(
        20, datasets.make_classification, 300, 12, flip_y=0.2, random_state=0
    ),
    "rings": splits(
        20,
        datasets.make_gaussian_quantiles,
        n_samples=900,
        n_features=5,
        random_state=0,
    ),
    "wine": splits(20, datasets.load_wine, return_X_y=True),
}
GRAPHS = {
    name: splits(count, load, name)
    for name, count in {"MUTAG": 20, "ENZYMES": 20, "PROTEINS": 20, "NCI1": 6}.items()
}
TABLES = {
    "digits": splits(10, datasets.load_digits, return_X_y=True),
    "breast cancer": splits(20, datasets.load_breast_cancer, return_X_y=True),
    "wild cells": splits(10, wild_cells),
    "60,000 rows": splits(
        3, datasets.make_blobs, 60_000, 300, centers=10, cluster_std=20, random_state=0
    ),
    "NCI1's subtrees": splits(6, subtrees, "NCI1"),
}
DATA = NARROW | GRAPHS | TABLES


def n_graphs(nodes):
    return len(np.unique(nodes.graphs))


SWITCHES = {
    "the search over max_iter": (
        NARROW,
        _embedder,
        "validate",
        lambda _, __, settings, **___: settings,
    ),
    "the cooler run in that search": (NARROW, _fit, "_WARM", np.inf),
    "the short run in that search": (NARROW, _fit, "_SHORT_RUN", _fit._MAX_ITER),
    "sampling nodes that are alike": (GRAPHS, _inputs, "_NODES_WORTH", 1e6),
    "the effective sample size": (
        GRAPHS,
        _subsampling.Nodes,
        "effective_count",
        n_graphs,
    ),
    "skipping settled nodes": (
        GRAPHS | TABLES,
        _objective,
        "_NEGLIGIBLE",
        0,
    ),
    "clipping columns": (GRAPHS | TABLES, _whitening, "_CLIP_MARGIN", 1e6),
}
