"""The reader's speed beside an earlier checkout's, and whether spelling matters.

    python -m benchmarks.reading [--quick] [--against CHECKOUT]

The two readers take turns in one process, and the least time of each counts.
"""

import argparse
import importlib.util
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from rdkit import Chem

import skgraphembed
from benchmarks._common import data_path, print_table
from benchmarks.molecules import CLASSIFIED, REGRESSED, load
from skgraphembed.datasets import load_tu

N_RESPELLINGS = 5


def import_checkout(folder):
    path = Path(folder, "skgraphembed", "__init__.py")
    spec = importlib.util.spec_from_file_location("earlier", path)
    sys.modules["earlier"] = package = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    return package


def collections(n_samples):
    for name in CLASSIFIED + REGRESSED:
        molecules = load(name)[0]
        chosen = np.random.default_rng(0).permutation(len(molecules))[:n_samples]
        yield f"RDKit, {name}", [molecules[index] for index in chosen]
    for name in "IMDB-BINARY", "NCI1", "ENZYMES":
        graphs = load_tu(data_path("tu", f"{name}.zip")).data[:n_samples]
        yield f"networkx, {name}", [graph.to_networkx() for graph in graphs]


def speed(packages, quick):
    rows = []
    for name, X in collections(200 if quick else 2000):
        least = np.full(len(packages), np.inf)
        for _ in range(3 if quick else 9):
            for index, package in enumerate(packages):
                start = time.process_time()
                package.as_graphs(X)
                least[index] = min(least[index], time.process_time() - start)
        rows.append([name, 1000 * least[0] / len(X), least[-1] / least[0]])
    print_table("as_graphs", ["input", "ms a graph", "its time over ours"], rows)


def respellings(quick):
    molecules, targets, train = load("bbbp")
    training = [m for m, trains in zip(molecules, train, strict=True) if trains]
    test = [m for m, trains in zip(molecules, train, strict=True) if not trains]
    model = skgraphembed.SubmersionEmbedder().fit(training, targets[train, 0])
    expected, rows = model.predict_proba(test), []
    for seed in range(1, 1 + (1 if quick else N_RESPELLINGS)):
        smiles = [Chem.MolToRandomSmilesVect(m, 1, seed)[0] for m in test]
        respelled = list(map(Chem.MolFromSmiles, smiles))
        changes = [
            abs(model.predict_proba(X) - expected).max()
            for X in (respelled, map(Chem.AddHs, respelled))
        ]
        rows.append([seed, *changes])
    title = f"The largest change of a probability, over {len(test)} of BBBP"
    print_table(title, ["seed", "respelled", "and with AddHs"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", help="the root of another checkout")
    parser.add_argument("--quick", action="store_true", help="fewer graphs")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", ".*not seen in fit")
    others = [import_checkout(options.against)] if options.against else []
    speed([skgraphembed, *others], options.quick)
    respellings(options.quick)
