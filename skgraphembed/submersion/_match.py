"""Matching nodes by their distance under one class's map."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from ..graph import Graph, split_nodes
from ..matching import Matching
from ._inputs import Samples, describe
from ._prediction import Predictor


def match_nearest(
    predictor: Predictor, graphs: list[Graph], label: int | None, one_to_one: bool
) -> Matching:
    """Match the first graph's nodes to the second's, under the map of class `label`."""
    source, target = graphs
    if label is None:
        label = int(predictor.proba(Samples([target])).argmax())
    batch = describe(graphs, predictor.features, predictor.schema)
    if np.diff(batch.offsets).tolist() != [source.n_nodes, target.n_nodes]:
        raise ValueError(
            f"match needs features that keep the nodes, but {predictor.features} "
            "changes their number. Transform the graphs first."
        )
    positions = predictor.per_node(batch, lambda scores: scores.positions[label].T)
    costs = cdist(*split_nodes(*positions), "sqeuclidean") * predictor.atlas.step**2

    if one_to_one or not costs.size:
        rows, columns = linear_sum_assignment(costs)
    else:
        rows, columns = np.arange(len(costs)), costs.argmin(axis=1)
    assignment, confidence = np.full(len(costs), -1), np.zeros(len(costs))
    assignment[rows] = columns
    chosen = costs[rows, columns]
    if costs.size:
        # The chosen node's share, under Gaussian noise as large as the pairs show.
        variance = chosen.mean() / predictor.atlas.maps.shape[1] + 1e-9
        odds = np.exp(np.minimum((chosen[:, None] - costs[rows]) / (2 * variance), 500))
        confidence[rows] = 1 / odds.sum(axis=1)
    return Matching.from_assignment(
        source, target, assignment, confidence=confidence, score=-chosen.sum()
    )
