"""Attributes as vectors, against SciPy's densities and plain averages."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import bernoulli, norm, poisson

from skgraphembed import Graph
from skgraphembed.matching._engine import BRISK, POLISH, QUICK
from skgraphembed.supergraph._attributes import Columns, Spread
from tests.supergraph.planted import blank_state

CODES = np.array([[0, 0, 0, 1, 1, 2], [0, 0, 0, 0, 0, 0]]).T
REALS = np.array([[1.0, 2, 4, 8, 9, 12]]).T


def test_the_background_is_categorical_and_gaussian():
    _, density = Columns.fit(CODES, [3, 1], REALS).encode(CODES, REALS)
    by_label = np.log(np.array([4, 3, 2]) / 9)[CODES[:, 0]]
    assert_allclose(density, by_label + norm.logpdf(REALS[:, 0], 6, REALS.std()))


def test_a_place_has_the_averages_and_the_dirichlet_posterior_of_its_items():
    columns = Columns.fit(CODES, [3, 1], REALS)
    sums = columns.encode(CODES, REALS)[0][:4].sum(axis=0)
    assert_allclose(columns.values(sums), [0.75, 0.25, 0, 3.75])
    varied, constant = columns.label_tables(sums, Spread(np.full(3, 9), *np.ones(4)))
    assert_allclose(varied, np.array([3 + 4, 1 + 3, 0 + 2]) / 13)
    assert_allclose(constant, 1)


def test_the_unstructured_fit_is_that_of_a_random_graph_of_poisson_size():
    graph, rng = nx.gnm_random_graph(7, 9, 0), np.random.default_rng(0)
    weights, features = rng.uniform(1, 9, 9), rng.normal(size=7)
    nx.set_edge_attributes(
        graph, dict(zip(graph.edges, weights, strict=True)), "weight"
    )
    adjacency = nx.to_numpy_array(graph)
    expected = poisson.logpmf(7, 7)
    expected += bernoulli.logpmf(adjacency[np.triu_indices(7, 1)] > 0, 9 / 21).sum()
    expected += sum(
        norm.logpdf(x, x.mean(), x.std()).sum() for x in (weights, features)
    )
    state = blank_state([Graph(adjacency, features=features)])
    assert_allclose(state.data.unstructured, expected)


@pytest.mark.parametrize(
    ("parts", "budget"),
    [
        ({}, BRISK),
        ({"labels": list("aaa")}, BRISK),
        ({"labels": list("abb")}, QUICK),
        ({"positions": np.eye(3)}, POLISH),
    ],
)
def test_the_less_nodes_tell_the_harder_the_search(parts, budget):
    assert blank_state([Graph(1 - np.eye(3), **parts)]).plan.budget == budget
