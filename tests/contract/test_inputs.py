"""Inputs that users really bring, through every estimator that takes graphs."""

import copy
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from skgraphembed import Graph, as_graphs
from tests.contract.registry import (
    ESTIMATORS,
    METHODS,
    ON_GRAPHS,
    assert_finite,
    assert_same,
    fitted,
    make,
    outputs,
    samples,
)
from tests.strategies import awkward_graphs
from tests.supergraph.planted import correlations

CLASSIFIERS = ["SubmersionEmbedder", "SubmersionNeighbors", "SupergraphClassifier"]
# These two take trees and contours only.
ON_ANY_GRAPH = sorted(set(ON_GRAPHS) - {"TreeUnionMixture", "ContourFragments"})
ON_ADJACENCY = [
    *CLASSIFIERS,
    "GraphFingerprint",
    "GraphOutlierDetector",
    "GraphRegressor",
    "HeatKernelEmbedding",
    "NeighborhoodFeatures",
    "SubtreeHistogram",
    "Supergraph",
    "SupergraphMixture",
]
on_graphs = pytest.mark.parametrize("name", ON_GRAPHS)
classifiers = pytest.mark.parametrize("name", CLASSIFIERS)


def shuffled(graph, rng):
    """The same graph with its nodes, edges and attributes listed in another order."""
    nodes, edges = list(graph.nodes(data=True)), list(graph.edges(data=True))
    result = type(graph)()
    for i in rng.permutation(len(nodes)):
        result.add_node(nodes[i][0], **dict(reversed(nodes[i][1].items())))
    result.add_edges_from(edges[i] for i in rng.permutation(len(edges)))
    return result


def anonymous(graph):
    return nx.convert_node_labels_to_integers(graph)


@on_graphs
def test_node_ids_of_any_kind_change_nothing(name):
    X, y = samples(name)
    ids = ["a", (1, 2), 70, 3.5, "b", frozenset([1]), -1, b"x"]
    renamed = [nx.relabel_nodes(graph, dict(enumerate(ids))) for graph in X]
    actual = outputs(make(name).fit(renamed, y), renamed)
    if "Supergraph" in name or name == "GraphOutlierDetector":  # They may use names.
        X = [nx.relabel_nodes(graph, dict(enumerate("stuvwxyz"))) for graph in X]
    assert_same(actual, outputs(make(name).fit(X, y), X), 1e-9)


@on_graphs
def test_node_order_changes_nothing(name):
    rng = np.random.default_rng(0)
    X, y = samples(name)
    model = make(name).fit([anonymous(shuffled(graph, rng)) for graph in X], y)
    X = samples(name, seed=1)[0][:6]
    expected = outputs(model, [anonymous(shuffled(graph, rng)) for graph in X])
    actual = outputs(model, [anonymous(shuffled(graph, rng)) for graph in X])
    if actual[0][0].ndim == 2:  # graphs, whose rows move with their nodes

        def unordered(results):
            return [[np.sort(a, axis=None) for a in arrays] for arrays in results]

        actual, expected = unordered(actual), unordered(expected)
    assert_same(actual, expected, 1e-5)


@pytest.mark.parametrize("name", sorted(set(ON_GRAPHS) - {"ContourFragments"}))
def test_tiny_graphs_give_finite_output(name):
    X, y = samples(name)
    tiny = [X[0].subgraph(range(n)).copy() for n in (0, 1, 2)]
    if name != "TreeUnionMixture":
        tiny.append(nx.create_empty_copy(X[0]))
    for graph in tiny:
        assert_finite(outputs(fitted(name), [graph]))
    assert_finite(outputs(make(name).fit(X + tiny, [*y, *y[: len(tiny)]]), tiny + X))


@classifiers
def test_a_graph_without_nodes_gets_what_training_says_or_the_priors(name):
    X, y = samples(name)
    lopsided = np.flatnonzero((y == "no") | (np.arange(len(y)) < 6))
    X, y = [X[i] for i in lopsided], y[lopsided]
    probability = make(name).fit(X, y).predict_proba([nx.Graph()])
    assert_allclose(probability, [[0.75, 0.25]], atol=1e-6)
    model = make(name).fit(X + [nx.Graph()] * 3, [*y] + ["yes"] * 3)
    assert model.predict([nx.Graph()]) == "yes"


def star(centre_first, kind=nx.Graph, **attributes):
    return kind(
        (0, v, attributes) if centre_first else (v, 0, attributes) for v in (1, 2, 3)
    )


ODD_PAIRS = {
    "components": (nx.cycle_graph(6), nx.disjoint_union(*[nx.cycle_graph(3)] * 2)),
    "isolated node": (star(True), nx.disjoint_union(star(True), nx.empty_graph(1))),
    "self-loop": (star(True), nx.Graph([*star(True).edges, (0, 0)])),
    "parallel edges": (star(True), nx.MultiGraph([*star(True).edges] * 2)),
    "direction": (star(True, nx.DiGraph), star(False, nx.DiGraph)),
    "negative weights": (star(True, weight=1.0), star(True, weight=-1.0)),
}


