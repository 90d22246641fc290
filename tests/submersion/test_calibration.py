import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss

from skgraphembed import SubmersionEmbedder
from skgraphembed.submersion._calibration import with_winners
from tests.submersion.helper import bags, clouds, labelled_graphs

KINDS = {
    "graphs": (labelled_graphs, "auto"),
    "bags": (bags, "auto"),
    "plain bags": (bags, "passthrough"),
    "table": (lambda n, seed: clouds(n, 30, seed=seed), "auto"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_random_labels_get_the_priors(kind):
    make, features = KINDS[kind]
    for seed in range(3):
        X, y = (
            make(450, seed=seed)[0],
            np.random.default_rng([seed, 1]).integers(2, size=450),
        )
        model = SubmersionEmbedder(features=features).fit(X[:150], y[:150])
        assert log_loss(y[150:], model.predict_proba(X[150:])) < 0.72


@pytest.mark.parametrize("features", ["auto", "passthrough"])
def test_bags_get_their_true_probabilities(features):
    (X, y), (new, _) = bags(600, apart=0.4), bags(600, seed=1, apart=0.4)
    truth = softmax(
        0.4 * np.array([graph.features.sum(0)[:3] for graph in new]), axis=1
    )
    model = SubmersionEmbedder(features=features).fit(X, y)
    assert log_loss(y, model.predict_proba(new)) < 1.08 * log_loss(y, truth)


def test_rows_of_a_rare_class_are_calibrated_as_well_as_by_a_wrapper():
    rng = np.random.default_rng(0)
    y = rng.random(6000) < 0.1
    X = rng.standard_normal((6000, 25)) + 1.5 * np.outer(y, np.eye(25)[0])
    proba, wrapped = (
        model.fit(X[:3000], y[:3000]).predict_proba(X[3000:])[:, 1]
        for model in (
            SubmersionEmbedder(),
            CalibratedClassifierCV(SubmersionEmbedder()),
        )
    )
    assert log_loss(y[3000:], proba) < 1.05 * log_loss(y[3000:], wrapped)
    assert proba.mean() == pytest.approx(0.1, abs=0.015)


@pytest.mark.parametrize("vote", ["majority", "mean", "product"])
def test_calibration_changes_no_prediction(vote):
    train, (new, _) = bags(apart=0.3), bags(300, seed=1, apart=0.3)
    calibrated, raw = (
        SubmersionEmbedder(vote=vote, calibrate=x).fit(*train) for x in (True, False)
    )
    assert_array_equal(calibrated.predict(new), raw.predict(new))
    assert not np.allclose(
        calibrated.predict_proba(new), raw.predict_proba(new), atol=0.1
    )


@given(st.integers(2, 6), st.integers(0, 999))
def test_a_winner_gets_the_nearest_probabilities_in_which_it_wins(n_classes, seed):
    proba = np.random.default_rng(seed).dirichlet(np.ones(n_classes))
    constraints = [
        {"type": "eq", "fun": lambda p: p.sum() - 1},
        {"type": "ineq", "fun": lambda p: p[0] - p[1:]},
    ]
    nearest = minimize(
        lambda p: ((p - proba) ** 2).sum(), proba, constraints=constraints, tol=1e-12
    )
    (moved,) = with_winners(proba[None], np.array([0]))
    assert moved[0] > moved[1:].max()
    assert_allclose(moved, nearest.x, atol=1e-4)
