from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

from skgraphembed import TreeUnionMixture, as_graphs


def random_tree(n, rng):
    return nx.DiGraph((int(rng.integers(max(0, v - 5), v)), v) for v in range(1, n))


def thinned(tree, rate, rng):
    """A shuffled copy, less some nodes, whose children hang from their parent."""
    tree = tree.copy()
    for node in list(tree)[1:]:
        if rng.random() < rate:
            (parent,) = tree.predecessors(node)
            tree.add_edges_from((parent, child) for child in list(tree[node]))
            tree.remove_node(node)
    shuffled = nx.DiGraph()
    shuffled.add_nodes_from((v, tree.nodes[v]) for v in rng.permutation(tree).tolist())
    shuffled.add_edges_from(tree.edges)
    return shuffled


def keeps_ancestry(pairs, source, target):
    return all(
        nx.has_path(source, u, v) == nx.has_path(target, a, b)
        for (u, a), (v, b) in permutations(pairs, 2)
    )


def best_log_likelihood(union, graph):
    """By trying every map of a labelled tree that keeps its ancestry and its root."""
    source = nx.DiGraph(graph.adjacency)
    target = nx.DiGraph(union.edge_probability_)
    (categories,), background = union.schema_.label_categories, union._background
    labels = [categories.index(label) for label in graph.labels[:, 0]]
    present = union._union.node_probability
    strays = np.log(background.label_probability[labels]) - background.node_cost
    matches = np.log(union.label_probability_.T[labels] * present / (1 - present))
    roots = tuple(next(nx.topological_sort(tree)) for tree in (source, target))
    maps = [[roots]]
    for node in set(source) - {roots[0]}:
        longer = ([*pairs, (node, image)] for pairs in maps for image in target)
        maps = maps + [x for x in longer if keeps_ancestry(x, source, target)]
    gain = max(sum(matches[u, a] - strays[u] for u, a in pairs) for pairs in maps)
    return np.log(1 - present).sum() + strays.sum() + gain


@pytest.fixture(scope="module")
def planted():
    rng = np.random.default_rng(0)
    prototypes = [random_tree(20, rng) for _ in range(3)]
    y = np.arange(45) % 3
    trees = [thinned(prototypes[k], 0.1, rng) for k in y]
    return prototypes, trees, y, TreeUnionMixture(random_state=0).fit(trees)


def test_planted_classes_and_their_number_are_found(planted):
    _, trees, y, mixture = planted
    assert mixture.n_components_ == 3
    assert adjusted_rand_score(y, mixture.labels_) > 0.9
    assert_array_equal(mixture.predict(trees), mixture.labels_)


def test_edge_probabilities_are_the_edges_of_the_union(planted):
    union = planted[3].supergraphs_[0]
    assert_array_equal(union.edge_probability_, union.to_graph(0).adjacency.toarray())


def test_the_unions_are_the_prototypes(planted):
    prototypes, _, _, mixture = planted
    unions = [union.to_graph(0.3).to_networkx() for union in mixture.supergraphs_]
    assert sum(nx.is_isomorphic(u, p) for u in unions for p in prototypes) >= 2


def test_correspondences_keep_ancestry_even_in_the_wrong_union(planted):
    _, trees, _, mixture = planted
    union = mixture.supergraphs_[0]
    target = union.to_graph(0).to_networkx()
    for tree, matching in zip(trees[:6], union.align(trees[:6]), strict=True):
        assert len(matching.pairs) >= 10
        assert keeps_ancestry(matching.pairs, tree, target)


@pytest.mark.parametrize("seed", range(5))
def test_as_many_nodes_are_matched_as_by_brute_force(seed):
    rng = np.random.default_rng(seed)
    source, model = random_tree(6, rng), random_tree(6, rng)
    union = TreeUnionMixture(1).fit([model] * 3).supergraphs_[0]
    most = next(
        size
        for size in range(6, 0, -1)
        for nodes in combinations(range(6), size)
        for images in permutations(range(6), size)
        if keeps_ancestry(list(zip(nodes, images, strict=True)), source, model)
    )
    assert len(union.align([source])[0].pairs) == most


