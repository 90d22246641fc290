"""Drawing graphs from a supergraph, and its most probable graph."""

import warnings
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, softmax
from sklearn.exceptions import ConvergenceWarning

from .._utils import check_number, check_option
from ..graph import Graph, label_table, unpack, with_parts
from ._encoding import Encoder
from ._gibbs import Rules, join_keys, sample_structure
from ._likelihood import Prior, edge_probabilities, node_gaussians
from ._sufficient_statistics import Statistics
from ._support import Kinds, Support

_ATTEMPTS = 30  # At a sample without faults. Nearly all need one or two.
_LAST_RESORT = -100.0  # The log probability of what is drawn if nothing else can be.


class Attributes(NamedTuple):
    """Those of some nodes, or of some edges."""

    codes: np.ndarray  # of the labels
    reals: np.ndarray


def check_sampling(n_samples: int, constrained: bool, connected: bool | str) -> None:
    """Check the options that every `sample` method takes."""
    check_number("n_samples", n_samples, integer=True, low=1)
    check_option("constrained", constrained, (False, True))
    check_option("connected", connected, ("auto", False, True))


def warn_of_faults(n_faulty: int) -> None:
    """Say so if some samples could not be made to obey their rules."""
    if n_faulty:
        warnings.warn(
            f"{n_faulty} of the samples do not obey all that the training graphs do, "
            "since the model finds such graphs too improbable. Fit more graphs or more "
            "components, or pass constrained=False.",
            ConvergenceWarning,
            stacklevel=2,
        )


def draw_codes(
    tables: list[np.ndarray],
    n_rows: int,
    rng: np.random.Generator | np.random.RandomState | None,
) -> np.ndarray:
    """A draw from each row of each label column's table; without `rng`, the mode."""
    codes = np.empty((n_rows, len(tables)), int)
    for column, table in zip(codes.T, tables, strict=True):
        noise = 0 if rng is None else rng.gumbel(size=table.shape)
        column[:] = (np.log(table) + noise).argmax(axis=1)
    return codes


def labels_of(
    codes: np.ndarray, categories: Sequence[Sequence[object]]
) -> np.ndarray | None:
    """The labels that `codes` stand for."""
    if not categories:
        return None
    pairs = zip(categories, codes.T, strict=True)
    columns = [np.array(names, dtype=object)[column] for names, column in pairs]
    return label_table(np.column_stack(columns), "labels")


def node_names(encoder: Encoder, m: int) -> list[Hashable]:
    """The caller's ids for the nodes that have one, and spare integers otherwise."""
    names = list(encoder.ids or ())
    taken = set(names)
    spare = [index for index in range(len(names), m + len(names)) if index not in taken]
    return (names + spare)[:m]


