"""Dividing trees among unions, by description length."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logsumexp

from .._utils import map_chunks
from ._tree_union import Background, Tree, Union, align_trees, merge_trees

_N_GROWN = 40
_TREES_PER_CHUNK = 16


def align_all(
    trees: Sequence[Tree], union: Union, background: Background, n_jobs: int | None
) -> tuple[list[np.ndarray], np.ndarray]:
    """`align_trees`, in parallel chunks."""
    chunks = map_chunks(
        align_trees,
        trees,
        union,
        background,
        chunk_size=_TREES_PER_CHUNK,
        n_jobs=n_jobs,
    )
    maps, scores = zip(*chunks, strict=True)
    return [slots for chunk in maps for slots in chunk], np.concatenate(scores)


class Clustering:
    """Tree unions, with each tree's log-likelihood under each."""

    def __init__(self, trees: list[Tree], background: Background, n_jobs: int | None):
        self.trees, self.background, self.n_jobs = trees, background, n_jobs
        self._known: dict[bytes, tuple[Union, np.ndarray]] = {}

    def _component(self, members: np.ndarray) -> tuple[Union, np.ndarray]:
        if (key := members.tobytes()) not in self._known:
            trees = [self.trees[i] for i in members]
            union = merge_trees(trees, self.background, _N_GROWN)
            _, scores = align_all(self.trees, union, self.background, self.n_jobs)
            self._known[key] = union, scores
        return self._known[key]

    def seed(self, n_seeds: int) -> np.ndarray:
        """Labels by the nearest of `n_seeds` trees, each the worst fit so far."""
        seeds, scores = [0], [self._component(np.array([0]))[1]]
        sizes = np.array([len(tree.above) + 1 for tree in self.trees])
        while len(seeds) < n_seeds:
            fit = np.max(scores, axis=0) / sizes
            fit[seeds] = np.inf
            seeds.append(int(fit.argmin()))
            scores.append(self._component(np.array(seeds[-1:]))[1])
        labels = np.argmax(scores, axis=0)
        labels[seeds] = range(n_seeds)
        return labels

    def fit(self, labels: np.ndarray) -> tuple[list[Union], np.ndarray, float]:
        """The unions of the clusters, the joint log-likelihoods and the code length."""
        members = [np.flatnonzero(labels == k) for k in np.unique(labels)]
        unions, scores = zip(*map(self._component, members), strict=True)
        weights = np.array([union.n_trees for union in unions]) / len(labels)
        joint = np.column_stack(scores) + np.log(weights)
        length = sum(union.code_length(self.background) for union in unions)
        return list(unions), joint, length - logsumexp(joint, axis=1).sum()

    def dissolve(self, unions: list[Union], joint: np.ndarray) -> np.ndarray:
        """Labels without the union that would be missed least."""
        lengths = [
            -np.delete(joint, k, axis=1).max(axis=1).sum()
            - union.code_length(self.background)
            for k, union in enumerate(unions)
        ]
        rest = np.delete(joint, np.argmin(lengths), axis=1)
        labels = rest.argmax(axis=1)
        # Only one union goes at a time, so an emptied one takes back a tree.
        for k in np.setdiff1d(range(rest.shape[1]), labels):
            spare = np.bincount(labels)[labels] > 1
            labels[np.where(spare, rest[:, k] - rest.max(axis=1), -np.inf).argmax()] = k
        return labels
