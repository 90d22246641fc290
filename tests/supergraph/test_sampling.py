"""Samples obey what all the training graphs obey."""

from collections import Counter
from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

from skgraphembed import (
    Graph,
    Supergraph,
    SupergraphClassifier,
    SupergraphMixture,
    TreeUnionMixture,
)
from skgraphembed.datasets import load_tu
from skgraphembed.supergraph._gibbs import Rules, sample_structure


def chains(n_graphs, seed=0):
    """Trees of carbons, whose free places hold a few oxygens."""
    rng, graphs = np.random.default_rng(seed), []
    for _ in range(n_graphs):
        graph = nx.path_graph(n := rng.integers(5, 8))
        graph.add_edges_from((k, n + k) for k in range(n) if rng.random() < 0.4)
        kind = np.array([node >= n for node in graph], int)
        adjacency = nx.to_numpy_array(graph)
        rows, columns = adjacency.nonzero()
        graphs.append(
            Graph(
                adjacency * (1 + (kind[:, None] | kind)),
                labels=np.array([["C", "inner"], ["O", "end"]])[kind],
                features=np.c_[6 + 2 * kind, rng.random(len(kind)) ** 3],
                edge_labels=np.where(kind[rows] | kind[columns], "double", "single"),
            )
        )
    return graphs


def facts(graphs):
    """All the sizes, degrees and edges that some graphs have, with their labels."""
    found = set()
    for graph in graphs:
        names, arcs = [tuple(row) for row in graph.labels], graph.adjacency.tocoo()
        found.add(nx.is_connected(graph.to_networkx()))
        found.update(zip(names, np.diff(graph.adjacency.indptr), strict=True))
        found.update((names[a], names[b]) for a, b in zip(*arcs.coords, strict=True))
        if graph.features is not None:
            found.update(zip(names, graph.features[:, 0], strict=True))
            ends = ([names[node] for node in end] for end in arcs.coords)
            found.update(zip(*ends, graph.edge_labels[:, 0], arcs.data, strict=True))
    return found


@pytest.mark.parametrize(
    "model", [Supergraph(), SupergraphMixture(2), SupergraphClassifier()], ids=type
)
def test_samples_have_only_what_the_training_graphs_had(model):
    X = chains(24)
    model.set_params(random_state=0).fit(X, np.arange(24) % 2)

    def sample(**options):
        drawn = model.sample(60, random_state=0, **options)
        return drawn[0] if isinstance(drawn, tuple) else drawn

    samples, values = sample(), np.concatenate([g.features[:, 1] for g in X])
    assert facts(samples) <= facts(X)
    assert {g.n_nodes for g in samples} <= set(range(5, max(g.n_nodes for g in X) + 1))
    drawn = np.concatenate([g.features[:, 1] for g in samples])
    assert values.min() <= drawn.min() < drawn.max() <= values.max()
    assert len(np.unique(drawn)) > 0.95 * len(drawn)
    assert False in facts(sample(connected=False))
    assert False not in facts(sample(constrained=False, connected=True))
    assert len(facts(sample(constrained=False)) - facts(X)) > 10


def test_trees_take_the_same_options():
    X = [Graph(g.adjacency != 0, labels=g.labels) for g in chains(24)]
    model = TreeUnionMixture(1, random_state=0).fit(X)
    assert facts(model.sample(60, connected=True)[0]) <= facts(X)
    assert facts(model.sample(60, constrained=False)[0]) - facts(X)


@pytest.mark.parametrize("mutual", [True, False])
def test_arcs_have_a_reverse_if_all_did_and_none_if_none_did(mutual):
    rng, X = np.random.default_rng(0), []
    for _ in range(20):
        arcs = np.triu(rng.random((7, 7)) < 0.5, 1)
        turned = rng.random((7, 7)) < 0.5
        arcs = arcs | arcs.T if mutual else (arcs & turned) | (arcs & ~turned).T
        X.append(Graph(arcs * rng.integers(1, 4, (7, 7)), directed=True))
    for graph in Supergraph(random_state=0).fit(X).sample(30):
        arcs = graph.adjacency.toarray()
        assert set(arcs.ravel()) <= {0, 1, 2, 3}
        assert ((arcs.T > 0) == mutual)[arcs > 0].all()


