"""The alignment engine, behind both `match` and the supergraphs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._banks import (
    DataBank,
    ModelBank,
    prepare_data,
    prepare_models,
)
from ._edge_starts import EdgeSearch
from ._point_starts import point_starts
from ._search import Maps, Registration, Search, join

__all__ = [
    "MAX_NODES",
    "Alignments",
    "DataBank",
    "ModelBank",
    "Registration",
    "align",
    "pair_confidence",
    "prepare_data",
    "prepare_models",
]

MAX_NODES = 5_000  # The default limit on either side of an alignment.


class Alignments(NamedTuple):
    """The best map found for each problem."""

    assignment: np.ndarray  # (total n,) each data node's model node, or -1
    score: np.ndarray  # (n_problems,)
    transform: np.ndarray  # (n_problems, d, d + 1): [linear | shift]


def align(
    data: DataBank,
    models: ModelBank,
    problems: ArrayLike,
    node_gain: ArrayLike,
    *,
    registration: Registration = Registration(),  # noqa: B008
    effort: str = "quick",
    starts: Sequence[ArrayLike] = (),
    seeds: ArrayLike | None = None,
) -> Alignments:
    """Find the partial one-to-one maps from data to model nodes that score highest.

    The score of a map ``f`` under a registration ``T`` is::

        sum over matched i of      U[i, f(i)] + log N(x[i]; T(mean[f(i)]), var[f(i)])
        + sum over edges (i, j) of sum_k value[edge, k] * edge_gain[k, f(i), f(j)]
        + sum over pairs (i, j) of pair_gain[f(i), f(j)]
        - the penalty on T

    where edges and pairs count only if both ends are matched. Gains are in nats, and
    the empty map scores 0. A result depends neither on the other problems nor on the
    order of the data nodes.

    Parameters
    ----------
    data : DataBank
        From `prepare_data`.
    models : ModelBank
        From `prepare_models`.
    problems : array-like of shape (n_problems, 2)
        The graph and the model of each problem.
    node_gain : array-like
        ``U``: an (n, m) block for each problem, end to end. ``-inf`` forbids a pair.
    registration : Registration
        The kind of ``T``, and its prior.
    effort : {"score", "polish", "quick", "full"}, default="quick"
        "score" only fits ``T`` to the starts and "polish" improves them locally. The
        others also search afresh.
    starts : sequence of array-like of shape (total n,)
        Maps to start from, with -1 for unmatched nodes. No result scores less.
    seeds : array-like of shape (total n,), optional
        The model node that each data node must take, or -1 if it is free.
    """
    search = Search(data, models, problems, node_gain, registration, seeds)
    given = [search.from_flat(start) for start in starts]
    if effort in ("score", "polish") or not len(search.gain):
        maps = join(given or [search.from_flat()])
        best = search.polish(maps, 0 if effort == "score" else 20).leaders()
    else:
        best = candidates(search, given, effort == "full").leaders()
    matched = best.assignment < search.m[:, None]
    assignment = search.to_flat(np.where(matched, best.assignment, -1))
    return Alignments(assignment, best.score, best.transform)


def candidates(search: Search, given: list[Maps], full: bool) -> Maps:
    """Return polished maps from the given starts and from fresh ones."""
    if not search.d:
        edges = EdgeSearch(search, full)
        return edges.improve(join([*map(search.polish, given), edges.explore()]))
    starts = point_starts(search, full)
    search.beam(starts, np.full(len(starts.problem), 32 if full else 4))
    if search.registration.kind != "none":
        given = [*given, search.from_flat()]
    return search.polish(join([*given, starts]))


def pair_confidence(
    data: DataBank,
    models: ModelBank,
    problems: ArrayLike,
    node_gain: ArrayLike,
    alignments: Alignments,
) -> np.ndarray:
    """Return each data node's probability of its match, among maps one move away."""
    search = Search(data, models, problems, node_gain)
    maps = search.from_flat(alignments.assignment)
    maps.transform[:] = alignments.transform
    return search.to_flat(search.confidence(maps))
