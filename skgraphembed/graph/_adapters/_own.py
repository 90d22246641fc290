"""A `Graph` that knows its columns' names, put back so that it can be read anew."""

from collections.abc import Sequence

import numpy as np

from .._columns import vector_of
from .._graph import Graph, edge_entries, node_ids
from .._record import NAME_PARTS, PARTS, Carrier, Column, Convention, Record
from .._schema import Schema


def _record(graph: Graph) -> Record:
    names = graph.column_names or {}
    rows, columns, once = edge_entries(graph)
    entries = np.flatnonzero(once)
    if "weight" not in names:  # Then the weights count parallel edges.
        entries = entries.repeat(graph.adjacency.data[entries].astype(int))
    tables: dict[Carrier, dict[str, Column]] = {"node": {}, "edge": {}}
    conventions: dict[tuple[Carrier, str], Convention] = {}
    for of, parts in PARTS.items():
        taken = slice(None) if of == "node" else entries
        for word, part in [*parts.items(), (None, NAME_PARTS[of])]:
            for key in dict.fromkeys(names.get(part, ())):
                if (vector := vector_of(key)) in tables[of]:
                    conventions.pop((of, str(vector)), None)  # so its labels are found
                    continue
                is_weight = part == "weight"
                table = (
                    graph.adjacency.data[:, None] if is_weight else vars(graph)[part]
                )
                tables[of][key] = table[taken][:, np.equal(names[part], key)]
                if word:
                    conventions[of, key] = (*conventions.get((of, key), ()), word)
    return Record(
        node_ids(graph),
        rows[entries],
        columns[entries],
        graph.directed,
        tables["node"],
        tables["edge"],
        conventions,
    )


def from_graphs(
    graphs: Sequence[Graph], names: Sequence[str], schema: Schema | None
) -> list[Record]:
    """Recover the named attributes of graphs that have `column_names`."""
    return list(map(_record, graphs))
