"""Starts for an alignment that come from guesses at the registration."""

from itertools import permutations, product
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ._beam import beam_search
from ._local_search import screen
from ._problems import Maps, Problems, join

_FLIPPED_AXES = 5  # Each doubles the guesses, so only the longest axes are flipped.
# The model's neighbourhoods are larger, as the data may lack some of their points.
_DATA_NEIGHBORS, _MODEL_NEIGHBORS = 6, 12
_BASIS_NEIGHBOR = 2  # The third nearest: far enough that noise turns a frame little.
_MODEL_BASES = {2: 8, 3: 5}  # By dimension, the neighbours that could be its image.
_GUESSES_EACH = 4  # The best frame of an anchor is often a lucky one.
_TOLERANCE = 0.1  # The squared distance, in a frame, past which a point is missing.
_FARTHEST = 1e15  # In a frame. Its square fits single precision.


class PointBudget(NamedTuple):
    """Which guesses at the registration are made, and how many are followed up."""

    n_angles: int = 0  # turns of the whole cloud
    n_anchors: int = 0  # points whose surroundings are looked for
    n_screened: int = 1  # guesses that are kept
    beam_width: int = 0  # of a search under each of those; 0 keeps nearest neighbours
    from_identity: bool = False  # whether to try the points as they lie, too
    # The variance of a guess's error, in units of the points' own times n ** (-2 / d).
    roughness: float = 0.0


def point_starts(problems: Problems, budget: PointBudget) -> list[Maps]:
    """Return the most promising registrations, each with a rough map under it."""
    starts, identity = problems.read(), []
    if problems.registration.kind != "none":
        identity = [starts] if budget.from_identity else []
        guesses = [problems.blank(problems.all[:0])]
        if budget.n_angles:
            guesses.append(_whole_cloud_guesses(problems, budget.n_angles))
        if budget.n_anchors:
            guesses += [
                _local_guesses(problems, p, budget.n_anchors)
                for p in problems.all.tolist()
            ]
        starts = screen(problems, join(guesses), budget.roughness)
        starts = starts.best(budget.n_screened)
    if budget.beam_width:
        beam_search(problems, starts, np.full(len(starts.problem), budget.beam_width))
    return [*identity, starts]


