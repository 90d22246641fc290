"""Graphs to node vectors, and node vectors or images to tables."""

from ._geometry import DistanceHistogram, NeighborDistances, ShapeContext
from ._heat import HeatKernelEmbedding
from ._image_histograms import OrientationHistogram, ProjectionHistogram
from ._neighborhood import NeighborhoodFeatures
from ._subtrees import SubtreeHistogram

__all__ = [
    "DistanceHistogram",
    "HeatKernelEmbedding",
    "NeighborDistances",
    "NeighborhoodFeatures",
    "OrientationHistogram",
    "ProjectionHistogram",
    "ShapeContext",
    "SubtreeHistogram",
]
