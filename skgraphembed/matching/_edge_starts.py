"""Starts for an alignment that come from the edges and the node gains."""

from __future__ import annotations

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

from ._search import Maps, Search, join
from ._soft import EdgeGradient, soft_assign
from ._structure import describe, likeness

_ROUND, _MOST_ROUNDS = 4, 7  # A full search tries roots a round at a time.
_MOST_SOFT_CELLS = 1_000_000  # Past this, dense products cost more than they bring.


def _spread_roots(adjacency: np.ndarray, hops: np.ndarray, count: int) -> list[int]:
    """Return well-linked nodes that lie apart."""
    merit = adjacency.sum(axis=1) + 1.0 - hops.mean(axis=1) / (hops.max() + 1)
    roots, apart = [], np.full(len(hops), max(3, hops.max() // 3))
    for _ in range(count):
        roots.append((merit * apart).argmax())
        np.minimum(apart, hops[roots[-1]], out=apart)
    return roots


class EdgeSearch:
    """Beam searches and annealing, guided by how alike the nodes' surroundings are.

    `search` may be replaced by one with other gains for the same graphs.
    """

    def __init__(self, search: Search, full: bool) -> None:
        self.search, self.full = search, full
        self.guide = np.zeros(len(search.gain), np.float32)
        self.roots = np.zeros(
            (len(search.all), _ROUND * _MOST_ROUNDS if full else 3), np.intp
        )
        # The beam all but enumerates the maps of a small graph; they need nothing else.
        self.large = np.flatnonzero((search.n > 6) & (search.m > 1))
        self.dense = search.n_links > 16 * search.n
        share = 10 * search.n / (4 * search.n + search.n_links + 1)
        share = np.minimum(share, 5e6 / (search.n * search.m + 1)).clip(0.1, 1)
        self.width = ((32 if full else 24) * share).astype(np.intp)
        self.width[search.n <= 6] = 128 if full else 32

        self.hops, graphs, models = {}, {}, {}
        for problem in self.large.tolist():
            graph, model = search.graph[problem], search.model[problem]
            n, m = search.n[problem], search.m[problem]
            if graph not in graphs:
                adjacency = np.zeros((n, n), np.float32)
                adjacency[search.data.links(graph)[:2]] = 1
                ours, hops = describe(adjacency)
                graphs[graph] = (
                    ours,
                    hops,
                    _spread_roots(adjacency, hops, self.roots.shape[1]),
                )
            if model not in models:
                models[model] = describe(search.models.adjacency[model, :m, :m])[0]
            ours, self.hops[problem], self.roots[problem] = graphs[graph]
            order = search.data.order[search.data.nodes(graph)]
            search.gain_table(problem, self.guide)[order] = likeness(
                ours, models[model]
            )

    def explore(self) -> Maps:
        """Search afresh; in full, from ever more roots until two of them agree."""
        search, first = self.search, _ROUND if self.full else 2
        small = np.flatnonzero((search.n <= 6) | (search.m <= 1))
        # A dense graph gives the first choices too little to go on, and annealing much.
        maps = join(
            [
                self._grow(small, slice(1)),
                self._grow(self.large, slice(first)),
                *map(self._anneal, self.large[self.dense[self.large]]),
            ]
        )
        active = self.large
        for round_ in range(1, _MOST_ROUNDS if self.full else 0):
            wanted = [
                round_ < search.n[p] / 12 and not self._settled(maps, p) for p in active
            ]
            if not len(active := active[np.array(wanted, bool)]):
                break
            found = [self._grow(active, slice(round_ * _ROUND, (round_ + 1) * _ROUND))]
            if round_ == _MOST_ROUNDS - 1:
                found += map(self._anneal, active[~self.dense[active]])
            maps = join([maps, *found])
        return maps

    def improve(self, maps: Maps) -> Maps:
        """Return each problem's best map, after searching around the best of `maps`."""
        if self.full:
            maps = join([maps, *(self._anneal(p, maps) for p in self.large)])
        best, active = maps.leaders(), self.large
        for round_ in range(2 if self.full else 1):
            count = 1 + self.full
            roots = self.roots[active, ::-1][:, round_ * count :][:, :count]
            before, best = (
                best,
                join([best, self._regrow(best.take(active), roots)]).leaders(),
            )
            active = np.flatnonzero(best.score > before.score + 1)
            if not len(active):
                break
        return best

    def _settled(self, maps: Maps, problem: int) -> bool:
        """Tell whether another start ended close to the best one."""
        own = np.flatnonzero(maps.problem == problem)
        assignments = maps.assignment[own, : self.search.n[problem]]
        same = (assignments == assignments[maps.score[own].argmax()]).mean(axis=1)
        return np.count_nonzero(same >= 0.8) > 1

    def _grow(self, problems: np.ndarray, roots: slice) -> Maps:
        search, chosen = self.search, self.roots[problems, roots]
        maps = search.blank(problems.repeat(chosen.shape[1]))
        width = self.width[maps.problem]
        # The first few choices meet little evidence, and are few beside the rest.
        opening = width * np.maximum(3, search.n[maps.problem] // 16)
        search.beam(
            maps,
            width,
            opening=opening,
            roots=chosen.ravel(),
            gain=search.gain + self.guide,
        )
        return search.polish(maps)

    def _regrow(self, best: Maps, roots: np.ndarray) -> Maps:
        """Keep each map around each of its roots, and search for the rest again."""
        search = self.search
        maps = best.take(np.arange(len(roots)).repeat(roots.shape[1]))
        seeds = search.seeds[maps.problem]
        for row, (problem, root) in enumerate(
            zip(maps.problem, roots.flat, strict=True)
        ):
            near = self.hops[problem][root].argsort(kind="stable")[
                : search.n[problem] // 3
            ]
            near = near[maps.assignment[row, near] < search.m[problem]]
            seeds[row, near] = maps.assignment[row, near]
        search.beam(
            maps, self.width[maps.problem], gain=search.gain + self.guide, seeds=seeds
        )
        return search.polish(maps)

    def _anneal(self, problem: int, maps: Maps | None = None) -> Maps:
        """Sharpen a soft assignment, from the guide or from a blend of the best `maps`.

        Starting warm lets whole regions slide into place, which no swap can do.
        """
        search, n, m = self.search, self.search.n[problem], self.search.m[problem]
        if n * m > _MOST_SOFT_CELLS:
            return search.blank(search.all[:0])
        order = search.data.order[search.data.nodes(search.graph[problem])]
        gain = (
            search.gain_table(problem, search.gain)[order].clip(-1e3).astype(np.float32)
        )
        seeded = np.flatnonzero(search.seeds[problem] >= 0)
        prior = (
            search.gain_table(problem, self.guide)[order] / 3 + 10
        )  # with little slack
        prior[seeded, search.seeds[problem, seeded]] += 50
        gradient = EdgeGradient(search, problem)
        if maps is None:
            soft = soft_assign(prior + gain, 3)
            betas = np.linspace(0.5, 2, 20)
        else:
            own = maps.take(np.flatnonzero(maps.problem == problem))
            soft = np.zeros((n, m + 1), np.float32)
            np.add.at(
                soft,
                (np.arange(n), own.assignment[:, :n]),
                softmax(own.score / 5)[:, None],
            )
            soft, betas = soft[:, :m], np.geomspace(0.12, 0.6, 10)
        for beta in betas.tolist():
            slope = gradient(soft)
            if maps is None:  # Near the uniform start, only the differences tell.
                slope -= slope.sum(axis=0) / n
            slope -= slope.sum(axis=1, keepdims=True) / m
            scale = beta / (float(slope.std()) + 1e-6) if maps is None else beta
            soft = soft_assign(scale * slope + min(beta, 1) * gain + prior, 3)
        rounded = search.blank(np.array([problem]))
        rows, columns = linear_sum_assignment(soft, maximize=True)
        rounded.assignment[0, rows] = columns
        return search.polish(rounded)
