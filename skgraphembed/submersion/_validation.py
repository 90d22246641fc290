"""What fits on part of the training graphs say of the rest."""

from typing import Any, NamedTuple

import numpy as np

from .._utils import chunk_slices, deal_folds, fair_sample
from ._fit import Settings, train
from ._subsampling import Nodes

_N_FOLDS = 3
# Calibration has few parameters, so it needs only a sample, and a part of that scored.
_SAMPLED_GRAPHS, _SCORED_GRAPHS = 4096, 1000
_CHUNK_NODES = 1024
# Narrow vectors are validated if there are graphs enough to tell, and fits are cheap.
_VALIDATED_GRAPHS, _VALIDATED_CELLS = 100, 30_000
_GOOD_ENOUGH = 0.03  # A Brier score that leaves too little to gain.
_SHORT_RUN = 2  # Iterations that barely leave the discriminants, for noisy classes.
_COOL_RUN, _COOLING, _WARM = 12, 3, 2  # Iterations, at a third of a warm temperature.


class HeldOut(NamedTuple):
    """Nodes, a graph after a graph, and what a model that had not seen them said."""

    nodes: Nodes  # whose weights take in those of the classes
    opinions: np.ndarray  # as from `Scores.opinions`

    def brier_score(self) -> float:
        """The mean squared error of the posteriors."""
        errors = self.opinions[:, :-1].copy()
        errors[np.arange(len(errors)), self.nodes.labels] -= 1
        return float(np.average((errors**2).sum(axis=1), weights=self.nodes.weights))


def cross_validate(
    nodes: Nodes, class_weights: np.ndarray, settings: Settings
) -> HeldOut | None:
    """Score enough graphs to calibrate on; None if no class has a graph to spare."""
    graphs, first = np.unique(nodes.graphs, return_index=True)
    nodes = nodes.of_graphs(graphs[fair_sample(nodes.labels[first], _SAMPLED_GRAPHS)])
    if (folds := _folds(nodes)).max() < 0:
        return None
    n_graphs = len(np.unique(nodes.graphs[folds >= 0]))
    n_needed = -(-_N_FOLDS * _SCORED_GRAPHS // n_graphs)
    return _hold_out(
        nodes, np.where(folds < n_needed, folds, -1), class_weights, settings
    )


def choose_length(
    nodes: Nodes, class_weights: np.ndarray, settings: Settings, *, may_cool: bool
) -> tuple[Settings, HeldOut | None]:
    """Choose on held-out graphs how long to train on narrow node vectors.

    With more components than columns, the maps can follow a spiral, but they can as
    well follow noise. With `may_cool`, a lower temperature is tried too. It suits
    classes that differ in spread, where stretching the maps adds no evidence.
    """
    (n_nodes, width), folds = nodes.vectors.shape, _folds(nodes)
    if (
        width >= settings.n_components
        or n_nodes * len(class_weights) > _VALIDATED_CELLS
        or len(np.unique(nodes.graphs[folds >= 0])) < _VALIDATED_GRAPHS
    ):
        return settings, None
    candidates: list[dict[str, Any]] = [{"max_iter": _SHORT_RUN}]
    if may_cool and settings.temperature > _WARM:
        candidates += [
            {"max_iter": _COOL_RUN, "temperature": settings.temperature / _COOLING}
        ]
    chosen, best = settings, _hold_out(nodes, folds, class_weights, settings)
    for changes in candidates:
        if best.brier_score() > _GOOD_ENOUGH:
            trial = settings._replace(**changes)
            held_out = _hold_out(nodes, folds, class_weights, trial)
            if held_out.brier_score() < best.brier_score():
                chosen, best = trial, held_out
    return chosen, best


def _folds(nodes: Nodes) -> np.ndarray:
    """The fold of each node's graph."""
    _, first, graphs = np.unique(nodes.graphs, return_index=True, return_inverse=True)
    return deal_folds(nodes.labels[first], _N_FOLDS)[graphs]


def _hold_out(
    nodes: Nodes, folds: np.ndarray, class_weights: np.ndarray, settings: Settings
) -> HeldOut:
    settings = settings._replace(solver="lbfgs", verbose=0)
    opinions = np.zeros((len(folds), len(class_weights) + 1))
    for fold in range(folds.max() + 1):
        kept, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        model, _ = train(nodes.take(kept), class_weights, settings)
        for chunk in chunk_slices(len(held), _CHUNK_NODES):
            opinions[held[chunk]] = model.score(nodes.vectors[held[chunk]]).opinions()
    scored = nodes.take(rows := np.flatnonzero(folds >= 0))
    weights = scored.weights * class_weights[scored.labels]
    return HeldOut(scored._replace(weights=weights), opinions[rows])
