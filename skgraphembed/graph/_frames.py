"""The names on the axes of data frames, of pandas or of polars."""

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

_DEFAULT_POLARS_NAME = re.compile(r"column_\d+")


def is_frame(item: Any) -> bool:
    """Whether `item` is a data frame."""
    return hasattr(item, "columns") and hasattr(item, "to_numpy")


def frame_samples(frame: Any) -> Any:
    """The cells of a frame's only column, or else its rows."""
    return frame[frame.columns[0]] if len(frame.columns) == 1 else frame.to_numpy()


def _given(axis: Any) -> list[Hashable] | None:
    """The names along an axis, unless they only count from 0."""
    names = list(axis.tolist() if hasattr(axis, "tolist") else axis)
    is_default = list(map(str, names)) == list(map(str, range(len(names)))) or all(
        _DEFAULT_POLARS_NAME.fullmatch(str(name)) for name in names
    )
    return None if is_default else names


def row_names(table: Any) -> list[Hashable] | None:
    """The index of a pandas object, if it names its rows rather than numbers them."""
    if not hasattr(table, "iloc") or table.index.dtype.kind in "iuf":
        return None
    return _given(table.index)


def column_names(table: Any) -> tuple[str, ...] | None:
    """The names of a data frame's columns, if it has distinct ones."""
    names = _given(table.columns) if is_frame(table) else None
    texts = tuple(map(str, names or ()))
    return texts if texts and len(set(texts)) == len(texts) else None


def places_of_ids(
    names: Sequence[Hashable], ids: Sequence[Hashable]
) -> list[int] | None:
    """Where each id is among `names`, if they are the same nodes.

    They are compared as text, since a CSV file's header comes back as that.
    """
    place = {str(name): index for index, name in enumerate(names)}
    wanted = list(map(str, ids))
    if len(place) == len(names) == len(ids) and place.keys() == set(wanted):
        return [place[text] for text in wanted]
    return None


def _axes(frame: Any) -> tuple[np.ndarray, list[Hashable], list[Hashable]]:
    """A frame's values, and what its rows and its columns are called."""
    values, columns = frame.to_numpy(), list(frame.columns)
    if len(columns) == len(values) + 1:
        first = list(frame[columns[0]])
        if places_of_ids(first, columns[1:]):  # a saved index
            return values[:, 1:], first, columns[1:]
    rows = frame.index.tolist() if hasattr(frame, "iloc") else [*range(len(values))]
    return values, rows, columns


def names_same_nodes(frame: Any) -> bool:
    """Whether the two axes of a data frame bear the same names."""
    _, rows, columns = _axes(frame)
    return bool(_given(columns) and places_of_ids(columns, rows))


def square_matrix(
    frame: Any, name: str, ids: Sequence[Hashable] | None = None
) -> tuple[np.ndarray, Sequence[Hashable] | None]:
    """The values of a frame over pairs of nodes, and those nodes' ids.

    Both axes are put in one order, which is that of `ids` if it names the same nodes.
    """
    values, rows, columns = _axes(frame)
    if len(rows) != len(columns):
        return values, ids
    if places := places_of_ids(columns, rows):
        values, own = values[:, places], _given(rows)
    elif _given(rows) and _given(columns):
        odd = [x for x in rows if str(x) not in set(map(str, columns))] or rows
        raise ValueError(
            f"{name} is a data frame whose rows and columns do not name the same nodes "
            f"once each; look at the row {odd[0]!r}. Repair the names, or pass its "
            "to_numpy() to go by order."
        )
    else:
        own = _given(rows) or _given(columns)
    if own and ids is not None and (places := places_of_ids(own, ids)):
        values = values[np.ix_(places, places)]
    return values, own if ids is None else ids


def by_node(table: Any, name: str, ids: Sequence[Hashable], are_axes: bool) -> Any:
    """Put a dict, or a pandas object that names its rows, in the order of the nodes.

    A numeric index counts as names only if the ids `are_axes` of a data frame too.
    """
    if isinstance(table, Mapping):
        for keys in ids, range(len(ids)):
            if len(table) == len(keys) and all(key in table for key in keys):
                return [table[key] for key in keys]
        raise ValueError(
            f"{name} is a dict with the keys {list(table)[:5]}, but it needs one for "
            f"each of the nodes, {list(ids)[:5]}. Pass their node_ids."
        )
    names = row_names(table)
    if are_axes and hasattr(table, "iloc"):
        names = _given(table.index)
    if names and (places := places_of_ids(names, ids)):
        return table.iloc[places]
    if names and len(names) == len(ids) and (odd := set(names) - set(ids)) < set(names):
        raise ValueError(f"{name} has a row {min(odd or names, key=str)!r} of no node.")
    return table
