"""Clustering graphs with a mixture of supergraphs."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp
from sklearn.metrics import adjusted_rand_score

from skgraphembed import SupergraphMixture
from skgraphembed.datasets import make_graph_classes
from tests.supergraph.planted import copies, correlations


@pytest.mark.parametrize("keep_positions", [False, True])
@pytest.mark.parametrize("n_classes", [1, 3])
def test_auto_counts_the_classes(n_classes, keep_positions):
    X, y = make_graph_classes(
        10 * n_classes,
        n_classes=n_classes,
        n_nodes=14,
        deletion=0.1 * keep_positions,
        jitter=0.1 if keep_positions else 0.02,
        keep_positions=keep_positions,
        random_state=1,
    )
    mixture = SupergraphMixture(random_state=0).fit(X)
    assert mixture.n_components_ == n_classes
    assert adjusted_rand_score(y, mixture.labels_) > 0.9


def test_fixed_nodes_are_clustered_by_which_are_linked():
    X, y = correlations(30, 8, 1.0)
    assert (
        adjusted_rand_score(y, SupergraphMixture(2, random_state=0).fit_predict(X)) == 1
    )


@pytest.mark.parametrize("settings", [{}, {"init": "relaxation", "solver": "svd"}])
def test_the_mixture_is_the_weighted_sum_of_its_supergraphs(settings):
    X = [*copies(nx.path_graph(7), 3), *copies(nx.wheel_graph(7), 9)]
    mixture = SupergraphMixture(2, random_state=0, **settings).fit(X)
    assert_allclose(mixture.weights_, [0.75, 0.25])
    parts = np.transpose([part.score_samples(X) for part in mixture.supergraphs_])
    assert_allclose(
        mixture.score_samples(X), logsumexp(parts, 1, mixture.weights_), 1e-5
    )
    graphs, components = mixture.sample(40, random_state=0)
    assert (mixture.predict(graphs) == components).mean() > 0.9


def test_there_can_be_a_component_for_each_graph_but_no_more():
    X = [nx.path_graph(4), nx.star_graph(4), nx.complete_graph(6)]
    assert sorted(SupergraphMixture(3).fit_predict(X)) == [0, 1, 2]
    with pytest.raises(ValueError, match="n_components=4 is more than the 3 graphs"):
        SupergraphMixture(4).fit(X)
