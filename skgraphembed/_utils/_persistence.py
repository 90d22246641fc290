"""The format of saved models, which does not depend on the layout of the code.

A pickle names public classes only, under their public paths. A private record, which
is a named tuple, is stored as a dict of its fields.
"""

import sys
from collections.abc import Collection
from functools import cache
from typing import Any, get_args, get_type_hints

from . import _format1

FORMAT_VERSION = 2
_STAMP = "_skgraphembed_format"

State = dict[str, Any]


def publish(package_name: str, *, top_level: Collection[str] = ()) -> None:
    """Give a package's classes the paths that users, and so pickles, know them by."""
    package = sys.modules[package_name]
    for name in package.__all__:
        if isinstance(member := getattr(package, name), type):
            member.__module__ = "skgraphembed" if name in top_level else package_name
    _format1.register_old_paths(package)


class Persistent:
    """An object that is pickled in the current format, and read from any so far.

    The class must annotate each attribute that holds a record, since the pickle does
    not say what kind of record a dict was.
    """

    def __getstate__(self) -> State:
        state = {name: _to_plain(value) for name, value in vars(self).items()}
        return self._export(state) | {_STAMP: FORMAT_VERSION}

    def __setstate__(self, state: State) -> None:
        version = state.pop(_STAMP, 1)
        if version > FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was saved in format {version}, and this "
                f"release of skgraphembed reads formats up to {FORMAT_VERSION}. "
                "Upgrade skgraphembed to load it."
            )
        if version == 1:
            state = _format1.migrate(state)
        vars(self).update(_with_records(self._import(state), type(self)))

    def _export(self, state: State) -> State:
        """Replace by plain data whatever is private, but no record."""
        return state

    def _import(self, state: State) -> State:
        """Undo `_export`."""
        return state


def _is_record(kind: object) -> bool:
    return hasattr(kind, "_fields") and kind.__module__.startswith("skgraphembed.")


def _to_plain(value: Any) -> Any:
    if not _is_record(type(value)):
        return value
    return {name: _to_plain(part) for name, part in value._asdict().items()}


@cache
def _record_types(owner: type) -> dict[str, type]:
    """The attributes of a class that may hold a record, and of what kind."""
    return {
        name: kind
        for base in reversed(owner.__mro__)
        if base.__module__.startswith("skgraphembed")
        for name, hint in get_type_hints(base).items()
        for kind in (hint, *get_args(hint))
        if _is_record(kind)
    }


def _with_records(state: State, owner: type) -> State:
    return state | {
        name: kind(**_with_records(state[name], kind))
        for name, kind in _record_types(owner).items()
        if state.get(name) is not None
    }