@classifiers
@pytest.mark.parametrize("difference", ODD_PAIRS)
def test_odd_structure_tells_classes_apart(name, difference):
    X = list(ODD_PAIRS[difference])
    assert_array_equal(make(name).fit(X * 6, [0, 1] * 6).predict(X), [0, 1])


@pytest.mark.parametrize("name", ["SubmersionEmbedder", "SupergraphClassifier"])
def test_fixed_nodes_in_a_stack_of_correlation_matrices(name):
    rng = np.random.default_rng(0)
    y = np.arange(60) % 2
    series = rng.normal(size=(60, 8, 80))
    for signals, kind in zip(series, y, strict=True):
        signals[4 * kind + 1] += signals[4 * kind]
        signals[4 * kind + 3] -= signals[4 * kind + 2]
    X = np.array([np.corrcoef(signals) for signals in series])
    assert make(name).fit(X[:40], y[:40]).score(X[40:], y[40:]) >= 0.95


@pytest.mark.parametrize("name", ON_ADJACENCY)
def test_number_types_change_nothing(name):
    X = [nx.to_numpy_array(nx.wheel_graph(n)) for n in (4, 5, 6)]
    X += [nx.to_numpy_array(nx.path_graph(n)) for n in (4, 5, 6)]
    y = [0, 0, 0, 1, 1, 1]
    forms = [
        lambda a: a.astype(bool),
        lambda a: np.asfortranarray(a, np.uint8),
        lambda a: np.broadcast_to(a.astype(np.float32), a.shape),
        lambda a: sparse.csr_matrix(a.astype(int)),
        sparse.csr_array,
        sparse.coo_array,
    ]
    mixed = [form(a) for form, a in zip(forms, X, strict=True)]
    assert_same(
        outputs(make(name).fit(mixed, y), mixed), outputs(make(name).fit(X, y), X)
    )


@classifiers
@pytest.mark.parametrize("flaw", ["constant", "repeated", "units", "spikes", "wide"])
def test_badly_scaled_features_cost_no_accuracy(name, flaw):
    rng = np.random.default_rng(0)
    y = np.arange(60) % 2
    values = rng.normal(size=(60, 4, 3)) + 3 * y[:, None, None] * [1, 0, 0]
    if flaw == "constant":
        values[..., 1] = 7
    elif flaw == "repeated":
        values[..., 1] = values[..., 0]
    elif flaw == "units":
        values *= [1e-5, 1e4, 1]
    elif flaw == "spikes":
        values[[3, 50], 0, 0] = 1e6
    else:
        values = np.tile(values, 70) + rng.normal(0, 0.1, (60, 4, 210))
    X = [Graph(nx.to_numpy_array(nx.path_graph(4)), features=v) for v in values]
    model = make(name).fit(X[:40], y[:40])
    assert_finite(outputs(model, X[40:]))
    assert model.score(X[40:], y[40:]) >= 0.9


@on_graphs
@pytest.mark.parametrize(
    ("attribute", "value", "cause"),
    [
        ("atom", np.nan, "missing"),
        ("atom", None, "lack"),
        ("atom", [1, np.inf], "atom"),
    ],
)
def test_a_bad_value_names_the_graph_and_leaves_the_model(
    name, attribute, value, cause
):
    X, y = samples(name)
    model = copy.deepcopy(fitted(name))
    expected = outputs(model, X[:2])
    X[5].nodes[1][attribute] = value
    with pytest.raises(ValueError, match=rf"X\[5\].*{cause}"):
        outputs(model, X)
    with pytest.raises(ValueError, match=rf"X\[\d\].*{attribute}"):
        model.fit(X, y)
    assert_same(outputs(model, X[:2]), expected)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_wrong_container_is_refused(name):
    X, y = samples(name)
    with pytest.raises((TypeError, ValueError), match=r"X\[2\].*None"):
        make(name).fit([*X[:2], None], y[:3])
    with pytest.raises((TypeError, ValueError), match="list"):
        make(name).fit(X[0], y[:1])
    if name in CLASSIFIERS:
        with pytest.raises(ValueError, match=r"18.*17"):
            make(name).fit(X, y[1:])


@on_graphs
def test_an_unseen_label_is_named_and_a_larger_graph_works(name):
    graph = samples(name)[0][1]
    large = nx.path_graph(120, type(graph))
    if not graph.is_directed():
        large.add_edge(119, 0)
    for v in large:
        large.add_node(v, **graph.nodes[v % 6])
        if "pos" in graph.nodes[0]:
            large.add_node(v, pos=[np.cos(v / 20), np.sin(v / 20)])
    large.add_edges_from(large.edges, **graph.edges[0, 1])
    large.nodes[3]["atom"] = "Xe"
    with pytest.warns(UserWarning, match="Xe"):
        assert_finite(outputs(fitted(name), [large]))


