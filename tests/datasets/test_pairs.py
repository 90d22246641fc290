import numpy as np
import pytest
from scipy.linalg import orthogonal_procrustes

from skgraphembed.datasets import make_graph_pair


def test_without_damage_the_true_pairs_keep_every_edge():
    source, target, truth = make_graph_pair(30, random_state=0)
    assert source.positions is None
    assert truth[:, 0].tolist() == list(range(30)) != truth[:, 1].tolist()
    moved = target.adjacency[truth[:, 1]][:, truth[:, 1]]
    assert (moved != source.adjacency).nnz == 0


def test_deletion_and_outliers_set_the_sizes():
    source, target, truth = make_graph_pair(40, deletion=0.25, n_outliers=3)
    assert (source.n_nodes, target.n_nodes, len(truth)) == (43, 33, 30)


def test_jitter_is_in_units_of_the_spacing():
    source, target, truth = make_graph_pair(
        400, jitter=0.2, keep_positions=True, random_state=0
    )
    x, y = source.positions[truth[:, 0]] - 0.5, target.positions[truth[:, 1]] - 0.5
    noise = x @ orthogonal_procrustes(x, y)[0] - y
    assert noise.std() == pytest.approx(0.2 / np.sqrt(400), rel=0.1)
