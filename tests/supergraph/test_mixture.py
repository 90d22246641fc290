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
from skgraphembed.datasets import load_gxl, make_graph_classes
from skgraphembed.graph import with_parts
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


def test_there_is_no_limit_on_the_number_of_kinds():
    X, y = make_graph_classes(
        240, n_classes=24, n_nodes=12, keep_positions=True, random_state=0
    )
    mixture = SupergraphMixture(random_state=0).fit(X)
    assert mixture.n_components_ == 24
    assert adjusted_rand_score(y, mixture.labels_) > 0.98


@pytest.mark.parametrize("seed", range(3))
def test_a_kind_of_one_graph_in_a_hundred_is_found(seed):
    X, y = make_graph_classes(
        600, n_classes=3, n_nodes=12, keep_positions=True, random_state=seed
    )
    kept = (y < 2) | (np.arange(600) < 12)
    labels = SupergraphMixture(random_state=seed).fit_predict(X[kept])
    assert adjusted_rand_score(y[kept], labels) == 1


@pytest.mark.parametrize("in_two_sizes", [False, True])
def test_a_kind_may_vary_in_size_but_two_sizes_are_two_kinds(in_two_sizes):
    X, y = make_graph_classes(
        90, n_classes=2, n_nodes=12, jitter=0.02, keep_positions=True, random_state=0
    )
    large = np.arange(90) // 2 % 2
    sizes = (
        1 + large if in_two_sizes else np.random.default_rng(0).uniform(0.8, 1.2, 90)
    )
    X = [
        with_parts(g, positions=g.positions * s) for g, s in zip(X, sizes, strict=True)
    ]
    mixture = SupergraphMixture(random_state=0).fit(X)
    assert mixture.registration_ == ("none" if in_two_sizes else "scale")
    assert adjusted_rand_score(y + 2 * large * in_two_sizes, mixture.labels_) == 1


def test_the_symbols_of_grec_are_found(data_dir):
    X, y = load_gxl(data_dir / "iam.zip" / "GREC", return_X_y=True)
    first = y.astype(int) <= 8
    labels = SupergraphMixture(random_state=0).fit_predict(X[first])
    assert adjusted_rand_score(y[first], labels) > 0.8


def test_lucky_matches_among_random_graphs_start_no_clusters():
    X = [nx.gnp_random_graph(14, 0.3, seed) for seed in range(150)]
    assert SupergraphMixture(random_state=0).fit(X).n_components_ == 1
