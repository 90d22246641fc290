"""An adapter for each source of graphs, which knows that source's conventions.

No library is imported for them: whoever holds its objects has imported it already.
"""

import sys
from collections.abc import Callable, Sequence
from typing import Any

from .._record import Record
from .._schema import Schema
from ._bookkeeping import find_bookkeeping
from ._each import each
from ._libraries import from_igraph, from_networkx, from_rustworkx
from ._own import from_graphs
from ._pyg import from_pyg

# Takes all of a collection's samples of its kind, their names, and any schema of fit.
Adapter = Callable[[Sequence[Any], Sequence[str], Schema | None], list[Record]]


def _from_rdkit(
    molecules: Sequence[Any], names: Sequence[str], schema: Schema | None
) -> list[Record]:
    from ._rdkit import from_rdkit  # That module needs RDKit itself.

    return from_rdkit(molecules, names, schema)


_ADAPTERS: tuple[tuple[str, str, Adapter], ...] = (
    ("networkx", "Graph", from_networkx),
    ("rdkit.Chem.rdchem", "Mol", _from_rdkit),
    ("torch_geometric.data.data", "BaseData", from_pyg),
    ("igraph", "Graph", from_igraph),
    ("rustworkx", "PyGraph", from_rustworkx),
    ("rustworkx", "PyDiGraph", from_rustworkx),
)


def adapter_of(kind: type) -> Adapter | None:
    """The adapter for a class of graphs of another library."""
    for module, name, adapter in _ADAPTERS:
        if issubclass(kind, getattr(sys.modules.get(module), name, ())):
            return adapter
    return None


__all__ = [
    "Adapter",
    "adapter_of",
    "each",
    "find_bookkeeping",
    "from_graphs",
]
