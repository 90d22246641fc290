"""The TU suite's data and folds, and GraKeL's kernels under an SVC."""

import numpy as np
from grakel import kernels
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skgraphembed.datasets import fetch_tu

from ._common import data_path, shuffle_nodes

OUTER = StratifiedKFold(10, shuffle=True, random_state=0)
INNER = StratifiedKFold(3, shuffle=True, random_state=0)
C_VALUES = (0.1, 1, 10, 100)


def load(name):
    positions = [0, 1, 2] if name == "BZR" else None
    bunch = fetch_tu(name, positions=positions, data_home=data_path())
    return shuffle_nodes(bunch.data), bunch.target


def fold_scores(model, X_train, y_train, X_test, y_test):
    """A model's accuracy in the inner search, and on the test part."""
    inner = cross_val_score(model, X_train, y_train, cv=INNER).mean()
    return inner, model.fit(X_train, y_train).score(X_test, y_test)


def labelled(graphs):
    """Give GraKeL the graphs with their node labels, or degrees if they have none."""
    result = []
    for graph in graphs:
        rows = graph.adjacency.tolil().rows
        if graph.labels is None:
            labels = [len(row) for row in rows]
        else:
            labels = graph.labels.ravel().tolist()
        result.append([dict(enumerate(rows)), dict(enumerate(labels))])
    return result


def _attributed(graphs):
    """Give GraKeL the graphs with standardised features and positions."""
    tables = [
        np.hstack([part for part in (g.features, g.positions) if part is not None])
        for g in graphs
    ]
    scaler = StandardScaler().fit(np.vstack(tables))
    return [
        [graph.adjacency.toarray(), dict(enumerate(scaler.transform(table)))]
        for graph, table in zip(graphs, tables, strict=True)
    ]


def _assignment_features(kernel):
    """Write WL-OA's histograms in unary, so that intersections are dot products."""
    counts = sparse.csr_array(kernel.X)
    return sparse.hstack([counts > k for k in range(int(counts.max()))], dtype=float)


def _propagation_features(kernel):
    return DictVectorizer().fit_transform(
        {f"{t} {key}": n for t, bins in steps.items() for key, n in bins.items()}
        for steps in kernel.X
    )


def _gram(kernel, data, features=None):
    """Compute a normalised Gram matrix.

    WL-OA and propagation visit every pair of graphs in Python, which takes hours
    on the suite. One sparse product of the features that GraKeL extracted gives
    the same matrix, as is checked on a sample. Timings never take this route.
    """
    if features is None:
        gram = kernel.fit_transform(data)
    else:
        expected = kernel.fit_transform(data[:20])
        sample = features(kernel)
        np.testing.assert_allclose((sample @ sample.T).toarray(), expected)
        table = features(kernel.fit(data)).tocsr()
        gram = (table @ table.T).toarray()
    norms = np.sqrt(np.maximum(gram.diagonal(), 1e-12))
    return gram / np.outer(norms, norms)


def _grams(graphs):
    data = labelled(graphs)
    for depth in (1, 3, 5):
        yield f"WL {depth}", _gram(kernels.WeisfeilerLehman(n_iter=depth), data)
        kernel = kernels.WeisfeilerLehmanOptimalAssignment(n_iter=depth, sparse=True)
        yield f"WL-OA {depth}", _gram(kernel, data, _assignment_features)
    matrices = [
        [graph.adjacency.toarray(), labels]
        for graph, (_, labels) in zip(graphs, data, strict=True)
    ]
    yield "shortest-path", _gram(kernels.ShortestPath(), matrices)
    for steps in (2, 5):
        kernel = kernels.Propagation(t_max=steps, random_state=0)
        yield f"propagation {steps}", _gram(kernel, matrices, _propagation_features)
    if graphs[0].features is not None or graphs[0].positions is not None:
        data = _attributed(graphs)
        for width in (1, 4):
            kernel = kernels.PropagationAttr(w=width, random_state=0)
            gram = _gram(kernel, data, _propagation_features)
            yield f"propagation-attributes {width}", gram


def peer_scores(graphs, y):
    """Score every kernel and C: (inner accuracy, test accuracy) for each fold."""
    scores = {}
    for name, gram in _grams(graphs):
        for train, test in OUTER.split(y, y):
            fitting, testing = gram[np.ix_(train, train)], gram[np.ix_(test, train)]
            for C in C_VALUES:
                svc = SVC(C=C, kernel="precomputed")
                scores.setdefault(f"{name} C={C}", []).append(
                    fold_scores(svc, fitting, y[train], testing, y[test])
                )
    return scores