@classifiers
def test_awkward_classes(name):
    rng = np.random.default_rng(0)

    def bags(y):
        centres = np.column_stack([y // 10, y % 10])
        return [Graph(features=rng.normal(centre, 0.03, (3, 2))) for centre in centres]

    for y in [0] * 5 + [1] * 5 + [2], [0] * 198 + [11] * 2, list(range(100)) * 2:
        model = make(name).fit(bags(np.array(y)), y)
        assert model.score(bags(np.unique(y)), np.unique(y)) >= 0.97


@pytest.mark.parametrize(
    "name",
    [
        "GraphRegressor",
        "NeighborhoodFeatures",
        "SubmersionEmbedder",
        "Supergraph",
        "SupergraphClassifier",
    ],
)
def test_changing_any_one_attribute_changes_the_output(name):
    def numbers(graph):
        (arrays,) = outputs(fitted(name), [graph])
        if name == "NeighborhoodFeatures":
            return arrays[1]
        return np.concatenate([a.ravel() for a in arrays if a.dtype.kind == "f"])

    graph = samples(name)[0][0]
    for part, attribute, value in [
        ("nodes", "atom", "O"),
        ("nodes", "charge", 0.5),
        ("nodes", "vector", [0.4, -0.4]),
        ("nodes", "pos", [1.2, 0.2]),
        ("edges", "weight", 1.7),
        ("edges", "bond", "-"),
        ("edges", "length", 0.6),
    ]:
        changed = graph.copy()
        getattr(changed, part)[0 if part == "nodes" else (0, 1)][attribute] = value
        assert not np.allclose(numbers(changed), numbers(graph), rtol=1e-9), attribute


@pytest.mark.parametrize("name", ON_ANY_GRAPH)
@settings(max_examples=8)
@given(st.lists(awkward_graphs(), min_size=4, max_size=6))
def test_random_awkward_graphs_give_finite_output_alone_or_together(name, graphs):
    anchor = nx.DiGraph([(0, 1, {"weight": 1.0, "bond": "-", "length": 1.0})])
    anchor.add_nodes_from([0, 1], kind="C", mass=1.0, pos=(0.0, 0.0))
    X = as_graphs([anchor, anchor, *graphs])
    model = make(name, n_words=2).fit(X, np.arange(len(X)) % 2)
    together = outputs(model, X)
    assert_finite(together)
    assert_same(outputs(model, X[-1:]), together[-1:], 1e-7)


@on_graphs
def test_an_extra_attribute_after_fit_changes_nothing(name):
    X = samples(name)[0][:3]
    expected = outputs(fitted(name), X)
    X[1].nodes[1]["new"] = [1, np.inf]
    X[2].edges[0, 1]["new"] = "text"
    assert_same(outputs(fitted(name), X), expected)


@on_graphs
def test_reading_beforehand_changes_nothing(name):
    X, y = samples(name)
    expected = outputs(fitted(name), X[:3])
    assert_same(outputs(make(name).fit(as_graphs(X), y), X[:3]), expected)
    assert_same(outputs(fitted(name), as_graphs(X[:3])), expected)


@on_graphs
def test_unseen_labels_give_one_warning_a_call(name):
    X = samples(name)[0] * 8  # more than one chunk
    X[0].nodes[0]["atom"], X[-1].nodes[0]["atom"] = "Xe", "Kr"
    X[0].edges[0, 1]["bond"] = "#"
    for method in filter(partial(hasattr, fitted(name)), METHODS):
        with pytest.warns(UserWarning, match="'Kr', 'Xe' in atom") as caught:
            getattr(fitted(name), method)(X)
        assert len(caught) == 1


def test_a_step_inside_the_embedder_does_not_warn_again():
    X, y = samples("SubmersionEmbedder")
    model = make("SubmersionEmbedder", features=make("HeatKernelEmbedding")).fit(X, y)
    X[0].nodes[0]["atom"] = "Xe"
    with pytest.warns(UserWarning, match="Xe") as caught:
        model.predict(X)
    assert len(caught) == 1


@pytest.mark.parametrize("name", ["SubmersionEmbedder", "SupergraphClassifier"])
def test_connectivity_frames_may_list_their_regions_in_any_order(name):
    X, y = correlations(60, 8, 1.0)
    rng, regions = np.random.default_rng(0), [f"r{i}" for i in range(8)]
    frames = [pd.DataFrame(matrix, regions, regions) for matrix in X]
    relisted = [f.iloc[rng.permutation(8), rng.permutation(8)] for f in frames]
    model = make(name).fit(relisted[:40], y[:40])
    assert model.score(relisted[40:], y[40:]) >= 0.9
    expected = model.predict_proba(frames[40:])
    assert_allclose(model.predict_proba(relisted[40:]), expected, atol=1e-9)
