"""GXL graphs and CXL lists of them, as in the IAM graph database."""

import math
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, NoReturn
from xml.parsers import expat

import numpy as np

from .._utils import check_option
from ..graph import Record, Roles, find_bookkeeping, graphs_from_records, object_array
from ._files import MAX_BYTES, Dataset, Files, StrPath, deliver, open_files

_DECIMAL = re.compile(r"[-+]?(\d{1,20}(\.\d*)?|\.\d+)([eE][-+]?\d\d?)?")
_JAVA_NAN = "\ufffd"  # how the writer of the IAM files spelt a missing number
_MAX_DEPTH = 32
_TYPE = "<type>"  # the attribute that holds an element's type; no other has this name


@dataclass(slots=True)
class _Element:
    """An XML element that knows where it stands. Tags and keys are in lower case."""

    file: str
    line: int
    tag: str
    attributes: dict[str, str]
    children: list[_Element] = field(default_factory=list)
    text: list[str] = field(default_factory=list)

    def fail(self, cause: str) -> NoReturn:
        raise ValueError(f"{self.file}, line {self.line}: {cause}.") from None

    def need(self, key: str) -> str:
        if key not in self.attributes:
            self.fail(f"<{self.tag}> has no {key!r}")
        return self.attributes[key].strip()

    def find(self, tag: str) -> list[_Element]:
        return [child for child in self.children if child.tag == tag]

    def walk(self) -> Iterator[_Element]:
        yield self
        for child in self.children:
            yield from child.walk()


