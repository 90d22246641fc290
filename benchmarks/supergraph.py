"""Supergraphs with default settings, on planted models and three TU data sets.

python -m benchmarks.supergraph [--quick] [--folds N] [part ...]
"""

import argparse

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, roc_auc_score

from benchmarks._common import data_path, print_table, shuffle_nodes, timed
from benchmarks._supergraph_peers import (
    NearestBarycenter,
    cross_validate,
    node_count,
    splits,
)
from skgraphembed import (
    Graph,
    GraphOutlierDetector,
    Supergraph,
    SupergraphClassifier,
    SupergraphMixture,
)
from skgraphembed.datasets import load_tu, make_graph_classes

POSITIONS = {"Letter-high": [0, 1], "COIL-DEL": [0, 1], "Cuneiform": [0, 1, 2]}


def load(name):
    X, y = load_tu(
        data_path("tu", f"{name}.zip"), positions=POSITIONS[name], return_X_y=True
    )
    return shuffle_nodes(X), y


def calibration_error(confidence, right, n_bins=10):
    """The mean gap between confidence and accuracy, over bins of confidence."""
    bins = np.minimum(confidence * n_bins, n_bins - 1).astype(int)
    return np.abs(np.bincount(bins, confidence - right)).sum() / len(right)


def classify(name, n_folds):
    X, y = load(name)
    confidence, right, same, shares = [], [], [], []
    for fold, (train, test) in enumerate(splits(y, n_folds)):
        model = SupergraphClassifier(random_state=0).fit(X[train], y[train])
        probability = model.predict_proba(X[test])
        predicted = model.classes_[probability.argmax(axis=1)]
        confidence.extend(probability.max(axis=1))
        right.extend(predicted == y[test])
        if model.n_candidates_ and not fold:
            total = sum(mixture.n_components_ for mixture in model.mixtures_)
            shares, model.n_candidates_ = f"{model.n_candidates_} of {total}", None
            same = f"{np.sum(model.predict(X[test]) == predicted)} of {len(test)}"
    row = [
        fold + 1,
        np.mean(right),
        calibration_error(np.array(confidence), np.array(right)),
        cross_validate(node_count(), X, y, n_folds)[0],
        shares or "all",
        same or "",
    ]
    header = [
        "folds",
        "accuracy",
        "calibration error",
        "node count alone",
        "supergraphs aligned (fold 1)",
        "same as with all",
    ]
    print_table(name, header, [row])


def planted(n_folds):
    rows = []
    for seed in range(min(n_folds, 5)):
        X, y = make_graph_classes(random_state=seed)
        model = SupergraphClassifier(random_state=0).fit(X[:80], y[:80])
        rows.append([seed, model.score(X[80:], y[80:])])
    rows.append(["mean", np.mean([row[1] for row in rows])])
    print_table("Planted, edges only", ["seed", "accuracy"], rows)


def clustering(n_folds):
    rows = []
    for seed in range(min(n_folds, 5)):
        X, y = make_graph_classes(random_state=seed)
        mixtures = [SupergraphMixture(k, random_state=0) for k in (4, "auto")]
        labels = [mixture.fit_predict(X[:80]) for mixture in mixtures]
        rows.append([seed, *(adjusted_rand_score(y[:80], own) for own in labels)])
    rows.append(["mean", *np.mean(rows, axis=0)[1:]])
    print_table(
        "Planted, the 80 training graphs without labels",
        ["seed", "adjusted Rand index, into 4", "number not given"],
        rows,
    )


def recover(seed, n=30, rarest_node=0.8, rarest_edge=0.7):
    """Fit 200 samples of a random model; return the edge error and the node count.

    Nodes occur with probabilities from `rarest_node` to 1. Of the pairs, 15% are edges
    with probabilities from `rarest_edge` to 0.98, and the others with 0.02.
    """
    rng = np.random.default_rng(seed)
    truth = np.where(
        rng.random((n, n)) < 0.15, rng.uniform(rarest_edge, 0.98, (n, n)), 0.02
    )
    truth = np.triu(truth, 1) + np.triu(truth, 1).T
    occurs = rng.uniform(rarest_node, 1, n)
    graphs, origins = [], []
    for _ in range(200):
        edges = np.triu(rng.random((n, n)) < truth)
        origins.append(rng.permutation(np.flatnonzero(rng.random(n) < occurs)))
        graphs.append(Graph((edges | edges.T)[np.ix_(origins[-1], origins[-1])]))
    model = Supergraph(random_state=0).fit(graphs)

    votes = np.zeros((n, len(model.node_probability_)))
    for origin, matching in zip(origins, model.align(graphs[:50]), strict=False):
        votes[origin[matching.index_pairs[:, 0]], matching.index_pairs[:, 1]] += 1
    true, learned = linear_sum_assignment(votes, maximize=True)
    estimate = np.zeros((n, n))
    estimate[np.ix_(true, true)] = model.edge_probability_[np.ix_(learned, learned)]
    return np.abs(estimate - truth)[
        np.maximum(estimate, truth) > 0.1
    ].mean(), votes.shape[1]


