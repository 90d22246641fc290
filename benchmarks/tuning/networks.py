"""The search for networks, on generated ones and on the largest graphs of PROTEINS."""

from functools import cache, partial
from itertools import combinations

import networkx as nx
import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform

from benchmarks._common import data_path
from benchmarks.ablation.matching import trials
from benchmarks.matching_cases import rewire, shuffled_pair
from skgraphembed.datasets import load_tu
from skgraphembed.matching._engine import _networks
from skgraphembed.preprocessing import ProximityGraph

N_NODES = 600


def teams(largest, rng):
    """Cliques of newcomers and busy old hands, as among authors or in complexes."""
    graph, places = nx.Graph(), [0]
    while len(graph) < N_NODES:
        size = min(1 + rng.zipf(1.9), largest)
        old = rng.choice(places, 1 + rng.binomial(size - 2, 0.4))
        team = {*old.tolist(), *(len(graph) + 1 + k for k in range(size - len(old)))}
        graph.add_edges_from(combinations(team, 2))
        places += team
    return graph


def roads(rng):
    """The shortest tree on random points, and a sixth of the Delaunay edges."""
    points = rng.rand(N_NODES, 2)
    graph = nx.Graph(minimum_spanning_tree(squareform(pdist(points))) > 0)
    mesh = nx.Graph(ProximityGraph().fit_transform([points])[0].adjacency)
    graph.add_edges_from(edge for edge in mesh.edges if rng.rand() < 1 / 6)
    return nx.Graph(list(graph.edges))


@cache
def largest_proteins():
    graphs = load_tu(data_path("tu", "PROTEINS.zip")).data
    return sorted(graphs, key=lambda graph: -graph.n_nodes)[:4]


def protein(rng):
    return nx.Graph(largest_proteins()[rng.randint(4)].adjacency)


def moved(share, make, rng):
    graph, rng = make(rng), np.random.default_rng(rng.randint(2**31))
    return shuffled_pair(graph, rewire(graph, share, rng), rng)


def thinned(share, make, rng):
    """A network that lacks a share of the edges, and the whole."""
    whole = make(rng)
    part = whole.copy()
    part.remove_edges_from(edge for edge in whole.edges if rng.rand() < share)
    return shuffled_pair(part, whole, rng)


def social(rng):
    return nx.powerlaw_cluster_graph(N_NODES, 4, 0.4, rng)


def scale_free(rng):
    return nx.dual_barabasi_albert_graph(N_NODES, 1, 3, 0.6, rng)


KINDS = {
    "small teams": partial(moved, 0.2, partial(teams, 8)),
    "large teams": partial(moved, 0.15, partial(teams, 30)),
    "large teams, thinned": partial(thinned, 0.2, partial(teams, 30)),
    "roads": partial(moved, 0.1, roads),
    "proteins": partial(moved, 0.1, protein),
    "social": partial(moved, 0.3, social),
    "scale-free": partial(moved, 0.15, scale_free),
}
DATA = {kind: partial(trials, 4, make) for kind, make in KINDS.items()}
GRID = {
    (_networks, "_EDGE_ODDS"): [300, 1000, 3000],  # 100 fails the test of cliques.
    (_networks, "_FIRST_BETA"): [0.05, 0.1, 0.2],
    (_networks, "_LAST_BETA"): [0.5, 0.7, 1.0],
    (_networks, "_COOLING_STEPS"): [8, 12, 16],
    (_networks, "_GUIDE_WEIGHT"): [0.25, 0.5, 1.0],
    (_networks, "_KEPT"): [64, 128, 256],
    (_networks, "_FIELD_BALANCINGS"): [5, 10, 20],
    (_networks, "_LEAF_CANDIDATES"): [150, 300],
    (_networks, "_FRESH_START"): [0.01, 0.03, 0.1],
    (_networks, "_FOCUS"): [0.4, 0.7, 1.0],
    (_networks, "_TIE_NOISE"): [0.1, 0.3, 1.0],
}
