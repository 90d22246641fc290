"""The fingerprint that an estimator regresses on, and whether it names the nodes."""

from typing import Any

import numpy as np
from sklearn.base import clone

from .._utils import deal_folds
from ..features import GraphFingerprint
from ..features._fingerprint import ADDITIVE_VIEWS, SCALED_VIEWS
from ..graph import Graph, Schema, may_correspond, node_ids, with_parts
from ._ridge import Rows, fit_ridge

# Supergraphs say "search" where no correspondence is given.
CORRESPONDENCES = "auto", "none", "index", "ids", "search"
# These bound the cost of testing a correspondence.
_TESTED_GRAPHS, _TESTED_ENTRIES, _FEWEST_TESTED = 1024, 2**24, 64
_N_FOLDS = 10
_STANDARD_ERRORS = 2  # By which the nodes' own ids must beat shuffled ones.


def start_fingerprint(
    owner: Any,
    given: object,
    graphs: list[Graph],
    schema: Schema,
    targets: np.ndarray,
    weights: np.ndarray,
) -> GraphFingerprint:
    """Start a copy of the `given` fingerprint, or else of the default, on some graphs.

    It takes the parameters that it leaves open from the `owner`.
    """
    default = GraphFingerprint(SCALED_VIEWS + ADDITIVE_VIEWS)
    fingerprint = clone(given) if isinstance(given, GraphFingerprint) else default
    for name in ("random_state", "n_jobs", "verbose"):
        setattr(fingerprint, name, getattr(fingerprint, name) or getattr(owner, name))
    if owner.correspondence in ("index", "ids"):
        fingerprint.correspondence = owner.correspondence
    elif (
        owner.correspondence == "auto"
        and fingerprint.correspondence == "none"
        and may_correspond(graphs, schema)
        and _beats_shuffling(graphs, schema, targets, weights)
    ):
        fingerprint.correspondence = "ids"
    fingerprint._start(graphs, schema)
    return fingerprint


def _beats_shuffling(
    graphs: list[Graph], schema: Schema, targets: np.ndarray, weights: np.ndarray
) -> bool:
    """Whether held-out errors are clearly less with the ids than with shuffles."""
    rng, n_entries = np.random.default_rng(0), sum(g.adjacency.nnz for g in graphs)
    n_tested = np.clip(
        _TESTED_ENTRIES * len(graphs) // (n_entries + 1), _FEWEST_TESTED, _TESTED_GRAPHS
    )
    tested = [i for i in rng.permutation(len(graphs)) if graphs[i].n_nodes][:n_tested]
    graphs = [graphs[i] for i in tested]
    targets, weights = targets[tested], weights[tested]
    shuffled = [
        with_parts(
            g, node_ids=tuple(node_ids(g)[i] for i in rng.permutation(g.n_nodes))
        )
        for g in graphs
    ]
    named = GraphFingerprint([], correspondence="ids")
    zeros, errors = np.zeros(len(graphs), int), []
    for version in graphs, shuffled:
        named._start(version, schema)
        rows = Rows(named._learn(version, schema)[0], targets, weights, zeros)
        fit = fit_ridge(rows, named.column_views_, deal_folds(zeros, _N_FOLDS))
        errors.append(weights * ((fit.held_out - targets) ** 2).sum(axis=1))
    gain = errors[1] - errors[0]
    return bool(gain.mean() > _STANDARD_ERRORS * gain.std() / np.sqrt(len(gain)))
