"""A few graphs that are matched pair by pair, clustered and merged into supergraphs."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from .._utils import group_of_row, make_offsets
from ._em import State

_VOTING_ROUNDS = 5  # The votes settle in a few.
_FAILED_PAIRS = 0.25  # How badly this share of the pairs match tells nothing.


class Pool:
    """The best map between every two `graphs`, each taken as a supergraph of its own.

    Nodes are numbered in canonical order, as a supergraph that one graph seeds has
    them, so nothing here depends on the order in which they were given.
    """

    def __init__(self, blank: State, graphs: np.ndarray) -> None:
        self.blank, self.graphs, self.sizes = blank, graphs, blank.data.sizes[graphs]
        own, nodes = np.arange(len(graphs)), np.arange(self.sizes.max() + 1)
        self.similarity = np.zeros((len(own), len(own)))
        # An unmatched node maps to -1, and so does the extra node -1.
        self.maps = np.full((len(own), len(own), len(nodes)), -1, dtype=np.int32)
        self.maps[own, own] = np.where(nodes < self.sizes[:, None], nodes, -1)
        if len(graphs) < 2:
            return

        singles = blank.copy()
        singles.seed(graphs, own)
        model, data = np.triu_indices(len(own), 1)
        aligned = singles.align(np.column_stack([graphs[data], model]))
        excess = aligned.log_likelihood - blank.data.unstructured[graphs[data]]
        self.similarity[data, model] = self.similarity[model, data] = excess
        if not blank.encoder.n_fixed:
            matched = aligned.node_map >= 0
            pair = group_of_row(make_offsets(aligned.sizes))[matched]
            i = singles.node_map[singles.nodes_of(graphs[data])][matched]
            g, h, j = data[pair], model[pair], aligned.node_map[matched]
            self.maps[g, h, i], self.maps[h, g, j] = j, i

    def merge(self, n_clusters: int) -> State:
        """A supergraph for each cluster, laid out on its most central graph."""
        state = self.blank.copy()
        graphs = self.graphs
        labels = self._cluster(n_clusters)
        member = labels == np.arange(labels.max() + 1)[:, None]
        centers = np.where(member, member @ self.similarity, -np.inf).argmax(axis=1)
        state.seed(graphs[centers], labels[centers])
        maps = self.maps[np.arange(len(graphs)), centers[labels]]
        if state.plan.vote:
            for inside, center in zip(member, centers, strict=True):
                maps[inside] = self._vote(np.flatnonzero(inside), center)

        order = np.argsort(labels, kind="stable")
        if len(rest := order[~np.isin(order, centers)]):
            node_map = np.empty_like(state.node_map)
            used = np.arange(maps.shape[1]) < self.sizes[rest, None]
            node_map[state.nodes_of(graphs[rest], canonical=True)] = maps[rest][used]
            state.place(
                graphs[rest], labels[rest], node_map[state.nodes_of(graphs[rest])]
            )
        return state

    def _cluster(self, n_clusters: int) -> np.ndarray:
        """Cluster the graphs by the leading eigenvectors of their similarities."""
        n_graphs = len(self.graphs)
        if n_clusters in (1, n_graphs):
            return np.arange(n_graphs) % n_clusters
        from scipy.cluster.hierarchy import cut_tree, ward

        others = ~np.eye(n_graphs, dtype=bool)
        kernel = self.similarity / np.sqrt(np.outer(self.sizes + 1, self.sizes + 1))
        kernel = np.maximum(kernel, np.quantile(kernel[others], _FAILED_PAIRS))
        level = kernel.mean(axis=1, where=others)  # Some graphs match everything well.
        kernel = (kernel - level - level[:, None] + level.mean()) * others
        values, vectors = np.linalg.eigh(kernel + np.diag(kernel.max(axis=1)))
        points = (vectors * np.maximum(values, 0))[:, -max(n_clusters - 1, 2) :]
        points /= np.linalg.norm(points, axis=1, keepdims=True) + 1e-12

        return cut_tree(ward(points), n_clusters).ravel()

    def _vote(self, members: np.ndarray, center: int) -> np.ndarray:
        """Maps onto `center` that are cycle-consistent with those by way of `members`.

        From edges alone a single map is mostly wrong, but its errors are its own.
        """
        maps, onto = self.maps[np.ix_(members, members)], self.maps[members, center]
        n_members, _, width = maps.shape
        cells = np.arange(n_members * width).reshape(n_members, 1, width) * width
        for _ in range(_VOTING_ROUNDS):
            by_way = onto[np.arange(n_members)[:, None], maps]
            votes = np.bincount(
                (cells + by_way)[by_way >= 0], minlength=cells.size * width
            )
            for row, table in enumerate(votes.reshape(n_members, width, width)):
                if members[row] != center:
                    i, a = linear_sum_assignment(table, maximize=True)
                    onto[row] = np.where(table[i, a] > 0, a, -1)
        return onto
