"""Processor time and accuracy beside another checkout, such as an earlier release.

python -m benchmarks.release [--quick] [--against FOLDER] [workload ...]

Each workload runs in a process of its own for each checkout, after a small version of
it has loaded the kernels.
"""

import argparse
import json
import subprocess
import sys
import time
import warnings
from pathlib import Path

import networkx as nx
import numpy as np
from sklearn.base import clone

from benchmarks._common import data_path, print_table, shuffle_nodes
from benchmarks._supergraph_peers import splits
from skgraphembed import (
    SubmersionEmbedder,
    Supergraph,
    SupergraphClassifier,
    TreeUnionMixture,
)
from skgraphembed.datasets import load_tu, make_graph_classes

CHECKOUT = Path(__file__).parents[1]
# Takes the package from the folder given, and the benchmarks from this one.
CHILD = """
import sys
sys.path.insert(0, sys.argv[1])
import skgraphembed
sys.path[0] = sys.argv[2]
from benchmarks.release import measure
measure(sys.argv[3], sys.argv[4] == "True")
"""
SUPERGRAPHS = SupergraphClassifier(random_state=0)


def first_fold(model, name, small, **options):
    X, y = load_tu(data_path("tu", f"{name}.zip"), return_X_y=True, **options)
    kept = np.flatnonzero(np.isin(y, np.unique(y)[:3]) if small else y == y)
    X, y = shuffle_nodes(X[kept]), y[kept]
    ((train, test),) = splits(y, 1)
    return lambda: clone(model).fit(X[train], y[train]).score(X[test], y[test])


def many_classes(small):
    return first_fold(SubmersionEmbedder(), "COIL-RAG", small)


def letters(small):
    return first_fold(SUPERGRAPHS, "Letter-high", small, positions=[0, 1])


def planted(small):
    sets = [make_graph_classes(random_state=s) for s in range(1 if small else 5)]
    n = 12 if small else 80
    return lambda: np.mean(
        [clone(SUPERGRAPHS).fit(X[:n], y[:n]).score(X[-n:], y[-n:]) for X, y in sets]
    )


def large_graphs(small):
    n_nodes = 30 if small else 300
    X, _ = make_graph_classes(10, n_classes=1, n_nodes=n_nodes, random_state=0)
    return lambda: Supergraph(random_state=0).fit(X) and None


def small_graphs(small, n_outsized=0):
    X, y = make_graph_classes(40 if small else 200, n_nodes=16, random_state=0)
    if n_outsized:
        n_nodes = 32 if small else 50 * 16
        X[0] = make_graph_classes(1, n_classes=1, n_nodes=n_nodes, random_state=0)[0][0]
    n = len(y) // 2
    return lambda: clone(SUPERGRAPHS).fit(X[:n], y[:n]).score(X[n:], y[n:])


def one_outsized(small):
    return small_graphs(small, n_outsized=1)


def one_molecule(small):
    X, y = load_tu(data_path("tu", "MUTAG.zip"), return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))[: 20 if small else None]
    train, test = np.array_split(order, 2)
    model = clone(SUPERGRAPHS).fit(X[train], y[train])
    return lambda: np.mean([model.predict([X[i]])[0] == y[i] for i in test])


def trees(small):
    X = [nx.random_labeled_tree(12 if small else 60, seed=s) for s in range(20)]
    return lambda: TreeUnionMixture(random_state=0).fit(X) and None


WORKLOADS = {
    workload.__name__: workload
    for workload in (
        many_classes,
        planted,
        letters,
        large_graphs,
        small_graphs,
        one_outsized,
        one_molecule,
        trees,
    )
}


def measure(name, quick):
    warnings.simplefilter("ignore")
    WORKLOADS[name](small=True)()
    task = WORKLOADS[name](small=quick)
    start = time.process_time()
    accuracy = task()
    print(json.dumps([time.process_time() - start, accuracy or ""]))


def run(folder, name, quick):
    command = [sys.executable, "-c", CHILD, folder, CHECKOUT, name, str(quick)]
    return json.loads(subprocess.check_output(command))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"any of {', '.join(WORKLOADS)}")
    parser.add_argument("--against", default=CHECKOUT, help="by default, this one")
    parser.add_argument("--quick", action="store_true", help="smaller inputs")
    options, rows = parser.parse_args(), []
    for name in options.workloads or WORKLOADS:
        ours, theirs = (
            run(x, name, options.quick) for x in (CHECKOUT, options.against)
        )
        rows.append([name, *ours, *theirs, theirs[0] / ours[0]])
    header = ["", "seconds", "accuracy", "the other's", "its accuracy", "speed-up"]
    print_table(f"Beside {Path(options.against).name}", header, rows)
