"""A union of rooted trees: aligning trees to it, growing it and pruning it.

Trees and unions are held as ancestry matrices: ``above[u, v]`` says that `u` is a
proper ancestor of `v`. Removing a node, whose children then hang from its parent, is
taking a submatrix.
"""

from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph
from scipy.special import entr

from .._utils import one_hot
from ..graph import Graph, Schema, pack, split_nodes
from ._tree_alignment import child_offsets, map_trees

_N_GROWN = 40  # Trees that may add nodes. A node that none of them has is rare.
_MAX_ROUNDS = 5  # Of realigning and pruning, which settle in two or three.


class Tree(NamedTuple):
    """A rooted tree, with its nodes in a canonical order that starts at the root."""

    above: np.ndarray  # (n, n)
    labels: np.ndarray  # (n, n_labels), an indicator for each category of each column
    rank: np.ndarray  # (n,), where each of the caller's nodes went
    offsets: np.ndarray  # (n + 1,), as from `child_offsets`


class Background(NamedTuple):
    """The code for a node that no union node accounts for."""

    node_cost: float  # nats to say that it exists, and where
    label_probability: np.ndarray  # (n_labels,)


class Union(NamedTuple):
    """A tree from which each member arises by removing nodes."""

    above: np.ndarray  # (m, m)
    node_count: np.ndarray  # (m,)
    label_count: np.ndarray  # (m, n_labels)
    n_trees: int

    @property
    def node_probability(self) -> np.ndarray:
        """Each node's frequency, under Jeffreys's prior."""
        return (self.node_count + 0.5) / (self.n_trees + 1)

    def label_probability(self, background: Background) -> np.ndarray:
        """Each node's label frequencies, smoothed towards the background."""
        smoothed = self.label_count + background.label_probability
        return smoothed / (self.node_count[:, None] + 1)

    def code_length(self, background: Background) -> float:
        """Nats for the shape and for a probability at each node."""
        return len(self.above) * (background.node_cost + np.log(self.n_trees) / 2)


def parents(above: np.ndarray) -> np.ndarray:
    """Each node's deepest ancestor, or -1 for a root."""
    depth = above.sum(axis=0)
    if not len(depth):
        return depth
    return np.where(depth > 0, (above * (depth[:, None] + 1)).argmax(axis=0), -1)


def _ancestry(graph: Graph, name: str) -> np.ndarray:
    n = graph.n_nodes
    above = np.zeros((n, n), dtype=bool)
    if not n:
        return above
    root = 0
    if graph.directed:
        out_degree = np.diff(graph.adjacency.indptr)
        in_degree = np.bincount(graph.adjacency.indices, minlength=n)
        if in_degree.max() > 1 and out_degree.max() > 1:
            raise ValueError(
                f"{name} is not a rooted tree: its edges must all point away from "
                "the root, or all towards it."
            )
        root = int((in_degree if in_degree.max() <= 1 else out_degree).argmin())
    order, parent = csgraph.breadth_first_order(graph.adjacency, root, directed=False)
    if len(order) < n or graph.n_edges != n - 1:
        raise ValueError(
            f"{name} is not a tree: it has {n} nodes, {len(order)} of them joined to "
            f"the root, and {graph.n_edges} edges. Use SupergraphMixture for graphs."
        )
    for node in order[1:]:
        above[:, node] = above[:, parent[node]]
        above[parent[node], node] = True
    return above


def _canonical(above: np.ndarray, labels: np.ndarray) -> Tree:
    """Order the nodes level by level, and siblings by a digest of their subtrees."""
    parent = parents(above)
    children = [np.flatnonzero(parent == node).tolist() for node in range(len(above))]
    code = [b""] * len(above)
    for node in np.argsort(-above.sum(axis=0)):
        children[node].sort(key=code.__getitem__)
        inside = b"".join(code[child] for child in children[node])
        code[node] = blake2b(labels[node].tobytes() + inside).digest()
    order = np.flatnonzero(parent < 0).tolist()
    for node in order:
        order += children[node]
    above = above[np.ix_(order, order)]
    return Tree(above, labels[order], np.argsort(order), child_offsets(parents(above)))


def read_trees(graphs: Sequence[Graph], schema: Schema) -> list[Tree]:
    """Root each graph: by its direction, or else at its first node."""
    packed = pack(graphs, schema)
    widths = [len(known) for known in schema.label_categories]
    labels = split_nodes(one_hot(packed.labels, widths).astype(float), packed.offsets)
    return [
        _canonical(_ancestry(g, f"X[{i}]"), labels[i]) for i, g in enumerate(graphs)
    ]


