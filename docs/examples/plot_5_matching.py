"""
Matching with outliers
======================

Two views of one point set, rotated and jittered, each with points that the other lacks.
``match`` leaves those unmatched (grey crosses). Below, a pair is matched from its edges
alone.
"""

import matplotlib.pyplot as plt

from skgraphembed.datasets import make_graph_pair
from skgraphembed.matching import match
from skgraphembed.plot import plot_matching

pairs = {
    "With positions": make_graph_pair(
        30, jitter=0.05, n_outliers=4, keep_positions=True, random_state=0
    ),
    "Edges only": make_graph_pair(30, deletion=0.1, random_state=0),
}
_, axes = plt.subplots(2, figsize=(8, 7.5), layout="constrained")
for ax, (title, (source, target, truth)) in zip(axes, pairs.items(), strict=True):
    matching = match(source, target)
    right = set(map(tuple, matching.index_pairs)) & set(map(tuple, truth))
    plot_matching(source, target, matching, ax=ax)
    ax.set_title(f"{title}: {len(right)} of {len(truth)} true pairs found")
plt.show()
