"""The steps of EM and of its start, each by itself."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import entropy
from sklearn.metrics import adjusted_rand_score

from skgraphembed import Graph, Supergraph, as_graphs
from skgraphembed.datasets import make_graph_classes
from skgraphembed.matching._engine import POLISH, SCORE
from skgraphembed.supergraph import _clustering, _em
from skgraphembed.supergraph._alignment import Noise, Scorer
from skgraphembed.supergraph._clustering import _reassigned
from skgraphembed.supergraph._em import State, anneal, prune, realign
from skgraphembed.supergraph._encoding import CONSTANT
from skgraphembed.supergraph._initialization import _learn_from_pool, extend
from skgraphembed.supergraph._model_selection import held_out_fit
from skgraphembed.supergraph._pool import Pool
from tests.supergraph.planted import blank_state, copies, grouped

PATHS_AND_WHEELS = [*copies(nx.path_graph(7), 6), *copies(nx.wheel_graph(7), 3)]


def misaligned(seed):
    """Noisy copies of one triangulation, each with a random map."""
    X, _ = make_graph_classes(
        24, n_classes=1, n_nodes=20, deletion=0, jitter=0.05, random_state=seed
    )
    state, every = grouped(X, [0] * 24, seed=seed), np.arange(24)
    maps = [state.rng.permutation(20) for _ in every]
    state.place(every, 0 * every, np.concatenate(maps))
    return state


def test_annealing_escapes_where_local_search_stalls():
    gains = []
    for seed in range(3):
        state = misaligned(seed)
        for _ in range(10):
            realign(state, POLISH)
        stalled = state.structure()
        anneal(state)
        realign(state, POLISH)
        gains.append(state.structure() - stalled)
    assert np.mean(gains) > 0.15


@pytest.mark.parametrize(("n_nodes", "n_kinds"), [(5, 3), (20, 2), (90, 2)])
def test_pieces_must_be_nearer_to_be_variants_if_their_graphs_are_small(
    n_nodes, n_kinds, monkeypatch
):
    relative = np.array([[0, 0.5, 0.8], [0.5, 0, 0.8], [0.8, 0.8, 0]])
    monkeypatch.setattr(_clustering, "_relative_divergences", lambda _: relative)
    state = grouped([nx.star_graph(n_nodes - 1)] * 6, [0, 0, 1, 1, 2, 2])
    assert _clustering._merge_variants(state).n_components == n_kinds


def test_noise_adds_to_the_score_of_each_matched_node():
    state, pair = grouped(PATHS_AND_WHEELS, [0] * 9), np.array([[0, 0]])
    node_map, table = state.node_map[:7], np.random.default_rng(0).random((63, 14))
    plain, noisy = (
        state.aligner(state.statistics, noise).align(pair, SCORE, node_map)
        for noise in (None, Noise(table, np.arange(63)))
    )
    gain = noisy.log_likelihood - plain.log_likelihood
    assert_allclose(gain, table[range(7), node_map].sum(), rtol=1e-5)


def test_the_e_step_does_not_depend_on_how_many_models_it_builds_at_once(monkeypatch):
    together, apart = misaligned(0), misaligned(0)
    realign(together, POLISH)
    monkeypatch.setattr(_em, "_MODEL_CELLS", 1)
    realign(apart, POLISH)
    assert_array_equal(apart.node_map, together.node_map)


def test_pruning_drops_a_node_that_one_graph_in_many_has():
    graph = nx.gnp_random_graph(8, 0.5, 1)
    odd = nx.Graph([*graph.edges, (0, 8), (1, 8), (2, 8)])
    state = grouped([odd, *[graph] * 30], [0] * 31)
    assert state.statistics.m == 9
    prune(state)
    assert_array_equal(state.statistics.node_count, [[31] * 8])


def test_a_supergraph_has_room_for_its_largest_graph():
    state = grouped([*[nx.path_graph(2)] * 30, nx.path_graph(20)], [0] * 31)
    assert state.statistics.m == 20


def test_a_supergraph_takes_in_only_a_graphs_worth_of_nodes_seen_once():
    graphs = [Graph(features=np.arange(5) + 100 * k) for k in range(12)]
    state, rest = blank_state(graphs), np.arange(1, 12)
    state.seed(np.array([0]), np.array([0]))
    state.place(rest, 0 * rest, np.full(55, -1))
    assert state.statistics.m == 5


def test_a_mixture_pays_to_name_each_graphs_component():
    state = grouped(PATHS_AND_WHEELS, [0] * 6 + [1] * 3)
    description = state.measure()
    mean = np.average(description.description_length, weights=[6, 3])
    assert state.total_length(description) == pytest.approx(mean + entropy([6, 3]))
    weights = np.exp(held_out_fit(state) - state.held_out)
    assert_allclose(weights[[0, -1]], [5 / 8, 2 / 8])


def test_structure_is_the_held_out_gain_for_each_node():
    graphs = copies(nx.gnp_random_graph(12, 0.4, 0), 12)
    state = grouped(graphs, [0] * 12)
    realign(state, POLISH)
    own = Supergraph(correspondence="search").fit(graphs[1:]).score(graphs[:1])
    expected = (own - state.data.unstructured[0]) / 12
    assert state.structure() == pytest.approx(expected, abs=0.1)


def test_registered_graphs_are_counted_where_the_model_has_them():
    rng = np.random.default_rng(0)
    shape = rng.normal(size=(12, 2)) + 5 * np.eye(12, 2)
    graphs = [
        Graph(positions=shape),
        Graph(positions=shape[:9] @ [[0, 2], [-2, 0]] + 7),
    ]
    state = blank_state(graphs, registration="similarity")
    state.seed(np.array([0]), np.array([0]))
    aligned = state.align(np.array([[1, 0]]))
    state.attach(np.array([1]), np.array([0]), aligned)
    assert_array_equal(state.node_map[12:], state.node_map[:9])
    first, second = state.encoder.registered
    moved = np.c_[state.counted.nodes[12:, first], np.ones(9)] @ aligned.transform[0].T
    assert_allclose(moved, state.data.nodes[12:, first])
    # The constant holds the background's log density, which is a standard Gaussian's.
    before, after = (
        data.totals[1, CONSTANT] + data.nodes[12:, second].sum() / 2
        for data in (state.data, state.counted)
    )
    assert_allclose(before - after, aligned.charge)


def test_new_graphs_join_the_supergraph_that_suits_them():
    state = blank_state(PATHS_AND_WHEELS)
    state.seed(np.array([0, 6]), np.array([0, 1]))
    extend(state, np.flatnonzero(state.component < 0))
    assert state.component.tolist() == [0] * 6 + [1] * 3


def test_reassigning_moves_a_graph_to_its_own_kind():
    state = grouped(PATHS_AND_WHEELS, [0] * 5 + [1] * 4)
    realign(state, state.plan.budget)
    assert _reassigned(state).component.tolist() == [0] * 6 + [1] * 3


@pytest.mark.parametrize(("n_components", "counts"), [(2, [39, 1]), ("auto", [40])])
def test_a_graph_that_fits_two_supergraphs_alike_joins_the_heavier(
    n_components, counts
):
    X = copies(nx.cycle_graph(3), 40)
    state = grouped(X, [0] * 30 + [1] * 10, n_components=n_components)
    realign(state, state.plan.budget)
    assert np.bincount(_reassigned(state).component).tolist() == counts


@pytest.mark.parametrize(("earlier", "grows"), [([0] * 8, False), ([0, 1] * 4, True)])
def test_later_batches_add_components_unless_the_class_had_one_mode(earlier, grows):
    X, _ = make_graph_classes(8, n_nodes=8, keep_positions=True, random_state=0)
    first = grouped(X, earlier, n_components="auto")
    later = State(first.data, first.encoder, first.plan, first.rng, first.statistics)
    extend(later, np.arange(8))
    assert (later.n_components > first.n_components) == grows


def test_a_pool_is_clustered_by_kind_though_some_graphs_match_all_well():
    pool = Pool(blank_state(copies(nx.path_graph(2), 18)), np.arange(18))
    kind, level = np.arange(18) % 3, np.linspace(0, 6, 18)
    pool.similarity = 3 * (kind == kind[:, None]) + level + level[:, None]
    assert adjusted_rand_score(kind, pool._cluster(3)) == 1


def test_votes_mend_maps_that_are_wrong_each_in_its_own_way():
    pool = Pool(blank_state(copies(nx.gnp_random_graph(12, 0.4, 0), 9)), np.arange(9))
    truth, rng = pool.maps[:, 0].copy(), np.random.default_rng(0)
    for g, h in np.argwhere(~np.eye(9, dtype=bool)):
        nodes = rng.permutation(12)[:4]
        pool.maps[g, h, nodes] = pool.maps[g, h, np.roll(nodes, 1)]
    assert_array_equal(pool._vote(np.arange(9), 0), truth)


def test_a_pool_without_structure_gives_way_to_one_of_larger_graphs():
    noise = as_graphs([nx.gnp_random_graph(12, 0.4, seed) for seed in range(12)])
    blank = blank_state([*noise, *copies(nx.gnp_random_graph(14, 0.4, 0), 6)])
    blank.plan = blank.plan._replace(pool_size=6)
    assert _learn_from_pool(blank, np.arange(18)).members.tolist() == [*range(12, 18)]


def test_twin_nodes_have_at_most_half_the_confidence():
    graph = nx.Graph([(0, 1), (0, 2), (0, 3), (3, 4), (4, 5), (3, 5), (5, 6), (6, 7)])
    model = Supergraph(correspondence="search").fit([graph] * 20)
    confidence = model.align([graph])[0].confidence
    assert_allclose(confidence[1:3], 0.5, atol=0.02)
    assert confidence[3:].min() > 0.9


def test_a_shortlist_of_the_needed_length_holds_every_best_component():
    X, y = make_graph_classes(
        40, n_classes=10, n_nodes=6, jitter=0.8, keep_positions=True, random_state=0
    )
    state = grouped(X, y, registration="none")
    scorer = Scorer([(state.statistics, state.prior)], state.encoder)
    new = make_graph_classes(20, n_nodes=6, keep_positions=True, random_state=1)[0]
    full = scorer.components(list(new))
    needed = scorer.candidates_needed(list(new), full)
    for length, enough in (needed, True), (needed - 1, False):
        best = scorer.components(list(new), length).argmax(axis=1)
        assert np.array_equal(best, full.argmax(axis=1)) == enough
