"""Starts for an alignment that come from guesses at the registration."""

from __future__ import annotations

from itertools import permutations, product

import numpy as np
from scipy.spatial import KDTree

from ._search import Maps, Search, join

_GUESSES_EACH = 4
_TOLERANCE = 0.1  # The squared distance, in a frame, past which a point is missing.


def _rotates(search: Search) -> bool:
    registration = search.registration
    return registration.rotate and registration.kind in ("similarity", "affine")


def _moments(points: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the centres and covariances of padded point sets, (k, n, d)."""
    weights = (np.arange(points.shape[1]) < counts[:, None]) / np.maximum(counts, 1)[
        :, None
    ]
    centers = np.einsum("kn,knd->kd", weights, points)
    centered = points - centers[:, None]
    return centers, np.einsum("kn,knd,kne->kde", weights, centered, centered)


def centered_guesses(search: Search, n_angles: int) -> Maps:
    """Lay centre on centre; if rotating, also axes on axes, turned by every angle."""
    data, d = search.data, search.d
    slots = data.node_ptr[search.graph, None] + np.arange(search.n.max())
    x_center, x_spread = _moments(data.positions.take(slots, 0, mode="clip"), search.n)
    y_center, y_spread = _moments(search.models.means[search.model], search.m)

    linear = np.broadcast_to(np.eye(d), (len(search.all), 1, d, d))
    if _rotates(search):
        options = turns(d, n_angles, search.registration.reflect)
        axes = np.linalg.eigh([x_spread, y_spread])[1]
        axes[..., 0] *= np.linalg.det(axes)[..., None]
        turned = axes[0][:, None] @ options @ axes[1].swapaxes(1, 2)[:, None]
        linear = np.concatenate([linear, turned], axis=1)
    shift = x_center[:, None] - np.einsum("khde,ke->khd", linear, y_center)
    maps = search.blank(search.all.repeat(linear.shape[1]))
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
    flipped = min(d, 5)  # Eigenvalues ascend, so the last axes matter most.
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
    return (offsets[:, None] @ axes.swapaxes(2, 3)).astype(np.float32)


def local_guesses(search: Search, problem: int, n_anchors: int = 8) -> Maps:
    """Match the surroundings of a few data nodes to the most similar in the model.

    Unlike centres and axes, these survive clutter and partial overlap.
    """
    n, m, d = search.n[problem], search.m[problem], search.d
    if d not in (2, 3) or min(n, m) <= d:
        return search.blank(search.all[:0])
    x = search.data.positions[search.data.nodes(search.graph[problem])]
    y = search.models.means[search.model[problem], :m]
    x_near = KDTree(x).query(x[:n_anchors], min(n, 7))[1]
    y_near = KDTree(y).query(y, min(m, 13))[1]
    ours = _frames(x, x_near, np.array([[min(2, n - 2)] if d == 2 else [1, 0]]))[:, 0]
    bases = np.array(list(permutations(range(min(m - 1, 8 if d == 2 else 5)), d - 1)))
    theirs = _frames(y, y_near, bases).reshape(m * len(bases), -1, d)
    owner = np.arange(len(ours))
    if search.registration.reflect:
        ours = np.concatenate([ours, ours * np.array([1] * (d - 1) + [-1], np.float32)])
        owner = np.tile(owner, 2)

    # One product gives every squared distance, less the square on the data's side.
    lifted = np.concatenate([-2 * theirs, np.square(theirs).sum(2, keepdims=True)], 2)
    lifted = np.ascontiguousarray(lifted.transpose(2, 1, 0))
    ours_lifted = np.concatenate([ours, np.ones_like(ours[:, :, :1])], axis=2)
    squares = np.square(ours).sum(axis=2)[:, :, None]
    maps = search.blank(np.full(len(ours) * _GUESSES_EACH, problem))
    for index, frame in enumerate(ours_lifted):
        gaps = (frame @ lifted.reshape(d + 1, -1)).reshape(
            len(frame), *lifted.shape[1:]
        )
        misfit = np.minimum(gaps.min(axis=1) + squares[index], _TOLERANCE)
        best = misfit.sum(axis=0).argsort()[:_GUESSES_EACH]
        near = y_near[best // len(bases)]
        nearest = np.take_along_axis(near, gaps[:, :, best].argmin(axis=1).T + 1, 1)
        nearest[misfit[:, best].T >= _TOLERANCE] = m
        rows = maps.assignment[index * _GUESSES_EACH :][: len(best)]
        rows[:, x_near[owner[index]]] = np.column_stack([near[:, 0], nearest])
    return maps


def point_starts(search: Search, full: bool) -> Maps:
    """Return the most promising registrations, each with a rough map under it."""
    if search.registration.kind == "none":
        return search.blank(search.all)
    guesses = [centered_guesses(search, 24 if full else 12)]
    if full:
        guesses += [local_guesses(search, problem) for problem in search.all.tolist()]
    screened = search.screen(join(guesses))
    return screened.leaders(8 if full else 1 + _rotates(search))
