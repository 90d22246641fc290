"""One graph, renumbered or sent through a file or a library, is the same graph."""

import io
import tempfile
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skgraphembed import Graph, SubmersionEmbedder, as_graphs
from skgraphembed.features import SubtreeHistogram
from skgraphembed.graph import read_graphs
from skgraphembed.preprocessing import graphs_from_tables
from tests.strategies import contents

SEEDS = st.integers(0, 2**32 - 1)


def collection(rng, directed=False):
    """Twelve graphs, whose numbers survive single precision and short text."""
    graphs = []
    for n_nodes in rng.integers(5, 9, 12).tolist():
        seed = int(rng.integers(2**31))
        graph = nx.gnm_random_graph(n_nodes, n_nodes + 2, seed, directed)
        for node in graph:
            graph.add_node(node, kind="CNO"[node % 3], z=int(rng.integers(3)))
            graph.add_node(node, mass=int(rng.integers(1, 99)) / 8)
        for edge in graph.edges:
            graph.add_edge(
                *edge, weight=int(rng.integers(1, 4)) / 2, bond="sd"[rng.integers(2)]
            )
        graphs.append(graph)
    return graphs


def renumbered(graph, rng):
    new = dict(zip(graph, rng.permutation(len(graph)).tolist(), strict=True))
    result = type(graph)()
    result.add_nodes_from(range(len(graph)))
    result.update(nx.relabel_nodes(graph, new))
    return result


def through_file(kind):
    def rewrite(graph):
        getattr(nx, f"write_{kind}")(graph, file := io.BytesIO())
        file.seek(0)
        return getattr(nx, f"read_{kind}")(file)

    return rewrite


def to_igraph(graph):
    return pytest.importorskip("igraph").Graph.from_networkx(graph)


def through_igraph_file(kind):
    def rewrite(graph):
        converted = to_igraph(graph)
        with tempfile.TemporaryDirectory() as folder:
            converted.write(path := str(Path(folder, "graph")), kind)
            return type(converted).Read(path, kind)

    return rewrite


def to_rustworkx(graph):
    return pytest.importorskip("rustworkx").networkx_converter(graph, True)


def to_pyg(graph):
    return pytest.importorskip("torch_geometric.utils").from_networkx(graph)


def one_by_one(rewrite):
    return lambda graphs: list(map(rewrite, graphs))


def through_tables(library):
    def rewrite(graphs):
        nodes = pd.DataFrame(
            {"graph": index, "node": node, **attributes}
            for index, graph in enumerate(graphs)
            for node, attributes in graph.nodes(data=True)
        )
        edges = pd.concat(
            nx.to_pandas_edgelist(graph).assign(graph=index)
            for index, graph in enumerate(graphs)
        )
        read = pytest.importorskip(library).read_csv
        return graphs_from_tables(
            *(read(io.StringIO(table.to_csv())) for table in (nodes, edges)),
            order=range(len(graphs)),
            directed=graphs[0].is_directed(),
        )

    return rewrite


