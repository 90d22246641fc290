"""Settling, once for a whole collection, which part of a graph each attribute is.

The first of these to speak decides: the user, the source's conventions, the
attribute's name, and its values.
"""

import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from decimal import Decimal
from enum import Enum
from numbers import Integral, Real
from typing import Any

import numpy as np

from ._columns import Columns
from ._record import BOOKKEEPING, NAME_PARTS, PART_NAMES, PARTS, Column, Roles

_MAX_INTEGER_CATEGORIES = 64
_MAX_TEXT_CATEGORIES = 16  # More numerals than these are measurements, not codes.
_MAX_VECTOR_LABELS = 32  # A vector with more, such as a bag of words, names no kind.
_NAME_SHARE, _MIN_NAMES = 0.9, 10
_NUMERAL = re.compile(r"\s*[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?\s*")
_WHOLE_NUMERAL = re.compile(r"\s*[-+]?\d+\s*")
_NAMES = "names"  # Neither features nor labels.

Parts = dict[str, tuple[str, ...]]  # the attributes of each part
Found = list[tuple[str, str]]  # words of a convention, each with an attribute


def settle(columns: Columns, chosen: Roles) -> Parts:
    """The attributes of the nodes' parts, or the edges', beside those `chosen`."""
    parts = PARTS[columns.of]
    given = {word: getattr(chosen, part) for word, part in parts.items()}
    taken = {key for keys in given.values() for key in keys or ()}
    for key in sorted(taken) if any(columns.sizes) else ():
        if not columns.has(key):
            raise ValueError(
                f"No {columns.of} has the attribute {key!r}; they have "
                f"{sorted(columns.keys)}."
            )
    found: dict[str, list[str]] = {word: [] for word in (*parts, _NAMES)}
    for key in (key for key in columns.keys if key not in taken):
        words = columns.convention(key)
        if words is None:
            named = (word for word, part in parts.items() if PART_NAMES[part] == key)
            words = tuple(named) or None
        if words is not None:
            roles = [(word, key) for word in words]
        elif given["features"] is None or given["labels"] is None:
            roles = _by_values(columns, key)
        else:
            roles = []
        for word, name in roles:
            found[word].append(name)
    for word in "features", "labels":  # Coordinates keep their order.
        found[word].sort()
    return {NAME_PARTS[columns.of]: tuple(found[_NAMES])} | {
        part: tuple(found[word]) if given[word] is None else given[word]
        for word, part in parts.items()
    }


def recall(columns: Columns, roles: Roles) -> Parts:
    """The attributes that make up each part after `fit`, which settled the `roles`."""
    parts = {}
    for part in PARTS[columns.of].values():
        keys, whole = getattr(roles, part), PART_NAMES[part]
        # So that what `Graph.to_networkx` writes is still the same graph.
        stands_in = keys and whole in columns.keys and not any(map(columns.has, keys))
        is_whole = stands_in and columns.convention(whole) != BOOKKEEPING
        parts[part] = (whole,) if is_whole else keys
    return parts


def _by_values(columns: Columns, key: str) -> Found:
    values, types = columns.gather(key)
    if type(None) in types or {str, float} <= types:
        values = [x for x in values if x is not None and (x == x) is not False]
        types = set(map(type, values))
    if not len(values):
        return []
    if all(map(_is_number, types)) or _are_vectors(values, types):
        return _of_numbers(columns, key, values)
    if any(issubclass(kind, str) for kind in types):
        if _spell_measurements(columns, key, values):
            return _of_numbers(columns, key, values)
    elif all(issubclass(kind, bool | np.bool_ | Enum | int) for kind in types):
        return [("labels", key)]
    if not _are_names(values):
        return [("labels", key)]
    warnings.warn(
        f"The {columns.of} attribute {key!r} differs on nearly every {columns.of}, so "
        f"it is taken for a name and left out. {_choice(columns, 'labels', key)} keeps "
        "it.",
        stacklevel=2,
    )
    return [(_NAMES, key)] if columns.first_gap(key) is None else []


def _choice(columns: Columns, word: str, key: str) -> str:
    return f"GraphConverter({PARTS[columns.of][word]}=[{key!r}])"


