"""Digits: the submersion paper's table 1, and comparisons with an SVC and with NCA.

The split is the standard one. The embedder's defaults were developed on the first
50,000 training digits, and scored on the other 10,000.
"""

import argparse
from functools import cache

import numpy as np
from scipy import linalg
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import (
    KNeighborsClassifier,
    NearestNeighbors,
    NeighborhoodComponentsAnalysis,
)
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import SVC

from benchmarks._common import data_path, print_table, timed
from skgraphembed import SubmersionEmbedder, SubmersionNeighbors
from skgraphembed.datasets import fetch_mnist
from skgraphembed.features import (
    Codebook,
    DistanceHistogram,
    OrientationHistogram,
    ProjectionHistogram,
)
from skgraphembed.preprocessing import ContourGraph

N_DIRECTIONS = 9


@cache
def split(features, n_train):
    """Training table, its digits, test table, its digits."""
    images, y = fetch_mnist(
        data_home=data_path(), download_if_missing=False, return_X_y=True
    )
    step = features()
    train = step.fit_transform(images[:n_train])
    return train, y[:n_train], step.transform(images[60_000:]), y[60_000:]


def paper_features():
    """The paper's 312 values: 200 words of contour histograms, and four profiles."""
    words = ContourGraph(step=2), DistanceHistogram(), Codebook(200, random_state=0)
    return make_union(make_pipeline(*words), ProjectionHistogram())


def scatters(X, y):
    """The covariance between the classes, and that within them."""
    means = np.stack([X[y == digit].mean(axis=0) for digit in range(10)])[y]
    return np.cov(means.T), np.cov((X - means).T)


def lda(X, y):
    return LinearDiscriminantAnalysis().fit(X, y).scalings_[:, :N_DIRECTIONS]


def mmc(X, y):
    """Maximum margin criterion: leading eigenvectors of the scatters' difference."""
    between, within = scatters(X, y)
    return linalg.eigh(between - within)[1][:, -N_DIRECTIONS:]


def nda(X, y, n_neighbors=5, n_anchors=10_000):
    """Nonparametric discriminant analysis.

    The between-class scatter is that of digits about the mean of their nearest digits
    in other classes, weighted towards the boundaries. It is summed over `n_anchors`.
    """
    between = np.zeros((X.shape[1],) * 2)
    for digit in range(10):
        own, others = X[y == digit], X[y != digit]
        anchors = own[: n_anchors // 10]
        inside = NearestNeighbors().fit(own).kneighbors(anchors, n_neighbors + 1)[0]
        outside, near = NearestNeighbors().fit(others).kneighbors(anchors, n_neighbors)
        reach = np.stack([inside[:, -1], outside[:, -1]])
        offsets = anchors - others[near].mean(axis=1)
        between += offsets.T * (reach.min(axis=0) / reach.sum(axis=0)) @ offsets
    within = scatters(X, y)[1]
    within += 1e-6 * np.diag(within.diagonal() + within.diagonal().mean())
    return linalg.eigh(between, within)[1][:, -N_DIRECTIONS:]


def paper(quick):
    X, y, X_test, y_test = split(paper_features, 5000 if quick else 60_000)
    model = SubmersionNeighbors().fit(X, y)
    rows = [
        ["Submersions, retrieval", 100 * model.score(X_test, y_test), 96.12, ">= 97"],
        ["Submersions, posterior", 100 * model.embedder_.score(X_test, y_test), "", ""],
    ]
    # The two blocks come in different units, which MMC and NDA's neighbours would feel.
    blocks = X[:, :200], X[:, 200:]
    units = np.concatenate([[b.var(axis=0).sum() ** 0.5] * b.shape[1] for b in blocks])
    X, X_test = X / units, X_test / units
    for method, published in (lda, 87.52), (mmc, 86.92), (nda, 88.39):
        directions = method(X, y)
        nearest = KNeighborsClassifier(1).fit(X @ directions, y)
        right = 100 * nearest.score(X_test @ directions, y_test)
        rows.append([f"{method.__name__.upper()} + 1-NN", right, published, ""])
    header = ["method", "% right", "paper", "target"]
    print_table(f"The paper's features, {len(y):,} training digits", header, rows)


def compare(name, peer, n_train, targets):
    X, y, X_test, y_test = split(OrientationHistogram, n_train)
    SubmersionEmbedder().fit(X[:100], y[:100]).predict(X[:1])  # compiles
    results = []
    for model, repeat in (SubmersionEmbedder(), 2), (peer, 1):
        _, fit = timed(model.fit, X, y, repeat=repeat)
        predicted, predict = timed(model.predict, X_test, repeat=repeat)
        results.append([100 * np.mean(predicted != y_test), fit, predict])
    ours, theirs = np.array(results)
    print_table(
        f"OrientationHistogram, {len(y):,} training digits",
        ["method", "% wrong", "fit, s", "predict, s"],
        [
            ["SubmersionEmbedder", *ours],
            [name, *theirs],
            ["ratio", *(theirs / ours)],
            ["target", *targets],
        ],
    )


def svc(quick):
    targets = "<= 0.6", "ratio >= 5", "ratio >= 100"
    compare("RBF SVC", SVC(), 5000 if quick else 60_000, targets)


def nca(quick):
    peer = make_pipeline(
        NeighborhoodComponentsAnalysis(20, random_state=0), KNeighborsClassifier(1)
    )
    targets = "ratio >= 2", "ratio >= 10", ""
    compare("NCA (20 dimensions) + 1-NN", peer, 1000 if quick else 5000, targets)


def main():
    parts = {part.__name__: part for part in (paper, svc, nca)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--quick", action="store_true", help="fewer training digits")
    args = parser.parse_args()
    for name in args.only:
        parts[name](args.quick)


if __name__ == "__main__":
    main()
