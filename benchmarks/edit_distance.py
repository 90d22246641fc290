"""Edit distances between real molecules, beside an integer program.

python -m benchmarks.edit_distance [--quick]

Atoms keep their elements, and bonds no label. Every edit costs 1.
"""

import argparse

import numpy as np
import pandas as pd
from rdkit import Chem, RDLogger
from scipy.optimize import LinearConstraint, milp

from benchmarks._common import data_path, print_table, shuffle_nodes, timed
from skgraphembed import Graph
from skgraphembed.matching import edit_path, pairwise_distances


def molecules(fewest, most, count):
    """Distinct molecules of the HIV set, with a number of atoms in this range."""
    RDLogger.DisableLog("rdApp.*")
    smiles = pd.read_csv(data_path("molecules", "hiv.csv.gz"))["smiles"]
    graphs = []
    for text in smiles.sample(frac=1, random_state=0):
        if fewest <= (molecule := Chem.MolFromSmiles(text)).GetNumAtoms() <= most:
            elements = [atom.GetSymbol() for atom in molecule.GetAtoms()]
            graphs.append(Graph(Chem.GetAdjacencyMatrix(molecule), labels=elements))
        if len(graphs) == count:
            break
    return shuffle_nodes(graphs)


def exact(source, target):
    """By an integer program, with a variable for each pair of nodes and of edges."""
    sides = []
    for graph in source, target:
        ends = np.argwhere(np.triu(graph.adjacency.toarray()))
        sides.append((np.eye(graph.n_nodes), np.eye(graph.n_nodes)[ends].sum(axis=1)))
    (nodes, edges), (other_nodes, other_edges) = sides
    n_pairs = len(edges) * len(other_edges)
    once = np.vstack(
        [
            np.kron(nodes, np.ones(len(other_nodes))),
            np.kron(np.ones(len(nodes)), other_nodes),
        ]
    )
    # An edge lies on one that touches a node only if one of its ends lies on that node.
    touching = [
        -np.kron(edges, other_nodes),
        np.kron(np.eye(len(edges)), other_edges.T),
    ]
    constraints = [
        LinearConstraint(np.pad(once, [(0, 0), (0, n_pairs)]), ub=1),
        LinearConstraint(np.hstack(touching), ub=0),
    ]
    savings = np.append(1 + (source.labels == target.labels.T), np.full(n_pairs, 2))
    best = milp(-savings, constraints=constraints, integrality=1, bounds=(0, 1))
    return round(sum(len(part) for side in sides for part in side) + best.fun)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    count, n_pairs = (20, 20) if parser.parse_args().quick else (100, 200)
    rows, rng = [], np.random.default_rng(0)
    for fewest, most in (2, 10), (11, 12), (13, 30):
        X = molecules(fewest, most, count)
        pairwise_distances(X[:4])  # Compiles the kernels.
        distances, seconds = timed(pairwise_distances, X)
        pairs = [rng.choice(len(X), 2, replace=False) for _ in range(n_pairs)]
        paths, alone = timed(list, (edit_path(*X[pair]) for pair in pairs))
        row = [f"{fewest} to {most}", np.mean([path.proved_optimal for path in paths])]
        row += [1000 * seconds / (len(X) * (len(X) - 1) / 2), 1000 * alone / n_pairs]
        if most <= 10:
            truth, slow = timed(list, (exact(*X[pair]) for pair in pairs))
            n_equal = np.sum(distances[*np.transpose(pairs)] == truth)
            row += [1000 * slow / n_pairs, f"{n_equal} of {n_pairs}"]
        rows.append(row + [""] * (6 - len(row)))
    header = [
        "atoms",
        "proved least",
        "ms a pair",
        "by edit_path",
        "by the program",
        "equal",
    ]
    print_table("Molecules", header, rows)


if __name__ == "__main__":
    main()
