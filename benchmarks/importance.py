"""Whether `node_importance` finds the nodes that decide a class or a target.

    python -m benchmarks.importance [--quick]

A figure is the AUC of the motif's nodes against the others, as a mean over new graphs.
"""

import argparse
import warnings

import networkx as nx
import numpy as np
from rdkit import Chem
from sklearn.metrics import roc_auc_score

from benchmarks._common import print_table
from benchmarks.molecules import load
from skgraphembed import GraphRegressor, SubmersionEmbedder
from skgraphembed.inspection import node_importance

NITRO = Chem.MolFromSmarts("[N+](=O)[O-]")
MOTIFS = {
    "triangle": nx.cycle_graph(3),
    "path of 4": nx.path_graph(4),
    "ring of 5": nx.cycle_graph(5),
    "house": nx.house_graph(),
}


def planted(motif, n_graphs, rng):
    """Random graphs of 20 nodes and 5 labels; in every second one, some are a motif."""
    graphs, marks = [], []
    for index in range(n_graphs):
        graph = nx.gnp_random_graph(20, 0.12, seed=rng)
        nx.set_node_attributes(graph, {v: int(rng.integers(5)) for v in graph}, "label")
        chosen = rng.choice(20, len(motif) * (index % 2), replace=False).tolist()
        if chosen:
            graph.add_edges_from((chosen[u], chosen[v]) for u, v in motif.edges)
            graph.add_nodes_from((v, {"label": k}) for k, v in enumerate(chosen))
        graphs.append(graph)
        marks.append(np.isin(np.arange(20), chosen))
    return graphs, marks, np.arange(n_graphs) < 0.8 * n_graphs


def nitro(name):
    molecules, _, train = load(name)
    found = [sum(m.GetSubstructMatches(NITRO), ()) for m in molecules]
    sizes = [np.arange(molecule.GetNumAtoms()) for molecule in molecules]
    return molecules, list(map(np.isin, sizes, found, strict=True)), train


def aucs(graphs, marks, train):
    """For the classifier, and for a regressor of the number of marked nodes."""
    sizes = np.array([mark.sum() for mark in marks])
    old = [graphs[i] for i in np.flatnonzero(train)]
    new = [i for i in np.flatnonzero(~train) if 0 < sizes[i] < len(marks[i])]
    for model, y, target in [
        (SubmersionEmbedder(), sizes > 0, True),
        (GraphRegressor(), sizes, None),
    ]:
        model.fit(old, y[train])
        values = node_importance(model, [graphs[i] for i in new], target=target)
        yield np.mean(
            list(map(roc_auc_score, [marks[i] for i in new], values, strict=True))
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one case of each kind")
    cut = slice(1 if parser.parse_args().quick else None)
    warnings.filterwarnings("ignore", ".*not seen in fit")  # rare atoms
    rng = np.random.default_rng(0)
    cases = {name: planted(MOTIFS[name], 500, rng) for name in list(MOTIFS)[cut]}
    cases |= {f"nitro, {name}": nitro(name) for name in ["esol", "tox21"][cut]}
    rows = [[name, *aucs(*case)] for name, case in cases.items()]
    print_table("Node importance", ["motif", "embedder", "regressor"], rows)


if __name__ == "__main__":
    main()
