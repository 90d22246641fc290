"""Roles are settled once, are kept by the graphs, and are read by name after fit."""

import warnings
from array import array
from decimal import Decimal

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skgraphembed import Graph, as_graphs
from skgraphembed.graph import read_graphs
from skgraphembed.preprocessing import GraphConverter
from tests.graph.test_read import path
from tests.strategies import awkward_graphs, contents, named

pytestmark = pytest.mark.filterwarnings("error")

ONE_HOT = np.eye(3)[[0, 1, 2, 0]]
REAL = np.array([[0.1], [0.2], [0.3], [0.4]])


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([6, 6, 8, 1], ["x"]),
        ([6.0, 6.0, 8.0, 8.0], ["x"]),
        ([Decimal("1.5")] * 4, []),
        ([1.0, 2.0, 3.0, 4.0], []),
        ([1.0] * 4, []),
        (np.array([[6, 0], [6, 0], [8, 1], [1, 0]]), ["x[0]", "x[1]"]),
        (ONE_HOT, ["x[0:3]"]),
        (ONE_HOT.astype(bool), ["x[0:3]"]),
        (np.c_[REAL, ONE_HOT, ONE_HOT[::-1]], ["x[1:4]", "x[4:7]"]),
        (np.c_[REAL, [1, 1, 2, 2]], []),
        (np.arange(400).reshape(4, 100) % 7, []),
        ([array("d", [0.5, i]) for i in range(4)], []),
        ([pd.Series([0.5, i]) for i in range(4)], []),
    ],
)
def test_numbers_are_features_and_codes_are_labels_too(values, labels):
    (graph,), schema = read_graphs([path(4, x=list(values))])
    assert list(schema.roles.labels) == labels
    assert graph.features.tolist() == np.array(values, float).reshape(4, -1).tolist()


def test_a_one_hot_block_is_one_label_also_where_fit_saw_it_unused():
    _, schema = read_graphs([path(4, x=list(np.eye(3)[[0, 1, 1, 0]]))])
    with pytest.warns(UserWarning, match=r"-1, 2 in x\[0:3\]"):
        (graph,), _ = read_graphs(
            [path(x=[[0, 1, 0], [0, 0, 1], [1, 1, 0]])], schema=schema
        )
    assert graph.labels.ravel().tolist() == [1, 2, -1]
    with pytest.raises(ValueError, match=r"X\[0\].*2 columns"):
        read_graphs([path(x=[[0, 1]] * 3)], schema=schema)


def test_measurements_as_text_are_numbers_with_a_warning_but_codes_stay_text():
    with pytest.warns(UserWarning, match=r"'km'.*labels=\['km'\]"):
        (graph,) = as_graphs([path(km=["1.5", " 2", "3e2"], code=["01", "1", "X"])])
    assert graph.features.ravel().tolist() == [1.5, 2, 300]
    assert graph.labels.ravel().tolist() == ["01", "1", "X"]


@pytest.mark.parametrize("good", [0.5, "0.5"])
@pytest.mark.parametrize("bad", ["n/a", "", "1,5"])
def test_one_bad_cell_among_numbers_is_named(good, bad):
    X = [path(km=[good] * 3), path(km=[good, bad, good])]
    with pytest.raises(ValueError, match=rf"X\[1\].*'km'.*{bad!r}.*labels=\['km'\]"):
        as_graphs(X)
    assert GraphConverter(labels="km").fit_transform(X)[1].labels[1, 0] == bad


def mixed_bag(ages, words):
    graph = path(len(ages), age=ages, word=words, x=[[0.5, a] for a in ages])
    for u, v in graph.edges:
        graph.add_edge(u, v, weight=u + 0.5, verb=words[u])
    return graph


