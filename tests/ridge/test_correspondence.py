"""When the order or the ids of the nodes may matter."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose

from skgraphembed import Graph, GraphRegressor, SubmersionEmbedder

both = pytest.mark.parametrize("kind", [SubmersionEmbedder, GraphRegressor])
REGIONS = np.array(
    [f"{side} {lobe}" for side in ("left", "right") for lobe in "abcdef"]
)


def connectomes(n, seed):
    """Correlations of 12 signals; the class says which two are linked."""
    rng, y = np.random.default_rng(seed), np.arange(n) % 2
    signals = rng.standard_normal((n, 12, 60))
    signals[np.arange(n), 2 * y] += signals[np.arange(n), 2 * y + 1]
    return np.stack(list(map(np.corrcoef, signals))), y


def shuffled(matrices, ids=None, n_kept=None):
    rng = np.random.default_rng(0)
    orders = [rng.permutation(n_kept or len(matrix)) for matrix in matrices]
    return [
        Graph(
            matrix[np.ix_(order, order)], node_ids=None if ids is None else ids[order]
        )
        for matrix, order in zip(matrices, orders, strict=True)
    ]


def accuracy(model, X, y):
    return np.mean(model.predict(X).round() == y)


def uses_names(model):
    return "named" in model.view_weights_


@both
def test_connectivity_matrices_are_over_the_same_nodes(kind):
    model = kind().fit(*connectomes(40, 0))
    assert accuracy(model, *connectomes(40, 1)) > 0.9
    with pytest.raises(ValueError, match=r"has 5 nodes.*same 12"):
        model.predict([np.eye(5)])


def test_a_fitted_fingerprint_passes_its_choice_on():
    fingerprint = SubmersionEmbedder().fit(*connectomes(40, 0)).fingerprint_
    again = SubmersionEmbedder(features=fingerprint).fit(*connectomes(40, 2))
    assert again.score(*connectomes(40, 1)) > 0.9


@both
@pytest.mark.parametrize(
    "ids", [REGIONS, np.arange(100, 112)], ids=["names", "numbers"]
)
def test_nodes_are_found_by_their_ids_though_some_are_missing(kind, ids):
    (X, y), (new, _) = connectomes(40, 0), connectomes(40, 1)
    model = kind().fit(shuffled(X[:3], ids, 10) + shuffled(X[3:], ids), y)
    assert accuracy(model, shuffled(new[::-1], ids, 11), y[::-1]) > 0.9


@both
def test_new_graphs_that_share_no_id_get_a_message(kind):
    X, y = connectomes(40, 0)
    model = kind().fit(shuffled(X, REGIONS), y)
    for new in shuffled(X, np.char.upper(REGIONS)), X:
        with pytest.raises(ValueError, match="shares none"):
            model.predict(new)


def sparse_graphs(ids):
    """The classes differ only in which of the nodes have many edges."""
    graphs, y = [], np.arange(120) % 2
    for seed, label in enumerate(y):
        matrix = nx.to_numpy_array(nx.gnp_random_graph(12, 0.25, seed=seed))
        order = np.argsort(matrix.sum(axis=1), kind="stable")[:: 2 * label - 1]
        graphs.append(Graph(matrix[np.ix_(order, order)], node_ids=ids))
    return graphs, y


@both
@pytest.mark.parametrize("pattern", [None, "{}", "n{}", "node_{:02}"])
def test_a_numbering_of_sparse_graphs_is_used_only_on_request(kind, pattern):
    X, y = sparse_graphs(pattern and [pattern.format(i) for i in range(12)])
    model = kind().fit(X[:80], y[:80])
    renumbered = shuffled([graph.adjacency.toarray() for graph in X[80:]])
    method = getattr(model, "predict_proba", model.predict)
    assert_allclose(method(renumbered), method(X[80:]), atol=1e-6)
    for option in "index", "ids":
        model = kind(correspondence=option).fit(X[:80], y[:80])
        assert accuracy(model, X[80:], y[80:]) > 0.9


@both
def test_names_are_used_in_sparse_graphs_too_unless_refused(kind):
    X, y = sparse_graphs(REGIONS)
    assert accuracy(kind().fit(X[:80], y[:80]), X[80:], y[80:]) > 0.9
    assert not uses_names(kind(correspondence="none").fit(X, y))


@both
def test_a_correspondence_that_tells_nothing_is_left_out(kind):
    X, y = connectomes(40, 0)
    assert not uses_names(kind().fit(shuffled(X), y))
    alike = connectomes(80, 0)[0][::2]
    assert not uses_names(kind().fit(alike * (1 + 2 * y[:, None, None]), y))
