import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from skgraphembed import Graph
from skgraphembed.features import DistanceHistogram, NeighborDistances, ShapeContext
from tests.preprocessing.shapes import blob_points, moved

STEPS = [DistanceHistogram, NeighborDistances, ShapeContext]
CLOUD = np.random.default_rng(0).random((40, 2))
SHAPES = {
    "cloud": CLOUD,
    "outline": blob_points(),
    "grid": np.indices((5, 5)).reshape(2, -1).T,
    "line": np.outer(np.arange(11), [1, 0]),
    "repeats": CLOUD[[0, 0, 1, 2, 2, 2, 3]],
}


def features(step, points):
    return step.fit_transform([points])[0].features


def to_others(points):
    n_points = len(points)
    return cdist(points, points)[~np.eye(n_points, dtype=bool)].reshape(n_points, -1)


@pytest.mark.parametrize("n_dimensions", [1, 2, 3])
def test_distance_histograms_are_numpys(n_dimensions):
    points = np.random.default_rng(1).random((30, n_dimensions))
    distances = to_others(points)
    expected = [np.histogram(d, 7, (0, distances.max()))[0] / 29 for d in distances]
    np.testing.assert_allclose(features(DistanceHistogram(7), points), expected)


def test_neighbor_distances_are_the_smallest_and_repeat_the_last():
    step = NeighborDistances(normalize=False)
    np.testing.assert_allclose(features(step, CLOUD), np.sort(to_others(CLOUD))[:, :5])
    np.testing.assert_allclose(features(step, [[0], [1], [4]])[0], [1, 4, 4, 4, 4])


def test_shape_contexts_count_nodes_in_log_polar_bins():
    points = np.random.default_rng(2).random((300, 2))
    z = points @ [1, 1j]
    edges = np.sqrt(np.sum(pdist(points) ** 2) * 2) / 300 * 2.0 ** np.arange(-3, 1)
    found = features(ShapeContext(), points)
    for node in (0, 150, 299):
        offsets = np.delete(z, node) - z[node]
        turns = (np.angle(offsets / (z.mean() - z[node])) / (2 * np.pi) + 1 / 24) % 1
        bins = [[0, *edges, 9], np.linspace(0, 1, 13)]
        expected = np.histogram2d(abs(offsets), turns, bins)[0].ravel() / 299
        np.testing.assert_allclose(found[node], expected)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("step", STEPS)
def test_shift_scale_rotation_and_order_change_nothing(step, shape):
    points = SHAPES[shape]
    order = np.random.default_rng(0).permutation(len(points))
    expected = features(step(), points)[order]
    for scale in (1e-6, 37):
        found = features(step(), moved(points, scale=scale, shift=9 * scale)[order])
        np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("step", STEPS)
def test_rotation_in_space_changes_nothing(step):
    rng = np.random.default_rng(3)
    points, rotation = rng.random((20, 3)), np.linalg.qr(rng.random((3, 3)))[0]
    expected = features(step(), points)
    np.testing.assert_allclose(features(step(), points @ rotation), expected)
    assert len(np.unique(expected, axis=0)) > 15


@pytest.mark.parametrize(("step", "width"), list(zip(STEPS, [10, 5, 60], strict=True)))
def test_tiny_graphs_get_finite_features(step, width):
    graphs = step().fit_transform([Graph(), CLOUD[:1], CLOUD[:2], np.ones((3, 2))])
    assert [g.features.shape for g in graphs] == [(n, width) for n in range(4)]
    assert all(np.isfinite(g.features).all() for g in graphs)


@pytest.mark.parametrize("step", STEPS)
def test_append_keeps_the_old_features_in_front(step):
    graph = Graph(features=np.arange(40), positions=CLOUD)
    expected = np.column_stack([np.arange(40), features(step(), graph)])
    np.testing.assert_array_equal(features(step(append=True), graph), expected)


@pytest.mark.parametrize("step", [DistanceHistogram, ShapeContext])
def test_the_limit_on_nodes_is_adjustable(step):
    with pytest.raises(ValueError, match=r"X\[1\] has 200,000 nodes.*max_nodes=10,000"):
        step().fit([CLOUD]).transform([CLOUD, np.zeros((200_000, 2))])
    with pytest.raises(ValueError, match="max_nodes=39"):
        step(max_nodes=39).fit([CLOUD])
    assert len(features(step(max_nodes=40), CLOUD)) == 40
