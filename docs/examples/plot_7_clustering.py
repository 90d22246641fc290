"""
Clustering and outliers
=======================

A mixture of supergraphs finds the groups among unlabelled graphs, and how many there
are. The same density then flags graphs of a kind that it has never seen.
"""

import matplotlib.pyplot as plt
from sklearn.metrics import adjusted_rand_score

from skgraphembed import GraphOutlierDetector, SupergraphMixture
from skgraphembed.datasets import make_graph_classes
from skgraphembed.plot import plot_supergraph

X, y = make_graph_classes(160, n_nodes=14, keep_positions=True, random_state=0)
known, new, strange = X[:100][y[:100] < 3], X[100:], y[100:] == 3

mixture = SupergraphMixture(random_state=0).fit(known)
agreement = adjusted_rand_score(y[:100][y[:100] < 3], mixture.labels_)
print(f"{mixture.n_components_} clusters; adjusted Rand index {agreement:.2f}")

density = SupergraphMixture(mixture.n_components_, random_state=0)
scores = GraphOutlierDetector(density, random_state=0).fit(known).decision_function(new)

# %%
_, axes = plt.subplots(
    1, mixture.n_components_ + 1, figsize=(12, 3.2), layout="constrained"
)
for ax, part, weight in zip(axes, mixture.supergraphs_, mixture.weights_, strict=False):
    plot_supergraph(part, ax=ax).set_title(f"{weight:.0%} of the graphs")
axes[-1].hist(
    [scores[~strange], scores[strange]], 20, label=["known kinds", "new kind"]
)
axes[-1].axvline(0, color="black", linestyle=":")
axes[-1].set(xlabel="decision function", ylabel="new graphs")
axes[-1].legend()
plt.show()
