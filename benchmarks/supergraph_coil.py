"""The experiments of Han, Wilson and Hancock, on five groups of four COIL-20 objects.

python -m benchmarks.supergraph_coil [--quick] [--folds N] [part ...]

The slides do not name their 20 views. A part takes every other view from 0 to 38, or
views 0 to 19 if its name ends in "-near".
"""

from functools import cache, partial

import numpy as np

from benchmarks._common import data_path, print_table, shuffle_nodes
from benchmarks._supergraph_peers import (
    cross_validate,
    kernel_accuracies,
    median_accuracy,
    node_count,
)
from benchmarks.supergraph import race, run
from skgraphembed import Supergraph, SupergraphClassifier
from skgraphembed.datasets import fetch_coil20
from skgraphembed.graph import object_array, with_parts
from skgraphembed.preprocessing import KeypointGraph

SLIDES = {"init": "relaxation", "solver": "svd", "random_state": 0}


@cache
def keypoint_graphs(step):
    coil = fetch_coil20(data_home=data_path(), download_if_missing=False)
    chosen = (coil.view < 20 * step) & (coil.view % step == 0)
    graphs = KeypointGraph().fit_transform(coil.data[chosen])
    return shuffle_nodes(graphs), coil.target[chosen]


def groups(*parts, step=2):
    """Each group's graphs, with their edges and the node attributes in `parts`."""
    X, y = keypoint_graphs(step)
    dropped = dict.fromkeys({"positions", "features"} - set(parts))
    X = object_array(with_parts(graph, **dropped) for graph in X)
    return [(X[(y - 1) // 4 == k], y[(y - 1) // 4 == k]) for k in range(5)]


def compare(title, models, data, n_folds, more=()):
    rows = [
        (name, [cross_validate(model, X, y, n_folds)[0] for X, y in data])
        for name, model in models.items()
    ]
    header = ["", "1-4", "5-8", "9-12", "13-16", "17-20", "mean"]
    table = [[name, *scores, np.mean(scores)] for name, scores in [*rows, *more]]
    print_table(f"COIL, {title}, {n_folds} folds", header, table)


def edges(n_folds, step=2):
    data = groups(step=step)
    kernels = [kernel_accuracies(X, y, n_folds) for X, y in data]
    models = {
        "SupergraphClassifier()": SupergraphClassifier(random_state=0),
        "its initial supergraphs": SupergraphClassifier(max_iter=0, random_state=0),
        "node count alone": node_count(),
    }
    more = [
        (f"GraKeL {name}", [group[name] for group in kernels]) for name in kernels[0]
    ]
    compare(f"edges only, views {step} apart", models, data, n_folds, more)


def slides(n_folds, step=2):
    data = groups(step=step)
    models = {
        "initial supergraph (slides: 0.663)": SupergraphClassifier(
            n_components=1, max_iter=0, **SLIDES
        ),
        "learned by SVD (0.838)": SupergraphClassifier(n_components=1, **SLIDES),
    }
    more = [("median graph (0.575)", [median_accuracy(*xy, n_folds) for xy in data])]
    compare(f"the slides' table, views {step} apart", models, data, n_folds, more)


def attributes(title, parts):
    models = {"SupergraphClassifier()": SupergraphClassifier(random_state=0)}
    return lambda n_folds: compare(title, models, groups(*parts), n_folds)


def curves(_):
    X, y = groups()[0]
    for name, settings in [("SVD", SLIDES), ("search", {**SLIDES, "solver": "search"})]:
        history = Supergraph(entropy="exact", tol=0, **settings).fit(X[y == 3]).history_
        rows = [
            [i, *values] for i, values in enumerate(zip(*history.values(), strict=True))
        ]
        print_table(
            f"COIL object 3, from the slides' start, by {name}",
            ["iteration", *history],
            rows,
        )


def timing(_):
    for k, (X, y) in enumerate(groups("positions")):
        race(f"COIL group {k + 1} with positions, one fold", X, y)


PARTS = {
    "edges": edges,
    "edges-near": partial(edges, step=1),
    "slides": slides,
    "slides-near": partial(slides, step=1),
    "positions": attributes("with positions", ["positions"]),
    "descriptors": attributes(
        "with positions and descriptors", ["positions", "features"]
    ),
    "curves": curves,
    "timing": timing,
}

if __name__ == "__main__":
    run(PARTS, __doc__)
