"""Which attributes may guide the search for alignments, by tests with surrogate data.

A search lines up whatever guides it, noise too, at the cost of the edges. The aligned
graphs then agree on the noise, so EM never learns better. Hence a guide must prove
itself: graphs that a model has not seen must fit it better than surrogates do, which
are the same graphs without what the attribute is supposed to know.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csgraph

from .._utils import group_of_row, rank_in_group
from ..graph import Graph, Packed, Schema, center_clouds, pack, split_nodes, with_parts
from ..matching._engine import BRISK, POLISH, QUICK
from ._attributes import FOLLOWER, GUIDE, IGNORED
from ._em import State, realign
from ._encoding import ATTRIBUTES, NODE_ATTRIBUTES, Encoder
from ._model_selection import plan_fit, wins

# Half of the sample is learned from. Small graphs tell less each, and cost less.
_SAMPLED_NODES, _SAMPLED_GRAPHS, _FEWEST_CLASSES = 800, (32, 128), 2
_UNLABELLED_MODELS = 12  # Graphs of many kinds must have a chance to meet their own.
_FEWEST_TESTED = 8  # With fewer graphs nothing can be shown, so all attributes guide.
_STANDARD_ERRORS = 2.5  # By which real graphs must beat their surrogates.
_NEGLIGIBLE = 0.3  # Nats a node. An attribute that may be worth more is kept in doubt.
# The most that a layout's edges vary in length, and their length beside any pair's.
_DRAWN_VARIATION, _DRAWN_LENGTH = 0.5, 0.75
_ROUNDING = 0.05  # The share of L @ x that lies outside x, in a spectral layout.
# The schema's fields, once an attribute is gone.
_WITHOUT: dict[str, dict[str, Any]] = {
    "labels": {"label_categories": ()},
    "features": {"n_features": 0},
    "positions": {"n_dimensions": 0},
    "edge_labels": {"edge_label_categories": ()},
    "weights": {"weighted": False},
    "edge_features": {"n_edge_features": 0},
}


def sample_shape(graphs: Sequence[Graph], y: np.ndarray) -> tuple[int, int]:
    """How many classes `choose_hurdles` needs, and how many graphs of each."""
    size, counts = np.mean([graph.n_nodes + 1 for graph in graphs]), np.bincount(y)
    wanted = int(np.clip(_SAMPLED_NODES / size, *_SAMPLED_GRAPHS))
    n_each = min(wanted // min(len(counts), _FEWEST_CLASSES), int(counts.max()))
    return -(-wanted // n_each), n_each


def choose_hurdles(
    graphs: Sequence[Graph], y: np.ndarray, encoder: Encoder, params: dict[str, Any]
) -> dict[str, float]:
    """Make a follower of an attribute that may be noise, and ignore a drawing.

    A `registration` in the `params` vouches for the positions.
    """
    order = np.argsort(is_tested := rank_in_group(y) % 2, kind="stable")
    graphs, y, n_tested = [graphs[i] for i in order], y[order], is_tested.sum()
    if n_tested < _FEWEST_TESTED:
        return {}
    rng, size = np.random.default_rng(0), np.mean([g.n_nodes for g in graphs])

    def hurdle(name: str) -> float:
        if name == "positions" and params["registration"] not in ("auto", "none"):
            return GUIDE
        alone, schema = _only(name, graphs, encoder.schema)

        def advantage(surrogates: list[Graph], registration: str) -> np.ndarray:
            own = Encoder.fit(alone, schema, registration)
            return _advantage(alone, surrogates, y, own, params)

        tested = alone[-n_tested:]
        gain = advantage(_shuffled(name, tested, schema, rng), encoder.registration)
        gain *= np.sign(gain.sum())  # What fits worse than noise is no noise either.
        if not _is_significant(gain) and wins(-gain, -_NEGLIGIBLE * size):
            return FOLLOWER
        if name != "positions" or not _edges_differ(packed := pack(alone, schema)):
            return GUIDE
        if _are_spectral(packed):
            return IGNORED
        if not _look_drawn(packed):
            return GUIDE
        # Measured points have a frame, or at least a handedness. A drawing has neither.
        mirrored = _mirrored(tested, rng)
        kinds = dict.fromkeys([encoder.registration, "similarity"])
        is_measured = any(_is_significant(advantage(mirrored, kind)) for kind in kinds)
        return GUIDE if is_measured else IGNORED

    return {name: hurdle(name) for name in encoder.guides}


def _is_significant(gain: np.ndarray) -> bool:
    return bool(gain.mean() > _STANDARD_ERRORS * gain.std(ddof=1) / np.sqrt(len(gain)))


def _advantage(
    graphs: list[Graph],
    surrogates: list[Graph],
    y: np.ndarray,
    encoder: Encoder,
    params: dict[str, Any],
) -> np.ndarray:
    """The nats by which the last `graphs` fit their class better than `surrogates` do.

    The models are learned from the other graphs.
    """
    plan = plan_fit(encoder, graphs, params, clustering=False)
    plan = plan._replace(budget=QUICK) if plan.budget == BRISK else plan
    data = encoder.encode([*graphs, *surrogates])
    state = State(data, encoder, plan, np.random.default_rng(0))
    n_learned, y = len(graphs) - len(surrogates), np.append(y, y[-len(surrogates) :])
    n_models = _UNLABELLED_MODELS if np.ptp(y) == 0 and plan.n_components != 1 else 1
    is_seed = rank_in_group(y[:n_learned]) < n_models
    seeds, others = np.flatnonzero(is_seed), np.flatnonzero(~is_seed)
    state.seed(seeds, np.arange(len(seeds)))
    state.absorb(others, allowed=y[seeds, None] == y[others])
    realign(state, POLISH)

    tested = np.arange(n_learned, len(y))
    fit = state.best_fit(tested, allowed=y[seeds, None] == y[tested])[1].log_likelihood
    real, surrogate = np.split(fit - data.unstructured[tested], 2)
    return real - surrogate


def _only(
    name: str, graphs: Sequence[Graph], schema: Schema
) -> tuple[list[Graph], Schema]:
    """The graphs with their edges and one attribute, and the schema of that."""
    dropped = [other for other in ATTRIBUTES if other != name]
    for other in dropped:
        schema = replace(schema, **_WITHOUT[other])
    alone = []
    for graph in graphs:
        parts: dict[str, Any] = dict.fromkeys(set(dropped) - {"weights"})
        if name != "weights":
            parts["adjacency"] = _weighted(graph, np.ones(graph.adjacency.nnz))
        alone.append(with_parts(graph, **parts))
    return alone, schema


def _weighted(graph: Graph, weights: np.ndarray) -> Any:
    adjacency = graph.adjacency.copy()
    adjacency.data = weights
    return adjacency


def _shuffled(
    name: str, graphs: list[Graph], schema: Schema, rng: np.random.Generator
) -> list[Graph]:
    """The graphs, with the values of an attribute dealt out at random.

    If the size of a graph settles which values it has, as with a numbering or the
    places on a circle, each graph keeps its own.
    """
    packed = pack(graphs, schema)
    if name in NODE_ATTRIBUTES:
        offsets, keys = packed.offsets, rng.random(packed.offsets[-1])
        tables = split_nodes(getattr(packed, name), offsets)
        sets = {np.sort(table, axis=0).tobytes() for table in tables}
        if len(sets) == len(set(map(len, tables))) < len(graphs):
            keys += group_of_row(offsets)
        source = np.argsort(keys)
    else:
        # The two entries of an undirected edge take the same values.
        offsets = packed.indptr[packed.offsets]
        ends = np.column_stack([packed.rows, packed.indices])
        ends = ends if schema.directed else np.sort(ends, axis=1)
        _, first, edge = np.unique(ends, axis=0, return_index=True, return_inverse=True)
        source = rng.permutation(first)[edge.ravel()]
    held = [g.adjacency.data if name == "weights" else getattr(g, name) for g in graphs]
    values = np.concatenate([x for x in held if x is not None and len(x)] or [[]])
    return [
        with_parts(graph, adjacency=_weighted(graph, own))
        if name == "weights"
        else with_parts(graph, **{name: own if len(own) else None})
        for graph, own in zip(graphs, split_nodes(values[source], offsets), strict=True)
    ]


def _edges_differ(packed: Packed) -> bool:
    """Whether the edges have anything to tell, beyond the number of nodes."""
    degrees = split_nodes(np.diff(packed.indptr), packed.offsets)
    return len({tuple(np.bincount(own) / len(own)) for own in degrees if len(own)}) > 1


def _are_spectral(packed: Packed) -> bool:
    """Whether most graphs' axes span eigenvectors from the Laplacian's lower end."""
    points = center_clouds(packed.positions, packed.offsets)[0]
    laplacian = csgraph.laplacian(packed.adjacency.maximum(packed.adjacency.T))
    tables = points, laplacian @ points, laplacian.diagonal()
    verdicts = []
    for x, image, degrees in zip(
        *(split_nodes(table, packed.offsets) for table in tables), strict=True
    ):
        if image.any():
            factors, _, rank, _ = np.linalg.lstsq(x, image)
            misfit = np.linalg.norm(image - x @ factors) / np.linalg.norm(image)
            is_low = factors.trace() / rank < degrees.mean()
            verdicts.append(misfit < _ROUNDING and is_low)
    return bool(2 * np.count_nonzero(verdicts) > len(verdicts))


def _look_drawn(packed: Packed) -> bool:
    """Whether the edges are short and of like length, as in a force-directed layout."""
    points, _, radii = center_clouds(packed.positions, packed.offsets)
    # The root-mean-square distance between two nodes is the unit.
    points /= np.sqrt(2) * np.where(radii > 0, radii, 1)[packed.graph_of_node, None]
    lengths = np.linalg.norm(points[packed.rows] - points[packed.indices], axis=1)
    lengths = split_nodes(lengths, packed.indptr[packed.offsets])
    moments = [(own.mean(), own.std() / own.mean()) for own in lengths if own.any()]
    limits = _DRAWN_LENGTH, _DRAWN_VARIATION
    return bool(moments and (np.median(moments, axis=0) < limits).all())


def _mirrored(graphs: list[Graph], rng: np.random.Generator) -> list[Graph]:
    """The graphs, each reflected in a random plane through its center."""
    mirrored = []
    for graph in graphs:
        if (points := graph.positions) is not None and len(points):
            normal = rng.standard_normal(points.shape[1:])
            height = (points - points.mean(axis=0)) @ normal / (normal @ normal)
            points = points - 2 * np.outer(height, normal)
        mirrored.append(with_parts(graph, positions=points))
    return mirrored
