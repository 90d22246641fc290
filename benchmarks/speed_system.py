"""How cost grows, and what starting up, workers and Ctrl-C cost."""

import _thread
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from functools import partial

import numpy as np
from joblib import parallel_config
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_info

import skgraphembed as ours
from benchmarks._common import peak_megabytes, print_table, timed
from benchmarks.speed_features import blobs, labelled_graphs, point_graphs
from skgraphembed import features, preprocessing
from skgraphembed.datasets import make_graph_classes
from skgraphembed.graph import read_graphs

_FIRST_USE = """
import time, numpy as np
from skgraphembed import *
from skgraphembed import datasets, features, matching, preprocessing
start = time.perf_counter()
X, y = datasets.make_graph_classes(12, n_nodes=12, keep_positions=True, random_state=0)
images = np.pad(np.ones((2, 20, 20)), [(0, 0), (4, 4), (4, 4)])
for graphs in X, [Graph(graph.adjacency) for graph in X]:
    SupergraphClassifier().fit(graphs, y).sample(1)
    Supergraph().fit(graphs).sample(connected=True)
    for solver in "lbfgs", "lm":
        model = SubmersionNeighbors(SubmersionEmbedder(solver=solver))
        model.fit(graphs, y).predict(graphs)
    for method in "auto", "graduated", "relaxation", "seriation", "svd", "nearest":
        matching.match(*graphs[:2], method=method)
GraphRegressor().fit(list(X) * 70, list(y) * 70)
contours = preprocessing.ContourGraph().fit_transform(images)
bags = features.ContourFragments().fit_transform(contours)
features.Codebook(4).fit_transform(bags)
features.OrientationHistogram().fit_transform(images)
features.ProjectionHistogram().fit_transform(images)
for name in "DistanceHistogram", "ShapeContext", "NeighborDistances":
    getattr(features, name)().fit_transform(X)
features.SubtreeHistogram().fit_transform(X)
matching.edit_path(*[Graph(graph.adjacency[:8, :8]) for graph in X[:2]])
chain = np.eye(200, k=1) + np.eye(200, k=-1)
matching.match(chain, chain[:190, :190])
TreeUnionMixture().fit([chain[:n, :n] for n in range(4, 9)])
print(time.perf_counter() - start)
"""


def _seconds_printed(code, **env):
    command = [sys.executable, "-W", "ignore", "-c", code]
    return float(subprocess.check_output(command, env={**os.environ, **env}))


