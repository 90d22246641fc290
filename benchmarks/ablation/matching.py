"""The heuristics of `match`. A trial is a pair of graphs, scored by the F-measure."""

from functools import cache, partial
from zipfile import ZipFile

import networkx as nx
import numpy as np

from benchmarks._common import data_path, permute
from benchmarks.matching_cases import (
    CORE,
    half_overlap,
    house_frames,
    landmark_pair,
    network_pair,
    precision_and_recall,
    willow_images,
)
from skgraphembed import Graph
from skgraphembed.datasets import load_tu, make_graph_pair
from skgraphembed.graph import with_parts
from skgraphembed.matching import (
    _edge_matching,
    _noisy_copy,
    _point_matching,
    _warp,
    match,
)
from skgraphembed.matching._engine import _annealing, _edge_starts, _networks


def f_measure(source, target, truth):
    precision, recall = precision_and_recall(match(source, target).index_pairs, truth)
    return 2 * precision * recall / (precision + recall or 1)


def trials(count, make_pair, first_seed, score=f_measure):
    for seed in range(first_seed, first_seed + count):
        yield partial(score, *make_pair(np.random.RandomState(seed)))


def part_of(source, target, nodes):
    """The source, some nodes of a target numbered like it, and the true pairs."""
    return source, permute(target, nodes), np.column_stack([nodes, range(len(nodes))])


def delaunay(n_nodes, rng):
    deletion, jitter = CORE[rng.randint(len(CORE))]
    return make_graph_pair(n_nodes, deletion=deletion, jitter=jitter, random_state=rng)


def damaged(adjacency, rng, share=0.1, **parts):
    """A graph, and a copy with a share of its edges moved and 5% of its nodes lost."""
    upper, noisy = np.triu(adjacency, 1), np.triu(adjacency, 1)
    count = round(share * np.count_nonzero(upper))
    for pairs, value in (upper, 0), (np.triu(adjacency == 0, 1), 1):
        noisy.flat[rng.choice(np.flatnonzero(pairs), count, replace=False)] = value
    nodes = rng.permutation(len(upper))[: round(0.95 * len(upper))]
    return part_of(Graph(adjacency, **parts), Graph(noisy + noisy.T, **parts), nodes)


def network(generator, *shape, share=0.1):
    return lambda rng: damaged(
        nx.to_numpy_array(generator(*shape, seed=rng)), rng, share
    )


@cache
def real_graphs(name):
    graphs = load_tu(data_path("tu", f"{name}.zip")).data
    return [graph for graph in graphs if 20 <= graph.n_nodes <= 150]


def real(name, rng):
    graph = real_graphs(name)[rng.randint(len(real_graphs(name)))]
    return damaged(graph.adjacency.toarray(), rng, 0.05, labels=graph.labels)


def netscience(rng):
    with ZipFile(data_path("networks.zip")) as archive:
        graph = nx.read_edgelist(archive.open("netscience.txt"))
    return damaged(nx.to_numpy_array(graph), rng, 0.05)


def poor_attributes(rng):
    """A damaged network, with a third of its labels redrawn and one useless feature."""
    source, target, truth = network(nx.gnp_random_graph, 50, 0.08, share=0.2)(rng)
    labels, features = rng.randint(4, size=(50, 1)), rng.normal(size=(50, 2))
    redrawn = np.where(rng.rand(50, 1) < 1 / 3, rng.randint(4, size=(50, 1)), labels)
    moved = rng.normal(features * [1, 0], [0.2, 1])
    source = with_parts(source, labels=labels, features=features)
    nodes = truth[:, 0]
    return (
        source,
        with_parts(target, labels=redrawn[nodes], features=moved[nodes]),
        truth,
    )


def overlap(n_points, rng):
    x = rng.rand(n_points, 2)
    x, n = x[x[:, 0].argsort()], n_points * 3 // 4
    truth = np.column_stack([np.arange(n_points - n, n), np.arange(2 * n - n_points)])
    moved = rng.normal(x[-n:, ::-1], 0.05 / n_points**0.5)
    return Graph(positions=x[:n]), Graph(positions=moved), truth


