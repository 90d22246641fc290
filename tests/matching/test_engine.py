from itertools import permutations

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.optimize import linear_sum_assignment, minimize
from scipy.stats import norm, special_ortho_group

from skgraphembed.matching._engine import (
    POLISH,
    QUICK,
    QUICK_POINTS,
    SCORE,
    THOROUGH_EDGES,
    Budget,
    Problems,
    Registration,
    _local_search,
    align,
    best_distinct,
    lay_out_data,
    lay_out_models,
    linear_assignment,
)
from skgraphembed.matching._engine._point_starts import _frames

THOROUGH = Budget(THOROUGH_EDGES, QUICK_POINTS)
BUDGETS = {"score": SCORE, "polish": POLISH, "quick": QUICK, "thorough": THOROUGH}


class Problem:
    """Random gains, with the objective written out plainly."""

    def __init__(self, n, m, seed, directed=False, d=0):
        rng = np.random.default_rng(seed)
        self.n, self.m, self.directed, self.d = n, m, directed, d
        linked = (rng.random((n, n)) < 0.5) & ~np.eye(n, dtype=bool)
        self.rows, self.cols = np.nonzero(linked if directed else np.triu(linked))
        self.values = rng.normal(size=(len(self.rows), 2))
        gains = rng.normal(size=(3, m, m))
        if not directed:
            gains = (gains + gains.swapaxes(1, 2)) / 2
        self.edge_gain, self.pair_gain = gains[:2], gains[2] / 2
        self.node_gain = rng.normal(size=(n, m)) + 1.5 * d
        self.x, self.means = rng.normal(size=(n, d)), rng.normal(size=(m, d))
        self.variances = rng.uniform(0.5, 2, m)

    def score(self, f, transform=None):
        matched = [i for i in range(self.n) if f[i] >= 0]
        total = sum(self.node_gain[i, f[i]] for i in matched)
        for i, j, value in zip(self.rows, self.cols, self.values, strict=True):
            if f[i] >= 0 and f[j] >= 0:
                total += value @ self.edge_gain[:, f[i], f[j]]
        for i, j in permutations(matched, 2):
            total += self.pair_gain[f[i], f[j]] * (self.directed or i < j)
        if self.d:
            moved = self.means
            if transform is not None:
                moved = moved @ transform[:, :-1].T + transform[:, -1]
            to = np.array(f)[matched]
            scale = np.sqrt(self.variances[to, None])
            total += norm.logpdf(self.x[matched], moved[to], scale).sum()
        return total

    def maps(self):
        return set(permutations([*range(self.m), *[-1] * self.n], self.n))


def solve(problems, budget="quick", starts=(), temperature=None, **options):
    """Lay out a batch of problems, and align them."""
    ptr = np.cumsum([0] + [p.n for p in problems])
    directed, d, m = problems[0].directed, problems[0].d, max(p.m for p in problems)

    def stack(name):
        return np.concatenate([getattr(p, name) for p in problems])

    def padded(name, axes):
        def pad(array):
            widths = [(0, m - s if k in axes else 0) for k, s in enumerate(array.shape)]
            return np.pad(array, widths, constant_values=7.0)

        return np.array([pad(getattr(p, name)) for p in problems])

    shift = ptr[:-1].repeat([len(p.rows) for p in problems])
    data = lay_out_data(
        ptr,
        stack("rows") + shift,
        stack("cols") + shift,
        stack("values"),
        directed=directed,
        positions=stack("x") if d else None,
    )
    models = lay_out_models(
        [p.m for p in problems],
        padded("edge_gain", [1, 2]),
        padded("pair_gain", [0, 1]),
        padded("edge_gain", [1, 2])[:, 0] > 0,
        directed=directed,
        means=padded("means", [0]) if d else None,
        variances=padded("variances", [0]),
    )
    pairs = [(k, k) for k in range(len(problems))]
    gain = np.concatenate([p.node_gain.ravel() for p in problems])
    posed = Problems(data, models, pairs, gain, **options)
    return align(posed, BUDGETS[budget], starts, temperature=temperature)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(("n", "m"), [(0, 2), (2, 0), (1, 1), (3, 5), (4, 4), (5, 3)])
def test_the_search_finds_what_brute_force_does(n, m, directed):
    for seed in range(4):
        problem = Problem(n, m, seed, directed)
        found = solve([problem], budget="thorough")
        best = max(map(problem.score, problem.maps()))
        assert found.score[0] == pytest.approx(best, abs=1e-4)
        assert problem.score(found.node_map) == pytest.approx(best, abs=1e-4)


