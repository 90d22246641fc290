"""The matchers of the papers. Each returns an (n, m) table of preferences."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import eigh
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.special import logit, softmax

from ._descriptors import Descriptors, similarity
from ._engine import EdgeGradient, soft_assign
from ._noisy_copy import NoisyCopy
from ._warp import Clouds

_CERTAIN, _SURE = 1e3, 250  # The log odds of a seed, and the most of a measurement.
# Of a point's distances, which no turn alters.
_QUANTILES = np.linspace(0.05, 0.95, 10)
_DENSE = 0.6  # Past this share of all pairs, an edge's presence says next to nothing.
# Graduated assignment, on Gold and Rangarajan's schedule.
_BETAS = np.exp(np.arange(np.log(0.5), np.log(10), np.log(1.075))).tolist()
_STEPS_PER_BETA, _SETTLED, _BALANCINGS = 4, 0.5, 30
_MEASURED_PER_EDGE = 8  # Nats of measurement that count as much as one kept edge.
_MOST_CHANCE = 0.99  # Of two labels agreeing, so that a constant one stays finite.
_ERROR_RATES = np.geomspace(0.4, 0.01, 12)  # Relaxation goes from doubt to strictness.
_TIE_GRID = 2**12  # Sums on it are exact, so that rounding cannot break their ties.
_FAINT_LINK = 1e-3  # Between all nodes, so that each component has part of the vector.
_ENTRY_SPREAD = 0.08  # The squared gap of eigenvector entries that costs one edit.
_MEASURED_PER_EDIT = 4  # Nats of measurement that cost as much.
_KEPT_EDGE, _SVD_STEPS = 0.9, 30  # The chance that an edge is kept; EM can cycle.


def measurements(pair: NoisyCopy, registration: str) -> np.ndarray:
    """Return the (n, m) log odds that nodes correspond, judging each pair by itself."""
    n, seeds = pair.n, pair.seeds
    odds = pair.node_gain(pair.initial_reliability)
    if pair.has_edges:
        odds += similarity(*map(Descriptors, _adjacencies(pair)))
    if pair.positions.size:
        clouds = Clouds(pair.positions[:n], pair.positions[n:], registration)
        places = [clouds.x, clouds.y]
        if clouds.registration.turns:
            places = [np.quantile(cdist(p, p), _QUANTILES, axis=1).T for p in places]
        squares = cdist(*places, "sqeuclidean")
        odds += (squares.mean() - squares) / (2 * clouds.variance * places[0].shape[1])
    odds = odds.clip(-_SURE, _SURE)
    seeded = np.flatnonzero(seeds >= 0)
    odds[seeded] = odds[:, seeds[seeded]] = -_CERTAIN
    odds[seeded, seeds[seeded]] = _CERTAIN
    return odds


def _adjacencies(pair: NoisyCopy) -> list[np.ndarray]:
    """Return both 0/1 adjacencies; of dense weighted graphs, the heavier half."""
    kept = np.ones(len(pair.values))
    if pair.edge_features.size and pair.adjacency.mean() > _DENSE:
        kept = pair.edge_features[:, 0] > np.median(pair.edge_features[:, 0])
    return [pair.edge_matrix(kept, side) for side in (0, 1)]


def _rounded(preference: np.ndarray) -> np.ndarray:
    """Return the 0/1 matrix of the best one-to-one map."""
    hard = np.zeros(preference.shape, np.float32)
    hard[linear_sum_assignment(preference, maximize=True)] = 1
    return hard


def _support(
    data: np.ndarray, soft: np.ndarray, model: np.ndarray, directed: bool
) -> np.ndarray:
    """Count the edges that each pair of nodes would keep, given the other pairs."""
    support = data @ soft @ model.T
    return support + data.T @ soft @ model if directed else support


def nearest(pair: NoisyCopy, odds: np.ndarray) -> np.ndarray:
    """Prefer the nodes that look most alike, whatever becomes of their neighbours."""
    return odds


def graduated(pair: NoisyCopy, odds: np.ndarray) -> np.ndarray:
    """Anneal a soft assignment with slack (Gold and Rangarajan).

    Two edges are compatible by 1 if they carry the same, and by 0 on average if what
    they carry is unrelated.
    """
    scores, indicators = pair.edge_features, pair.indicators
    share = indicators.sum(axis=0) / max(len(indicators), 1)
    chance = np.bincount(pair.indicator_column, share**2).clip(max=_MOST_CHANCE)
    constant = (1 - scores**2 / 2).sum(axis=1) - (chance / (1 - chance)).sum()
    if pair.adjacency.mean() <= _DENSE or pair.values.shape[1] == 1:
        constant += 1
    on_edges = [
        constant,
        *(indicators / (1 - chance[pair.indicator_column])).T,
        *scores.T,
        *np.full(scores.shape, -0.5).T,
    ]
    gradient = EdgeGradient(pair.pose(odds, on_edges), 0)
    unary = np.where(abs(odds) < _CERTAIN, odds / _MEASURED_PER_EDGE, odds)
    unary = unary.T[:, None].astype(np.float32)
    soft, ones = np.full_like(unary, 1 / pair.m), np.ones((1, pair.m), np.float32)
    for beta in _BETAS:
        for _ in range(_STEPS_PER_BETA):
            previous = soft
            soft, _ = soft_assign(beta * (gradient(soft) + unary), ones, _BALANCINGS)
            if np.abs(soft - previous).sum() < _SETTLED:
                break
    return soft[:, 0].T


def relaxation(pair: NoisyCopy, odds: np.ndarray) -> np.ndarray:
    """Relabel node by node, trusting the structure ever more (Wilson and Hancock).

    A node and its neighbours form a superclique. Its probability falls by a constant
    factor with each label by which it differs from the nearest relabelling that
    preserves structure, where the smaller clique is padded with dummies.
    """
    data, model = _adjacencies(pair)
    sides = [(data, model), (data.T, model.T)] if pair.directed else [(data, model)]
    padded = np.sum([np.maximum.outer(d.sum(1), m.sum(1)) for d, m in sides], axis=0)
    neighbors = [[np.flatnonzero(row) for row in d] for d, _ in sides]
    labels, posterior = _rounded(odds).argmax(axis=1), odds.copy()
    for severity in -logit(_ERROR_RATES):
        for node in range(pair.n):
            consistent = sum(
                m[:, np.unique(labels[near[node]])].sum(axis=1)
                for (_, m), near in zip(sides, neighbors, strict=True)
            )
            errors = severity * (padded[node] - consistent)
            posterior[node] = np.round((odds[node] - errors) * _TIE_GRID) / _TIE_GRID
            labels[node] = posterior[node].argmax()
        labels = _rounded(posterior).argmax(axis=1)
    return posterior


def _seriate(adjacency: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Walk down the leading eigenvector, along edges wherever there is one.

    Return the order of the nodes, their entries, and which steps followed an edge.
    """
    n = len(adjacency)
    linked = np.maximum(adjacency, adjacency.T).astype(float)
    _, vectors = eigh(linked + _FAINT_LINK / n, subset_by_index=[n - 1, n - 1])
    vector = np.abs(vectors[:, 0])
    left = vector.round(10) + 1
    order, followed = np.empty(n, np.intp), np.zeros(n, bool)
    for step in range(n):
        near = left * linked[order[step - 1]] if step else np.zeros(n)
        followed[step] = near.any()
        order[step] = (near if followed[step] else left).argmax()
        left[order[step]] = 0
    return order, vector[order] * np.sqrt(n), followed