def correlations(rng):
    series = rng.normal(size=(40, 40))
    noisy = Graph(np.corrcoef(series + 0.4 * rng.normal(size=series.shape)))
    return part_of(Graph(np.corrcoef(series)), noisy, rng.permutation(40)[:36])


def region(rng):
    graph = make_graph_pair(100, random_state=rng)[0]
    nodes = [node for _, node in nx.bfs_edges(graph.to_networkx(), rng.randint(100))]
    return part_of(graph, graph, rng.permutation(nodes[: rng.randint(20, 60)]))


def points(n_nodes, **damage):
    return lambda rng: make_graph_pair(
        n_nodes, keep_positions=True, random_state=rng, **damage
    )


frames = cache(house_frames)


def house(n_dropped, n_outliers, rng):
    views, gap = frames(), rng.randint(10, 101)
    first = rng.randint(len(views) - gap)
    return landmark_pair(views[first], views[first + gap], n_dropped, n_outliers, rng)


objects = cache(willow_images)


def willow(rng):
    images = objects()[["duck", "winebottle"][rng.randint(2)]]
    return landmark_pair(*images[rng.permutation(len(images))[:2]], 0, 0, rng)


def perspective(rng):
    x = rng.uniform(-1, 1, (30, 2))
    return landmark_pair(
        x, x / (1 + 0.4 * x[:, :1]) + rng.normal(0, 0.01, x.shape), 3, 0, rng
    )


def patch(rng):
    x = rng.rand(120, 2)
    near = np.linalg.norm(x - rng.rand(2), axis=1).argsort()[: rng.randint(12, 40)]
    return part_of(Graph(positions=x), Graph(positions=7 * rng.normal(x, 0.003)), near)


def drawings(jitter, rng):
    """A damaged network, whose two drawings differ by `jitter`."""
    source, target, truth = network(nx.gnp_random_graph, 40, 0.12)(rng)
    x = rng.rand(40, 2)
    moved = rng.normal(x, jitter)[truth[:, 0]]
    return with_parts(source, positions=x), with_parts(target, positions=moved), truth


BY_EDGES = {
    "Delaunay 50": (300, partial(delaunay, 50)),
    "Delaunay 150": (100, partial(delaunay, 150)),
    "sparse random": (200, network(nx.gnp_random_graph, 100, 0.06, share=0.18)),
    "dense random": (200, network(nx.gnp_random_graph, 60, 0.4, share=0.13)),
    "medium random": (400, network(nx.gnp_random_graph, 40, 0.3, share=0.15)),
    "preferential": (100, network(nx.barabasi_albert_graph, 150, 2)),
    "small world": (100, network(nx.watts_strogatz_graph, 100, 6, 0.2)),
    "correlations": (100, correlations),
    "netscience": (40, netscience),
    "poor attributes": (200, poor_attributes),
    "regions": (100, region),
    "NCI1": (300, partial(real, "NCI1")),
    "PROTEINS": (300, partial(real, "PROTEINS")),
}
BY_POINTS = {
    "jitter": (150, points(50, jitter=0.35, kind="complete")),
    "heavy jitter": (60, points(50, jitter=0.5, kind="complete")),
    "half deleted": (150, points(50, jitter=0.15, deletion=0.5)),
    "outliers": (150, points(30, jitter=0.1, n_outliers=15)),
    "300 points": (30, points(300, jitter=0.2, deletion=0.3)),
    "House, 5 dropped": (300, partial(house, 5, 0)),
    "House, outliers": (300, partial(house, 0, 5)),
    "Willow": (300, willow),
    "half overlap": (60, lambda rng: half_overlap(3, rng.randint(2), rng.randint(1e6))),
    "perspective": (150, perspective),
    "overlap": (100, partial(overlap, 80)),
    "large overlap": (30, partial(overlap, 400)),
    "patches": (100, patch),
    "like drawings": (100, partial(drawings, 0.05)),
    "unlike drawings": (100, partial(drawings, 1.0)),
}
NETWORKS = {
    name: (3, lambda rng, case=(name, level): network_pair(*case, rng.randint(1, 1000)))
    for name, level in [("euroroad", 10), ("yeast", 25), ("arenas", 25)]
}
KINDS = BY_EDGES | BY_POINTS | NETWORKS
DATA = {kind: partial(trials, *how) for kind, how in KINDS.items()}


