import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.spatial.distance import cdist

from skgraphembed import Graph
from skgraphembed.features import Codebook, ContourFragments
from skgraphembed.preprocessing import ContourGraph, ProximityGraph
from tests.preprocessing.shapes import blob_image, blob_points, moved

POINTS = blob_points()
SQUARE = np.array([[0, 0], [4, 0], [4, 4], [0, 4]])


def ring(n_nodes):
    forwards = np.roll(np.eye(n_nodes), 1, axis=1)
    return forwards + forwards.T


def cycle(points):
    return Graph(ring(len(points)), positions=points)


def fragments(graph, **params):
    return ContourFragments(**params).fit_transform([graph])[0].features


def gap(first, second):
    """The farthest that a row of either table is from the other table."""
    distances = cdist(first, second)
    return max(distances.min(axis=0).max(), distances.min(axis=1).max())


@pytest.mark.parametrize("points", [POINTS, SQUARE], ids=["blob", "square"])
@pytest.mark.parametrize(
    "change",
    [
        moved,
        lambda points: points * 1e-7,
        lambda points: np.roll(points, 17, axis=0),
        lambda points: points[::-1],
    ],
    ids=["similarity", "tiny", "start", "direction"],
)
def test_pose_and_starting_point_change_nothing(points, change):
    expected = fragments(cycle(points))
    np.testing.assert_allclose(fragments(cycle(change(points))), expected, atol=1e-6)


def test_a_mirror_image_has_the_same_fragments():
    assert gap(fragments(cycle(POINTS * [1, -1])), fragments(cycle(POINTS))) < 1e-6


def test_fragments_follow_edges_and_not_rows():
    order = np.random.default_rng(0).permutation(60)
    shuffled = Graph(ring(60)[np.ix_(order, order)], positions=POINTS[order])
    np.testing.assert_allclose(fragments(shuffled), fragments(cycle(POINTS)), atol=1e-6)
    assert gap(fragments(cycle(POINTS[order])), fragments(cycle(POINTS))) > 1


def test_a_circle_has_the_directions_and_thickness_of_a_circle():
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    circle = cycle(np.column_stack([np.cos(angles), np.sin(angles)]))
    found = fragments(circle, lengths=[0.5], hull_lengths=[])
    directions = np.pi * np.arange(-5, 6) / 11
    expected = [*np.cos(directions), *np.sin(directions), *[np.log(1.05)] * 6]
    np.testing.assert_allclose(found[:, :28], np.tile(expected, (100, 1)), atol=0.01)


def test_a_crack_changes_the_outline_and_spares_the_hull():
    whole = np.pad(np.ones((60, 60)), 4)
    cracked = whole.copy()
    cracked[30:32, :45] = 0
    graphs = ContourGraph(400).fit_transform([whole, cracked])
    first, second = (fragments(graph) for graph in graphs)
    assert gap(first[500:], second[500:]) < 0.5 < 2 < gap(first[:500], second[:500])


def test_inner_edges_loops_direction_and_weights_are_ignored():
    points = np.vstack([SQUARE, [1, 2]])
    plain = Graph(block_diag(ring(4), 0), positions=points)
    odd = Graph(np.eye(5) - 3 * np.triu(plain.adjacency.toarray()), positions=points)
    for graph in (odd, ProximityGraph().fit_transform([points])[0]):
        np.testing.assert_allclose(fragments(graph), fragments(plain), atol=1e-6)


def test_each_component_has_its_own_fragments():
    points = np.vstack([POINTS, SQUARE + 5])
    assert (
        len(fragments(Graph(block_diag(ring(60), ring(4)), positions=points))) == 1200
    )


def test_a_path_is_walked_out_and_back():
    path = Graph(np.eye(9, k=1), positions=POINTS[:9])
    turned = Graph(np.eye(9, k=1), positions=moved(POINTS[:9])[::-1])
    assert gap(fragments(path), fragments(turned)) < 1e-4
    assert gap(fragments(path), fragments(cycle(POINTS[:9]))) > 0.5


def test_tiny_graphs_give_finite_features():
    line = np.outer(range(5), [1, 2])
    X = [
        Graph(),
        cycle(POINTS[:1]),
        cycle(np.ones((3, 2))),
        cycle(line[:2]),
        cycle(line),
    ]
    graphs = ContourFragments().fit_transform(X)
    assert [graph.n_nodes for graph in graphs] == [0, 0, 0, 700, 700]
    assert np.isfinite(Codebook(5).fit_transform(graphs)).all()


def test_append_takes_features_from_the_nearest_node():
    graph = Graph(ring(4), positions=SQUARE, features=[0, 1, 2, 3])
    found = fragments(graph, append=True)
    np.testing.assert_array_equal(found[:, 1:], fragments(graph))
    np.testing.assert_array_equal(np.bincount(found[:, 0].astype(int)), [175] * 4)


def test_a_redrawn_image_is_nearer_than_another_shape():
    images = [blob_image(), blob_image(200, 55, 2, (99, 99)), np.pad(np.tri(50), 3)]
    bags = ContourFragments().fit_transform(ContourGraph().fit_transform(images))
    rows = Codebook(50, pooling="max", random_state=0).fit_transform(bags)
    same, other = cdist(rows[:1], rows[1:])[0]
    assert same < other / 5


def test_what_is_not_an_outline_is_reported():
    with pytest.raises(ValueError, match="3 dimensions"):
        fragments(cycle(np.eye(3)))
    with pytest.raises(ValueError, match="lengths"):
        fragments(cycle(POINTS), lengths=[0.5, 2])
    with pytest.warns(UserWarning, match="only convex hulls"):
        assert len(fragments(Graph(positions=POINTS))) == 200
