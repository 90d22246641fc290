"""What any mixture over graphs says of new graphs."""

from typing import Any

import numpy as np
from scipy.special import logsumexp, softmax
from sklearn.base import ClusterMixin


class MixtureMixin(ClusterMixin):
    """Predictions and scores, from the joint log-likelihood of graph and component."""

    def _log_joint(self, X: Any) -> np.ndarray:
        raise NotImplementedError

    def predict(self, X: Any) -> np.ndarray:
        """Find each graph's most probable component.

        Parameters
        ----------
        X : iterable of graphs
            The graphs.

        Returns
        -------
        ndarray of shape (n_graphs,)
            Indices into `supergraphs_`.
        """
        return self._log_joint(X).argmax(axis=1)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Compute the posterior of each component, which is not calibrated.

        Parameters
        ----------
        X : iterable of graphs
            The graphs.

        Returns
        -------
        ndarray of shape (n_graphs, n_components)
            Rows sum to one.
        """
        return softmax(self._log_joint(X), axis=1)

    def score_samples(self, X: Any) -> np.ndarray:
        """Compute each graph's log-likelihood under the mixture.

        Parameters
        ----------
        X : iterable of graphs
            The graphs.

        Returns
        -------
        ndarray of shape (n_graphs,)
            Log-likelihoods, in nats.
        """
        return logsumexp(self._log_joint(X), axis=1)

    def score(self, X: Any, y: Any = None) -> float:
        """Compute the mean log-likelihood.

        Parameters
        ----------
        X : iterable of graphs
            The graphs.
        y : None
            Ignored.

        Returns
        -------
        float
            The mean of `score_samples`.
        """
        return float(self.score_samples(X).mean())