def _parse(file: str, content: bytes) -> _Element:
    """Parse XML. Expat opens nothing by itself, and entities are refused."""
    parser = expat.ParserCreate()
    parser.buffer_text = parser.specified_attributes = True
    stack = [_Element(file, 1, "", {})]

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(stack) > _MAX_DEPTH:
            raise ValueError(f"elements are nested more than {_MAX_DEPTH} deep")
        keyed = {key.lower(): value for key, value in attributes.items()}
        tag = tag.rpartition(":")[2].lower()
        stack.append(_Element(file, parser.CurrentLineNumber, tag, keyed))
        stack[-2].children.append(stack[-1])

    def refuse(name: str, *_: Any) -> None:
        raise ValueError(f"the entity {name!r} is not expanded; write its value out")

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: stack.pop()
    parser.CharacterDataHandler = lambda text: stack[-1].text.append(text)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse
    try:
        parser.Parse(content, True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        cause = str(error).partition(": line")[0]
        _Element(file, parser.CurrentLineNumber, "", {}).fail(f"bad XML: {cause}")
    return stack[0]


def _value(element: _Element, name: str) -> Any:
    text = "".join(element.text).strip()
    match element.tag:
        case "string" | "enum":
            return None if text == _JAVA_NAN else text
        case "bool" | "boolean" if text.lower() in ("true", "false"):
            return text.lower() == "true"
        case "int" | "integer" | "long" | "float" | "double":
            try:
                number = float(text)
            except ValueError:
                number = math.nan
            if math.isfinite(number):
                # Some IAM files have fractions under <int>.
                whole = element.tag not in ("float", "double") and number.is_integer()
                return int(number) if whole else number
        case "seq" | "tup":
            return [_value(child, name) for child in element.children]
    element.fail(
        f"{text[:40]!r} cannot be read as a <{element.tag}> value. Repair it, or pass "
        f"ignore=[{name!r}]"
    )


def _columns(elements: list[_Element], ignore: Collection[str]) -> dict[str, list[Any]]:
    """The attributes of nodes or of edges, with None where one is absent."""
    columns: dict[str, list[Any]] = {}
    for row, element in enumerate(elements):
        for kind in element.find("type") if _TYPE not in ignore else ():
            links = [x for key, x in kind.attributes.items() if key.endswith("href")]
            column = columns.setdefault(_TYPE, [None] * len(elements))
            column[row] = (links or [kind.need("xlink:href")])[0].rpartition("#")[2]
        for attribute in element.find("attr"):
            if (name := attribute.need("name")) in ignore:
                continue
            if len(attribute.children) != 1:
                attribute.fail(f"{name!r} needs one value, such as <float>1</float>")
            if name not in columns:
                columns[name] = [None] * len(elements)
            if columns[name][row] is not None:
                attribute.fail(f"{name!r} is given twice")
            columns[name][row] = _value(attribute.children[0], name)
    return columns


def _record(graph: _Element, ignore: Collection[str]) -> Record:
    for element in graph.walk():
        if element.tag in ("graph", "rel") and element is not graph:
            element.fail("nested graphs and hyperedges are not supported")
    nodes, edges = graph.find("node"), graph.find("edge")
    index: dict[str, int] = {}
    for node in nodes:
        if (name := node.need("id")) in index:
            node.fail(f"the node id {name!r} is used twice")
        index[name] = len(index)

    mode = graph.attributes.get("edgemode", "").strip().lower()
    if mode.removeprefix("default") not in ("directed", "undirected", ""):
        graph.fail(f"edgemode must be 'directed' or 'undirected'; found {mode!r}")
    default = "false" if mode.endswith("undirected") else "true"  # as GXL's DTD says
    one_way = [e.attributes.get("isdirected", default).lower() == "true" for e in edges]
    directed = any(one_way) if edges else bool(mode) and default == "true"

    pairs = []
    for edge, forward_only in zip(edges, one_way, strict=True):
        for name in (ends := (edge.need("from"), edge.need("to"))):
            if name not in index:
                edge.fail(f"the graph has no node {name!r}")
        source, target = index[ends[0]], index[ends[1]]
        pairs.append((source, target, edge))
        if directed and not forward_only and source != target:
            pairs.append((target, source, edge))
    columns = _columns(nodes, ignore), _columns([pair[2] for pair in pairs], ignore)
    return Record(
        list(index),
        [pair[0] for pair in pairs],
        [pair[1] for pair in pairs],
        directed,
        *columns,
        find_bookkeeping(list(index), *columns),
    )


def _settle(tables: list[Any], sizes: list[int], *, fill: bool) -> None:
    """Give all tables all columns, in place, and read decimal strings as numbers."""
    for name in sorted({name for table in tables for name in table}):
        columns = [
            table.setdefault(name, [None] * size)
            for table, size in zip(tables, sizes, strict=True)
        ]
        texts = {x for column in columns for x in column if isinstance(x, str)}
        swaps: dict[str | None, Any] = {}
        if any("." in x for x in texts) and all(map(_DECIMAL.fullmatch, texts)):
            swaps = {text: float(text) for text in texts}
        if fill and name != "weight":  # an absent weight is 1 everywhere
            swaps[None] = "" if texts and not swaps else 0
        for column in columns:
            column[:] = [x if isinstance(x, list) else swaps.get(x, x) for x in column]


class _Entry(NamedTuple):
    """A file of graphs, with what a CXL list says of it."""

    file: PurePosixPath
    label: str | None = None
    split: str | None = None


def _listed(files: Files, lists: list[PurePosixPath]) -> Iterator[_Entry]:
    """The entries of CXL lists, which can only name files that were opened."""
    known = {str(name).lower(): name for name in files.names}
    known |= {str(name): name for name in files.names}
    for name, content in zip(lists, files.read(lists), strict=True):
        root = _parse(files.describe(name), content)
        entries = [
            item for item in root.walk() if {"file", "class"} & {*item.attributes}
        ]
        if not entries:
            root.fail('there is no entry such as <print file="a.gxl" class="A"/>')
        for entry in entries:
            wanted = str(name.parent / entry.need("file").replace("\\", "/"))
            file = known.get(wanted, known.get(wanted.lower()))
            if file is None:
                entry.fail(f"there is no file {wanted!r} in {files.root}")
            yield _Entry(file, entry.need("class"), name.stem.lower())


def _entries(files: Files, chosen: str | None) -> list[_Entry]:
    lists = [name for name in files.names if name.suffix.lower() == ".cxl"]
    if chosen is not None:
        lists = [name for name in lists if str(name) == chosen]
        if not lists:
            raise FileNotFoundError(f"There is no file {files.root / chosen}.")
    if len(folders := sorted({str(files.root / n.parent) for n in lists})) > 1:
        raise ValueError(
            f"{files.root} holds several collections. Pass one as the path: "
            f"{', '.join(folders)}"
        )
    if not lists:
        return [_Entry(name) for name in files.names if name.suffix.lower() == ".gxl"]
    entries = list(_listed(files, lists))
    _warn_of_repeats(entries)
    return entries


def _warn_of_repeats(entries: list[_Entry]) -> None:
    counts = Counter(entry.file for entry in entries)
    if repeated := [file for file, count in counts.items() if count > 1]:
        splits = [entry.split for entry in entries if entry.file == repeated[0]]
        warnings.warn(
            f"{len(repeated)} graphs are listed more than once, such as {repeated[0]} "
            f"in {splits}. A score on graphs that were also trained on is too high; "
            "drop the repeats by their filenames.",
            stacklevel=4,
        )


def _read_records(
    files: Files, entries: list[_Entry], ignore: Collection[str]
) -> Iterator[tuple[_Entry, Record, str]]:
    """Each graph, with its entry and what messages call it."""
    contents = files.read(entry.file for entry in entries)
    for entry, content in zip(entries, contents, strict=True):
        root = _parse(files.describe(entry.file), content)
        graphs = root.find("graph") or root.children[0].find("graph")
        if not graphs:
            root.fail("there is no <graph> element")
        for graph in graphs:
            yield entry, _record(graph, ignore), f"{graph.file}, line {graph.line}"


def load_gxl(
    path: StrPath,
    *,
    split: str | None = None,
    positions: Sequence[str] | None = None,
    ignore: Collection[str] = (),
    return_X_y: bool = False,
    max_bytes: int = MAX_BYTES,
) -> Dataset:
    """Load GXL graphs, with the classes and splits that CXL files give them.

    Attributes become features and labels as those of networkx graphs do, and a
    ``<type>`` element is the label "<type>". An attribute
    of strings that all spell decimal numbers is numeric. An edge that lacks an
    attribute gets 0 or an empty label; a node that lacks one is an error. Nothing that
    a DOCTYPE or an entity refers to is loaded.

    Parameters
    ----------
    path : str or path
        A ``.gxl`` file, a ``.cxl`` file, a folder or a zip. It may lead into a zip, as
        ``"iam.zip/GREC"`` does. A folder gives the graphs that its CXL files list, or
        if it has none, all its GXL files.
    split : str, optional
        Keep the graphs of one CXL file: "train" for ``train.cxl``. The others are
        still read, so that all splits get the same attributes.
    positions : sequence of str, optional
        The node attributes that are coordinates. By default ``x`` and ``y``, with
        ``z``, if the nodes have them.
    ignore : collection of str, default=()
        Node and edge attributes to leave out.
    return_X_y : bool, default=False
        Whether to return only ``(data, target)``.
    max_bytes : int, default=2_000_000_000
        The most that the files may hold, once unpacked.

    Returns
    -------
    Bunch
        ``data``, an object array of :class:`~skgraphembed.Graph`; ``target`` and
        ``split``, a string for each graph, or None without CXL files; ``filenames``;
        and ``roles``, the attributes that make up each part of a graph.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skgraphembed.datasets import load_gxl
    >>> text = '''<gxl><graph edgemode="undirected">
    ...   <node id="a"><attr name="atom"><string>C</string></attr></node>
    ...   <node id="b"><attr name="atom"><string>O</string></attr></node>
    ...   <edge from="a" to="b"/></graph></gxl>'''
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "co.gxl").write_text(text)
    ...     load_gxl(folder).data[0]
    Graph(2 nodes, 1 edges, labels)
    """
    for name, value in (("positions", positions), ("ignore", ignore)):
        if isinstance(value, str):
            raise ValueError(f"{name} must be a list of names; try [{value!r}].")
    path, chosen = Path(path), None
    if path.suffix.lower() == ".cxl":
        path, chosen = path.parent, path.name
    with open_files(path, max_bytes) as files:
        if not (entries := _entries(files, chosen)):
            raise FileNotFoundError(f"There are no .gxl or .cxl files in {path}.")
        if split is not None:
            splits = sorted({entry.split for entry in entries if entry.split})
            check_option("split", split, [None, *splits])
        origins, records, names = zip(
            *_read_records(files, entries, ignore), strict=True
        )

    _settle([r.nodes for r in records], [len(r.ids) for r in records], fill=False)
    _settle([r.edges for r in records], [len(r.sources) for r in records], fill=True)
    for record, name in zip(records, names, strict=True):
        for key, values in record.nodes.items():
            if None in values:
                raise ValueError(
                    f"{name}: the node {record.ids[values.index(None)]!r} lacks the "
                    f"attribute {key!r}. Give it one, or pass ignore=[{key!r}]."
                )
    if positions is None and {"x", "y"} <= records[0].nodes.keys():
        positions = [axis for axis in "xyz" if axis in records[0].nodes]
    graphs, roles = graphs_from_records(
        records, names, Roles(positions=None if positions is None else (*positions,))
    )
    kept = [i for i, entry in enumerate(origins) if split in (None, entry.split)]
    paths, labels, parts = zip(*(origins[i] for i in kept), strict=True)
    listed = labels[0] is not None
    return deliver(
        return_X_y,
        object_array(graphs[i] for i in kept),
        np.array(labels) if listed else None,
        split=np.array(parts) if listed else None,
        filenames=np.array([str(file) for file in paths]),
        roles=roles,
    )
