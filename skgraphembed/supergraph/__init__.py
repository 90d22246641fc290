"""Generative models of graphs whose nodes are not aligned."""

from .._utils import publish
from ._classifier import SupergraphClassifier
from ._mixture import SupergraphMixture
from ._outliers import GraphOutlierDetector
from ._supergraph import Supergraph
from ._tree_mixture import TreeUnion, TreeUnionMixture

__all__ = [
    "GraphOutlierDetector",
    "Supergraph",
    "SupergraphClassifier",
    "SupergraphMixture",
    "TreeUnion",
    "TreeUnionMixture",
]

publish(__name__, top_level=set(__all__) - {"TreeUnion"})
