"""The embedder on plain tables: accuracy, partial_fit, and an iteration's cost."""

import argparse
from unittest.mock import patch

import numpy as np
from sklearn import datasets
from sklearn.model_selection import (
    RepeatedStratifiedKFold,
    StratifiedKFold,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks._common import print_table, timed
from skgraphembed import SubmersionEmbedder
from skgraphembed.submersion import _objective
from tests.submersion.helper import numpy_interpolate, numpy_pull_back


def spirals(n, turns, noise):
    rng, y = np.random.default_rng(0), np.arange(n) % 2
    angles = 2 * np.pi * turns * np.sqrt(rng.random(n))
    points = angles * np.exp(1j * (angles + np.pi * y))
    return np.c_[points.real, points.imag] + rng.normal(0, noise, (n, 2)), y


def accuracy(quick):
    tables = {
        "digits": datasets.load_digits(return_X_y=True),
        "wine": datasets.load_wine(return_X_y=True),
        "breast cancer": datasets.load_breast_cancer(return_X_y=True),
        "moons": datasets.make_moons(600, noise=0.2, random_state=0),
        "circles": datasets.make_circles(600, noise=0.12, factor=0.5, random_state=0),
        "spirals, 1 turn": spirals(600, 1, 0.5),
        "spirals, 2 turns": spirals(600, 2, 0.5),
        "overlapping blobs": datasets.make_blobs(600, centers=10, random_state=0),
        "shells in 10 dimensions": datasets.make_hastie_10_2(1000, random_state=0),
    }
    folds = RepeatedStratifiedKFold(n_repeats=1 if quick else 3, random_state=0)
    models = SubmersionEmbedder(), make_pipeline(StandardScaler(), SVC())
    rows = []
    for name, (X, y) in tables.items():
        ours, peer = (100 * cross_val_score(m, X, y, cv=folds).mean() for m in models)
        rows.append([name, ours, peer, round(ours - peer, 2)])
    print_table(
        "% right, 5-fold; the target is -1.5 or better on all but the last two",
        ["table", "SubmersionEmbedder", "standardised RBF SVC", "difference"],
        rows,
    )


def batches(quick):
    tables = {
        "digits": datasets.load_digits(return_X_y=True),
        "40,000 x 40": datasets.make_classification(
            4000 if quick else 40_000, 40, n_informative=12, n_classes=5, random_state=0
        ),
    }
    rows = []
    for name, (X, y) in tables.items():
        train, test = next(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y))
        streamed = SubmersionEmbedder()
        for batch in np.array_split(train, 10):
            streamed.partial_fit(X[batch], y[batch], classes=np.unique(y))
        models = SubmersionEmbedder().fit(X[train], y[train]), streamed
        rows.append([name, *(100 * m.score(X[test], y[test]) for m in models)])
    print_table("% right", ["table", "fit", "partial_fit, 10 batches"], rows)


def iteration(quick):
    """Time fits of two lengths.

    Nodes that are surely right are skipped, so overlapping classes are the worst case.
    """
    rng, n = np.random.default_rng(0), 10_000 if quick else 60_000
    y, noise = np.arange(n) % 10, rng.standard_normal((n, 300), dtype=np.float32)
    X, apart = (noise + gap * np.eye(10, 300, dtype=np.float32)[y] for gap in (2.5, 5))
    maps = rng.standard_normal((300, 200), dtype=np.float32)

    def seconds_each(X, n_iter, repeat):
        models = (
            SubmersionEmbedder(20, max_iter=k, tol=0, calibrate=False)
            for k in (2, 2 + n_iter)
        )
        short, long = (timed(model.fit, X, y, repeat=repeat)[1] for model in models)
        return (long - short) / n_iter

    SubmersionEmbedder().fit(X[:100], y[:100])  # compiles
    products = timed(lambda: (X @ maps).T @ X, repeat=5)[1]
    compiled, easy = seconds_each(X, 28, repeat=2), seconds_each(apart, 15, repeat=2)
    twins = {"interpolate": numpy_interpolate, "pull_back": numpy_pull_back}
    with patch.multiple(_objective, **twins):
        plain = seconds_each(X, 4, repeat=1)
    print_table(
        f"One iteration on {n:,} x 300, 10 classes, d = 20; the target is 1.5",
        ["work", "seconds", "ratio to the products"],
        [
            ["the two float32 matrix products", products, 1.0],
            ["an iteration, classes overlapping", compiled, compiled / products],
            ["the same, with NumPy in place of numba", plain, plain / products],
            ["an iteration, classes nearly apart", easy, easy / products],
        ],
    )


def main():
    parts = {part.__name__: part for part in (accuracy, batches, iteration)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--quick", action="store_true", help="smaller runs")
    args = parser.parse_args()
    for name in args.only:
        parts[name](args.quick)


if __name__ == "__main__":
    main()
