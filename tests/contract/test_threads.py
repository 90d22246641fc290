"""Our work runs with one BLAS thread, and gives the others back."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sklearn.preprocessing import FunctionTransformer
from threadpoolctl import threadpool_info, threadpool_limits

from skgraphembed._utils import one_blas_thread
from skgraphembed.features import NeighborhoodFeatures
from skgraphembed.matching import _engine, match
from tests.contract.registry import make, outputs, samples


def blas_threads():
    return {x["num_threads"] for x in threadpool_info() if x["user_api"] == "blas"}


def fit_and_score(name):
    X, y = samples(name)
    return lambda: outputs(make(name).fit(X[:6], y[:6]), X[:2])


@pytest.mark.parametrize(
    "task",
    [
        lambda: match(*samples("Supergraph")[0][:2]),
        fit_and_score("Supergraph"),
        fit_and_score("SupergraphClassifier"),
    ],
)
def test_blas_is_held_to_one_thread_and_then_released(task, monkeypatch):
    seen, align = set(), _engine.align

    def watched(*args, **kwargs):
        seen.update(blas_threads())
        return align(*args, **kwargs)

    monkeypatch.setattr(_engine, "align", watched)
    with threadpool_limits(2):
        before = blas_threads()
        task()
        assert (seen, blas_threads()) == ({1}, before)


def test_a_step_of_the_embedder_runs_with_one_thread_in_fit_and_in_predict():
    def watched(graphs):
        seen.append(blas_threads())
        return NeighborhoodFeatures().fit_transform(graphs)

    (X, y), seen = samples("SubmersionEmbedder"), []
    model = make("SubmersionEmbedder", features=FunctionTransformer(watched))
    with threadpool_limits(2):
        model.fit(X, y)
        n_in_fit = len(seen)
        model.predict(X)
    assert 0 < n_in_fit < len(seen)
    assert all(threads == {1} for threads in seen)


def test_a_nested_holder_may_borrow_the_threads_but_another_thread_may_not():
    def borrow():
        with one_blas_thread() as n_threads:
            return n_threads

    with threadpool_limits(2), ThreadPoolExecutor(1) as other:
        before = min(blas_threads())
        with one_blas_thread():
            assert (borrow(), other.submit(borrow).result()) == (before, 1)
