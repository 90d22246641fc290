"""What the default threading costs on a busy machine, in processor time.

python -m benchmarks.threads [--quick] [--busy N]
"""

import argparse
import os
import time
from multiprocessing import Process

import networkx as nx
import numpy as np
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

import skgraphembed
from benchmarks._common import fit_and_use, print_table
from skgraphembed.datasets import make_graph_classes, make_graph_pair
from skgraphembed.features import Codebook, GraphFingerprint, HeatKernelEmbedding
from skgraphembed.matching import match, pairwise_distances

ESTIMATORS = [
    skgraphembed.SubmersionEmbedder(),
    skgraphembed.SubmersionNeighbors(),
    skgraphembed.GraphRegressor(),
    skgraphembed.Supergraph(random_state=0),
    skgraphembed.SupergraphClassifier(random_state=0),
    skgraphembed.SupergraphMixture(2, random_state=0),
    skgraphembed.GraphOutlierDetector(random_state=0),
    GraphFingerprint(),
    HeatKernelEmbedding(),
    make_pipeline(HeatKernelEmbedding(), Codebook(16, random_state=0)),
    skgraphembed.TreeUnionMixture(2, random_state=0),
]


def tasks(n_graphs):
    X, y = make_graph_classes(n_graphs, n_classes=2, random_state=0)
    trees = [nx.random_labeled_tree(40, seed=seed) for seed in range(n_graphs)]

    def use(estimator):
        data = trees if isinstance(estimator, skgraphembed.TreeUnionMixture) else X
        return lambda: fit_and_use(estimator, data, y, data)

    def matches(n_pairs, n_nodes, **options):
        pairs = [
            make_graph_pair(n_nodes, deletion=0.1, random_state=seed, **options)[:2]
            for seed in range(n_pairs)
        ]
        return lambda: [match(*pair) for pair in pairs]

    return {type(estimator).__name__: use(estimator) for estimator in ESTIMATORS} | {
        "match, 50 nodes": matches(n_graphs, 50),
        "match, 300 nodes": matches(2, 300),
        "match, 300 points": matches(2, 300, keep_positions=True),
        "pairwise_distances": lambda: pairwise_distances(X[:12]),
    }


def seconds(task, n_threads):
    with threadpool_limits(n_threads):
        time.sleep(0.3)  # Idle threads spin for a while after their last work.
        start = time.process_time()
        task()
        return time.process_time() - start


def spin():
    while True:
        pass


if __name__ == "__main__":
    n_cores = os.process_cpu_count()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--busy", type=int, default=n_cores, help="other processes")
    options, rows = parser.parse_args(), []
    for _ in range(options.busy):
        Process(target=spin, daemon=True).start()
    for name, task in tasks(12 if options.quick else 32).items():
        times = [[seconds(task, n) for n in (1, n_cores)] for _ in range(2)]
        one, every = np.min(times, axis=0)  # The first call compiles.
        rows.append([name, one, every / one])
    header = ["", "seconds, one thread", f"{n_cores} threads, over that"]
    print_table(f"Beside {options.busy} busy processes", header, rows)
