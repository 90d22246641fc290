"""scikit-learn estimators whose samples are graphs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .graph import Graph, as_graphs

if TYPE_CHECKING:
    from .ridge import GraphRegressor
    from .submersion import SubmersionEmbedder, SubmersionNeighbors
    from .supergraph import (
        GraphOutlierDetector,
        Supergraph,
        SupergraphClassifier,
        SupergraphMixture,
        TreeUnionMixture,
    )

__version__ = "0.2.0"

__all__ = [
    "Graph",
    "GraphOutlierDetector",
    "GraphRegressor",
    "SubmersionEmbedder",
    "SubmersionNeighbors",
    "Supergraph",
    "SupergraphClassifier",
    "SupergraphMixture",
    "TreeUnionMixture",
    "as_graphs",
]

_PACKAGES = ("datasets", "features", "inspection", "matching", "plot", "preprocessing")
_HOMES = {
    "GraphRegressor": ".ridge",
    "SubmersionEmbedder": ".submersion",
    "SubmersionNeighbors": ".submersion",
}


def __getattr__(name: str) -> Any:
    """Import a package when it is first used, so that no one pays for them all."""
    if name in _PACKAGES:
        return import_module(f".{name}", __name__)
    if name in __all__:
        return getattr(import_module(_HOMES.get(name, ".supergraph"), __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_PACKAGES]