def test_reading_beforehand_changes_nothing_though_one_graph_suggests_other_roles():
    words = [f"w{i}" for i in range(12)]
    X = [mixed_bag(range(12 * i, 12 * i + 12), words) for i in range(8)]
    expected, schema = read_graphs(X)
    assert (schema.roles.labels, schema.roles.edge_labels) == (("word",), ("verb",))
    assert read_graphs(as_graphs(X))[1] == schema
    with warnings.catch_warnings(action="ignore"):  # Alone, its words look like names.
        alone = as_graphs(X[:1])
    assert alone[0].column_names["labels"][0] == "age"
    written = [expected[0].to_networkx()]
    for later in X[:1], alone, written, as_graphs(written):
        assert contents(read_graphs(later, schema=schema)[0][0]) == contents(
            expected[0]
        )


@given(st.lists(awkward_graphs(), min_size=1, max_size=3))
def test_a_choice_of_attributes_is_the_same_before_and_after_reading(X):
    step = GraphConverter(
        labels=None, positions=None, edge_labels=None, edge_features=None
    )
    direct, indirect = step.fit_transform(X), step.fit_transform(as_graphs(X))
    assert [*map(contents, direct)] == [*map(contents, indirect)]


def test_chosen_roles_and_parallel_edges_survive_a_second_reading():
    road = nx.MultiGraph(path(y=[0.5, 1, 2], x=[3.5, 4, 5], kind="aab"))
    road.add_edge(0, 1)
    first = GraphConverter(positions=["y", "x"]).fit_transform([road])
    (graph,) = GraphConverter(labels=None).fit_transform(first)
    assert graph.positions[0].tolist() == [0.5, 3.5]
    assert (graph.labels, graph.adjacency.data.tolist()) == (None, [2, 2, 1, 1])


def test_what_fit_did_not_have_is_passed_over():
    _, schema = read_graphs([path(c="aba")])
    decorated = path(c="aba", pos=[(0, 0)] * 3, odd=[np.nan, None, object()])
    decorated.add_edge(0, 1, weight=5, note="checked")
    as_arrays = Graph(nx.to_numpy_array(path()), labels=[*"aba"], features=[1, 2, 3])
    for graph in read_graphs([decorated, as_arrays], schema=schema)[0]:
        assert contents(graph) == contents(as_graphs([path(c="aba")])[0])


@pytest.mark.parametrize("read", [list, as_graphs])
def test_the_advice_for_a_missing_attribute_works(read):
    training, later = [path(c="aba", z=[1, 2, 1])], read([path(c="aba")])
    advice = r"GraphConverter\(features=None, labels=\['c'\]\)"
    with pytest.raises(ValueError, match=rf"X\[0\].*'z'.*{advice}"):
        GraphConverter().fit(training).transform(later)
    step = GraphConverter(features=None, labels=["c"]).fit(training)
    assert named(step.transform(later)[0], "labels", "c") == [*"aba"]


def test_the_advice_works_for_graphs_of_bare_arrays_too():
    training, later = [Graph(features=[1], positions=[2])], [Graph(features=[1])]
    with pytest.raises(ValueError, match=r"GraphConverter\(positions=None\)"):
        GraphConverter().fit(training).transform(later)
    assert GraphConverter(positions=None).fit(training).transform(later)[0].n_nodes == 1


def test_graphs_that_lost_their_weights_get_a_warning():
    _, schema = read_graphs([nx.Graph([(0, 1, {"weight": 0.2})])])
    with pytest.warns(UserWarning, match="No edge has the attribute 'weight'"):
        read_graphs([path()], schema=schema)
    _, schema = read_graphs([nx.Graph([(0, 1, {"weight": 1.0})])])
    assert read_graphs([path()], schema=schema)[0][0].n_edges == 2  # with none


def test_a_model_of_bare_arrays_takes_numbers_for_labels_only_if_that_fits():
    _, schema = read_graphs([Graph(labels=[*"ab"], features=[1, 2])])
    (graph,), _ = read_graphs([path(c="aba", z=[1, 2, 1])], schema=schema)
    assert graph.labels.ravel().tolist() == [*"aba"]
    _, schema = read_graphs([Graph(labels=[1, 2], features=np.ones((2, 4)))])
    (graph,), _ = read_graphs([path(x=list(np.eye(3)), z=[1, 2, 1])], schema=schema)
    assert graph.labels.ravel().tolist() == [1, 2, 1]
