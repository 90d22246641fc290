"""Starts for an alignment that come from the edges and the node gains."""

from functools import cache
from typing import NamedTuple

import numpy as np

from .._descriptors import Descriptors, similarity
from ._annealing import Annealer
from ._beam import EXHAUSTIVE_NODES, beam_search
from ._local_search import polish
from ._point_starts import turns
from ._problems import Maps, Problems, join

# A beam costs a table row for each link, so it narrows past six links a node, and on
# large tables. On tiny graphs it widens, to be exact.
_FULL_WIDTH_WORK, _NODE_WORK, _FULL_WIDTH_CELLS = 10, 4, 5e6
_NARROWEST, _TINY_WIDENING = 0.1, 4
# The first choices meet little evidence, and are few beside the rest, so more are kept.
_OPENING, _NODES_PER_OPENING = 3, 16
_AGREEMENT = 0.8  # Two searches that share this much of a map did not meet by chance.
_DENSE_LINKS = 16  # With more for each node, a beam's first choices are blind.
_ANNEALED_CELLS = 250_000  # Past this, dense products cost more than they bring.
_SPECTRAL_NODES = 100  # Up to here, spectral starts leave nothing for further roots.
_NODES_PER_ROUND = 12  # A smaller graph has no new places for another round's roots.
_START_ODDS = np.float32(10)  # The log odds of a pair that a start for annealing has.
_LAYOUT_VARIANCE = 0.4  # How far spectral layouts of like graphs differ.
_REANNEALED_CELLS = 4_000, 1_000_000  # Below these, regrowing alone mends a map.
_REANNEALING_STEPS = 6  # The map is nearly right, so a short schedule will do.
_KEPT_PART = 3  # Regrowing keeps the third of a map that is nearest its root.
_REAL_GAIN = 1  # Nats by which a round of regrowing must gain, to earn another.
# A region's node loses these nats for each neighbour more, and fewer, than its image's.
_EXTRA_DEGREE_COST, _LOST_DEGREE_COST = 2, 0.25
# The smaller a region, the more places it could be, and the less each costs to try.
_REGION_WIDTH, _REGION_WIDENING, _REGION_WORK, _REGION_ROOTS = 0.5, 6, 2e8, 2


class EdgeBudget(NamedTuple):
    """How hard a problem without positions is searched."""

    beam_width: int
    n_roots: int  # well-spread nodes; exploring takes the first, regrowing the last
    n_spatial_roots: int  # the most to explore from where spectral layouts serve too
    roots_per_round: int  # 0 explores nothing, and only improves the given maps
    n_angles: int  # turns of the spectral layout
    survivors: tuple[int, ...]  # the soft assignments left after each annealing step
    anneal_sparse: bool  # whether sparse graphs too are annealed from a flat start
    regrow_rounds: int
    reannealed_rounds: int  # the first of those, before which the map is annealed again
    regrow_roots: int
    region: bool = False  # whether to look only for the data as a region of the model


def search_edges(problems: Problems, budget: EdgeBudget, given: list[Maps]) -> Maps:
    """Return polished maps from fresh starts, and from around the best so far."""
    search = _EdgeSearch(problems, budget)
    if budget.region:
        return search.find_region()
    maps = join([*given, search.explore()] if budget.roots_per_round else given)
    return search.improve(maps.best()) if budget.regrow_rounds else maps


@cache
def _plane_turns(n_angles: int) -> np.ndarray:
    return turns(2, n_angles, reflect=True)


