"""What "auto" means: a fit's plan, and the number of components in a pool.

Choices compare the code lengths of held-out graphs, so parameters need no charge.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..graph import Graph
from ..matching._engine import BRISK, POLISH
from ._alignment import search_budget
from ._description_length import EntropyPenalty
from ._em import Plan, State, realign
from ._encoding import Encoder

MOST_COMPONENTS = 16  # Of a class. Each costs an alignment in every prediction.
GRAPHS_PER_COMPONENT = 2.4  # With fewer, a graph has no others to be held out from.
# Clustering sets a graph's own supergraph, less its fold, against whole ones.
_N_FOLDS, _CLUSTERING_FOLDS = 4, 12
_ANNEALED_NODES = 12  # A search finds the best map of smaller graphs without help.
# A pool costs the square of its size, so it is large only if clusters are the result.
_SINGLE_POOL, _POOL, _CLUSTERING_POOL, _POOL_PER_COMPONENT = 24, 32, 96, 8
_POOLED_NODES, _POOL_DECAY = 40, 0.75  # Larger graphs get smaller pools, by this power.
# A graph is outsized if it has so many times the nodes of the others, and over so many.
_OUTSIZED, _LEAST_OUTSIZED = 4, 40
# Numbers of components to try past the best so far. Noisier fits need more.
_PATIENCE, _DOUBTFUL_PATIENCE, _CLUSTERING_PATIENCE = 1, 2, 3
_LONE_WEIGHT = 0.5  # The graphs that a component counts for, when its only one is out.
# What more components gain by luck, in nats a node. From edges alone: within a class,
# and among clusters. Otherwise it grows with the nodes.
_LUCKY_EDGES, _LUCKY_EDGE_CLUSTERS = 0.4, 0.11
_LUCK_PER_NODE, _LUCKY_CLUSTERS = 1 / 140, 0.25


def find_outsized(
    graphs: Sequence[Graph], params: dict[str, Any], n_known: int = 0
) -> np.ndarray:
    """The indices of graphs that each dwarf the rest, and a model of `n_known` nodes.

    Most of such a graph recurs in no other. As clutter it would set a supergraph's
    size and density, which would then fit none of its graphs.
    """
    sizes = np.array([graph.n_nodes for graph in graphs])
    order, n_kept = np.argsort(sizes), len(sizes)
    if params["correspondence"] not in ("index", "ids"):
        wanted = params.get("n_components", 1)
        while n_kept > max(2, 1 if wanted == "auto" else wanted):
            second, first = sizes[order[n_kept - 2 : n_kept]]
            if first <= max(_OUTSIZED * max(second, n_known), _LEAST_OUTSIZED):
                break
            n_kept -= 1
    return order[n_kept:]


def plan_fit(
    encoder: Encoder, graphs: Sequence[Graph], params: dict[str, Any], clustering: bool
) -> Plan:
    """Decide how to fit one mixture to `graphs`, under an estimator's `params`."""
    budget, wanted = search_budget(encoder), params.get("n_components", 1)
    wanted = None if wanted == "auto" else wanted
    size = float(np.mean([graph.n_nodes for graph in graphs]))
    searched = encoder.correspondence == "search"
    anneal = budget == BRISK and size >= _ANNEALED_NODES

    pool = _SINGLE_POOL if wanted == 1 else _CLUSTERING_POOL if clustering else _POOL
    pool = int(pool * min(_POOLED_NODES / max(size, 1), 1) ** _POOL_DECAY)
    luck = 0.0
    if searched and anneal:
        luck = _LUCKY_EDGE_CLUSTERS if clustering else _LUCKY_EDGES
    elif searched and clustering:
        luck = min(size * _LUCK_PER_NODE, _LUCKY_CLUSTERS)
    return Plan(
        budget=budget,
        penalty=EntropyPenalty(params["entropy"], params["complexity"]),
        max_iter=params["max_iter"],
        tol=params["tol"],
        n_jobs=params["n_jobs"],
        svd=searched and params["solver"] == "svd",
        n_folds=_CLUSTERING_FOLDS if clustering else _N_FOLDS,
        anneal=anneal,
        relax=searched and params["init"] == "relaxation",
        pool_size=max(pool, _POOL_PER_COMPONENT * (wanted or 1)),
        vote=searched and budget == BRISK,
        doubtful=searched and anneal,
        clustering=clustering,
        n_components=wanted,
        slack=size * luck,
    )


def held_out_fit(state: State) -> np.ndarray:
    """Each member's held-out log-likelihood, with the weight of its supergraph."""
    others = state.statistics.n_graphs[state.component[state.members]] - 1
    weight = np.maximum(others, _LONE_WEIGHT) / max(len(others) - 1, 1)
    return state.held_out[state.members] + np.log(weight)


def choose_components(
    merge: Callable[[int], State], n_graphs: int, plan: Plan
) -> State:
    """Merge a pool of `n_graphs` into ever more supergraphs, and pick a number.

    Of those that fit about as well as the best, the most tell a class best. That is not
    so where maps from edges alone are in doubt: luck then looks like a cluster.
    """
    if plan.n_components:
        return merge(min(plan.n_components, n_graphs))
    most = max(int(n_graphs / GRAPHS_PER_COMPONENT), 1)
    fits: list[np.ndarray] = []
    states = []
    numbers = sorted({min(2**k, most) for k in range(MOST_COMPONENTS.bit_length())})
    patience = _DOUBTFUL_PATIENCE if plan.doubtful else _PATIENCE
    if plan.clustering:
        numbers, patience = list(range(1, most + 1)), _CLUSTERING_PATIENCE
    for number in numbers:
        states.append(state := merge(number))
        for _ in range(2 if plan.doubtful else 1):
            realign(state, POLISH)
        fit = held_out_fit(state)
        # A graph that is alone in its cluster cannot be held out of it.
        alone = state.statistics.n_graphs[state.component[state.members]] == 1
        fits.append(np.where(alone, fits[-1], fit) if fits else fit)
        best = max(fits, key=np.sum)
        good = [k for k, fit in enumerate(fits) if not wins(best - fit, plan.slack)]
        chosen = good[0 if plan.doubtful else -1]
        if len(fits) - chosen > patience:
            break
    return states[chosen]


def wins(gain: np.ndarray, margin: float) -> bool:
    """Whether the mean `gain` exceeds a `margin` by a standard error."""
    return bool(gain.mean() > margin + gain.std() / np.sqrt(len(gain)))
