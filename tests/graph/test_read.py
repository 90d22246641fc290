import enum

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from skgraphembed import Graph, as_graphs
from skgraphembed.graph import object_array, pack, read_graphs
from tests.strategies import awkward_graphs, contents


def path(n=3, **attributes):
    graph = nx.path_graph(n)
    for name, values in attributes.items():
        nx.set_node_attributes(graph, dict(enumerate(values)), name)
    return graph


@pytest.mark.parametrize(
    "container",
    [
        tuple,
        iter,
        object_array,
        lambda graphs: pd.Series(object_array(graphs), index=[5, 2]),
        lambda graphs: pd.DataFrame({"graph": object_array(graphs)}),
        lambda graphs: object_array(graphs)[:, None],
        lambda graphs: np.stack([nx.to_numpy_array(g) for g in graphs]),
        lambda graphs: [nx.to_scipy_sparse_array(g) for g in graphs],
        lambda graphs: [graphs[0], Graph(nx.to_numpy_array(graphs[1]))],
    ],
)
def test_every_container_holds_the_same_graphs(container):
    graphs = [nx.path_graph(4), nx.cycle_graph(4)]
    read = as_graphs(container(graphs))
    assert read.shape == (2,)
    for graph, original in zip(read, graphs, strict=True):
        assert_array_equal(graph.adjacency.toarray(), nx.to_numpy_array(original))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (nx.path_graph(3), r"single Graph.*\[graph\]"),
        (Graph(np.eye(2)), "single Graph"),
        (sparse.eye_array(2), "single dia_array"),
        (np.eye(3), r"X\[0\] has shape \(3,\).*\[matrix\]"),
        ([path(), None], r"X\[1\] is None"),
        (["CCO"], r"X\[0\] is a str"),
        ({"a": path()}, "got dict"),
        ([], "empty"),
        ([np.eye(2), np.ones((3, 2))], r"X\[1\]: adjacency must be square"),
        ([np.eye(2), np.full((2, 2), np.nan)], r"X\[1\] has NaN"),
        ([path(m=[1.0] * 3), path(m=[1.0, np.inf, 1.0])], r"X\[1\].*'m'.*inf"),
        ([path(v=[[1, 2]] * 3), path(v=[[1, 2], [1], [2]])], r"X\[1\].*equal length"),
        ([path(c="abc"), path(c="ab")], r"X\[1\]: some nodes lack.*'c'"),
        ([path(c="abc"), path()], r"X\[1\]: some nodes lack.*'c'"),
        ([path(c=["a", "b", np.nan])], r"X\[0\].*'c'.*missing"),
        ([Graph(features=[1]), Graph(np.eye(1))], r"X\[1\] has no features"),
    ],
)
def test_bad_input_names_the_graph_and_the_cause(X, message):
    with pytest.raises((TypeError, ValueError), match=message):
        read_graphs(X)


def test_attributes_take_roles_by_their_values_in_sorted_order():
    Colour = enum.IntEnum("Colour", "RED BLUE")
    graph = path(
        z=[6, 8, 6],
        vector=[np.array([1.0, 2.0])] * 3,
        pos=[(0, 0), (0, 1), (1, 1)],
        label=[0.5, 1.5, 0.5],
        flag=[True, False, True],
        colour=[Colour.RED, Colour.BLUE, Colour.RED],
        atom="COC",
        charge=[0.1, 0.2, 0.3],
    )
    graph.add_edge(0, 1, weight=2.5, bond="=", length=1.5)
    graph.add_edge(1, 2, bond="-", length=2.5)
    (read,), schema = read_graphs([graph])
    assert schema.roles.features == ("charge", "vector", "z")
    assert schema.roles.labels == ("atom", "colour", "flag", "label", "z")
    assert read.features[1].tolist() == [0.2, 1, 2, 8]
    assert read.positions.tolist() == [[0, 0], [0, 1], [1, 1]]
    assert read.adjacency.data.tolist() == [2.5, 2.5, 1, 1]
    assert read.edge_labels.ravel().tolist() == list("==--")
    assert read.edge_features.ravel().tolist() == [1.5, 1.5, 2.5, 2.5]


def test_integers_with_many_values_are_only_features():
    assert as_graphs([path(100, age=range(100))])[0].labels is None


def test_names_are_left_out_with_a_warning_and_stay_out():
    people = path(20, name=[f"person {i}" for i in range(20)])
    with pytest.warns(UserWarning, match="'name'.*left out"):
        (graph,), schema = read_graphs([people])
    assert graph.labels is None
    assert read_graphs([path(name="aab")], schema=schema)[0][0].labels is None


def test_the_schema_of_fit_decides_how_later_graphs_are_read():
    _, schema = read_graphs([path(100, age=range(100))])
    (later,), _ = read_graphs([path(age=[1, 2, 1])], schema=schema)
    assert later.labels is None
    assert later.features.ravel().tolist() == [1, 2, 1]


@pytest.mark.parametrize(
    ("later", "message"),
    [
        (path(), r"X\[1\]: some nodes lack.*'c'"),
        (Graph(np.eye(2)), r"X\[1\] has no labels, but the graphs in fit had labels"),
        (Graph([[0, 1], [0, 0]], labels=["a", "b"]), r"X\[1\] is directed"),
    ],
)
def test_later_graphs_must_fit_the_schema(later, message):
    _, schema = read_graphs([path(c="aba")])
    with pytest.raises(ValueError, match=message):
        read_graphs([path(c="aba"), later], schema=schema)


def test_an_unseen_label_is_named_and_gets_no_code():
    _, schema = read_graphs([path(c="aba")])
    with pytest.warns(UserWarning, match="'z'"):
        graphs, _ = read_graphs([path(c="bza")], schema=schema)
    assert pack(graphs, schema).labels.ravel().tolist() == [1, -1, 0]


def test_dense_arrays_are_told_apart_or_refused():
    rng = np.random.default_rng(0)

    def meaning(*arrays):
        return read_graphs(arrays, dense="auto")[1].dense

    square = rng.random((3, 3))
    assert meaning(square, rng.random((4, 3))) == "features"
    assert meaning(square, rng.random((4, 4))) == "adjacency"
    assert meaning(square + square.T, np.triu(square > 0.5)) == "adjacency"
    with pytest.raises(ValueError, match=r"Graph\(array\).*Graph\(features=array\)"):
        meaning(square, square)


def test_parallel_edges_merge_whatever_their_order():
    edges = [
        (0, 1, {"weight": 1.0, "bond": "b", "length": 1.0}),
        (1, 0, {"weight": 2.0, "bond": "a", "length": 3.0}),
    ]
    for listed in edges, edges[::-1]:
        (graph,) = as_graphs([nx.MultiGraph(listed)])
        merged = (3.0, {"edge_labels": ["a"], "edge_features": [2.0]})
        assert contents(graph)["edges"] == {(0, 1): merged, (1, 0): merged}


@given(st.lists(awkward_graphs(), min_size=1, max_size=4))
def test_awkward_graphs_read_as_networkx_sees_them(originals):
    for graph, original in zip(as_graphs(originals), originals, strict=True):
        assert graph.node_ids == tuple(original)
        assert graph.directed == original.is_directed()
        assert_allclose(graph.adjacency.toarray(), nx.to_numpy_array(original))
        for i, (_, attributes) in enumerate(original.nodes(data=True)):
            assert graph.labels[i].tolist() == [attributes["kind"]]
            assert tuple(graph.positions[i]) == attributes["pos"]
        assert contents(as_graphs([original])[0]) == contents(graph)
        assert contents(as_graphs([graph.to_networkx()])[0]) == contents(graph)
