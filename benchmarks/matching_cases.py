"""The Pairs, House, Willow and Networks protocols: graphs, with the true pairs."""

from pathlib import Path
from zipfile import ZipFile

import networkx as nx
import numpy as np
import pandas as pd

from benchmarks._common import data_path, permute
from skgraphembed import Graph
from skgraphembed.datasets import make_graph_pair
from skgraphembed.preprocessing import ProximityGraph

CORE = [(0.0, 0.1), (0.1, 0.0), (0.1, 0.1), (0.2, 0.0), (0.3, 0.0)]  # deletion, jitter
LEVELS = [0.0, 0.1, 0.2, 0.3, 0.4, 0.5]
HOUSE = {"all 30": (0, 0), "5 dropped": (5, 0), "5 outliers each": (0, 5)}
NETWORKS = [
    *[("yeast", level) for level in (5, 15, 25)],
    *[("netscience", 10), ("netscience", 20), ("euroroad", 5), ("euroroad", 10)],
    ("arenas", 25),
]  # with the % of edges that are added to yeast, and moved in the others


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


def landmark_images(path):
    """For each object, the same landmarks in each of its images."""
    table, objects = pd.read_csv(path).sort_values(["image", "landmark"]), {}
    for name, rows in table.groupby("object"):
        points = rows.filter(["x", "y", "z"]).dropna(axis=1, how="all").to_numpy()
        objects[name] = points.reshape(rows["image"].nunique(), -1, points.shape[1])
    return objects


def willow_images():
    return landmark_images(data_path("willow.csv"))


def random_pairs(images, n_pairs, n_outliers=0, seed=0):
    """Delaunay graphs on the landmarks of two different images."""
    rng = np.random.default_rng(seed)
    return [
        landmark_pair(*images[rng.permutation(len(images))[:2]], 0, n_outliers, rng)
        for _ in range(n_pairs)
    ]


def bare_points(pairs):
    return [
        (Graph(positions=source.positions), Graph(positions=target.positions), truth)
        for source, target, truth in pairs
    ]


def half_overlap(n_dimensions, shift, seed, n_points=80, noise=0.002):
    """Two scans of a scene, which share half of their points."""
    rng, half = np.random.default_rng(seed), n_points // 2
    scene = rng.random((n_points + half, n_dimensions))
    scene = scene[scene[:, 0].argsort()]
    order = rng.permutation(n_points)
    second = rng.normal(scene[half:], noise) + shift * rng.normal(size=n_dimensions)
    truth = np.column_stack([half + np.arange(half), order.argsort()[:half]])
    return Graph(positions=scene[:n_points]), Graph(positions=second[order]), truth


def read_network(name):
    """One of the protocol's, or else an edge list, given as a path."""
    if isinstance(name, Path):
        graph = nx.read_edgelist(name, nodetype=int)
    else:
        with ZipFile(data_path("networks.zip")) as archive:
            graph = nx.read_edgelist(archive.open(f"{name}.txt"), nodetype=int)
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    return graph


def rewire(graph, share, rng):
    """A copy with a share of the edges removed, and as many added at random."""
    copy, nodes, edges = graph.copy(), list(graph), list(graph.edges)
    count = round(share * len(edges))
    copy.remove_edges_from(edges[k] for k in rng.permutation(len(edges))[:count])
    while count:
        u, v = (nodes[k] for k in rng.integers(len(nodes), size=2))
        if u != v and not graph.has_edge(u, v) and not copy.has_edge(u, v):
            copy.add_edge(u, v)
            count -= 1
    return copy


def shuffled_pair(first, second, rng):
    """Two networkx graphs on the same nodes, of which the second is shuffled."""
    nodes, order = sorted(first), rng.permutation(len(first))
    source, target = (
        Graph(nx.to_scipy_sparse_array(graph, nodes)) for graph in (first, second)
    )
    return source, permute(target, order), np.column_stack([order, range(len(order))])


def network_pair(name, level, seed=0):
    rng = np.random.default_rng([seed, level])
    if name == "yeast":
        return shuffled_pair(read_network("yeast0"), read_network(f"yeast{level}"), rng)
    graph = read_network(name)
    return shuffled_pair(graph, rewire(graph, level / 100, rng), rng)


def edges_kept(source, target, pairs):
    """The number of the source's edges that land on the target's."""
    rows, columns = pairs.T
    ours, theirs = source.adjacency[rows][:, rows], target.adjacency[columns]
    return ours.multiply(theirs[:, columns]).nnz // 2


def precision_and_recall(found, truth):
    n_right = len(set(map(tuple, found.tolist())) & set(map(tuple, truth.tolist())))
    return n_right / max(len(found), 1), n_right / len(truth)


def are_right(found, truth):
    """For each pair that was found, whether it is a true one."""
    true = set(map(tuple, truth))
    return [pair in true for pair in map(tuple, found)]
