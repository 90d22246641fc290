"""Graphs of other libraries, recognised without importing those libraries."""

import sys
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from ._records import Record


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
    def column(key: str) -> list[Any]:
        values = data[key]
        if not hasattr(values, "detach"):
            return list(values)
        values = values.detach().cpu().to_dense()
        return (values.flatten() if values.shape[1:] == (1,) else values).tolist()

    # `y` is the target: reading it would leak the answer into the graph.
    keys = sorted(set(data.keys()) - {"y", "edge_index", "num_nodes", "batch", "ptr"})
    n_nodes = data.num_nodes or 0
    edge_keys = [key for key in keys if key.startswith("edge_")]
    nodes = {
        key: column(key)
        for key in keys
        if key not in edge_keys and n_nodes and data.is_node_attr(key)
    }
    if data.edge_index is None:
        return Record(range(n_nodes), (), (), False, nodes, {})
    edge_keys += [key for key in keys if key not in nodes and data.is_edge_attr(key)]
    sources, targets = data.edge_index.cpu().numpy()
    directed = data.is_directed()
    kept = np.flatnonzero((sources <= targets) | directed)
    edges = {
        "weight" if key == "edge_weight" else key: [values[i] for i in kept]
        for key in edge_keys
        for values in [column(key)]
    }
    return Record(range(n_nodes), sources[kept], targets[kept], directed, nodes, edges)


def _from_rdkit(molecule: Any) -> Record:
    atoms, bonds = list(molecule.GetAtoms()), list(molecule.GetBonds())
    nodes = {
        "aromatic": [atom.GetIsAromatic() for atom in atoms],
        "charge": [float(atom.GetFormalCharge()) for atom in atoms],
        "chirality": [str(atom.GetChiralTag()) for atom in atoms],
        "element": [atom.GetSymbol() for atom in atoms],
        "hydrogens": [float(atom.GetTotalNumHs()) for atom in atoms],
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
            "bond": [str(bond.GetBondType()) for bond in bonds],
            "stereo": [str(bond.GetStereo()) for bond in bonds],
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
