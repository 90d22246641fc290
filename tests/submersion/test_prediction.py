import tracemalloc

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from scipy.stats import norm

from skgraphembed import Graph, SubmersionEmbedder
from skgraphembed.features import DistanceHistogram
from skgraphembed.submersion._votes import pool_votes
from tests.submersion.helper import bags, clouds


@pytest.fixture(scope="module")
def model():
    return SubmersionEmbedder(5, max_iter=5).fit(*bags())


def test_node_embeddings_are_the_mixture_of_the_centred_maps():
    X, y = bags()
    model = SubmersionEmbedder(5, max_iter=5, features="passthrough").fit(X, y)
    centered = X[0].features - np.mean([graph.features for graph in X], axis=(0, 1))
    posterior = model.predict_proba_nodes(X[:1])[0]
    expected = np.einsum("nc,ckf,nf->nk", posterior, model.submersions_, centered)
    assert_allclose(model.transform_nodes(X[:1])[0], expected, atol=1e-4)
    assert_allclose(model.transform(X[:1])[0], expected.mean(axis=0), atol=1e-4)


def test_posteriors_and_scores_are_those_of_the_papers_densities():
    X, y = clouds(apart=2)
    model = SubmersionEmbedder(2, bandwidth=0.7, temperature=1, max_iter=2)
    model.set_params(calibrate=False).fit(X, y)
    logs = np.transpose(
        [
            np.log(norm.pdf((X[:, None] - X[y == c]) @ F.T, scale=0.7).mean(1)).sum(1)
            for c, F in enumerate(model.submersions_)
        ]
    )
    assert np.abs(model.predict_proba(X) - softmax(logs, axis=1)).mean() < 0.005
    assert np.abs(model.score_samples(X) - logs.max(axis=1)).mean() < 0.03


def test_the_three_votes():
    posterior = np.array([[0.6, 0.4], [0.6, 0.4], [0.01, 0.99], [0.7, 0.3], [0.1, 0.9]])
    offsets, empty = np.array([0, 3, 3, 5]), np.array([0.2, 0.8])
    majority, mean, product = (
        pool_votes(posterior, offsets, vote, empty)
        for vote in ("majority", "mean", "product")
    )
    assert_allclose(mean[:, 0], [1.21 / 3, 0.2, 0.4])
    assert_allclose(majority[:, 0], [(4 / 3 + 1.21 / 3) / 3, 0.2, 0.45])
    assert_allclose(product[:, 0], [0.0036 / 0.162, 0.2, 0.07 / 0.34])


def test_the_prediction_has_the_most_node_votes(model):
    X, _ = bags(apart=0.3, seed=1)
    for label, nodes in zip(
        model.predict(X), model.predict_proba_nodes(X), strict=True
    ):
        votes = np.bincount(nodes.argmax(axis=1), minlength=3)
        assert votes[label] == votes.max()


def test_far_points_score_low_and_get_the_priors():
    X, y = clouds(width=3, apart=4)
    model = SubmersionEmbedder(max_iter=5).fit(X, y == 0)
    far = np.array([[50, 50, 50], [1e6, 0, 0], [-30, 4, 40]])
    assert model.score_samples(far).max() < model.score_samples(X).min()
    assert_allclose(model.predict_proba(far), [[2 / 3, 1 / 3]] * 3, atol=0.02)


def test_doubt_begins_below_the_density_of_rare_training_nodes():
    X, y = clouds(9000, width=6, apart=4)
    X[np.random.default_rng(0).random(9000) < 0.1] *= 30
    model = SubmersionEmbedder(max_iter=0, bandwidth=0.1).fit(X, y)
    rare = np.quantile(model.score_samples(X), 0.02)
    assert model._model.background < rare


def test_graphs_without_nodes_get_empty_and_finite_output(model):
    for X in ([Graph()], [Graph(), bags()[0][0]]):
        assert model.transform_nodes(X)[0].shape == (0, 5)
        assert model.predict_proba_nodes(X)[0].shape == (0, 3)
        assert_allclose(model.predict_proba(X)[0], 1 / 3)
        assert np.isfinite(model.score_samples(X)).all()


def test_prediction_memory_does_not_grow_with_the_batch(model):
    def peak(X):
        tracemalloc.start()
        model.predict(X)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    graph = Graph(features=clouds(30, 4)[0])
    model.predict([graph])
    # The output, and the list of samples, take a few numbers for each graph.
    assert peak([graph] * 3000) - peak([graph] * 300) < 2700 * 100


def test_an_error_names_a_graph_beyond_the_first_chunk(model):
    X = bags()[0] * 4
    X[200] = Graph(features=np.ones((2, 9)))
    with pytest.raises(ValueError, match=r"X\[200\] has features with 9 columns"):
        model.predict(X)


@pytest.fixture(scope="module")
def matcher():
    """As in the paper, each model graph is a class."""
    points = np.random.default_rng(0).random((4, 30, 2))
    model = SubmersionEmbedder(features=DistanceHistogram(), max_iter=3)
    return model.fit(points, list("abcd")), points


@pytest.mark.parametrize("label", [None, "a"])
def test_match_finds_a_planted_permutation_in_the_callers_ids(matcher, label):
    model, points = matcher
    order = np.random.default_rng(1).permutation(30)
    source = Graph(
        positions=3 * points[2, order, ::-1], node_ids=[f"n{i}" for i in order]
    )
    result = model.match(source, points[2], label=label)
    assert dict(result.pairs) == {f"n{i}": i for i in range(30)}
    assert_allclose(result.confidence, 1)
    assert result.score == pytest.approx(0)


def test_match_uses_the_map_of_the_targets_class(matcher):
    model, points = matcher
    scores = [model.match(points[0], points[2], label=x).score for x in "abcd"]
    assert len(set(scores)) == 4
    assert model.match(points[0], points[2]).score == scores[2]


def test_match_is_many_to_one_on_request(matcher):
    model, points = matcher
    assert len(model.match(points[0], points[0, :20]).unmatched_source) == 10
    nearest = model.match(points[0], points[0, :20], one_to_one=False)
    assert_array_equal(nearest.index_pairs[:, 0], np.arange(30))
    assert model.match(points[0], Graph(), one_to_one=False).pairs == []


def test_match_refuses_what_it_cannot_do(matcher):
    model, points = matcher
    with pytest.raises(ValueError, match="label must be one of"):
        model.match(points[0], points[1], label="z")
    with pytest.raises(ValueError, match="target has no positions"):
        model.match(points[0], nx.path_graph(3))
    with pytest.raises(ValueError, match=r"source has 30 nodes.*max_nodes=10"):
        model.match(points[0], points[1], max_nodes=10)
