"""Starts for an alignment that come from the edges and the node gains."""

from __future__ import annotations

import numpy as np

from ._search import Maps, Search, join
from ._structure import describe, likeness

T = dict(w=(0.5, 0.5, 0.5, 1.0), width=256, roots=3, first=4, lns=4, lw=64, keep=0.3)


class EdgeSearch:
    """Beam searches, guided by how alike the nodes' surroundings are."""

    def __init__(self, search: Search) -> None:
        self.search = search
        self.gain = search.gain.copy()
        self.hops: dict[int, np.ndarray] = {}
        self.roots = np.zeros((len(search.all), 8), np.intp)
        graphs, models = {}, {}
        # Small problems need no guide: the beam all but enumerates them.
        for problem in np.flatnonzero((search.n > 6) & (search.m > 1)).tolist():
            graph, model = search.graph[problem], search.model[problem]
            n, m = search.n[problem], search.m[problem]
            if graph not in graphs:
                adjacency = np.zeros((n, n), np.float32)
                adjacency[search.data.links(graph)[:2]] = 1
                ours, hops = describe(adjacency)
                graphs[graph] = ours, hops, self._roots(adjacency, hops)
            if model not in models:
                models[model] = describe(search.models.adjacency[model, :m, :m])[0]
            ours, self.hops[problem], self.roots[problem] = graphs[graph]
            order = search.data.order[search.data.nodes(graph)]
            search.gain_table(problem, self.gain)[order] += likeness(ours, models[model])

    def _roots(self, adjacency: np.ndarray, hops: np.ndarray) -> list[int]:
        """Return well-linked nodes that lie apart."""
        merit = adjacency.sum(axis=1) + 1.0 - hops.mean(axis=1) / (hops.max() + 1)
        roots, apart = [], np.full(len(hops), 3)
        for _ in range(self.roots.shape[1]):
            roots.append(int((merit * apart).argmax()))
            apart = np.minimum(apart, hops[roots[-1]])
        return roots

    def grow(self, width: int, roots: slice) -> Maps:
        """Search afresh from some of the roots."""
        search, chosen = self.search, self.roots[:, roots]
        maps = search.blank(search.all.repeat(chosen.shape[1]))
        widths = [T["first"] * width] * 5 + [2 * width] * 4 + [width]
        search.beam(maps, widths, roots=chosen.flatten(), sharpness=0.0, gain=self.gain)
        return search.polish(maps)

    def regrow(self, best: Maps, width: int, roots: slice) -> Maps:
        """Keep the best maps around some of the roots, and search for the rest again."""
        search, chosen = self.search, self.roots[:, roots]
        maps = best.take(search.all.repeat(chosen.shape[1]))
        seeds = search.seeds[maps.problem]
        for row, (problem, root) in enumerate(
            zip(maps.problem, chosen.flat, strict=True)
        ):
            if problem in self.hops:
                near = self.hops[problem][root].argsort(kind="stable")
                near = near[: int(T["keep"] * len(near))]
                near = near[maps.assignment[row, near] < search.m[problem]]
                seeds[row, near] = maps.assignment[row, near]
        search.beam(maps, [width], gain=self.gain, seeds=seeds)
        return join([best, search.polish(maps)]).leaders()
