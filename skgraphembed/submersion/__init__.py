"""Classifying, embedding and retrieving graphs with class-specific submersions."""

from ._embedder import SubmersionEmbedder
from ._neighbors import SubmersionNeighbors

__all__ = ["SubmersionEmbedder", "SubmersionNeighbors"]
