import networkx as nx
import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.metrics import roc_auc_score

from skgraphembed import Graph, GraphOutlierDetector, as_graphs
from skgraphembed.datasets import make_graph_classes
from skgraphembed.supergraph._outliers import SizeTrend, Typicality


class Memoriser(BaseEstimator):
    """A density whose score falls with size, and that loves what it has seen."""

    def fit(self, X):
        self.seen_ = {graph.features[0, 0] for graph in X}
        return self

    def score_samples(self, X):
        return np.array(
            [
                100 * (g.features[0, 0] in self.seen_)
                - 0.2 * g.n_nodes**2
                + g.features.sum()
                for g in X
            ]
        )


class SparseCoinFlips(BaseEstimator):
    """Independent edges of probability 0.3: the fewer, the likelier."""

    def fit(self, X):
        return self

    def score_samples(self, X):
        return np.log(0.3 / 0.7) * np.array([graph.n_edges for graph in X])


def bags(n_graphs, seed):
    rng = np.random.default_rng(seed)
    return [Graph(features=rng.normal(size=n)) for n in rng.integers(5, 40, n_graphs)]


def test_new_graphs_are_flagged_at_the_stated_rate_whatever_their_size():
    detector = GraphOutlierDetector(Memoriser(), contamination=0.1, random_state=0)
    assert np.mean(detector.fit_predict(bags(600, 0)) == -1) == pytest.approx(0.1)
    new = bags(1500, 1)
    flagged = detector.predict(new) == -1
    band = np.digitize([graph.n_nodes for graph in new], [16, 28])
    for size in range(3):
        assert flagged[band == size].mean() == pytest.approx(0.1, abs=0.05)


def test_a_size_never_seen_is_not_excused():
    detector = GraphOutlierDetector(Memoriser(), random_state=0).fit(bags(200, 0))
    assert detector.predict([Graph(features=np.zeros(80))]) == -1


def test_another_class_is_told_from_the_training_class():
    X, y = make_graph_classes(
        80, n_classes=2, n_nodes=12, keep_positions=True, random_state=0
    )
    detector = GraphOutlierDetector(random_state=0).fit(X[:50][y[:50] == 0])
    assert roc_auc_score(y[50:] == 0, detector.score_samples(X[50:])) > 0.9


def test_outliers_among_the_training_graphs_are_found():
    graphs = [nx.wheel_graph(n) for n in [7, 8, 9] * 6]
    graphs += [nx.complete_graph(8), nx.path_graph(9)]
    found = GraphOutlierDetector(contamination=0.1, random_state=0).fit_predict(graphs)
    assert np.flatnonzero(found == -1).tolist() == [18, 19]


def test_a_likely_but_untypical_graph_is_an_outlier():
    graphs = [nx.gnp_random_graph(12, 0.3, seed=seed) for seed in range(30)]
    detector = GraphOutlierDetector(SparseCoinFlips(), random_state=0).fit(graphs)
    new = [nx.gnm_random_graph(12, 20, seed=0), nx.empty_graph(12)]
    assert detector.predict(new).tolist() == [1, -1]


def test_an_edge_count_is_charged_by_the_deviations_that_it_strays():
    flat = SizeTrend(np.zeros(1), 16, 16)
    usual = Typicality(flat, 3.0, flat._replace(coefficients=[20.0]), 0.5)
    graphs = as_graphs([nx.gnm_random_graph(16, m, 0) for m in (20, 24, 29, 11)])
    # A deviation is two edges, and the first two and a half are free.
    assert usual.adjust(np.zeros(4), graphs).tolist() == [0, 0, -12, -12]
