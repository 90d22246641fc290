"""Node correspondences and distances between graphs."""

from .._utils import publish
from ._distances import median_graph, pairwise_distances
from ._match import match
from ._result import Matching

__all__ = ["Matching", "match", "median_graph", "pairwise_distances"]

publish(__name__)
