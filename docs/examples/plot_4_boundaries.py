"""
Posterior boundaries during training
====================================

After figure 4 of the submersion paper: three classes in the plane, the boundaries after
1, 10 and 20 iterations, and a cross-validated SVM. The maps are linear, but the density
estimates on them are not.
"""

import warnings

import matplotlib.pyplot as plt
import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from skgraphembed import SubmersionEmbedder

rng = np.random.default_rng(0)
y = np.arange(300) % 3
radius = rng.uniform(0.15, 1, len(y))
angle = 2 * np.pi * y / 3 + 3.5 * radius + rng.normal(0, 0.3, len(y))
X = radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])

models = {
    f"iteration {n}": SubmersionEmbedder(max_iter=n, random_state=0)
    for n in (1, 10, 20)
}
models["SVM"] = GridSearchCV(SVC(), {"C": [1, 10, 100], "gamma": [0.3, 1, 3]})
warnings.simplefilter("ignore", ConvergenceWarning)  # the fits stop early on purpose

grid = np.meshgrid(*[np.linspace(-1.1, 1.1, 200)] * 2)
points = np.column_stack([axis.ravel() for axis in grid])
_, axes = plt.subplots(1, 4, figsize=(12, 3.4), layout="constrained")
for ax, (title, model) in zip(axes, models.items(), strict=True):
    regions = model.fit(X, y).predict(points).reshape(200, 200)
    ax.contourf(*grid, regions, [-1, 0.5, 1.5, 3], colors=["C0", "C1", "C2"], alpha=0.2)
    for kind, marker in enumerate("^so"):
        ax.scatter(*X[y == kind].T, s=10, marker=marker)
    ax.set(title=title, aspect="equal", xticks=[], yticks=[])
plt.show()
