from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skgraphembed import Graph
from skgraphembed.features import SubtreeHistogram


def random_graphs(n_graphs, directed=False, seed=0):
    """Small graphs with every kind of category, loops and empty ones included."""
    rng = np.random.default_rng(seed)
    graphs = []
    for n in rng.integers(0, 8, n_graphs):
        weights = rng.choice([0, 1, -2], (n, n), p=[0.7, 0.2, 0.1])
        kinds = rng.integers(2, size=(n, n))
        if not directed:
            weights, kinds = (np.triu(m) + np.triu(m, 1).T for m in (weights, kinds))
        labels = rng.choice(["a", "b"], (n, 2), p=[0.8, 0.2])
        edge_labels = kinds[weights != 0]
        graphs.append(
            Graph(weights, labels=labels, edge_labels=edge_labels, directed=directed)
        )
    return graphs


def naive_subtrees(graph, depth):
    edges = graph.adjacency.tocoo()
    arcs = list(zip(*edges.coords, edges.data, graph.edge_labels[:, 0], strict=True))
    trees = [tuple(row) for row in graph.labels]
    counts = Counter(trees)
    for _ in range(depth):
        branches = [[] for _ in trees]
        for a, b, weight, label in arcs:
            branches[a].append(("out", a == b, weight, label, trees[b]))
            branches[b].append(("in", a == b, weight, label, trees[a]))
        trees = [(t, tuple(sorted(b))) for t, b in zip(trees, branches, strict=True)]
        counts.update(trees)
    return counts


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(("encoding", "pair"), [("count", np.multiply), ("unary", min)])
def test_dot_products_are_the_kernel_of_explicit_subtrees(directed, encoding, pair):
    graphs = random_graphs(40, directed)
    trees = [naive_subtrees(graph, 3) for graph in graphs]
    kernel = np.array(
        [[sum(pair(a[t], b[t]) for t in a) for b in trees] for a in trees], float
    )
    table = SubtreeHistogram(encoding=encoding).fit_transform(graphs)
    assert_array_equal((table @ table.T).toarray(), kernel)

    step = SubtreeHistogram(encoding=encoding, normalize=True)
    train, test = step.fit_transform(graphs[:30]), step.transform(graphs[30:])
    lengths = np.sqrt(np.maximum(kernel.diagonal(), 1))
    expected = (kernel / np.outer(lengths, lengths))[30:, :30]
    assert_allclose((test @ train.T).toarray(), expected)


def test_a_row_depends_on_neither_its_batch_nor_the_workers():
    graphs = random_graphs(300)
    step = SubtreeHistogram(n_jobs=2)
    table = step.fit_transform(graphs).toarray()
    assert_array_equal(SubtreeHistogram().fit_transform(graphs).toarray(), table)
    for index in range(250, 270):
        assert_array_equal(step.transform([graphs[index]]).toarray()[0], table[index])


def test_rare_subtrees_can_be_dropped():
    graphs = random_graphs(40)
    table = SubtreeHistogram().fit_transform(graphs).toarray()
    step = SubtreeHistogram(min_graphs=3).fit(graphs)
    common = table[:, (table > 0).sum(axis=0) >= 3]
    assert_array_equal(step.transform(graphs).toarray(), common)
    assert len(step.get_feature_names_out()) == common.shape[1]
    with pytest.raises(ValueError, match="Lower min_graphs"):
        SubtreeHistogram(min_graphs=41).fit(graphs)


def test_an_unseen_label_hides_only_the_subtrees_that_hold_it():
    path = np.eye(3, k=1) + np.eye(3, k=-1)
    step = SubtreeHistogram(1).fit([Graph(path, labels=list("aaa"))])
    with pytest.warns(UserWarning, match="'z'"):
        row = step.transform([Graph(path, labels=list("aaz"))])
    assert sorted(row.data) == [1, 2]


def test_measured_weights_are_not_categories():
    graphs = [Graph([[0, w], [w, 0]]) for w in np.linspace(1, 2, 20)]
    table = SubtreeHistogram().fit_transform(graphs)
    assert_array_equal(table.toarray(), np.full((20, 4), 2))
