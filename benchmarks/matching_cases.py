"""The Pairs and House protocols: graphs to match, with the true pairs."""

from zipfile import ZipFile

import numpy as np

from benchmarks._common import data_path
from skgraphembed.datasets import make_graph_pair
from skgraphembed.preprocessing import ProximityGraph

CORE = [(0.0, 0.1), (0.1, 0.0), (0.1, 0.1), (0.2, 0.0), (0.3, 0.0)]  # deletion, jitter
LEVELS = [0.0, 0.1, 0.2, 0.3, 0.4, 0.5]
HOUSE = {"all 30": (0, 0), "5 dropped": (5, 0), "5 outliers each": (0, 5)}


def synthetic_pairs(n_nodes, deletion, jitter, positions, seeds):
    """Complete graphs with positions, or Delaunay edges alone."""
    return [
        make_graph_pair(
            n_nodes,
            deletion=deletion,
            jitter=jitter,
            kind="complete" if positions else "delaunay",
            keep_positions=positions,
            random_state=np.random.RandomState(
                [seed, n_nodes, round(100 * deletion), round(100 * jitter)]
            ),
        )
        for seed in seeds
    ]


def house_frames():
    with ZipFile(data_path("cmu-house.zip")) as archive:
        return [np.loadtxt(archive.open(f"house/house{k}")) for k in range(1, 112)]


def landmark_pair(first, second, n_dropped, n_outliers, rng):
    """Delaunay graphs with positions; outliers are uniform over each bounding box."""
    n_true = len(first) - n_dropped
    common = rng.permutation(len(first))
    clouds, places = [], []
    for points in (first[common], second[common][:n_true]):
        low, high = points.min(axis=0), points.max(axis=0)
        points = np.vstack([points, rng.uniform(low, high, (n_outliers, len(low)))])
        order = rng.permutation(len(points))
        clouds.append(points[order])
        places.append(order.argsort()[:n_true])
    return *ProximityGraph().fit_transform(clouds), np.column_stack(places)


def house_pairs(frames, n_dropped, n_outliers, per_gap):
    """Evenly spread pairs of frames, at gaps of 10, 20, ..., 100."""
    rng = np.random.default_rng(0)
    return [
        landmark_pair(frames[k], frames[k + gap], n_dropped, n_outliers, rng)
        for gap in range(10, 101, 10)
        for k in np.linspace(0, len(frames) - 1 - gap, per_gap).astype(int)
    ]


def precision_and_recall(found, truth):
    n_right = len(set(map(tuple, found.tolist())) & set(map(tuple, truth.tolist())))
    return n_right / max(len(found), 1), n_right / len(truth)
