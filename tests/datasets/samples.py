"""Small files for the loaders to read."""

import zipfile
from dataclasses import fields

import numpy as np

# A triangle, a graph without nodes, and one edge with a trailing isolated node.
TU = {
    "A": "1, 2\n2, 1\n2, 3\n3, 2\n1, 3\n3, 1\n4, 5\n5, 4\n",
    "graph_indicator": "1\n1\n1\n3\n3\n3\n",
    "graph_labels": "1\n-1\n1\n",
    "node_labels": "0, 7\n1, 7\n2, 8\n0, 8\n0, 9\n1, 9\n",
    "node_attributes": ".5, 1, 9\n1.5, 2, 8\n2.5, 3, 7\n3, 4, 6\n4, 5, 5\n5, 6, 4\n",
    "edge_labels": "1\n1\n2\n2\n3\n3\n4\n4\n",
    "edge_attributes": "0.1\n0.1\n0.2\n0.2\n0.3\n0.3\n0.4\n0.4\n",
}

GXL = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE gxl SYSTEM "absent.dtd">
<gxl><graph id="g" edgemode="undirected">
<node id="_0"><attr name="x"><float>0.5</float></attr>
  <attr name="y"><Integer>1</Integer></attr>
  <attr name="kind"><String>corner</String></attr></node>
<node id="_1"><attr name="x"><float>1.5</float></attr>
  <attr name="y"><Integer>2</Integer></attr>
  <attr name="kind"><String>arrêt </String></attr></node>
<node id="_2"><attr name="y"><Integer>3</Integer></attr>
  <attr name="x"><float>2.5</float></attr>
  <attr name="kind"><String>corner</String></attr></node>
<edge from="_0" to="_1"><attr name="angle"><String>-.79</String></attr></edge>
<edge from="_2" to="_1"><attr name="angle"><String>1.5</String></attr></edge>
</graph></gxl>
"""


def tu_files(**changes):
    tables = {**TU, **changes}
    return {
        f"TOY_{kind}.txt": text for kind, text in tables.items() if text is not None
    }


def write_folder(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(
            content.encode() if isinstance(content, str) else content
        )
    return folder


def write_zip(path, files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def contents(graphs):
    """All that the graphs hold, in a form that == compares."""
    return [
        {
            **{
                f.name: np.asarray(getattr(graph, f.name)).tolist()
                for f in fields(graph)
            },
            "adjacency": graph.adjacency.toarray().tolist(),
        }
        for graph in graphs
    ]