class _EdgeSearch:
    """Beam searches and annealing, guided by how alike the nodes' surroundings are."""

    def __init__(self, problems: Problems, budget: EdgeBudget) -> None:
        self.problems, self.budget = problems, budget
        n, m = problems.n, problems.m
        tiny = (n <= EXHAUSTIVE_NODES) | (m <= 1)
        self.tiny, self.large = np.flatnonzero(tiny), np.flatnonzero(~tiny)
        share = _FULL_WIDTH_WORK * n / (_NODE_WORK * n + problems.n_links + 1)
        share = np.minimum(share, _FULL_WIDTH_CELLS / (n * m + 1)).clip(_NARROWEST, 1)
        share[tiny] = _TINY_WIDENING
        self.width = (budget.beam_width * share).astype(np.intp)
        key = f"guide with {budget.n_roots} roots"
        if key not in problems.cache:
            problems.cache[key] = self._describe()
        self.descriptors, self.guide, self.roots = problems.cache[key]

    def _describe(self) -> tuple[dict[int, tuple], np.ndarray, np.ndarray]:
        """Return both sides' descriptors, the gains they suggest, and the roots."""
        problems, descriptors = self.problems, {}
        guide = np.zeros(len(problems.node_gain), np.float32)
        roots = np.zeros((len(problems.n), self.budget.n_roots), np.intp)
        graphs, models = {}, problems.described
        for problem in self.large.tolist():
            graph, model = problems.graph[problem], problems.model[problem]
            n, m = problems.n[problem], problems.m[problem]
            if graph not in graphs:
                adjacency = np.zeros((n, n), np.float32)
                adjacency[problems.data.links(graph)[:2]] = 1
                ours = Descriptors(adjacency)
                graphs[graph] = ours, ours.spread_nodes(self.budget.n_roots)
            if model not in models:
                models[model] = Descriptors(problems.models.adjacency[model, :m, :m])
            ours, roots[problem] = graphs[graph]
            descriptors[problem] = ours, models[model]
            block, rows = problems.block(problem, guide)
            block[rows] = similarity(ours, models[model])
        return descriptors, guide, roots

    def explore(self) -> Maps:
        """Search by beams, and where those disagree by annealing and more beams."""
        problems, budget, step = self.problems, self.budget, self.budget.roots_per_round
        beams = self._grow(self.large, slice(step))
        found, n_roots = [self._grow(self.tiny, slice(1)), beams], {}
        for problem in self.large.tolist():
            own, n = beams.of(problem), problems.n[problem]
            dense = problems.n_links[problem] > _DENSE_LINKS * n
            if self._agree(own) and not dense:
                continue
            spatial = self.descriptors[problem][0].spatial
            if n * problems.m[problem] <= _ANNEALED_CELLS:
                if dense or (budget.anneal_sparse and not spatial):
                    found.append(Annealer(problems, problem, self.guide).from_nothing())
                if spatial:
                    found.append(self._anneal(own, budget.n_angles, budget.survivors))
            if not spatial or n > _SPECTRAL_NODES:
                n_roots[problem] = budget.n_spatial_roots if spatial else budget.n_roots
        maps, active = join(found), list(n_roots)
        for round_ in range(1, budget.n_roots // step):
            roots = slice(round_ * step, (round_ + 1) * step)
            active = [
                p
                for p in active
                if problems.n[p] > _NODES_PER_ROUND * round_
                and roots.stop <= n_roots[p]
                and not self._agree(maps.of(p))
            ]
            if active:
                maps = join([maps, self._grow(np.array(active), roots)])
        return maps

    def improve(self, best: Maps) -> Maps:
        """Anneal and regrow each problem's map in turn, for as long as that gains."""
        active, count = self.large, self.budget.regrow_roots
        for round_ in range(self.budget.regrow_rounds):
            before = best.score
            if round_ < self.budget.reannealed_rounds:
                best = self._reanneal(best, active)
            roots = self.roots[active, ::-1][:, round_ * count :][:, :count]
            maps = self._regrow(best.take(active.repeat(count)), roots.ravel())
            best = join([best, maps]).best()
            active = np.flatnonzero(best.score > before + _REAL_GAIN)
            if not len(active):
                break
        return best

    def _reanneal(self, best: Maps, active: np.ndarray) -> Maps:
        """Soften some problems' maps, and keep those that set better than they were."""
        cells, (fewest, most) = self.problems.n * self.problems.m, _REANNEALED_CELLS
        chosen = [p for p in active.tolist() if fewest < cells[p] <= most]
        survivors = (1,) * _REANNEALING_STEPS
        maps = [self._anneal(best.of(p), 0, survivors) for p in chosen]
        return join([best, *maps]).best() if maps else best

    def _regrow(self, maps: Maps, roots: np.ndarray) -> Maps:
        """Keep each map around its root, and search for the rest again."""
        problems, seeds = self.problems, self.problems.seeds[maps.problem]
        for row, root in enumerate(roots):
            hops = self.descriptors[maps.problem[row]][0].hops[root]
            near = hops.argsort(kind="stable")[: len(hops) // _KEPT_PART]
            near = near[maps.node_map[row, near] < problems.m[maps.problem[row]]]
            seeds[row, near] = maps.node_map[row, near]
        gain, width = problems.node_gain + self.guide, self.width[maps.problem]
        beam_search(problems, maps, width, gain=gain, seeds=seeds)
        return polish(problems, maps)

    def find_region(self) -> Maps:
        """Search for the one problem's data graph as a region of its model.

        The guide would mislead here, since a region has its own centre and rim. What
        remains is that a node has no more neighbours in the region than in the whole.
        """
        problems, (n,), (m,) = self.problems, self.problems.n, self.problems.m
        if not len(self.large):
            return self._grow(problems.all, slice(1))
        ours, theirs = self.descriptors[0]
        extra = ours.degree[:, None] - theirs.degree
        cost = np.maximum(_EXTRA_DEGREE_COST * extra, -_LOST_DEGREE_COST * extra)
        gain = problems.node_gain + (1 - cost).ravel()
        width = self.width * (
            _REGION_WIDTH + _REGION_WIDENING * (1 - n / m) ** 2 * m / n
        )
        width = (
            width.clip(1, _REGION_WORK / (n * m)).astype(np.intp).repeat(_REGION_ROOTS)
        )
        maps = problems.blank(np.zeros_like(width))
        roots = self.roots[0, :_REGION_ROOTS]
        beam_search(
            problems, maps, width, opening=_OPENING * width, roots=roots, gain=gain
        )
        return polish(problems, maps)

    def _agree(self, maps: Maps) -> bool:
        """Tell whether another of a problem's maps is close to its best one."""
        node_maps = maps.node_map[:, : self.problems.n[maps.problem[0]]]
        same = (node_maps == node_maps[maps.score.argmax()]).mean(axis=1)
        return bool(np.count_nonzero(same >= _AGREEMENT) > 1)

    def _grow(self, chosen: np.ndarray, which_roots: slice) -> Maps:
        """Run a beam search from some roots of each of the `chosen` problems."""
        problems, roots = self.problems, self.roots[chosen, which_roots]
        maps = problems.blank(chosen.repeat(roots.shape[1]))
        width, n = self.width[maps.problem], problems.n[maps.problem]
        opening = width * np.maximum(_OPENING, n // _NODES_PER_OPENING)
        gain, roots = problems.node_gain + self.guide, roots.ravel()
        beam_search(problems, maps, width, opening=opening, roots=roots, gain=gain)
        return polish(problems, maps)

    def _anneal(self, maps: Maps, n_angles: int, survivors: tuple[int, ...]) -> Maps:
        """Anneal from a problem's maps, and from turns of its spectral layouts."""
        problem = maps.problem[0]
        n, m = self.problems.n[problem], self.problems.m[problem]
        starts = [_START_ODDS * (maps.node_map[:, :n] == np.arange(m)[:, None, None])]
        if n_angles:
            x, y = (side.layout for side in self.descriptors[problem])
            turned = (y @ _plane_turns(n_angles)).swapaxes(0, 1).reshape(-1, 2)
            closeness = (turned @ x.T).reshape(m, -1, n)
            closeness = closeness - (y**2).sum(axis=1)[:, None, None] / 2
            starts.append(closeness / _LAYOUT_VARIANCE)
        log_odds = np.concatenate(starts, axis=1, dtype=np.float32)
        annealer = Annealer(self.problems, problem, self.guide)
        return annealer.from_odds(log_odds, survivors)
