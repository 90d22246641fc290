"""Graphs of other libraries, recognised without importing those libraries."""

import sys
from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from ._named_attributes import Record

_as_float = cache(float)  # Millions of atoms then share a few objects.


def _columns(rows: Sequence[dict[Any, Any]]) -> dict[str, list[Any]]:
    keys = set(chain.from_iterable(rows))
    return {str(key): [row.get(key) for row in rows] for key in keys}


def _from_networkx(graph: Any) -> Record:
    index = {node: i for i, node in enumerate(graph)}
    directed = graph.is_directed()
    edges = [
        (source, target, attributes)
        for node, neighbors in graph.adjacency()
        for source in [index[node]]
        for neighbor, attributes in neighbors.items()
        if (target := index[neighbor]) >= source or directed
    ]
    if graph.is_multigraph():
        edges = [(u, v, one) for u, v, parallel in edges for one in parallel.values()]
    sources, targets, attributes = zip(*edges, strict=True) if edges else ((), (), ())
    nodes = [attributes for _, attributes in graph.nodes(data=True)]
    return Record(
        list(index), sources, targets, directed, _columns(nodes), _columns(attributes)
    )


def _from_pyg(data: Any) -> Record:
    def column(key: str) -> np.ndarray:
        values = data[key]
        if hasattr(values, "detach"):
            values = values.detach().cpu().to_dense().numpy()
        values = np.asarray(values)
        return values[:, 0] if values.shape[1:] == (1,) else values

    # `y` is the target: reading it would leak the answer into the graph.
    keys = set(data.keys()) - {"y", "edge_index", "num_nodes", "batch", "ptr"}
    n_nodes = data.num_nodes or 0
    nodes, edges = {}, {}
    for key in keys:
        # PyG goes by length, which in a tiny graph also fits graph-wide attributes.
        if key.startswith("edge_"):
            edges["weight" if key == "edge_weight" else key] = column(key)
        elif key in ("x", "pos", "z") or (n_nodes > 1 and data.is_node_attr(key)):
            nodes[key] = column(key).tolist()
        elif data.num_edges > 1 and data.is_edge_attr(key):
            edges[key] = column(key)
    if data.edge_index is None:
        return Record(range(n_nodes), (), (), False, nodes, {})

    ends = data.edge_index.cpu().numpy()
    if ends.size and not 0 <= ends.min() <= ends.max() < n_nodes:
        raise ValueError(f"edge_index names nodes outside 0 to {n_nodes - 1}.")
    forward, backward = np.lexsort(ends), np.lexsort(ends[::-1])
    directed = not np.array_equal(ends[:, forward], ends[::-1, backward]) or any(
        not np.array_equal(values[forward], values[backward])
        for values in edges.values()
    )
    kept = (ends[0] <= ends[1]) | directed
    columns = {key: values[kept].tolist() for key, values in edges.items()}
    return Record(
        range(n_nodes), ends[0, kept], ends[1, kept], directed, nodes, columns
    )


def _from_rdkit(molecule: Any) -> Record:
    # Several times faster than RDKit's own iterators.
    atoms = list(map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms())))
    bonds = list(map(molecule.GetBondWithIdx, range(molecule.GetNumBonds())))
    nodes = {
        "aromatic": [atom.GetIsAromatic() for atom in atoms],
        "charge": [_as_float(atom.GetFormalCharge()) for atom in atoms],
        "chirality": [atom.GetChiralTag().name for atom in atoms],
        "element": [atom.GetSymbol() for atom in atoms],
        "hydrogens": [_as_float(atom.GetTotalNumHs()) for atom in atoms],
    }
    if molecule.GetNumConformers():
        nodes["pos"] = list(molecule.GetConformer().GetPositions())
    return Record(
        range(len(atoms)),
        [bond.GetBeginAtomIdx() for bond in bonds],
        [bond.GetEndAtomIdx() for bond in bonds],
        False,
        nodes,
        {
            "bond": [bond.GetBondType().name for bond in bonds],
            "stereo": [bond.GetStereo().name for bond in bonds],
        },
    )


_READERS = (
    ("networkx", "Graph", _from_networkx),
    ("torch_geometric.data", "Data", _from_pyg),
    ("rdkit.Chem.rdchem", "Mol", _from_rdkit),
)


def foreign_reader(item: Any) -> Callable[[Any], Record] | None:
    """The function that reads `item`, if it is a graph of another library."""
    for module, name, reader in _READERS:
        # Whoever holds such an object has imported its library already.
        if isinstance(item, getattr(sys.modules.get(module), name, ())):
            return reader
    return None
