"""
Prototypes and their samples
============================

Each class is a stick figure of a letter, drawn with shaky hands: nodes move, go missing
and come in any order. A supergraph recovers the figure, with size and opacity for
probability, and can draw new ones.
"""

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np

from skgraphembed import SupergraphClassifier
from skgraphembed.plot import plot_graph, plot_supergraph

STROKES = {
    "A": [[(0, 0), (1, 3), (2, 6), (3, 3), (4, 0)], [(1, 3), (3, 3)]],
    "E": [[(4, 0), (0, 0), (0, 3), (0, 6), (4, 6)], [(0, 3), (3, 3)]],
    "R": [[(0, 0), (0, 3), (0, 6), (3, 6), (4, 4.5), (2, 3), (0, 3)], [(2, 3), (4, 0)]],
}
rng = np.random.default_rng(0)


def scrawl(letter):
    ideal = nx.compose_all(nx.path_graph(stroke) for stroke in STROKES[letter])
    corners = [corner for corner in ideal if rng.random() > 0.06]
    name = dict(zip(corners, rng.permutation(len(corners)).tolist(), strict=True))
    graph = nx.empty_graph(len(corners))
    graph.add_nodes_from((name[c], {"pos": rng.normal(c, 0.35)}) for c in corners)
    for u, v in nx.complete_graph(corners).edges:
        if rng.random() < (0.92 if ideal.has_edge(u, v) else 0.03):
            graph.add_edge(name[u], name[v])
    return graph


y = list(STROKES) * 40
X = [scrawl(letter) for letter in y]
classifier = SupergraphClassifier(random_state=0).fit(X, y)

figure, axes = plt.subplots(3, 7, figsize=(10, 5.5), layout="constrained")
figure.get_layout_engine().set(wspace=0.2, hspace=0.2)
for k, (row, supergraph) in enumerate(zip(axes, classifier.supergraphs_, strict=True)):
    for ax, graph in zip(row[:3], X[k::3], strict=False):
        plot_graph(graph, ax=ax)
    plot_supergraph(supergraph, threshold=0.02, ax=row[3])
    for ax, graph in zip(row[4:], supergraph.sample(3), strict=True):
        plot_graph(graph, ax=ax)
for column, title in [(1, "training graphs"), (3, "supergraph"), (5, "samples")]:
    axes[0, column].set_title(title)
plt.show()
