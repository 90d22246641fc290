"""Graphs to node vectors, and node vectors or images to tables."""

from ._geometry import DistanceHistogram, NeighborDistances, ShapeContext
from ._image_histograms import OrientationHistogram, ProjectionHistogram

__all__ = [
    "DistanceHistogram",
    "NeighborDistances",
    "OrientationHistogram",
    "ProjectionHistogram",
    "ShapeContext",
]
