import networkx as nx
import numpy as np
import pytest
from scipy.stats import ortho_group

from benchmarks.matching_cases import (
    bare_points,
    half_overlap,
    house_frames,
    house_pairs,
    landmark_pair,
    precision_and_recall,
    random_pairs,
    willow_images,
)
from skgraphembed import Graph
from skgraphembed.datasets import make_graph_pair
from skgraphembed.matching import match
from tests.matching.pairs import keeps_every_edge, recall, shuffled


def cloud(n, d=2, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (n, d))


def share_right(x, y, keep=None, **options):
    _, target, truth = shuffled(Graph(positions=y), keep=keep)
    return recall(match(Graph(positions=x), target, **options), truth)


@pytest.mark.parametrize("kind", ["complete", "delaunay"])
def test_half_the_points_are_enough(kind):
    for seed in range(5):
        *pair, truth = make_graph_pair(
            deletion=0.5, kind=kind, keep_positions=True, random_state=seed
        )
        assert match(*pair).index_pairs.tolist() == truth.tolist()


@pytest.mark.parametrize("d", [1, 2, 3, 5])
@pytest.mark.parametrize("mirror", [1, -1])
def test_any_similarity_is_undone_in_any_dimension(d, mirror):
    x = cloud(30, d)
    turn = mirror * (ortho_group.rvs(d, random_state=0) if d > 1 else np.eye(1))
    turn[0] *= mirror if d == 2 else 1
    assert share_right(x, 1e4 * x @ turn + 1e6, keep=27) == 1


def test_outliers_on_both_sides_stay_unmatched():
    *pair, truth = make_graph_pair(
        30, jitter=0.02, n_outliers=6, keep_positions=True, random_state=0
    )
    assert match(*pair).index_pairs.tolist() == truth.tolist()


def test_a_far_off_point_does_no_harm():
    x = cloud(30)
    assert share_right(np.vstack([x, [1e6, 0]]), x[:, ::-1]) == 1


def test_overlapping_parts_are_found():
    x = cloud(100)
    x = x[x[:, 0].argsort()]
    result = match(Graph(positions=x[:70]), Graph(positions=3 * x[30:, ::-1]))
    assert result.pairs == [(30 + k, k) for k in range(40)]


@pytest.mark.parametrize("d", [2, 3])
@pytest.mark.parametrize("shift", [0, 1])
def test_scans_that_share_half_their_points_are_matched(d, shift):
    for seed in range(200, 204):
        *pair, truth = half_overlap(d, shift, seed)
        assert min(precision_and_recall(match(*pair).index_pairs, truth)) >= 0.9


def test_a_small_patch_is_found_in_a_large_cloud():
    x = cloud(120)
    x = x[np.linalg.norm(x - 0.4, axis=1).argsort()]
    assert share_right(x, 7 * x[:15, ::-1]) == 1


def test_strong_perspective_is_followed():
    rng, x = np.random.default_rng(0), cloud(30)
    *pair, truth = landmark_pair(x, x / (1 + 0.3 * x[:, :1]), 3, 0, rng)
    assert recall(match(*pair), truth) > 0.9


@pytest.mark.parametrize(
    ("jitter", "count", "least"), [(0.4, 4, 0.55), (0.5, 20, 0.45)]
)
def test_heavy_noise_does_not_hide_the_rotation(jitter, count, least):
    options = {"jitter": jitter, "kind": "complete", "keep_positions": True}
    pairs = [make_graph_pair(**options, random_state=seed) for seed in range(count)]
    assert np.mean([recall(match(a, b), truth) for a, b, truth in pairs]) > least


