"""How long the work takes at each default limit on the number of nodes."""

import inspect

import networkx as nx

import skgraphembed as ours
from benchmarks._common import print_table, timed
from skgraphembed import features, matching, preprocessing
from skgraphembed.datasets import make_graph_classes

SMALL = 30  # Nodes, for compiling and for --quick.


def triangulations(count, n_nodes, **options):
    return make_graph_classes(
        count, n_classes=1, n_nodes=n_nodes, random_state=0, **options
    )[0]


def points(count, n_nodes):
    return triangulations(count, n_nodes, keep_positions=True)


def clouds(count, n_nodes):
    return [graph.positions for graph in points(count, n_nodes)]


def trees(count, n_nodes):
    return [nx.random_labeled_tree(n_nodes, seed=seed) for seed in range(count)]


# What is called, on how many of what.
CASES = [
    (matching.match, 2, triangulations),
    (matching.match, 2, points),
    (matching.edit_path, 2, triangulations),
    (ours.Supergraph(random_state=0), 10, triangulations),
    (ours.Supergraph(random_state=0), 10, points),
    (ours.TreeUnionMixture(random_state=0), 10, trees),
    (features.DistanceHistogram(), 1, points),
    (features.ShapeContext(), 1, points),
    (features.HeatKernelEmbedding(), 1, triangulations),
    (preprocessing.ProximityGraph("complete"), 1, clouds),
]


def use(tool, X):
    return tool(*X) if callable(tool) else getattr(tool, "fit_transform", tool.fit)(X)


def limits(quick):
    rows = []
    for tool, count, make in CASES:
        owner = tool if callable(tool) else type(tool)
        limit = inspect.signature(owner).parameters["max_nodes"].default
        n_nodes = SMALL if quick else limit
        use(tool, make(count, SMALL))
        seconds = timed(use, tool, make(count, n_nodes))[1]
        rows.append([owner.__name__, f"{count} {make.__name__}", n_nodes, seconds])
    print_table("At the limits", ["", "input", "nodes", "seconds"], rows)
