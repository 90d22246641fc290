"""Graphs to node vectors, and node vectors or images to tables."""

from .._utils import publish
from ._codebook import Codebook
from ._fingerprint import GraphFingerprint
from ._fragments import ContourFragments
from ._geometry import DistanceHistogram, NeighborDistances, ShapeContext
from ._heat import HeatKernelEmbedding
from ._image_histograms import OrientationHistogram, ProjectionHistogram
from ._neighborhood import NeighborhoodFeatures
from ._subtrees import SubtreeHistogram

__all__ = [
    "Codebook",
    "ContourFragments",
    "DistanceHistogram",
    "GraphFingerprint",
    "HeatKernelEmbedding",
    "NeighborDistances",
    "NeighborhoodFeatures",
    "OrientationHistogram",
    "ProjectionHistogram",
    "ShapeContext",
    "SubtreeHistogram",
]

publish(__name__)
