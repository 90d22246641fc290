"""Shape classification and retrieval on MPEG-7 CE-Shape-1 B.

Each split trains on 10 shapes of each class and tests on the other 10. Every step has
its default settings. Those of the features were chosen inside the training half of one
further split, and the last column scores the other half of that split. The embedder's
defaults were also tried on node histograms of all the shapes, so for the vote that half
is not unseen.
"""

import argparse
import time
from functools import cache

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from benchmarks._common import data_path, print_table, shuffle_nodes
from skgraphembed import Graph, SubmersionEmbedder, SubmersionNeighbors
from skgraphembed.datasets import fetch_mpeg7
from skgraphembed.features import (
    Codebook,
    ContourFragments,
    DistanceHistogram,
    ShapeContext,
)
from skgraphembed.graph import object_array
from skgraphembed.preprocessing import ContourGraph, SkeletonGraph

DEVELOPMENT_SEED = 1000
PAPER = [
    ["Paper: submersions", "81.57 +- 0.79"],
    ["Paper: shape contexts + SVM", "77.55 +- 2.39"],
    ["Paper: skeletal contexts + SVM", "79.91 +- 1.78"],
]
WORDS = Codebook(random_state=0)
FRAGMENT_WORDS = Codebook(2000, pooling="max", random_state=0)


@cache
def silhouettes():
    shapes = fetch_mpeg7(data_home=data_path(), download_if_missing=False)
    order = np.argsort([str(name) for name in shapes.filenames])
    return shapes.data[order], shapes.target[order]


@cache
def outlines():
    images, y = silhouettes()
    return shuffle_nodes(ContourGraph().fit_transform(images)), y


class SkeletalContext:
    """The skeletal context of Xie, Heng and Shah, at each node of the medial axis.

    It is a log-polar histogram of the outline, whose unit is the node's radius. Angles
    start from the direction to the centre.
    """

    RING_EDGES, N_SECTORS = (1.25, 2, 3.5, 6), 12

    def fit_transform(self, contours):
        skeletons = shuffle_nodes(SkeletonGraph().fit_transform(silhouettes()[0]))
        return object_array(map(self._describe, skeletons, contours, strict=True))

    def _describe(self, skeleton, contour):
        outline, nodes = (graph.positions @ [1, 1j] for graph in (contour, skeleton))
        offsets = outline - nodes[:, None]
        turns = np.angle(offsets * (outline.mean() - nodes[:, None]).conj()) / (
            2 * np.pi
        )
        sectors = np.round(self.N_SECTORS * turns).astype(int) % self.N_SECTORS
        rings = np.searchsorted(self.RING_EDGES, abs(offsets) / skeleton.features)
        cells = np.eye(self.N_SECTORS * (len(self.RING_EDGES) + 1))
        return Graph(features=cells[rings * self.N_SECTORS + sectors].mean(axis=1))


@cache
def described(step):
    """Steps that describe each graph alone learn nothing, so all splits share them."""
    return step().fit_transform(outlines()[0])


def split(y, seed):
    rng = np.random.default_rng(seed)
    members = np.array([rng.permutation(np.flatnonzero(y == c)) for c in np.unique(y)])
    return members[:, :10].ravel(), members[:, 10:].ravel()


def embedded(X, y, train, test):
    model = SubmersionEmbedder(vote="majority", random_state=0)
    return model.fit(X[train], y[train]).score(X[test], y[test])


@cache
def word_table(step, codebook, seed):
    X, (train, _) = described(step), split(outlines()[1], seed)
    return clone(codebook).fit(X[train]).transform(X)


def streamed_table(step, codebook, seed):
    """Each of the 10 batches holds 7 classes, which is the hard order."""
    X, (train, _) = described(step), split(outlines()[1], seed)
    codebook = clone(codebook)
    for batch in np.split(train, 10):
        codebook.partial_fit(X[batch])
    return codebook.transform(X)


