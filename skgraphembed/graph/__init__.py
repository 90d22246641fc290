"""The graph type, and the reader of whatever users pass as graphs.

Only `Graph`, `Schema` and `as_graphs` are public. The other names serve the packages
built on this one.
"""

from .._utils import publish
from ._correspondence import given_nodes, may_correspond
from ._graph import Graph, node_ids, object_array, with_parts
from ._named_attributes import Record, graphs_from_records
from ._pack import Packed, pack, split_nodes, unpack
from ._parts import MatrixLike, adjacency_matrix, label_table
from ._positions import center_clouds
from ._read import (
    Dense,
    as_graphs,
    check_sizes,
    check_some_nodes,
    list_samples,
    read_graphs,
)
from ._schema import Roles, Schema
from ._spectra import laplacian_spectrum
from ._transformer import GraphTransformer
from ._types import GraphLike, Graphs

__all__ = [
    "Dense",
    "Graph",
    "GraphLike",
    "GraphTransformer",
    "Graphs",
    "MatrixLike",
    "Packed",
    "Record",
    "Roles",
    "Schema",
    "adjacency_matrix",
    "as_graphs",
    "center_clouds",
    "check_sizes",
    "check_some_nodes",
    "given_nodes",
    "graphs_from_records",
    "label_table",
    "laplacian_spectrum",
    "list_samples",
    "may_correspond",
    "node_ids",
    "object_array",
    "pack",
    "read_graphs",
    "split_nodes",
    "unpack",
    "with_parts",
]

publish(__name__, top_level=["Graph"])
