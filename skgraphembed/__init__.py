"""scikit-learn estimators whose samples are graphs."""

from .graph import Graph, as_graphs

__version__ = "0.1.0"

__all__ = ["Graph", "as_graphs"]
