"""Matching graphs with positions: guess a registration, then learn a warp and noise."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.special import gammaln, softmax

from . import _engine as engine
from ._edge_matching import match_structure
from ._evidence import Found, judge
from ._graph_pair import pair_odds
from ._noisy_copy import Noise, NoisyCopy
from ._warp import Clouds

# The evidence over chance, in nats a node, of a map that needs no further search; of
# one between exact copies; and by which a match to one region must win.
_CONVINCING, _EXACT, _REGION_MARGIN = 2.2, 5.0, 0.5
# Between large clouds this much is hundreds of nats, and the search by edges is dear.
_CONVINCING_IF_LARGE = 1.0
_REGION_SIZE = 0.6  # Below this share of the points, a region's scale is too far off.
_STIFFNESS = 0.1  # Of the transform, in units of one point's precision.
# Counts of pairs, and of each side's unmatched nodes. Landmarks need this leaning.
_PRIOR_PAIRS, _PRIOR_UNMATCHED = 30, 0.2
# A map stands for all those a few swaps away, which under heavy noise are many. Its
# pairs' confidences count them, though not independently, and up to ten each.
_NEIGHBOR_CREDIT, _LEAST_CONFIDENCE = 0.7, 0.1
_N_KEPT, _MOST_KEPT_CELLS = 5, 250_000  # Rival maps, unless each is too dear to refine.
# Steps of refitting the warp and the map: at first, from restarts, and from halves.
_FIRST_STEPS, _RESTART_STEPS, _HALF_STEPS, _LAST_STEPS = 3, 5, 4, 4
_STEP = engine.Budget(polish_rounds=3)  # The warp is refitted before more would help.
_HOPELESS_LAG = 1.5  # In nats a node.
_RIVAL_TEMPERATURE = 2.0  # The scores of rival maps are rough, so they are tempered.
# Nats a pair, for the like maps that are more than a swap away. Unrelated points fall
# short of chance by about twice as much.
_UNCOUNTED_MAPS = 0.3
_REAL_GAIN = 0.5  # Nats by which a round of halving must gain, to earn another.
_AXES, _RANDOM_HALVES = 3, 2  # Halves lie on either side of so many axes, or anywhere.
# RANSAC on the affine epipolar constraint: the pairs needed, the draws, and the picks.
_EPIPOLAR_PAIRS, _EPIPOLAR_DRAWS, _EPIPOLAR_HALVES = 10, 100, 2
# If this share of the edges join near neighbours, of the nearest few, they were drawn
# from the positions, and keep only a small say.
_GEOMETRIC_EDGES, _MOST_NEIGHBORS, _LEAST_EDGE_WEIGHT = 0.8, 32, 0.1
# The share of lost edges that casts doubt on a convincing map, and the part of those
# that a map by edges alone must come down to, to show that the edges know better.
_DOUBTFUL_LOSS, _BETTER_LOSS, _EDGE_RIVALS = 0.5, 0.4, 3


class Restart(NamedTuple):
    """A way to find rough maps. Its counts are for each map that is kept."""

    kind: str  # of registration, unless the caller allows less
    widening: float  # of the variance
    pair_odds: float  # low ones favour a close fit of a part, high ones all the points
    n_angles: int
    n_anchors: int
    n_screened: int
    polish_rounds: int
    n_best: int


FIRST_LOOKS = {
    "in place": Restart("none", 0.3, 0.0, 0, 0, 1, 1, 1),
    "upright": Restart("scale", 2.5, 3.0, 0, 0, 0, 4, 1),
    "turned": Restart("affine", 1.0, -1.0, 0, 3, 2, 4, 1),
}
_WHOLE_CLOUD = Restart("similarity", 2.5, 3.0, 24, 0, 6, 6, 1)
RESTARTS = {
    "shifted part": Restart("translation", 0.3, 0.0, 1, 16, 1, 2, 1),
    "loose fit": Restart("affine", 1.0, 2.0, 24, 8, 2, 4, 2),  # for warps and overlaps
    "whole cloud": _WHOLE_CLOUD,  # under heavy noise, only its outline shows the turn
}


class Candidate(NamedTuple):
    """A map, and its log posterior."""

    node_map: np.ndarray
    score: float


def match_points(
    pair: NoisyCopy,
    unmatched_cost: float | None,
    registration: str,
    reflection: bool | str,
) -> Found:
    """Match the data to the whole model or, failing that, to one region of it."""
    x, y = pair.positions[: pair.n], pair.positions[pair.n :]
    clouds = Clouds(x, y, registration, reflection)
    found, evidence = _PointMatcher(pair, unmatched_cost, clouds).solve()
    is_smaller = clouds.registration.scales and pair.n < _REGION_SIZE * pair.m
    if is_smaller and evidence < _CONVINCING:
        clouds = Clouds(x, y, registration, reflection, pair.n / pair.m)
        rival, rival_evidence = _PointMatcher(pair, unmatched_cost, clouds).solve()
        if rival_evidence > max(evidence, 0) + _REGION_MARGIN:
            return rival
    return found


class _PointMatcher:
    """Guesses registrations, then lets the best few learn their own warp and noise."""

    def __init__(
        self, pair: NoisyCopy, unmatched_cost: float | None, clouds: Clouds
    ) -> None:
        self.pair, self.unmatched_cost, self.clouds = pair, unmatched_cost, clouds
        bare = engine.lay_out_data([0, pair.n], [], [], np.empty((0, 0)))
        self.points = bare._replace(order=np.arange(pair.n), positions=self.clouds.x)
        self.edge_weight = self._edge_novelty()
        self._weigh(pair.initial_noise)
        self.is_large = pair.n * pair.m >= _MOST_KEPT_CELLS
        self.n_kept = 1 if self.is_large else _N_KEPT
        self.procrustes = self._points_alone(
            _WHOLE_CLOUD._replace(kind=clouds.registration.kind)
        )

    def solve(self) -> tuple[Found, float]:
        """Return the best map and its evidence, searching harder while in doubt."""
        pair = self.pair
        starts = [m for way in FIRST_LOOKS.values() for m in self._start(way, 1, True)]
        best = self._refine(starts, [len(starts)])
        if self._evidence(best) >= _CONVINCING:
            best = _contenders(best)
        best = self._refine(_maps(best), [len(best)] * (_FIRST_STEPS - 1))
        if self._evidence(best) < _CONVINCING:
            starts = [
                m for way in RESTARTS.values() for m in self._start(way, self.n_kept)
            ]
            best = self._narrow([*_maps(best), *starts], _RESTART_STEPS)
        if pair.has_edges and self._edges_may_know_better(best):
            best = self._follow_edges(best)
        for round_ in range(self.n_kept):
            if self._evidence(best) >= _CONVINCING:
                break
            before = best
            regrown = self._narrow(self._halves(best, round_), _HALF_STEPS)
            best = _best(best + regrown, self.n_kept)
            if round_ and best[0].score < before[0].score + _REAL_GAIN:
                break
        if pair.has_edges or pair.has_node_attributes:
            self._weigh(pair.estimate_noise(best[0].node_map))
        best = self._refine(_maps(_contenders(best)), [self.n_kept] * _LAST_STEPS)
        return self._decide(best), self._evidence(best)

    def _decide(self, rivals: list[Candidate]) -> Found:
        """Take the map that agrees most with the `rivals`, and judge it."""
        maps = np.array(_maps(rivals))
        chances = softmax([rival.score / _RIVAL_TEMPERATURE for rival in rivals])
        shared = ((maps[:, None] == maps) & (maps >= 0)).sum(axis=2)
        node_map = chosen = maps[(shared @ chances).argmax()]
        problem, odds, charge = self._pose(chosen)
        if self.unmatched_cost is None and (chosen < 0).any():
            # One more pair has better odds than those so far, as it leaves fewer over.
            bonus = _next_pair_odds(self._counts(chosen) - [0, 1, 1]) - odds
            lenient = problem.with_gains(problem.node_gain + bonus, problem.models)
            node_map = engine.align(lenient, _STEP, [chosen]).node_map
        sureness = engine.align(problem, engine.SCORE, [node_map], temperature=1.0)
        credit = _UNCOUNTED_MAPS * np.count_nonzero(node_map >= 0)
        found = judge(
            self.pair,
            node_map,
            sureness.confidence,
            by_positions=self._by_places(chosen, node_map) + credit - charge,
            edge_weight=self.edge_weight * (self.edge_weight > _LEAST_EDGE_WEIGHT),
        )
        unrivalled = chances @ ((maps == node_map) | (maps == chosen))
        return found._replace(confidence=found.confidence * unrivalled.clip(max=1))

    def _start(
        self, way: Restart, n_kept: int, identity: bool = False
    ) -> list[np.ndarray]:
        """Return rough maps from the positions and the nodes' own attributes."""
        applies = {"none": self.clouds.has_frame, "translation": self.clouds.has_units}
        if not applies.get(way.kind, True):
            return []
        guesses = engine.PointBudget(
            way.n_angles, way.n_anchors, way.n_screened * n_kept, from_identity=identity
        )
        budget = engine.Budget(None, guesses, way.polish_rounds, way.n_best * n_kept)
        found = engine.align(self._points_alone(way), budget)
        return list(found.node_map.reshape(-1, self.pair.n))

    def _points_alone(self, way: Restart) -> engine.Problems:
        clouds, m, top = self.clouds, self.pair.m, self.clouds.registration
        variance = way.widening * clouds.variance
        registration = top._replace(kind=way.kind, stiffness=_STIFFNESS / variance)
        if not (clouds.warps or top.includes(registration)):
            registration = registration._replace(kind=top.kind)
        # The clouds come scaled and centred, which a simple registration must undo.
        scale, shift = (1, 0) if registration.scales else clouds.given
        nothing = np.zeros((1, m, m), np.float32)
        model = engine.lay_out_models(
            [m],
            nothing[None, :0],
            nothing,
            nothing,
            means=scale * clouds.y[None] + shift * (registration.kind == "none"),
            variances=np.full((1, m), variance),
        )
        gain = self.attributes + (clouds.log_volume + way.pair_odds)
        return engine.Problems(
            self.points, model, [0, 0], gain, registration, self.pair.seeds
        )

    def _weigh(self, noise: Noise) -> None:
        """Set the evidence other than positions."""
        self.structure = self.pair.problem(noise, 0.0, self.edge_weight)
        self.attributes = self.structure.node_gain
        self._steps: dict[bytes, Candidate] = {}
        self._posed: dict[bytes, tuple[engine.Problems, float, float]] = {}

    def _edge_novelty(self) -> float:
        """Return the weight of the edges, which must not repeat the positions' say."""
        if not self.pair.has_edges:
            return 1.0
        (rows, cols), y = self.pair.ends[1], self.clouds.y
        rank = np.bincount(np.r_[rows, cols], minlength=len(y)) + 1
        rank = rank.clip(max=min(len(y) - 1, _MOST_NEIGHBORS))
        reach = KDTree(y).query(y, rank.max() + 1)[0][range(len(y)), rank] * (1 + 1e-9)
        lengths = np.linalg.norm(y[rows] - y[cols], axis=1)
        short = np.mean(lengths <= np.maximum(reach[rows], reach[cols]))
        return max(1 - short / _GEOMETRIC_EDGES, _LEAST_EDGE_WEIGHT)

    def _pose(self, node_map: np.ndarray) -> tuple[engine.Problems, float, float]:
        """Return the problem under a map's warp, its pair odds, and its charge."""
        if (key := node_map.tobytes()) not in self._posed:
            odds = _next_pair_odds(self._counts(node_map))
            if self.unmatched_cost is not None:
                odds = pair_odds(self.unmatched_cost)
            fit = engine.align(self.procrustes, engine.SCORE, [node_map]).transform[0]
            table, charge = self.clouds.evidence(node_map, fit)
            gain = table.ravel() + (self.attributes + odds)
            problem = self.structure.with_gains(gain, self.structure.models)
            self._posed = {key: (problem, odds, charge)}
        return self._posed[key]

    def _counts(self, node_map: np.ndarray) -> np.ndarray:
        """Count the pairs, and the unmatched nodes on each side."""
        k = np.count_nonzero(node_map >= 0)
        return np.array([k, self.pair.n - k, self.pair.m - k])

    def _step(self, node_map: np.ndarray) -> Candidate:
        """Return the best map under the warp that this one gives."""
        if (key := node_map.tobytes()) not in self._steps:
            problem, odds, charge = self._pose(node_map)
            found = engine.align(problem, _STEP, [node_map], temperature=1.0)
            confidence = found.confidence[found.node_map >= 0].clip(_LEAST_CONFIDENCE)
            credit = -_NEIGHBOR_CREDIT * np.log(confidence).sum()
            score = found.score[0] - charge + credit
            if self.unmatched_cost is None:  # The matched share is integrated out.
                counts = self._counts(found.node_map)
                score += gammaln(_with_prior(counts)).sum() - counts[0] * odds
            self._steps[key] = Candidate(found.node_map, score)
        return self._steps[key]

    def _refine(self, maps: list[np.ndarray], counts: Sequence[int]) -> list[Candidate]:
        """Step the maps on, keeping the best few after each step."""
        for count in counts:
            best = _best([self._step(node_map) for node_map in maps], count)
            maps = _maps(best)
        return best

    def _narrow(self, maps: list[np.ndarray], n_steps: int) -> list[Candidate]:
        """Refine many maps down to the few that are kept."""
        return self._refine(maps, [2 * self.n_kept] + [self.n_kept] * (n_steps - 1))

    def _by_places(self, fitted: np.ndarray, node_map: np.ndarray) -> float:
        """Return what a map's positions say, in nats, under the `fitted` map's warp."""
        (problem, odds, _), nodes = self._pose(fitted), np.flatnonzero(node_map >= 0)
        cells = nodes * self.pair.m + node_map[nodes]
        return (problem.node_gain[cells] - self.attributes[cells] - odds).sum()

    def _evidence(self, best: list[Candidate]) -> float:
        """Return by how much the positions favour a map over chance, in nats a node."""
        n, m, node_map = self.pair.n, self.pair.m, best[0].node_map
        chance = (
            gammaln(self._counts(node_map) + 1).sum() - gammaln([n + 1, m + 1]).sum()
        )
        return (self._by_places(node_map, node_map) + chance) / n

    def _halves(self, best: list[Candidate], round_: int) -> list[np.ndarray]:
        """Return halves of the maps, of which one may be free of their mistakes.

        The best map is halved by place and by lot. Each map is also halved by how well
        its pairs obey one linear equation, as two distant views of a solid object do.
        """
        rng, halves = np.random.default_rng(round_), []
        for row, node_map in enumerate(_maps(best)):
            nodes = np.flatnonzero(node_map >= 0)
            x, y = self.clouds.x[nodes, :_AXES], self.clouds.y[node_map[nodes], :_AXES]
            faults = [] if row else [*x.T, *-x.T, *rng.random((_RANDOM_HALVES, len(x)))]
            if x.shape[1] == 2 and len(nodes) >= _EPIPOLAR_PAIRS:
                faults += [*_epipolar_residuals(np.column_stack([x, y]), rng)]
            for fault in faults:
                halves.append(node_map.copy())
                halves[-1][nodes[fault.argsort(kind="stable")[len(nodes) // 2 :]]] = -1
        return halves

    def _edges_may_know_better(self, best: list[Candidate]) -> bool:
        """Tell whether a map is in doubt, or may be one symmetry of several."""
        lost, evidence = self.pair.lost_share(best[0].node_map), self._evidence(best)
        exact = evidence > _EXACT and self.pair.n == self.pair.m
        enough = _CONVINCING_IF_LARGE if self.is_large else _CONVINCING
        return lost > (0 if exact or evidence < enough else _DOUBTFUL_LOSS)

    def _follow_edges(self, best: list[Candidate]) -> list[Candidate]:
        """Let the map that the edges alone give compete with `best`."""
        pair, (rival, _, score) = self.pair, match_structure(self.pair, None)
        lost, lost_before = map(pair.lost_share, (rival, best[0].node_map))
        is_stronger = score > max(self._evidence(best) * pair.n, 0)
        if is_stronger and lost < _BETTER_LOSS * lost_before:
            self.edge_weight = 1.0
            self._weigh(pair.estimate_noise(rival))
        return self._refine([*_maps(best), rival], [_EDGE_RIVALS] * _FIRST_STEPS)


def _with_prior(counts: np.ndarray) -> np.ndarray:
    return counts + np.array([_PRIOR_PAIRS, _PRIOR_UNMATCHED, _PRIOR_UNMATCHED])


def _next_pair_odds(counts: np.ndarray) -> float:
    """Return the log odds of a pair against two unmatched nodes, given such counts."""
    pairs, x_left, y_left = _with_prior(counts)
    return float(np.log(pairs / x_left / y_left))


def _maps(candidates: list[Candidate]) -> list[np.ndarray]:
    return [candidate.node_map for candidate in candidates]


def _contenders(ranked: list[Candidate]) -> list[Candidate]:
    """Drop the maps that are too far behind the first to catch up."""
    bar = ranked[0].score - _HOPELESS_LAG * len(ranked[0].node_map)
    return [candidate for candidate in ranked if candidate.score >= bar]


def _best(candidates: list[Candidate], count: int) -> list[Candidate]:
    scores = np.array([candidate.score for candidate in candidates])
    rows = engine.best_distinct(scores, np.zeros(len(scores)), count)
    return [candidates[row] for row in rows]


def _epipolar_residuals(joint: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return distances from the hyperplanes, through 4 of the points, that fit best."""
    samples = joint[rng.random((_EPIPOLAR_DRAWS, len(joint))).argsort()[:, :4]]
    edges = samples[:, 1:] - samples[:, :1]
    normals = np.linalg.qr(edges.swapaxes(1, 2), mode="complete")[0][:, :, -1]
    distances = np.abs(normals @ joint.T - (normals * samples[:, 0]).sum(1)[:, None])
    best = np.median(distances, axis=1).argsort(kind="stable")
    return distances[best[:_EPIPOLAR_HALVES]]