@pytest.mark.parametrize("budget", ["score", "polish", "quick", "thorough"])
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("d", [0, 2])
def test_the_score_is_the_objective_and_no_less_than_the_start(budget, directed, d):
    problem = Problem(12, 14, 0, directed, d)
    start = np.r_[np.arange(10), -1, -1]
    found = solve([problem], budget=budget, starts=[start])
    assert found.score[0] == pytest.approx(problem.score(found.node_map), abs=1e-4)
    if budget == "score":
        assert found.node_map.tolist() == start.tolist()
    else:
        assert found.score[0] > problem.score(start)


@pytest.mark.parametrize("directed", [False, True])
def test_no_swap_improves_a_polished_map(directed):
    problem = Problem(9, 9, 1, directed)
    found = solve([problem], budget="polish")
    for i, j in permutations(range(9), 2):
        swapped = found.node_map.copy()
        swapped[[i, j]] = swapped[[j, i]]
        assert problem.score(swapped) <= found.score[0] + 1e-4


@pytest.mark.parametrize(("n", "m"), [(30, 40), (40, 30)])
def test_without_edges_it_is_a_linear_assignment(n, m):
    problem = Problem(n, m, 0)
    problem.edge_gain *= 0
    problem.pair_gain *= 0
    problem.node_gain -= 1
    clipped = np.maximum(problem.node_gain, 0)
    best = clipped[linear_sum_assignment(clipped, maximize=True)].sum()
    assert solve([problem], budget="polish").score[0] == pytest.approx(best)


@pytest.mark.parametrize(("n", "m"), [(30, 40), (40, 30), (25, 25)])
def test_the_assignment_kernel_needs_no_swaps_after_it(n, m):
    rng = np.random.default_rng(0)
    # Rows that want the same columns make long augmenting paths.
    gain = 5 * np.outer(rng.random(n), rng.random(m)) + rng.normal(size=(n, m))
    gain = np.pad(gain, [(0, 0), (0, 1)])
    node_map, clipped = np.full(n, m), np.maximum(gain[:, :m], 0)
    linear_assignment(gain, node_map)
    best = clipped[linear_sum_assignment(clipped, maximize=True)].sum()
    assert gain[np.arange(n), node_map].sum() == pytest.approx(best)


def test_assignments_survive_ties_that_rounding_breaks():
    rng = np.random.default_rng(0)
    for n, m in rng.integers(1, 16, (2000, 2)):
        rows, columns = (rng.choice(rng.random(3), size) for size in (n, m))
        gain = rows[:, None] + columns + 0.1 * rng.integers(2, size=(n, m))
        table, node_map = np.pad(gain, [(0, 0), (0, 1)]), np.full(n, m)
        linear_assignment(table, node_map)
        best = gain[linear_sum_assignment(gain, maximize=True)].sum()
        assert table[np.arange(n), node_map].sum() == pytest.approx(best)


def test_large_maps_are_polished_to_the_end_a_round_at_a_time(monkeypatch):
    problems = [Problem(n, 20, n) for n in (20, 4, 18)]
    monkeypatch.setattr(_local_search, "_CELLS_PER_CALL", 1)
    found = solve(problems, "polish")
    monkeypatch.undo()
    again = solve(problems, "polish", [found.node_map])
    assert again.node_map.tolist() == found.node_map.tolist()
    np.testing.assert_allclose(again.score, found.score, atol=1e-4)


def test_the_best_scores_of_each_problem_are_kept_without_repeats():
    scores = np.array([1, 3, 3 + 1e-9, 2, 0, 5, 5, 3])
    problems = np.array([0, 0, 0, 0, 0, 1, 1, 1])
    assert best_distinct(scores, problems, 3).tolist() == [1, 3, 0, 5, 7]


@pytest.mark.parametrize(("d", "counts"), [(2, [0, 2, 4, 6]), (3, [0, 3, 7, 12])])
def test_degrees_of_freedom(d, counts):
    kinds = "none", "translation", "similarity", "affine"
    assert [Registration(kind).n_parameters(d) for kind in kinds] == counts


@pytest.mark.parametrize("d", [2, 3])
def test_no_similarity_changes_the_local_frames(d):
    points = np.random.default_rng(0).normal(size=(6, d))
    moved = 7 * points @ special_ortho_group.rvs(d, random_state=0) + 3
    near, bases = np.arange(6)[None], np.array([[0, 1], [2, 0]])[:, : d - 1]
    frames = _frames(points, near, bases)
    np.testing.assert_allclose(_frames(moved, near, bases), frames, atol=1e-5)
    np.testing.assert_allclose(frames[0, 0, 0], np.eye(d)[0], atol=1e-5)


