"""Attributes that say nothing beyond the edges, to add to a collection of graphs."""

from functools import partial

import networkx as nx
import numpy as np

from skgraphembed import Graph
from skgraphembed.graph import object_array, with_parts


def _drawn(layout, graph, rng):
    options = {"seed": rng.integers(2**31).item()} if layout is nx.spring_layout else {}
    places = layout(nx.from_scipy_sparse_array(graph.adjacency), **options)
    return with_parts(graph, positions=np.array(list(places.values()), float))


def _scattered(part, width, graph, rng):
    return with_parts(graph, **{part: rng.normal(size=(graph.n_nodes, width))})


def _labelled(graph, rng):
    return with_parts(graph, labels=rng.integers(8, size=(graph.n_nodes, 1)))


def _numbered(graph, rng):
    return with_parts(graph, labels=rng.permutation(graph.n_nodes)[:, None])


def _weighted(graph, rng):
    weights = np.triu(rng.uniform(0.5, 2, graph.adjacency.shape))
    return Graph(graph.adjacency.toarray() * (weights + weights.T))


def _each(add, graphs, rng):
    return object_array(add(graph, rng) for graph in graphs)


# Each takes graphs and a NumPy generator.
NOISE = {
    name: partial(_each, add)
    for name, add in {
        "spring layout": partial(_drawn, nx.spring_layout),
        "Kamada-Kawai layout": partial(_drawn, nx.kamada_kawai_layout),
        "spectral layout": partial(_drawn, nx.spectral_layout),
        "circular layout": partial(_drawn, nx.circular_layout),
        "random positions": partial(_scattered, "positions", 2),
        "1 feature": partial(_scattered, "features", 1),
        "32 features": partial(_scattered, "features", 32),
        "8 labels": _labelled,
        "numbers as labels": _numbered,
        "weights": _weighted,
    }.items()
}
