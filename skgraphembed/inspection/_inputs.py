"""Finding the graphs in what an estimator takes, and putting others in their place."""

from copy import copy
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion, Pipeline

from ..graph import Graph, GraphTransformer, list_samples, read_graphs


class Inputs(NamedTuple):
    """Graphs, and an estimator that takes them, perhaps as one column of a table."""

    estimator: Any
    graphs: list[Graph]
    table: Any = None  # a pandas data frame, or an array of objects
    column: int = 0

    def samples(self, rows: np.ndarray, graphs: np.ndarray) -> Any:
        """What the estimator takes for some `rows`, if they had these `graphs`."""
        if self.table is None:
            return graphs
        table = self.table.take(rows, axis=0)
        if isinstance(table, np.ndarray):
            table[:, self.column] = graphs
        else:
            table.isetitem(self.column, graphs)
        return table


def read_inputs(estimator: BaseEstimator, X: Any) -> Inputs:
    """Read `X` as the estimator does, leaving out any first step that makes graphs."""
    return _follow(estimator, X) or Inputs(estimator, read_graphs(X, dense="auto")[0])


def _follow(step: Any, X: Any) -> Inputs | None:
    """Follow `X` to the steps that read graphs from it, if it has any."""
    step = getattr(step, "best_estimator_", step)
    if hasattr(step, "schema_"):
        return Inputs(step, read_graphs(X, schema=step.schema_)[0])
    if isinstance(step, GraphTransformer):
        return Inputs("passthrough", list_samples(step.transform(X)))
    if isinstance(step, ColumnTransformer):
        return _follow_columns(step, X)
    if isinstance(step, FeatureUnion):
        found = _follow(step.transformer_list[0][1], X)
        return found and found._replace(estimator=step)
    if isinstance(step, Pipeline) and (found := _follow(step[0], X)):
        first = step.steps[0][0], found.estimator
        return found._replace(estimator=Pipeline([first, *step.steps[1:]]))
    return None


def _follow_columns(step: ColumnTransformer, X: Any) -> Inputs:
    table = X if hasattr(X, "iloc") else np.array(X, dtype=object)
    names, step = list(getattr(table, "columns", ())), copy(step)
    step.transformers_, graphs = list(step.transformers_), {}
    for index, (name, branch, key) in enumerate(step.transformers_):
        if np.size(key) == 1 and not isinstance(key, slice):
            only = np.ravel(key).item()
            column = names.index(only) if isinstance(only, str) else only
            if found := _follow(branch, getattr(table, "iloc", table)[:, column]):
                step.transformers_[index] = name, found.estimator, key
                graphs[column] = found.graphs
    if len(graphs) != 1:
        raise ValueError(
            "The ColumnTransformer must give one column of X to steps that take "
            f"graphs, but it gives them {len(graphs)}."
        )
    ((column, found_graphs),) = graphs.items()
    return Inputs(step, found_graphs, table, column)
