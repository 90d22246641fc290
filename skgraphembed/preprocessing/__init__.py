"""Points, images, molecules, tables and foreign graphs to graphs."""

from .._utils import publish
from ._contour import ContourGraph
from ._converter import GraphConverter
from ._keypoints import KeypointGraph
from ._molecules import MoleculeGraph
from ._proximity import ProximityGraph
from ._skeleton import SkeletonGraph
from ._tables import graphs_from_tables

__all__ = [
    "ContourGraph",
    "GraphConverter",
    "KeypointGraph",
    "MoleculeGraph",
    "ProximityGraph",
    "SkeletonGraph",
    "graphs_from_tables",
]

publish(__name__)
