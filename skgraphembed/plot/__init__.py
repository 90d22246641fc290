"""Pictures, on matplotlib. Each function draws on `ax` and returns it."""

from ._charts import plot_embedding, plot_history
from ._graphs import plot_graph, plot_matching, plot_supergraph

__all__ = [
    "plot_embedding",
    "plot_graph",
    "plot_history",
    "plot_matching",
    "plot_supergraph",
]
