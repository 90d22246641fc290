"""Starts for an alignment that come from the edges and the node gains."""

from __future__ import annotations

import numpy as np

from skgraphembed.matching._search import Maps, Search, join
from skgraphembed.matching._structure import hop_counts

T = dict(w=(0.5, 0.5, 0.5, 1.0), width=256, roots=3, first=4, lns=4, lw=64, keep=0.3)


def _hops(linked: np.ndarray) -> np.ndarray:
    """Return path lengths, where nodes that no path joins are just past the farthest."""
    n = len(linked)
    rows, columns = linked.nonzero()
    hops = np.zeros((n, n), np.int32)
    hop_counts(rows.searchsorted(np.arange(n + 1)), columns.copy(), hops)
    hops[hops == 0] = hops.max(initial=0) + 1
    np.fill_diagonal(hops, 0)
    return hops


def _describe(adjacency: np.ndarray, hops: np.ndarray) -> np.ndarray:
    """Return (n, 4) standard scores that change little when the graph does."""
    degree = adjacency.sum(axis=1)
    spread = np.maximum(degree, 1)
    around = adjacency @ degree / spread
    clustering = np.einsum("ij,ij->i", adjacency @ adjacency, adjacency) / spread**2
    table = np.array([np.sqrt(degree), around, clustering, hops.mean(axis=1)])
    table -= table.mean(axis=1, keepdims=True)
    return (table / (np.sqrt((table**2).mean(axis=1, keepdims=True)) + 1e-2)).astype(
        np.float32
    )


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
                adjacency[search.links(problem)[:2]] = 1
                hops = _hops(adjacency > 0)
                graphs[graph] = (
                    _describe(adjacency, hops),
                    hops,
                    self._roots(adjacency, hops),
                )
            if model not in models:
                adjacency = search.models.adjacency[model, :m, :m]
                if search.data.mirror:
                    adjacency = np.maximum(adjacency, adjacency.T)
                likely = adjacency > 0.4 * adjacency.max(axis=1, keepdims=True)
                models[model] = _describe(adjacency, _hops(likely))
            ours, self.hops[problem], self.roots[problem] = graphs[graph]
            unlike = np.zeros((n, m), np.float32)
            for w, x, y in zip(T["w"], ours, models[model], strict=True):
                unlike += w * np.log1p(np.square(x[:, None] - y) * 2)
            order = search.data.order[search.nodes(problem)]
            search.gain_table(problem, self.gain)[order] += unlike.mean() - unlike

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
