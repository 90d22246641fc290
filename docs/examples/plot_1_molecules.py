"""
Molecule-like networkx graphs
=============================

Half of these random carbon skeletons carry a nitro group; the others carry the same
three atoms, scattered. The classifier takes the networkx graphs as they are, and
``node_importance`` shows which atoms it relied on.
"""

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np

from skgraphembed import SubmersionEmbedder
from skgraphembed.inspection import node_importance
from skgraphembed.plot import plot_embedding, plot_graph

rng = np.random.default_rng(0)


def molecule(nitro):
    graph = nx.cycle_graph(6)
    for atom in range(6, rng.integers(9, 14)):
        graph.add_edge(atom, int(rng.integers(atom)))
    nx.set_node_attributes(graph, "C", "element")
    carbons = rng.choice(len(graph), 3, replace=False).tolist()
    graph.add_nodes_from(["O1", "O2"], element="O")
    graph.add_node("N", element="N")
    anchors = [carbons[0], "N", "N"] if nitro else carbons
    graph.add_edges_from(zip(["N", "O1", "O2"], anchors, strict=True))
    return graph


y = np.array(["nitro", "scattered"] * 100)
X = [molecule(kind == "nitro") for kind in y]
model = SubmersionEmbedder(random_state=0).fit(X[:140], y[:140])
print(f"Held-out accuracy: {model.score(X[140:], y[140:]):.0%}")

# %%
(importance,) = node_importance(model, [X[140]], target="nitro")

_, axes = plt.subplots(1, 3, figsize=(12, 3.5), layout="constrained")
plot_graph(X[140], ax=axes[0]).set_title("Elements")
plot_graph(X[140], importance, colorbar="log-odds", ax=axes[1]).set_title("Importance")
plot_embedding(model.transform(X[140:]), y[140:], ax=axes[2]).set_title("Held out")
plt.show()
