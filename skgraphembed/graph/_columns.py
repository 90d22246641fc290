"""The attributes of a whole collection, laid end to end and turned into tables."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from ._parts import as_array, label_table, real_table
from ._record import Carrier, Column, Convention, Conventions, Record

_SUBSCRIPT = re.compile(r"(.+)\[(\d+)(?::(\d+))?\]")
_NOT_ONE_HOT = -1


def vector_of(key: str) -> str | None:
    """The vector that a name such as ``x[2]`` or ``x[0:7]`` takes a label from."""
    return match[1] if (match := _SUBSCRIPT.fullmatch(key)) else None


def measured_columns(features: Sequence[str], labels: Sequence[str]) -> list[int]:
    """Which of the columns named `features` none of the `labels` was read from."""
    entries = {
        (found[1], entry)
        for found in filter(None, map(_SUBSCRIPT.fullmatch, labels))
        for entry in range(int(found[2]), int(found[3] or int(found[2]) + 1))
    }
    return [
        column
        for column, key in enumerate(features)
        if key not in labels and (key, column - features.index(key)) not in entries
    ]


class Columns:
    """The node attributes, or the edge attributes, of some records.

    `names` says what to call each graph in a message.
    """

    def __init__(self, records: Sequence[Record], names: Sequence[str], of: Carrier):
        self.of, self._names = of, names
        self.sizes: list[int] = []  # of each graph
        self._blocks: list[tuple[int, Mapping[str, Column], Conventions]] = []
        for record in records:
            size = len(record.ids if of == "node" else record.sources)
            self.sizes += record.sizes[of] if record.sizes else [size]
            if size:
                table = record.nodes if of == "node" else record.edges
                self._blocks.append((size, table, record.conventions))
        self.keys = list(
            dict.fromkeys(chain.from_iterable(table for _, table, _ in self._blocks))
        )
        self._gathered: dict[str, tuple[Column, set[type]]] = {}
        self._numbers: dict[str, np.ndarray] = {}

    def has(self, key: str) -> bool:
        """Whether any node or edge has the attribute."""
        return key in self.keys or vector_of(key) in self.keys

    def owner(self, row: int) -> str:
        """What to call the graph that a row belongs to."""
        return self._names[int(np.searchsorted(np.cumsum(self.sizes), row, "right"))]

    def convention(self, key: str) -> Convention | None:
        """What the sources say of an attribute, if they all say the same."""
        said = {
            conventions.get((self.of, key))
            for _, table, conventions in self._blocks
            if key in table
        }
        return said.pop() if len(said) == 1 else None

    def gather(self, key: str) -> tuple[Column, set[type]]:
        """An attribute's values, with None where it is absent; and their types."""
        if key not in self._gathered:
            self._gathered[key] = _join(
                [
                    table[key] if key in table else [None] * size
                    for size, table, _ in self._blocks
                ]
            )
        return self._gathered[key]

    def first_gap(self, key: str) -> int | None:
        """The first row that lacks the attribute, if any does."""
        values, types = self.gather(key if key in self.keys else vector_of(key) or key)
        if type(None) not in types:
            return None
        return next(row for row, value in enumerate(values) if value is None)

    def numbers(self, key: str) -> np.ndarray:
        """An attribute that has no gaps, as real numbers."""
        if key not in self._numbers:
            self._numbers[key] = self._convert(real_table, key, self.gather(key)[0])
        return self._numbers[key]

    def weights(self, key: str) -> np.ndarray:
        """An attribute as real numbers, which are 1 where it is absent."""
        if self.first_gap(key) is None:
            return self.numbers(key)
        filled = [1.0 if value is None else value for value in self.gather(key)[0]]
        return self._convert(real_table, key, filled)

    def labels(self, key: str) -> np.ndarray:
        """An attribute that has no gaps, or a piece of a vector, as categories."""
        if key in self.keys or not (match := _SUBSCRIPT.fullmatch(key)):
            return self._convert(label_table, key, self.gather(key)[0])
        vector, start = self.numbers(match[1]), int(match[2])
        stop = int(match[3] or start + 1)
        if not start < stop <= vector.shape[1]:
            raise ValueError(
                f"{self.owner(0)}: the {self.of} attribute {match[1]!r} has "
                f"{vector.shape[1]} columns, but {key!r} is to be read. Pass the same "
                "columns as in fit."
            )
        block = vector[:, start:stop]
        if match[3]:
            is_one_hot = (block.max(axis=1) == 1) & (np.count_nonzero(block, 1) == 1)
            return np.where(is_one_hot, block.argmax(axis=1), _NOT_ONE_HOT)[:, None]
        return label_table(block if (block % 1).any() else block.astype(np.int64), key)

    def _convert(
        self, convert: Callable[[Any, str], np.ndarray], key: str, values: Column
    ) -> np.ndarray:
        what = f"the {self.of} attribute {key!r}"
        try:
            return convert(values, what)
        except ValueError:
            # Only now is it worth looking at the values one by one.
            for row, value in enumerate(values):
                subject = f"{self.owner(row)}: {what}, with the value {value!r},"
                convert([values[0], value] if row else [value], subject)
            raise


def _join(pieces: list[Column]) -> tuple[Column, set[type]]:
    """One column from many: an array if they are like arrays, or else a list."""
    if set(map(type, pieces)) == {np.ndarray}:
        arrays: list[Any] = pieces
        if len({(array.dtype, array.shape[1:]) for array in arrays}) == 1:
            joined = np.concatenate(arrays)
            joined = joined[:, 0] if joined.shape[1:] == (1,) else joined
            if joined.dtype != object:
                return joined, {joined.dtype.type}
            return joined, set(map(type, joined.ravel().tolist()))
    values = list(chain.from_iterable(pieces))
    types = set(map(type, values))
    if others := set(filter(_is_other_array, types)):
        values = [_plain_array(x) if type(x) in others else x for x in values]
        types = set(map(type, values))
    return values, types


def _is_other_array(kind: type) -> bool:
    """Whether a type holds numbers as a tensor, a Series or a sparse row does."""
    if kind is np.ndarray or issubclass(kind, str | bytes | list | tuple | np.generic):
        return False
    is_array = hasattr(kind, "__array__") or hasattr(kind, "toarray")
    return is_array or issubclass(kind, Sequence)


def _plain_array(value: Any) -> Any:
    if sparse.issparse(value := as_array(value)):
        value = value.toarray()
    return np.asarray(value)[()]  # An array without dimensions gives its number.
