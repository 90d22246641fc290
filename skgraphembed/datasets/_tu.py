"""The text format of the TUDataset collection."""

import io
import math
import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NoReturn

import numpy as np

from .._utils import check_number
from ..graph import Graph, object_array, unpack
from ._files import MAX_BYTES, Dataset, Files, StrPath, deliver, open_files

_FILE_NAME = re.compile(
    r"(.+)_(a|graph_indicator|(?:graph|node|edge)_(?:labels|attributes))\.txt", re.I
)
_MAX_EXACT_INTEGER = 2**53
_NUMBERING = "Node ids must count on through all graphs, not start again in each"
_MIN_INDEXED_ROWS = 8  # Fewer may count from 0 by chance.


class _Table:
    """A file of comma-separated numbers, which can name the line of each row."""

    def __init__(self, name: str, content: bytes, integer: bool) -> None:
        self.name, self._content, self._integer = name, content, integer
        self.values = self._parse()

    def _text(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self._content), "utf-8-sig", "replace")

    def _lines(self) -> Iterator[tuple[int, str]]:
        """The lines that hold something, with their numbers."""
        numbered = enumerate(self._text(), 1)
        return ((number, line) for number, line in numbered if line.strip(" \t\n,"))

    def _parse(self) -> np.ndarray:
        dtype = np.int64 if self._integer else np.float64
        if next(self._lines(), None) is None:
            return np.zeros((0, 1), dtype)
        values = self._plain_integers() if self._integer else self._plain_reals()
        return np.array(list(self._checked_rows()), dtype) if values is None else values

    def _plain_integers(self) -> np.ndarray | None:
        """Read nothing but even rows of digits, twice as fast as ``loadtxt`` does."""
        content = self._content.rstrip()
        skeleton = content.translate(None, b"0123456789 \r") + b"\n"
        width = skeleton.index(b"\n") + 1
        if skeleton != (b"," * (width - 1) + b"\n") * (len(skeleton) // width):
            return None
        cells = content.translate(bytes.maketrans(b"\n", b","), b" \r")
        if b",," in b"," + cells + b",":
            return None
        values = np.fromstring(content.replace(b",", b" "), np.int64, sep=" ")
        if len(values) != len(skeleton) or values.max() >= _MAX_EXACT_INTEGER:
            return None
        return values.reshape(-1, width)

    def _plain_reals(self) -> np.ndarray | None:
        try:
            values = np.loadtxt(self._text(), delimiter=",", comments=None, ndmin=2)
        except ValueError:
            return None
        return values if np.isfinite(values).all() else None

    def _checked_rows(self) -> Iterator[list[float]]:
        """Read line by line, which copes with untidy files and finds their faults."""
        width = None
        for row, (_, line) in enumerate(self._lines()):
            cells = line.rstrip(" \t\n,").split(",")
            width = width or len(cells)
            if len(cells) != width:
                self.fail(row, f"found {len(cells)} values, after rows of {width}")
            yield [self._number(row, cell.strip()) for cell in cells]

    def _number(self, row: int, cell: str) -> float:
        try:
            value = float(cell[1:-1] if cell[:1] == cell[-1:] == '"' else cell)
        except ValueError:
            self.fail(
                row,
                f"{cell[:40]!r} is not a number. Save the file as UTF-8, with commas "
                "between the numbers and no header",
            )
        if not math.isfinite(value):
            self.fail(row, f"{cell[:40]!r} is not a finite number")
        if self._integer and (value % 1 or abs(value) >= _MAX_EXACT_INTEGER):
            self.fail(row, f"{cell[:40]!r} is not an integer of at most 15 digits")
        return value

    def fail(self, row: int, cause: str) -> NoReturn:
        """Raise an error about a row, which may be the first that is missing."""
        numbers = [0, *(number for number, _ in islice(self._lines(), row + 1))]
        line = numbers[-1] + (len(numbers) <= row + 1)
        raise ValueError(f"{self.name}, line {line}: {cause}.") from None

    def rows(self, n_rows: int, what: str) -> np.ndarray:
        """The values, which must have a row for each of `n_rows` things."""
        if (found := len(self.values)) != n_rows:
            cause = f"the file has {found} rows, but there are {n_rows} {what}"
            if found == n_rows + 1 and self.may_have_header():
                cause += ". Remove the header"
            self.fail(min(found, n_rows), cause)
        return self.values

    def may_have_header(self) -> bool:
        """Whether the first line counts the columns, as pandas does for a header."""
        _, line = next(self._lines(), (0, ""))
        return line.strip() == ",".join(map(str, range(self.values.shape[1])))

    def has_row_index(self) -> bool:
        """Whether the first of several columns counts the rows, as a saved index."""
        n_rows, width = self.values.shape
        if width < 2 or n_rows < _MIN_INDEXED_ROWS:
            return False
        _, line = next(self._lines())
        return line.startswith("0,") and (self.values[:, 0] == np.arange(n_rows)).all()

    def indices(self, width: int, what: str, of: _Table) -> np.ndarray:
        """The values, which count the rows of another file from 1, as indices."""
        ids, count = self.values, len(of.values)
        if len(ids) and ids.shape[1] != width:
            self.fail(0, f"found {ids.shape[1]} values, but a row needs {width}")
        if len(ids) and (ids.min() < 1 or ids.max() > count):
            row, column = np.argwhere((ids < 1) | (ids > count))[0]
            self.fail(
                row,
                f"there is no {what} {ids[row, column]}: ids start at 1, and "
                f"{of.name} has {count} rows",
            )
        return ids.reshape(-1, width) - 1


def _read_tables(files: Files) -> tuple[str, dict[str, _Table]]:
    """The data set's name, and its files by the end of their names."""
    sets: dict[Any, dict[str, Any]] = {}
    for name in files.names:
        if match := _FILE_NAME.fullmatch(name.name):
            key = name.parent, match[1].lower()
            sets.setdefault(key, {})[match[2].lower()] = name
    whole = [names for names in sets.values() if {"a", "graph_indicator"} <= set(names)]
    if not whole:
        raise FileNotFoundError(
            f"{files.root} has no pair of files NAME_A.txt and "
            "NAME_graph_indicator.txt. Pass the folder or zip that holds them."
        )
    if len(whole) > 1:
        found = ", ".join(str(names["a"]) for names in whole[:5])
        raise ValueError(
            f"{files.root} holds several data sets ({found}). Pass the folder of one."
        )
    (names,) = whole
    return names["a"].name[: -len("_A.txt")], {
        kind: _Table(files.describe(name), content, "attributes" not in kind)
        for (kind, name), content in zip(
            names.items(), files.read(names.values()), strict=True
        )
    }


def _split_positions(
    attributes: np.ndarray | None, positions: Sequence[int] | None
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Divide the node attributes into features and coordinates."""
    if positions is None:
        return attributes, None
    if attributes is None:
        raise ValueError("positions was given, but there are no node attributes.")
    if np.ndim(positions) != 1 or len(set(positions)) != max(len(positions), 1):
        raise ValueError(
            f"positions must list distinct columns, such as [0, 1]; got {positions!r}."
        )
    width = attributes.shape[1]
    for column in positions:
        check_number("Each of positions", column, integer=True, low=0, high=width - 1)
    features = np.delete(attributes, list(positions), axis=1)
    return features if features.shape[1] else None, attributes[:, list(positions)]


def _distinct_edges(
    table: _Table, ends: np.ndarray, n_nodes: int, parts: dict[str, np.ndarray]
) -> tuple[np.ndarray, bool]:
    """The first row of each edge, sorted, and whether any edge has a direction."""
    keys = ends[:, 0] * n_nodes + ends[:, 1]
    order = np.argsort(keys, kind="stable")
    repeated = np.diff(keys[order], prepend=-1) == 0
    for values in parts.values():
        again = np.flatnonzero(repeated)
        differs = (values[order[again]] != values[order[again - 1]]).any(axis=1)
        if differs.any():
            cause = "this edge was listed before, with other labels or attributes"
            table.fail(order[again[differs]].min(), cause)
    kept = order[~repeated]
    mirror = kept[np.argsort(ends[kept, 1], kind="stable")]
    symmetric = np.array_equal(ends[kept, 0], ends[mirror, 1]) and all(
        np.array_equal(values[kept], values[mirror])
        for values in (ends.sum(axis=1), *parts.values())
    )
    return kept, not symmetric


def _check_numbering(edges: _Table, ends: np.ndarray, owner: np.ndarray) -> None:
    """Object if all edges lie in the first graph, and may be meant for the others."""
    sizes = np.bincount(owner)
    if not len(ends) or (owner[ends] != owner[0]).any() or (sizes > 1).sum() < 2:
        return
    cause = f"every edge lies in graph {owner[0] + 1} of {len(sizes)}. {_NUMBERING}"
    _, firsts = np.unique(ends, axis=0, return_index=True)
    if len(firsts) < len(ends):
        edges.fail(int(np.setdiff1d(np.arange(len(ends)), firsts)[0]), cause)
    warnings.warn(f"{edges.name}: {cause}.", stacklevel=4)


def _check_targets(targets: _Table, owner: np.ndarray) -> None:
    """Object if one target too many would make the last graph the only empty one."""
    n_graphs = len(np.unique(owner))
    if len(targets.values) != n_graphs + 1 or owner.max(initial=-1) != n_graphs - 1:
        return
    cause = f"there are {n_graphs + 1} rows, but only {n_graphs} graphs have nodes"
    if targets.may_have_header():
        targets.fail(
            0,
            f"{cause}, and this row looks like a header. Remove it; or if the last "
            "graph is empty, write its first 0 as +0",
        )
    first, others = targets.values[0], targets.values[1:]
    if not (first % 1).any() and not (others == first).all(axis=1).any():
        message = f"{targets.name}: {cause}. If line 1 is a header, remove it."
        warnings.warn(message, stacklevel=4)


def _build(
    tables: dict[str, _Table], targets: _Table | None, positions: Sequence[int] | None
) -> list[Graph]:
    indicator, edges = tables["graph_indicator"], tables["a"]
    n_nodes, n_edges = len(indicator.values), len(edges.values)
    # Only the targets can say that there are graphs without nodes at the end.
    bound = targets or indicator
    if not len(bound.values):
        bound.fail(0, "the file is empty")
    owner = indicator.indices(1, "graph", bound)[:, 0]
    ends = edges.indices(2, "node", indicator)
    if (across := owner[ends[:, 0]] != owner[ends[:, 1]]).any():
        first, second = owner[ends[across.argmax()]] + 1
        cause = f"the edge joins graphs {first} and {second}. {_NUMBERING}"
        edges.fail(int(across.argmax()), cause)
    if targets:
        _check_targets(targets, owner)
    for table in tables.values():
        if table.has_row_index():
            cause = "the first column only counts the rows. Save it with index=False"
            table.fail(0, cause)

    def part(kind: str, n_rows: int, what: str) -> np.ndarray | None:
        return tables[kind].rows(n_rows, what) if kind in tables else None

    nodes = {"labels": part("node_labels", n_nodes, "nodes")}
    nodes["features"], nodes["positions"] = _split_positions(
        part("node_attributes", n_nodes, "nodes"), positions
    )
    if (np.diff(owner) < 0).any():
        order = np.argsort(owner, kind="stable")
        nodes = {key: None if x is None else x[order] for key, x in nodes.items()}
        ends, owner = np.argsort(order)[ends], owner[order]
    edge_parts = {
        key: values
        for key, kind in (("edge_labels",) * 2, ("edge_features", "edge_attributes"))
        if (values := part(kind, n_edges, f"rows in {edges.name}")) is not None
    }
    kept, directed = _distinct_edges(edges, ends, n_nodes, edge_parts)
    _check_numbering(edges, ends, owner)
    sizes = np.bincount(owner, minlength=len(targets.values) if targets else 0)
    graphs = unpack(
        np.concatenate([[0], sizes.cumsum()]),
        ends[kept, 0],
        ends[kept, 1],
        None,
        directed=True,  # both directions are listed already
        **nodes,
        **{key: values[kept] for key, values in edge_parts.items()},
    )
    for graph in graphs:
        vars(graph)["directed"] = directed
    return graphs


def load_tu(
    path: StrPath,
    *,
    positions: Sequence[int] | None = None,
    return_X_y: bool = False,
    max_bytes: int = MAX_BYTES,
) -> Dataset:
    r"""Load graphs in the text format of the TUDataset collection.

    A repeated edge row counts once. The graphs are undirected if every edge is listed
    in both directions with the same labels and attributes, and otherwise directed.

    Parameters
    ----------
    path : str or path
        A folder or zip that holds ``NAME_A.txt``, ``NAME_graph_indicator.txt`` and
        any of the optional files.
    positions : sequence of int, optional
        The columns of the node attributes, from 0, that are coordinates. The format
        does not say which they are; the others become features.
    return_X_y : bool, default=False
        Whether to return only ``(data, target)``.
    max_bytes : int, default=2_000_000_000
        The most that the files may hold, once unpacked.

    Returns
    -------
    Bunch
        ``data``, an object array of :class:`~skgraphembed.Graph`; ``target``, the
        graph labels, or else the graph attributes, or else None;
        ``graph_attributes``, or None; and ``name``.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skgraphembed.datasets import load_tu
    >>> files = {
    ...     "A": "1, 2\n2, 1", "graph_indicator": "1\n1\n2", "graph_labels": "7\n8"
    ... }
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     for kind, text in files.items():
    ...         _ = pathlib.Path(folder, f"TOY_{kind}.txt").write_text(text)
    ...     X, y = load_tu(folder, return_X_y=True)
    >>> X.tolist(), y
    ([Graph(2 nodes, 1 edges), Graph(1 nodes, 0 edges)], array([7, 8]))
    """
    with open_files(path, max_bytes) as files:
        name, tables = _read_tables(files)
    targets = tables.get("graph_labels", tables.get("graph_attributes"))
    graphs = _build(tables, targets, positions)

    def per_graph(table: _Table | None) -> np.ndarray | None:
        if table is None:
            return None
        values = table.rows(len(graphs), "graphs")
        return values[:, 0] if values.shape[1] == 1 else values

    return deliver(
        return_X_y,
        object_array(graphs),
        per_graph(targets),
        graph_attributes=per_graph(tables.get("graph_attributes")),
        name=name,
    )
