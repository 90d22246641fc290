"""The types of what users may pass as graphs."""

from collections.abc import Iterable
from typing import Protocol

from ._graph import Graph
from ._parts import MatrixLike


class NetworkxGraph(Protocol):
    """Any graph class of networkx."""

    def is_multigraph(self) -> bool:
        """Whether edges may be parallel."""


class IgraphGraph(Protocol):
    """A graph of igraph."""

    def vcount(self) -> int:
        """The number of vertices."""


class RustworkxGraph(Protocol):
    """A ``PyGraph`` or ``PyDiGraph`` of rustworkx."""

    def num_nodes(self) -> int:
        """The number of nodes."""


class PygData(Protocol):
    """A ``Data`` object of PyTorch Geometric."""

    def is_node_attr(self, key: str) -> bool:
        """Whether an attribute belongs to the nodes."""


class Molecule(Protocol):
    """A ``Mol`` of RDKit."""

    def GetNumConformers(self) -> int:
        """The number of sets of coordinates."""


type GraphLike = (
    Graph
    | NetworkxGraph
    | IgraphGraph
    | RustworkxGraph
    | PygData
    | Molecule
    | MatrixLike
)
type Graphs = Iterable[GraphLike]
