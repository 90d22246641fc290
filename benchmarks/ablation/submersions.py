"""The heuristics of the embedder. A trial is one split, scored by accuracy."""

from functools import cache, partial

import numpy as np
from sklearn import datasets
from sklearn.model_selection import train_test_split

from benchmarks.ablation.supergraphs import load, real, trials
from benchmarks.tables import spirals
from skgraphembed import SubmersionEmbedder
from skgraphembed._utils import rank_in_group
from skgraphembed.features import NeighborhoodFeatures, SubtreeHistogram
from skgraphembed.ridge import _evidence
from skgraphembed.submersion import (
    _embedder,
    _fit,
    _inputs,
    _objective,
    _subsampling,
    _validation,
    _whitening,
)


def accuracy(data, seed, **params):
    X, y = data()
    X, new, y, truth = train_test_split(
        X, y, test_size=0.4, stratify=y, random_state=seed
    )
    return SubmersionEmbedder(calibrate=False, **params).fit(X, y).score(new, truth)


def splits(count, data, *arguments, **options):
    return trials(count, accuracy, cache(partial(data, *arguments, **options)))


def few_shot(name, n_each, seed):
    X, y = real(name, 8, 8, seed)
    known = rank_in_group(y) < n_each
    model = SubmersionEmbedder(calibrate=False).fit(X[known], y[known])
    return model.score(X[~known], y[~known])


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
SPLITS = {"MUTAG": 20, "ENZYMES": 10, "PROTEINS": 10, "NCI1": 4}
GRAPHS = {name: splits(count, load, name) for name, count in SPLITS.items()}
UNSCORED = {
    f"{name}, unscored": trials(
        count, partial(accuracy, features=NeighborhoodFeatures()), partial(load, name)
    )
    for name, count in SPLITS.items()
}
FEW = {
    f"{name}, 2 a class": trials(20, few_shot, name, 2)
    for name in ("MSRC_9", "COIL-RAG")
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
DATA = NARROW | GRAPHS | UNSCORED | FEW | TABLES


def n_graphs(nodes):
    return len(np.unique(nodes.graphs))


SWITCHES = {
    "the search over max_iter": (
        NARROW,
        _embedder,
        "choose_length",
        lambda _, __, settings, **___: (settings, None),
    ),
    "the cooler run in that search": (NARROW, _validation, "_WARM", np.inf),
    "the short run in that search": (NARROW, _validation, "_SHORT_RUN", _fit._MAX_ITER),
    "sampling nodes that are alike": (UNSCORED, _inputs, "_NODES_WORTH", 1e6),
    "the effective sample size": (
        UNSCORED,
        _subsampling.Nodes,
        "effective_count",
        n_graphs,
    ),
    "weighing the views": (GRAPHS | FEW, _evidence, "_N_UPDATES", 0),
    "stretching the scores": (GRAPHS | FEW, _whitening, "_MOST_EMPHASIS", 1),
    "the noise on the scores": (GRAPHS | FEW, _whitening, "_SCORE_NOISE", 0),
    "skipping settled nodes": (
        GRAPHS | TABLES,
        _objective,
        "_NEGLIGIBLE",
        0,
    ),
    "clipping columns": (GRAPHS | TABLES, _whitening, "_CLIP_MARGIN", 1e6),
}
