"""The graph type, and the reader of whatever users pass as graphs.

Only `Graph`, `Schema` and `as_graphs` are public. The other names serve the packages
built on this one.
"""

from .._utils import publish
from ._adapters import each, find_bookkeeping
from ._build import graphs_from_records, settle_roles
from ._columns import measured_columns
from ._correspondence import given_nodes, may_correspond
from ._frames import is_frame, places_of_ids
from ._graph import Graph, graph_bytes, node_ids, object_array, with_parts
from ._pack import Packed, pack, pack_kinds, split_nodes, unpack
from ._parts import MatrixLike, adjacency_matrix, as_array, label_table
from ._positions import center_clouds
from ._read import (
    Dense,
    SampleNames,
    as_graphs,
    check_sizes,
    check_some_nodes,
    list_samples,
    read_graphs,
)
from ._record import LABEL, Record, Roles
from ._schema import Schema, labels_checked
from ._spectra import laplacian_spectrum
from ._transformer import GraphTransformer
from ._types import GraphLike, Graphs

__all__ = [
    "LABEL",
    "Dense",
    "Graph",
    "GraphLike",
    "GraphTransformer",
    "Graphs",
    "MatrixLike",
    "Packed",
    "Record",
    "Roles",
    "SampleNames",
    "Schema",
    "adjacency_matrix",
    "as_array",
    "as_graphs",
    "center_clouds",
    "check_sizes",
    "check_some_nodes",
    "each",
    "find_bookkeeping",
    "given_nodes",
    "graph_bytes",
    "graphs_from_records",
    "is_frame",
    "label_table",
    "labels_checked",
    "laplacian_spectrum",
    "list_samples",
    "may_correspond",
    "measured_columns",
    "node_ids",
    "object_array",
    "pack",
    "pack_kinds",
    "places_of_ids",
    "read_graphs",
    "settle_roles",
    "split_nodes",
    "unpack",
    "with_parts",
]

publish(__name__, top_level=["Graph"])