def recovery(n_folds):
    rows = [[seed, *recover(seed)] for seed in range(min(n_folds, 5))]
    print_table("Recovery of a 30-node model", ["seed", "edge error", "nodes"], rows)


def outliers(n_folds):
    X, y = load("Letter-high")
    train, test = np.array_split(np.random.default_rng(0).permutation(len(y)), 2)
    areas = []
    for label in np.unique(y)[: 2 * n_folds]:
        detector = GraphOutlierDetector(random_state=0).fit(X[train][y[train] == label])
        areas.append(roc_auc_score(y[test] == label, detector.score_samples(X[test])))
    row = [len(areas), np.mean(areas), min(areas)]
    print_table(
        "Letter-high, one class against the rest",
        ["classes", "mean AUC", "least"],
        [row],
    )


def streaming(n_folds):
    X, y = load("Letter-high")
    scores = []
    for train, test in splits(y, n_folds):
        whole = SupergraphClassifier(random_state=0).fit(X[train], y[train])
        model = SupergraphClassifier(random_state=0)
        for batch in np.array_split(np.random.default_rng(0).permutation(train), 10):
            model.partial_fit(X[batch], y[batch], classes=whole.classes_)
        scores.append([each.score(X[test], y[test]) for each in (whole, model)])
    row = [len(scores), *np.mean(scores, axis=0)]
    print_table("Letter-high in 10 batches", ["folds", "fit", "partial_fit"], [row])


def race(title, X, y):
    """Time one fold beside POT's barycentres, after a first call has loaded both."""
    rows = []
    for name, model in [
        ("SupergraphClassifier", SupergraphClassifier(random_state=0)),
        ("POT barycentres, its defaults", NearestBarycenter()),
        ("POT barycentres, 10 iterations", NearestBarycenter(10)),
    ]:
        model.fit(X[:4], y[:4] * 0).predict(X[:1])
        rows.append([name, *cross_validate(model, X, y, 1)])
    for row in rows:
        row.append(row[2] / rows[0][2])
    print_table(title, ["", "accuracy", "fit and predict, s", "ratio"], rows)


def workers(_):
    X, y = make_graph_classes(random_state=0)
    rows = []
    for model, data, method in [
        (SupergraphClassifier(), (X[:80], y[:80]), "predict_proba"),
        (
            Supergraph(),
            (make_graph_classes(300, n_classes=1, random_state=0)[0],),
            "score_samples",
        ),
    ]:
        # Workers start, and load the compiled code, once for the life of the process.
        SupergraphClassifier(n_jobs=2).fit(X[:8], y[:8])
        SupergraphClassifier().fit(X[:8], y[:8])
        outputs, times = [], []
        for n_jobs in (1, 2):
            fit = timed(model.set_params(random_state=0, n_jobs=n_jobs).fit, *data)[1]
            output, predict = timed(getattr(model, method), X)
            outputs.append(output)
            times.append([fit, predict])
        rows.append(
            [
                type(model).__name__,
                *times[0],
                *np.divide(*times),
                np.array_equal(*outputs),
            ]
        )
    header = [
        "",
        "fit, s",
        "predict, s",
        "fit speed-up",
        "predict speed-up",
        "identical",
    ]
    print_table("Planted, n_jobs=2 against n_jobs=1", header, rows)


PARTS = {
    "letter": lambda n_folds: classify("Letter-high", n_folds),
    "cuneiform": lambda n_folds: classify("Cuneiform", n_folds),
    "coil-del": lambda n_folds: classify("COIL-DEL", n_folds),
    "planted": planted,
    "clustering": clustering,
    "recovery": recovery,
    "outliers": outliers,
    "streaming": streaming,
    "timing": lambda _: race("Letter-high, one fold", *load("Letter-high")),
    "workers": workers,
}


def run(parts, description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "parts", nargs="*", help=f"any of {', '.join(parts)}; by default all"
    )
    parser.add_argument(
        "--folds", type=int, default=10, help="the most folds or seeds to run"
    )
    parser.add_argument("--quick", dest="folds", action="store_const", const=1)
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](arguments.folds)


if __name__ == "__main__":
    run(PARTS, __doc__)
