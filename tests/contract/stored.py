"""The models that are stored in each format.

Run as a module, this stores those that the current format lacks.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import joblib
import numpy as np
from scipy import sparse

from skgraphembed import Graph, as_graphs
from skgraphembed._utils import FORMAT_VERSION
from skgraphembed.datasets import make_graph_classes
from skgraphembed.graph import object_array, with_parts
from tests.contract.registry import ESTIMATORS, ON_GRAPHS, make, outputs, samples
from tests.supergraph.planted import correlations

SAVED = Path(__file__).with_name("saved")
ALCOHOLS = ["CO", "CCO", "CCCO", "CC(C)O", "OCCO", "OC1CCCC1", "C[C@H](O)CC", "C=CCO"]
ARENES = ["Cc1ccccc1", "c1ccncc1", "Nc1ccccc1", "c1ccccc1", "c1ccoc1", "Clc1ccccc1"]
NEW_MOLECULES = ["CCCCO", "CCc1ccccc1"]


def molecules(smiles):
    from rdkit import Chem

    return [Chem.MolFromSmiles(text) for text in smiles]


def unnamed(graphs):
    """Graphs as of bare arrays, which is all that format 1 had."""
    return object_array(map(replace, as_graphs(graphs)))


# Each of these gives the training samples, their classes, and new samples.


def usual(name):
    (X, y), new = samples(name), samples(name, seed=1)[0][:2]
    if name not in ON_GRAPHS:
        return X, y, new
    return unnamed(X), y, unnamed(new)


def fixed_nodes():
    X, y = correlations(34, 8, 1.0)
    return X[:30], y[:30], X[30:]


def shared_ids():
    X, y = correlations(34, 8, 1.0)
    rng, ids = np.random.default_rng(0), np.array(list("abcdefgh"))
    orders = [rng.permutation(8) for _ in X]
    X = [Graph(x[o][:, o], node_ids=ids[o]) for x, o in zip(X, orders, strict=True)]
    return X[:30], y[:30], X[30:]


def point_sets():
    X, y = make_graph_classes(
        28, n_classes=2, n_nodes=10, jitter=0.03, keep_positions=True, random_state=0
    )
    rng, graphs = np.random.default_rng(0), []
    for graph in X:
        cos, sin = np.cos(angle := rng.uniform(0, 2 * np.pi)), np.sin(angle)
        graphs.append(Graph(positions=graph.positions @ [[cos, -sin], [sin, cos]]))
    return graphs[:24], y[:24], graphs[24:]


def bare_edges():
    X, y = make_graph_classes(
        28, n_classes=2, n_nodes=12, deletion=0, jitter=0.02, random_state=0
    )
    X = [with_parts(graph, node_ids=None) for graph in X]
    return X[:24], y[:24], X[24:]


def wide_sparse():
    rng, y = np.random.default_rng(0), np.arange(34) % 2
    table = 1.0 * (rng.random((34, 1100)) < 0.01)
    table[:, :10] += np.arange(10) % 2 == y[:, None]
    return sparse.csr_array(table[:30]), y[:30], table[30:]


def rdkit():
    y = ["alcohol"] * len(ALCOHOLS) + ["arene"] * len(ARENES)
    return molecules(ALCOHOLS + ARENES), y, as_graphs(molecules(NEW_MOLECULES))


def networkx():
    return *samples("Supergraph"), as_graphs(samples("Supergraph", seed=1)[0][:2])


def fit(name, data, **params):
    X, y, new = data()
    return make(name, **params).fit(X, y), new


def fit_in_batches(name):
    model = make(name)
    for seed in 0, 2:
        X, y = samples(name, seed)
        classes = {"classes": ["no", "yes"]} if name in CLASSIFIERS else {}
        model.partial_fit(unnamed(X), y, **classes)
    return model, usual(name)[2]


CLASSIFIERS = ["SubmersionEmbedder", "SupergraphClassifier"]
# By file name, what fits a model and returns it with new samples.
MODELS = {
    **{name: partial(fit, name, partial(usual, name)) for name in ESTIMATORS},
    **{
        f"{name}-partial_fit": partial(fit_in_batches, name)
        for name in [*CLASSIFIERS, "Codebook", "GraphRegressor"]
    },
    **{
        f"{name}-{data.__name__}": partial(fit, name, data, n_components=2)
        for name in CLASSIFIERS
        for data in (fixed_nodes, shared_ids, point_sets, bare_edges, rdkit, networkx)
    },
    "SubmersionEmbedder-wide_sparse": partial(
        fit, "SubmersionEmbedder", wide_sparse, n_components=2
    ),
    "SubtreeHistogram-rdkit": partial(fit, "SubtreeHistogram", rdkit),
}


if __name__ == "__main__":
    folder = SAVED / f"format-{FORMAT_VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    for stem, build in MODELS.items():
        if not (path := folder / f"{stem}.joblib").exists():
            model, new = build()
            joblib.dump((model, new, outputs(model, new)), path, compress=9)
