"""MoleculeNet sets under their scaffold splits, beside models of RDKit fingerprints.

    python -m benchmarks.molecules [--quick] [--only METHOD ...] [SET ...]

Every method starts from RDKit molecules, describes them once for all of a set's tasks,
and has one thread. It is fitted on `train`, and scored on `valid` and `test` together.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from rdkit import Chem, rdBase
from rdkit.Chem import Descriptors, rdFingerprintGenerator
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from threadpoolctl import threadpool_limits

import skgraphembed
from benchmarks._common import data_path, print_table
from benchmarks._ridge_alone import RidgeAlone

CLASSIFIED, REGRESSED = ["bace", "bbbp", "tox21", "hiv"], ["esol", "lipophilicity"]
DESCRIPTORS = [
    "MolWt",
    "MolLogP",
    "TPSA",
    "NumHDonors",
    "NumHAcceptors",
    "NumRotatableBonds",
    "RingCount",
    "NumAromaticRings",
    "FractionCSP3",
    "HeavyAtomCount",
]


def load(name):
    """The molecules, a column of targets for each task, and which rows train."""
    frame = pd.read_csv(data_path("molecules", f"{name}.csv.gz"))
    with rdBase.BlockLogs():
        molecules = [Chem.MolFromSmiles(smiles) for smiles in frame.smiles]
    return (
        molecules,
        frame.iloc[:, 2:].to_numpy(float),
        np.array(frame.split == "train"),
    )


def counts(generator, molecules):
    return np.array(list(map(generator.GetCountFingerprintAsNumPy, molecules)), "f4")


def morgan(molecules):
    return counts(rdFingerprintGenerator.GetMorganGenerator(2, fpSize=2048), molecules)


def atom_pairs(molecules):
    return counts(rdFingerprintGenerator.GetAtomPairGenerator(fpSize=2048), molecules)


def morgan_and_descriptors(molecules):
    values = [
        [getattr(Descriptors, name)(m) for name in DESCRIPTORS] for m in molecules
    ]
    return np.hstack([morgan(molecules), values], dtype="f4")


def methods(classify):
    """By name, what describes the molecules and what learns from that."""
    boosting = {"learning_rate": 0.05, "colsample_bytree": 0.3, "n_estimators": 300}
    boosting |= {"n_jobs": 1, "verbose": -1, "random_state": 0}
    if classify:
        ours = {"ours": skgraphembed.SubmersionEmbedder(), "ridge alone": RidgeAlone()}
        ours["ours, wrapped"] = CalibratedClassifierCV(ours["ours"])
        forest = RandomForestClassifier(200, criterion="entropy", random_state=0)
    else:
        ours = {"ours": skgraphembed.GraphRegressor()}
        forest = RandomForestRegressor(200, random_state=0)
    lightgbm = (LGBMClassifier if classify else LGBMRegressor)(**boosting)
    return {name: (skgraphembed.as_graphs, model) for name, model in ours.items()} | {
        "Morgan forest": (morgan, forest),
        "atom-pair forest": (atom_pairs, forest),
        "LightGBM": (morgan_and_descriptors, lightgbm),
    }


def score(model, X, y, train):
    """The AUC in percent or the RMSE; and the log loss over the prior's, if any."""
    train, test = (rows & ~np.isnan(y) for rows in (train, ~train))
    model = clone(model).fit(X[train], y[train])
    if not is_classifier(model):
        return root_mean_squared_error(y[test], model.predict(X[test])), np.nan
    if not hasattr(model, "predict_proba"):
        return 100 * roc_auc_score(y[test], model.decision_function(X[test])), np.nan
    proba = model.predict_proba(X[test])[:, 1]
    prior = log_loss(y[test], np.full(test.sum(), y[train].mean()))
    return 100 * roc_auc_score(y[test], proba), log_loss(y[test], proba) / prior


def compare(name, only):
    molecules, targets, train = load(name)
    rows = []
    for method, (describe, model) in methods(name in CLASSIFIED).items():
        if not only or method in only:
            start = time.process_time()
            X = describe(molecules)
            figures = np.array([score(model, X, y, train) for y in targets.T])
            seconds = time.process_time() - start
            rows.append([method, *figures.mean(axis=0), figures[:, 1].max(), seconds])
    metric = "AUC" if name in CLASSIFIED else "RMSE"
    header = ["method", metric, "log loss over the prior's", "worst task's", "seconds"]
    print_table(name, header, rows)
    return {method: figure for method, figure, *_ in rows}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", help=f"any of {CLASSIFIED + REGRESSED}")
    parser.add_argument("--only", nargs="+", help="the methods to run")
    parser.add_argument("--quick", action="store_true", help="BACE and ESOL only")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", ".*(not seen in fit|valid feature names)")
    names = ["bace", "esol"] if options.quick else CLASSIFIED + REGRESSED
    with threadpool_limits(1):
        results = {name: compare(name, options.only) for name in options.sets or names}
    if results.keys() >= set(CLASSIFIED):
        means = pd.DataFrame(results)[CLASSIFIED].mean(axis=1)
        print_table("The four sets", ["method", "mean AUC"], list(means.items()))


if __name__ == "__main__":
    main()
