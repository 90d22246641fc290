"""
Shapes from images
==================

Silhouettes become contours, contour points become histograms of distances, and a
codebook turns those into one vector for each shape. Rotation and size do not matter.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline

from skgraphembed import SubmersionEmbedder
from skgraphembed.features import Codebook, DistanceHistogram
from skgraphembed.plot import plot_graph
from skgraphembed.preprocessing import ContourGraph

rng = np.random.default_rng(0)
rows, columns = np.mgrid[-48:48, -48:48]
radius, angle = np.hypot(rows, columns), np.arctan2(rows, columns)


def flower(n_petals):
    petals = rng.uniform(0.2, 0.35) * np.cos(n_petals * angle + rng.uniform(0, 7))
    wobble = 0.06 * np.cos(2 * angle + rng.uniform(0, 7))
    return radius < rng.uniform(22, 32) * (1 + petals + wobble)


y = np.tile([3, 4, 5, 6], 30)
images = [flower(n_petals) for n_petals in y]

shapes = make_pipeline(
    ContourGraph(60),
    DistanceHistogram(),
    Codebook(50, random_state=0),
    SubmersionEmbedder(random_state=0),
).fit(images[:80], y[:80])
print(f"Held-out accuracy: {shapes.score(images[80:], y[80:]):.0%}")

# %%
new = images[80:84]
_, axes = plt.subplots(2, 4, figsize=(10, 5), layout="constrained")
for (top, bottom), image, contour, petals in zip(
    axes.T, new, shapes[:2].transform(new), shapes.predict(new), strict=True
):
    top.imshow(image, cmap="gray_r")
    top.set_axis_off()
    top.set_title(f"predicted: {petals} petals")
    plot_graph(contour, contour.features[:, -2], ax=bottom)
plt.show()
