"""Stray graphs that dwarf the others must not change what is learned of those."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose

from skgraphembed import (
    GraphOutlierDetector,
    Supergraph,
    SupergraphClassifier,
    SupergraphMixture,
    as_graphs,
)
from skgraphembed.datasets import make_graph_classes
from skgraphembed.supergraph import _em
from skgraphembed.supergraph._model_selection import find_outsized

pytestmark = pytest.mark.filterwarnings("ignore:.*is not learned from")


def classes(n_graphs, n_nodes):
    return make_graph_classes(
        n_graphs, n_classes=2, n_nodes=n_nodes, keep_positions=True, random_state=0
    )


@pytest.mark.parametrize(
    ("kind", "method"),
    [
        (Supergraph, "score_samples"),
        (SupergraphMixture, "score_samples"),
        (SupergraphClassifier, "predict_log_proba"),
    ],
)
def test_an_outsized_graph_changes_nothing(kind, method):
    (X, y), (large, _) = classes(20, 8), classes(1, 60)
    clean = kind(random_state=0).fit(X, y)
    with pytest.warns(UserWarning, match=f"graph of {large[0].n_nodes} nodes"):
        mixed = kind(random_state=0).fit([*large, *X], [0, *y])
    assert_allclose(getattr(mixed, method)(X), getattr(clean, method)(X))


def test_the_detector_finds_an_outsized_graph():
    X = [*classes(1, 60)[0], *classes(20, 8)[0]]
    assert GraphOutlierDetector(random_state=0).fit_predict(X)[0] == -1


def test_a_later_batch_is_set_against_the_model():
    (small, y), (large, _) = classes(8, 8), classes(8, 60)
    batch = [large[0], *small[:3]], [0] * 4
    for first, n_counted in (small, 11), (large, 12):
        model = SupergraphClassifier(random_state=0).partial_fit(first, y, [0, 1])
        assert model.partial_fit(*batch)._calibrator.class_count.sum() == n_counted


@pytest.mark.parametrize(
    ("sizes", "params", "expected"),
    [
        ([50, 9, 10], {}, [0]),
        ([9, 900, 50, 10, 8], {}, [1, 2]),
        ([9, 10, 40], {}, []),
        ([9, 20, 80], {}, []),
        ([9, 50], {}, []),
        ([9, 9, 9, 50, 50], {}, []),
        ([9, 10, 50], {"n_components": 3}, []),
        ([9, 10, 50], {"correspondence": "index"}, []),
    ],
)
def test_a_graph_is_outsized_if_none_comes_near_its_size(sizes, params, expected):
    graphs = as_graphs([nx.path_graph(n) for n in sizes])
    found = find_outsized(graphs, {"correspondence": "auto"} | params)
    assert np.sort(found).tolist() == expected


@pytest.mark.parametrize("clustering", [False, True])
@pytest.mark.parametrize("n_large", [1, 2])
def test_supergraphs_make_room_for_large_graphs_but_not_for_just_one(
    n_large, clustering, monkeypatch
):
    def spy(statistics, *rest):
        widths.append(statistics.m)
        return estimate(statistics, *rest)

    widths, estimate = [], _em.estimate
    monkeypatch.setattr(_em, "estimate", spy)
    X = [nx.wheel_graph(6)] * 8 + [nx.ladder_graph(30)] * n_large
    mixture = SupergraphMixture(2 if clustering else 1, random_state=0).fit(X)
    assert max(widths) >= 60 if n_large > 1 else max(widths) <= 4 * 6
    counts = [part._statistics.n_graphs[0] for part in mixture.supergraphs_]
    assert sum(counts) == {1: 8, 2: 10}[n_large]