def test_a_whole_weight_is_never_rounded_to_no_edge():
    rng = np.random.default_rng(0)
    signs = (np.triu(rng.choice([-1, 1], (5, 5)), 1) for _ in range(20))
    model = Supergraph(correspondence="index").fit([x + x.T for x in signs])
    assert {w for g in model.sample(20) for w in g.adjacency.data} == {-1, 1}


def test_each_class_and_every_batch_counts():
    rings = [nx.cycle_graph(n) for n in (6, 7, 6, 7)]
    model = SupergraphClassifier(random_state=0)
    model.partial_fit([*rings, nx.star_graph(5)], [0, 0, 0, 0, 1], classes=[0, 1])
    for degrees in {2}, {1, 2}:
        samples, _ = model.sample(40, label=0)
        assert {d for g in samples for d in np.diff(g.adjacency.indptr)} == degrees
        model.partial_fit([nx.path_graph(6)] * 4, [0] * 4)


def test_samples_have_the_models_distribution_given_the_rules():
    X = [nx.gnp_random_graph(5, 0.5, seed) for seed in range(60)]
    X = [g for g in X if nx.is_connected(g) and max(dict(g.degree).values()) < 4]
    model = Supergraph(correspondence="index").fit(X)
    pairs, exact = list(combinations(range(5), 2)), np.zeros(11)
    chance = np.array([model.edge_probability_[pair] for pair in pairs])
    for bits in product([False, True], repeat=10):
        graph = nx.empty_graph(5)
        graph.add_edges_from(pair for pair, bit in zip(pairs, bits, strict=True) if bit)
        if nx.is_connected(graph) and max(dict(graph.degree).values()) < 4:
            exact[sum(bits)] += np.where(bits, chance, 1 - chance).prod()
    found = Counter(graph.n_edges for graph in model.sample(1000, random_state=0))
    assert_allclose(
        [found[k] / 1000 for k in range(11)], exact / exact.sum(), atol=0.04
    )


def test_rules_that_cannot_be_met_give_a_warning():
    pairs = nx.Graph([(0, 1), (2, 3)])
    with pytest.warns(ConvergenceWarning, match="2 of the samples do not obey"):
        Supergraph().fit([pairs] * 3).sample(2, connected=True)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 2**31), st.integers(1, 7), st.booleans(), st.booleans())
def test_the_faults_that_the_chain_counts_are_the_graphs(seed, m, symmetric, connected):
    rng = np.random.default_rng(seed)
    gap, allowed = rng.integers(3, size=(2, 3, 2 * m + 1)), rng.random((2, 2, 2)) < 0.7
    allowed |= allowed.swapaxes(0, 1) & symmetric
    joins = np.append(np.flatnonzero(allowed), 99)
    rules = Rules(connected, m // 2, m - 1, symmetric, not symmetric, gap, joins)
    edges = rng.random((m, m))
    kind, arcs, faults = sample_structure(
        rng.dirichlet([1, 1, 1], m)[:, :2], (edges + edges.T) / 2, rules, rng
    )
    kind, arcs = kind[kind >= 0], arcs[kind >= 0][:, kind >= 0]
    degrees = arcs.sum(axis=1), arcs.sum(axis=0), arcs.sum(axis=0) + arcs.sum(axis=1)
    rows, columns = np.nonzero(np.triu(arcs) if symmetric else arcs)
    n_pieces = nx.number_connected_components(nx.Graph(arcs))
    assert faults == (
        max(m // 2 - len(kind), len(kind) - m + 1, 0)
        + np.max([gap[kind, k, d] for k, d in enumerate(degrees)], axis=0).sum()
        + np.sum(~allowed[kind[rows], kind[columns], (rows == columns) * 1])
        + (0 if symmetric else np.triu(arcs & arcs.T, 1).sum())
        + connected * max(n_pieces - 1, 0)
    )


def test_samples_of_mutag_are_like_molecules_and_new(data_dir):
    X, y = load_tu(data_dir / "tu" / "MUTAG.zip", return_X_y=True)
    X = X[y == 1]
    samples = Supergraph(random_state=0).fit(X).sample(100)
    assert facts(samples) <= facts(X)
    known = {nx.weisfeiler_lehman_graph_hash(nx.Graph(g.adjacency)) for g in X}
    shapes = [nx.weisfeiler_lehman_graph_hash(nx.Graph(g.adjacency)) for g in samples]
    assert np.mean([shape not in known for shape in shapes]) > 0.8
