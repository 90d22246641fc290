"""Choosing on held-out graphs how long to train on narrow node vectors.

With more components than columns, the maps can follow a spiral, but they can as well
follow noise. The training loss does not tell these apart, and such fits are cheap.
"""

from typing import Any

import numpy as np

from ._nodes import Nodes
from ._settings import Settings
from ._training import train

N_FOLDS = 3
MIN_GRAPHS = 100
MAX_NODES_TIMES_CLASSES = 30_000
# A model this good on held-out graphs has too little left to gain.
GOOD_ENOUGH = 0.03


def validate(
    nodes: Nodes, class_weights: np.ndarray, settings: Settings, *, may_cool: bool
) -> Settings:
    """Return `settings` with the best of a few run lengths, if the fit is of that kind.

    With `may_cool`, a lower temperature is tried too. It suits classes that differ in
    spread, where stretching the maps adds no evidence.
    """
    n_nodes, width = nodes.vectors.shape
    _, first, graphs = np.unique(nodes.graphs, return_index=True, return_inverse=True)
    if (
        width >= settings.n_components
        or len(first) < MIN_GRAPHS
        or n_nodes * len(class_weights) > MAX_NODES_TIMES_CLASSES
    ):
        return settings
    # Each class's graphs are dealt out to the folds in turn.
    folds = np.argsort(np.argsort(nodes.labels[first], kind="stable"))[graphs] % N_FOLDS
    weights = nodes.weights * class_weights[nodes.labels]

    def brier_score(changes: dict[str, Any]) -> float:
        trial = settings._replace(solver="lbfgs", verbose=0, **changes)
        total = 0.0
        for fold in range(N_FOLDS):
            kept, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            atlas, _ = train(nodes.take(kept), class_weights, trial)
            errors = atlas.score(nodes.vectors[held]).posterior
            errors[nodes.labels[held], np.arange(len(held))] -= 1
            total += weights[held] @ (errors**2).sum(axis=0)
        return total / weights.sum()

    best_score, best = brier_score({}), {}
    candidates: list[dict[str, Any]] = [{"max_iter": 8}, {"max_iter": 2}]
    if may_cool and settings.temperature > 2:
        candidates.append({"max_iter": 12, "temperature": settings.temperature / 3})
    for changes in candidates:
        if best_score > GOOD_ENOUGH and (score := brier_score(changes)) < best_score:
            best_score, best = score, changes
    return settings._replace(**best)