@pytest.mark.parametrize("seed", range(20))
def test_small_labelled_trees_score_as_by_brute_force(seed):
    rng = np.random.default_rng(seed)
    new, prototype = random_tree(6, rng), random_tree(7, rng)
    for tree in new, prototype:
        labels = {node: "CN"[rng.integers(2) if node > 1 else node] for node in tree}
        nx.set_node_attributes(tree, labels, "atom")
    trees = [prototype, *(thinned(prototype, 0.2, rng) for _ in range(5))]
    mixture = TreeUnionMixture(1, random_state=0).fit(trees)
    best = best_log_likelihood(mixture.supergraphs_[0], as_graphs([new])[0])
    assert mixture.score([new]) == pytest.approx(best)


def test_among_maps_that_keep_ancestry_one_that_keeps_parents_wins():
    union = TreeUnionMixture(1).fit([nx.path_graph(9, nx.DiGraph)] * 3).supergraphs_[0]
    for n_nodes in 2, 3, 4:
        (matching,) = union.align([nx.path_graph(n_nodes, nx.DiGraph)])
        nodes = matching.index_pairs[:, 1]
        assert_array_equal(union.parents_[nodes], [-1, *nodes[:-1]])


@pytest.mark.parametrize("seed", range(10))
def test_a_tree_that_lost_inner_nodes_is_matched_whole_either_way(seed):
    rng = np.random.default_rng(seed)
    full = random_tree(40, rng)
    part = thinned(full, 0.15, rng)
    for source, model in (part, full), (full, part):
        union = TreeUnionMixture(1).fit([model] * 3).supergraphs_[0]
        (matching,) = union.align([source])
        assert len(matching.pairs) == len(part)
        assert keeps_ancestry(matching.pairs, source, union.to_graph(0).to_networkx())


def test_the_code_length_is_that_of_the_trees_and_of_the_unions():
    trees = [nx.path_graph(6)] * 9 + [nx.star_graph(5)] * 3
    mixture = TreeUnionMixture(2, random_state=0).fit(trees)
    assert_allclose(mixture.weights_, [0.75, 0.25])
    node_cost = mixture.supergraphs_[0]._background.node_cost
    unions = sum(6 * (node_cost + np.log(n_trees) / 2) for n_trees in (9, 3))
    assert_allclose(mixture.description_length_, unions / 12 - mixture.score(trees))


def test_a_union_holds_nodes_that_no_single_tree_has():
    full = nx.DiGraph([(0, 1), (1, 2), (1, 3), (0, 4), (4, 5)])
    nx.set_node_attributes(full, dict(enumerate("rabcde")), "label")
    without_a = full.subgraph([0, 2, 3, 4, 5]).copy()
    without_a.add_edges_from([(0, 2), (0, 3)])
    without_e = full.subgraph(range(5))
    mixture = TreeUnionMixture(1, random_state=0).fit([without_a, without_e] * 10)
    (union,) = mixture.supergraphs_
    assert_allclose(np.sort(union.node_probability_), [0.5, 0.5, 1, 1, 1, 1])
    assert nx.is_isomorphic(
        union.to_graph().to_networkx(), full, node_match=dict.__eq__
    )

    samples, _ = mixture.sample(200, random_state=0)
    assert all(nx.is_arborescence(tree.to_networkx()) for tree in samples)
    assert np.mean([tree.n_nodes for tree in samples]) == pytest.approx(5, abs=0.15)


def test_the_root_is_found_by_direction_or_is_the_first_node():
    down = nx.DiGraph([(1, 0), (1, 2), (2, 3), (2, 4)])
    mixture = TreeUnionMixture(1).fit([down] * 3)
    scores = mixture.score_samples([down, down.reverse(), nx.Graph(down)])
    assert_allclose(scores, scores[0])
    assert mixture.score_samples([nx.bfs_tree(nx.Graph(down), 0)]) < scores[0]


@pytest.mark.parametrize(
    "graph",
    [
        nx.cycle_graph(3),
        nx.empty_graph(2),
        nx.DiGraph([(0, 1), (0, 2), (3, 2)]),
        nx.disjoint_union(nx.cycle_graph(3), nx.empty_graph(1)),
    ],
)
def test_what_is_not_a_tree_is_refused(graph):
    with pytest.raises(ValueError, match=r"X\[1\] is not a"):
        TreeUnionMixture().fit([nx.path_graph(3), graph])


def test_unused_attributes_are_named():
    with pytest.warns(UserWarning, match="does not use the trees' weights") as caught:
        TreeUnionMixture().fit([nx.Graph([(0, 1, {"weight": 2.0})])])
    assert caught[0].filename == __file__