def align_trees(
    trees: Sequence[Tree], union: Union, background: Background
) -> tuple[list[np.ndarray], np.ndarray]:
    """Each tree's ancestry-keeping map into the union, and its log-likelihood."""
    present, log_label = union.node_probability, np.log(background.label_probability)
    node_gain = np.log(present / (1 - present)) + background.node_cost
    label_gain = np.log(union.label_probability(background)) - log_label
    gains = [node_gain + tree.labels @ label_gain.T for tree in trees]
    maps = [np.full(len(tree.above), -1) for tree in trees]
    layout = _canonical(union.above, np.zeros((len(union.above), 0)))
    order = layout.rank.argsort()
    for tree, gain, node_map in zip(trees, gains, maps, strict=True):
        if gain.size:
            found = map_trees(gain.take(order, axis=1), tree.offsets, layout.offsets)
            node_map[:] = np.append(order, -1)[found]
    scores = [
        gain[node_map >= 0, node_map[node_map >= 0]].sum()
        + (tree.labels @ log_label - background.node_cost).sum()
        for tree, gain, node_map in zip(trees, gains, maps, strict=True)
    ]
    return maps, np.log1p(-present).sum() + np.array(scores)


def _graft(tree: Tree, above: np.ndarray, node_map: np.ndarray) -> np.ndarray:
    """Give the union a node for each unmatched node that leaves it a tree.

    `node_map` is filled in; the new ancestry matrix is returned.
    """
    for node in np.flatnonzero(node_map < 0):
        placed = node_map >= 0
        within = above | np.eye(len(above), dtype=bool)
        below = node_map[placed & tree.above[node]]
        others = node_map[placed & ~tree.above[node]]
        # The new node adopts the largest subtrees that hold only its own descendants.
        tops = within[:, below].any(axis=1) & ~within[:, others].any(axis=1)
        adopted = within[tops].any(axis=0)
        if adopted.any():
            hosts = np.unique(parents(above)[tops & ~above[tops].any(axis=0)])
        else:
            hosts = node_map[placed & tree.above[:, node]]
            hosts = hosts[above.sum(axis=0)[hosts].argsort()[-1:]]
        if len(hosts) > 1:
            continue
        node_map[node] = len(above)
        above = np.pad(above, (0, 1))
        above[:-1, -1] = within[:, hosts].any(axis=1)
        above[-1, :-1] = adopted
    return above


def _count(
    above: np.ndarray, trees: Sequence[Tree], maps: Sequence[np.ndarray]
) -> Union:
    node_map = np.concatenate(maps)
    matched = node_map >= 0
    label_count = np.zeros((len(above), trees[0].labels.shape[1]))
    labels = np.concatenate([tree.labels for tree in trees])
    np.add.at(label_count, node_map[matched], labels[matched])
    node_count = np.bincount(node_map[matched], minlength=len(above))
    return Union(above, node_count, label_count, len(trees))


def _pruned(union: Union, background: Background) -> Union:
    """Without the nodes that cost more nats than they save."""
    share = union.node_count / union.n_trees
    cost = union.n_trees * (entr(share) + entr(1 - share)) + np.log(union.n_trees) / 2
    keep = (union.node_count - 1) * background.node_cost >= cost
    keep |= ~union.above.any(axis=0)
    return Union(
        union.above[np.ix_(keep, keep)],
        union.node_count[keep],
        union.label_count[keep],
        union.n_trees,
    )


def merge_trees(trees: Sequence[Tree], background: Background) -> Union:
    """Grow a union from the first few trees, and refine it on all of them."""
    trees_grown = sorted(trees[:_N_GROWN], key=lambda tree: -len(tree.above))
    maps = [np.arange(len(trees_grown[0].above))]
    union = _count(trees_grown[0].above, trees_grown[:1], maps)
    for tree in trees_grown[1:]:
        maps += align_trees([tree], union, background)[0]
        above = _graft(tree, union.above, maps[-1])
        union = _count(above, trees_grown[: len(maps)], maps)
    for _ in range(_MAX_ROUNDS):
        before = union.node_count
        maps, _ = align_trees(trees, union, background)
        union = _pruned(_count(union.above, trees, maps), background)
        if np.array_equal(before, union.node_count):
            break
    return union
