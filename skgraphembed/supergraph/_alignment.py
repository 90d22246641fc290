"""Aligning graphs to supergraphs, by handing their gains to the matching engine."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from .._utils import map_chunks
from ..matching import _engine as engine
from ._columns import LOG_2PI
from ._encoding import Batch, Encoding, spans
from ._model import Model

# Cells of node gains in a chunk of work, by effort: some hundredths of a second.
CHUNK_CELLS = {"score": 2e6, "polish": 1e6, "quick": 5e4, "full": 1e4}

# A table of noise for the node gains, and the row of it that each node gets.
Perturbation = tuple[np.ndarray, np.ndarray]


class Aligned(NamedTuple):
    """The outcome of several problems, each of one graph and one model."""

    offsets: np.ndarray  # (n_problems + 1,) into `slots`
    slots: np.ndarray  # the supergraph node of each node, or -1
    log_likelihood: np.ndarray  # (n_problems,) with the charge taken off
    charge: np.ndarray  # (n_problems,) the code length of the map and the transform
    transform: np.ndarray  # (n_problems, d, d + 1), from the model to the graph

    def take(self, problems: np.ndarray) -> "Aligned":
        """Some of the problems."""
        slots = self.slots[spans(self.offsets, problems)]
        offsets = pointers(np.diff(self.offsets)[problems])
        return Aligned(offsets, slots, *(part[problems] for part in self[2:]))


def even_chunk_size(n_items: int, n_chunks: int) -> int:
    """The size that makes one chunk, or an even number, so that two workers share."""
    if n_chunks > 1:
        n_chunks += n_chunks % 2
    return -(-n_items // n_chunks)


def pointers(sizes: np.ndarray) -> np.ndarray:
    """Where each of some runs starts, and where the last one stops."""
    return np.concatenate([[0], sizes.cumsum()])


def all_pairs(graphs: np.ndarray, n_models: int) -> np.ndarray:
    """The problems of every graph with every model, model by model."""
    return np.column_stack(
        [np.tile(graphs, n_models), np.arange(n_models).repeat(len(graphs))]
    )


class Aligner:
    """Solves problems, given as rows (graph, model), on one batch and one `Model`.

    It is quickest when the problems of a model are next to each other.
    """

    def __init__(
        self,
        batch: Batch,
        model: Model,
        encoding: Encoding,
        perturbation: Perturbation | None = None,
    ) -> None:
        self.batch, self.model, self.encoding = batch, model, encoding
        self.node_gain, self.perturbation = model.node_gain, perturbation
        means = variances = None
        if d := encoding.n_registered:
            # The engine scores these coordinates; only their background is left here.
            means, variances = model.means, model.variances
            own = (means**2).sum(axis=-1) / variances + d * (
                np.log(variances) + LOG_2PI
            )
            first, second = encoding.registered
            self.node_gain = model.node_gain.copy()
            self.node_gain[..., 0] += own / 2
            self.node_gain[..., first], self.node_gain[..., second] = 0, 0.5
        self.bank = engine.lay_out_models(
            model.sizes,
            np.moveaxis(model.edge_gain, -1, 1),
            model.pair_gain,
            model.edge_probability * model.node_probability[:, None, :],
            directed=encoding.schema.directed,
            means=means,
            variances=variances,
        )

    def align(
        self,
        problems: np.ndarray,
        effort: str,
        start: np.ndarray | None = None,
        n_jobs: int | None = 1,
    ) -> Aligned:
        """Find each problem's best map, which is no worse than its `start`."""
        sizes = self.batch.sizes[problems[:, 0]]
        offsets = pointers(sizes)
        cells = (sizes + 1) @ (self.model.sizes[problems[:, 1]] + 1)
        n_chunks = int(cells // CHUNK_CELLS[effort]) + 1
        chunks = map_chunks(
            self._solve,
            np.column_stack([problems, offsets[:-1], offsets[1:]]),
            effort,
            start,
            # An even number of equal chunks keeps two workers busy to the end.
            chunk_size=even_chunk_size(len(problems), n_chunks),
            n_jobs=n_jobs,
            prefer="processes",
        )
        slots, gain, charge, transform = map(np.concatenate, zip(*chunks, strict=True))
        log_likelihood = self._as_clutter(problems) + gain - charge
        return Aligned(offsets, slots, log_likelihood, charge, transform)

    def _as_clutter(self, problems: np.ndarray) -> np.ndarray:
        """The log-likelihoods if no node were matched, before any charge."""
        graphs, models = problems.T
        return (self.batch.totals[graphs] * self.model.total_gain[models]).sum(axis=1)

    def confidence(self, problems: np.ndarray, aligned: Aligned) -> np.ndarray:
        """The probability of each node's match, among the maps one move away."""
        if self.encoding.correspondence in ("index", "ids"):
            return np.ones(len(aligned.slots))
        return engine.align(
            self._pose(problems), engine.SCORE, [aligned.slots], temperature=1.0
        ).confidence

    def _pose(self, problems: np.ndarray) -> engine.Problems:
        registration = engine.Registration(self.encoding.registration)
        return engine.Problems(
            self.batch.bank,
            self.bank,
            problems,
            self._node_gains(problems),
            registration,
        )

    def _node_gains(self, problems: np.ndarray) -> np.ndarray:
        batch, model, blocks = self.batch, self.model, []
        graphs, models = problems.T
        nodes = spans(batch.offsets, graphs)
        cuts = np.flatnonzero(np.diff(models, prepend=-1, append=-1))
        bounds = pairwise(pointers(batch.sizes[graphs])[cuts].tolist())
        for k, (start, stop) in zip(models[cuts[:-1]].tolist(), bounds, strict=True):
            m, own = model.sizes[k], nodes[start:stop]
            block = batch.nodes.take(own, axis=0) @ self.node_gain[k, :m].T
            if batch.loops.size:
                block += batch.loops[own] @ model.edge_gain[k].diagonal()[:, :m]
            if self.perturbation is not None:
                noise, rows = self.perturbation
                block += noise[rows[own]].take(np.arange(m), axis=1, mode="wrap")
            blocks.append((block + model.pair_gain[k].diagonal()[:m]).ravel())
        return np.concatenate(blocks)

    def _run(
        self, problems: np.ndarray, effort: str, starts: list[np.ndarray]
    ) -> tuple[np.ndarray, ...]:
        """The engine's maps and gains, the charge for their transforms, and those."""
        kind, d = self.encoding.registration, self.encoding.n_registered
        budgets = {
            "score": engine.SCORE,
            "polish": engine.POLISH,
            "quick": engine.QUICK,
            "full": engine.THOROUGH,
        }
        found = engine.align(self._pose(problems), budgets[effort], starts)
        charge = np.zeros(len(problems))
        if d:
            # Occam's factor: a parameter could have been anything on the data's scale.
            n_parameters = {
                "translation": d,
                "similarity": d * (d + 1) / 2 + 1,
                "affine": d * (d + 1),
            }[kind]
            weights = self.model.node_probability
            precision = (weights / self.model.variances).sum(axis=1)[problems[:, 1]]
            charge = n_parameters / 2 * np.log1p(precision)
        return found.node_map, found.score, charge, found.transform

    def _solve(
        self, tasks: np.ndarray, effort: str, start: np.ndarray | None
    ) -> tuple[np.ndarray, ...]:
        problems = tasks[:, :2]
        sizes = tasks[:, 3] - tasks[:, 2]
        starts = [] if start is None else [start[tasks[0, 2] : tasks[-1, 3]]]
        if self.encoding.correspondence == "search":
            slots, gain, charge, transform = self._run(problems, effort, starts)
            return slots, gain, charge + gammaln(sizes + 1), transform

        keys = self.batch.keys[spans(self.batch.offsets, problems[:, 0])]
        slots, gain, charge, transform = self._run(problems, "score", [keys])
        problem_of_node = np.arange(len(problems)).repeat(sizes)
        n_unnamed = np.bincount(problem_of_node[keys < 0], minlength=len(problems))
        charge += gammaln(n_unnamed + 1)
        if self.encoding.correspondence != "auto":
            return slots, gain, charge, transform

        # A search pays for its map, and half as much again for the noise that it lines
        # up. It is tried only if the given map does clearly worse than no structure.
        price = 1.5 * gammaln(sizes + 1)
        fit = self._as_clutter(problems) + gain - charge
        suspect = fit < self.batch.unstructured[problems[:, 0]] - price / 3
        if suspect.any():
            nodes = np.flatnonzero(suspect[problem_of_node])
            found = self._run(problems[suspect], effort, [x[nodes] for x in starts])
            cost = found[2] + price[suspect]
            wins = found[1] - cost > (gain - charge)[suspect]
            moved, which = wins.repeat(sizes[suspect]), np.flatnonzero(suspect)[wins]
            slots[nodes[moved]] = found[0][moved]
            gain[which], charge[which] = found[1][wins], cost[wins]
            transform[which] = found[3][wins]
        return slots, gain, charge, transform


def registered_positions(
    batch: Batch, encoding: Encoding, graphs: np.ndarray, transform: np.ndarray
) -> np.ndarray:
    """The coordinates of the nodes of `graphs`, taken back to the model's frame."""
    nodes, sizes = spans(batch.offsets, graphs), batch.sizes[graphs]
    inverse = np.linalg.pinv(transform[..., :-1], 1e-2).repeat(sizes, axis=0)
    shifted = batch.nodes[nodes, encoding.registered[0]] - transform[..., -1].repeat(
        sizes, axis=0
    )
    return np.einsum("nij,nj->ni", inverse, shifted)
