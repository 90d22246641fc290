"""From labelled node vectors to a model: whiten, start from discriminants, minimise."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg
from sklearn.utils import check_random_state

from .._utils import borrow_blas_threads, progress
from ._model import Model
from ._objective import Objective
from ._pooling import Pooling
from ._solvers import Penalty, Solution, lbfgs, levenberg_marquardt
from ._subsampling import Nodes
from ._whitening import (
    EXTRA_AXES,
    Frame,
    ScoreColumns,
    fit_frame,
    is_mostly_zero,
    is_wide,
    ordered_axes,
    orthonormal,
    shrinkage,
)

_N_COMPONENTS, _MOST_COMPONENTS = 20, 128  # The paper's; past the second, cost tells.
_MAX_ITER = 30  # Held-out accuracy has levelled off by then.
_PENALTY_UNIT = 200  # Puts the best `a` near 0.01 for tables of any shape.
# Doubt begins halfway from a typical node's density to the floor, but some temperatures
# below that of all but the rarest nodes of a sample.
_RARE_NODES, _DOUBT_MARGIN, _SAMPLED_NODES = 0.02, 2, 256


class Settings(NamedTuple):
    """The embedder's training parameters, with every "auto" resolved."""

    n_components: int
    a: float
    penalty: str
    solver: str
    init: str
    bandwidth: float
    temperature: float
    max_iter: int
    tol: float
    random_state: np.random.RandomState
    verbose: int
    n_trained: int  # the first components; the others stay as they start
    scores: ScoreColumns


def train(
    nodes: Nodes,
    class_weights: np.ndarray,
    settings: Settings,
    previous: Model | None = None,
) -> tuple[Model, Solution]:
    """Learn a model, going on from the maps of `previous` if it is given."""
    # BLAS rounds according to its threads, and training would amplify the difference.
    with borrow_blas_threads() as threaded_map:
        order = np.argsort(nodes.labels, kind="stable")
        labels = nodes.labels[order]
        weights, n_samples = _sample_weights(nodes, order, class_weights)
        prior = np.bincount(labels, weights, len(class_weights)) / n_samples
        table, pooling = nodes.vectors, None
        if is_mostly_zero(table) and not settings.scores.width:
            pooling = Pooling.fit(table, merge=settings.penalty != "l1")
            table = pooling.apply(table).astype(table.dtype)
        frame = fit_frame(
            table,
            order,
            labels,
            weights,
            len(prior),
            settings.n_components,
            settings.scores,
            pooling.emphasis if pooling else 1,
        )

        if settings.n_trained < settings.n_components:
            frame = frame.narrowed(prior, settings.n_components + EXTRA_AXES)

        start = _start(frame, prior, settings)
        if previous is not None:
            start = _carry_over(previous, frame, pooling)
        if settings.penalty == "l1":  # Its zeros must belong to the user's own columns.
            vectors, start = frame.scaled, start @ frame.whitening.T
        else:
            vectors = frame.scaled @ frame.whitening.astype(np.float32, copy=False)

        objective = Objective(
            vectors, labels, weights, prior, settings.temperature, threaded_map
        )
        start, fixed = np.split(start, [settings.n_trained], axis=1)
        if fixed.size:
            objective.hold(fixed)
        penalty = _penalty(start, frame.whitening.shape[1], n_samples, settings)
        solve = levenberg_marquardt if settings.solver == "lm" else lbfgs
        bar = iter(progress(range(settings.max_iter), settings.verbose, "Training"))
        tick = partial(next, bar, None)
        tick()
        solution = solve(
            objective, penalty, start, settings.max_iter, settings.tol, tick
        )
        maps = np.concatenate([solution.maps, fixed], axis=1)
        model = _assemble(objective, maps, frame, prior, settings)
        return _with_background(model._replace(pooling=pooling), nodes), solution


