"""The alignment engine runs with one BLAS thread, and gives the others back."""

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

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
