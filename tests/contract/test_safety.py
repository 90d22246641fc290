"""Models survive interruptions, other processes, clusters and read-only disks."""

import copy
import os
import pickle
import pickletools
import shutil
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV

import skgraphembed
from skgraphembed._utils import _persistence
from skgraphembed.datasets import make_graph_classes
from tests.contract.registry import (
    ESTIMATORS,
    assert_same,
    fitted,
    make,
    outputs,
    samples,
)

every = pytest.mark.parametrize("name", ESTIMATORS)
PACKAGE = Path(skgraphembed.__file__).parent


def run_python(code, cwd, **env):
    path = os.pathsep.join([str(cwd), *sys.path])
    env = {**os.environ, "PYTHONPATH": path, **env}
    return subprocess.check_output(
        [sys.executable, "-c", code], cwd=cwd, env=env, text=True
    )


def test_every_model_predicts_the_same_in_a_new_process(tmp_path):
    models = {name: (fitted(name), samples(name, seed=1)[0]) for name in ESTIMATORS}
    joblib.dump(models, tmp_path / "models.joblib")
    code = (
        "import joblib\n"
        "from tests.contract.registry import outputs\n"
        "models = joblib.load('models.joblib', mmap_mode='r')\n"
        "joblib.dump({k: outputs(*v) for k, v in models.items()}, 'outputs.joblib')"
    )
    run_python(code, tmp_path)
    for name, result in joblib.load(tmp_path / "outputs.joblib").items():
        assert_same(result, outputs(*models[name]), 1e-12)


@every
def test_a_pickle_holds_no_graph_and_no_code(name):
    words = {
        word
        for _, word, _ in pickletools.genops(pickle.dumps(fitted(name)))
        if isinstance(word, str)
    }
    assert name in words
    assert not {word for word in words if word.startswith(("numba", "networkx"))}
    assert "Graph" not in words or name == "SubmersionNeighbors"


@every
def test_a_pickle_from_a_newer_format_is_refused(name, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(_persistence, "FORMAT_VERSION", 99)
        saved = pickle.dumps(fitted(name))
    with pytest.raises(ValueError, match=r"saved in format 99.*Upgrade"):
        pickle.loads(saved)


@every
def test_an_interrupted_fit_leaves_the_model_as_it_was(name):
    X, y = samples(name, seed=1)
    X, y = X[:10], y[:10]

    def fit(model, stop_at):
        """Press Ctrl-C at the given call of one of our functions; count the calls."""
        calls = 0

        def count(frame, event, arg):
            nonlocal calls
            code = frame.f_code
            if code.co_filename.startswith(str(PACKAGE)) and code.co_name[0] != "<":
                calls += 1
                if calls == stop_at:
                    raise KeyboardInterrupt

        previous = sys.gettrace()
        sys.settrace(count)
        try:
            getattr(model, method)(X, y)
        finally:
            sys.settrace(previous)
        return calls

    for method in [m for m in ("fit", "partial_fit") if hasattr(ESTIMATORS[name], m)]:
        model = copy.deepcopy(fitted(name))
        before = joblib.hash(model)
        getattr(copy.deepcopy(model), method)(X, y)  # fills the caches
        total = fit(copy.deepcopy(model), None)
        for stop_at in total // 2, total - 1:
            with pytest.raises(KeyboardInterrupt):
                fit(model, stop_at)
            assert joblib.hash(model) == before


def test_the_package_runs_where_nothing_can_be_cached(tmp_path):
    # Even root cannot make a folder where a file has its name.
    copied = tmp_path / "skgraphembed"
    shutil.copytree(PACKAGE, copied, ignore=shutil.ignore_patterns("__pycache__"))
    for init in copied.rglob("__init__.py"):
        init.with_name("__pycache__").touch()
    blocked = str(copied / "__pycache__" / "home")
    code = (
        "import skgraphembed\n"
        "X, y = [[0.0], [0.1], [5.0], [5.1]], [0, 0, 1, 1]\n"
        "print(skgraphembed.__file__)\n"
        "print(skgraphembed.SubmersionEmbedder().fit(X, y).predict(X))"
    )
    names = ["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"]
    printed = run_python(code, tmp_path, **dict.fromkeys(names, blocked))
    assert printed.splitlines() == [str(copied / "__init__.py"), "[0 0 1 1]"]
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.filterwarnings("ignore:Sending large graph")
def test_a_dask_cluster_gives_the_same_results():
    distributed = pytest.importorskip("distributed")
    X, y = make_graph_classes(120, n_classes=2, n_nodes=30, random_state=0)

    def results():
        grid = {"a": [0.01, 100]}
        search = GridSearchCV(make("SubmersionEmbedder"), grid, cv=2, n_jobs=2)
        return search.fit(X, y).cv_results_["mean_test_score"]

    def supergraph():
        return make("Supergraph", n_jobs=2, max_iter=2).fit(X[y == 0]).edge_probability_

    expected = results(), supergraph()
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        for job, local in zip((results, supergraph), expected, strict=True):
            done = cluster.scheduler.n_tasks
            np.testing.assert_array_equal(job(), local)
            assert client.scheduler_info()["workers"]
            assert cluster.scheduler.n_tasks > done
