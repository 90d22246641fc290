"""The medial axis, on shapes whose axis is known."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.ndimage import (
    binary_fill_holes,
    distance_transform_edt,
    gaussian_filter,
    map_coordinates,
)

from skgraphembed import TreeUnionMixture
from skgraphembed.preprocessing import SkeletonGraph

ROWS, COLUMNS = np.mgrid[-80:81, -80:81]


def star(n_arms, turn=0.0, size=1.0):
    angles = n_arms * (np.arctan2(ROWS, COLUMNS) + turn)
    return np.hypot(ROWS, COLUMNS) < size * (48 + 25 * np.cos(angles))


def skeleton(image, *args, **options):
    return SkeletonGraph(*args, **options).fit_transform([image])[0]


def degrees(graph):
    return sorted(np.diff(graph.adjacency.indptr).tolist())


def test_a_disc_is_its_centre_and_radius():
    graph = skeleton(np.hypot(ROWS - 10, COLUMNS + 20) < 40)
    assert_allclose(graph.positions, [[60, 90]], atol=0.6)
    assert_allclose(graph.features, [[40]], atol=0.6)


def test_a_rectangle_is_a_midline_with_a_fork_at_each_end():
    bar = (abs(ROWS) <= 25) & (abs(COLUMNS) <= 65)
    graph = skeleton(bar, None)
    assert [d for d in degrees(graph) if d != 2] == [1, 1, 1, 1, 3, 3]
    # All along the midline the circles tie, and the root takes in a fork next to it.
    graph = skeleton(bar, None, pruning=0.02)
    forks = graph.positions[np.diff(graph.adjacency.indptr) == 3]
    assert_allclose(np.sort(forks, axis=0), [[40, 80], [120, 80]], atol=1.5)
    assert max(degrees(skeleton(bar, None, pruning=0.5))) <= 2


@pytest.mark.parametrize("n_arms", [3, 4, 7])
@pytest.mark.parametrize(("turn", "size"), [(0, 1), (0.3, 1), (1, 0.5)])
def test_a_star_has_an_end_for_each_arm_at_any_angle_and_size(n_arms, turn, size):
    graph = skeleton(image := star(n_arms, turn, size), None)
    widths = distance_transform_edt(image)
    root_in_arm = [2] * bool(widths.max() > widths[80, 80] + size / 2)
    assert degrees(graph) == [1] * n_arms + root_in_arm + [n_arms]
    fork = np.diff(graph.adjacency.indptr).argmax()
    assert_allclose(graph.positions[fork], 80, atol=1.5)


@pytest.mark.parametrize("seed", range(8))
def test_radii_are_distances_to_the_outline_and_the_axis_is_a_tree(seed):
    bumps = gaussian_filter(np.random.default_rng(seed).normal(size=ROWS.shape), 8)
    blob = np.hypot(ROWS, COLUMNS) < 50 + 12 * bumps / bumps.std()
    graph = skeleton(blob := np.pad(binary_fill_holes(blob), 3), 30)
    assert nx.is_tree(graph.to_networkx())
    assert graph.features.argmax() == 0
    distances = map_coordinates(
        distance_transform_edt(blob), graph.positions.T[::-1], order=1
    )
    assert_allclose(graph.features[:, 0], distances - 0.5, atol=1.2)


def test_n_points_is_about_the_number_of_nodes():
    assert skeleton(star(5), 20).n_nodes == pytest.approx(20, abs=6)


def test_holes_and_specks_change_nothing():
    damaged = star(5) & (np.hypot(ROWS, COLUMNS - 5) > 8)
    damaged[2:5, 2:5] = True
    assert_allclose(skeleton(damaged).positions, skeleton(star(5)).positions, atol=1e-3)


@pytest.mark.parametrize(
    "image", [np.pad([[1]], 2), np.eye(30), np.pad(np.ones((1, 40)), 1)]
)
def test_shapes_one_pixel_wide_give_trees_in_the_image(image):
    graph = skeleton(image)
    assert nx.is_tree(graph.to_networkx())
    assert (abs(graph.positions - np.array(image.shape[::-1]) / 2) < 25).all()


def test_tree_unions_tell_stars_apart_by_their_skeletons():
    images = [star(n, turn) for n in (3, 7) for turn in np.linspace(0, 1, 5)]
    trees = [graph.adjacency for graph in SkeletonGraph(None).fit_transform(images)]
    labels = TreeUnionMixture(2, random_state=0).fit_predict(trees)
    assert (labels == labels[0]).tolist() == [True] * 5 + [False] * 5
