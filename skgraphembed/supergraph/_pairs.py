"""A pool of graphs matched pair by pair: how it clusters, and its consensus maps."""

from contextlib import suppress

import numpy as np
from scipy.optimize import linear_sum_assignment

from ._encoding import spans
from ._training import Training

_N_VOTING_ROUNDS = 5


class Pairs:
    """The best map between every two `graphs`, each taken as a supergraph of its own.

    Nodes are numbered in canonical order, as a supergraph that one graph seeds has
    them, so nothing here depends on the order in which they were given.
    """

    def __init__(self, blank: Training, graphs: np.ndarray) -> None:
        self.blank, self.graphs = blank, graphs
        batch, n_graphs = blank.batch, len(graphs)
        self.sizes = batch.sizes[graphs]
        width = self.sizes.max()
        self.similarity = np.zeros((n_graphs, n_graphs))
        # An unmatched node maps to -1, and so does the extra node -1.
        self.maps = np.full((n_graphs, n_graphs, width + 1), -1, dtype=np.int32)
        own = np.arange(n_graphs)
        self.maps[own, own] = np.where(
            np.arange(width + 1) < self.sizes[:, None], np.arange(width + 1), -1
        )
        if n_graphs < 2:
            return

        singles = blank.snapshot()
        singles.seed(graphs, own)
        model, data = np.triu_indices(n_graphs, 1)
        aligned = singles.solve(np.column_stack([graphs[data], model]))
        excess = aligned.log_likelihood - batch.unstructured[graphs[data]]
        self.similarity[data, model] = self.similarity[model, data] = excess
        if not blank.encoding.n_fixed:
            sizes = self.sizes[data]
            matched = aligned.slots >= 0
            i = singles.slots[spans(batch.offsets, graphs[data])][matched]
            g, h = data.repeat(sizes)[matched], model.repeat(sizes)[matched]
            j = aligned.slots[matched]
            self.maps[g, h, i], self.maps[h, g, j] = j, i

    def clusters(self, n_clusters: int) -> np.ndarray:
        """Cluster the graphs by the leading eigenvectors of their similarities."""
        n_graphs = len(self.graphs)
        if n_clusters in (1, n_graphs):
            return np.arange(n_graphs) % n_clusters
        from scipy.cluster.hierarchy import cut_tree, ward
        from scipy.cluster.vq import ClusterError, kmeans2

        # Some graphs match everything well, and how badly a pair fails tells little.
        others = ~np.eye(n_graphs, dtype=bool)
        kernel = self.similarity / np.sqrt(np.outer(self.sizes + 1, self.sizes + 1))
        kernel = np.maximum(kernel, np.quantile(kernel[others], 0.25))
        level = kernel.mean(axis=1, where=others)
        kernel = (kernel - level - level[:, None] + level.mean()) * others
        values, vectors = np.linalg.eigh(kernel + np.diag(kernel.max(axis=1)))
        points = (vectors * np.maximum(values, 0))[:, -max(n_clusters - 1, 2) :]
        points /= np.linalg.norm(points, axis=1, keepdims=True) + 1e-12

        labels = cut_tree(ward(points), n_clusters).ravel()
        centers = np.array(
            [points[labels == k].mean(axis=0) for k in range(n_clusters)]
        )
        with suppress(ClusterError):
            labels = kmeans2(points, centers, 5, minit="matrix", missing="raise")[1]
        return labels

    def _consensus(self, members: np.ndarray, center: int) -> np.ndarray:
        """Maps onto the nodes of `center` that the maps by way of `members` vote for.

        From edges alone a single map is mostly wrong, but its errors are its own.
        """
        maps = self.maps[np.ix_(members, members)]
        n_members, _, width = maps.shape
        slots = self.maps[members, center]
        cells = np.arange(n_members * width).reshape(n_members, 1, width) * width
        for _ in range(_N_VOTING_ROUNDS):
            by_way = slots[np.arange(n_members)[:, None], maps]
            votes = np.bincount(
                (cells + by_way)[by_way >= 0], minlength=cells.size * width
            )
            for row, table in enumerate(votes.reshape(n_members, width, width)):
                if members[row] != center:
                    i, a = linear_sum_assignment(table, maximize=True)
                    slots[row] = np.where(table[i, a] > 0, a, -1)
        return slots

    def merged(self, labels: np.ndarray) -> Training:
        """A supergraph for each cluster, laid out on its most central graph."""
        state, graphs, batch = self.blank.snapshot(), self.graphs, self.blank.batch
        membership = labels == np.arange(labels.max() + 1)[:, None]
        centers = np.where(membership, membership @ self.similarity, -np.inf).argmax(
            axis=1
        )
        state.seed(graphs[centers], labels[centers])
        maps = self.maps[np.arange(len(graphs)), centers[labels]]
        if state.encoding.effort == "full":
            for inside, center in zip(membership, centers, strict=True):
                maps[inside] = self._consensus(np.flatnonzero(inside), center)

        rest = np.delete(
            np.argsort(labels, kind="stable"),
            np.isin(np.argsort(labels, kind="stable"), centers),
        )
        if len(rest):
            sizes = self.sizes[rest]
            order = batch.bank.order[spans(batch.offsets, graphs[rest])]
            slots = np.empty(len(order), dtype=np.intp)
            inside = np.arange(maps.shape[1]) < sizes[:, None]
            slots[order + (sizes.cumsum() - sizes).repeat(sizes)] = maps[rest][inside]
            state.place(graphs[rest], labels[rest], slots)
        return state
