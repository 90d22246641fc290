"""What "auto" means: a fit's plan, components, registration and correspondence.

Choices compare the code lengths of held-out graphs, so parameters need no charge.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from .._utils import check_limit, group_of_row, rank_in_group
from ..graph import Graph, Schema, given_nodes
from ..matching._engine import POLISH, THOROUGH, Registration
from ._alignment import search_budget
from ._description_length import EntropyPenalty
from ._em import Plan, State, realign
from ._encoding import Encoder
from ._likelihood import estimate, fit_prior, log_likelihood
from ._sufficient_statistics import Statistics, tally

MOST_COMPONENTS = 16  # Each costs an alignment of every graph.
_ANNEALED_NODES = 12  # A search finds the best map of smaller graphs without help.
# A pool costs the square of its size, so it is large only if clusters are the result.
_SINGLE_POOL, _POOL, _CLUSTERING_POOL, _POOL_PER_COMPONENT = 24, 32, 96, 8
_POOLED_NODES, _POOL_DECAY = 40, 0.75  # Larger graphs get smaller pools, by this power.
_REASSIGN_ROUNDS = 3  # Few graphs move after these.
_GRAPHS_PER_COMPONENT = 2.4  # With fewer, a graph has no others to be held out from.
# Numbers of components to try past the best so far. Noisier fits need more.
_PATIENCE, _DOUBTFUL_PATIENCE, _CLUSTERING_PATIENCE = 1, 2, 3
_LONE_WEIGHT = 0.5  # The graphs that a component counts for, when its only one is out.
# What more components gain by luck, in nats a node: through maps from edges alone; and
# among clusters, where it grows with the nodes up to a limit.
_LUCKY_EDGES, _LUCK_PER_NODE, _LUCKY_CLUSTERS = 0.4, 1 / 200, 0.15
_MINOR_GAIN = 0.04  # Beside large differences between clusters, small ones are noise.

_PILOT_GRAPHS, _PILOT_CLASSES = 24, 2  # Enough to tell a transform's worth.
# What a richer transform gains by luck, in nats: for each node, as it offers more maps
# to pick from; and for each parameter, which Occam's factor takes to lie at its peak.
_LUCK_OF_NODE = _LUCK_OF_PARAMETER = 0.5
_TESTED_CLASSES, _TESTED_GRAPHS, _TESTED_CELLS = 16, 64, 1e6  # Bound a shuffle's cost.
# A false alarm must be very rare. The shuffles' fits have a long tail, which a few of
# them do not show, so odds of a thousand to one come on top of their deviations.
_N_SHUFFLES, _SHUFFLE_DEVIATIONS, _SHUFFLE_ODDS = 12, 4, np.log(1000)
_GRAPHS_PER_SEED = 4  # A search needs near models, to show what it can do.
_LUCKY_EDGE = 0.1  # Nats that a search gains for each edge, by lining up its noise.
_ORDER_MARGIN = 0.5  # Nats a node by which the order of unequal graphs must win.


def plan_fit(
    encoder: Encoder, graphs: Sequence[Graph], params: dict[str, Any], clustering: bool
) -> Plan:
    """Decide how to fit one mixture to `graphs`, under an estimator's `params`.

    Clusters should be the fewest that fit, while a class is told best by the most. That
    is not so where maps from edges alone are in doubt: luck then looks like a cluster.
    """
    budget, wanted = search_budget(encoder), params.get("n_components", 1)
    size = float(np.mean([graph.n_nodes for graph in graphs]))
    searched = encoder.correspondence == "search"
    anneal = budget == THOROUGH and size >= _ANNEALED_NODES
    doubtful = anneal and searched

    pool = _SINGLE_POOL if wanted == 1 else _CLUSTERING_POOL if clustering else _POOL
    pool = int(pool * min(_POOLED_NODES / max(size, 1), 1) ** _POOL_DECAY)
    if wanted != "auto":
        numbers = [wanted]
    elif clustering:
        numbers = list(range(1, MOST_COMPONENTS + 1))
    else:
        numbers = [2**k for k in range(MOST_COMPONENTS.bit_length())]
    luck = min(size * _LUCK_PER_NODE, _LUCKY_CLUSTERS) if clustering else _LUCKY_EDGES
    patience = _DOUBTFUL_PATIENCE if doubtful else _PATIENCE
    return Plan(
        budget=budget,
        penalty=EntropyPenalty(params["entropy"], params["complexity"]),
        max_iter=params["max_iter"],
        tol=params["tol"],
        n_jobs=params["n_jobs"],
        svd=searched and params["solver"] == "svd",
        anneal=anneal,
        relax=searched and params["init"] == "relaxation",
        pool_size=max(pool, _POOL_PER_COMPONENT * numbers[0]),
        vote=searched and budget == THOROUGH,
        refine_pool=doubtful,
        reassign_rounds=min(params["max_iter"], _REASSIGN_ROUNDS) if clustering else 0,
        numbers=tuple(numbers),
        prefer_fewest=clustering or doubtful,
        slack=size * luck if clustering or doubtful else 0.0,
        relative_slack=_MINOR_GAIN if clustering else 0.0,
        patience=_CLUSTERING_PATIENCE if clustering else patience,
    )


def held_out_weights(state: State) -> tuple[np.ndarray, np.ndarray]:
    """Which component has each member, and the log weights without that member."""
    own = state.component[state.members] == np.arange(state.n_components)[:, None]
    counts = np.maximum(state.statistics.n_graphs[:, None] - own, _LONE_WEIGHT)
    return own, np.log(counts / counts.sum(axis=0))


def choose_components(
    merge: Callable[[int], State], n_graphs: int, plan: Plan
) -> State:
    """Merge a pool of `n_graphs` into ever more supergraphs, and pick a number."""
    if len(plan.numbers) == 1:
        return merge(min(plan.numbers[0], n_graphs))
    most = max(int(n_graphs / _GRAPHS_PER_COMPONENT), 1)
    fits: list[np.ndarray] = []
    states = []
    for number in sorted({min(number, most) for number in plan.numbers}):
        states.append(state := merge(number))
        for _ in range(2 if plan.prefer_fewest else 1):
            realign(state, POLISH)
        own, log_weights = held_out_weights(state)
        fit = state.held_out[state.members] + (log_weights * own).sum(axis=0)
        # A graph that is alone in its cluster cannot be held out of it.
        alone = state.statistics.n_graphs[state.component[state.members]] == 1
        fits.append(np.where(alone, fits[-1], fit) if fits else fit)
        best = max(fits, key=np.sum)
        slack = plan.slack + plan.relative_slack * (best - fits[0]).mean()
        good = [k for k, fit in enumerate(fits) if not _wins(best, fit, slack)]
        chosen = good[0 if plan.prefer_fewest else -1]
        if len(fits) - chosen > plan.patience:
            break
    return states[chosen]


def _wins(fit: np.ndarray, rival: np.ndarray, margin: float) -> bool:
    """Whether a mean beats its rival's by a `margin` and a standard error."""
    gain = fit - rival
    return bool(gain.mean() > margin + gain.std() / np.sqrt(len(gain)))


