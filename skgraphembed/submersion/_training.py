"""From labelled node vectors to an atlas."""

from functools import partial
from typing import Any

import numpy as np
from scipy import linalg

from .._utils import borrow_blas_threads, progress
from ._atlas import Atlas
from ._frame import Frame, fit_frame, shrinkage
from ._levenberg import levenberg_marquardt
from ._nodes import Nodes
from ._objective import Objective
from ._scaling import is_wide, training_layout
from ._settings import Settings
from ._solvers import Penalty, Solution, lbfgs
from ._start import start_maps

PENALTY_UNIT = 200
WARM_UP_CLASSES = 16
WARM_UP_LOSS = 0.5


def train(
    nodes: Nodes,
    class_weights: np.ndarray,
    settings: Settings,
    previous: Atlas | None = None,
) -> tuple[Atlas, Solution]:
    """Learn an atlas, going on from the maps of `previous` if it is given."""
    # BLAS rounds according to its threads, and training would amplify the difference.
    with borrow_blas_threads() as threaded_map:
        return _train(nodes, class_weights, settings, previous, threaded_map)


def _train(
    nodes: Nodes,
    class_weights: np.ndarray,
    settings: Settings,
    previous: Atlas | None,
    threaded_map: Any,
) -> tuple[Atlas, Solution]:
    n_classes = len(class_weights)
    order = np.argsort(nodes.labels, kind="stable")
    labels, shares = nodes.labels[order], nodes.weights[order]
    weights = shares * class_weights[labels]
    # Uneven class weights leave fewer samples in effect (Kish's formula).
    evenness = weights.sum() ** 2 / (shares.sum() * (weights @ class_weights[labels]))
    n_samples = nodes.effective_count() * evenness
    weights *= n_samples / weights.sum()
    prior = np.bincount(labels, weights, n_classes) / n_samples

    vectors = training_layout(nodes.vectors)
    frame = fit_frame(vectors, order, labels, weights, n_classes, settings.n_components)
    whitening = frame.whitening
    mean = prior @ frame.means
    means = (frame.means - mean) @ whitening
    start = start_maps(
        means, prior, settings.n_components, settings.init, settings.random_state
    )
    start /= settings.bandwidth
    if previous is not None:
        start = _carry_over(previous, frame)
    if settings.penalty == "l1":  # zeros must belong to the user's own columns
        vectors, start = frame.scaled, start @ whitening.T
    else:
        vectors = frame.scaled @ whitening.astype(np.float32, copy=False)

    log_prior = np.log(np.maximum(prior, 1e-30))
    # The penalty's unit follows the freedom to overfit, so that one `a` suits tables of
    # any shape. It is capped, or tiny data sets could not leave the start at all.
    freedom = min(whitening.shape[1] / n_classes * shrinkage(n_samples), 1)
    unit = PENALTY_UNIT * freedom * settings.bandwidth**2
    penalty = Penalty(
        settings.a * (1 if settings.penalty == "l1" else unit),
        start if settings.penalty == "init" else np.zeros_like(start),
        settings.penalty == "l1",
    )
    objective = Objective(
        vectors, labels, weights, log_prior, settings.temperature, threaded_map
    )
    solution = _optimise(objective, penalty, start, settings)
    atlas = _assemble(objective, solution.maps, frame, prior, settings)
    return _with_background(atlas, nodes), solution


def _optimise(
    objective: Objective, penalty: Penalty, start: np.ndarray, settings: Settings
) -> Solution:
    """Run the solver, after a warm-up if the squared loss has little to pull on."""

    def run(solve: Any, loss: Any, start: np.ndarray, label: str) -> Solution:
        bar = iter(progress(range(settings.max_iter), settings.verbose, label))
        tick = partial(next, bar, None)
        tick()
        return solve(loss, penalty, start, settings.max_iter, settings.tol, tick)

    # Among many classes the true posterior can start near zero. The squared loss is
    # flat there and gives such nodes up, whereas the log loss pulls hardest on them.
    many = np.count_nonzero(np.diff(objective.labels)) >= WARM_UP_CLASSES - 1
    if many and objective(start)[0] > WARM_UP_LOSS * objective.weights.sum():
        start = run(lbfgs, partial(objective, log=True), start, "Warming up").maps
    solve = levenberg_marquardt if settings.solver == "lm" else lbfgs
    return run(solve, objective, start, "Training")


def _carry_over(previous: Atlas, frame: Frame) -> np.ndarray:
    """Express an atlas's maps in a new whitened frame, in bandwidths."""
    maps = previous.submersions() / previous.bandwidth
    scale = frame.ranges.scale
    maps = np.divide(maps, scale, out=np.zeros_like(maps), where=scale > 0)
    return maps @ linalg.pinv(frame.whitening).T


def _assemble(
    objective: Objective,
    maps: np.ndarray,
    frame: Frame,
    prior: np.ndarray,
    settings: Settings,
) -> Atlas:
    """Fold the frame into the maps."""
    chart = objective.chart(maps)
    maps, scale = chart.maps.astype(float), frame.ranges.scale
    basis = None
    if settings.penalty == "l1":
        maps = maps * scale
    elif is_wide(frame.scaled):
        basis = frame.whitening * scale[:, None]
    else:
        maps = maps @ frame.whitening.T * scale

    mean = np.divide(
        prior @ frame.means, scale, out=np.zeros_like(scale), where=scale > 0
    )
    points = np.stack([frame.offset, frame.offset + mean])
    zero, center = np.moveaxis(
        maps @ (points if basis is None else points @ basis).T, 2, 0
    )
    return Atlas(
        ranges=frame.ranges,
        basis=basis,
        maps=maps,
        center=center.copy(),
        origins=zero + chart.origins,
        tables=np.log(chart.densities / settings.bandwidth, dtype=float),
        prior=prior,
        bandwidth=settings.bandwidth,
        temperature=settings.temperature,
        background=-np.inf,
    )


def _with_background(atlas: Atlas, nodes: Nodes) -> Atlas:
    """Set the density at which doubt begins: halfway down to the floor, or lower."""
    sample = nodes.vectors[:: len(nodes.labels) // 256 + 1]
    rare, typical = np.quantile(atlas.score(sample).log_density, [0.02, 0.5])
    halfway = (typical + atlas.least_log_density) / 2
    return atlas._replace(background=float(min(halfway, rare - 2 * atlas.temperature)))
