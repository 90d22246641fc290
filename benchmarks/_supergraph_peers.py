"""Classifiers to set beside the supergraphs, and the cross-validation they share."""

import time

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from skgraphembed.matching import pairwise_distances


def splits(y, n_folds=10):
    """The first `n_folds` of ten stratified folds, or of fewer if classes are small."""
    n_splits = min(10, np.unique(y, return_counts=True)[1].min())
    folds = StratifiedKFold(n_splits, shuffle=True, random_state=0).split(y, y)
    return list(folds)[:n_folds]


def cross_validate(model, X, y, n_folds=10):
    """The accuracy, and the mean seconds that a fold's fit and predict take."""
    right, seconds = [], []
    for train, test in splits(y, n_folds):
        start = time.perf_counter()
        right.extend(clone(model).fit(X[train], y[train]).predict(X[test]) == y[test])
        seconds.append(time.perf_counter() - start)
    return np.mean(right), np.mean(seconds)


def node_count():
    """A Gaussian model of the logarithm of the node count alone."""
    counts = FunctionTransformer(lambda X: np.log1p([[g.n_nodes] for g in X]))
    return make_pipeline(counts, GaussianNB())


def median_accuracy(X, y, n_folds=10):
    """That of the class whose set median is nearest in edit distance."""
    distances, right = pairwise_distances(X), []
    for train, test in splits(y, n_folds):
        members = [train[y[train] == label] for label in np.unique(y)]
        medians = [own[distances[np.ix_(own, own)].sum(1).argmin()] for own in members]
        right.extend(y[medians][distances[np.ix_(test, medians)].argmin(1)] == y[test])
    return np.mean(right)


class NearestBarycenter(ClassifierMixin, BaseEstimator):
    """The class whose fused Gromov-Wasserstein barycentre, by POT, is nearest."""

    def __init__(self, max_iter=100):
        self.max_iter = max_iter

    def _parts(self, graph):
        return self.scaler_.transform(graph.positions), graph.adjacency.toarray()

    def fit(self, X, y):
        from ot.gromov import fgw_barycenters

        self.scaler_ = StandardScaler().fit(np.vstack([g.positions for g in X]))
        self.classes_, self.centers_ = np.unique(y), []
        for label in self.classes_:
            points, structures = zip(*map(self._parts, X[y == label]), strict=True)
            size = round(np.mean([len(p) for p in points]))
            self.centers_.append(
                fgw_barycenters(
                    size, points, structures, max_iter=self.max_iter, random_state=0
                )
            )
        return self

    def predict(self, X):
        from ot import dist
        from ot.gromov import fused_gromov_wasserstein2 as distance

        distances = [
            [distance(dist(points, p), structure, s) for p, s in self.centers_]
            for points, structure in map(self._parts, X)
        ]
        return self.classes_[np.argmin(distances, axis=1)]


def kernel_accuracies(X, y, n_folds=10):
    """The accuracy of each of GraKeL's kernels, with settings chosen on inner folds."""
    from benchmarks._tu_peer import peer_scores

    families = {}
    for name, scores in peer_scores(X, y).items():
        families.setdefault(name.split()[0], []).append(scores[:n_folds])
    accuracies = {}
    for name, settings in families.items():
        inner, outer = np.transpose(settings, (2, 1, 0))[:2]
        accuracies[name] = outer[np.arange(len(outer)), inner.argmax(axis=1)].mean()
    return accuracies
