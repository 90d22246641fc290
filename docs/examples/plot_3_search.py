"""
A search over ``a``
===================

``a`` holds the maps near their start, which is linear discriminant analysis. A small
``a`` lets training move them freely, and a large one leaves them where they began.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import GridSearchCV

from skgraphembed import SubmersionEmbedder
from skgraphembed.datasets import load_digit_graphs
from skgraphembed.plot import plot_history

X, y = load_digit_graphs(return_X_y=True)
grid = np.logspace(-2, 4, 7)
search = GridSearchCV(
    SubmersionEmbedder(random_state=0), {"a": grid}, cv=3, return_train_score=True
).fit(X[:450], y[:450])
print(search.best_params_, f"held out: {search.score(X[450:], y[450:]):.1%}")

# %%
_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
left.semilogx(grid, search.cv_results_["mean_train_score"], "o-", label="training")
left.semilogx(grid, search.cv_results_["mean_test_score"], "o-", label="validation")
left.set(xlabel="a", ylabel="accuracy")
left.legend()
plot_history(search.best_estimator_, ax=right).set_title("The best model's fit")
plt.show()
