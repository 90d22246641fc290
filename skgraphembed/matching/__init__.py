"""Node correspondences and distances between graphs."""

from .._utils import publish
from ._edit_distance import EditPath, edit_path, median_graph, pairwise_distances
from ._match import Matching, match

__all__ = [
    "EditPath",
    "Matching",
    "edit_path",
    "match",
    "median_graph",
    "pairwise_distances",
]

publish(__name__)