def budget(name, **changes):
    whole = getattr(_edge_matching, name)
    return (
        BY_EDGES,
        _edge_matching,
        name,
        whole._replace(edges=whole.edges._replace(**changes)),
    )


def restart(name):
    others = {k: way for k, way in _point_matching.RESTARTS.items() if k != name}
    return BY_POINTS, _point_matching, "RESTARTS", others


Matcher = _point_matching._PointMatcher
SWITCHES = {
    "the Delaunay odds": (BY_EDGES, _noisy_copy, "_DELAUNAY_ODDS", np.ones(4)),
    "estimating the noise": (
        BY_EDGES | BY_POINTS,
        _noisy_copy.NoisyCopy,
        "estimate_noise",
        lambda self, _, guess=None: guess or self.initial_noise,
    ),
    "the search for a region": (BY_EDGES, _edge_matching, "_REGION_SIZE", 0),
    "the guide": (BY_EDGES, _edge_starts, "similarity", lambda *_: 0),
    "spectral starts": budget("_EXPLORE", n_angles=0),
    "annealing sparse graphs": budget("_EXPLORE", anneal_sparse=False),
    "annealing from a flat start": (
        BY_EDGES,
        _annealing.Annealer,
        "from_nothing",
        lambda self: self.problems.blank(self.problems.all[:0]),
    ),
    "further roots": (BY_EDGES, _edge_starts, "_NODES_PER_ROUND", np.inf),
    "stopping when beams agree": (BY_EDGES, _edge_starts, "_AGREEMENT", 2),
    "annealing the best map again": budget("_IMPROVE", reannealed_rounds=0),
    "regrowing": budget("_IMPROVE", regrow_roots=0),
    "the search for networks": (NETWORKS, _edge_matching, "_NETWORK_NODES", np.inf),
    "annealing the mean field": (
        NETWORKS,
        _networks,
        "_FIRST_BETA",
        _networks._LAST_BETA,
    ),
    "belief propagation": (NETWORKS, _networks, "_MOST_SQUARES", 0),
    **{
        f"the {name} look": (
            BY_POINTS,
            _point_matching,
            "FIRST_LOOKS",
            {k: way for k, way in _point_matching.FIRST_LOOKS.items() if k != name},
        )
        for name in ("in place", "upright")
    },
    **{f"the {name} restart": restart(name) for name in _point_matching.RESTARTS},
    "restarts from halves": (
        BY_POINTS,
        Matcher,
        "_halves",
        lambda self, best, _: [best[0].node_map],
    ),
    "epipolar restarts": (BY_POINTS, _point_matching, "_EPIPOLAR_PAIRS", np.inf),
    "the search for a patch": (BY_POINTS, _point_matching, "_REGION_SIZE", 0),
    "the rival by edges alone": (
        BY_POINTS,
        Matcher,
        "_edges_may_know_better",
        lambda *_: False,
    ),
    "discounting short edges": (BY_POINTS, _point_matching, "_LEAST_EDGE_WEIGHT", 1.0),
    "the charge for a mirror": (BY_POINTS, _warp, "_MIRROR_CHARGE", 0),
    "the charge for a turn": (BY_POINTS, _warp, "_TURN_CHARGE", 0),
    "the credit for nearby maps": (BY_POINTS, _point_matching, "_NEIGHBOR_CREDIT", 0),
    "the cubic warp": (BY_POINTS, _warp, "_CUBIC_DIMENSIONS", 0),
}
