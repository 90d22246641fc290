"""Graph classification on eight TU sets, beside GraKeL.

    python -m benchmarks.tu [--quick] [--cache FOLDER] [SET ...]   accuracy
    python -m benchmarks.tu --parts [--quick] [SET ...]            the embedder's parts
    python -m benchmarks.tu --timing [--quick]                     speed

Both sides get the same ten folds, and choose their settings in each by the same
three-fold search on its training part. Steps that never see the classes are fitted
before that search: ours on the fold's training graphs, and GraKeL's on the whole set.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

from skgraphembed import SubmersionEmbedder
from skgraphembed.features import Codebook, NeighborhoodFeatures, SubtreeHistogram

from ._common import print_table
from ._tu_parts import print_parts
from ._tu_peer import OUTER, fold_scores, load, peer_scores
from ._tu_timing import print_timings

SETS = [
    "MUTAG",
    "PTC_MR",
    "MSRC_9",
    "BZR",
    "ENZYMES",
    "IMDB-BINARY",
    "PROTEINS",
    "NCI1",
]
SUBTREE_WEIGHT = 0.55


def node_means(graphs):
    return np.array([graph.features.mean(axis=0) for graph in graphs])


def candidates(train, test):
    """The three pipelines of docs/methods/structure.md, with their settings.

    Yields a name, a classifier, and its training and test inputs.
    """
    yield "embedder", SubmersionEmbedder(random_state=0), train, test

    words = make_pipeline(
        NeighborhoodFeatures(0, context=False),
        Codebook(300, random_state=0),
        FunctionTransformer(np.sqrt),
    )
    means = make_pipeline(
        NeighborhoodFeatures(3, n_subtrees=256), FunctionTransformer(node_means)
    )
    subtrees = SubtreeHistogram(encoding="unary", normalize=True)
    words, means, subtrees = (
        (step.fit_transform(train), step.transform(test))
        for step in (words, means, subtrees)
    )

    # SVC(gamma=gamma) on the union of the two tables, with the distances found once.
    distances = [
        euclidean_distances(words[part], words[0], squared=True)
        + euclidean_distances(subtrees[part], subtrees[0], squared=True)
        * SUBTREE_WEIGHT**2
        for part in (0, 1)
    ]
    for gamma in (0.5, 1):
        kernels = [np.exp(-gamma * part) for part in distances]
        for C in (1, 3, 10):
            yield f"kernel {gamma=} {C=}", SVC(C=C, kernel="precomputed"), *kernels

    forest = ExtraTreesClassifier(200, random_state=0)
    yield "forest", forest, *map(np.hstack, zip(means, words, strict=True))


def our_scores(X, y):
    """Score every candidate: (inner accuracy, test accuracy) for each fold."""
    scores = {}
    for train, test in OUTER.split(y, y):
        for name, model, fitting, testing in candidates(X[train], X[test]):
            scores.setdefault(name, []).append(
                fold_scores(model, fitting, y[train], testing, y[test])
            )
    return scores


def searched(scores, prefix=""):
    """The mean test accuracy, in percent, of each fold's best candidate."""
    table = np.array([rows for name, rows in scores.items() if name.startswith(prefix)])
    best = table[:, :, 0].argmax(axis=0)
    return round(100 * table[best, np.arange(len(best)), 1].mean(), 2)


def cached_peer_scores(X, y, name, folder):
    if folder is None:
        return peer_scores(X, y)
    path = folder / f"{name}.npz"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        np.savez(path, **peer_scores(X, y))
    return dict(np.load(path))


def print_accuracy(names, cache):
    rows = []
    for name in names:
        X, y = load(name)
        ours, theirs = our_scores(X, y), cached_peer_scores(X, y, name, cache)
        rows.append(
            [searched(ours, prefix) for prefix in ("", "embedder", "kernel", "forest")]
            + [searched(theirs, prefix) for prefix in ("", "WL ", "WL-OA")]
        )
        print(name, *rows[-1], flush=True)
    rows.append(np.mean(rows, axis=0))
    header = ["set", "ours, searched", "SubmersionEmbedder()", "kernel", "forest"]
    header += ["GraKeL, searched", "WL", "WL-OA", "lead"]
    print_table(
        "Accuracy (%), stratified 10-fold",
        header,
        [
            [name, *(f"{x:.1f}" for x in row), f"{row[0] - row[4]:+.2f}"]
            for name, row in zip([*names, "mean"], rows, strict=True)
        ],
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("sets", nargs="*", help="by default all eight")
    parser.add_argument("--quick", action="store_true", help="MUTAG only")
    parser.add_argument("--timing", action="store_true", help="speed, not accuracy")
    parser.add_argument("--parts", action="store_true", help="the ridge alone, and `a`")
    parser.add_argument("--cache", type=Path, help="where to keep GraKeL's accuracies")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", ".*not seen in fit")  # rare atoms
    names = options.sets or (SETS[:1] if options.quick else SETS)
    if options.timing:
        print_timings(options.quick)
    elif options.parts:
        print_parts(names)
    else:
        print_accuracy(names, options.cache)


if __name__ == "__main__":
    main()