def seriation(pair: NoisyCopy, odds: np.ndarray) -> np.ndarray:
    """Turn both graphs into strings, and align those (Robles-Kelly and Hancock).

    A substitution costs the difference of the eigenvector entries, and more if only
    one of the two walks came along an edge. The cheapest edit path gives the pairs.
    """
    data, model = _adjacencies(pair)
    columns, y, y_edge = _seriate(model)
    # Where the eigenvector ties, the data's walk follows its likeliest partners'.
    order = _rounded(odds[:, columns]).argmax(axis=1).argsort()
    rows, x, x_edge = _seriate(data[np.ix_(order, order)])
    rows = order[rows]
    # What a substitution saves over a deletion and an insertion.
    saving = 2 - np.square(x[:, None] - y) / _ENTRY_SPREAD - (x_edge[:, None] != y_edge)
    odds = odds[np.ix_(rows, columns)]
    saving += (odds - odds.max(axis=1, keepdims=True)) / _MEASURED_PER_EDIT
    saving[odds == _CERTAIN] = _CERTAIN
    best = np.zeros((pair.n + 1, pair.m + 1))
    for i, row in enumerate(saving):
        best[i + 1, 1:] = np.maximum.accumulate(
            np.maximum(best[i, 1:], best[i, :-1] + row)
        )
    preference = np.full(odds.shape, -1.0)
    i, a = pair.n, pair.m
    while i and a:
        if best[i, a] == best[i - 1, a]:
            i -= 1
        elif best[i, a] == best[i, a - 1]:
            a -= 1
        else:
            i, a = i - 1, a - 1
            preference[rows[i], columns[a]] = 1
    return preference


def svd_step(data: np.ndarray, posterior: np.ndarray, model: np.ndarray) -> np.ndarray:
    """Return ``data' @ posterior @ model`` with non-zero singular values set to one.

    Of all matrices with orthonormal rows or columns, this agrees best with the product.
    """
    left, values, right = np.linalg.svd(data.T @ posterior @ model, full_matrices=False)
    kept = values > 1e-10 * values.max(initial=0)
    return left[:, kept] @ right[kept]


def svd(pair: NoisyCopy, odds: np.ndarray) -> np.ndarray:
    """Alternate match posteriors and an SVD of the agreement (Luo and Hancock)."""
    # Each node supports itself, so that isolated nodes keep their measurements.
    data, model = (matrix + np.eye(len(matrix)) for matrix in _adjacencies(pair))
    seeded = np.where(abs(odds) < _CERTAIN, 0, odds)
    best = hard = _rounded(odds)
    most = -1.0
    for _ in range(_SVD_STEPS):
        support = _support(data, hard, model, pair.directed)
        if (kept := (support * hard).sum()) > most:
            best, most = hard, kept
        posterior = softmax(logit(_KEPT_EDGE) * support + odds, axis=1)
        previous, hard = hard, _rounded(svd_step(data, posterior, model) + seeded)
        if np.array_equal(hard, previous):
            break
    return best


CLASSIC: dict[str, Callable[[NoisyCopy, np.ndarray], np.ndarray]] = {
    method.__name__: method
    for method in (graduated, relaxation, seriation, svd, nearest)
}


def match_classic(pair: NoisyCopy, method: str, registration: str) -> np.ndarray:
    """Return the map that a paper's method prefers."""
    odds = measurements(pair, registration)
    preference = CLASSIC[method](pair, odds)
    preference = np.where(abs(odds) < _CERTAIN, preference, odds * _CERTAIN)
    node_map = linear_sum_assignment(preference, maximize=True)[1]
    if method == "seriation":  # Its edit path deletes nodes.
        node_map[preference[range(pair.n), node_map] < 0] = -1
    return node_map
