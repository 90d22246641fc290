"""The memory that work takes is bounded by bytes, however large the graphs are."""

import numpy as np
import pytest
from scipy import sparse

from benchmarks._common import peak_megabytes, permute
from skgraphembed import Graph
from skgraphembed._utils import _parallel
from skgraphembed.features._fingerprint import _chunk, _terms
from tests.contract.registry import assert_same, fitted, make, outputs, samples


def wide_rings(n_graphs):
    rng, ring = np.random.default_rng(0), sparse.eye_array(200, k=1)
    return [Graph(ring + ring.T, features=rng.random((200, 100)))] * n_graphs


@pytest.mark.parametrize(
    "name", ["GraphRegressor", "SubmersionEmbedder", "SubtreeHistogram"]
)
def test_ten_times_the_graphs_take_little_more_room_to_score(name, monkeypatch):
    monkeypatch.setattr(_parallel, "CHUNK_BYTES", 500_000)
    X = wide_rings(30)
    model = make(name).fit([*X[:2], *samples_like(X[0])], [0, 0, 1, 1])
    outputs(model, X[:1])
    few, many = (peak_megabytes(lambda n=n: outputs(model, X[:n])) for n in (3, 30))
    assert many < 2 * few


def samples_like(graph):
    return [Graph(graph.adjacency, features=graph.features + k) for k in (1, 2)]


@pytest.mark.parametrize("name", ["GraphFingerprint", "NeighborhoodFeatures"])
def test_small_chunks_and_parts_learn_the_same(name, monkeypatch):
    X, y = samples(name)
    expected = outputs(fitted(name), X)
    monkeypatch.setattr(_parallel, "CHUNK_BYTES", 1)
    monkeypatch.setattr(_terms, "_SORTED_TERMS", 1000)
    assert_same(outputs(make(name).fit(X, y), X), expected, 1e-6)


def test_a_survey_of_sampled_nodes_ignores_their_order(monkeypatch):
    monkeypatch.setattr(_chunk, "_SURVEYED_VALUES", 5000)
    X, order = samples_like(*wide_rings(1)), np.random.default_rng(0).permutation(200)
    first, second = (
        outputs(make("GraphFingerprint").fit(graphs), X)
        for graphs in (X, [permute(graph, order) for graph in X])
    )
    assert_same(first, second, 1e-6)
