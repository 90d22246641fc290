"""The default embedder's ridge regression, as a classifier by itself."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from skgraphembed import SubmersionEmbedder


class RidgeAlone(ClassifierMixin, BaseEstimator):
    """Takes the class with the highest score, which ignores the priors."""

    def fit(self, X, y):
        return self.take(SubmersionEmbedder(max_iter=0, calibrate=False).fit(X, y))

    def take(self, embedder):
        self.embedder_, self.classes_ = embedder, embedder.classes_
        return self

    def decision_function(self, X):
        table = self.embedder_.fingerprint_.transform(X)
        scores = self.embedder_._ridge.predict(table)
        return scores[:, 0] - 0.5 if len(self.classes_) == 2 else scores

    def predict(self, X):
        scores = self.decision_function(X)
        return self.classes_[
            (scores > 0) * 1 if scores.ndim == 1 else np.argmax(scores, 1)
        ]
