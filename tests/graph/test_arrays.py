"""Data frames, dicts, masked arrays and other things that hold a graph's numbers."""

import io

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from skgraphembed import Graph, SubmersionEmbedder, as_graphs
from skgraphembed.graph import read_graphs
from skgraphembed.preprocessing import GraphConverter
from tests.strategies import contents

pytestmark = pytest.mark.filterwarnings("error")

ARCS = np.array([[0, 1.5, 0], [0, 0, 2.5], [3.5, 0, 0]])
ORDERS = st.permutations(range(3))


def through_csv(library, **options):
    def rewrite(frame):
        read = pytest.importorskip(library).read_csv
        return read(io.StringIO(frame.to_csv()), **options)

    return rewrite


@pytest.mark.parametrize("ids", [["b", "c", "a"], [7, 30, 5], [0, 1, 2]])
@pytest.mark.parametrize(
    "rewrite",
    [
        pd.DataFrame,
        through_csv("pandas"),
        through_csv("pandas", index_col=0),
        through_csv("polars"),
    ],
)
@given(rows=ORDERS, columns=ORDERS)
def test_the_axes_of_a_frame_are_its_nodes_in_any_order(ids, rewrite, rows, columns):
    frame = rewrite(pd.DataFrame(ARCS, ids, ids).iloc[rows, columns])
    for dense in "adjacency", "auto":
        if (
            dense == "auto" and ids[0] == 0
        ):  # Mere numbers do not say that it is square.
            continue
        (graph,), _ = read_graphs([frame], dense=dense)
        assert contents(graph) == contents(Graph(ARCS, node_ids=ids))


def test_one_named_axis_serves_for_both_and_two_must_agree():
    for axes in {"index": [*"abc"]}, {"columns": [*"abc"]}:
        assert Graph(pd.DataFrame(ARCS, **axes)).node_ids == (*"abc",)
    assert Graph(pd.DataFrame(ARCS)).node_ids is None
    with pytest.raises(ValueError, match=r"X\[0\].*same nodes.*'c'"):
        as_graphs([pd.DataFrame(ARCS, [*"abc"], [*"abd"])])


def test_attributes_follow_the_names_of_the_nodes():
    frame = pd.DataFrame(ARCS, [*"abc"], [*"abc"])
    graph = Graph(
        frame,
        features=pd.Series({"c": 3.0, "a": 1.0, "b": 2.0}),
        labels={"b": "B", "c": "C", "a": "A"},
        positions={2: [2, 2], 0: [0, 0], 1: [1, 1]},
        edge_features=10 * frame.iloc[::-1, [1, 0, 2]],
    )
    expected = Graph(
        ARCS,
        features=[1, 2, 3],
        labels=[*"ABC"],
        positions=[[0, 0], [1, 1], [2, 2]],
        edge_features=[15, 25, 35],
        node_ids="abc",
    )
    assert contents(graph) == contents(expected)
    assert (
        contents(Graph(frame, node_ids="cab"))["edges"]
        == contents(Graph(frame))["edges"]
    )
    with pytest.raises(ValueError, match="labels is a dict"):
        Graph(frame, labels={"a": 1, "b": 2})
    with pytest.raises(ValueError, match="'z' of no node"):
        Graph(frame, features=pd.Series({"a": 1, "b": 2, "z": 3}))


def test_the_columns_of_node_vectors_go_by_name():
    frame = pd.DataFrame({"width": [0.5, 1.5, 2.5], "height": [3.5, 4.5, 5.5]})
    _, schema = read_graphs([frame], dense="features")
    for graph in read_graphs(
        [frame[["height", "width"]], frame.to_numpy()], schema=schema
    )[0]:
        assert_array_equal(graph.features, frame)
    with pytest.raises(ValueError, match="lack the attribute 'height'"):
        read_graphs([frame.rename(columns={"height": "depth"})], schema=schema)


def test_a_polars_column_holds_graphs():
    polars = pytest.importorskip("polars")
    graphs = polars.Series("g", [nx.path_graph(3), nx.cycle_graph(3)], polars.Object)
    matrices = polars.Series("m", [ARCS.tolist(), np.eye(2).tolist()])
    for X, counts in (graphs, [2, 3]), (graphs.to_frame(), [2, 3]), (matrices, [3, 2]):
        assert [graph.n_edges for graph in as_graphs(X)] == counts
        assert SubmersionEmbedder().fit(X, [0, 1]).predict(X).tolist() == [0, 1]


def test_a_masked_entry_is_no_edge_and_a_masked_attribute_is_missing():
    masked = np.ma.masked_less(ARCS + 1, 2)
    for X in [masked], np.ma.stack([masked]):
        assert read_graphs(X, dense="auto")[0][0].n_edges == 3
    for part in "features", "positions", "labels":
        with pytest.raises(ValueError, match=rf"{part} has.*(masked|missing)"):
            Graph(**{part: masked})
    with pytest.raises(ValueError, match=r"X\[0\].*masked"):
        SubmersionEmbedder().fit(masked, [0, 1, 0])


def test_points_may_be_listed_as_opencv_does():
    points = np.arange(10, dtype=np.int32).reshape(5, 1, 2)
    assert_array_equal(
        read_graphs([points], dense="positions")[0][0].positions, points[:, 0]
    )


@pytest.mark.parametrize(
    ("sample", "advice"),
    [
        ("CCO", "MoleculeGraph"),
        ({0: [1], 1: [0]}, "dict.*networkx.Graph"),
        ([("a", "b"), ("b", "c"), ("c", "a")], "edge list"),
        ([(0, 1), (1, 2), (2, 0)], "edge list"),
        (pd.DataFrame({"Source": [0, 1], "Target": [1, 2]}), "graphs_from_tables"),
    ],
)
def test_what_is_no_graph_yet_gets_advice(sample, advice):
    with pytest.raises((TypeError, ValueError), match=rf"X\[0\].*{advice}"):
        as_graphs([sample])


@pytest.mark.parametrize(
    "form", [np.array, np.transpose, lambda x: np.c_[x, x[:, 0] / 7]]
)
def test_edge_lists_are_not_taken_for_vectors_in_silence(form):
    lists = [np.array(nx.wheel_graph(6).edges) + first for first in (0, 100)]
    with pytest.warns(UserWarning, match="edge lists"):
        read_graphs(list(map(form, lists)), dense="auto")


def test_whole_coordinates_are_vectors():
    pixels = np.random.default_rng(0).integers(500, size=(4, 20, 2))
    assert read_graphs(pixels, dense="auto")[1].dense == "features"


def test_graphs_that_numpy_has_flattened_are_noticed():
    def flattened(*orders):
        return np.array([nx.path_graph(order) for order in orders] * 3, dtype=object)

    with pytest.warns(UserWarning, match="rows of node ids"):
        SubmersionEmbedder().fit(flattened([0, 1, 2], [2, 0, 1]), [0, 1] * 3)
    with pytest.raises(ValueError, match="as_graphs"):
        SubmersionEmbedder().fit(flattened("abc", "cab"), [0, 1] * 3)


def test_two_frames_with_one_column_name_stay_two_tables():
    graph = Graph(
        features=pd.DataFrame({"x": [1.5]}), positions=pd.DataFrame({"x": [2.5]})
    )
    (read,) = GraphConverter(labels=None).fit_transform([graph])
    assert (read.features.item(), read.positions.item()) == (1.5, 2.5)