class Topology:
    """Some `nodes` of a supergraph and the edges in `adjacency`, without attributes."""

    def __init__(
        self,
        statistics: Statistics,
        prior: Prior,
        encoder: Encoder,
        nodes: np.ndarray,
        adjacency: np.ndarray,
    ) -> None:
        self.prior, self.encoder = prior, encoder
        ids = node_names(encoder, statistics.m)
        self.ids = tuple(ids[node] for node in nodes)
        once = adjacency if encoder.schema.directed else np.triu(adjacency)
        self.rows, self.columns = np.nonzero(once)
        self.node_sum = statistics.node_sum[0, nodes]
        self.edge_sum = statistics.edge_sum[0, nodes[self.rows], nodes[self.columns]]
        self.node_tables = encoder.nodes.label_tables(self.node_sum, prior.nodes)
        self.edge_tables = encoder.edges.label_tables(self.edge_sum, prior.edges)

    def most_probable(self) -> Graph:
        """The graph with mean values, and the most probable labels."""
        node_reals = self.encoder.nodes.means(self.node_sum)
        edge_reals = self._with_loops(self.encoder.edges.means(self.edge_sum))
        return self._graph(
            Attributes(draw_codes(self.node_tables, len(node_reals), None), node_reals),
            Attributes(draw_codes(self.edge_tables, len(edge_reals), None), edge_reals),
        )

    def drawn(self, rng: np.random.Generator) -> Graph:
        """The graph with each attribute drawn by itself."""
        node_reals, edge_reals = (rng.normal(*normal) for normal in self._normals())
        return self._graph(
            Attributes(draw_codes(self.node_tables, len(node_reals), rng), node_reals),
            Attributes(draw_codes(self.edge_tables, len(edge_reals), rng), edge_reals),
        )

    def drawn_within(
        self,
        support: Support,
        kind: np.ndarray,
        joins: np.ndarray,
        rng: np.random.Generator,
    ) -> Graph:
        """The graph whose nodes are of these kinds, with attributes like those seen.

        `joins` has a row for each kind of arc that was seen: its key, and its own kind.
        """
        rows, columns = self.rows, self.columns
        nodes, edges = support.nodes, support.edges
        keys = join_keys(kind[rows], kind[columns], rows == columns, len(nodes.codes))
        odds = _log_probability(self.edge_tables, edges.codes[:, 1:], len(rows))
        n_kinds = len(edges.codes)
        pairs = keys[:, None] * n_kinds + np.arange(n_kinds)
        odds += np.where(np.isin(pairs, joins @ [n_kinds, 1]), 0, _LAST_RESORT)
        noise = rng.gumbel(size=odds.shape)
        edge_kind = (odds + noise).argmax(axis=1) if len(rows) else rows

        node_normal, edge_normal = self._normals()
        d = self.encoder.schema.n_dimensions
        node_reals = _bounded(nodes, kind, *node_normal, rng, n_shared=d)
        edge_reals = _bounded(edges, edge_kind, *edge_normal, rng)
        weights = edge_reals[:, 0]  # One that was rounded to 0 would be no edge.
        weights[weights == 0] = np.copysign(1, weights[weights == 0])
        return self._graph(
            Attributes(nodes.codes[kind], node_reals),
            Attributes(edges.codes[edge_kind, 1:], edge_reals),
        )

    def _normals(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The means and deviations of the nodes' reals, and those of the edges'."""
        nodes, edges = self.encoder.nodes, self.encoder.edges
        gaussians = node_gaussians(self.node_sum, self.prior, self.encoder)
        mean, deviation = edges.normals(
            *edges.gaussians(self.edge_sum, self.prior.edges)
        )
        return [nodes.normals(*gaussians), (self._with_loops(mean), deviation)]

    def _with_loops(self, edge_reals: np.ndarray) -> np.ndarray:
        edge_reals[self.rows == self.columns, 0] += self.encoder.loop_shift
        return edge_reals

    def _graph(self, nodes: Attributes, edges: Attributes) -> Graph:
        schema = self.encoder.schema
        features, positions = np.hsplit(nodes.reals, [schema.n_features])
        (graph,) = unpack(
            np.array([0, len(self.ids)]),
            self.rows,
            self.columns,
            edges.reals[:, 0],
            directed=schema.directed,
            features=features if schema.n_features else None,
            positions=positions if schema.n_dimensions else None,
            edge_features=edges.reals[:, 1:] if schema.n_edge_features else None,
            labels=labels_of(nodes.codes, schema.label_categories),
            edge_labels=labels_of(edges.codes, schema.edge_label_categories),
        )
        return with_parts(graph, node_ids=self.ids)


def _log_probability(
    tables: list[np.ndarray], codes: np.ndarray, n_rows: int
) -> np.ndarray:
    """That of each combination of label `codes`, for each row of the `tables`."""
    total = np.zeros((n_rows, len(codes)))
    for table, column in zip(tables, codes.T, strict=True):
        total += np.where(column < 0, _LAST_RESORT, np.log(table[:, column]))
    return total


def _bounded(
    kinds: Kinds,
    kind: np.ndarray,
    mean: np.ndarray,
    deviation: np.ndarray,
    rng: np.random.Generator,
    n_shared: int = 0,
) -> np.ndarray:
    """Draw from Gaussians cut to each kind's range, and round what was always whole.

    The last `n_shared` columns have one range for all kinds.
    """
    low, high = kinds.low[kind], kinds.high[kind]
    if n_shared and len(kind):
        low[:, -n_shared:] = kinds.low[:, -n_shared:].min(axis=0)
        high[:, -n_shared:] = kinds.high[:, -n_shared:].max(axis=0)
    margin, unit = kinds.whole / 2, np.where(deviation > 0, deviation, 1)
    first, last = (ndtr((end - mean) / unit) for end in (low - margin, high + margin))
    values = mean + unit * np.where(deviation > 0, ndtri(rng.uniform(first, last)), 0)
    return np.where(kinds.whole, values.round(), values).clip(low, high)


def draw(
    statistics: Statistics,
    prior: Prior,
    encoder: Encoder,
    support: Support | None,
    connected: bool,
    n_samples: int,
    rng: np.random.Generator,
) -> tuple[list[Graph], int]:
    """Sample from one supergraph, within a `support`; count the samples with faults."""
    m, directed = statistics.m, encoder.schema.directed
    if connected and not (m and (encoder.schema.has_edges or m == 1)):
        raise ValueError(
            "connected=True needs a supergraph that was fitted to graphs with edges."
        )
    kinds = (statistics.node_count[0] / statistics.n_graphs[0])[:, None]
    if support and m:
        tables = encoder.nodes.label_tables(statistics.node_sum[0], prior.nodes)
        kinds = kinds * softmax(
            _log_probability(tables, support.nodes.codes, m), axis=1
        )
        joins = _joins(support)
        rules = _rules(support, joins[:, 0], m, connected)
    else:
        gap, any_join = np.zeros((1, 3, 2 * m + 1), int), np.arange(3)
        rules = Rules(connected, int(connected), m, not directed, False, gap, any_join)
    edges = edge_probabilities(statistics, prior)[0]
    edges = (edges + edges.T) / 2 if rules.symmetric else edges

    graphs, n_faulty = [], 0
    for _ in range(n_samples):
        attempts = [sample_structure(kinds, edges, rules, rng)]
        while attempts[-1].faults and len(attempts) < _ATTEMPTS:
            attempts.append(sample_structure(kinds, edges, rules, rng))
        kind, arcs, faults = min(attempts, key=lambda attempt: attempt.faults)
        nodes = np.flatnonzero(kind >= 0)
        topology = Topology(statistics, prior, encoder, nodes, arcs[nodes][:, nodes])
        if support and m:
            graphs.append(topology.drawn_within(support, kind[nodes], joins, rng))
        else:
            graphs.append(topology.drawn(rng))
        n_faulty += faults > 0
    return graphs, n_faulty


def _joins(support: Support) -> np.ndarray:
    """A row for each kind of arc that was seen: its key, and its own kind."""
    nodes, width = support.nodes, support.nodes.codes.shape[1]
    tail, head, own = np.hsplit(support.joins, [width, 2 * width])
    keys = join_keys(nodes.find(tail), nodes.find(head), own[:, 0], len(nodes.codes))
    return np.column_stack([keys, support.edges.find(own)])


def _rules(support: Support, joins: np.ndarray, m: int, connected: bool) -> Rules:
    """What keeps the samples of a supergraph with `m` nodes within a `support`."""
    kind, largest = support.nodes.find(support.degrees[:, :-2]), np.iinfo(int).max
    seen = support.degrees[:, -2:] @ [[1, 0, 1], [0, 1, 1]]
    gap = np.full((len(support.nodes.codes), 3, 2 * m + 1), largest)
    np.minimum.at(gap, kind, abs(seen[..., None] - np.arange(2 * m + 1)))
    gap[:, 2] = (gap[:, 2] + 1) // 2  # An edge that is two arcs is one fault.
    has_single, has_mutual = support.arcs.tolist()
    fewest, most = support.sizes.tolist()
    return Rules(
        connected,
        max(min(fewest, m), int(connected)),  # Pruning may have left fewer nodes.
        most,
        not has_single,
        has_single and not has_mutual,
        gap,
        np.append(np.unique(joins), largest),
    )