def _is_number(kind: type) -> bool:
    # RDKit's enums are integers with a name, not instances of Enum.
    return (
        issubclass(kind, Real | Decimal)
        and not issubclass(kind, bool | Enum)
        and not hasattr(kind, "name")
    )


def _are_vectors(values: Column, types: set[type]) -> bool:
    if getattr(values, "ndim", 1) == 1 and not all(
        issubclass(kind, list | tuple | np.ndarray) for kind in types
    ):
        return False
    items = np.array(values[0], dtype=object).ravel()
    return not any(isinstance(item, str | Enum) for item in items)


def _are_names(values: Column) -> bool:
    is_text = set(map(type, values)) == {str}
    n_distinct = len(set(values if is_text else map(str, values)))
    return len(values) >= _MIN_NAMES and n_distinct >= _NAME_SHARE * len(values)


def _spell_measurements(columns: Columns, key: str, values: Column) -> bool:
    """Whether text stands for numbers. If only most of it does, that is an error."""
    counts: Mapping[str, int] = Counter(map(str, values))
    numerals = set(filter(_NUMERAL.fullmatch, counts))
    if 2 * sum(counts[text] for text in numerals) <= len(values):
        return False
    if all(map(_WHOLE_NUMERAL.fullmatch, numerals)) and (
        len(numerals) <= _MAX_TEXT_CATEGORIES or _are_names(values)
    ):
        return False
    what = f"the {columns.of} attribute {key!r}"
    remedy = f"If they are categories, choose {_choice(columns, 'labels', key)}."
    for text in counts:
        if text not in numerals or "," in text:
            row = list(map(str, columns.gather(key)[0])).index(text)
            raise ValueError(
                f"{columns.owner(row)}: {what} holds numbers, but {text!r} cannot be "
                f"read as one. Repair it. {remedy}"
            )
    warnings.warn(
        f"The values of {what}, such as {values[0]!r}, are text, and are read as "
        f"numbers. {remedy}",
        stacklevel=2,
    )
    return True


def _of_numbers(columns: Columns, key: str, values: Column) -> Found:
    """Numbers are features, and those that code categories are labels too."""
    try:
        is_whole = len(values) == sum(columns.sizes)
        table = columns.numbers(key) if is_whole else np.array(values, float, ndmin=1)
    except (
        OverflowError,
        TypeError,
        ValueError,
    ):  # That matters only if the features are used.
        return [("features", key)]
    if not table.size:
        return []
    table = table.reshape(len(table), -1)
    labels = list(_categories(key, table, _is_integer(values)))
    if len(labels) > _MAX_VECTOR_LABELS:
        labels = []
    return [("features", key), *(("labels", label) for label in labels)]


def _is_integer(values: Column) -> bool:
    ends: Any = np.array([values[0], values[-1]], dtype=object)
    return all(isinstance(item, Integral | np.bool_) for item in ends.ravel())


def _categories(key: str, table: np.ndarray, is_integer: bool) -> Iterator[str]:
    """Name the one-hot blocks of a table, and its columns of a few whole numbers."""
    n_rows, width = table.shape
    # Whole numbers beside real ones are counts, as are reals that hardly repeat.
    are_codes = bool((table == np.rint(table)).all())
    most = min(_MAX_INTEGER_CATEGORIES, n_rows if is_integer else n_rows // 2)
    is_flag = ((table == 0) | (table == 1)).all(axis=0)
    start = 0
    while start < width:
        stop = _block_end(table, is_flag, start)
        if stop - start > 1:
            yield f"{key}[{start}:{stop}]"
        elif are_codes:
            n_values = len(np.unique(table[:, start]))
            if n_values <= most and (is_integer or n_values > 1):
                yield f"{key}[{start}]" if width > 1 else key
        start = stop


def _block_end(table: np.ndarray, is_flag: np.ndarray, start: int) -> int:
    """Where the one-hot block that begins at a column ends; if none does, the next."""
    n_hot, stop = np.zeros(len(table)), start
    while stop < len(is_flag) and is_flag[stop] and not n_hot @ table[:, stop]:
        n_hot += table[:, stop]
        stop += 1
    return stop if n_hot.all() else start + 1
