import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skgraphembed import SubmersionEmbedder, SubmersionNeighbors
from tests.submersion.helper import bags, clouds

X, y = clouds(50, n_classes=5)
QUERIES, _ = clouds(40, n_classes=5, seed=1)


def fitted(**parameters):
    return SubmersionNeighbors(SubmersionEmbedder(max_iter=2), **parameters).fit(X, y)


def test_with_all_classes_it_is_nearest_neighbours_in_the_embedding():
    model = fitted(n_candidates=None, n_neighbors=4)
    plain = KNeighborsClassifier(4).fit(model.embedding_, y)
    embedded = model.embedder_.transform(QUERIES)
    assert_allclose(model.kneighbors(QUERIES), plain.kneighbors(embedded))
    assert_allclose(model.kneighbors(), plain.kneighbors())
    assert_allclose(model.predict_proba(QUERIES), plain.predict_proba(embedded))


@pytest.mark.parametrize(
    ("n_candidates", "k", "n_searched"), [(1, 10, 1), (3, 2, 3), (1, 11, 2), (2, 35, 4)]
)
def test_the_likeliest_classes_are_searched_and_widened(n_candidates, k, n_searched):
    model = fitted(n_candidates=n_candidates)
    rankings = np.argsort(
        -model.embedder_.predict_proba(QUERIES), axis=1, kind="stable"
    )
    embedded = model.embedder_.transform(QUERIES)
    found = model.kneighbors(QUERIES, k, return_distance=False)
    for query, ranking, indices in zip(embedded, rankings, found, strict=True):
        distances = np.linalg.norm(model.embedding_ - query, axis=1)
        distances[~np.isin(y, ranking[:n_searched])] = np.inf
        assert_array_equal(indices, distances.argsort()[:k])


def test_a_training_graph_does_not_count_among_its_own_candidates():
    distances, indices = fitted(n_candidates=1).kneighbors(n_neighbors=10)
    assert np.isfinite(distances).all()
    assert (indices != np.arange(50)[:, None]).all()


def test_a_generator_of_graphs_retrieves_itself():
    graphs, labels = bags()
    model = SubmersionNeighbors().fit(iter(graphs), labels)
    assert_array_equal(model.kneighbors(iter(graphs))[1][:, 0], np.arange(60))


def test_the_embedder_may_be_a_pipeline_that_returns_data_frames():
    embedder = make_pipeline(StandardScaler(), SubmersionEmbedder(max_iter=2))
    model = SubmersionNeighbors(embedder.set_output(transform="pandas")).fit(X, y)
    assert model.score(X, y) == 1


def test_impossible_requests_are_refused():
    with pytest.raises(ValueError, match=r"n_neighbors .* <= 49"):
        fitted().kneighbors(n_neighbors=50)
    with pytest.raises(ValueError, match="n_candidates"):
        fitted(n_candidates=0)
    with pytest.raises(TypeError, match="embedder must have"):
        SubmersionNeighbors(StandardScaler()).fit(X, y)
