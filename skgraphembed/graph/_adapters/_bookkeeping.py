"""The attributes that files and libraries add to a graph by themselves."""

import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from functools import lru_cache

from .._record import BOOKKEEPING, Carrier, Column, Convention

_ALWAYS = re.compile(
    r"_igraph_index|_nx_name|_nx_multiedge_key|igraphnx(name|multiedgekey)"  # igraph
    r"|networkx_key|viz"  # GEXF
    r"|__networkx_node__"  # rustworkx
    r"|(Unnamed: \d+(\.\d+)?|__index_level_\d+__)?"  # a table's saved index
)
_IF_DISTINCT = ("id", "index", "level_0")
_IF_IDS = ("label", "name")
_PAJEK_FILLERS = {"x": 0.0, "y": 0.0, "shape": "ellipse"}
_SERIAL_PREFIXES = "nv"


def find_bookkeeping(
    ids: Sequence[Hashable],
    nodes: Mapping[str, Column],
    edges: Mapping[str, Column],
    *,
    labelled_by_ids: bool = False,
) -> dict[tuple[Carrier, str], Convention]:
    """The attributes that, in this graph, only number or name its nodes and edges.

    `labelled_by_ids` is for a source that fills in absent labels with the nodes' ids.
    """
    if not any(map(_may_be_bookkeeping, (*nodes, *edges))):
        return {}
    found: list[tuple[Carrier, str]] = [
        *(("node", key) for key in nodes if _identifies("node", key, nodes[key])),
        *(("edge", key) for key in edges if _identifies("edge", key, edges[key])),
    ]
    for key in _IF_IDS:
        if key in nodes and all(isinstance(text, str) for text in nodes[key]):
            texts = list(nodes[key])
            if _is_numbering(texts) or (labelled_by_ids and texts == [*map(str, ids)]):
                found.append(("node", key))
    if "shape" in nodes and all(
        key in nodes
        and all(type(x) is type(filler) and x == filler for x in nodes[key])
        for key, filler in _PAJEK_FILLERS.items()
    ):
        found += [("node", key) for key in _PAJEK_FILLERS]
    return dict.fromkeys(found, BOOKKEEPING)


@lru_cache(maxsize=1024)
def _may_be_bookkeeping(key: str) -> bool:
    return key in (*_IF_DISTINCT, *_IF_IDS, *_PAJEK_FILLERS) or bool(
        _ALWAYS.fullmatch(key)
    )


def _identifies(of: Carrier, key: str, values: Column) -> bool:
    if key not in _IF_DISTINCT:
        return bool(_ALWAYS.fullmatch(key))
    most = max(Counter(str(x) for x in values if x is not None).values(), default=0)
    if of == "node":
        return most <= 1
    # Two arcs may have been one edge, and GraphML numbers only parallel edges apart.
    return most <= 2 or all(isinstance(x, str) and x.isdigit() for x in values)


def _is_numbering(texts: list[str]) -> bool:
    """Whether these count the nodes from 0 or from 1, in any order."""
    numbers = {text.lstrip(_SERIAL_PREFIXES) for text in texts}
    return any(
        numbers == set(map(str, range(first, first + len(texts)))) for first in (0, 1)
    )
