"""Aligning graphs to supergraphs, by handing their gains to the matching engine."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln

from .._utils import (
    group_of_row,
    make_offsets,
    map_chunks,
    rows_of_groups,
)
from ..graph import Graph
from ..matching import _engine as engine
from ..matching._engine import BRISK, MEND, POLISH, QUICK, QUICK_POINTS, SCORE, Budget
from ._attributes import LOG_2PI
from ._encoding import NODE_ATTRIBUTES, EncodedGraphs, Encoder
from ._likelihood import Model, Prior, estimate
from ._sufficient_statistics import Statistics

# The cells of node gains that take some hundredths of a second, under each budget.
_CHUNK_CELLS = {SCORE: 2e6, POLISH: 1e6, QUICK: 5e4, MEND: 5e4, BRISK: 1e4}
_CHUNKS_PER_TASK, _MOST_CHUNKED = 8, 512  # New graphs must repay being encoded, too.
# In code lengths of a map: what a search pays to overrule a given correspondence, for
# its map and the noise that it lines up; and how badly that must fit before it does.
_SEARCH_PRICE, _SUSPICION = 1.5, 0.5
_FLATTEST_TRANSFORM = 1e-2  # Undoing a flatter one would fling the points away.


class Noise(NamedTuple):
    """What annealing adds to the node gains."""

    table: np.ndarray
    rows: np.ndarray  # the one that each node gets


class Aligned(NamedTuple):
    """The alignments of several pairs, each of a graph and a model."""

    node_map: np.ndarray  # the supergraph node of each node, or -1; pair after pair
    sizes: np.ndarray  # (n_pairs,) the graphs' nodes
    log_likelihood: np.ndarray  # (n_pairs,) with the charge taken off
    charge: np.ndarray  # (n_pairs,) the code length of the map and the transform
    transform: np.ndarray  # (n_pairs, d, d + 1), from the model to the graph

    def take(self, pairs: np.ndarray) -> Aligned:
        """Some of the alignments."""
        nodes = rows_of_groups(make_offsets(self.sizes), pairs)
        return Aligned(self.node_map[nodes], *(part[pairs] for part in self[1:]))


def search_budget(encoder: Encoder) -> Budget:
    """How hard the engine must search: the less nodes tell, the harder."""
    if encoder.n_registered:
        return QUICK._replace(points=QUICK_POINTS._replace(roughness=encoder.roughness))
    guides = encoder.guides
    if "positions" in guides or encoder.correspondence in ("index", "ids"):
        return POLISH
    return BRISK if set(guides).isdisjoint(NODE_ATTRIBUTES) else QUICK


def _chunk_cells(budget: Budget) -> float:
    return _CHUNK_CELLS[budget._replace(points=budget.points and QUICK_POINTS)]


def all_pairs(graphs: np.ndarray, n_models: int) -> np.ndarray:
    """Rows of every graph with every model, model by model."""
    models = np.arange(n_models).repeat(len(graphs))
    return np.column_stack([np.tile(graphs, n_models), models])


def _even_chunk_size(n_items: int, n_chunks: int) -> int:
    """The size that makes one chunk, or an even number, so that two workers share."""
    return -(-n_items // (n_chunks + n_chunks % 2)) if n_chunks > 1 else n_items


def graphs_per_chunk(
    graphs: Sequence[Graph], n_model_nodes: float, encoder: Encoder
) -> int:
    """How many new graphs make a few tenths of a second of alignment."""
    cells = np.mean([graph.n_nodes + 1 for graph in graphs]) * (n_model_nodes + 1)
    size = _CHUNKS_PER_TASK * _chunk_cells(search_budget(encoder)) / cells
    n_chunks = int(np.ceil(len(graphs) / np.clip(size, 1, _MOST_CHUNKED)))
    return _even_chunk_size(len(graphs), n_chunks)


class Aligner:
    """Aligns `data` to the supergraphs of a `model`, in pairs (graph, supergraph).

    It is quickest when the pairs of a supergraph are next to each other.
    """

    def __init__(
        self,
        data: EncodedGraphs,
        model: Model,
        encoder: Encoder,
        noise: Noise | None = None,
    ) -> None:
        self.data, self.model, self.encoder, self.noise = data, model, encoder, noise
        self.registration = engine.Registration(encoder.registration)
        self.described: dict[int, Any] = {}
        self.node_gain, means = model.node_gain, None
        if d := encoder.n_registered:
            # The engine scores these coordinates; only their background is left here.
            means, (first, second) = model.means, encoder.registered
            own = (means**2).sum(axis=-1) / model.variances
            own += d * (np.log(model.variances) + LOG_2PI)
            self.node_gain = model.node_gain.copy()
            self.node_gain[..., 0] += own / 2
            self.node_gain[..., first], self.node_gain[..., second] = 0, 0.5
        self.layout = engine.lay_out_models(
            model.sizes,
            np.moveaxis(model.edge_gain, -1, 1),
            model.pair_gain,
            model.edge_probability * model.node_probability[:, None, :],
            directed=data.directed,
            means=means,
            variances=model.variances,
        )

    def align(
        self,
        pairs: np.ndarray,
        budget: Budget,
        start: np.ndarray | None = None,
        n_jobs: int | None = 1,
    ) -> Aligned:
        """Find each pair's best map, which is no worse than its `start`."""
        sizes = self.data.sizes[pairs[:, 0]]
        offsets = make_offsets(sizes)
        cells = (sizes + 1) @ (self.model.sizes[pairs[:, 1]] + 1)
        chunks = map_chunks(
            self._align_chunk,
            np.column_stack([pairs, offsets[:-1], offsets[1:]]),
            budget,
            start,
            chunk_size=_even_chunk_size(
                len(pairs), int(cells // _chunk_cells(budget)) + 1
            ),
            n_jobs=n_jobs,
            prefer="processes",
        )
        return Aligned(*map(np.concatenate, zip(*chunks, strict=True)))

    def confidence(self, pairs: np.ndarray, node_map: np.ndarray) -> np.ndarray:
        """The probability of each node's match, among the maps one move away."""
        if self.encoder.correspondence in ("index", "ids"):
            return np.ones(len(node_map))
        found = engine.align(self._pose(pairs), SCORE, [node_map], temperature=1.0)
        return found.confidence

    def _pose(self, pairs: np.ndarray) -> engine.Problems:
        data, model, (graphs, models), blocks = self.data, self.model, pairs.T, []
        nodes = rows_of_groups(data.offsets, graphs)
        cuts = np.flatnonzero(np.diff(models, prepend=-1, append=-1))
        bounds = pairwise(make_offsets(data.sizes[graphs])[cuts].tolist())
        for k, (start, stop) in zip(models[cuts[:-1]].tolist(), bounds, strict=True):
            m, own = model.sizes[k], nodes[start:stop]
            block = data.nodes.take(own, axis=0) @ self.node_gain[k, :m].T
            if data.loops.size:
                block += data.loops[own] @ model.edge_gain[k].diagonal()[:, :m]
            if self.noise is not None:
                table, rows = self.noise
                block += table[rows[own]].take(np.arange(m), axis=1, mode="wrap")
            blocks.append((block + model.pair_gain[k].diagonal()[:m]).ravel())
        gain = np.concatenate(blocks)
        return engine.Problems(
            data.layout,
            self.layout,
            pairs,
            gain,
            self.registration,
            described=self.described,
        )

    def _run(
        self,
        pairs: np.ndarray,
        budget: Budget,
        starts: list[np.ndarray],
        price: np.ndarray,
    ) -> Aligned:
        """Call the engine, and charge each map its `price` and its transform's."""
        found = engine.align(self._pose(pairs), budget, starts)
        graphs, models = pairs.T
        model, charge = self.model, price
        if d := self.encoder.n_registered:
            # Occam's factor: a parameter could have been anything on the data's scale.
            precision = (model.node_probability / model.variances).sum(axis=1)[models]
            charge = price + self.registration.n_parameters(d) / 2 * np.log1p(precision)
        as_clutter = (self.data.totals[graphs] * model.total_gain[models]).sum(axis=1)
        fit = as_clutter + found.score - charge
        return Aligned(
            found.node_map, self.data.sizes[graphs], fit, charge, found.transform
        )

    def _align_chunk(
        self, tasks: np.ndarray, budget: Budget, start: np.ndarray | None
    ) -> Aligned:
        data, pairs, sizes = self.data, tasks[:, :2], tasks[:, 3] - tasks[:, 2]
        starts = [] if start is None else [start[tasks[0, 2] : tasks[-1, 3]]]
        map_length = gammaln(sizes + 1)
        if self.encoder.correspondence == "search":
            return self._run(pairs, budget, starts, map_length)

        node_map = data.given_map[rows_of_groups(data.offsets, pairs[:, 0])]
        pair = group_of_row(make_offsets(sizes))
        n_unnamed = np.bincount(pair[node_map < 0], minlength=len(pairs))
        given = self._run(pairs, SCORE, [node_map], gammaln(n_unnamed + 1))
        random = data.unstructured[pairs[:, 0]]
        suspect = given.log_likelihood < random - _SUSPICION * map_length
        if self.encoder.correspondence != "auto" or not suspect.any():
            return given
        starts, price = [x[suspect[pair]] for x in starts], _SEARCH_PRICE * map_length
        found = self._run(pairs[suspect], budget, starts, price[suspect])
        wins = found.log_likelihood > given.log_likelihood[suspect]
        rows = np.arange(len(pairs))
        rows[np.flatnonzero(suspect)[wins]] = len(pairs) + np.flatnonzero(wins)
        return Aligned(*map(np.concatenate, zip(given, found, strict=True))).take(rows)


def registered_positions(
    data: EncodedGraphs, encoder: Encoder, graphs: np.ndarray, transform: np.ndarray
) -> np.ndarray:
    """The coordinates of the nodes of `graphs`, taken back to the model's frame."""
    nodes, sizes = rows_of_groups(data.offsets, graphs), data.sizes[graphs]
    inverse = np.linalg.pinv(transform[..., :-1], _FLATTEST_TRANSFORM)
    inverse = inverse.repeat(sizes, axis=0)
    shift = transform[..., -1].repeat(sizes, axis=0)
    positions = data.nodes[nodes, encoder.registered[0]]
    return np.einsum("nij,nj->ni", inverse, positions - shift)


class Scorer:
    """Scores new graphs under mixtures, whose components are laid end to end."""

    def __init__(self, mixtures: Sequence[tuple[Statistics, Prior]], encoder: Encoder):
        counts = [statistics.n_graphs for statistics, _ in mixtures]
        self.encoder, self.offsets = encoder, make_offsets([len(x) for x in counts])
        self.models = [estimate(*mixture, encoder) for mixture in mixtures]
        self.log_weights = np.concatenate([np.log(x / x.sum()) for x in counts])

    def components(
        self,
        graphs: Sequence[Graph],
        n_candidates: int | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> np.ndarray:
        """The log of weight times likelihood, of shape (n_graphs, n_components).

        A graph is aligned only to the `n_candidates` components with the best bounds.
        The others are put below all of those, in the order of their bounds.
        """
        sizes = np.concatenate([model.sizes for model in self.models])
        n_aligned = min(n_candidates or len(sizes), len(sizes))
        chunks = map_chunks(
            self._components,
            graphs,
            n_aligned,
            chunk_size=graphs_per_chunk(graphs, n_aligned * sizes.mean(), self.encoder),
            n_jobs=n_jobs,
            verbose=verbose,
            label="Aligning",
            prefer="processes",
        )
        return np.concatenate(chunks)

    def mixtures(self, components: np.ndarray) -> np.ndarray:
        """The log-likelihoods, of shape (n_graphs, n_mixtures), from `components`."""
        return np.logaddexp.reduceat(components, self.offsets[:-1], axis=1)

    def candidates_needed(self, graphs: Sequence[Graph], components: np.ndarray) -> int:
        """The worst place of a graph's best component, in the order of the bounds."""
        bounds = self._bounds(self.encoder.encode(graphs))
        best = bounds[components.argmax(axis=1), np.arange(len(graphs))]
        return int((bounds >= best).sum(axis=0).max())

    def _bounds(self, data: EncodedGraphs) -> np.ndarray:
        """The scores if edges told nothing and each node had its best match."""
        bounds = np.concatenate(
            [model.total_gain @ data.totals.T for model in self.models]
        )
        gains = (
            g[:m]
            for x in self.models
            for g, m in zip(x.node_gain, x.sizes, strict=True)
        )
        graph = group_of_row(data.offsets)
        for bound, gain in zip(bounds, gains, strict=True):
            bound += np.bincount(
                graph, (gain @ data.nodes.T).max(0, initial=0), len(bound)
            )
        return bounds + self.log_weights[:, None]

    def _components(self, graphs: Sequence[Graph], n_aligned: int) -> np.ndarray:
        data, budget = self.encoder.encode(graphs), search_budget(self.encoder)
        scores, shortfall = np.zeros((2, len(self.log_weights), len(graphs)))
        if n_aligned < len(scores):
            bounds = self._bounds(data)
            shortfall = np.partition(bounds, -n_aligned, axis=0)[-n_aligned] - bounds
        chosen = shortfall <= 0
        for model, (start, stop) in zip(
            self.models, pairwise(self.offsets), strict=True
        ):
            if len(pairs := np.argwhere(chosen[start:stop])[:, ::-1]):
                aligned = Aligner(data, model, self.encoder).align(pairs, budget)
                scores[start:stop][chosen[start:stop]] = aligned.log_likelihood
        scores += self.log_weights[:, None]
        floor = scores.min(axis=0, where=chosen, initial=np.inf)
        return np.where(chosen, scores, floor - shortfall).T
