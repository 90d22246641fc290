"""What the search may rely on: a correspondence, a registration and attributes.

Small pilot fits decide. They compare the code lengths of held-out graphs, so parameters
need no charge.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from .._utils import check_limit, group_of_row, rank_in_group
from ..graph import Graph, Schema, given_nodes, may_correspond
from ..matching._engine import POLISH, Registration
from ._attributes import GUIDE
from ._clustering import first_pieces
from ._em import State, realign
from ._encoding import NODE_ATTRIBUTES, Encoder
from ._guides import choose_hurdles, sample_shape
from ._likelihood import estimate, fit_prior, log_likelihood
from ._model_selection import plan_fit, wins
from ._sufficient_statistics import Statistics, tally

_PILOT_GRAPHS, _PILOT_CLASSES = 24, 2  # Enough to tell a transform's worth.
_TRANSFORMS = "translation", "scale", "similarity", "affine"  # Each includes the last.
_GRAPHS_PER_SEED = 4  # A search needs near models, to show what it can do.
# What a richer transform gains by luck, in nats: for each node, as it offers more maps
# to pick from; and for each parameter, which Occam's factor takes to lie at its peak.
_LUCK_OF_NODE = _LUCK_OF_PARAMETER = 0.5
_LEFT_BY_SCALING = 0.6  # The most of the nodes' scatter that a needed scaling leaves.
_LUCKY_EDGE = 0.1  # Nats that a search gains for each edge, by lining up its noise.
_TESTED_CLASSES, _TESTED_GRAPHS, _TESTED_CELLS = 16, 64, 1e6  # Bound a shuffle's cost.
# A false alarm must be very rare. The shuffles' fits have a long tail, which a few of
# them do not show, so odds of a thousand to one come on top of their deviations.
_N_SHUFFLES, _SHUFFLE_DEVIATIONS, _SHUFFLE_ODDS = 12, 4, np.log(1000)


def choose_encoder(
    graphs: Sequence[Graph],
    y: np.ndarray,
    schema: Schema,
    params: dict[str, Any],
    rng: np.random.Generator,
    clustering: bool = False,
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
    may_keep = (
        correspondence == "auto"
        and 0 < n_fixed <= params["max_nodes"]
        and may_correspond(graphs, schema)
    )
    if np.bincount(y).max() == 1:
        # Nothing can be tested, so it is kept where a search might lose the classes.
        shapes = {tuple(np.sort(np.diff(g.adjacency.indptr))) for g in graphs}
        if may_keep and (len(shapes) < len(graphs) or encoder.edges.varies[0]):
            return encoder._replace(correspondence="auto", n_fixed=n_fixed, ids=ids)
        return encoder

    n_each = _PILOT_GRAPHS // min(y.max() + 1, _PILOT_CLASSES)
    pilot = [graphs[i] for i in _sample(y, _PILOT_CLASSES, n_each, rng)]
    plain = encoder
    if registration == "auto" and schema.n_dimensions:
        encoder = _choose_registration(graphs, pilot, plain, params)
    if may_keep:
        given = encoder._replace(correspondence="ids", n_fixed=n_fixed, ids=ids)
        n_classes = int(np.clip(_TESTED_CELLS // n_fixed**2, 1, _TESTED_CLASSES))
        tested = _sample(y, n_classes, _TESTED_GRAPHS, rng)
        informs = _beats_shuffling([graphs[i] for i in tested], y[tested], given, rng)
        if informs and _stands_up_to_search(pilot, given, encoder, params):
            return given._replace(correspondence="auto")
    if encoder.correspondence != "search" or not encoder.guides:
        return encoder

    tested = _sample(y, *sample_shape(graphs, y), rng)
    hurdles = choose_hurdles([graphs[i] for i in tested], y[tested], encoder, params)
    if hurdles.get("positions", GUIDE) != GUIDE:
        return plain.with_hurdles(hurdles)
    encoder = encoder.with_hurdles(hurdles)
    may_scale = registration == "auto" and not Registration(encoder.registration).scales
    if clustering and may_scale and "positions" in encoder.guides:
        return _scale_for_clusters(graphs, encoder, params, rng)
    return encoder


def _sample(
    y: np.ndarray, n_classes: int, n_each: int, rng: np.random.Generator
) -> np.ndarray:
    """Up to `n_each` graphs from each of the largest classes, which take turns."""
    order = rng.permutation(len(y))
    counts = np.minimum(np.bincount(y), n_each) + rng.random(y.max() + 1)
    order = order[np.isin(y[order], np.argsort(-counts)[:n_classes])]
    rank = rank_in_group(y[order])
    return order[np.argsort(rank, kind="stable")[: np.count_nonzero(rank < n_each)]]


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


def _n_seeds(pilot: Sequence[Graph]) -> int:
    return -(-len(pilot) // _GRAPHS_PER_SEED)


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
    for kind in _TRANSFORMS:
        if kind == "affine" and best == "none":
            break
        encoders[kind] = plain.registered_by(kind, graphs)
        new, old = (Registration(k).n_parameters(d) for k in (kind, best))
        margin = _LUCK_OF_NODE * size + _LUCK_OF_PARAMETER * (new - old)
        if all(wins(fit(kind, n) - fit(best, n), margin) for n in seedings):
            best = kind
    return encoders[best]


def _scale_for_clusters(
    graphs: Sequence[Graph],
    encoder: Encoder,
    params: dict[str, Any],
    rng: np.random.Generator,
) -> Encoder:
    """Shift and scale the graphs too, if that is what scatters the nodes of like ones.

    Its code may be no shorter, but a kind would otherwise fall apart by size.
    """
    plan = plan_fit(encoder, graphs, params, clustering=True)
    pool = [graphs[i] for i in rng.permutation(len(graphs))[: plan.pool_size]]
    scaling = encoder.registered_by("scale", graphs)
    d, size = scaling.n_registered, np.mean([graph.n_nodes for graph in pool])

    def scatter(encoder: Encoder) -> float:
        plan = plan_fit(encoder, graphs, params, clustering=True)
        blank = State(encoder.encode(pool), encoder, plan, rng)
        variance = first_pieces(blank, np.arange(len(pool))).prior.nodes.variance
        return variance[-d:] @ encoder.nodes.scale[-d:] ** 2

    by_chance = 1 - Registration("scale").n_parameters(d) / (d * size)
    is_needed = scatter(scaling) < _LEFT_BY_SCALING * by_chance * scatter(encoder)
    return scaling if is_needed else encoder


def _stands_up_to_search(
    pilot: Sequence[Graph], given: Encoder, searched: Encoder, params: dict[str, Any]
) -> bool:
    """Whether a search by the nodes' attributes does little better than their ids.

    Ids can tell something and still be no correspondence, as when nodes are named from
    left to right.
    """
    if set(given.guides).isdisjoint(NODE_ATTRIBUTES):
        return True
    nodes, edges = np.mean([(g.n_nodes, g.n_edges) for g in pilot], axis=0)
    kept, found = (
        _pilot_fit(pilot, _n_seeds(pilot), encoder, params)
        for encoder in (given, searched)
    )
    return bool(np.mean(found - kept) < nodes + _LUCKY_EDGE * edges)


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
