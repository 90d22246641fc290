"""Generative models of graphs whose nodes are not aligned."""

from ._classifier import SupergraphClassifier
from ._mixture import SupergraphMixture
from ._supergraph import Supergraph

__all__ = ["Supergraph", "SupergraphClassifier", "SupergraphMixture"]
