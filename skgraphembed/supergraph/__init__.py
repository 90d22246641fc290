"""Generative models of graphs whose nodes are not aligned."""

from ._classifier import SupergraphClassifier
from ._mixture import SupergraphMixture
from ._outliers import GraphOutlierDetector
from ._supergraph import Supergraph
from ._trees import TreeUnion, TreeUnionMixture

__all__ = [
    "GraphOutlierDetector",
    "Supergraph",
    "SupergraphClassifier",
    "SupergraphMixture",
    "TreeUnion",
    "TreeUnionMixture",
]
