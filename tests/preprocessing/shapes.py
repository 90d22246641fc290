"""Shapes whose outlines are known exactly."""

import numpy as np


def radius(angle):
    """A blob without any symmetry, in polar form."""
    return 1 + 0.3 * np.cos(2 * angle) + 0.2 * np.sin(3 * angle + 0.5)


def blob_image(size=96, scale=25.0, turn=0.0, centre=(48, 46)):
    rows, columns = np.indices((size, size))
    z = (columns - centre[0] + 1j * (rows - centre[1])) / scale
    return abs(z) < radius(np.angle(z) - turn)


def blob_points(n_points=60):
    angles = np.linspace(0, 2 * np.pi, n_points, endpoint=False)
    return radius(angles)[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


def moved(points, turn=0.7, scale=37.0, shift=(500, -20)):
    cos, sin = np.cos(turn), np.sin(turn)
    return scale * points @ np.array([[cos, sin], [-sin, cos]]) + shift