def choose_encoder(
    graphs: Sequence[Graph],
    y: np.ndarray,
    schema: Schema,
    params: dict[str, Any],
    rng: np.random.Generator,
) -> Encoder:
    """Fit the encoder that all classes share; `y` has each graph's class index."""
    registration, correspondence = params["registration"], params["correspondence"]
    encoder = Encoder.fit(graphs, schema, registration.replace("auto", "none"))
    n_fixed, ids = given_nodes(graphs, correspondence)
    if correspondence in ("index", "ids"):
        check_limit("X", n_fixed, "distinct nodes", "max_nodes", params["max_nodes"])
        encoder = encoder._replace(
            correspondence=correspondence, n_fixed=n_fixed, ids=ids
        )

    repeated = np.bincount(y).max() > 1
    n_each = _PILOT_GRAPHS // min(y.max() + 1, _PILOT_CLASSES)
    pilot = [graphs[i] for i in _sample(y, _PILOT_CLASSES, n_each, rng)]
    if registration == "auto" and schema.n_dimensions and repeated:
        encoder = _choose_registration(graphs, pilot, encoder, params)
    if correspondence != "auto" or not 0 < n_fixed <= params["max_nodes"]:
        return encoder

    given = encoder._replace(correspondence="ids", n_fixed=n_fixed, ids=ids)
    fixed = ids is not None or all(graph.n_nodes == n_fixed for graph in graphs)
    if not repeated:
        # Nothing can be tested, so it is kept where a search might lose the classes.
        shapes = {tuple(np.sort(np.diff(g.adjacency.indptr))) for g in graphs}
        keep = fixed and (len(shapes) < len(graphs) or bool(encoder.edges.varies[0]))
    else:
        n_classes = int(np.clip(_TESTED_CELLS // n_fixed**2, 1, _TESTED_CLASSES))
        tested = _sample(y, n_classes, _TESTED_GRAPHS, rng)
        keep = _beats_shuffling([graphs[i] for i in tested], y[tested], given, rng)
        # An order can tell something and still be no correspondence, as when nodes are
        # listed from left to right.
        if keep and (encoder.has_node_attributes or not fixed):
            nodes, edges = np.mean([(g.n_nodes, g.n_edges) for g in pilot], axis=0)
            margin = nodes + _LUCKY_EDGE * edges if fixed else -_ORDER_MARGIN * nodes
            kept, searched = (
                _pilot_fit(pilot, _n_seeds(pilot), e, params) for e in (given, encoder)
            )
            keep = bool(np.mean(searched - kept) < margin)
    return given._replace(correspondence="auto") if keep else encoder


def _sample(
    y: np.ndarray, n_classes: int, n_each: int, rng: np.random.Generator
) -> np.ndarray:
    """Up to `n_each` graphs from each of the largest classes, which take turns."""
    order = rng.permutation(len(y))
    counts = np.minimum(np.bincount(y), n_each) + rng.random(y.max() + 1)
    order = order[np.isin(y[order], np.argsort(-counts)[:n_classes])]
    rank = rank_in_group(y[order])
    return order[np.argsort(rank, kind="stable")[: np.count_nonzero(rank < n_each)]]


def _n_seeds(pilot: Sequence[Graph]) -> int:
    return -(-len(pilot) // _GRAPHS_PER_SEED)


def _pilot_fit(
    graphs: Sequence[Graph], n_seeds: int, encoder: Encoder, params: dict[str, Any]
) -> np.ndarray:
    """The held-out log-likelihoods of `graphs`, after the first few seed models."""
    plan = plan_fit(encoder, graphs, params, clustering=False)
    state = State(encoder.encode(graphs), encoder, plan, np.random.default_rng(0))
    seeds, others = np.split(np.arange(len(graphs)), [min(n_seeds, len(graphs) - 1)])
    state.seed(seeds, seeds)
    state.absorb(others)
    realign(state, POLISH)
    return state.held_out[others]


def _choose_registration(
    graphs: Sequence[Graph],
    pilot: Sequence[Graph],
    plain: Encoder,
    params: dict[str, Any],
) -> Encoder:
    """The simplest transform that no richer one beats by a clear margin.

    It must win with one model for each class, and with many. Among many tiny models a
    turn fits one by luck, while with a single one it stands in for the missing modes.
    """
    encoders = {"none": plain}

    @cache
    def fit(kind: str, n_seeds: int) -> np.ndarray:
        return _pilot_fit(pilot, n_seeds, encoders[kind], params)

    best, seedings = "none", (_PILOT_CLASSES, max(_n_seeds(pilot), _PILOT_CLASSES))
    size, d = float(np.mean([g.n_nodes for g in pilot])), plain.schema.n_dimensions
    for kind in ("translation", "similarity", "affine"):
        if kind == "affine" and best == "none":
            break
        nodes = Encoder.fit(graphs, plain.schema, kind).nodes
        encoders[kind] = plain._replace(nodes=nodes, registration=kind)
        new, old = (Registration(k).n_parameters(d) for k in (kind, best))
        margin = _LUCK_OF_NODE * size + _LUCK_OF_PARAMETER * (new - old)
        if all(_wins(fit(kind, n), fit(best, n), margin) for n in seedings):
            best = kind
    return encoders[best]


def _beats_shuffling(
    graphs: Sequence[Graph], y: np.ndarray, encoder: Encoder, rng: np.random.Generator
) -> bool:
    """Whether the given correspondence fits clearly better than shuffles of it do."""
    data, (classes, y) = encoder.encode(graphs), np.unique(y, return_inverse=True)
    pairs, graph = np.column_stack([np.arange(len(y)), y]), group_of_row(data.offsets)
    node_map, fits, prior = data.given_map, [], None
    for _ in range(1 + _N_SHUFFLES):
        statistics = Statistics.zeros(encoder, len(classes), encoder.n_fixed)
        tally(statistics, data, node_map, pairs)
        prior = prior or fit_prior(statistics, encoder)
        model = estimate(statistics, prior, encoder)
        fits.append(
            statistics.n_graphs @ log_likelihood(statistics, model, data.directed)
        )
        node_map = node_map[np.argsort(graph + rng.random(len(graph)))]
    given, *shuffled = fits
    margin = _SHUFFLE_DEVIATIONS * np.std(shuffled) + _SHUFFLE_ODDS
    return bool(given > np.mean(shuffled) + margin)