@pytest.mark.parametrize("budget", ["polish", "quick", "thorough"])
def test_seeds_are_kept_and_forbidden_pairs_avoided(budget):
    problem = Problem(8, 8, 2)
    free = solve([problem], budget="thorough").node_map
    problem.node_gain[np.arange(8), free] = -np.inf
    seeds = np.full(8, -1)
    seeds[0] = (free[0] + 1) % 8
    problem.node_gain[0, seeds[0]] = -100
    found = solve([problem], budget=budget, seeds=seeds, starts=[free])
    assert found.node_map[0] == seeds[0]
    assert found.score[0] == pytest.approx(problem.score(found.node_map), abs=1e-2)


@pytest.mark.parametrize("budget", ["polish", "quick", "thorough"])
@pytest.mark.parametrize("d", [0, 2, 3])
def test_results_do_not_depend_on_the_batch(budget, d):
    sizes = [(9, 7), (0, 3), (5, 12), (2, 0), (1, 1), (12, 12)]
    problems = [Problem(n, m, seed, d=d) for seed, (n, m) in enumerate(sizes)]
    options = {"budget": budget, "registration": Registration("affine")}
    together = solve(problems, **options)
    alone = [solve([problem], **options) for problem in problems]
    for part, parts in zip(together, zip(*alone, strict=True), strict=True):
        np.testing.assert_allclose(part, np.concatenate(parts), atol=1e-9)


@pytest.mark.parametrize("kind", ["translation", "scale", "similarity", "affine"])
def test_the_transform_maximises_the_penalised_score(kind):
    problem, same = Problem(6, 6, 3, d=2), np.arange(6)
    problem.x += problem.means @ [[1, 1], [-1, 1]]

    def loss(parameters):
        angle, scale, *rest = parameters
        turn = (
            expm([[0, -angle], [angle, 0]]) if Registration(kind).turns else np.eye(2)
        )
        options = {"translation": turn, "affine": np.reshape(rest[:4], (2, 2))}
        linear = options.get(kind, scale * turn)
        penalty = 3 / 2 * np.square(linear - turn).sum()
        return penalty - problem.score(same, np.c_[linear, rest[4:]])

    found = solve([problem], "score", [same], registration=Registration(kind, 3))
    best = -minimize(loss, [0, 1, 1, 0, 0, 1, 0, 0]).fun
    # The affine fit is pulled to the rotation that fits best by itself.
    assert found.score[0] == pytest.approx(best, abs=0.05 if kind == "affine" else 1e-4)


@pytest.mark.parametrize("budget", ["quick", "thorough"])
@pytest.mark.parametrize("kind", ["similarity", "affine"])
@pytest.mark.parametrize("d", [2, 3, 4])
def test_a_planted_rotation_is_recovered(budget, kind, d):
    problem = Problem(20, 20, d, d=d)
    problem.edge_gain *= 0
    problem.pair_gain *= 0
    problem.node_gain[:] = 3
    problem.variances[:] = 0.02
    rotation = special_ortho_group.rvs(d, random_state=0)
    truth = np.random.default_rng(0).permutation(20)
    problem.x = problem.means[truth] @ rotation.T + 5
    found = solve([problem], budget=budget, registration=Registration(kind))
    assert found.node_map.tolist() == truth.tolist()
    np.testing.assert_allclose(found.transform[0], np.c_[rotation, [5] * d], atol=1e-3)


def test_confidence_is_the_probability_among_the_alternatives():
    problem = Problem(1, 3, 0)
    problem.node_gain = np.log([[2.0, 6.0, 1.0]])
    assert solve([problem], temperature=1.0).confidence == pytest.approx([6 / (9 + 1)])
    odds = np.sqrt([2, 6, 1, 1])
    tempered = solve([problem], temperature=2.0).confidence
    assert tempered == pytest.approx([odds[1] / odds.sum()])


@pytest.mark.parametrize("part", ["node_gain", "edge_gain", "values", "x"])
def test_a_nan_never_reaches_the_kernels(part):
    problem = Problem(4, 4, 0, d=2)
    getattr(problem, part).flat[1] = np.nan
    with pytest.raises(ValueError, match="overflow"):
        solve([problem])
