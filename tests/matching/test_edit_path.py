"""Edit paths and their costs, against networkx and against making the edits."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose

from skgraphembed import Graph
from skgraphembed.matching import edit_path, median_graph, pairwise_distances
from skgraphembed.matching._edit_costs import OPERATIONS
from skgraphembed.matching._engine import _branch_and_bound, branch_and_bound


def labelled(n_nodes, rng, directed=False, alphabet="abc", density=0.4):
    """With a few self-loops, and labels on nodes and edges."""
    graph = nx.gnp_random_graph(n_nodes, density, int(rng.integers(2**31)), directed)
    graph.add_edges_from((node, node) for node in graph if rng.random() < 0.2)
    for attributes in [*graph.nodes.values(), *graph.edges.values()]:
        attributes["label"] = str(rng.choice(list(alphabet)))
    return graph


def random_costs(rng, as_functions):
    """Costs as we take them, and the same as functions."""
    costs, functions = {}, {}
    for name in OPERATIONS:
        table = rng.choice([0, 0.5, 1, 1.7, 4], (3, 3) if as_functions else (1, 1))

        def price(*labels, table=table):
            codes = ["abc".index(own["label"]) % len(table) for own in labels]
            is_same = len(labels) == 2 and labels[0] == labels[1]
            return 0 if is_same else table[codes[0], codes[-1]]

        costs[name], functions[name] = price if as_functions else table.item(), price
    return costs, functions


def partial_maps(nodes, targets):
    if not nodes:
        yield {}
        return
    yield from partial_maps(nodes[1:], targets)
    for target in targets:
        for rest in partial_maps(nodes[1:], targets - {target}):
            yield {nodes[0]: target} | rest


def least_cost(source, target, price):
    """By trying every map."""

    def cost(node_map):
        total = 0
        for carrier, old, new, image in [
            ("node", source.nodes, target.nodes, node_map.get),
            ("edge", source.edges, target.edges, lambda e: tuple(map(node_map.get, e))),
        ]:
            delete, insert, change = (
                price[f"{carrier}_{edit}"]
                for edit in ("deletion", "insertion", "substitution")
            )
            total += sum(map(delete, old.values())) + sum(map(insert, new.values()))
            for item, a in old.items():
                if image(item) in new:
                    b = new[image(item)]
                    extra = change(a, b) - delete(a) - insert(b)
                    total += extra if carrier == "node" else min(extra, 0)
        return total

    return min(map(cost, partial_maps(list(source), set(target))))


@pytest.mark.parametrize("as_functions", [False, True])
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_any_costs_give_the_least_of_all_maps(seed, directed, as_functions):
    rng = np.random.default_rng(seed)
    X = [labelled(n, rng, directed, density=0.7) for n in (0, 3, 4, 5)]
    costs, price = random_costs(rng, as_functions)
    expected = np.array([[least_cost(a, b, price) for b in X] for a in X])
    assert_allclose(pairwise_distances(X, costs=costs), expected, atol=1e-9)
    assert_allclose(pairwise_distances(X[2:], X, costs=costs), expected[2:], atol=1e-9)
    path = edit_path(X[3], X[2], costs=costs)
    assert path.proved_optimal
    assert path.distance == pytest.approx(expected[3, 2])
    assert median_graph(X, costs=costs).n_nodes == len(X[expected.sum(1).argmin()])


@pytest.mark.parametrize("seed", range(20))
def test_branch_and_bound_needs_no_good_start(seed):
    rng = np.random.default_rng(seed)
    n, m = rng.integers(1, 6, 2)
    node_gain, edge_gain = rng.normal(size=(n, m)), rng.exponential(size=(3, 4))
    ours, theirs = (
        rng.integers(-1, k, (size, size), np.int32) for k, size in [(3, n), (4, m)]
    )

    def score(pairs):
        edges = [
            (ours[i, j], theirs[a, b]) for i, a in pairs for j, b in pairs if i != j
        ]
        gains = [edge_gain[edge] for edge in edges if min(edge) >= 0]
        return sum(node_gain[pair] for pair in pairs) + sum(gains)

    best = max(score(f.items()) for f in partial_maps(list(range(n)), set(range(m))))
    found = np.full(n, -1)
    assert branch_and_bound(node_gain, edge_gain, ours, theirs, found)
    assert score([x for x in enumerate(found) if x[1] >= 0]) == pytest.approx(best)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("sizes", [(7, 9), (9, 7), (25, 20)])
def test_making_the_edits_gives_the_target(sizes, directed):
    rng = np.random.default_rng(0)
    source, target = (labelled(n, rng, directed, density=0.25) for n in sizes)
    target = nx.relabel_nodes(target, lambda node: f"t{node}")
    path = edit_path(source, target)
    names = dict(path.pairs)
    graph = nx.relabel_nodes(source, names)
    for operation, old, new, cost in path.edits:
        assert cost == 1
        match operation:
            case "edge_deletion":
                graph.remove_edge(*(names.get(end, end) for end in old))
            case "node_deletion":
                assert not graph.degree[old]
                graph.remove_node(old)
            case "node_substitution" | "node_insertion":
                graph.add_node(new, **target.nodes[new])
            case _:
                assert set(new) <= set(graph)
                graph.add_edge(*new, **target.edges[new])
    assert nx.utils.graphs_equal(graph, target)
    assert path.distance == len(path.edits) == pairwise_distances([source], [target])
    assert path.proved_optimal == (max(sizes) < 12)


def test_a_search_that_runs_out_of_steps_proves_nothing(monkeypatch):
    monkeypatch.setattr(_branch_and_bound, "_MOST_BRANCHES", 2)
    rng = np.random.default_rng(0)
    assert not edit_path(labelled(10, rng), labelled(10, rng)).proved_optimal


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_distance_depends_on_the_two_graphs_alone(weighted, directed):
    rng = np.random.default_rng(0)
    alphabets = "m", "m", "mx", "amz", "bcd", "klmnop"
    X = [labelled(rng.integers(14, 18), rng, directed, own, 0.2) for own in alphabets]
    for graph in X if weighted else ():
        for attributes in graph.edges.values():
            attributes["weight"] = rng.uniform(1, len(graph))
    alone = [[edit_path(a, b).distance for b in X] for a in X]
    assert_allclose(pairwise_distances(X), alone)


def test_a_self_loop_costs_one_edge():
    looped = nx.Graph([(0, 0)])
    assert edit_path(looped, nx.Graph()).edits == [
        ("edge_deletion", (0, 0), None, 1),
        ("node_deletion", 0, None, 1),
    ]
    assert edit_path(looped, nx.Graph([(0, 0), (0, 1)])).distance == 2


@pytest.mark.parametrize("spell", [int, str, lambda k: [k, 0], lambda k: np.eye(60)[k]])
def test_a_category_is_charged_once_however_it_is_written(spell):
    def chain(*elements):
        graph = nx.path_graph(len(elements))
        nx.set_node_attributes(graph, dict(enumerate(map(spell, elements))), "x")
        return graph

    distances = pairwise_distances([chain(6, 6, 8)], [chain(6, 6, 7), chain(6, 6, 53)])
    assert distances.tolist() == [[1, 1]]


def test_a_number_for_substitutions_scales_the_cost_of_moving():
    points = np.array([[-1.0, 0], [1, 0]])
    graphs = Graph(positions=points), Graph(positions=points + 0.05)
    costs = [{"node_substitution": factor} for factor in (1, 3, 0)]
    paths = [edit_path(*graphs, costs=own, registration="none") for own in costs]
    assert_allclose([path.distance for path in paths], [0.04, 0.12, 0])
    assert paths[0].proved_optimal


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ([1, 1], "must be a dict"),
        ({"node": 1}, "node_insertion"),
        ({"edge_deletion": -1}, "edge_deletion"),
        ({"edge_deletion": np.nan}, "edge_deletion"),
        ({"node_insertion": lambda labels: None}, "node_insertion"),
    ],
)
def test_bad_costs_are_named(costs, message):
    with pytest.raises(ValueError, match=message):
        edit_path(nx.path_graph(2), nx.path_graph(3), costs=costs)