@pytest.mark.parametrize(
    ("linear", "shift", "too_little", "enough"),
    [
        ([[1, 0], [0, 1]], 3, "none", "translation"),
        ([[3, 0], [0, 3]], 3, "translation", "scale"),
        ([[0, 2], [-2, 0]], 3, "scale", "similarity"),
        ([[0, 1], [-1, 0]], 3, "translation", "rigid"),
        ([[0, 3], [-3, 0]], 3, "rigid", "similarity"),
        ([[-1, 0], [0, -1]], 3, "scale", "similarity"),
        ([[1, 0.6], [0, 0.5]], 3, "similarity", "affine"),
    ],
)
def test_registration_bounds_what_is_undone(linear, shift, too_little, enough):
    x = cloud(40)
    assert share_right(x, x @ linear + shift, registration=too_little) < 0.9
    assert share_right(x, x @ linear + shift, registration=enough) == 1


def test_a_symmetric_figure_is_left_where_it_is():
    lattice = np.argwhere(np.ones((5, 5)))
    assert share_right(lattice, lattice) == 1


def bottle(rng):
    """Ten landmarks, of which the left and right ones nearly mirror each other."""
    half = np.column_stack([[0.9, 1, 0.9, 0.4, 0.3], [0, 2, 4, 5, 7]])
    return rng.normal(np.vstack([half, half * [-1, 1]]), 0.08) * rng.uniform(1, 3, 2)


def test_a_few_noisy_points_are_still_turned():
    options = {"jitter": 0.05, "kind": "complete", "keep_positions": True}
    pairs = [make_graph_pair(6, **options, random_state=seed) for seed in range(15)]
    assert all(recall(match(a, b), truth) == 1 for a, b, truth in pairs)


def test_a_nearly_symmetric_figure_is_not_mirrored_by_chance():
    rng = np.random.default_rng(0)
    pairs = [landmark_pair(bottle(rng), bottle(rng), 0, 0, rng) for _ in range(50)]
    for case in pairs, bare_points(pairs):
        assert np.mean([recall(match(a, b), truth) for a, b, truth in case]) > 0.97


@pytest.mark.parametrize("registration", ["auto", "rigid", "similarity", "affine"])
@pytest.mark.parametrize("reflection", ["auto", True, False])
def test_reflection_says_whether_a_mirror_image_is_undone(registration, reflection):
    x, options = cloud(25), {"registration": registration, "reflection": reflection}
    assert share_right(x, x[:, ::-1] * [1, -1], **options) == 1
    mirrored = share_right(x, x[:, ::-1], **options)
    assert mirrored == 1 if reflection else mirrored < 0.3


def test_edges_choose_among_the_symmetries_of_a_figure():
    lattice = np.argwhere(np.ones((5, 5)))
    adjacency = nx.to_numpy_array(nx.gnp_random_graph(25, 0.2, 0))
    _, target, truth = shuffled(Graph(adjacency, positions=-lattice))
    assert recall(match(Graph(adjacency, positions=lattice), target), truth) == 1


def test_unrelated_drawings_of_one_graph_are_matched_by_their_edges():
    graph = make_graph_pair(30, keep_positions=True, random_state=0)[0]
    _, target, _ = shuffled(Graph(graph.adjacency, positions=cloud(30)))
    assert keeps_every_edge(match(graph, target), graph, target)


def test_labels_tell_apart_points_in_one_place():
    graph = Graph(positions=cloud(10).repeat(2, axis=0), labels=["a", "b"] * 10)
    source, target, truth = shuffled(graph)
    assert recall(match(source, target), truth) == 1


@pytest.mark.usefixtures("data_dir")
@pytest.mark.parametrize(
    ("n_dropped", "n_outliers", "least"), [(0, 0, 0.99), (5, 0, 0.96), (0, 5, 0.9)]
)
def test_house_landmarks(n_dropped, n_outliers, least):
    pairs = house_pairs(house_frames(), n_dropped, n_outliers, per_gap=2)
    scores = [precision_and_recall(match(a, b).index_pairs, t) for a, b, t in pairs]
    assert np.mean(scores, axis=0).min() >= least


@pytest.mark.usefixtures("data_dir")
@pytest.mark.parametrize(("name", "least"), [("duck", 0.88), ("winebottle", 0.96)])
def test_willow_landmarks(name, least):
    pairs = random_pairs(willow_images()[name], 40, seed=1)
    assert np.mean([recall(match(a, b), truth) for a, b, truth in pairs]) >= least
