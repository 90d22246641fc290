"""The main job, offline: fit both estimators, search over `a`, save and reload."""

import tempfile
import time
from pathlib import Path

import joblib
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline

from skgraphembed import SubmersionEmbedder, SupergraphClassifier
from skgraphembed.datasets import load_digit_graphs
from skgraphembed.features import NeighborhoodFeatures

X, y = load_digit_graphs(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(
    X, y, train_size=500, test_size=500, stratify=y, random_state=0
)
search = GridSearchCV(
    make_pipeline(
        NeighborhoodFeatures(),
        SubmersionEmbedder(features="passthrough", random_state=0),
    ),
    {"submersionembedder__a": [0.01, 1, 100]},
    cv=3,
)
models = {
    "SubmersionEmbedder": search,
    "SupergraphClassifier": SupergraphClassifier(random_state=0),
}

print(f"Digits as graphs: {len(X_train)} to train, {len(X_test)} to test.")
print("The first run also compiles the kernels.\n")
print(f"{'model':22}{'accuracy':>10}{'reloaded':>10}{'seconds':>9}", flush=True)
with tempfile.TemporaryDirectory() as folder:
    for name, model in models.items():
        start = time.perf_counter()
        accuracy = model.fit(X_train, y_train).score(X_test, y_test)
        seconds = time.perf_counter() - start
        path = Path(folder, f"{name}.joblib")
        joblib.dump(model, path)
        reloaded = joblib.load(path).score(X_test, y_test)
        print(f"{name:22}{accuracy:10.1%}{reloaded:10.1%}{seconds:9.1f}", flush=True)
print(f"\nThe search chose a = {search.best_params_['submersionembedder__a']}.")
