"""Node correspondences between graphs."""

from skgraphembed.matching._result import Matching

__all__ = ["Matching"]
