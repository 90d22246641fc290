"""Memory on input that is large along one axis. Each case has a process of its own.

python -m benchmarks.memory [--quick]
"""

import argparse
import pickle
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from scipy import ndimage, sparse

from benchmarks._common import print_table, process_megabytes
from skgraphembed import Graph, SubmersionEmbedder
from skgraphembed.preprocessing import KeypointGraph, ProximityGraph


def graphs(n_nodes, n_features, share, rng):
    """128 random graphs, whose classes differ in their degrees."""
    n, X, y = int(n_nodes * share), [], np.arange(128) % 2
    for kind in y:
        ends = rng.integers(n, size=(2, (4 + kind) * n // 2))
        arcs = sparse.csr_array((np.ones(ends.shape[1]), ends), (n, n))
        features = rng.normal(size=(n, n_features)) if n_features else None
        X.append(Graph(arcs + arcs.T > 0, features=features))
    return SubmersionEmbedder(), X, y


def documents(share, rng):
    """2,000 rows, each with 5 of its class's 20 words and 50 of any."""
    n_columns, y = int(1e6 * share), np.arange(2000) % 20
    own = 20 * y[:, None] + rng.integers(20, size=(2000, 5))
    columns = np.c_[own, rng.integers(n_columns, size=(2000, 50))].ravel()
    entries = np.ones(len(columns)), (np.arange(2000).repeat(55), columns)
    return SubmersionEmbedder(), sparse.csr_array(entries, (2000, n_columns)), y


def photograph(share, rng):
    coarse = rng.integers(256, size=(int(300 * share), 400, 3), dtype=np.uint8)
    return KeypointGraph(), [ndimage.zoom(coarse, (10, 10, 1), order=0)], None


def padded_points(share, rng):
    points = rng.random((int(20_000 * share), 2))
    points[::2] = 0
    return ProximityGraph(), [points], None


CASES = {
    "128 graphs of 20,000 nodes": partial(graphs, 20_000, 0),
    "128 graphs of 500 nodes, 768 features": partial(graphs, 500, 768),
    "a million columns, 110,000 entries, 20 classes": documents,
    "a photograph of 12 megapixels": photograph,
    "20,000 points, half of them equal": padded_points,
}


def measure(name, share):
    estimator, X, y = CASES[name](share, np.random.default_rng(0))
    before, start = process_megabytes(), time.process_time()
    estimator.fit(X, y).transform(X)
    seconds = time.process_time() - start
    return (
        name,
        process_megabytes() - before,
        len(pickle.dumps(estimator)) / 1e6,
        seconds,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a twentieth of the size")
    run = partial(measure, share=0.05 if parser.parse_args().quick else 1)
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        header = ["", "MB beyond the input", "MB of the model", "seconds"]
        print_table("Fit and transform", header, pool.map(run, CASES))
