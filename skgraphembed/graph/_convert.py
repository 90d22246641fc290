"""Turning samples of every kind into graphs whose attributes have the same roles."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from scipy import sparse

from ._adapters import Adapter, adapter_of, each, from_graphs
from ._build import graphs_from_records
from ._columns import vector_of
from ._dense import check_matrix, guess_meaning
from ._graph import Graph, with_parts
from ._parts import as_array
from ._record import PART_NAMES, PARTS, Record, Roles
from ._schema import Schema


def _some(names: Sequence[str], indices: Sequence[int]) -> Sequence[str]:
    is_all = indices == list(range(len(names)))
    return names if is_all else [names[index] for index in indices]


def _read_arrays(samples: list[Any], names: Sequence[str], dense: str) -> str:
    """Turn the matrices among `samples` into graphs; say what dense ones stand for."""
    kinds = {kind for kind in set(map(type, samples)) if not adapter_of(kind)}
    kinds = {kind for kind in kinds if not issubclass(kind, Graph)}
    indices = [index for index, item in enumerate(samples) if type(item) in kinds]
    for index in indices:
        if hasattr(samples[index], "detach"):
            samples[index] = as_array(samples[index])
        if not sparse.issparse(samples[index]):
            check_matrix(samples[index], names[index])
    if dense == "auto":
        arrays = [index for index in indices if not sparse.issparse(samples[index])]
        dense = guess_meaning([samples[i] for i in arrays], _some(names, arrays))
    graphs = each(
        lambda item: Graph(**{"adjacency" if sparse.issparse(item) else dense: item}),
        (samples[index] for index in indices),
        _some(names, indices),
    )
    for index, graph in zip(indices, graphs, strict=True):
        samples[index] = graph
    return dense


def _read_named(
    samples: list[Any], names: Sequence[str], chosen: Roles, schema: Schema | None
) -> Roles | None:
    """Give the same roles to the attributes of all `samples` that name theirs."""
    adapters = {kind: adapter_of(kind) for kind in set(map(type, samples))}
    groups: dict[Adapter, list[int]] = defaultdict(list)
    for index, item in enumerate(samples):
        if adapter := adapters[type(item)]:
            groups[adapter].append(index)
        elif item.column_names is not None:
            groups[from_graphs].append(index)
    if not groups:
        return None
    if groups.keys() == {from_graphs}:
        own = [samples[index].column_names for index in groups[from_graphs]]
        settled = Roles.of(own[0])
        if own.count(own[0]) == len(own) and chosen in (Roles(), settled):
            return settled

    records = [
        record
        for adapter, group in groups.items()
        for record in adapter([samples[i] for i in group], _some(names, group), schema)
    ]
    indices = [index for group in groups.values() for index in group]
    graphs, roles = graphs_from_records(
        records,
        _some(names, indices),
        chosen,
        after_fit=schema is not None and schema.roles is not None,
    )
    if schema is not None and schema.weighted:
        _warn_of_lost_weights(records, roles)
    for index, graph in zip(indices, graphs, strict=True):
        if isinstance(samples[index], Graph) and samples[index].node_ids is None:
            graph = with_parts(graph, node_ids=None)
        samples[index] = graph
    return roles


def _warn_of_lost_weights(records: list[Record], roles: Roles) -> None:
    tables = [record.edges for record in records if len(record.sources)]
    for key in roles.weight or ():
        if tables and not any(key in table for table in tables):
            warnings.warn(
                f"No edge has the attribute {key!r}, which the graphs in fit had, so "
                "all weigh 1. Give it to them, or fit without it: put "
                "GraphConverter(weight=None) first.",
                stacklevel=2,
            )


def convert(
    samples: list[Any], names: Sequence[str], dense: str, chosen: Roles
) -> tuple[str, Roles | None]:
    """Turn every sample into a `Graph`, in place; say how they were understood."""
    dense = _read_arrays(samples, names, dense)
    roles = _read_named(samples, names, chosen, None)
    declined = [p for p in PART_NAMES if p != "weight" and getattr(chosen, p) == ()]
    for index, graph in enumerate(samples) if declined else ():
        if graph.column_names is None:
            samples[index] = with_parts(graph, **dict.fromkeys(declined))
    return dense, roles


def convert_as_in_fit(samples: list[Any], names: Sequence[str], schema: Schema) -> None:
    """Turn every sample into a `Graph`, in place, by what `schema` names."""
    _read_arrays(samples, names, schema.dense)
    if schema.roles is not None:
        _read_named(samples, names, schema.roles, schema)
        return
    # The graphs of fit had no names, so numbers are labels too only if that fits.
    if (roles := _read_named(samples, names, Roles(), schema)) is None:
        return
    for parts in PARTS.values():
        keys, numbers = (getattr(roles, parts[word]) for word in ("labels", "features"))
        whole = tuple(key for key in keys if not vector_of(key))
        choices: Any = keys, whole, tuple(key for key in whole if key not in numbers)
        fitting = [x for x in choices if len(x) == schema.widths[parts["labels"]]]
        if fitting and fitting[0] != keys:
            roles = roles._replace(**{parts["labels"]: fitting[0]})
            _read_named(samples, names, roles, None)
