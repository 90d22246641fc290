"""Learning from one batch after another."""

from typing import NamedTuple

import numpy as np

from ._atlas import Atlas
from ._nodes import Nodes, fair_quota
from ._scaling import dense_if_narrow
from ._settings import Settings
from ._solvers import Solution
from ._tables import FLOOR, pull_back, smooth
from ._training import train

MEMORY_NODES = 8192
MEMORY_NODES_PER_CLASS = 200
# How many times firmer than a start the maps learned so far are held.
FIRMNESS = 3


class Memory(NamedTuple):
    """A bounded sample of past nodes, weighted to stand for all of them."""

    nodes: Nodes
    is_complete: bool


def remember(nodes: Nodes, n_classes: int, was_complete: bool) -> Memory:
    """Resample the nodes if they are too many, sparing small classes."""
    budget = max(MEMORY_NODES, MEMORY_NODES_PER_CLASS * n_classes)
    quota = fair_quota(np.bincount(nodes.labels), budget)
    weights = nodes.weights.copy()
    for label in np.unique(nodes.labels):
        rows = np.flatnonzero(nodes.labels == label)
        if len(rows) > quota:
            step = weights[rows].sum() / quota
            marks = np.rint(weights[rows].cumsum() / step)
            weights[rows] = np.diff(marks, prepend=0) * step
    kept = nodes._replace(weights=weights).take(np.flatnonzero(weights))
    return Memory(kept, was_complete and bool(weights.all()))


def resume(
    nodes: Nodes, class_weights: np.ndarray, settings: Settings, previous: Atlas
) -> tuple[Atlas, Solution]:
    """Train on from `previous`, whose maps are all that is left of forgotten nodes.

    The more has been forgotten, the harder the penalty holds the maps.
    """
    mass, sizes = np.bincount(nodes.labels, nodes.weights), np.bincount(nodes.labels)
    if settings.penalty == "init":
        forgetting = mass.sum() / len(np.unique(nodes.graphs))
        settings = settings._replace(a=settings.a * FIRMNESS * forgetting)
    # At their own weights, the remembered nodes would drown out the new ones.
    even = nodes._replace(weights=mass[nodes.labels] / sizes[nodes.labels])
    return train(even, class_weights, settings, previous)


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
    old = (np.exp(atlas.tables) * atlas.bandwidth - FLOOR) * mass[:, None, None]
    total = mass + np.bincount(nodes.labels, nodes.weights, len(mass))
    densities = (old + smooth(bins)) / np.maximum(total, 1)[:, None, None] + FLOOR
    return atlas._replace(tables=np.log(densities / atlas.bandwidth), prior=prior)
