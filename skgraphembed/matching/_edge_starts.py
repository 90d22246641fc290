"""Starts for an alignment that come from the edges and the node gains."""

from __future__ import annotations

import numpy as np

from ._point_starts import turns
from ._search import Maps, Search, join
from ._soft import Annealer
from ._structure import Outline, likeness

_ROUND, _MOST_ROUNDS = 4, 7  # A full search tries roots a round at a time.
_MOST_SOFT_CELLS = 250_000  # Past this, dense products cost more than they bring.
_TURNS = {False: turns(2, 8, reflect=True), True: turns(2, 12, reflect=True)}
# How many soft assignments survive each step of annealing, in quick and full searches.
_SURVIVORS = {
    False: [16] * 2 + [8] * 2 + [4] * 2 + [2] * 2 + [1] * 3,
    True: [28] * 2 + [14] * 3 + [6] * 3 + [3] * 4 + [2] * 4,
}


class EdgeSearch:
    """Beam searches and annealing, guided by how alike the nodes' surroundings are.

    `search` may be replaced by one with other gains for the same graphs.
    """

    def __init__(self, search: Search, full: bool) -> None:
        self.search, self.full = search, full
        # The beam all but enumerates the maps of a small graph, which needs no more.
        small = (search.n <= 6) | (search.m <= 1)
        self.small, self.large = np.flatnonzero(small), np.flatnonzero(~small)
        share = 10 * search.n / (4 * search.n + search.n_links + 1)
        share = np.minimum(share, 5e6 / (search.n * search.m + 1)).clip(0.1, 1)
        self.width = ((32 if full else 24) * np.where(small, 4, share)).astype(np.intp)

        self.guide = np.zeros(len(search.gain), np.float32)
        self.roots = np.zeros(
            (len(small), _ROUND * _MOST_ROUNDS if full else 3), np.intp
        )
        self.outlines: dict[int, tuple[Outline, Outline]] = {}
        graphs, models = {}, {}
        for problem in self.large.tolist():
            graph, model = search.graph[problem], search.model[problem]
            n, m = search.n[problem], search.m[problem]
            if graph not in graphs:
                adjacency = np.zeros((n, n), np.float32)
                adjacency[search.data.links(graph)[:2]] = 1
                outline = Outline(adjacency)
                graphs[graph] = outline, outline.spread_nodes(self.roots.shape[1])
            if model not in models:
                models[model] = Outline(search.models.adjacency[model, :m, :m])
            ours, self.roots[problem] = graphs[graph]
            self.outlines[problem] = ours, models[model]
            order = search.data.order[search.data.nodes(graph)]
            search.gain_table(problem, self.guide)[order] = likeness(
                ours, models[model]
            )

    def explore(self) -> Maps:
        """Search by beams, and where those disagree by annealing and more beams."""
        search = self.search
        beams = self._grow(self.large, slice(_ROUND if self.full else 2))
        found, active = [self._grow(self.small, slice(1)), beams], []
        for problem in self.large.tolist():
            own = beams.of(problem)
            dense = search.n_links[problem] > 16 * search.n[problem]
            if self._agree(own) and not dense:
                continue
            spatial = self.outlines[problem][0].spatial
            if search.n[problem] * search.m[problem] <= _MOST_SOFT_CELLS:
                # A dense graph gives a beam's first choices too little to go on.
                if dense or (self.full and not spatial):
                    found.append(Annealer(search, problem, self.guide).from_nothing())
                if spatial:
                    found.append(
                        self._anneal(own, _TURNS[self.full], _SURVIVORS[self.full])
                    )
            if self.full and not (spatial and search.n[problem] <= 100):
                active.append(problem)
        maps = join(found)
        for round_ in range(1, _MOST_ROUNDS):
            active = [
                p
                for p in active
                if search.n[p] > 12 * round_ and not self._agree(maps.of(p))
            ]
            if not active:
                break
            roots = slice(round_ * _ROUND, (round_ + 1) * _ROUND)
            maps = join([maps, self._grow(np.array(active), roots)])
        return maps

    def improve(self, maps: Maps) -> Maps:
        """Return each problem's best map, after searching around it."""
        search, best, active = self.search, maps.leaders(), self.large
        if self.full:  # In a small graph, regrowing alone mends what is left.
            cells = (search.n * search.m)[active]
            annealed = [
                self._anneal(best.of(problem), _TURNS[True][:0], [1] * 6)
                for problem in active[(cells > 4000) & (cells <= 4 * _MOST_SOFT_CELLS)]
            ]
            best = join([best, *annealed]).leaders()
        for round_ in range(3 if self.full else 1):
            count = 1 + self.full
            roots = self.roots[active, ::-1][:, round_ * count :][:, :count]
            before = best
            best = join([best, self._regrow(best.take(active), roots)]).leaders()
            active = np.flatnonzero(best.score > before.score + 1)
            if not len(active):
                break
        return best

    def find_region(self) -> Maps:
        """Search for the one problem's data graph as a region of its model.

        The guide would mislead here, since a region has its own centre and rim. What
        remains is that a node has no more neighbours in the region than in the whole.
        """
        search, (n,), (m,) = self.search, self.search.n, self.search.m
        if not len(self.large):
            return self._grow(search.all, slice(1))
        ours, theirs = self.outlines[0]
        lacking = ours.degree[:, None] - theirs.degree
        gain = search.gain + (1 - np.maximum(2 * lacking, -lacking / 4)).ravel()
        # The smaller the region, the more places it could be, and the less each costs.
        width = self.width[:1] * (0.5 + 6 * (1 - n / m) ** 2 * m / n)
        width = width.clip(1, 2e8 / (n * m)).astype(np.intp).repeat(2)
        maps = search.blank(np.zeros(2, np.intp))
        search.beam(maps, width, opening=3 * width, roots=self.roots[0, :2], gain=gain)
        return search.polish(maps).leaders()

    def _agree(self, maps: Maps) -> bool:
        """Tell whether another of a problem's maps is close to its best one."""
        assignments = maps.assignment[:, : self.search.n[maps.problem[0]]]
        same = (assignments == assignments[maps.score.argmax()]).mean(axis=1)
        return bool(np.count_nonzero(same >= 0.8) > 1)

    def _grow(self, problems: np.ndarray, roots: slice) -> Maps:
        search, chosen = self.search, self.roots[problems, roots]
        maps = search.blank(problems.repeat(chosen.shape[1]))
        width = self.width[maps.problem]
        # The first few choices meet little evidence, and are few beside the rest.
        opening = width * np.maximum(3, search.n[maps.problem] // 16)
        gain = search.gain + self.guide
        search.beam(maps, width, opening=opening, roots=chosen.ravel(), gain=gain)
        return search.polish(maps)

    def _regrow(self, best: Maps, roots: np.ndarray) -> Maps:
        """Keep each map around each of its roots, and search for the rest again."""
        search = self.search
        maps = best.take(np.arange(len(roots)).repeat(roots.shape[1]))
        seeds = search.seeds[maps.problem]
        for row, (problem, root) in enumerate(
            zip(maps.problem, roots.flat, strict=True)
        ):
            hops = self.outlines[problem][0].hops[root]
            near = hops.argsort(kind="stable")[: len(hops) // 3]
            near = near[maps.assignment[row, near] < search.m[problem]]
            seeds[row, near] = maps.assignment[row, near]
        gain = search.gain + self.guide
        return search.polish(
            search.beam(maps, self.width[maps.problem], gain=gain, seeds=seeds)
        )

    def _anneal(self, maps: Maps, rotations: np.ndarray, counts: list[int]) -> Maps:
        """Anneal from a problem's maps, and from rotations of its spectral layouts."""
        problem = maps.problem[0]
        n, m = self.search.n[problem], self.search.m[problem]
        log_odds = np.float32(10) * (
            maps.assignment[:, :n] == np.arange(m)[:, None, None]
        )
        if len(rotations):
            x, y = (outline.layout for outline in self.outlines[problem])
            turned = (y @ rotations).swapaxes(0, 1).reshape(-1, 2)
            closeness = (turned @ x.T).reshape(m, -1, n) - (y**2).sum(1)[
                :, None, None
            ] / 2
            log_odds = np.concatenate(
                [log_odds, closeness / 0.4], axis=1, dtype=np.float32
            )
        return Annealer(self.search, problem, self.guide).from_odds(log_odds, counts)
