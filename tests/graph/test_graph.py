import dataclasses
import pickle

import joblib
import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from skgraphembed import Graph, as_graphs
from skgraphembed.graph import (
    center_clouds,
    laplacian_spectrum,
    pack,
    read_graphs,
    unpack,
)
from tests.strategies import contents

PATH = np.array([[0, 2, 0], [2, 0, 3], [0, 3, 0]])


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        lambda a: a.astype(np.uint8),
        lambda a: a.astype(np.float32),
        lambda a: np.broadcast_to(a, a.shape),
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.coo_array,
        sparse.lil_array,
    ],
)
def test_any_matrix_is_held_as_a_csr_array_of_floats(form):
    graph = Graph(form(PATH))
    assert type(graph.adjacency) is sparse.csr_array
    assert graph.adjacency.dtype == np.float64
    graph.adjacency.check_format(full_check=True)
    assert_array_equal(graph.adjacency.toarray(), PATH)
    assert (graph.n_nodes, graph.n_edges, graph.directed) == (3, 2, False)


def test_a_graph_is_frozen_and_does_not_share_its_inputs():
    matrix, features = sparse.csr_array(PATH.astype(float)), np.ones((3, 2))
    graph = Graph(matrix, features=features)
    matrix.data[:], features[:] = 9, 9
    assert (graph.adjacency.max(), graph.features.max()) == (3, 1)
    with pytest.raises(dataclasses.FrozenInstanceError):
        graph.directed = True


def test_using_a_graph_does_not_change_its_hash():
    graph = Graph(PATH, labels=list("abc"))
    before = joblib.hash(graph)
    pack(*read_graphs([graph]))
    graph.to_networkx(), repr(graph)
    assert joblib.hash(graph) == before


def test_rounding_error_is_not_direction():
    matrix = np.corrcoef(np.random.default_rng(0).normal(size=(30, 40)))
    assert not np.array_equal(matrix, matrix.T)
    graph = Graph(matrix)
    assert not graph.directed
    assert (graph.adjacency != graph.adjacency.T).nnz == 0


@pytest.mark.parametrize(
    "matrix", [np.triu(PATH), [[0, 1], [2, 0]], np.roll(np.eye(3), 1, axis=1)]
)
def test_an_asymmetric_matrix_is_directed(matrix):
    assert Graph(matrix).directed
    assert Graph(matrix).n_edges == np.count_nonzero(matrix)


def test_stored_zeros_are_not_edges():
    matrix = sparse.csr_array(np.ones((3, 3)))
    matrix.setdiag(0)
    assert Graph(matrix).n_edges == 3


@pytest.mark.parametrize(
    "labels",
    [
        ["a", "b"],
        ["a", "a", "b", "b"],
        {(1, 0): "a", (1, 2): "b"},
        [["", "a", ""], ["a", "", "b"], ["", "b", ""]],
    ],
)
def test_edge_attributes_come_in_four_forms(labels):
    graph = Graph(PATH, edge_labels=labels)
    assert graph.edge_labels.tolist() == [["a"], ["a"], ["b"], ["b"]]


def test_a_square_table_of_edges_is_told_from_a_matrix():
    cycle = np.roll(np.eye(3), 1, axis=1)
    table = np.arange(1.0, 10).reshape(3, 3)
    assert_array_equal(Graph(cycle, edge_features=table).edge_features, table)
    assert_array_equal(Graph(cycle, edge_features=7 * cycle).edge_features, [[7]] * 3)


