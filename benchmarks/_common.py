"""What the benchmarks share."""

import os
import time
import tracemalloc
from pathlib import Path

import numpy as np
from sklearn.base import clone

from skgraphembed import Graph
from skgraphembed.graph import object_array


def data_path(*parts):
    """A file in the folder of real data sets, which SKGRAPHEMBED_DATA names."""
    if "SKGRAPHEMBED_DATA" not in os.environ:
        raise SystemExit("Set SKGRAPHEMBED_DATA to the data folder: docs/benchmarks.md")
    return Path(os.environ["SKGRAPHEMBED_DATA"], *parts)


def permute(graph, order):
    """The graph whose node i is node order[i] of `graph`. Ids are dropped."""
    entries = graph.adjacency.copy()
    entries.data = np.arange(1.0, entries.nnz + 1)
    entries = entries[order][:, order]
    entries.sort_indices()
    moved = entries.data.astype(int) - 1
    entries.data = graph.adjacency.data[moved]

    def take(table, rows):
        return None if table is None else table[rows]

    return Graph(
        entries,
        features=take(graph.features, order),
        labels=take(graph.labels, order),
        positions=take(graph.positions, order),
        edge_labels=take(graph.edge_labels, moved),
        edge_features=take(graph.edge_features, moved),
        directed=graph.directed,
    )


def shuffle_nodes(graphs, seed=0):
    """The same graphs with their nodes in a random order, so that none can leak."""
    rng = np.random.default_rng(seed)
    return object_array(permute(g, rng.permutation(g.n_nodes)) for g in graphs)


def fit_and_use(estimator, X, y, new):
    """Fit a clone, and give the `new` samples to its main method."""
    methods = "predict", "transform", "score_samples"
    method = next(name for name in methods if hasattr(estimator, name))
    return getattr(clone(estimator).fit(X, y), method)(new)


def timed(function, *args, repeat=1, **kwargs):
    """The result of a call, and its least wall time in seconds over `repeat` calls."""
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        result = function(*args, **kwargs)
        times.append(time.perf_counter() - start)
    return result, min(times)


def peak_megabytes(function):
    """The most memory that a call holds at once, in Python objects and arrays."""
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def process_megabytes():
    """The most memory that this process has held so far."""
    import resource  # Windows lacks it, and the tests import this module.

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def print_table(title, header, rows):
    """Print a Markdown table; floats get four significant digits."""
    cells = [
        [f"{x:.4g}" if isinstance(x, float | np.floating) else str(x) for x in row]
        for row in [header, *rows]
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    print(f"\n{title}\n")
    for row in cells:
        print(
            "|", " | ".join(map(str.ljust, row, widths, strict=True)), "|", flush=True
        )
