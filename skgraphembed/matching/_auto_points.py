"""The default matcher for graphs with positions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from copy import deepcopy

import numpy as np
from scipy.spatial import KDTree
from scipy.special import gammaln

from ._auto import Solution, match_structure, pair_search
from ._banks import prepare_data, prepare_models
from ._pair import Noise, Pair
from ._point_starts import centered_guesses, local_guesses
from ._search import Maps, Registration, Search, join
from ._warp import Clouds

# The evidence over chance, in nats a node, of a map that needs no further search, and
# of one between exact copies.
_CONVINCING, _EXACT = 2.2, 5.0
_MIRROR_CHARGE = 2.0


def match_points(
    pair: Pair, seeds: np.ndarray, unmatched_cost: float | None, registration: str
) -> Solution:
    """Match the data to the whole model or, failing that, to one region of it."""
    arguments = pair, seeds, unmatched_cost, registration
    solution, evidence = _PointMatcher(*arguments, 1.0).solve()
    scales = registration not in ("none", "translation")
    if scales and evidence < _CONVINCING and pair.n < 0.6 * pair.m:
        rival, rival_evidence = _PointMatcher(*arguments, pair.n / pair.m).solve()
        if rival_evidence > max(evidence, 0) + 0.5:
            return rival
    return solution


class _PointMatcher:
    """Guesses registrations, then lets the best few learn their own warp and noise."""

    def __init__(
        self,
        pair: Pair,
        seeds: np.ndarray,
        unmatched_cost: float | None,
        registration: str,
        share: float,
    ) -> None:
        self.pair, self.seeds, self.unmatched_cost = pair, seeds, unmatched_cost
        self.registration = registration
        x, y = np.split(pair.positions, [pair.n])
        self.clouds = Clouds(x, y, registration, share)
        bare = prepare_data([0, pair.n], [], [], np.empty((0, 0)), positions=x)
        self.points = bare._replace(order=np.arange(pair.n), positions=self.clouds.x)
        self.edge_weight = self._edge_novelty()
        self._weigh(pair.initial_noise)
        self.n_kept = 5 if pair.n * pair.m < 250_000 else 1
        # Low odds favour a close fit of a part, and high ones a loose fit of the whole.
        self.strict = self._without_edges("affine", 1.0, -1.0)
        self.similar = self._without_edges("similarity", 2.5, 3.0)

    def solve(self) -> tuple[Solution, float]:
        """Return the best map and its evidence, searching harder while in doubt."""
        pair, strict = self.pair, self.strict
        n_anchors = 3 if pair.n < 200 else 12  # Cheap, beside a large polish.
        screened = strict.screen(local_guesses(strict, 0, n_anchors))
        maps = strict.polish(join([strict.from_flat(), screened.leaders(2)]), 4)
        best = self._refine(maps.leaders(), [1] * 3)
        if self._evidence(best) < _CONVINCING:
            best = self._narrow(join([best, *self._more_starts()]), 5)
        if pair.has_edges and self._edges_may_know_better(best):
            best = self._follow_edges(best)
        for round_ in range(self.n_kept):
            if self._evidence(best) >= _CONVINCING:
                break
            before, regrown = best, self._narrow(self._halves(best, round_), 4)
            best = join([best, regrown]).leaders(self.n_kept)
            if round_ and best.score[0] < before.score[0] + 0.5:
                break
        if pair.has_edges or pair.labels.size or pair.features.size:
            self._weigh(pair.estimate_noise(best.assignment[0]))
        best = self._refine(best, [1] * 4)
        self._pose(best.assignment[0])
        return Solution.of(self.search, best.assignment[0], 1.0), self._evidence(best)

    def _more_starts(self) -> Iterator[Maps]:
        """Yield maps from every kind of guess at the registration."""
        strict, similar, few = self.strict, self.similar, self.n_kept
        guesses = join([centered_guesses(strict, 24), local_guesses(strict, 0)])
        screened = strict.screen(deepcopy(guesses)).leaders(2 * few)
        yield strict.polish(screened, 4).leaders(few)
        loose = self._without_edges("affine", 1.0, 2.0)
        yield loose.polish(loose.screen(guesses).leaders(2 * few), 4).leaders(2 * few)
        # Under heavy noise, only the shape of the whole cloud shows the rotation.
        turned = similar.screen(centered_guesses(similar, 24)).leaders(6 * few)
        yield similar.polish(turned, 6).leaders(few)

    def _narrow(self, maps: Maps, n_steps: int) -> Maps:
        """Refine many maps down to the few that are kept."""
        return self._refine(maps, [2 * self.n_kept] + [self.n_kept] * (n_steps - 1))

    def _weigh(self, noise: Noise) -> None:
        """Set the evidence other than positions."""
        self.search = pair_search(self.pair, noise, self.seeds, 0.0, self.edge_weight)
        self.attributes = self.search.gain
        self.steps: dict[bytes, tuple[np.ndarray, float]] = {}
        self._posed: tuple[bytes, float, float] = b"", 0.0, 0.0

    def _edge_novelty(self) -> float:
        """Return the weight that the edges deserve beside the positions.

        Edges that only join near neighbours were likely drawn from the positions, and
        to count them in full would count the same evidence twice.
        """
        if not self.pair.has_edges:
            return 1.0
        (rows, cols), y = self.pair.ends[1], self.clouds.y
        rank = np.bincount(np.r_[rows, cols], minlength=len(y)) + 1
        rank = rank.clip(max=min(len(y) - 1, 32))
        reach = KDTree(y).query(y, rank.max() + 1)[0][range(len(y)), rank] * (1 + 1e-9)
        lengths = np.linalg.norm(y[rows] - y[cols], axis=1)
        short = np.mean(lengths <= np.maximum(reach[rows], reach[cols]))
        return max(1 - short / 0.8, 0.1)

    def _without_edges(self, kind: str, widening: float, odds: float) -> Search:
        """Pose the problem of the points; `kind` stands in for "auto"."""
        clouds, m = self.clouds, self.pair.m
        variance = widening * clouds.variance
        nothing = np.zeros((1, m, m), np.float32)
        model = prepare_models(
            [m],
            nothing[None, :0],
            nothing,
            nothing,
            means=clouds.y[None],
            variances=np.full((1, m), variance),
        )
        kind = kind if self.registration == "auto" else self.registration
        registration = Registration(kind, stiffness=0.1 / variance, reflect=True)
        gain = self.attributes + (clouds.log_volume + odds)
        return Search(self.points, model, [0, 0], gain, registration, self.seeds)

    def _pose(self, assignment: np.ndarray) -> tuple[float, float]:
        """Set the gains to what a map predicts; return its pair odds and its charge."""
        if self._posed[0] != assignment.tobytes():
            k, x_left, y_left = self._counts(assignment)
            odds = np.log((k + 4) / (x_left + 0.5) / (y_left + 0.5))
            if self.unmatched_cost is not None:
                odds = 2 * self.unmatched_cost
            fit = self.similar.polish(self.similar.from_flat(assignment), 0).transform[
                0
            ]
            table, charge = self.clouds.evidence(assignment, fit)
            charge += _MIRROR_CHARGE * (np.linalg.det(fit[:, :-1]) < 0)
            self.search.gain = table.ravel()
            self.search.gain += self.attributes + odds
            self._posed = assignment.tobytes(), odds, charge
        return self._posed[1:]

    def _counts(self, assignment: np.ndarray) -> np.ndarray:
        """Count the pairs, and the unmatched nodes on each side."""
        k = np.count_nonzero(assignment < self.pair.m)
        return np.array([k, self.pair.n - k, self.pair.m - k])

    def _step(self, assignment: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the best map under what this one predicts, and its log posterior."""
        odds, charge = self._pose(assignment)
        maps = self.search.polish(self.search.from_flat(assignment), 3)
        # A map stands for all those a few swaps away, which under heavy noise are many.
        confidence = self.search.confidence(maps)[maps.assignment < self.pair.m]
        score = maps.score[0] - charge - 0.7 * np.log(confidence.clip(0.1)).sum()
        if self.unmatched_cost is None:  # The share of matched nodes is integrated out.
            counts = self._counts(maps.assignment[0])
            score += gammaln(counts + np.array([4, 0.5, 0.5])).sum() - counts[0] * odds
        return maps.assignment[0], score

    def _refine(self, maps: Maps, counts: Sequence[int]) -> Maps:
        """Step the maps on, keeping the best few after each step."""
        for count in counts:
            for row, assignment in enumerate(maps.assignment):
                if (key := assignment.tobytes()) not in self.steps:
                    self.steps[key] = self._step(assignment)
                assignment[:], maps.score[row] = self.steps[key]
            maps = maps.leaders(count)
        return maps

    def _evidence(self, best: Maps) -> float:
        """Return by how much the positions favour a map over chance, in nats a node."""
        n, m, assignment = self.pair.n, self.pair.m, best.assignment[0]
        odds, nodes = self._pose(assignment)[0], np.flatnonzero(assignment < m)
        cells = nodes * m + assignment[nodes]
        total = (self.search.gain[cells] - self.attributes[cells] - odds).sum()
        total += (
            gammaln(self._counts(assignment) + 1).sum() - gammaln([n + 1, m + 1]).sum()
        )
        return total / n

    def _halves(self, maps: Maps, round_: int) -> Maps:
        """Return halves of the maps, of which one may be free of their mistakes.

        The best map is halved by place and by lot. Each map is also halved by how well
        its pairs obey one linear equation, as two distant views of a solid object do.
        """
        rng, m, halves = np.random.default_rng(round_), self.pair.m, []
        for row, assignment in enumerate(maps.assignment):
            nodes = np.flatnonzero(assignment < m)
            x, y = self.clouds.x[nodes, :3], self.clouds.y[assignment[nodes], :3]
            faults = [*x.T, *-x.T, *rng.random((2, len(nodes)))] if row == 0 else []
            if x.shape[1] == 2 and len(nodes) >= 10:
                faults += [*_epipolar_residuals(np.column_stack([x, y]), rng)]
            for fault in faults:
                halves.append(maps.take(np.array([row])))
                halves[-1].assignment[0, nodes[fault.argsort()[len(nodes) // 2 :]]] = m
        return join(halves)

    def _edges_may_know_better(self, best: Maps) -> bool:
        """Tell whether a map is in doubt, or may be one symmetry of several."""
        lost, evidence = self.pair.lost_share(best.assignment[0]), self._evidence(best)
        exact = evidence > _EXACT and self.pair.n == self.pair.m
        return lost > (0 if exact or evidence < _CONVINCING else 0.5)

    def _follow_edges(self, best: Maps) -> Maps:
        """Let the map that the edges alone give compete with `best`."""
        pair = self.pair
        rival = match_structure(pair, self.seeds, None).assignment
        if pair.lost_share(rival) < 0.4 * pair.lost_share(best.assignment[0]):
            # The edges agree far better than the positions do, so they are no echo.
            self.edge_weight = 1.0
            self._weigh(pair.estimate_noise(rival))
        return self._refine(join([best, self.similar.from_flat(rival)]), [3, 3, 3])


def _epipolar_residuals(joint: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return distances from the hyperplanes, through 4 of the points, that fit best."""
    samples = joint[rng.random((100, len(joint))).argpartition(4)[:, :4]]
    edges = samples[:, 1:] - samples[:, :1]
    normals = np.linalg.qr(edges.swapaxes(1, 2), mode="complete")[0][:, :, -1]
    distances = np.abs(normals @ joint.T - (normals * samples[:, 0]).sum(1)[:, None])
    return distances[np.median(distances, axis=1).argsort()[:2]]