def test_replace_and_pickle_keep_every_part():
    graph = Graph(
        PATH,
        features=[1, 2, 3],
        labels=[["a", 1], ["b", 2], ["a", 3]],
        positions=np.eye(3),
        edge_labels=[4, 5],
        edge_features=[[1, 2], [3, 4]],
        node_ids=["x", (1, 2), 7],
    )
    assert graph.labels[0].tolist() == ["a", 1]
    for copy in dataclasses.replace(graph), pickle.loads(pickle.dumps(graph)):
        assert contents(copy) == contents(graph)
    assert contents(as_graphs([graph.to_networkx()])[0]) == contents(graph)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"adjacency": np.ones((3, 2))}, r"square.*Graph\(positions="),
        ({"adjacency": [[0, np.nan], [1, 0]]}, "adjacency has NaN"),
        ({"adjacency": sparse.eye_array(2) * np.inf}, "adjacency has NaN"),
        ({"features": [[1, 2], [3]]}, "features must be real numbers"),
        ({"features": [1j, 2]}, "complex"),
        ({"features": np.ones((2, 2, 2))}, "1 or 2 dimensions"),
        ({"positions": [[0, 0], [0, np.inf]]}, "positions has NaN.* row 1"),
        ({"labels": ["a", None]}, "labels has the missing value"),
        ({"labels": [1.0, np.nan]}, "labels has the missing value"),
        ({"adjacency": PATH, "labels": [1, 2]}, "adjacency has 3, labels has 2"),
        ({"node_ids": "aa"}, "distinct"),
        ({"adjacency": PATH, "edge_labels": [1]}, "each of the 2 edges"),
        ({"adjacency": PATH, "edge_labels": {(0, 1): 1}}, r"edge \(1, 2\)"),
        ({"adjacency": PATH, "edge_features": [1, 2, 3, 4]}, "two directions"),
    ],
)
def test_bad_parts_are_named(parts, message):
    with pytest.raises(ValueError, match=message):
        Graph(**parts)


def test_packing_is_the_block_diagonal_and_unpacking_undoes_it():
    graphs = [
        Graph(PATH, features=[1, 2, 3], labels=list("bab"), edge_features=[5, 6]),
        Graph(),
        Graph(features=[4], labels=["c"]),
        Graph(
            [[7, 1], [1, 0]], features=[5, 6], labels=["a", "a"], edge_features=[8, 9]
        ),
    ]
    packed = pack(*read_graphs(graphs))
    expected = sparse.block_diag([g.adjacency for g in graphs if g.n_nodes])
    assert_array_equal(packed.adjacency.toarray(), expected.toarray())
    assert packed.labels.ravel().tolist() == [1, 0, 1, 2, 0, 0]
    assert packed.graph_of_node.tolist() == [0, 0, 0, 2, 3, 3]
    assert packed.positions.shape == (6, 0)

    upper = np.flatnonzero(packed.rows <= packed.indices)[::-1]
    again = unpack(
        packed.offsets,
        packed.rows[upper],
        packed.indices[upper],
        packed.weights[upper],
        features=packed.features,
        labels=np.array([list("babcaa")], dtype=object).T,
        edge_features=packed.edge_features[upper],
    )
    assert list(map(contents, again)) == list(map(contents, graphs))


def test_the_spectrum_ignores_signs_direction_and_loops():
    arcs = np.array([[5, -2, 0, 0], [0, 0, 6, 0], [0, 0, 0, 0], [0, 0, 0, 0]])
    path = nx.Graph([(0, 1, {"weight": 1}), (1, 2, {"weight": 3})])
    expected = np.pad(nx.normalized_laplacian_matrix(path).toarray(), (0, 1))
    values, vectors = laplacian_spectrum(Graph(arcs).adjacency)
    assert_allclose(vectors * values @ vectors.T, expected, atol=1e-12)
    assert_allclose(values, [0, 0, 1, 2], atol=1e-12)


def test_clouds_are_centred_one_by_one():
    points = np.array([[0.0, 0], [6, 8], [1e9, 1], [1e9, 1 + 1e-7]])
    centered, centroids, radii = center_clouds(points, np.array([0, 2, 2, 4]))
    assert_allclose(centered[:2], [[-3, -4], [3, 4]])
    assert_allclose(centroids, [[3, 4], [0, 0], [1e9, 1]])
    assert radii.tolist() == [5, 0, 0]
