import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm
from scipy.spatial.distance import cdist
from sklearn.pipeline import make_pipeline

from skgraphembed import Graph, Supergraph
from skgraphembed.features import HeatKernelEmbedding

SYMMETRIC = [
    nx.cycle_graph(9),
    nx.path_graph(6),
    nx.petersen_graph(),
    nx.grid_2d_graph(4, 4),
    nx.turan_graph(8, 3),
    nx.disjoint_union(nx.cycle_graph(4), nx.star_graph(5)),
]


def embed(adjacency, *args, **options):
    return HeatKernelEmbedding(*args, **options).fit_transform([adjacency])[0].features


def shuffles(graph):
    adjacency, rng = nx.to_numpy_array(graph), np.random.default_rng(0)
    for order in (rng.permutation(len(graph)) for _ in range(5)):
        yield embed(adjacency)[order], embed(adjacency[np.ix_(order, order)])


@pytest.mark.parametrize("graph", [nx.gnp_random_graph(9, 0.4, seed=0), *SYMMETRIC])
def test_all_the_coordinates_give_the_heat_kernel(graph):
    points = embed(graph, 20, time=0.7)
    kernel = expm(-0.7 * nx.normalized_laplacian_matrix(graph).toarray())
    assert points.shape == (len(graph), 20)
    assert_allclose(points @ points.T, kernel, atol=1e-9)


def test_each_node_keeps_its_coordinates_in_any_order():
    for expected, found in shuffles(nx.gnp_random_graph(15, 0.3, seed=1)):
        assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("graph", SYMMETRIC)
def test_a_symmetric_graph_keeps_its_set_of_points_in_any_order(graph):
    for expected, found in shuffles(graph):
        assert cdist(expected, found).min(axis=1).max() < 1e-9


def test_tiny_graphs_are_padded_and_old_features_can_stay():
    graphs = [Graph(features=np.full((n, 1), 7)) for n in range(3)]
    for n, graph in enumerate(HeatKernelEmbedding(append=True).fit_transform(graphs)):
        assert graph.features.shape == (n, 5)
        assert_allclose(graph.features @ graph.features.T, 49 + np.eye(n))


def test_a_graph_past_the_limit_is_refused():
    step = HeatKernelEmbedding(max_nodes=5).fit([nx.path_graph(5)])
    with pytest.raises(ValueError, match=r"X\[1\] has 6 nodes.*max_nodes=5"):
        step.transform([nx.path_graph(2), nx.path_graph(6)])


def test_a_supergraph_of_the_points_recovers_those_of_the_prototype():
    rng = np.random.default_rng(0)
    prototype = nx.to_numpy_array(nx.lollipop_graph(3, 5))
    prototype *= np.add.outer(*[np.linspace(1, 2, 8)] * 2)
    samples = []
    for _ in range(20):
        noise, order = rng.normal(0, 0.03, (8, 8)), rng.permutation(8)
        samples.append((prototype * np.exp(noise + noise.T))[np.ix_(order, order)])
    model = make_pipeline(HeatKernelEmbedding(3), Supergraph(random_state=0))
    means = model.fit(samples)[-1].feature_mean_
    assert len(means) == 8
    expected = model[0].transform([prototype])[0].features
    assert cdist(expected, means).min(axis=1).max() < 0.03