REWRITES = {
    "renumbered": list,
    "as_graphs": as_graphs,
    "as_graphs, one by one": one_by_one(lambda graph: as_graphs([graph])[0]),
    "multigraph": one_by_one(
        lambda g: (nx.MultiGraph, nx.MultiDiGraph)[g.is_directed()](g)
    ),
    "GEXF": one_by_one(through_file("gexf")),
    "GEXF, renumbered again": one_by_one(
        lambda g: renumbered(through_file("gexf")(g), np.random.default_rng(0))
    ),
    "GraphML": one_by_one(through_file("graphml")),
    "GML": one_by_one(through_file("gml")),
    "igraph": one_by_one(to_igraph),
    "igraph and back": one_by_one(lambda graph: to_igraph(graph).to_networkx()),
    "igraph's GraphML": one_by_one(through_igraph_file("graphml")),
    "igraph's GML": one_by_one(through_igraph_file("gml")),
    "rustworkx": one_by_one(to_rustworkx),
    "PyG": one_by_one(to_pyg),
    "pandas": through_tables("pandas"),
    "polars": through_tables("polars"),
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("rewrite", REWRITES)
@settings(max_examples=4)
@given(seed=SEEDS, directed=st.booleans())
def test_features_and_predictions_stay_the_same(rewrite, seed, directed):
    rng = np.random.default_rng(seed)
    X, y = collection(rng, directed), np.arange(12) % 2
    rewritten = REWRITES[rewrite]([renumbered(graph, rng) for graph in X])
    assert read_graphs(rewritten)[1] == read_graphs(X)[1]
    tables = [SubtreeHistogram().fit_transform(graphs) for graphs in (X, rewritten)]
    assert_array_equal(*(table.toarray() for table in tables))
    model = SubmersionEmbedder(random_state=0).fit(X, y)
    assert_allclose(model.predict_proba(rewritten), model.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("kind", ["gexf", "graphml", "pajek"])
@pytest.mark.parametrize("names", [range(5), list("vwxyz")])
def test_a_file_adds_no_attribute_to_a_bare_graph(kind, names):
    (graph,) = as_graphs([through_file(kind)(nx.MultiGraph(nx.path_graph(names)))])
    assert (repr(graph), set(graph.adjacency.data)) == ("Graph(5 nodes, 4 edges)", {1})


def test_what_only_one_graph_suggests_is_no_convention():
    def labelled(*labels):
        graph = nx.path_graph(len(labels))
        nx.set_node_attributes(graph, dict(enumerate(labels)), "label")
        nx.set_node_attributes(graph, dict(enumerate(labels)), "id")
        return through_file("graphml")(graph)

    graphs = as_graphs([labelled("0", "1"), labelled("1", "1")])
    assert graphs[0].labels.tolist() == [["0", "0"], ["1", "1"]]


@pytest.mark.filterwarnings("error")
def test_a_label_is_the_same_as_a_number_and_as_text():
    X = [Graph(1 - np.eye(3), labels=[2, 10, n]).to_networkx() for n in (2, 10)]
    as_text = [through_file("gexf")(graph) for graph in X]
    expected = SubtreeHistogram().fit_transform(X).toarray()
    for training in X, as_text, [X[0], as_text[1]]:
        step = SubtreeHistogram().fit(training)
        assert_array_equal(step.transform(X + as_text).toarray(), [*expected] * 2)


def test_igraph_and_rustworkx_give_their_ids():
    igraph, rustworkx = map(pytest.importorskip, ["igraph", "rustworkx"])
    named = igraph.Graph.TupleList([("a", "b", 2.0), ("b", "c", 3.0)], weights=True)
    holed = rustworkx.PyGraph()
    holed.add_nodes_from(["a", "gone", "b", "c"])
    holed.add_edges_from([(0, 2, 2.0), (2, 3, 3.0), (0, 1, 9.0)])
    holed.remove_node(1)
    expected = Graph([[0, 2, 0], [2, 0, 3], [0, 3, 0]], node_ids="abc")
    assert [*map(contents, as_graphs([named, holed]))] == [contents(expected)] * 2

    atoms = rustworkx.PyDiGraph()
    atoms.add_nodes_from([*"CCO"])
    atoms.add_edge(2, 0, "double")
    (graph,) = as_graphs([atoms])
    assert graph.labels.ravel().tolist() == [*"CCO"]
    assert contents(graph)["edges"] == {(2, 0): (1, {"edge_labels": ["double"]})}


@given(SEEDS)
def test_rounding_gives_no_direction_and_a_heavy_weight_hides_none(seed):
    rng = np.random.default_rng(seed)
    signals = rng.normal(size=(12, 30)).astype(np.float32)
    scaled = signals / np.linalg.norm(signals, axis=1, keepdims=True)
    noise = rng.normal(0, 3e-8, (12, 12))
    assert not Graph(scaled @ scaled.T + noise).directed

    matrix = np.zeros((4, 4))
    matrix[0, 1] = matrix[1, 0] = 10.0 ** rng.integers(7, 15)
    matrix[rng.integers(3), 3] = rng.random()
    assert_array_equal(Graph(matrix).adjacency.toarray(), matrix)
    matrix[:, 3], matrix[1, 2] = 0, 5
    matrix[2, 3] = matrix[3, 2] = matrix[0, 1]
    assert_array_equal(Graph(matrix).adjacency.toarray(), matrix)
