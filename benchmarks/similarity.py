"""`GraphFingerprint` without classes: similarity search, and outliers.

    python -m benchmarks.similarity [--quick]

Search: one molecule is the query, and the others of a set are ranked by their likeness
to it. The figure is the share of actives among an active's 10 nearest.
Outliers: graphs of the commonest class are usual, and the others odd. Each fifth of the
usual ones is held out in turn, and set against all the odd ones.
"""

import argparse
import warnings

import numpy as np
from rdkit import DataStructs
from rdkit.Chem import rdFingerprintGenerator
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold
from sklearn.neighbors import NearestNeighbors

from benchmarks import molecules, tu
from benchmarks._common import print_table
from skgraphembed.features import GraphFingerprint

N_NEAREST = 10


def precision(similarities, active):
    """`similarities` has a row for each active molecule."""
    similarities[np.arange(active.sum()), active] = -np.inf
    nearest = np.argsort(-similarities, kind="stable")[:, :N_NEAREST]
    return 100 * active[nearest].mean()


def search(name):
    mols, targets, _ = molecules.load(name)
    # The files are sorted by class, which would decide ties.
    order = np.random.default_rng(0).permutation(len(mols))
    mols, targets = [mols[i] for i in order], targets[order]
    table = GraphFingerprint().fit_transform(mols)
    generator = rdFingerprintGenerator.GetMorganGenerator(2)
    counts = list(map(generator.GetSparseCountFingerprint, mols))
    figures = []
    for y in targets.T:
        known = np.flatnonzero(~np.isnan(y))
        active, pool = y[known] == 1, [counts[i] for i in known]
        ours = (table[known] @ table[known[active]].T).T.toarray()
        theirs = [
            DataStructs.BulkTanimotoSimilarity(counts[i], pool) for i in known[active]
        ]
        figures.append(
            [precision(np.array(x), active) for x in (ours, theirs)]
            + [100 * active.mean()]
        )
    return name, *np.mean(figures, axis=0)


def outliers(name):
    X, y = tu.load(name)
    classes, counts = np.unique(y, return_counts=True)
    usual, odd = X[y == classes[counts.argmax()]], X[y != classes[counts.argmax()]]
    figures = []
    for known, held in KFold(5, shuffle=True, random_state=0).split(usual):
        new, step = np.r_[usual[held], odd], GraphFingerprint()
        index = NearestNeighbors(metric="cosine").fit(step.fit_transform(usual[known]))
        distances = index.kneighbors(step.transform(new), 1)[0][:, 0]
        figures.append(roc_auc_score(np.arange(len(new)) >= len(held), distances))
    return name, np.mean(figures)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one set of each kind")
    cut = slice(1 if parser.parse_args().quick else None)
    warnings.filterwarnings("ignore", ".*not seen in fit")  # rare atoms
    header = ["set", "GraphFingerprint", "Morgan counts, Tanimoto", "chance"]
    rows = list(map(search, ["bace", "tox21"][cut]))
    print_table(f"% of an active's {N_NEAREST} nearest that are active", header, rows)
    rows = list(map(outliers, tu.SETS[cut]))
    rows.append(["mean", np.mean([auc for _, auc in rows])])
    print_table("Distance to the nearest usual graph", ["set", "AUC"], rows)


if __name__ == "__main__":
    main()
