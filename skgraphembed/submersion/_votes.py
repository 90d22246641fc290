"""Pooling what the nodes of each graph say."""

import numpy as np
from scipy.special import softmax

VOTES = "majority", "mean", "product"
TINY = np.finfo(float).tiny


def graph_means(values: np.ndarray, offsets: np.ndarray, empty: object) -> np.ndarray:
    """Average the rows of each graph; a graph without nodes gets `empty`."""
    sizes = np.diff(offsets)
    filled = sizes > 0
    if len(values) == len(sizes) and filled.all():
        return values
    means = np.full((len(sizes), *values.shape[1:]), empty, dtype=float)
    means[filled] = (np.add.reduceat(values, offsets[:-1][filled]).T / sizes[filled]).T
    return means


def pool_votes(
    posterior: np.ndarray, offsets: np.ndarray, vote: str, empty: np.ndarray
) -> np.ndarray:
    """Pool node posteriors, (n_nodes, n_classes), into a probability for each graph.

    Under "majority" one more vote outweighs any difference in the mean posterior, so
    the most probable class is the majority's, and the mean only breaks ties.
    """
    sizes = np.maximum(np.diff(offsets), 1)[:, None]
    if vote == "product":
        logs = np.log(np.maximum(posterior, TINY))
        logs = graph_means(logs, offsets, np.log(np.maximum(empty, TINY)))
        return softmax(sizes * logs, axis=1)
    mean = graph_means(posterior, offsets, empty)
    if vote == "mean" or sizes.max() == 1:
        return mean
    ballots = posterior.argmax(axis=1)[:, None] == np.arange(posterior.shape[1])
    share = graph_means(ballots.astype(float), offsets, 0)
    return ((sizes - 1) * share + mean) / sizes