def _growth_cases(scale):
    """Yield an estimator and ten times the samples that are first timed."""
    points, y = point_graphs(3000 // scale, 30)
    graphs, _ = labelled_graphs(len(y), 30)
    images = blobs(len(y), 40)
    yield ours.SubmersionEmbedder(random_state=0), graphs, y
    yield ours.GraphRegressor(), graphs, y
    yield features.GraphFingerprint(), graphs, y
    yield ours.SupergraphClassifier(random_state=0), points, y
    yield preprocessing.GraphConverter(), [g.to_networkx() for g in graphs], y
    yield preprocessing.ProximityGraph(), points, y
    yield preprocessing.ContourGraph(), images, y
    yield preprocessing.KeypointGraph(), images[: len(y) // 10], None
    for step in "DistanceHistogram", "NeighborDistances", "ShapeContext":
        yield getattr(features, step)(), points, y
    for step in "NeighborhoodFeatures", "SubtreeHistogram", "HeatKernelEmbedding":
        yield getattr(features, step)(), graphs, y
    for step in "OrientationHistogram", "ProjectionHistogram":
        yield getattr(features, step)(), images, y
    contours = preprocessing.ContourGraph().fit_transform(images[: len(y) // 3])
    yield features.ContourFragments(), contours, None
    bags = features.DistanceHistogram().fit_transform(points)
    yield features.Codebook(random_state=0), bags, y


def growth(quick):
    rows = []
    for estimator, X, y in _growth_cases(3 if quick else 1):
        costs = []
        for n in len(X) // 10, len(X):
            fit = partial(estimator.fit, X[:n], None if y is None else y[:n])
            use = getattr(estimator, "predict", None) or estimator.transform
            calls = fit, partial(use, X[:n])
            seconds = [timed(call, repeat=3)[1] for call in calls]
            costs.append(seconds + [peak_megabytes(call) for call in calls])
        rows.append([type(estimator).__name__, len(X), *np.divide(*costs[::-1])])
    header = [
        "estimator",
        "samples",
        "fit time",
        "use time",
        "fit memory",
        "use memory",
    ]
    print_table("Cost of ten times the samples, as a multiple", header, rows)


def volume(quick):
    graphs, y = labelled_graphs(10_000 if quick else 100_000, 33)
    model = ours.SubmersionEmbedder(random_state=0)
    fit_memory, seconds = timed(peak_megabytes, partial(model.fit, graphs, y))
    rows = [[f"fit {len(y):,} graphs of 30 nodes", seconds, fit_memory]]
    for n in len(y) // 10, len(y):
        memory, seconds = timed(peak_megabytes, partial(model.predict, graphs[:n]))
        rows.append([f"predict {n:,}", seconds, memory])
    header = ["SubmersionEmbedder", "seconds, traced", "peak MB"]
    print_table("A large collection", header, rows)


def _threads_in_use(*_):
    return max(pool["num_threads"] for pool in threadpool_info())


def _seconds_to_stop(fit, delay):
    # A shell starts its background jobs with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(delay, _thread.interrupt_main)
    start = time.perf_counter()
    timer.start()
    try:
        while True:
            fit()
    except KeyboardInterrupt:
        return time.perf_counter() - start - delay


def workers(quick):
    rows = []
    for kind, keep, n_graphs in ("edges", False, 80), ("positions", True, 800):
        X, y = make_graph_classes(n_graphs, keep_positions=keep, random_state=7)

        def probabilities(n_jobs, X=X, y=y):
            model = ours.SupergraphClassifier(random_state=0, n_jobs=n_jobs)
            return model.fit(X, y).predict_proba(X)

        (one, slow), (two, fast) = (
            timed(probabilities, n_jobs, repeat=2 if quick else 3) for n_jobs in (1, 2)
        )
        np.testing.assert_array_equal(one, two)
        rows.append(
            [f"SupergraphClassifier on {kind}: speed-up of n_jobs=2", slow / fast]
        )

    graphs, y = labelled_graphs(5000, 30)
    embedder = ours.SubmersionEmbedder(random_state=0).fit(graphs[:500], y[:500])
    _, reading = timed(read_graphs, graphs, schema=embedder.schema_, repeat=5)
    _, predicting = timed(embedder.predict, graphs, repeat=3)
    rows.append(["Share of a predict spent reading Graph input", reading / predicting])

    search = GridSearchCV(embedder, {"a": [1]}, scoring=_threads_in_use, cv=2, n_jobs=2)
    with parallel_config(backend="loky"):
        threads = search.fit(graphs[:100], y[:100]).best_score_
    rows.append(
        [f"Threads a worker of GridSearchCV(n_jobs=2), of {os.cpu_count()}", threads]
    )

    for model in (
        embedder,
        ours.SupergraphClassifier(),
        ours.SupergraphClassifier(n_jobs=2),
    ):
        fit = partial(clone(model).fit, graphs, y)
        wait = max(_seconds_to_stop(fit, delay) for delay in (0.3, 1, 3))
        rows.append([f"Seconds for Ctrl-C to stop {model}.fit", wait])
    print_table("Workers and interruptions", ["what", "figure"], rows)


def startup(quick):
    clock = "from time import perf_counter as t; start = t(); {}; print(t() - start)"
    svc = "from sklearn.svm import SVC"
    statements = [
        svc,
        f"{svc}; import skgraphembed",
        f"{svc}; from skgraphembed import *",
    ]
    times = [
        [_seconds_printed(clock.format(statement)) for statement in statements]
        for _ in range(3 if quick else 7)
    ]
    base, *imports = np.min(times, axis=0)
    rows = [
        [f"Share added to importing SVC by `{statement.split('; ')[1]}`", t / base - 1]
        for statement, t in zip(statements[1:], imports, strict=True)
    ]
    with tempfile.TemporaryDirectory() as cache:
        cold, warm = (
            _seconds_printed(_FIRST_USE, NUMBA_CACHE_DIR=cache) for _ in range(2)
        )
    rows.append(["Seconds compiling every kernel", cold - warm])
    rows.append(["Seconds for the same first calls in the next process", warm])
    print_table("Starting up", ["what", "figure"], rows)
