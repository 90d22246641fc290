from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist

from skgraphembed import Graph
from skgraphembed.preprocessing import ProximityGraph
from tests.preprocessing.shapes import moved

KINDS = ["delaunay", "knn", "gabriel", "relative", "complete"]
GRID = np.indices((4, 4)).reshape(2, -1).T


def adjacency(points, kind="delaunay", **params):
    return ProximityGraph(kind, **params).fit_transform([points])[0].adjacency.toarray()


def by_definition(points, kind):
    squared = cdist(points, points, "sqeuclidean")
    linked = np.zeros(squared.shape, bool)
    if kind == "delaunay":
        for simplex in Delaunay(points).simplices:
            linked[np.ix_(simplex, simplex)] = True
    for i, j in combinations(range(len(points)), 2):
        to_i, to_j = np.delete(squared[[i, j]], [i, j], axis=1)
        linked[i, j] |= {
            "delaunay": False,
            "complete": True,
            "gabriel": (to_i + to_j > squared[i, j]).all(),
            "relative": (np.maximum(to_i, to_j) >= squared[i, j]).all(),
            "knn": min((d < squared[i, j]).sum() for d in (to_i, to_j)) < 5,
        }[kind]
    return (linked | linked.T) & ~np.eye(len(points), dtype=bool)


@pytest.mark.parametrize("n_dimensions", [2, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_edges_follow_the_definition(kind, n_dimensions):
    points = np.random.default_rng(0).random((30, n_dimensions))
    np.testing.assert_array_equal(adjacency(points, kind), by_definition(points, kind))


@pytest.mark.parametrize("kind", ["gabriel", "relative"])
def test_a_turned_grid_has_no_diagonals(kind):
    np.testing.assert_array_equal(adjacency(moved(GRID), kind), cdist(GRID, GRID) == 1)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_units_and_a_far_origin_do_not_matter(scale):
    points = np.random.default_rng(1).random((30, 2))
    far = moved(points, scale=scale, shift=1e7 * scale)
    np.testing.assert_array_equal(adjacency(far), adjacency(points))


@pytest.mark.parametrize("kind", ["delaunay", "gabriel", "relative"])
@pytest.mark.parametrize("direction", [[1], [0, 1], [0.1, 0.3], [1, 2, 3]])
def test_collinear_points_make_a_path(kind, direction):
    places = np.array([3, 0, 4, 1, 2])
    found = adjacency(np.outer(places, direction) + 0.7, kind)
    np.testing.assert_array_equal(found, abs(places - places[:, None]) == 1)


def test_a_plane_in_space_is_triangulated_as_a_plane():
    rng = np.random.default_rng(2)
    points, basis = rng.random((20, 2)), np.linalg.qr(rng.random((3, 2)))[0]
    np.testing.assert_array_equal(adjacency(points @ basis.T), adjacency(points))


def test_a_repeated_point_is_linked_to_its_twin_and_shares_its_neighbours():
    points = np.random.default_rng(3).random((10, 2))
    found, plain = adjacency(np.vstack([points, points[0]])), adjacency(points)
    np.testing.assert_array_equal(found[:10, :10], plain)
    np.testing.assert_array_equal(found[10], [1, *plain[0, 1:], 0])


@pytest.mark.parametrize("kind", KINDS[:-1])
def test_a_crowd_at_one_place_adds_few_edges_and_hides_no_link(kind):
    points = np.random.default_rng(3).random((30, 2))
    found = adjacency(np.vstack([points, points[[0] * 200]]), kind, n_neighbors=3)
    plain = adjacency(points, kind, n_neighbors=3)
    np.testing.assert_array_equal(found[:30, :30], plain)
    assert not found[30:, 1:30].any()
    assert found[30:].sum(axis=1).min() == (3 if kind == "knn" else 1)
    assert found.sum() <= plain.sum() + 2 * 200 * 3


def test_a_complete_graph_links_a_crowd_too():
    assert adjacency(np.zeros((20, 2)), "complete").sum() == 20 * 19


@pytest.mark.parametrize("part", ["features", "labels"])
def test_the_order_of_a_crowd_does_not_decide_who_has_its_links(part):
    points, marks = np.vstack([np.eye(2), np.zeros((18, 2))]), np.arange(20)
    forward, backward = (
        adjacency(Graph(positions=points[::step], **{part: marks[::step]}))
        for step in (1, -1)
    )
    np.testing.assert_array_equal(forward, backward[::-1, ::-1])


def test_a_nearly_repeated_point_is_not_left_alone():
    points = np.random.default_rng(3).random((10, 2))
    assert adjacency(np.vstack([points, points[0] + 1e-15])).any(axis=1).all()


@pytest.mark.parametrize("weights", [None, "distance", "proximity"])
@pytest.mark.parametrize("kind", KINDS)
def test_tiny_point_sets_are_complete(kind, weights):
    X = [np.zeros((0, 2)), [[0, 0]], [[0, 0], [1, 1]], np.ones((4, 2))]
    graphs = ProximityGraph(kind, weights=weights).fit_transform(X)
    assert [(g.n_nodes, g.n_edges) for g in graphs] == [(0, 0), (1, 0), (2, 1), (4, 6)]
    assert all((g.adjacency.data > 0).all() for g in graphs)


@given(
    st.lists(st.tuples(*[st.integers(0, 3)] * 3), min_size=1, max_size=14),
    st.sampled_from(["delaunay", "gabriel", "relative"]),
    st.integers(1, 3),
)
def test_lattice_points_are_connected_in_any_order(points, kind, n_dimensions):
    points = np.array(points)[:, :n_dimensions]
    found = adjacency(points, kind)
    assert connected_components(found)[0] == 1
    np.testing.assert_array_equal(adjacency(points[::-1], kind), found[::-1, ::-1])


@pytest.mark.parametrize("kind", ["delaunay", "knn"])
def test_weights_are_lengths_or_fall_with_them(kind):
    points = np.random.default_rng(4).random((12, 2))
    edges, lengths = adjacency(points, kind), cdist(points, points)
    kernel = np.exp(-0.5 * (lengths / lengths[edges > 0].mean()) ** 2)
    for weights, expected in (("distance", lengths), ("proximity", kernel)):
        found = adjacency(points, kind, weights=weights)
        np.testing.assert_allclose(found, edges * expected)


def test_node_attributes_stay_and_old_edges_go():
    graph = Graph(
        np.eye(3, k=2),
        positions=[[0, 0], [1, 0], [2, 0]],
        labels=list("abc"),
        node_ids=list("xyz"),
        edge_labels=["old"],
    )
    (path,) = ProximityGraph().fit_transform([graph])
    assert repr(path) == "Graph(3 nodes, 2 edges, labels, positions)"
    assert path.node_ids == ("x", "y", "z")


def test_refusals_name_the_graph():
    with pytest.raises(ValueError, match=r"X\[0\] has no positions"):
        ProximityGraph().fit([Graph(np.ones((2, 2)))])
    with pytest.raises(ValueError, match=r"X\[1\] has 50,000 nodes.*max_nodes"):
        ProximityGraph("complete").fit_transform([GRID, np.zeros((50_000, 2))])
    with pytest.raises(ValueError, match=r"X\[0\].*20 dimensions.*knn"):
        adjacency(np.random.default_rng(0).random((50, 20)))
