"""Classifying, embedding and retrieving graphs with class-specific submersions."""

from .._utils import publish
from ._embedder import SubmersionEmbedder
from ._neighbors import SubmersionNeighbors

__all__ = ["SubmersionEmbedder", "SubmersionNeighbors"]

publish(__name__, top_level=__all__)
