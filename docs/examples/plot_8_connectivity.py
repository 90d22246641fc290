"""
Fixed-node connectivity matrices
================================

Each sample is a correlation matrix over the same twelve regions, and the two groups
differ only in which regions are coupled. Realigning the nodes would erase that. The
default notices that the nodes already correspond, and keeps them in place.
"""

import matplotlib.pyplot as plt
import numpy as np

from skgraphembed import SupergraphClassifier

rng = np.random.default_rng(0)


def recording(group):
    signals = rng.normal(size=(12, 100))
    first = 6 * group
    signals[first + 1] += 0.6 * signals[first]
    signals[first + 4] -= 0.6 * signals[first + 2]
    return np.corrcoef(signals)


y = np.arange(100) % 2
X = np.array([recording(group) for group in y])

models = {}
for correspondence in ["auto", "search"]:
    model = SupergraphClassifier(correspondence=correspondence, random_state=0)
    models[correspondence] = model.fit(X[:60], y[:60])
    print(f"correspondence={correspondence!r}: {model.score(X[60:], y[60:]):.0%}")

# %%
figure, axes = plt.subplots(1, 2, figsize=(8, 3.5), layout="constrained")
for group, supergraph in enumerate(models["auto"].supergraphs_):
    weights = supergraph.edge_weight_mean_
    image = axes[group].imshow(weights, cmap="coolwarm", vmin=-1, vmax=1)
    axes[group].set(title=f"group {group}", xlabel="region", ylabel="region")
figure.colorbar(image, ax=axes, label="mean correlation")
plt.show()
