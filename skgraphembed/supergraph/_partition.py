"""Dividing graphs among supergraphs: too many are grown, and the weakest dissolved."""

import numpy as np

from ._alignment import Aligned, all_pairs
from ._training import MODEL_CELLS, Training

T = dict(pool=96, most=12, per=3, z=1.0, dbg=0)


def _plant_seeds(state: Training, pool: np.ndarray, n_seeds: int) -> None:
    """Start supergraphs from graphs that those before them explain badly."""
    sizes = state.batch.sizes[pool]
    reference = state.batch.unstructured()[pool]
    explained, n_scored = np.full(len(pool), -np.inf), 0
    for _ in range(n_seeds):
        free = np.flatnonzero(state.owner[pool] < 0)
        if n_new := state.n_models - n_scored:
            new = state.statistics.take(np.arange(n_scored, state.n_models))
            scores = state.solve(all_pairs(pool[free], n_new), new).log_likelihood
            excess = scores.reshape(n_new, -1).max(axis=0) - reference[free]
            explained[free] = np.maximum(explained[free], excess / (sizes[free] + 1))
            # Not the very worst, which is an outlier more often than a new kind.
            seed = free[np.argsort(explained[free], kind="stable")[len(free) // 16]]
        else:
            seed = np.argsort(sizes, kind="stable")[2 * len(pool) // 3]
        n_scored = state.n_models
        state.seed(pool[[seed]], np.array([state.n_models]))


class _Scores:
    """Each member's log-likelihood under each supergraph, learned without it."""

    def __init__(self, state: Training) -> None:
        self.state, self.graphs = state, state.members
        n_graphs = state.statistics.n_graphs
        self.own = state.owner[self.graphs] == np.arange(len(n_graphs))[:, None]
        self.table = self.own * state.held_out[self.graphs]
        self.aligned: Aligned | None = None
        if len(n_graphs) > 1:
            problems = all_pairs(self.graphs, len(n_graphs))
            self.aligned = state.solve(problems[~self.own.ravel()])
            self.table[~self.own] = self.aligned.log_likelihood
        self.weights = np.maximum(n_graphs[:, None] - self.own, 0.5)

    def mixed(self, models: np.ndarray) -> np.ndarray:
        """Each member's log-likelihood under the mixture of some of the supergraphs."""
        weights = self.weights[models]
        terms = self.table[models] + np.log(weights / weights.sum(axis=0))
        return np.logaddexp.reduce(terms, axis=0)

    def survivors(self, n_dropped: int) -> np.ndarray:
        """The supergraphs left when those that would be missed least are dropped."""
        models = np.arange(len(self.table))
        for _ in range(n_dropped):
            young = np.flatnonzero(self.state.base.n_graphs[models] == 0)
            totals = [self.mixed(np.delete(models, k)).sum() for k in young]
            models = np.delete(models, young[np.argmax(totals)])
        return models

    def reassign(self, models: np.ndarray) -> bool:
        """Move each member to the best of `models`, and say whether any moved."""
        state = self.state
        terms = (self.table + np.log(self.weights))[models]
        target, owner = models[terms.argmax(axis=0)], state.owner[self.graphs]
        # Each supergraph keeps its most loyal graph, so that none is left empty.
        loyalty = np.where(self.own[models], terms - terms.max(axis=0), -np.inf)
        anchors = loyalty.argmax(axis=1)[self.own[models].any(axis=1)]
        target[anchors] = owner[anchors]
        moving = np.flatnonzero(target != owner)
        if self.aligned is not None and len(moving):
            rows = (~self.own).cumsum().reshape(self.own.shape) - 1
            aligned = self.aligned.take(rows[target[moving], moving])
            state.attach(self.graphs[moving], target[moving], aligned)
        if len(models) < state.n_models:
            state.keep(models)
        return bool(len(moving))


def _n_seeds(state: Training, pool: np.ndarray) -> int:
    wanted = state.options.n_components
    cells = (2 * state.batch.sizes[pool].mean() + 1) ** 2 * state.batch.edges.shape[1]
    most = min(len(pool) // T["per"], int(4 * MODEL_CELLS / cells))
    if isinstance(wanted, str):
        return max(min(most, T["most"] - state.n_models), 0 if state.n_models else 1)
    missing = wanted - state.n_models
    return min(max(missing, min(most, 3 * missing * (wanted > 1))), len(pool))


def partition(state: Training, graphs: np.ndarray) -> Training:
    """Put `graphs` in supergraphs, starting as many new ones as the options ask for.

    The supergraphs are found on a sample of bounded size, which the rest then join.
    """
    wanted, n_old = state.options.n_components, state.n_models
    graphs = state.rng.permutation(graphs)
    pool = graphs[
        : T["pool"] if isinstance(wanted, str) else max(T["pool"], 24 * wanted)
    ]
    _plant_seeds(state, pool, _n_seeds(state, pool))
    state.absorb(pool[state.owner[pool] < 0])

    if state.n_models > 1:
        fewest = max(
            n_old, 1 if isinstance(wanted, str) else min(wanted, state.n_models)
        )
        state = _dissolve(state, fewest, search=isinstance(wanted, str))
    state.absorb(graphs[len(pool) :])
    return state


def _dissolve(state: Training, fewest: int, search: bool) -> Training:
    """Drop supergraphs down to the `fewest`; if `search`, keep the best on the way."""
    path: list[tuple[np.ndarray, Training]] = []
    while True:
        state.realign()
        scores, n_models = _Scores(state), state.n_models
        if search:
            path.append((scores.mixed(np.arange(n_models)), state.snapshot()))
            best = int(np.argmax([fit.sum() for fit, _ in path]))
            if T["dbg"]:
                print(
                    n_models,
                    path[-1][0].mean().round(2),
                    state.statistics.n_graphs,
                    state.statistics.m,
                )
            if n_models == fewest or not any(
                _as_good(fit, path[best][0]) for fit, _ in path[-2:]
            ):
                state = [s for fit, s in path if _as_good(fit, path[best][0])][-1]
                break
        elif n_models == fewest:
            break
        scores.reassign(scores.survivors(min(max(n_models // 3, 1), n_models - fewest)))

    for _ in range(0 if state.n_models == 1 else 1 if search else 5):
        if not _Scores(state).reassign(np.arange(state.n_models)):
            break
        state.realign()
    return state


def _as_good(fit: np.ndarray, best: np.ndarray) -> bool:
    """Whether a mean log-likelihood is within a standard error of the best."""
    shortfall = best - fit
    return bool(shortfall.mean() <= T["z"] * shortfall.std() / np.sqrt(len(fit)))
