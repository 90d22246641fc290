"""What each part of the default embedder adds on the TU sets."""

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss

from skgraphembed import SubmersionEmbedder

from ._common import print_table
from ._ridge_alone import RidgeAlone
from ._tu_peer import OUTER, load

STRENGTHS = 1e-5, 1


def fold_figures(X, y, new, truth):
    model = SubmersionEmbedder().fit(X, y)
    ridge = RidgeAlone().take(model)
    others = [SubmersionEmbedder(a=a, calibrate=False).fit(X, y) for a in STRENGTHS]
    accuracies = [m.score(new, truth) for m in (model, ridge, *others)]
    prior = np.tile(model.class_count_ / len(y), (len(truth), 1))
    wrapped = CalibratedClassifierCV(SubmersionEmbedder()).fit(X, y)
    guesses = model.predict_proba(new), wrapped.predict_proba(new), prior
    return [*np.multiply(100, accuracies), *(log_loss(truth, p) for p in guesses)]


def print_parts(names):
    rows = []
    for name in names:
        X, y = load(name)
        folds = [fold_figures(X[a], y[a], X[b], y[b]) for a, b in OUTER.split(y, y)]
        rows.append(np.mean(folds, axis=0))
        print(name, *rows[-1].round(3), flush=True)
    header = ["set", "SubmersionEmbedder()", "ridge alone"]
    header += [f"a={a:g}" for a in STRENGTHS]
    header += ["log loss", "in CalibratedClassifierCV", "of the prior"]
    rows = zip([*names, "mean"], [*rows, np.mean(rows, axis=0)], strict=True)
    print_table("Accuracy (%) and log loss", header, [[x, *row] for x, row in rows])
