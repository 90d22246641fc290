"""Clustering graphs with a mixture of supergraphs."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax
from scipy.stats import entropy
from sklearn.metrics import adjusted_rand_score

from benchmarks._common import shuffle_nodes
from skgraphembed import SupergraphMixture, as_graphs
from skgraphembed.datasets import make_graph_classes
from tests.supergraph.planted import copies, correlations


def points(n_classes):
    return make_graph_classes(
        15 * n_classes,
        n_classes=n_classes,
        n_nodes=20,
        keep_positions=True,
        random_state=1,
    )


def bare_edges(n_classes):
    """Shuffled copies of unlike graphs, of which one in eight lacks an edge."""
    kinds = [nx.petersen_graph(), nx.wheel_graph(10), nx.barbell_graph(5, 0)]
    X = []
    for kind in kinds[:n_classes]:
        X += [nx.restricted_view(kind, [], [(0, 1)])] + [kind] * 7
    return shuffle_nodes(as_graphs(X)), np.arange(n_classes).repeat(8)


@pytest.mark.parametrize("make", [points, bare_edges])
@pytest.mark.parametrize("n_classes", [1, 3])
def test_auto_counts_the_classes(n_classes, make):
    X, y = make(n_classes)
    mixture = SupergraphMixture(random_state=0).fit(X)
    assert mixture.n_components_ == n_classes
    assert adjusted_rand_score(y, mixture.labels_) == 1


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
    assert mixture.score(X) == pytest.approx(mixture.score_samples(X).mean())
    joint = parts + np.log(mixture.weights_)
    assert_allclose(mixture.predict_proba(X), softmax(joint, axis=1), atol=1e-6)
    lengths = [part.description_length_ for part in mixture.supergraphs_]
    naming = entropy(mixture.weights_)
    assert_allclose(mixture.description_length_, mixture.weights_ @ lengths + naming)
    graphs, components = mixture.sample(40, random_state=0)
    assert (mixture.predict(graphs) == components).mean() > 0.9


def test_there_can_be_a_component_for_each_graph_but_no_more():
    X = [nx.path_graph(4), nx.star_graph(4), nx.complete_graph(6)]
    assert sorted(SupergraphMixture(3).fit_predict(X)) == [0, 1, 2]
    with pytest.raises(ValueError, match="n_components=4 is more than the 3 graphs"):
        SupergraphMixture(4).fit(X)