def _sample_weights(
    nodes: Nodes, order: np.ndarray, class_weights: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return the nodes' weights, and their sum: the effective number of samples."""
    weights = nodes.weights[order] * class_weights[nodes.labels[order]]
    weights /= weights.max()
    # Graphs of uneven weight are fewer samples in effect (Kish's formula).
    totals = np.bincount(nodes.graphs[order], weights)
    evenness = totals.sum() ** 2 / (np.count_nonzero(totals) * (totals @ totals))
    n_samples = nodes.effective_count() * evenness
    return weights * (n_samples / weights.sum()), n_samples


def _start(frame: Frame, prior: np.ndarray, settings: Settings) -> np.ndarray:
    """Return whitened maps, in bandwidths: discriminants, then other directions."""
    means = (frame.means - prior @ frame.means) @ frame.whitening
    width, d = means.shape[1], settings.n_components
    axes = ordered_axes(means, prior, min(d, width))
    # Whole rotations cover the directions more evenly than independent draws do.
    draws = settings.random_state.standard_normal(((d - 1) // width, width, width))
    rotations, firsts = [orthonormal(draw) for draw in draws], [axes] * len(prior)
    if settings.init == "per_class":
        firsts = [orthonormal(np.vstack([x, axes[:-1]])) for x in means - prior @ means]
    return (
        np.stack([np.vstack([x, *rotations])[:d] for x in firsts]) / settings.bandwidth
    )


def _carry_over(previous: Model, frame: Frame, pooling: Pooling | None) -> np.ndarray:
    """Express a model's maps in a new whitened frame, in bandwidths."""
    maps, scale = previous.submersions(pooling) / previous.bandwidth, frame.ranges.scale
    maps = np.divide(maps, scale, out=np.zeros_like(maps), where=scale > 0)
    return maps @ linalg.pinv(frame.whitening).T


def _penalty(
    start: np.ndarray, width: int, n_samples: float, settings: Settings
) -> Penalty:
    anchor = start if settings.penalty == "init" else np.zeros_like(start)
    if settings.penalty == "l1":
        return Penalty(settings.a, anchor, l1=True)
    # The unit follows the freedom to overfit. It is capped, or tiny data sets could not
    # leave the start at all. Scores leave little to learn, and tell every graph apart.
    freedom = min(width / len(start) * shrinkage(n_samples), 1)
    freedom = 1 if settings.scores.width else freedom
    unit = _PENALTY_UNIT * freedom * settings.bandwidth**2
    return Penalty(settings.a * unit, anchor, l1=False)


def _assemble(
    objective: Objective,
    maps: np.ndarray,
    frame: Frame,
    prior: np.ndarray,
    settings: Settings,
) -> Model:
    """Fold the frame into the maps."""
    binned = objective.bin(maps)
    maps, scale, basis = binned.maps.astype(float), frame.ranges.scale, None
    if settings.penalty == "l1":
        maps = maps * scale
    elif is_wide(frame.scaled) or frame.whitening.shape[1] < len(scale):
        basis = frame.whitening * scale[:, None]
    else:
        maps = maps @ frame.whitening.T * scale

    mean = np.divide(
        prior @ frame.means, scale, out=np.zeros_like(scale), where=scale > 0
    )
    points = np.stack([frame.offset, frame.offset + mean])
    positions = maps @ (points if basis is None else points @ basis).T
    return Model(
        ranges=frame.ranges,
        basis=basis,
        maps=maps,
        center=positions[..., 1].copy(),
        origins=positions[..., 0] + binned.origins,
        tables=np.log(binned.densities / settings.bandwidth, dtype=float),
        prior=prior,
        bandwidth=settings.bandwidth,
        temperature=settings.temperature,
        background=-np.inf,
    )


def _with_background(model: Model, nodes: Nodes) -> Model:
    """Set the density at which doubt begins."""
    sample = nodes.vectors[:: len(nodes.labels) // _SAMPLED_NODES + 1]
    rare, typical = np.quantile(model.score(sample).log_density, [_RARE_NODES, 0.5])
    halfway = (typical + model.least_log_density) / 2
    background = min(halfway, rare - _DOUBT_MARGIN * model.temperature)
    return model._replace(background=float(background))


def resolve_settings(
    params: dict[str, Any], nodes: Nodes, n_classes: int, scores: ScoreColumns
) -> Settings:
    """Fill in "auto" from the number of nodes in each class, and of columns."""
    values = {name: params[name] for name in Settings._fields if name in params}
    sizes, width = np.bincount(nodes.labels), nodes.vectors.shape[1]
    if values["max_iter"] == "auto":
        values["max_iter"] = _MAX_ITER
    if is_auto := values["n_components"] == "auto":
        separating = min(n_classes - 1, width, _MOST_COMPONENTS)
        values["n_components"] = max(_N_COMPONENTS, separating)
    # Training them all costs the square of the classes, and beside scores it gains
    # nothing. But a penalty that pulls to zero is meant for all.
    is_spared = is_auto and scores.width and values["penalty"] == "init"
    values["n_trained"] = _N_COMPONENTS if is_spared else values["n_components"]
    # Classes that outnumber the columns overlap in every direction. They need fine
    # densities, and their posteriors are in no danger of saturating.
    room = min(width / n_classes, 1)
    if values["bandwidth"] == "auto":  # Scott's rule
        typical_size = 1 / np.mean(1 / sizes[sizes > 0])
        values["bandwidth"] = typical_size ** (-1 / (width + 4)) * room**0.5
    if values["temperature"] == "auto":
        values["temperature"] = max(values["n_components"] ** 0.5 * room, 1)
    # As Python floats, which leave float32 arithmetic in float32.
    values |= {name: float(values[name]) for name in ("a", "bandwidth", "temperature")}
    values["random_state"] = check_random_state(params["random_state"] or 0)
    return Settings(**values, scores=scores)