def _moments(points: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the centres and covariances of padded point sets, (k, n, d)."""
    used = np.arange(points.shape[1]) < counts[:, None]
    weights = used / np.maximum(counts, 1)[:, None]
    centers = np.einsum("kn,knd->kd", weights, points)
    centered = points - centers[:, None]
    return centers, np.einsum("kn,knd,kne->kde", weights, centered, centered)


def _whole_cloud_guesses(problems: Problems, n_angles: int) -> Maps:
    """Lay centre on centre; if rotating, also axes on axes, turned by every angle."""
    data, d = problems.data, problems.d
    nodes = data.offsets[problems.graph, None] + np.arange(problems.n.max())
    x_center, x_spread = _moments(
        data.positions.take(nodes, 0, mode="clip"), problems.n
    )
    y_center, y_spread = _moments(problems.models.means[problems.model], problems.m)

    linear = np.broadcast_to(np.eye(d), (len(problems.all), 1, d, d))
    if problems.registration.turns:
        options = turns(d, n_angles, problems.registration.reflect)
        axes = np.linalg.eigh([x_spread, y_spread])[1]
        axes[..., 0] *= np.linalg.det(axes)[..., None]
        turned = axes[0][:, None] @ options @ axes[1].swapaxes(1, 2)[:, None]
        linear = np.concatenate([linear, turned], axis=1)
    shift = x_center[:, None] - np.einsum("khde,ke->khd", linear, y_center)
    maps = problems.blank(problems.all.repeat(linear.shape[1]))
    maps.transform[:, :, :d] = linear.reshape(-1, d, d)
    maps.transform[:, :, d] = shift.reshape(-1, d)
    return maps


def turns(d: int, n_angles: int, reflect: bool) -> np.ndarray:
    """Return orthogonal matrices: turns of the plane, or else exchanges of axes."""
    if d == 2:
        angles = np.arange(n_angles) * 2 * np.pi / n_angles
        cos, sin = np.cos(angles), np.sin(angles)
        matrices = np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1)
        return np.concatenate([matrices, matrices * [1, -1]]) if reflect else matrices
    flipped = min(d, _FLIPPED_AXES)  # Eigenvalues ascend, so these come last.
    signs = np.ones((2**flipped, 1, d))
    signs[:, 0, -flipped:] = list(product([1, -1], repeat=flipped))
    orders = list(permutations(range(d))) if d == 3 else [tuple(range(d))]
    matrices = (np.eye(d)[orders][:, None] * signs).reshape(-1, d, d)
    return matrices if reflect else matrices[np.linalg.det(matrices) > 0]


def _frames(points: np.ndarray, near: np.ndarray, bases: np.ndarray) -> np.ndarray:
    """Return the neighbours' coordinates in frames that no similarity changes.

    ``near`` (k, q + 1) lists nodes, each followed by its nearest neighbours, and each
    row of ``bases`` (b, d - 1) picks the neighbours that span a frame. The result has
    shape (k, b, q, d).
    """
    offsets = points[near[:, 1:]] - points[near[:, :1]]
    axes = offsets[:, bases]
    length = np.sqrt(np.square(axes[:, :, 0]).sum(axis=-1)) + 1e-12
    axes /= length[..., None, None]
    if points.shape[1] == 2:
        last = axes[:, :, 0, ::-1] * [-1, 1]
    else:
        last = np.cross(axes[:, :, 0], axes[:, :, 1])
        last /= np.linalg.norm(last, axis=-1, keepdims=True) + 1e-12
        axes[:, :, 1] = np.cross(last, axes[:, :, 0])
    axes = np.concatenate([axes, last[:, :, None]], axis=2) / length[..., None, None]
    coordinates = offsets[:, None] @ axes.swapaxes(2, 3)
    return coordinates.clip(-_FARTHEST, _FARTHEST).astype(np.float32)


def _local_guesses(problems: Problems, problem: int, n_anchors: int) -> Maps:
    """Match the surroundings of a few data nodes to the most similar in the model.

    Unlike centres and axes, these survive clutter and partial overlap.
    """
    n, m, d = problems.n[problem], problems.m[problem], problems.d
    shifts_only = problems.registration.kind == "translation"
    if (d not in _MODEL_BASES and not shifts_only) or min(n, m) <= d:
        return problems.blank(problems.all[:0])
    x = problems.data.positions[problems.data.nodes(problems.graph[problem])]
    y = problems.models.means[problems.model[problem], :m]
    reach, x_near = KDTree(x).query(x[:n_anchors], min(n, _DATA_NEIGHBORS + 1))
    y_near = KDTree(y).query(y, min(m, _MODEL_NEIGHBORS + 1))[1]
    if shifts_only:  # All points then have the same frame.
        unit = np.median(reach[:, 1:]) or 1.0
        ours = (x[x_near[:, 1:]] - x[x_near[:, :1]]) / unit
        theirs = (y[y_near[:, 1:]] - y[y_near[:, :1]]) / unit
    else:
        basis = [min(_BASIS_NEIGHBOR, n - 2)] if d == 2 else [1, 0]
        ours = _frames(x, x_near, np.array([basis]))[:, 0]
        bases = np.array(list(permutations(range(min(m - 1, _MODEL_BASES[d])), d - 1)))
        theirs = _frames(y, y_near, bases).reshape(m * len(bases), -1, d)
    anchor = np.arange(len(ours))
    if problems.registration.reflect and not shifts_only:
        ours = np.concatenate([ours, ours * np.array([1] * (d - 1) + [-1], np.float32)])
        anchor = np.tile(anchor, 2)

    # One product gives every squared distance, less the square on the data's side.
    lifted = np.concatenate([-2 * theirs, np.square(theirs).sum(2, keepdims=True)], 2)
    lifted = np.ascontiguousarray(lifted.transpose(2, 1, 0))
    ours_lifted = np.concatenate([ours, np.ones_like(ours[:, :, :1])], axis=2)
    squares = np.square(ours).sum(axis=2)[:, :, None]
    maps = problems.blank(np.full(len(ours) * _GUESSES_EACH, problem))
    for index, frame in enumerate(ours_lifted):
        gaps = (frame @ lifted.reshape(d + 1, -1)).reshape(-1, *lifted.shape[1:])
        misfit = np.minimum(gaps.min(axis=1) + squares[index], _TOLERANCE)
        best = misfit.sum(axis=0).argsort(kind="stable")[:_GUESSES_EACH]
        near = y_near[best // (len(theirs) // m)]
        nearest = np.take_along_axis(near, gaps[:, :, best].argmin(axis=1).T + 1, 1)
        nearest[misfit[:, best].T >= _TOLERANCE] = m
        rows = maps.node_map[index * _GUESSES_EACH :][: len(best)]
        rows[:, x_near[anchor[index]]] = np.column_stack([near[:, 0], nearest])
    return maps
