import sys

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import cdist, pdist

from benchmarks._common import peak_megabytes
from skgraphembed.preprocessing import KeypointGraph, ProximityGraph

TEXTURE = gaussian_filter(np.random.default_rng(0).normal(size=(48, 48)), 2)


def spots(*spots):
    rows, columns = np.indices((64, 80))
    return sum(
        np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * size**2))
        for x, y, size in spots
    )


def test_keypoints_are_found_at_spots_and_the_coarsest_come_first():
    image = spots((20, 40, 2.5), (55, 25, 4))
    (graph,) = KeypointGraph(contrast=0.05).fit_transform([image])
    np.testing.assert_allclose(graph.positions, [[55, 25], [20, 40]], atol=0.6)
    (coarse,) = KeypointGraph(max_keypoints=1, contrast=0.05).fit_transform([image])
    np.testing.assert_array_equal(coarse.positions, graph.positions[:1])


def test_distinct_keypoints_have_unit_descriptors_and_delaunay_edges():
    (graph,) = KeypointGraph().fit_transform([TEXTURE])
    assert pdist(graph.positions).min() > 0
    np.testing.assert_allclose(np.linalg.norm(graph.features, axis=1), 1)
    (expected,) = ProximityGraph().fit_transform([graph.positions])
    assert graph.n_edges > 10
    assert (graph.adjacency != expected.adjacency).nnz == 0


def test_descriptors_find_their_keypoints_in_a_turned_image():
    graph, turned = KeypointGraph().fit_transform([TEXTURE, np.rot90(TEXTURE)])
    x, y = turned.positions[cdist(graph.features, turned.features).argmin(axis=1)].T
    errors = np.linalg.norm(np.column_stack([47 - y, x]) - graph.positions, axis=1)
    assert np.mean(errors < 1.5) > 0.8


def test_an_image_without_keypoints_gives_a_graph_without_nodes():
    graphs = KeypointGraph().fit_transform([np.indices((30, 30))[0], np.eye(3)])
    assert [graph.features.shape for graph in graphs] == [(0, 128)] * 2


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "skimage.feature", None)
    with pytest.raises(ImportError, match=r"pip install.*image"):
        KeypointGraph().fit([TEXTURE])


def test_a_large_image_is_shrunk_but_positions_count_its_own_pixels():
    rows, columns = np.indices((400, 800))
    blob = np.exp(-((columns - 300) ** 2 + (rows - 150) ** 2) / (2 * 16**2))
    step = KeypointGraph(max_keypoints=1, max_pixels=20_000).fit([blob])
    np.testing.assert_allclose(
        step.transform([blob])[0].positions, [[300, 150]], atol=4
    )
    assert peak_megabytes(lambda: step.transform([blob])) < 30