def support_vectors(X, y, train, test):
    """The paper's one-against-all SVM, its Gaussian kernel's width cross-validated."""
    squared = cdist(X, X[train], "sqeuclidean")
    best = None
    for gamma in (0.3, 1, 3):
        kernel = np.exp(-gamma * squared / squared[train].mean())
        svm = OneVsRestClassifier(SVC(kernel="precomputed"))
        search = GridSearchCV(svm, {"estimator__C": [10, 100]}, cv=3)
        search.fit(kernel[train], y[train])
        if best is None or search.best_score_ > best[0]:
            best = search.best_score_, search.score(kernel[test], y[test])
    return best[1]


def retrieved(X, y, train, test):
    """The share of a query's 10 classmates among its 20 nearest training shapes."""
    model = SubmersionNeighbors(SubmersionEmbedder(random_state=0), n_candidates=None)
    _, nearest = model.fit(X[train], y[train]).kneighbors(X[test], 20)
    return 2 * np.mean(y[train][nearest] == y[test, None])


def bullseye(X, y):
    """The share of a shape's class, itself included, among its 40 nearest shapes."""
    nearest = np.argsort(cdist(X, X, "correlation"), axis=1)[:, :40]
    return 2 * np.mean(y[nearest] == y[:, None])


# name: (description, samples for a seed, how they are scored, target)
METHODS = {
    "vote": (
        "10-bin histograms, majority vote over nodes",
        lambda seed: described(DistanceHistogram),
        embedded,
        81.57,
    ),
    "words": (
        "DistanceHistogram, Codebook",
        lambda seed: word_table(DistanceHistogram, WORDS, seed),
        embedded,
        86,
    ),
    "words-streamed": (
        "  with Codebook.partial_fit",
        lambda seed: streamed_table(DistanceHistogram, WORDS, seed),
        embedded,
        "within 1",
    ),
    "fragments": (
        "ContourFragments, Codebook(2000, max)",
        lambda seed: word_table(ContourFragments, FRAGMENT_WORDS, seed),
        embedded,
        97.2,
    ),
    "fragments-streamed": (
        "  with Codebook.partial_fit",
        lambda seed: streamed_table(ContourFragments, FRAGMENT_WORDS, seed),
        embedded,
        "within 1",
    ),
    "retrieval": (
        "  supervised half bullseye (SubmersionNeighbors)",
        lambda seed: word_table(ContourFragments, FRAGMENT_WORDS, seed),
        retrieved,
        "",
    ),
    "contexts": (
        "ShapeContext, Codebook, SVM",
        lambda seed: np.sqrt(word_table(ShapeContext, WORDS, seed)),
        support_vectors,
        "",
    ),
    "skeletal": (
        "SkeletonGraph, skeletal contexts, Codebook, SVM",
        lambda seed: np.sqrt(word_table(SkeletalContext, WORDS, seed)),
        support_vectors,
        79.91,
    ),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parts = [*METHODS, "bullseye"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--quick", action="store_true", help="one split, two methods")
    args = parser.parse_args()
    if args.quick:
        args.only, args.splits = ["words", "fragments"], 1

    y, rows = outlines()[1], []
    for name, (title, samples, score, target) in METHODS.items():
        if name in args.only:
            start = time.process_time()
            *scores, unseen = (
                100 * score(samples(seed), y, *split(y, seed))
                for seed in [*range(args.splits), DEVELOPMENT_SEED]
            )
            seconds = (time.process_time() - start) / (args.splits + 1)
            mean = f"{np.mean(scores):.2f} +- {np.std(scores):.2f}"
            rows.append([title, mean, target, seconds, unseen])
    print_table(
        f"MPEG-7: % right, mean and standard deviation over {args.splits} splits",
        ["method", "%", "target", "CPU s a split", "held-out half"],
        rows + [[*row, "", "", ""] for row in PAPER],
    )
    if "bullseye" in args.only:
        pairs = [(DistanceHistogram, WORDS), (ContourFragments, FRAGMENT_WORDS)]
        print_table(
            "Bullseye score over all 1,400 shapes, without labels",
            ["node features", "%"],
            [
                [step.__name__, 100 * bullseye(word_table(step, words, 0), y)]
                for step, words in pairs
            ],
        )


if __name__ == "__main__":
    main()
