import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from skgraphembed import Graph, GraphRegressor, SubmersionEmbedder
from skgraphembed.features import (
    DistanceHistogram,
    GraphFingerprint,
    NeighborhoodFeatures,
    SubtreeHistogram,
)
from skgraphembed.graph import object_array
from skgraphembed.inspection import _importance, node_importance
from skgraphembed.preprocessing import ContourGraph
from tests.contract.registry import fitted, samples


def planted(n, seed):
    """Random labelled trees; every second one has a clique among its nodes."""
    rng, graphs, motifs = np.random.default_rng(seed), [], []
    for index in range(n):
        size = rng.integers(14, 22)
        graph = nx.empty_graph(size)
        graph.add_edges_from((v, int(rng.integers(v))) for v in range(1, size))
        motif = rng.choice(size, 4 * (index % 2), replace=False).tolist()
        graph.add_edges_from(nx.complete_graph(motif).edges)
        nx.set_node_attributes(
            graph, {v: "ab"[rng.integers(2)] for v in graph}, "label"
        )
        graphs.append(graph)
        motifs.append(np.isin(np.arange(size), motif))
    return graphs, ["plain", "motif"] * (n // 2), motifs


@pytest.fixture(scope="module")
def model():
    return SubmersionEmbedder().fit(*planted(80, 0)[:2])


@pytest.mark.parametrize("occlusion", ["remove", "isolate"])
@pytest.mark.parametrize(
    "estimator",
    [
        SubmersionEmbedder(),
        GridSearchCV(
            make_pipeline(
                NeighborhoodFeatures(), SubmersionEmbedder(features="passthrough")
            ),
            {},
            cv=2,
        ),
    ],
    ids=["alone", "a searched pipeline"],
)
def test_a_planted_motif_stands_out(estimator, occlusion):
    estimator.fit(*planted(80, 0)[:2])
    graphs, _, motifs = planted(20, 1)
    importances = node_importance(estimator, graphs[1::2], occlusion=occlusion)
    assert (
        np.mean(list(map(roc_auc_score, motifs[1::2], importances, strict=True))) > 0.95
    )


def without(graph, node):
    return graph.subgraph(set(graph) - {node}).copy()


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
def test_importance_is_the_fall_in_log_odds_without_the_node(kind, monkeypatch):
    monkeypatch.setattr(_importance, "BATCH_ELEMENTS", 200)
    rng, (graphs, y, _) = np.random.default_rng(0), planted(20, 0)
    graphs = [kind(graph) for graph in graphs]
    for graph in graphs:
        for *_, data in graph.edges(data=True):
            data.update(weight=rng.random() + 1, label="xy"[rng.integers(2)])
    model, graph = SubmersionEmbedder(max_iter=0).fit(graphs, y), graphs[1]
    proba = model.predict_proba([graph, *(without(graph, node) for node in graph)])
    odds = logit(proba[:, 0])
    actual = node_importance(model, [graph], target="motif")[0]
    assert_allclose(actual, odds[0] - odds[1:], atol=1e-4)


def test_decision_values_serve_when_there_are_no_probabilities():
    graphs, y, _ = planted(20, 0)
    model = make_pipeline(SubtreeHistogram(1), LinearSVC()).fit(graphs, y)
    graph = graphs[1]
    values = model.decision_function([graph, *(without(graph, v) for v in graph)])
    plain, motif = node_importance(model, [graph] * 2, target=["plain", "motif"])
    assert_allclose(plain, values[0] - values[1:])
    assert_allclose(motif, -plain)


@pytest.mark.parametrize("columns", [0, [0, 1]], ids=["one target", "two"])
def test_a_regressor_is_explained_by_the_fall_in_its_prediction(columns):
    graphs = planted(20, 0)[0]
    y = np.array([(len(graph), graph.size()) for graph in graphs])[:, columns]
    model, graph = GraphRegressor().fit(graphs, y), graphs[1]
    values = model.predict([graph, *(without(graph, v) for v in graph)])
    assert_allclose(node_importance(model, [graph])[0], values[0] - values[1:])
    with pytest.raises(ValueError, match="is a regressor"):
        node_importance(model, [graph], target=1)


@pytest.mark.parametrize("key", ["graph", ["graph"], 1, [1]], ids=str)
def test_other_columns_of_a_table_are_held_as_they_are(key):
    graphs, y, _ = planted(20, 0)

    def table(doses, graphs):
        frame = pd.DataFrame({"dose": doses, "graph": object_array(graphs)})
        frame.index = frame.index[::-1]
        return frame if "graph" in str(key) else frame.to_numpy()

    # The embedder makes the dose and the graph interact.
    union = (
        (SubtreeHistogram(1), key),
        (GraphFingerprint(["paths"]), key),
        ("passthrough", [0]),
    )
    model = make_pipeline(make_column_transformer(*union), SubmersionEmbedder())
    X, graph = table(np.arange(20.0), graphs), graphs[3]
    model.fit(X, y)
    proba = model.predict_proba(
        table(3.0, [graph, *(without(graph, v) for v in graph)])
    )
    odds = logit(proba[:, 0])
    assert_allclose(node_importance(model, X[2:4])[1], odds[0] - odds[1:], atol=1e-6)


def test_a_table_must_have_one_column_of_graphs():
    graphs, y, _ = planted(10, 0)
    frame = pd.DataFrame({"a": object_array(graphs), "b": object_array(graphs)})
    columns = make_column_transformer(*[(SubtreeHistogram(1), key) for key in "ab"])
    model = make_pipeline(columns, LogisticRegression()).fit(frame, y)
    with pytest.raises(ValueError, match=r"one column.*gives them 2"):
        node_importance(model, frame)


def test_images_are_explained_by_the_nodes_of_their_graphs():
    images = np.zeros((6, 20, 20))
    for index, image in enumerate(images):
        image[3 : 17 - 9 * (index % 2), 3 : 14 + index // 2] = 1
    steps = ContourGraph(12), DistanceHistogram(), SubmersionEmbedder(max_iter=1)
    model = make_pipeline(*steps).fit(images, [0, 1] * 3)
    assert [len(values) for values in node_importance(model, images[:2])] == [12, 12]
    frame = pd.DataFrame({"image": list(images), "age": range(6)})
    columns = make_column_transformer((model, "image"), ("passthrough", ["age"]))
    model = make_pipeline(columns, LogisticRegression()).fit(frame, [0, 1] * 3)
    assert [len(values) for values in node_importance(model, frame[:2])] == [12, 12]


def test_tiny_graphs_get_finite_values(model):
    empty, single = node_importance(model, [Graph(), Graph(labels=["a"])], n_jobs=2)
    assert (empty.shape, single.shape) == ((0,), (1,))
    assert np.isfinite(single).all()


def test_bad_requests_are_refused(model):
    graphs = planted(2, 0)[0]
    with pytest.raises(ValueError, match="target must be among"):
        node_importance(model, graphs, target="other")
    with pytest.raises(ValueError, match="target has 1 labels for 2 graphs"):
        node_importance(model, graphs, target=["plain"])
    with pytest.raises(TypeError, match="must be a classifier"):
        node_importance(model.features_, graphs)


def test_an_unseen_label_is_named_once():
    X, _ = samples("SubmersionEmbedder")
    X[0].nodes[0]["atom"] = "Xe"
    with pytest.warns(UserWarning, match="Xe") as caught:
        node_importance(fitted("SubmersionEmbedder"), X[:2])
    assert len(caught) == 1
