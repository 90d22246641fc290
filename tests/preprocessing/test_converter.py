import networkx as nx
import numpy as np
import pandas as pd
import pytest

from skgraphembed import as_graphs
from skgraphembed.preprocessing import GraphConverter, graphs_from_tables
from tests.strategies import contents

NODES = pd.DataFrame(
    {
        "graph": ["b", "a", "b", "a", "a"],
        "node": ["u", "u", "v", "v", "w"],
        "kind": pd.Categorical(list("CNOCC")),
        "x": [0.0, 1.0, 2.0, 3.0, 4.0],
        "y": [5.0, 6.0, 7.0, 8.0, 9.0],
    },
    index=[9, 7, 5, 3, 1],
)
EDGES = pd.DataFrame(
    {"graph": "a", "source": ["u", "w"], "target": ["v", "v"], "km": [2.0, 3.0]}
)


def road():
    graph = nx.Graph()
    graph.add_node("u", kind="N", x=1.0, y=6.0)
    graph.add_node("v", kind="C", x=3.0, y=8.0)
    graph.add_node("w", kind="C", x=4.0, y=9.0)
    graph.add_edges_from([("u", "v", {"km": 2.0}), ("w", "v", {"km": 3.0})])
    return graph


def test_chosen_attributes_take_their_roles_and_the_rest_stay_automatic():
    (graph,) = GraphConverter(positions=["y", "x"], weight="km").fit_transform([road()])
    assert graph.positions[0].tolist() == [6, 1]
    assert graph.adjacency.data.tolist() == [2, 2, 3, 3]
    assert graph.labels.ravel().tolist() == list("NCC")
    assert graph.features is None
    assert graph.edge_features is None


def test_an_incomplete_attribute_can_be_left_out():
    graph = road()
    graph.nodes["u"]["height"] = 1.0
    graph.edges["u", "v"]["weight"] = 4.0
    converter = GraphConverter(features="x", weight=None).fit([graph])
    (read,) = converter.transform([graph])
    assert read.features.ravel().tolist() == [1, 3, 4]
    assert set(read.adjacency.data) == {1}


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"features": "z"}, "No node has the attribute 'z'.*'kind', 'x', 'y'"),
        ({"weight": "miles"}, "No edge has the attribute 'miles'"),
        ({"features": "kind"}, r"X\[0\].*'kind'.*real numbers"),
        ({"labels": 3}, "labels must be"),
    ],
)
def test_a_bad_choice_is_explained(choice, message):
    with pytest.raises(ValueError, match=message):
        GraphConverter(**choice).fit([road()])


def test_tables_read_like_networkx_in_the_order_given():
    first, second = graphs_from_tables(NODES, EDGES, order=["a", "b"])
    assert contents(first) == contents(as_graphs([road()])[0])
    assert (second.node_ids, second.n_edges) == (("u", "v"), 0)


def test_an_edge_table_is_enough():
    (graph,) = graphs_from_tables(None, EDGES, order=["a"], weight="km", directed=True)
    assert contents(graph)["edges"] == {("u", "v"): (2, {}), ("w", "v"): (3, {})}


@pytest.mark.parametrize(
    ("nodes", "edges", "message"),
    [
        (NODES.iloc[:4], EDGES, "'a' has an edge at the node 'w'"),
        (NODES.assign(node="u"), None, "'a' lists the node 'u' twice"),
        (NODES.drop(columns="node"), EDGES, "nodes has no column 'node'"),
        (NODES, EDGES.assign(graph=["a", None]), "edges has no 'graph' in row 1"),
        (NODES.assign(x=[0, 1, np.nan, 3, 4]), EDGES, "'b'.*'x'.*NaN"),
        (None, EDGES, "'b' is in order, but in neither table"),
    ],
)
def test_bad_tables_are_explained(nodes, edges, message):
    with pytest.raises(ValueError, match=message):
        graphs_from_tables(nodes, edges, order=["a", "b"])


def test_roles_follow_from_the_whole_table():
    rows = np.arange(100)
    nodes = pd.DataFrame({"graph": rows // 2, "node": rows % 2, "age": rows})
    nodes["zone"] = pd.Categorical(rows % 3)
    for order in [49], range(50):
        names = graphs_from_tables(nodes, None, order=order)[0].column_names
        assert names == {"features": ("age",), "labels": ("zone",)}


@pytest.mark.parametrize(
    ("nodes", "edges", "order", "message"),
    [
        ({"graph": [1], "node": [5]}, {"graph": ["01"]}, [1], "graph id '01' is text"),
        ({"graph": [1], "node": [5]}, {}, ["1"], "'1' is text in order"),
        ({"graph": [1], "node": ["5"]}, {}, [1], "node id '5' is text in nodes"),
        (None, {"target": ["5"]}, [1], r"text in edges\['target'\]"),
    ],
)
def test_ids_of_two_types_are_refused(nodes, edges, order, message):
    edges = pd.DataFrame({"graph": [1], "source": [5], "target": [5]} | edges)
    with pytest.raises(ValueError, match=message):
        graphs_from_tables(nodes and pd.DataFrame(nodes), edges, order=order)


def test_a_saved_or_reset_index_is_no_attribute():
    expected = graphs_from_tables(NODES, EDGES, order=["a"])[0]
    nodes = NODES.reset_index().assign(**{"Unnamed: 0": 1, "Unnamed: 0.1": 2})
    (graph,) = graphs_from_tables(nodes, EDGES.assign(id=[7, 8]), order=["a"])
    assert contents(graph) == contents(expected)


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        (EDGES.assign(graph="a "), "'a' has no edges.*'a '"),
        (EDGES.assign(source=["u", "v"], target=["v", "u"]), "both directions"),
    ],
)
def test_edges_that_are_lost_or_doubled_get_a_warning(edges, message):
    with pytest.warns(UserWarning, match=message):
        graphs_from_tables(NODES, edges, order={"a": 0}.keys())
