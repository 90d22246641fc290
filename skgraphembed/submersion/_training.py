"""From labelled node vectors to an atlas."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg

from .._utils import progress
from ._atlas import Atlas
from ._frame import Frame, fit_frame
from ._levenberg import levenberg_marquardt
from ._nodes import Nodes
from ._objective import Objective
from ._scaling import dense_if_narrow, is_wide
from ._solvers import Penalty, Solution, lbfgs
from ._start import start_maps
from ._tables import FLOOR, pull_back, smoothing_matrix

N_FOLDS = 4
PENALTY_UNIT = 200
PRIOR_POWER = 1


class Settings(NamedTuple):
    """The embedder's parameters, with every "auto" resolved."""

    n_components: int
    a: float
    penalty: str
    solver: str
    init: str
    bandwidth: float
    temperature: float
    max_iter: int
    tol: float
    rng: np.random.RandomState
    verbose: int


def train(
    nodes: Nodes,
    class_weights: np.ndarray,
    settings: Settings,
    previous: Atlas | None = None,
) -> tuple[Atlas, Solution]:
    """Learn an atlas, going on from the maps of `previous` if it is given."""
    n_classes = len(class_weights)
    folds = _assign_folds(nodes)
    order = np.argsort(folds * n_classes + nodes.labels, kind="stable")
    labels, n_graphs = nodes.labels[order], len(np.unique(nodes.graphs))
    weights = nodes.weights[order] * class_weights[labels]
    weights *= n_graphs / weights.sum()
    prior = np.bincount(labels, weights, n_classes) / n_graphs

    vectors = dense_if_narrow(nodes.vectors)
    frame = fit_frame(vectors, order, labels, weights, n_classes, settings.n_components)
    whitening = frame.whitening
    mean = prior @ frame.means
    means = (frame.means - mean) @ whitening
    start = start_maps(means, prior, settings.n_components, settings.init, settings.rng)
    start /= settings.bandwidth
    if previous is not None:
        start = _carry_over(previous, frame)
    if settings.penalty == "l1":  # zeros must belong to the user's own columns
        vectors, start = frame.scaled, start @ whitening.T
    else:
        vectors = frame.scaled @ whitening.astype(np.float32, copy=False)

    log_prior = PRIOR_POWER * np.log(np.maximum(prior, 1e-30))
    objective = Objective(
        vectors, labels, folds[order], weights, log_prior, settings.temperature
    )
    penalty = Penalty(
        settings.a * PENALTY_UNIT * whitening.shape[1] / n_graphs,
        start if settings.penalty == "init" else np.zeros_like(start),
        settings.penalty == "l1",
    )
    solve = levenberg_marquardt if settings.solver == "lm" else lbfgs
    bar = iter(progress(range(settings.max_iter), settings.verbose, "Training"))
    tick = partial(next, bar, None)
    tick()
    solution = solve(objective, penalty, start, settings.max_iter, settings.tol, tick)
    atlas = _assemble(objective, solution.maps, frame, prior, settings)
    return _with_background(atlas, nodes), solution


def _assign_folds(nodes: Nodes) -> np.ndarray:
    """Deal each class's graphs out to the folds in turn."""
    _, first, graphs = np.unique(nodes.graphs, return_index=True, return_inverse=True)
    turns = np.argsort(np.argsort(nodes.labels[first], kind="stable"))
    return turns[graphs] % N_FOLDS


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
    """Fold the frame into the maps, and make one table from all the folds."""
    densities = objective.densities(maps)
    maps, scale = densities.maps.astype(float), frame.ranges.scale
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
    counts = densities.counts.sum(axis=0, dtype=float)
    return Atlas(
        ranges=frame.ranges,
        basis=basis,
        maps=maps,
        center=center.copy(),
        origins=zero + densities.origins,
        tables=_log_tables(counts, objective.mass.sum(axis=0), settings.bandwidth),
        prior=prior**PRIOR_POWER,
        bandwidth=settings.bandwidth,
        temperature=settings.temperature,
        background=-np.inf,
    )


def _log_tables(counts: np.ndarray, mass: np.ndarray, bandwidth: float) -> np.ndarray:
    mass = np.where(mass > 0, mass, 1)[:, None, None]
    return np.log((counts / mass + FLOOR) / bandwidth)


def _with_background(atlas: Atlas, nodes: Nodes) -> Atlas:
    """Set the density at which doubt begins: halfway down to the floor, or lower."""
    sample = nodes.vectors[:: len(nodes.labels) // 256 + 1]
    rare, typical = np.quantile(atlas.score(sample).log_density, [0.02, 0.5])
    halfway = (typical + atlas.least_log_density) / 2
    return atlas._replace(background=float(min(halfway, rare - 2 * atlas.temperature)))


def absorb(atlas: Atlas, nodes: Nodes, mass: np.ndarray, prior: np.ndarray) -> Atlas:
    """Add nodes to densities that hold `mass` graphs of each class; the maps stay."""
    bins = np.zeros_like(atlas.tables)
    for label in np.unique(nodes.labels):
        own = nodes.take(np.flatnonzero(nodes.labels == label))
        chart = atlas._replace(maps=atlas.maps[label, None])
        pull_back(
            chart.locate(dense_if_narrow(own.vectors)),
            atlas.origins[label, None],
            atlas.tables[label, None],
            own.weights[None],
            np.arange(len(own.weights)),
            bins[label, None],
        )
    counts = (np.exp(atlas.tables) * atlas.bandwidth - FLOOR) * mass[:, None, None]
    counts += bins @ smoothing_matrix(bins.shape[2], bins.dtype)
    mass = mass + np.bincount(nodes.labels, nodes.weights, len(mass))
    return atlas._replace(
        tables=_log_tables(counts, mass, atlas.bandwidth), prior=prior
    )
