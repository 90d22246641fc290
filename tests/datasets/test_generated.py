import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import Delaunay, KDTree

from skgraphembed.datasets import load_digit_graphs, make_graph_classes
from tests.datasets.samples import contents


def test_planted_graphs_are_triangulations_that_keep_only_their_edges():
    X, y = make_graph_classes(8, random_state=0)
    placed, _ = make_graph_classes(8, keep_positions=True, random_state=0)
    assert y.tolist() == [0, 1, 2, 3] * 2
    for graph, twin in zip(X, placed, strict=True):
        indptr, indices = Delaunay(twin.positions).vertex_neighbor_vertices
        expected = np.zeros((36, 36))
        expected[np.arange(36).repeat(np.diff(indptr)), indices] = 1
        assert_array_equal(graph.adjacency.toarray(), expected)
        assert graph.positions is graph.node_ids is None


def test_a_class_is_one_set_of_points_in_shuffled_order():
    X, _ = make_graph_classes(5, deletion=0, jitter=0, keep_positions=True)
    first, other, again = (graph.positions.tolist() for graph in X[[0, 1, 4]])
    assert first != again
    assert sorted(first) == sorted(again) != sorted(other)


def test_jitter_is_measured_in_spacings():
    (a, b), _ = make_graph_classes(
        2, n_classes=1, n_nodes=400, deletion=0, jitter=0.01, keep_positions=True,
        random_state=0,
    )  # fmt: skip
    gaps = KDTree(a.positions).query(b.positions)[0]
    assert_allclose(np.sqrt(np.mean(gaps**2) / 4), 0.01 / 20, rtol=0.1)


def test_a_seed_repeats_the_graphs():
    first, again, other = (make_graph_classes(2, random_state=s)[0] for s in (1, 1, 2))
    assert contents(first) == contents(again) != contents(other)


@pytest.mark.parametrize("name", ["n_samples", "n_nodes", "deletion", "jitter"])
def test_a_bad_setting_is_named(name):
    with pytest.raises(ValueError, match=name):
        make_graph_classes(**{name: -1})


def test_digit_graphs_follow_their_images():
    digits = load_digit_graphs()
    assert digits.data.shape == digits.target.shape == (1797,)
    for graph, image in zip(digits.data[::200], digits.images[::200], strict=True):
        cells = [
            (row, column)
            for row in range(0, 8, 2)
            for column in range(0, 8, 2)
            if image[row : row + 2, column : column + 2].sum() >= 12
        ]
        apart = np.abs(np.array(cells)[:, None] - cells).sum(axis=2)
        assert_array_equal(graph.adjacency.toarray(), apart == 2)
        for (r, c), features in zip(cells, graph.features, strict=True):
            ink = image[r : r + 2, c : c + 2]
            x = np.average([c, c + 1], weights=ink.sum(axis=0))
            y = np.average([7 - r, 6 - r], weights=ink.sum(axis=1))
            pixels = np.r_[image[r : r + 2], image.T[c : c + 2]].ravel() / 16
            assert_allclose(features, [*pixels, x, y])
        assert_array_equal(graph.positions, graph.features[:, -2:])


def test_digits_can_be_limited():
    assert set(load_digit_graphs(n_class=3, return_X_y=True)[1]) == {0, 1, 2}
