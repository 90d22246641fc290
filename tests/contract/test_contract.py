"""What scikit-learn expects of an estimator, for every estimator, on graphs."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import (
    GridSearchCV,
    TunedThresholdClassifierCV,
    cross_val_predict,
)
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks
from threadpoolctl import threadpool_limits

from skgraphembed import Graph, SubmersionEmbedder, as_graphs
from skgraphembed._utils import _parallel, chunk_slices
from tests.contract.registry import (
    ESTIMATORS,
    METHODS,
    N_SAMPLES,
    ON_GRAPHS,
    ON_IMAGES,
    assert_same,
    column,
    fitted,
    make,
    outputs,
    plain,
    samples,
)

every = pytest.mark.parametrize("name", ESTIMATORS)
CLASSIFIERS = [name for name in ESTIMATORS if is_classifier(make(name))]
TRANSFORMERS = [name for name in ESTIMATORS if hasattr(make(name), "transform")]


def having(parameter):
    names = [name for name in ESTIMATORS if parameter in make(name).get_params(False)]
    return pytest.mark.parametrize("name", names)


def returns_graphs(name):
    return isinstance(fitted(name).transform(samples(name)[0][:1])[0], Graph)


def mean_score(model, X, y):
    return model.score_samples(X).mean()


def test_the_suite_finds_the_estimators():
    assert {"SubmersionEmbedder", "Supergraph", "Codebook"} | ON_IMAGES < set(
        ESTIMATORS
    )


@every
def test_parameters_follow_the_conventions(name):
    for check in (
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_set_params,
    ):
        check(name, ESTIMATORS[name]())
    assert repr(clone(fitted(name))) == repr(make(name))


@every
def test_an_unfitted_estimator_says_so(name):
    for method in METHODS:
        if hasattr(make(name), method):
            with pytest.raises(NotFittedError):
                getattr(make(name), method)(samples(name)[0])


@every
def test_every_parameter_is_checked(name):
    X, y = samples(name)
    for parameter in set(make(name).get_params(False)) - {"verbose", "n_jobs"}:
        with pytest.raises((ValueError, TypeError), match=f"{parameter}|seed"):
            make(name).set_params(**{parameter: np.nan}).fit(X, y)


@every
def test_a_refit_repeats_the_first_and_changes_no_input(name):
    X, y = samples(name)
    X = as_graphs(X) if name in ON_GRAPHS else X
    before = joblib.hash(copy.deepcopy(X))
    estimator = make(name).fit(*samples(name, seed=1)).fit(X, y)
    state = joblib.hash(estimator)
    assert_same(outputs(estimator, X), outputs(fitted(name), samples(name)[0]))
    assert joblib.hash(copy.deepcopy(X)) == before
    assert joblib.hash(estimator) == state


@every
def test_a_result_does_not_depend_on_its_batch(name):
    X = samples(name, seed=1)[0][:5]
    together = outputs(fitted(name), X)
    assert_same([outputs(fitted(name), [x])[0] for x in X], together, 1e-9)
    assert_same(outputs(fitted(name), X[::-1])[::-1], together, 1e-9)


@having("n_jobs")
def test_workers_and_progress_bars_change_nothing(name, capsys, monkeypatch):
    X, y = samples(name)
    in_one_chunk = outputs(fitted(name), X)
    # These few samples would make one chunk, which needs no workers.
    monkeypatch.setattr(
        _parallel, "chunk_slices", lambda n, size: chunk_slices(n, min(size, 8))
    )
    monkeypatch.setattr(_parallel, "Parallel", pools := Mock(wraps=_parallel.Parallel))
    expected = outputs(make(name).fit(X, y), X)
    assert_same(expected, in_one_chunk, 1e-9)
    assert capsys.readouterr().err == ""
    assert not pools.called

    model = make(name, n_jobs=2, verbose=1).fit(X, y)
    pools.reset_mock()
    assert_same(outputs(model, X), expected)
    assert "%|" in capsys.readouterr().err
    assert {call.kwargs["n_jobs"] for call in pools.call_args_list} == {2}


@every
def test_the_number_of_blas_threads_changes_nothing(name):
    X, y = samples(name)
    results = []
    for n_threads in 1, 2:
        with threadpool_limits(n_threads):
            results.append(outputs(make(name).fit(X, y), X))
    assert_same(*results, 1e-9)


@every
def test_one_model_serves_several_threads(name):
    batches = [samples(name, seed)[0][:4] for seed in range(4)]
    model = fitted(name)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda X: outputs(model, X), batches))
    for X, result in zip(batches, results, strict=True):
        assert_same(result, outputs(model, X))


@pytest.mark.parametrize("name", TRANSFORMERS)
def test_fit_transform_is_fit_then_transform_even_for_a_generator(name):
    X, y = samples(name)
    expected = plain(fitted(name).transform(X))
    assert_same(plain(make(name).fit_transform(iter(X), y)), expected, 1e-9)


@pytest.mark.parametrize("name", TRANSFORMERS)
def test_set_output_gives_named_columns_for_tables_only(name):
    X = samples(name)[0][:3]
    expected = fitted(name).transform(X)
    step = copy.deepcopy(fitted(name)).set_output(transform="pandas")
    if sparse.issparse(expected):
        step.set_params(sparse_output=False)
        assert_array_equal(step.transform(X), expected.toarray())
        assert_array_equal(step.transform(X).columns, step.get_feature_names_out())
    elif returns_graphs(name):
        assert_same(plain(step.transform(X)), plain(expected))
    else:
        table = step.transform(X)
        assert isinstance(table, pd.DataFrame)
        assert_array_equal(table.columns, step.get_feature_names_out())
        assert_array_equal(table, expected)


@pytest.mark.parametrize("name", TRANSFORMERS)
def test_pandas_output_keeps_the_index(name):
    X = pd.DataFrame(column(samples(name)[0][:3]), index=[7, 2, 5])
    step = copy.deepcopy(fitted(name))
    if "sparse_output" in step.get_params():
        step.set_params(sparse_output=False)
    with config_context(transform_output="pandas"):
        assert step.transform(X).index.tolist() == [7, 2, 5]
    assert step.set_output(transform="pandas").transform(X).index.tolist() == [7, 2, 5]


def test_columns_from_graphs_join_their_own_rows():
    X = samples("Codebook")[0]
    frame = pd.DataFrame({"graph": as_graphs(X), "row": range(len(X))}).iloc[::-1]
    words = make_pipeline(make("NeighborhoodFeatures"), make("Codebook"))
    step = make_column_transformer((words, "graph"), remainder="passthrough")
    expected = step.fit_transform(frame)
    assert_array_equal(
        step.set_output(transform="pandas").fit_transform(frame), expected
    )


@every
def test_a_grid_search_in_two_processes_pickles(name):
    X, y = samples(name)
    steps, scoring = [make(name)], None
    if name not in CLASSIFIERS and name in TRANSFORMERS:
        steps.append(SubmersionEmbedder(max_iter=2, random_state=0))
    elif name not in [*CLASSIFIERS, "GraphRegressor"]:
        scoring = mean_score
    search = GridSearchCV(
        make_pipeline(*steps),
        {"verbose": [False]},
        scoring=scoring,
        cv=2,
        n_jobs=2,
        error_score="raise",
    ).fit(X, y)
    serial = clone(search).set_params(n_jobs=1, refit=False).fit(X, y)
    assert search.best_score_ == pytest.approx(serial.best_score_, rel=1e-6)
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_probabilities_agree_with_predictions(name):
    X, y = samples(name, seed=1)
    model = fitted(name)
    probability = model.predict_proba(X)
    assert_allclose(probability.sum(axis=1), 1)
    assert_array_equal(model.classes_[probability.argmax(axis=1)], model.predict(X))
    assert model.score(X, y) == 1
    if hasattr(model, "predict_log_proba"):
        assert_allclose(np.exp(model.predict_log_proba(X)), probability, atol=1e-12)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_classifiers_work_inside_meta_estimators(name):
    X, y = samples(name)
    pair = [("a", make(name)), ("b", make("SubmersionEmbedder"))]
    assert np.mean(cross_val_predict(make(name), X, y, cv=2) == y) > 0.9
    for model in (
        CalibratedClassifierCV(make(name), cv=2),
        VotingClassifier(pair, voting="soft"),
        StackingClassifier(pair, cv=2),
    ):
        assert model.fit(X, y).score(X, y) > 0.9
    bagging = BaggingClassifier(make(name), n_estimators=2, random_state=0)
    assert bagging.fit(column(X), y).score(column(X), y) > 0.9


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_classifiers_learn_several_outputs_in_a_wrapper(name):
    (X, y), (new, truth) = samples(name), samples(name, seed=1)
    model = MultiOutputClassifier(make(name)).fit(X, np.c_[y == "no", y == "yes"])
    assert_array_equal(model.predict(new), np.c_[truth == "no", truth == "yes"])
    assert [p.shape for p in model.predict_proba(new)] == [(N_SAMPLES, 2)] * 2


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_tuned_threshold_finds_a_class_that_is_never_the_likelier(name):
    X = [graph for seed in range(10) for graph in samples(name, seed)[0]]
    y = np.arange(len(X)) % 6 == 1  # a third of the ovals, and none of the circles
    graded = make(name, n_neighbors=30)  # One neighbour gives only 0 or 1.
    model = TunedThresholdClassifierCV(graded, cv=3).fit(X, y)
    assert model.best_threshold_ < 0.5
    assert balanced_accuracy_score(y, model.predict(X)) > 0.7


def test_a_cached_pipeline_gives_data_frames(tmp_path):
    X, y = samples("Codebook")
    steps = [make("DistanceHistogram"), make("Codebook"), StandardScaler()]
    pipeline = make_pipeline(*steps, LogisticRegression(), memory=str(tmp_path))
    pipeline.set_output(transform="pandas")
    X = as_graphs(X)
    assert pipeline.fit(X, y).score(X, y) > 0.9
    entries = len(list(tmp_path.rglob("output.pkl")))
    assert pipeline.fit(X, y)[:-1].transform(X).shape == (N_SAMPLES, 6)
    assert len(list(tmp_path.rglob("output.pkl"))) == entries
    assert len(pipeline[:-1].get_feature_names_out()) == 6
